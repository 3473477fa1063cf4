"""Labelled messages that the results lack. They are unscanned, or leaving them out would pay."""

import polars as pl

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER, STRATUM_COLUMN, WEIGHT_COLUMN
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.design_columns import STRATA, WEIGHTS
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.repeats import OF_MODELS


def counts_absent(plan: ReadPlan) -> bool:
    return plan.is_measuring and plan.unscanned_as != "drop"


def _refuse_unknown_design(header: Header, absent: pl.DataFrame, plan: ReadPlan) -> None:
    usual = (WEIGHT_COLUMN, STRATUM_COLUMN, *WEIGHTS.plain, *STRATA.plain)
    asked = (name for name in (plan.weight, plan.strata) if isinstance(name, str) and name)
    for column in filter(None, map(header.find, (*asked, *usual))):
        if column not in absent:
            raise InputError(
                f"{len(absent):,} labelled messages have no prediction, and so no "
                f"{quote(column)} either",
                "Put that column beside the truths or, if their absence has nothing to do with "
                f"how hard they are, give {format_option('unscanned_as', 'drop')}.",
                header.place,
            )


def add_absent_rows(
    rows: pl.LazyFrame, header: Header, absent: pl.DataFrame, plan: ReadPlan
) -> pl.LazyFrame:
    """Add a row with no answer for each `absent` message. `header` is that of the results."""
    _refuse_unknown_design(header, absent, plan)
    names, filled = rows.collect_schema().names(), {}
    for at, name in enumerate(names):
        if normalize_name(name) == normalize_name(plan.count or "count"):
            filled[name] = pl.lit(1)
        elif normalize_name(name) in (
            ONLY_FILTER,
            *OF_MODELS,
        ):  # the join then adds it for the others
            filled[name] = pl.lit(rows.select(pl.nth(at).drop_nulls().first()).collect().item())
    return pl.concat([rows, absent.lazy().with_columns(**filled)], how="diagonal_relaxed")


def absent_rows_note(count: int) -> Note:
    text = (
        f"Labelled messages that the results lack, and that count as unscanned: {count:,}. If the "
        f"results are of only a part on purpose, give {format_option('unscanned_as', 'drop')}."
    )
    return Note("unmatched-labels", text, "warning")
