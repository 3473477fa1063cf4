"""What a product's declaration holds."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from fourfold.products.dialect import HeaderDialect
from fourfold.products.scan import Scan


class LogLine(NamedTuple):
    number: int
    text: str


class Precedence(IntEnum):
    """Of one message's outcomes the last counts, but never in place of one of higher standing."""

    PROVISIONAL = 0
    FINAL = 1
    OVERRIDING = 2


class LogEntry(NamedTuple):
    """One outcome in a log. Without a `date`, it has that of its line."""

    scan: Scan | None  # None where the line should hold a result, and cannot be read
    id: str | None = None
    sender: str = ""
    truth: str | None = None
    date: str | None = None
    standing: Precedence = Precedence.FINAL
    is_outgoing: bool = False  # sent by the site's own users
    is_cut: bool = False  # so that some of its rules are lost


LogReader = Callable[[Iterable[LogLine], Path], Iterator[tuple[LogLine, LogEntry]]]


@dataclass(frozen=True, kw_only=True)
class LogFormat:
    title: str
    marker: re.Pattern[str]  # finds a line that only this log has
    read: LogReader
    tried: bool = False  # on real output
    remark: str = ""  # for the manual, and for whoever reads such a log
    is_live: bool = True  # where a message can come again, as against a test of files
    gives_way: bool = False  # to any other log in the same file
    is_table: bool = False  # too, where the user names its columns


def make_line_reader(marker: re.Pattern[str], parse: Callable[[str], LogEntry | None]) -> LogReader:
    """For a log in which each line with the marker is one whole result."""

    def read(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
        for line in lines:
            if marker.search(line.text):
                yield line, parse(line.text) or LogEntry(None)

    return read


@dataclass(frozen=True, kw_only=True)
class Export:
    """A log in the form of a table, known by its `columns`.

    `read` takes one row's cells by column, and those of the `optional` ones are empty if absent.
    """

    title: str
    columns: tuple[str, ...]
    optional: tuple[str, ...] = ()
    read: Callable[[Mapping[str, str]], LogEntry]
    remark: str = ""
    tried: bool = False


class ExportWithoutVerdicts(NamedTuple):
    """An export that does not say what the filter made of the mail."""

    title: str
    columns: tuple[str, ...]
    remedy: str


class Levels(NamedTuple):
    """Flag from `junk` on. `reject` is there only if the user asked for it, and is no lower."""

    junk: Decimal
    reject: Decimal | None = None
    rise: Decimal = Decimal(0)  # the most that changes to rules add, which must reject no more mail
    # Today's levels, as far as the data show them. An infinite one is off, or above all the mail.
    todays_reject: Decimal | None = None
    lowest_greylisted: Decimal | None = None
    lowest_rewritten: Decimal | None = None  # of the mail whose subject it tags
    adds_header: bool = False

    def raised_reject(self, stock: Decimal) -> Decimal | None:
        """The level for rejecting that goes with the changes, where that is above today's."""
        today = stock if self.todays_reject is None else self.todays_reject
        if self.reject is None:
            needed = max(self.junk, today + self.rise)
        else:
            needed = self.reject
        return needed if needed > today else None


class AddedRule(NamedTuple):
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

    lines: Callable[[Sequence[AddedRule]], Iterator[str]]
    policy: str  # a decision of the site, and no evidence
    learning: str
    subtracting: str  # learning rules that vouch for good mail, with whatever points
    unsteady: str  # what these do hangs on the other rules' scores, so no count can be promised


@dataclass(frozen=True)
class Configuration:
    lines: Callable[[Levels], Iterator[str]]  # every one that must change
    decimals: int | None = None  # to which it rounds the scores that it shows, but not its own
    is_probability: bool = False  # so that no level lies outside 0 and 1
    rules: Rules | None = None
    stock_reject: Decimal | None = None  # where it can reject by itself
    step: Decimal | None = None  # of which each level is a multiple
    highest: Decimal | None = None  # where levels lie between 0 and this
    tried: str = ""  # how its lines were, for the manual


@dataclass(frozen=True, kw_only=True)
class Product:
    name: str
    headers: HeaderDialect = field(default_factory=HeaderDialect)
    logs: tuple[LogFormat, ...] = ()
    exports: tuple[Export, ...] = ()
    verdictless: tuple[ExportWithoutVerdicts, ...] = ()
    # What must go before a message is scanned again, lest the old answer leak:
    stale_headers: tuple[str, ...] = ()  # patterns for how its fields start
    subject_tag: str = ""  # a pattern
    unwrap: Callable[[bytes, bytes], bytes | None] | None = None  # the original in a report
    configuration: Configuration | None = None
    also_known_as: str = ""  # a pattern, for the names that users give to their filters
