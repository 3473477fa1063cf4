"""Logs: recognising their format, dating their lines, and collecting each filter's results."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from fourfold.errors import InputError, Note, format_list, quote
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import LogFormat, LogLine
from fourfold.sources.about import MessageInfo, parse_sender_domain
from fourfold.sources.collected import CollectedTable
from fourfold.sources.dates import parse_iso_day
from fourfold.sources.disk.files import InputFile
from fourfold.sources.disk.packing import strip_compression_suffix
from fourfold.sources.logs.collector import LogCollector
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.table import LazyTable

MOST_LINE = 1 << 16
STAMP = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|[A-Z][a-z]{2} +\d\d?\b)"
    r"(?:[ T](?P<time>\d\d:\d\d:\d\d)(?P<year> 20\d\d\b)?)?"
)
_LONGEST_PREFIX = 300


def _out_of_dockers_file(line: str) -> str:
    with suppress(ValueError, RecursionError):
        return str(json.loads(line)["log"])
    return line


def read_lines(file: InputFile) -> Iterator[LogLine]:
    number = 1
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="\n") as text:
        while line := text.readline(MOST_LINE):
            yield LogLine(
                number, _out_of_dockers_file(line) if line.startswith('{"log":') else line
            )
            number += line.endswith("\n")


def find_timestamp(line: str, marker: re.Pattern[str]) -> re.Match[str] | None:
    """Find a line's time behind any prefix, but before the `marker`, past which senders write."""
    stamp = STAMP.match(line)
    if stamp and stamp["time"]:
        return stamp
    entry = marker.search(line)
    stamps = list(STAMP.finditer(line, 0, min(entry.start() if entry else 30, _LONGEST_PREFIX)))
    return max(reversed(stamps), key=lambda each: bool(each["time"]), default=None)


_TOLD_WITHIN = 1 << 22  # bytes, but for a system log, where other programs' lines come first
_CONTAINER = r"(?:\S+ +\|\S* )?"
_SYSLOG = re.compile(_CONTAINER + STAMP.pattern + r"\S* \S+ [\w./-]+(?:\[\d+])?: ")
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")
_OF_A_RESULT = re.compile(r"(?i) is (?:not )?spam\b|(?:score|hits)[=:] ?-?\d")
_PROGRAM = re.compile(r" (?!postfix|dovecot)([\w./-]{2,40})\[\d+]: ")
_ON_SOME_MAIL = 0.1


def _refuse_unknown_filter(block: str, lesser: LogFormat, place: str) -> None:
    """A mail server logs as sent what it hands to a filter, whatever that does with it."""
    programs: Counter[str] = Counter()
    for found in _OF_A_RESULT.finditer(block):
        start = block[max(found.start() - 1000, 0) : found.start()].rpartition("\n")[2]
        programs.update(_PROGRAM.findall(start, 0, 120)[:1])
    for program, results in programs.most_common(1):
        if results > _ON_SOME_MAIL * len(lesser.marker.findall(block)):
            raise InputError(
                f"{quote(program)} filters this mail, and its lines are of no known form, while "
                f"{lesser.title}'s do not show what it flagged",
                f"Give the mailboxes, whose headers may tell. For what {lesser.title} itself "
                "refused, give only its own lines.",
                place,
            )


def _each_products_first(block: str) -> Iterator[tuple[str, LogFormat]]:
    for product in PRODUCTS:
        if log := next((log for log in product.logs if log.marker.search(block)), None):
            yield product.name, log


def detect_log_formats(file: InputFile) -> list[tuple[str, LogFormat]]:
    """The kinds of log that a file holds, each with its filter's name."""
    if strip_compression_suffix(file.name).lower().endswith(_TABLE_ENDINGS):
        return []
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        block, with_lesser = text.read(_TOLD_WITHIN), ""
        is_syslog, lesser = _SYSLOG.match(block), list[tuple[str, LogFormat]]()
        while block:
            block += text.readline(MOST_LINE)
            found = list(_each_products_first(block))
            if own := [(name, log) for name, log in found if not log.gives_way]:
                return own
            if found and not lesser:
                lesser, with_lesser = found, block
            block = text.read(_TOLD_WITHIN) if is_syslog else ""
    for _, log in lesser:
        _refuse_unknown_filter(with_lesser, log, file.name)
    if is_syslog and not lesser:
        cause = "this is a system log, but no line is the result of a known filter"
        writers = [p.name for p in PRODUCTS if any(log.is_live for log in p.logs)]
        raise InputError(cause, f"Give the log of one of {format_list(writers)}.", file.name)
    return lesser


class Log(NamedTuple):
    file: InputFile
    truth: str | None  # of all that is in it
    formats: list[tuple[str, LogFormat]]


_FORWARDED = re.compile(r"(?i)^SRS[01][=+-].*=([^=@]+)=[^=@]*@.*")  # with the first domain


def _collect(log: Log, format: LogFormat, collector: LogCollector) -> Iterator[Note]:
    file, unread, cut = log.file, [], []
    # A syslog line has no year: take the latest that is not after the file's own day.
    written = date.fromtimestamp(
        (file.given if file.given.is_file() else file.path).stat().st_mtime
    )
    with show_progress("Reading logs") as advance:
        for line, logged in format.read(read_lines(file), file.given):
            if logged.scan is None:
                unread.append(line.number)
                continue
            if logged.is_cut:
                cut.append(line.number)
            place = f"{file.name}:{line.number}"
            if logged.date:
                stamp = STAMP.match(logged.date)
            else:
                stamp = find_timestamp(line.text, format.marker)
            day = parse_iso_day(
                stamp["day"] + (stamp["year"] or "") if stamp else logged.date or "", written
            )
            domain = parse_sender_domain(_FORWARDED.sub(r"@\1", logged.sender[:500]))
            truth = log.truth or logged.truth
            time = f"{day} {stamp['time']}" if stamp else ""
            about = MessageInfo(logged.id or place, day, domain, None, place, truth)
            collector.add(about, logged, time if format.is_live else None)
            advance()
    if format.remark:
        yield Note("log-format", format.remark)
    if cut:
        text = (
            f"Lines that were cut short in {file.name}: {len(cut):,}, the first line {cut[0]:,}. "
            "They keep their verdict, score and weightiest rules, and lack the other rules."
        )
        yield Note("cut-lines", text)
    if unread:
        text = f"Unreadable results in {file.name}: {len(unread):,}, first on line {unread[0]:,}."
        yield Note("unread-lines", text, level="warning")


def read_logs(
    logs: Sequence[Log], with_points: bool = False
) -> tuple[dict[str, LazyTable], list[Note]]:
    collectors: dict[str, LogCollector] = {}
    notes: list[Note] = []
    for log in logs:
        for name, format in log.formats:
            collectors[name] = collectors.get(name) or LogCollector(name, with_points)
            notes += _collect(log, format, collectors[name])
    place, paths = ", ".join(log.file.name for log in logs), [log.file.given for log in logs]
    tables = {}
    for name in (name for name, collector in collectors.items() if collector.has_results):
        tables[name], more = collectors[name].table(place, paths)
        notes += more
    if not tables:
        cause = "this looks like a filter's log, but no line holds a whole result"
        raise InputError(cause, "Use the filter's stock log format.", place)
    return tables, list(dict.fromkeys(notes))


def refuse_if_nothing_flagged(logs: Sequence[Log], tables: Mapping[str, LazyTable]) -> None:
    """A mail server's log in which nothing was refused says nothing about any filter."""
    for name, format in (each for log in logs for each in log.formats if each[1].gives_way):
        table = tables.get(name)
        if isinstance(table, CollectedTable) and not table.survey.of(name, lambda s: s.flagged):
            cause = f"{format.title} refused and held nothing, so this log holds no verdict"
            raise InputError(cause, "Give the filter's own log, or the mailboxes.", table.name)
