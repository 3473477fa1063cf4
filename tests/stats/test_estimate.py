"""Each kind of interval, against the method as the manual states it."""

import numpy as np
import pytest
from scipy import stats

import fourfold as ff
from tests.support import close

BINARY_COUNTS = {"tp": 40, "fp": 3, "fn": 10, "tn": 47}


def get_interval(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize(("interval", "method"), [(None, "exact"), ("wilson", "wilson")])
def test_a_rate_has_the_interval_and_level_that_were_asked_for(interval, method, level):
    result = ff.from_counts(**BINARY_COUNTS, interval=interval, level=level)
    expected = close(tuple(stats.binomtest(3, 50).proportion_ci(level, method)))
    assert get_interval(result["fpr"]) == expected
    assert get_interval(result.classes["ham"]["fnr"]) == expected


def test_the_jeffreys_interval_may_exclude_the_point_estimate():
    estimate = ff.from_counts(tp=1, fp=0, fn=1, tn=20, interval="jeffreys")["fpr"]
    assert estimate.value == 0
    assert get_interval(estimate) == close(stats.beta.interval(0.95, 0.5, 20.5))


def test_the_f1_interval_comes_from_that_of_tp_among_tp_fp_and_fn():
    expected = [2 * j / (1 + j) for j in stats.binomtest(40, 53).proportion_ci()]
    assert get_interval(ff.from_counts(**BINARY_COUNTS)["f1"]) == close(tuple(expected))


@pytest.mark.parametrize("level", [0.5, 0.95, 0.99])
@pytest.mark.parametrize("tn", [47, None])
def test_melded_bounds_are_quantiles_with_one_more_error_or_one_more_success(level, tn):
    # With no FP to speak of, the cost ratio is spam over FN: one over a Beta variable.
    estimate = ff.from_counts(tp=4, fp=0, fn=10, tn=tn, level=level)["tcr@0.000001"]
    low, high = stats.binomtest(10, 14).proportion_ci(level)
    assert get_interval(estimate) == pytest.approx((1 / high, 1 / low), rel=0.02)


def test_where_lower_is_better_the_errors_set_the_upper_bound():
    # Projected onto half spam, fp_share is half the fpr, whose melded bounds are Clopper-Pearson's.
    estimate = ff.from_counts(**BINARY_COUNTS, prevalence=0.5)["fp_share"]
    low, high = stats.binomtest(3, 50).proportion_ci()
    assert get_interval(estimate) == pytest.approx((low / 2, high / 2), rel=0.05)


def test_a_bound_beyond_the_draws_is_the_most_extreme_draw():
    usual, extreme = (ff.from_counts(**BINARY_COUNTS, level=x)["mcc"] for x in (0.99, 1 - 1e-12))
    assert extreme.low < usual.low < usual.high < extreme.high


def test_kappas_lower_bound_is_no_higher_than_mccs_only_when_negative():
    poor = ff.from_counts(tp=1, fp=30, fn=3, tn=10)
    assert poor["kappa"].low == poor["mcc"].low < 0
    # Kappa is nearer to 0 than MCC, so here it keeps its own, lower bound.
    good = ff.from_counts(tp=40, fp=60, fn=1, tn=200)
    assert 0 < good["kappa"].low < good["mcc"].low


def test_a_projection_changes_only_measures_that_depend_on_prevalence():
    result = ff.from_counts(tp=40, fp=3, fn=10, tn=97, prevalence=0.2)
    tp, fp, fn, tn = 0.2 * 0.8, 0.8 * 0.03, 0.2 * 0.2, 0.8 * 0.97
    expected = {"ppv": tp / (tp + fp), "npv": tn / (tn + fn), "accuracy": tp + tn, "fp_share": fp}
    assert {key: result[key].value for key in expected} == close(expected)
    assert get_interval(result["fpr"]) == close(tuple(stats.binomtest(3, 100).proportion_ci()))


@pytest.mark.parametrize(
    ("table", "word"),
    [
        ({"tp": 4, "fp": 1, "fn": 1}, "TN"),
        ({"tp": 4, "fp": 0, "fn": 1, "tn": 0}, "both"),
        ({"tp": 0, "fp": 1, "fn": 0, "tn": 4}, "both"),
    ],
)
def test_a_projection_needs_all_of_both_classes(table, word):
    estimate = ff.from_counts(**table, prevalence=0.5)["ppv"]
    assert estimate.value is None
    assert word in estimate.undefined_because


@pytest.mark.parametrize(
    ("rows", "key", "word"),
    [
        ({"truth": list("abc"), "verdict": list("abc")}, "fpr", "positive"),
        ({"truth": [1, 0], "verdict": [1, 0]}, "auc", "no scores"),
        ({"truth": [1, 0], "score": [1, 0]}, "fpr", "threshold"),
        ({"truth": [1, 0], "score": [1, 0]}, "macro_f1", "threshold"),
        ({"truth": ["a", "a"], "verdict": ["a", "a"]}, "kappa", "same class"),
    ],
)
def test_an_undefined_measure_gives_the_reason(rows, key, word):
    estimate = ff.evaluate(**rows)[key]
    assert (estimate.value, *get_interval(estimate)) == (None, None, None)
    assert word in estimate.undefined_because


def kappa(m):
    chance = m.sum(0) @ m.sum(1) / m.sum() ** 2
    return (m.trace() / m.sum() - chance) / (1 - chance)


def macro_f1(m):
    return np.mean(2 * m.diagonal() / (m.sum(0) + m.sum(1)))


def weighted_f1(m):
    return np.average(2 * m.diagonal() / (m.sum(0) + m.sum(1)), weights=m.sum(1))


def compute_gradient(measure, matrix):
    """Return the partial derivative for each cell, by central differences."""
    steps = np.eye(matrix.size).reshape(-1, *matrix.shape) * 1e-4
    rises = [measure(matrix + step) - measure(matrix - step) for step in steps]
    return np.reshape(rises, matrix.shape) / 2e-4


def compute_padded_bound(measure, matrix, pick, floor, probability):
    padded = matrix.copy()
    padded.flat[pick(compute_gradient(measure, matrix))] += 1
    mean = (measure(padded) - floor) / (1 - floor)
    variance = np.sum(padded * compute_gradient(measure, padded) ** 2) / (1 - floor) ** 2
    size = mean * (1 - mean) / variance
    return floor + (1 - floor) * stats.beta.ppf(probability, mean * size, (1 - mean) * size)


def evaluate_matrix(matrix, **options):
    truth, verdict = np.array(list("abc"))[np.indices(matrix.shape).reshape(2, -1)]
    return ff.evaluate(truth, verdict, count=matrix.ravel(), **options)


@pytest.mark.parametrize("measure", [kappa, macro_f1, weighted_f1])
@pytest.mark.parametrize(
    "matrix", [[[30, 4, 1], [2, 20, 5], [3, 1, 9]], [[3, 9, 0], [1, 50, 2], [8, 1, 11]]]
)
def test_multiclass_intervals_match_the_padded_delta_method(measure, matrix):
    matrix, floor = np.array(matrix, float), -1 if measure is kappa else 0
    low = compute_padded_bound(measure, matrix, np.argmin, floor, 0.05)
    high = compute_padded_bound(measure, matrix, np.argmax, floor, 0.95)
    widening = 0.2 / (matrix.sum(0) + matrix.sum(1) - matrix.diagonal())
    if measure is macro_f1:
        high += widening.mean()
    elif measure is weighted_f1:
        both_ways = np.average(widening, weights=matrix.sum(1))
        low, high = low - both_ways, high + both_ways
    assert get_interval(evaluate_matrix(matrix, level=0.9)[measure.__name__]) == close(
        (low, high), 1e-6
    )


def test_multiclass_accuracy_is_a_binomial_proportion():
    result = evaluate_matrix(np.array([[30, 4, 1], [2, 20, 5], [3, 1, 9]]), interval="wilson")
    expected = stats.binomtest(59, 75).proportion_ci(method="wilson")
    assert get_interval(result["accuracy"]) == close(tuple(expected))


def test_multiclass_intervals_stay_within_the_measures_range():
    perfect, hopeless = (evaluate_matrix(np.roll(np.eye(3), by, 1))["weighted_f1"] for by in (0, 1))
    assert (perfect.high, hopeless.low) == (1, 0)
