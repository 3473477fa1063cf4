"""False alarms and delays of `watch`, on simulated traffic with all signals watched together."""

import shutil
from copy import deepcopy
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fourfold as ff
from fourfold.analyses.watch.assessing import Assessment
from fourfold.analyses.watch.signs import assess_day
from fourfold.sources.history.store import update_history
from simulations.traffic import HARMLESS, OUTAGES, START, Traffic

STEADY_DAYS = 42  # The next day is a Monday.
WARM_UP_DAYS = 28  # added to a year, since `watch` must first learn what is usual
LOOKS_A_DAY = 3


def add_days(history, days, *, has_labels=False, **options):
    """Give the days to `watch`, as on the last of them."""
    rows = pl.concat(days)
    truth = pl.when("is_spam").then(pl.lit("spam")).otherwise(pl.lit("ham"))
    rows = rows.with_columns(truth=truth if has_labels else pl.lit(None, pl.String))
    return ff.watch(
        rows.drop("is_spam", "hour"), history=history, until=rows["date"][-1][:10], **options
    )


def _count_runs(days):
    """Return how many runs of consecutive days there are in a set of day numbers."""
    return sum(day - 1 not in days for day in days)


def _alarms_during_a_day(monitor, day, random):
    """Return whether a call at some hours of a day would have raised an alarm."""
    rows, usual = monitor.read_day(day), monitor.usual_before(day)
    for hour in random.choice(np.arange(1, 24), LOOKS_A_DAY, replace=False):
        so_far = rows.filter(pl.col("minute") < hour * 60)
        if len(so_far) and any(
            sign.is_alarming
            for sign in assess_day(day, so_far, {}, usual, is_whole=False, is_last=True).signs
        ):
            return True
    return False


def count_false_alarms(per_day, seed, days=365, *, looks_by_day=False):
    """Return how often a steady, labelled filter raises an alarm. A run of days counts once."""
    traffic, random = Traffic(per_day, seed), np.random.default_rng(seed)
    all_days = WARM_UP_DAYS + days
    step = max(1_000_000 // per_day, 1)  # days in one call, to bound memory
    with TemporaryDirectory() as folder:
        path = Path(folder, "mail.db")
        for start in range(0, all_days, step):
            batch = [traffic.make_day() for _ in range(min(step, all_days - start))]
            add_days(path, batch, has_labels=True)
        with update_history(path) as history:
            [monitor] = Assessment(history, START + timedelta(traffic.day - 1), set()).monitors
            raised = {s.day for s in monitor.summaries if any(sign.is_alarming for sign in s.signs)}
            raised |= {
                int(series.days[b.raised]) for series in monitor.series for b in series.breaches
            }
            if looks_by_day:
                raised |= {
                    s.day for s in monitor.summaries if _alarms_during_a_day(monitor, s.day, random)
                }
    return _count_runs(raised)


def _start_steady(per_day, seed, folder, *, has_labels=False):
    """Return the traffic and the history after some steady weeks, ending before a working day."""
    traffic, path = Traffic(per_day, seed), Path(folder, "steady.db")
    days = [traffic.make_day() for _ in range(STEADY_DAYS + seed % 5)]
    add_days(path, days, has_labels=has_labels, accept=True)
    return traffic, path


def _branch(traffic, path):
    """Return copies of the traffic and the history, so that each change starts from the same."""
    return deepcopy(traffic), shutil.copy(path, path.with_name("branch.db"))


def find_first_day_alarms(per_day, seed):
    """Return what alarms on each outage's first day, and in three days of each harmless change."""
    alarms = {}
    with TemporaryDirectory() as folder:
        steady = _start_steady(per_day, seed, folder)
        for change in (*OUTAGES, *HARMLESS):
            traffic, history = _branch(*steady)
            days = [traffic.make_day(change) for _ in range(1 if change in OUTAGES else 3)]
            alarms[change] = [alarm.measure for alarm in add_days(history, days).alarms]
    return alarms


def count_hours_to_alarm(per_day, seed):
    """Return the hours until each outage that starts at 10:00 alarms, with a call every hour."""
    hours = {}
    with TemporaryDirectory() as folder:
        steady = _start_steady(per_day, seed, folder)
        for outage in OUTAGES:
            traffic, history = _branch(*steady)
            day = traffic.make_day(outage, from_hour=10)
            calls = (add_days(history, [day.filter(pl.col("hour") < 10 + n)]) for n in range(1, 15))
            hours[outage] = next((n for n, call in enumerate(calls, 1) if call.alarms), np.inf)
    return hours


def count_days_to_alarm(per_day, seed, times):
    """Return the days until the labelled rate of lost mail alarms, after it rose `times`-fold."""
    with TemporaryDirectory() as folder:
        traffic, history = _start_steady(per_day, seed, folder, has_labels=True)
        first = START + timedelta(traffic.day)
        days = [traffic.make_day(lost_times=times) for _ in range(10 if times > 3 else 30)]
        alarms = add_days(history, days, has_labels=True).alarms
    raised = (date.fromisoformat(alarm.raised) for alarm in alarms if alarm.measure == "fpr")
    return min(((day - first).days + 1 for day in raised), default=np.inf)
