"""rspamd: its headers, its log, its JSON and corpustest's log."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fourfold.products.dialect import CPANELS_FIELDS, CPANELS_STATUS, YES_NO, Dialect, Form, Parts
from fourfold.products.product import (
    Addition,
    Configuration,
    Levels,
    LogFormat,
    Logged,
    LogLine,
    Product,
    Rules,
    Standing,
    line_by_line,
)
from fourfold.products.scan import NUMBER, SCORE, Scan, first_group, rule_names

_ACTIONS = "no action|greylist|soft reject|add header|rewrite subject|reject|quarantine|discard"
_MEANINGS = {action: action for action in _ACTIONS.split("|")}
_ANY_ACTION = r"[\w .-]{1,60}"  # a site can define its own
_DEFERRALS = ("greylist", "soft reject")
_STOCK_GREYLIST, _MAILCOWS_GREYLIST, _STOCK_REJECT = 4, 7, 15


def _by_action(parts: Parts) -> Scan:
    scan = Scan.said(parts["action"], _MEANINGS, parts.get("score"))
    return scan._replace(rules=parts.get("rules"), limit=parts.get("limit"))


def _by_result(parts: Parts) -> Scan:
    """Its True and False tell only whether the message was rejected."""
    verdict = "Yes" if "rejected" in parts else None
    return Scan(verdict, parts["score"], parts.get("rules"), limit=parts.get("limit"))


_ACTION = rf"(?P<action>{_ANY_ACTION})$"
_RESULT = (
    rf"\w+: (?:(?P<rejected>true)|\w+) \[{SCORE} / ?(?:(?P<limit>{NUMBER})|\w*)];?(?P<rules>.*)"
)
_SHORT_STATUS, _MARK = rf"{YES_NO}score={SCORE}$", r"(?P<verdict>yes)$"
_OF_CLIENT = {"X-Spam-Score": rf"{SCORE} / (?P<limit>{NUMBER})", "X-Spam-Symbols": "(?P<rules>.*)"}
_FORMS = (
    Form({"X-Rspamd-Action": _ACTION}, _by_action),
    Form({"X-Spam-Action": _ACTION, **_OF_CLIENT}, _by_action, beside=("X-Spam-Scanner",)),
    Form(
        {"X-Spam-Action": rf"(?P<action>{_ACTIONS})$", **_OF_CLIENT},
        _by_action,
        without=("X-Spam-Scanner",),
    ),
    Form({"X-Spamd-Result": _RESULT}, _by_result),
    # Stalwart writes the same status, and cPanel one with a single decimal.
    Form({"X-Spam-Status": rf"(?=.*\.\d\d$){_SHORT_STATUS}"}, without=("X-Spam-Result",)),
    Form({"X-Spam-Status": CPANELS_STATUS}, without=(*CPANELS_FIELDS, "X-Spam-Result")),
    Form({"X-Spam-Status": _SHORT_STATUS}, telling=False, fallback=True),
    Form({"X-Spam": _MARK}),
    Form({"X-Spam-Flag": _MARK}, beside=("X-Spamd-Result",)),  # as mailcow marks spam
)
_LOGGED = re.compile(
    rf"\(default: ([TFS]) \(({_ANY_ACTION})\): \[(?:({NUMBER})|nan)/(?:({NUMBER})|nan)] \[(.*)"
)
_TASK, _REPLY = re.compile("rspamd_task_write_log: "), re.compile(r'"required_score": ?[-\dn]')
_MOST_LINES = 100_000  # of one reply
_CORPUSTEST = re.compile(
    rf"^(HAM|SPAM) ({NUMBER}) ([a-z][a-z_]{{0,59}}) "
    r"((?:[A-Z]\w* )*+)\S+ [^:\n]*:(.*?)\r?$",
    re.MULTILINE,
)


def _scan(action: str, score: str | None, limit: str | None, rules: str, skipped: bool) -> Scan:
    # A forced action, as for GTUBE, is a verdict even though the scan was skipped.
    if skipped and action == "no action":
        return Scan()
    return Scan.said(action, _MEANINGS, score)._replace(rules=rules, limit=limit)


def _log(line: str) -> Logged | None:
    if not (found := _LOGGED.search(line)):
        return None
    flag, action, score, limit, rest = found.groups()
    start, (hits, _, end) = line[: found.start()], rest.rpartition("])")
    identity = first_group(r"write_log: id: <([^<>]*)>", start)
    scan = _scan(action, score, limit, rule_names(hits), flag == "S")
    forced_by = "a forced action" if f", forced: {action} " in end else None
    scan = scan._replace(hits=hits, forced_by=forced_by)
    return Logged(
        scan,
        None if identity == "undef" else identity,
        first_group(r" from: <([^<>]*)>", start),
        standing=Standing.PROVISIONAL if action in _DEFERRALS else Standing.FINAL,
    )


def rspamd_reply(reply: Any) -> Scan | None:
    """The result in rspamd's JSON, if it holds one."""
    action = reply.get("action") if isinstance(reply, dict) else None
    if not isinstance(action, str) or not re.fullmatch(_ANY_ACTION, action):
        return None
    score, limit = (
        repr(number) if type(number := reply.get(key)) in (int, float) else None
        for key in ("score", "required_score")
    )
    rules = " ".join(sorted(symbols)) if isinstance(symbols := reply.get("symbols"), dict) else ""
    return _scan(action, score, limit, rules, bool(reply.get("is_skipped")))


def _rspamc(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, Logged]]:
    pieces: list[str] = []
    for line in lines:
        if line.text.startswith("{"):
            pieces.clear()
        if len(pieces) < _MOST_LINES:
            pieces.append(line.text)
        if line.text.startswith(("{", "}")) and line.text.rstrip().endswith("}"):
            try:
                reply = json.loads("".join(pieces))
            except (ValueError, RecursionError):
                reply = {}
            pieces.clear()
            if scan := rspamd_reply(reply):
                yield (
                    line,
                    Logged(scan, str(reply.get("message-id") or reply.get("filename") or "")),
                )
                continue
        if line.text.startswith("{") and _REPLY.search(line.text):
            yield line, Logged(None)


def _corpustest(line: str) -> Logged | None:
    if not (found := _CORPUSTEST.match(line)):
        return None
    truth, score, action, rules, file = found.groups()
    scan = _scan(action.replace("_", " "), score, None, rules.strip(), skipped=False)
    return Logged(scan, file, truth=truth.lower())


def _lines(levels: Levels) -> Iterator[str]:
    """The action of the highest level that a score reaches wins, however mild it is."""
    junk, reject, rise = levels
    yield "# rspamd: local.d/actions.conf"
    if junk <= _STOCK_GREYLIST:
        yield "greylist = null;"
    elif junk <= _MAILCOWS_GREYLIST:
        yield f"greylist = {_STOCK_GREYLIST};  # the stock level, in case yours is higher"
    yield "add_header = null;" if junk == reject else f"add_header = {junk:f};"
    if reject is not None:
        yield f"reject = {reject:f};"
    elif junk >= _STOCK_REJECT:
        yield "reject = null;"
    elif rise:
        yield f"reject = {_STOCK_REJECT + rise:f};  # up by all the points added, to reject no more"
    yield f"# If you set them yourself, keep greylist below {junk:f}, and other actions above."


def _added(additions: Sequence[Addition]) -> Iterator[str]:
    """A weight in groups.conf is a factor, and many symbols vary what it multiplies.

    A composite would also fire on a symbol that another composite removes. A postfilter sees the
    symbols as they are logged, and at this priority it still runs before force_actions.
    """
    yield "-- rspamd: add to /etc/rspamd/rspamd.local.lua"
    yield "for _, each in ipairs({"
    yield from (f"  {{'{name}', '{rule}', {points:g}}}," for name, rule, points in additions)
    yield "}) do"
    yield "  rspamd_config:register_symbol({"
    yield "    name = each[1], score = each[3], type = 'postfilter', priority = 8,"
    yield "    flags = 'fine',  -- or it is skipped once the score would reject"
    yield "    callback = function(task) return task:has_symbol(each[2]) end,"
    yield "  })"
    yield "end"


_RULES = Rules(
    _added,
    policy=r"(WHITE|BLACK|ALLOW|BLOCK)LIST|^MAILCOW_|^(LOCAL|GLOBAL)_.*[WB]L|GTUBE|_BLOCKED$"
    r"|^(GREYLIST|REPLY)$|^FORCE_ACTION_",
    learning="^(BAYES|NEURAL|LOCAL_FUZZY)_",
    unsteady="_REPUTATION|^IP_SCORE$",
)
PRODUCT = Product(
    name="rspamd",
    also_known_as="mailcow",
    headers=Dialect(
        forms=_FORMS,
        remark="the milter, stock or extended, mailcow, and `rspamc --mime`",
        tried=True,
        gives_way=False,
        silence="delivered",
        when_absent="rspamd does not mark mail from local or authenticated senders.",
    ),
    logs=(
        LogFormat(title="rspamd", marker=_TASK, read=line_by_line(_TASK, _log), tried=True),
        LogFormat(title="`rspamc --json`", marker=_REPLY, read=_rspamc, tried=True, is_live=False),
        LogFormat(
            title="`rspamadm corpustest`",
            marker=_CORPUSTEST,
            read=line_by_line(_CORPUSTEST, _corpustest),
            tried=True,
            is_live=False,
        ),
    ),
    stale_headers=("x-rspamd", "x-spam"),
    configuration=Configuration(_lines, decimals=2, rules=_RULES),
)
