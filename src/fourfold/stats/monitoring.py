"""Drift detection for daily rates, which stays valid when it is repeated every day.

`events` holds each day's numerator, and `among` its denominator.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.stats.proportions import clopper_pearson
from fourfold.tally.rows import Floats

BASELINE_DAYS, FEWEST_DAYS = 28, 7  # Detecting a collapse needs only FEWEST_DAYS.
_DAYS_PER_FALSE_ALARM = 7300  # 5% a year
_TOLERATED, _BET, _CAP, _LARGE_RISE = 1.25, 0.8, 10, 4
_COLLAPSE_PROBABILITY, _MOST_DISPERSION = 1e-6, 10


def _full_day_rates(events: Floats, among: Floats) -> Floats:
    """Return the daily rates, skipping days with under a tenth of the median volume."""
    return (events / among)[among >= np.median(among) / 10]


class Baseline(NamedTuple):
    """A rate over the baseline period, its tolerated ceiling and its overdispersion."""

    rate: float
    ceiling: float  # A daily rate above this is evidence of a rise.
    dispersion: float  # the variance of daily counts, relative to binomial variance

    @classmethod
    def fit(cls, events: Floats, among: Floats) -> "Baseline":
        """Estimate a baseline from daily counts.

        Dispersion is Pearson's chi-square over its degrees of freedom, as in quasi-likelihood
        (Wedderburn, 1974). The ceiling is a heuristic that is checked by simulation.
        """
        x, n = float(events.sum()), float(among.sum())
        variance = among * (x / n) * (1 - x / n)
        pearson = ((events - among * x / n) ** 2 / variance).sum() if 0 < x < n else 0
        dispersion = max(float(pearson) / max(len(events) - 1, 1), 1)
        binomial_bound = clopper_pearson(x, n, 0.95)[1]
        dispersed_bound = clopper_pearson(x / dispersion, n / dispersion, 0.8)[1]
        # The detectors weight all days equally.
        mean_daily_rate = float(_full_day_rates(events, among).mean())
        return cls(
            x / n,
            max(_TOLERATED * max(binomial_bound, mean_daily_rate), dispersed_bound),
            dispersion,
        )


def detect_rise(
    rates: Sequence[float], usual: Baseline, share_of_risk: float
) -> tuple[int, int] | None:
    """Return the day of the first alarm and the estimated change point, or None if no alarm.

    Two Shiryaev-Roberts e-detectors (Shin, Ramdas and Rinaldo, 2023) are averaged, one for a modest
    rise and one for a large rise. False alarms are controlled while each day's expected rate, given
    the past, stays under the ceiling. Errors within a day need not be independent.
    """
    modest = large = 0.0
    for day, rate in enumerate(rates):
        ratio = rate / usual.ceiling
        modest = (modest + 1) * (1 - _BET + _BET * min(ratio, _CAP))
        large = (large + 1) * (1 - _BET + _BET * ratio / _LARGE_RISE)
        if (modest + large) / 2 >= _DAYS_PER_FALSE_ALARM / share_of_risk:
            bets = np.log(1 - _BET + _BET * np.array(rates[day::-1]) / usual.ceiling)
            return day, day - int(bets.cumsum().argmax())
    return None


def is_collapse(x: float, n: float, events: Floats, among: Floats, least_share: float) -> bool:
    """Return whether `x` events in `n` on one day are implausible under the baseline days.

    The rate must reach `least_share`, and the bound of Chernoff (1952) on its binomial probability
    must be under one in a million, with `n` reduced for overdispersion.
    """
    if x < least_share * n or len(events) < FEWEST_DAYS:
        return False
    baseline = Baseline.fit(events, among)
    # The worst of the usual days allows for a weekly rhythm, and the dispersion for campaigns.
    effective_counts = events.sum() / baseline.dispersion, among.sum() / baseline.dispersion
    _, limit = clopper_pearson(*effective_counts, 0.95)
    highest_usual_rate = max(limit, float(_full_day_rates(events, among).max()))
    share = x / n
    if highest_usual_rate >= min(least_share, share):
        return False
    divergence = share * math.log(share / highest_usual_rate)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - highest_usual_rate))
    effective_size = n / min(baseline.dispersion, _MOST_DISPERSION)
    return effective_size * divergence >= -math.log(_COLLAPSE_PROBABILITY)  # Chernoff's bound
