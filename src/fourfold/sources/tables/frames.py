"""Support for pandas, Arrow, DuckDB and Spark frames, through Narwhals."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.sources.arrays.values import list_ordered_categories
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.table import COUNT_COLUMN, ColumnHints, InMemoryTable, LazyTable

MOST_FETCHED = 10_000_000


class FrameTable(InMemoryTable):
    """A table backed by another library's frame. Lazy frames aggregate in their own engine."""

    def __init__(self, native: Any) -> None:
        self.name = "the frame"
        try:
            self._native: Any = nw.from_native(native)
        except TypeError:
            raise InputError(
                f"a {type(native).__name__} is not a table",
                "Give a file's name, or a pandas, Polars, Arrow, DuckDB or Spark frame.",
                format_option("data"),
            ) from None
        except nw.exceptions.DuplicateError:
            raise InputError("two columns have the same name", "Rename one.", self.name) from None
        self._columns = {str(name): name for name in self._native.collect_schema().names()}
        self.is_local = not self._native.implementation.is_spark_like()
        self.header = Header(self.name, list(self._columns))

    def _select(self, columns: Mapping[str, str]) -> Any:
        position = self.header.positions
        return self._native.select(nw.nth(position[old]).alias(new) for new, old in columns.items())

    def lazy(self, columns: Mapping[str, str]) -> pl.LazyFrame:
        if not self.is_local:
            raise InputError(
                "this needs individual rows, but only counts are fetched from a cluster",
                f"Give one wide frame and ask for no {format_option('mistakes')}, or "
                "collect a part yourself.",
                self.name,
            )
        return _to_polars(self._select(columns)).lazy()

    def list_categories(self, column: str) -> tuple[str, ...]:
        return list_ordered_categories(self._native.collect_schema()[self._columns[column]])

    def find_first_row(self, column: str, value: object) -> str | None:
        if not self.is_local:
            return None
        return super().find_first_row(column, value)

    def repeats_values(self, column: str) -> bool:
        if self.is_local:
            return super().repeats_values(column)
        sizes = self._select({"cell": column}).drop_nulls().group_by("cell").agg(nw.len())
        return bool(sizes.filter(nw.col("len") > 1).to_native().take(1))

    def filter_days(self, column: str, days: Sequence[str]) -> LazyTable:
        if self.is_local:
            return super().filter_days(column, days)
        dates = nw.col(self._columns[column])
        is_timed = self._native.collect_schema()[self._columns[column]] == nw.Datetime
        text = dates.dt.to_string("%Y-%m-%d") if is_timed else dates.cast(nw.String)
        return FrameTable(self._native.filter(text.is_in(days)).to_native())

    def count_distinct(
        self,
        columns: Mapping[str, str],
        subsets: Sequence[Sequence[str]],
        hints: ColumnHints,
        must_merge: bool = False,
    ) -> list[pl.DataFrame]:
        if isinstance(self._native, nw.DataFrame):
            return super().count_distinct(columns, subsets, hints, must_merge)
        return [
            self._count_in_engine({name: columns[name] for name in subset}, hints)
            for subset in subsets
        ]

    def _count_in_engine(self, columns: Mapping[str, str], hints: ColumnHints) -> pl.DataFrame:
        """Count distinct rows in the frame's engine, as the data may not fit in memory."""
        rows = self._select(columns)
        for name, dtype in rows.collect_schema().items():
            if dtype.is_nested():
                cause = f"this column holds {dtype}, not one value for each row"
                raise InputError(cause, "Choose another column.", f"column {columns[name]}")
            if name in hints.days and dtype == nw.Datetime:
                rows = rows.with_columns(nw.col(name).dt.to_string("%Y-%m-%d"))
            elif name in hints.scores and (rounding := hints.rounding) and dtype.is_float():
                rounded = rounding.apply(
                    nw.col(name), lambda c, a, b: nw.when(c).then(a).otherwise(b)
                )
                rows = rows.with_columns(rounded.cast(dtype).alias(name))
        grouped = rows.group_by(list(columns), drop_null_keys=False).agg(
            nw.len().alias(COUNT_COLUMN)
        )
        with show_progress("Counting"):
            if self.is_local:
                tally = _to_polars(grouped)
            else:
                tally = _fetch(grouped.to_native())
        return tally.cast({COUNT_COLUMN: pl.Int64})


def _fetch(grouped: Any) -> pl.DataFrame:
    """Collect a Spark frame, or raise if it is too large for the driver.

    It uses a single query, because serverless Spark does not allow caching.
    """
    rows = pl.DataFrame(grouped.limit(MOST_FETCHED + 1).toArrow())
    if len(rows) > MOST_FETCHED:
        raise InputError(
            f"the tally has more distinct rows than the {MOST_FETCHED:,} that can be fetched",
            f"Round the scores with {format_option('decimals')}.",
        )
    return rows


def _to_polars(frame: Any) -> pl.DataFrame:
    """Convert a Narwhals frame to Polars without requiring PyArrow."""
    if frame.implementation.is_duckdb():
        return pl.DataFrame(frame.to_native())
    if isinstance(frame, nw.LazyFrame):
        return pl.DataFrame(frame.collect(backend="polars").to_native())
    if not frame.implementation.is_pandas_like():
        return pl.DataFrame(frame.to_polars())
    return pl.DataFrame([_from_pandas(column) for column in frame.iter_columns()])


def _from_pandas(column: Any) -> pl.Series:
    is_null = column.is_null().to_numpy()
    if column.dtype.is_float() or (column.dtype in (nw.Boolean, nw.Int64) and not is_null.any()):
        return pl.Series(column.name, column.to_numpy(), nan_to_null=True)
    try:
        codes, values = column.to_native().factorize()
    except TypeError:  # Lists are not hashable.
        codes, values = np.arange(len(is_null)), column
    texts = pl.Series(column.name, [*map(str, values.to_list()), None], pl.String)
    return texts.gather(np.where(is_null, len(values), codes))
