"""Confidence intervals for a binomial proportion: `x` successes in `n` independent trials."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincc, betaincinv, ndtri

Limits = tuple[float, float]
_LARGEST_BETA = 1e10  # SciPy cannot invert a Beta whose shapes are larger, and it is nearly normal.


class Interval(NamedTuple):
    """A value and its confidence bounds. If there are no bounds, `method` says why."""

    value: float
    low: float | None
    high: float | None
    method: str


def tail_probability(level: float) -> float:
    """Return the probability in each tail of a two-sided interval at this confidence level."""
    return (1 - level) / 2


def z_score(level: float) -> float:
    return float(-ndtri(tail_probability(level)))


@lru_cache(maxsize=4096)  # Classes and groups ask for the same ones again.
def clopper_pearson(x: float, n: float, level: float) -> Limits:
    """Return the exact interval of Clopper and Pearson (1934), which covers at least `level`."""
    low = betaincinv(x, n - x + 1, tail_probability(level)) if x > 0 else 0
    high = betaincinv(x + 1, n - x, 1 - tail_probability(level)) if x < n else 1
    return float(low), float(high)


def wilson(x: float, n: float, level: float) -> Limits:
    """Return the score interval of Wilson (1927), which can undercover near 0 and 1."""
    z = z_score(level)
    centre = (x + z * z / 2) / (n + z * z)
    half_width = z * math.sqrt(x * (n - x) / n + z * z / 4) / (n + z * z)
    return centre - half_width if x > 0 else 0.0, centre + half_width if x < n else 1.0


def jeffreys(x: float, n: float, level: float) -> Limits:
    """Return the equal-tailed Jeffreys interval (Brown, Cai and DasGupta, 2001).

    It is not adjusted at x = 0 or x = n, where it excludes the point estimate.
    """
    low, high = betaincinv(
        x + 0.5, n - x + 0.5, [tail_probability(level), 1 - tail_probability(level)]
    )
    return float(low), float(high)


def agresti_coull(x: float, n: float, level: float) -> Limits:
    """Return the approximate interval of Agresti and Coull (1998), clipped to [0, 1]."""
    z = z_score(level)
    centre = (x + z * z / 2) / (n + z * z)
    half_width = z * math.sqrt(centre * (1 - centre) / (n + z * z))
    return max(centre - half_width, 0.0), min(centre + half_width, 1.0)


DEFAULT_METHOD = "clopper-pearson"
METHODS: dict[str, Callable[[float, float, float], Limits]] = {
    DEFAULT_METHOD: clopper_pearson,
    "wilson": wilson,
    "jeffreys": jeffreys,
    "agresti-coull": agresti_coull,
}


def beta_quantile(mean: float, variance: float, probability: float, less: float = 0) -> float:
    """Return a quantile of the Beta(a, b) distribution with this mean.

    a + b is mean * (1 - mean) / variance - less, so `less=1` matches the variance exactly.
    """
    if not 0 < mean < 1 or variance <= 0:
        return min(max(mean, 0.0), 1.0)
    size = mean * (1 - mean) / variance - less
    if size * min(mean, 1 - mean) > _LARGEST_BETA:
        return mean + float(ndtri(probability)) * math.sqrt(variance)
    return float(betaincinv(mean * size, (1 - mean) * size, probability))


def binom_cdf(errors: Any, n: Any, rate: Any) -> Any:
    """Return the probability of at most `errors` errors in `n` trials, elementwise."""
    return np.where(errors < n, betaincc(errors + 1, np.maximum(n - errors, 1), rate), 1.0)


@lru_cache(maxsize=4096)
def max_certifiable_errors(n: int, rate: float, level: float) -> int:
    """Return the largest error count that still certifies `rate`.

    That is the largest count whose one-sided Clopper-Pearson upper bound is at most `rate`, or -1
    if `n` is too small even with no errors.
    """

    def is_too_many(errors: int) -> bool:
        return bool(binom_cdf(errors, n, rate) > 1 - level)

    return bisect_left(range(n + 1), True, key=is_too_many) - 1
