"""The fourfold table at several thresholds, and the spam caught within a false-positive rate."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.curves import tpr_at_fpr
from fourfold.stats.differences import Difference, lower_quantile
from fourfold.stats.engine.cases import EncodedSamples, rank_scores
from fourfold.stats.engine.figures import OfCells, of_cells
from fourfold.stats.engine.statistic import HIGH, LOW, METHOD, Statistic
from fourfold.stats.proportions import Limits, tail_probability
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Mask

_AWAY = 0.002 * 1.12 ** np.arange(80)  # how far thresholds lie from the rate, on a log scale


def _fpr(cells: BinaryConfusion) -> Floats:
    return np.asarray(cells.fp / cells.ham)


def _sensitivity(cells: BinaryConfusion) -> Floats:
    return np.asarray(cells.tp / cells.spam)


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """Threshold i flags what lies strictly above cut i. The cuts descend."""

    cases: EncodedSamples
    positive: int
    cuts: Floats
    _made: dict[tuple[int, OfCells], Statistic] = field(default_factory=dict)

    @cached_property
    def _flagged(self) -> Floats:
        """By block, class and threshold. After the last comes all of the class."""
        cases, size = self.cases, len(self.cuts) + 1
        assert cases.place is not None
        first = len(self.cuts) - np.searchsorted(self.cuts[::-1], cases.place)
        cell = np.where(np.isnan(cases.place), -1, first + size * (cases.truth != self.positive))
        return cases.frame.summed(cell, 2 * size).reshape(-1, 2, size).cumsum(2)

    def share(self, at: int, function: OfCells) -> Statistic:
        if (at, function) not in self._made:
            flagged, reach, cut = self._flagged[..., at], self.cases.reach, self.cuts[at]
            masses = np.hstack([flagged, self._flagged[..., -1] - flagged])
            flags = (reach.high > cut) | (reach.high == np.inf), reach.low <= cut
            self._made[at, function] = of_cells(
                self.cases, self.positive, masses, flags, function, single=True
            )
        return self._made[at, function]


@dataclass(frozen=True, eq=False)
class TprAtFpr:
    """Its limits are sensitivity's, at the thresholds whose fpr is surely and possibly within."""

    sweep: ThresholdSweep
    fpr: float
    value: float
    is_next: Mask  # for each cut, and past the last: that no ham was skipped on the way to it

    @classmethod
    def of(cls, cases: EncodedSamples, positive: int, ranking: Ranking, fpr: float) -> "TprAtFpr":
        shares = fpr * np.exp(np.concatenate([-_AWAY, _AWAY]))
        ham = ranking.flagged[1]
        steps = np.searchsorted(ham, ham[-1] * np.append(shares[shares < 1], 0), side="right") - 1
        steps = np.unique(steps)
        cuts = rank_scores(ranking.steps.score[steps], ranking.unscanned_on_top)
        is_next = np.concatenate([[False], ham[steps[1:]] == ham[steps[:-1] + 1], [False]])
        return cls(ThresholdSweep(cases, positive, cuts), fpr, tpr_at_fpr(ranking, fpr), is_next)

    def at(self, way: int, tail: float, usual: float) -> Statistic | None:
        """Sensitivity at the threshold for one limit; None where that lies beyond them all."""
        count = len(self.sweep.cuts)
        within = bisect_left(
            range(count),
            True,
            key=lambda at: self.sweep.share(at, _fpr).limit(-way, tail, usual) > self.fpr,
        )
        at = within - 1 if way == LOW or self.is_next[within] else within
        return self.sweep.share(at, _sensitivity) if 0 <= at < count else None

    def _limit(self, way: int, tail: float) -> float:
        statistic = self.at(way, tail, tail)
        return statistic.limit(way, tail) if statistic else float(way == HIGH)

    def limits(self, level: float) -> Limits:
        return self._limit(LOW, tail_probability(level)), self._limit(HIGH, tail_probability(level))

    def _gaps(self, other: "TprAtFpr", way: int, tail: float, usual: float) -> Floats:
        ours, theirs = self.at(way, tail, usual), other.at(-way, tail, usual)
        if ours and theirs:
            return ours.gaps(theirs, way, usual)
        first = (
            ours.towards(way, usual)
            if ours
            else np.full(self.sweep.cases.frame.draws_for(usual), float(way == HIGH))
        )
        return first - (theirs.towards(-way, usual) if theirs else float(way == LOW))

    def less(self, other: Self, level: float) -> Difference:
        value, way = self.value - other.value, LOW if self.value > other.value else HIGH

        usual = tail_probability(level)

        def limit(way: int, tail: float) -> float:
            return way * max(
                -lower_quantile(-way * self._gaps(other, way, tail, usual), tail), way * value
            )

        # The thresholds move with the level, so p is the least risk at which 0 is shut out.
        is_out = way * limit(way, usual) < 0
        small, large = (1e-12, usual) if is_out else (usual, 0.5)
        for _ in range(8):
            middle = math.sqrt(small * large)
            small, large = (small, middle) if way * limit(way, middle) < 0 else (middle, large)
        return Difference(value, limit(LOW, usual), limit(HIGH, usual), 2 * large, None, METHOD)
