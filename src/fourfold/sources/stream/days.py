"""Turning a column of dates, in any spelling, into days."""

from datetime import date

import polars as pl

from fourfold.sources.dates import TIME_OF_DAY, map_to_periods


def parse_day_column(rows: pl.LazyFrame, order: str | None, place: str) -> pl.Expr:
    """Return an expression for the day in the column "date", which is null where it is empty."""
    if rows.collect_schema()["date"] == pl.Date:
        return pl.col("date")
    text = pl.col("date").cast(pl.String).str.replace(TIME_OF_DAY, " ")
    written = rows.select(text.drop_nulls().unique()).collect(engine="streaming").to_series()
    days = map_to_periods(written.to_list(), "day", order, lambda _: place)
    known = {cell: date.fromisoformat(day) for cell, day in days.items() if day}
    return text.replace_strict(known, default=None, return_dtype=pl.Date)
