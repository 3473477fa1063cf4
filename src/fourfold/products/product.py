"""The types with which a product is declared."""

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
    """A line of a log file, numbered from 1."""

    number: int
    text: str


class Precedence(IntEnum):
    """The rank of a log entry. A message's last entry of the highest rank is the one kept."""

    PROVISIONAL = 0
    FINAL = 1
    OVERRIDING = 2


class LogEntry(NamedTuple):
    """One outcome in a log. If `date` is None, the line's timestamp is used."""

    scan: Scan | None  # None where the line should hold a result, and cannot be read
    id: str | None = None
    sender: str = ""
    truth: str | None = None
    date: str | None = None
    standing: Precedence = Precedence.FINAL
    is_outgoing: bool = False  # sent by the site's own users
    is_cut: bool = False  # the line was truncated, so some rules are missing
    recipients: str = ""  # their addresses, separated by spaces


class MoveFormat(NamedTuple):
    """A log line which shows that a user moved a message, or taught it to the filter.

    The pattern has the group `id`, and either `label` (spam or ham) or `source` and `target`
    (folders). It may have `account`. It starts with plain text, which keeps the search fast.
    """

    title: str
    pattern: re.Pattern[str]


LogReader = Callable[[Iterable[LogLine], Path], Iterator[tuple[LogLine, LogEntry]]]


@dataclass(frozen=True, kw_only=True)
class LogFormat:
    """How to recognise and parse one kind of log."""

    title: str
    marker: re.Pattern[str]  # finds a line that only this log has
    read: LogReader
    tried: bool = False  # tested on the filter's real output
    remark: str = ""  # for the manual, and for whoever reads such a log
    # A live log can list a message more than once, unlike a test run over files.
    is_live: bool = True
    # If True, this format is ignored when the file also holds another.
    is_secondary: bool = False
    # If True, the file can also be read as a table when the user names its columns.
    is_table: bool = False


def make_line_reader(marker: re.Pattern[str], parse: Callable[[str], LogEntry | None]) -> LogReader:
    """Return a reader for a log in which each line that has the marker is one whole result."""

    def read(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
        for line in lines:
            if marker.search(line.text):
                yield line, parse(line.text) or LogEntry(None)

    return read


@dataclass(frozen=True, kw_only=True)
class Export:
    """A log exported as a table, recognised by its `columns`.

    `read` takes one row's cells by column name. An absent `optional` column has empty cells.
    """

    title: str
    columns: tuple[str, ...]
    optional: tuple[str, ...] = ()
    read: Callable[[Mapping[str, str]], LogEntry]
    remark: str = ""
    tried: bool = False


class ExportWithoutVerdicts(NamedTuple):
    """A known export that lacks the filter's verdicts, and what to export instead."""

    title: str
    columns: tuple[str, ...]
    remedy: str


class Levels(NamedTuple):
    """The score thresholds to configure.

    Mail is flagged at or above `junk`. `reject` is set only if the user asked for it, and is never
    below `junk`.
    """

    junk: Decimal
    reject: Decimal | None = None
    # This is the most that rule changes add to a score. They must not cause more rejections.
    rise: Decimal = Decimal(0)
    # Today's levels, as far as the data show them. An infinite one is off, or above all the mail.
    todays_reject: Decimal | None = None
    lowest_greylisted: Decimal | None = None
    lowest_rewritten: Decimal | None = None  # of the mail whose subject it tags
    adds_header: bool = False

    def raised_reject(self, stock: Decimal) -> Decimal | None:
        """Return the reject threshold that the changes need, or None if today's is high enough."""
        today = stock if self.todays_reject is None else self.todays_reject
        if self.reject is None:
            needed = max(self.junk, today + self.rise)
        else:
            needed = self.reject
        return needed if needed > today else None


class AddedRule(NamedTuple):
    """A new rule, `name`, that adds `points` whenever `rule` hits and leaves `rule` unchanged."""

    name: str
    rule: str
    points: float


def cannot_reject(levels: Levels) -> Iterator[str]:
    """Yield configuration comments for a filter that leaves rejecting to the mail server."""
    if levels.reject is not None:
        yield f"# It cannot reject. Have the mail server do so at a score of {levels.reject:f}."
    if levels.rise:
        yield f"# If the mail server rejects at some score, raise that by {levels.rise:f}."


@dataclass(frozen=True)
class Rules:
    """How to add points to a product's rules, and patterns that classify the rules by name."""

    lines: Callable[[Sequence[AddedRule]], Iterator[str]]
    policy: str  # site policy, such as allow lists, rather than evidence
    learning: str
    subtracting: str  # learning rules that vouch for good mail, with whatever points
    # These rules depend on the other rules' scores, so their effect cannot be predicted.
    unsteady: str
    authenticated: str  # DKIM or SPF vouches for the domain in From
    forged: str  # they speak against it
    signed: str  # some domain's DKIM signature is valid
    spf_pass: str  # SPF vouches for the envelope's domain, which is the sender in a log


class AllowedSender(NamedTuple):
    """An address whose mail is to lose `points`, if DKIM or SPF shows that it is genuine."""

    address: str
    domain: str  # the registered one
    points: int


@dataclass(frozen=True)
class Remedies:
    """How to correct a product once a person has confirmed its mistakes."""

    learn_ham: str  # a command that reads a message from its input
    learn_spam: str
    allow: Callable[[Sequence[AllowedSender]], Iterator[str]]
    # If set, DKIM counts only by this rule, and SPF only for the very address.
    signed_by_author: str | None = None
    points: int | None = None  # what an allowed sender loses, if that is fixed


@dataclass(frozen=True)
class Configuration:
    """How to write thresholds into a product's configuration, and which values it accepts."""

    lines: Callable[[Levels], Iterator[str]]  # yields every line that must change
    # The filter prints scores with this many decimals, but decides on the unrounded score.
    decimals: int | None = None
    is_probability: bool = False  # so that no level lies outside 0 and 1
    rules: Rules | None = None
    remedies: Remedies | None = None
    stock_reject: Decimal | None = None  # the default reject threshold, if it can reject
    step: Decimal | None = None  # thresholds must be multiples of this
    highest: Decimal | None = None  # if set, thresholds must lie between 0 and this
    tried: str = ""  # how the lines were tested, for the manual


@dataclass(frozen=True, kw_only=True)
class Product:
    """A filter product: how to read its results, remove its marks and configure it."""

    name: str
    headers: HeaderDialect = field(default_factory=HeaderDialect)
    logs: tuple[LogFormat, ...] = ()
    # The lines with which it logs that a scan went wrong. The group names the kind.
    errors: str = ""
    moves: tuple[MoveFormat, ...] = ()
    exports: tuple[Export, ...] = ()
    verdictless: tuple[ExportWithoutVerdicts, ...] = ()
    # These are removed before a rescan, so that the old verdict cannot leak.
    stale_headers: tuple[str, ...] = ()  # patterns for how its fields start
    subject_tag: str = ""  # a pattern
    unwrap: Callable[[bytes, bytes], bytes | None] | None = None  # the original in a report
    configuration: Configuration | None = None
    also_known_as: str = ""  # a pattern, for the names that users give to their filters
