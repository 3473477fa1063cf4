"""Render monitoring results for the textfile collector of Prometheus's node exporter."""

import os
from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import product

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fourfold.analyses.watch.signals import SIGNALS
from fourfold.analyses.watch.watching import WatchFindings
from fourfold.render.document import make_printable

_UNIX_DAY, _SECONDS = date(1970, 1, 1).toordinal(), 86_400


def render_prometheus(findings: WatchFindings) -> str:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Callable[..., Gauge]:
        """Register a gauge, labelled by history because the collector merges all its files."""
        family = Gauge(f"fourfold_{name}", meaning, ("history", *labels), registry=registry)
        return partial(family.labels, make_printable(os.fsdecode(findings.history)))

    gauge("messages", "Messages in the history.")().set(findings.messages)
    gauge("alarms", "Alarms that are raised.")().set(len(findings.alarms))
    gauge("building", "Signals whose evidence is short of an alarm.")().set(len(findings.building))
    if findings.days:
        last = gauge("last_day_timestamp_seconds", "The start of the last day that has mail.")
        last().set((max(findings.days) - _UNIX_DAY) * _SECONDS)
    alarm, recent, usual = (
        gauge(name, meaning, "filter", "measure")
        for name, meaning in (
            ("alarm", "1 while an alarm on this signal is raised."),
            ("rate", "The share over the last 7 days that have such mail."),
            ("usual_rate", "The share over the days of the baseline."),
        )
    )
    raised = {(each.filter, each.measure) for each in findings.alarms}
    names = {series.filter for series in findings.series} | {name for name, _ in raised}
    for name, measure in product(sorted(names), SIGNALS):
        alarm(make_printable(name), measure).set((name, measure) in raised)
    for series in findings.series:
        for metric, value in ((recent, series.recent), (usual, series.rate_over(series.baseline))):
            if value is not None:
                metric(make_printable(series.filter), series.rate.key).set(value)
    return generate_latest(registry).decode()
