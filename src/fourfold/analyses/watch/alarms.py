"""Alarms: what changed, since when, which messages it touched, and its likely cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from fourfold.analyses.watch.daily import as_condition
from fourfold.analyses.watch.monitor import Monitor
from fourfold.analyses.watch.series import Breach, Series
from fourfold.analyses.watch.signals import SIGNALS
from fourfold.analyses.watch.usual import Sign

_DAYS_READ, _ROWS_A_DAY, _MOST_NAMED = 7, 20_000, 3
_MUCH = 0.25  # A cause accounts for this share of the new events.
_COMMON, _GONE = 0.1, 0.25


def format_day(day: int) -> str:
    """Return a day's ordinal as an ISO date."""
    return date.fromordinal(day).isoformat()


@dataclass(frozen=True)
class Alarm:
    """A signal that left its `usual` level, and was at `rate` from `since` until `raised`.

    It has touched `messages` up to `last_seen`; for silence, that many would usually have come.
    `senders` and `rules` give what changed, each with its share of those messages. `rules_gone`
    gives the rules that stopped hitting, each with the share of the mail that it used to hit.
    """

    filter: str
    measure: str
    raised: str
    since: str
    collapse: bool
    usual: float
    rate: float
    senders: Mapping[str, float] = field(default_factory=dict)
    rules: Mapping[str, float] = field(default_factory=dict)
    rules_gone: Mapping[str, float] = field(default_factory=dict)
    messages: int | None = None
    last_seen: str | None = None


def _keep_top(shares: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: (-item[1], item[0]))[:_MOST_NAMED])


def _read_among(
    monitor: Monitor, alarm: Alarm, days: Sequence[int], most: int | None
) -> pl.DataFrame:
    """Return these days' messages in the signal's denominator, with `is_event`."""
    signal = SIGNALS[alarm.measure]
    usual = monitor.usual_before(date.fromisoformat(alarm.since).toordinal())
    is_fall = bool(signal.falls) and alarm.rate < alarm.usual
    frames = []
    for day in days:
        rows = usual.describe(monitor.read_day(day).slice(0, most)).with_columns(
            from_cause=pl.col("sender").is_in(list(alarm.senders)),
            hits_cause=pl.col("hits").list.eval(pl.element().is_in(list(alarm.rules))).list.any(),
        )
        among = rows.filter(as_condition(signal.among))
        frames.append(among.with_columns(is_event=as_condition(signal.event) != is_fall))
    return pl.concat(frames)


def _tabulate(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Return the share of the rows that each sender or rule has, and has among the events."""
    named = rows.select("is_event", name=column)
    named = named.explode("name") if column == "hits" else named
    shares = named.drop_nulls().group_by("name").agg(all=pl.len(), events=pl.sum("is_event"))
    return shares.with_columns(pl.col("all", "events") / max(len(rows), 1))


def _explain(monitor: Monitor, alarm: Alarm, days: Sequence[int]) -> Alarm:
    """Add the senders and rules that changed. A rule that hits as much mail as ever is no cause."""
    usual_days = [summary.day for summary in monitor.usual_before(days[0]).days()]
    if not usual_days:
        return alarm
    now, before = (
        _read_among(monitor, alarm, span[-_DAYS_READ:], _ROWS_A_DAY) for span in (days, usual_days)
    )
    if now.is_empty() or before.is_empty():
        return alarm
    share_now, share_before = (rows["is_event"].sum() / len(rows) for rows in (now, before))
    new_events = max(float(share_now) - float(share_before), 1e-9)
    senders, rules = (
        _tabulate(now, column)
        .join(_tabulate(before, column), "name", "full", suffix="_before", coalesce=True)
        .fill_null(0)
        for column in ("sender", "hits")
    )
    of_new = ((pl.col("events") - pl.col("events_before")) / new_events).clip(0, 1)
    rise = pl.col("all") - pl.col("all_before")
    noise = (
        pl.col("all_before") * (1 - pl.col("all_before")) * (1 / len(now) + 1 / len(before))
    ).sqrt()
    has_spread = (rise >= of_new * new_events / 2) & (rise > 3 * noise)
    is_singled_out = pl.col("all_before") < of_new / 2
    is_gone = (pl.col("all_before") >= _COMMON) & (pl.col("all") < _GONE * pl.col("all_before"))

    def list_shares(table: pl.DataFrame, condition: pl.Expr, share: pl.Expr) -> dict[str, float]:
        return _keep_top(dict(table.filter(condition).select("name", share).iter_rows()))

    return replace(
        alarm,
        senders=list_shares(senders, (of_new >= _MUCH) & is_singled_out, of_new),
        rules=list_shares(rules, (of_new >= _MUCH) & has_spread, of_new),
        rules_gone=list_shares(rules, is_gone, pl.col("all_before"))
        if now["rules"].count()
        else {},
    )


def _alarm_from_signs(monitor: Monitor, signs: Sequence[tuple[int, Sign]]) -> Alarm:
    day, first = signs[0]
    rules, are_gone = _keep_top(first.rules), first.measure == "rule_gone"
    return Alarm(
        filter=monitor.name,
        measure=first.measure,
        raised=format_day(day),
        since=format_day(day),
        collapse=False,
        usual=first.usual,
        rate=first.rate,
        senders=_keep_top(first.senders),
        rules={} if are_gone else rules,
        rules_gone=rules if are_gone else {},
        messages=sum(sign.messages for _, sign in signs),
        last_seen=format_day(signs[-1][0]),
    )


def _alarm_from_breaches(series: Series, breaches: Sequence[Breach]) -> Alarm:
    first, signal = breaches[0], series.rate
    rate = series.rate_over(slice(first.since, first.raised + 1)) or 0
    events = series.among - series.events if first.is_fall else series.events
    is_collapse = first.is_jump and bool(
        signal.collapse and (first.is_fall or rate >= signal.collapse[0])
    )
    return Alarm(
        filter=series.filter,
        measure=signal.key,
        raised=format_day(series.days[first.raised]),
        since=format_day(series.days[first.since]),
        collapse=is_collapse,
        usual=first.usual,
        rate=rate,
        messages=round(sum(events[each.since : each.last + 1].sum() for each in breaches)),
        last_seen=format_day(series.days[breaches[-1].last]),
    )


def _list_days(monitor: Monitor, first: str, last: str) -> list[int]:
    return [s.day for s in monitor.summaries if first <= format_day(s.day) <= last]


def find_alarms(monitor: Monitor) -> Iterator[Alarm]:
    """Yield each signal's earliest alarm that has not been accepted, as yet without its causes."""
    alarms = [
        _alarm_from_breaches(series, breaches)
        for series in monitor.series
        if (breaches := list(series.breaches))
    ]
    # A collapse says all that there is to say of its day.
    collapses = {alarm.raised for alarm in alarms if alarm.collapse and alarm.measure != "fpr"}
    for measure in SIGNALS:
        signs = [(day, sign) for day, sign in monitor.list_signs(measure) if sign.is_alarming]
        if signs and format_day(signs[0][0]) not in collapses:
            alarms.append(_alarm_from_signs(monitor, signs))
    latest_first = sorted(alarms, key=lambda alarm: alarm.raised, reverse=True)
    yield from {alarm.measure: alarm for alarm in latest_first}.values()


def add_causes(monitor: Monitor, alarm: Alarm) -> Alarm:
    if alarm.senders or alarm.rules or alarm.rules_gone:
        return alarm
    return _explain(monitor, alarm, _list_days(monitor, alarm.since, alarm.raised))


def list_affected(monitor: Monitor, alarm: Alarm, most: int) -> list[dict[str, object]]:
    """Return the messages that an alarm touched, those likeliest to be misjudged first."""
    columns = ("id", "date", "sender", "recipients", "account", "folder", "score", "outcome")
    outcome = pl.when("rejected").then(pl.lit("rejected")).when("flagged").then(pl.lit("junked"))
    # Flagged mail with a low score may be good, and delivered mail with a high one may be spam.
    doubt = pl.when("flagged").then("score").otherwise(-pl.col("score"))
    order = [(pl.col("regular") != pl.col("flagged")), doubt, pl.col("day"), pl.col("key")]
    kept = None
    for day in _list_days(monitor, alarm.since, alarm.last_seen or alarm.raised):
        events = _read_among(monitor, alarm, [day], None).filter("is_event")
        so_far = events if kept is None else pl.concat([kept, events])
        kept = so_far.sort(order, nulls_last=True).head(most)
    if kept is None:
        return []
    dates = pl.Series([format_day(day) for day in kept["day"]], dtype=pl.String)
    kept = kept.with_columns(date=dates, outcome=outcome.otherwise(pl.lit("delivered")))
    return kept.select(columns).to_dicts()
