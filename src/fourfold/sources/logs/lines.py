"""A log's lines, and when each was written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from fourfold.products.product import LogLine
from fourfold.sources.disk.files import InputFile

MOST_LINE = 1 << 16
STAMP = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|[A-Z][a-z]{2} +\d\d?\b)"
    r"(?:[ T](?P<time>\d\d:\d\d:\d\d)(?P<year> 20\d\d\b)?)?"
)
_LONGEST_PREFIX = 300


def _out_of_dockers_file(line: str) -> str:
    with suppress(ValueError, RecursionError):
        return str(json.loads(line)["log"])
    return line


def read_lines(file: InputFile) -> Iterator[LogLine]:
    number = 1
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="\n") as text:
        while line := text.readline(MOST_LINE):
            yield LogLine(
                number, _out_of_dockers_file(line) if line.startswith('{"log":') else line
            )
            number += line.endswith("\n")


def find_timestamp(line: str, marker: re.Pattern[str]) -> re.Match[str] | None:
    """Find a line's time behind any prefix, but before the `marker`, past which senders write."""
    if (stamp := STAMP.match(line)) and stamp["time"]:
        return stamp
    entry = marker.search(line)
    stamps = list(STAMP.finditer(line, 0, min(entry.start() if entry else 30, _LONGEST_PREFIX)))
    return max(reversed(stamps), key=lambda each: bool(each["time"]), default=None)
