"""What a result says, apart from how it is shown. All text in here is plain text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fourfold.errors import Note

# Escape codes, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text on one line, with control characters spelled out."""
    return _CONTROL.sub(
        lambda found: " " if found[0] in "\t\r\n" else ascii(found[0]).strip("'"), text
    )


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    lead: bool = False  # the answer, as against the evidence


@dataclass(frozen=True)
class Code:
    """Lines to copy."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A table's cell with a second line, such as an interval."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[str | Figure]
    rows: Sequence[Sequence[str | Figure]]
    text_columns: int = 1  # this many on the left hold words, and the rest numbers


@dataclass(frozen=True)
class Answers:
    """Questions, each with a short answer and its qualification."""

    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Notes:
    notes: Sequence[Note]


Block = Heading | Text | Code | Table | Answers | Notes


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]


def as_figure(cell: str | Figure) -> Figure:
    return cell if isinstance(cell, Figure) else Figure(cell)
