"""Lazy tables, and streaming aggregation of their rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import polars as pl

from fourfold.errors import InputError, Note, quote
from fourfold.options.capabilities import Capabilities
from fourfold.sources.arrays.values import list_ordered_categories
from fourfold.sources.dates import TIME_OF_DAY
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.cells import cast_plain_numbers
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.names import KEY_NAMES, normalize_name
from fourfold.tally.rows import Rounding

COUNT_COLUMN = "fourfold_rows"  # the column that counts the rows behind each one
MIN_BUFFER_ROWS = 250_000  # how many rows may be buffered before a merge
# The buffer grows by these factors, which keeps the total work linear in the number of rows.
_GROWTH_AFTER_SKIPPED_MERGE = 3
_BUFFER_PER_MERGED_ROW = 6
_LARGE_BUFFER_ROWS = 1_000_000  # Past this, the buffer is only twice the merged rows.


def merge_duplicate_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct rows, with their counts in the column `COUNT_COLUMN`."""
    count = pl.col(COUNT_COLUMN).sum() if COUNT_COLUMN in rows else pl.len().cast(pl.Int64)
    query = rows.lazy().group_by(pl.exclude(COUNT_COLUMN)).agg(count.alias(COUNT_COLUMN))
    return query.collect(engine="streaming")


def _may_repeat(rows: pl.DataFrame) -> bool:
    """Estimate whether merging would shrink the rows, at a tenth of the cost of merging."""
    varied = (column for column in rows if column.dtype in (pl.Float32, pl.Float64, pl.String))
    return all(cast(int, column.approx_n_unique()) <= len(rows) / 2 for column in varied)


class RowCounter:
    """A streaming counter of rows, whose memory is a small multiple of the distinct rows."""

    def __init__(self, must_merge: bool = False) -> None:
        self._must_merge, self._max_waiting = must_merge, MIN_BUFFER_ROWS
        self._merge_helped = False  # the last merge halved its rows, so the next needs no probe
        self._counted: list[pl.DataFrame] = []  # one or none
        self._unmerged: list[pl.DataFrame] = []
        self._waiting = 0

    def add(self, chunk: pl.DataFrame) -> None:
        if self._waiting > self._max_waiting:
            self._maybe_merge(force=self._must_merge)
        self._unmerged.append(chunk)
        self._waiting += len(chunk)

    def _maybe_merge(self, *, force: bool) -> None:
        rows = pl.concat(self._unmerged, rechunk=False)
        if force or self._merge_helped or _may_repeat(rows):
            ones = rows.with_columns(pl.lit(1, pl.Int64).alias(COUNT_COLUMN))
            counted = merge_duplicate_rows(pl.concat([*self._counted, ones]))
            self._merge_helped = len(counted) - sum(map(len, self._counted)) < len(rows) / 2
            self._counted, self._unmerged, self._waiting = [counted], [], 0
        merged = sum(map(len, self._counted))
        self._max_waiting = max(
            MIN_BUFFER_ROWS,
            _GROWTH_AFTER_SKIPPED_MERGE * self._waiting,
            min(_BUFFER_PER_MERGED_ROW * merged, max(_LARGE_BUFFER_ROWS, 2 * merged)),
        )

    def rows(self) -> pl.DataFrame:
        """Return the rows, with a `COUNT_COLUMN` column of counts if they were merged."""
        # Once any rows have counts, all must have them.
        self._maybe_merge(force=self._must_merge or bool(self._counted))
        if self._counted:
            return self._counted[0]
        return pl.concat(self._unmerged, rechunk=False)


Transform = Callable[[pl.LazyFrame], pl.LazyFrame]
_CHUNK_ROWS = 100_000


class ColumnHints(NamedTuple):
    """What some columns hold, so that they can be stored compactly."""

    labels: Collection[str] = ()  # with few values
    days: Collection[str] = ()  # dates, of which the time does not matter
    scores: Collection[str] = ()
    rounding: Rounding | None = None  # of the scores


def _strip_time(dates: pl.Expr) -> pl.Expr:
    return dates.cast(pl.String).str.replace(TIME_OF_DAY, " ")


def _round_scores(score: pl.Expr, dtype: pl.DataType, rounding: Rounding) -> pl.Expr:
    def round_number(number: pl.Expr) -> pl.Expr:
        result: pl.Expr = rounding.apply(number, lambda c, a, b: pl.when(c).then(a).otherwise(b))
        return result

    if dtype != pl.String:
        return round_number(score) if dtype.is_float() else score
    # Text that is not a plain number is kept, to be parsed or rejected later.
    return pl.coalesce(round_number(score.cast(pl.Float64, strict=False)).cast(pl.String), score)


def _swap_marks(rows: pl.LazyFrame, names: Collection[str]) -> pl.LazyFrame:
    """Turn decimal commas into points, and spoil any number that has a point already."""
    text = pl.selectors.by_name(*names) & pl.selectors.string()
    swapped = text.str.replace(",", ".", literal=True)
    return rows.with_columns(
        pl.when(~text.str.contains(".", literal=True).fill_null(False))
        .then(swapped)
        .otherwise(pl.lit("?!"))
    )


def _apply_hints(
    hints: ColumnHints, label_dtype: pl.DataType | None, rows: pl.LazyFrame
) -> pl.LazyFrame:
    columns = {}
    for name, dtype in rows.collect_schema().items():
        cell = _strip_time(pl.col(name)) if name in hints.days else pl.col(name)
        if name in hints.scores and hints.rounding:
            cell = _round_scores(cell, dtype, hints.rounding)
        elif name in hints.labels and label_dtype and dtype == pl.String:
            cell = cell.cast(label_dtype)
        columns[name] = cell
    return rows.select(**columns)


class LazyTable:
    """A table that is read only on demand, and that can locate a cell for an error message."""

    decimal_comma = False  # whether "1,234" is known to be a little over 1
    is_in_memory = False
    is_local = True  # false on a cluster, from which only aggregates are fetched
    paths: tuple[Path, ...] = ()
    available: Capabilities = frozenset()  # which reading options apply
    temp_file_owner: object = None  # a temporary copy, which must last for as long as the table

    notes: Sequence[Note] = ()  # on how the file was understood

    def __init__(self, name: str, frame: pl.LazyFrame, fields: Sequence[str] = ()) -> None:
        self.name = name
        self._frame = frame
        with self.convert_errors():
            self.header = Header(name, frame.collect_schema().names(), fields)

    def lazy(self, columns: Mapping[str, str]) -> pl.LazyFrame:
        """Select columns, given a mapping from new name to old.

        Selection is by position, because Polars can interpret a name as a regular expression.
        """
        position = self.header.positions
        return self._frame.select(pl.nth(position[old]).alias(new) for new, old in columns.items())

    def all_rows(self) -> pl.LazyFrame:
        """Select every column under its own name."""
        return self.lazy({name: name for name in self.header.names})

    def iter_chunks(
        self, columns: Mapping[str, str], numbers: Collection[str], transform: Transform
    ) -> Iterator[pl.DataFrame]:
        """Yield the columns in chunks, with `transform` applied.

        Text columns listed in `numbers` may be returned as numbers.
        """
        return transform(self.lazy(columns)).collect_batches(
            chunk_size=_CHUNK_ROWS, engine="streaming"
        )

    def count_distinct(
        self,
        columns: Mapping[str, str],
        subsets: Sequence[Sequence[str]],
        hints: ColumnHints,
        must_merge: bool = False,
    ) -> list[pl.DataFrame]:
        """Return a frame for each subset of the columns, from one pass over the table.

        Identical rows may be merged, and counted in `COUNT_COLUMN`. `must_merge` forces that.
        """
        if not subsets:
            return []
        # Categories save memory while streaming. A fresh set keeps this table's labels out of
        # Polars' global one.
        label_dtype = None if self.is_in_memory else pl.Categorical(pl.Categories.random())
        transform = partial(_apply_hints, hints, label_dtype)

        def read(
            numbers: Collection[str], *, has_commas: bool = False
        ) -> list[pl.DataFrame] | None:
            """Return the counts, or None if a cell in `numbers` is not a plain number."""
            counters = [RowCounter(must_merge) for _ in subsets]
            is_empty = True
            if has_commas:
                chunks = self.iter_chunks(
                    columns, (), lambda rows: transform(_swap_marks(rows, numbers))
                )
            else:
                chunks = self.iter_chunks(columns, numbers, transform)
            for chunk in chunks:
                parsed = cast_plain_numbers(chunk, numbers)
                if parsed is None:
                    return None
                is_empty = False
                for counter, subset in zip(counters, subsets, strict=True):
                    counter.add(parsed[subset])
            if is_empty:
                no_rows = transform(self.lazy(columns)).head(0).collect()
                return [merge_duplicate_rows(no_rows[subset]) for subset in subsets]
            return [counter.rows() for counter in counters]

        with self.convert_errors(), show_progress("Counting"):
            frames = read(numbers=hints.scores)
            if frames is None and self.decimal_comma:
                frames = read(numbers=hints.scores, has_commas=True)
            if frames is None:
                # Read the scores again as text, so that the column can be parsed as a whole.
                frames = read(numbers=())
        assert frames is not None
        return frames

    def distinct(self, columns: Mapping[str, str], days: Collection[str] = ()) -> pl.DataFrame:
        """Return the distinct rows with their counts, ignoring the time in `days` columns."""
        return self.count_distinct(
            columns, [list(columns)], ColumnHints(days=days), must_merge=True
        )[0]

    def repeats_values(self, column: str) -> bool:
        """Return whether any non-null value occurs twice in a column."""
        return bool((self.distinct({"cell": column}).drop_nulls()[COUNT_COLUMN] > 1).any())

    def filter_days(self, column: str, days: Sequence[str]) -> "LazyTable":
        """Return the rows dated on one of `days`, which are values from `distinct`."""
        rows = self.lazy({name: name for name in self.header.names if name.strip()})
        bare = [re.sub(TIME_OF_DAY, " ", day).strip() for day in days]
        dates = pl.nth(rows.collect_schema().names().index(column))
        return DerivedTable(self, rows.filter(_strip_time(dates).str.strip_chars().is_in(bare)))

    def read_head(self, rows: int) -> list[list[str]]:
        """Return the header and the first rows, as text."""
        names = self.header.names
        with self.convert_errors():
            cells = self.lazy({str(at): name for at, name in enumerate(names)}).head(rows).collect()
        return [list(names), *(["" if c is None else str(c) for c in row] for row in cells.rows())]

    def list_categories(self, column: str) -> tuple[str, ...]:
        """Return a column's values in their order, if its type gives them one."""
        return list_ordered_categories(self._frame.collect_schema()[column])

    def title(self, column: str) -> str:
        """Return the column's name as the user wrote it."""
        return column.strip()

    def locate(self, column: str, value: object) -> str:
        """Describe where `value` first occurs in a column. This reads the table again."""
        line = self.find_first_row(column, value)
        return f"{self.name}, {f'{line}, ' if line else ''}column {quote(column.strip())}"

    def find_first_row(self, column: str, value: object) -> str | None:
        """Return the first row or line with `value` in a column, such as "row 7", or None."""
        text = pl.col("cell").cast(pl.String)
        wanted = pl.Series([value]).cast(pl.String).item()
        rows = self.lazy({"cell": column}).with_row_index(offset=1)
        if rows.collect_schema()["cell"].is_nested():
            return None
        matches = (
            rows.filter(text.eq_missing(wanted) | (_strip_time(text) == pl.lit(wanted, pl.String)))
            .head(1)
            .collect()
        )
        return f"row {matches.item(0, 0):,}" if len(matches) else None

    @contextmanager
    def convert_errors(self) -> Iterator[None]:
        """Convert Polars errors raised in the block to `InputError`."""
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = f"the table cannot be read: {str(error).splitlines()[0].rstrip('.')}"
            raise InputError(
                cause, "Check that the file is complete, or save it again.", self.name
            ) from None


class InMemoryTable(LazyTable):
    """A table that is already in memory, and so is processed as a single chunk."""

    is_in_memory = True

    def iter_chunks(
        self, columns: Mapping[str, str], numbers: Collection[str], transform: Transform
    ) -> Iterator[pl.DataFrame]:
        yield transform(self.lazy(columns)).collect(engine="in-memory")


class DerivedTable(LazyTable):
    """A transformed table that locates errors in the original.

    `origins` maps each new or renamed column to its original table and name. The frame is an
    ordinary lazy query, whatever kind of table the original is.
    """

    def __init__(
        self,
        table: LazyTable,
        frame: pl.LazyFrame,
        origins: Mapping[str, tuple[LazyTable, str]] | None = None,
    ) -> None:
        super().__init__(table.name, frame, table.header.fields)
        self._table, self._origins = table, origins or {}
        self.paths, self.decimal_comma = table.paths, table.decimal_comma

    @classmethod
    def rename_columns(cls, table: LazyTable, names: Mapping[str, str]) -> "DerivedTable":
        """Rename columns, given a mapping from new name to old. Clashing columns are dropped."""
        taken = {*map(normalize_name, names), *map(normalize_name, names.values())}
        if "id" in names:
            taken.update(KEY_NAMES)  # A second key column would make the key ambiguous.
        kept = {name: name for name in table.header.names if normalize_name(name) not in taken}
        return cls(table, table.lazy({**kept, **names}), {n: (table, o) for n, o in names.items()})

    @classmethod
    def add_columns(cls, table: LazyTable, *columns: pl.Expr | pl.Series) -> "DerivedTable":
        """Add or replace columns. An expression may refer to the old ones by position."""
        return cls(table, table.all_rows().with_columns(columns))

    def _find_origin(self, column: str) -> tuple[LazyTable, str] | None:
        is_inherited = column in self._table.header.positions
        return self._origins.get(column, (self._table, column) if is_inherited else None)

    def list_categories(self, column: str) -> tuple[str, ...]:
        origin = self._find_origin(column)
        return origin[0].list_categories(origin[1]) if origin else ()

    def title(self, column: str) -> str:
        origin = self._find_origin(column)
        return origin[0].title(origin[1]) if origin else column

    def find_first_row(self, column: str, value: object) -> str | None:
        origin = self._find_origin(column)
        return origin[0].find_first_row(origin[1], value) if origin else None

    def locate(self, column: str, value: object) -> str:
        origin = self._find_origin(column)
        if origin:
            return origin[0].locate(origin[1], value)
        return super().locate(column, value)

    def read_head(self, rows: int) -> list[list[str]]:
        return self._table.read_head(rows)
