"""Whose headers are taken, when nobody says. The user's filter flags 3 of 4 spam and 1 of 5 ham."""

import pytest

import fourfold as ff
from tests.support import cells, mail, mbox, status, warned

SCORES = {"ham": [-1.9, 0.2, 1.1, 3.3, 7.1], "spam": [2.4, 6.4, 9.8, 12.5]}
OUTBOUND = [
    "X-Forefront-Antispam-Report: SCL:1;SFV:NSPM;DIR:OUT;",
    "X-Mimecast-Spam-Score: 0",
    "X-Proofpoint-Spam-Details: rule=outbound_notspam score=0",
    "X-IronPort-Anti-Spam-Filtered: true",
]


def either(spam, ham=""):
    return lambda score: (spam if score >= 6 else ham).format(score=score).splitlines()


FILTERS = {
    "spamassassin": lambda score: [status("Yes" if score >= 6 else "No", score)],
    "rspamd": either("X-Spam: Yes"),
    "assp": either("X-Assp-Spam: YES"),
    "mailscanner": either(
        "X-A-MailScanner-SpamCheck: spam, SpamAssassin (score={score}, required 6)", "X-Spam-Status: No"
    ),
    "amavis": either("X-Spam-Status: Yes, score={score} tagged_above=6 required=6 tests=[]"),
    "cpanel": either(*(f"X-Spam-Status: {v}, score={{score}}\nX-Spam-Bar: +" for v in ("Yes", "No"))),
    "stalwart": either(*(f"X-Spam-Status: {v}, score={{score}}\nX-Spam-Result: A (1)" for v in ("Yes", "No"))),
    "ovh": either("X-VR-SPAMSTATE: SPAM", "X-VR-SPAMSTATE: OK"),
}  # fmt: skip


@pytest.fixture
def folders(write):
    def made(own, others=lambda truth, at: []):
        return {
            truth: write(
                mbox(*(mail(*own(s), *others(truth, at), number=s) for at, s in enumerate(scores))),
                truth,
            )
            for truth, scores in SCORES.items()
        }

    return made


@pytest.mark.parametrize("name", FILTERS)
def test_the_users_filter_is_told_from_the_stamps_of_most_senders(folders, name):
    result = ff.evaluate(**folders(FILTERS[name], lambda _, at: OUTBOUND if at else []))
    assert (result.name, cells(result)) == (name, (3, 1, 1, 4))


@pytest.mark.parametrize("name", ["rspamd", "assp", "mailscanner"])
def test_where_only_spam_is_marked_no_mark_means_delivered(folders, name):
    senders = ["X-Spamd-Result: default: False [0.10 / 15.00];"]
    result = ff.evaluate(**folders(FILTERS[name], lambda t, at: senders * (t == "ham" and not at)))
    assert (result.unscanned, warned(result)["marks-only-spam"]) == (0, False)
    assert (result["auc"].value is None) == (name != "mailscanner")


def test_a_gateways_stamps_on_all_mail_give_way_with_a_warning(folders):
    result = ff.evaluate(**folders(FILTERS["spamassassin"], lambda *_: OUTBOUND[2:3]))
    assert (result.name, warned(result)["dialect"]) == ("spamassassin", True)


def test_a_silent_filter_beside_a_stamp_that_flags_nothing_is_not_guessed(folders):
    with pytest.raises(ff.InputError, match=r"several filters.*mimecast on 9, rspamd on 4"):
        ff.evaluate(**folders(FILTERS["rspamd"], lambda *_: OUTBOUND[1:2]))


def test_the_senders_stamps_alone_are_no_filter(folders):
    with pytest.raises(ff.InputError, match="no filter has"):
        ff.evaluate(**folders(either(""), lambda truth, _: OUTBOUND[:3] * (truth == "ham")))


@pytest.mark.parametrize("headers", [None, "ironport", "X-IronPort-Anti-Spam-Filtered"])
def test_ironport_is_refused_with_the_reason(folders, headers):
    with pytest.raises(ff.InputError, match=r"IronPort.*opaque"):
        ff.evaluate(**folders(lambda _: OUTBOUND[3:]), headers=headers)


def test_scores_without_a_single_mark_bring_a_warning(folders):
    result = ff.evaluate(
        **folders(lambda score: [f"X-Spamd-Result: default: False [{score} / 15];"])
    )
    assert (result["auc"].value, warned(result)["no-marks"]) == (0.85, True)


def test_the_stamps_of_mailing_lists_do_not_hide_the_filter_that_marked_the_spam(folders):
    lists = [status("No", 0)]
    result = ff.evaluate(**folders(FILTERS["rspamd"], lambda truth, _: lists * (truth == "ham")))
    assert (result.name, cells(result)) == ("rspamd", (3, 1, 1, 4))


def test_a_gateway_before_a_filter_that_it_bypasses_is_the_filter(folders):
    bypassed = ["X-Forefront-Antispam-Report: SCL:-1;SFV:SKN;"]
    assert ff.evaluate(**folders(FILTERS["ovh"], lambda *_: bypassed)).name == "ovh"


def test_internal_mail_without_a_stamp_does_not_cost_the_rest_its_scores(folders, write):
    own = either(*(f"X-Spamd-Result: a: False [{{score}} / 15];{m}" for m in ("\nX-Spam: Yes", "")))
    given = folders(own)
    internal = write(mbox(*(mail(number=f"i{n}") for n in range(9))), "internal")
    result = ff.evaluate(ham=[given["ham"], internal], spam=given["spam"], threshold=2)
    assert (cells(result), result.unscanned) == ((4, 2, 0, 12), 9)


def test_a_senders_amavis_stamp_is_no_score_below_the_sites_tag_level(folders):
    theirs = ["X-Spam-Status: No, score=-1.9 tagged_above=-999 required=5 tests=[]"]
    given = folders(FILTERS["amavis"], lambda _, at: theirs * (not at))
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
def test_a_plain_flag_beside_a_score(write, name, score, on_good_mail):
    def folder(truth, *scores):
        fields = (
            [score.format(x), *(["X-Spam-Flag: YES"] if x > 5 else on_good_mail)] for x in scores
        )
        return write(mbox(*(mail(*f, number=f"{truth}{n}") for n, f in enumerate(fields))), truth)

    result = ff.evaluate(ham=folder("ham", 0.5, 1.5, 6.5), spam=folder("spam", 2.5, 7.5, 8.5, 9.5))
    assert (result.name, cells(result), result.unscanned) == (name, (3, 1, 1, 2), 0)
    assert result["auc"].value == pytest.approx(11 / 12)


def test_where_no_product_is_found_the_likely_fields_are_named(cli, write):
    inbox = write(
        mbox(mail("X-Acme-Verdict: clean", "X-Acme-Junk-Level: 2", "X-Mailer: Example")), "Inbox"
    )
    ran = cli("report", "--ham", inbox)
    ran.refused('"X-Acme-Junk-Level", "X-Acme-Verdict"', "--headers")
    assert "X-Mailer" not in ran.err


@pytest.mark.parametrize(("stamped_spam", "chosen"), [(1, None), (2, "several")])
def test_a_filter_must_be_on_half_of_each_class_to_be_a_candidate(write, stamped_spam, chosen):
    """A sender's bogofilter is on all good mail and some spam, and the user's filter on all."""
    own, senders = status("No", 1), "X-Bogosity: Ham, spamicity=0.1"
    ham = write(mbox(*(mail(own, senders, number=n) for n in range(30))), "ham")
    fields = ([own, senders] if n < stamped_spam else [own] for n in range(4))
    spam = write(mbox(*(mail(*each, number=99 + n) for n, each in enumerate(fields))), "spam")
    if chosen:
        with pytest.raises(ff.InputError, match=chosen):
            ff.evaluate(ham=ham, spam=spam)
    else:
        assert ff.evaluate(ham=ham, spam=spam).name == "spamassassin"
