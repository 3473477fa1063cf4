"""The API of one classifier's result, and which results can be added."""

import numpy as np
import pytest

import fourfold as ff
from tests.support import cells, close

TRUTH, VERDICT, SCORE = [1, 1, 0], [1, 0, 0], [3, 1, 2]


@pytest.mark.parametrize(
    ("rows", "offered"),
    [
        ({"truth": TRUTH, "verdict": VERDICT}, {"fpr", "accuracy", "macro_f1"}),
        ({"truth": TRUTH, "score": SCORE}, {"auc"}),
        ({"truth": TRUTH, "score": SCORE, "threshold": 2}, {"fpr", "accuracy", "macro_f1", "auc"}),
        ({"truth": list("abc"), "verdict": list("abb")}, {"accuracy", "macro_f1"}),
    ],
)
def test_each_kind_of_data_offers_its_own_measures(rows, offered):
    keys, result = {"fpr", "accuracy", "macro_f1", "auc"}, ff.evaluate(**rows)
    assert keys & result.measures.keys() == offered
    assert {key for key in keys if result[key].value is not None} == offered
    assert {key for key in keys if result[key].undefined_because} == keys - offered


def test_some_measures_are_listed_only_on_request():
    rows = {"truth": [1, 0], "score": [0.8, 0.4]}
    assert "brier" not in ff.evaluate(**rows).measures
    assert ff.evaluate(**rows, measure="brier").measures["brier"].value == close((0.04 + 0.16) / 2)


def test_scores_alone_have_no_confusion_matrix():
    result = ff.evaluate(TRUTH, score=SCORE)
    assert (result.counts, result.matrix, dict(result.classes)) == (None, {}, {})
    assert (result.unsure, result.unscanned, result.unlabelled) == (0, 0, 0)
    assert result.estimated == {}


def test_predictions_alone_have_no_curve():
    with pytest.raises(ff.InputError, match="no scores"):
        ff.evaluate(TRUTH, VERDICT).roc()


def test_each_class_has_its_own_confusion_matrix_and_support():
    truth, verdict = ["a", "a", "b", "b", "c"], ["a", "b", "b", None, "a"]
    classes = ff.evaluate(truth, verdict, count=[1, 2, 4, 8, 16]).classes
    assert {name: (one.support, cells(one)) for name, one in classes.items()} == {
        "a": (3, (1, 16, 2, 12)),
        "b": (12, (4, 2, 8, 17)),
        "c": (16, (0, 0, 16, 15)),
    }


def test_the_matrix_has_only_the_cells_that_occur():
    result = ff.from_counts(tp=1, fp=0, fn=2, tn=3)
    assert result.matrix == {("spam", "spam"): 1, ("spam", "ham"): 2, ("ham", "ham"): 3}


def test_an_unknown_tn_stays_unknown_in_a_sum_and_leaves_no_classes():
    known, unknown = ff.from_counts(tp=1, fp=2, fn=3, tn=4), ff.from_counts(tp=1, fp=1, fn=1)
    assert cells(known + unknown) == cells(unknown + known) == (2, 3, 4, None)
    assert len(unknown.classes) == 0


@pytest.mark.parametrize("more", [{"score": SCORE}, {"cluster": list("aab")}, {"level": 0.99}])
def test_results_of_other_columns_or_settings_do_not_add_in_either_order(more):
    plain, other = ff.evaluate(TRUTH, VERDICT), ff.evaluate(TRUTH, VERDICT, **more)
    for first, second in ((plain, other), (other, plain)):
        with pytest.raises(ff.InputError, match="add"):
            first + second


def test_a_result_adds_to_nothing_but_a_result_or_the_zero_of_a_sum():
    result = ff.evaluate(TRUTH, VERDICT)
    assert cells(0 + result) == (1, 0, 1, 1)
    for first, second in ((result, 1), (1, result), (-1, result)):
        with pytest.raises(TypeError):
            first + second


def test_a_sum_may_hold_ten_to_the_fifteenth_messages_and_no_more():
    large, one = ff.from_counts(tp=10**15 - 1, fp=0, fn=0), ff.from_counts(tp=1, fp=0, fn=0)
    assert (large + one).counts.tp == 10**15
    with pytest.raises(ff.InputError, match="10\\^15"):
        large + one + one


def test_curves_of_low_scores_give_thresholds_on_the_users_scale():
    result = ff.evaluate(TRUTH, score=SCORE, lower_is_spam=True)
    fpr, sensitivity, threshold = result.roc()
    assert np.array([fpr, sensitivity, threshold])[:, 1:].T.tolist() == [
        [0, 0.5, 1],
        [1, 0.5, 2],
        [1, 1, 3],
    ]


def test_an_undefined_rate_among_the_thresholds_is_null():
    assert ff.evaluate([1, 1], score=[1, 2]).thresholds()["fpr"].to_list() == [None, None]
