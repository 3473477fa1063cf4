"""What a product's declaration holds."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from fourfold.products.dialect import Dialect
from fourfold.products.scan import Scan


class LogLine(NamedTuple):
    number: int
    text: str


class Standing(IntEnum):
    """Of one message's outcomes the last counts, but never in place of one of higher standing."""

    PROVISIONAL = 0
    FINAL = 1
    OVERRIDING = 2


class Logged(NamedTuple):
    """One outcome in a log. Without a `date`, it has that of its line."""

    scan: Scan | None  # None where the line should hold a result, and cannot be read
    id: str | None = None
    sender: str = ""
    truth: str | None = None
    date: str | None = None
    standing: Standing = Standing.FINAL


LogReader = Callable[[Iterable[LogLine], Path], Iterator[tuple[LogLine, Logged]]]


@dataclass(frozen=True, kw_only=True)
class LogFormat:
    title: str
    marker: re.Pattern[str]  # finds a line that only this log has
    read: LogReader
    tried: bool = False  # on real output
    remark: str = ""  # for the manual, and for whoever reads such a log
    is_live: bool = True  # where a message can come again, as against a test of files
    gives_way: bool = False  # to any other log in the same file


def line_by_line(marker: re.Pattern[str], parse: Callable[[str], Logged | None]) -> LogReader:
    """For a log in which each line with the marker is one whole result."""

    def read(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, Logged]]:
        for line in lines:
            if marker.search(line.text):
                yield line, parse(line.text) or Logged(None)

    return read


@dataclass(frozen=True, kw_only=True)
class Export:
    """A log in the form of a table. `read` takes one row's cells, in the order of `columns`."""

    title: str
    columns: tuple[str, ...]
    read: Callable[..., Logged]
    remark: str = ""
    tried: bool = False


class Levels(NamedTuple):
    """Flag from `junk` on. `reject` is there only if the user asked for it, and is no lower."""

    junk: Decimal
    reject: Decimal | None = None
    rise: Decimal = Decimal(0)  # the most that changes to rules add, which must reject no more mail


class Addition(NamedTuple):
    """A rule of our own `name`, which hits with another and so leaves that one as it is."""

    name: str
    rule: str
    points: float


def cannot_reject(levels: Levels) -> Iterator[str]:
    if levels.reject is not None:
        yield f"# It cannot reject. Have the mail server do so at a score of {levels.reject:f}."
    if levels.rise:
        yield f"# If the mail server rejects at some score, raise that by {levels.rise:f}."


@dataclass(frozen=True)
class Rules:
    """How points are added to a product's rules. The rest are patterns, found in their names."""

    lines: Callable[[Sequence[Addition]], Iterator[str]]
    policy: str  # a decision of the site, and no evidence
    learning: str
    unsteady: str  # what these do hangs on the other rules' scores, so no count can be promised


@dataclass(frozen=True)
class Configuration:
    lines: Callable[[Levels], Iterator[str]]  # every one that must change
    decimals: int | None = None  # to which it rounds the scores that it shows, but not its own
    is_probability: bool = False  # so that no level lies outside 0 and 1
    rules: Rules | None = None


@dataclass(frozen=True, kw_only=True)
class Product:
    name: str
    headers: Dialect = field(default_factory=Dialect)
    logs: tuple[LogFormat, ...] = ()
    export: Export | None = None
    # What must go before a message is scanned again, lest the old answer leak:
    stale_headers: tuple[str, ...] = ()  # patterns for how its fields start
    subject_tag: str = ""  # a pattern
    unwrap: Callable[[bytes, bytes], bytes | None] | None = None  # the original in a report
    configuration: Configuration | None = None
    also_known_as: str = ""  # a pattern, for the names that users give to their filters
