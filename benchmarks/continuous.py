"""Scores that are all distinct, as models give them: beside a peer and the floor, and in bulk.

python -m benchmarks.continuous [files] [frame] [spellings] [growth] [small] [outputs]
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import fourfold as ff
from benchmarks.measuring import FOURFOLD, best, python

WORDS = pl.Series(["ham", "spam"])
COLUMNS = ".select('truth', 'verdict', 'score').collect()"
PEER = (
    "import polars as pl, rapidstats.metrics as m; d = pl.{reader}({path!r})" + COLUMNS + "; "
    "t = d['truth'] == 'spam'; m.confusion_matrix(t, d['verdict'] == 'spam'); "
    "m.average_precision(t, d['score']); print(m.roc_auc(t, d['score']))"
)
# The least that any AUC must do: read the columns, and sort the scores.
FLOOR = (
    "import polars as pl, numpy as np; d = pl.{reader}({path!r})" + COLUMNS + "; "
    "np.sort(d['score'].to_numpy())"
)
# The work, its rows, its file, and how Polars writes and reads that.
FILES = [
    ("Parquet, 10 million rows", 10**7, "a.parquet", "write_parquet", "scan_parquet"),
    ("CSV, 10 million rows", 10**7, "a.csv", "write_csv", "scan_csv"),
    ("JSON Lines, 3 million rows", 3 * 10**6, "a.jsonl", "write_ndjson", "scan_ndjson"),
    ("CSV with quoted line breaks, 3 million rows", 3 * 10**6, "text.csv", "write_csv", "scan_csv"),
]


def make_results(rows, filters=("",), groups=0):
    """Return a table that is one third spam, with a verdict and a score for each filter."""
    random = np.random.default_rng(1)
    truth = random.random(rows) < 1 / 3
    columns = {"truth": WORDS.gather(truth * 1)}
    for name in filters:
        score = 1 / (1 + np.exp(1.5 - truth * 3 - random.normal(size=rows)))
        columns |= {f"{name}verdict": WORDS.gather((score >= 0.5) * 1), f"{name}score": score}
    return pl.DataFrame(columns | ({"group": np.arange(rows) % groups} if groups else {}))


def _print_header(*titles):
    print(f"\n| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")


def _print_row(*cells):
    shown = (f"{cell:.2f}" if isinstance(cell, float) else cell for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def _best_time(work, times=3):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(times))


def files(folder):
    """Time a report on each kind of file, beside rapidstats and the floor."""
    _print_header(
        "Work",
        "Floor, s",
        "Peer, s",
        "Screen, s",
        "Speed",
        "`--json`, s",
        "Speed",
        "MB",
        "Peer's MB",
    )
    for work, rows, name, writer, reader in FILES:
        table, path = make_results(rows), str(folder / name)
        if "text" in name:
            text = pl.format('Dear reader {},\nyou have won, "really".', pl.int_range(rows))
            table = table.with_columns(text=text)
        getattr(table, writer)(path)
        ours = best([*FOURFOLD, "report", path, "--json"], 5)
        peer, floor = (best(python(x.format(reader=reader, path=path)), 5) for x in (PEER, FLOOR))
        area = json.loads(ours.output)["filters"]["filter"]["measures"]["auc"]["value"]
        assert abs(area - float(peer.output)) < 1e-6
        screen = best([*FOURFOLD, "report", path], 5)
        seconds = [floor.seconds, peer.seconds]
        for run in (screen, ours):
            seconds += [run.seconds, peer.seconds / run.seconds]
        _print_row(work, *seconds, f"{ours.megabytes:,.0f}", f"{peer.megabytes:,.0f}")


def frame(_folder):
    """Time the AUC of a frame in memory, as one more row of the table of `files`."""
    from rapidstats.metrics import roc_auc

    table = make_results(10**7).drop("verdict")
    ours = _best_time(lambda: ff.evaluate(data=table)["auc"])
    peer = _best_time(lambda: roc_auc(table["truth"] == "spam", table["score"]))
    floor = _best_time(lambda: np.sort(table["score"].to_numpy()))
    work = "AUC of a Polars frame of 10 million rows, in the process"
    _print_row(work, floor, peer, ours, peer / ours, *[""] * 4)


def _insert(line):
    """Return a function that puts this line in the middle of a text."""

    def insert(text):
        middle = text.index(b"\n", len(text) // 2) + 1
        return text[:middle] + line + text[middle:]

    return insert


SPELLINGS = {
    "a blank last line": lambda text: text + b"\n",
    "a repeated header": _insert(b"truth,verdict,score\n"),
    "an empty row": _insert(b",,\n"),
    "one score in percent": _insert(b"ham,ham,5%\n"),
    "a blank line after each": lambda text: text.replace(b"\n", b"\n\n"),
    "a title": lambda text: b"Results\n\n" + text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "semicolons and decimal commas": lambda text: text.replace(b",", b";").replace(b".", b","),
    "a byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "tabs": lambda text: text.replace(b",", b"\t"),
    "quoted cells": lambda text: b'"' + text.replace(b",", b'","').replace(b"\n", b'"\n"')[:-1],
    "CR alone": lambda text: text.replace(b"\n", b"\r"),
}


def spellings(folder):
    """Time a report on untidy CSV files, against the same rows written cleanly."""
    _print_header("A CSV of 3 million rows with", "Seconds", "Times the clean one")
    text, path = make_results(3 * 10**6).write_csv().encode(), folder / "spelled.csv"
    path.write_bytes(text)
    clean = _time_report(path, "--json")
    for name, respell in SPELLINGS.items():
        path.write_bytes(respell(text))
        seconds = _time_report(path, "--json")
        _print_row(name, seconds, seconds / clean)


def outputs(_folder):
    """Time the largest outputs: those of many classes in many groups."""
    _print_header("A million rows", "`to_frame`, s", "JSON, s", "JSON, MB")
    random = np.random.default_rng(1)
    for classes, groups in ((1000, 1), (100, 100), (20, 1000)):
        truth, other = random.integers(classes, size=(2, 10**6))
        verdict = np.where(random.random(10**6) < 0.9, truth, other)
        by = random.integers(groups, size=10**6) if groups > 1 else None
        evaluate = partial(ff.evaluate, truth, verdict, by=by)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "a.json")
            seconds = [
                _best_time(lambda e=evaluate: e().to_frame(), 1),
                _best_time(lambda e=evaluate, p=path: e().save(p), 1),
            ]
            size = f"{path.stat().st_size / 1e6:,.0f}"
        _print_row(f"{classes:,} classes in {groups:,} groups", *seconds, size)


def _accumulate(batches):
    running = ff.Accumulator()
    for truth, score in batches:
        running.update(truth, score=score)
    return running.result()["auc"]


def _print_ratio(work, ours, other, theirs):
    _print_row(work, ours, other, theirs, ours / theirs)


def _time_report(*arguments):
    return best([*FOURFOLD, "report", *arguments]).seconds


def growth(folder):
    """Time work in many batches, groups or filters, against less of the same."""
    _print_header("Work", "Seconds", "Against", "Seconds", "Ratio")
    slices = make_results(10**7).iter_slices(10_000)
    batches = [((b["truth"] == "spam").to_numpy(), b["score"].to_numpy()) for b in slices]
    evaluations = [ff.evaluate(truth, score=score) for truth, score in batches]
    for name, work in (
        ("`sum()`", lambda n: sum(evaluations[:n])["auc"]),
        ("`Accumulator`", lambda n: _accumulate(batches[:n])),
    ):
        many, few = (_best_time(lambda n=n, work=work: work(n)) for n in (1000, 100))
        _print_ratio(f"{name} of 1,000 batches of 10,000", many, "100 batches", few)
    make_results(10**6, groups=1000).write_csv(path := folder / "groups.csv")
    for form in ([], ["--json"]):
        work = f"`{' '.join(['--by', *form])}`, 1,000 groups in a million rows"
        _print_ratio(
            work, _time_report(path, "--by", "group", *form), "no groups", _time_report(path, *form)
        )
    make_results(10**7).write_parquet(path := folder / "scores.parquet")
    cost, budget = (best([*FOURFOLD, "tune", path, *x]) for x in ([], ["--budget", "fpr=0.1%"]))
    work = f"`tune` by cost, 10 million scores, in {cost.megabytes:,.0f} MB"
    _print_ratio(work, cost.seconds, f"a budget, in {budget.megabytes:,.0f} MB", budget.seconds)
    make_results(10**6, [f"f{n}_" for n in range(30)]).write_csv(path := folder / "wide.csv")
    read = best(python(f"import polars as pl; pl.read_csv({str(path)!r})")).seconds
    _print_ratio(
        "`report` of 30 filters on a million rows", _time_report(path), "one read by Polars", read
    )


def small(folder):
    """Time very many filters or groups on few rows, as more rows of the table of `growth`."""
    make_results(100, [f"f{n}_" for n in range(100)]).write_csv(path := folder / "filters.csv")
    for flags in ([], ["--baseline", "f0"], ["--json"]):
        ours = best([*FOURFOLD, "compare", path, *flags]).seconds
        work = f"`{' '.join(['compare', *flags[:1]])}` of 100 filters on 100 rows"
        form = ["--json"] if "--json" in flags else []
        _print_ratio(work, ours, "their report", _time_report(path, *form))
    make_results(20_000, groups=10_000).write_csv(path := folder / "pairs.csv")
    ours = _time_report(path, "--by", "group", "--json")
    _print_ratio("`--by --json`, 10,000 groups of two rows", ours, "no groups", _time_report(path))


if __name__ == "__main__":
    for measure in (files, frame, spellings, growth, small, outputs):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch))
