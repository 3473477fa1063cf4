"""The runs of an experiment in a table: its replicates and folds, and which rows are one item."""

from dataclasses import replace

import polars as pl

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


def add_file_column(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Give the table a column of its own name, if each file is to be a replicate or a fold."""
    is_asked = any(isinstance(x, str) and x == _FILE for x in (plan.replicate, plan.fold))
    if not is_asked or table.header.find(_FILE):
        return table
    return DerivedTable.add_columns(table, pl.lit(table.name).alias(_FILE))


def _count_values(table: LazyTable, column: str) -> int:
    return len(table.distinct({"cell": column}).drop_nulls())


def _numbers_the_repeats(table: LazyTable, column: str) -> bool:
    """Return whether an id has several values in the column, and some id has all of them."""
    key = find_item_key(table)
    if not (key and has_repeated_ids([table])):
        return False
    pairs = table.distinct({"id": key, "run": column}).drop_nulls()
    return 1 < pairs["run"].n_unique() == pairs.group_by("id").len()["len"].max()


def _detect(part: TablePart, role: str) -> str | None:
    """Return the unused column that evidently holds the replicates or the folds."""
    table, used = part.table, {*part.columns.taken, *part.columns.slices.values()}
    for name in REPLICATE_NAMES if role == "replicate" else FOLD_NAMES:
        column = table.header.find(name)
        if column and column not in used:
            # A seed or an epoch can be many things, so it must be seen to number an id's rows.
            is_plain = role == "fold" or normalize_name(column) == role
            if (
                _count_values(table, column) > 1
                if is_plain
                else _numbers_the_repeats(table, column)
            ):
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
    table, columns = part.table, part.columns
    position = pl.int_range(pl.len()).over(
        pl.nth(table.header.positions[columns.slices["replicate"]])
    )
    numbered = DerivedTable.add_columns(table, position.alias(_POSITION))
    rows = numbered.distinct({"position": _POSITION, "truth": columns.truth})
    if columns.count or rows["position"].is_duplicated().any() or rows[COUNT_COLUMN].n_unique() > 1:
        raise unmatched_replicates_error(table.name)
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
