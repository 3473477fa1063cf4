"""What an item has beyond one truth and one verdict: a score for each class, or sets of labels.

The matrices are large, so they keep their own order. `at` gives each encoded sample's row in them.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.confusion import Margins
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.tally.rows import CACHE_SIZED, Floats, Ints, Mask

_SLACK = 5e-3  # An item's probabilities may always miss a sum of 1 by this much.
_MOST_SLACK = 0.05  # the most that their rounding to few decimals may excuse
_FEW_DECIMALS = (2, 3, 4)  # Scores that all have so many decimals were rounded when saved.
_CLASSES_AT_ONCE = 2  # Each has a thread for its AUC, and takes several arrays of memory.


@dataclass(frozen=True, eq=False)
class LabelSets:
    """The true and the given labels, as sparse Boolean matrices of items by labels."""

    frame: SamplingFrame
    at: Ints
    kept: Mask
    true: Any
    given: Any

    @cached_property
    def _matrices(self) -> tuple[Any, Any, Any]:
        return self.true.multiply(self.given), self.true, self.given

    @cached_property
    def sizes(self) -> Ints:
        """For each case, how many labels were right, true and given."""
        return np.array([np.diff(each.indptr)[self.at] for each in self._matrices])

    @cached_property
    def margins(self) -> Margins:
        """Each label's weighted totals. A last, empty class stands for no verdict, as usual."""
        mass = self.frame.mass * self.kept
        return Margins(*(np.append(mass @ each[self.at], 0.0) for each in self._matrices))

    def find_influence(self, gradient: Margins) -> Floats:
        """Return each item's influence on a measure with this gradient."""
        # Sorting fixes the order of each sum, and so its last digit.
        pairs = zip(self._matrices, gradient, strict=True)
        terms = (each.sorted_indices() @ slope[:-1] for each, slope in pairs)
        return np.asarray(sum(terms))[self.at]

    @property
    def labels(self) -> int:
        return int(self.true.shape[1])

    @cached_property
    def most_wrong(self) -> tuple[int, int]:
        """How many labels an unseen item could miss, and give wrongly: as many as any has."""
        _, true, given = self.sizes.max(1, initial=1)
        return int(true), int(given)


class Summary(NamedTuple):
    """What the measures need of each item's scores."""

    own: Floats  # the score of its true class
    ahead: NDArray[np.float32]  # how many classes rank above that
    top: Floats
    is_top_right: Mask
    squares: Floats  # the sum of its squared scores
    oddest_total: float  # of all the items' sums of scores, the one furthest from 1


class Areas(NamedTuple):
    """The one-vs-rest AUC of each class that has one, and each item's influence on their sum."""

    columns: Ints
    area: Floats
    mass: Floats  # The weight of each class.
    rest: Floats  # The weight of all the other items.
    influence: Floats


@dataclass(frozen=True, eq=False)
class ClassScores:
    """The scores, as a matrix of items by classes."""

    frame: SamplingFrame
    at: Ints
    kept: Mask
    values: Floats
    column: Ints  # of each class
    truth: Ints | None  # each case's column; with several labels an item, there are sets instead
    sets: LabelSets | None = None

    def _parts(self) -> Iterator[tuple[slice, Floats]]:
        step = max(CACHE_SIZED // self.values.shape[1], 1)
        for part in (slice(at, at + step) for at in range(0, len(self.at), step)):
            yield part, self.values.take(self.at[part], axis=0)

    @cached_property
    def summary(self) -> Summary:
        assert self.truth is not None
        size, columns, totals = len(self.at), np.arange(self.values.shape[1]), [1.0]
        own, top = np.empty((2, size), self.values.dtype)
        ahead, is_right, squares = np.empty(size, np.float32), np.empty(size, bool), np.empty(size)
        for part, scores in self._parts():
            rows, truth, best = np.arange(len(scores)), self.truth[part], scores.argmax(1)
            own[part], top[part] = scores[rows, truth], scores[rows, best]
            is_right[part] = best == truth
            # Of equal scores the later class ranks higher, as in scikit-learn.
            is_later, level = columns > truth[:, None], own[part, None]
            ahead[part] = np.count_nonzero((scores > level) | ((scores == level) & is_later), 1)
            wide = scores.astype(float, copy=False)
            with np.errstate(invalid="ignore", over="ignore"):
                squares[part], sums = np.vecdot(wide, wide), wide.sum(1)[self.kept[part]]
            totals += (sums.min(initial=1), sums.max(initial=1))
        ahead[np.isnan(own)] = np.inf
        oddest = totals[int(np.abs(np.subtract(totals, 1)).argmax())]
        return Summary(own, ahead, top, is_right, squares, oddest)

    @cached_property
    def why_no_probabilities(self) -> str:
        summary = self.summary
        if np.isnan(summary.own[self.kept]).any():
            return "some items have no scores"
        if self.least < 0 or summary.top[self.kept].max(initial=0) > 1:
            return "the scores are not probabilities from 0 to 1"
        if (off := abs(summary.oddest_total - 1)) > _SLACK and off > self._rounding():
            return f"an item's scores add up to {summary.oddest_total:.4g}, and not to 1"
        return ""

    @cached_property
    def least(self) -> float:
        return float(np.fmin.reduce(self.values, None))

    def _rounding(self) -> float:
        """How far a sum can be off, if the scores were saved with few decimals."""
        for decimals in _FEW_DECIMALS:
            if all(np.allclose(s, s.round(decimals), 0, 1e-7, True) for _, s in self._parts()):
                return float(min(self.values.shape[1] * 0.5 * 10**-decimals, _MOST_SLACK)) + 1e-6
        return 0

    def _find_area(self, column: int, own: Ints, mass: Floats) -> tuple[float, Floats]:
        """Return one class's AUC, and each item's influence on it. `own` are the class's items."""
        score = self.values[:, column].copy().take(self.at)
        np.fmax(score, -np.inf, out=score)
        edges = np.append(np.unique(score[own]), score.dtype.type(np.nan))
        step = np.searchsorted(edges[:-1], score)
        is_tied = edges.take(step) == score
        del score
        step *= 2
        step += is_tied
        own_steps, step[own] = step[own], 2 * len(edges) - 1  # a step that is past all others
        ours = np.bincount(own_steps, mass[own], 2 * len(edges))
        theirs = np.bincount(step, mass, 2 * len(edges))
        theirs[-1] = 0
        if not (ours.any() and theirs.any()):
            return np.nan, np.zeros(1)
        beats = (theirs.cumsum() - theirs / 2) / theirs.sum()
        area = float(ours @ beats / ours.sum())
        as_negative = (1 - (ours.cumsum() - ours / 2) / ours.sum() - area) / theirs.sum()
        influence = as_negative.take(step)
        influence[own] = (beats[own_steps] - area) / ours.sum()
        return area, influence

    @cached_property
    def areas(self) -> Areas:
        size = self.values.shape[1]
        members = self.sets.true[self.at].tocsc() if self.sets else None
        mass = self.frame.mass if self.kept.all() else self.frame.mass * self.kept

        def measure_class(column: int) -> tuple[float, Floats, float]:
            if members is None:
                own = np.flatnonzero(self.truth == column)
            else:
                own = members[:, [column]].indices
            return *self._find_area(column, own, mass), mass[own].sum()

        influence, found = np.zeros(len(self.at)), []
        with ThreadPoolExecutor(_CLASSES_AT_ONCE) as pool:
            for start in range(0, size, _CLASSES_AT_ONCE):
                columns = range(size)[start : start + _CLASSES_AT_ONCE]
                for area, of_class, total in pool.map(measure_class, columns):
                    found.append((area, total))
                    influence += of_class
        areas, totals = np.transpose(found)
        known = np.flatnonzero(~np.isnan(areas))
        return Areas(known, areas[known], totals[known], mass.sum() - totals[known], influence)
