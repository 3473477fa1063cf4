"""The drift detectors' constants, on cases small enough to work out by hand."""

from fourfold.stats.monitoring import Baseline, detect_rise


def test_an_alarm_needs_the_evidence_of_one_false_alarm_in_twenty_years():
    # At 6 times the ceiling the sums are 5, 30, 155, 780, 3905, 19530 and at most 23 in the other.
    # Their mean passes 7,300 on the sixth day, and twice that on the seventh.
    usual = Baseline(rate=0.01, ceiling=0.02, dispersion=1)
    assert detect_rise([0.12] * 5, usual, 1) is None
    assert detect_rise([0.12] * 9, usual, 1) == (5, 0)
    assert detect_rise([0.12] * 9, usual, 0.5) == (6, 0)
