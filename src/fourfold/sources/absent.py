"""Labelled messages that are missing from the results.

They count as unscanned, because otherwise a filter could score better by omitting hard cases.
"""

import polars as pl

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.options.parsers import as_list
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER, STRATUM_COLUMN, WEIGHT_COLUMN
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.design_columns import STRATA, WEIGHTS
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.repeats import MODEL_COLUMN_NAMES


def counts_absent(plan: ReadPlan) -> bool:
    """Return whether labelled messages with no prediction count as unscanned."""
    return plan.is_measuring and plan.unscanned_as != "drop"


def _refuse_unknown_design(header: Header, absent: pl.DataFrame, plan: ReadPlan) -> None:
    default_names = (WEIGHT_COLUMN, STRATUM_COLUMN, *WEIGHTS.plain, *STRATA.plain)
    requested = (
        name for name in (plan.weight, *as_list(plan.strata)) if isinstance(name, str) and name
    )
    for column in filter(None, map(header.find, (*requested, *default_names))):
        if column not in absent:
            raise InputError(
                f"{len(absent):,} labelled messages have no prediction, and so no "
                f"{quote(column)} either",
                "Add that column to the ground truth or, if their absence has nothing to do with "
                f"how hard they are, give {format_option('unscanned_as', 'drop')}.",
                header.place,
            )


def add_absent_rows(
    rows: pl.LazyFrame, header: Header, absent: pl.DataFrame, plan: ReadPlan
) -> pl.LazyFrame:
    """Append a row with no prediction for each `absent` message.

    `header` is the header of the results table.
    """
    _refuse_unknown_design(header, absent, plan)
    names, fill_values = rows.collect_schema().names(), {}
    for index, name in enumerate(names):
        if normalize_name(name) == normalize_name(plan.count or "count"):
            fill_values[name] = pl.lit(1)
        elif normalize_name(name) in (ONLY_FILTER, *MODEL_COLUMN_NAMES):
            # One filter's name is enough, because the join adds the row for the others.
            fill_values[name] = pl.lit(
                rows.select(pl.nth(index).drop_nulls().first()).collect().item()
            )
    return pl.concat([rows, absent.lazy().with_columns(**fill_values)], how="diagonal_relaxed")


def absent_rows_note(count: int) -> Note:
    text = (
        f"Labelled messages that the results lack, and that count as unscanned: {count:,}. If the "
        f"results are meant to be partial, give {format_option('unscanned_as', 'drop')}."
    )
    return Note("unmatched-labels", text, "warning")
