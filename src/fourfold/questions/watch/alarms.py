"""An alarm: what changed, since when, and which senders or rules account for it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from fourfold.questions.watch.history import History
from fourfold.questions.watch.series import Breach, Series

_SAMPLE, _LAST_DAYS, _MOST_NAMED = 20_000, 14, 3
_MUCH, _MORE_THAN_BEFORE, _COMMON, _GONE = 0.25, 0.2, 0.1, 0.25


@dataclass(frozen=True)
class Alarm:
    """A rate that left its `usual` level. It was `rate` from `since` until the day it was `raised`.

    `senders` and `rules` come with their share of the new events, and `rules_gone` with the share
    of such mail that each used to hit.
    """

    filter: str
    measure: str
    raised: str
    since: str
    collapse: bool
    usual: float
    rate: float
    senders: Mapping[str, float]
    rules: Mapping[str, float]
    rules_gone: Mapping[str, float]


def _shares(cells: Sequence[str | None]) -> dict[str, float]:
    counts = Counter(name for cell in cells for name in (cell or "").split())
    return {name: count / len(cells) for name, count in counts.items()}


def _largest(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    return dict(sorted(shares, key=lambda each: (-each[1], each[0]))[:_MOST_NAMED])


def _grown(now: Mapping[str, float], before: Mapping[str, float]) -> dict[str, float]:
    """What is on much of all mail accounts for nothing."""
    return _largest(
        (name, share)
        for name, share in now.items()
        if share >= max(_MUCH, before.get(name, 0) + _MORE_THAN_BEFORE)
    )


def make_alarm(series: Series, breach: Breach, history: History) -> Alarm:
    rate, span = series.rate, slice(breach.since, breach.raised + 1)
    usual = series.baseline[series.baseline < breach.since]

    def shares(condition: str, days: Sequence[int]) -> tuple[dict[str, float], dict[str, float]]:
        rows = history.some(series.filter, condition, days[-_LAST_DAYS:], _SAMPLE)
        return _shares([sender for sender, _ in rows]), _shares([rules for _, rules in rows])

    event = f"{rate.among} AND {'NOT ' if breach.is_fall else ''}({rate.event})"
    now, before = series.days[span].tolist(), series.days[usual].tolist()
    (senders, rules), (senders_before, rules_before) = (
        shares(event, now),
        shares(rate.among, before),
    )
    _, rules_now = shares(f"{rate.among} AND scanned", now)
    gone = (
        (name, share)
        for name, share in rules_before.items()
        if rules_now and share >= _COMMON and rules_now.get(name, 0) < _GONE * share
    )
    raised, since = (date.fromordinal(series.days[at]).isoformat() for at in breach[:2])
    return Alarm(
        series.filter,
        rate.key,
        raised,
        since,
        breach.is_collapse,
        series.rate_over(usual) or 0,
        series.rate_over(span) or 0,
        _grown(senders, senders_before),
        _grown(rules, rules_before),
        _largest(gone),
    )
