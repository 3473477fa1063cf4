"""One filter's judged rows on a frame, and what an unseen message could be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.confusion import ConfusionMatrix, Margins
from fourfold.stats.engine.frame import FEW_UNITS, SamplingFrame
from fourfold.stats.engine.items import ClassScores, LabelSets
from fourfold.tally.rows import Floats, Ints, Mask

ANY = -1
_SMALL_MATRIX = 16
_LARGEST = np.finfo(float).max


def rank_scores(scores: Floats, unscanned_on_top: bool) -> Floats:
    """Scores as a plain order, in which the unscanned have a place."""
    ordered: Floats = np.nan_to_num(
        scores.astype(float),
        nan=np.inf if unscanned_on_top else -np.inf,
        posinf=_LARGEST,
        neginf=-_LARGEST,
    )
    return ordered


class StratumConstraints(NamedTuple):
    """For each stratum: the only truth and verdict that it can hold, and its scores' bounds."""

    truth: Ints
    verdict: Ints
    low: Floats
    high: Floats

    def is_like(self, other: "StratumConstraints") -> bool:
        """Whether both are held to the same verdicts, or both to bands of scores."""
        same = (self.verdict != ANY).any() and (self.verdict == other.verdict).all()
        return bool(same or (np.isfinite(self.low).any() and np.isfinite(other.low).any()))


@dataclass(frozen=True, eq=False)
class EncodedSamples:
    """Classes are numbers. Verdict `classes` is for none, and -1 is a row that is left out."""

    frame: SamplingFrame
    classes: int
    truth: Ints
    verdict: Ints | None = None
    place: Floats | None = None  # higher is more like spam; NaN is a row that is left out
    whole: "EncodedSamples | None" = None  # of which these are one group
    by_verdict: bool = False  # whether it is known that no stratum holds two verdicts
    before_truths: bool = False  # whether the strata were drawn before any truth was known
    flagged: Mask | None = None  # of a review sheet, the strata of the mail that was flagged
    threshold: float | None = None  # from which the places of a review sheet are class 0
    has_twin: bool = False  # whether the strata could as well go by another filter
    scores: ClassScores | None = None
    sets: LabelSets | None = None  # the verdict then says only whether all labels were right

    @classmethod
    def of(cls, confusion: ConfusionMatrix) -> "EncodedSamples":
        """Plain rows."""
        none = np.zeros(len(confusion.counts), np.int64)
        frame = SamplingFrame(confusion.counts, np.ones(len(none)), none, none)
        return cls(frame, len(confusion.names), confusion.truth, confusion.verdict)

    def _ends(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        low, high = np.full((2, len(self.frame.units)), np.nan)
        np.fmin.at(low, self.frame.stratum, values)
        np.fmax.at(high, self.frame.stratum, values)
        return low, high

    def _only(self, classes: Ints | None) -> Ints | None:
        """Each stratum's one class, if none has more."""
        if classes is None:
            return None
        low, high = self._ends(np.where(classes < 0, np.nan, classes))
        return None if (low < high).any() else np.nan_to_num(low, nan=ANY).astype(np.int64)

    @cached_property
    def reach(self) -> StratumConstraints:
        """Strata that go by the truth, the verdict or the score show it, once there is an error."""
        if self.whole:
            return self.whole.reach
        strata = len(self.frame.units)
        free = StratumConstraints(
            np.full(strata, ANY),
            np.full(strata, ANY),
            np.full(strata, -np.inf),
            np.full(strata, np.inf),
        )
        if strata < 2:
            return free
        truth, verdict = self._only(self.truth), self._only(self.verdict)
        bands, is_open = self._bands() or self._sides(), truth is None and not self.has_twin
        if verdict is not None and (self.by_verdict or (is_open and len(set(verdict) - {ANY}) > 1)):
            free = free._replace(verdict=verdict)
        elif truth is not None and len(set(truth) - {ANY}) > 1:
            is_mixed = verdict is None and (self.verdict is not None or bands is None)
            return free._replace(truth=truth) if is_mixed and not self.before_truths else free
        if not (bands and is_open):
            return free
        if (cut := self.threshold) is not None and (free.verdict == ANY).all():
            free = free._replace(verdict=np.select([bands[0] >= cut, bands[1] < cut], [0, 1], ANY))
        return free._replace(low=bands[0], high=bands[1])

    def _bands(self) -> tuple[Floats, Floats] | None:
        """Where strata's scores do not overlap, each lies between its neighbours'."""
        if self.place is None or self.frame.units.min() < FEW_UNITS:
            return None
        low, high = self._ends(self.place)
        order = np.lexsort((high, low))
        if not (high[order[:-1]] <= low[order[1:]]).all() or low.min() == high.max():
            return None
        bounds = np.full(len(low), -np.inf), np.full(len(low), np.inf)
        bounds[0][order[1:]], bounds[1][order[:-1]] = high[order[:-1]], low[order[1:]]
        return bounds

    def _sides(self) -> tuple[Floats, Floats] | None:
        """A sheet's hints have bands that overlap, but none of those crosses the threshold."""
        if self.place is None or self.flagged is None or len(set(self.flagged)) < 2:
            return None
        low, high = self._ends(self.place)
        below, above = high[~self.flagged].max(), low[self.flagged].min()
        if not below < above:
            return None
        return np.where(self.flagged, below, -np.inf), np.where(self.flagged, np.inf, above)

    def confusion(self, names: tuple[str, ...], mass: Floats | None = None) -> ConfusionMatrix:
        assert self.verdict is not None
        mass, kept = self.frame.mass if mass is None else mass, self.verdict >= 0
        rows = slice(None) if kept.all() else kept
        return ConfusionMatrix.from_codes(names, self.truth[rows], self.verdict[rows], mass[rows])

    @cached_property
    def margins(self) -> Floats:
        """By block: each class's mass that was right, then that was true, then that was given."""
        assert self.verdict is not None
        size, true = self.classes + 1, np.where(self.verdict < 0, -1, self.truth)
        if size <= _SMALL_MATRIX:  # one pass instead of three
            cell = np.maximum(true * size + self.verdict, -1)
            matrix = self.frame.summed(cell, size * size).reshape(-1, size, size)
            return np.hstack([matrix.diagonal(0, 1, 2), matrix.sum(2), matrix.sum(1)])
        cells = (np.where(self.truth == self.verdict, true, -1), true, self.verdict)
        return np.hstack([self.frame.summed(cell, size) for cell in cells])

    @cached_property
    def margins_in_units(self) -> Margins:
        """With each cluster counted as one item, and no weights."""
        frame, sizes = self.frame, np.append(1, self.cluster_sizes[1:])
        return self.confusion(("",) * self.classes, frame.copies / sizes[frame.cluster]).margins

    @cached_property
    def cluster_sizes(self) -> Floats:
        return np.bincount(self.frame.cluster, self.frame.copies).astype(float)

    @cached_property
    def largest(self) -> Floats:
        """The most messages of each class in one cluster; of a class that is absent, of any."""
        frame, most = self.frame, np.ones(self.classes)
        if (together := frame.cluster > 0).any():
            keys = frame.cluster[together] * self.classes + self.truth[together]
            if len(self.cluster_sizes) * self.classes > 4 * len(keys):
                pairs, keys = np.unique(keys, return_inverse=True)
            else:
                pairs = np.arange(keys.max() + 1)
            np.maximum.at(most, pairs % self.classes, np.bincount(keys, frame.copies[together]))
        return np.where(np.bincount(self.truth, minlength=self.classes), most, self.largest_unit)

    @property
    def largest_unit(self) -> float:
        return float(self.cluster_sizes[1:].max(initial=1))

    def with_unseen_unit(self, outcomes: Floats) -> Floats:
        """What one unit would add in each stratum, from what one item would add, by outcome."""
        masses = self.frame.heaviest * self.largest_unit
        return np.asarray(masses[None, :, None, None] * outcomes)

    def unseen(self, positive: int) -> Floats:
        """The mass of an unseen unit of spam, and of ham, in each stratum; NaN if none can be."""
        ham = self.largest[1 - positive] if self.classes == 2 else self.largest_unit
        truth = self.reach.truth
        can_be = np.array([np.isin(truth, (ANY, positive)), truth != positive])
        masses = np.outer([self.largest[positive], ham], self.frame.heaviest) * can_be
        return np.where(masses > 0, masses, np.nan)


def align_samples(filters: Sequence[EncodedSamples]) -> list[EncodedSamples]:
    """Strata that fit two filters alike may go by either, and the other may differ unseen."""
    return [
        replace(one, has_twin=True)
        if not one.by_verdict
        and any(other is not one and one.reach.is_like(other.reach) for other in filters)
        else one
        for one in filters
    ]
