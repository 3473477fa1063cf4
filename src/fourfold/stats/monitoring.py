"""Whether a daily rate has risen: detectors that may be asked every day, for ever."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.stats.proportions import clopper_pearson
from fourfold.tally.rows import Floats

BASELINE_DAYS, FEWEST_DAYS = 28, 7  # the latter, to tell a collapse
_DAYS_A_FALSE_ALARM = 7300  # 5% a year
_TOLERATED, _BET, _CAP, _VAST = 1.25, 0.8, 10, 4
_ALL_BUT_IMPOSSIBLE, _MOST_DISPERSION = 1e-6, 10


def _of_full_days(events: Floats, among: Floats) -> Floats:
    return (events / among)[among >= np.median(among) / 10]


class Baseline(NamedTuple):
    rate: float
    ceiling: float  # above which a day is evidence of a rise
    dispersion: float  # how many times more the days vary than independent messages would

    @classmethod
    def of(cls, events: Floats, among: Floats) -> "Baseline":
        x, n = float(events.sum()), float(among.sum())
        spread = among * (x / n) * (1 - x / n)
        pearson = ((events - among * x / n) ** 2 / spread).sum() if 0 < x < n else 0
        dispersion = max(float(pearson) / max(len(events) - 1, 1), 1)
        plain = clopper_pearson(x, n, 0.95)[1]
        dispersed = clopper_pearson(x / dispersion, n / dispersion, 0.8)[1]
        daily = float(_of_full_days(events, among).mean())  # as every day is bet on alike
        return cls(x / n, max(_TOLERATED * max(plain, daily), dispersed), dispersion)


def detect_rise(
    rates: Sequence[float], usual: Baseline, share_of_risk: float
) -> tuple[int, int] | None:
    """The day on which the evidence suffices, and the likeliest first day of the rise.

    One detector is for a modest rise, and the other for a vast one. Each is a Shiryaev-Roberts sum
    of bets that cannot grow on average while the rate stays under the ceiling.
    """
    modest = vast = 0.0
    for day, rate in enumerate(rates):
        ratio = rate / usual.ceiling
        modest = (modest + 1) * (1 - _BET + _BET * min(ratio, _CAP))
        vast = (vast + 1) * (1 - _BET + _BET * ratio / _VAST)
        if (modest + vast) / 2 >= _DAYS_A_FALSE_ALARM / share_of_risk:
            bets = np.log(1 - _BET + _BET * np.array(rates[day::-1]) / usual.ceiling)
            return day, day - int(bets.cumsum().argmax())
    return None


def is_collapse(x: float, n: float, events: Floats, among: Floats, least_share: float) -> bool:
    """Whether a day with at least this share of events is all but impossible after those days."""
    if x < least_share * n or len(events) < FEWEST_DAYS:
        return False
    usual = Baseline.of(events, among)
    # The worst of the usual days allows for a weekly rhythm, and the dispersion for campaigns.
    worth = events.sum() / usual.dispersion, among.sum() / usual.dispersion
    _, limit = clopper_pearson(*worth, 0.95)
    chance = max(limit, float(_of_full_days(events, among).max()))
    if chance >= min(least_share, share := x / n):
        return False
    divergence = share * math.log(share / chance)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - chance))
    size = n / min(usual.dispersion, _MOST_DISPERSION)
    return size * divergence >= -math.log(_ALL_BUT_IMPOSSIBLE)  # Chernoff's bound
