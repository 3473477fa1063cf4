"""A confusion matrix of any size, and padded-delta limits for measures of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fourfold.stats.proportions import Limits, beta_quantile, tail
from fourfold.tally.rows import Floats, Ints, Mask, sum_by
from fourfold.tally.tally import Counts


class Margins(NamedTuple):
    """For each class: how often it was rightly given, was the truth, and was given."""

    right: Floats
    true: Floats
    given: Floats


class Smooth(NamedTuple):
    """A measure's value, and its derivatives by each of the margins."""

    value: float
    slopes: Margins
    averaged: Mask | None = None  # the classes that an average rests on
    bias: Limits = (0.0, 0.0)  # how far to widen each limit for classes of few items


@dataclass(frozen=True)
class Confusion:
    """The cells that are not empty. Verdict `len(names)` means that no class was given."""

    names: tuple[str, ...]
    truth: Ints
    verdict: Ints
    counts: Ints

    @classmethod
    def of(cls, names: tuple[str, ...], truth: Ints, verdict: Ints, counts: Ints) -> "Confusion":
        size = len(names) + 1
        keys, inverse = np.unique(truth * size + verdict, return_inverse=True)
        totals = sum_by(inverse, counts, len(keys))
        filled = totals > 0
        return cls(names, keys[filled] // size, keys[filled] % size, totals[filled])

    @cached_property
    def _sums(self) -> tuple[Ints, Ints, Ints]:
        size = len(self.names) + 1
        right = sum_by(self.truth, self.counts * (self.truth == self.verdict), size)
        return right, sum_by(self.truth, self.counts, size), sum_by(self.verdict, self.counts, size)

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def margins(self) -> Margins:
        return Margins(*(sums.astype(float) for sums in self._sums))

    def against_rest(self, index: int) -> Counts:
        right, true, given = (int(sums[index]) for sums in self._sums)
        tn = self.total - true - given + right
        return Counts(tp=right, fp=given - right, fn=true - right, tn=tn)


def padded_limits(
    measure: Callable[[Margins], Smooth], confusion: Confusion, floor: float, level: float
) -> Limits:
    """Add the one item that hurts most, or helps most, and take the delta method's limit."""
    margins = confusion.margins
    smooth = measure(margins)
    slopes = smooth.slopes
    rows, columns = (np.argsort(slope, kind="stable")[:2] for slope in (slopes.true, slopes.given))
    worst = min(
        ((row, column) for row in rows for column in columns if row != column),
        key=lambda cell: slopes.true[cell[0]] + slopes.given[cell[1]],
    )
    best = int(np.argmax(np.where(margins.true > 0, sum(slopes), -np.inf)))

    def limit(row: int, column: int, probability: float) -> float:
        padded = Confusion(
            confusion.names,
            np.append(confusion.truth, row),
            np.append(confusion.verdict, column),
            np.append(confusion.counts, 1),
        )
        value, slopes, *_ = measure(padded.margins)
        gradient = slopes.true[padded.truth] + slopes.given[padded.verdict]
        gradient += slopes.right[padded.truth] * (padded.truth == padded.verdict)
        span = 1 - floor
        variance = float(padded.counts @ gradient**2) / span**2
        return floor + span * beta_quantile((value - floor) / span, variance, probability)

    low = limit(*worst, tail(level)) - smooth.bias[0]
    high = limit(best, best, 1 - tail(level)) + smooth.bias[1]
    return max(low, floor), min(high, 1.0)
