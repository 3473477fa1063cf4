"""The page for `watch`, which reports daily rates and drift alarms."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING

from fourfold.analyses.watch.rates import RATES
from fourfold.analyses.watch.series import Alarm, Series
from fourfold.analyses.watch.watching import WatchFindings, format_day
from fourfold.errors import format_option, quote
from fourfold.render.document import (
    CHART_WIDTH,
    Block,
    BulletList,
    Chart,
    Details,
    Heading,
    Table,
    Text,
)
from fourfold.render.numbers import format_percent, join_with_and, pluralize
from fourfold.render.pages.page import FORMATS, Page
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.monitoring import BASELINE_DAYS, FEWEST_DAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DAYS_DRAWN, _MOST_CHARTS, _FEW_ALARMS = 365, 24, 4


def _format_subject(name: str) -> str:
    return "the filter" if name == ONLY_FILTER else name


def _describe_alarm(alarm: Alarm) -> str:
    rate = RATES[alarm.measure]
    if alarm.collapse and rate.collapse:
        what = rate.falls if alarm.rate < alarm.usual else rate.collapse[1]
        return f"on {alarm.raised} {_format_subject(alarm.filter)} {what}."
    whose = "" if alarm.filter == ONLY_FILTER else f" for {alarm.filter}"
    way = "risen" if alarm.rate > alarm.usual else "fallen"
    return (
        f"the share of {rate.words}{whose} has {way} from {format_percent(alarm.usual)} to "
        f"{format_percent(alarm.rate)}, since about {alarm.since}."
    )


def _describe_causes(alarm: Alarm) -> str:
    def list_shares(shares: Mapping[str, float]) -> str:
        return join_with_and([f"{quote(name)} ({share:.0%})" for name, share in shares.items()])

    if alarm.collapse and (alarm.measure == "unscanned" or alarm.rate < alarm.usual):
        return "Check that it is running, and that the mail goes through it."
    clauses = {
        "comes from": alarm.senders,
        "hit": alarm.rules,
    }
    phrases = [f"{verb} {list_shares(shares)}" for verb, shares in clauses.items() if shares]
    sentences = [f"Much of that mail {', and '.join(phrases)}."] if phrases else []
    if alarm.rules_gone:
        sentences.append(
            "Rules that used to hit such mail have all but stopped: "
            f"{list_shares(alarm.rules_gone)}."
        )
    return " ".join(sentences) or "No one sender or rule accounts for it."


def _rate_chart(series: Series, alarm: Alarm | None) -> Chart:
    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        days = series.days[-_DAYS_DRAWN:].tolist()
        rates = (series.events / series.among)[-_DAYS_DRAWN:].tolist()
        levels = {} if series.is_learning else {"usual": series.estimate_baseline().rate}
        if levels and (ceiling := series.estimate_baseline().ceiling) < 1:
            levels["ceiling"] = ceiling
        prefix = "" if series.filter == ONLY_FILTER else f"{series.filter}: "
        raised = date.fromisoformat(alarm.raised) if alarm else None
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
            state = "no alarm"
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
            return f"{count}: {_describe_alarm(alarms[0])} {_describe_causes(alarms[0])}"
        learning = [len(series.baseline) for series in findings.series if series.is_learning]
        if findings.cleared is not None:
            if learning:
                relearn = f" Those that have moved take {BASELINE_DAYS} days to learn anew."
            else:
                relearn = ""
            return (
                "The present rates are accepted, which clears "
                f"{pluralize(findings.cleared, 'alarm')}.{relearn}"
            )
        if len(learning) == len(findings.series):
            return (
                f"No alarm yet: the baseline has {max(learning, default=0)} of its {BASELINE_DAYS} "
                f"days. Until it is whole, only a collapse after day {FEWEST_DAYS} raises one."
            )
        some = " Some rates are still learning their baseline." if learning else ""
        return f"No alarm: no rate is shown to have left its usual level.{some}"

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        alarmed = [
            series
            for series in findings.series
            if findings.alarms and findings.alarm_on(series) is findings.alarms[0]
        ]
        drawn = list(
            dict.fromkeys(
                [*alarmed, *sorted(findings.series, key=lambda series: -series.rate.alarm_share)]
            )
        )
        charts = [_rate_chart(series, findings.alarm_on(series)) for series in drawn[:_MOST_CHARTS]]
        yield from charts[:1]
        others = []
        for alarm in findings.alarms[1:]:
            change = _describe_alarm(alarm)
            others.append(f"{change[0].upper()}{change[1:]} {_describe_causes(alarm)}")
        if others:
            brief: list[Block] = [Heading("The other alarms"), BulletList(others[:_FEW_ALARMS])]
            if len(others) <= _FEW_ALARMS:
                yield from brief
            else:
                yield Details("All other alarms", lambda: [BulletList(others)], brief)
        if findings.series:
            yield _status_table(findings)
        if findings.alarms:
            yield Text(
                "An alarm stays raised until you take the present rates as usual, with "
                f"{format_option('accept')}."
            )
        yield Details("Each rate over time", lambda: charts[1:], page_only=True)

    def as_file(self, suffix: str) -> str:
        if suffix != ".prom":
            return super().as_file(suffix)
        from fourfold.render.prometheus import render_prometheus

        return render_prometheus(self.findings)
