"""Paired tests under clusters."""

import numpy as np
import pytest
from scipy.stats import binomtest, t

import fourfold as ff


def compare_fprs(only_a, only_b, size=2000):
    """Compare two filters on ham that is in clusters of one message each."""
    index = np.arange(size + 1)
    truth = index == size
    verdicts = {"a": truth | (index < only_a), "b": truth | (index >= size - only_b)}
    return ff.compare(truth, verdicts, cluster=index).pairs[0].tests["fpr"]


def test_identical_verdicts_allow_for_the_discordant_messages_that_a_sample_can_miss():
    test = compare_fprs(0, 0)
    # No event in a sample has a chance of 2.5% if 3.69 are expected.
    assert (test.low, test.high, test.p) == pytest.approx((-3.69 / 2000, 3.69 / 2000, 1), rel=0.01)


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(4, 0), (7, 0), (12, 5), (17, 5), (60, 45), (70, 45)]
)
def test_single_messages_are_told_apart_as_by_the_exact_sign_test(only_a, only_b):
    is_significant = binomtest(only_a, only_a + only_b).pvalue <= 0.05
    assert (compare_fprs(only_a, only_b).p <= 0.05) == is_significant


def test_many_discordant_messages_give_t_standard_errors_and_one_message():
    test, gaps = compare_fprs(200, 200), np.repeat([1, -1, 0], [200, 200, 1600])
    margin = t.ppf(0.975, 1999) * np.sqrt(gaps @ gaps) / 1999 + 1 / 2000
    assert (test.low, test.high) == pytest.approx((-margin, margin), rel=1e-3)


def test_identical_predictions_pass_the_gate_on_clusters_of_uneven_size():
    random = np.random.default_rng(3)
    cluster = np.repeat(np.arange(3000), np.ceil(random.lognormal(1, 1.3, 3000)).astype(int))
    truth = random.random(len(cluster)) < 0.3
    verdict = truth ^ (random.random(len(cluster)) < 0.02)
    both = {"old": verdict, "new": verdict}
    ff.compare(truth, both, cluster=cluster, baseline="old").require("not-worse")


def test_a_difference_of_ratios_has_the_sign_that_its_p_value_shows():
    index = np.arange(4000)
    truth = index < 2000
    verdicts = {"a": truth ^ (index % 200 == 0), "b": truth ^ (index % 20 == 0)}
    test = ff.compare(truth, verdicts, measure="lr_positive").pairs[0].tests["lr_positive"]
    assert test.difference == pytest.approx(199 - 19)
    assert 0 < test.low < 180 < test.high and test.p < 0.001
