"""Detection of sampling-design columns: weights, strata, clusters and counts.

A column with an unambiguous name is used, and one with an ambiguous name raises an error. The user
settles it by naming the column in its option, or by giving that option an empty name.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import polars as pl

from fourfold.errors import InputError, Note, format_empty_option, format_list, format_option, quote
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.cells import read_scores
from fourfold.sources.tables.names import (
    FURTHER_NAMES,
    KEY_NAMES,
    detect_role,
    normalize_name,
    split_role_word,
)
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import COUNT_COLUMN, LazyTable

_SAMPLE_ROWS, _MOST_NAMED = 10_000, 3


class DesignColumn(NamedTuple):
    """A design option, with its unambiguous (`plain`) and ambiguous (`doubtful`) column names."""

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
    "cluster", "clusters of related rows", ("cluster_id", "campaign_id"), ("cluster", "clusters")
)
COUNTS = DesignColumn("count", "counts of identical rows", (), ("n", "freq", "frequency", "counts"))
# Polars, pandas and DuckDB give these names to a group's size, but they have other meanings too.
_GROUP_SIZES = ("len", "size", "0", "count_star()", "count(*)", "count(1)", "cnt", "num", "total")
DESIGN_NAMES = tuple(
    name for design in (WEIGHTS, STRATA, CLUSTERS) for name in design.plain + design.doubtful
)
_CONFIDENCES = ("confidence", "conf", "confidence_score")


def _find_unused(part: TablePart, names: Collection[str]) -> list[str]:
    used = {*part.columns.taken, *part.columns.slices.values()}
    return [
        name
        for name in part.table.header.names
        if normalize_name(name) in names and name not in used
    ]


def _sample_numbers(table: LazyTable, column: str) -> pl.Series | None:
    """Return the first cells as numbers, or None if they are something else."""
    if not table.is_local:
        return pl.Series(dtype=pl.Float64)
    with table.convert_errors():
        cells = table.lazy({"cell": column}).head(_SAMPLE_ROWS).collect().to_series()
    try:
        return pl.Series(read_scores(cells, True, str), nan_to_null=True).drop_nulls()
    except InputError:
        return None


def _refuse_ambiguous(design: DesignColumn, column: str, table: LazyTable) -> NoReturn:
    decline = format_empty_option(design.option)
    raise InputError(
        f"the column {quote(column.strip())} could hold {design.holds}, which would change the "
        "figures",
        f"If it does, give {format_option(design.option, column.strip())}. If not, give {decline}.",
        table.name,
    )


def _find_design_column(design: DesignColumn, part: TablePart) -> str | None:
    header = part.table.header
    used = {*part.columns.taken, *part.columns.design}
    plain = [n for n in header.names if normalize_name(n) in design.plain and n not in used]
    if plain_column := header.pick_one(plain, design.option, format_option(design.option)):
        return plain_column
    for column in _find_unused(part, design.doubtful):
        if design is not WEIGHTS or _sample_numbers(part.table, column) is not None:
            _refuse_ambiguous(design, column, part.table)
    return None


def _are_rows_unique(table: LazyTable, columns: Sequence[str]) -> bool:
    rows = table.distinct({str(at): name for at, name in enumerate(dict.fromkeys(columns))})
    return not (rows[COUNT_COLUMN] > 1).any()


def _find_count_column(part: TablePart) -> str | None:
    """Return the column of counts, if the table is aggregated: no ids and no repeated rows."""
    table, columns = part.table, part.columns
    if table.header.find(*KEY_NAMES):
        candidates = []
    else:
        candidates = _find_unused(part, COUNTS.doubtful + _GROUP_SIZES)
    for column in candidates:
        numbers = _sample_numbers(table, column)
        if numbers is None or ((numbers % 1 != 0) | (numbers < 0)).any():
            continue
        verdicts = [roles["verdict"] for roles in columns.filters.values() if "verdict" in roles]
        if verdicts and _are_rows_unique(
            table, [columns.truth, *verdicts, *columns.slices.values()]
        ):
            return column
        others = [name for name in table.header.names if name != column]
        if normalize_name(column) in COUNTS.doubtful and _are_rows_unique(table, others):
            _refuse_ambiguous(COUNTS, column, table)
    return None


def detect_design_columns(
    part: TablePart, plan: ReadPlan, *, is_sample: bool
) -> tuple[TablePart, list[Note]]:
    """Return the part with its detected counts, weights, strata and clusters, and notes."""
    columns, notes = part.columns, []
    if columns.count is None and plan.count is None and (count := _find_count_column(part)):
        columns = replace(columns, count=count)
        text = f"No row is repeated, so {quote(count)} was taken as each row's count."
        notes.append(Note("counts-found", text))
    if plan.is_measuring and not is_sample:  # a review sheet has a design of its own
        if columns.weight is None and plan.weight is None:
            columns = replace(columns, weight=_find_design_column(WEIGHTS, part))
        given = {"stratum": (STRATA, plan.strata), "cluster": (CLUSTERS, plan.cluster)}
        for role, (design, requested) in given.items():
            is_unset = requested is None and role not in columns.slices
            if is_unset and (column := _find_design_column(design, part)):
                columns = replace(columns, slices={**columns.slices, role: column})
    return replace(part, columns=columns), notes


def _find_unused_by_word(part: TablePart, role: str) -> list[str]:
    """Return the unused columns with a word for the role, as in "Probability_Churn"."""
    names = [n for n in part.table.header.names if not detect_role(n)]
    return _find_unused(part, {normalize_name(n) for n in names if split_role_word(n)[0] == role})


def _list_unused(part: TablePart, plan: ReadPlan) -> Iterator[tuple[str, str]]:
    """Yield each unused column that looks relevant, after the option that would use it."""
    roles = {role for own in part.columns.filters.values() for role in own}
    names_by_option = {
        "count": COUNTS.doubtful if part.columns.count is None else (),
        "confidence": _CONFIDENCES,
        "replicate": () if "replicate" in part.columns.slices else ("seed", "random_state"),
    }
    unused = {option: _find_unused(part, names) for option, names in names_by_option.items()}
    if "verdict" not in roles:
        unused["verdict"] = _find_unused(part, FURTHER_NAMES["verdict"])
        unused["verdict"] += _find_unused_by_word(part, "verdict")
    if roles == {"verdict"} and plan.confidence is None:
        unused["score"] = _find_unused_by_word(part, "score")
    named = set[str]()
    for option, columns in unused.items():
        for column in columns[:_MOST_NAMED]:
            if getattr(plan, option) is None and column not in named:
                named.add(column)
                yield option, column


def unused_column_notes(part: TablePart, plan: ReadPlan) -> Iterator[Note]:
    """Yield a note for each unused column that the user may have meant to use."""
    unused = list(_list_unused(part, plan))
    scores = [column for option, column in unused if option == "score"]
    prefixes = {re.sub(r"[^\W_]*$", "", column) for column in scores}
    if len(scores) > 1 and len(prefixes) == 1 and (prefix := prefixes.pop()):
        unused = [pair for pair in unused if pair[0] != "score"]
        text = (
            f"The columns {format_list(scores, 2)} were not used. If each is a class's "
            f"probability, give {format_option('class_scores', prefix)}."
        )
        yield Note("unused-column", text)
    for option, name in unused:
        text = (
            f"The column {quote(name)} was not used. To use it, give {format_option(option, name)}."
        )
        yield Note("unused-column", text)
