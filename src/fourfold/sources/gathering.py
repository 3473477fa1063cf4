"""Open the user's tables, data frames, logs and mail, and combine them into one source."""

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
    finish_stream,
    make_period,
    names_columns,
    open_truths,
)
from fourfold.sources.sheets.labelling import apply_sheet_labels
from fourfold.sources.sheets.sheet import SheetSource, sheet_conflict_error
from fourfold.sources.source import (
    CHANGES_COLUMN,
    CLASS_ROLE_PREFIX,
    ONLY_FILTER,
    ROW_CODE_COLUMN,
    Provenance,
    Source,
    Stream,
)
from fourfold.sources.stream.assembling import describe_stream, prepare_for_sampling
from fourfold.sources.tables.annotators import take_majority
from fourfold.sources.tables.cluster_keys import CLUSTER_KEYS
from fourfold.sources.tables.columns import find_columns, find_date_column
from fourfold.sources.tables.default_clusters import (
    cluster_by_sender,
    require_key_values,
    set_copies_apart,
)
from fourfold.sources.tables.design_columns import detect_design_columns, unused_column_notes
from fourfold.sources.tables.diagnosis import explain_column_errors, header_notes
from fourfold.sources.tables.joining import join_filter_tables, pivot_long_table
from fourfold.sources.tables.keys import (
    add_trial_column,
    combine_key_columns,
    resolve_key_name,
    select_key_parts,
)
from fourfold.sources.tables.names import normalize_name, parse_filter_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.repeats import cluster_repeated_ids, find_filter_column
from fourfold.sources.tables.runs import (
    add_file_column,
    cluster_items,
    find_run_columns,
    refuse_runs_by_file,
)
from fourfold.sources.tables.sender_column import add_sender_domain
from fourfold.sources.tables.stacked import TableSource
from fourfold.sources.tables.table import COUNT_COLUMN, DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID
from fourfold.tally.rows import DESIGN_ROLES, RUN_ROLES


def filter_by_period(
    tables: Sequence[LazyTable], period: Period, order: str | None
) -> tuple[list[LazyTable], list[Note]]:
    """Return the tables restricted to `period`, and notes on the rows left out."""
    filtered, kept, total, undated = [], 0, 0, 0
    for table in tables:
        column = find_date_column(table.header, period.option)
        distinct = table.distinct({"day": column}, ["day"])
        counts = dict(distinct.select(pl.col("day").cast(pl.String), COUNT_COLUMN).iter_rows())
        days = map_to_periods(counts, "day", order, partial(table.locate, column))
        inside = [text for text in counts if period.holds(days[text])]
        filtered.append(table.filter_days(column, inside))
        kept += sum(counts[text] for text in inside)
        undated += sum(count for text, count in counts.items() if not days[text])
        total += sum(counts.values())
    place = ", ".join(table.name for table in tables)
    return filtered, list(period.notes(kept, total - kept - undated, undated, place))


def _list_inputs(plan: ReadPlan) -> Iterator[Input]:
    data = [plan.data] if is_records(plan.data) else plan.data
    if isinstance(data, Mapping):  # It maps names to tables, or is a single table's columns.
        data = list(data.values()) if all(map(is_table, data.values())) else [data]
    yield from (
        Input(item, has_named_columns=names_columns(plan), may_be_quiet=plan.keeps_history)
        for item in as_list(data)
    )
    yield from (Input(path, "ham") for path in plan.ham)
    yield from (Input(path, "spam") for path in plan.spam)
    yield from (Input(path, is_server=True) for path in plan.mailboxes)


def _restrict_to_period(period: Period, plan: ReadPlan, gathered: GatheredInputs) -> None:
    """Filter by date, in place, the tables that their reader has not already filtered."""
    gathered.available |= {capabilities.DATED, capabilities.DATES}
    if any(table.header.find(ROW_CODE_COLUMN) for table in gathered.tables):
        raise sheet_conflict_error(period.option)
    unfiltered = [index for index in range(len(gathered.tables)) if index not in gathered.dated]
    if unfiltered:
        filtered, notes = filter_by_period(
            [gathered.tables[index] for index in unfiltered], period, plan.date_order
        )
        for index, table in zip(unfiltered, filtered, strict=True):
            gathered.tables[index] = table
        gathered.notes += notes


def _rename_key_column(table: LazyTable, id_option: str, position: int) -> LazyTable:
    """Rename the key column to `ID`. Given OURS=THEIRS, only the first table prefers OURS."""
    return DerivedTable.rename_columns(
        table, {ID: resolve_key_name(id_option, table.header, is_ours=not position)}
    )


def _reduce_to_one_key(
    gathered: GatheredInputs, truth_table: LazyTable | None, plan: ReadPlan
) -> tuple[ReadPlan, LazyTable | None]:
    """Combine a key's columns in every table, and return the plan that names the one left."""
    names = select_key_parts(plan, gathered.tables[0], truth_table)
    others = [str(name) for name in as_list(plan.id) if str(name) not in names]
    if others and not plan.is_measuring:
        gathered.tables = [add_trial_column(table, others) for table in gathered.tables]
    if len(names) == 1:
        return replace(plan, id=names[0]), truth_table
    gathered.tables = [
        combine_key_columns(table, names, is_ours=bool(truth_table) or not index)
        for index, table in enumerate(gathered.tables)
    ]
    truth_table = truth_table and combine_key_columns(truth_table, names, is_ours=False)
    return replace(plan, id=ID), truth_table


def _normalize_multilabel_cells(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Join list cells with the multilabel separator, and replace null text with empty strings.

    An empty cell then means "no labels", while a row left unmatched by a later join stays null,
    which means "unknown".
    """
    if not (plan.multi_label and table.is_local):
        return table
    rows = table.lazy({name: name for name in table.header.names if name.strip()})
    lists = pl.selectors.list() | pl.selectors.array()
    joined_lists = lists.cast(pl.List(pl.String)).list.join(plan.multi_label)
    return DerivedTable(table, rows.with_columns(pl.selectors.string().fill_null(""), joined_lists))


def _find_stated_levels(
    level: Literal["threshold", "limit"], tables: Sequence[LazyTable]
) -> dict[str, float]:
    """Return the threshold or limit of each filter whose mail or logs state exactly one."""
    stated = {
        pair
        for table in tables
        if isinstance(table, CollectedTable)
        for pair in table.survey.stated(level)
    }
    n_values = Counter(name for name, _ in stated)
    return {name: threshold for name, threshold in stated if n_values[name] == 1}


def _prepare_table(table: LazyTable, plan: ReadPlan) -> LazyTable:
    return add_sender_domain(_normalize_multilabel_cells(table, plan), plan)


def _attach_ground_truth(
    gathered: GatheredInputs, truth_table: LazyTable, plan: ReadPlan, are_apart: bool
) -> None:
    """Apply the `truth_from` table in place, as a review sheet or as plain labels."""
    # `diff` estimates no rates, so it ignores a sheet's design and uses only its labels.
    if truth_table.header.find(ROW_CODE_COLUMN) and not plan.takes_sheets_as_labels:
        if gathered.truths:
            raise sheet_conflict_error("taking truths from folders too")
        labelled = apply_sheet_labels(truth_table, gathered.tables, plan, are_apart)
        tables, notes, review, gathered.classes = labelled
        gathered.tables, gathered.is_sample = tables, True
        if review:
            [column] = tables[0].header.with_role("verdict")
            gathered.reviews = {parse_filter_name(column) or ONLY_FILTER: review}
    elif gathered.stream and gathered.stream.frame.is_stored_only and plan.is_measuring:
        cause = "with a mail root, this takes a review sheet"
        raise InputError(cause, capabilities.CHECKED_LABELS.remedy, format_option("truth_from"))
    else:
        if plan.id and truth_table.header.find(CHANGES_COLUMN):  # fourfold named this sheet's key.
            plan = replace(plan, id=f"{plan.id}={ID}")
        gathered.tables, ground_truth, notes = truths.match_truth_table(
            gathered.tables, truth_table, plan, are_apart
        )
        gathered.truths.append(ground_truth)
    gathered.notes += notes


def _describe_stream(gathered: GatheredInputs, stream: Stream, plan: ReadPlan) -> None:
    """Give the stream its rows before any labels thin them, and prepare them for a sample."""
    if not (gathered.is_history or plan.keeps_history):
        tables = gathered.tables
        if (period := make_period(plan)) and not gathered.dated:
            tables = filter_by_period(tables, period, plan.date_order)[0]
        gathered.stream = describe_stream(tables, plan, stream)
    if plan.is_blind and (stream.accounts or gathered.is_history):
        gathered.tables = [prepare_for_sampling(table, plan) for table in gathered.tables]


def _has_annotators(plan: ReadPlan) -> bool:
    return isinstance(plan.truth, list | tuple) and len(plan.truth) > 1


def _match_by_key(
    gathered: GatheredInputs, truth_table: LazyTable | None, plan: ReadPlan, are_apart: bool
) -> None:
    """Give each table its one key column and its one truth, and attach any table of truths."""
    if _has_annotators(plan):
        if truth_table:
            truth_table = take_majority(truth_table, plan)
        else:
            gathered.tables = [take_majority(table, plan) for table in gathered.tables]
        plan = replace(plan, truth="truth")
    if plan.id is not None:
        plan, truth_table = _reduce_to_one_key(gathered, truth_table, plan)
    if truth_table:
        _attach_ground_truth(gathered, truth_table, plan, are_apart)
    elif plan.id:
        gathered.tables = [
            _rename_key_column(table, plan.id, index) for index, table in enumerate(gathered.tables)
        ]


def _gather_inputs(plan: ReadPlan) -> GatheredInputs:
    """Read every input, join the ground truth, and apply the date range."""
    gathered = GatheredInputs()
    period = make_period(plan)  # Reject an invalid date before the slow reading starts.
    inputs: dict[Reader, list[Input]] = {reader: [] for reader in READERS}
    for item in _list_inputs(plan):
        inputs[next(reader for reader in reversed(READERS) if reader.knows(item))].append(item)
    for reader, reader_inputs in inputs.items():
        if reader_inputs:
            reader.read(reader_inputs, plan, gathered)
    if not gathered.tables:
        raise InputError("there is nothing to evaluate", "Name at least one file.")
    opened = list(gathered.tables)
    gathered.is_collected = isinstance(opened[0], CollectedTable) or gathered.is_history
    gathered.thresholds |= _find_stated_levels("threshold", opened)
    gathered.reject_levels |= _find_stated_levels("limit", opened)
    finish_stream(plan, gathered)
    if gathered.stream:
        _describe_stream(gathered, gathered.stream, plan)
    gathered.tables = [
        add_file_column(_prepare_table(table, plan), plan) for table in gathered.tables
    ]
    are_apart = plan.joins_filters or bool(gathered.names)
    truth_table = None
    if plan.truth_from is not None:
        opened.append(open_truths(plan))
        truth_table = _prepare_table(opened[-1], plan)
    _match_by_key(gathered, truth_table, plan, are_apart)
    gathered.available.add(capabilities.KEYS)
    for table in opened:
        gathered.paths += table.paths
        gathered.available |= table.available
    if gathered.truths:
        outgoing = [table.outgoing for table in opened if isinstance(table, CollectedTable)]
        gathered.tables, notes = truths.join_truths(
            gathered.tables, gathered.truths, plan, are_apart, outgoing
        )
        gathered.notes += notes
    if period:
        _restrict_to_period(period, plan, gathered)
    return gathered


def _abbreviate_columns(columns: Sequence[str]) -> str:
    """List one or two columns in full, and only the first of more."""
    return format_list(columns, 1 if len(columns) > 2 else 2)


def _describe_columns(part: TablePart) -> Iterator[str]:
    """Return a clause such as "truth from label" for each role that has a column."""
    columns = part.columns
    by_role = {
        "truth": [columns.truth],
        "count": as_list(columns.count),
        "weight": as_list(columns.weight),
    }
    by_role |= {role: as_list(columns.slices.get(role)) for role in DESIGN_ROLES}
    by_role["stratum"] = [columns.slices[role] for role in columns.strata]
    for role in ("verdict", "score"):
        by_role[role] = [roles[role] for roles in columns.filters.values() if role in roles]
    for roles in columns.filters.values():
        by_role["score"] += [
            name for role, name in roles.items() if role.startswith(CLASS_ROLE_PREFIX)
        ]
    return (
        f"{role} from {_abbreviate_columns([part.table.title(name) for name in by_role[role]])}"
        for role in ("truth", "verdict", "score", "count", "weight", *DESIGN_ROLES)
        if by_role[role]
    )


def _describe_origin(
    names: str, parts: Sequence[TablePart], plan: ReadPlan, gathered: GatheredInputs
) -> str:
    """Return the inputs' `names`, followed by the columns in use unless fourfold named those."""
    if plan.labels_role in ("hidden", "optional") or gathered.is_collected or gathered.is_sample:
        return names
    clauses = (clause for part in parts[:3] for clause in _describe_columns(part))
    return "; ".join([names, *dict.fromkeys(clauses)])


def _name_filters_by_file(parts: Sequence[TablePart]) -> list[str]:
    """Name each filter after its file, adding the folder and extension if needed to be unique."""
    if not all(part.table.paths for part in parts):
        raise InputError("frames have no names of their own", "Give a mapping of names to frames.")
    paths = [Path(strip_compression_suffix(part.table.name)) for part in parts]
    for names in (
        [path.stem for path in paths],
        [str(path.with_suffix("")) for path in paths],
        [str(path) for path in paths],
    ):
        if len(set(names)) == len(parts):
            return names
    raise InputError("the same file is named twice", "Name each filter's file once.")


def _plan_for_table(table: LazyTable, tables: Sequence[LazyTable], plan: ReadPlan) -> ReadPlan:
    """Return the plan with its verdict and score columns narrowed to those that `table` has.

    Products name their columns differently, so each file needs only one of the given names.
    """
    if len(tables) == 1:
        return plan
    overrides: dict[str, Any] = {}
    for role in ("verdict", "score"):
        names = [str(name) for name in as_list(getattr(plan, role))]
        if len(names) < 2:
            continue
        unknown = [name for name in names if not any(t.header.find(name) for t in tables)]
        present = list(filter(table.header.find, names))
        # Keep unknown names so that a typo is reported, by a file with no match if any.
        all_have_one = all(any(map(t.header.find, names)) for t in tables)
        if all_have_one:
            overrides[role] = present + unknown
        else:
            overrides[role] = present or unknown or names
    return replace(plan, **overrides)


def _make_parts(gathered: GatheredInputs, plan: ReadPlan) -> Iterator[TablePart]:
    """Yield each table with its column roles resolved, and add any notes to `gathered`."""
    if plan.truth_from is not None:
        plan = replace(plan, truth="truth")  # The option named a column of the truth table.
    for table in gathered.tables:
        with explain_column_errors(table):
            part = TablePart(
                table, find_columns(table.header, _plan_for_table(table, gathered.tables, plan))
            )
        part = set_copies_apart(part) if plan.is_measuring else part
        part, notes = detect_design_columns(part, plan, is_sample=gathered.is_sample)
        if plan.is_measuring and not gathered.is_sample:
            part = find_run_columns(part, plan)
        if plan.is_measuring:
            notes += (*unused_column_notes(part, plan), *header_notes(part.columns))
        column, filter_notes = find_filter_column(part)
        gathered.notes += (note for note in notes + filter_notes if note not in gathered.notes)
        if column:
            part, notes = pivot_long_table(part, column, plan)
            gathered.notes += notes
            gathered.available.add(capabilities.KEYS)
        yield part


def _infer_clusters(
    parts: list[TablePart], plan: ReadPlan, gathered: GatheredInputs
) -> list[TablePart]:
    """Cluster the rows by sender and by repeated id, unless the user or the table has a say."""
    if isinstance(plan.cluster, str) and (key := CLUSTER_KEYS.get(normalize_name(plan.cluster))):
        require_key_values(parts, key)
    if any(part.columns.slices.keys() & RUN_ROLES for part in parts):
        parts = [cluster_items(part, plan) for part in parts]
    is_settled = plan.cluster is not None or any(part.columns.cluster_noun for part in parts)
    is_unlabelled = gathered.stream and not gathered.stream.has_labels
    if is_settled or not plan.is_measuring or is_unlabelled:
        return parts
    # A review sheet was drawn message by message, so it needs none for the mail behind it.
    if not gathered.is_sample or plan.predicts_new_mail:
        parts, notes = cluster_by_sender(parts, plan)
        gathered.notes += notes
    if not (gathered.is_sample or gathered.is_history):  # A history has each message once.
        parts, notes = cluster_repeated_ids(parts)
        gathered.notes += notes
    return parts


def open_tables(plan: ReadPlan) -> Source:
    """Open all the inputs in the plan as one source."""
    if isinstance(plan.truth, list | tuple) and len(plan.truth) == 1:
        plan = replace(plan, truth=plan.truth[0])
    gathered = _gather_inputs(plan)
    if _has_annotators(plan):
        plan = replace(plan, truth="truth")
    names = ", ".join(dict.fromkeys(table.name for table in gathered.tables))
    if (
        plan.truth is None
        or plan.truth_from is not None
        or normalize_name(plan.truth) == "truth"
        or not gathered.truths
    ):
        gathered.available.add(capabilities.FOLDERS)
    if sheets := [table for table in gathered.tables if table.header.find(ROW_CODE_COLUMN)]:
        if len(sheets) < len(gathered.tables):
            raise sheet_conflict_error("adding other rows")
        return SheetSource(
            sheets, plan, Provenance(names, tuple(gathered.paths)), frozenset(gathered.available)
        )
    if plan.is_blind:
        gathered.tables = [truths.hide_truth(table, plan) for table in gathered.tables]
        plan = replace(plan, strata=None)
    elif plan.labels_role == "optional" and plan.truth_from is None:
        gathered.tables = [
            truths.ensure_truth_column(table, plan.truth) for table in gathered.tables
        ]
    parts = list(_make_parts(gathered, plan))
    description = _describe_origin(names, parts, plan, gathered)
    # In a comparison, single-filter tables hold different filters' results on the same messages.
    has_one_filter_each = len(parts) > 1 and all(len(part.columns.filters) == 1 for part in parts)
    if has_one_filter_each and (plan.joins_filters or gathered.names):
        refuse_runs_by_file(plan)
        part, notes = join_filter_tables(
            dict(zip(gathered.names or _name_filters_by_file(parts), parts, strict=True)), plan
        )
        parts, gathered.notes = [part], gathered.notes + notes
    parts = _infer_clusters(parts, plan, gathered)
    gathered.notes += check_folder_labels(parts, plan, gathered)
    provenance = Provenance(description, tuple(gathered.paths), tuple(gathered.notes))
    source = TableSource(parts, provenance, frozenset(gathered.available))
    source.stream, source.classes = gathered.stream, gathered.classes
    source.reviews = gathered.reviews if plan.keeps_verdicts else {}
    source.thresholds, source.reject_levels = gathered.thresholds, gathered.reject_levels
    if gathered.is_sample:
        source.mark_as_review_sample(plan)
    if gathered.is_history and plan.truth_from is None:
        source.available |= {capabilities.PERIODS}
    return source
