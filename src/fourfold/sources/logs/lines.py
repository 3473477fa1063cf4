"""Searching a log for lines that are no results, and dating them."""

import re
from collections.abc import Iterator

from fourfold.sources.dates import parse_iso_day
from fourfold.sources.disk.files import InputFile

STAMP = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|[A-Z][a-z]{2} +\d\d?\b)"
    r"(?:[ T](?P<time>\d\d:\d\d:\d\d)(?P<year> 20\d\d\b)?)?"
)
_BLOCK_CHARACTERS, _LONGEST_PREFIX = 1 << 22, 400
_SENDERS_TEXT = re.compile(r"(?:id[:=]|from[:=]|rcpts:) ?<", re.IGNORECASE)


def read_blocks(file: InputFile) -> Iterator[str]:
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        while block := text.read(_BLOCK_CHARACTERS):
            yield block + text.readline(1 << 16)


def _find_prefix(match: re.Match[str]) -> str | None:
    start = match.string[max(match.start() - _LONGEST_PREFIX, 0) : match.start()]
    _, newline, prefix = start.rpartition("\n")
    return prefix if newline or match.start() <= _LONGEST_PREFIX else None


def find_own_words(pattern: re.Pattern[str], block: str) -> Iterator[re.Match[str]]:
    """Yield the matches that a program wrote, and not those within a sender's id or address."""
    for match in pattern.finditer(block):
        prefix = _find_prefix(match)
        if prefix is not None and not _SENDERS_TEXT.search(prefix):
            yield match


def find_time(file: InputFile, match: re.Match[str]) -> str | None:
    """Return the ISO day and time of the line that a match is in."""
    stamp = STAMP.search(_find_prefix(match) or "")
    if not (stamp and stamp["time"]):
        return None
    day = parse_iso_day(stamp["day"] + (stamp["year"] or ""), file.modified_on)
    return day and f"{day} {stamp['time']}"
