"""Errors scaled to a volume of mail, against SciPy's exact binomial intervals."""

import numpy as np
import pytest
from scipy.stats import binomtest

import fourfold as ff

COUNTS = {"tp": 950, "fp": 20, "fn": 50, "tn": 1980}


def approximate_estimate(estimate):
    return pytest.approx((estimate.value, estimate.low, estimate.high))


def scale_to_volume(errors, among, messages):
    return tuple(messages * x for x in (errors / among, *binomtest(errors, among).proportion_ci()))


def test_a_volume_defaults_to_the_samples_prevalence():
    found = ff.from_counts(**COUNTS, volume="300,000")
    assert scale_to_volume(20, 3000, 300_000) == approximate_estimate(found.per_volume["fp"])
    assert scale_to_volume(50, 3000, 300_000) == approximate_estimate(found.per_volume["fn"])
    assert "about 2,000 good messages lost (1,200 to 3,100)" in found.answer


def test_a_prevalence_gives_the_live_share_of_spam(cli):
    flags = [word for name, count in COUNTS.items() for word in (f"--{name}", count)]
    ran = cli("report", *flags, "--volume", "1e6", "--prevalence", "90%", "--json", "-o", "r.json")
    saved = ff.load("r.json")
    assert scale_to_volume(20, 2000, 100_000) == approximate_estimate(saved.per_volume["fp"])
    assert scale_to_volume(50, 1000, 900_000) == approximate_estimate(saved.per_volume["fn"])
    assert saved.answer == ran.json["answer"]


def test_the_interval_allows_for_clusters():
    truth, verdict = np.arange(2000) >= 1000, np.arange(2000) >= 980
    plain = ff.evaluate(truth, verdict, volume=1000).per_volume["fp"]
    cluster = np.arange(2000) // 20
    together = ff.evaluate(truth, verdict, cluster=cluster, volume=1000).per_volume["fp"]
    assert (plain.value, together.value) == pytest.approx((10, 10))
    assert together.high > 2 * plain.high


def test_without_tn_only_what_can_be_known_is_given():
    found = ff.from_counts(tp=9, fp=1, fn=1, volume=1000, prevalence=0.5).per_volume
    assert (found["fp"].undefined_because, found["fn"].value) == ("TN is unknown", 50)


@pytest.mark.parametrize("given", [{"verdict": list("abc")}, {"score": [1, 2, 3], "positive": "a"}])
def test_a_volume_needs_a_binary_confusion_matrix(given):
    with pytest.raises(ff.InputError, match="`volume` cannot be used here"):
        ff.evaluate(list("abc"), **given, volume=10)
