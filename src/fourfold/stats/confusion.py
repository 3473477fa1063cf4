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
    """Per-class totals: the diagonal, the row sums and the column sums of a confusion matrix.

    Each array has one last entry for "no class was predicted".
    """

    correct: Floats
    true: Floats
    predicted: Floats


class ValueWithGradient(NamedTuple):
    """A measure's value and its gradient with respect to the margins.

    Classes lie on the last axis, and any Monte Carlo draws on the leading axes.
    """

    value: Any
    gradient: Margins
    included_classes: Mask | None = None  # the classes that an average includes
    bias_allowance: tuple[Any, Any] = (
        0.0,
        0.0,
    )  # how far to widen each limit for classes of few items
    defined_weight: Any = 1.0  # the share of an average's weight that lies on classes with a value

    def widen(self, low: float, high: float) -> Limits:
        """Widen an interval for small-class bias, and for classes whose value is undefined.

        An undefined class is allowed any value from 0 to 1.
        """
        low, high = low - self.bias_allowance[0], high + self.bias_allowance[1]
        return float(low * self.defined_weight), float(
            high * self.defined_weight + 1 - self.defined_weight
        )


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
    def from_codes(
        cls, names: tuple[str, ...], truth: Ints, verdict: Ints, counts: Amounts
    ) -> "ConfusionMatrix":
        """Build a matrix from (truth, verdict, count) triples, summing the duplicates."""
        size = len(names) + 1
        cell = truth * size + verdict
        if size**2 <= len(cell):
            # The dense matrix is no larger than the input, so the sort can be skipped.
            keys, inverse = np.arange(size**2), cell
        else:
            keys, inverse = np.unique(cell, return_inverse=True)
        totals = sum_by(inverse, counts, len(keys))
        is_nonempty = totals > 0
        return cls(names, keys[is_nonempty] // size, keys[is_nonempty] % size, totals[is_nonempty])

    @cached_property
    def _sums(self) -> tuple[Amounts, Amounts, Amounts]:
        size = len(self.names) + 1
        correct = sum_by(self.truth, self.counts * (self.truth == self.verdict), size)
        return (
            correct,
            sum_by(self.truth, self.counts, size),
            sum_by(self.verdict, self.counts, size),
        )

    @cached_property
    def total(self) -> Any:
        return to_python_number(self.counts.sum())

    @property
    def margins(self) -> Margins:
        return Margins(*(sums.astype(float) for sums in self._sums))

    def one_vs_rest(self, index: int) -> Counts:
        """Return the one-vs-rest counts for the class at `index`."""
        correct, true, predicted = (to_python_number(sums[index]) for sums in self._sums)
        tn = self.total - true - predicted + correct
        # When tn is tiny, subtracting float weights cancels its digits, so sum its cells instead.
        if tn < 1e-6 * self.total:
            tn = self.counts[(self.truth != index) & (self.verdict != index)].sum()
        return Counts(
            tp=correct,
            fp=to_python_number(predicted - correct),
            fn=to_python_number(true - correct),
            tn=to_python_number(tn),
        )


def _candidate_classes(slope: Floats, fixed: int) -> list[int]:
    if fixed >= 0:
        return [fixed]
    # Two candidates on each axis ensure that a cell off the diagonal is among the pairs.
    return [int(index) for index in np.argsort(slope, kind="stable")[:2]]


def worst_cell(gradient: Margins, truth: int = -1, verdict: int = -1) -> tuple[int, int]:
    """Return the (truth, verdict) cell in which one more sample lowers the measure most.

    A non-negative `truth` or `verdict` fixes that coordinate.
    """
    rows = _candidate_classes(gradient.true, truth)
    columns = _candidate_classes(gradient.predicted, verdict)
    cells = list(product(rows, columns))
    errors = [(row, column) for row, column in cells if row != column]
    return min(
        errors or cells, key=lambda cell: gradient.true[cell[0]] + gradient.predicted[cell[1]]
    )


def best_class(gradient: Margins, margins: Margins) -> int:
    """Return the class in which one more correct prediction raises the measure most."""
    gain = gradient.correct + gradient.true + gradient.predicted
    return int(np.argmax(np.where(margins.true > 0, gain, -np.inf)))


def padded_delta_interval(
    measure: Callable[[Margins], ValueWithGradient],
    confusion: ConfusionMatrix,
    floor: float,
    level: float,
) -> Limits:
    """Return a conservative delta-method interval for a measure that lies in [floor, 1].

    Each bound adds the least or most favourable pseudo-observation, and is a quantile of the Beta
    distribution with the resulting mean and a + b = mean * (1 - mean) / variance. For a proportion,
    a + b is then the padded sample size, which gives the interval of Clopper and Pearson (1934).
    For other measures, coverage is checked by simulation only.

    Samples must be independent, and scaling all counts alike must leave the measure unchanged.
    """
    margins = confusion.margins
    observed = measure(margins)
    worst, best = worst_cell(observed.gradient), best_class(observed.gradient, margins)

    def limit(row: int, column: int, probability: float) -> float:
        padded = ConfusionMatrix(
            confusion.names,
            np.append(confusion.truth, row),
            np.append(confusion.verdict, column),
            np.append(confusion.counts, 1),
        )
        value, gradient, *_ = measure(padded.margins)
        cell_gradient = gradient.true[padded.truth] + gradient.predicted[padded.verdict]
        cell_gradient += gradient.correct[padded.truth] * (padded.truth == padded.verdict)
        span = 1 - floor
        # Scale invariance makes the gradient's weighted mean 0, so it needs no centring.
        variance = float(padded.counts @ cell_gradient**2) / span**2
        return floor + span * beta_quantile((float(value) - floor) / span, variance, probability)

    low, high = observed.widen(
        limit(*worst, tail_probability(level)), limit(best, best, 1 - tail_probability(level))
    )
    return max(low, floor), min(high, 1.0)
