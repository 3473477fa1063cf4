"""`diff` and `tune --rules` against plain reports, and a history against a day and a table.

python -m benchmarks.changes
"""

import os
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import fourfold as ff
from benchmarks.measuring import FOURFOLD, best, once
from benchmarks.servers import write_accounts

ROWS, A_DAY, DAYS = 1_000_000, 100_000, 100


def make_results(rows, day=0, noise=0.0):
    """Return a day's table, one third spam. `noise` changes the scores of the same messages."""
    random = np.random.default_rng(day)
    truth = random.random(rows) < 1 / 3
    score = (truth * 9 + random.normal(0, 2, rows) + random.normal(0, 1, rows) * noise).round(1)
    words, number = pl.Series(["ham", "spam"]), pl.int_range(rows)
    return pl.select(
        id=pl.format("{}.{}@mail.example.org", pl.lit(day), number),
        date=pl.lit(str(date(2024, 1, 1) + timedelta(day))),
        sender_domain=pl.format("example{}.org", number % 5000),
        truth=words.gather(truth * 1),
        verdict=words.gather((score >= 5) * 1),
        score=score,
    )


def _print_row(work, seconds, against, theirs):
    print(
        f"| {work} | {seconds:.1f} | {against} | {theirs:.1f} | {seconds / theirs:.1f} |",
        flush=True,
    )


def diff(folder):
    files = folder / "old.csv", folder / "new.csv"
    make_results(ROWS).write_csv(files[0])
    make_results(ROWS, noise=0.3).sample(fraction=1, shuffle=True, seed=1).write_csv(files[1])
    reports = sum(best([*FOURFOLD, "report", file]).seconds for file in files)
    _print_row(
        "`diff` of a million rows",
        best([*FOURFOLD, "diff", *files]).seconds,
        "both reports",
        reports,
    )


def rules(folder):
    """Time `tune --rules` where each message hits about 12 of 1,000 rules, some informative."""
    random, table, file = np.random.default_rng(1), make_results(ROWS), folder / "rules.csv"
    is_spam = (table["truth"] == "spam").to_numpy()
    hit = (1000 * random.random((ROWS, 12)) ** 2).astype(int)
    hit[:, 0] = np.where(is_spam, hit[:, 0] % 20 * 2, hit[:, 0])
    names = pl.Series([f"RULE_NUMBER_{n}" for n in range(1000)])
    hits = pl.concat_str([names.gather(column) for column in hit.T], separator=" ")
    table.select("truth", "verdict", score=pl.col("score") - 3 * is_spam, rules=hits).write_csv(
        file
    )
    tuned = best([*FOURFOLD, "tune", file, "--rules", "--budget", "fpr=0.1%"])
    assert "rescore 20 rules" in tuned.output
    plain = best([*FOURFOLD, "report", file]).seconds
    work = f"`tune --rules` of a million rows and 1,000 rules, in {tuned.megabytes:,.0f} MB"
    _print_row(work, tuned.seconds, "their report", plain)


def report_on_history(folder, history):
    table = folder / "all.csv"
    with table.open("wb") as file:
        for day in range(DAYS):
            make_results(A_DAY, day).write_csv(file, include_header=not day)
    ours, theirs = (best([*FOURFOLD, "report", source]) for source in (history, table))
    assert ours.output.splitlines()[0] == theirs.output.splitlines()[0]
    work = f"`report` on a history of 10 million, in {ours.megabytes:,.0f} MB"
    against = f"the same rows as CSV, in {theirs.megabytes:,.0f} MB"
    _print_row(work, ours.seconds, against, theirs.seconds)


def watch_a_root(folder):
    root, history = folder / "vmail", folder / "root.db"
    write_accounts(root)
    command = [*FOURFOLD, "watch", "--mailboxes", root, "--history", history]
    first = once(command).seconds
    _print_row(
        "`watch` on an unchanged root of 200,000", best(command).seconds, "its first call", first
    )


def watch(folder):
    """Time adding a day to a long history and to an empty one, and a report on the former."""
    long_history, day = folder / "long.db", folder / "day.csv"
    for start in range(0, DAYS, 10):
        ff.watch(
            pl.concat(make_results(A_DAY, at) for at in range(start, start + 10)),
            history=long_history,
        )
    make_results(A_DAY, DAYS).write_csv(day)

    def adding(history):
        copy = folder / "copy.db"
        copy.unlink(missing_ok=True)
        if history:
            shutil.copy(history, copy)
            os.sync()
        until = str(date(2024, 1, 1) + timedelta(DAYS))  # or the silence since would be an alarm
        return once([*FOURFOLD, "watch", day, "--history", copy, "--until", until]).seconds

    seconds, theirs = (min(adding(history) for _ in range(3)) for history in (long_history, None))
    _print_row("`watch` adds 100,000 to 10 million", seconds, "to an empty history", theirs)
    report_on_history(folder, long_history)
    print(
        f"\nThe history takes {long_history.stat().st_size / (DAYS * A_DAY):.0f} bytes a message."
    )


if __name__ == "__main__":
    print("| Work | Seconds | Against | Seconds | Ratio |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        diff(Path(scratch))
        rules(Path(scratch))
        watch_a_root(Path(scratch))
        watch(Path(scratch))
