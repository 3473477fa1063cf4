"""A confusion matrix of any size, and padded-delta limits for measures of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.proportions import Limits, beta_quantile, tail_probability
from fourfold.tally.rows import Amounts, Floats, Ints, Mask, sum_by, to_python_number
from fourfold.tally.tally import Counts


class Margins(NamedTuple):
    """For each class: how often it was rightly given, was the truth, and was given."""

    right: Floats
    true: Floats
    given: Floats


class ValueWithGradient(NamedTuple):
    """A measure's value, and its derivatives by each of the margins. Draws lie on earlier axes."""

    value: Any
    slopes: Margins
    averaged: Mask | None = None  # the classes that an average rests on
    bias: tuple[Any, Any] = (0.0, 0.0)  # how far to widen each limit for classes of few items
    known: Any = 1.0  # the share of an average's weight that lies on classes with a value

    def widened(self, low: float, high: float) -> Limits:
        """A class that has no value here could have any."""
        low, high = low - self.bias[0], high + self.bias[1]
        return float(low * self.known), float(high * self.known + 1 - self.known)


@dataclass(frozen=True)
class ConfusionMatrix:
    """The cells that are not empty. Verdict `len(names)` means that no class was given."""

    names: tuple[str, ...]
    truth: Ints
    verdict: Ints
    counts: Amounts

    @classmethod
    def of(
        cls, names: tuple[str, ...], truth: Ints, verdict: Ints, counts: Amounts
    ) -> "ConfusionMatrix":
        size = len(names) + 1
        keys, inverse = np.arange(min(size**2, len(truth))), truth * size + verdict
        if size**2 > len(truth):
            keys, inverse = np.unique(inverse, return_inverse=True)
        totals = sum_by(inverse, counts, len(keys))
        filled = totals > 0
        return cls(names, keys[filled] // size, keys[filled] % size, totals[filled])

    @cached_property
    def _sums(self) -> tuple[Amounts, Amounts, Amounts]:
        size = len(self.names) + 1
        right = sum_by(self.truth, self.counts * (self.truth == self.verdict), size)
        return right, sum_by(self.truth, self.counts, size), sum_by(self.verdict, self.counts, size)

    @cached_property
    def total(self) -> Any:
        return to_python_number(self.counts.sum())

    @property
    def margins(self) -> Margins:
        return Margins(*(sums.astype(float) for sums in self._sums))

    def against_rest(self, index: int) -> Counts:
        right, true, given = (to_python_number(sums[index]) for sums in self._sums)
        tn = self.total - true - given + right
        if tn < 1e-6 * self.total:  # where the rounding of weights would show
            tn = self.counts[(self.truth != index) & (self.verdict != index)].sum()
        return Counts(
            tp=right,
            fp=to_python_number(given - right),
            fn=to_python_number(true - right),
            tn=to_python_number(tn),
        )


def worst_cell(slopes: Margins, truth: int = -1, verdict: int = -1) -> tuple[int, int]:
    """Where one more item hurts most. Its truth or its verdict may be fixed."""
    rows, columns = (
        [fixed] if fixed >= 0 else np.argsort(slope, kind="stable")[:2].tolist()
        for slope, fixed in ((slopes.true, truth), (slopes.given, verdict))
    )
    return min(
        product(rows, columns), key=lambda c: (c[0] == c[1], slopes.true[c[0]] + slopes.given[c[1]])
    )


def best_class(slopes: Margins, margins: Margins) -> int:
    """Where one more item that is right helps most."""
    return int(np.argmax(np.where(margins.true > 0, sum(slopes), -np.inf)))


def padded_delta_interval(
    measure: Callable[[Margins], ValueWithGradient],
    confusion: ConfusionMatrix,
    floor: float,
    level: float,
) -> Limits:
    """Add the one item that hurts most, or helps most, and take the delta method's limit."""
    margins = confusion.margins
    smooth = measure(margins)
    worst, best = worst_cell(smooth.slopes), best_class(smooth.slopes, margins)

    def limit(row: int, column: int, probability: float) -> float:
        padded = ConfusionMatrix(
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
        return floor + span * beta_quantile((float(value) - floor) / span, variance, probability)

    low, high = smooth.widened(
        limit(*worst, tail_probability(level)), limit(best, best, 1 - tail_probability(level))
    )
    return max(low, floor), min(high, 1.0)
