"""Streaming output of tables."""

from typing import IO

import polars as pl
from polars import selectors as cs

from fourfold.sources.guards import FORMULA, PLAIN_NUMBER, SPELLED, escape_formula


def write_table(
    frame: pl.LazyFrame, file: IO[bytes], ending: str, *, for_people: bool = False
) -> None:
    """Stream `frame` to Parquet or, with formulas and control characters escaped, to CSV."""
    if ending == ".parquet":
        try:
            frame.sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # This is how Polars reports a full disk.
            raise OSError(str(error).rpartition(": ")[2]) from error
        return
    lists = cs.list()  # lists of rules
    frame = frame.with_columns(lists.cast(pl.List(pl.String)).list.join(" "))
    frame = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    text = pl.col(pl.String).str.replace_many(SPELLED)
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(PLAIN_NUMBER)
    frame = frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    frame = frame.rename({name: str(escape_formula(name)) for name in frame.collect_schema()})
    frame.sink_csv(file, include_bom=for_people)  # Excel needs the BOM to detect UTF-8.
