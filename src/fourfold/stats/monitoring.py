"""Tests of a daily rate against its usual level: a jump on one day, and a drift over several.

`events` holds each day's numerator, and `among` its denominator. The constants rest on simulation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from fourfold.stats.proportions import clopper_pearson
from fourfold.tally.rows import Floats

BASELINE_DAYS = 28  # the healthy days that a baseline needs before a drift can be detected
FEWEST_DAYS = 7  # the healthy days that are enough to detect a jump
# Evidence is minus the log of a chance. A day alarms at one in a million, and warns at a thousand.
ALARMING, SUSPICIOUS = math.log(1e6), math.log(1e3)

DRIFT_ALARM = 7  # the sum at which the CUSUM (Page, 1954) raises an alarm
_TOLERATED_ODDS = 1.5  # The ceiling has this many times the odds of the usual rate.
_MOST_A_DAY = 4  # A day's deviate is capped here, so that one day alone is no drift.
_ALLOWANCE = 0.25  # Each day loses this, so that the sum sinks while the rate is at the ceiling.

_ONE_CAMPAIGN = 20  # Fewer events are no jump, unless they are nearly all of the day's mail.
_NEARLY_ALL = 0.9  # the share of a day's mail that counts as such
_BASELINE_LEVEL = 0.95  # A jump is held against the usual rate's upper limit at this confidence.
_QUIET_DAY = 10  # A day with under a tenth of the median volume is too noisy to be the worst.
_LEAST_RISE = 3  # Where high rates are usual, a jump must reach this many times the highest.
_MOST_DISPERSION = 10  # The evidence of a jump is divided by the dispersion, up to this.


def weigh_excess(events: float, among: float, rate: float) -> float:
    """Return minus the log of Chernoff's bound on so many events at this rate, or 0 if few."""
    share = events / among if among else 0
    if share <= rate or rate >= 1:
        return 0.0
    rest = max(1 - share, 0)
    return float(among * (xlogy(share, share / rate) + xlogy(rest, rest / (1 - rate))))


class Baseline(NamedTuple):
    """A rate over its usual days, the level that is tolerated, and its overdispersion."""

    rate: float
    ceiling: float  # A daily rate above this is evidence of a rise.
    dispersion: float  # the variance of daily counts, relative to binomial variance

    @classmethod
    def fit(cls, events: Floats, among: Floats, least_ceiling: float = 0) -> "Baseline":
        """Estimate a baseline. Dispersion is Pearson's, as in quasi-likelihood."""
        rate = (float(events.sum()) + 0.5) / (float(among.sum()) + 1)
        pearson = ((events - among * rate) ** 2 / (among * rate * (1 - rate))).sum()
        odds = _TOLERATED_ODDS * rate / (1 - rate)
        ceiling = max(odds / (1 + odds), least_ceiling)
        return cls(rate, ceiling, max(float(pearson) / max(len(events) - 1, 1), 1))

    def score_day(self, events: float, among: float) -> float:
        """Return what a day adds to the capped CUSUM: its signed root deviance, less a little."""
        rise = weigh_excess(events, among, self.ceiling)
        fall = weigh_excess(among - events, among, 1 - self.ceiling)
        deviate = math.copysign(math.sqrt(2 * (rise + fall) / self.dispersion), rise - fall)
        return min(deviate, _MOST_A_DAY) - _ALLOWANCE


def is_jump(x: float, n: float, events: Floats, among: Floats, least_share: float) -> bool:
    """Return whether `x` events in `n` on one day are implausible after the usual days.

    The rate must reach `least_share`, and be alarming even at the worst usual day's rate, with `n`
    reduced for overdispersion.
    """
    fewest_events = max(least_share * n, min(_ONE_CAMPAIGN, _NEARLY_ALL * n))
    if x < fewest_events or len(events) < FEWEST_DAYS:
        return False
    dispersion = Baseline.fit(events, among).dispersion
    # The worst of the usual days allows for a weekly rhythm, and the dispersion for campaigns.
    _, limit = clopper_pearson(events.sum() / dispersion, among.sum() / dispersion, _BASELINE_LEVEL)
    is_busy = among >= np.median(among) / _QUIET_DAY
    highest = max(limit, float((events / among)[is_busy].max()))
    if highest >= least_share and x < n * min(_LEAST_RISE * highest, 1):
        return False
    return weigh_excess(x, n, highest) / min(dispersion, _MOST_DISPERSION) >= ALARMING
