"""A table that is not read until someone asks for its distinct rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.sources.columns import Header

ROWS = "fourfold_rows"  # the column that counts the rows behind each distinct one


class Table:
    decimal_comma = False  # whether "1,234" is known to be a little over 1
    paths: tuple[Path, ...] = ()
    keeps: object = None  # a temporary copy, which must last for as long as the table

    def __init__(self, name: str, frame: pl.LazyFrame) -> None:
        self.name = name
        self._frame = frame
        with self.reading():
            self.header = Header(name, frame.collect_schema().names())

    def lazy(self, columns: Mapping[str, str]) -> pl.LazyFrame:
        """Some columns under new names. By position, since a name can read as a pattern."""
        position = self.header.names.index
        return self._frame.select(pl.nth(position(old)).alias(new) for new, old in columns.items())

    def distinct(self, columns: Mapping[str, str]) -> pl.DataFrame:
        query = self.lazy(columns).group_by(list(columns)).agg(pl.len().cast(pl.Int64).alias(ROWS))
        with self.reading():
            return query.collect(engine="streaming")

    def locate(self, column: str, value: object) -> str:
        """The place of the first cell that holds a value. This reads the table again."""
        line = self.first_holding(column, value)
        return f"{self.name}, {f'{line}, ' if line else ''}column {quoted(column.strip())}"

    def first_holding(self, column: str, value: object) -> str | None:
        text = pl.col("cell").cast(pl.String)
        wanted = pl.Series([value]).cast(pl.String).item()
        rows = self.lazy({"cell": column}).with_row_index(offset=1)
        found = rows.filter(text.eq_missing(wanted)).head(1).collect()
        return f"row {found.item(0, 0):,}" if len(found) else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            cause = f"the table cannot be read: {str(error).splitlines()[0].rstrip('.')}"
            raise InputError(
                cause, "Check that it is whole, or save it again.", self.name
            ) from None
