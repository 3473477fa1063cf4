"""spampd, an SMTP proxy that runs SpamAssassin."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fourfold.products.product import LogEntry, LogFormat, LogLine, Product
from fourfold.products.scan import NUMBER, Scan, first_group, parse_rule_names
from fourfold.products.scanners import spamassassin

_ENTRY = re.compile(r"spampd(?:\[(\d{1,9})])?: ")
_STEPS = "processing message|identified spam|clean message"
_RESULT = re.compile(rf"(identified spam|clean message) \S+ \(({NUMBER})/({NUMBER})\) from (\S*)")


def _read_log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    """Yield an entry per message. One with no result line, such as a large one, is unscanned."""
    latest: dict[str | None, tuple[LogLine, LogEntry]] = {}  # by process
    for line in lines:
        match = _ENTRY.search(line.text)
        if not match:
            continue
        process, text = match[1], line.text[match.end() :]
        if re.match(_STEPS, text):
            entry = LogEntry(Scan(), first_group(r"^\w+ \w+ <(\S+)> ", text))
            if result := _RESULT.match(text):
                verdict = "Yes" if result[1] == "identified spam" else "No"
                scan = Scan(verdict, result[2], threshold=result[3])
                entry = entry._replace(scan=scan, sender=result[4].strip("<>"))
            if process in latest and not (result and latest[process][1].scan == Scan()):
                yield latest[process]
            latest[process] = line, entry
        elif text.startswith("rules hit for ") and process in latest:
            first, entry = latest[process]
            rules = parse_rule_names(text.rpartition(": ")[2])
            latest[process] = (
                first,
                entry._replace(scan=(entry.scan or Scan())._replace(rules=rules)),
            )
    yield from latest.values()


_LOG = LogFormat(
    title="spampd", marker=re.compile(f"{_ENTRY.pattern}(?:{_STEPS}) "), read=_read_log, tried=True
)
PRODUCT = Product(
    name="spampd",
    logs=(_LOG,),
    configuration=replace(spamassassin.CONFIGURATION, decimals=2, tried=""),
)
