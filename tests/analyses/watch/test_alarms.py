"""Alarms with no labels, on simulated traffic whose faults are known."""

import shutil
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from pathlib import Path

import polars as pl
import pytest

import fourfold as ff
from fourfold.analyses.watch import assessing
from simulations import monitoring
from simulations.traffic import HARMLESS, Traffic
from tests.mail_server import logged, write_log
from tests.support import codes, read_csv


@pytest.fixture(scope="module")
def steady_weeks(tmp_path_factory):
    traffic, path = Traffic(800, 5, holidays_a_year=0), tmp_path_factory.mktemp("watch") / "mail.db"
    assert monitoring.add_days(path, [traffic.make_day() for _ in range(35)]).alarms == []
    return traffic, path


@pytest.fixture
def server(steady_weeks, tmp_path):
    """Gives a function that adds days with a change, and returns what `watch` says.

    The rows that it added last are kept as its attribute `days`.
    """
    traffic, history = deepcopy(steady_weeks[0]), shutil.copy(steady_weeks[1], tmp_path / "mail.db")

    def add(change="", days=1, edit=lambda rows: rows, **options):
        add.days = [edit(traffic.make_day(change)) for _ in range(days)]
        return monitoring.add_days(history, add.days, **options)

    return add


@pytest.mark.parametrize(
    ("outage", "measure", "cause"),
    [
        ("rule hits all", "rule_everywhere", '"RBL_EXAMPLE"'),
        ("Bayes is lost", "rule_gone", '"BAYES_HAM"'),
        ("level too low", "level", "levels"),
        ("sender blocked", "sender_blocked", '"s0.example"'),
        ("filter dies", "unscanned", "is running"),
    ],
)
def test_an_outage_alarms_on_its_first_day_and_names_what_changed(server, outage, measure, cause):
    found = server(outage)
    alarm = found.alarms[0]
    assert (alarm.measure, alarm.since, alarm.raised) == (measure, "2024-02-05", "2024-02-05")
    assert cause in found.answer
    assert "MIME_GOOD" not in found.answer
    assert alarm.messages > 0


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_raises_no_alarm(server, change):
    found = server(change, days=4)
    assert found.alarms == []
    assert ("spam-wave" in codes(found)) == (change == "fourfold wave")


def test_a_lower_level_for_rejecting_alarms(server):
    is_rejected = pl.col("score") >= 6.5
    found = server(
        edit=lambda rows: rows.with_columns(
            verdict=pl.when(is_rejected).then(pl.lit("reject")).otherwise("verdict")
        )
    )
    assert [alarm.measure for alarm in found.alarms] == ["rejected"]


def test_an_outage_is_never_learned_as_usual_until_it_is_accepted(server):
    assert server("Bayes is lost", days=40).alarms[0].last_seen == "2024-03-15"
    assert server("Bayes is lost", accept=True).alarms == []
    assert server("Bayes is lost", days=3).alarms == []
    assert server("sender blocked").alarms[0].measure == "sender_blocked"


def test_an_outage_that_was_mended_and_accepted_alarms_again(server):
    server("Bayes is lost", days=2)
    assert server(days=2).alarms
    assert server(accept=True).alarms == []
    assert server("Bayes is lost").alarms[0].since == "2024-02-10"


def test_the_touched_messages_can_be_listed(server, cli):
    found = server("sender blocked", days=2)
    rows = pl.concat(server.days).filter(
        pl.col("verdict") != "no action", sender_domain="s0.example"
    )
    assert found.alarms[0].messages == len(rows)
    ran = cli("watch", "--history", "mail.db", "--until", "2024-02-06", "-o", "page.html")
    [command] = (line.split()[1:] for line in ran.out.splitlines() if line.startswith("fourfold"))
    assert cli(*command).code == 1
    listed = {row["id"] for row in read_csv("touched.csv") if row["measure"] == "sender_blocked"}
    assert listed == set(rows["id"])
    assert Path("touched.csv").stat().st_mode & 0o777 == 0o600
    assert 'class="lead alarm"' in Path("page.html").read_text()
    assert cli("watch", "--history", "mail.db", "--until", "2024-02-04").code == 0


def test_an_outage_at_ten_is_seen_within_six_hours():
    assert max(monitoring.count_hours_to_alarm(2000, 1).values()) <= 6


def make_days(counts, first=date(2025, 1, 6), lost=lambda _: 0):
    """Good mail, with a count for each day. `lost` gives the false positives of a day's index."""
    rows = []
    for index, count in enumerate(counts):
        day = str(first + timedelta(index))
        for n in range(count):
            rows.append((f"{day}.{n}", day, "spam" if n < lost(index) else "ham", "ham"))
    return pl.DataFrame(rows, ["id", "date", "verdict", "truth"], orient="row")


def test_much_lost_mail_alarms_at_once_and_a_little_builds_evidence(tmp_path):
    rows = make_days([200] * 31, lost=lambda day: 58 if day == 30 else 2)
    assert ff.watch(rows, history=tmp_path / "a.db", until="2025-02-05").alarms[0].measure == "fpr"
    rows = make_days([200] * 31, lost=lambda day: 15 if day == 30 else 2)
    found = ff.watch(rows, history=tmp_path / "b.db", until="2025-02-05")
    assert found.alarms == []
    assert "evidence is building" in found.answer


@pytest.mark.parametrize(
    ("counts", "quiet_days", "is_silent"),
    [
        ([100] * 14, 1, True),
        ([100] * 13, 20, False),
        ([100, 100, 100, 100, 100, 0, 0] * 3, 0, False),
        ([100, 100, 100, 100, 100, 0, 0] * 3, 1, True),
        ([100, 0, 0, 0, 0, 0, 0] * 4, 0, False),
        ([2] * 20, 2, False),
        ([2] * 20, 4, True),
        ([100] * 20 + [0] * 20 + [100] * 3, 1, True),
    ],
)
def test_silence_is_judged_against_the_usual_gaps(tmp_path, counts, quiet_days, is_silent):
    until = date(2025, 1, 6) + timedelta(len(counts) - 1 + quiet_days)
    found = ff.watch(make_days(counts), history=tmp_path / "mail.db", until=until)
    assert [alarm.measure for alarm in found.alarms] == (["silence"] if is_silent else [])


def test_silence_clears_when_mail_resumes_and_an_empty_log_is_no_error(cli):
    lines = (logged(f"m{day}x{n}", day=day) for day in range(1, 21) for n in range(60))
    watch = ("watch", "--history", "mail.db")
    assert cli(*watch, write_log(*lines), "--until", "2026-03-20").code == 0
    for text in ("", "2026-03-22 10:00:00 #1(main) <a>; main; main: rspamd is loading\n" * 3):
        ran = cli(*watch, write_log(text), "--until", "2026-03-23")
        assert ran.code == 1
        assert "no mail has come for 3 days" in ran.out
    write_log(logged("back", day=23), name="new.log")
    assert cli(*watch, "mail.log", "new.log", "--until", "2026-03-23").code == 0


@pytest.mark.parametrize(("last_hour", "is_silent"), [(10, True), (14, False)])
def test_a_live_log_that_stops_alarms_within_hours(tmp_path, monkeypatch, last_hour, is_silent):
    today = date.today()

    class Clock(datetime):
        @classmethod
        def now(cls, *_):
            return datetime.combine(today, time(15, 5))

    monkeypatch.setattr(assessing, "datetime", Clock)
    hours = [(age, hour) for age in range(20) for hour in range(24) if age or hour <= last_hour]
    rows = [
        (f"{age}.{hour}.{n}", f"{today - timedelta(age)} {hour}:{n:02}", "ham")
        for age, hour in hours
        for n in range(40)
    ]
    found = ff.watch(
        pl.DataFrame(rows, ["id", "date", "verdict"], orient="row"), history=tmp_path / "mail.db"
    )
    assert ("no mail has come for 4 hours" in found.answer) == is_silent


def test_one_forged_date_neither_stretches_the_days_nor_hides_a_silence(tmp_path):
    forged = [make_days([1], date(year, 1, 1)) for year in (1999, 2099)]
    found = ff.watch([*forged, make_days([100] * 20)], history=tmp_path / "mail.db")
    assert "from 2025-01-06 to 2025-01-25" in str(found)
    assert found.messages == 2002
    assert found.alarms[0].measure == "silence"


def test_a_sender_cannot_forge_scanner_errors(cli):
    error = "x; rspamd_redis_connected: error getting reply"
    lines = [logged(f"m{day}x{n}", day=day) for day in range(1, 12) for n in range(60)]
    forged = (
        f"2026-03-11 10:00:00 #1(normal) <a>; task; rspamd_message_parse: loaded; id: <{error}>\n"
    )
    arguments = ("--history", "mail.db", "--until", "2026-03-11", "--json")
    assert cli("watch", write_log(*lines, forged * 50), *arguments).json["alarms"] == []
    real = f"2026-03-11 10:00:00 #1(normal) <a>; {error}\n"
    for _ in range(2):  # a log that is read again adds no errors
        [alarm] = cli("watch", write_log(*lines, real * 30), *arguments).json["alarms"]
        assert (alarm["measure"], alarm["rate"]) == ("errors", 0.5)
