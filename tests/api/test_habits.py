"""Results and inputs follow Python's conventions."""

import math
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

import fourfold as ff
from tests.sources.test_truths import RIGHT, TRUTH, VERDICT
from tests.support import cells, close, codes


class FakeTensor:
    """Mimic a framework's tensor: hashed by identity, no NumPy conversion if it needs grad."""

    def __init__(self, value, is_attached=True):
        self._value, self._is_attached, self.ndim = value, is_attached, np.ndim(value)

    def detach(self):
        return FakeTensor(self._value, False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self._is_attached
        return np.array(self._value, dtype)


def test_an_estimate_converts_and_formats_as_its_value():
    result = ff.evaluate(TRUTH, VERDICT)
    assert float(result["recall"]) == 0.75
    assert f"{result['recall']:.0%}" == "75%"
    assert round(result["f1"], 2) == 0.67


def test_an_estimate_orders_as_its_value_but_does_not_equal_it():
    result = ff.evaluate(TRUTH, VERDICT)
    recall = result["recall"]
    assert max(result["f1"], recall) == recall
    assert 0.7 < recall <= 0.75
    assert not recall < 0.75
    assert recall != 0.75
    with pytest.raises(TypeError):
        assert recall < "0.9"


def test_an_undefined_estimate_behaves_as_nan():
    undefined = ff.evaluate(TRUTH, VERDICT)["auc"]
    assert math.isnan(undefined)
    assert not (undefined > 0 or undefined <= 0)


def test_the_matrix_array_is_laid_out_as_scikit_learns():
    truth, verdict, labels = list("ooccd"), list("occdd"), list("ocd")
    expected = metrics.confusion_matrix(truth, verdict, labels=labels)
    assert ff.evaluate(truth, verdict, labels=labels).matrix_array().tolist() == expected.tolist()


def test_flat_has_values_and_bounds_and_leaves_out_what_is_undefined():
    flat = ff.evaluate(list("ooccd"), list("occdd"), measure="auc").flat()
    assert flat["accuracy"] == 3 / 5
    assert flat["accuracy_low"] == close(binomtest(3, 5).proportion_ci().low)
    assert "auc" not in flat


def test_the_repr_names_the_classifier_and_the_size_of_its_data():
    result = ff.evaluate(list("ooccd"), list("occdd"), name="forest")
    assert repr(result) == "<Evaluation: forest on 5 items of 3 classes>"


@pytest.mark.parametrize(
    ("fp", "tn", "words"), [(50, 950, "is missed"), (0, 298, "not shown"), (0, 0, "undefined")]
)
def test_require_fails_unless_the_one_sided_bound_meets_it(fp, tn, words):
    ff.from_counts(tp=9, fn=1, fp=0, tn=299).require("fpr<=1%", "recall>=50%")
    with pytest.raises(AssertionError, match=f"fpr<=1%.*{words}"):
        ff.from_counts(tp=9, fn=1, fp=fp, tn=tn).require("recall>=50%", "fpr<=1%")


# A truth, a verdict, a score and a weight.
ROW = st.tuples(st.integers(0, 1), st.integers(0, 1), st.integers(0, 9), st.integers(1, 3))


@given(st.lists(ROW, min_size=1, max_size=30), st.integers(1, 7), st.booleans())
def test_an_accumulator_matches_evaluating_all_rows_at_once(rows, size, is_weighted):
    names = ("truth", "verdict", "score", "weight")[: 3 + is_weighted]
    columns, running = dict(zip(names, np.array(rows).T, strict=False)), ff.Accumulator(level=0.9)
    for at in range(0, len(rows) + size, size):
        batch = {name: column[at : at + size].copy() for name, column in columns.items()}
        running.update(**batch)
        for buffer in batch.values():
            buffer[:] = 7  # a loop may reuse them
    ours, whole = running.result(), ff.evaluate(**columns, level=0.9)
    assert (cells(ours), ours["auc"], ours["f1"]) == (cells(whole), whole["auc"], whole["f1"])


def test_an_accumulator_refuses_what_does_not_fit_and_loses_nothing():
    running = ff.Accumulator(threshold=0.5, name="net")
    with pytest.raises(ff.InputError, match="no rows"):
        running.result()
    running.update(FakeTensor([1, 0]), score=FakeTensor([0.9, 0.7]))
    with pytest.raises(ff.InputError, match="the same"):
        running.update([1], score=[1], weight=[2])
    assert (running.result().name, cells(running.result())) == ("net", (1, 1, 0, 0))


@pytest.mark.parametrize("wrap", [FakeTensor, np.array, lambda value: np.array([value]), np.int8])
def test_lists_of_scalar_tensors_and_of_dicts_are_accepted(wrap):
    verdict = list(map(wrap, VERDICT))
    records = [{"truth": t, "verdict": v} for t, v in zip(TRUTH, verdict, strict=True)]
    assert cells(ff.evaluate(TRUTH, verdict)) == RIGHT
    assert cells(ff.evaluate(data={"truth": TRUTH, "verdict": verdict})) == RIGHT
    assert cells(ff.evaluate(data=records)) == RIGHT
    assert cells(ff.evaluate(records)) == RIGHT


@pytest.mark.parametrize(
    "given",
    [
        {"data": {"truth": [1, 0], "verdict": [1]}},
        {"data": {"truth": 1, "verdict": 1}},
        {"truth": [1, 0], "verdict": [FakeTensor([1, 0]), FakeTensor([1])]},
    ],
)
def test_input_without_one_value_per_message_is_rejected(given):
    with pytest.raises(ff.InputError):
        ff.evaluate(**given)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_rules_can_be_given_as_lists(frame):
    data = frame({"truth": [0, 0, 1], "verdict": [1, 1, 1], "rules": [["A", "B"], ["A"], []]})
    assert {r.rule: r.false_positives for r in ff.evaluate(data=data).rules} == {"A": 2, "B": 1}


def test_a_sum_of_other_breakdowns_keeps_its_totals_and_warns():
    data = {"truth": TRUTH, "verdict": VERDICT, "a": ["x"] * 10, "b": ["y"] * 10}
    results = [ff.evaluate(data=data, by=by) for by in ("a", "b", "a", None)]
    with pytest.warns(ff.FourfoldWarning, match="no groups"):
        total = sum(results)
    assert cells(total) == (12, 8, 4, 16)
    assert not total.groups
    assert codes(total) == ["groups-dropped"]
    assert list((results[0] + results[2]).groups) == ["x"]


def test_groups_that_differ_in_case_are_said_to_be_merged():
    assert "merged-groups" in codes(ff.evaluate([1, 0], [1, 0], by=["xK", "Xk"]))


def test_dropping_unsure_verdicts_leaves_one_auc_in_evaluate_and_compare():
    score = np.arange(10.0) * 7 % 10
    verdict = {"a": ["unsure", *VERDICT[1:]], "b": [*VERDICT[:-1], "unsure"]}
    both = ff.compare(TRUTH, verdict, score=dict.fromkeys("ab", score), unsure_as="drop")
    alone = ff.evaluate(TRUTH, verdict["a"], score=score, unsure_as="drop")
    assert (
        both.filters["a"]["auc"].value
        == alone["auc"].value
        == close(metrics.roc_auc_score(TRUTH, score))
    )
    assert cells(both.filters["a"]) == cells(both.filters["b"]) == (2, 2, 1, 3)
    assert both.pairs[0].tests["fpr"].difference == 0


MULTICLASS_TRUTH = list("abc") * 20
CONFIDENT_SCORES = np.eye(3)[[0, 1, 2] * 20] * 0.7 + 0.1


def test_flat_has_only_names_that_loggers_take():
    flat = ff.evaluate(MULTICLASS_TRUTH, score=CONFIDENT_SCORES, labels=list("abc")).flat()
    assert flat["top_k_at_2"] == 1
    assert all(re.fullmatch(r"[\w.]+", key) for key in flat)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("sample_weight", "weight"), ("pos_label", "positive"), ("y_score", "score")],
)
def test_a_scikit_learn_keyword_suggests_the_equivalent(theirs, ours):
    with pytest.raises(TypeError, match=f'Did you mean "{ours}"'):
        ff.evaluate(MULTICLASS_TRUTH, MULTICLASS_TRUTH, **{theirs: 1})


@pytest.mark.parametrize(("order", "notes"), [("abc", []), ("bca", ["scores-against-verdicts"])])
def test_columns_of_scores_in_the_wrong_order_are_warned_of(order, notes):
    truth = MULTICLASS_TRUTH
    assert codes(ff.evaluate(truth, truth, score=CONFIDENT_SCORES, labels=list(order))) == notes


def test_an_infinite_loss_is_no_tie():
    rash = np.eye(3)[[0, 1, 2] * 20]
    rash[0] = [0, 1, 0]  # certain of the wrong class
    found = ff.compare(
        MULTICLASS_TRUTH,
        score={"a": CONFIDENT_SCORES, "b": rash},
        labels=list("abc"),
        rank_by="log_loss",
    )
    assert found.ranking[0].tied_with == []
    assert "take a" in found.answer


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_group_has_one_name(gap):
    for by in (pd.Series([1.0, gap], dtype=object), pd.Series([1.0, None])):
        assert set(ff.evaluate([1, 0], [1, 0], by=by).groups) == {"1", ""}


def test_compare_says_how_to_give_several_classifiers():
    result = ff.evaluate(MULTICLASS_TRUTH, MULTICLASS_TRUTH)
    with pytest.raises(ff.InputError, match="Give a mapping"):
        ff.compare(MULTICLASS_TRUTH, [MULTICLASS_TRUTH, MULTICLASS_TRUTH])
    with pytest.raises(ff.InputError, match="Give a list"):
        ff.compare(result, result)


def test_a_binary_measure_of_many_classes_suggests_its_macro_average():
    result = ff.evaluate(MULTICLASS_TRUTH, MULTICLASS_TRUTH)
    with pytest.raises(AssertionError, match="ask for macro_recall"):
        result.require(["accuracy>=0.5", "recall>=0.5"])
    with pytest.raises(ff.InputError, match="ask for macro_f1"):
        result.plot_measure(measure="f1")


def test_a_perfect_weighted_measure_is_exactly_one():
    weight = np.random.default_rng(1).random(60)
    result = ff.evaluate(
        MULTICLASS_TRUTH,
        score=CONFIDENT_SCORES + weight[:, None] / 9,
        labels=list("abc"),
        weight=weight,
    )
    assert [each["average_precision"].value for each in result.classes.values()] == [1, 1, 1]


def test_saved_groups_keep_their_tuples(tmp_path):
    rows = {"truth": list("abc"), "verdict": list("abb"), "x": list("ppq"), "y": ["1 / 2"] * 3}
    ff.evaluate(data=rows, by=["x", "y"]).save(tmp_path / "r.json")
    assert list(ff.load(tmp_path / "r.json").groups) == [("p", "1 / 2"), ("q", "1 / 2")]


def test_a_mistake_among_many_classes_has_its_truth_and_verdict():
    result = ff.evaluate(data={"truth": list("abc"), "verdict": list("abb")}, mistakes=1)
    assert [(each.truth, each.verdict) for each in result.mistakes["wrong"]] == [("c", "b")]
