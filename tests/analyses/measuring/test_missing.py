"""No absent row, failed scan or invalid answer helps a filter to pass, to win or to be certified."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fourfold as ff
from tests.support import DEMO, DEMO_COUNTS, cells, flat, mail, mbox, scanned

ROWS = pl.read_csv(DEMO).select(
    "id", "truth", verdict="spamassassin_verdict", score="spamassassin_score"
)
IS_RIGHT = (pl.col("score") >= 5) == (pl.col("truth") == "spam")


def table(*kinds):
    """Each kind of row is a count, a truth, and a verdict for each filter."""
    names = ["verdict"] if len(kinds[0]) == 3 else ["old_verdict", "new_verdict"]
    return pl.DataFrame(kinds, ["count", "truth", *names], orient="row", infer_schema_length=None)


def passes(result, *requirements):
    try:
        result.require(*requirements)
    except AssertionError:
        return False
    return True


def test_a_table_that_lacks_its_errors_reads_as_missing_that_spam():
    result = ff.evaluate(data=ROWS.filter(IS_RIGHT).drop("truth"), truth_from=ROWS["id", "truth"])
    tp, fp, fn, tn = DEMO_COUNTS["spamassassin"]
    assert (cells(result), result.unscanned) == ((tp, 0, fn, fp + tn), fp + fn)
    assert not passes(result, "fpr<=1%")  # it is 62 of 3,134
    assert not passes(result, "fp<=61")
    assert passes(result, "fpr<=3%", "fp<=62")


def test_it_does_not_beat_its_own_complete_copy():
    comparison = ff.compare(data={"lacking": ROWS.filter(IS_RIGHT), "whole": ROWS})
    assert [place.filter for place in comparison.ranking] == ["whole", "lacking"]
    assert comparison.answer.startswith("Take whole.")
    assert comparison.pairs[0].tests["fpr"].p_adjusted == 1


def test_a_part_that_was_left_out_on_purpose_can_be_dropped():
    half = ROWS[::2]
    result = ff.evaluate(
        data=half.drop("truth"), truth_from=ROWS["id", "truth"], unscanned_as="drop"
    )
    assert cells(result) == cells(ff.evaluate(data=half))


def test_unscanned_mail_fails_a_requirement_and_the_answer_names_the_way_on(cli):
    table((900, "ham", None), (300, "ham", "ham"), (50, "spam", "spam")).write_csv("r.csv")
    ran = cli("report", "r.csv", "--require", "fpr<=1%")
    assert ran.code == 1
    assert "it hangs on 900 messages with no answer" in flat(ran.out)
    # 0.99 ** 300 is just under 5%, and 0.995 ** 300 is not.
    for allowing in (("--unscanned-as", "drop"), ("--require", "unscanned<=900")):
        codes = [
            cli("report", "r.csv", "--require", x, *allowing).code for x in ("fpr<=1%", "fpr<=0.5%")
        ]
        assert codes == [0, 1]


def test_a_little_unscanned_mail_stands_in_the_way_of_nothing():
    rows = table((3, "ham", None), (5000, "ham", "ham"), (500, "spam", "spam"), (1, "spam", None))
    assert passes(ff.evaluate(data=rows), "fpr<=0.5%", "recall>=98%")


@given(
    st.lists(st.booleans(), min_size=60, max_size=60),
    st.sets(st.integers(0, 59), max_size=25),
    st.sampled_from(["fpr<=60%", "recall>=30%", "ppv>=35%", "mcc>=-0.3", "auc>=0.35"]),
    st.sampled_from([{}, {"weight": [1, 2] * 30}, {"cluster": list(range(30)) * 2}]),
)
def test_leaving_out_answers_never_turns_a_failure_into_a_pass(flags, gone, requirement, design):
    truth, score = np.arange(60) % 2, np.array(flags) + np.arange(60) / 100
    lacking = np.where(np.isin(np.arange(60), list(gone)), np.nan, score)
    whole, part = (ff.evaluate(truth, score=s, threshold=1, **design) for s in (score, lacking))
    if not any(note.level == "blocking" for note in whole.notes):
        assert passes(whole, requirement) or not passes(part, requirement)


def test_abstaining_on_errors_raises_no_precision_among_many_classes_or_labels():
    truth = list("abc") * 200
    verdict = [None if at % 5 == 0 else label for at, label in enumerate(truth)]
    assert ff.evaluate(truth, verdict)["macro_precision"].value == 1
    assert not passes(ff.evaluate(truth, verdict), "macro_precision>=90%")
    sets = ff.evaluate([{x} for x in truth], [x and {x} for x in verdict])
    assert [passes(sets, f"micro_precision>={x}") for x in ("90%", "70%")] == [False, True]


@pytest.mark.parametrize(
    "answer", ["[invalid]", "I cannot help with that request.", "ERROR", "unsure"]
)
def test_an_answer_that_is_no_class_does_not_pass_the_gate(answer):
    rows = table(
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

    def ships(*kinds, **more):
        comparison = ff.compare(data=table(*same, *kinds), baseline="old", **more)
        return passes(comparison, "not-worse")

    assert ships((2, "ham", "ham", None), (2, "ham", None, "ham"))
    assert not ships((80, "ham", "ham", None), (80, "ham", None, "ham"))
    assert ships((80, "ham", "ham", None), (80, "ham", None, "ham"), unscanned_as="drop")
    assert not ships((50, "spam", "spam", "ham"), (300, "spam", None, "spam"))


def test_no_filter_is_chosen_where_the_gaps_decide():
    rows = table(
        (3000, "ham", "ham", "ham"),
        (40, "ham", "ham", None),
        (700, "spam", "spam", "spam"),
        (300, "spam", "ham", "spam"),
    )
    assert ff.compare(data=rows).answer.startswith("No filter can be chosen yet: it hangs on 40")
    assert "take new" in ff.compare(data=rows, unscanned_as="drop").answer.lower()


def test_scans_that_were_cut_short_buy_no_guarantee(write):
    late = "X-Spam-Status: No, score=0.0 required=5.0 tests=TIME_LIMIT_EXCEEDED"
    ham = [mail(late, number=n) for n in range(300)] + [scanned(1, n) for n in range(300, 350)]
    spam = [scanned(2, 400), *(scanned(9, n) for n in range(401, 450))]
    folders = {"ham": write(mbox(*ham), "Inbox"), "spam": write(mbox(*spam), "Junk")}
    assert ff.evaluate(**folders).unscanned == 300
    for how in ("ham", "drop"):
        assert ff.tune(**folders, budget="fpr=1%", unscanned_as=how).threshold is None


def test_a_vendors_claim_does_not_stand_on_unscanned_mail(cli):
    table((900, "ham", None), (98, "ham", "ham"), (2, "ham", "spam")).write_csv("r.csv")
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
    assert not passes(result, "fpr<=1%")


def test_a_sheet_with_an_unread_stratum_gives_intervals_and_no_guess(cli):
    ff.sample(
        {"id": range(400), "verdict": ["spam"] * 100 + ["ham"] * 300}, size=40, output="s.csv"
    )
    truth = pl.when(pl.col("id") < 100).then(pl.lit("spam"))
    pl.read_csv("s.csv").with_columns(truth=truth).write_csv("filled.csv")
    result = ff.evaluate(data="filled.csv")
    recall = result["recall"]
    # At worst all 300 delivered messages are spam, so at most a quarter is stopped.
    assert (recall.value, recall.high, 0.2 < recall.low <= 0.25) == (None, 1, True)
    assert (result["ppv"].value, result.counts, result.matrix) == (1, None, {})
    assert result.estimated["fn"].value is None
    assert cli("report", "filled.csv", "--all", "--volume", 100, "-o", "page.html").code == 0


@pytest.mark.parametrize("classes", [("ham", "spam"), ("a", "b", "c")])
def test_missing_answers_do_not_earn_a_tie(classes):
    right = ((700, name, name, name) for name in classes)
    found = ff.compare(data=table(*right, (300, classes[-1], classes[-1], None)))
    assert [(place.filter, place.tied_with) for place in found.ranking] == [
        ("old", []),
        ("new", []),
    ]
    assert "Take old. new is behind it because of 300 answers" in flat(str(found))
