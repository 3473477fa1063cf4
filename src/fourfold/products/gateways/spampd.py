"""spampd, which puts SpamAssassin into the mail's way as an SMTP proxy."""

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


def _log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    """A message that it took up and gave no result for, such as a large one, is unscanned."""
    latest: dict[str | None, tuple[LogLine, LogEntry]] = {}  # by process
    for line in lines:
        found = _ENTRY.search(line.text)
        if not found:
            continue
        process, said = found[1], line.text[found.end() :]
        if re.match(_STEPS, said):
            logged = LogEntry(Scan(), first_group(r"^\w+ \w+ <(\S+)> ", said))
            if result := _RESULT.match(said):
                verdict = "Yes" if result[1] == "identified spam" else "No"
                scan = Scan(verdict, result[2], threshold=result[3])
                logged = logged._replace(scan=scan, sender=result[4].strip("<>"))
            if process in latest and not (result and latest[process][1].scan == Scan()):
                yield latest[process]
            latest[process] = line, logged
        elif said.startswith("rules hit for ") and process in latest:
            first, logged = latest[process]
            rules = parse_rule_names(said.rpartition(": ")[2])
            latest[process] = (
                first,
                logged._replace(scan=(logged.scan or Scan())._replace(rules=rules)),
            )
    yield from latest.values()


_LOG = LogFormat(
    title="spampd", marker=re.compile(f"{_ENTRY.pattern}(?:{_STEPS}) "), read=_log, tried=True
)
PRODUCT = Product(
    name="spampd",
    logs=(_LOG,),
    configuration=replace(spamassassin.CONFIGURATION, decimals=2, tried=""),
)
