import copy
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import polars as pl
import pytest

import fourfold as ff
from fourfold.sources.history import migration, schema
from fourfold.sources.mail.stores import files
from fourfold.sources.stream import stored
from simulations import postmaster
from simulations.server import Server
from tests.mail_server import ANN, BOB, entry_of, logged, moved, moves_of, store, write_log
from tests.support import DATA, DEMO, cells, codes, flat, read_csv

WATCH = ("watch", "mail.log", "--mailboxes", "vmail", "--history", "mail.db")
RELEASED = DATA / "released"


def read_demo():
    """Return the demo's rows, spread over two weeks, since a history takes time for each day."""
    rows = pl.read_csv(DEMO, infer_schema_length=None)
    date = pl.date(2026, 3, pl.int_range(pl.len()) % 14 + 1).cast(pl.String)
    return rows.select("id", "truth", date=date, verdict="rspamd_verdict", score="rspamd_score")


def report(cli, *more):
    return entry_of(cli("report", "mail.db", *more, "--json"))


def test_the_history_keeps_what_has_expired_and_no_text(cli):
    write_log(
        logged("good1", "add header"),
        logged("spam1"),
        logged("spam2", "soft reject"),
        logged("spam3", "reject"),
    )
    rescued, reported = store("good1", "Junk"), store("spam1")
    cli(*WATCH)
    assert moves_of(report(cli)) == (0, 0)
    rescued.unlink()
    reported.unlink()
    rescued, reported = store("good1"), store("spam1", "Junk")
    write_log(logged("spam2", "add header", day=3))
    assert cli(*WATCH, "--json").json["added"] == 0
    assert moves_of(report(cli)) == (1, 1)
    rescued.rename(store("good1", "Trash"))
    reported.unlink()
    cli(*WATCH)
    entry = report(cli)
    assert moves_of(entry) == (1, 1)
    assert entry["digest"]["stored"] == 1
    assert entry["outcomes"] == {"delivered": 1, "deferred": 0, "junked": 2, "rejected": 1}
    with closing(sqlite3.connect("mail.db")) as database:
        blobs = database.execute(
            "SELECT parquet FROM mail UNION SELECT parquet FROM copies"
        ).fetchall()
    kept = "".join(pl.read_parquet(blob).write_csv() for (blob,) in blobs)
    assert "good1@x.test" in kept
    assert "Secret" not in kept
    assert "Private" not in kept
    assert Path("mail.db").stat().st_mode & 0o777 == 0o600


def test_a_move_in_a_later_log_reaches_older_mail(cli):
    cli("watch", write_log(logged("spam1")), "--history", "mail.db")
    later_log = write_log(logged("good1", day=9), moved("spam1", "INBOX", "Junk"))
    cli("watch", later_log, "--history", "mail.db")
    assert report(cli)["filing"]["by_account"] == {
        ANN: {"messages": 1, "rescued": 0, "reported": 1}
    }


def test_two_outcomes_of_one_message_survive_rotated_logs(cli):
    for _ in range(2):
        for line in (logged("news", "no action", ANN), logged("news", "add header", BOB)):
            cli("watch", write_log(line), "--history", "mail.db")
    assert report(cli)["outcomes"] == {"delivered": 1, "deferred": 0, "junked": 1, "rejected": 0}


def test_files_that_were_read_before_are_not_opened_again(cli, monkeypatch):
    for n in range(30):
        store(f"good{n}", day=1 + n % 9, action="no action")
    monkeypatch.setattr(stored, "_READ_AGAIN", 5)
    ff.watch(mailboxes="vmail", history="mail.db")
    opened, read = [], files.read_message
    monkeypatch.setattr(files, "read_message", lambda *given: opened.append(1) or read(*given))
    store("spam1", "Junk", action="no action")
    assert ff.watch(mailboxes="vmail", history="mail.db").messages == 31
    assert len(opened) == 5 + 1  # those that are always read again, and the new one
    assert report(cli)["digest"]["stored"] == 31
    ff.watch(mailboxes="vmail", history="mail.db", threshold=0.5)
    assert report(cli)["outcomes"]["junked"] == 31


def test_a_history_of_a_labelled_table_reports_as_the_table_does(cli):
    rows = read_demo()
    ff.watch(rows, history="mail.db")
    from_history, from_table = ff.evaluate(data="mail.db"), ff.evaluate(data=rows)
    assert cells(from_history) == cells(from_table)
    assert from_history["auc"].value == from_table["auc"].value
    assert from_history.outcomes == from_table.outcomes


@pytest.fixture(scope="module")
def two_weeks_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with chdir(folder):
        server = Server(".", seed=3)  # with relative paths, so that it works in a copy
        postmaster.run_weeks(server, 2)
    return folder, server


@pytest.fixture
def server(cli, two_weeks_once):
    """A server after two weeks, with its history and 50 labels each in week0.csv and week1.csv."""
    folder, original = two_weeks_once
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return copy.deepcopy(original)


def test_labels_add_up_and_nothing_is_asked_twice(cli, server):
    def width():
        recall = report(cli)["measures"]["sensitivity"]
        return recall["high"] - recall["low"]

    assert report(cli)["outcomes"] == server.count_outcomes()
    before = width()
    cli("sample", "mail.db", "--size", 200, "-o", "more.csv")
    postmaster.label(server, "more.csv")
    for _ in range(2):
        cli("watch", "--history", "mail.db", "--truth-from", "more.csv")
    ids = [row["id"] for name in ("week0", "week1", "more") for row in read_csv(f"{name}.csv")]
    assert len(set(ids)) == 300
    assert report(cli)["design"]["messages"] == 300
    assert width() < 0.75 * before
    assert cli("tune", "mail.db", "--budget", "fpr=30%").code == 0
    cli("extract", "mail.db", "-o", "all.csv")
    rows = read_csv("all.csv")
    assert len(rows) == len(server.messages)
    assert sum(bool(row["sampled_as"]) for row in rows) == 300


def test_labelling_everything_gives_the_exact_truth(cli, server):
    cli("sample", "mail.db", "--size", 5000, "-o", "rest.csv")
    postmaster.label(server, "rest.csv")
    cli("watch", "--history", "mail.db", "--truth-from", "rest.csv")
    estimated = report(cli)["estimated"]
    assert {"fp", "fn"} <= estimated.keys()
    for kind, count in estimated.items():
        assert count["low"] == count["high"] == count["value"] == server.true_figures()[kind]


def test_a_period_with_no_labels_gets_no_rate(cli, server):
    labelled, since = len(server.messages), str(server.today)
    server.run_day()
    cli(*WATCH)
    assert report(cli, "--since", since)["measures"] == {}
    result = ff.evaluate(data="mail.db")
    assert sum(cells(result)) == labelled
    assert "unsampled-mail" in codes(result)
    assert sum(result.outcomes.values()) == len(server.messages)


def test_a_sheet_from_the_log_counts_and_one_from_other_mail_gives_no_rate(cli, tmp_path):
    server = Server(tmp_path, seed=4)
    for _ in range(4):
        server.run_day()
    cli(*WATCH)

    def add_sheet(name, *inputs):
        cli("sample", *inputs, "--size", 60, "-o", name)
        postmaster.label(server, name)
        return cli("watch", "--history", "mail.db", "--truth-from", name)

    assert "other mail" in add_sheet("stored.csv", "--mailboxes", "vmail").err
    assert "fpr" not in report(cli)["measures"]
    assert "other mail" not in add_sheet("logged.csv", "mail.log", "--mailboxes", "vmail").err
    assert "fpr" in report(cli)["measures"]


def test_a_sheet_of_a_table_is_stored_with_its_weights(cli):
    rows = read_demo()
    ff.watch(rows.drop("truth"), history="mail.db")
    ff.sample(rows, size=300, output="sheet.csv")
    sheet = pl.read_csv("sheet.csv").drop("truth").join(rows.select("id", "truth"), "id")
    sheet.write_csv("filled.csv")
    ff.watch(history="mail.db", truth_from="filled.csv")
    assert cells(ff.evaluate(data="mail.db")) == pytest.approx(
        cells(ff.evaluate(data="filled.csv")), abs=4
    )


@pytest.mark.parametrize("route", [postmaster.weekly_only_stored, postmaster.log_and_mailboxes])
def test_the_printed_limits_hold_the_simulated_truth(route):
    outcomes = [postmaster.check_route(route, seed) for seed in range(3)]
    coverage, (fpr_width, _) = postmaster.summarise(outcomes)
    assert coverage.min() == 1
    assert fpr_width < 0.5


def count_format_1():
    """Count the released history's messages by truth and verdict, without fourfold."""
    with closing(sqlite3.connect(f"file:{RELEASED / 'history-1.sqlite'}?mode=ro", uri=True)) as old:
        query = "SELECT truth, flagged, count(*) FROM messages JOIN results USING (day, key) GROUP BY 1, 2"
        return {(truth, flagged): n for truth, flagged, n in old.execute(query)}


def test_a_history_of_format_1_is_read_unchanged_and_migrated_whole(cli):
    shutil.copy(RELEASED / "history-1.sqlite", "mail.db")
    counts, content = count_format_1(), Path("mail.db").read_bytes()
    expected = tuple(counts.get(cell, 0) for cell in ((1, 1), (0, 1), (1, 0), (0, 0)))
    assert cells(ff.evaluate(data="mail.db")) == expected
    assert Path("mail.db").read_bytes() == content
    assert ff.watch(history="mail.db").messages == sum(counts.values())
    assert cells(ff.evaluate(data="mail.db")) == expected
    assert Path("mail.db").read_bytes() != content


def test_a_migration_that_fails_changes_nothing(cli, monkeypatch):
    shutil.copy(RELEASED / "history-1.sqlite", "mail.db")
    content, days, write = Path("mail.db").read_bytes(), [], schema.write_day

    def fail_later(database, day, messages):
        days.append(day)
        if len(days) > 3:
            raise sqlite3.OperationalError("database or disk is full")
        write(database, day, messages)

    monkeypatch.setattr(migration.schema, "write_day", fail_later)
    cli("watch", "--history", "mail.db").refused("disk is full")
    assert Path("mail.db").read_bytes() == content


def test_samples_of_two_like_days_do_not_draw_the_same_positions(cli):
    drawn = []
    for day in (1, 2):
        rows = {
            "id": [f"{day}-{n}" for n in range(999)],
            "score": range(999),
            "date": [f"2026-03-0{day}"] * 999,
        }
        ff.watch(rows, threshold=999, history="mail.db")
        ff.sample("mail.db", since=rows["date"][0], size=20, output=f"{day}.csv")
        drawn.append({row["id"][2:] for row in read_csv(f"{day}.csv")})
    assert len(drawn[0] & drawn[1]) < 5


def test_an_older_copy_of_a_sheet_takes_back_no_label(cli, server):
    rows = pl.read_csv("week1.csv")
    rows.with_columns(truth=pl.when(pl.int_range(pl.len()) < 9).then("truth")).write_csv("old.csv")
    before = report(cli)["estimated"]
    cli("watch", "--history", "mail.db", "--truth-from", "old.csv")
    assert report(cli)["estimated"] == before


def test_an_older_log_does_not_undo_a_later_move(cli):
    cli("watch", write_log(logged("good1")), "--history", "mail.db")
    later = moved("good1", "Junk", "INBOX").replace("Mar 03", "Mar 09")
    for line, reported in (
        (moved("good1", "INBOX", "Junk"), 1),
        (later, 0),
        (moved("good1", "INBOX", "Junk"), 0),
    ):
        cli("watch", write_log(line), "--history", "mail.db")
        assert moves_of(report(cli)) == (0, reported)


def test_a_sheet_that_leaves_out_labelled_mail_decides_nothing_by_itself(cli, server):
    drawn = cli("sample", "mail.db", "--size", 200, "-o", "more.csv")
    assert "watch --history mail.db --truth-from more.csv" in flat(drawn.out)
    postmaster.label(server, "more.csv")
    ran = cli("report", "more.csv", "--require", "fpr<=90%")
    assert ran.code == 1
    assert "leaves out the mail that had a label" in flat(ran.out)
    assert cli("report", "week0.csv", "--require", "fpr<=90%").code == 0


@pytest.mark.parametrize(("day", "messages"), [(4, 1), (20, 2)])
def test_an_id_that_comes_back_weeks_later_is_another_message(cli, day, messages):
    for line in (logged("spam1"), logged("spam1", day=day)):
        cli("watch", write_log(line), "--history", "mail.db")
    assert sum(report(cli)["outcomes"].values()) == messages
