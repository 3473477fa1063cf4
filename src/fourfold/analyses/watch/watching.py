"""Add new mail to the history, compare each rate with its baseline, and record alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import list_input_paths
from fourfold.analyses.watch.adding import add_labels, add_messages, is_sheet
from fourfold.analyses.watch.locating import record_locations, record_moves
from fourfold.analyses.watch.rates import RATES
from fourfold.analyses.watch.reading import NewMessages, make_watch_plan, read_new_messages
from fourfold.analyses.watch.series import Alarm, Breach, Series, make_alarm
from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply
from fourfold.options.settings import Settings
from fourfold.products.catalog import WITH_HEADERS
from fourfold.sources.disk.paths import as_path
from fourfold.sources.history.store import History, read_history, update_history
from fourfold.sources.readers import make_period, open_truths
from fourfold.sources.source import Provenance
from fourfold.sources.tables.table import LazyTable

_HOW_MAIL_IS_READ = ("headers", "pattern", "threshold", "relabel", "unsure_as", "since", "until")


def format_day(day: int) -> str:
    """Return a day's ordinal as an ISO date."""
    return date.fromordinal(day).isoformat()


@dataclass(frozen=True, eq=False, kw_only=True)
class WatchFindings(Findings):
    """The state of the history after one call: its daily rates and active alarms."""

    history: Path
    days: dict[int, int]  # the message count by day ordinal
    added: int
    series: Sequence[Series]
    alarms: Sequence[Alarm]
    cleared: int | None  # the number of alarms that `accept` cleared, if it was given

    @property
    def messages(self) -> int:
        return sum(self.days.values())

    @property
    def has_failed(self) -> bool:
        return bool(self.alarms)

    def alarm_on(self, series: Series) -> Alarm | None:
        """Return the active alarm for a series, or None."""
        matches = (
            a for a in self.alarms if (a.filter, a.measure) == (series.filter, series.rate.key)
        )
        return next(matches, None)

    def to_json_fields(self) -> dict[str, Any]:
        rates = [
            {
                "filter": series.filter,
                "measure": series.rate.key,
                "baseline_days": len(series.baseline),
                "usual": series.rate_over(series.baseline),
                "recent": series.recent,
            }
            for series in self.series
        ]
        alarms = list(map(asdict, self.alarms))
        return {"messages": self.messages, "added": self.added, "alarms": alarms, "rates": rates}

    def records(self) -> list[dict[str, object]]:
        return [
            {
                "filter": series.filter,
                "measure": series.rate.key,
                "date": format_day(day),
                "count": int(x),
                "of": int(n),
            }
            for series in self.series
            for day, x, n in zip(series.days.tolist(), series.events, series.among, strict=True)
        ]


def _load_series(history: History) -> Iterator[Series]:
    """Yield each filter's daily rates. Today is left out until it seems complete."""
    volumes, today = history.days, date.today().toordinal()
    earlier = [count for day, count in volumes.items() if day < today][-7:]
    is_today_complete = (
        bool(earlier) and volumes.get(today, 0) >= np.median(earlier)
    ) or today + 1 in volumes
    for name in history.filters:
        for rate in RATES.values():
            if counts := [
                row
                for row in history.counts(name, rate.key)
                if is_today_complete or row[0] != today
            ]:
                days, events, among = np.array(counts).T
                yield Series(
                    name, rate, days, events * 1.0, among * 1.0, *history.accepted(name, rate.key)
                )


def find_breaches(every: Sequence[Series]) -> Iterator[tuple[Series, Breach]]:
    """Yield each series that has drifted, with its breach.

    The allowed false alarm probability is split among all the series, in proportion to `parts`.
    """
    alarm_share = sum(series.rate.alarm_share * len(series.directions) for series in every)
    for series in every:
        if breach := series.breach(series.rate.alarm_share / alarm_share):
            yield series, breach


def _update_alarms(history: History) -> list[Alarm]:
    """Record any new alarms, and return all active ones. Existing alarms are never revised."""
    raised = {(stored["filter"], stored["measure"]) for stored in history.alarms()}
    for series, breach in find_breaches(list(_load_series(history))):
        if (series.filter, series.rate.key) not in raised:
            history.raise_alarm(
                series.filter, series.rate.key, asdict(make_alarm(series, breach, history))
            )
    order = list(RATES)
    alarms = (Alarm(**stored) for stored in history.alarms())
    return sorted(alarms, key=lambda a: (a.raised, order.index(a.measure), a.filter))


def _accept_current_rates(history: History, alarms: Sequence[Alarm]) -> None:
    """Clear the alarms. A rate back under its ceiling keeps its baseline, and others relearn it."""
    for series in _load_series(history):
        filter_alarms = [alarm for alarm in alarms if alarm.filter == series.filter]
        is_back = series.is_back_to_usual(
            after_collapse=bool(filter_alarms) and all(a.collapse for a in filter_alarms)
        )
        last = int(series.days[-1])
        history.accept(
            series.filter, series.rate.key, series.learn_from if is_back else last + 1, last
        )


def _has_mail(settings: Settings) -> bool:
    return bool(settings.data is not None or settings.ham or settings.spam or settings.mailboxes)


def _describe_reading(settings: Settings) -> str:
    """Return what decides how stored mail is read. If it changes, all the mail is read again."""
    options = {name: getattr(settings, name) for name in _HOW_MAIL_IS_READ}
    return repr((settings.data is None, options))


def _read_input(settings: Settings, path: Path) -> NewMessages | None:
    """Return the new messages, or None if the settings name no input."""
    if not _has_mail(settings):
        if not path.exists():
            raise InputError(
                "there is no such history yet",
                "Give mail, a log or a table to start it with.",
                str(path),
            )
        return None
    known_copies = None
    if path.exists():
        with read_history(path) as history:
            products = tuple(name for name in history.filters if name in WITH_HEADERS)
            if settings.mailboxes and history.read_state("reading") == _describe_reading(settings):
                known_copies = history.read_copies()
        # Keep tracking a known filter even on a day without its headers.
        settings = replace(settings, headers=settings.headers or products)
    return read_new_messages(settings, known_copies)


def _open_labels(settings: Settings) -> LazyTable | None:
    """Return the labels to add to the stored mail. Plain ones for new mail are read with it."""
    if settings.truth_from is None:
        return None
    table = open_truths(make_watch_plan(settings))
    return table if is_sheet(table) or not _has_mail(settings) else None


def _add_mail(found: NewMessages, history: History, settings: Settings) -> None:
    changed_days = add_messages(found, history)
    if stream := found.stream:
        record_locations(history, stream, changed_days, make_period(make_watch_plan(settings)))
        if stream.moves is not None:
            record_moves(history, stream.moves)
    if settings.mailboxes:
        history.write_state("reading", _describe_reading(settings))


def _history_notes(
    days: Sequence[int], new_messages: NewMessages | None, known_filters: Sequence[str]
) -> Iterator[Note]:
    if (
        new_messages
        and known_filters
        and (new := [name for name in new_messages.filters if name not in known_filters])
    ):
        text = f"New to this history, and watched by itself: {', '.join(new)}."
        yield Note("new-filter", text, level="warning")
    if len(days) > 1 and (gap := days[-1] - days[-2] - 1) > 0:
        text = f"The history has no mail for the {gap:,} days before {format_day(days[-1])}."
        yield Note("days-missing", text.replace("the 1 days", "the day"))


def watch(settings: Settings) -> WatchFindings:
    """Update the history with any new mail or labels, and return its rates and alarms."""
    if settings.history is None:
        raise InputError(
            "there is nowhere to keep the mail", f"Name a file as {format_option('history')}."
        )
    path = as_path(settings.history)
    labels = _open_labels(settings)
    new_messages = _read_input(replace(settings, truth_from=None) if labels else settings, path)
    for_labels = frozenset(
        {capabilities.TABLES, capabilities.KEYS, capabilities.ROWS} if settings.truth_from else ()
    )
    if not new_messages:
        check_options_apply(settings, for_labels)
    provenance = new_messages.provenance if new_messages else Provenance()
    with update_history(path) as history:
        before, filters = sum(history.days.values()), list(history.filters)
        notes = list[Note]()
        if new_messages:
            _add_mail(new_messages, history, settings)
        if labels:
            notes += add_labels(labels, settings, history)
        alarms, cleared = _update_alarms(history), None
        if settings.accept:
            _accept_current_rates(history, alarms)
            alarms, cleared = [], len(alarms)
        days, series = history.days, list(_load_series(history))
    return WatchFindings(
        history=path.resolve(),
        days=days,
        added=sum(days.values()) - before,
        series=series,
        alarms=alarms,
        cleared=cleared,
        provenance=provenance
        + Provenance(
            paths=(path, *list_input_paths(settings)),
            notes=(*notes, *_history_notes(list(days), new_messages, filters)),
        ),
        settings_used={"history": str(settings.history), "accept": settings.accept},
    )
