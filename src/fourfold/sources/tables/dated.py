"""The rows of a table that fall in a period."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from fourfold.errors import Note, format_option
from fourfold.sources.dates import map_to_periods
from fourfold.sources.period import Period
from fourfold.sources.tables.columns import find_date_column
from fourfold.sources.tables.counting import ROWS
from fourfold.sources.tables.table import LazyTable


def filter_by_period(
    tables: Sequence[LazyTable], period: Period, order: str | None
) -> tuple[list[LazyTable], list[Note]]:
    shorter, kept, outside, undated = [], 0, 0, 0
    for table in tables:
        column = find_date_column(table.header, format_option("since" if period.since else "until"))
        found = table.distinct({"day": column}, ["day"])
        counts = dict(found.select(pl.col("day").cast(pl.String), ROWS).iter_rows())
        days = map_to_periods(counts, "day", order, partial(table.locate, column))
        inside = [text for text in counts if period.holds(days[text])]
        shorter.append(table.on_days(column, inside))
        kept += sum(counts[text] for text in inside)
        undated += sum(count for text, count in counts.items() if not days[text])
        outside += sum(counts.values())
    place = ", ".join(table.name for table in tables)
    return shorter, list(period.notes(kept, outside - kept - undated, undated, place))
