"""Escape, shorten and wrap user-supplied text for chart labels. All widths are in ems."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, takewhile
from operator import eq

from matplotlib.font_manager import FontProperties, findfont, get_font

from fourfold.render.document import make_printable

_UNKNOWN_LETTER = 1.2  # A browser draws a missing glyph in a fallback font, so this is a guess.
_BREAK = re.compile(r"(?<=[ _/@])|(?<=[.-])(?=\D)")


@cache
def _letter_width(letter: str) -> float:
    if unicodedata.category(letter) in ("Mn", "Me", "Cf"):
        return 0
    font = get_font(findfont(FontProperties(weight="bold")))
    if not font.get_char_index(ord(letter)):
        return _UNKNOWN_LETTER
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / (100 << 16)  # 16.16 fixed point


def text_width(text: str) -> float:
    return sum(map(_letter_width, text))


def _fit_prefix(text: str, room: float) -> str:
    fitting = takewhile(lambda used: used <= room, accumulate(map(_letter_width, text)))
    return text[: len(list(fitting))]


def _elide_middle(text: str, room: float) -> str:
    if text_width(text) <= room:
        return text
    start = _fit_prefix(text, (room - 1) / 2)
    return f"{start}…{_fit_prefix(text[::-1], room - 1 - text_width(start))[::-1]}"


def _elide_shared_prefix(name: str, names: Iterable[str], room: float) -> str:
    """Shorten `name`, starting near where it first differs from the most similar other name."""
    alike = (takewhile(bool, map(eq, name, other)) for other in names if other != name)
    shared = max(map(sum, alike))
    return _elide_middle(f"…{name[shared - 1 :]}" if shared > 1 else name, room)


def _drop_shared_words(names: list[str]) -> list[str]:
    """Replace the words that all the names start with by an ellipsis."""
    columns = zip(*(name.split(" ")[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, columns)))
    return [f"…{name.split(' ', shared)[-1]}" for name in names] if shared else names


def _escape_mathtext(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib would read it as mathtext.


def shorten_labels(given: Iterable[str], room: float) -> list[str]:
    """Shorten labels to `room` ems, keeping distinct labels distinct."""
    names = list(map(make_printable, given))
    if len(names) > 1 and max(map(text_width, names)) > 2 * room:
        names = _drop_shared_words(names)
    short = [_elide_middle(name, room) for name in names]
    if len(set(short)) < len(set(names)):
        short = [
            _elide_shared_prefix(name, names, room) if short.count(label) > 1 else label
            for name, label in zip(names, short, strict=True)
        ]
    if len(set(short)) < len(short):
        short = [
            f"{number}. {_elide_middle(label, room - 2)}" for number, label in enumerate(short, 1)
        ]
    return list(map(_escape_mathtext, short))


def _fill_lines(pieces: Sequence[str], room: float) -> list[str]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and text_width(lines[-1] + piece.rstrip()) > room:
            lines.append("")
        while len(start := _fit_prefix(piece, room)) < len(piece.rstrip()):
            lines[-1:], piece = [start, ""], piece[len(start) :]
        lines[-1] += piece
    return [line.strip() for line in lines]


def wrap_label(text: str, room: float, most_lines: int = 4) -> str:
    lines = _fill_lines(_BREAK.split(_elide_middle(make_printable(text), room * most_lines)), room)
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [_elide_middle(" ".join(lines[most_lines - 1 :]), room)]
    return _escape_mathtext("\n".join(lines))
