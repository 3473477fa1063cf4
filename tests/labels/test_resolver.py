"""Every row is accounted for."""

import pytest

import fourfold as ff
from tests.support import cells, codes

TRUTH = ["spam", "spam", "ham"]


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [("ham", (1, 0, 1, 1)), ("spam", (2, 0, 0, 1)), ("drop", (1, 0, 0, 1))],
)
def test_unsure_and_unscanned_rows_count_as_the_user_asks(treatment, expected):
    unsure = ff.evaluate(TRUTH, ["spam", "unsure", "ham"], unsure_as=treatment)
    unscanned = ff.evaluate(TRUTH, ["spam", "", "ham"], unscanned_as=treatment)
    unscored = ff.evaluate(TRUTH, score=[9, None, 0], threshold=5, unscanned_as=treatment)
    assert cells(unsure) == cells(unscanned) == cells(unscored) == expected
    assert unsure.unsure == 1
    assert unscanned.unscanned == 1
    assert unscored.unscanned == 1


def test_unsure_counts_as_delivered_by_default():
    assert ff.evaluate(TRUTH, ["spam", "greylist", "ham"])["sensitivity"].value == 0.5


def test_a_row_without_ground_truth_is_excluded_and_counted():
    result = ff.evaluate(["spam", None, "NA"], ["spam", "spam", None])
    assert cells(result) == (1, 0, 0, 0)
    assert result.unlabelled == 2
    assert result.unscanned == 0
    assert "unlabelled" in codes(result)


def test_a_missing_multiclass_prediction_is_wrong_and_not_a_class():
    result = ff.evaluate(list("abc"), ["a", "b", None])
    assert result["accuracy"].value == 2 / 3
    assert result["micro_precision"].value == 1
    assert list(result.classes) == list("abc")
    assert result.matrix["c", None] == 1


def test_a_verdict_wins_over_the_score_unless_a_threshold_is_given():
    rows = {"truth": [0, 1], "verdict": [0, 1], "score": [0.1, 0.3]}
    assert ff.evaluate(**rows)["accuracy"].value == 1
    assert cells(ff.evaluate(**rows, threshold=0.5)) == (0, 0, 1, 1)


def test_a_score_at_the_threshold_is_flagged_in_either_direction():
    assert cells(ff.evaluate([0, 1], score=[4, 5], threshold=5)) == (1, 0, 0, 1)
    assert cells(ff.evaluate([0, 1], score=[5, 4], threshold=4, lower_is_spam=True)) == (1, 0, 0, 1)


def test_a_multiclass_threshold_is_one_vs_rest():
    result = ff.evaluate(list("abc"), score=[0.9, 0.8, 0.1], positive="b", threshold=0.5)
    assert cells(result) == (1, 1, 0, 1)
    assert list(result.classes) == ["b", "not b"]


def test_scores_of_unknown_classes_need_a_positive_one():
    with pytest.raises(ff.InputError, match="`positive`"):
        ff.evaluate(["cat", "dog"], score=[1, 2])


def test_unscanned_is_the_same_class_by_verdict_and_by_threshold():
    truth = ["ham", "spam", "ham"]
    by_verdict = ff.evaluate(truth, ["ham", "spam", None], positive="ham")
    by_score = ff.evaluate(truth, score=[0.9, 0.1, None], threshold=0.5, positive="ham")
    assert cells(by_verdict) == cells(by_score) == (2, 0, 0, 1)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (
            {"truth": ["spam", "ham", None], "verdict": [1, 0, 1], "count": [50, 500, 40]},
            "biased-labels",
        ),
        ({"truth": [1, 0], "score": [0.9, 0.1], "threshold": 5}, "threshold-out-of-range"),
    ],
)
def test_figures_that_could_mislead_bring_a_warning(rows, code):
    with pytest.warns(ff.FourfoldWarning):
        assert code in codes(ff.evaluate(**rows))


@pytest.mark.parametrize(
    "option", [{"positive": 0}, {"threshold": 0}, {"by": [1, 2]}, {"mistakes": 1}]
)
def test_an_option_that_typed_counts_would_ignore_is_rejected(option):
    with pytest.raises(ff.InputError, match="cannot be used here"):
        ff.from_counts(tp=1, fp=2, fn=3, tn=4, **option)


def test_typed_counts_may_have_separators_unless_they_are_ambiguous():
    assert cells(ff.from_counts(tp="1,022", fp="9.0E+03", fn=0)) == (1022, 9000, 0, None)
    with pytest.raises(ff.InputError, match="digits alone"):
        ff.from_counts(tp="10.000", fp=0, fn=0)


def test_classes_are_found_by_their_own_labels():
    classes = ff.evaluate([True, False], [True, False]).classes
    assert True in classes
    assert classes.get(False).support == 1
    assert classes.get(7) is None


def test_a_column_that_only_looks_like_counts_can_be_declined():
    table = {"truth": [1], "verdict": [1], "count": [5]}
    assert cells(ff.evaluate(data=table, count=False)) == (1, 0, 0, 0)


def test_huge_counts_still_have_confidence_intervals():
    result = ff.evaluate([0, 1], score=[0.5, 0.5], count=[10**12] * 2)
    assert result["auc"].value == 0.5
    assert result.measures["average_precision"].value == 0.5
    assert all(e.low <= e.value <= e.high for e in result.measures.values())


# Each kind of row has its own power of two, so a count tells which rows went into it.
EDGE_CASE_ROWS = {
    "truth": ["spam"] * 4 + ["ham"] * 4 + [None] * 3,
    "verdict": ["spam", "ham", "unsure", None] * 2 + ["spam", "unsure", None],
    "count": [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
}


@pytest.mark.parametrize(
    ("unsure_as", "unscanned_as", "expected"),
    [
        ("ham", "spam", (1 + 8, 16 + 128, 2 + 4, 32 + 64)),
        ("spam", "drop", (1 + 4, 16 + 64, 2, 32)),
        ("drop", "ham", (1, 16, 2 + 8, 32 + 128)),
    ],
)
def test_unsure_and_unscanned_are_treated_each_in_its_own_way(unsure_as, unscanned_as, expected):
    options = {"unsure_as": unsure_as, "unscanned_as": unscanned_as}
    result = ff.evaluate(**EDGE_CASE_ROWS, **options)
    assert cells(result) == expected
    assert result.unsure == 4 + 64
    assert result.unscanned == 8 + 128
    assert result.unlabelled == 256 + 512 + 1024
    # Spam and ham keep their meaning when ham is the positive class.
    assert cells(ff.evaluate(**EDGE_CASE_ROWS, **options, positive="ham")) == expected[::-1]


@pytest.mark.parametrize(
    ("labels", "positive", "treatment", "verdict"),
    [
        ("ab", "a", "spam", "a"),
        ("ab", "b", "spam", "b"),
        ("ab", "a", "ham", "b"),
        ("ab", "b", "ham", "a"),
        ("abc", "b", "spam", "b"),
        ("abc", "b", "ham", None),
        ("a", "a", "ham", None),
    ],
)
def test_among_other_classes_spam_stands_for_the_positive_one(labels, positive, treatment, verdict):
    options = {"labels": list(labels), "positive": positive, "unscanned_as": treatment}
    assert ff.evaluate(["a"], [None], **options).matrix == {("a", verdict): 1}


@pytest.mark.parametrize(("truth", "other"), [("aabb", "b"), ("bbaa", "a"), ("bbac", "not b")])
def test_a_threshold_gives_a_matrix_of_the_positive_class_and_the_rest(truth, other):
    positive = truth[0]
    options = {"count": [1, 2, 4, 8], "positive": positive, "threshold": 5}
    result = ff.evaluate(list(truth), score=[9, 1, 9, 1], **options)
    assert result.matrix == {
        (positive, positive): 1,
        (positive, other): 2,
        (other, positive): 4,
        (other, other): 8,
    }


@pytest.mark.parametrize("lower_is_spam", [False, True])
@pytest.mark.parametrize(
    ("treatment", "auc"), [("ham", (1 + 2 + 2 / 2) / 6), ("spam", (1 + 1 + 2 / 2) / 6), ("drop", 1)]
)
def test_messages_without_a_score_rank_as_the_class_they_count_as(treatment, auc, lower_is_spam):
    # One spam is ahead of one ham. One more spam and two more ham have no score.
    score = [-2, None, -1, None, None, -9] if lower_is_spam else [2, None, 1, None, None, 9]
    options = {"unscanned_as": treatment, "lower_is_spam": lower_is_spam}
    result = ff.evaluate([1, 1, 0, 0, 0, None], score=score, **options)
    assert result["auc"].value == pytest.approx(auc)
    assert result.unscanned == 3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("classes", "positive"), [(["spam", "ham"], "spam"), ("ba", "b"), ("ab", "a"), ("bac", "b")]
)
def test_misclassified_rows_at_a_threshold_match_the_counts(classes, positive, sign):
    rows = {
        "id": ["at", "below", "none", "other at", "other below", "other none"],
        "truth": [classes[0]] * 3 + [classes[1], classes[-1], classes[1]],
        "score": [5.0 * sign, 4.0 * sign, None] * 2,
    }
    options = {"positive": positive, "threshold": 5 * sign, "lower_is_spam": sign < 0}
    result = ff.evaluate(data=rows, **options, mistakes=9)
    found = {kind: {mistake.id for mistake in each} for kind, each in result.mistakes.items()}
    assert cells(result) == (1, 1, 2, 2)
    assert found == {"fp": {"other at"}, "fn": {"below", "none"}}


def test_a_threshold_on_the_last_of_three_classes_drops_no_row():
    truth = ["ant", "bee", "cat", "cat", "cat"]
    score = {"a": [1, 2, 9, 8, 7], "b": [1, 2, 9, 3, 4]}
    result = ff.compare(truth, score=score, positive="cat", threshold=5)
    assert result.filters["b"].counts == ff.Counts(tp=1, fp=0, fn=2, tn=2)
    assert result.pairs[0].tests["sensitivity"].difference == 2 / 3
