"""Logs: recognising their format, dating their lines, and collecting each filter's results."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from fourfold.errors import InputError, Note, format_list, quote
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import LogFormat, LogLine
from fourfold.sources.about import MessageInfo, make_copy_key
from fourfold.sources.collected import CollectedTable
from fourfold.sources.dates import parse_iso_day
from fourfold.sources.disk.files import InputFile
from fourfold.sources.disk.packing import strip_compression_suffix
from fourfold.sources.logs.collector import LogCollector
from fourfold.sources.logs.lines import STAMP
from fourfold.sources.logs.moves import has_moves
from fourfold.sources.plan import ReadPlan
from fourfold.sources.progress import show_progress
from fourfold.sources.senders import hash_sender, parse_sender_domain
from fourfold.sources.tables.table import LazyTable

MOST_LINE = 1 << 16
_LONGEST_PREFIX = 300


def _unwrap_docker_line(line: str) -> str:
    with suppress(ValueError, RecursionError):
        return str(json.loads(line)["log"])
    return line


def read_lines(file: InputFile) -> Iterator[LogLine]:
    """Yield numbered lines, unwrapping Docker's JSON logs. An overlong line comes in pieces."""
    number = 1
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="\n") as text:
        while line := text.readline(MOST_LINE):
            yield LogLine(number, _unwrap_docker_line(line) if line.startswith('{"log":') else line)
            number += line.endswith("\n")


def find_timestamp(line: str, marker: re.Pattern[str]) -> re.Match[str] | None:
    """Find a line's timestamp, but only before `marker`, since senders control what follows."""
    stamp = STAMP.match(line)
    if stamp and stamp["time"]:
        return stamp
    entry = marker.search(line)
    stamps = list(STAMP.finditer(line, 0, min(entry.start() if entry else 30, _LONGEST_PREFIX)))
    return max(reversed(stamps), key=lambda match: bool(match["time"]), default=None)


# Detection reads this much, and goes on only in a syslog, where other programs may come first.
_DETECTION_BYTES = 1 << 22
_CONTAINER = r"(?:\S+ +\|\S* )?"
_SYSLOG = re.compile(_CONTAINER + STAMP.pattern + r"\S* \S+ [\w./-]+(?:\[\d+])?: ")
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")
_FILTER_RESULT = re.compile(r"(?i) is (?:not )?spam\b|(?:score|hits)[=:] ?-?\d")
_PROGRAM = re.compile(r" (?!postfix|dovecot)([\w./-]{2,40})\[\d+]: ")
_ON_SOME_MAIL = 0.1


def _refuse_unknown_filter(block: str, mta_format: LogFormat, place: str) -> None:
    """Raise InputError if an unrecognised filter also logs results in this block.

    An MTA logs a handover to a filter as sent, whatever the filter does, so its log would mislead.
    """
    programs: Counter[str] = Counter()
    for match in _FILTER_RESULT.finditer(block):
        start = block[max(match.start() - 1000, 0) : match.start()].rpartition("\n")[2]
        programs.update(_PROGRAM.findall(start, 0, 120)[:1])
    for program, results in programs.most_common(1):
        if results > _ON_SOME_MAIL * len(mta_format.marker.findall(block)):
            raise InputError(
                f"{quote(program)} filters this mail, and its lines are of no known form, while "
                f"{mta_format.title}'s do not show what it flagged",
                f"Give the mailboxes, whose headers may tell. For what {mta_format.title} itself "
                "refused, give only its own lines.",
                place,
            )


def _match_formats(block: str) -> Iterator[tuple[str, LogFormat]]:
    """Yield each product's first log format that occurs in the block."""
    for product in PRODUCTS:
        if log := next((log for log in product.logs if log.marker.search(block)), None):
            yield product.name, log


def detect_log_formats(file: InputFile) -> list[tuple[str, LogFormat]]:
    """Return the log formats found in a file, each with its filter's name.

    An MTA's log is used only if no filter's own log is found.
    """
    if strip_compression_suffix(file.name).lower().endswith(_TABLE_ENDINGS):
        return []
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        block, mta_block = text.read(_DETECTION_BYTES), ""
        is_syslog, mta_formats = _SYSLOG.match(block), list[tuple[str, LogFormat]]()
        while block:
            block += text.readline(MOST_LINE)
            formats = list(_match_formats(block))
            if filter_formats := [(name, log) for name, log in formats if not log.is_secondary]:
                return filter_formats
            if formats and not mta_formats:
                mta_formats, mta_block = formats, block
            block = text.read(_DETECTION_BYTES) if is_syslog else ""
    for _, log in mta_formats:
        _refuse_unknown_filter(mta_block, log, file.name)
    if is_syslog and not mta_formats and not has_moves(file):
        cause = "this is a system log, but no line is the result of a known filter"
        writers = [p.name for p in PRODUCTS if any(log.is_live for log in p.logs)]
        remedy = f"Give the log of one of {format_list(writers)}."
        raise InputError(cause, remedy, file.name, "no-mail")
    return mta_formats


class Log(NamedTuple):
    """A log file, its formats, and the ground-truth label of all its mail if that is known."""

    file: InputFile
    truth: str | None
    formats: list[tuple[str, LogFormat]]


# The group is the original sender's domain.
_SRS_ADDRESS = re.compile(r"(?i)^SRS[01][=+-].*=([^=@]+)=[^=@]*@.*")


def _collect(log: Log, format: LogFormat, collector: LogCollector) -> Iterator[Note]:
    """Add a log's entries in one format to the collector, and yield notes on the lines."""
    file, unread, cut, without_id = log.file, [], [], Counter[str]()
    modified_on = file.modified_on
    with show_progress("Reading logs") as advance:
        for line, entry in format.read(read_lines(file), file.given):
            if entry.scan is None:
                unread.append(line.number)
                continue
            if entry.is_cut:
                cut.append(line.number)
            place = f"{file.name}:{line.number}"
            if entry.date:
                stamp = STAMP.match(entry.date)
            else:
                stamp = find_timestamp(line.text, format.marker)
            day = parse_iso_day(
                stamp["day"] + (stamp["year"] or "") if stamp else entry.date or "", modified_on
            )
            sender = _SRS_ADDRESS.sub(r"@\1", entry.sender[:500])
            truth = log.truth or entry.truth
            time = f"{day} {stamp['time']}" if stamp else ""
            info = MessageInfo(
                entry.id or place,
                day,
                parse_sender_domain(sender),
                None,
                place,
                truth,
                sender_hash=hash_sender(sender),
            )
            if not entry.id and line.text and format.is_live:  # Logs may overlap.
                key = make_copy_key(line.text.rstrip())
                without_id[key] += 1
                info = info._replace(campaign=f"{key}-{without_id[key]}")
            collector.add(info, entry, time if format.is_live else None)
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


def read_logs(logs: Sequence[Log], plan: ReadPlan) -> tuple[dict[str, LazyTable], list[Note]]:
    """Return a results table for each filter in the logs, by name, and the notes."""
    collectors: dict[str, LogCollector] = {}
    notes: list[Note] = []
    for log in logs:
        for name, format in log.formats:
            collectors[name] = collectors.get(name) or LogCollector(name, plan.keeps_rule_points)
            notes += _collect(log, format, collectors[name])
    place, paths = ", ".join(log.file.name for log in logs), [log.file.given for log in logs]
    tables = {}
    for name, collector in collectors.items():
        if collector.has_results:
            tables[name], table_notes = collector.table(place, paths, is_part=plan.keeps_history)
            notes += table_notes
    if not tables:
        cause = "this looks like a filter's log, but no line holds a whole result"
        raise InputError(cause, "Use the filter's stock log format.", place)
    return tables, list(dict.fromkeys(notes))


def refuse_if_nothing_flagged(logs: Sequence[Log], tables: Mapping[str, LazyTable]) -> None:
    """Raise InputError for an MTA's log that refused nothing, as it shows no filter's work."""
    mta_formats = [(name, fmt) for log in logs for name, fmt in log.formats if fmt.is_secondary]
    for name, format in mta_formats:
        table = tables.get(name)
        if isinstance(table, CollectedTable) and not table.survey.count(name, lambda s: s.flagged):
            cause = f"{format.title} refused and held nothing, so this log holds no verdict"
            raise InputError(cause, "Give the filter's own log, or the mailboxes.", table.name)
