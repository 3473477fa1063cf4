"""The full-screen interface for labelling messages one at a time."""

import math
import textwrap
from collections.abc import Callable, Iterator
from functools import partial

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window
from rich.cells import chop_cells

from fourfold.analyses.sample.reviewing import LabellingSession, is_suspect
from fourfold.render.document import make_printable
from fourfold.sources.sheets.classes import MAIL_CLASSES

_MOVES = "space skip   b back   m more   u undo   q quit"
_MAIL_TITLES = {"spam": "spam", "ham": "good mail"}
_WIDEST, _MARGIN, _LINES_OF_A_FIELD = 100, 9, 3


def _wrap_line(line: str, width: int) -> Iterator[str]:
    for piece in textwrap.wrap(make_printable(line), width) or [""]:
        yield from chop_cells(piece, width) or [""]  # Some characters are two cells wide.


def _describe_suspect(cells: dict[str, str]) -> str:
    """Return why a suspect is shown. A random message gets no such hint."""
    if not is_suspect(cells):
        return ""
    verdict = "Flagged" if cells.get("kind") == "lost" else "Delivered"
    count = cells.get("messages", "1")
    campaign = "" if count == "1" else f" Your answer goes for {count} messages like it."
    return f"{verdict}, but {cells.get('reasons')}.{campaign}"


class _Screen:
    def __init__(self, review: LabellingSession) -> None:
        self._review, self._page, self._keys = review, 0, KeyBindings()
        self._names, self._typed = review.deck.classes.names, ""
        self._is_mail = review.deck.classes is MAIL_CLASSES
        self._help = f"{self._bind_answers()}   {_MOVES}"
        actions: dict[tuple[str, ...], Callable[[], None]] = {
            ("u", "U"): review.undo,
            (" ", "n", "right"): review.skip,
            ("b", "B", "left", "backspace"): review.back,
        }
        for keys, action in actions.items():
            self._bind(keys, partial(self._move, action))
        self._bind(("m", "M", "down", "pagedown"), partial(self._turn_page, 1))
        self._bind(("up", "pageup"), partial(self._turn_page, -1))
        self._bind(("q", "Q", "c-c", "c-d", "<sigint>"), lambda: self.app.exit())
        # Text that is pasted by mistake must not answer for the reviewer.
        self._bind(("<bracketed-paste>",), lambda: None)
        parts = [
            Window(FormattedTextControl(self._progress), height=1, style="reverse"),
            Window(FormattedTextControl(self._message), always_hide_cursor=True),
            Window(
                FormattedTextControl(self._help),
                wrap_lines=True,
                dont_extend_height=True,
                style="reverse",
            ),
        ]
        self.app: Application[None] = Application(
            Layout(HSplit(parts)), key_bindings=self._keys, full_screen=True
        )

    def _bind_answers(self) -> str:
        """Bind the keys that give a label, and return their description."""
        if self._is_mail:
            for name in self._names:
                answer = partial(self._review.answer, name)
                self._bind((name[0], name[0].upper()), partial(self._move, answer))
            return "s spam   h good mail"
        for digit in "0123456789":
            self._bind((digit,), partial(self._type_digit, digit))
        return "   ".join(
            f"{self._format_number(at)} {make_printable(name)}"
            for at, name in enumerate(self._names)
        )

    def _format_number(self, index: int) -> str:
        """Return the digits that choose a class. Classes that are digits choose themselves."""
        if all(len(name) == 1 and name in "0123456789" for name in self._names):
            return self._names[index]
        return str(index + 1).zfill(len(str(len(self._names))))

    def _type_digit(self, digit: str) -> None:
        names = {self._format_number(at): name for at, name in enumerate(self._names)}
        self._typed += digit
        if self._typed in names:
            self._move(partial(self._review.answer, names[self._typed]))
        elif not any(number.startswith(self._typed) for number in names):
            self._typed = ""

    def _bind(self, keys: tuple[str, ...], action: Callable[[], None]) -> None:
        def on_key(_: KeyPressEvent) -> None:
            try:
                action()
            except Exception as error:
                # Otherwise prompt_toolkit would display the error and keep running.
                self.app.exit(exception=error)

        for key in keys:
            self._keys.add(key)(on_key)

    def _move(self, action: Callable[[], None]) -> None:
        action()
        self._page, self._typed = 0, ""
        self.app.renderer.clear()
        if self._review.is_over:
            self.app.exit()

    def _turn_page(self, pages: int) -> None:
        self._page += pages
        self.app.renderer.clear()

    def _progress(self) -> str:
        review = self._review
        if review.is_over:
            return ""
        status, noun = "", "Message" if self._is_mail else "Item"
        if truth := review.truth:
            status = (
                f"   marked as {_MAIL_TITLES[truth] if self._is_mail else make_printable(truth)}"
            )
        return (
            f"{noun} {review.at + 1:,} of {len(review):,}   {review.answered:,} answered, "
            f"{len(review) - review.answered:,} to go{status}"
        )

    def _message(self) -> StyleAndTextTuples:
        if self._review.is_over:
            return []
        letter, size = self._review.preview_at(self._review.at), self.app.output.get_size()
        width = max(min(size.columns - 1, _WIDEST), 2 * _MARGIN)
        fragments: StyleAndTextTuples = []
        fields = {"Suspect": _describe_suspect(self._review.cells), **letter.fields}
        for title, value in (fields | {"Files": ", ".join(letter.attachments)}).items():
            if value:
                lines = list(_wrap_line(value, width - _MARGIN))[:_LINES_OF_A_FIELD]
            else:
                lines = []
            for index, line in enumerate(lines):
                fragments += [
                    ("bold", ("" if index else f"{title}:").ljust(_MARGIN)),
                    ("", f"{line}\n"),
                ]
        header_rows = len(fragments) // 2
        help_rows = math.ceil(len(self._help) / max(size.columns, 1))
        room = max(size.rows - header_rows - help_rows - 3, 1)
        text = [piece for line in letter.text.split("\n") for piece in _wrap_line(line, width)]
        pages = math.ceil(len(text) / room)
        self._page %= pages
        fragments.append(("", "\n" + "\n".join(text[self._page * room :][:room])))
        if pages > 1:
            fragments.append(("bold", f"\nPage {self._page + 1} of {pages}: m shows more"))
        return fragments


def run_labelling_screen(review: LabellingSession) -> None:
    _Screen(review).app.run()
