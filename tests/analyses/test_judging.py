"""Every row is accounted for."""

import pytest

import fourfold as ff
from tests.support import cells, codes

TRUTH = ["spam", "spam", "ham"]


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [("ham", (1, 0, 1, 1)), ("spam", (2, 0, 0, 1)), ("drop", (1, 0, 0, 1))],
)
def test_unsure_and_unscanned(treatment, expected):
    unsure = ff.evaluate(TRUTH, ["spam", "unsure", "ham"], unsure_as=treatment)
    unscanned = ff.evaluate(TRUTH, ["spam", "", "ham"], unscanned_as=treatment)
    unscored = ff.evaluate(TRUTH, score=[9, None, 0], threshold=5, unscanned_as=treatment)
    assert cells(unsure) == cells(unscanned) == cells(unscored) == expected
    assert (unsure.unsure, unscanned.unscanned, unscored.unscanned) == (1, 1, 1)


def test_unsure_counts_as_delivered_by_default():
    assert ff.evaluate(TRUTH, ["spam", "greylist", "ham"])["sensitivity"].value == 0.5


def test_a_row_with_no_truth_is_left_out_and_counted():
    result = ff.evaluate(["spam", None, "NA"], ["spam", "spam", None])
    assert (cells(result), result.unlabelled, result.unscanned) == ((1, 0, 0, 0), 2, 0)
    assert "unlabelled" in codes(result)


def test_no_verdict_among_many_classes_is_wrong_and_no_class():
    result = ff.evaluate(list("abc"), ["a", "b", None])
    assert (result["accuracy"].value, result["micro_precision"].value) == (2 / 3, 1)
    assert (list(result.classes), result.matrix["c", None]) == (list("abc"), 1)


def test_a_verdict_wins_over_the_score_unless_a_threshold_is_given():
    rows = {"truth": [0, 1], "verdict": [0, 1], "score": [0.1, 0.3]}
    assert ff.evaluate(**rows)["accuracy"].value == 1
    assert cells(ff.evaluate(**rows, threshold=0.5)) == (0, 0, 1, 1)


def test_a_score_at_the_threshold_is_flagged_in_either_direction():
    assert cells(ff.evaluate([0, 1], score=[4, 5], threshold=5)) == (1, 0, 0, 1)
    assert cells(ff.evaluate([0, 1], score=[5, 4], threshold=4, lower_is_spam=True)) == (1, 0, 0, 1)


def test_a_threshold_among_many_classes_tells_one_from_the_rest():
    result = ff.evaluate(list("abc"), score=[0.9, 0.8, 0.1], positive="b", threshold=0.5)
    assert (cells(result), list(result.classes)) == ((1, 1, 0, 1), ["b", "not b"])


def test_scores_of_unknown_classes_need_a_positive_one():
    with pytest.raises(ff.InputError, match="`positive`"):
        ff.evaluate(["cat", "dog"], score=[1, 2])
