"""The format-independent document model. All strings in it are plain text, never markup."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fourfold.errors import pick_wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Terminal escape codes and bidirectional overrides could disguise the output.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# The letters of scripts that run from right to left, with the spaces between such words.
_LEFTWARD = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
RIGHT_TO_LEFT = re.compile(f"[{_LEFTWARD}]+(?:[ _\u200c\u200d-][{_LEFTWARD}]+)*")
CHART_WIDTH = 4.2  # In inches. At this width, a phone does not shrink the text.
DOZEN = 12  # Up to this many groups or classes are all shown on the screen.
_REST_BY_FLAG = "For the rest, add --all. It is also in --json, and on the page (-o FILE.html)."
_REST_BY_KEYWORD = 'For the rest, pass all=True. It is also in what save("FILE.html") writes.'


def make_printable(text: str) -> str:
    """Return `text` on one line, with control characters escaped."""
    return _CONTROL.sub(
        lambda match: " " if match[0] in "\t\r\n" else ascii(match[0]).strip("'"), text
    )


def isolate_bidi(text: str) -> str:
    """Add a left-to-right mark after right-to-left text, so that it cannot reorder what follows."""
    return RIGHT_TO_LEFT.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", text)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    is_for_paper: bool = False  # If so, only a printed page shows it.


@dataclass(frozen=True)
class Lead:
    """The opening paragraph, which states the conclusion."""

    text: str
    mood: Literal["plain", "wary", "alarm"] = "plain"


@dataclass(frozen=True)
class Code:
    """Preformatted lines for the user to copy."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A table cell with an optional detail line, such as a confidence interval."""

    text: str
    detail: str = ""
    wraps: bool = False  # True if the cell holds prose instead of a number.


@dataclass(frozen=True)
class Table:
    header: Sequence[str | Figure]
    rows: Sequence[Sequence[str | Figure]]
    text_columns: int = 1  # This many leading columns hold text; the rest hold numbers.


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
    is_empty: bool = False  # A page leaves such a chart out.


@dataclass(frozen=True)
class Slider:
    """An interactive control for HTML output.

    `positions` returns the starting index, each position's texts for `names`, and any remark.
    """

    title: str
    names: Sequence[str]
    positions: Callable[[], tuple[int, list[list[str]], str]]


@dataclass(frozen=True)
class Details:
    """A section that is computed only if it is shown.

    Text output shows `brief` instead, unless all details were requested. HTML output shows both,
    and collapses the section if it is long.
    """

    title: str
    blocks: Callable[[], Iterable["Block"]]
    brief: Sequence["Block"] = ()
    page_only: bool = False  # True for charts, which only HTML output can show.


Block = Heading | Lead | Text | Code | Table | Answers | BulletList | Chart | Slider | Details


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    show_details: bool = False  # If true, text output includes the details.

    def text_blocks(self) -> Iterator[Block]:
        yield from _flatten_for_text(self.blocks, self.show_details)
        if not self.show_details and any(
            isinstance(block, Details) and not block.page_only for block in self.blocks
        ):
            yield Text(pick_wording(command=_REST_BY_FLAG, python=_REST_BY_KEYWORD))


def _flatten_for_text(blocks: Iterable[Block], show_details: bool) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Text) and block.is_for_paper:
            continue
        if not isinstance(block, Chart | Slider | Details):
            yield block
        elif isinstance(block, Details) and not block.page_only:
            contents = (Heading(block.title), *block.blocks()) if show_details else block.brief
            yield from _flatten_for_text(contents, show_details)


def make_section(title: str, blocks: Callable[[], Iterable[Block]], *, fits: bool) -> list[Block]:
    """Return an ordinary section if it `fits` on the screen, and a `Details` block otherwise."""
    if fits:
        return [Heading(title), *blocks()]
    return [Details(title, blocks)]


def as_figure(cell: str | Figure) -> Figure:
    return cell if isinstance(cell, Figure) else Figure(cell)
