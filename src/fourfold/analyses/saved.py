"""The tables that a report can leave beside it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.analyses.measuring.curves import threshold_columns
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.parsers import PathName
from fourfold.sources.listing import as_series
from fourfold.sources.outputs import TABLE_FORMATS, Output
from fourfold.sources.source import SHEET_COLUMN, STRATUM_COLUMN, WEIGHT_COLUMN, Source
from fourfold.sources.tables.design_columns import DESIGN_NAMES
from fourfold.sources.tables.names import (
    breakdown_column,
    detect_fallback_role,
    detect_role,
    normalize_name,
)
from fourfold.sources.tables.text.records import TOTAL
from fourfold.tally.rows import Categorical, GroupKey

_TAKEN = (
    "count",
    "campaign",
    "filter",
    "rules",
    SHEET_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
    *DESIGN_NAMES,
)


def _group_columns(
    groups: Categorical, by: Sequence[str], by_period: Sequence[bool]
) -> dict[str, pl.Series]:
    columns = {}
    for at, (name, is_period) in enumerate(zip(by, by_period, strict=True)):
        parts = tuple(g.parts[at] if isinstance(g, GroupKey) else g for g in groups.labels)
        cells = as_series(Categorical(parts, groups.codes))
        if is_period:  # as a day within the period, so that the same --by finds it again
            columns["date"] = cells.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
        else:
            is_taken = (
                detect_role(name) or detect_fallback_role(name) or normalize_name(name) in _TAKEN
            )
            columns[breakdown_column(name) if is_taken else name] = cells
    return columns


def save_tally(source: Source, by: Sequence[str], path: PathName) -> None:
    """The distinct rows with their counts: a small table that reads back, and names no message."""
    rows = source.rows(source.filters)
    shared = next(iter(rows.values()))
    names = {"truth": "truth", "cluster": "campaign", "stratum": STRATUM_COLUMN}
    columns = {names[role]: as_series(c) for role, c in shared.labels.items() if role in names}
    if shared.weight is not None:
        columns[WEIGHT_COLUMN] = pl.Series(shared.weight, nan_to_null=True)
    if groups := shared.labels.get("group"):
        columns |= _group_columns(groups, by, source.by_period)
    for name, own in rows.items():
        if "verdict" in own.labels:
            columns[f"{name}_verdict"] = as_series(own.labels["verdict"])
        if own.score is not None:
            columns[f"{name}_score"] = pl.Series(own.score, nan_to_null=True)
    table = pl.LazyFrame({**columns, "count": shared.copies})
    # A class called "sum" must not stand last, where it would look like a total.
    others = ~pl.col("truth").str.contains(f"(?i)^\\s*(?:{TOTAL.pattern})\\s*$").fill_null(True)
    may_name_senders = bool(shared.labels.keys() & {"group", "cluster"})
    output = Output(path, TABLE_FORMATS, source.provenance.paths, private=may_name_senders)
    output.write_table(table.group_by(pl.exclude("count")).sum().sort(others, pl.all()))


def threshold_table(result: ClassifierResult) -> pl.DataFrame:
    return pl.DataFrame(threshold_columns(result.ranking, result.settings.sign), nan_to_null=True)


def save_thresholds(
    results: Sequence[ClassifierResult], path: PathName, inputs: Sequence[Path]
) -> None:
    tables = (threshold_table(r).select(pl.lit(r.name).alias("filter"), pl.all()) for r in results)
    Output(path, TABLE_FORMATS, inputs).write_table(pl.concat(tables).lazy())
