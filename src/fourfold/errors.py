"""What fourfold says when input is wrong, or right but worth a remark."""

import difflib
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import Literal

_IN_COMMAND = ContextVar("in_command", default=False)

ErrorCode = Literal[
    "bad-input",
    "bad-date",
    "unknown-class",
    "missing-column",
    "ambiguous-column",
    "inapplicable-option",
    "newer-format",
    "no-mail",
    "all-asked",
]


class InputError(ValueError):
    """Input that cannot be used: its `place`, the `cause`, and a `remedy`.

    Those three are prose, and may change. Programs should read the `code`, which is "bad-input"
    unless a more specific one applies.
    """

    def __init__(
        self, cause: str, remedy: str = "", place: str = "", code: ErrorCode = "bad-input"
    ) -> None:
        super().__init__(cause, remedy, place, code)
        self.code = code
        self.cause = cause
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return f"{where}{self.cause}.\n{self.remedy}".rstrip()


class FourfoldWarning(UserWarning):
    """The figures are right, but the data may not mean what you think."""


NoteLevel = Literal["info", "warning", "blocking"]


@dataclass(frozen=True, slots=True)
class Note:
    """A remark that travels with a result. Programs read its code and level, people its text.

    The `level` is "info", "warning" or "blocking". Under a blocking note no requirement is met, no
    claim stands, and no filter or threshold is advised.
    """

    code: str
    text: str
    level: NoteLevel = "info"

    @property
    def warning(self) -> bool:
        """Whether the level is "warning" or "blocking"."""
        return self.level != "info"


def quote(value: object) -> str:
    """Return the user's text for use in a sentence: in quotes, on one line, and shortened."""
    text = " ".join(str(value).splitlines())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def format_list(values: Collection[object], most: int = 12) -> str:
    shown = ", ".join(map(quote, islice(values, most)))
    if len(values) <= most:
        return shown
    return f"{shown} and {len(values) - most:,} more"


def suggest(word: str, choices: Iterable[str], most: int = 1) -> str:
    """Return a "Did you mean" sentence to open a remedy with, or an empty string."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), folded, n=most)
    shown = " or ".join(quote(folded[match]) for match in matches)
    return f"Did you mean {shown}? " if matches else ""


def parse_choice(place: str, value: object, choices: Collection[str]) -> str:
    """Return the choice that an option's value names, whatever its letter case."""
    word = str(value).strip().lower()
    if word not in choices:
        raise InputError(
            f"{quote(value)} is not a choice",
            f"{suggest(word, choices)}The choices are {format_list(choices, 20)}.",
            place,
        )
    return word


def newer_format_error(what: str, found: object, known: int, place: str = "") -> InputError:
    cause = f"this {what} has format {found}, and this fourfold knows {known}"
    return InputError(cause, "Upgrade fourfold.", place, "newer-format")


def format_flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@contextmanager
def command_line_messages() -> Iterator[None]:
    """Within this, messages are for someone at the command line."""
    token = _IN_COMMAND.set(True)
    try:
        yield
    finally:
        _IN_COMMAND.reset(token)


def pick_wording(*, command: str, python: str) -> str:
    """Return the wording for the command line or for Python, whichever is in use."""
    return command if _IN_COMMAND.get() else python


def format_option(option: str, value: str = "") -> str:
    """Return an option as a message names it: a flag on the command line, a keyword in Python."""
    if value:
        return pick_wording(
            command=f"{format_flag(option)} {shlex.quote(value)}", python=f'`{option}="{value}"`'
        )
    return pick_wording(command=format_flag(option), python=f"`{option}`")


def format_empty_option(option: str) -> str:
    """Return an option with the empty value, by which a column is declined."""
    return pick_wording(command=f"{format_flag(option)} ''", python=f'`{option}=""`')
