"""Jumps and drift in one filter's daily rate, against its recent healthy days.

See "Monitoring" in docs/methods.md.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fourfold.analyses.watch.signals import Signal
from fourfold.stats.monitoring import BASELINE_DAYS, DRIFT_ALARM, FEWEST_DAYS, Baseline, is_jump
from fourfold.tally.rows import Floats, Ints

_RECENT_DAYS = 7
_LONGEST_BASELINE, _LAG_DAYS = 84, 14  # The lag keeps a slow rise out of its own baseline.
_STRAGGLERS = 0.05  # Days below this share of the median volume are not baseline days.
_MOVED = 0.15  # Mail has moved between the verdicts if one count rose and the other fell this much.


class Breach(NamedTuple):
    """A departure from the baseline. `since`, `raised` and `last` are indices into the series."""

    since: int
    raised: int
    last: int
    is_fall: bool
    is_jump: bool
    usual: float


@dataclass
class _Drift:
    """A capped CUSUM in one direction, with the index of the day on which it last left zero."""

    is_fall: bool
    total: float = 0
    start: int = 0

    def add(self, at: int, score: float) -> bool:
        """Add a day's score, and return whether the sum has reached an alarm."""
        self.start = self.start if self.total else at
        self.total = min(max(self.total + score, 0), DRIFT_ALARM)
        return self.total == DRIFT_ALARM


class Replay(NamedTuple):
    """The outcome of testing each day in turn."""

    breaches: list[Breach]
    healthy: list[int]  # the indices of the days that may serve as a baseline
    evidence: float  # the last day's CUSUM, as a share of what raises an alarm


@dataclass(frozen=True, eq=False)
class Series:
    """A daily rate, `events` out of `among`, on the days when it is defined."""

    filter: str
    rate: Signal
    days: Ints
    events: Floats
    among: Floats
    learn_from: int = 0
    quiet_until: int = 0
    outage_days: Collection[int] = ()  # as other signals showed
    is_last_whole: bool = True
    ignored_days: Collection[int] = ()  # on which a rise is no evidence, as in a wave of spam

    def _select_baseline(self, healthy: list[int], day: int) -> Ints:
        """Return up to 84 healthy days that ended two weeks ago, or else the first 28."""
        old_enough = bisect_right(healthy, day - _LAG_DAYS, key=self.days.__getitem__)
        return np.array(healthy[: max(old_enough, BASELINE_DAYS)][-_LONGEST_BASELINE:], int)

    def _find_jump(self, at: int, usual: list[int]) -> Breach | None:
        is_partial = at == len(self.days) - 1 and not self.is_last_whole
        # All of a night's mail may be spam.
        if self.rate.jump is None or (self.rate.falls and is_partial):
            return None
        is_fall = bool(self.rate.falls and self.events[at] < self.among[at] / 2)
        events = self.among - self.events if is_fall else self.events
        if is_jump(events[at], self.among[at], events[usual], self.among[usual], self.rate.jump):
            return Breach(at, at, at, is_fall, True, self.rate_over(np.array(usual)) or 0)
        return None

    def _has_mail_moved(self, at: int, baseline: Ints, *, is_fall: bool) -> bool:
        """Return whether one verdict's mail grew at the other's cost.

        A wave of spam or a holiday changes the share flagged too, but only one of the counts.
        """
        alike = baseline[(self.days[at] - self.days[baseline]) % 7 == 0]
        alike = alike if len(alike) else baseline
        flagged, delivered = (
            counts[at] / max(float(np.median(counts[alike])), 1)
            for counts in (self.events, self.among - self.events)
        )
        risen, fallen = (delivered, flagged) if is_fall else (flagged, delivered)
        return bool(risen > 1 + _MOVED and fallen < 1 - _MOVED)

    def _score_day(self, at: int, baseline: Ints, *, is_fall: bool) -> float:
        events = self.among - self.events if is_fall else self.events
        usual = Baseline.fit(events[baseline], self.among[baseline], self.rate.least_ceiling)
        score = usual.score_day(events[at], self.among[at])
        is_explained = self.days[at] in self.ignored_days and not is_fall
        if score > 0 and self.rate.falls:
            # Two days could be a holiday in a wave of spam, so this takes three.
            is_explained |= not self._has_mail_moved(at, baseline, is_fall=is_fall)
            return -1 if is_explained else min(score, DRIFT_ALARM / 2.5)
        return min(score, 0) if is_explained else score

    @cached_property
    def _replay(self) -> Replay:
        """Test each day against the healthy days before it. A breach's days are never healthy."""
        breaches: list[Breach] = []
        healthy: list[int] = []
        before_accepting: list[int] = []  # A jump is held against these while the new are few.
        drifts = [_Drift(is_fall) for is_fall in ((False, True) if self.rate.falls else (False,))]
        least_volume = _STRAGGLERS * np.median(self.among[-BASELINE_DAYS:])
        restart = int(np.searchsorted(self.days, self.learn_from))
        for at, day in enumerate(self.days.tolist()):
            is_whole = self.is_last_whole or at < len(self.days) - 1
            if at == restart:
                before_accepting, healthy = healthy, []
            usual = healthy if len(healthy) >= FEWEST_DAYS else [*before_accepting, *healthy]
            breach = self._find_jump(at, usual[-BASELINE_DAYS:]) if at != restart else None
            if len(healthy) >= BASELINE_DAYS and is_whole:
                baseline = self._select_baseline(healthy, day)
                for drift in drifts:
                    if drift.add(at, self._score_day(at, baseline, is_fall=drift.is_fall)):
                        rate = self.rate_over(baseline) or 0
                        breach = breach or Breach(drift.start, at, at, drift.is_fall, False, rate)
            if day == self.quiet_until or at == restart:
                drifts = [_Drift(drift.is_fall) for drift in drifts]
            if breach:
                healthy = healthy[: bisect_right(healthy, breach.since - 1)]
                self._record(breach, breaches)
            elif is_whole and day not in self.outage_days and self.among[at] >= least_volume:
                healthy.append(at)
        evidence = max(drift.total for drift in drifts) / DRIFT_ALARM
        return Replay(breaches, healthy if restart < len(self.days) else [], evidence)

    def _record(self, breach: Breach, breaches: list[Breach]) -> None:
        """Add a day's breach to the list, as part of the last one if that is still going on."""
        last = breaches[-1] if breaches else None
        is_new_since_accepted = (
            last and self.days[last.last] <= self.quiet_until < self.days[breach.last]
        )
        if last and last.last >= breach.since - 1 and not is_new_since_accepted:
            breaches[-1] = last._replace(last=breach.last)
        else:
            breaches.append(breach)

    @property
    def breaches(self) -> Iterator[Breach]:
        """The breaches that have not been accepted, the earliest first."""
        return (each for each in self._replay.breaches if self.days[each.raised] > self.quiet_until)

    @property
    def is_building(self) -> bool:
        """Whether the evidence of a drift is half of what raises an alarm."""
        return self._replay.evidence >= 0.5

    @property
    def ongoing_since(self) -> int | None:
        """The first day of the last breach, if that still goes on."""
        last_whole = len(self.days) - (1 if self.is_last_whole else 2)
        breaches = self._replay.breaches
        if breaches and breaches[-1].last >= last_whole:
            return int(self.days[breaches[-1].since])
        return None

    @cached_property
    def baseline(self) -> Ints:
        """The indices of the days that the next day will be held against."""
        return self._select_baseline(self._replay.healthy, int(self.days[-1]) + 1)

    @property
    def is_learning(self) -> bool:
        return len(self.baseline) < BASELINE_DAYS

    def estimate_baseline(self) -> Baseline:
        days = self.baseline
        return Baseline.fit(self.events[days], self.among[days], self.rate.least_ceiling)

    def rate_over(self, days: slice | Ints) -> float | None:
        """Return the pooled rate over the days at these indices, or None if they have no mail."""
        among = self.among[days].sum()
        return float(self.events[days].sum() / among) if among else None

    @property
    def recent(self) -> float | None:
        return self.rate_over(slice(-_RECENT_DAYS, None))
