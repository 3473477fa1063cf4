"""Confidence limits for x out of n."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincc, betaincinv, ndtri

Limits = tuple[float, float]


class Interval(NamedTuple):
    """A value with its limits. Without limits, `method` says why there are none."""

    value: float
    low: float | None
    high: float | None
    method: str


def tail_probability(level: float) -> float:
    return (1 - level) / 2


def z_score(level: float) -> float:
    return float(-ndtri(tail_probability(level)))


def clopper_pearson(x: float, n: float, level: float) -> Limits:
    low = betaincinv(x, n - x + 1, tail_probability(level)) if x > 0 else 0
    high = betaincinv(x + 1, n - x, 1 - tail_probability(level)) if x < n else 1
    return float(low), float(high)


def wilson(x: float, n: float, level: float) -> Limits:
    z = z_score(level)
    centre = (x + z * z / 2) / (n + z * z)
    half = z * math.sqrt(x * (n - x) / n + z * z / 4) / (n + z * z)
    return centre - half if x > 0 else 0.0, centre + half if x < n else 1.0


def jeffreys(x: float, n: float, level: float) -> Limits:
    low, high = betaincinv(
        x + 0.5, n - x + 0.5, [tail_probability(level), 1 - tail_probability(level)]
    )
    return float(low), float(high)


def agresti_coull(x: float, n: float, level: float) -> Limits:
    z = z_score(level)
    centre = (x + z * z / 2) / (n + z * z)
    half = z * math.sqrt(centre * (1 - centre) / (n + z * z))
    return max(centre - half, 0.0), min(centre + half, 1.0)


DEFAULT_METHOD = "clopper-pearson"
METHODS: dict[str, Callable[[float, float, float], Limits]] = {
    DEFAULT_METHOD: clopper_pearson,
    "wilson": wilson,
    "jeffreys": jeffreys,
    "agresti-coull": agresti_coull,
}


def beta_quantile(mean: float, variance: float, probability: float, less: float = 0) -> float:
    """A quantile of the Beta distribution of this mean and of size mean(1-mean)/variance - less."""
    if not 0 < mean < 1 or variance <= 0:
        return min(max(mean, 0.0), 1.0)
    size = mean * (1 - mean) / variance - less
    if size * min(mean, 1 - mean) > 1e10:  # as good as normal, and past what SciPy inverts
        return mean + float(ndtri(probability)) * math.sqrt(variance)
    return float(betaincinv(mean * size, (1 - mean) * size, probability))


def binom_cdf(errors: Any, n: Any, rate: Any) -> Any:
    """The chance of so few errors in n."""
    return np.where(errors < n, betaincc(errors + 1, np.maximum(n - errors, 1), rate), 1.0)


def max_certifiable_errors(n: int, rate: float, level: float) -> int:
    """The most errors in n that still certify the rate; -1 if even none does not."""
    return (
        bisect_left(range(n + 1), True, key=lambda j: bool(binom_cdf(j, n, rate) > 1 - level)) - 1
    )
