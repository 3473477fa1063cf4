"""From logs to a results table for each filter in them. A message counts once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import LogFormat, Logged, LogLine, Product
from fourfold.sources.about import ROLES, About, Survey, copy_key, sender_domain
from fourfold.sources.collected import COPIES, CollectedTable, is_repeated, with_copies
from fourfold.sources.dates import iso_day
from fourfold.sources.disk.files import File
from fourfold.sources.disk.packing import unpacked_name
from fourfold.sources.progress import progress
from fourfold.sources.tables.names import USUAL_NAMES, role_of
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.scanning import Spool


class Log(NamedTuple):
    file: File
    truth: str | None  # of all that is in it
    formats: list[tuple[str, LogFormat]]


_TOLD_WITHIN = 1 << 22  # bytes, but for a system log, where other programs' lines come first
_MOST_LINE = 1 << 16
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d|[A-Z][a-z]{2} +\d\d?\b)(?:[ T](\d\d:\d\d:\d\d))?")
_FORWARDED = re.compile(r"(?i)^SRS[01][=+-].*=([^=@]+)=[^=@]*@.*")  # with the first domain
_SYSLOG = re.compile(_STAMP.pattern + r"\S* \S+ [\w./-]+(?:\[\d+])?: ")
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")


class _Collector:
    """One filter's outcomes, on disk."""

    def __init__(self, name: str, with_points: bool = False) -> None:
        self._with_points = with_points
        self.name, self.survey, self._spool = name, Survey(), Spool()

    def add(self, about: About, logged: Logged, time: str | None) -> None:
        """With a `time`, it is one of the outcomes that the same message may have had."""
        assert logged.scan is not None
        self.survey.see(self.name, None, logged.scan)
        order = None if time is None else f"{logged.standing:d} {time}"
        if logged.id:
            sender = logged.sender.lower() if time is None else about.sender_domain or ""
            about = about._replace(campaign=copy_key(logged.id, sender))
        cells = logged.scan.as_stored(with_points=self._with_points)
        self._spool.writer.writerow([*about, *cells, order])

    def table(self, place: str, paths: Sequence[Path]) -> tuple[LazyTable, list[Note]]:
        rows = self._spool.blocks([*About._fields, *ROLES, "order"]).lazy().with_row_index()
        outcomes = rows.filter(is_repeated(rows), pl.col("order").is_not_null())
        outcomes = outcomes.select("index", COPIES, "truth", "order").sort("order", "index")
        earlier = outcomes.filter(~pl.struct(COPIES, "truth").is_last_distinct()).collect()["index"]
        own = (pl.col(role).alias(f"{self.name}_{role}") for role in self.survey.roles(self.name))
        rows = rows.filter(~pl.col("index").is_in(earlier.implode())).select(*About._fields, *own)
        rows, notes = with_copies(rows)
        if len(earlier):
            text = (
                "A message counts once, with its last outcome. Other lines for the same messages, "
                f"as after greylisting or for more recipients: {len(earlier):,}."
            )
            notes.append(Note("repeated-lines", text))
        table = CollectedTable.of(place, rows, paths, self.survey)
        return table, [*notes, *self.survey.notes(self.name)]

    @property
    def has_results(self) -> bool:
        return bool(self.survey.of(self.name, lambda shape: shape.is_result))


def formats_in(file: File) -> list[tuple[str, LogFormat]]:
    """The kinds of log that a file holds, each with its filter's name."""
    if unpacked_name(file.name).lower().endswith(_TABLE_ENDINGS):
        return []
    with file.path.open(encoding="utf-8", errors="replace") as text:
        block = text.read(_TOLD_WITHIN)
        is_syslog, lesser = _SYSLOG.match(block), list[tuple[str, LogFormat]]()
        while block:
            block += text.readline(_MOST_LINE)
            found = [(p.name, log) for p in PRODUCTS for log in p.logs if log.marker.search(block)]
            if own := [(name, log) for name, log in found if not log.gives_way]:
                return own
            lesser, block = lesser or found, text.read(_TOLD_WITHIN) if is_syslog else ""
    if is_syslog and not lesser:
        cause = "this is a system log, but no line is the result of a known filter"
        raise InputError(
            cause, "Give the log that spamd, rspamd, amavis or Postfix writes.", file.name
        )
    return lesser


def _lines(file: File) -> Iterator[LogLine]:
    number = 1
    with file.path.open(encoding="utf-8", errors="replace", newline="\n") as text:
        while line := text.readline(_MOST_LINE):
            yield LogLine(number, line)
            number += line.endswith("\n")


def _collect(log: Log, format: LogFormat, collector: _Collector) -> Iterator[Note]:
    file, unread = log.file, []
    # A syslog line has no year: take the latest that is not after the file's own day.
    written = date.fromtimestamp(
        (file.given if file.given.is_file() else file.path).stat().st_mtime
    )
    with progress("Reading logs") as advance:
        for line, logged in format.read(_lines(file), file.given):
            if logged.scan is None:
                unread.append(line.number)
                continue
            place, stamp = f"{file.name}:{line.number}", _STAMP.search(line.text, 0, 30)
            day = iso_day(logged.date or (stamp[1] if stamp else ""), written)
            domain = sender_domain(_FORWARDED.sub(r"@\1", logged.sender[:500]))
            truth = log.truth or logged.truth
            time = f"{day} {stamp[2]}" if stamp else ""
            about = About(logged.id or place, day, domain, None, place, truth)
            collector.add(about, logged, time if format.is_live else None)
            advance()
    if format.remark:
        yield Note("log-format", format.remark)
    if unread:
        text = f"Unreadable results in {file.name}: {len(unread):,}, first on line {unread[0]:,}."
        yield Note("unread-lines", text, level="warning")


def read_logs(
    logs: Sequence[Log], with_points: bool = False
) -> tuple[dict[str, LazyTable], list[Note]]:
    collectors: dict[str, _Collector] = {}
    notes: list[Note] = []
    for log in logs:
        for name, format in log.formats:
            collectors[name] = collectors.get(name) or _Collector(name, with_points)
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


def exporter_of(table: LazyTable) -> Product | None:
    """The product whose log this table is, unless the user has given it verdicts of their own."""
    if not table.is_local or any(role_of(name) in ROLES for name in table.header.names):
        return None
    known = (p for p in PRODUCTS if p.export and all(map(table.header.find, p.export.columns)))
    return next(known, None)


def _exported(table: LazyTable, columns: Iterable[str | None]) -> Iterator[tuple[str, ...]]:
    wanted = list(columns)
    rows = table.lazy({str(at): name for at, name in enumerate(wanted) if name}).select(
        (pl.col(str(at)) if name else pl.lit(None))
        .cast(pl.String)
        .fill_null("")
        .str.strip_chars()
        .alias(str(at))
        for at, name in enumerate(wanted)
    )
    with table.reading():
        for batch in rows.collect_batches():
            yield from batch.iter_rows()


def read_exports(
    tables: Sequence[LazyTable], product: Product, truth: object
) -> tuple[LazyTable, list[Note]]:
    assert product.export
    collector, place = _Collector(product.name), ", ".join(table.name for table in tables)
    for table in tables:
        header = table.header
        truths = header.find(*(USUAL_NAMES["truth"] if truth is None else [str(truth)]))
        columns = [truths, header.find("subject"), *map(header.find, product.export.columns)]
        for number, (label, subject, *cells) in enumerate(_exported(table, columns), 1):
            logged, row = product.export.read(*cells), f"{table.name}, row {number}"
            domain = sender_domain(logged.sender)
            about = About(logged.id or row, logged.date, domain, subject, row, label)
            collector.add(about, logged, "")
    if not collector.has_results:
        raise InputError("no row of this log has an outcome yet", "Export it again later.", place)
    collected, notes = collector.table(place, [path for table in tables for path in table.paths])
    return collected, [*notes, Note("log-format", product.export.remark)]
