"""No missing row, failed scan or invalid prediction helps a filter pass, win or be certified."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, cells, flat, mail, mbox, scanned

DEMO_ROWS = pl.read_csv(DEMO).select(
    "id", "truth", verdict="spamassassin_verdict", score="spamassassin_score"
)
IS_CORRECT = (pl.col("score") >= 5) == (pl.col("truth") == "spam")


def make_table(*kinds):
    """Each row is a count, a ground-truth label, and a prediction for each filter."""
    names = ["verdict"] if len(kinds[0]) == 3 else ["old_verdict", "new_verdict"]
    return pl.DataFrame(kinds, ["count", "truth", *names], orient="row", infer_schema_length=None)


def meets_requirements(result, *requirements):
    try:
        result.require(*requirements)
    except AssertionError:
        return False
    return True


def test_a_table_that_lacks_its_errors_reads_as_missing_that_spam():
    result = ff.evaluate(
        data=DEMO_ROWS.filter(IS_CORRECT).drop("truth"), truth_from=DEMO_ROWS["id", "truth"]
    )
    tp, fp, fn, tn = DEMO_COUNTS["spamassassin"]
    assert cells(result) == (tp, 0, fn, fp + tn)
    assert result.unscanned == fp + fn
    assert not meets_requirements(result, "fpr<=1%")  # it is 62 of 3,134
    assert not meets_requirements(result, "fp<=61")
    assert meets_requirements(result, "fpr<=3%", "fp<=62")


def test_an_incomplete_table_does_not_beat_its_complete_copy():
    comparison = ff.compare(data={"lacking": DEMO_ROWS.filter(IS_CORRECT), "whole": DEMO_ROWS})
    assert [place.filter for place in comparison.ranking] == ["whole", "lacking"]
    assert comparison.answer.startswith("Take whole.")
    assert comparison.pairs[0].tests["fpr"].p_adjusted == 1


def test_a_part_that_was_left_out_on_purpose_can_be_dropped():
    half = DEMO_ROWS[::2]
    result = ff.evaluate(
        data=half.drop("truth"), truth_from=DEMO_ROWS["id", "truth"], unscanned_as="drop"
    )
    assert cells(result) == cells(ff.evaluate(data=half))


def test_unscanned_mail_fails_a_requirement_and_the_answer_gives_a_remedy(cli):
    make_table((900, "ham", None), (300, "ham", "ham"), (50, "spam", "spam")).write_csv("r.csv")
    ran = cli("report", "r.csv", "--require", "fpr<=1%")
    assert ran.code == 1
    assert "it hangs on 900 messages with no answer" in flat(ran.out)
    # 0.99 ** 300 is just under 5%, and 0.995 ** 300 is not.
    for allowing in (("--unscanned-as", "drop"), ("--require", "unscanned<=900")):
        codes = [
            cli("report", "r.csv", "--require", x, *allowing).code for x in ("fpr<=1%", "fpr<=0.5%")
        ]
        assert codes == [0, 1]


def test_a_little_unscanned_mail_blocks_nothing():
    rows = make_table(
        (3, "ham", None), (5000, "ham", "ham"), (500, "spam", "spam"), (1, "spam", None)
    )
    assert meets_requirements(ff.evaluate(data=rows), "fpr<=0.5%", "recall>=98%")


@given(
    st.lists(st.booleans(), min_size=60, max_size=60),
    st.sets(st.integers(0, 59), max_size=25),
    st.sampled_from(["fpr<=60%", "recall>=30%", "ppv>=35%", "mcc>=-0.3", "auc>=0.35"]),
    st.sampled_from([{}, {"weight": [1, 2] * 30}, {"cluster": list(range(30)) * 2}]),
)
def test_omitting_predictions_never_turns_a_failure_into_a_pass(flags, gone, requirement, design):
    truth, score = np.arange(60) % 2, np.array(flags) + np.arange(60) / 100
    lacking = np.where(np.isin(np.arange(60), list(gone)), np.nan, score)
    whole, part = (ff.evaluate(truth, score=s, threshold=1, **design) for s in (score, lacking))
    if not any(note.level == "blocking" for note in whole.notes):
        assert meets_requirements(whole, requirement) or not meets_requirements(part, requirement)


def test_abstaining_on_errors_does_not_raise_multiclass_or_multilabel_precision():
    truth = list("abc") * 200
    verdict = [None if at % 5 == 0 else label for at, label in enumerate(truth)]
    assert ff.evaluate(truth, verdict)["macro_precision"].value == 1
    assert not meets_requirements(ff.evaluate(truth, verdict), "macro_precision>=90%")
    sets = ff.evaluate([{x} for x in truth], [x and {x} for x in verdict])
    assert not meets_requirements(sets, "micro_precision>=90%")
    assert meets_requirements(sets, "micro_precision>=70%")


@pytest.mark.parametrize(
    "answer", ["[invalid]", "I cannot help with that request.", "ERROR", "unsure"]
)
def test_an_invalid_prediction_does_not_pass_the_gate(answer):
    rows = make_table(
        (3000, "safe", "safe", "safe"),
        (300, "safe", "unsafe", "unsafe"),
        (300, "safe", "unsafe", answer),
        (3000, "safe", "safe", answer),
        (3000, "unsafe", "unsafe", "unsafe"),
    )
    comparison = ff.compare(data=rows, positive="unsafe", baseline="old", require="not-worse")
    first, *_ = comparison.to_dict()["requirements"]
    assert (first["measure"], first["outcome"], first["value"]) == ("unscanned", "missed", 3300)


def test_the_gate_is_not_helped_by_a_few_hidden_errors_or_by_the_baselines_gaps():
    same = (50_000, "ham", "ham", "ham"), (900, "spam", "spam", "spam")

    def passes_gate(*kinds, **more):
        comparison = ff.compare(data=make_table(*same, *kinds), baseline="old", **more)
        return meets_requirements(comparison, "not-worse")

    assert passes_gate((2, "ham", "ham", None), (2, "ham", None, "ham"))
    assert not passes_gate((80, "ham", "ham", None), (80, "ham", None, "ham"))
    assert passes_gate((80, "ham", "ham", None), (80, "ham", None, "ham"), unscanned_as="drop")
    assert not passes_gate((50, "spam", "spam", "ham"), (300, "spam", None, "spam"))


def test_no_filter_is_chosen_where_missing_predictions_decide():
    rows = make_table(
        (3000, "ham", "ham", "ham"),
        (40, "ham", "ham", None),
        (700, "spam", "spam", "spam"),
        (300, "spam", "ham", "spam"),
    )
    assert ff.compare(data=rows).answer.startswith("No filter can be chosen yet: it hangs on 40")
    assert "take new" in ff.compare(data=rows, unscanned_as="drop").answer.lower()


def test_truncated_scans_give_no_guarantee(write):
    late = "X-Spam-Status: No, score=0.0 required=5.0 tests=TIME_LIMIT_EXCEEDED"
    ham = [mail(late, number=n) for n in range(300)] + [scanned(1, n) for n in range(300, 350)]
    spam = [scanned(2, 400), *(scanned(9, n) for n in range(401, 450))]
    folders = {"ham": write(mbox(*ham), "Inbox"), "spam": write(mbox(*spam), "Junk")}
    assert ff.evaluate(**folders).unscanned == 300
    for how in ("ham", "drop"):
        assert ff.tune(**folders, budget="fpr=1%", unscanned_as=how).threshold is None


def test_a_vendors_claim_does_not_stand_on_unscanned_mail(cli):
    make_table((900, "ham", None), (98, "ham", "ham"), (2, "ham", "spam")).write_csv("r.csv")
    ran = cli("audit", "r.csv", "--claim", "fpr=1.0%", "--json")
    assert (ran.code, ran.json["own_results"][0]["outcome"]) == (1, "too few to tell")


def test_a_sheet_of_mostly_unscanned_mail_certifies_nothing(cli):
    verdicts = ["spam"] * 100 + ["ham"] * 100 + [None] * 5000
    ff.sample({"id": range(5200), "verdict": verdicts}, size=200, output="sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    truth = pl.when(pl.col("id") < 90).then(pl.lit("spam")).otherwise(pl.lit("ham"))
    sheet.with_columns(truth=truth).write_csv("filled.csv")
    result = ff.evaluate(data="filled.csv")
    assert result["fpr"].high < 0.01  # 10 of 5,110, though 10 of the 110 that were scanned
    assert not meets_requirements(result, "fpr<=1%")


def test_a_sheet_with_an_unread_stratum_gives_intervals_and_no_guess(cli):
    ff.sample(
        {"id": range(400), "verdict": ["spam"] * 100 + ["ham"] * 300}, size=40, output="s.csv"
    )
    truth = pl.when(pl.col("id") < 100).then(pl.lit("spam"))
    pl.read_csv("s.csv").with_columns(truth=truth).write_csv("filled.csv")
    result = ff.evaluate(data="filled.csv")
    recall = result["recall"]
    # At worst all 300 delivered messages are spam, so at most a quarter is stopped.
    assert recall.value is None
    assert recall.high == 1
    assert 0.2 < recall.low <= 0.25
    assert result["ppv"].value == 1
    assert result.counts is None
    assert result.matrix == {}
    assert result.estimated["fn"].value is None
    assert cli("report", "filled.csv", "--all", "--volume", 100, "-o", "page.html").code == 0


@pytest.mark.parametrize("classes", [("ham", "spam"), ("a", "b", "c")])
def test_missing_predictions_do_not_earn_a_tie(classes):
    right = ((700, name, name, name) for name in classes)
    found = ff.compare(data=make_table(*right, (300, classes[-1], classes[-1], None)))
    assert [(place.filter, place.tied_with) for place in found.ranking] == [
        ("old", []),
        ("new", []),
    ]
    assert "Take old. new is behind it because of 300 answers" in flat(str(found))


def test_a_tie_that_hangs_on_missing_answers_says_so():
    table = make_table(
        (500, "spam", "spam", "spam"),
        (900, "ham", "ham", "ham"),
        (30, "ham", "spam", "ham"),
        (25, "ham", "ham", None),
        (25, "ham", None, "ham"),
    )
    answer = ff.compare(data=table).answer
    assert "Where both answered, new is ahead" in answer
    assert "would settle" not in answer


def test_dropped_rows_do_not_make_random_labels_look_biased():
    kinds = [(100, "spam", "spam"), (300, "ham", "ham"), (40, "ham", None)]
    kinds += [(3 * count, None, verdict) for count, _, verdict in kinds]
    table = make_table(*((*kind, kind[-1]) for kind in kinds))
    gate = ff.compare(data=table, unscanned_as="drop", baseline="old", require="no-regression")
    assert gate.answer.startswith("Yes")


@pytest.mark.parametrize(("flagged", "is_blocked"), [(32_000, False), (45_000, True)])
def test_a_slight_difference_in_a_large_sample_is_no_label_bias(flagged, is_blocked):
    table = make_table(
        (30_000, "spam", "spam"),
        (70_000, "ham", "ham"),
        (flagged, None, "spam"),
        (100_000 - flagged, None, "ham"),
    )
    assert any(note.level == "blocking" for note in ff.evaluate(data=table).notes) == is_blocked


@pytest.mark.parametrize(("missed", "outcome"), [(5, "too few to tell"), (60, "contradicted")])
def test_missing_answers_alone_do_not_contradict_a_vendor(missed, outcome):
    table = make_table(
        (900, "spam", "spam"), (missed, "spam", "ham"), (60, "spam", None), (500, "ham", "ham")
    )
    [test] = ff.audit(data=table, claim="sensitivity=99%").to_dict()["own_results"]
    assert test["outcome"] == outcome
    assert bool(test["because"]) == (outcome != "contradicted")
