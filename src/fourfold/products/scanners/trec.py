"""Result files of the TREC spam track, which do not name their filter."""

import re

from fourfold.products.product import LogEntry, LogFormat, Product, make_line_reader
from fourfold.products.scan import NUMBER, Scan


def _parse_line(line: str) -> LogEntry | None:
    words = line.split()
    keys = dict(word.partition("=")[::2] for word in words if "=" in word)
    if not {keys.get("judge"), keys.get("class")} <= {"spam", "ham"}:
        return None
    score = keys["score"] if re.fullmatch(NUMBER, keys.get("score", "")) else None
    return LogEntry(Scan(keys["class"], score), keys.get("file", words[0]), truth=keys["judge"])


_MARKER = re.compile(r" judge=(?:spam|ham)\b")
_LOG = LogFormat(
    title="TREC results",
    marker=_MARKER,
    read=make_line_reader(_MARKER, _parse_line),
    remark="TREC's tools log a crash as ham with a score of 0, which looks like a real result.",
    is_live=False,
)
PRODUCT = Product(name="filter", logs=(_LOG,))
