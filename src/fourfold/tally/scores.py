"""The distinct scores of one class, with their counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.tally.rows import Amounts, Floats, Ints, concatenate_scores, to_python_number


@dataclass(frozen=True)
class Scores:
    values: Floats  # distinct and ascending, at the precision they came in
    counts: Amounts
    missing: float = 0

    @classmethod
    def of(cls, values: Floats, counts: Amounts | None = None) -> "Scores":
        """Tally scores, NaN standing for none."""
        if counts is None:
            return cls.of_sorted(np.sort(values))
        order = np.argsort(values)
        return cls.of_sorted(values[order], counts[order])

    @classmethod
    def of_sorted(cls, values: Floats, counts: Amounts | None = None) -> "Scores":
        known = int(np.searchsorted(values, values.dtype.type(np.nan)))  # NaN sorts last
        if counts is None:
            missing = len(values) - known
        else:
            missing = to_python_number(counts[known:].sum())
        values = values[:known]
        changes = values[1:] != values[:-1]
        if changes.all():
            ones = np.broadcast_to(np.int64(1), known)  # takes no memory
            return cls(values, ones if counts is None else counts[:known], missing)
        if counts is None and np.count_nonzero(changes) > known * 0.9:  # this takes less room
            repeats, copies = (
                np.flatnonzero(~changes),
                np.ones(np.count_nonzero(changes) + 1, np.int64),
            )
            np.add.at(copies, repeats - np.arange(len(repeats)), 1)
            return cls(values[np.append(True, changes)], copies, missing)
        starts = np.concatenate([[0], np.flatnonzero(changes) + 1])
        if counts is None:
            return cls(values[starts], np.diff(starts, append=known), missing)
        return cls(values[starts], np.add.reduceat(counts[:known], starts), missing)

    @classmethod
    def merged(cls, parts: Sequence["Scores"]) -> "Scores":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(np.empty(0, np.float32), np.empty(0, np.int64))
        values, counts = concatenate_scores([p.values for p in parts]), [p.counts for p in parts]
        if counts[0].dtype.kind == "i" and sum(p.scanned for p in parts) < 1.1 * len(values):
            # A plain sort is many times as fast as one that carries the counts along.
            is_single = all(part.are_single for part in parts)
            whole = cls.of(values if is_single else values.repeat(np.concatenate(counts)))
        else:
            whole = cls.of(values, np.concatenate(counts))
        return cls(whole.values, whole.counts, sum(part.missing for part in parts))

    @cached_property
    def scanned(self) -> Any:
        if self.are_single:
            return len(self.counts)
        return to_python_number(self.counts.sum())

    @property
    def total(self) -> Any:
        return self.scanned + self.missing

    @property
    def are_single(self) -> bool:
        return self.counts.strides == (0,)

    def between(self, ends: Ints) -> Amounts:
        """How many messages lie from each index up to the next."""
        sizes: Amounts = np.diff(ends)
        if not self.are_single and (filled := sizes > 0).any():
            sizes = sizes.astype(self.counts.dtype)
            sizes[filled] = np.add.reduceat(self.counts[: ends[-1]], ends[:-1][filled])
        return sizes

    def at_least(self, threshold: float) -> Any:
        # At the scores' own precision, as in NumPy: a float32 0.7 is not below 0.7.
        with np.errstate(over="ignore"):
            start = np.searchsorted(self.values, self.values.dtype.type(threshold))
        return to_python_number(self.counts[start:].sum())

    def beyond(self, allowed: float) -> int:
        """The index of the highest value that takes the count from the top past this; or -1."""
        is_whole = self.counts.dtype.kind == "i"  # and so each is at least 1
        top = self.counts[::-1][: int(allowed) + 1 if is_whole else None]
        return len(self.counts) - 1 - int(np.searchsorted(top.cumsum(), allowed, side="right"))

    def finite(self) -> "Scores":
        is_finite = np.isfinite(self.values)
        return Scores(self.values[is_finite], self.counts[is_finite])

    def quantile(self, share: float) -> float:
        """The lowest score that has at least this share of the scanned messages at or below it."""
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.scanned)])

    def above(self, score: Any) -> Any:
        return to_python_number(
            self.counts[np.searchsorted(self.values, score, side="right") :].sum()
        )

    def __len__(self) -> int:
        return len(self.values)

    def __neg__(self) -> "Scores":
        return Scores(-self.values[::-1], self.counts[::-1], self.missing)
