"""Faults that real filters do not produce on demand, and runs that are cut short."""

import resource
import signal
import socketserver
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread

import pytest

import fourfold as ff
from fourfold.filters.journal import Journal
from tests import daemons
from tests.support import cells, codes, mail, maildir, mbox, read_csv, status

# Scores a message by its last line, which can also tell it to misbehave.
FILTER_SCRIPT = """#!/bin/sh
last=$(tail -n 1)
echo "$last" >> calls
[ -e dead ] && exit 70
case $last in
    hang) [ -e mended ] || { sleep 600 & echo $$ $! > pids; wait; }; echo ham 0;;
    crash) kill -s SEGV $$;;
    babble) echo "what?";;
    flood) yes;;
    fail) echo 0; echo "no model" >&2; exit 1;;
    warn) echo spam 9; echo "old model" >&2; exit 1;;
    die) [ -e mended ] || touch dead; echo ham 0;;
    *) echo "$last";;
esac
"""


@pytest.fixture
def prepare_run(write, tmp_path, monkeypatch):
    """Gives a function that writes a message for each line, and returns the arguments to scan them."""
    monkeypatch.chdir(tmp_path)
    write(FILTER_SCRIPT, "filter.sh").chmod(0o755)

    def arguments(*lines):
        write(mbox(*(mail(number=n, body=f"{line}\n") for n, line in enumerate(lines))), "ham")
        scan = ["run", "--ham", "ham", "--filter", "f=command:./filter.sh"]
        return [*scan, "-o", "r.csv", "--jobs", "1"]

    return arguments


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


def children_are_gone():
    """Return whether the hanging script and its child have ended. A zombie has."""
    states = subprocess.run(
        ["ps", "-o", "stat=", "-p", Path("pids").read_text().strip()], capture_output=True
    )
    assert not states.stderr
    return not states.stdout.replace(b"Z", b"").strip()


def read_scores():
    return [row["f_score"] for row in read_csv("r.csv")]


def test_a_failed_scan_is_unscanned_with_its_reason(cli, prepare_run):
    ran = cli(
        *prepare_run("crash", "ham 1", "hang", "babble", "flood", "0/0"), "--timeout", 1, "--json"
    )
    assert ran.json["filters"]["f"]["unscanned"] == 5
    assert read_scores() == ["", "1", "", "", "", ""]
    reasons = [row["f_problem"].split(" ")[0] for row in read_csv("r.csv")]
    # The first word of each reason.
    assert reasons == ["crashed", "", "no", "unreadable", "unreadable", "the"]
    wait_until(children_are_gone)


def test_an_oversized_message_is_unscanned(cli, prepare_run, monkeypatch):
    monkeypatch.setattr("fourfold.sources.mail.contents.MOST_MESSAGE_BYTES", 500)
    cli(*prepare_run("1", "x" * 500))
    assert [row["f_problem"][:6] for row in read_csv("r.csv")] == ["", "larger"]


@pytest.mark.parametrize(
    "target",
    ["spamd:127.0.0.1:{port}", "rspamd:http://127.0.0.1:{port}", "command:absent", "bogofilter:."],
)
def test_a_filter_that_is_down_stops_the_run_before_it_starts(cli, prepare_run, target):
    cli(*prepare_run("1"), "--filter", "g=" + target.format(port=daemons.free_port())).refused(
        '"g" is not ready'
    )
    assert not any(Path(name).exists() for name in ("calls", "r.csv", "r.csv.run"))


def test_a_filter_that_dies_stops_the_run_which_can_be_resumed(cli, prepare_run):
    arguments = prepare_run("1", "die", *map(str, range(2, 40)))
    cli(*arguments).refused("is not working", "exit 70")
    assert not Path("r.csv").exists()
    cli(*arguments, "--filter", "g=command:true").refused("other filters")
    cli(*arguments, "--spam", "ham").refused("other mail")
    Path("dead").rename("mended")
    assert cli(*arguments).code == 0
    assert read_scores() == ["1", "0", *map(str, range(2, 40))]
    assert not Path("r.csv.run").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_child_and_loses_no_row(cli, prepare_run, how):
    arguments = prepare_run("1", "2", "hang", "4")
    with subprocess.Popen(
        [sys.executable, "-m", "fourfold", *arguments], stderr=subprocess.PIPE
    ) as process:
        wait_until(Path("pids").exists)
        cli(*arguments).refused("Another run")
        time.sleep(0.5)
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()
    wait_until(children_are_gone)
    Path("mended").touch()
    cli(*arguments)
    assert read_scores() == ["1", "2", "0", "4"]
    assert Path("calls").read_text().split() == ["1", "2", "hang", "hang", "4"]


@pytest.mark.parametrize(
    ("room", "messages"), [(2000, 10), (40_000, 300)], ids=["at the start", "on the way"]
)
def test_a_full_disk_loses_nothing(cli, prepare_run, room, messages):
    scores = [str(number) for number in range(messages)]
    arguments = prepare_run(*scores)
    ran = subprocess.run(
        [sys.executable, "-m", "fourfold", *arguments],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert ran.returncode == 2
    assert b"Make room" in ran.stderr
    cli(*arguments)
    assert read_scores() == scores


def test_a_journal_of_a_later_format_is_refused(cli, prepare_run):
    Path("r.csv.run").mkdir()
    with closing(sqlite3.connect("r.csv.run/journal.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    cli(*prepare_run("1")).refused("format 2")


@contextmanager
def run_faulty_server(good, bad):
    """Gives the port of a server that replies `bad` to a poisoned message, or hangs if it is empty."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(0.05)
            is_bad = b"poison" in self.request.recv(1 << 16)
            self.request.sendall(bad if is_bad else good)
            if is_bad and not bad:
                time.sleep(2)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.mark.parametrize(
    "bad", [b"", b"SPAMD/1.0 76 Bad header\r\n", b"HTTP/1.0 200 OK\r\n\r\n[1]"]
)
@pytest.mark.parametrize(
    ("kind", "good"),
    [
        ("spamd", b"SPAMD/1.1 0 EX_OK\r\nSpam: False ; 1.3 / 5.0\r\n\r\n"),
        ("rspamd", b'HTTP/1.0 200 OK\r\n\r\n{"action": "no action", "score": 1.3}'),
    ],
)
def test_a_missing_or_malformed_daemon_reply_gives_no_score(write, kind, good, bad):
    with run_faulty_server(good, bad) as port:
        ham = write(mbox(mail(), mail(body="poison\n")), "ham")
        report = ff.run(ham=ham, filter=f"f={kind}:127.0.0.1:{port}", timeout=1)
    assert report.filters["f"].unscanned == 1
    assert "scan-failed" in codes(report)


def test_every_callable_gets_the_same_clean_bytes(write):
    got = []

    def spy(message):
        got.append(message)
        return True, 2.5

    spam = write(mbox(mail(status("Yes", 9), body=">From here\n")), "spam")
    report = ff.run(spam=spam, filter={"a": spy, "b": spy})
    assert got == [mail(body="From here\n").encode()] * 2
    assert cells(report.filters["a"]) == (1, 0, 0, 0)
    assert "replayed" in codes(report)


class CountingFilter:
    """Its score is the number of messages that it was trained on."""

    seen = 0

    def __call__(self, _):
        return self.seen

    def train(self, *_):
        self.seen += 1


@pytest.mark.parametrize(
    ("how", "expected"),
    [({"train": "50%"}, [(3, 2), (4, 2)]), ({"online": True}, [(1, 0), (2, 1), (3, 2), (4, 3)])],
)
def test_training_goes_by_date_and_leaves_the_callers_filter_alone(write, tmp_path, how, expected):
    ham = write(
        mbox(*(mail(f"Date: {n} Aug 2002 10:00 +0000", number=n) for n in (3, 1, 4, 2))), "ham"
    )
    own = CountingFilter()
    ff.run(ham=ham, filter={"f": own}, output=tmp_path / "r.csv", **how)
    rows = read_csv(tmp_path / "r.csv")
    assert [(int(row["id"][1]), float(row["f_score"])) for row in rows] == expected
    assert own.seen == 0


def test_a_command_gets_no_shell(cli, prepare_run):
    arguments = prepare_run("1")
    arguments[arguments.index("--filter") + 1] = (
        "f=command:./filter.sh $(touch hacked) ; touch hacked"
    )
    assert cli(*arguments).code == 0
    assert read_scores() == ["1"]
    assert not Path("hacked").exists()


def test_a_run_resumes_after_a_mail_client_has_moved_a_message(tmp_path, monkeypatch):
    box = maildir(tmp_path / "box", *(mail(number=n, body=f"{n}\n") for n in range(6)), flags="")
    seen, record = [], Journal.record

    def score(message):
        seen.append(int(message.split()[-1]))
        return seen[-1]

    def interrupted(self, name, outcomes):
        record(self, name, dict(list(outcomes.items())[:3]))
        if len(self.outcomes(name)) >= 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "record", interrupted)
        ff.run(spam=box, filter={"f": score}, output=tmp_path / "r.csv")
    last = max(box.glob("new/*"))
    last.rename(box / "cur" / f"{last.name}:2,S")
    seen.clear()
    ff.run(spam=box, filter={"f": score}, output=tmp_path / "r.csv")
    assert len(seen) <= 3
    assert [(row["id"][1], row["f_score"][0]) for row in read_csv(tmp_path / "r.csv")] == [
        (n, n) for n in "012345"
    ]


def test_a_bare_score_with_an_error_is_a_failed_scan(cli, prepare_run):
    cli(*prepare_run("1", "fail", "warn"))
    assert read_scores() == ["1", "", "9"]
