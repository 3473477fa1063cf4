"""Sentences on an alarm: what changed, since when, what it touched, and what to do."""

from collections.abc import Iterator, Mapping

from fourfold.analyses.watch.alarms import Alarm
from fourfold.analyses.watch.signals import SIGNALS
from fourfold.errors import quote
from fourfold.render.numbers import format_percent, join_with_and, pluralize
from fourfold.sources.source import ONLY_FILTER


def _list_names(names: Mapping[str, float]) -> str:
    return join_with_and(list(map(quote, names)))


def _list_shares(shares: Mapping[str, float]) -> str:
    return join_with_and([f"{quote(name)} ({share:.0%})" for name, share in shares.items()])


def _describe_silence(alarm: Alarm) -> str:
    if alarm.rate >= 1:
        length = pluralize(int(alarm.rate), "day")
    else:
        length = pluralize(int(alarm.rate * 24), "hour")
    return f"no mail has come for {length}, since {alarm.since}."


def describe_change(alarm: Alarm) -> str:
    """Return what changed and since when, as a sentence that starts in lower case."""
    signal, since = SIGNALS[alarm.measure], f"since {alarm.since}"
    subject = "the filter" if alarm.filter == ONLY_FILTER else alarm.filter
    whose = "" if alarm.filter == ONLY_FILTER else f" for {alarm.filter}"
    usual, rate = format_percent(alarm.usual), format_percent(alarm.rate)
    way = "risen" if alarm.rate > alarm.usual else "fallen"
    rules, senders = _list_names(alarm.rules or alarm.rules_gone), _list_names(alarm.senders)
    changes = {
        "rule_everywhere": f"{rules} of {subject} hit {rate} of delivered mail; {usual} is usual",
        "rule_gone": f"{rules} of {subject} stopped hitting mail",
        "sender_blocked": f"{subject} flagged {rate} of the mail from {senders}, a regular sender",
        "score_shift": f"regular senders' scores{whose} have {way} from {alarm.usual:.3g} to "
        f"{alarm.rate:.3g}",
        "errors": f"the log has {alarm.rate:.2g} error lines for each message, from {rules}",
    }
    if alarm.measure == "silence":
        return _describe_silence(alarm)
    if alarm.measure in changes:
        return f"{since}, {changes[alarm.measure]}."
    if alarm.collapse and signal.collapse:
        what = signal.falls if alarm.rate < alarm.usual else signal.collapse[1]
        return f"on {alarm.raised} {subject} {what}."
    since = since if alarm.since == alarm.raised else f"since about {alarm.since}"
    return f"the share of {signal.words}{whose} has {way} from {usual} to {rate}, {since}."


def _describe_extent(alarm: Alarm) -> str:
    if not alarm.messages:
        return ""
    if alarm.measure == "silence":
        return f"About {pluralize(alarm.messages, 'message')} would be usual in that time."
    until = f" up to {alarm.last_seen}" if alarm.last_seen != alarm.since else ""
    return f"It touched {pluralize(alarm.messages, 'message')}{until}."


def _iter_causes(alarm: Alarm) -> Iterator[str]:
    if alarm.measure in ("silence", "rule_everywhere", "rule_gone", "sender_blocked", "errors"):
        return
    clauses = {"comes from": alarm.senders, "hit": alarm.rules}
    if phrases := [f"{verb} {_list_shares(shares)}" for verb, shares in clauses.items() if shares]:
        yield f"Much of that mail {', and '.join(phrases)}."
    if alarm.rules_gone:
        shares = _list_shares(alarm.rules_gone)
        yield f"Rules that used to hit such mail have all but stopped: {shares}."
    if not (phrases or alarm.rules_gone or SIGNALS[alarm.measure].advice or alarm.collapse):
        yield "No one sender or rule accounts for it."


def describe_details(alarm: Alarm) -> str:
    """Return sentences on the messages touched, the likely cause, and what to check."""
    advice = SIGNALS[alarm.measure].advice
    if alarm.collapse and alarm.rate < alarm.usual:
        advice = SIGNALS["unscanned"].advice
    return " ".join(filter(None, (_describe_extent(alarm), *_iter_causes(alarm), advice)))
