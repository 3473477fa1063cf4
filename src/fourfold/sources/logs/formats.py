"""The lines that each filter logs for a message."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.sources.mail.dialects import RSPAMD_ACTIONS, SCORE, rule_names
from fourfold.sources.mail.headers import message_id
from fourfold.sources.scan import NUMBER, Scan


class Entry(NamedTuple):
    scan: Scan
    id: str | None = None
    sender: str = ""
    truth: str | None = None
    date: str | None = None


Parse = Callable[[str], Entry | None]


@dataclass(frozen=True)
class LogFormat:
    """`marker` finds a line that holds a result. `parser` makes a function for one file's lines."""

    name: str
    filter: str
    marker: re.Pattern[str]
    parser: Callable[[Path], Parse]
    remark: str = ""


def _part(pattern: str, line: str) -> str:
    found = re.search(pattern, line)
    return found[1] if found else ""


def _spamd(_: Path) -> Parse:
    exact: dict[str, tuple[str, str]] = {}  # by process: the result line cuts the score short

    def parse(line: str) -> Entry | None:
        start, _, said = line.partition(" spamd: ")
        process = _part(r"\[(\d+)]", start)
        if found := re.match(rf"(?:clean message|identified spam) \({SCORE}/({NUMBER})\)", said):
            exact[process] = found[1], found[2]
        elif found := re.match(r"result: ([Y.]) +-?\d+ - (\S*) ", said):
            score, threshold = exact.pop(process, (None, None))
            scan = Scan("Yes" if found[1] == "Y" else "No", score, rule_names(found[2]), threshold)
            return Entry(scan, message_id(_part(r",mid=(<[^>]*>)", said)))
        return None

    return parse


def _rspamd_scan(
    action: str, score: str | None, limit: str | None, rules: str, skipped: bool
) -> Scan:
    # A forced action, as for GTUBE, is a verdict even though the scan was skipped.
    return Scan() if skipped and action == "no action" else Scan(action, score, rules, limit=limit)


_RSPAMD_RESULT = re.compile(
    rf"\(default: ([TFS]) \(({RSPAMD_ACTIONS})\): \[(?:({NUMBER})|nan)/(?:({NUMBER})|nan)] \[(.*)"
)


def _rspamd(line: str) -> Entry | None:
    if not (found := _RSPAMD_RESULT.search(line)):
        return None
    flag, action, score, limit, rest = found.groups()
    start, rules = line[: found.start()], rule_names(rest.rpartition("])")[0])
    identity = _part(r"write_log: id: <([^>]*)>", start)
    scan = _rspamd_scan(action, score, limit, rules, flag == "S")
    return Entry(scan, None if identity == "undef" else identity, _part(r" from: <([^>]*)>", start))


def rspamd_reply(reply: Any) -> Scan | None:
    """The result in rspamd's JSON, if it holds one."""
    action = reply.get("action") if isinstance(reply, dict) else None
    if not isinstance(action, str) or not re.fullmatch(RSPAMD_ACTIONS, action):
        return None
    score, limit = (
        repr(number) if type(number := reply.get(key)) in (int, float) else None
        for key in ("score", "required_score")
    )
    rules = " ".join(sorted(symbols)) if isinstance(symbols := reply.get("symbols"), dict) else ""
    return _rspamd_scan(action, score, limit, rules, bool(reply.get("is_skipped")))


def _rspamc(_: Path) -> Parse:
    lines: list[str] = []

    def parse(line: str) -> Entry | None:
        if line.startswith("{"):
            lines.clear()
        lines.append(line)
        if not (line.startswith(("{", "}")) and line.rstrip().endswith("}")):
            del lines[100_000:]
            return None
        try:
            reply = json.loads("".join(lines))
        except (ValueError, RecursionError):
            return None
        scan = rspamd_reply(reply)
        return scan and Entry(scan, str(reply.get("message-id") or reply.get("filename") or ""))

    return parse


_CORPUSTEST = re.compile(
    rf"^(HAM|SPAM) ({NUMBER}) ({RSPAMD_ACTIONS.replace(' ', '_')}) "
    r"((?:[A-Z]\w* )*+)\S+ [^:\n]*:(.*?)\r?$",
    re.MULTILINE,
)


def _corpustest(line: str) -> Entry | None:
    if not (found := _CORPUSTEST.match(line)):
        return None
    truth, score, action, rules, file = found.groups()
    return Entry(Scan(action.replace("_", " "), score, rules.strip()), file, truth=truth.lower())


_AMAVIS = re.compile(r"\) (?:Passed|Blocked) ([A-Z]+)\b(?=.*Hits: )")
# Under any other category, such as INFECTED, the line does not tell whether it was spam.
_AMAVIS_VERDICTS = {"SPAM": "spam", "SPAMMY": "spam", "CLEAN": "ham", "BAD": "ham"}


def _amavis(line: str) -> Entry | None:
    if not (found := _AMAVIS.search(line)):
        return None
    hits = _part(r", Hits: ([^,]*)", line)
    verdict = None if hits == "-" and found[1] != "SPAM" else _AMAVIS_VERDICTS.get(found[1])
    score = hits if re.fullmatch(NUMBER, hits) else None  # recipients that differ give a range
    scan = Scan(verdict, score, rule_names(_part(r" Tests: \[([^]]*)", line)))
    return Entry(
        scan, message_id(_part(r"Message-ID: (<[^>]*>)", line)), _part(r"<([^<>]*)> -> ", line)
    )


_MASS_CHECK = re.compile(r"^([Y.]) +(-?\d{1,9}) (\S+) (\S*) (\w+=\S*)", re.MULTILINE)


def _mass_check(path: Path) -> Parse:
    named = set(re.findall(r"(?<![a-z])(ham|nonspam|spam)(?![a-z])", path.name.lower()))
    truth = named.pop().replace("nonspam", "ham") if len(named) == 1 else None

    def parse(line: str) -> Entry | None:
        if not (found := _MASS_CHECK.match(line)):
            return None
        rules = " ".join(r for r in rule_names(found[4]).split() if not r.startswith("__"))
        seconds = _part(r"\btime=(\d{1,10})\b", found[5])
        date = datetime.fromtimestamp(int(seconds), UTC).date().isoformat() if seconds else None
        return Entry(
            Scan("Yes" if found[1] == "Y" else "No", found[2], rules), found[3], "", truth, date
        )

    return parse


def _trec(line: str) -> Entry | None:
    words = line.split()
    keys = dict(word.partition("=")[::2] for word in words if "=" in word)
    if not {keys.get("judge"), keys.get("class")} <= {"spam", "ham"}:
        return None
    score = keys["score"] if re.fullmatch(NUMBER, keys.get("score", "")) else None
    return Entry(Scan(keys["class"], score), keys.get("file", words[0]), truth=keys["judge"])


FORMATS = (
    LogFormat("spamd", "spamassassin", re.compile(r" spamd: result: [Y.] "), _spamd),
    LogFormat("rspamd", "rspamd", re.compile(r"rspamd_task_write_log: "), lambda _: _rspamd),
    LogFormat("amavis", "amavis", _AMAVIS, lambda _: _amavis),
    LogFormat("rspamc --json", "rspamd", re.compile(r'"required_score": ?[-\dn]'), _rspamc),
    LogFormat("rspamadm corpustest", "rspamd", _CORPUSTEST, lambda _: _corpustest),
    LogFormat(
        "mass-check",
        "spamassassin",
        _MASS_CHECK,
        _mass_check,
        "mass-check cuts its scores to whole numbers, so only whole thresholds are exact.",
    ),
    LogFormat("TREC", "filter", re.compile(r" judge=(?:spam|ham)\b"), lambda _: _trec),
)
