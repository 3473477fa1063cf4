"""One filter's days in turn: their summaries, signs and series, as of some day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np
import polars as pl

from fourfold.analyses.watch.daily import describe_messages
from fourfold.analyses.watch.series import Series
from fourfold.analyses.watch.signals import PLAIN_RATES, SIGNALS
from fourfold.analyses.watch.signs import assess_day
from fourfold.analyses.watch.usual import DaySummary, Sign, Usual
from fourfold.sources.history.store import History
from fourfold.stats.monitoring import BASELINE_DAYS, FEWEST_DAYS

_WAVE = 1.5  # times the usual count of flagged mail
_DAYS_KEPT_IN_MIND = 400
_ENOUGH_REGULAR_MAIL = 20  # messages a day


class Monitor:
    """A filter in an open history. `days` are those to watch, and the last may not be over."""

    def __init__(
        self, history: History, name: str, days: Sequence[int], *, is_last_whole: bool
    ) -> None:
        self._history, self.name, self._number = history, name, history.filters[name]
        counts = history.counts(name, "unscanned")
        first_scanned = next((day for day, unscanned, among in counts if unscanned < among), 0)
        seen = {day for day, _, _ in counts if day >= first_scanned}
        self._partial_day = None if is_last_whole else days[-1]
        # Days from before the filter ran say nothing of it.
        self._days = [day for day in days if day in seen]
        self.accepted = history.accepted(name, SIGNALS)

    def read_day(self, day: int) -> pl.DataFrame:
        return describe_messages(self._history.read_day(day), self._number)

    def usual_before(self, day: int) -> Usual:
        """Return what was usual on a day, with the baselines that had been accepted by then."""
        starts = {key: start for key, (start, _) in self.accepted.items() if start <= day}
        return Usual([summary for summary in self.summaries if summary.day < day], starts)

    def update(self, changed_days: set[int]) -> None:
        """Assess the days that changed or that are new, and all that follow a new one."""
        stored, errors = self._history.read_summaries(self.name), self._history.count_errors()
        first_new = next((day for day in self._days if day not in stored), None)
        self.summaries: list[DaySummary] = []
        for day in self._days[-_DAYS_KEPT_IN_MIND:]:
            fields, is_whole = stored.get(day), day != self._partial_day
            signs = [Sign(*sign) for sign in fields["signs"]] if fields else []
            is_stale = day in changed_days or (first_new is not None and day >= first_new)
            if fields and fields["is_whole"] == is_whole and not is_stale:
                self.summaries.append(replace(DaySummary(**fields), signs=signs))
                continue
            usual, is_last = self.usual_before(day), day == self._days[-1]
            summary = assess_day(
                day,
                self.read_day(day),
                errors.get(day, {}),
                usual,
                is_whole=is_whole,
                is_last=is_last,
            )
            # What some hours showed stands, though the rest of the day has diluted it.
            alarming = {sign.measure: sign for sign in (*signs, *summary.signs) if sign.is_alarming}
            summary.signs = list(
                ({sign.measure: sign for sign in summary.signs} | alarming).values()
            )
            self._history.write_summary(self.name, day, vars(summary))
            self.summaries.append(summary)

    def list_signs(self, measure: str) -> list[tuple[int, Sign]]:
        """Return the days on which a signal showed a sign that has not been accepted."""
        quiet_until = self.accepted[measure][1]
        later = (summary for summary in self.summaries if summary.day > quiet_until)
        return [
            (summary.day, sign)
            for summary in later
            for sign in summary.signs
            if sign.measure == measure
        ]

    @cached_property
    def _counts(self) -> Mapping[str, list[tuple[int, float, float]]]:
        days = {summary.day for summary in self.summaries}
        counts: dict[str, list[tuple[int, float, float]]] = {
            key: [row for row in self._history.counts(self.name, key) if row[0] in days]
            for key in PLAIN_RATES
        }
        regular = ((summary.day, summary.rates["regular_flagged"]) for summary in self.summaries)
        counts["regular_flagged"] = [(day, x, n) for day, (x, n) in regular if n]
        return counts

    @cached_property
    def waves(self) -> dict[int, float]:
        """The days with far more flagged mail than usual, each with its multiple of that."""
        waves, earlier = {}, list[float]()
        for day, flagged, _ in self._counts["flagged"]:
            if len(earlier) >= FEWEST_DAYS:
                usual = median(earlier[-BASELINE_DAYS:])
                if flagged > _WAVE * max(usual, 10):
                    waves[day] = flagged / max(usual, 1)
            earlier.append(flagged)
        return waves

    def _iter_series(self) -> Iterator[Series]:
        outages = {s.day for s in self.summaries if any(sign.is_alarming for sign in s.signs)}
        # Where regular senders are watched, they say whether more flagged mail is a fault.
        with_regulars = {
            day for day, _, n in self._counts["regular_flagged"] if n >= _ENOUGH_REGULAR_MAIL
        }
        ignored = {"flagged": with_regulars, "reported": set(self.waves), "fnr": set(self.waves)}
        for key, signal in SIGNALS.items():
            if signal.is_series and self._counts[key]:
                days, events, among = np.array(self._counts[key], float).T
                learn_from, quiet_until = self.accepted[key]
                yield Series(
                    filter=self.name,
                    rate=signal,
                    days=days.astype(int),
                    events=events,
                    among=among,
                    learn_from=learn_from,
                    quiet_until=quiet_until,
                    outage_days=outages,
                    is_last_whole=days[-1] != self._partial_day,
                    ignored_days=ignored.get(key, ()),
                )

    @cached_property
    def series(self) -> list[Series]:
        return list(self._iter_series())

    def _forget_ongoing_signs(self, measure: str) -> int | None:
        """Drop a signal's signs from the latest days, and return the first, if they still go on."""
        first = None
        for summary in reversed(self.summaries):
            others = [sign for sign in summary.signs if sign.measure != measure]
            if any(sign.is_alarming and sign.measure == measure for sign in summary.signs):
                first, summary.signs = summary.day, others
                self._history.write_summary(self.name, summary.day, vars(summary))
            elif summary.is_whole:
                break
        return first

    def accept(self) -> None:
        """Take the present as usual. A signal that is still raised learns anew from its start."""
        if not self.summaries:
            return
        starts = {series.rate.key: series.ongoing_since for series in self.series}
        for key, (learn_from, _) in self.accepted.items():
            start = self._forget_ongoing_signs(key) or starts.get(key) or learn_from
            self._history.accept(self.name, key, start, self.summaries[-1].day)
