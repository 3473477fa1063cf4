"""The mergeable summary that is kept of one classifier's results."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Generic, TypeVar

import numpy as np

from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import (
    DOMAIN_ROLE,
    ITEM_ROLE,
    VOTES_ROLE,
    Categorical,
    Floats,
    Label,
    Mask,
    Rows,
    chunk_slices,
)
from fourfold.tally.scores import Scores

Part = TypeVar("Part", bound=Any)
# Parts are joined once they are _GROWTH times the size of the first, and no longer _SMALL.
_GROWTH, _SMALL = 8, 1 << 16
# Scores are sorted in threads if there are this many, with few truths.
_MIN_ROWS_FOR_THREADS, _FEW_LABELS = 200_000, 8
_PIVOT_STRIDE = 97  # A median is estimated from scores this far apart. A prime avoids most rhythms.


def sum_pairwise(parts: Sequence[Part]) -> Part:
    """Add the parts as a balanced tree, so that each row is copied only O(log n) times."""
    if len(parts) < 2:
        return parts[0]
    half = len(parts) // 2
    total: Part = sum_pairwise(parts[:half]) + sum_pairwise(parts[half:])
    return total


@dataclass(frozen=True)
class MergeBuffer(Generic[Part]):
    """Parts that are joined lazily, whenever their total size has grown several times over.

    Joining can merge duplicates, so this limits memory without a join on every addition.
    """

    parts: tuple[Part, ...]
    size: int
    join: Callable[[Sequence[Part]], Part]

    @classmethod
    def from_part(
        cls, part: Part, join: Callable[[Sequence[Part]], Part] = sum_pairwise
    ) -> "MergeBuffer[Part]":
        return cls((part,), len(part), join)

    @cached_property
    def merged(self) -> Part:
        return self.join(self.parts)

    def __add__(self, other: "MergeBuffer[Part]") -> "MergeBuffer[Part]":
        combined = MergeBuffer(self.parts + other.parts, self.size + other.size, self.join)
        is_due = combined.size > max(_GROWTH * len(combined.parts[0]), _SMALL)
        return MergeBuffer.from_part(combined.merged, self.join) if is_due else combined


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """A binary confusion matrix. Spam is the positive class, and `tn` is None if unknown.

    With sample weights, the cells are sums of weights and need not be integers.
    """

    tp: int
    fp: int
    fn: int
    tn: int | None = None

    def __add__(self, other: "Counts") -> "Counts":
        tn = None if self.tn is None or other.tn is None else self.tn + other.tn
        return Counts(tp=self.tp + other.tp, fp=self.fp + other.fp, fn=self.fn + other.fn, tn=tn)


@dataclass(frozen=True)
class Tally:
    """Counts of one classifier's labels and scores, which can be added across batches.

    Labels are kept as written, so that tallies can be added before the classes are known.
    """

    matrix: Rows  # the distinct pairs of truth and verdict, or the truths alone
    score_buffers: Mapping[Label, MergeBuffer[Scores]] | None = None  # the scores, by truth
    groups: Mapping[Label, "Tally"] = field(default_factory=dict)
    kept: MergeBuffer[Rows] | None = None  # the rows, where they are more than labels and one score
    form: Rows | None = None  # the schema of `kept`: all its columns, with no rows
    tn_known: bool = True  # Counts that the user types in may omit TN.

    @classmethod
    def from_rows(cls, rows: Rows) -> "Tally":
        rows = rows.without(DOMAIN_ROLE)
        matrix = rows.distinct([role for role in ("truth", "verdict") if role in rows.labels])
        groups = {}
        if "group" in rows.labels:
            groups = {
                label: cls.from_rows(part.without("group")) for label, part in rows.split("group")
            }
        # Weights are summed later, in a canonical order, once the labels have been resolved.
        scores = _scores_by_truth(rows, matrix) if rows.weight is None else None
        if scores is None:
            score_buffers = None
        else:
            score_buffers = {t: MergeBuffer.from_part(s, Scores.merged) for t, s in scores.items()}
        if rows.is_plain and not rows.wide and VOTES_ROLE not in rows.labels:
            return cls(matrix, score_buffers, groups)
        return cls(matrix, score_buffers, groups, MergeBuffer.from_part(rows), _empty_like(rows))

    @property
    def scores(self) -> Mapping[Label, Scores] | None:
        if self.score_buffers is None:
            return None
        return {truth: p.merged for truth, p in self.score_buffers.items()}

    @property
    def rows(self) -> Rows | None:
        """The individual rows if they have weights, strata or clusters, and otherwise None."""
        if self.kept and not self._columns.is_plain:
            return self.kept.merged
        return None

    @property
    def items(self) -> Rows | None:
        """The individual rows if they have per-class columns, and otherwise None."""
        return self.kept.merged if self.kept and self.wide else None

    @property
    def _columns(self) -> Rows:
        return self.matrix if self.form is None else self.form

    @property
    def wide(self) -> Mapping[str, ClassMatrix]:
        """The per-class matrices by role, with their column labels but no rows."""
        return self._columns.wide

    @property
    def has_verdict(self) -> bool:
        return "verdict" in self.matrix.labels

    @property
    def has_scores(self) -> bool:
        return self.score_buffers is not None or self._columns.score is not None

    @property
    def has_sets(self) -> bool:
        return "truth" in self.wide

    @property
    def has_votes(self) -> bool:
        return VOTES_ROLE in self._columns.labels

    @property
    def is_weighted(self) -> bool:
        return self._columns.weight is not None

    @property
    def parts(self) -> list[str]:
        """The kinds of data held, in words. Only tallies with the same parts can be added."""
        presence = {
            "verdicts": self.has_verdict,
            "scores": self.has_scores,
            "scores for each class": "score" in self.wide,
            "sets of labels": self.has_sets,
            "groups": self.groups,
            "weights": self.is_weighted,
            "strata": "stratum" in self._columns.labels,
            "clusters": "cluster" in self._columns.labels,
            "replicates": "replicate" in self._columns.labels,
            "folds": "fold" in self._columns.labels,
            "votes": self.has_votes,
            "ids": ITEM_ROLE in self._columns.labels,
        }
        return [part for part, present in presence.items() if present]

    def ungrouped(self) -> "Tally":
        if self.kept is None:
            return replace(self, groups={})
        rows = self.kept.merged.without("group")
        return replace(self, groups={}, kept=MergeBuffer.from_part(rows), form=_empty_like(rows))

    def __add__(self, other: "Tally") -> "Tally":
        score_buffers = None
        if self.score_buffers is not None:
            score_buffers = _add_by_key(self.score_buffers, other.score_buffers or {})
        return Tally(
            (self.matrix + other.matrix).distinct(list(self.matrix.labels)),
            score_buffers,
            _add_by_key(self.groups, other.groups),
            self.kept and other.kept and self.kept + other.kept,
            None if self.form is None or other.form is None else self.form + other.form,
            self.tn_known and other.tn_known,
        )


def _add_by_key(left: Mapping[Label, Part], right: Mapping[Label, Part]) -> dict[Label, Part]:
    return {
        **left,
        **{key: left[key] + part if key in left else part for key, part in right.items()},
    }


def _empty_like(rows: Rows) -> Rows:
    empty = rows.take(np.empty(0, np.int64))
    return replace(
        empty, labels={role: Categorical((), c.codes) for role, c in empty.labels.items()}
    )


def _scores_by_truth(rows: Rows, matrix: Rows) -> dict[Label, Scores] | None:
    score, truth = rows.score, rows.labels["truth"]
    if score is None:
        return None
    labels = matrix.labels["truth"].used()
    if len(rows) < _MIN_ROWS_FOR_THREADS or len(labels) > _FEW_LABELS or rows.counts is not None:
        parts = rows.split("truth")
        return {
            label: Scores.from_values(p.score, p.counts)
            for label, p in parts
            if p.score is not None
        }
    with ThreadPoolExecutor(2) as pool:  # NumPy releases the GIL.
        chosen = (truth.codes == truth.labels.index(label) for label in labels)
        classes = list(pool.map(_partition_at_median, repeat(score), chosen))
        # Halves share the sorting evenly between the threads, however uneven the classes are.
        halves = [half for values, at in classes for half in np.split(values, [at])]
        list(pool.map(np.ndarray.sort, halves))
        return dict(zip(labels, pool.map(Scores.of_sorted, (v for v, _ in classes)), strict=True))


def _partition_at_median(values: Floats, chosen: Mask) -> tuple[Floats, int]:
    """Return `values[chosen]` partitioned around an approximate median, and the split index."""
    sample = np.sort(values[::_PIVOT_STRIDE][chosen[::_PIVOT_STRIDE]])
    pivot = sample[len(sample) // 2] if len(sample) else 0
    kept = np.empty(np.count_nonzero(chosen), values.dtype)
    low_end, high_start = 0, len(kept)
    for part in chunk_slices(len(values)):
        piece, wanted = values[part], chosen[part]
        is_low = piece < pivot
        low, high = piece.compress(wanted & is_low), piece.compress(wanted & ~is_low)
        kept[low_end : low_end + len(low)], kept[high_start - len(high) : high_start] = low, high
        low_end, high_start = low_end + len(low), high_start - len(high)
    return kept, low_end
