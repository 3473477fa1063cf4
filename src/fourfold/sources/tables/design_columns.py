"""Columns whose names say how the rows were drawn. A plain one is used, and a doubtful one refused.

Naming a column with its option settles it, and so does declining any with an empty name.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import polars as pl

from fourfold.errors import InputError, Note, format_empty_option, format_option, quote
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.cells import read_scores
from fourfold.sources.tables.names import FURTHER_NAMES, KEY_NAMES, normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import ROWS, LazyTable

_ROWS_SEEN = 10_000


class DesignColumn(NamedTuple):
    option: str
    holds: str
    plain: tuple[str, ...]
    doubtful: tuple[str, ...] = ()


WEIGHTS = DesignColumn(
    "weight",
    "sampling weights",
    ("sample_weight", "sample_weights", "sampling_weight", "sampling_weights", "survey_weight"),
    ("weight", "weights", "wt", "wgt"),
)
STRATA = DesignColumn("strata", "the strata of a sample", ("stratum", "strata"))
CLUSTERS = DesignColumn(
    "cluster", "what fails together", ("cluster_id", "campaign_id"), ("cluster", "clusters")
)
COUNTS = DesignColumn("count", "counts of identical rows", (), ("n", "freq", "frequency", "counts"))
# As Polars, pandas and DuckDB name a group's count. These mean other things too.
_GROUP_SIZES = ("len", "size", "0", "count_star()", "count(*)", "count(1)", "cnt", "num", "total")
DESIGN_NAMES = tuple(
    name for each in (WEIGHTS, STRATA, CLUSTERS) for name in each.plain + each.doubtful
)
_CONFIDENCES = ("confidence", "conf", "confidence_score")


def _unused(part: TablePart, names: Collection[str]) -> list[str]:
    used = {*part.columns.taken, *part.columns.slices.values()}
    return [
        name
        for name in part.table.header.names
        if normalize_name(name) in names and name not in used
    ]


def _numbers(table: LazyTable, column: str) -> pl.Series | None:
    """Return the first cells as numbers, or None if they are something else."""
    if not table.is_local:
        return pl.Series(dtype=pl.Float64)
    with table.reading():
        cells = table.lazy({"cell": column}).head(_ROWS_SEEN).collect().to_series()
    try:
        return pl.Series(read_scores(cells, True, str), nan_to_null=True).drop_nulls()
    except InputError:
        return None


def _refuse(usual: DesignColumn, column: str, table: LazyTable) -> NoReturn:
    decline = format_empty_option(usual.option)
    raise InputError(
        f"the column {quote(column.strip())} could hold {usual.holds}, which would change the "
        "figures",
        f"If it does, give {format_option(usual.option, column.strip())}. If not, give {decline}.",
        table.name,
    )


def _column_of(usual: DesignColumn, part: TablePart) -> str | None:
    header = part.table.header
    if found := header.only(_unused(part, usual.plain), usual.option, format_option(usual.option)):
        return found
    for column in _unused(part, usual.doubtful):
        if usual is not WEIGHTS or _numbers(part.table, column) is not None:
            _refuse(usual, column, part.table)
    return None


def _each_once(table: LazyTable, columns: Sequence[str]) -> bool:
    rows = table.distinct({str(at): name for at, name in enumerate(dict.fromkeys(columns))})
    return not (rows[ROWS] > 1).any()


def _column_of_counts(part: TablePart) -> str | None:
    """In a table of counts each kind of row stands once. With ids, each row is one message."""
    table, columns = part.table, part.columns
    if table.header.find(*KEY_NAMES):
        candidates = []
    else:
        candidates = _unused(part, COUNTS.doubtful + _GROUP_SIZES)
    for column in candidates:
        numbers = _numbers(table, column)
        if numbers is None or ((numbers % 1 != 0) | (numbers < 0)).any():
            continue
        verdicts = [roles["verdict"] for roles in columns.filters.values() if "verdict" in roles]
        if verdicts and _each_once(table, [columns.truth, *verdicts, *columns.slices.values()]):
            return column
        others = [name for name in table.header.names if name != column]
        if normalize_name(column) in COUNTS.doubtful and _each_once(table, others):
            _refuse(COUNTS, column, table)
    return None


def detect_design_columns(
    part: TablePart, plan: ReadPlan, *, is_sample: bool
) -> tuple[TablePart, list[Note]]:
    """Return the part with the counts, weights, strata and clusters that it plainly has."""
    columns, notes = part.columns, []
    if columns.count is None and plan.count is None and (count := _column_of_counts(part)):
        columns = replace(columns, count=count)
        text = f"Each kind of row stands once, so {quote(count)} was taken as its count."
        notes.append(Note("counts-found", text))
    if plan.is_measuring and not is_sample:  # a review sheet has a design of its own
        if columns.weight is None and plan.weight is None:
            columns = replace(columns, weight=_column_of(WEIGHTS, part))
        given = {"stratum": (STRATA, plan.strata), "cluster": (CLUSTERS, plan.cluster)}
        for role, (usual, named_as) in given.items():
            is_open = named_as is None and role not in columns.slices
            if is_open and (column := _column_of(usual, part)):
                columns = replace(columns, slices={**columns.slices, role: column})
    return replace(part, columns=columns), notes


def unused_column_notes(part: TablePart, plan: ReadPlan) -> Iterator[Note]:
    """Name the columns that look as if they should matter, though no figure is wrong without."""
    has_verdicts = any("verdict" in roles for roles in part.columns.filters.values())
    telling = {
        "count": COUNTS.doubtful if part.columns.count is None else (),
        "confidence": _CONFIDENCES,
        "verdict": () if has_verdicts else FURTHER_NAMES["verdict"],
    }
    for option, names in telling.items():
        if getattr(plan, option) is None:
            for name in _unused(part, names):
                text = (
                    f"The column {quote(name)} was not used. To use it, give "
                    f"{format_option(option, name)}."
                )
                yield Note("unused-column", text)
