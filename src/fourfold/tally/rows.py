"""Columnar storage for one classifier's rows, and the merging of identical rows."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fourfold.tally.class_matrix import ClassMatrix


class Rounding(NamedTuple):
    """Rounding of scores towards the negative class.

    Any threshold with at most `decimals` decimals flags the same rows before and after.
    """

    decimals: int
    sign: int  # 1 where high scores mean spam, and -1 where low ones do

    @classmethod
    def from_decimals(cls, decimals: int | None, sign: int) -> "Rounding | None":
        return None if decimals is None else cls(decimals, sign)

    def apply(self, score: Any, where: Callable[[Any, Any, Any], Any]) -> Any:
        """Round a NumPy array or a dataframe expression, given its version of `numpy.where`."""
        # floor(score * 100) would be wrong, because 0.29 * 100 is below 29 in floating point.
        with np.errstate(over="ignore"):
            nearest = score.round(self.decimals)
            next_lower = (nearest - self.sign * 10.0**-self.decimals).round(self.decimals)
        rounded = where(nearest * self.sign > score * self.sign, next_lower, nearest)
        return where((score > 1e16) | (score < -1e16), score, rounded)  # These have no decimals.


Label = str | None  # as the user wrote it; None is an empty cell
Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Amounts = NDArray[Any]  # whole counts, or sums of weights
Mask = NDArray[np.bool_]

# Rows that are clustered by default keep their domains in this role, since a class with too few of
# them may have enough once more rows are added.
DOMAIN_ROLE, MIN_CLUSTERS = "domain", 10
RUN_ROLES = ("replicate", "fold")  # Together they say in which run of an experiment a row arose.
ITEM_ROLE = "item"  # the id that an item has in every run
VOTES_ROLE = "votes"  # the labels that several annotators gave, of which the truth is the majority
DESIGN_ROLES = ("stratum", "cluster", *RUN_ROLES)
_MOST_DENSE_CELLS = 1 << 22  # More combinations of labels are counted by sorting, not in a table.
CACHE_SIZED = 1 << 16  # A chunk of so many numbers stays in the CPU's cache.


@dataclass(frozen=True)
class Categorical:
    """A column of labels: each row holds an index into `labels`, some of which may be unused."""

    labels: tuple[Label, ...]
    codes: NDArray[np.integer[Any]]

    def take(self, rows: NDArray[Any] | slice) -> "Categorical":
        return Categorical(self.labels, self.codes[rows])

    def __deepcopy__(self, _: object) -> "Categorical":
        return Categorical(self.labels, self.codes.copy())

    def used(self) -> list[Label]:
        """Return the distinct labels that occur in at least one row."""
        seen = np.flatnonzero(np.bincount(self.codes, minlength=1))
        return list(dict.fromkeys(self.labels[code] for code in seen))

    def lookup(self, meaning: Callable[[Label], int]) -> Ints:
        """Map each row to an integer, calling `meaning` only once per label."""
        return np.array([meaning(label) for label in self.labels], np.int64).take(self.codes)

    def renamed(self, rename: Callable[[Label], Label]) -> "Categorical":
        """Return the column with its labels renamed, merging those that become equal."""
        names = [rename(label) for label in self.labels]
        code_of = {name: code for code, name in enumerate(dict.fromkeys(names))}
        return Categorical(
            tuple(code_of), np.array([code_of[n] for n in names], np.intp)[self.codes]
        )

    def merge_equal_labels(self) -> "Categorical":
        """Return the column with one code for each distinct label."""
        return self.renamed(lambda label: label)

    def replaced_by(self, other: "Categorical", rows: Mask) -> "Categorical":
        """Return the column with another's labels in some rows."""
        codes = np.where(rows, other.codes.astype(np.intp) + len(self.labels), self.codes)
        return Categorical(self.labels + other.labels, codes).merge_equal_labels()

    def __add__(self, other: "Categorical") -> "Categorical":
        codes = np.concatenate([self.codes, other.codes.astype(np.intp) + len(self.labels)])
        return Categorical(self.labels + other.labels, codes).merge_equal_labels()


@dataclass(frozen=True)
class Rows:
    """A table of label columns, keyed by role ("truth", "verdict", ...), and optional scores.

    A missing score is NaN. `counts` holds frequency weights, which default to 1, and `weight` holds
    sampling weights. In `wide`, "score" holds per-class scores, and "truth" and "verdict" hold
    multilabel indicators. `hits` marks the filter rules that matched each row.
    """

    labels: Mapping[str, Categorical]
    score: Floats | None = None
    counts: Ints | None = None
    weight: Floats | None = None
    wide: Mapping[str, ClassMatrix] = field(default_factory=dict)
    hits: ClassMatrix | None = None

    def __len__(self) -> int:
        return len(self.labels["truth"].codes)

    @property
    def copies(self) -> Ints:
        if self.counts is not None:
            return self.counts
        return np.ones(len(self), np.int64)

    @property
    def mass(self) -> Amounts:
        """The number of samples that each row represents: its count times its weight."""
        if self.weight is None:
            return self.copies
        return self.copies * self.weight

    @property
    def is_plain(self) -> bool:
        """Whether the rows have no weights, strata, clusters or runs."""
        return self.weight is None and not self.labels.keys() & DESIGN_ROLES

    def without(self, role: str) -> Self:
        return replace(self, labels={r: column for r, column in self.labels.items() if r != role})

    def with_clusters(self) -> Self:
        """Return the rows with a cluster column, which is empty if they had none."""
        none = Categorical((None,), np.zeros(len(self), np.intp))
        return replace(self, labels={"cluster": none, **self.labels})

    def take(self, rows: Mask | Ints | slice) -> Self:
        return type(self)(
            {role: column.take(rows) for role, column in self.labels.items()},
            None if self.score is None else self.score[rows],
            None if self.counts is None else self.counts[rows],
            None if self.weight is None else self.weight[rows],
            {role: matrix.take(rows) for role, matrix in self.wide.items()},
            self.hits and self.hits.take(rows),
        )

    def rescored(self, changes: Mapping[str, float]) -> "Rows":
        """Return the rows without `hits`, adding each rule's change to the scores that it hit."""
        assert self.score is not None and self.hits
        shift = self.hits.values @ np.array([changes.get(r, 0.0) for r in self.hits.labels], float)
        score = _widen_scores(self.score)
        # In binary, 0.7 + 0.1 would stay below a threshold of 0.8.
        moved = np.where(abs(score) < 1e6, (score + shift).round(9), score + shift)
        return replace(self, score=np.where(shift == 0, score, moved), hits=None)

    def split(self, role: str) -> Iterator[tuple[Label, Self]]:
        """Yield each label of one column, with the rows that have it."""
        column = self.labels[role]
        order = np.argsort(column.codes, kind="stable")
        sizes = np.bincount(column.codes, minlength=len(column.labels))
        for label, rows in zip(column.labels, np.split(order, sizes.cumsum()[:-1]), strict=True):
            if len(rows):
                yield label, self.take(rows)

    def distinct(self, roles: Sequence[str]) -> "Rows":
        """Return the distinct combinations of some label columns, with their counts."""
        columns = [self.labels[role] for role in roles]
        shape = [len(column.labels) for column in columns]
        if math.prod(shape) <= _MOST_DENSE_CELLS:
            totals = _count_dense(columns, shape, self.counts)
            keys = np.flatnonzero(totals)
            totals = totals[keys]
        else:
            keys, inverse = np.unique(
                _combine_codes(columns, shape, slice(None)), return_inverse=True
            )
            totals = sum_by(inverse, self.copies, len(keys))
        codes = np.unravel_index(keys, shape)
        merged = zip(roles, columns, codes, strict=True)
        return Rows(
            {role: Categorical(col.labels, code) for role, col, code in merged}, None, totals
        )

    def __add__(self, other: "Rows") -> "Rows":
        scores = [rows.score for rows in (self, other) if rows.score is not None]
        weights = [rows.weight for rows in (self, other) if rows.weight is not None]
        return Rows(
            {role: column + other.labels[role] for role, column in self.labels.items()},
            concatenate_scores(scores) if scores else None,
            np.concatenate([self.copies, other.copies]),
            np.concatenate(weights) if weights else None,
            {role: matrix + other.wide[role] for role, matrix in self.wide.items()},
            self.hits and other.hits and self.hits + other.hits,
        )


def _widen_scores(scores: Floats) -> Floats:
    """Widen float32 through its decimal form, so that 0.7 stays on its side of a threshold."""
    if scores.dtype != np.float32:
        return scores
    return scores.astype(str).astype(float)


def concatenate_scores(parts: Sequence[Floats]) -> Floats:
    """Concatenate scores, keeping float32 only if every non-empty part has that dtype."""
    if all(part.dtype == np.float32 for part in parts if len(part)):
        return np.concatenate(parts, dtype=np.float32)
    return np.concatenate(list(map(_widen_scores, parts)))


def chunk_slices(length: int) -> Iterator[slice]:
    """Return slices that cover `length` in chunks small enough for the CPU cache."""
    return (slice(at, at + CACHE_SIZED) for at in range(0, length, CACHE_SIZED))


def to_python_number(total: Any) -> Any:
    """Convert a NumPy total to an int if it is whole, and otherwise to a float."""
    return int(total) if total % 1 == 0 else float(total)


def sum_by(index: NDArray[np.integer[Any]], counts: Amounts, size: int) -> Amounts:
    """Sum `counts` by `index`. Unlike a weighted `bincount`, this keeps integers exact."""
    totals = np.zeros(size, np.result_type(counts, np.int64))
    np.add.at(totals, index, counts)
    return totals


def _combine_codes(columns: list[Categorical], shape: list[int], rows: slice) -> Ints:
    keys = columns[0].codes[rows].astype(np.int64)
    for column, size in zip(columns[1:], shape[1:], strict=True):
        keys *= size
        keys += column.codes[rows]
    return keys


def _count_dense(columns: list[Categorical], shape: list[int], counts: Ints | None) -> Ints:
    size, length = math.prod(shape), len(columns[0].codes)
    if counts is not None:
        return sum_by(_combine_codes(columns, shape, slice(None)), counts, size)
    if shape == [2]:
        ones = np.count_nonzero(columns[0].codes)
        return np.array([length - ones, ones])
    if shape == [2, 2]:
        return _count_two_by_two(columns[0], columns[1])
    step = max(CACHE_SIZED, 4 * size)
    totals = np.zeros(size, np.int64)
    for start in range(0, length, step):
        totals += np.bincount(
            _combine_codes(columns, shape, slice(start, start + step)), minlength=size
        )
    return totals


def _count_two_by_two(row: Categorical, column: Categorical) -> Ints:
    in_row = in_column = both = 0
    step = 4 * CACHE_SIZED
    for start in range(0, len(row.codes), step):
        first, second = row.codes[start : start + step], column.codes[start : start + step]
        in_row += int(np.count_nonzero(first))
        in_column += int(np.count_nonzero(second))
        both += int(np.count_nonzero(first & second))
    neither = len(row.codes) - in_row - in_column + both
    return np.array([neither, in_column - both, in_row - both, both])


def _quote_if_ambiguous(part: str) -> str:
    """Quote a part of a group's name wherever two groups could otherwise share that name."""
    if not part or "/" in part or part.startswith('"'):
        return json.dumps(part, ensure_ascii=False)
    return part


class GroupKey(str):
    """A group's display name, such as "spain / phone", which also keeps its parts."""

    parts: tuple[str, ...]

    @classmethod
    def from_parts(cls, parts: Iterable[str]) -> Self:
        parts = tuple(parts)
        name = cls(" / ".join(map(_quote_if_ambiguous, parts)))
        name.parts = parts
        return name


def cross_columns(columns: Sequence[Categorical], spelled: Callable[[Label], str]) -> Categorical:
    """Return a column with one label for each combination of labels that occurs."""
    if len(columns) == 1:
        return columns[0]
    codes = np.zeros(len(columns[0].codes), np.intp)
    for column in columns:
        keys = codes * len(column.labels) + column.codes
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    parts = ([spelled(c.labels[code]) for code in c.codes[firsts].tolist()] for c in columns)
    names = tuple(map(GroupKey.from_parts, zip(*parts, strict=True)))
    return Categorical(names, codes).merge_equal_labels()
