"""The registry of readers, each of which recognises some inputs and converts them to tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.addresses import is_imap
from fourfold.options.capabilities import Capability
from fourfold.options.parsers import as_list
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import LogFormat
from fourfold.sources.about import COPIES
from fourfold.sources.arrays.values import is_records
from fourfold.sources.disk.files import STANDARD_INPUT, InputFile
from fourfold.sources.disk.paths import as_path, require_existing
from fourfold.sources.logs.exports import detect_export, read_exports, refuse_verdictless
from fourfold.sources.logs.reading import (
    Log,
    detect_log_formats,
    read_logs,
    refuse_if_nothing_flagged,
)
from fourfold.sources.mail.reading import read_mail
from fourfold.sources.mail.stamping import HeaderJob
from fourfold.sources.mail.stores.catalog import holds_mail
from fourfold.sources.mail.walking import Mailbox, list_mailbox_paths
from fourfold.sources.period import Period
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import CHANGES_COLUMN, STRATUM_COLUMN
from fourfold.sources.tables.formats import (
    TableOptions,
    list_parquet_parts,
    open_parquet_folder,
    open_table_file,
    to_polars_frame,
)
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import DerivedTable, InMemoryTable, LazyTable
from fourfold.sources.truths import GroundTruth, read_folder_truths


@dataclass(frozen=True)
class Input:
    """One path, IMAP address or in-memory table that the user gave."""

    given: Any
    truth: str | None = None  # the label of every message in the input
    is_server: bool = False
    has_named_columns: bool = False

    @property
    def is_named(self) -> bool:
        """Whether the input is a path or an address, and not data in memory."""
        return isinstance(self.given, str | PathLike)

    @cached_property
    def is_parquet_folder(self) -> bool:
        is_path = self.is_named and not self.truth and not self.is_server
        return is_path and bool(list_parquet_parts(as_path(self.given)))

    @cached_property
    def file(self) -> InputFile:
        return InputFile(self.given)

    @cached_property
    def log_formats(self) -> list[tuple[str, LogFormat]]:
        is_file = not (self.is_server or is_imap(self.given) or self.is_parquet_folder)
        formats = detect_log_formats(self.file) if is_file else []
        is_table = formats and self.has_named_columns and self.file.start.lstrip().startswith(b"[")
        return [(name, log) for name, log in formats if not (is_table and log.is_table)]


@dataclass
class GatheredInputs:
    """The tables, ground truth and notes that the readers have collected so far."""

    tables: list[LazyTable] = field(default_factory=list)
    names: list[str] | None = None  # the filters' names, if there is one table per filter
    truths: list[GroundTruth] = field(default_factory=list)  # to be joined to the tables by id
    dated: set[int] = field(default_factory=set)  # indices of tables already filtered by date
    is_collected: bool = False  # built from mail or logs, so fourfold named the columns
    has_folders: bool = False  # whether mail folders gave the ground truth
    accounts: int = 0  # the number of accounts read from a mail server
    is_sample: bool = False  # whether a review sheet gave the ground truth
    thresholds: dict[str, float] = field(default_factory=dict)
    reject_levels: dict[str, float] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    available: set[Capability] = field(default_factory=set)


class Reader(NamedTuple):
    """A predicate that recognises an input, and a function that reads such inputs."""

    knows: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadPlan, GatheredInputs], None]


def open_table(item: Input, plan: ReadPlan) -> LazyTable:
    """Open a file, a Parquet folder or in-memory data as a lazy table."""
    given = item.given
    if item.is_parquet_folder:
        return open_parquet_folder(as_path(given), str(given))
    if item.is_named:
        requested = (plan.truth, plan.verdict, plan.score, plan.confidence)
        sought = frozenset(normalize_name(name) for names in requested for name in as_list(names))
        may_be_bare = plan.truth_from is not None
        return open_table_file(
            item.file, TableOptions(plan.sheet, plan.encoding, sought, may_be_bare)
        )
    if isinstance(given, Mapping) or is_records(given):
        given = to_polars_frame(given)
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        table_class = InMemoryTable if isinstance(given, pl.DataFrame) else LazyTable
        return table_class("the frame", given.lazy())
    from fourfold.sources.tables.frames import FrameTable

    return FrameTable(given)


def open_truths(plan: ReadPlan) -> LazyTable:
    """Open the ground-truth table named by `truth_from`."""
    table = open_table(Input(plan.truth_from), plan)
    if table.header.find(CHANGES_COLUMN) and not plan.takes_sheets_as_labels:
        cause = "this sheet holds only the messages that changed, so it gives no rate"
        raise InputError(cause, 'Give it to "diff". For rates, label a "sample".', table.name)
    return table


def names_columns(plan: ReadPlan) -> bool:
    """Return whether the user named a verdict or score column."""
    return plan.verdict is not None or plan.score is not None


def _read_tables(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    has_named_columns = names_columns(plan)
    for item in inputs:
        if item.is_named and not (has_named_columns or item.is_parquet_folder):
            refuse_verdictless(item.file)
    tables = [open_table(item, plan) for item in inputs]
    if isinstance(plan.data, Mapping) and len(plan.data) == len(inputs) > 1:
        gathered.names = list(map(str, plan.data))
    keep_separate = gathered.names or plan.joins_filters
    sought = None if plan.truth_from is not None else plan.truth
    for export, group in groupby(tables, lambda t: None if has_named_columns else detect_export(t)):
        same_format = list(group)
        if export is None:
            gathered.tables += same_format
            continue
        for batch in ([table] for table in same_format) if keep_separate else [same_format]:
            table, notes = read_exports(batch, *export, sought)
            gathered.tables.append(table)
            gathered.notes += notes
    gathered.available.update(*(table.available for table in tables))


def _read_logs(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    logs = [Log(item.file, item.truth, item.log_formats) for item in inputs]
    by_filter, notes = read_logs(logs, with_points=plan.keeps_rule_points)
    if plan.is_measuring:
        refuse_if_nothing_flagged(logs, by_filter)
    tables = list(by_filter.values())
    if len(tables) > 1 and not gathered.tables:
        gathered.names = list(by_filter)
    # In a comparison, each log of the same filter needs a table of its own.
    is_one_filter = len(tables) == 1 and len(logs) > 1 and not any(log.truth for log in logs)
    if plan.joins_filters and is_one_filter:
        tables = [table for log in logs for table in read_logs([log])[0].values()]
    gathered.tables += tables
    gathered.notes += notes


def _is_mail(item: Input) -> bool:
    if not item.is_named or item.is_parquet_folder:
        return False
    if is_imap(item.given) or (
        item.given != STANDARD_INPUT and holds_mail(require_existing(item.given))
    ):
        return True
    return bool(item.truth) and not item.log_formats


def make_period(plan: ReadPlan) -> Period:
    return Period.parse(plan.since, plan.until, plan.date_order)


def _prepare_header_job(plan: ReadPlan, gathered: GatheredInputs) -> HeaderJob:
    """Return the job for reading mail headers, and record what the resulting table supports."""
    may_be_silent = plan.allows_silent_filter
    job = HeaderJob(
        plan.headers, plan.pattern, make_period(plan), may_be_silent, plan.keeps_rule_points
    )
    gathered.dated.add(len(gathered.tables))
    gathered.available.add(capabilities.MAIL_HEADERS)
    if any(product not in PRODUCTS for product in job.products):
        gathered.available.add(capabilities.OWN_FIELD)
    return job


def _read_mail(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    mail = [Mailbox.from_path(item.given, item.truth) for item in inputs]
    gathered.paths += list_mailbox_paths(mail)
    gathered.has_folders = plan.truth_from is None and any(mailbox.truth for mailbox in mail)
    if gathered.tables and all(mailbox.truth for mailbox in mail):
        folder_truths, notes = read_folder_truths(mail)
        gathered.truths.append(folder_truths)
    else:
        table, notes = read_mail(mail, _prepare_header_job(plan, gathered))
        gathered.tables.append(table)
    gathered.notes += notes


def _read_server(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    from fourfold.sources.mail.server import read_server

    if gathered.tables:
        raise InputError(
            "a mail root cannot be combined with other inputs",
            "Leave out the rest.",
            format_option("mailboxes"),
        )
    if any(is_imap(item.given) for item in inputs):
        remedy = (
            f"Give IMAP folders as {format_option('ham')} and {format_option('spam')}, or to "
            "sample by themselves."
        )
        raise InputError("a mail root must be a local folder", remedy, format_option("mailboxes"))
    roots = [require_existing(item.given) for item in inputs]
    table, notes, gathered.accounts = read_server(roots, _prepare_header_job(plan, gathered))
    if plan.is_blind:  # these would tell the reviewer the verdict
        hidden = {"folder", "filed", COPIES} - {normalize_name(plan.strata)}
        shown = {name: name for name in table.header.names if name not in hidden}
        table = DerivedTable(table, table.lazy(shown | {STRATUM_COLUMN: "filed"}))
    gathered.tables.append(table)
    gathered.notes += notes


# Readers run in this order. Each input goes to the last reader that recognises it.
READERS = (
    Reader(lambda _: True, _read_tables),
    Reader(lambda item: item.is_named and bool(item.log_formats), _read_logs),
    Reader(_is_mail, _read_mail),
    Reader(lambda item: item.is_server, _read_server),
)
