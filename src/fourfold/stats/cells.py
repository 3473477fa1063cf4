"""The four cells as measures see them, and melded limits for any function of them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats
from fourfold.tally.tally import Counts

DRAWS = 20_000
SEED = 4


class BinaryConfusion(NamedTuple):
    """Numbers, or arrays of them, so that one formula serves a table, draws and a curve."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @classmethod
    def of(cls, counts: Counts) -> "BinaryConfusion":
        # Floats, because products of counts overflow; NaN spreads to whatever needs TN.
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
        """The same filter on mail of which this share is spam."""
        with np.errstate(divide="ignore", invalid="ignore"):
            spam, ham = share / self.spam, (1 - share) / self.ham
            return BinaryConfusion(self.tp * spam, self.fp * ham, self.fn * spam, self.tn * ham)


@dataclass(frozen=True)
class Ratio:
    """0/0 is undefined, and anything else over 0 is infinite."""

    top: Any
    bottom: Any

    @property
    def value(self) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(self.top, self.bottom)


class Proportion(Ratio):
    """A plain proportion: `top` messages out of `bottom`."""


class ConfusionDraws(NamedTuple):
    """Plausible tables, had the next messages gone against the filter, or for it."""

    pessimistic: BinaryConfusion
    optimistic: BinaryConfusion

    @staticmethod
    @lru_cache(maxsize=4)  # every measure of a table shares them, but they are too large to keep
    def melded(cells: BinaryConfusion) -> "ConfusionDraws":
        random = np.random.default_rng(SEED)
        tp, fp, fn, tn = (random.standard_gamma(count, DRAWS) for count in cells)
        one, other = random.standard_exponential((2, DRAWS))  # Gamma(n) + this = Gamma(n + 1)
        return ConfusionDraws(
            BinaryConfusion(tp, fp + one, fn + other, tn),
            BinaryConfusion(tp + one, fp, fn, tn + other),
        )


def smallest_draws(draws: Floats, how_many: int) -> Floats:
    """With the highest of them last. The first draws tell where to cut off the rest."""
    if len(draws) >= DRAWS:
        few = np.sort(draws[:256])
        low = draws.compress(draws <= few[min(512 * how_many // len(draws) + 8, 255)])
        draws = low if len(low) >= how_many else draws
    return np.partition(draws, how_many - 1)[:how_many]


def lower_limit(draws: Floats, level: float) -> float:
    """An uninterpolated quantile, since draws can be infinite."""
    return float(
        smallest_draws(draws, max(math.ceil(round(tail_probability(level) * len(draws), 6)), 1))[-1]
    )


def upper_limit(draws: Floats, level: float) -> float:
    return -lower_limit(-draws, level)
