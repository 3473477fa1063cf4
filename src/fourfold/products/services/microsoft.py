"""Microsoft 365 and Exchange. The SCL serves as the score, but does not alone set the verdict."""

import re
from collections.abc import Mapping

from fourfold.products.dialect import HeaderDialect, HeaderPattern, Parts
from fourfold.products.product import Export, ExportWithoutVerdicts, LogEntry, Precedence, Product
from fourfold.products.scan import Scan, first_group, parse_message_id

_FLAGGED_BY = ("SPM", "SKS", "SKB", "BLK")
_SKIPPED_BY = ("SFE", "SKA", "SKN")
_CATEGORIES = re.compile("SPM|HSPM|PHSH|HPHSH|HPHISH|SPOOF|BULK|MALW|.IMP|AMP|FTBP|SAP|INTOS")
_FLAGGED_FROM = 5
_STATUSES = {"filteredasspam": "spam", "quarantined": "spam", "delivered": "ham"}

_OUTCOMES = {  # of EmailEvents: its actions, and its locations
    **dict.fromkeys(("junked", "blocked", "replaced"), "spam"),
    **dict.fromkeys(("junk", "junk folder", "quarantine"), "spam"),
    "dropped": "discard",
    **dict.fromkeys(("delivered", "inbox/folder", "on-premises/external", "deleted items"), "ham"),
}
_SENDERS = ("SenderFromAddress", "SenderMailFromAddress")
_TIMES = ("Timestamp", "TimeGenerated", "TimeGenerated [UTC]")
_BETTER_EXPORTS = (
    "Export EmailEvents from advanced hunting, with InternetMessageId, DeliveryAction and "
    "EmailDirection. Or export the message trace from Get-MessageTraceV2, which has a Status."
)


def _key_pattern(name: str, group: str, value: str = r"\w{1,9}") -> str:
    """Return a lookahead that captures the value of `name:` in a report, if it is there."""
    return rf"(?=(?:(?:.*; ?)?{name}: ?(?P<{group}>{value})\b)?)"


_REPORT = (
    r"(?!(?:.*; ?)?DIR: ?OUT\b)(?=.*(?:SCL|SFV|CAT):)"  # an outbound report is the sender's
    + _key_pattern("SFV", "filtering")
    + _key_pattern("CAT", "category")
    + _key_pattern("SCL", "level", r"-?\d")
)
_OWN_LEVEL = {"X-MS-Exchange-Organization-SCL": r"(?P<own_level>-?\d)$"}
_DELIVERY = {
    "X-Microsoft-Antispam-Mailbox-Delivery": r"(?!.*OFR:[^;]{0,99}CustomRules)"
    + _key_pattern("dest", "folder")
}


def _parse_header(parts: Parts) -> Scan:
    level = parts.get("own_level", parts.get("level"))  # a rule can change it after the report
    filtering, category, folder = (
        parts.get(name, "").upper() for name in ("filtering", "category", "folder")
    )
    if filtering == "SKQ":  # released from the quarantine, with an SCL that is no longer its own
        return Scan("spam", forced_by="the quarantine")
    if folder == "J" or filtering in _FLAGGED_BY:
        return Scan("spam", level)
    if filtering in _SKIPPED_BY or level == "-1":
        return Scan()
    is_spam = _CATEGORIES.fullmatch(category) or int(level or 0) >= _FLAGGED_FROM
    return Scan("spam" if is_spam else "ham", level)


def _recipient_entry(scan: Scan, identity: str, sender: str, date: str) -> LogEntry:
    """Return the log entry for one recipient, ranked so that a flagged one wins.

    A message's rows share one timestamp and come in any order, so their order cannot decide.
    """
    standing = Precedence.FINAL if scan.verdict == "ham" else Precedence.PROVISIONAL
    if scan.flagged:
        standing = Precedence.OVERRIDING
    return LogEntry(scan, parse_message_id(identity), sender, date=date, standing=standing)


def _parse_trace_row(row: Mapping[str, str]) -> LogEntry:
    scan = Scan(_STATUSES.get(row["Status"].lower().replace(" ", "")))
    return _recipient_entry(scan, row["MessageId"], row["SenderAddress"], row["Received"])


def _event_scan(row: Mapping[str, str]) -> Scan:
    action, location = row["DeliveryAction"], row["DeliveryLocation"]
    level = first_group(r'(?i)(?:^|"spam": ?"?)(-?\d)\b', row["ConfidenceLevel"])
    if location.lower() == "failed" and not row["ThreatTypes"]:  # blocked, but by no filter
        return Scan()
    is_set_aside = _OUTCOMES.get(location.lower()) in ("spam", "discard")
    outcome = location if is_set_aside else action or location
    if not outcome:
        return Scan()
    scan = Scan.from_word(outcome, _OUTCOMES, level or None)
    if level == "-1":  # the filter was skipped
        return scan._replace(score=None) if scan.flagged else Scan()
    return scan


def _parse_event_row(row: Mapping[str, str]) -> LogEntry:
    sender, date = (next(filter(None, map(row.get, names)), "") for names in (_SENDERS, _TIMES))
    entry = _recipient_entry(_event_scan(row), row["InternetMessageId"], sender, date)
    return entry._replace(is_outgoing=row["EmailDirection"].lower() in ("outbound", "intra-org"))


def _email_events(verdict: str) -> Export:
    optional_columns = (
        "DeliveryAction",
        "DeliveryLocation",
        "EmailDirection",
        "ThreatTypes",
        "ConfidenceLevel",
    )
    return Export(
        title=f"Microsoft's EmailEvents, with {verdict}",
        columns=("InternetMessageId", verdict),
        optional=(*optional_columns, *_SENDERS, *_TIMES),
        read=_parse_event_row,
        remark="In EmailEvents, a message is flagged if it was for any of its recipients, on "
        "delivery. What was moved or released later keeps that verdict.",
    )


PRODUCT = Product(
    name="microsoft",
    headers=HeaderDialect(
        forms=(
            HeaderPattern(
                {"X-Forefront-Antispam-Report": _REPORT, **_OWN_LEVEL, **_DELIVERY}, _parse_header
            ),
            HeaderPattern({**_OWN_LEVEL, **_DELIVERY}, _parse_header, fallback=True),
        ),
        remark="the category and the delivery decide, and SCL is the score",
        is_secondary=False,
        when_absent="Mail that a rule or an allow list let skip the filter is unscanned.",
    ),
    exports=(
        Export(
            title="Microsoft's message trace",
            columns=("Received", "SenderAddress", "RecipientAddress", "MessageId", "Status"),
            read=_parse_trace_row,
            remark="In a message trace, a message is flagged if it was for any of its recipients.",
        ),
        _email_events("DeliveryAction"),
        _email_events("DeliveryLocation"),
    ),
    verdictless=(
        ExportWithoutVerdicts(
            "Microsoft's downloadable trace report",
            ("sender_address", "recipient_status"),
            _BETTER_EXPORTS,
        ),
        ExportWithoutVerdicts(
            "a part of Microsoft's EmailEvents",
            ("InternetMessageId", "RecipientEmailAddress"),
            _BETTER_EXPORTS,
        ),
        ExportWithoutVerdicts(
            "a part of Microsoft's message trace",
            ("MessageTraceId", "RecipientAddress"),
            _BETTER_EXPORTS,
        ),
    ),
    stale_headers=(
        "x-forefront-antispam",
        "x-microsoft-antispam",
        "x-ms-exchange-(?:organization-(?:scl|pcl|antispam)|antispam)",
        *("x-customspam", "x-message-(?:delivery|info)"),
    ),
)
