"""The runs of an experiment in a table: its replicates and folds, and which rows are one item."""

from dataclasses import replace

import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.sources.numbers import unmatched_replicates_error
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.cluster_keys import COPIES_ROLE
from fourfold.sources.tables.columns import is_of_mail
from fourfold.sources.tables.names import FOLD_NAMES, REPLICATE_NAMES, normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.repeats import find_item_key, has_repeated_ids
from fourfold.sources.tables.table import COUNT_COLUMN, DerivedTable, LazyTable
from fourfold.tally.rows import ITEM_ROLE, RUN_ROLES

_FILE, _POSITION = "file", "fourfold_position"


def _list_roles_by_file(plan: ReadPlan) -> list[str]:
    return [role for role in RUN_ROLES if isinstance(x := getattr(plan, role), str) and x == _FILE]


def refuse_runs_by_file(plan: ReadPlan) -> None:
    """Raise InputError if each file is to be a run, where each is a classifier already."""
    for role in _list_roles_by_file(plan):
        raise InputError(
            f"each of these files is a classifier, so it cannot also be one {role}",
            f"Give one file for each recipe with a column for the {role}, or one for each {role} "
            "with every recipe's columns.",
            format_option(role, _FILE),
        )


def add_file_column(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Give the table a column of its own name, if each file is to be a replicate or a fold."""
    if not _list_roles_by_file(plan) or table.header.find(_FILE):
        return table
    return DerivedTable.add_columns(table, pl.lit(table.name).alias(_FILE))


def _count_values(table: LazyTable, column: str) -> int:
    return len(table.distinct({"cell": column}).drop_nulls())


def _number_rows(part: TablePart, column: str) -> LazyTable | None:
    """Return the table with each row's position in its run, if all runs have the same truths."""
    position = pl.int_range(pl.len()).over(pl.nth(part.table.header.positions[column]))
    numbered = DerivedTable.add_columns(part.table, position.alias(_POSITION))
    rows = numbered.distinct({"position": _POSITION, "truth": part.columns.truth})
    is_uneven = rows["position"].is_duplicated().any() or rows[COUNT_COLUMN].n_unique() > 1
    return None if part.columns.count or is_uneven else numbered


def _numbers_the_repeats(part: TablePart, column: str) -> bool:
    """Return whether an item has several values in the column, and some item has all of them."""
    table, key = part.table, find_item_key(part.table)
    if not key:
        is_plausible = table.is_local and _count_values(table, column) > 1
        return is_plausible and _number_rows(part, column) is not None
    if not has_repeated_ids([table]):
        return False
    pairs = table.distinct({"id": key, "run": column}).drop_nulls()
    return 1 < pairs["run"].n_unique() == pairs.group_by("id").len()["len"].max()


def _detect(part: TablePart, role: str) -> str | None:
    """Return the unused column that evidently holds the replicates or the folds."""
    table, used = part.table, {*part.columns.taken, *part.columns.design}
    for name in REPLICATE_NAMES if role == "replicate" else FOLD_NAMES:
        column = table.header.find(name)
        if column and column not in used:
            # A seed or an epoch can be many things, so it must be seen to number an id's rows.
            if role == "replicate" and normalize_name(column) != role:
                holds_runs = _numbers_the_repeats(part, column)
            else:
                holds_runs = _count_values(table, column) > 1
            if holds_runs:
                return column
    return None


def find_run_columns(part: TablePart, plan: ReadPlan) -> TablePart:
    """Return the part with the columns of its replicates and folds, and then of its items."""
    slices, header = dict(part.columns.slices), part.table.header
    for role in RUN_ROLES:
        named = getattr(plan, role)
        if named is not None:
            column = header.optional(role, named)
        else:
            column = None if is_of_mail(header) else _detect(part, role)
        if column:
            slices[role] = column
    key = find_item_key(part.table)
    if key and slices.keys() & RUN_ROLES:
        slices[ITEM_ROLE] = key
    return replace(part, columns=replace(part.columns, slices=slices))


def _number_items_by_position(part: TablePart) -> TablePart:
    """Take the replicates to list the same items in the same order, if their truths agree."""
    columns = part.columns
    numbered = _number_rows(part, columns.slices["replicate"])
    if numbered is None:
        raise unmatched_replicates_error(part.table.name)
    return TablePart(numbered, replace(columns, slices=columns.slices | {ITEM_ROLE: _POSITION}))


def cluster_items(part: TablePart, plan: ReadPlan) -> TablePart:
    """Keep each item's rows in one cluster, unless the user has declined clusters."""
    if isinstance(plan.cluster, str) and not plan.cluster:
        return part
    slices = part.columns.slices
    if "replicate" in slices and ITEM_ROLE not in slices and not part.columns.has_clusters:
        part = _number_items_by_position(part)
    item = part.columns.slices.get(ITEM_ROLE)
    if not item:
        return part
    slices = part.columns.slices | {COPIES_ROLE: item}
    return replace(part, columns=replace(part.columns, slices=slices))
