"""The postmaster's guide, run by its own commands on the simulated server.

Each of `ROUTES` labels some of a `Server`'s mail, and returns the JSON of its report and the true
figures. The first line of its docstring is its title in the manual.
"""

import contextlib
import csv
import io
import json
import shlex
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.sample.reviewing import LabellingSession
from fourfold.cli.app import main
from fourfold.options.commands import REVIEW
from simulations.server import Server

FIGURES = ("fpr", "sensitivity", "fp", "fn")
WATCH = "watch mail.log --mailboxes vmail --history mail.db"


def run(command):
    """Run a command of fourfold in the current folder, and return its JSON."""
    out = io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        main([*shlex.split(command), "--json"])
    return json.loads(out.getvalue())


def label(server, sheet, *, only_stored=False, most=None):
    """Fill in a sheet truly, as far as row `most`, and perhaps only where there is text to read."""
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:most]:
        message = server.messages[row["id"]]
        if message.folder or not only_stored:
            row["truth"] = "spam" if message.is_spam else "ham"
    with Path(sheet).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


def _run_days(server, days):
    for _ in range(days):
        server.run_day()


def run_weeks(server, weeks, size=50, **how):
    """Each week, watch the mail and label a sample. The log is rotated in between."""
    for week in range(weeks):
        server.log.unlink(missing_ok=True)
        _run_days(server, 7)
        run(WATCH)
        run(f"sample mail.db --size {size} -o week{week}.csv")
        label(server, f"week{week}.csv", **how)
        run(f"watch --history mail.db --truth-from week{week}.csv")


def open_review(**options):
    return LabellingSession(validate_options(REVIEW, options, data=["mail.db"]))


def _answer_review(server, quits=lambda session: False):
    """Answer a review of the history truly, one key for each suspect, until the user quits."""
    session = open_review()
    while not (session.is_over or quits(session)):
        session.answer("spam" if server.messages[session.cells["id"]].is_spam else "ham")
    return session


def weekly(server):
    """50 labels a week for four weeks, into a history."""
    run_weeks(server, 4)
    return run("report mail.db"), server.true_figures()


def weekly_only_stored(server):
    """The same, skipping every message that is no longer stored."""
    run_weeks(server, 4, only_stored=True)
    return run("report mail.db"), server.true_figures()


def weekly_in_part(server):
    """The same, quitting after 30 each week, with a report on the last 17 days."""
    run_weeks(server, 4, most=30)
    since = server.today - timedelta(17)
    return run(f"report mail.db --since {since}"), server.true_figures(lambda m: m.day >= since)


def _sit_weekly(server, quits):
    for _ in range(4):
        server.log.unlink(missing_ok=True)
        _run_days(server, 7)
        run(WATCH)
        _answer_review(server, quits)
    return run("report mail.db"), server.true_figures()


def weekly_sitting(server):
    """A sitting of 20 suspects and 20 random messages each week, for four weeks."""
    return _sit_weekly(server, lambda session: False)


def weekly_sitting_in_part(server):
    """The same, quitting after 22 to 39 messages, or at the first mistake among the random ones."""
    stops = np.random.default_rng(server.seed).integers(22, 40, 4).tolist()

    def quits(session):
        if session.at <= 20:  # The suspects come first.
            return False
        last = server.messages[session.deck.deal(session.at - 1)["id"]]
        week = (server.today.toordinal() // 7) % 4
        return session.at >= stops[week] or last.is_spam != last.is_flagged

    return _sit_weekly(server, quits)


def same_mail_again(server):
    """Three samples of 100 from the same two weeks of a history, each with another focus."""
    _run_days(server, 14)
    run(WATCH)
    for number, focus in enumerate(("", "--focus lost", "--focus missed")):
        run(f"sample mail.db --size 100 {focus} -o sheet{number}.csv")
        label(server, f"sheet{number}.csv")
        run(f"watch --history mail.db --truth-from sheet{number}.csv")
    return run("report mail.db"), server.true_figures()


def log_and_mailboxes(server):
    """One sheet of 300, from two weeks' log and the mailboxes."""
    _run_days(server, 14)
    run("sample mail.log --mailboxes vmail --size 300 --focus lost -o sheet.csv")
    label(server, "sheet.csv")
    return run("report sheet.csv"), server.true_figures()


def mailboxes_alone(server):
    """One sheet of 200 from the mailboxes, against the stored mail of the days that it names."""
    _run_days(server, 14)
    run("sample --mailboxes vmail --size 200 -o sheet.csv")
    first_day = min(row["date"] for row in label(server, "sheet.csv"))
    truth = server.true_figures(lambda m: m.folder and str(m.day) >= first_day)
    return run("report sheet.csv"), truth


ROUTES = (
    weekly,
    weekly_only_stored,
    weekly_in_part,
    weekly_sitting,
    weekly_sitting_in_part,
    same_mail_again,
    log_and_mailboxes,
    mailboxes_alone,
)


def check_route(route, seed):
    """Return whether each figure's limits held the truth on one server, and the rates' widths."""
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        report, truth = route(Server(folder, seed))
    [entry] = report["filters"].values()
    figures = entry["measures"] | entry["estimated"]
    held = [
        figures[key]["low"] - 1e-9 <= truth[key] <= figures[key]["high"] + 1e-9 for key in FIGURES
    ]
    return held, [figures[key]["high"] - figures[key]["low"] for key in FIGURES[:2]]


def summarise(outcomes):
    """Return each figure's coverage, and the two rates' median widths."""
    held, widths = zip(*outcomes, strict=True)
    return np.mean(held, axis=0), np.median(widths, axis=0)
