"""A quick subset of the simulations that check the error rates of claims and guarantees."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import fourfold as ff
from simulations import claims, designs
from simulations.populations import population

N_SIMULATIONS = 40
MAX_FALSE_CLAIM_RATE = binom.ppf(0.995, N_SIMULATIONS, 0.05) / N_SIMULATIONS


@pytest.mark.parametrize(
    ("simulate", "name", "design", "size", "least_power"),
    [
        (claims.verdicts, "rule-based filters", designs.plain, 3000, 0.9),
        (claims.verdicts, "5 classes", designs.clusters, 3000, 0.4),
        (claims.scores, "rule-based filters", designs.plain, 300, 0.3),
        (claims.better, "tied scores", designs.plain, 3000, 0.9),
        (claims.groups, "tied scores", designs.weights, 3000, 0.9),
        (claims.groups, "tied scores", designs.clusters, 3000, 0.8),
        (claims.budgets, "tied scores", designs.plain, 3000, 0.9),
        (claims.budgets, "tied scores", designs.weights, 3000, 0.9),
        (claims.budgets, "tied scores", designs.clusters, 10_000, 0.5),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_claim_is_seldom_false_and_a_true_one_is_made(simulate, name, design, size, least_power):
    false, power = simulate(name, design, size, N_SIMULATIONS)
    assert false <= MAX_FALSE_CLAIM_RATE
    assert power >= least_power


def test_the_intervals_at_a_tuned_threshold_cover_the_true_rates():
    missed, _ = claims.tuned_rates("rare errors", designs.plain, 300, N_SIMULATIONS)
    assert missed <= MAX_FALSE_CLAIM_RATE


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from(designs.DESIGNS), st.sampled_from([0.8, 0.95]))
def test_the_p_value_agrees_with_the_interval(seed, design, level):
    [sample] = designs.samples(population("tied scores"), design, 1500, 1, seed)
    asked = ["f1", "mcc", "macro_f1", "brier", "average_precision"]
    tests = ff.compare(**sample, measure=asked, level=level).pairs[0].tests
    jackknifed = [test for test in tests.values() if test.method == "padded jackknife"]
    assert len(jackknifed) > len(asked)
    assert [test.p <= 1 - level + 1e-12 for test in jackknifed] == [
        not test.low <= 0 <= test.high for test in jackknifed
    ]


def test_a_clear_difference_survives_the_correction_for_a_hundred_filters():
    random, truth = np.random.default_rng(1), np.arange(3000) % 2
    a, b = random.normal(np.outer([3, 1], truth))
    test = ff.compare(truth, score={"a": a, "b": b}, weight=1 + truth).pairs[0].tests["auc"]
    tests_among_100_filters = 100 * 99  # two rates for each pair
    assert 0 < test.p * tests_among_100_filters < 0.05
