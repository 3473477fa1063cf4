"""A table that is not read until someone asks for its distinct rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import polars as pl

from fourfold.errors import InputError, quote
from fourfold.options.capabilities import Capabilities
from fourfold.sources.dates import TIME_OF_DAY
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.cells import cast_plain_numbers
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.names import KEY_NAMES, normalize_name
from fourfold.tally.rows import Rounding

ROWS = "fourfold_rows"  # the column that counts the rows behind each one
FEW_ROWS = 250_000  # up to so many wait unmerged


def merge_duplicate_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """The distinct rows, each with its count."""
    count = pl.col(ROWS).sum() if ROWS in rows else pl.len().cast(pl.Int64)
    query = rows.lazy().group_by(pl.exclude(ROWS)).agg(count.alias(ROWS))
    return query.collect(engine="streaming")


def _may_repeat(rows: pl.DataFrame) -> bool:
    """A count of one column's values costs a tenth of a merge."""
    varied = (column for column in rows if column.dtype in (pl.Float32, pl.Float64, pl.String))
    return all(cast(int, column.approx_n_unique()) <= len(rows) / 2 for column in varied)


class RowCounter:
    """Takes a table piece by piece. It holds at most a few times its distinct rows."""

    def __init__(self, must_merge: bool = False) -> None:
        self._must_merge, self._room = must_merge, FEW_ROWS
        self._has_paid = False  # the last merge halved its rows, so the next needs no probe
        self._counted: list[pl.DataFrame] = []  # one or none
        self._single: list[pl.DataFrame] = []
        self._waiting = 0

    def add(self, piece: pl.DataFrame) -> None:
        if self._waiting > self._room:
            self._merge()
        self._single.append(piece)
        self._waiting += len(piece)

    def _merge(self) -> None:
        rows = pl.concat(self._single, rechunk=False)
        if self._must_merge or self._has_paid or _may_repeat(rows):
            ones = rows.with_columns(pl.lit(1, pl.Int64).alias(ROWS))
            counted = merge_duplicate_rows(pl.concat([*self._counted, ones]))
            self._has_paid = len(counted) - sum(map(len, self._counted)) < len(rows) / 2
            self._counted, self._single, self._waiting = [counted], [], 0
        self._room = max(FEW_ROWS, 3 * self._waiting, 6 * sum(map(len, self._counted)))

    def rows(self) -> pl.DataFrame:
        """With `ROWS`, unless each is one."""
        self._must_merge |= bool(self._counted)
        self._merge()
        if self._counted:
            return self._counted[0]
        return pl.concat(self._single, rechunk=False)


Shaping = Callable[[pl.LazyFrame], pl.LazyFrame]
_AT_ONCE = 100_000  # rows


class ColumnHints(NamedTuple):
    """What is known of some columns, so that they can be kept in little room."""

    labels: Collection[str] = ()  # with few values
    days: Collection[str] = ()  # dates, of which the time does not matter
    scores: Collection[str] = ()
    rounding: Rounding | None = None  # of the scores


def _without_time(dates: pl.Expr) -> pl.Expr:
    return dates.cast(pl.String).str.replace(TIME_OF_DAY, " ")


def _rounded(score: pl.Expr, dtype: pl.DataType, rounding: Rounding) -> pl.Expr:
    def rounded(number: pl.Expr) -> pl.Expr:
        made: pl.Expr = rounding.apply(number, lambda c, a, b: pl.when(c).then(a).otherwise(b))
        return made

    if dtype != pl.String:
        return rounded(score) if dtype.is_float() else score
    # What is no plain number stays as it is, to be understood or refused later.
    return pl.coalesce(rounded(score.cast(pl.Float64, strict=False)).cast(pl.String), score)


def _shaped(kinds: ColumnHints, coding: pl.DataType | None, rows: pl.LazyFrame) -> pl.LazyFrame:
    made = {}
    for name, dtype in rows.collect_schema().items():
        cell = _without_time(pl.col(name)) if name in kinds.days else pl.col(name)
        if name in kinds.scores and kinds.rounding:
            cell = _rounded(cell, dtype, kinds.rounding)
        elif name in kinds.labels and coding and dtype == pl.String:
            cell = cell.cast(coding)
        made[name] = cell
    return rows.select(**made)


class LazyTable:
    decimal_comma = False  # whether "1,234" is known to be a little over 1
    is_in_memory = False
    is_local = True  # as against on a cluster, from where no rows are fetched
    paths: tuple[Path, ...] = ()
    available: Capabilities = frozenset()  # what options of reading apply to it
    keeps: object = None  # a temporary copy, which must last for as long as the table

    def __init__(self, name: str, frame: pl.LazyFrame) -> None:
        self.name = name
        self._frame = frame
        with self.reading():
            self.header = Header(name, frame.collect_schema().names())

    def lazy(self, columns: Mapping[str, str]) -> pl.LazyFrame:
        """Some columns under new names. By position, since a name can read as a pattern."""
        position = self.header.positions
        return self._frame.select(pl.nth(position[old]).alias(new) for new, old in columns.items())

    def pieces(
        self, columns: Mapping[str, str], numbers: Collection[str], shape: Shaping
    ) -> Iterator[pl.DataFrame]:
        """`lazy`, shaped, and a piece at a time. Text among the `numbers` may come as numbers."""
        return shape(self.lazy(columns)).collect_batches(chunk_size=_AT_ONCE, engine="streaming")

    def counted(
        self,
        columns: Mapping[str, str],
        subsets: Sequence[Sequence[str]],
        kinds: ColumnHints,
        must_merge: bool = False,
    ) -> list[pl.DataFrame]:
        """From one reading, the rows in each subset of the columns. Identical ones may be one."""
        if self.is_in_memory:
            coding = None
        else:
            coding = pl.Categorical(pl.Categories.random())

        def read(numbers: Collection[str]) -> list[pl.DataFrame] | None:
            heaps, shape = (
                [RowCounter(must_merge) for _ in subsets],
                partial(_shaped, kinds, coding),
            )
            piece = None
            for each in self.pieces(columns, numbers, shape):
                piece = cast_plain_numbers(each, numbers)
                if piece is None:
                    return None
                for heap, subset in zip(heaps, subsets, strict=True):
                    heap.add(piece[subset])
            if piece is None:
                return [
                    merge_duplicate_rows(shape(self.lazy(columns)).head(0).collect()[s])
                    for s in subsets
                ]
            return [heap.rows() for heap in heaps]

        with self.reading(), show_progress("Counting"):
            # Scores that are written in any other way are understood, or refused, as a whole.
            return read(kinds.scores) or read(()) or []

    def distinct(self, columns: Mapping[str, str], days: Collection[str] = ()) -> pl.DataFrame:
        return self.counted(columns, [list(columns)], ColumnHints(days=days), must_merge=True)[0]

    def repeats_values(self, column: str) -> bool:
        """Whether any value of a column stands twice."""
        return bool((self.distinct({"cell": column}).drop_nulls()[ROWS] > 1).any())

    def on_days(self, column: str, days: Sequence[str]) -> "LazyTable":
        """The rows whose date is one of these, as `distinct` cuts it down to its day."""
        rows = self.lazy({name: name for name in self.header.names if name.strip()})
        bare = [re.sub(TIME_OF_DAY, " ", day).strip() for day in days]
        dates = pl.nth(rows.collect_schema().names().index(column))
        return DerivedTable(self, rows.filter(_without_time(dates).str.strip_chars().is_in(bare)))

    def top(self, rows: int) -> list[list[str]]:
        """The first rows as they stand in the file, the header among them."""
        names = self.header.names
        with self.reading():
            cells = self.lazy({str(at): name for at, name in enumerate(names)}).head(rows).collect()
        return [list(names), *(["" if c is None else str(c) for c in row] for row in cells.rows())]

    def title(self, column: str) -> str:
        """What the user calls a column."""
        return column.strip()

    def locate(self, column: str, value: object) -> str:
        """The place of the first cell that holds a value. This reads the table again."""
        line = self.first_holding(column, value)
        return f"{self.name}, {f'{line}, ' if line else ''}column {quote(column.strip())}"

    def first_holding(self, column: str, value: object) -> str | None:
        text = pl.col("cell").cast(pl.String)
        wanted = pl.Series([value]).cast(pl.String).item()
        rows = self.lazy({"cell": column}).with_row_index(offset=1)
        if rows.collect_schema()["cell"].is_nested():
            return None
        found = (
            rows.filter(
                text.eq_missing(wanted) | (_without_time(text) == pl.lit(wanted, pl.String))
            )
            .head(1)
            .collect()
        )
        return f"row {found.item(0, 0):,}" if len(found) else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = f"the table cannot be read: {str(error).splitlines()[0].rstrip('.')}"
            raise InputError(
                cause, "Check that it is whole, or save it again.", self.name
            ) from None


class InMemoryTable(LazyTable):
    """One whose columns are in memory already, so that nothing is saved by cutting it up."""

    is_in_memory = True

    def pieces(
        self, columns: Mapping[str, str], numbers: Collection[str], shape: Shaping
    ) -> Iterator[pl.DataFrame]:
        yield shape(self.lazy(columns)).collect(engine="in-memory")


class DerivedTable(LazyTable):
    """Another table, changed. `homes` has the columns that are not there under the same name."""

    def __init__(
        self,
        table: LazyTable,
        frame: pl.LazyFrame,
        homes: Mapping[str, tuple[LazyTable, str]] | None = None,
    ) -> None:
        super().__init__(table.name, frame)
        self._table, self._homes = table, homes or {}
        self.paths, self.decimal_comma = table.paths, table.decimal_comma

    @classmethod
    def renaming(cls, table: LazyTable, names: Mapping[str, str]) -> "DerivedTable":
        """`names` has the old name for each new one. Other columns of a new name are dropped."""
        taken = {*map(normalize_name, names), *map(normalize_name, names.values())}
        taken |= {*KEY_NAMES} if KEY_NAMES[0] in names else set()  # or they would be its rivals
        kept = {name: name for name in table.header.names if normalize_name(name) not in taken}
        return cls(table, table.lazy({**kept, **names}), {n: (table, o) for n, o in names.items()})

    def _home(self, column: str) -> tuple[LazyTable, str] | None:
        is_inherited = column in self._table.header.positions
        return self._homes.get(column, (self._table, column) if is_inherited else None)

    def title(self, column: str) -> str:
        home = self._home(column)
        return home[0].title(home[1]) if home else column

    def first_holding(self, column: str, value: object) -> str | None:
        home = self._home(column)
        return home[0].first_holding(home[1], value) if home else None

    def locate(self, column: str, value: object) -> str:
        home = self._home(column)
        if home:
            return home[0].locate(home[1], value)
        return super().locate(column, value)

    def top(self, rows: int) -> list[list[str]]:
        return self._table.top(rows)
