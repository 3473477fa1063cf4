"""The page for `watch`, which reports daily rates and drift alarms."""

import shlex
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING

from fourfold.analyses.watch.alarms import Alarm, format_day
from fourfold.analyses.watch.series import Series
from fourfold.analyses.watch.signals import SIGNALS
from fourfold.analyses.watch.watching import WatchFindings
from fourfold.errors import format_option, pick_wording
from fourfold.render.document import (
    CHART_WIDTH,
    Block,
    BulletList,
    Chart,
    Code,
    Details,
    Figure,
    Heading,
    Lead,
    Table,
    Text,
)
from fourfold.render.numbers import capitalize_first, format_percent, join_with_and, pluralize
from fourfold.render.pages.page import FORMATS, Page
from fourfold.render.parts.alarms import describe_change, describe_details
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.monitoring import BASELINE_DAYS, FEWEST_DAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DAYS_DRAWN, _MOST_CHARTS, _FEW_ALARMS = 365, 24, 4


def _rate_chart(series: Series, alarm: Alarm | None) -> Chart:
    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        is_drawn = series.days > series.days[-1] - _DAYS_DRAWN
        days, rates = (
            series.days[is_drawn].tolist(),
            (series.events / series.among)[is_drawn].tolist(),
        )
        levels = {} if series.is_learning else {"usual": series.estimate_baseline().rate}
        if levels and (ceiling := series.estimate_baseline().ceiling) < 1:
            levels["ceiling"] = ceiling
        prefix = "" if series.filter == ONLY_FILTER else f"{series.filter}: "
        raised = date.fromisoformat(alarm.raised) if alarm and alarm.measure != "silence" else None
        by_day = dict(zip(map(date.fromordinal, days), rates, strict=True))
        tables.plot_daily_rate(ax, f"{prefix}share of {series.rate.words}", by_day, levels, raised)

    caption = "Each day's share. Days above the ceiling add up to an alarm."
    return Chart(caption, draw, (CHART_WIDTH, 3.2))


def _status_table(findings: WatchFindings) -> Table:
    several = len({series.filter for series in findings.series}) > 1
    rows = []
    for series in findings.series:
        if series.is_learning:
            state = f"learning: day {len(series.baseline)} of {BASELINE_DAYS}"
        else:
            state = "" if findings.alarms else "no alarm"
        if (series.filter, series.rate.key) in findings.building:
            state = "evidence is building"
        if alarm := findings.alarm_on(series):
            state = f"ALARM raised {alarm.raised}"
        rates = (
            "" if rate is None else format_percent(rate)
            for rate in (series.rate_over(series.baseline), series.recent)
        )
        rows.append(
            [
                f"{series.filter}: {series.rate.words}" if several else series.rate.words,
                state,
                *rates,
            ]
        )
    return Table(["share of", "", "usual", "last 7 days"], rows, text_columns=2)


def _affected_blocks(findings: WatchFindings) -> Iterator[Block]:
    for index, messages in findings.affected.items():
        rows: list[list[str | Figure]] = [
            [
                Figure(each["id"] or "", each["sender"] or ""),
                Figure(
                    each["account"] or each["recipients"] or "", each["folder"] or each["outcome"]
                ),
                Figure(each["date"], "" if each["score"] is None else f"{each['score']:g}"),
            ]
            for each in messages
        ]
        if rows:
            yield Heading(f"Touched: {SIGNALS[findings.alarms[index].measure].words}")
            header: list[str | Figure] = [
                Figure("id", "sender"),
                Figure("for", "where"),
                Figure("day", "score"),
            ]
            yield Table(header, rows, text_columns=2)


def _next_steps(findings: WatchFindings) -> Iterator[Block]:
    if not findings.affected:
        history, until = (findings.settings_used[name] for name in ("history", "until"))
        yield Text("To list the messages that were touched, with where they lie:")
        yield Code(
            pick_wording(
                command=f"fourfold watch --history {shlex.quote(history)} "
                f"{f'--until {until} ' if until else ''}--mistakes 1000 -o touched.csv",
                python=f"fourfold.watch(history={history!r}, until={until!r}, mistakes=1000)"
                ".to_frame()",
            )
        )
    yield Text(
        "An alarm stays raised until you have mended its cause, or want the change, and give "
        f"{format_option('accept')}."
    )


class WatchPage(Page[WatchFindings]):
    formats = (*FORMATS, ".prom")

    def title(self) -> str:
        findings = self.findings
        if findings.days:
            span = f", from {format_day(min(findings.days))} to {format_day(max(findings.days))}"
        else:
            span = ""
        return f"{pluralize(findings.messages, 'message')} ({findings.added:,} new){span}"

    def conclusion(self) -> str:
        findings = self.findings
        if alarms := findings.alarms:
            if len(alarms) == 1:
                count = "Alarm"
            else:
                count = f"{len(alarms)} alarms, the first"
            return f"{count}: {describe_change(alarms[0])} {describe_details(alarms[0])}".rstrip()
        learning = [len(series.baseline) for series in findings.series if series.is_learning]
        if findings.cleared is not None:
            if learning:
                relearn = f" Those that have moved take up to {BASELINE_DAYS} days to learn anew."
            else:
                relearn = ""
            return (
                "The present rates are accepted, which clears "
                f"{pluralize(findings.cleared, 'alarm')}.{relearn}"
            )
        if findings.building:
            signals = dict.fromkeys(SIGNALS[measure].words for _, measure in findings.building)
            return (
                "No alarm yet, but evidence is building that something has changed: "
                f"{join_with_and(list(signals))}. Look again when more mail has come."
            )
        if len(learning) == len(findings.series):
            return (
                f"No alarm yet: the baseline has {max(learning, default=0)} of its {BASELINE_DAYS} "
                f"days. Until it is whole, only a sudden change after day {FEWEST_DAYS} raises one."
            )
        some = " Some rates are still learning their baseline." if learning else ""
        return f"No alarm: no rate is shown to have left its usual level.{some}"

    def lead(self, answer: str) -> Lead:
        if self.findings.alarms:
            return Lead(answer, "alarm")
        return Lead(answer, "wary" if self.findings.building else "plain")

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        # A signal with no daily rate of its own shows in the rate that it moves.
        shown_first = ("fpr", "regular_flagged", "flagged")
        drawn = sorted(
            findings.series,
            key=lambda series: (
                findings.alarm_on(series) is None,
                (*shown_first, series.rate.key).index(series.rate.key),
            ),
        )
        first_alarm = next(iter(findings.alarms), None)
        charts = [
            _rate_chart(series, findings.alarm_on(series) or first_alarm)
            for series in drawn[:_MOST_CHARTS]
        ]
        yield from charts[:1]
        others = []
        for alarm in findings.alarms[1:]:
            change = capitalize_first(describe_change(alarm))
            others.append(f"{change} {describe_details(alarm)}".rstrip())
        if others:
            brief: list[Block] = [Heading("The other alarms"), BulletList(others[:_FEW_ALARMS])]
            if len(others) <= _FEW_ALARMS:
                yield from brief
            else:
                yield Details("All other alarms", lambda: [BulletList(others)], brief)
        yield from _affected_blocks(findings)
        if findings.series:
            yield _status_table(findings)
        if any(alarm.measure != "silence" for alarm in findings.alarms):
            yield from _next_steps(findings)
        if findings.to_do:
            from fourfold.render.parts.to_do import summarise_to_do, to_do_blocks

            yield from (Text(summarise_to_do(findings.to_do)), *to_do_blocks(findings.to_do))
        yield Details("Each rate over time", lambda: charts[1:], page_only=True)

    def as_file(self, suffix: str) -> str:
        if suffix != ".prom":
            return super().as_file(suffix)
        from fourfold.render.prometheus import render_prometheus

        return render_prometheus(self.findings)
