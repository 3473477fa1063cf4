"""Assembling a server's stream from a log, its mailboxes and users' moves."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.options.parsers import as_list
from fourfold.sources.about import COPIES
from fourfold.sources.collected import CollectedTable
from fourfold.sources.deliveries import is_refusal, is_rejection
from fourfold.sources.logs.collector import LogTable
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    EVIDENCE_COLUMN,
    STRATUM_COLUMN,
    UNREADABLE_COLUMN,
    UNREADABLE_REASONS,
    Stream,
)
from fourfold.sources.stream import joining
from fourfold.sources.stream.days import parse_day_column
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable

_NO_TEXT = pl.lit(None, pl.String)


def find_first_column(rows: pl.LazyFrame | pl.DataFrame, role: str) -> pl.Expr:
    """Return the first filter's verdicts or rules, or nulls if it has none."""
    names = (name for name in rows.collect_schema() if name.endswith(f"_{role}"))
    return next(map(pl.selectors.by_name, names), _NO_TEXT).cast(pl.String)


def with_empty_columns(rows: pl.LazyFrame, names: Iterable[str]) -> pl.LazyFrame:
    """Add whichever of these text columns the rows lack."""
    present = rows.collect_schema()
    return rows.with_columns(_NO_TEXT.alias(name) for name in names if name not in present)


def _replace_rows(table: CollectedTable, rows: pl.LazyFrame) -> CollectedTable:
    joined = CollectedTable.from_rows(table.name, rows, table.paths, table.survey)
    joined.outgoing = table.outgoing
    return joined


def add_recipients(table: LazyTable) -> LazyTable:
    """Return a log with its recipients, or a server's mail with its accounts as those."""
    if isinstance(table, LogTable):
        return DerivedTable(table, table.with_recipients)
    return DerivedTable.add_columns(table, pl.col("account").str.to_lowercase().alias("recipients"))


def _describe_entries(table: CollectedTable, plan: ReadPlan) -> pl.DataFrame:
    rows = add_recipients(table).all_rows()
    day = parse_day_column(rows, plan.date_order, table.name)
    return joining.describe_entries(rows, day, find_first_column(rows, "verdict"))


def join_sightings(
    table: CollectedTable, copies: pl.DataFrame | None, moves: pl.DataFrame | None, plan: ReadPlan
) -> tuple[CollectedTable, list[Note]]:
    """Return the table with where each message lies and where users moved it, and notes."""
    entries, notes = _describe_entries(table, plan), list[Note]()
    rows = with_empty_columns(table.all_rows(), joining.LOCATION)
    if copies is not None:
        located = joining.locate_entries(entries, copies)
        rows = joining.add_locations(rows, located)
        notes += joining.describe_join(entries, copies, len(located), table.outgoing)
    if moves is not None:
        rows = joining.add_moves(rows, joining.find_moved_entries(entries, moves))
    if copies is not None:  # Mail that is not stored is known by its recipient.
        recipient = entries["recipients"].str.extract(r"^(\S+)")
        rows = rows.with_columns(account=pl.coalesce("account", pl.lit(recipient)))
    return _replace_rows(table, rows), notes


def _to_ordinal(day: date | None) -> int:
    return day.toordinal() if day else 0


def describe_stream(tables: Sequence[LazyTable], plan: ReadPlan, stream: Stream) -> Stream:
    """Return the stream with these tables as its rows, and with their first and last day."""
    rows = pl.concat((table.all_rows() for table in tables), how="diagonal")
    rows = with_empty_columns(rows, joining.LOCATION)
    try:
        day = parse_day_column(rows, plan.date_order, tables[0].name)
    except InputError:
        if not (stream.is_plain_log and plan.is_measuring and plan.truth_from is not None):
            raise
        day = pl.lit(None, pl.Date)  # Rates of a labelled log do not depend on its dates.
    rows = rows.with_columns(date=day)
    summary = rows.select(first=pl.min("date"), last=pl.max("date"), labels=pl.count("truth"))
    first, last, labels = summary.collect(engine="streaming").row(0)
    frame = stream.frame._replace(first_day=_to_ordinal(first), last_day=_to_ordinal(last))
    has_labels = bool(labels or plan.ham or plan.spam) or plan.truth_from is not None
    return replace(stream, rows=rows, frame=frame, has_labels=has_labels, owner=tables)


def prepare_for_sampling(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Hide what would tell a reviewer the verdict, and mark the mail that cannot be read."""
    rows = table.all_rows()
    verdict, is_gone = find_first_column(rows, "verdict"), pl.col("folder").is_null()
    if_accepted, if_deferred, if_rejected = map(pl.lit, UNREADABLE_REASONS)
    if_refused = pl.when(is_rejection(verdict)).then(if_rejected).otherwise(if_deferred)
    reason = pl.when(is_refusal(verdict)).then(if_refused).otherwise(if_accepted)
    added = {
        STRATUM_COLUMN: pl.col("filed"),
        UNREADABLE_COLUMN: pl.when(is_gone).then(reason),
        EVIDENCE_COLUMN: pl.when(is_gone).then(find_first_column(rows, "rules")),
    }
    hidden = {"folder", "filed", COPIES} - set(map(normalize_name, as_list(plan.strata)))
    return DerivedTable(table, rows.with_columns(**added).drop(hidden, strict=False))
