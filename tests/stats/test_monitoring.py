"""The detectors, on cases small enough to work out by hand."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from fourfold.stats.monitoring import Baseline, is_jump, weigh_excess


def test_a_day_adds_its_signed_root_deviance_less_a_quarter_and_at_most_four():
    usual = Baseline(rate=0.01, ceiling=0.02, dispersion=4)
    deviance = 2 * (30 * math.log(30 / 20) + 970 * math.log(970 / 980))
    assert usual.score_day(30, 1000) == pytest.approx(math.sqrt(deviance / 4) - 0.25)
    assert (usual.score_day(20, 1000), usual.score_day(900, 1000)) == (-0.25, 3.75)
    assert usual.score_day(0, 1000) == pytest.approx(-math.sqrt(-500 * math.log(0.98)) - 0.25)


def test_the_ceiling_has_one_and_a_half_times_the_usual_odds():
    usual = Baseline.fit(np.array([199.5]), np.array([999.0]))
    assert (usual.rate, usual.ceiling) == pytest.approx((0.2, 0.375 / 1.375))


@pytest.mark.parametrize(
    ("events", "among", "rate"), [(9, 40, 0.01), (300, 1000, 0.2), (5, 5, 0.5)]
)
def test_the_evidence_never_overstates_the_binomial_tail(events, among, rate):
    exact = -binom.logsf(events - 1, among, rate)
    assert exact - 4 < weigh_excess(events, among, rate) <= exact + 1e-9


def test_a_jump_needs_a_week_of_days_and_its_least_share():
    events, among = np.full(7, 2.0), np.full(7, 1000.0)
    assert is_jump(100, 1000, events, among, 0.1)
    assert not is_jump(99, 1000, events, among, 0.1)
    assert not is_jump(100, 1000, events[:6], among[:6], 0.1)
