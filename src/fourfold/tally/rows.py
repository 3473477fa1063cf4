"""One filter's rows as columns of numbers, and how identical rows are merged."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fourfold.tally.class_matrix import ClassMatrix


class Rounding(NamedTuple):
    """Toward ham, so that a threshold of so many decimals flags exactly what it did before."""

    decimals: int
    sign: int  # 1 where high scores mean spam, and -1 where low ones do

    @classmethod
    def of(cls, decimals: int | None, sign: int) -> "Rounding | None":
        return None if decimals is None else cls(decimals, sign)

    def apply(self, score: Any, where: Callable[[Any, Any, Any], Any]) -> Any:
        """For an array or an engine's expression alike, given its form of `numpy.where`."""
        # Not floor(score * 100): 0.29 * 100 is below 29.
        near = score.round(self.decimals)
        next_lower = (near - self.sign * 10.0**-self.decimals).round(self.decimals)
        return where(near * self.sign > score * self.sign, next_lower, near)


Label = str | None  # as the user wrote it; None is an empty cell
Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Amounts = NDArray[Any]  # whole counts, or sums of weights
Mask = NDArray[np.bool_]

_MOST_DENSE_CELLS = 1 << 22
CACHE_SIZED = 1 << 16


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
        seen = np.flatnonzero(np.bincount(self.codes, minlength=1))
        return list(dict.fromkeys(self.labels[code] for code in seen))

    def lookup(self, meaning: Callable[[Label], int]) -> Ints:
        """A number for each row, worked out once for each label."""
        return np.array([meaning(label) for label in self.labels], np.int64).take(self.codes)

    def renamed(self, rename: Callable[[Label], Label]) -> "Categorical":
        """The column under new labels, those that now agree made one."""
        names = [rename(label) for label in self.labels]
        code_of = {name: code for code, name in enumerate(dict.fromkeys(names))}
        return Categorical(
            tuple(code_of), np.array([code_of[n] for n in names], np.intp)[self.codes]
        )

    def __add__(self, other: "Categorical") -> "Categorical":
        codes = np.concatenate([self.codes, other.codes.astype(np.intp) + len(self.labels)])
        return Categorical(self.labels + other.labels, codes).renamed(lambda label: label)


@dataclass(frozen=True)
class Rows:
    """Labels by their role ("truth", "verdict", ...), and perhaps a score, for each row.

    A score is NaN where there is none. Without `counts`, each row is one message.
    A `weight` is how many messages each of those stands for. A `wide` "score" has one for each
    class, and a wide "truth" and "verdict" are sets of labels. `hits` are the rules that hit.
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
        """How many messages each row stands for."""
        if self.weight is None:
            return self.copies
        return self.copies * self.weight

    @property
    def is_plain(self) -> bool:
        return self.weight is None and not self.labels.keys() & {"stratum", "cluster"}

    def take(self, rows: Mask | Ints | slice) -> Self:
        return type(self)(
            {role: column.take(rows) for role, column in self.labels.items()},
            None if self.score is None else self.score[rows],
            None if self.counts is None else self.counts[rows],
            None if self.weight is None else self.weight[rows],
            {role: each.take(rows) for role, each in self.wide.items()},
            self.hits and self.hits.take(rows),
        )

    def rescored(self, changes: Mapping[str, float]) -> "Rows":
        """Without the hits, and with each rule's change added to the score of those it hit."""
        assert self.score is not None and self.hits
        shift = self.hits.values @ np.array([changes.get(r, 0.0) for r in self.hits.labels], float)
        score = _as_written(self.score)
        # In binary, 0.7 + 0.1 would stay below a threshold of 0.8.
        moved = np.where(abs(score) < 1e6, (score + shift).round(9), score + shift)
        return replace(self, score=np.where(shift == 0, score, moved), hits=None)

    def split(self, role: str) -> Iterator[tuple[Label, Self]]:
        """The rows under each label of one column."""
        column = self.labels[role]
        order = np.argsort(column.codes, kind="stable")
        sizes = np.bincount(column.codes, minlength=len(column.labels))
        for label, rows in zip(column.labels, np.split(order, sizes.cumsum()[:-1]), strict=True):
            if len(rows):
                yield label, self.take(rows)

    def distinct(self, roles: Sequence[str]) -> "Rows":
        """The distinct combinations of some label columns, with their counts."""
        columns = [self.labels[role] for role in roles]
        shape = [len(column.labels) for column in columns]
        if math.prod(shape) <= _MOST_DENSE_CELLS:
            totals = _count_dense(columns, shape, self.counts)
            keys = np.flatnonzero(totals)
            totals = totals[keys]
        else:
            keys, inverse = np.unique(_keys(columns, shape, slice(None)), return_inverse=True)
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
            {role: each + other.wide[role] for role, each in self.wide.items()},
            self.hits and other.hits and self.hits + other.hits,
        )


def _as_written(scores: Floats) -> Floats:
    """In 64 bits. A 32-bit 0.7 becomes 0.7, and so stays on its side of a threshold."""
    if scores.dtype != np.float32:
        return scores
    return scores.astype(str).astype(float)


def concatenate_scores(parts: Sequence[Floats]) -> Floats:
    if all(part.dtype == np.float32 for part in parts if len(part)):
        return np.concatenate(parts, dtype=np.float32)
    return np.concatenate(list(map(_as_written, parts)))


def chunk_slices(length: int) -> Iterator[slice]:
    """Work on these stays in the processor's cache, and takes no memory to speak of."""
    return (slice(at, at + CACHE_SIZED) for at in range(0, length, CACHE_SIZED))


def to_python_number(total: Any) -> Any:
    """A count or a sum of weights as a Python number: an int wherever it is whole."""
    return int(total) if total % 1 == 0 else float(total)


def sum_by(index: NDArray[np.integer[Any]], counts: Amounts, size: int) -> Amounts:
    """Like a weighted `bincount`, but exact: that one adds in floats."""
    totals = np.zeros(size, np.result_type(counts, np.int64))
    np.add.at(totals, index, counts)
    return totals


def _keys(columns: list[Categorical], shape: list[int], rows: slice) -> Ints:
    keys = columns[0].codes[rows].astype(np.int64)
    for column, size in zip(columns[1:], shape[1:], strict=True):
        keys *= size
        keys += column.codes[rows]
    return keys


def _count_dense(columns: list[Categorical], shape: list[int], counts: Ints | None) -> Ints:
    size, length = math.prod(shape), len(columns[0].codes)
    if counts is not None:
        return sum_by(_keys(columns, shape, slice(None)), counts, size)
    if shape == [2]:
        ones = np.count_nonzero(columns[0].codes)
        return np.array([length - ones, ones])
    if shape == [2, 2]:
        return _count_two_by_two(columns[0], columns[1])
    step = max(CACHE_SIZED, 4 * size)
    totals = np.zeros(size, np.int64)
    for start in range(0, length, step):
        totals += np.bincount(_keys(columns, shape, slice(start, start + step)), minlength=size)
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


class GroupKey(str):
    """A group's name, such as "spain / phone", that still knows its parts."""

    parts: tuple[str, ...]

    @classmethod
    def of(cls, parts: Iterable[str]) -> Self:
        parts = tuple(parts)
        # So that no two groups have one name.
        unclear = (not part or "/" in part or part.startswith('"') for part in parts)
        shown = (
            json.dumps(p, ensure_ascii=False) if q else p
            for p, q in zip(parts, unclear, strict=True)
        )
        name = cls(" / ".join(shown))
        name.parts = parts
        return name


def cross_columns(columns: Sequence[Categorical], spelled: Callable[[Label], str]) -> Categorical:
    """A label for each combination that occurs."""
    if len(columns) == 1:
        return columns[0]
    codes = np.zeros(len(columns[0].codes), np.intp)
    for column in columns:
        keys = codes * len(column.labels) + column.codes
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    parts = ([spelled(c.labels[code]) for code in c.codes[firsts].tolist()] for c in columns)
    return Categorical(tuple(map(GroupKey.of, zip(*parts, strict=True))), codes).renamed(
        lambda name: name
    )
