"""The paired tests, as `compare` gives them."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy.stats import binomtest, gamma, norm

import fourfold as ff
from tests.support import close, reference

EMPTY_TEST_RESULT = (None,) * 6


def compare_predictions(spam, ham, **options):
    """Each class is given as the numbers flagged by both, by a alone, by b alone and by neither."""
    counts = [*spam, *ham]
    truth, a, b = (np.repeat(x, counts) for x in ([1] * 4 + [0] * 4, [1, 1, 0, 0] * 2, [1, 0] * 4))
    return ff.compare(truth, {"a": a, "b": b}, **options).pairs[0].tests


def compare_scores(truth, a, b, **options):
    return ff.compare(truth, score={"a": a, "b": b}, **options).pairs[0].tests


def list_paired_counts(table):
    return [table[key] for key in ("both", "only_a", "only_b", "neither")]


@reference("comparisons", "mcnemar_midp")
def test_mid_p_agrees_with_r(case):
    table = list_paired_counts(case["input"])
    assert compare_predictions(table, [0, 0, 0, 1])["sensitivity"].p == close(case["expected"]["p"])
    assert compare_predictions([1, 0, 0, 0], table)["fpr"].p == close(case["expected"]["p"])


@reference("comparisons", "paired_difference_newcombe")
def test_newcombes_interval_agrees_with_r(case):
    *table, level = case["input"].values()
    test = compare_predictions(table, [0, 0, 0, 1], level=level)["sensitivity"]
    assert [test.difference, test.low, test.high] == close(list(case["expected"].values()))


def compute_newcombe_interval(a, b, correlation):
    """Return Newcombe's interval for the difference of two proportions, each given as x and n."""
    p, q = a[0] / a[1], b[0] / b[1]
    (p_low, p_high), (q_low, q_high) = (
        binomtest(*x).proportion_ci(method="wilson") for x in (a, b)
    )
    down, up = (
        math.sqrt(x**2 + y**2 - 2 * correlation * x * y)
        for x, y in [(p - p_low, q_high - q), (p_high - p, q - q_low)]
    )
    return p - q - down, p - q + up


@pytest.mark.parametrize(
    ("table", "correlation"),
    [
        ([2, 9, 7, 3], (2 * 3 - 9 * 7) / math.sqrt(11 * 10 * 9 * 12)),  # not shrunk if negative
        ([4, 3, 3, 4], 0),  # 16 - 9 is no more than half of 14
        ([6, 4, 0, 0], 0),
    ],
)
def test_newcombes_correlation_is_shrunk_only_towards_zero(table, correlation):
    test, n = compare_predictions(table, [0, 0, 0, 1])["sensitivity"], sum(table)
    a, b = (table[0] + table[1], n), (table[0] + table[2], n)
    assert (test.low, test.high) == close(compute_newcombe_interval(a, b, correlation))


@pytest.mark.parametrize(
    ("spam", "ham"), [([55, 14, 6, 25], [11, 9, 20, 160]), ([180, 5, 12, 3], [0, 3, 2, 797])]
)
def test_the_interval_for_precision_allows_for_shared_flags(spam, ham):
    def limit(one_more_spam, one_more_ham, quantile):
        random, padded_spam, padded_ham = np.random.default_rng(1), np.array(spam), np.array(ham)
        padded_spam[one_more_spam] += 1
        padded_ham[one_more_ham] += 1
        hits, slips = (random.gamma(side, size=(200_000, 4)) for side in (padded_spam, padded_ham))
        a, b = (hits @ by / ((hits + slips) @ by) for by in ([1, 1, 0, 0], [1, 0, 1, 0]))
        return np.quantile(a - b, quantile)

    low, high = limit(2, 1, 0.025), limit(1, 2, 0.975)
    test = compare_predictions(spam, ham)["ppv"]
    assert (test.low, test.high) == pytest.approx((low, high), abs=0.04 * (high - low))


@pytest.mark.parametrize("ham", [[0, 0, 0, 5], [2, 0, 0, 5]])
def test_equal_precisions_have_a_p_value_of_one(ham):
    test = compare_predictions([5, 0, 0, 1], ham)["ppv"]
    assert (test.difference, test.p) == (0, 1)


def test_a_measure_undefined_for_one_filter_is_not_tested():
    assert astuple(compare_predictions([0, 3, 0, 1], [0, 1, 0, 5])["ppv"]) == EMPTY_TEST_RESULT
    assert astuple(compare_predictions([0, 0, 3, 1], [0, 0, 1, 5])["ppv"]) == EMPTY_TEST_RESULT
    assert astuple(compare_predictions([2, 3, 1, 1], [0, 0, 0, 0])["fpr"]) == EMPTY_TEST_RESULT


def test_precision_is_tested_at_the_given_prevalence():
    test = compare_predictions([5, 3, 1, 1], [1, 1, 0, 5], prevalence=0.9)["ppv"]
    assert test.difference == close(0.72 / (0.72 + 0.2 / 7) - 0.54 / (0.54 + 0.1 / 7))


@pytest.mark.parametrize("lower_is_spam", [False, True])
@pytest.mark.parametrize(("spam", "ham"), [(12, 20), (2, 9), (9, 2)])
def test_delong_agrees_with_a_count_of_every_pair(spam, ham, lower_is_spam):
    truth = np.repeat([1, 0], [spam, ham])
    a, b = np.random.default_rng(3).normal(truth, 1, (2, spam + ham)).round(1)

    def wins(scores):
        return (scores[:spam, None] > scores[spam:]) + (scores[:spam, None] == scores[spam:]) / 2

    gaps = wins(a) - wins(b)
    error = math.sqrt(gaps.mean(1).var(ddof=1) / spam + gaps.mean(0).var(ddof=1) / ham)
    sign = -1 if lower_is_spam else 1
    options = {"lower_is_spam": lower_is_spam, "level": 0.9}
    test = compare_scores(truth, sign * a, sign * b, interval="delong", **options)["auc"]
    assert test.difference == close(gaps.mean())
    assert (test.low, test.high) == close(norm.interval(0.9, gaps.mean(), error))
    assert test.p == close(2 * norm.sf(abs(gaps.mean()) / error))


@pytest.mark.parametrize(
    ("truth", "a", "b", "difference", "p"),
    [
        ([1, 0, 0], [3, 1, 2], [2, 1, 3], 0.5, None),
        ([1, 1, 0], [3, 2, 1], [3, 1, 2], 0.5, None),
        ([1, 1, 0, 0], [4, 3, 2, 1], [1, 2, 3, 4], 1, None),
        ([1, 1, 0, 0], [4, 2, 3, 1], [40, 20, 30, 10], 0, 1),
    ],
)
def test_delong_gives_no_interval_at_zero_variance(truth, a, b, difference, p):
    test = compare_scores(truth, a, b, interval="delong")["auc"]
    assert (test.difference, test.low, test.high, test.p) == (difference, None, None, p)


def compare_with_separated_scores(both, only_a, only_b, neither):
    """Each spam lies above or below all the ham, so that the thresholds' places do not matter."""
    counts = [both, only_a, only_b, neither, 2000]
    columns = ([1, 1, 1, 1, 0], [1, 1, -1, -1, 0], [1, -1, 1, -1, 0])
    return compare_scores(*(np.repeat(column, counts) for column in columns))["sensitivity@0.01"]


@pytest.mark.parametrize(("only_a", "only_b"), [(5, 0), (2, 7), (8, 3), (4, 4)])
def test_tpr_at_fpr_reduces_to_the_sign_test_when_thresholds_are_certain(only_a, only_b):
    test = compare_with_separated_scores(50, only_a, only_b, 10)
    assert test.difference == close((only_a - only_b) / (60 + only_a + only_b))
    assert test.p == pytest.approx(binomtest(only_a, only_a + only_b).pvalue, abs=0.012)


def test_a_gain_in_tpr_at_fpr_is_padded_by_one_message():
    most = gamma.ppf(0.975, 5 + 1) / 100
    assert compare_with_separated_scores(85, 5, 0, 10).high == pytest.approx(most, rel=0.02)
    assert compare_with_separated_scores(85, 0, 5, 10).low == pytest.approx(-most, rel=0.02)


def test_a_difference_in_tpr_at_fpr_lies_within_one_and_its_p_value_above_zero():
    ahead = compare_with_separated_scores(0, 60, 0, 0)
    behind = compare_with_separated_scores(0, 0, 60, 0)
    assert (ahead.difference, ahead.high, behind.difference, behind.low) == (1, 1, -1, -1)
    assert 0 < ahead.p < 1e-4 and 0 < behind.p < 1e-4


@pytest.mark.parametrize(
    ("fpr", "ham_of_b", "shared"),
    [
        (0.2, np.arange(21), 4 / 21),
        (0.2, np.roll(np.arange(21), -2), 2 / 21),
        (0.2, np.arange(21)[::-1], 0),
        (0.7, np.arange(21), 14 / 21),
        (0.7, np.arange(21)[::-1], 0.4),  # two shares of 0.7 cannot overlap by less
    ],
)
def test_tpr_at_equal_fpr_accounts_for_estimating_both_thresholds(fpr, ham_of_b, shared):
    random, draws = np.random.default_rng(11), 50_000
    a = random.uniform(-1, 21, 600)
    b = a - random.normal(1, 0.5, 600)
    key = f"sensitivity@{fpr}"
    truth = [1] * 600 + [0] * 21
    test = compare_scores(truth, [*a, *range(21)], [*b, *ham_of_b], measure=key)[key]

    cut = 20 - int(21 * fpr)  # both filters' ham has the scores 0 to 20
    only_a, only_b = ((a > cut) & (b <= cut)).sum(), ((b > cut) & (a <= cut)).sum()
    assert test.difference == close((only_a - only_b) / 600)

    # Draw how much ham lies above each true threshold, and read off the TPR on either side.
    shares = np.round([shared, fpr - shared, fpr - shared, 1 - 2 * fpr + shared], 14)
    both, of_a, of_b, _ = random.multinomial(21, np.abs(shares), draws).T
    cuts = [np.inf, *range(20, -1, -1), -np.inf]
    by_a, by_b = (np.array([(scores > each).sum() for each in cuts]) for scores in (a, b))
    noise = random.gamma(only_a, size=draws) - random.gamma(only_b, size=draws) - only_a + only_b
    one_more = random.exponential(size=draws)
    lows = (by_a[both + of_a] - by_b[both + of_b + 1] + noise - one_more) / 600
    highs = (by_a[both + of_a + 1] - by_b[both + of_b] + noise + one_more) / 600
    assert np.mean(lows < test.low) == pytest.approx(0.025, abs=0.005)
    assert np.mean(highs > test.high) == pytest.approx(0.025, abs=0.005)
    assert test.p == pytest.approx(min(2 * np.mean(lows <= 0), 1), abs=0.03)


@pytest.mark.parametrize(
    ("lost", "adjusted"),
    [
        ([6, 8, 3], [5 / 2**6, 6 / 2**8, 4 / 2**3]),
        ([5, 5, 6], [5 / 2**5, 5 / 2**5, 6 / 2**6]),  # never below that of a smaller p
        ([1, 1, 1], [1, 1, 1]),
    ],
)
def test_holm_corrects_for_both_rates_of_every_pair(lost, adjusted):
    # Against a filter that misses none, the mid-p of k misses is 1 / 2**k.
    verdicts = {f"f{at}": [0] * k + [1] * (10 - k) + [0] for at, k in enumerate(lost)}
    truth = [1] * 10 + [0]
    pairs = ff.compare(truth, verdicts | {"best": truth}, baseline="best").pairs
    assert [pair.tests["sensitivity"].p for pair in pairs] == close([1 / 2**k for k in lost])
    assert [pair.tests["sensitivity"].p_adjusted for pair in pairs] == close(adjusted)


def test_each_test_names_its_method():
    truth, a, b = [1, 1, 1, 0, 0, 0], [6, 5, 2, 4, 3, 1], [6, 2, 1, 5, 4, 3]
    tests = compare_scores(
        truth, a, b, threshold=4, measure=["sensitivity@0.2", "f_beta@2", "recall"]
    )
    assert {key: test.method for key, test in tests.items()} == {
        "sensitivity": "mid-p mcnemar, newcombe",
        "fpr": "mid-p mcnemar, newcombe",
        "ppv": "padded jackknife",
        "auc": "padded jackknife",
        "f_beta@2": "padded jackknife",
        "sensitivity@0.01": "melded order statistics",
        "sensitivity@0.001": "melded order statistics",
        "sensitivity@0.2": "melded order statistics",
    }
    assert compare_scores(truth, a, a, interval="delong")["auc"].method == "delong"
