"""The one list of readers: each knows some inputs, and makes tables of them."""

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
from fourfold.sources.arrays.values import is_records
from fourfold.sources.collected import COPIES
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
    given: Any
    truth: str | None = None  # of all that is in it
    is_server: bool = False
    has_named_columns: bool = False

    @property
    def is_named(self) -> bool:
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
        found = detect_log_formats(self.file) if is_file else []
        is_table = found and self.has_named_columns and self.file.start.lstrip().startswith(b"[")
        return [(name, log) for name, log in found if not (is_table and log.is_table)]


@dataclass
class GatheredInputs:
    tables: list[LazyTable] = field(default_factory=list)
    names: list[str] | None = None  # where each table is another filter, and these are their names
    truths: list[GroundTruth] = field(default_factory=list)  # by id, for the tables' rows
    dated: set[int] = field(default_factory=set)  # the tables that keep to the period already
    is_collected: bool = False  # from mail or logs, so that the columns are of our naming
    has_folders: bool = False  # of mail, that gave the truths
    accounts: int = 0  # of a mail server
    is_sample: bool = False  # where a review sheet gave the truths
    thresholds: dict[str, float] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    available: set[Capability] = field(default_factory=set)


class Reader(NamedTuple):
    knows: Callable[[Input], bool]
    read: Callable[[Sequence[Input], ReadPlan, GatheredInputs], None]


def open_table(each: Input, plan: ReadPlan) -> LazyTable:
    given = each.given
    if each.is_parquet_folder:
        return open_parquet_folder(as_path(given), str(given))
    if each.is_named:
        asked = (plan.truth, plan.verdict, plan.score, plan.confidence)
        sought = frozenset(normalize_name(name) for names in asked for name in as_list(names))
        may_be_bare = plan.truth_from is not None
        return open_table_file(
            each.file, TableOptions(plan.sheet, plan.encoding, sought, may_be_bare)
        )
    if isinstance(given, Mapping) or is_records(given):
        given = to_polars_frame(given)
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        kind = InMemoryTable if isinstance(given, pl.DataFrame) else LazyTable
        return kind("the frame", given.lazy())
    from fourfold.sources.tables.frames import FrameTable

    return FrameTable(given)


def open_truths(plan: ReadPlan) -> LazyTable:
    table = open_table(Input(plan.truth_from), plan)
    if table.header.find(CHANGES_COLUMN) and not plan.takes_sheets_as_labels:
        cause = "this sheet holds only the messages that changed, so it gives no rate"
        raise InputError(cause, 'Give it to "diff". For rates, label a "sample".', table.name)
    return table


def names_columns(plan: ReadPlan) -> bool:
    return plan.verdict is not None or plan.score is not None


def _read_tables(inputs: Sequence[Input], plan: ReadPlan, found: GatheredInputs) -> None:
    is_explained = names_columns(plan)
    for each in inputs:
        if each.is_named and not (is_explained or each.is_parquet_folder):
            refuse_verdictless(each.file)
    tables = [open_table(each, plan) for each in inputs]
    if isinstance(plan.data, Mapping) and len(plan.data) == len(inputs) > 1:
        found.names = list(map(str, plan.data))
    is_apart = found.names or plan.joins_filters
    sought = None if plan.truth_from is not None else plan.truth
    for export, group in groupby(tables, lambda t: None if is_explained else detect_export(t)):
        alike = list(group)
        if export is None:
            found.tables += alike
            continue
        for together in ([table] for table in alike) if is_apart else [alike]:
            table, notes = read_exports(together, *export, sought)
            found.tables.append(table)
            found.notes += notes
    found.available.update(*(table.available for table in tables))


def _read_logs(inputs: Sequence[Input], plan: ReadPlan, found: GatheredInputs) -> None:
    logs = [Log(each.file, each.truth, each.log_formats) for each in inputs]
    by_filter, notes = read_logs(logs, with_points=plan.keeps_rule_points)
    if plan.is_measuring:
        refuse_if_nothing_flagged(logs, by_filter)
    tables = list(by_filter.values())
    if len(tables) > 1 and not found.tables:
        found.names = list(by_filter)
    # To be compared, logs of one filter are tables of their own.
    is_one_filter = len(tables) == 1 < len(logs) and not any(log.truth for log in logs)
    if plan.joins_filters and is_one_filter:
        tables = [table for log in logs for table in read_logs([log])[0].values()]
    found.tables += tables
    found.notes += notes


def _is_mail(each: Input) -> bool:
    if not each.is_named or each.is_parquet_folder:
        return False
    if is_imap(each.given) or (
        each.given != STANDARD_INPUT and holds_mail(require_existing(each.given))
    ):
        return True
    return bool(each.truth) and not each.log_formats


def make_period(plan: ReadPlan) -> Period:
    return Period.of(plan.since, plan.until, plan.date_order)


def _job(plan: ReadPlan, found: GatheredInputs) -> HeaderJob:
    """For a reader of headers, whose table is the next."""
    may_be_silent = plan.allows_silent_filter
    job = HeaderJob(
        plan.headers, plan.pattern, make_period(plan), may_be_silent, plan.keeps_rule_points
    )
    found.dated.add(len(found.tables))
    found.available.add(capabilities.MAIL_HEADERS)
    if any(product not in PRODUCTS for product in job.products):
        found.available.add(capabilities.OWN_FIELD)
    return job


def _read_mail(inputs: Sequence[Input], plan: ReadPlan, found: GatheredInputs) -> None:
    mail = [Mailbox.of(each.given, each.truth) for each in inputs]
    found.paths += list_mailbox_paths(mail)
    found.has_folders = plan.truth_from is None and any(mailbox.truth for mailbox in mail)
    if found.tables and all(mailbox.truth for mailbox in mail):
        of_mail, notes = read_folder_truths(mail)
        found.truths.append(of_mail)
    else:
        table, notes = read_mail(mail, _job(plan, found))
        found.tables.append(table)
    found.notes += notes


def _read_server(inputs: Sequence[Input], plan: ReadPlan, found: GatheredInputs) -> None:
    from fourfold.sources.mail.server import read_server

    if found.tables:
        raise InputError(
            "a mail root is read by itself", "Leave out the rest.", format_option("mailboxes")
        )
    if any(is_imap(each.given) for each in inputs):
        remedy = (
            f"Give IMAP folders as {format_option('ham')} and {format_option('spam')}, or to "
            "sample by themselves."
        )
        raise InputError("a mail root is a folder on this disk", remedy, format_option("mailboxes"))
    roots = [require_existing(each.given) for each in inputs]
    table, notes, found.accounts = read_server(roots, _job(plan, found))
    if plan.is_blind:  # these would tell the reviewer the verdict
        hidden = {"folder", "filed", COPIES} - {normalize_name(plan.strata)}
        shown = {name: name for name in table.header.names if name not in hidden}
        table = DerivedTable(table, table.lazy(shown | {STRATUM_COLUMN: "filed"}))
    found.tables.append(table)
    found.notes += notes


# They read in this order, and the last one that knows an input gets it.
READERS = (
    Reader(lambda _: True, _read_tables),
    Reader(lambda each: each.is_named and bool(each.log_formats), _read_logs),
    Reader(_is_mail, _read_mail),
    Reader(lambda each: each.is_server, _read_server),
)
