"""Postfix's log, which shows what a milter did to each message."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fourfold.products.product import LogEntry, LogFormat, LogLine, Precedence, Product
from fourfold.products.scan import Scan, first_group, parse_message_id

_ENTRY = re.compile(r"postfix[\w./-]{0,60}(?:\[\d{1,9}])?: (?!NOQUEUE)([0-9A-Za-z]{5,20}): ")
_ACTION = re.compile(r"(?:milter-)?(reject|discard|hold): (?:END-OF-MESSAGE|header|body) ")
_VERDICTS = {"reject": "rejected", "discard": "discard", "hold": "quarantined"}


def _outcome(said: str) -> tuple[str, Precedence] | None:
    if action := _ACTION.match(said):
        if action[1] == "reject" and first_group(r"]: ([45])\.\d{1,3}\.\d{1,3} ", said) == "4":
            return "soft reject", Precedence.PROVISIONAL
        return _VERDICTS[action[1]], Precedence.FINAL
    if said.startswith("to=<") and ", status=sent" in said:
        return "discard" if " Ok, discarded" in said else "delivered", Precedence.FINAL
    return None


def _log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    """The first outcome of each queued message. Held mail that is released later was flagged."""
    waiting: dict[str, tuple[LogLine, LogEntry]] = {}
    submitted: set[str] = set()
    for line in lines:
        found = _ENTRY.search(line.text)
        if not found:
            continue
        queued, said = found[1], line.text[found.end() :]
        if said.startswith("client=") and ", sasl_username=" in said:
            submitted.add(queued)
        elif said.startswith("message-id="):
            if queued in waiting:  # a short queue id is used again
                yield waiting[queued]
            identity = parse_message_id(said.partition("=")[2])
            logged = LogEntry(Scan(), identity, standing=Precedence.PROVISIONAL)
            waiting[queued] = line, logged._replace(is_outgoing=queued in submitted)
            submitted.discard(queued)
        elif queued in waiting:
            first, logged = waiting[queued]
            logged = logged._replace(
                sender=logged.sender or first_group(r"\bfrom=<([^<>]*)>", said)
            )
            waiting[queued] = first, logged
            if outcome := _outcome(said):
                del waiting[queued]
                yield first, logged._replace(scan=Scan(outcome[0]), standing=outcome[1])
    yield from waiting.values()


_LOG = LogFormat(
    title="Postfix",
    marker=re.compile(_ENTRY.pattern + "message-id="),
    read=_log,
    remark="Postfix's log shows only what was rejected, discarded or held. Mail that a filter "
    "merely marked looks delivered, so its own log is the better source.",
    gives_way=True,
)
PRODUCT = Product(name="postfix", logs=(_LOG,))
