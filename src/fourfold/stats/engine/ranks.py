"""Statistics of a ranking: summaries of its curves, and the TPR at a fixed FPR."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.curves import (
    max_false_positives,
    merge_positive_runs,
    steps_to_reach,
    tpr_at_fpr,
)
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.engine.jackknife import Jackknife
from fourfold.stats.engine.samples import EncodedSamples, rank_scores
from fourfold.stats.engine.statistic import HIGH, LOW, Scale, Statistic
from fourfold.stats.engine.tables import BinaryTable
from fourfold.stats.proportions import Limits, tail_probability
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Ints, Mask

# These take the positives and the negatives at each step, from the highest score down.
OfSteps = Callable[[Floats, Floats], Floats]
_MOST_EXACT_ROWS = 5000  # Beyond this, nearby scores share a step.
_STEP_GROWTH = 1.02  # Each step then spans 2% of its distance, in rank, from the end of a class.
# The search for a bound on an FPR ends within this share of its distance from 0 or 1, plus a floor.
_FPR_TOLERANCE, _LEAST_FPR_STEP = 1e-3, 1e-12


def _find_step_starts(ordered: Floats, is_positive: Mask) -> Ints:
    """Return where each step begins among sorted scores. Equal scores always share a step."""
    if len(ordered) <= _MOST_EXACT_ROWS:
        return np.unique(ordered, return_index=True)[1]
    positions = []
    for side in (is_positive, ~is_positive):
        rows = np.flatnonzero(side)
        n_ranks = int(math.log(max(len(rows), 1), _STEP_GROWTH)) + bool(len(rows))
        ranks = (_STEP_GROWTH ** np.arange(n_ranks)).astype(int).clip(max=len(rows)) - 1
        positions += [rows[ranks], rows[::-1][ranks]]
    # Each chosen score is a step by itself, and so is each gap between two of them.
    edges = np.unique(ordered[np.concatenate(positions)])
    starts = np.union1d(*(np.searchsorted(ordered, edges, side) for side in ("left", "right")))
    return np.asarray(starts[starts < len(ordered)])


@dataclass(frozen=True, eq=False)
class RankedSamples:
    """Rows by class and by step, where the steps are runs of scores from the highest down.

    An empty step at either end holds the place of an unseen item beyond all the scores.
    """

    cases: EncodedSamples
    positive: int

    @cached_property
    def _is_positive(self) -> Mask:
        return np.asarray(self.cases.truth == self.positive)

    @cached_property
    def _steps(self) -> tuple[Floats, Ints]:
        """The steps' lowest scores in ascending order, and each row's step, or 0 for none."""
        score = self.cases.score
        assert score is not None
        order = np.argsort(score)[: np.count_nonzero(~np.isnan(score))]
        ordered = score.take(order)
        starts = _find_step_starts(ordered, self._is_positive.take(order))
        step = np.zeros(len(score), np.int64)
        step[order] = np.repeat(np.arange(len(starts), 0, -1), np.diff(starts, append=len(order)))
        return ordered[starts], step

    @cached_property
    def _cell(self) -> Ints:
        scores, step = self._steps
        return np.asarray(step + (len(scores) + 2) * ~self._is_positive)

    @cached_property
    def _masses(self) -> Floats:
        size = len(self._steps[0]) + 2
        masses = np.bincount(self._cell, self.cases.frame.mass, 2 * size).reshape(2, size)
        masses[:, 0] = 0
        return masses.astype(float, copy=False)

    @cached_property
    def _jackknife(self) -> Jackknife:
        part = (~self._is_positive).astype(np.int8)
        part[self._steps[1] == 0] = -1
        return Jackknife(self.cases.frame, part, 2)

    @cached_property
    def _band_ends(self) -> Ints:
        """The highest and the lowest step that an unseen item could take in each stratum."""
        scores, band = self._steps[0], self.cases.constraints
        steps = len(scores) + 1 - np.searchsorted(scores, [band.high, band.low], "right")
        steps[0, band.high == np.inf], steps[1, band.low == -np.inf] = 0, len(scores) + 1
        return np.asarray(steps.T)

    def _find_moves(self, summarise: OfSteps) -> Floats:
        """Return the effect of an unseen item by class, stratum and end of the stratum's scores."""
        spam, ham = self._masses
        weights = self.cases.unseen_weights(self.positive)
        at_ends = np.equal.outer(self._band_ends, np.arange(len(spam)))
        more_spam, more_ham = np.nan_to_num(weights)[..., None, None] * at_ends
        padded = (
            summarise(spam + more_spam, ham + 0 * more_ham),
            summarise(spam + 0 * more_spam, ham + more_ham),
        )
        return np.asarray(
            np.where(np.isnan(weights)[..., None], np.nan, padded - summarise(spam, ham))
        )

    def make_statistic(self, summarise: OfSteps, gradient: OfSteps, value: float) -> Statistic:
        """Return a summary of the curve, whose `value` was computed from the exact scores."""
        # The least possible value is that of a rare positive class ranked below all the negatives.
        least = float(summarise(np.array([0, 1e-100]), np.array([1.0, 0])))
        slopes = gradient(*self._masses) / (1 - least)
        slopes[:, 0] = 0
        return Statistic(
            value,
            self._jackknife,
            slopes.ravel().take(self._cell),
            self._find_moves(summarise) / (1 - least),
            Scale(least, 1),
            partial(self.cases.find_likely_burst, self.positive, [True, False]),
            counts_errors=False,
        )


def _fpr(cells: BinaryConfusion) -> Floats:
    return np.asarray(cells.fp / cells.ham)


def _sensitivity(cells: BinaryConfusion) -> Floats:
    return np.asarray(cells.tp / cells.spam)


@dataclass(frozen=True, eq=False)
class TprAtFpr:
    """The highest TPR within an FPR, whose threshold is itself an estimate.

    The bounds are the TPR's own, at a strict threshold whose FPR is surely within the limit and at
    a lax one whose FPR could be. Both are found from the FPR's effective sample at the estimated
    threshold, as in Woodruff's (1952) interval for a quantile.
    """

    cases: EncodedSamples
    positive: int
    ranking: Ranking
    fpr: float
    _tpr_by_cut: dict[float, Statistic] = field(default_factory=dict)

    @cached_property
    def value(self) -> float:
        return tpr_at_fpr(self.ranking, self.fpr)

    def _find_cut(self, fpr: float) -> float:
        """Return the cut above which the most positives lie within this sample `fpr`."""
        cut = self.ranking.cut_within(max_false_positives(self.ranking.ham.total, fpr))
        if cut is None:
            return -math.inf
        return float(rank_scores(np.array([cut]), unscanned_on_top=True)[0])

    @cached_property
    def _fpr_statistic(self) -> Statistic:
        """The FPR just past the estimated threshold, where there is at least one false positive."""
        cut = math.nextafter(self._find_cut(self.fpr), -math.inf)
        return BinaryTable.above_cut(self.cases, self.positive, cut).make_statistic(_fpr)

    def _find_sample_fpr(self, way: int, tail: float) -> float | None:
        """Return the sample FPR at the threshold for one bound, or None if there is none."""

        def is_beyond(share: float) -> bool:
            return self._fpr_statistic.bound_share(share, -way, tail) > self.fpr

        if way == LOW and is_beyond(0):
            return None
        within, beyond = (0.0, self.fpr) if way == LOW else (self.fpr, 1.0)
        while beyond - within > _FPR_TOLERANCE * min(beyond, 1 - within) + _LEAST_FPR_STEP:
            middle = (within + beyond) / 2
            within, beyond = (within, middle) if is_beyond(middle) else (middle, beyond)
        return within if way == LOW else beyond

    def tpr_within(self, fpr: float) -> Statistic:
        cut = self._find_cut(fpr)
        if cut not in self._tpr_by_cut:
            table = BinaryTable.above_cut(self.cases, self.positive, cut)
            self._tpr_by_cut[cut] = replace(table.make_statistic(_sensitivity), adverse_side=LOW)
        return self._tpr_by_cut[cut]

    def limits(self, level: float) -> Limits:
        tail = tail_probability(level)
        strict, lax = (self._find_sample_fpr(way, tail) for way in (LOW, HIGH))
        low = 0.0 if strict is None else self.tpr_within(strict).bound(LOW, tail)
        return low, 1.0 if lax is None else self.tpr_within(lax).bound(HIGH, tail)

    def shift_by_threshold(self, way: int, tail: float) -> float:
        """Return how far the TPR moves if the threshold is moved to its bound."""
        fpr = self._find_sample_fpr(way, tail)
        return self.value if fpr is None else abs(tpr_at_fpr(self.ranking, fpr) - self.value)


def encode_top_of_ranking(ranking: Ranking, n_negatives: float) -> EncodedSamples:
    """Return plain rows, with all that lies below the highest `n_negatives` made one step."""
    spam, ham = merge_positive_runs(*ranking.corners)
    end = steps_to_reach(ham, n_negatives + 1)
    counts = np.array([[*side[:end], side[end:].sum()] for side in (spam, ham)], np.int64)
    truth, step = np.nonzero(counts)
    return EncodedSamples(
        SamplingFrame.from_counts(counts[truth, step]), 2, truth, score=-1.0 * step
    )
