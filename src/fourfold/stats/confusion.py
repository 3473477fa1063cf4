"""The multiclass confusion matrix, and delta-method confidence intervals for its measures."""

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
    """Per-class totals: correct predictions (`right`), support (`true`), predictions (`given`)."""

    right: Floats
    true: Floats
    given: Floats


class ValueWithGradient(NamedTuple):
    """A measure's value and its gradient (`slopes`) with respect to the margins.

    Classes lie on the last axis, and any Monte Carlo draws on the leading axes.
    """

    value: Any
    slopes: Margins
    averaged: Mask | None = None  # the classes that an average includes
    bias: tuple[Any, Any] = (0.0, 0.0)  # how far to widen each limit for classes of few items
    known: Any = 1.0  # the share of an average's weight that lies on classes with a value

    def widened(self, low: float, high: float) -> Limits:
        """Widen an interval for small-class bias, and for classes whose value is undefined.

        An undefined class is allowed any value from 0 to 1.
        """
        low, high = low - self.bias[0], high + self.bias[1]
        return float(low * self.known), float(high * self.known + 1 - self.known)


@dataclass(frozen=True)
class ConfusionMatrix:
    """A sparse confusion matrix, stored as parallel arrays over its non-empty cells.

    The predicted index `len(names)` means that no class was predicted.
    """

    names: tuple[str, ...]
    truth: Ints
    verdict: Ints
    counts: Amounts

    @classmethod
    def of(
        cls, names: tuple[str, ...], truth: Ints, verdict: Ints, counts: Amounts
    ) -> "ConfusionMatrix":
        """Build a matrix from (truth, verdict, count) triples, summing the duplicates."""
        size = len(names) + 1
        keys, inverse = np.arange(min(size**2, len(truth))), truth * size + verdict
        if size**2 > len(truth):
            keys, inverse = np.unique(inverse, return_inverse=True)
        totals = sum_by(inverse, counts, len(keys))
        is_nonempty = totals > 0
        return cls(names, keys[is_nonempty] // size, keys[is_nonempty] % size, totals[is_nonempty])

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
        """Return the one-vs-rest counts for the class at `index`."""
        right, true, given = (to_python_number(sums[index]) for sums in self._sums)
        tn = self.total - true - given + right
        # With weights, the subtraction would lose too much precision here.
        if tn < 1e-6 * self.total:
            tn = self.counts[(self.truth != index) & (self.verdict != index)].sum()
        return Counts(
            tp=right,
            fp=to_python_number(given - right),
            fn=to_python_number(true - right),
            tn=to_python_number(tn),
        )


def worst_cell(slopes: Margins, truth: int = -1, verdict: int = -1) -> tuple[int, int]:
    """Return the (truth, verdict) cell in which one more sample lowers the measure most.

    A non-negative `truth` or `verdict` fixes that coordinate.
    """
    rows, columns = (
        [fixed] if fixed >= 0 else np.argsort(slope, kind="stable")[:2].tolist()
        for slope, fixed in ((slopes.true, truth), (slopes.given, verdict))
    )
    return min(
        product(rows, columns), key=lambda c: (c[0] == c[1], slopes.true[c[0]] + slopes.given[c[1]])
    )


def best_class(slopes: Margins, margins: Margins) -> int:
    """Return the class in which one more correct prediction raises the measure most."""
    return int(np.argmax(np.where(margins.true > 0, sum(slopes), -np.inf)))


def padded_delta_interval(
    measure: Callable[[Margins], ValueWithGradient],
    confusion: ConfusionMatrix,
    floor: float,
    level: float,
) -> Limits:
    """Return a conservative delta-method interval for a measure that lies in [floor, 1].

    Each bound adds the least or most favourable pseudo-observation, and is a quantile of a Beta
    distribution matched to the resulting value and variance. Samples must be independent. For a
    proportion this is the interval of Clopper and Pearson (1934); otherwise coverage is checked by
    simulation only.
    """
    margins = confusion.margins
    observed = measure(margins)
    worst, best = worst_cell(observed.slopes), best_class(observed.slopes, margins)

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

    low, high = observed.widened(
        limit(*worst, tail_probability(level)), limit(best, best, 1 - tail_probability(level))
    )
    return max(low, floor), min(high, 1.0)
