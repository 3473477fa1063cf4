"""The distinct scores of one class, with their counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.tally.rows import Amounts, Floats, Ints, concatenate_scores, to_python_number


@dataclass(frozen=True)
class Scores:
    """The distinct scores of one class with their counts, and the count of `missing` scores."""

    values: Floats  # distinct and ascending, at the precision they came in
    counts: Amounts
    missing: float = 0

    @classmethod
    def from_values(cls, values: Floats, counts: Amounts | None = None) -> "Scores":
        """Count the distinct scores, treating NaN as missing."""
        if counts is None:
            return cls.of_sorted(np.sort(values))
        order = np.argsort(values)
        return cls.of_sorted(values[order], counts[order])

    @classmethod
    def of_sorted(cls, values: Floats, counts: Amounts | None = None) -> "Scores":
        """Count the distinct scores of an ascending array that has any NaNs last."""
        n_scored = int(np.searchsorted(values, values.dtype.type(np.nan)))  # NaN sorts last
        if counts is None:
            missing = len(values) - n_scored
        else:
            missing = to_python_number(counts[n_scored:].sum())
        values = values[:n_scored]
        changes = values[1:] != values[:-1]
        if changes.all():
            ones = np.broadcast_to(np.int64(1), n_scored)  # A broadcast array takes no memory.
            return cls(values, ones if counts is None else counts[:n_scored], missing)
        # With few ties, indexing the repeats takes less memory than indexing the starts.
        if counts is None and np.count_nonzero(changes) > n_scored * 0.9:
            repeats = np.flatnonzero(~changes)
            copies = np.ones(np.count_nonzero(changes) + 1, np.int64)
            np.add.at(copies, repeats - np.arange(len(repeats)), 1)
            return cls(values[np.append(True, changes)], copies, missing)
        starts = np.concatenate([[0], np.flatnonzero(changes) + 1])
        if counts is None:
            return cls(values[starts], np.diff(starts, append=n_scored), missing)
        return cls(values[starts], np.add.reduceat(counts[:n_scored], starts), missing)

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
            whole = cls.from_values(values if is_single else values.repeat(np.concatenate(counts)))
        else:
            whole = cls.from_values(values, np.concatenate(counts))
        return cls(whole.values, whole.counts, sum(part.missing for part in parts))

    @cached_property
    def scanned(self) -> Any:
        """The number of samples that have a score."""
        if self.are_single:
            return len(self.counts)
        return to_python_number(self.counts.sum())

    @property
    def total(self) -> Any:
        return self.scanned + self.missing

    @property
    def are_single(self) -> bool:
        """Whether `counts` is a broadcast 1, so that every score is known to occur once."""
        return self.counts.strides == (0,)

    def between(self, ends: Ints) -> Amounts:
        """Return the number of samples between each index in `ends` and the next."""
        sizes: Amounts = np.diff(ends)
        if not self.are_single and (filled := sizes > 0).any():
            sizes = sizes.astype(self.counts.dtype)
            sizes[filled] = np.add.reduceat(self.counts[: ends[-1]], ends[:-1][filled])
        return sizes

    def at_least(self, threshold: float) -> Any:
        """Return the number of samples that score at or above `threshold`."""
        # Compare in the scores' own dtype, as NumPy does, so that a float32 0.7 is not below 0.7.
        with np.errstate(over="ignore"):
            start = np.searchsorted(self.values, self.values.dtype.type(threshold))
        return to_python_number(self.counts[start:].sum())

    def find_index_exceeding(self, allowed: float) -> int:
        """Return the highest index at which the count from the top exceeds `allowed`, or -1."""
        # Integer counts are at least 1, which bounds the search.
        is_whole = self.counts.dtype.kind == "i"
        top = self.counts[::-1][: int(allowed) + 1 if is_whole else None]
        return len(self.counts) - 1 - int(np.searchsorted(top.cumsum(), allowed, side="right"))

    def finite(self) -> "Scores":
        is_finite = np.isfinite(self.values)
        return Scores(self.values[is_finite], self.counts[is_finite])

    def quantile(self, share: float) -> float:
        """Return the lowest score with at least this share of the scored samples at or below it."""
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.scanned)])

    def above(self, score: Any) -> Any:
        """Return the number of samples that score strictly above `score`."""
        return to_python_number(
            self.counts[np.searchsorted(self.values, score, side="right") :].sum()
        )

    def __len__(self) -> int:
        return len(self.values)

    def __neg__(self) -> "Scores":
        return Scores(-self.values[::-1], self.counts[::-1], self.missing)
