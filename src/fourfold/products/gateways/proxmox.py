"""Proxmox Mail Gateway. "Spam detection results" stands on all mail, and is no verdict."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import LogEntry, LogFormat, LogLine, Product
from fourfold.products.scan import Scan, first_group, parse_message_id, parse_rule_names

_ENTRY = re.compile(r"pmg-smtp-filter(?:\[\d{1,9}])?: (\w{6,40}): ")
_OUTCOMES = {
    "accept mail to ": "delivered",
    "moved mail for ": "quarantined",
    "block mail to ": "blocked",
}


def _after(scan: Scan, said: str) -> Scan:
    """A message is flagged if it was for any of its recipients."""
    if score := first_group(r"^SA score=(-?\d{1,9})/", said):
        hits = first_group(r" hits=(\S*)", said)
        return scan._replace(score=score, rules=parse_rule_names(hits), hits=hits)
    verdicts = (verdict for start, verdict in _OUTCOMES.items() if said.startswith(start))
    if scan.flagged:
        return scan
    return scan._replace(verdict=next(verdicts, scan.verdict))


def _log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    waiting: dict[str, tuple[LogLine, LogEntry]] = {}
    for line in lines:
        found = _ENTRY.search(line.text)
        if not found:
            continue
        job, said = found[1], line.text[found.end() :]
        if said.startswith("new mail message-id="):
            identity = parse_message_id(said.partition("=")[2].replace("#012", ""))
            waiting[job] = line, LogEntry(Scan(), identity)
        elif job in waiting and said.startswith("processing time: "):
            yield waiting.pop(job)
        elif job in waiting:
            first, logged = waiting[job]
            waiting[job] = first, logged._replace(scan=_after(logged.scan or Scan(), said))
    yield from waiting.values()


def _scan(parts: Parts) -> Scan:
    rules = re.findall(r" ([A-Z][A-Z\d_]++) -?\d++(?:\.\d++)? ", parts.get("report", ""))
    return Scan(None, parts["score"], " ".join(rules))


_FORM = HeaderPattern(
    {"X-SPAM-LEVEL": r"spam detection results: ?(?P<score>\d{1,9})\b(?P<report>.*)"},
    _scan,
    misleading=True,
)
PRODUCT = Product(
    name="proxmox",
    headers=HeaderDialect(
        forms=(_FORM,), remark="whole scores only; stock rules quarantine from 3"
    ),
    logs=(
        LogFormat(
            title="Proxmox Mail Gateway",
            marker=re.compile(_ENTRY.pattern + "new mail "),
            read=_log,
            remark="Proxmox's log shows what was quarantined or blocked. Mail that a rule merely "
            "marked looks delivered, and its scores are whole numbers.",
        ),
    ),
    stale_headers=("x-spam",),
    subject_tag="(?-i:SPAM:)",
)
