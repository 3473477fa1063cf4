"""A difference of two filters, and its limits and p-value from draws, so that the two agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fourfold.stats.cells import smallest_draws
from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats

TAIL_DRAWS = 50  # that should lie at or beyond a limit


@dataclass(frozen=True, slots=True)
class Difference:
    """a minus b. `p_adjusted` is Holm's, over the tests that are corrected together."""

    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    method: str | None = None

    def is_shown(self, risk: float) -> bool:
        if self.p_adjusted is None or self.low is None or self.high is None:
            return False
        return self.p_adjusted <= risk and not self.low <= 0 <= self.high


def _far_tail(draws: Floats) -> tuple[float, float, float]:
    """Beyond the draws a tail is taken as exponential: where it starts, its share and its scale."""
    *below, start = smallest_draws(draws, TAIL_DRAWS).tolist()
    return start, TAIL_DRAWS / (len(draws) + 1), start - sum(below) / len(below)


def lower_quantile(draws: Floats, tail: float) -> float:
    """The lower limit that leaves this share of the draws outside."""
    if rank := int(tail * (len(draws) + 1) + 1e-9):
        return float(smallest_draws(draws, rank)[-1])
    start, share, scale = _far_tail(draws)
    beyond = start - scale * math.log(share / tail)
    if math.isnan(beyond):
        return float(draws.min())
    return min(beyond, float(draws.min()))


def one_sided_pvalue(lows: Floats) -> float:
    """The one-sided p of a difference above 0, from its lower draws."""
    against = int(np.count_nonzero(lows <= 0))
    p = (1 + against) / (len(lows) + 1)
    if not against:
        start, share, scale = _far_tail(lows)
        if 0 < scale < math.inf:
            return min(p, share * math.exp(-start / scale))
        return p
    return p


def difference_from_draws(
    value: float, lows: Floats, highs: Floats, level: float, method: str
) -> Difference:
    if math.isnan(value):  # of two infinite values
        return Difference(method=method)
    low, high = (
        min(lower_quantile(lows, tail_probability(level)), value),
        max(-lower_quantile(-highs, tail_probability(level)), value),
    )
    p = 2 * one_sided_pvalue(lows if value > 0 else -highs) if value else 1.0
    return Difference(value, low, high, min(p, 1.0), None, method)


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return list(map(float, np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]))


def widen_test(
    test: Difference, lowest: Difference, highest: Difference, span: float
) -> Difference:
    """Widen a test to also hold under two other readings of the data, one to each side.

    A reading that has no limits could stand for any difference within the `span`.
    """
    assert test.difference is not None and test.low is not None and test.high is not None
    low = min(test.low, -span if lowest.low is None else lowest.low)
    high = max(test.high, span if highest.high is None else highest.high)
    weakest = lowest if test.difference > 0 else highest
    agrees = weakest.difference is not None and weakest.difference * test.difference > 0
    if agrees and test.p is not None and weakest.p is not None:
        p = max(test.p, weakest.p)
    else:
        p = 1.0
    return replace(test, low=low, high=high, p=p)
