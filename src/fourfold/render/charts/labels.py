"""Users' text in charts: it stays text, fits its room in any script, and stays distinct."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, takewhile
from operator import eq

from matplotlib.font_manager import FontProperties, findfont, get_font

from fourfold.render.document import make_printable

_UNKNOWN_LETTER = 1.2  # in ems, as all widths are; a browser draws it in a font of its own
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


def _start(text: str, room: float) -> str:
    fitting = takewhile(lambda used: used <= room, accumulate(map(_letter_width, text)))
    return text[: len(list(fitting))]


def _without_middle(text: str, room: float) -> str:
    if text_width(text) <= room:
        return text
    start = _start(text, (room - 1) / 2)
    return f"{start}…{_start(text[::-1], room - 1 - text_width(start))[::-1]}"


def _from_difference(name: str, names: Iterable[str], room: float) -> str:
    alike = (takewhile(bool, map(eq, name, other)) for other in names if other != name)
    shared = max(map(sum, alike))
    return _without_middle(f"…{name[shared - 1 :]}" if shared > 1 else name, room)


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib takes it for maths


def shorten_labels(given: Iterable[str], room: float) -> list[str]:
    """Names that differ still differ."""
    names = list(map(make_printable, given))
    short = [_without_middle(name, room) for name in names]
    if len(set(short)) < len(set(names)):
        short = [
            _from_difference(name, names, room) if short.count(own) > 1 else own
            for name, own in zip(names, short, strict=True)
        ]
    if len(set(short)) < len(short):
        short = [f"{at}. {_without_middle(own, room - 2)}" for at, own in enumerate(short, 1)]
    return list(map(_literal, short))


def _lines(pieces: Sequence[str], room: float) -> list[str]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and text_width(lines[-1] + piece.rstrip()) > room:
            lines.append("")
        while len(start := _start(piece, room)) < len(piece.rstrip()):
            lines[-1:], piece = [start, ""], piece[len(start) :]
        lines[-1] += piece
    return [line.strip() for line in lines]


def wrap_label(text: str, room: float, most_lines: int = 4) -> str:
    lines = _lines(_BREAK.split(_without_middle(make_printable(text), room * most_lines)), room)
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [_without_middle(" ".join(lines[most_lines - 1 :]), room)]
    return _literal("\n".join(lines))
