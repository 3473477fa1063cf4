"""The binary confusion matrix, and Monte Carlo confidence bounds for functions of it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats
from fourfold.tally.tally import Counts

DRAWS = 20_000  # the Monte Carlo draws behind one bound or p-value
SEED = 4  # of every draw and split, so that the same input gives the same figures
_PILOT_DRAWS = 256  # the first draws, from which a cutoff for the smallest of all is estimated
_PILOT_SLACK = 8  # The cutoff has twice the rank that is needed and this, so it rarely falls short.


class BinaryConfusion(NamedTuple):
    """TP, FP, FN and TN, with spam as the positive class.

    Each is a scalar or an array, so that one formula serves a single matrix, Monte Carlo draws and
    all the thresholds of a curve.
    """

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @classmethod
    def from_counts(cls, counts: Counts) -> "BinaryConfusion":
        # Products of integer counts can overflow. An unknown TN is NaN, so that it propagates.
        tn = math.nan if counts.tn is None else counts.tn
        return cls(*map(np.float64, (counts.tp, counts.fp, counts.fn, tn)))

    @property
    def spam(self) -> Any:
        return self.tp + self.fn

    @property
    def ham(self) -> Any:
        return self.fp + self.tn

    @property
    def flagged(self) -> Any:
        return self.tp + self.fp

    @property
    def delivered(self) -> Any:
        return self.fn + self.tn

    @property
    def total(self) -> Any:
        return self.spam + self.ham

    def at_prevalence(self, share: float) -> "BinaryConfusion":
        """Rescale to a population with this share of positives, keeping TPR and FPR fixed."""
        with np.errstate(divide="ignore", invalid="ignore"):
            spam, ham = share / self.spam, (1 - share) / self.ham
            return BinaryConfusion(self.tp * spam, self.fp * ham, self.fn * spam, self.tn * ham)


# A measure is tried on this table to learn which cells it reads. None is flat in any of them here.
PROBE_TABLE = BinaryConfusion(*map(np.float64, (7, 2, 3, 11)))


@dataclass(frozen=True)
class Ratio:
    """A numerator and a denominator. 0/0 is NaN, and anything else over 0 is infinite."""

    top: Any
    bottom: Any

    @property
    def value(self) -> Any:
        # An ordinary number cannot raise a warning, and `errstate` is slow.
        if isinstance(self.bottom, float) and 0 < self.bottom < math.inf:
            return self.top / self.bottom
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(self.top, self.bottom)


class Proportion(Ratio):
    """A binomial proportion: `top` successes in `bottom` trials."""


def smallest_draws(draws: Floats, how_many: int) -> Floats:
    """Return the `how_many` smallest draws, unordered except that the largest is last.

    For speed, a cutoff estimated from the first draws discards most of the rest beforehand.
    """
    if len(draws) >= DRAWS:
        pilot = np.sort(draws[:_PILOT_DRAWS])
        rank = 2 * _PILOT_DRAWS * how_many // len(draws) + _PILOT_SLACK
        candidates = draws.compress(draws <= pilot[min(rank, _PILOT_DRAWS - 1)])
        if len(candidates) >= how_many:
            draws = candidates
    return np.partition(draws, how_many - 1)[:how_many]


def lower_limit(draws: Floats, level: float) -> float:
    """Return the lower bound of a two-sided percentile interval.

    The quantile is not interpolated, because draws can be infinite.
    """
    in_tail = tail_probability(level) * len(draws) - 1e-6  # It may round to just above a whole one.
    rank = max(math.ceil(in_tail), 1)
    return float(smallest_draws(draws, rank)[-1])


def upper_limit(draws: Floats, level: float) -> float:
    return -lower_limit(-draws, level)
