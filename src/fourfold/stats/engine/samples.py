"""One classifier's labelled rows on a sampling frame, and what an unseen item could be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.confusion import ConfusionMatrix, Margins
from fourfold.stats.engine.frame import FEW_UNITS, SamplingFrame
from fourfold.stats.engine.items import ClassScores, LabelSets
from fourfold.stats.engine.jackknife import Jackknife
from fourfold.tally.rows import Floats, Ints, Mask

ANY = -1  # the class of a stratum that can hold every class

_NEAR_MISS_SHARE = 0.2  # The worst-scored fifth of a class shows how its errors would fall.
# Where the sample does not show how large a burst is, it is taken to be a cluster of at most this
# many items. Allowing for more is the user's choice.
LARGEST_ASSUMED_BURST = 30
_FEW_CLASSES = 3  # With more, a table of the clusters by cell would be larger than the rows.
_NEARLY_ALL = 0.9  # A cluster is wrong as a whole if at least this share of it is.
_FEWEST_FOR_CONSTRAINTS = 2 * FEW_UNITS  # With fewer sampling units, strata look pure by chance.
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
    """Rows whose classes are numbered. Verdict `classes` is no verdict, and -1 leaves a row out."""

    frame: SamplingFrame
    classes: int
    truth: Ints
    verdict: Ints | None = None
    score: Floats | None = None  # Higher means more positive, and NaN leaves a row out.
    parent: "EncodedSamples | None" = None  # The whole sample, if these rows are one group.
    scored_class: int = 0  # The positive class of `score`.
    by_verdict: bool = False  # Whether it is known that no stratum holds two verdicts.
    drawn_before_labels: bool = False  # If so, the strata cannot go by the truth.
    flagged: Mask | None = None  # For a review sheet, the strata of the flagged mail.
    threshold: float | None = None  # For a review sheet, the score from which mail is class 0.
    is_paired: bool = False  # Whether another classifier's samples share the frame.
    strata_are_ambiguous: bool = False  # Whether the strata could as well go by that other one.
    scores: ClassScores | None = None
    sets: LabelSets | None = None  # With these, the verdict says whether all labels were right.

    @classmethod
    def from_confusion(cls, confusion: ConfusionMatrix) -> "EncodedSamples":
        """Return independent, unweighted rows."""
        frame = SamplingFrame.from_counts(confusion.counts)
        return cls(frame, len(confusion.names), confusion.truth, confusion.verdict)

    def _range_by_stratum(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        low, high = np.full((2, self.frame.n_strata), np.nan)
        np.fmin.at(low, self.frame.stratum, values)
        np.fmax.at(high, self.frame.stratum, values)
        return low, high

    def _find_only_class(self, classes: Ints | None) -> Ints | None:
        """Each stratum's one class, if none has more."""
        if classes is None:
            return None
        low, high = self._range_by_stratum(np.where(classes < 0, np.nan, classes))
        return None if (low < high).any() else np.nan_to_num(low, nan=ANY).astype(np.int64)

    @cached_property
    def constraints(self) -> StratumConstraints:
        """What each stratum can hold, if the strata evidently go by the truth, verdict or score."""
        if self.parent:
            return self.parent.constraints
        n_strata = self.frame.n_strata
        any_class, no_bound = np.full(n_strata, ANY), np.full(n_strata, np.inf)
        found = StratumConstraints(any_class, any_class, -no_bound, no_bound)
        is_tiny = self.frame.units.sum() < _FEWEST_FOR_CONSTRAINTS
        if n_strata < 2 or (is_tiny and not self.drawn_before_labels):
            return found
        truth, verdict = self._find_only_class(self.truth), self._find_only_class(self.verdict)
        bands = self._find_score_bands() or self._find_threshold_sides()
        # Without an error, strata by truth and strata by prediction look the same.
        go_by_prediction = truth is None and not self.strata_are_ambiguous
        if verdict is not None and (self.by_verdict or (go_by_prediction and _varies(verdict))):
            found = found._replace(verdict=verdict)
        elif truth is not None and _varies(truth):
            predictions_vary = verdict is None and (self.verdict is not None or bands is None)
            if predictions_vary and not self.drawn_before_labels:
                return found._replace(truth=truth)
            return found
        if not (bands and go_by_prediction):
            return found
        low, high = bands
        if self.threshold is not None and (found.verdict == ANY).all():
            side = np.select([low >= self.threshold, high < self.threshold], [0, 1], ANY)
            found = found._replace(verdict=side)
        return found._replace(low=low, high=high)

    def _find_score_bands(self) -> tuple[Floats, Floats] | None:
        """Where strata's scores do not overlap, each lies between its neighbours'."""
        if self.score is None or self.frame.units.min() < FEW_UNITS:
            return None
        low, high = self._range_by_stratum(self.score)
        order = np.lexsort((high, low))
        if not (high[order[:-1]] <= low[order[1:]]).all() or low.min() == high.max():
            return None
        bounds = np.full(len(low), -np.inf), np.full(len(low), np.inf)
        bounds[0][order[1:]], bounds[1][order[:-1]] = high[order[:-1]], low[order[1:]]
        return bounds

    def _find_threshold_sides(self) -> tuple[Floats, Floats] | None:
        """A sheet's hints have bands that overlap, but none of those crosses the threshold."""
        if self.score is None or self.flagged is None or len(set(self.flagged)) < 2:
            return None
        low, high = self._range_by_stratum(self.score)
        below, above = high[~self.flagged].max(), low[self.flagged].min()
        if not below < above:
            return None
        return np.where(self.flagged, below, -np.inf), np.where(self.flagged, np.inf, above)

    def confusion(self, names: tuple[str, ...], mass: Floats | None = None) -> ConfusionMatrix:
        assert self.verdict is not None
        mass, kept = self.frame.mass if mass is None else mass, self.verdict >= 0
        rows = slice(None) if kept.all() else kept
        return ConfusionMatrix.from_codes(names, self.truth[rows], self.verdict[rows], mass[rows])

    @property
    def can_merge_rows(self) -> bool:
        """A difference needs both classifiers on the same rows, and runs need each row's own."""
        return not (self.is_paired or self.frame.runs)

    @cached_property
    def without_scores(self) -> "EncodedSamples":
        """Far fewer rows that give the same statistics of the verdicts, or else these rows."""
        if self.verdict is None or not self.can_merge_rows or self.classes > _FEW_CLASSES:
            return self
        cell = np.maximum(self.verdict * self.classes + self.truth, -1)
        frame, cell = self.frame.merge_by_cell(cell, self.classes * (self.classes + 1))
        verdict, truth = np.divmod(cell, self.classes)
        return EncodedSamples(frame, self.classes, truth, verdict, parent=self)

    @cached_property
    def margins(self) -> Margins:
        return self.confusion(("",) * self.classes).margins

    @cached_property
    def margins_in_units(self) -> Margins:
        """The margins with each cluster counted as one item, and no weights."""
        frame = self.frame
        sizes = np.append(1, frame.sum_by_cluster(frame.copies)[1:] / frame.repeats)
        return self.confusion(("",) * self.classes, frame.copies / sizes[frame.cluster]).margins

    @cached_property
    def _rows_by_class(self) -> list[tuple[Ints, Ints]]:
        """For the truth and for the verdict, the rows in order of class and each class's start."""
        assert self.verdict is not None
        orders = [(np.argsort(side, kind="stable"), side) for side in (self.truth, self.verdict)]
        bounds = np.arange(self.classes + 1)
        return [(order, np.searchsorted(side[order], bounds)) for order, side in orders]

    def find_rows_of_class(self, index: int) -> Ints:
        """Return the rows whose truth or verdict is this class."""
        parts = (order[starts[index] : starts[index + 1]] for order, starts in self._rows_by_class)
        return np.union1d(*parts)

    @cached_property
    def _jackknife_of_all(self) -> Jackknife:
        return Jackknife(self.frame, np.zeros(len(self.truth), np.int8))

    def make_jackknife(self, kept: Mask) -> Jackknife:
        """Return the jackknife of a statistic whose one denominator is the `kept` rows."""
        if kept.all():
            return self._jackknife_of_all
        return Jackknife(self.frame, kept.astype(np.int8) - 1)

    def unseen_weights(self, positive: int) -> Floats:
        """Return the weight of an unseen positive and negative in each stratum, or NaN for none."""
        truth = self.constraints.truth
        can_be = np.array([np.isin(truth, (ANY, positive)), truth != positive])
        weights = self.frame.heaviest * can_be
        return np.where(weights > 0, weights, np.nan)

    def _measure_whole_clusters(self, rows: Ints, is_suspect: Mask) -> float | None:
        """Return how many items share the fate of a suspect one, on average.

        That is the size of its cluster if nearly all of that is suspect, and otherwise 1. Returns
        None if no suspect item shares a cluster, as they then say nothing of those that do.
        """
        frame = self.frame
        sizes, suspects = (
            frame.sum_by_cluster(frame.copies.take(x), x) for x in (rows, rows[is_suspect])
        )
        if not suspects[1:] @ (sizes[1:] > 1):
            return None
        together = np.where(suspects >= _NEARLY_ALL * sizes, suspects, 1)
        together[0] = 1
        return float(suspects @ together / suspects.sum())

    @cached_property
    def _burst_of_errors(self) -> float:
        burst = None
        if self.verdict is not None:
            rows = np.flatnonzero(self.verdict >= 0)
            burst = self._measure_whole_clusters(rows, (self.truth != self.verdict)[rows])
        return burst or LARGEST_ASSUMED_BURST

    def find_burst_of_errors(self) -> float:
        """Return how many items go wrong together, judging by the errors of every kind."""
        return self._burst_of_errors

    @cached_property
    def _bursts(self) -> dict[bool, float]:
        return {}

    def _find_burst_of_near_misses(self, of_positives: bool) -> float:
        assert self.score is not None
        among = ((self.truth == self.scored_class) == of_positives) & ~np.isnan(self.score)
        if not among.any():
            return 1.0
        rows = np.flatnonzero(among)
        badness, copies = self.score.take(rows), self.frame.copies.take(rows)
        if of_positives:
            np.negative(badness, out=badness)
        weights = copies if copies.max() > 1 else None  # Without them, no full sort is needed.
        cut = np.quantile(badness, 1 - _NEAR_MISS_SHARE, method="inverted_cdf", weights=weights)
        is_near = badness >= cut
        if copies @ is_near > copies.sum() / 2:  # A score that most items share is no near miss.
            is_near = badness > cut
        if not is_near.any():
            return self._burst_of_errors
        return self._measure_whole_clusters(rows, is_near) or 1.0

    def find_likely_burst(self, positive: int, sides: Sequence[bool]) -> float:
        """Return how many positives (True) or negatives (False) would probably go wrong together.

        Copies of one message score alike, so the scores show this even where there is no error.
        """
        if self.score is None or (positive != self.scored_class and self.classes > 2):
            return self._burst_of_errors
        scored_sides = [side == (positive == self.scored_class) for side in sides]
        for side in scored_sides:
            if side not in self._bursts:
                self._bursts[side] = self._find_burst_of_near_misses(side)
        return max((self._bursts[side] for side in scored_sides), default=1.0)


def _varies(class_by_stratum: Ints) -> bool:
    return len(set(class_by_stratum) - {ANY}) > 1


def pair_samples(classifiers: Sequence[EncodedSamples]) -> list[EncodedSamples]:
    """Mark samples that share a frame as paired.

    Strata that fit two classifiers alike may go by either, so they constrain neither.
    """

    def has_lookalike(one: EncodedSamples) -> bool:
        others = (other for other in classifiers if other is not one)
        return any(one.constraints.is_like(other.constraints) for other in others)

    return [
        replace(one, is_paired=True, strata_are_ambiguous=not one.by_verdict and has_lookalike(one))
        for one in classifiers
    ]
