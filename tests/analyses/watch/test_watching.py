"""The history that `watch` keeps, and its alarms on labelled rates."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import jsonschema
import numpy as np
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

import fourfold as ff
from tests.support import DATA, codes, flat, mail, maildir, mbox, status
from tests.test_promises import SCHEMA

DATE_HEADER = "Date: Wed, 1 Jan 2025 12:00:00 +0000"


def format_day(day):
    return str(date(2025, 1, 1) + timedelta(day))


def make_days(start, stop, lost=2, good=1000, spam=200, **more):
    """Identical days, on which 10 spam are missed and each domain has 50 senders.

    False positives beyond the usual two share one sender and one rule.
    """
    number = pl.int_range(good + spam)
    is_new = number.is_between(2, lost - 1)
    one = pl.select(
        number=number,
        truth=pl.when(number < good).then(pl.lit("ham")).otherwise(pl.lit("spam")),
        verdict=pl.when((number < lost) | (number >= good + 10))
        .then(pl.lit("spam"))
        .otherwise(pl.lit("ham")),
        sender=pl.when(is_new)
        .then(pl.lit("News <a@bank.example>"))
        .otherwise(pl.format("a{}@s{}.org", number, number // 50)),
        rules=pl.when(is_new).then(pl.lit("ALL,NEW_RULE")).otherwise(pl.lit("ALL")),
        subject=pl.lit("a private matter"),
    )
    each = (
        one.with_columns(
            id=pl.format(f"{day}-{{}}", "number"), date=pl.lit(format_day(day)), **more
        )
        for day in range(start, stop)
    )
    return pl.concat(each).drop("number")


def watch(data=None, *, history, last_day, **options):
    """Watch as on the given day. Today, mail of 2025 would raise an alarm for silence."""
    return ff.watch(data, history=history, until=format_day(last_day), **options)


@pytest.fixture
def history(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture(scope="module")
def steady_month_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("steady") / "history.db"
    watch(make_days(0, 30), history=path, last_day=29)
    return path


@pytest.fixture
def steady_month(steady_month_file, history):
    """Start `history` with the usual days 0 to 29."""
    shutil.copy(steady_month_file, history)


def list_alarms(found):
    return [(alarm.measure, alarm.raised) for alarm in found.alarms]


def test_a_sixfold_rise_is_found_explained_and_kept_until_it_is_accepted(cli, history):
    assert "5 of its 28 days" in watch(make_days(0, 5), history=history, last_day=4).answer
    assert watch(make_days(5, 40), history=history, last_day=39).alarms == []
    make_days(40, 54, lost=12).write_csv("new.csv")
    outputs = ("--json", "-o", "page.html")
    ran = cli("watch", "new.csv", "--history", history, "--until", format_day(53), *outputs)
    jsonschema.validate(ran.json, SCHEMA)
    [alarm] = ran.json["alarms"]
    assert ran.code == 1
    assert alarm["measure"] == "fpr"
    assert alarm["since"] == format_day(40)
    assert alarm["rate"] == 12 / 1000
    assert list(alarm["senders"]) == ["bank.example"]
    assert list(alarm["rules"]) == ["NEW_RULE"]
    assert Path("page.html").read_text().count("<svg") == 5

    found = watch(make_days(54, 60, lost=12), history=history, last_day=59)
    assert list_alarms(found) == [("fpr", alarm["raised"])]

    assert cli("watch", "--history", history, "--accept").code == 0
    assert watch(make_days(60, 100, lost=12), history=history, last_day=99).alarms == []
    found = watch(make_days(100, 114, lost=72), history=history, last_day=113)
    assert found.alarms[0].measure == "fpr"


@pytest.mark.usefixtures("steady_month")
def test_a_fixed_fault_keeps_the_old_baseline(history):
    days = [make_days(30, 44, lost=12), make_days(44, 60)]
    assert watch(days, history=history, last_day=59).alarms
    watch(history=history, last_day=59, accept=True)
    found = watch(make_days(60, 74, lost=12), history=history, last_day=73)
    assert found.alarms[0].measure == "fpr"


@pytest.mark.parametrize(
    ("change", "measure", "words"),
    [
        ({"verdict": pl.lit(None, pl.String)}, "unscanned", "scanned nothing"),
        ({"verdict": pl.lit("ham")}, "flagged", "flagged nothing"),
        ({"lost": 600}, "fpr", "lost most good mail"),
    ],
)
def test_a_collapse_raises_an_alarm_on_its_first_day(history, change, measure, words):
    found = watch([make_days(0, 10), make_days(10, 11, **change)], history=history, last_day=10)
    assert list_alarms(found)[0] == (measure, format_day(10))
    assert words in found.answer


def test_flagging_all_mail_is_a_collapse_that_needs_no_ground_truth(history):
    rows = [make_days(0, 10).drop("truth"), make_days(10, 11, verdict=pl.lit("spam")).drop("truth")]
    found = watch(rows, history=history, last_day=10)
    assert list_alarms(found) == [("flagged", format_day(10))]
    assert "flagged all mail" in found.answer
    assert "running" not in found.answer


def test_a_quiet_day_of_little_mail_is_no_collapse(history):
    small = {"good": 30, "spam": 12, "lost": 0}
    days = [make_days(0, 30, **small), make_days(30, 31, **small, verdict=pl.lit("ham"))]
    assert watch(days, history=history, last_day=30).alarms == []


@pytest.mark.parametrize(("later", "alarms"), [({"lost": 500}, ["flagged"]), ({"spam": 800}, [])])
def test_with_only_verdicts_moved_mail_is_told_from_a_wave(history, later, alarms):
    days = pl.concat([make_days(0, 30), make_days(30, 33, **later)]).select("id", "date", "verdict")
    found = watch(days, history=history, last_day=32)
    assert [alarm.measure for alarm in found.alarms] == alarms
    assert ("spam-wave" in codes(found)) == (not alarms)


def sum_counts(found, measure):
    return found.to_frame().filter(measure=measure).select("count", "of").sum().row(0)


def test_mail_counts_once_and_a_later_label_corrects_it(history):
    bare = make_days(0, 2).drop("truth")
    first, again = (watch([bare, bare[:50]], history=history, last_day=1) for _ in range(2))
    assert first.messages == 2400
    assert first.added == 2400
    assert again.messages == 2400
    assert again.added == 0
    by_another_clock = (
        pl.when(pl.int_range(pl.len()) % 5 == 0)
        .then(pl.lit(format_day(1)))
        .otherwise(pl.lit(format_day(0)))
    )
    labelled = watch(
        make_days(0, 1).with_columns(date=by_another_clock), history=history, last_day=1
    )
    assert labelled.added == 0
    assert sum_counts(labelled, "fpr") == (2, 1000)
    corrected = watch(
        truth_from={"id": ["0-0", "1-5", "nobody"], "truth": ["spam", "ham", "ham"]},
        history=history,
        last_day=1,
    )
    assert sum_counts(corrected, "fpr") == (1, 1000)
    assert sum_counts(watch(bare, history=history, last_day=1), "fpr") == (1, 1000)
    assert b"private" not in history.read_bytes()


def test_a_move_between_folders_corrects_what_users_rescued(tmp_path, history):
    flagged, good = (
        mail(DATE_HEADER, status("Yes", 7), number=1),
        mail(DATE_HEADER, status("No", 1), number=2),
    )
    for inbox, junk, rescued in (([good], [flagged], 0), ([good, flagged], [], 1)):
        shutil.rmtree(tmp_path / "vmail", ignore_errors=True)
        maildir(tmp_path / "vmail" / "a", *inbox)
        maildir(tmp_path / "vmail" / "a" / ".Junk", *junk)
        found = watch(mailboxes=tmp_path / "vmail", history=history, last_day=0)
        assert sum_counts(found, "rescued") == (rescued, 2)


def test_mail_that_has_lost_its_filters_headers_is_unscanned(write, history):
    scanned = write(mbox(mail(DATE_HEADER, status("No", 1), number=1)), "a.mbox")
    watch(scanned, history=history, last_day=0)
    found = watch(write(mbox(mail(DATE_HEADER, number=2)), "b.mbox"), history=history, last_day=0)
    assert sum_counts(found, "unscanned") == (1, 2)


def test_the_prometheus_file_keeps_hostile_names(tmp_path, history):
    name = 'a"b\\c\n} 1'
    days = make_days(0, 2).rename({"verdict": f"{name}_verdict"})
    watch(days, verdict=f"{name}_verdict", history=history, last_day=1).save(tmp_path / "f.prom")
    families = {
        f.name: f for f in text_string_to_metric_families((tmp_path / "f.prom").read_text())
    }
    assert all(each.startswith("fourfold_") for each in families)
    rates = {
        (sample.labels["filter"], sample.labels["measure"]): sample.value
        for sample in families["fourfold_rate"].samples
    }
    assert [value for (_, measure), value in rates.items() if measure == "fpr"] == [0.002]
    assert {filter.split()[0][:5] for filter, _ in rates} == {name[:5]}


def test_a_file_that_is_not_a_history_is_left_unchanged(cli, write):
    make_days(0, 1).write_csv("day.csv")
    with closing(sqlite3.connect("other.db")) as database:
        database.execute("CREATE TABLE theirs (x)")
    for path in (write("x", "notes.txt"), Path("other.db"), Path("day.csv")):
        before = path.read_bytes()
        cli("watch", "day.csv", "--history", path).refused("no history")
        assert path.read_bytes() == before


def test_mail_without_ids_is_refused_and_starts_no_history(cli, write):
    table = write("truth,verdict,date\nham,ham,2025-01-01\n")
    cli("watch", table, "--history", "h.db").refused('"id"')
    assert not Path("h.db").exists()


def start_watch(file, history, **more):
    return subprocess.Popen(
        [sys.executable, "-m", "fourfold", "watch", file, "--history", history],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **more,
    )


def test_a_kill_or_a_full_disk_loses_nothing_and_counts_nothing_twice(tmp_path, history):
    watch(make_days(0, 2), history=history, last_day=1)
    make_days(2, 60).write_parquet(file := tmp_path / "more.parquet")

    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    full = start_watch(file, history, preexec_fn=little_room)
    assert "Nothing was added" in full.communicate()[1]
    assert full.returncode == 2
    killed = start_watch(file, history)
    while killed.poll() is None and not Path(f"{history}-journal").exists():
        time.sleep(0.001)
    os.kill(killed.pid, signal.SIGKILL)
    killed.communicate()
    assert watch(history=history, last_day=1).messages == 2 * 1200
    assert sum_counts(watch(file, history=history, last_day=59), "fpr") == (2 * 60, 1000 * 60)


def test_concurrent_calls_count_each_message_once(tmp_path, history):
    files = [tmp_path / f"{start}.parquet" for start in (0, 10)]
    for start, file in zip((0, 10), files, strict=True):
        make_days(start, start + 20).write_parquet(file)
    calls = [start_watch(file, history) for file in files]
    assert [call.communicate()[1] for call in calls] == [""] * 2
    assert sum_counts(watch(history=history, last_day=29), "fpr") == (2 * 30, 1000 * 30)


def test_a_history_of_format_1_opens_whole(history):
    shutil.copy(DATA / "released" / "history-1.sqlite", history)
    found = watch(
        make_days(7, 8, good=100, spam=100, verdict=pl.lit("ham")), history=history, last_day=7
    )
    assert found.messages == 1600
    assert found.added == 0
    assert list_alarms(found) == [("flagged", format_day(7))]
    assert "flagged nothing" in flat(found)


@pytest.mark.usefixtures("steady_month")
def test_accepting_keeps_the_baseline_of_a_rate_that_has_not_moved(history):
    watch(make_days(30, 40), history=history, last_day=39)
    rates = watch(history=history, last_day=39, accept=True).to_dict()["rates"]
    assert {rate["baseline_days"] for rate in rates} == {28}


@pytest.mark.usefixtures("steady_month")
def test_a_collapse_is_detected_while_a_baseline_is_relearned(history):
    assert watch(make_days(30, 44, lost=12), history=history, last_day=43).alarms
    watch(history=history, last_day=43, accept=True)
    broken = make_days(45, 46).with_columns(verdict=pl.lit("spam"))
    found = watch([make_days(44, 45, lost=12), broken], history=history, last_day=45)
    assert ("fpr", format_day(45)) in list_alarms(found)


@pytest.mark.usefixtures("steady_month")
def test_an_accepted_collapse_raises_no_further_alarm(history):
    silent = make_days(30, 36).with_columns(verdict=pl.lit(None, pl.String))
    first_three = silent.filter(pl.col("date") < format_day(33))
    assert watch(first_three, history=history, last_day=32).alarms
    watch(history=history, last_day=32, accept=True)
    assert watch(silent, history=history, last_day=35).alarms == []


@pytest.mark.parametrize("form", ["{}", "m{}@example.org"])
def test_ids_that_start_afresh_each_day_are_refused_before_any_is_stored(history, form):
    def day(number, size):
        return {
            "id": [form.format(n) for n in range(size)],
            "date": [format_day(number)] * size,
            "verdict": ["ham"] * size,
        }

    with pytest.raises(ff.InputError, match="afresh"):
        watch([day(0, 10), day(1, 10)], history=history, last_day=1)
    assert watch(day(0, 10), history=history, last_day=0).messages == 10
    with pytest.raises(ff.InputError, match="afresh"):
        watch(day(1, 1000), history=history, last_day=1)
    assert watch(history=history, last_day=1).messages == 10


def test_two_histories_share_no_series(tmp_path):
    series = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        found = watch(make_days(0, 2), history=tmp_path / name / "history.db", last_day=1)
        found.save(tmp_path / "f.prom")
        families = text_string_to_metric_families((tmp_path / "f.prom").read_text())
        series += [(s.name, *s.labels.items()) for family in families for s in family.samples]
    assert len(set(series)) == len(series) > 6


@pytest.mark.parametrize(("bad_days", "alarms"), [(1, False), (3, True)])
def test_one_raised_day_is_no_drift_but_three_are(tmp_path, bad_days, alarms):
    lost = [10] * (40 - bad_days) + [30] * bad_days
    days = [str(date(2026, 3, 1) + timedelta(n)) for n in range(40)]
    verdict = [v for fp in lost for v in ["spam"] * fp + ["ham"] * (1000 - fp)]
    table = pl.DataFrame({"date": np.repeat(days, 1000), "truth": "ham", "verdict": verdict})
    found = ff.watch(table.with_row_index("id"), history=tmp_path / "mail.db", until=days[-1])
    assert bool(found.alarms) == alarms
