"""Error budgets, and the sample sizes needed to certify an error rate.

A rate is certified if the one-sided exact binomial upper bound (Clopper and Pearson, 1934) is at
most that rate. Everything here assumes independent samples.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

from fourfold.errors import InputError, format_list, format_option
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.stats.bounds import Bound
from fourfold.stats.proportions import binom_cdf, clopper_pearson

# For each measure that takes a budget: the error rate that it limits, and what that is a share of.
_ERROR_RATES = {
    "fpr": ("fpr", "ham"),
    "specificity": ("fpr", "ham"),
    "fdr": ("fdr", "flagged"),
    "ppv": ("fdr", "flagged"),
    "fp_share": ("fp_share", "messages"),
    "sensitivity": ("fnr", "spam"),
    "fnr": ("fnr", "spam"),
}


@dataclass(frozen=True)
class Budget:
    """An upper limit, `rate`, on the error rate named by `errors`.

    `among` names the rate's denominator: "ham", "spam", "flagged" or all "messages".
    """

    bound: Bound
    errors: str
    among: str
    rate: float

    @classmethod
    def from_bound(cls, bound: Bound, flag: str) -> "Budget":
        if bound.measure.key not in _ERROR_RATES:
            cause = f"{bound.measure.key} is not a rate that one kind of error decides"
            raise InputError(cause, f"Use one of {format_list(_ERROR_RATES)}.", flag)
        rate = bound.figure if bound.measure.better == "lower" else 1 - bound.figure
        return cls(bound, *_ERROR_RATES[bound.measure.key], float(rate))

    @classmethod
    def parse(cls, text: object) -> "Budget":
        return cls.from_bound(Bound.goal(text, format_option("budget")), format_option("budget"))

    def as_measure(self, rate: float) -> float:
        """Convert an error rate to the budget's measure, such as FPR to specificity."""
        if self.bound.measure.better == "lower":
            return rate
        return 1 - rate


def sample_size_to_certify(rate: float, level: float, errors: int = 0) -> int:
    """Return the smallest sample size that certifies `rate` despite this many errors."""
    sizes = range(MOST_MESSAGES)
    return bisect_left(sizes, True, key=lambda n: bool(binom_cdf(errors, n, rate) <= 1 - level))


def certifiable_rate(n: int, level: float) -> float:
    """Return the lowest error rate that `n` samples with no errors can certify."""
    return -math.expm1(math.log(1 - level) / n) if n else 1.0


def sample_size_for_rate(rate: float, level: float) -> int:
    """Return the inverse of `certifiable_rate`, or 0 unless `rate` is strictly within (0, 1)."""
    if 0 < rate < 1:
        return round(math.log(1 - level) / math.log1p(-rate))
    return 0


def sample_size_for_power(
    rate: float, expected: float, power: float, level: float
) -> tuple[int, int]:
    """Return a sample size and allowed error count that certify `rate` with this power.

    `expected` is the assumed true error rate.
    """

    def enough(errors: int) -> bool:
        n = sample_size_to_certify(rate, level, errors)
        return n == MOST_MESSAGES or bool(binom_cdf(errors, n, expected) >= power)

    errors = bisect_left(range(MOST_MESSAGES), True, key=enough)
    return sample_size_to_certify(rate, level, errors), errors


def sample_size_for_margin(margin: float, expected: float, level: float) -> int:
    """Return the sample size at which both bounds lie within `margin` of the expected rate."""

    def enough(n: int) -> bool:
        low, high = clopper_pearson(expected * n, n, level)
        return max(expected - low, high - expected) <= margin

    return bisect_left(range(MOST_MESSAGES), True, lo=1, key=enough)
