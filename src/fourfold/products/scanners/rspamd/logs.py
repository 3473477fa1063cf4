"""rspamd's log as text and as JSON, its history, and the output of its client and of corpustest."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fourfold.labels.vocabulary import GREYLIST, SOFT_REJECT
from fourfold.products.product import (
    LogEntry,
    LogFormat,
    LogLine,
    MoveFormat,
    Precedence,
    make_line_reader,
)
from fourfold.products.scan import (
    NUMBER,
    first_group,
    parse_message_id,
    parse_recipients,
    parse_rule_names,
)
from fourfold.products.scanners.rspamd.actions import ANY_ACTION, make_scan, parse_rspamd_reply

_LOGGED = re.compile(
    rf"\(default: ([TFS]) \(({ANY_ACTION})\): \[(?:({NUMBER})|nan)/(?:({NUMBER})|nan)] \[(.*)"
)
_TASK = re.compile("rspamd_task_write_log: ")
_TASK_AS_JSON = re.compile(r'"function\\?": ?\\?"rspamd_task_write_log\\?"')
_REQUIRED = r'"required_score": ?[-\dn]'
_REPLY = re.compile(_REQUIRED)
_HISTORY = re.compile(rf'(?s)\A(?=\s*[\[{{])(?=.*?"unix_time":).*?{_REQUIRED}')
_MOST_LINES = 100_000  # of one reply
_CORPUSTEST = re.compile(
    rf"^(HAM|SPAM) ({NUMBER}) ([a-z][a-z_]{{0,59}}) "
    r"((?:[A-Z]\w* )*+)\S+ [^:\n]*:(.*?)\r?$",
    re.MULTILINE,
)


def _precedence(action: str | None) -> Precedence:
    if action in (GREYLIST, SOFT_REJECT):
        return Precedence.PROVISIONAL
    return Precedence.FINAL


def _parse_task_line(line: str) -> LogEntry | None:
    match = _LOGGED.search(line)
    if not match:
        return None
    flag, action, score, limit, rest = match.groups()
    start = line[: match.start()]
    hits, closing, end = rest.rpartition("])")
    is_cut = not closing or hits.count("{") > hits.count("}")
    if is_cut:
        # The weightiest symbols come first. The last may have lost a part of its name or points.
        hits, end = first_group(r"\A(.*\))", re.sub(r"\{[^}]*+}?", "", rest)), ""
    scan = make_scan(action, score, limit, parse_rule_names(hits), skipped=flag == "S")
    forced_by = "a forced action" if f", forced: {action} " in end else None
    identity = first_group(r"id: <([^<>]*)>", start)
    return LogEntry(
        scan._replace(hits=hits, forced_by=forced_by),
        None if identity == "undef" else identity,
        first_group(r" from: <([^<>]*)>", start),
        standing=_precedence(action),
        is_outgoing=", user: " in start and ", user: " in re.sub(r"<[^<>]*>", "", start),
        is_cut=is_cut,
        recipients=parse_recipients(first_group(r", rcpts: <([^<>]*)>", end)),
    )


def _load_json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    return None


def _format_time(seconds: Any) -> str | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return f"{datetime.fromtimestamp(float(seconds), UTC):%Y-%m-%d %H:%M:%S}"
    return None


def _parse_json_task_line(line: str) -> LogEntry | None:
    entry = _load_json(line[line.find("{") :])
    logged = _parse_task_line(str(entry.get("message"))) if isinstance(entry, dict) else None
    return logged and logged._replace(date=_format_time(entry.get("ts")))


def _parse_history_row(row: Any) -> LogEntry:
    scan = parse_rspamd_reply(row)
    if scan is None:
        return LogEntry(None)

    def first(*keys: str) -> str:
        known = (row[key] for key in keys if row.get(key) not in (None, "", "unknown", "undef"))
        return str(next(known, ""))

    return LogEntry(
        scan,
        parse_message_id(first("message-id", "id")),
        first("sender_smtp", "from", "sender_mime"),
        date=first("time") or _format_time(row.get("unix_time")),
        standing=_precedence(row["action"]),
        is_outgoing=bool(first("user")),
        recipients=parse_recipients(first("rcpt_smtp")),
    )


def _iter_history_rows(text: str) -> Iterator[Any]:
    """Yield history rows from an object with "rows", an array or a lone row, or one a line."""
    whole = _load_json(text)
    documents: Iterable[Any] = [whole]
    if whole is None:
        documents = map(_load_json, filter(str.strip, text.split("\n")))
    for document in documents:
        rows = document.get("rows", document) if isinstance(document, dict) else document
        yield from rows if isinstance(rows, list) else [rows]


def _read_history(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    for number, row in enumerate(_iter_history_rows("".join(line.text for line in lines)), 1):
        yield LogLine(number, ""), _parse_history_row(row)


def _read_rspamc(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    pieces: list[str] = []
    for line in lines:
        if line.text.startswith("{"):
            pieces.clear()
        if len(pieces) < _MOST_LINES:
            pieces.append(line.text)
        if line.text.startswith(("{", "}")) and line.text.rstrip().endswith("}"):
            reply = _load_json("".join(pieces))
            pieces.clear()
            if scan := parse_rspamd_reply(reply):
                identity = str(reply.get("message-id") or reply.get("filename") or "")
                yield line, LogEntry(scan, identity)
                continue
        if line.text.startswith("{") and _REPLY.search(line.text):
            yield line, LogEntry(None)


def _parse_corpustest_line(line: str) -> LogEntry | None:
    match = _CORPUSTEST.match(line)
    if not match:
        return None
    truth, score, action, rules, file = match.groups()
    scan = make_scan(action.replace("_", " "), score, None, rules.strip())
    return LogEntry(scan, file, truth=truth.lower())


LOGS = (
    LogFormat(
        title="rspamd", marker=_TASK, read=make_line_reader(_TASK, _parse_task_line), tried=True
    ),
    LogFormat(
        title="rspamd, logging JSON",
        marker=_TASK_AS_JSON,
        read=make_line_reader(_TASK_AS_JSON, _parse_json_task_line),
    ),
    LogFormat(
        title="rspamd's history, from `/history` or mailcow's API",
        marker=_HISTORY,
        read=_read_history,
        tried=True,
        remark="rspamd's history holds only its latest scans, 200 with stock settings.",
        is_table=True,
    ),
    LogFormat(title="`rspamc --json`", marker=_REPLY, read=_read_rspamc, tried=True, is_live=False),
    LogFormat(
        title="`rspamadm corpustest`",
        marker=_CORPUSTEST,
        read=make_line_reader(_CORPUSTEST, _parse_corpustest_line),
        tried=True,
        is_live=False,
    ),
)


MOVES = (
    MoveFormat(
        "rspamd's learn events",
        re.compile(r"> learned message as (?P<label>spam|ham): (?P<id>[^\s\"]{1,998})"),
    ),
)
