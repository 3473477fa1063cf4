"""Render monitoring results for the textfile collector of Prometheus's node exporter."""

import os
from collections.abc import Callable
from datetime import date
from functools import partial

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fourfold.analyses.watch.watching import WatchFindings

_UNIX_DAY, _SECONDS = date(1970, 1, 1).toordinal(), 86_400


def render_prometheus(findings: WatchFindings) -> str:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Callable[..., Gauge]:
        """Register a gauge, labelled by history because the collector merges all its files."""
        family = Gauge(f"fourfold_{name}", meaning, ("history", *labels), registry=registry)
        return partial(family.labels, os.fsencode(findings.history).decode(errors="replace"))

    gauge("messages", "Messages in the history.")().set(findings.messages)
    gauge("alarms", "Alarms that are raised.")().set(len(findings.alarms))
    if findings.days:
        last = gauge("last_day_timestamp_seconds", "The start of the last day that has mail.")
        last().set((max(findings.days) - _UNIX_DAY) * _SECONDS)
    alarm, recent, usual = (
        gauge(name, meaning, "filter", "measure")
        for name, meaning in (
            ("alarm", "1 while an alarm on this rate is raised."),
            ("rate", "The share over the last 7 days that have such mail."),
            ("usual_rate", "The share over the days of the baseline."),
        )
    )
    for series in findings.series:
        values = {
            alarm: findings.alarm_on(series) is not None,
            recent: series.recent,
            usual: series.rate_over(series.baseline),
        }
        for metric, value in values.items():
            if value is not None:
                metric(series.filter, series.rate.key).set(value)
    return generate_latest(registry).decode()
