"""Counting the lines with which a filter logs that its scans go wrong."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import polars as pl

from fourfold.errors import InputError
from fourfold.products.catalog import PRODUCTS
from fourfold.sources.disk.files import InputFile
from fourfold.sources.logs.lines import STAMP, find_own_words, find_time, read_blocks

ErrorLines = Mapping[tuple[int, str, str], int]  # by the day's ordinal, the minute and the kind
_PATTERNS = [re.compile(product.errors) for product in PRODUCTS if product.errors]
_LOG_LINE = re.compile(STAMP.pattern + r"\S* (?:#\d+\(|\S+ [\w./-]+(?:\[\d+])?: )")


class QuietLogError(InputError):
    """Logs that hold no result, with the errors and users' moves that they do hold."""

    def __init__(self, place: str, errors: ErrorLines, moves: pl.DataFrame | None) -> None:
        cause = "no line holds a filter's result"
        super().__init__(cause, "Give the filter's own log.", place, "no-mail")
        self.errors, self.moves = errors, moves


def is_quiet_log(file: InputFile) -> bool:
    """Return whether a file is empty or starts as a log does, like one that was just rotated."""
    start = next(read_blocks(file), "")
    return not start.strip() or bool(_LOG_LINE.match(start))


def _iter_errors(file: InputFile) -> Iterator[tuple[int, str, str]]:
    for block in read_blocks(file):
        for match in (match for pattern in _PATTERNS for match in find_own_words(pattern, block)):
            if time := find_time(file, match):
                yield date.fromisoformat(time[:10]).toordinal(), time[11:16], match[1]


def count_error_lines(files: Sequence[InputFile]) -> ErrorLines:
    errors = Counter[tuple[int, str, str]]()
    for file in files:
        errors |= Counter(_iter_errors(file))  # Logs may overlap, so this is no sum.
    return errors
