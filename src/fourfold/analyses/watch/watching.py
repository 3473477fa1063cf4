"""One call: add the new mail, hold each rate against its baseline, and keep the alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import list_input_paths
from fourfold.analyses.watch.adding import NewMessages, add_messages, add_truths, read_new_messages
from fourfold.analyses.watch.history import RATES, History, open_history
from fourfold.analyses.watch.series import Alarm, Breach, Series, make_alarm
from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply
from fourfold.options.settings import Settings
from fourfold.products.catalog import WITH_HEADERS
from fourfold.sources.disk.paths import as_path
from fourfold.sources.source import Provenance


def format_day(day: int) -> str:
    return date.fromordinal(day).isoformat()


@dataclass(frozen=True, eq=False, kw_only=True)
class WatchFindings(Findings):
    history: Path
    days: dict[int, int]  # the messages of each
    added: int
    series: Sequence[Series]
    alarms: Sequence[Alarm]
    cleared: int | None  # alarms, where the present rates were accepted

    @property
    def messages(self) -> int:
        return sum(self.days.values())

    @property
    def answer_is_no(self) -> bool:
        return bool(self.alarms)

    def alarm_on(self, series: Series) -> Alarm | None:
        found = (
            a for a in self.alarms if (a.filter, a.measure) == (series.filter, series.rate.key)
        )
        return next(found, None)

    def data(self) -> dict[str, Any]:
        rates = [
            {
                "filter": each.filter,
                "measure": each.rate.key,
                "baseline_days": len(each.baseline),
                "usual": each.rate_over(each.baseline),
                "recent": each.recent,
            }
            for each in self.series
        ]
        alarms = list(map(asdict, self.alarms))
        return {"messages": self.messages, "added": self.added, "alarms": alarms, "rates": rates}

    def records(self) -> list[dict[str, object]]:
        return [
            {
                "filter": each.filter,
                "measure": each.rate.key,
                "date": format_day(day),
                "count": int(x),
                "of": int(n),
            }
            for each in self.series
            for day, x, n in zip(each.days.tolist(), each.events, each.among, strict=True)
        ]


def _series(history: History) -> Iterator[Series]:
    volumes, today = history.days, date.today().toordinal()
    earlier = [count for day, count in volumes.items() if day < today][-7:]
    is_over = (
        bool(earlier) and volumes.get(today, 0) >= np.median(earlier)
    ) or today + 1 in volumes
    for name in history.filters:
        for rate in RATES.values():
            if counts := [
                each for each in history.counts(name, rate) if is_over or each[0] != today
            ]:
                days, events, among = np.array(counts).T
                yield Series(
                    name, rate, days, events * 1.0, among * 1.0, *history.accepted(name, rate.key)
                )


def find_breaches(every: Sequence[Series]) -> Iterator[tuple[Series, Breach]]:
    """All that is watched shares one risk of a false alarm."""
    parts = sum(each.rate.parts * len(each.directions) for each in every)
    for each in every:
        if breach := each.breach(each.rate.parts / parts):
            yield each, breach


def _alarms(history: History) -> list[Alarm]:
    """One that was raised stays as it was, whatever came later."""
    raised = {(each["filter"], each["measure"]) for each in history.alarms()}
    for series, breach in find_breaches(list(_series(history))):
        if (series.filter, series.rate.key) not in raised:
            history.raise_alarm(
                series.filter, series.rate.key, asdict(make_alarm(series, breach, history))
            )
    order = list(RATES)
    alarms = (Alarm(**each) for each in history.alarms())
    return sorted(alarms, key=lambda a: (a.raised, order.index(a.measure), a.filter))


def _accept(history: History, alarms: Sequence[Alarm]) -> None:
    """A rate that is back under its ceiling keeps its baseline. The others learn a new one."""
    for series in _series(history):
        own = [alarm for alarm in alarms if alarm.filter == series.filter]
        is_back = series.is_back_to_usual(after_collapse=bool(own) and all(a.collapse for a in own))
        last = int(series.days[-1])
        history.accept(
            series.filter, series.rate.key, series.learn_from if is_back else last + 1, last
        )


def _read(settings: Settings, path: Path) -> NewMessages | None:
    if not (settings.data is not None or settings.ham or settings.spam or settings.mailboxes):
        if not path.exists():
            raise InputError(
                "there is no such history yet",
                "Give mail, a log or a table to start it with.",
                str(path),
            )
        return None
    if path.exists():  # so that a day without its headers is still that filter's
        with open_history(path) as history:
            products = tuple(name for name in history.filters if name in WITH_HEADERS)
        settings = replace(settings, headers=settings.headers or products)
    return read_new_messages(settings)


def _remarks(
    days: Sequence[int], found: NewMessages | None, before: Sequence[str]
) -> Iterator[Note]:
    if found and before and (new := [name for name in found.filters if name not in before]):
        text = f"New to this history, and watched by itself: {', '.join(new)}."
        yield Note("new-filter", text, level="warning")
    if len(days) > 1 and (gap := days[-1] - days[-2] - 1) > 0:
        text = f"The history has no mail for the {gap:,} days before {format_day(days[-1])}."
        yield Note("days-missing", text.replace("the 1 days", "the day"))


def watch(settings: Settings) -> WatchFindings:
    if settings.history is None:
        raise InputError(
            "there is nowhere to keep the mail", f"Name a file as {format_option('history')}."
        )
    path = as_path(settings.history)
    found = _read(settings, path)
    for_labels = frozenset(
        {capabilities.TABLES, capabilities.KEYS, capabilities.ROWS} if settings.truth_from else ()
    )
    if not found:
        check_options_apply(settings, for_labels)
    provenance = found.provenance if found else Provenance()
    with open_history(path) as history:
        before, filters = sum(history.days.values()), list(history.filters)
        notes = list[Note]()
        if found:
            add_messages(found, history)
        elif settings.truth_from is not None:
            notes += add_truths(settings, history)
        history.recount()
        alarms, cleared = _alarms(history), None
        if settings.accept:
            _accept(history, alarms)
            alarms, cleared = [], len(alarms)
        days, series = history.days, list(_series(history))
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
            notes=(*notes, *_remarks(list(days), found, filters)),
        ),
        settings_used={"history": str(settings.history), "accept": settings.accept},
    )
