"""Automatic header detection. The user's filter flags 3 of 4 spam and 1 of 5 ham."""

import pytest

import fourfold as ff
from tests.support import cells, mail, mbox, status, warned

SCORES = {"ham": [-1.9, 0.2, 1.1, 3.3, 7.1], "spam": [2.4, 6.4, 9.8, 12.5]}
# What the senders' own gateways leave on their mail.
MICROSOFT = "X-Forefront-Antispam-Report: SCL:1;SFV:NSPM;DIR:OUT;"
MIMECAST = "X-Mimecast-Spam-Score: 0"
PROOFPOINT = "X-Proofpoint-Spam-Details: rule=outbound_notspam score=0"
IRONPORT = "X-IronPort-Anti-Spam-Filtered: true"
SENDER_HEADERS = [MICROSOFT, MIMECAST, PROOFPOINT, IRONPORT]


def make_header_writer(spam, ham=""):
    """Return a function from a score to a filter's headers, given a template for each verdict."""
    return lambda score: (spam if score >= 6 else ham).format(score=score).splitlines()


FILTER_HEADERS = {
    "spamassassin": lambda score: [status("Yes" if score >= 6 else "No", score)],
    "rspamd": make_header_writer("X-Spam: Yes"),
    "assp": make_header_writer("X-Assp-Spam: YES"),
    "mailscanner": make_header_writer(
        "X-A-MailScanner-SpamCheck: spam, SpamAssassin (score={score}, required 6)", "X-Spam-Status: No"
    ),
    "amavis": make_header_writer("X-Spam-Status: Yes, score={score} tagged_above=6 required=6 tests=[]"),
    "cpanel": make_header_writer(*(f"X-Spam-Status: {v}, score={{score}}\nX-Spam-Bar: +" for v in ("Yes", "No"))),
    "stalwart": make_header_writer(*(f"X-Spam-Status: {v}, score={{score}}\nX-Spam-Result: A (1)" for v in ("Yes", "No"))),
    "ovh": make_header_writer("X-VR-SPAMSTATE: SPAM", "X-VR-SPAMSTATE: OK"),
}  # fmt: skip


@pytest.fixture
def write_folders(write):
    """Write the ham and the spam, with headers from `own(score)` and `others(truth, position)`."""

    def write_both(own, others=lambda truth, position: []):
        folders = {}
        for truth, scores in SCORES.items():
            messages = (
                mail(*own(score), *others(truth, position), number=score)
                for position, score in enumerate(scores)
            )
            folders[truth] = write(mbox(*messages), truth)
        return folders

    return write_both


def on_all_mail(*headers):
    return lambda truth, position: headers


def on_ham(*headers):
    return lambda truth, position: headers if truth == "ham" else []


@pytest.mark.parametrize("name", FILTER_HEADERS)
def test_the_users_filter_is_distinguished_from_common_sender_headers(write_folders, name):
    def on_all_but_the_first(truth, position):
        return SENDER_HEADERS if position > 0 else []

    result = ff.evaluate(**write_folders(FILTER_HEADERS[name], on_all_but_the_first))
    assert result.name == name
    assert cells(result) == (3, 1, 1, 4)


@pytest.mark.parametrize("name", ["rspamd", "assp", "mailscanner"])
def test_where_only_spam_is_marked_no_mark_means_delivered(write_folders, name):
    def on_the_first_ham(truth, position):
        senders = ["X-Spamd-Result: default: False [0.10 / 15.00];"]
        return senders if truth == "ham" and position == 0 else []

    result = ff.evaluate(**write_folders(FILTER_HEADERS[name], on_the_first_ham))
    assert result.unscanned == 0
    assert not warned(result)["marks-only-spam"]
    assert (result["auc"].value is None) == (name != "mailscanner")


def test_gateway_headers_on_all_mail_are_passed_over_with_a_warning(write_folders):
    result = ff.evaluate(**write_folders(FILTER_HEADERS["spamassassin"], on_all_mail(PROOFPOINT)))
    assert result.name == "spamassassin"
    assert warned(result)["dialect"]


def test_a_silent_filter_beside_a_header_that_flags_nothing_is_not_guessed(write_folders):
    with pytest.raises(ff.InputError, match=r"several filters.*mimecast on 9, rspamd on 4"):
        ff.evaluate(**write_folders(FILTER_HEADERS["rspamd"], on_all_mail(MIMECAST)))


def test_sender_headers_alone_are_not_detected_as_a_filter(write_folders):
    folders = write_folders(lambda score: [], on_ham(MICROSOFT, MIMECAST, PROOFPOINT))
    with pytest.raises(ff.InputError, match="no filter has"):
        ff.evaluate(**folders)


@pytest.mark.parametrize("headers", [None, "ironport", "X-IronPort-Anti-Spam-Filtered"])
def test_ironport_is_refused_with_the_reason(write_folders, headers):
    with pytest.raises(ff.InputError, match=r"IronPort.*opaque"):
        ff.evaluate(**write_folders(lambda score: [IRONPORT]), headers=headers)


def test_scores_without_a_single_mark_bring_a_warning(write_folders):
    result = ff.evaluate(
        **write_folders(lambda score: [f"X-Spamd-Result: default: False [{score} / 15];"])
    )
    assert result["auc"].value == 17 / 20  # the pairs in which the spam scores higher
    assert warned(result)["no-marks"]


def test_mailing_list_headers_do_not_hide_the_filter_that_marked_the_spam(write_folders):
    result = ff.evaluate(**write_folders(FILTER_HEADERS["rspamd"], on_ham(status("No", 0))))
    assert result.name == "rspamd"
    assert cells(result) == (3, 1, 1, 4)


def test_a_gateway_before_a_filter_that_it_bypasses_is_the_filter(write_folders):
    bypassed = ["X-Forefront-Antispam-Report: SCL:-1;SFV:SKN;"]
    assert ff.evaluate(**write_folders(FILTER_HEADERS["ovh"], lambda *_: bypassed)).name == "ovh"


def test_internal_mail_without_filter_headers_leaves_the_other_scores_usable(write_folders, write):
    scored = "X-Spamd-Result: a: False [{score} / 15];"
    given = write_folders(make_header_writer(spam=scored + "\nX-Spam: Yes", ham=scored))
    internal = write(mbox(*(mail(number=f"i{n}") for n in range(9))), "internal")
    result = ff.evaluate(ham=[given["ham"], internal], spam=given["spam"], threshold=2)
    assert cells(result) == (4, 2, 0, 12)
    assert result.unscanned == 9


def test_a_senders_amavis_header_is_not_a_score_below_the_sites_tag_level(write_folders):
    theirs = ["X-Spam-Status: No, score=-1.9 tagged_above=-999 required=5 tests=[]"]
    given = write_folders(
        FILTER_HEADERS["amavis"], lambda _, position: theirs if position == 0 else []
    )
    assert ff.evaluate(**given).thresholds()["threshold"].min() == 6.4


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("generic", "X-Spam-Score: {}"),
        ("exim", "X-Spam-Score: {} (+)"),
        ("haraka", "X-Rspamd-Score: {}"),
    ],
)
@pytest.mark.parametrize("on_good_mail", [(), ("X-Spam-Flag: NO",)], ids=["only spam", "all mail"])
def test_a_plain_flag_beside_a_score_is_the_verdict(write, name, score, on_good_mail):
    def folder(truth, *scores):
        fields = (
            [score.format(x), *(["X-Spam-Flag: YES"] if x > 5 else on_good_mail)] for x in scores
        )
        return write(mbox(*(mail(*f, number=f"{truth}{n}") for n, f in enumerate(fields))), truth)

    result = ff.evaluate(ham=folder("ham", 0.5, 1.5, 6.5), spam=folder("spam", 2.5, 7.5, 8.5, 9.5))
    assert result.name == name
    assert cells(result) == (3, 1, 1, 2)
    assert result.unscanned == 0
    assert result["auc"].value == pytest.approx(11 / 12)


def test_where_no_product_is_found_the_likely_fields_are_named(cli, write):
    inbox = write(
        mbox(mail("X-Acme-Verdict: clean", "X-Acme-Junk-Level: 2", "X-Mailer: Example")), "Inbox"
    )
    ran = cli("report", "--ham", inbox)
    ran.refused('"X-Acme-Junk-Level", "X-Acme-Verdict"', "--headers")
    assert "X-Mailer" not in ran.err


def test_a_filter_must_be_on_half_of_each_class_to_be_a_candidate(write):
    """A sender's bogofilter is on all ham and some spam, and the user's filter on all."""
    own, senders = status("No", 1), "X-Bogosity: Ham, spamicity=0.1"
    ham = write(mbox(*(mail(own, senders, number=n) for n in range(30))), "ham")

    def write_four_spam(with_senders):
        headers = [[own, senders]] * with_senders + [[own]] * (4 - with_senders)
        return write(mbox(*(mail(*each, number=99 + n) for n, each in enumerate(headers))), "spam")

    assert ff.evaluate(ham=ham, spam=write_four_spam(with_senders=1)).name == "spamassassin"
    with pytest.raises(ff.InputError, match="several"):
        ff.evaluate(ham=ham, spam=write_four_spam(with_senders=2))
