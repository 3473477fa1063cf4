"""All that the user named, whether tables, frames, logs or mail, opened as one source."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.options import capabilities
from fourfold.options.parsers import as_list
from fourfold.sources import truths
from fourfold.sources.arrays.values import is_records, is_table
from fourfold.sources.collected import CollectedTable
from fourfold.sources.dates import map_to_periods
from fourfold.sources.disk.packing import strip_compression_suffix
from fourfold.sources.folder_truths import check_folder_labels
from fourfold.sources.period import Period
from fourfold.sources.plan import ReadPlan
from fourfold.sources.readers import (
    READERS,
    GatheredInputs,
    Input,
    Reader,
    make_period,
    names_columns,
    open_truths,
)
from fourfold.sources.sheets.labelling import apply_sheet_labels
from fourfold.sources.sheets.sheet import SheetSource, sheet_conflict_error
from fourfold.sources.source import (
    CHANGES_COLUMN,
    OF_CLASS,
    SHEET_COLUMN,
    Provenance,
    Source,
)
from fourfold.sources.tables.columns import find_columns, find_date_column
from fourfold.sources.tables.design_columns import detect_design_columns, unused_column_notes
from fourfold.sources.tables.diagnosis import explain_column_errors, header_notes
from fourfold.sources.tables.joining import join_filter_tables, pivot_long_table
from fourfold.sources.tables.keys import resolve_key_name
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.repeats import cluster_repeated_ids, find_filter_column
from fourfold.sources.tables.stacked import TableSource
from fourfold.sources.tables.table import ROWS, DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID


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


def _inputs(plan: ReadPlan) -> Iterator[Input]:
    data = [plan.data] if is_records(plan.data) else plan.data
    if isinstance(data, Mapping):  # of names to tables, or of one table's columns
        data = list(data.values()) if all(map(is_table, data.values())) else [data]
    yield from (Input(each, has_named_columns=names_columns(plan)) for each in as_list(data))
    yield from (Input(path, "ham") for path in plan.ham)
    yield from (Input(path, "spam") for path in plan.spam)
    yield from (Input(path, is_server=True) for path in plan.mailboxes)


def _keep_to(period: Period, plan: ReadPlan, found: GatheredInputs) -> None:
    found.available |= {capabilities.DATED, capabilities.DATES}
    if any(table.header.find(SHEET_COLUMN) for table in found.tables):
        raise sheet_conflict_error(format_option("since" if period.since else "until"))
    if others := [at for at in range(len(found.tables)) if at not in found.dated]:
        shorter, notes = filter_by_period(
            [found.tables[at] for at in others], period, plan.date_order
        )
        for at, table in zip(others, shorter, strict=True):
            found.tables[at] = table
        found.notes += notes


def _keyed(table: LazyTable, given: str, at: int) -> LazyTable:
    return DerivedTable.renaming(table, {ID: resolve_key_name(given, table.header, is_ours=not at)})


def _with_label_cells(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """An empty cell is then no label, while a row that finds no partner is still unknown."""
    if not (plan.multi_label and table.is_local):
        return table
    rows = table.lazy({name: name for name in table.header.names if name.strip()})
    lists = pl.selectors.list() | pl.selectors.array()
    joined_lists = lists.cast(pl.List(pl.String)).list.join(plan.multi_label)
    return DerivedTable(table, rows.with_columns(pl.selectors.string().fill_null(""), joined_lists))


def _stated(level: Literal["threshold", "limit"], tables: Sequence[LazyTable]) -> dict[str, float]:
    stated = {x for t in tables if isinstance(t, CollectedTable) for x in t.survey.stated(level)}
    how_many = Counter(name for name, _ in stated)
    return {name: threshold for name, threshold in stated if how_many[name] == 1}


def _label(found: GatheredInputs, gold: LazyTable, plan: ReadPlan, are_apart: bool) -> None:
    # A diff counts messages and claims no rate, so to it a sheet is only labels.
    if gold.header.find(SHEET_COLUMN) and not plan.takes_sheets_as_labels:
        if found.truths:
            raise sheet_conflict_error("taking truths from folders too")
        found.tables, notes = apply_sheet_labels(gold, found.tables, plan, are_apart)
        found.is_sample, found.accounts = True, 0
    elif found.accounts and plan.is_measuring:
        cause = "with a mail root, this takes a review sheet"
        raise InputError(cause, capabilities.CHECKED_LABELS.remedy, format_option("truth_from"))
    else:
        if plan.id and gold.header.find(CHANGES_COLUMN):  # whose key is of our naming
            plan = replace(plan, id=f"{plan.id}={ID}")
        found.tables, given, notes = truths.match_truth_table(found.tables, gold, plan, are_apart)
        found.truths.append(given)
    found.notes += notes


def _gather(plan: ReadPlan) -> GatheredInputs:
    found = GatheredInputs()
    make_period(plan)  # so that a bad date costs no waiting
    inputs: dict[Reader, list[Input]] = {reader: [] for reader in READERS}
    for each in _inputs(plan):
        inputs[next(reader for reader in reversed(READERS) if reader.knows(each))].append(each)
    for reader, its_own in inputs.items():
        if its_own:
            reader.read(its_own, plan, found)
    if not found.tables:
        raise InputError("there is nothing to evaluate", "Name at least one file.")
    opened = list(found.tables)
    found.is_collected = isinstance(opened[0], CollectedTable)
    found.thresholds, found.limits = _stated("threshold", opened), _stated("limit", opened)
    found.tables = [_with_label_cells(table, plan) for table in found.tables]
    are_apart = plan.joins_filters or bool(found.names)
    if plan.truth_from is not None:
        opened.append(open_truths(plan))
        gold = _with_label_cells(opened[-1], plan)
        _label(found, gold, plan, are_apart)
    elif plan.id:
        found.tables = [_keyed(table, plan.id, at) for at, table in enumerate(found.tables)]
    found.available.add(capabilities.KEYS)
    for table in opened:
        found.paths += table.paths
        found.available |= table.available
    if found.truths:
        outgoing = [table.outgoing for table in opened if isinstance(table, CollectedTable)]
        found.tables, notes = truths.join_truths(
            found.tables, found.truths, plan, are_apart, outgoing
        )
        found.notes += notes
    if period := make_period(plan):
        _keep_to(period, plan, found)
    return found


def _describe(part: TablePart) -> Iterator[str]:
    columns = part.columns
    taken = {
        "truth": [columns.truth],
        "count": as_list(columns.count),
        "weight": as_list(columns.weight),
    }
    taken |= {role: as_list(columns.slices.get(role)) for role in ("stratum", "cluster")}
    for role in ("verdict", "score"):
        taken[role] = [roles[role] for roles in columns.filters.values() if role in roles]
    taken["score"] += (
        c for own in columns.filters.values() for r, c in own.items() if r.startswith(OF_CLASS)
    )
    return (
        f"{role} from {_few([part.table.title(name) for name in taken[role]])}"
        for role in ("truth", "verdict", "score", "count", "weight", "stratum", "cluster")
        if taken[role]
    )


def _filter_names(parts: Sequence[TablePart]) -> list[str]:
    """Each filter is named after its file, with the folder where that alone is not enough."""
    if not all(part.table.paths for part in parts):
        raise InputError("frames have no names of their own", "Give a mapping of names to frames.")
    paths = [Path(strip_compression_suffix(part.table.name)) for part in parts]
    for names in (
        [p.stem for p in paths],
        [str(p.with_suffix("")) for p in paths],
        map(str, paths),
    ):
        names = list(names)
        if len(set(names)) == len(parts):
            return names
    raise InputError("the same file is named twice", "Name each filter's file once.")


def _for_one(table: LazyTable, every: Sequence[LazyTable], plan: ReadPlan) -> ReadPlan:
    """Products name their columns as they like, so a file needs only its own of those named."""
    own: dict[str, Any] = {}
    if len(every) > 1:
        for role in ("verdict", "score"):
            names = [str(name) for name in as_list(getattr(plan, role))]
            if len(names) > 1:
                unknown = [name for name in names if not any(t.header.find(name) for t in every)]
                its_own = list(filter(table.header.find, names))
                # A misspelt name is reported by the file that is left without a column, if one is.
                all_have_one = all(any(map(t.header.find, names)) for t in every)
                if all_have_one:
                    own[role] = its_own + unknown
                else:
                    own[role] = its_own or unknown or names
    return replace(plan, **own)


def _parts(found: GatheredInputs, plan: ReadPlan) -> Iterator[TablePart]:
    if plan.truth_from is not None:
        plan = replace(plan, truth="truth")  # it named the column in that table
    for table in found.tables:
        with explain_column_errors(table):
            part = TablePart(table, find_columns(table.header, _for_one(table, found.tables, plan)))
        part, notes = detect_design_columns(part, plan, is_sample=found.is_sample)
        if plan.is_measuring:
            notes += (*unused_column_notes(part, plan), *header_notes(part.columns))
        column, more = find_filter_column(part)
        found.notes += (note for note in notes + more if note not in found.notes)
        if column:
            part, notes = pivot_long_table(part, column, plan)
            found.notes += notes
            found.available.add(capabilities.KEYS)
        yield part


def open_tables(plan: ReadPlan) -> Source:
    found = _gather(plan)
    names = ", ".join(dict.fromkeys(table.name for table in found.tables))
    if (
        plan.truth is None
        or plan.truth_from is not None
        or normalize_name(plan.truth) == "truth"
        or not found.truths
    ):
        found.available.add(capabilities.FOLDERS)
    if sheets := [table for table in found.tables if table.header.find(SHEET_COLUMN)]:
        if len(sheets) < len(found.tables):
            raise sheet_conflict_error("adding other rows")
        return SheetSource(
            sheets, plan, Provenance(names, tuple(found.paths)), frozenset(found.available)
        )
    if plan.is_blind:
        found.tables = [truths.hide_truth(table, plan) for table in found.tables]
        plan = replace(plan, strata=None)
    elif plan.labels_role == "optional" and plan.truth_from is None:
        found.tables = [truths.ensure_truth_column(table, plan.truth) for table in found.tables]
    parts = list(_parts(found, plan))
    named_by_us = (
        plan.labels_role in ("hidden", "optional") or found.is_collected or found.is_sample
    )
    taken = (clause for part in parts[:3] for clause in _describe(part))
    if named_by_us:
        description = names
    else:
        description = "; ".join([names, *dict.fromkeys(taken)])
    # To be compared, tables of one filter each are different filters on the same messages.
    one_each = len(parts) > 1 and all(len(part.columns.filters) == 1 for part in parts)
    if one_each and (plan.joins_filters or found.names):
        part, notes = join_filter_tables(
            dict(zip(found.names or _filter_names(parts), parts, strict=True)), plan
        )
        parts, found.notes = [part], found.notes + notes
    has_clusters = any("cluster" in part.columns.slices for part in parts)
    is_open = plan.cluster is None and not (has_clusters or found.is_sample)
    if plan.is_measuring and is_open:
        parts, notes = cluster_repeated_ids(parts)
        found.notes += notes
    found.notes += check_folder_labels(parts, plan, found)
    provenance = Provenance(description, tuple(found.paths), tuple(found.notes))
    source = TableSource(parts, provenance, frozenset(found.available), found.accounts)
    source.thresholds, source.limits = found.thresholds, found.limits
    if found.is_sample:
        source.drawn_by_us, source.available = True, source.available - {capabilities.PLAIN_ROWS}
    return source


def _few(columns: Sequence[str]) -> str:
    """Of many, the filters' names tell the rest."""
    return format_list(columns, 1 if len(columns) > 2 else 2)
