"""amavis: its header, its log and its levels."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from fourfold.products.dialect import REQUIRED, YES_NO, HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Configuration, Levels, LogEntry, LogFormat, LogLine, Product
from fourfold.products.scan import (
    NUMBER,
    SCORE,
    Scan,
    first_group,
    parse_message_id,
    parse_recipients,
    parse_rule_names,
)
from fourfold.products.scanners import spamassassin

_STATUS = (
    rf"{YES_NO}score=(?:x|{SCORE})(?: tagged_above=(?:(?P<floor>{NUMBER})|\S+))?{REQUIRED}"
    r"(?:.*?tests=\[(?P<rules>[^]]*))?"
)
_UNLIKE_SPAMASSASSIN = r"(?=.*(?:tagged_above=|tests=\[|score=x))"
_OUTCOME = re.compile(r"\((\d[\d-]{0,30})\) (?:(?:Passed|Blocked) ([A-Z]+)\b|\.\.\.)")
# Under any other category, such as INFECTED, the line does not tell whether it was spam.
_VERDICTS = {"SPAM": "spam", "SPAMMY": "spam", "CLEAN": "ham", "BAD": "ham"}
_REFUSALS = {
    "Rejected": "reject",
    "Bounced": "reject",
    "Discarded": "discard",
    "NoBounce": "discard",
}
_FROM_OWN_USERS = ("Outbound", "Internal")
# Only the block list can mark mail as spam without scoring it.
_BLOCK_LIST = "the block list"
_STOCK_TAG_LEVEL, _STOCK_KILL_LEVEL = Decimal(2), Decimal("6.31")  # Debian's


def _parse_status(parts: Parts) -> Scan:
    scan = Scan(**parts)
    if scan.score:
        return scan
    if not scan.flagged:
        return Scan()
    return scan._replace(forced_by=_BLOCK_LIST)


def _join_entries(lines: Iterable[LogLine]) -> Iterator[tuple[LogLine, str, str, str]]:
    """Yield each entry's first line, amavis id, category and text, rejoining split entries."""
    unfinished: dict[str, tuple[LogLine, str, list[str]]] = {}
    for line in lines:
        match = _OUTCOME.search(line.text)
        if not match:
            continue
        job, category, text = match[1], match[2], line.text[match.end() :].rstrip("\r\n")
        if category:
            unfinished[job] = line, category, []
        if job in unfinished:
            first, category, pieces = unfinished[job]
            pieces.append(text.removesuffix("..."))
            if not text.endswith("..."):
                del unfinished[job]
                yield first, job, category, "".join(pieces)
    yield from ((first, job, category, "") for job, (first, category, _) in unfinished.items())


def _parse_entry(category: str, text: str) -> LogEntry:
    hits = first_group(r", Hits: ([^,]*)", text)
    if not hits:
        return LogEntry(None)
    if hits == "-" and category != "SPAM":
        verdict = None
    else:
        verdict = _VERDICTS.get(category)
    outcome = first_group(r"^[^<]*?\{([\w,]+)", text).split(",")
    if verdict == "spam" and "Quarantined" not in outcome:
        verdict = next((word for s, word in _REFUSALS.items() if outcome[0].startswith(s)), verdict)
    # Hits is a range when the recipients' scores differ.
    score = hits if re.fullmatch(NUMBER, hits) else None
    tests = first_group(r" Tests: \[([^]]*)", text)
    forced_by = _BLOCK_LIST if hits == "-" else None
    scan = Scan(verdict, score, parse_rule_names(tests), hits=tests, forced_by=forced_by)
    identity = parse_message_id(first_group(r" Message-ID: (<[^<>]*>)", text))
    return LogEntry(
        scan,
        identity,
        first_group(r"<([^<>]*)> -> ", text),
        is_outgoing=outcome[0].endswith(_FROM_OWN_USERS),
        recipients=parse_recipients(first_group(r"> -> ((?:<[^<>]*>,)+)", text)),
    )


def _read_log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    latest: dict[str, str] = {}  # each process's last job
    for line, job, category, text in _join_entries(lines):
        process = job.partition("-")[0]
        is_for_recipient = ", tag=" in text and "Message-ID: " not in text
        repeats_the_job = is_for_recipient and latest.get(process) == job
        if not repeats_the_job:
            yield line, _parse_entry(category, text)
        latest[process] = job


def _format_levels(levels: Levels) -> Iterator[str]:
    junk, reject, rise = levels.junk, levels.reject, levels.rise
    yield "# amavis: conf.d/50-user, above its last line"
    # Below the tag level amavis writes no header, even on spam.
    if junk < _STOCK_TAG_LEVEL:
        yield f"$sa_tag_level_deflt = {junk:f};"
    yield f"$sa_tag2_level_deflt = {junk:f};"
    if rise:
        yield f"$sa_kill_level_deflt &&= $sa_kill_level_deflt + {rise:f};  # to kill no more"
    if reject is not None:
        yield f"$sa_kill_level_deflt = {reject:f};"
        yield "$final_spam_destiny = D_REJECT;  # behind the mail queue, D_DISCARD"
    elif junk > _STOCK_KILL_LEVEL:
        yield f"if ($sa_kill_level_deflt && $sa_kill_level_deflt < {junk:f}) {{"
        yield f"    $sa_kill_level_deflt = {junk:f};"
        yield "}"


PRODUCT = Product(
    name="amavis",
    headers=HeaderDialect(
        forms=(
            HeaderPattern({"X-Spam-Status": _UNLIKE_SPAMASSASSIN + _STATUS}, _parse_status),
            HeaderPattern({"X-Spam-Status": _STATUS}, _parse_status, telling=False),
        ),
        counts="first",
        tried=True,
        remark="also in Zimbra; low scores get no header, so prefer the log",
        is_secondary=False,
        missing_header_means="low",
        when_absent="amavis writes no header on mail that scores below its tag level, so these "
        "are mostly low scores. Its log has them.",
    ),
    logs=(
        LogFormat(
            title="amavis",
            marker=re.compile(r"\(\d[\d-]{0,30}\) (?:Passed|Blocked) [A-Z]+\b"),
            read=_read_log,
            tried=True,
        ),
    ),
    errors=r" (SA TIMED OUT|TROUBLE in check_mail|av-scanner FAILED)",
    stale_headers=(
        *("x-amavis", "x-spam", "x-quarantine-id", "x-envelope-to-blocked"),
        r"delivered-to(?=:\s*[a-z-]+-quarantine\s)",
    ),
    configuration=Configuration(
        _format_levels,
        rules=spamassassin.RULES,
        remedies=spamassassin.REMEDIES,
        stock_reject=_STOCK_KILL_LEVEL,
        tried="as Perl only",
    ),
)
