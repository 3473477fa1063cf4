"""What fourfold says when input is wrong, or right but worth a remark."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

_FLAG = re.compile(r'(?<![\w"-])--([a-z][a-z-]*)')


class InputError(ValueError):
    """Input that cannot be used: where it is, what is wrong, and what to do."""

    def __init__(self, cause: str, remedy: str = "", place: str = "") -> None:
        super().__init__(cause, remedy, place)
        self.cause = cause
        self.remedy = remedy
        self.place = place

    def _for_command(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return f"{where}{self.cause}.\n{self.remedy}".rstrip()

    def __str__(self) -> str:
        # Messages name options as flags; in Python the same options are keywords.
        return _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", self._for_command())


class FourfoldWarning(UserWarning):
    """The figures are right, but the data may not mean what you think."""


@dataclass(frozen=True, slots=True)
class Note:
    """A remark that travels with a result. Programs read its code, people its text."""

    code: str
    text: str
    warning: bool = False


def quoted(value: object) -> str:
    """The user's text for use in a sentence: in quotes, on one line, and not too long."""
    text = " ".join(str(value).splitlines())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(values: Collection[object], most: int = 12) -> str:
    shown = ", ".join(map(quoted, islice(values, most)))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def nearest(word: str, choices: Iterable[str]) -> str:
    """A "Did you mean" sentence to open a remedy with, or nothing."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1)
    return f"Did you mean {quoted(folded[matches[0]])}? " if matches else ""


def choose(option: str, value: str, choices: Collection[str]) -> str:
    """The choice that an option's value names."""
    word = str(value).strip().lower()
    if word not in choices:
        raise InputError(
            f"{quoted(value)} is not a choice",
            f"{nearest(word, choices)}The choices are {listed(choices, 20)}.",
            option,
        )
    return word


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")
