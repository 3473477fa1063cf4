"""However many rows there are, and however they are cut up, each is counted once."""

from collections import Counter

import numpy as np
import pytest

import fourfold as ff
from tests.support import cells, close, flat


def count_flagged_at_each_score(truth, score):
    """Return each score, highest first, with the counts of spam and ham at or above it."""
    return [
        (each, np.sum(score[truth == 1] >= each), np.sum(score[truth == 0] >= each))
        for each in np.unique(score[~np.isnan(score)])[::-1]
    ]


@pytest.mark.parametrize(("truths", "verdicts"), [(2, 2), (2, 3), (3, 2), (7, 5)])
def test_every_pair_of_many_rows_is_counted(truths, verdicts):
    random = np.random.default_rng(1)
    truth, verdict = (random.integers(size, size=600_000) for size in (truths, verdicts))
    expected = {
        (str(row), str(column)): np.count_nonzero((truth == row) & (verdict == column))
        for row, column in np.ndindex(truths, verdicts)
    }
    assert ff.evaluate(truth, verdict, labels=range(max(truths, verdicts))).matrix == expected


def test_every_pair_of_thousands_of_classes_is_counted():
    truth = [*range(2100), 5, 5, 2099]
    verdict = [*range(2100), 5, 2099, 0]
    expected = Counter(zip(map(str, truth), map(str, verdict), strict=True))
    assert ff.evaluate(truth, verdict).matrix == expected


def test_unlabelled_rows_are_counted_with_scores_alone():
    result = ff.evaluate(["spam", None, None, None], score=[1, 2, 3, 4])
    assert result.unlabelled == 3


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("spam_share", [0.4, 0.00001])
def test_many_scores_are_each_counted(spam_share, count):
    random, size = np.random.default_rng(1), 210_000
    truth = (random.random(size) < spam_share).astype(int)
    truth[1] = 1
    score = random.integers(-5, 6, size).astype(float)
    score[:2000:7] = np.nan
    result = ff.evaluate(truth, score=score, count=count and np.full(size, count))
    times = count or 1
    expected = [
        (s, tp * times, fp * times) for s, tp, fp in count_flagged_at_each_score(truth, score)
    ]
    assert result.thresholds().select("threshold", "tp", "fp").rows() == expected
    assert result.unscanned == np.isnan(score).sum() * times


@pytest.mark.parametrize("score", [[4, 3, 2, None, 1, None], [3, 3, 2, None, 2, None]])
def test_scores_with_counts_equal_the_expanded_rows(score):
    truth, count = np.array([1, 1, 1, 1, 0, 0]), [2, 3, 5, 7, 11, 13]
    result = ff.evaluate(truth, score=score, count=count, threshold=3)
    assert cells(result) == (2 + 3, 0, 5 + 7, 11 + 13)
    assert result.unscanned == 7 + 13
    expected = count_flagged_at_each_score(
        truth.repeat(count), np.array(score, float).repeat(count)
    )
    assert result.thresholds().select("threshold", "tp", "fp").rows() == expected


def test_counts_too_large_for_32_bits_stay_exact():
    count = [10**14 + 1, 10**14 + 2, 3]
    result = ff.evaluate([1, 1, 0], [1, 1, 1], count=count)
    assert cells(result) == (2 * 10**14 + 3, 3, 0, 0)


def test_counts_add_cell_by_cell():
    known, unknown = ff.Counts(tp=1, fp=2, fn=3, tn=4), ff.Counts(tp=10, fp=20, fn=30)
    assert known + ff.Counts(tp=10, fp=20, fn=30, tn=40) == ff.Counts(tp=11, fp=22, fn=33, tn=44)
    assert known + unknown == unknown + known == ff.Counts(tp=11, fp=22, fn=33, tn=None)


def test_groups_add_by_name():
    monday = ff.evaluate([1, 1, 0], [1, 0, 0], by=["a", "a", "b"])
    tuesday = ff.evaluate([0, 1, 1], [1, 1, 1], by=["b", "c", "c"])
    groups = (monday + tuesday).groups
    assert {name: cells(group) for name, group in groups.items()} == {
        "a": (1, 0, 1, 0),
        "b": (0, 1, 0, 1),
        "c": (2, 0, 0, 0),
    }


def test_scores_add_whichever_classes_each_part_has():
    spam = ff.evaluate(["spam"] * 3, score=[3, 1, None])
    both = ff.evaluate(["junk", "ham", "ham"], score=[3, 2, None])
    for total in (spam + both, both + spam):
        # Of the 4 x 2 pairs, spam is ahead in 2 + 2 + 1, and the two unscored messages tie.
        assert total["auc"].value == close(5.5 / 8)
        assert total.unscanned == 2


def test_float32_scores_keep_their_precision_when_added():
    half = ff.evaluate([1, 0], score=np.float32([0.7, 0.6]), threshold=0.7)
    only_spam = ff.evaluate([1], score=np.float32([0.7]), threshold=0.7)
    assert cells(half + half + only_spam) == (3, 0, 0, 2)


def test_float64_scores_are_not_downcast_when_added():
    wide = ff.evaluate([1, 0], score=[1 + 2e-12, 1 + 1e-12])
    narrow = ff.evaluate([1, 0], score=np.float32([2, 0]))
    assert (wide + wide)["auc"].value == (wide + narrow)["auc"].value == 1


@pytest.mark.parametrize(
    ("lower_is_spam", "rounded"), [(False, [0.29, 0.12, -0.13]), (True, [-0.12, 0.13, 0.29])]
)
def test_scores_are_rounded_toward_ham(lower_is_spam, rounded):
    score = [0.29, 0.129, 0.121, -0.121, -0.129]
    result = ff.evaluate([1, 0, 1, 0, 1], score=score, decimals=2, lower_is_spam=lower_is_spam)
    assert result.thresholds()["threshold"].to_list() == rounded


def test_scores_without_verdicts_count_each_message_once():
    truth = np.array([True, True, False, False, False])
    result = ff.evaluate(truth, score=np.arange(5.0))
    assert " on 5 " in flat(result)
