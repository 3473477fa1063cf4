"""The `watch` command: add new mail to the history, and report its rates and alarms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import list_input_paths
from fourfold.analyses.watch.adding import add_labels, add_messages, is_sheet
from fourfold.analyses.watch.alarms import Alarm, format_day, list_affected
from fourfold.analyses.watch.assessing import Assessment
from fourfold.analyses.watch.locating import record_locations, record_moves
from fourfold.analyses.watch.reading import NewMessages, make_watch_plan, read_new_messages
from fourfold.analyses.watch.series import Series
from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply, inapplicable_option_error
from fourfold.options.capabilities import Capability
from fourfold.options.settings import Settings
from fourfold.products.catalog import WITH_HEADERS
from fourfold.sources.disk.paths import as_path
from fourfold.sources.history.store import History, read_history, update_history
from fourfold.sources.logs.errors import QuietLogError
from fourfold.sources.readers import holds_suspects, make_period, open_truths
from fourfold.sources.source import Provenance, Stream
from fourfold.sources.tables.table import LazyTable

if TYPE_CHECKING:
    from fourfold.analyses.suspects.to_do import ToDo

_HOW_MAIL_IS_READ = ("headers", "pattern", "threshold", "relabel", "unsure_as", "since")
_WITHOUT_MAIL = {capabilities.DATED, capabilities.PERIODS, capabilities.DECISIONS}
_WITH_LABELS = {capabilities.TABLES, capabilities.KEYS, capabilities.ROWS}


@dataclass(frozen=True, eq=False, kw_only=True)
class WatchFindings(Findings):
    """The state of the history after one call: its daily rates and active alarms."""

    history: Path
    days: dict[int, int]  # the message count of each day that is watched, by its ordinal
    messages: int
    added: int
    series: Sequence[Series]
    alarms: Sequence[Alarm]
    affected: Mapping[int, Sequence[Mapping[str, Any]]]  # if asked for, by the alarm's position
    building: Sequence[tuple[str, str]]  # each filter and signal that is short of an alarm
    cleared: int | None  # the number of alarms that `accept` cleared, if it was given
    to_do: "ToDo | None" = None  # set if a sheet of suspects was stored

    @property
    def lists_messages(self) -> bool:
        return bool(self.affected or self.to_do)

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
        building = [{"filter": name, "measure": measure} for name, measure in self.building]
        affected = {"affected": self._list_affected()} if self.affected else {}
        counts = {"messages": self.messages, "added": self.added}
        to_do = {"to_do": asdict(self.to_do)} if self.to_do else {}
        return counts | {"alarms": alarms, "building": building, "rates": rates} | affected | to_do

    def _list_affected(self) -> list[dict[str, object]]:
        return [
            {"filter": self.alarms[index].filter, "measure": self.alarms[index].measure, **message}
            for index, messages in self.affected.items()
            for message in messages
        ]

    def records(self) -> list[dict[str, object]]:
        if self.affected:
            return self._list_affected()
        return [
            {
                "filter": series.filter,
                "measure": series.rate.key,
                "date": format_day(day),
                "count": round(x),
                "of": round(n),
            }
            for series in self.series
            for day, x, n in zip(series.days.tolist(), series.events, series.among, strict=True)
        ]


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
    return table if is_sheet(table) or holds_suspects(table) or not _has_mail(settings) else None


def _add_mail(found: NewMessages, history: History, settings: Settings) -> set[int]:
    changed_days = add_messages(found, history)
    if stream := found.stream:
        record_locations(history, stream, changed_days, make_period(make_watch_plan(settings)))
        history.add_sent(() if stream.sent is None else stream.sent)
        history.write_state("roots", sorted({*(history.read_state("roots") or ()), *stream.roots}))
    if settings.mailboxes:
        history.write_state("reading", _describe_reading(settings))
    return changed_days


def _history_notes(
    days: Sequence[int], new_messages: NewMessages | None, known_filters: Sequence[str]
) -> Iterator[Note]:
    names = new_messages.filters if new_messages and known_filters else []
    if new := [name for name in names if name not in known_filters]:
        text = f"New to this history, and watched by itself: {', '.join(new)}."
        yield Note("new-filter", text, level="warning")
    if len(days) > 1 and (gap := days[-1] - days[-2] - 1) > 0:
        span = "the day" if gap == 1 else f"the {gap:,} days"
        text = f"The history has no mail for {span} before {format_day(days[-1])}."
        yield Note("days-missing", text)


def _list_affected(
    assessment: Assessment, alarms: Sequence[Alarm], most: int
) -> dict[int, list[dict[str, Any]]]:
    monitors = {monitor.name: monitor for monitor in assessment.monitors}
    return {
        index: list_affected(monitors[alarm.filter], alarm, most)
        for index, alarm in enumerate(alarms)
        if most and alarm.measure != "silence"
    }


def watch(settings: Settings) -> WatchFindings:
    """Update the history with any new mail or labels, and return its rates and alarms."""
    if settings.history is None:
        raise InputError(
            "there is nowhere to keep the mail", f"Name a file as {format_option('history')}."
        )
    path, labels = as_path(settings.history), _open_labels(settings)
    new_messages, notes = None, list[Note]()
    beside_results: Stream | QuietLogError | None = None
    try:
        new_messages = _read_input(replace(settings, truth_from=None) if labels else settings, path)
    except InputError as error:
        # For a source that has had mail, having none is a finding.
        if error.code != "no-mail" or not (path.exists() and path.stat().st_size):
            raise
        notes.append(Note("no-new-mail", f"No mail was added from {error.place}: {error.cause}."))
        beside_results = error if isinstance(error, QuietLogError) else None
    if not _has_mail(settings):
        if settings.since:
            raise inapplicable_option_error("since", Capability("no mail is added"))
        check_options_apply(settings, _WITHOUT_MAIL | (_WITH_LABELS if labels else set()))
    if new_messages:
        beside_results = new_messages.stream
    until = make_period(make_watch_plan(settings)).until
    with update_history(path) as history:
        before, filters = sum(history.days.values()), list(history.filters)
        changed_days = _add_mail(new_messages, history, settings) if new_messages else set()
        if beside_results:
            changed_days |= history.add_errors(beside_results.errors or {})
            if beside_results.moves is not None:
                record_moves(history, beside_results.moves)
        if labels and not holds_suspects(labels):
            notes += add_labels(labels, settings, history)
        assessment = Assessment(history, date.fromisoformat(until) if until else None, changed_days)
        alarms, cleared = assessment.update_alarms(), None
        affected = _list_affected(assessment, alarms, settings.mistakes)
        if settings.accept:
            assessment.accept()
            alarms, cleared, affected = [], len(alarms), {}
        notes += () if alarms else assessment.list_wave_notes()
        notes += _history_notes(list(assessment.days), new_messages, filters)
        building, messages = assessment.list_building(alarms), sum(history.days.values())
        series = [each for monitor in assessment.monitors for each in monitor.series]
    to_do = None
    if labels and holds_suspects(labels):
        from fourfold.analyses.suspects.answers import store_sheet_of_suspects

        to_do, stored_notes = store_sheet_of_suspects(path, labels, settings)
        notes += stored_notes
    provenance = new_messages.provenance if new_messages else Provenance()
    return WatchFindings(
        history=path.resolve(),
        days=assessment.days,
        messages=messages,
        added=messages - before,
        series=series,
        alarms=alarms,
        affected=affected,
        building=building,
        cleared=cleared,
        to_do=to_do,
        provenance=provenance + Provenance("", (path, *list_input_paths(settings)), tuple(notes)),
        settings_used={"history": str(settings.history), "accept": settings.accept, "until": until},
    )
