"""What a result says, apart from how it is shown. All text in here is plain text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fourfold.errors import pick_wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Escape codes, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# The letters of scripts that run from right to left, with the spaces between such words.
_LEFTWARD = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
RIGHT_TO_LEFT = re.compile(f"[{_LEFTWARD}]+(?:[ _\u200c\u200d-][{_LEFTWARD}]+)*")
CHART_WIDTH = 4.2  # inches; at this, its type keeps its size on a phone
DOZEN = 12  # of groups or classes: up to so many, all are on the screen
_REST_BY_FLAG = "For the rest, add --all. It is also in --json, and on the page (-o FILE.html)."
_REST_BY_KEYWORD = 'For the rest, pass all=True. It is also in what save("FILE.html") writes.'


def make_printable(text: str) -> str:
    """Text on one line, with control characters spelled out."""
    return _CONTROL.sub(
        lambda found: " " if found[0] in "\t\r\n" else ascii(found[0]).strip("'"), text
    )


def isolate_bidi(text: str) -> str:
    """Printable text in which a right-to-left name cannot swap places with what follows it."""
    return RIGHT_TO_LEFT.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", text)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Lead:
    """The answer, as against the evidence."""

    text: str


@dataclass(frozen=True)
class Code:
    """Lines to copy."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A table's cell with a second line, such as an interval."""

    text: str
    detail: str = ""
    wraps: bool = False  # words, where a figure would stand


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
class BulletList:
    texts: Sequence[str]
    warning: bool = False


@dataclass(frozen=True)
class Chart:
    caption: str
    draw: Callable[["Axes"], None]
    size: tuple[float, float] = (CHART_WIDTH, 3.1)  # inches


@dataclass(frozen=True)
class Slider:
    """`positions` gives the one to start at, and for each a text under each of the names."""

    title: str
    names: Sequence[str]
    positions: Callable[[], tuple[int, list[list[str]]]]


@dataclass(frozen=True)
class Details:
    """Evidence that one screen has no room for, and that is worked out only if it is shown.

    The screen has the `brief` in its place. The page has both, and folds the details if long.
    """

    title: str
    blocks: Callable[[], Iterable["Block"]]
    brief: Sequence["Block"] = ()
    page_only: bool = False  # charts, which no text can hold


Block = Heading | Lead | Text | Code | Table | Answers | BulletList | Chart | Slider | Details


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    everything: bool = False  # whether text has the details too

    def text_blocks(self) -> Iterator[Block]:
        yield from _as_text(self.blocks, self.everything)
        if not self.everything and any(
            isinstance(block, Details) and not block.page_only for block in self.blocks
        ):
            yield Text(pick_wording(command=_REST_BY_FLAG, python=_REST_BY_KEYWORD))


def _as_text(blocks: Iterable[Block], everything: bool) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Chart | Slider | Details):
            yield block
        elif isinstance(block, Details) and not block.page_only:
            whole = (Heading(block.title), *block.blocks()) if everything else block.brief
            yield from _as_text(whole, everything)


def make_section(title: str, blocks: Callable[[], Iterable[Block]], *, fits: bool) -> list[Block]:
    """On the screen if it fits there, and otherwise among the details."""
    if fits:
        return [Heading(title), *blocks()]
    return [Details(title, blocks)]


def as_figure(cell: str | Figure) -> Figure:
    return cell if isinstance(cell, Figure) else Figure(cell)
