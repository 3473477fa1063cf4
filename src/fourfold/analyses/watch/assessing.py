"""Assess a history as of now or of some day: its alarms, and the evidence that is building."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from statistics import median

from fourfold.analyses.watch.alarms import Alarm, add_causes, find_alarms, format_day
from fourfold.analyses.watch.monitor import Monitor
from fourfold.analyses.watch.signals import SIGNALS
from fourfold.analyses.watch.silence import Silence, find_silent_days, find_silent_hours
from fourfold.errors import Note
from fourfold.sources.history.store import History
from fourfold.sources.source import ONLY_FILTER

_STRAY_GAP_DAYS, _STRAY_SHARE = 30, 0.01
_LIVE_LAG = timedelta(hours=1)


def drop_stray_days(volumes: Mapping[int, int], today: int) -> dict[int, int]:
    """Leave out a few messages that are dated long before the rest, or in the future."""
    if not volumes:
        return {}
    least = median(volumes.values()) / 20
    days = [day for day in volumes if day <= today + 1 or volumes[day] > max(least, 1)]
    first, before = 0, 0
    for at, (day, following) in enumerate(pairwise(days), 1):
        before += volumes[day]
        if following - day > _STRAY_GAP_DAYS and before <= _STRAY_SHARE * sum(volumes.values()):
            first = at
    return {day: volumes[day] for day in days[first:]}


class Assessment:
    """The state of a history as of the end of the day `until`, or else as of now."""

    def __init__(self, history: History, until: date | None, changed_days: set[int]) -> None:
        self._history, self._until, self._changed_days = history, until, changed_days
        today = date.today().toordinal()
        self._last_day = until.toordinal() if until else None
        volumes = {day: n for day, n in history.days.items() if day <= (self._last_day or day)}
        self.days = drop_stray_days(volumes, today)
        self._last_whole_day = min(self._last_day or today, today - 1)
        self.monitors = self._start_monitors()

    def _start_monitors(self) -> list[Monitor]:
        days = list(self.days)
        if not days:
            return []
        usual = [self.days[day] for day in days[-15:-1]]
        is_today = days[-1] == date.today().toordinal()
        is_last_whole = not is_today and self.days[days[-1]] >= min(usual, default=0) / 2
        monitors = [
            Monitor(self._history, name, days, is_last_whole=is_last_whole)
            for name in self._history.filters
        ]
        for monitor in monitors:
            monitor.update(self._changed_days)
        return monitors

    def _find_silent_hours(self) -> Silence | None:
        """Return a silence of hours, if the source is known to be read as it is written."""
        day = max(self.days)
        minute = self._history.read_day(day, ["minute"])["minute"].max()
        if self._until or not isinstance(minute, int):
            return None
        last_mail, now = datetime.fromordinal(day) + timedelta(minutes=minute), datetime.now()
        if abs(now - last_mail) <= _LIVE_LAG:
            self._history.write_state("seen live", now.toordinal())
        if (self._history.read_state("seen live") or 0) < day - 1:
            # The log may be a rotated one, or be written in UTC.
            now = min(now, datetime.now(UTC).replace(tzinfo=None))
            if day < now.toordinal():
                return None
        summaries = max((monitor.summaries for monitor in self.monitors), key=len)
        return find_silent_hours(summaries, last_mail, now)

    @property
    def _last_mail(self) -> list[int]:
        return [max(self.days), self.days[max(self.days)]]

    def find_silence(self) -> Silence | None:
        if not self.days or self._history.read_state("accepted silence") == self._last_mail:
            return None
        found = filter(
            None, (self._find_silent_hours(), find_silent_days(self.days, self._last_whole_day))
        )
        return max(found, key=lambda silence: silence.is_alarming, default=None)

    def _iter_silence_alarm(self) -> Iterator[Alarm]:
        silence = self.find_silence()
        if silence and silence.is_alarming:
            names = [monitor.name for monitor in self.monitors]
            since, last = silence.since.date(), (silence.until - timedelta(seconds=1)).date()
            yield Alarm(
                filter=names[0] if len(names) == 1 else ONLY_FILTER,
                measure="silence",
                raised=str(last),
                since=str(since),
                collapse=True,
                usual=0,
                rate=(silence.until - silence.since) / timedelta(days=1),
                messages=silence.expected,
                last_seen=str(last),
            )

    def update_alarms(self) -> list[Alarm]:
        """Record any new alarms, and return all that are raised. Only silence clears itself."""
        stored = {
            (each["filter"], each["measure"]): Alarm(**each) for each in self._history.alarms()
        }
        for monitor in self.monitors:
            for found in find_alarms(monitor):
                if old := stored.get((found.filter, found.measure)):
                    alarm = replace(old, messages=found.messages, last_seen=found.last_seen)
                else:
                    alarm = add_causes(monitor, found)
                stored[alarm.filter, alarm.measure] = alarm
                self._history.raise_alarm(alarm.filter, alarm.measure, asdict(alarm))
        alarms = [
            alarm for alarm in stored.values() if alarm.raised <= str(self._until or date.max)
        ]
        order = list(SIGNALS)
        alarms.sort(key=lambda alarm: (alarm.raised, order.index(alarm.measure), alarm.filter))
        return [*self._iter_silence_alarm(), *alarms]

    def accept(self) -> None:
        """Take the present as usual, and clear the alarms."""
        if self.days:
            self._history.write_state("accepted silence", self._last_mail)
        for monitor in self.monitors:
            monitor.accept()
        self._changed_days = set()
        self.monitors = self._start_monitors()

    def list_building(self, alarms: Sequence[Alarm]) -> list[tuple[str, str]]:
        """Return the filter and signal of each suspicion that is short of an alarm."""
        building = [(ONLY_FILTER, "silence")] if self.find_silence() else []
        for monitor in self.monitors:
            building += (
                (monitor.name, series.rate.key) for series in monitor.series if series.is_building
            )
            last_day = monitor.summaries[-1].day if monitor.summaries else 0
            building += (
                (monitor.name, key)
                for key in SIGNALS
                for day, _ in monitor.list_signs(key)
                if day == last_day
            )
        raised = {alarm.measure for alarm in alarms}
        return [pair for pair in dict.fromkeys(building) if pair[1] not in raised]

    def list_wave_notes(self) -> Iterator[Note]:
        for monitor in self.monitors:
            if times := monitor.waves.get(max(self.days)):
                text = (
                    f"On {format_day(max(self.days))} {times:.1f} times as much mail as usual was "
                    "flagged. With no other sign of a fault, that looks like a wave of spam."
                )
                yield Note("spam-wave", text)
