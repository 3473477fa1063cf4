"""The multiclass confusion matrix, and delta-method confidence intervals for its measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.proportions import beta_quantile, tail_probability
from fourfold.tally.rows import Amounts, Floats, Ints, Mask, sum_by, to_python_number
from fourfold.tally.tally import Counts

_TINY_TN = 1e-6  # Below this share of the total, a TN found by subtraction has lost its digits.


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
    # How far to widen the lower and the upper limit, for classes of few items.
    bias_allowance: tuple[Any, Any] = (0.0, 0.0)
    defined_weight: Any = 1.0  # the share of an average's weight that lies on classes with a value

    def widen(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Widen an interval for small-class bias, and for classes whose value is undefined.

        An undefined class is allowed any value from 0 to 1.
        """
        low, high = low - self.bias_allowance[0], high + self.bias_allowance[1]
        return low * self.defined_weight, high * self.defined_weight + 1 - self.defined_weight


MarginsMeasure = Callable[[Margins], ValueWithGradient]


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

    @cached_property
    def margins(self) -> Margins:
        return Margins(*(sums.astype(float) for sums in self._sums))

    def one_vs_rest(self, index: int) -> Counts:
        """Return the one-vs-rest counts for the class at `index`."""
        correct, true, predicted = (to_python_number(sums[index]) for sums in self._sums)
        tn = self.total - true - predicted + correct
        if tn < _TINY_TN * self.total:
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


def best_class(gradient: Margins, margins: Margins) -> Any:
    """Return the class in which one more correct prediction raises the measure most."""
    gain = gradient.correct + gradient.true + gradient.predicted
    return np.argmax(np.where(margins.true > 0, gain, -np.inf), -1)


def _list_worst_cells(gradient: Margins) -> tuple[Ints, Ints]:
    """Return the rows and the columns of `worst_cell`, for matrices on the leading axis."""
    matrix = np.arange(len(gradient.true))[:, None]
    # As in `_candidate_classes`, the two lowest rows are paired with the two lowest columns.
    rows = np.argsort(gradient.true, kind="stable")[:, [0, 0, 1, 1]]
    columns = np.argsort(gradient.predicted, kind="stable")[:, [0, 1, 0, 1]]
    slopes = gradient.true[matrix, rows] + gradient.predicted[matrix, columns]
    worst = np.where(rows == columns, np.inf, slopes).argmin(1)[:, None]
    return rows[matrix, worst][:, 0], columns[matrix, worst][:, 0]


class ConfusionStack:
    """Confusion matrices of the same classes, whose measures are computed together.

    The margins have a leading axis of matrices. The non-empty cells of all lie end to end, and
    `_owner` says to which matrix each belongs.
    """

    def __init__(self, matrices: Sequence[ConfusionMatrix]) -> None:
        self._margins = Margins(*np.stack([matrix.margins for matrix in matrices], 1))
        self._each = np.arange(len(matrices))
        self._owner = self._each.repeat([len(matrix.counts) for matrix in matrices])
        self._truth = np.concatenate([matrix.truth for matrix in matrices])
        self._verdict = np.concatenate([matrix.verdict for matrix in matrices])
        self._counts = np.concatenate([matrix.counts for matrix in matrices])

    def _pad(self, measure: MarginsMeasure, row: Ints, column: Ints) -> tuple[Floats, Floats]:
        """Return the value and its variance, with one more sample in a cell of each matrix."""
        each = self._each
        correct, true, predicted = map(np.copy, self._margins)
        correct[each, row] += row == column
        true[each, row] += 1
        predicted[each, column] += 1
        value, gradient, *_ = measure(Margins(correct, true, predicted))

        def slope(owner: Ints, truth: Ints, verdict: Ints) -> Floats:
            of_margins = gradient.true[owner, truth] + gradient.predicted[owner, verdict]
            return np.asarray(of_margins + gradient.correct[owner, truth] * (truth == verdict))

        # Scale invariance makes the gradient's weighted mean 0, so it needs no centring.
        squares = self._counts * slope(self._owner, self._truth, self._verdict) ** 2
        return value, np.bincount(self._owner, squares, len(each)) + slope(each, row, column) ** 2

    def padded_delta_intervals(
        self, measure: MarginsMeasure, floor: float, level: float
    ) -> list[tuple[float, float, float]]:
        """Return each value, with conservative delta-method limits, of a measure in [floor, 1].

        Each bound adds the least or most favourable pseudo-observation, and is a quantile of the
        Beta distribution with the resulting mean and a + b = mean * (1 - mean) / variance. For a
        proportion, a + b is then the padded sample size, which gives the interval of Clopper and
        Pearson (1934). For other measures, coverage is checked by simulation only.

        Samples must be independent, and scaling all counts alike must leave the measure unchanged.
        """
        observed, span, tail = measure(self._margins), 1 - floor, tail_probability(level)
        best = best_class(observed.gradient, self._margins)

        def limits(row: Ints, column: Ints, probability: float) -> Floats:
            value, variance = self._pad(measure, row, column)
            means, variances = (value - floor) / span, variance / span**2
            shares = [
                beta_quantile(mean, spread, probability)
                for mean, spread in zip(means.tolist(), variances.tolist(), strict=True)
            ]
            return np.asarray(floor + span * np.array(shares))

        worst_row, worst_column = _list_worst_cells(observed.gradient)
        low, high = observed.widen(
            limits(worst_row, worst_column, tail), limits(best, best, 1 - tail)
        )
        low, high = np.maximum(low, floor), np.minimum(high, 1.0)
        return list(zip(observed.value.tolist(), low.tolist(), high.tolist(), strict=True))
