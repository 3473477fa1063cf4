"""No output replaces an input or someone's labels, and private mail stays private."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from openpyxl import Workbook

import fourfold as ff
from fourfold.sources.outputs import SHEET_FORMATS, Output
from tests.support import mbox, scanned

# Each lacks only the name of the file to write.
EXTRACT = ("extract", "--ham", "Inbox", "-o")
RUN = ("run", "--ham", "Inbox", "--filter", "f=command:echo 1", "-o")
DIFF = ("diff", "old.csv", "new.csv", "-o")
WRITING_COMMANDS = [
    ("report", "scores.csv", "-o"),
    ("report", "scores.csv", "--save-tally"),
    ("report", "scores.csv", "--thresholds"),
    EXTRACT,
    RUN,
    DIFF,
]


@pytest.fixture(autouse=True)
def input_files(cli, write):
    write(mbox(scanned(1, 1), scanned(9, 2)), "Inbox")
    write("id,truth,verdict,score\na,ham,ham,1\nb,spam,spam,9\n", "scores.csv")
    write("id,date,verdict\na,2026-01-01,ham\nb,2026-01-01,spam\n", "old.csv")
    write("id,verdict\na,spam\nb,ham\n", "new.csv")
    before = os.umask(0o022)
    yield
    os.umask(before)


def get_file_mode(name):
    return Path(name).stat().st_mode & 0o777


@pytest.mark.parametrize("call", WRITING_COMMANDS, ids=lambda call: f"{call[0]} {call[-1]}")
@pytest.mark.parametrize(
    "labels",
    [
        b"id,truth\na,ham\n",
        b"Titel\n\nID;Label\nx;spam\n",
        b"truth,id,fourfold_use\nham,a,diff only\n",
        "truth,id,fourfold_use\nham,a,diff only\n".encode("utf-16"),
        b"truth,id,fourfold_code\n,a,v1-x\n",
        b"id,truth\nm1,ham\nm2,spam,odd one\n",
        b"truth,verdict,count\nham,spam,3\n",
    ],
    ids=["labels", "untidy", "diff", "utf-16", "sample", "ragged", "typed tally"],
)
def test_no_command_replaces_a_file_of_labels(cli, write, call, labels):
    kept = write(labels, "kept.csv")
    cli(*call, kept).refused("Choose another name")
    assert kept.read_bytes() == labels


@pytest.mark.parametrize("call", WRITING_COMMANDS, ids=lambda call: f"{call[0]} {call[-1]}")
def test_each_command_replaces_its_own_output_and_keeps_its_mode(cli, call):
    assert cli(*call, "out.csv").code == 0
    assert get_file_mode("out.csv") == (0o644 if call[0] == "report" else 0o600)
    Path("out.csv").chmod(0o640)
    assert cli(*call, "out.csv").code == 0
    assert get_file_mode("out.csv") == 0o640


def test_labels_typed_into_an_extract_are_kept(cli):
    assert cli("extract", "Inbox", "-o", "x.csv").code == 0
    pl.read_csv("x.csv").with_columns(truth=pl.lit("ham")).write_csv("x.csv")
    cli("extract", "Inbox", "-o", "x.csv").refused("truths that would be lost")


def test_an_html_report_is_private_if_it_lists_mail(cli):
    for name, more in (("plain.html", ()), ("listing.html", ("--mistakes", 1))):
        cli("report", "--ham", "Inbox", *more, "-o", name)
    assert get_file_mode("plain.html") == 0o644
    assert get_file_mode("listing.html") == 0o600


def test_a_history_is_private_and_its_gauges_are_not(cli):
    cli("watch", "old.csv", "--history", "mail.db", "-o", "gauges.prom")
    assert get_file_mode("mail.db") == 0o600
    assert get_file_mode("gauges.prom") == 0o644


def test_watch_does_not_overwrite_its_ground_truth_or_history(cli, write):
    cli("watch", "old.csv", "--history", "h.json")
    labels = write("id,truth\na,ham\n", "labels.csv")
    for output in ("labels.csv", "h.json"):
        cli("watch", "--history", "h.json", "--truth-from", labels, "-o", output).refused(
            "an input"
        )
    with pytest.raises(ff.InputError, match="an input"):
        ff.watch(history="h.json", truth_from=labels).save(labels)


def test_two_outputs_cannot_share_a_name(cli):
    cli("report", "scores.csv", "-o", "o.csv", "--thresholds", "./o.csv").refused("the same file")
    assert not Path("o.csv").exists()


def test_of_two_sheets_written_to_one_name_at_once_only_one_succeeds():
    sheet = Output("sheet.csv", SHEET_FORMATS, exclusive=True)
    with pytest.raises(ff.InputError, match="meanwhile"), sheet.open() as slow:
        slow.write(b"slow")
        with sheet.open() as quick:
            quick.write(b"quick")
    assert Path("sheet.csv").read_text() == "quick"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (target := folder / "x.md").write_text("old")
    with pytest.raises(ff.InputError, match="No space"), Output(target, [".md"]).open() as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_sigterm_leaves_no_copy_of_the_mail(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "fourfold", "extract", "-", "-o", "x.csv"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        while not any(scratch.glob("fourfold-*/*")):
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert list(scratch.glob("fourfold-*")) == []


@pytest.mark.parametrize("call", [EXTRACT, RUN], ids=lambda call: call[0])
@pytest.mark.parametrize("edit", [{"truth": pl.lit("spam")}, {"comment": pl.lit("seen")}])
def test_manual_edits_to_a_results_table_are_kept(cli, call, edit):
    assert cli(*call, "x.csv").code == 0
    pl.read_csv("x.csv").with_columns(**edit).write_csv("x.csv")
    cli(*call, "x.csv").refused("truths that would be lost")


def test_a_workbook_keeps_its_other_tabs(cli):
    book = Workbook()
    book.create_sheet("labels").append(["id", "truth"])
    book.save("book.xlsx")
    cli(*DIFF, "book.xlsx").refused("other tabs")


def test_a_file_on_standard_input_is_an_input():
    command = [sys.executable, "-m", "fourfold", "watch", "-", "--history", "h.db", "-o", "old.csv"]
    with Path("old.csv").open() as given:
        done = subprocess.run(command, stdin=given, capture_output=True, text=True)
    assert "this is an input" in done.stderr


def test_a_tally_cannot_hide_that_nobody_checked_the_folders(cli, write):
    write(mbox(scanned(1, 1)), "Good")
    write(mbox(scanned(9, 2)), "Junk")
    call = "report", "--ham", "Good", "--spam", "Junk", "--save-tally", "t.csv"
    cli(*call).refused("--checked")
    assert cli(*call, "--checked").code == 0
