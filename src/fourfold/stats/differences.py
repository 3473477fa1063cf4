"""Differences between classifiers, with intervals and p-values taken from the same draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fourfold.stats.cells import smallest_draws
from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats

# The draws wanted at or beyond a bound, and so the fewest draws that any function here takes.
# Fifty fix a tail's scale within about 14%.
TAIL_DRAWS = 50


@dataclass(frozen=True, slots=True)
class Difference:
    """The difference a - b in one measure, with its confidence interval and two-sided p-value.

    `p_adjusted` is Holm's adjusted p-value within the family of tests.
    """

    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    method: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the same as `asdict`, about ten times faster."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def is_significant(self, alpha: float) -> bool:
        """Return whether `p_adjusted` is at most `alpha` and the interval excludes 0."""
        if self.p_adjusted is None or self.low is None or self.high is None:
            return False
        return self.p_adjusted <= alpha and not self.low <= 0 <= self.high


def _fit_exponential_tail(draws: Floats) -> tuple[float, float, float]:
    """Fit an exponential to the lower tail, and return its start, probability and scale."""
    *below, start = smallest_draws(draws, TAIL_DRAWS).tolist()  # The largest comes last.
    return start, TAIL_DRAWS / (len(draws) + 1), start - sum(below) / len(below)


def lower_quantile(draws: Floats, tail: float) -> float:
    """Return the `tail` quantile, extrapolating exponentially if there are too few draws."""
    rank = int(tail * (len(draws) + 1) + 1e-9)  # A product may round to just below a whole number.
    if rank > 0:
        return float(smallest_draws(draws, rank)[-1])
    start, share, scale = _fit_exponential_tail(draws)
    extrapolated = start - scale * math.log(share / tail)
    if math.isnan(extrapolated):  # Some draws were infinite.
        return float(draws.min())
    return min(extrapolated, float(draws.min()))


def one_sided_pvalue(pessimistic: Floats) -> float:
    """Return the Monte Carlo p-value for a difference above 0, from its pessimistic draws.

    This is (b + 1) / (n + 1), where b of the n draws are at most 0 (Phipson and Smyth, 2010). If b
    is 0, the tail is assumed exponential, so that p can survive a multiple-testing correction.
    """
    n_nonpositive = int(np.count_nonzero(pessimistic <= 0))
    p = (1 + n_nonpositive) / (len(pessimistic) + 1)
    if not n_nonpositive:
        start, share, scale = _fit_exponential_tail(pessimistic)
        if 0 < scale < math.inf:
            return min(p, share * math.exp(-start / scale))
    return p


def difference_from_draws(
    observed: float, pessimistic: Floats, optimistic: Floats, level: float, method: str
) -> Difference:
    """Return a percentile interval, widened to hold `observed`, and a two-sided p-value.

    `pessimistic` draws of the difference are padded with errors of the first classifier, and
    `optimistic` ones with errors of the second. Neither may hold NaN.
    """
    if math.isnan(observed):  # The measure was infinite for both classifiers.
        return Difference(method=method)
    low = min(lower_quantile(pessimistic, tail_probability(level)), observed)
    high = max(-lower_quantile(-optimistic, tail_probability(level)), observed)
    p = 2 * one_sided_pvalue(pessimistic if observed > 0 else -optimistic) if observed else 1.0
    return Difference(observed, low, high, min(p, 1.0), None, method)


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    """Return step-down adjusted p-values (Holm, 1979), in the order given.

    They control the family-wise error rate under any dependence between the tests.
    """
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return list(map(float, np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]))


def widen_test(
    test: Difference, lowest: Difference, highest: Difference, span: float
) -> Difference:
    """Widen a test to cover the least and most favourable interpretations of the data.

    For example, missing verdicts may all count against one classifier, or against the other. Call
    this before Holm's adjustment. An interpretation without an interval is taken to allow any
    difference within +/- `span`.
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
