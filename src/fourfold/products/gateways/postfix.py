"""Postfix's log, which shows what a milter did to each message."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fourfold.products.product import LogEntry, LogFormat, LogLine, Precedence, Product
from fourfold.products.scan import Scan, first_group, parse_message_id

_ENTRY = re.compile(r"postfix[\w./-]{0,60}(?:\[\d{1,9}])?: (?!NOQUEUE)([0-9A-Za-z]{5,20}): ")
_ACTION = re.compile(r"(?:milter-)?(reject|discard|hold): (?:END-OF-MESSAGE|header|body) ")
_VERDICTS = {"reject": "rejected", "discard": "discard", "hold": "quarantined"}


def _parse_outcome(text: str) -> tuple[str, Precedence] | None:
    if action := _ACTION.match(text):
        if action[1] == "reject" and first_group(r"]: ([45])\.\d{1,3}\.\d{1,3} ", text) == "4":
            return "soft reject", Precedence.PROVISIONAL
        return _VERDICTS[action[1]], Precedence.FINAL
    if text.startswith("to=<") and ", status=sent" in text:
        return "discard" if " Ok, discarded" in text else "delivered", Precedence.FINAL
    return None


def _read_log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    """Yield each queued message's first outcome. Held mail stays flagged even if released."""
    pending: dict[str, tuple[LogLine, LogEntry]] = {}
    submitted: set[str] = set()
    for line in lines:
        match = _ENTRY.search(line.text)
        if not match:
            continue
        queue_id, text = match[1], line.text[match.end() :]
        if text.startswith("client=") and ", sasl_username=" in text:
            submitted.add(queue_id)
        elif text.startswith("message-id="):
            # Postfix reuses short queue ids, so this is a new message.
            if queue_id in pending:
                yield pending[queue_id]
            identity = parse_message_id(text.partition("=")[2])
            entry = LogEntry(Scan(), identity, standing=Precedence.PROVISIONAL)
            pending[queue_id] = line, entry._replace(is_outgoing=queue_id in submitted)
            submitted.discard(queue_id)
        elif queue_id in pending:
            first, entry = pending[queue_id]
            entry = entry._replace(sender=entry.sender or first_group(r"\bfrom=<([^<>]*)>", text))
            pending[queue_id] = first, entry
            if outcome := _parse_outcome(text):
                del pending[queue_id]
                yield first, entry._replace(scan=Scan(outcome[0]), standing=outcome[1])
    yield from pending.values()


_LOG = LogFormat(
    title="Postfix",
    marker=re.compile(_ENTRY.pattern + "message-id="),
    read=_read_log,
    remark="Postfix's log shows only what was rejected, discarded or held. Mail that a filter "
    "merely marked looks delivered, so its own log is the better source.",
    is_secondary=True,
)
PRODUCT = Product(name="postfix", logs=(_LOG,), errors=r": warning: (connect to Milter service)")
