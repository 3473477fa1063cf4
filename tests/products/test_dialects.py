import pytest

import fourfold as ff
from fourfold.products.catalog import WITH_HEADERS, find_by_headers
from fourfold.products.cleaning import strip_filter_marks
from fourfold.sources.mail.headers import FieldReader
from tests.support import FORMATS, codes, mail, read_csv

SPAMASSASSIN_RESULTS = "No 1.3|No 0.4|Yes 18.3|Yes 20.6|Yes 1001.3|Yes 18.3|No 1.3|No 1.9"
# Each filter's own predictions and scores, in file order.
REAL_FILTER_RESULTS = {
    "spamassassin/report_safe_0": SPAMASSASSIN_RESULTS,
    "spamassassin/report_safe_1": SPAMASSASSIN_RESULTS,
    "rspamd/milter-default": "No|No|Yes|Yes|No|No",
    "rspamd/milter-extended": "no action -2.49|no action 0.19|add header 12.87|add header 12.87|"
    "no action 2.51|greylist 4.50",
    "rspamd/rspamc-mime": "no action -2.49|no action 0.19|add header 10.87|reject 19.72|"
    "reject 15.00|add header 10.87|no action 2.51|greylist 4.50",
    "rspamd/behind-exim.mbox": "no action 1.1|no action 1.3|add header 6.9|reject 16.9|reject 15.0|"
    "add header 6.9|add header 6.1|greylist 4.6",
    "amavis/delivered": "|No 1.401|Yes 21.254|Yes 22.577|Yes 1002.3|Yes 21.254|No 2.3|No 2.852",
    "bogofilter/passthrough": "Ham 0.000000|Unsure 0.500416|Unsure 0.929489|Spam 0.997568|"
    "Ham 0.000003|Unsure 0.513504|Ham 0.000000|Ham 0.000000",
}
# Headers as each product writes them: the value for --headers, the headers, and the verdict and
# score that they hold.
WRITTEN = [
    ("spamassassin", "X-Spam-Status: No, score=0.4 tests=BAYES_05", "No", "0.4"),
    ("spamassassin", "x-spam-status: Yes, hits=7 required=5 tests=none", "Yes", "7"),
    ("spamassassin", "X-Spam-Status: Yes, score=12.87", None, None),
    ("spamassassin", "X-Old-X-Spam-Status: Yes, score=9 required=5", None, None),
    ("rspamd", "X-Spamd-Result: default: False [7.00 / 15.00];", "No", "7.00"),
    ("rspamd", "X-Spamd-Result: default: False [7.00 / 15.00];\nX-Spam: Yes", "Yes", "7.00"),
    ("rspamd", "X-Spamd-Result: default: False [9.00 / 15.00];\nX-Spam-Flag: YES", "YES", "9.00"),
    ("rspamd", "X-Spamd-Result: default: True [16.00 / nan];", "Yes", "16.00"),
    ("rspamd", "X-Spam-Flag: YES\nX-Spamd-Result: default: False [1.00 / 15.00];\nX-Rspamd-Action: no action", "no action", "1.00"),
    ("rspamd", "X-Spamd-Result: default: False [9.80 / 15.00];\nX-Rspamd-Action: phishing", "unsure (phishing)", "9.80"),
    ("rspamd", "X-Spam-Status: No, score=-1.0\nX-Rspamd-Action: no action\nX-Spam: Yes", "Yes", None),
    ("rspamd", "X-Rspamd-Action: no action\nX-Spam-Flag: YES\nX-Spamd-Result: default: False [9.00 / 15.00];", "YES", "9.00"),
    ("rspamd", "X-Spam-Report: the sender's\nX-Spam-Status: Yes, score=8.10", "Yes", "8.10"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:1;\nX-MS-Exchange-Organization-SCL: 9", "spam", "9"),
    ("cpanel", "X-Spam-Status: No, score=0.8\nX-Spam-Score: 8\nX-Spam-Bar: /\nX-Ham-Report: Spam detection", "No", "0.8"),
    ("spamassassin", "X-Spam-Status: Yes, score=6.1\nX-Spam-Score: 61\nX-Spam-Report: Spam", "Yes", "6.1"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:-1;SFV:SKQ;CAT:BULK;", "spam", None),
    *(("microsoft", f"X-Forefront-Antispam-Report: SCL:1;CAT:{each};", "spam", "1") for each in ("AMP", "FTBP", "SAP", "INTOS")),
    ("rspamd", "X-Spam_score: 7.1\nX-Spam_report: Action: add header", "add header", "7.1"),
    ("exim", "X-Spam-Score: 7.1 (+++++++)\nX-Spam-Report: Action: add header\nX-Spam-Flag: YES", "YES", "7.1"),
    ("haraka", "X-Rspamd-Bar: +\nX-Rspamd-Score: 1.400000", None, "1.400000"),
    ("generic", "X-Spam-Flag: NO\nX-Spam-Score: -0.1", "NO", "-0.1"),
    ("generic", "X-Spam-Flag: YES\nX-Spam-Status: Yes", "YES", None),
    ("generic", "X-Spam-Flag: YES\nX-Spam-Score: 7.3/5.0", "YES", "7.3"),
    ("exim", "X-Spam-Flag: YES\nX-Spam-Score: 7.3 (*******)", "YES", "7.3"),
    ("exim", "X-Spam-Score: 8\nX-Spam-Bar: /", None, None),
    ("stalwart", "X-Spam-Status: Yes, score=7.10\nX-Spam-Result: A (1.00)", "Yes", "7.10"),
    ("stalwart", "X-Spam-Status: No, reason=card-exists\nX-Spam-Score: spam, score=7.10, avg_confidence=0.5", "No", "7.10"),
    ("stalwart", "X-Spam-Score: ham, score=-1.00", "ham", "-1.00"),
    ("proxmox", "X-SPAM-LEVEL: Spam detection results:  3\n\tAWL   -0.1 Adjusted score", None, "3"),
    ("X-Spam-Level", "X-SPAM-LEVEL: Spam detection results:  0", None, "0"),
    ("mailscanner", "X-Site-MailScanner-SpamCheck: spam, zen, SpamAssassin (not cached,\n\tscore=7.1, required 6, A 7.10)", "spam", "7.1"),
    ("mailscanner", "X-a.org-MailScanner-SpamCheck: not spam (whitelisted), SpamAssassin (cached, score=9, required 6)", "not spam", "9"),
    ("mailscanner", "X-Site-MailScanner-SpamCheck: spam (blacklisted)", "spam", None),
    ("mailscanner", "X-Site-MailScanner-SpamCheck: not spam (too large)", "unscanned", None),
    ("mailscanner", "X-Site-MailScanner: Found to be clean\nX-Spam-Status: No", "No", None),
    ("trendmicro", "X-TM-AS-Result: Yes-5.339-5.0-31-1", "Yes", "5.339"),
    ("trendmicro", "X-TM-AS-Result: No--1.813-5.0-31-1", "No", "-1.813"),
    ("trendmicro", "X-TM-AS-Result: No-10--9.129200-8.000000", "No", "-9.129200"),
    ("trendmicro", "X-TM-AS-Result: Yes-10-9.129200-8.000000", "Yes", "9.129200"),
    ("X-TM-AS-Result", "X-TM-AS-Result: Yes-6.400-5.0-31-1", "Yes", "6.400"),
    ("google", "X-Gm-Spam: 0\nX-Gm-Phishy: 1", "spam", None),
    ("google", "X-Gm-Spam: 0\nX-Gm-Phishy: 0", "ham", None),
    ("fastmail", "X-Spam-score: 0.0\nX-Spam-hits: BAYES_00 -1.9, LANGUAGES en\nX-Spam-Score: 9", None, "0.0"),
    ("proton", "X-Pm-Spamscore: 101\nX-Pm-Spam-Action: spam", "spam", "101"),
    ("proton", "X-Pm-Spamscore: 0\nX-Pm-Spam-Action: inbox", "ham", "0"),
    ("gmx", "UI-InboundReport: notjunk:1;M01:P0:abc", "ham", None),
    ("gmx", "X-UI-Filterresults: junk:10;V03:K0:abc", "spam", None),
    ("gmx", "UI-InboundReport: unknown:2;M01:P0:abc", None, None),
    ("X-UI-Filterresults", "X-UI-Filterresults: junk:10;V03", "spam", None),
    ("ovh", "X-VR-SPAMSTATE: OK\nX-VR-SPAMSCORE: -100", "ham", "-100"),
    ("proofpoint", "X-Proofpoint-Spam-Details: rule=spam_outbound_notspam policy=a spamscore=3 score=12 classifier=spam", "ham", "12"),
    ("proofpoint", "X-Proofpoint-Spam-Details: phishscore=0 score=100 rule=spam", "spam", "100"),
    ("proofpoint", "X-Proofpoint-Spam-Details: rule=inbound_bulk score=40", "unsure (inbound_bulk)", "40"),
    ("mimecast", "X-Mimecast-Spam-Score: 4", None, "4"),
    ("puremessage", "X-PMX-Spam: Gauge=IIIIIIII, Probability=8%, Report='A 0'", None, "8"),
    ("sophos", "X-LASED-SpamProbability: 0.08\nX-LASED-Spam: NonSpam", "ham", "0.08"),
    ("spamexperts", "X-Brand-Class: unsure\nX-Brand-Evidence: Combined (0.77)", "unsure", "0.77"),
    ("spamexperts", "X-Brand-Class: whitelisted\nX-Recommended-Action: accept", None, None),
    ("kaspersky", "X-KLMS-AntiSpam-Rate: 0\nX-KLMS-AntiSpam-Status: not_detected", "ham", "0"),
    ("kaspersky", "X-KSMG-AntiSpam-Rate: 100\nX-KSMG-AntiSpam-Status: spam", "spam", "100"),
    ("kaspersky", "X-KLMS-AntiSpam-Status: not scanned, whitelist", None, None),
    ("assp", "X-Assp-Spam: YES\nX-Assp-Spam-Prob: 0.99000", "YES", "0.99000"),
    ("assp", "X-Assp-Spam-Prob: 0.00001", "No", "0.00001"),
    ("spamprobe", "X-SpamProbe: SPAM 0.9998357 c21de16b4729635bc1c0eb71e7416710", "SPAM", "0.9998357"),
    ("amavis", "X-Spam-Status: Yes, score=7.125 tagged_above=2 required=6.31\n\ttests=[A=1,\n\tB=2]", "Yes", "7.125"),
    ("amavis", "X-Spam-Status: No, score=x tagged_above=2 required=6.31 WHITELISTED tests=[]", None, None),
    ("exim", "X-Spam_score: 3.4\nX-Spam_score_int: 34", None, "3.4"),
    ("exim", "X-Spam-Score: -1.5 (-)", None, "-1.5"),
    ("microsoft", "X-Forefront-Antispam-Report: CIP:192.0.2.1;SCL:5;SRV:; SFV:SPM;", "spam", "5"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:9;SFV:SKB;", "spam", "9"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:1;SFV:NSPM;CAT:GIMP;DIR:INB;", "spam", "1"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:1;SFV:NSPM;CAT:NONE;DIR:INB;", "ham", "1"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:6;SFV:SFE;CAT:SPM;", None, None),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:9;SFV:SPM;DIR:OUT;", None, None),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:5;DIR:INB;\nX-Forefront-Antispam-Report: SCL:1;DIR:OUT;", "spam", "5"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:1;\nX-Microsoft-Antispam-Mailbox-Delivery: ucf:0;dest:J;OFR:SpamFilterAuthJ;", "spam", "1"),
    ("microsoft", "X-Forefront-Antispam-Report: SCL:1;\nX-Microsoft-Antispam-Mailbox-Delivery: ucf:1;dest:J;OFR:CustomRules;", "ham", "1"),
    ("microsoft", "X-Forefront-Antispam-Report-Untrusted: SCL:9;", None, None),
    ("microsoft", "X-MS-Exchange-Organization-SCL: -1", None, None),
    ("microsoft", "X-MS-Exchange-Organization-SCL: 1", "ham", "1"),
    ("barracuda", "X-Barracuda-Spam-Status: No, SCORE=0.50 using global scores of TAG_LEVEL=3.5 tests=", "No", "0.50"),
    ("dspam", "X-DSPAM-Result: Innocent\nX-DSPAM-Confidence: 0.99\nX-DSPAM-Probability: 0.0000", "ham", "0.0000"),
    ("dspam", 'X-DSPAM-Result: u; result="Spam"; class="Spam"; probability=1.0000; confidence=0.6', "spam", "1.0000"),
    ("crm114", "X-CRM114-Status: SPAM  ( -12.5 )", "SPAM", "12.5"),
    ("crm114", "X-CRM114-Status: Good (Spam Learn)", None, None),
    ("X-Mimecast-Spam-Score", "X-Mimecast-Spam-Score: -2", None, "-2"),
    ("X-Gate", "X-Gate: Spam, score=-1.5", "Spam", "-1.5"),
    ("X-Gate", "X-Gate: spamless 3", None, None),
]  # fmt: skip


def parse_headers(name, head, pattern=None):
    dialect = find_by_headers(name, pattern).headers
    fields = FieldReader(dialect.fields)(head)
    return dialect.restrict_to(fields).read(fields)


@pytest.mark.parametrize("folder", REAL_FILTER_RESULTS)
def test_real_headers_give_the_filters_own_predictions_and_scores(cli, folder):
    name = folder.split("/")[0]
    assert cli("extract", FORMATS / folder, "--headers", name, "-o", "out.csv").code == 0
    rows = read_csv("out.csv")
    said = [f"{row[f'{name}_verdict']} {row.get(f'{name}_score', '')}".strip() for row in rows]
    assert said == REAL_FILTER_RESULTS[folder].split("|")


@pytest.mark.parametrize("folder", sorted(REAL_FILTER_RESULTS.keys() - {"rspamd/milter-default"}))
def test_the_one_dialect_on_most_messages_is_named(folder):
    result = ff.evaluate(spam=FORMATS / folder)
    assert result.name == folder.split("/")[0]
    assert "dialect" in codes(result)


def test_no_dialect_or_several_is_an_error_that_lists_what_was_found(cli):
    cli("report", "--ham", FORMATS / "messages").refused(
        "no filter", "spamassassin on 2", "--headers"
    )
    forged = FORMATS / "messages" / "06-spam-forged-clean-headers.eml"
    cli("report", "--spam", forged).refused("several filters", "bogofilter on 1")


@pytest.mark.parametrize(("name", "head", "verdict", "score"), WRITTEN)
def test_documented_header_formats_are_parsed(name, head, verdict, score):
    stamp = parse_headers(name, head.encode())
    assert (stamp.scan[:2] if stamp else (None, None)) == (verdict, score)


def test_every_dialect_has_a_case():
    supported = {
        name for name, product in WITH_HEADERS.items() if not product.headers.unsupported_reason
    }
    with_a_case = {name for name, *_ in WRITTEN}
    assert supported - with_a_case == {"bogofilter"}  # which is in REAL_FILTER_RESULTS


@pytest.mark.parametrize(
    "head",
    # A header that was renamed to X-Old-... is no longer a filter's.
    [head for name, head, _, _ in WRITTEN if name in WITH_HEADERS and "X-Old" not in head],
)
def test_no_verdict_is_left_for_a_filter_under_test_to_see(head):
    others = ("X-Mailer: Example", "X-Message-Class: note")
    assert strip_filter_marks(mail(head, *others).encode()) == mail(*others).encode()


def test_a_header_that_was_renamed_is_left_in_place():
    message = mail("X-Old-X-Spam-Status: Yes, score=9 required=5").encode()
    assert strip_filter_marks(message) == message


@pytest.mark.parametrize("tag", ["SPAM: ", "{Spam?} ", "*** SPAM *** ", "[SPAM] SPAM: "])
def test_no_subject_tag_is_left_for_a_filter_under_test_to_see(tag):
    tagged = f"Subject: {tag}Spam: a history\n\n".encode()
    assert strip_filter_marks(tagged) == b"Subject: Spam: a history\n\n"


@pytest.mark.parametrize(
    ("name", "head", "rules"),
    [
        ("proxmox", "X-SPAM-LEVEL: Spam detection results: 3\n\tAWL -0.1 From AWL\n\tB_2 3 Text", "AWL B_2"),
        ("stalwart", "X-Spam-Score: ham, score=1\nX-Spam-Result: A (1.00),\n\tB (0.00)", "A B"),
        ("fastmail", "X-Spam-score: 1\nX-Spam-hits: A -1.9, B 2, LANGUAGES en", "A B"),
        ("mailscanner", "X-MailScanner-SpamCheck: spam, SpamAssassin (score=7, required 6, autolearn=spam, A 1.00, B 6.00)", "A B"),
    ],
)  # fmt: skip
def test_each_products_rules_are_parsed(name, head, rules):
    assert parse_headers(name, head.encode()).scan.rules == rules


def test_rules_lose_their_points_and_options():
    head = (
        b"X-Rspamd-Action: reject\nX-Spamd-Result: default: True [16 / 15];\n A(1)[x, y];\n B(0)[]"
    )
    assert parse_headers("rspamd", head).scan.rules == "A B"


def test_of_two_copies_of_a_header_that_disagree_one_is_read_with_a_note(write):
    path = write(mail("X-Spam-Score: 8.2", "X-Spam-Score: -3"), "ham/1")
    result = ff.evaluate(ham=path.parent, headers="exim")
    assert result.thresholds()["threshold"].to_list() == [-3]
    assert "conflicting-headers" in codes(result)


def test_the_printed_score_does_not_determine_the_prediction(write):
    path = write(mail("X-Spam-Action: no action", "X-Spam-Score: 17.00 / 15.00"), "ham/1")
    result = ff.evaluate(ham=path.parent)
    assert result.counts.tn == 1
    assert result.thresholds()["threshold"].to_list() == [17]
    assert "verdict-against-score" in codes(result)


def test_a_pattern_reads_any_other_header():
    head = b"X-Proofpoint-Spam-Details: rule=notspam phishscore=3 score=12 classifier=spam"
    stamp = parse_headers("X-Proofpoint-Spam-Details", head, r"\bscore=(?P<score>\d+)")
    assert stamp.scan.score == "12"


def test_a_bad_pattern_or_a_misspelt_product_is_refused(cli):
    report = ("report", "--ham", FORMATS / "messages")
    cli(*report, "--headers", "X-A", "--pattern", "(").refused("regular expression")
    cli(*report, "--headers", "X-A", "--pattern", "(.)").refused("named verdict")
    cli(*report, "--headers", "rspmad").refused('Did you mean "rspamd"')
