"""A blocking note prevents any passed requirement, supported claim or recommendation."""

import polars as pl
import pytest

import fourfold as ff
from simulations import decisions
from tests.support import flat, mail, mbox, scanned


def get_note_levels(result):
    return {note.code: note.level for note in result.notes}


@pytest.fixture
def uncorrected_folders(write):
    """Folders into which the filter put the mail, and from which nobody moved any."""
    second = "X-Bogosity: Ham, tests=bogofilter, spamicity=0.1"
    ham = mbox(*(scanned(n % 4, n, second) for n in range(400)))
    spam = mbox(*(scanned(5 + n % 4, n, second) for n in range(400, 800)))
    return "--ham", write(ham, "Inbox"), "--spam", write(spam, "Junk"), "--headers", "spamassassin"


@pytest.mark.parametrize(
    "call",
    [
        ("report", "--require", "fpr<=1%"),
        ("report", "--require", "fp<=0"),
        ("report", "--threshold", 5, "--require", "fpr<=1%"),
        ("tune", "--budget", "fpr=1%"),
        ("audit", "--claim", "sensitivity=99%"),
        (
            "compare",
            "--headers",
            "bogofilter",
            "--baseline",
            "bogofilter",
            "--require",
            "not-worse",
            "--margin",
            "fpr=2%",
        ),
    ],
    ids=lambda call: " ".join(map(str, call[:3])),
)
def test_folders_that_repeat_the_predictions_block_a_pass_until_checked(
    cli, uncorrected_folders, call
):
    blocked = cli(*call, *uncorrected_folders, "--json")
    checked = cli(*call, *uncorrected_folders, "--json", "--checked")
    assert (blocked.code, checked.code) == (1, 0)
    assert "--checked" in blocked.json["answer"]
    assert [n["code"] for n in blocked.json["notes"] if n["level"] == "blocking"] == ["own-labels"]
    assert checked.json["answer"].endswith("This takes the folders as checked by a person.")


def test_without_a_goal_the_advice_is_withheld_and_the_exit_is_0(cli, uncorrected_folders):
    compared = cli("compare", *uncorrected_folders, "--headers", "bogofilter")
    tuned = cli("tune", *uncorrected_folders)
    assert (compared.code, tuned.code) == (0, 0)
    assert "No filter can be chosen" in flat(compared.out)
    assert "is better" not in flat(compared.out)
    assert "No threshold can be advised" in flat(tuned.out)
    assert "required_score" not in tuned.out


def test_the_blocking_note_reaches_the_library_groups_a_saved_file_and_an_extract(
    cli, uncorrected_folders
):
    result = ff.evaluate(ham="Inbox", spam="Junk", headers="spamassassin", by="sender_domain")
    for each in (result, *result.groups.values()):
        with pytest.raises(AssertionError, match="never disagree"):
            each.require("fpr<=5%")
    result.save("saved.json")
    assert get_note_levels(ff.load("saved.json"))["own-labels"] == "blocking"
    assert cli("extract", *uncorrected_folders, "-o", "mail.csv").code == 0
    assert cli("tune", "mail.csv", "--budget", "fpr=1%").code == 1
    assert cli("tune", "mail.csv", "--budget", "fpr=1%", "--checked").code == 0


def test_a_log_with_ground_truth_from_uncorrected_folders_is_blocked(write):
    rows = {"id": ["m1@example.org", "m2@example.org"], "verdict": ["ham", "spam"]}
    folders = {
        "ham": write(mbox(mail(number=1)), "Inbox"),
        "spam": write(mbox(mail(number=2)), "Junk"),
    }
    assert get_note_levels(ff.evaluate(data=rows, **folders))["own-labels"] == "blocking"
    assert "own-labels" not in get_note_levels(
        ff.evaluate(data=rows | {"verdict": ["spam"] * 2}, **folders)
    )


def test_checked_applies_only_to_folders(cli, write):
    cli("report", write("truth,verdict\nspam,spam\n"), "--checked").refused("--checked", "folders")


def test_reversed_scores_give_no_threshold_without_lower_is_spam():
    truth, score = ["ham"] * 300 + ["spam"] * 50, [*range(100, 400), *range(50)]
    for goal in ({"budget": "fpr=2%"}, {}, {"maximize": "f1"}):
        tuning = ff.tune(truth, score, **goal)
        assert tuning.threshold is None
        assert get_note_levels(tuning)["reversed-scores"] == "blocking"
    [choice] = ff.tune(truth, score, budget="fpr=2%", lower_is_spam=True).filters["filter"]
    assert choice.counts.tp == 50


def test_reversed_scores_only_warn_when_predictions_are_given():
    truth, score = ["ham"] * 300 + ["spam"] * 50, [*range(100, 400), *range(50)]
    assert get_note_levels(ff.evaluate(truth, truth, score=score))["reversed-scores"] == "warning"
    assert (
        get_note_levels(ff.evaluate(truth, score=score, threshold=99))["reversed-scores"]
        == "blocking"
    )


def make_table_with_unlabelled(flagged, delivered, verdict="spam"):
    """A perfect filter's labelled mail, with this many flagged and delivered messages unlabelled."""
    rows = [
        ("ham", "ham", 1, 3000),
        ("spam", "spam", 9, 1000),
        (None, verdict, 20, flagged),
        (None, "ham", 1, delivered),
    ]
    return pl.DataFrame(rows, ["truth", "verdict", "score", "count"], orient="row")


@pytest.mark.parametrize(
    ("rows", "level", "has_threshold"),
    [
        (make_table_with_unlabelled(0, 0), None, True),
        (make_table_with_unlabelled(5, 0), "warning", True),  # 5 in 3,005 would keep the budget
        (make_table_with_unlabelled(1, 0, "reject"), "warning", True),
        (make_table_with_unlabelled(60, 0), "warning", False),  # and 60 would not
        (make_table_with_unlabelled(400, 0), "blocking", False),
        (make_table_with_unlabelled(0, 400), "blocking", False),
        (make_table_with_unlabelled(400, 0).drop("verdict"), "blocking", False),
        (make_table_with_unlabelled(200, 600).with_columns(pl.col("score").clip(0, 9)), None, True),
    ],
    ids=[
        "all labelled",
        "a few flagged",
        "one rejected",
        "some flagged",
        "many flagged",
        "many delivered",
        "scores alone",
        "at random",
    ],
)
def test_labels_missing_not_at_random_prevent_a_guarantee(rows, level, has_threshold):
    tuning = ff.tune(data=rows, budget="fpr=1%")
    assert get_note_levels(tuning).get("biased-labels") == level
    assert (tuning.threshold is not None) == has_threshold


def test_a_new_filter_does_not_pass_on_mail_that_it_rejected_and_nobody_labelled():
    rows = [
        (50_000, "ham", "ham", "ham"),
        (900, "spam", "spam", "spam"),
        (200, None, "ham", "reject"),
    ]
    table = pl.DataFrame(rows, ["count", "truth", "old_verdict", "new_verdict"], orient="row")
    with pytest.raises(AssertionError, match="no truth"):
        ff.compare(data=table, baseline="old").require("not-worse")


def test_labels_drawn_at_random_are_not_taken_for_biased():
    false_alarms, power = decisions.biased_labels(100)
    assert false_alarms <= 0.02
    assert power == 1
