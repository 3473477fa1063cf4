"""The registry of readers, each of which recognises some inputs and converts them to tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from fourfold.sources.arrays.values import is_records
from fourfold.sources.collected import CollectedTable
from fourfold.sources.disk.files import PARQUET_MAGIC, STANDARD_INPUT, ZIP_MAGIC, InputFile
from fourfold.sources.disk.paths import as_path, require_existing
from fourfold.sources.history.reading import read_history_file
from fourfold.sources.history.store import is_history
from fourfold.sources.logs.collector import LogTable
from fourfold.sources.logs.errors import ErrorLines, QuietLogError, count_error_lines, is_quiet_log
from fourfold.sources.logs.exports import detect_export, read_exports, refuse_verdictless
from fourfold.sources.logs.moves import has_moves, read_moves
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
from fourfold.sources.source import (
    CHANGES_COLUMN,
    SUSPECTS_MARK,
    ListedClasses,
    SamplingFrame,
    Stream,
)
from fourfold.sources.stream.assembling import add_recipients, join_sightings
from fourfold.sources.tables.formats import (
    TableOptions,
    list_parquet_parts,
    open_parquet_folder,
    open_table_file,
    to_polars_frame,
)
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.nested import NamedFields, add_struct_fields
from fourfold.sources.tables.table import InMemoryTable, LazyTable
from fourfold.sources.truths import GroundTruth, read_folder_truths
from fourfold.stats.designs.review import ReviewDesign


@dataclass(frozen=True)
class Input:
    """One path, IMAP address or in-memory table that the user gave."""

    given: Any
    truth: str | None = None  # the label of every message in the input
    is_server: bool = False
    has_named_columns: bool = False
    may_be_quiet: bool = False  # whether a log without results is accepted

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
    def is_history(self) -> bool:
        is_plain = self.is_named and not (self.is_server or self.truth or is_imap(self.given))
        return is_plain and not as_path(self.given).is_dir() and is_history(self.file.path)

    @cached_property
    def is_log(self) -> bool:
        """Whether the input is a filter's log, or one that shows only users' moves."""
        if not self.is_named or self.is_server or is_imap(self.given) or self.is_parquet_folder:
            return False
        start = self.file.start
        if start.startswith((PARQUET_MAGIC, ZIP_MAGIC)) or b'"truth":' in start:
            return False  # Searching such a table for a log's lines takes a tenth of a second.
        if self.may_be_quiet and not self.log_formats and is_quiet_log(self.file):
            return True
        return bool(self.log_formats) or (not self.has_named_columns and has_moves(self.file))

    @cached_property
    def log_formats(self) -> list[tuple[str, LogFormat]]:
        is_file = not (self.is_server or is_imap(self.given) or self.is_parquet_folder)
        try:
            formats = detect_log_formats(self.file) if is_file else []
        except InputError as error:
            if not (self.may_be_quiet and error.code == "no-mail"):
                raise
            formats = []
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
    stream: Stream | None = None  # set if the first table is a server's mail
    is_history: bool = False
    moves: pl.DataFrame | None = None  # those that the logs show
    sent: pl.Series | None = None  # as in `Stream`
    errors: ErrorLines = field(default_factory=dict)
    reviews: Mapping[str, ReviewDesign] = field(default_factory=dict)  # by filter
    is_sample: bool = False  # whether a review sheet gave the ground truth
    classes: ListedClasses | None = None  # those of that sheet
    thresholds: dict[str, float] = field(default_factory=dict)
    reject_levels: dict[str, float] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    available: set[Capability] = field(default_factory=set)


class Reader(NamedTuple):
    """A predicate that recognises an input, and a function that reads such inputs."""

    knows: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadPlan, GatheredInputs], None]


def _open_as_it_is(item: Input, plan: ReadPlan, named: NamedFields) -> LazyTable:
    given = item.given
    if item.is_parquet_folder:
        return open_parquet_folder(as_path(given), str(given))
    if item.is_named:
        requested = (plan.truth, plan.verdict, plan.score, plan.confidence)
        sought = frozenset(normalize_name(name) for names in requested for name in as_list(names))
        may_be_bare = plan.truth_from is not None
        how = TableOptions(plan.sheet, plan.encoding, sought, may_be_bare, named, plan.multi_label)
        return open_table_file(item.file, how)
    if isinstance(given, Mapping) or is_records(given):
        given = to_polars_frame(given, named)
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        table_class = InMemoryTable if isinstance(given, pl.DataFrame) else LazyTable
        return table_class("the frame", given.lazy())
    from fourfold.sources.tables.frames import FrameTable

    return FrameTable(given)


def open_table(item: Input, plan: ReadPlan) -> LazyTable:
    """Open a file, a Parquet folder or in-memory data as a lazy table."""
    named = NamedFields.from_plan(plan)
    return add_struct_fields(_open_as_it_is(item, plan, named), named)


def open_truths(plan: ReadPlan) -> LazyTable:
    """Open the ground-truth table named by `truth_from`."""
    table = open_table(Input(plan.truth_from), plan)
    if not (plan.takes_sheets_as_labels or (plan.keeps_history and holds_suspects(table))):
        refuse_chosen_messages(table)
    return table


def holds_suspects(table: LazyTable) -> bool:
    column = table.header.find(CHANGES_COLUMN)
    return bool(column and SUSPECTS_MARK in table.distinct({"use": column})["use"])


def refuse_chosen_messages(table: LazyTable) -> None:
    """Raise InputError for a sheet of suspects or of changed messages, which is no sample."""
    if holds_suspects(table):
        cause = "this sheet holds only the likeliest mistakes, so it gives no rate"
        remedy = (
            f'Give it to "watch" as {format_option("truth_from")}. For rates, label a "sample".'
        )
        raise InputError(cause, remedy, table.name)
    if table.header.find(CHANGES_COLUMN):
        cause = "this sheet holds only the messages that changed, so it gives no rate"
        raise InputError(cause, 'Give it to "diff". For rates, label a "sample".', table.name)


def names_columns(plan: ReadPlan) -> bool:
    """Return whether the user named a verdict or score column."""
    return plan.verdict is not None or plan.score is not None


def _read_tables(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    has_named_columns = names_columns(plan)
    for item in inputs:
        if item.is_named and not (has_named_columns or item.is_parquet_folder):
            refuse_verdictless(item.file)
    tables = [open_table(item, plan) for item in inputs]
    if plan.is_measuring:
        for table in tables:
            refuse_chosen_messages(table)
    if isinstance(plan.data, Mapping) and len(plan.data) == len(inputs) > 1:
        gathered.names = list(map(str, plan.data))
    keep_separate = gathered.names or plan.joins_filters
    sought = None if plan.truth_from is not None else plan.truth
    for export, group in groupby(tables, lambda t: None if has_named_columns else detect_export(t)):
        same_format = list(group)
        if export is None:
            gathered.tables += same_format
            continue
        batches = [[table] for table in same_format] if keep_separate else [same_format]
        for batch in batches:
            table, notes = read_exports(batch, *export, sought)
            gathered.tables.append(table)
            gathered.notes += notes
    gathered.available.update(*(table.available for table in tables))
    gathered.notes += (note for table in tables for note in table.notes)


def _read_logs(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    if len(moves := read_moves([item.file for item in inputs])):
        gathered.moves = moves
    gathered.paths += (item.file.given for item in inputs if not item.log_formats)
    logs = [Log(item.file, item.truth, item.log_formats) for item in inputs if item.log_formats]
    if plan.keeps_history:
        gathered.errors = count_error_lines([item.file for item in inputs])
        is_for_mailboxes = gathered.moves is not None and plan.mailboxes
        if not (logs or gathered.tables or is_for_mailboxes):
            place = ", ".join(item.file.name for item in inputs)
            raise QuietLogError(place, gathered.errors, gathered.moves)
    if not (logs or plan.mailboxes or gathered.tables):
        cause = "this log shows only what users moved"
        remedy = f"Give the filter's log with it, or {format_option('mailboxes')}."
        raise InputError(cause, remedy, inputs[0].file.name)
    if not logs:
        return
    by_filter, notes = read_logs(logs, plan)
    if plan.is_measuring:
        refuse_if_nothing_flagged(logs, by_filter)
    tables = list(by_filter.values())
    if len(tables) > 1 and not gathered.tables:
        gathered.names = list(by_filter)
    # In a comparison, each log of the same filter needs a table of its own.
    is_one_filter = len(tables) == 1 and len(logs) > 1 and not any(log.truth for log in logs)
    if plan.joins_filters and is_one_filter:
        tables = [table for log in logs for table in read_logs([log], plan)[0].values()]
    gathered.tables += tables
    gathered.sent = pl.concat(table.sent for table in tables if isinstance(table, LogTable))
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
    if any(product not in PRODUCTS for product in job.named_products):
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


def _read_history(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    if len(inputs) > 1 or gathered.tables or plan.mailboxes or plan.keeps_history:
        remedy = f'Add other mail to it with "fourfold watch" and {format_option("history")}.'
        raise InputError("a history is read by itself", remedy, inputs[0].file.name)
    reading = read_history_file(inputs[0].file, plan)
    gathered.tables, gathered.dated = [reading.table], {0}
    gathered.stream, gathered.is_history = reading.stream, True
    gathered.thresholds = dict(reading.levels.get("thresholds", {}))
    gathered.reject_levels = dict(reading.levels.get("reject_levels", {}))
    gathered.is_sample, gathered.reviews = reading.reviews is not None, reading.reviews or {}
    gathered.notes += reading.notes


def _read_server(inputs: Sequence[Input], plan: ReadPlan, gathered: GatheredInputs) -> None:
    """Read a server's mailboxes: for the filter's headers or, beside a log, for the copies."""
    from fourfold.sources.mail.server import MailServer, parse_root
    from fourfold.sources.stream.stored import StoredMail

    logs = [table for table in gathered.tables if isinstance(table, LogTable)]
    if len(logs) < len(gathered.tables):
        remedy = "Leave out the tables and the other mail."
        raise InputError(
            "a mail root can be combined only with logs", remedy, format_option("mailboxes")
        )
    roots, period = [parse_root(item.given) for item in inputs], make_period(plan)
    if plan.keeps_history:  # Its places must hold wherever a later command runs.
        roots = [root.absolute() if isinstance(root, Path) else root for root in roots]
    if logs:
        job = HeaderJob((), None, period if plan.keeps_history else Period(), reads_results=False)
    else:
        job = _prepare_header_job(plan, gathered)._replace(seeks_second_filter=True)
    server = MailServer(roots, period.first_day)
    stored = StoredMail(server, job, plan.known_copies)
    gathered.paths += server.paths
    copies = stored.copies() if plan.keeps_history else None
    if logs and not plan.keeps_history:
        _join_to_tables(stored.copies("subject", "sender_hash"), plan, gathered)
        for joined in gathered.tables:
            joined.name += f" with {server.name}"
    if logs:
        gathered.notes += (*stored.notes, *stored.skipped_notes)
    else:
        table, notes = stored.results(plan)
        gathered.tables.append(table)
        gathered.notes += notes
    frame = SamplingFrame(0, 0, is_stored_only=not logs)
    gathered.stream = Stream(
        pl.LazyFrame(), frame, len(server.accounts), copies=copies, roots=list(map(str, roots))
    )


def _join_to_tables(copies: pl.DataFrame | None, plan: ReadPlan, gathered: GatheredInputs) -> None:
    """Add to each table, in place, where its messages lie and where users moved them."""
    for index, table in enumerate(gathered.tables):
        if isinstance(table, CollectedTable):
            gathered.tables[index], notes = join_sightings(table, copies, gathered.moves, plan)
            gathered.notes += notes
    gathered.moves = None


def finish_stream(plan: ReadPlan, gathered: GatheredInputs) -> None:
    """If the inputs are a server's mail, apply users' moves and prepare it for the analysis."""
    tables = gathered.tables
    if not gathered.stream and all(isinstance(t, LogTable) and t.is_live for t in tables):
        is_plain_log = gathered.moves is None
        gathered.stream = Stream(pl.LazyFrame(), SamplingFrame(0, 0), is_plain_log=is_plain_log)
    if gathered.stream and gathered.sent is not None:
        gathered.stream = replace(gathered.stream, sent=gathered.sent)
    if gathered.stream and plan.keeps_history:
        gathered.stream = replace(gathered.stream, moves=gathered.moves, errors=gathered.errors)
        gathered.tables = list(map(add_recipients, tables))
    elif gathered.stream and gathered.moves is not None:
        _join_to_tables(None, plan, gathered)


# Readers run in this order. Each input goes to the last reader that recognises it.
READERS = (
    Reader(lambda _: True, _read_tables),
    Reader(lambda item: item.is_log, _read_logs),
    Reader(_is_mail, _read_mail),
    Reader(lambda item: item.is_history, _read_history),
    Reader(lambda item: item.is_server, _read_server),
)
