"""Drift detection on one filter's daily rate, against a baseline of earlier days.

See "Monitoring" in docs/methods.md.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fourfold.analyses.watch.rates import WatchedRate, sample_messages
from fourfold.sources.history.store import History
from fourfold.stats.monitoring import BASELINE_DAYS, FEWEST_DAYS, Baseline, detect_rise, is_collapse
from fourfold.tally.rows import Floats, Ints

_RECENT_DAYS = 7
_STRAGGLERS = 0.05  # Leading days below this share of the median volume are not baseline days.


class Breach(NamedTuple):
    """A departure from the baseline. `raised` and `since` are indices into the series."""

    raised: int
    since: int
    is_fall: bool
    is_collapse: bool


@dataclass(frozen=True, eq=False)
class Series:
    """A daily rate, `events` out of `among`, on the complete days when it is defined."""

    filter: str
    rate: WatchedRate
    days: Ints
    events: Floats
    among: Floats
    learn_from: int = 0
    quiet_until: int = 0

    def _directed_events(self, is_fall: bool) -> Floats:
        """Return the events, or their complement so that a decrease is tested as an increase."""
        return self.among - self.events if is_fall else self.events

    def _has_fallen(self, at: int) -> bool:
        return bool(self.rate.falls) and self.events[at] < self.among[at] / 2

    @cached_property
    def _collapse_days(self) -> Ints:
        """The indices of the days on which the filter failed outright."""
        if not self.rate.collapse:
            return np.empty(0, np.int64)
        share = self.rate.collapse[0]
        most = np.max([self._directed_events(is_fall) for is_fall in self.directions], axis=0)
        collapses: list[int] = []
        for index in np.flatnonzero(most >= share * self.among).tolist():
            events = self._directed_events(self._has_fallen(index))
            reference = np.setdiff1d(np.arange(self._baseline_start, index), collapses)[
                :BASELINE_DAYS
            ]
            if len(reference) < FEWEST_DAYS and self.learn_from and index >= self._baseline_start:
                reference = np.arange(index)[-BASELINE_DAYS:]  # Use earlier days while relearning.
                reference = reference[
                    (reference < self._baseline_start) | ~np.isin(reference, collapses)
                ]
            if is_collapse(
                events[index], self.among[index], events[reference], self.among[reference], share
            ):
                collapses.append(index)
        return np.array(collapses, np.int64)

    @cached_property
    def _baseline_start(self) -> int:
        is_real = self.among >= _STRAGGLERS * np.median(self.among[-BASELINE_DAYS:])
        return int(np.argmax(np.append(is_real & (self.days >= self.learn_from), True)))

    @cached_property
    def baseline(self) -> Ints:
        """The indices of the baseline days, which exclude collapses."""
        return np.setdiff1d(np.arange(self._baseline_start, len(self.days)), self._collapse_days)[
            :BASELINE_DAYS
        ]

    @property
    def is_learning(self) -> bool:
        return len(self.baseline) < BASELINE_DAYS

    def estimate_baseline(self, *, is_fall: bool = False) -> Baseline:
        """Return the baseline for detecting an increase, or with `is_fall` a decrease."""
        return Baseline.fit(
            self._directed_events(is_fall)[self.baseline], self.among[self.baseline]
        )

    def rate_over(self, days: slice | Ints) -> float | None:
        """Return the pooled rate over the days at these indices, or None if they have no mail."""
        among = self.among[days].sum()
        return float(self.events[days].sum() / among) if among else None

    @property
    def recent(self) -> float | None:
        return self.rate_over(slice(-_RECENT_DAYS, None))

    @property
    def directions(self) -> tuple[bool, ...]:
        """The values of `is_fall` to monitor."""
        return (False, True) if self.rate.falls else (False,)

    def breach(self, share_of_risk: float) -> Breach | None:
        """Return the earliest collapse or drift, or None.

        Drift is found by Shiryaev-Roberts e-detectors, after Shin, Ramdas and Rinaldo.
        `share_of_risk` is each direction's share of the false alarm probability.
        """
        unmuted = self._collapse_days[self.days[self._collapse_days] > self.quiet_until]
        breaches = [Breach(at, at, self._has_fallen(at), True) for at in unmuted[:1].tolist()]
        if not self.is_learning:
            for is_fall in self.directions:
                first = max(
                    int(self.baseline[-1]) + 1,
                    int(np.searchsorted(self.days, self.quiet_until, "right")),
                )
                rates = (self._directed_events(is_fall) / self.among)[first:].tolist()
                if rise := detect_rise(
                    rates, self.estimate_baseline(is_fall=is_fall), share_of_risk
                ):
                    breaches.append(Breach(first + rise[0], first + rise[1], is_fall, False))
        return min(breaches, key=lambda breach: breach.raised, default=None)

    def is_back_to_usual(self, *, after_collapse: bool) -> bool:
        """Return whether the last week, or the last day after a collapse, is under the ceiling."""
        if not len(self.baseline):
            return False
        days = slice(-1 if after_collapse else -_RECENT_DAYS, None)
        return (
            all(
                self._directed_events(fall)[days].sum()
                <= self.estimate_baseline(is_fall=fall).ceiling * self.among[days].sum()
                for fall in self.directions
            )
            and len(self.days) - 1 not in self._collapse_days
        )


_SAMPLE, _LAST_DAYS, _MAX_NAMED = 20_000, 14, 3
_MUCH, _MORE_THAN_BEFORE, _COMMON, _GONE = 0.25, 0.2, 0.1, 0.25


@dataclass(frozen=True)
class Alarm:
    """A rate that left its `usual` level, and averaged `rate` from `since` until `raised`.

    `senders` and `rules` give likely causes, each with its share of the new events. `rules_gone`
    gives the rules that stopped hitting, each with the share of the mail that it used to hit.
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


def _token_shares(cells: Sequence[str | None]) -> dict[str, float]:
    """Return the share of the cells that contain each space-separated name."""
    counts = Counter(name for cell in cells for name in (cell or "").split())
    return {name: count / len(cells) for name, count in counts.items()}


def _top_shares(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    return dict(sorted(shares, key=lambda item: (-item[1], item[0]))[:_MAX_NAMED])


def _find_overrepresented(
    now: Mapping[str, float], before: Mapping[str, float]
) -> dict[str, float]:
    """Return the names that are common among the events, and much more so than in the baseline."""
    return _top_shares(
        (name, share)
        for name, share in now.items()
        if share >= max(_MUCH, before.get(name, 0) + _MORE_THAN_BEFORE)
    )


def make_alarm(series: Series, breach: Breach, history: History) -> Alarm:
    """Build the alarm for a breach, with the senders and rules that may explain it."""
    rate, span = series.rate, slice(breach.since, breach.raised + 1)
    usual = series.baseline[series.baseline < breach.since]

    def shares(condition: str, days: Sequence[int]) -> tuple[dict[str, float], dict[str, float]]:
        rows = sample_messages(history, series.filter, condition, days[-_LAST_DAYS:], _SAMPLE)
        return _token_shares([sender for sender, _ in rows]), _token_shares(
            [rules for _, rules in rows]
        )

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
        _find_overrepresented(senders, senders_before),
        _find_overrepresented(rules, rules_before),
        _top_shares(gone),
    )
