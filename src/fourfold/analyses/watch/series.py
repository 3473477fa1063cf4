"""One filter's rate day by day, its baseline, and the day on which it broke out of that."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fourfold.analyses.watch.history import History, WatchedRate
from fourfold.stats.monitoring import BASELINE_DAYS, FEWEST_DAYS, Baseline, detect_rise, is_collapse
from fourfold.tally.rows import Floats, Ints

_RECENT_DAYS = 7
_STRAGGLERS = 0.05  # of the usual volume; such days before the first real one are no baseline


class Breach(NamedTuple):
    """Its days are places in a series."""

    raised: int
    since: int
    is_fall: bool
    is_collapse: bool


@dataclass(frozen=True, eq=False)
class Series:
    """Only the full days that have such mail."""

    filter: str
    rate: WatchedRate
    days: Ints
    events: Floats
    among: Floats
    learn_from: int = 0
    quiet_until: int = 0

    def _against(self, is_fall: bool) -> Floats:
        """A fall is a rise in the rest."""
        return self.among - self.events if is_fall else self.events

    def _has_fallen(self, at: int) -> bool:
        return bool(self.rate.falls) and self.events[at] < self.among[at] / 2

    @cached_property
    def _collapsed(self) -> Ints:
        if not self.rate.collapse:
            return np.empty(0, np.int64)
        share = self.rate.collapse[0]
        most = np.max([self._against(is_fall) for is_fall in self.directions], axis=0)
        found: list[int] = []
        for at in np.flatnonzero(most >= share * self.among).tolist():
            events = self._against(self._has_fallen(at))
            usual = np.setdiff1d(np.arange(self._start, at), found)[:BASELINE_DAYS]
            if len(usual) < FEWEST_DAYS and self.learn_from and at >= self._start:
                usual = np.arange(at)[-BASELINE_DAYS:]  # while it learns anew
                usual = usual[(usual < self._start) | ~np.isin(usual, found)]
            if is_collapse(events[at], self.among[at], events[usual], self.among[usual], share):
                found.append(at)
        return np.array(found, np.int64)

    @cached_property
    def _start(self) -> int:
        is_real = self.among >= _STRAGGLERS * np.median(self.among[-BASELINE_DAYS:])
        return int(np.argmax(np.append(is_real & (self.days >= self.learn_from), True)))

    @cached_property
    def baseline(self) -> Ints:
        return np.setdiff1d(np.arange(self._start, len(self.days)), self._collapsed)[:BASELINE_DAYS]

    @property
    def is_learning(self) -> bool:
        return len(self.baseline) < BASELINE_DAYS

    def usual(self, *, is_fall: bool = False) -> Baseline:
        return Baseline.of(self._against(is_fall)[self.baseline], self.among[self.baseline])

    def rate_over(self, days: slice | Ints) -> float | None:
        among = self.among[days].sum()
        return float(self.events[days].sum() / among) if among else None

    @property
    def recent(self) -> float | None:
        return self.rate_over(slice(-_RECENT_DAYS, None))

    @property
    def directions(self) -> tuple[bool, ...]:
        return (False, True) if self.rate.falls else (False,)

    def breach(self, share_of_risk: float) -> Breach | None:
        """The share is that of each direction."""
        heeded = self._collapsed[self.days[self._collapsed] > self.quiet_until]
        found = [Breach(at, at, self._has_fallen(at), True) for at in heeded[:1].tolist()]
        if not self.is_learning:
            for is_fall in self.directions:
                first = max(
                    int(self.baseline[-1]) + 1,
                    int(np.searchsorted(self.days, self.quiet_until, "right")),
                )
                rates = (self._against(is_fall) / self.among)[first:].tolist()
                if rise := detect_rise(rates, self.usual(is_fall=is_fall), share_of_risk):
                    found.append(Breach(first + rise[0], first + rise[1], is_fall, False))
        return min(found, key=lambda each: each.raised, default=None)

    def is_back_to_usual(self, *, after_collapse: bool) -> bool:
        if not len(self.baseline):
            return False
        days = slice(-1 if after_collapse else -_RECENT_DAYS, None)
        return (
            all(
                self._against(fall)[days].sum()
                <= self.usual(is_fall=fall).ceiling * self.among[days].sum()
                for fall in self.directions
            )
            and len(self.days) - 1 not in self._collapsed
        )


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
