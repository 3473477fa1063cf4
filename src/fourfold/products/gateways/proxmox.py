"""Proxmox Mail Gateway. It writes "Spam detection results" on all mail, so that is no verdict."""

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


def _update_scan(scan: Scan, text: str) -> Scan:
    """Update a scan from one log line. A message is flagged if it is for any recipient."""
    if score := first_group(r"^SA score=(-?\d{1,9})/", text):
        hits = first_group(r" hits=(\S*)", text)
        return scan._replace(score=score, rules=parse_rule_names(hits), hits=hits)
    if scan.flagged:
        return scan
    verdicts = (verdict for start, verdict in _OUTCOMES.items() if text.startswith(start))
    return scan._replace(verdict=next(verdicts, scan.verdict))


def _read_log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    pending: dict[str, tuple[LogLine, LogEntry]] = {}
    for line in lines:
        match = _ENTRY.search(line.text)
        if not match:
            continue
        job, text = match[1], line.text[match.end() :]
        if text.startswith("new mail message-id="):
            identity = parse_message_id(text.partition("=")[2].replace("#012", ""))
            pending[job] = line, LogEntry(Scan(), identity)
        elif job in pending and text.startswith("processing time: "):
            yield pending.pop(job)
        elif job in pending:
            first, entry = pending[job]
            pending[job] = first, entry._replace(scan=_update_scan(entry.scan or Scan(), text))
    yield from pending.values()


def _parse_header(parts: Parts) -> Scan:
    rules = re.findall(r" ([A-Z][A-Z\d_]++) -?\d++(?:\.\d++)? ", parts.get("report", ""))
    return Scan(None, parts["score"], " ".join(rules))


_FORM = HeaderPattern(
    {"X-SPAM-LEVEL": r"spam detection results: ?(?P<score>\d{1,9})\b(?P<report>.*)"},
    _parse_header,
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
            read=_read_log,
            remark="Proxmox's log shows what was quarantined or blocked. Mail that a rule merely "
            "marked looks delivered, and its scores are whole numbers.",
        ),
    ),
    stale_headers=("x-spam",),
    subject_tag="(?-i:SPAM:)",
)
