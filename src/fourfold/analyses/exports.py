"""Write a report's optional tables: its distinct rows with counts, and rates by threshold."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.analyses.measuring.curves import threshold_columns
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.parsers import PathName
from fourfold.sources.about import COPY_KEY_PREFIX
from fourfold.sources.outputs import TABLE_FORMATS, Output
from fourfold.sources.senders import make_pseudonym
from fourfold.sources.source import (
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    VOTES_COLUMN,
    WEIGHT_COLUMN,
    Source,
)
from fourfold.sources.tables.cells import as_series
from fourfold.sources.tables.design_columns import DESIGN_NAMES
from fourfold.sources.tables.names import (
    FOLD_NAMES,
    breakdown_column,
    detect_fallback_role,
    detect_role,
    normalize_name,
)
from fourfold.sources.tables.text.records import TOTAL
from fourfold.tally.rows import DOMAIN_ROLE, RUN_ROLES, VOTES_ROLE, Categorical, GroupKey, Rows

# The table reader gives these names a meaning of their own.
_RESERVED_NAMES = (
    "count",
    "campaign",
    "sender_domain",
    "sender_hash",
    "filter",
    "rules",
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
    *DESIGN_NAMES,
    *FOLD_NAMES,
    "replicate",
)


def _make_group_columns(
    groups: Categorical, by: Sequence[str], by_period: Sequence[bool]
) -> dict[str, pl.Series]:
    """Return one column per `by` variable, renamed if it would be read back in another role."""
    columns = {}
    period_starts = []
    for index, (name, is_period) in enumerate(zip(by, by_period, strict=True)):
        parts = tuple(g.parts[index] if isinstance(g, GroupKey) else g for g in groups.labels)
        cells = as_series(Categorical(parts, groups.codes))
        if is_period:
            period_starts.append(cells.str.replace(r"^(\d{4}-\d\d)$", "${1}-01"))
        else:
            is_reserved = (
                detect_role(name)
                or detect_fallback_role(name)
                or normalize_name(name) in _RESERVED_NAMES
            )
            columns[breakdown_column(name) if is_reserved else name] = cells
    if period_starts:
        # The latest of a row's periods' first days lies in all of them, so --by recovers each.
        columns["date"] = pl.select(pl.max_horizontal(period_starts)).to_series()
    return columns


def _make_sender_columns(rows: Rows) -> dict[str, pl.Series]:
    """Return columns from which the default clusters can be chosen afresh, for several tallies."""
    cluster, domain = rows.labels["cluster"], as_series(rows.labels[DOMAIN_ROLE])
    is_copy = as_series(cluster).str.starts_with(COPY_KEY_PREFIX)
    # A finer cluster may be a subject, which a tally must not hold.
    pseudonym = as_series(cluster.renamed(lambda label: label and make_pseudonym(label)))
    return pl.select(
        sender_domain=domain,
        sender_hash=pl.when(~is_copy & as_series(cluster).ne_missing(domain)).then(pseudonym),
        campaign=pl.when(is_copy).then(as_series(cluster)),
    ).to_dict()


def save_tally(source: Source, by: Sequence[str], path: PathName) -> None:
    """Write the distinct rows with their counts.

    The table can be read back as input. It omits message ids, but the names of groups and
    clusters may be addresses, so a table with those is saved privately.
    """
    rows = source.rows(source.filters)
    shared = next(iter(rows.values()))  # The filters' rows differ only in verdict and score.
    name_by_role = {"truth": "truth", "cluster": "campaign", "stratum": STRATUM_COLUMN}
    name_by_role |= {VOTES_ROLE: VOTES_COLUMN} | {role: role for role in RUN_ROLES}
    columns = {
        name_by_role[role]: as_series(c)
        for role, c in shared.labels.items()
        if role in name_by_role
    }
    if DOMAIN_ROLE in shared.labels:
        columns |= _make_sender_columns(shared.with_clusters())
    if shared.weight is not None:
        columns[WEIGHT_COLUMN] = pl.Series(shared.weight, nan_to_null=True)
    if groups := shared.labels.get("group"):
        columns |= _make_group_columns(groups, by, source.by_period)
    for name, filter_rows in rows.items():
        if "verdict" in filter_rows.labels:
            columns[f"{name}_verdict"] = as_series(filter_rows.labels["verdict"])
        if filter_rows.score is not None:
            columns[f"{name}_score"] = pl.Series(filter_rows.score, nan_to_null=True)
    table = pl.LazyFrame({**columns, "count": shared.copies})
    # A last row whose truth is empty, or a class called "sum", would be read back as totals.
    looks_like_total = pl.col("truth").str.contains(f"(?i)^\\s*(?:{TOTAL.pattern})\\s*$")
    may_come_last = looks_like_total.not_().fill_null(False)
    may_name_senders = bool(shared.labels.keys() & {"group", "cluster", DOMAIN_ROLE})
    output = Output(path, TABLE_FORMATS, source.provenance.paths, private=may_name_senders)
    output.write_table(table.group_by(pl.exclude("count")).sum().sort(may_come_last, pl.all()))


def threshold_table(result: ClassifierResult) -> pl.DataFrame:
    """Return the counts and rates at every threshold."""
    return pl.DataFrame(threshold_columns(result.ranking, result.settings.sign), nan_to_null=True)


def save_thresholds(
    results: Sequence[ClassifierResult], path: PathName, inputs: Sequence[Path]
) -> None:
    """Write all filters' threshold tables to one file, which must not be one of `inputs`."""
    tables = (threshold_table(r).select(pl.lit(r.name).alias("filter"), pl.all()) for r in results)
    Output(path, TABLE_FORMATS, inputs).write_table(pl.concat(tables).lazy())
