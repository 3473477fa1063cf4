"""From logs to a results table for each filter in them. A message counts once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from fourfold.errors import InputError, Note
from fourfold.products.product import LogFormat
from fourfold.sources.about import MessageInfo, parse_sender_domain
from fourfold.sources.collected import CollectedTable
from fourfold.sources.dates import parse_iso_day
from fourfold.sources.disk.files import InputFile
from fourfold.sources.logs.collector import LogCollector
from fourfold.sources.logs.lines import STAMP, find_timestamp, read_lines
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.table import LazyTable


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
            cut += [line.number] if logged.is_cut else []
            place = f"{file.name}:{line.number}"
            stamp = (
                STAMP.match(logged.date)
                if logged.date
                else find_timestamp(line.text, format.marker)
            )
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
