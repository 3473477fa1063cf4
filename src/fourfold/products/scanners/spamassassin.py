"""SpamAssassin: its header, spamd's log and replies, and mass-check's log."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fourfold.products.dialect import (
    CPANELS_FIELDS,
    CPANELS_STATUS,
    REQUIRED,
    YES_NO,
    HeaderDialect,
    HeaderPattern,
)
from fourfold.products.product import (
    AddedRule,
    AllowedSender,
    Configuration,
    Levels,
    LogEntry,
    LogFormat,
    LogLine,
    Product,
    Remedies,
    Rules,
    cannot_reject,
)
from fourfold.products.scan import (
    NUMBER,
    SCORE,
    Scan,
    first_group,
    parse_message_id,
    parse_rule_names,
)

_STATUS = (
    r"(?!.*(?:tagged_above=|tests=\[))"  # which amavis writes
    rf"{YES_NO}(?:score|hits)={SCORE}(?= required=| tests=){REQUIRED}"
    r"(?: tests=(?P<rules>\w+(?:, ?\w+)*+))?"
)
_REPLY = re.compile(
    rf"SPAMD/\S+ 0 EX_OK\r\n(?:.+\r\n)*?"
    rf"Spam: (True|False) ; ({NUMBER}) / ({NUMBER})\r\n(?:.+\r\n)*\r\n(.*)"
)
_RESULT = re.compile(r" spamd: result: [Y.] ")
_MASS_CHECK = re.compile(r"^([Y.]) +(-?\d{1,9}) (\S+) (\S*) (\w+=\S*)", re.MULTILINE)
_BOUNDARY = re.compile(rb'(?i)\ncontent-type:\s*multipart/mixed;\s*boundary="?([^"\r\n]+)')
_ORIGINAL = (  # report_safe 1 attaches it as a message, and 2 as text
    rb"\r?\nContent-Type: (?:message/rfc822|text/plain);\s+x-spam-type=original\r?\n"
    rb"(?:[^\r\n]+\r?\n)*\r?\n"
)


def parse_spamd_reply(reply: bytes) -> Scan | None:
    """Parse spamd's reply to SYMBOLS, or return None if it holds no result."""
    match = _REPLY.match(reply.decode(errors="replace"))
    if not match:
        return None
    return Scan(
        "Yes" if match[1] == "True" else "No", match[2], parse_rule_names(match[4]), match[3]
    )


def _read_spamd_log(lines: Iterable[LogLine], _: Path) -> Iterator[tuple[LogLine, LogEntry]]:
    # The result line truncates the score, so keep each process's exact one from the line before.
    exact_scores: dict[str, tuple[str, str]] = {}
    for line in lines:
        start, _marker, text = line.text.partition(" spamd: ")
        process = first_group(r"\[(\d+)]", start) if text else ""
        if match := re.match(rf"(?:clean message|identified spam) \({SCORE}/({NUMBER})\)", text):
            exact_scores[process] = match[1], match[2]
        elif match := re.match(r"result: ([Y.]) +-?\d+ - (\S*) ", text):
            score, threshold = exact_scores.pop(process, (None, None))
            scan = Scan(
                "Yes" if match[1] == "Y" else "No", score, parse_rule_names(match[2]), threshold
            )
            identity = parse_message_id(first_group(r",mid=(<[^<>]*>)", text))
            user = first_group(r",user=([^,\s()]+),", text).lower()
            yield line, LogEntry(scan, identity, recipients=user)
        elif _RESULT.search(line.text):
            yield line, LogEntry(None)


def _read_mass_check_log(
    lines: Iterable[LogLine], path: Path
) -> Iterator[tuple[LogLine, LogEntry]]:
    """Yield mass-check's results. The file's name gives the ground truth, if it names a class."""
    classes = set(re.findall(r"(?<![a-z])(ham|nonspam|spam)(?![a-z])", path.name.lower()))
    truth = classes.pop().replace("nonspam", "ham") if len(classes) == 1 else None
    for line in lines:
        if match := _MASS_CHECK.match(line.text):
            rules = " ".join(
                r for r in parse_rule_names(match[4]).split() if not r.startswith("__")
            )
            seconds = first_group(r"\btime=(\d{9,10})\b", match[5])
            scan = Scan("Yes" if match[1] == "Y" else "No", match[2], rules)
            yield line, LogEntry(scan, match[3], truth=truth, date=seconds)


def _unwrap_report(head: bytes, rest: bytes) -> bytes | None:
    """Return the original message attached to a report_safe report, or None if there is none."""
    boundary = _BOUNDARY.search(head)
    if not boundary:
        return None
    delimiter = b"\n--" + boundary[1]
    start = re.search(re.escape(delimiter) + _ORIGINAL, rest)
    if not start:
        return None
    end = rest.rfind(delimiter + b"--", start.end())
    return rest[start.end() : end if end >= 0 else None].removesuffix(b"\r")


def format_level_lines(levels: Levels, file: str = "local.cf") -> Iterator[str]:
    yield f"# SpamAssassin: at the end of {file}"
    yield f"required_score {levels.junk:f}"
    yield from cannot_reject(levels)


def format_rule_lines(additions: Sequence[AddedRule], file: str = "local.cf") -> Iterator[str]:
    """Yield configuration lines that add points by means of meta rules.

    A relative `score RULE (1)` fails if the rule has no score line, and a total of 0 disables it.
    """
    yield f"# SpamAssassin: add to {file}"
    for name, rule, points in additions:
        yield f"meta {name} ({rule} != 0)"
        yield f"score {name} {points:g}"
        yield f"tflags {name} noautolearn"  # or Bayes would learn from its own opinion


RULES = Rules(
    format_rule_lines,
    policy=r"(WHITE|BLACK|WELCOME|BLOCK|ALLOW)LIST|^USER_IN_|GTUBE|^ALL_TRUSTED$|_BLOCKED$",
    learning="^BAYES_",
    subtracting="^BAYES_(00|05|20|40)$",
    unsteady="^(AWL|TXREP|SHORTCIRCUIT)$",
    authenticated="^(DKIM_VALID_AU|DMARC_PASS)$",
    signed="^DKIM_VALID$",
    spf_pass="^SPF_PASS$",
    forged="^(SPF_(SOFT)?FAIL|DMARC_(REJECT|QUAR|NONE))$",
)


def _format_allowed(senders: Sequence[AllowedSender]) -> Iterator[str]:
    yield "# SpamAssassin: local.cf. Before version 4, write whitelist_auth."
    yield from (f"welcomelist_auth {sender.address}" for sender in senders)


REMEDIES = Remedies(
    "sa-learn --ham",
    "sa-learn --spam",
    _format_allowed,
    signed_by_author="DKIM_VALID_AU",
    points=100,
)
CONFIGURATION = Configuration(
    format_level_lines, decimals=1, rules=RULES, remedies=REMEDIES, tried="in spamd 4.0"
)
PRODUCT = Product(
    name="spamassassin",
    also_known_as="(?<!r)spamd|mdaemon",
    errors=r": (bayes: cannot open|child processing timeout|connect to spamd on \S+ failed)",
    headers=HeaderDialect(
        forms=(
            HeaderPattern({"X-Spam-Status": _STATUS}),
            HeaderPattern(
                {"X-Spam-Status": CPANELS_STATUS},
                telling=False,
                only_with=CPANELS_FIELDS,
                fallback=True,
            ),
        ),
        counts="first",
        remark="also in MDaemon",
        tried=True,
        is_secondary=False,
        when_absent="spamc passes a message on unscanned if it is too large or spamd is down.",
    ),
    logs=(
        LogFormat(title="spamd", marker=_RESULT, read=_read_spamd_log, tried=True),
        LogFormat(
            title="SpamAssassin's mass-check",
            marker=_MASS_CHECK,
            read=_read_mass_check_log,
            tried=True,
            remark="mass-check cuts its scores to whole numbers, so only whole thresholds are "
            "exact.",
            is_live=False,
        ),
    ),
    stale_headers=("x-spam",),
    subject_tag=r"\*{2,9}[ _]?spam[ _]?(?:\([\d.]+\))?\*{2,9}|\[spam]",
    unwrap=_unwrap_report,
    configuration=CONFIGURATION,
)
