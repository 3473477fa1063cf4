"""The classes that a review sheet may be labelled with: spam and ham, or the user's own."""

import json
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fourfold.errors import InputError, format_list, quote, suggest
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.sources.source import CLASSES_COLUMN, ListedClasses

MAIL_CLASSES = ListedClasses(("spam", "ham"), "spam")


class OwnVerdict(NamedTuple):
    """A row's verdict among a user's own classes, which the sheet lists in a column."""

    verdict: int  # `n_classes` stands for no answer, here and in `positive`.
    positive: int
    n_classes: int
    names_check: int

    @classmethod
    def among(cls, classes: ListedClasses, verdict: int) -> "OwnVerdict":
        names = classes.names
        positive = (*names, None).index(classes.positive)
        return cls(verdict, positive, len(names), _checksum(names))


def _checksum(names: Iterable[str]) -> int:
    return zlib.crc32(format_classes(names).encode())


def format_classes(names: Iterable[str]) -> str:
    return json.dumps(list(names), ensure_ascii=False)


def _parse_names(cell: object) -> list[str]:
    try:
        names = json.loads(str(cell))
    except ValueError:
        return []
    return list(map(str, names)) if isinstance(names, list) else []


def read_classes(own: OwnVerdict | None, cells: Iterable[object], place: str) -> ListedClasses:
    """Return a sheet's classes from the `cells` that list them, where a reviewer may add more."""
    if own is None:
        return MAIL_CLASSES
    lists = sorted(map(_parse_names, set(cells)))
    intact = [names for names in lists if _checksum(names[: own.n_classes]) == own.names_check]
    if not intact:
        remedy = "Restore it from the sheet as it was written. A class may be added at its end."
        raise InputError(
            f"the list in {quote(CLASSES_COLUMN)} is missing or changed", remedy, place
        )
    drawn = intact[0][: own.n_classes]
    names = tuple(dict.fromkeys(name for names in intact for name in names))
    return ListedClasses(names, (*drawn, None)[own.positive])


def is_spam(truth: object, place: Callable[[], str]) -> bool | None:
    """Parse a label as True (spam), False (ham) or None (missing), or raise InputError."""
    if to_vocabulary_word(truth) not in (*IS_SPAM, *MISSING):
        cause = f"{quote(truth)} is not a known word for spam or ham"
        raise InputError(cause, "Write spam or ham, or leave it empty if you cannot tell.", place())
    return IS_SPAM.get(to_vocabulary_word(truth))


def name_mail_class(is_spam: bool | None) -> str | None:
    return {True: "spam", False: "ham", None: None}[is_spam]


def parse_truth(truth: object, classes: ListedClasses, place: Callable[[], str]) -> str | None:
    """Return the class that a reviewer's label names, or None if it is missing."""
    if classes is MAIL_CLASSES:
        return name_mail_class(is_spam(truth, place))
    if truth in classes.names:
        return str(truth)
    name = {fold_label(name): name for name in classes.names}.get(fold_label(truth))
    if name is None and to_vocabulary_word(truth) not in MISSING:
        raise InputError(
            f"{quote(truth)} is not one of the classes ({format_list(classes.names)})",
            f"{suggest(str(truth), classes.names)}If it is a new class, add it at the end of this "
            f"row's {quote(CLASSES_COLUMN)}.",
            place(),
        )
    return name
