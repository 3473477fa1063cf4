"""Statistics of a binary confusion matrix, of a multiclass one, and of a mean over items."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.cells import PROBE_TABLE, BinaryConfusion
from fourfold.stats.confusion import Margins, ValueWithGradient, best_class, worst_cell
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.engine.jackknife import Jackknife
from fourfold.stats.engine.samples import ANY, EncodedSamples
from fourfold.stats.engine.statistic import UNIT_SCALE, Scale, Statistic
from fourfold.tally.rows import Floats, Mask

OfCells = Callable[[BinaryConfusion], Floats]
TP, FP, FN, TN = range(4)
_STEP = 1e-5  # The relative step of the central differences that give each cell's influence.


def _evaluate(function: OfCells, scale: Scale, tables: Floats) -> Floats:
    """Evaluate a measure on the unit scale, for tables whose last axis is TP, FP, FN and TN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(scale.to_unit(function(BinaryConfusion(*np.moveaxis(tables, -1, 0)))))


def find_cells_read(function: OfCells) -> Mask:
    """Return which of the four cells a measure depends on."""
    values = _evaluate(function, UNIT_SCALE, np.array(PROBE_TABLE) + np.eye(5, 4))
    return np.asarray(np.abs(values[:4] - values[4]) > 1e-12)


def _find_cells(is_positive: Mask, is_flagged: Mask, is_kept: Mask) -> NDArray[np.int8]:
    cell: NDArray[np.int8] = (~is_positive).view(np.int8) + 2 * (~is_flagged).view(np.int8)
    cell[~is_kept] = -1
    return cell


def _find_flags(cases: EncodedSamples, positive: int) -> tuple[Mask, Mask]:
    only = cases.constraints.verdict
    return np.isin(only, (ANY, positive)), only != positive


@dataclass(frozen=True, eq=False)
class BinaryTable:
    """One classifier's rows, each in a cell of the confusion matrix, or in -1 if it is left out.

    `flags` says in which strata an unseen item could be flagged, and in which it could pass.
    """

    cases: EncodedSamples
    positive: int
    frame: SamplingFrame
    cell: NDArray[np.integer[Any]]
    flags: tuple[Mask, Mask]
    _jackknives: dict[tuple[int, ...], Jackknife] = field(default_factory=dict)

    @classmethod
    def from_verdicts(cls, cases: EncodedSamples, positive: int) -> "BinaryTable":
        rows = cases.without_scores
        assert rows.verdict is not None
        cell = _find_cells(rows.truth == positive, rows.verdict == positive, rows.verdict >= 0)
        return cls(cases, positive, rows.frame, cell, _find_flags(cases, positive))

    @classmethod
    def without_true_negatives(cls, cases: EncodedSamples, positive: int) -> "BinaryTable":
        """Return the table of one class's own rows, which is all that most per-class measures read.

        With many classes, reading every row for each would take quadratic time.
        """
        assert cases.verdict is not None
        rows = cases.find_rows_of_class(positive)
        verdict = cases.verdict[rows]
        cell = _find_cells(cases.truth[rows] == positive, verdict == positive, verdict >= 0)
        return cls(cases, positive, cases.frame.take(rows), cell, _find_flags(cases, positive))

    @classmethod
    def above_cut(cls, cases: EncodedSamples, positive: int, cut: float) -> "BinaryTable":
        """Return the table in which the scores strictly above `cut` are flagged."""
        assert cases.score is not None
        band = cases.constraints
        flags = (band.high > cut) | (band.high == np.inf), band.low <= cut
        cell = _find_cells(cases.truth == positive, cases.score > cut, ~np.isnan(cases.score))
        if not cases.can_merge_rows:
            return cls(cases, positive, cases.frame, cell, flags)
        return cls(cases, positive, *cases.frame.merge_by_cell(cell, 4), flags)

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.cell + 1, self.frame.mass, 5)[1:].astype(float)

    @cached_property
    def _unseen(self) -> Floats:
        """What one unseen item would add to the table, by class, stratum and verdict."""
        cell = np.eye(4)[[[TP, FN], [FP, TN]]]
        can_be = np.where(np.transpose(self.flags), 1, np.nan)
        return np.asarray(
            (self.cases.unseen_weights(self.positive)[..., None] * can_be)[..., None]
            * cell[:, None]
        )

    def _make_jackknife(self, read: Mask, is_share: bool) -> Jackknife:
        """A measure that contrasts the two classes has a part for each, and any other has one."""
        by_class = read.all() and not is_share
        parts = (0, 1, 0, 1) if by_class else tuple(np.where(read, 0, -1).tolist())
        if parts not in self._jackknives:
            part = np.array([*parts, -1], np.int8).take(self.cell)
            self._jackknives[parts] = Jackknife(self.frame, part, max(parts) + 1)
        return self._jackknives[parts]

    def _find_moves(self, evaluate: Callable[[Floats], Floats]) -> Floats:
        """Return each unseen item's effect, on its own or after its counterpart in the other class.

        The two differ for a product of two cells, such as the odds ratio.
        """
        totals, unseen = self._totals, self._unseen
        moves = evaluate(totals + unseen) - evaluate(totals)
        heaviest = np.nan_to_num(np.fmax.reduce(unseen, axis=(0, 1, 2)))
        # An error pairs with the other error, and a right verdict with the other right one.
        before = (totals + np.diag(heaviest)[[[TN, FP], [FN, TP]]])[:, None]
        after_other = evaluate(before + unseen) - evaluate(before)
        return np.asarray(np.where(np.abs(after_other) > np.abs(moves), after_other, moves))

    def make_statistic(
        self, function: OfCells, scale: Scale = UNIT_SCALE, *, is_share: bool = True
    ) -> Statistic:
        totals, read = self._totals, find_cells_read(function)
        evaluate = partial(_evaluate, function, scale)
        steps = np.diag(totals * _STEP)
        rise = np.nan_to_num(evaluate(totals + steps) - evaluate(totals - steps))
        slopes = np.divide(rise, 2 * _STEP * totals, out=np.zeros(4), where=totals > 0)
        moves: Floats
        if is_share:
            moves = evaluate(totals + self._unseen) - evaluate(totals)
        else:
            moves = self._find_moves(evaluate)
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(function(BinaryConfusion(*totals)))
        error_classes = [
            is_positive for is_positive, cell in ((True, FN), (False, FP)) if read[cell]
        ]
        return Statistic(
            value,
            self._make_jackknife(read, is_share),
            np.append(slopes, 0).take(self.cell),
            moves,
            scale,
            partial(self.cases.find_likely_burst, self.positive, error_classes),
            has_near_misses=self.cases.score is not None,
        )


def as_margins(sums: Floats) -> Margins:
    return Margins(*np.split(sums, 3, axis=-1))


def make_item_statistic(
    cases: EncodedSamples, kept: Mask, value: float, influence: Floats, moves: Floats, scale: Scale
) -> Statistic:
    """Return a statistic over the `kept` rows. `influence` and `moves` are in the measure's units.

    `moves` is by stratum and outcome.
    """
    span = scale.high - scale.low
    return Statistic(
        value,
        cases.make_jackknife(kept),
        np.where(kept, influence / span, 0),
        moves[None] / span,
        scale,
        cases.find_burst_of_errors,
    )


def make_multiclass_statistic(
    cases: EncodedSamples,
    function: Callable[[Margins], ValueWithGradient],
    scale: Scale,
    lower_is_better: bool,
) -> Statistic:
    likely_burst, heaviest = cases.find_burst_of_errors, cases.frame.heaviest
    cases = cases.without_scores
    assert cases.verdict is not None
    margins, size = cases.margins, cases.classes + 1
    observed = function(margins)
    slopes = observed.gradient
    influence = slopes.true[cases.truth] + slopes.predicted[cases.verdict]
    influence += slopes.correct[cases.truth] * (cases.truth == cases.verdict)

    gains = Margins(*(-slope for slope in slopes)) if lower_is_better else slopes
    best, only = best_class(gains, margins), cases.constraints
    unseen = np.zeros((cases.frame.n_strata, 2, 3 * size))
    for stratum, fixed in enumerate(zip(only.truth.tolist(), only.verdict.tolist(), strict=True)):
        right = best if max(fixed) == ANY else max(fixed)
        for outcome, (truth, verdict) in enumerate([worst_cell(gains, *fixed), (right, right)]):
            cells = [size + truth, 2 * size + verdict, *([truth] if truth == verdict else [])]
            unseen[stratum, outcome, cells] = heaviest[stratum]
    moves = function(as_margins(np.concatenate(margins) + unseen)).value - observed.value

    statistic = make_item_statistic(
        cases, cases.verdict >= 0, float(observed.value), influence, moves, scale
    )
    bias_allowance = function(cases.margins_in_units).bias_allowance
    widen = observed._replace(bias_allowance=bias_allowance).widen
    return replace(statistic, likely_burst=likely_burst, widen=widen)


def make_mean_statistic(cases: EncodedSamples, values: Floats, worst: float) -> Statistic:
    """Return the mean of values that are 0 at best and, if unseen, `worst` at most.

    A NaN value leaves its row out.
    """
    frame, kept = cases.frame, ~np.isnan(values)
    values, total = np.where(kept, values, 0), frame.mass @ kept
    with np.errstate(divide="ignore", invalid="ignore"):  # The mean may be undefined or infinite.
        mean = float(values @ frame.mass / total)
        influence = (values - mean) / total
        moves = np.outer(frame.heaviest / (total + frame.heaviest), [-mean, worst - mean])
        return make_item_statistic(cases, kept, mean, influence, moves, Scale(0, worst))
