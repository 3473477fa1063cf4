"""Telling a source that has fallen silent from its usual gaps."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from fourfold.analyses.watch.usual import DaySummary
from fourfold.stats.monitoring import ALARMING, SUSPICIOUS

_FEWEST_DAYS, _USUAL_DAYS = 14, 56
_LONGEST_USUAL_GAP = 6  # days, as for weekly batches. A longer one was an outage.
_HOLIDAY = 0.25  # the share of the usual mail that a quiet day may have
_SHORTEST_SILENCE = timedelta(hours=2)


class Silence(NamedTuple):
    """A gap from `since` until `until`, in which `expected` messages would usually have come."""

    since: datetime
    until: datetime
    expected: int
    is_alarming: bool


def _list_usual_volumes(volumes: Mapping[int, int]) -> dict[int, int]:
    """Return the mail of each recent day, with zeros for the gaps that were no outage."""
    recent = sorted(volumes)[-_USUAL_DAYS:]
    usual = {day: volumes[day] for day in recent}
    for before, after in pairwise(recent):
        if after - before - 1 <= _LONGEST_USUAL_GAP:
            usual |= dict.fromkeys(range(before + 1, after), 0)
    return usual


def find_silent_days(volumes: Mapping[int, int], last_whole_day: int) -> Silence | None:
    """Return the whole days without mail up to `last_whole_day`, if they are unusually many."""
    last = max(volumes, default=last_whole_day)
    usual, gap = _list_usual_volumes(volumes), range(last + 1, last_whole_day + 1)
    if not gap or not volumes or last - min(volumes) + 1 < _FEWEST_DAYS:
        return None
    by_weekday = [
        median([n for day, n in usual.items() if day % 7 == weekday] or [0]) for weekday in range(7)
    ]
    expected = sum(by_weekday[day % 7] for day in gap)
    gaps = [after - before - 1 for before, after in pairwise(sorted(volumes)[-_USUAL_DAYS:])]
    # The second longest gap, since the longest may have been an outage.
    is_long = len(gap) >= 2 * sorted([0, *gaps])[-2] + 4
    evidence = ALARMING if is_long else _HOLIDAY * expected
    if evidence < SUSPICIOUS:
        return None
    since, until = datetime.fromordinal(gap.start), datetime.fromordinal(gap.stop)
    return Silence(since, until, round(expected), evidence >= ALARMING)


def find_silent_hours(
    summaries: Sequence[DaySummary], last_mail: datetime, now: datetime
) -> Silence | None:
    """Return the time since the last message, if even the quietest days had mail in those hours."""
    days = [summary.hours for summary in summaries if summary.is_healthy and summary.hours]
    if len(days) < _FEWEST_DAYS or not _SHORTEST_SILENCE <= now - last_mail <= timedelta(2):
        return None
    first = last_mail.replace(minute=0) + timedelta(hours=1)
    hours = [(first.hour + step) % 24 for step in range((now - first) // timedelta(hours=1))]
    counts = np.array(days[-_USUAL_DAYS:])[:, hours].sum(axis=1)
    evidence = _HOLIDAY * np.quantile(counts, 0.05, method="lower")
    if evidence < SUSPICIOUS:
        return None
    return Silence(last_mail, now, int(np.median(counts)), bool(evidence >= ALARMING))
