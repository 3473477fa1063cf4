"""Running one contender in a process of its own, and the data that all of them get."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numpy as np
import polars as pl

FOURFOLD = [str(Path(sys.executable).with_name("fourfold"))]


class Run(NamedTuple):
    """The wall time, peak memory and output of one process."""

    seconds: float
    megabytes: float  # the peak, less the pages of mapped files
    output: str


def _kilobytes(process_id):
    """Return the anonymous resident memory of a process and its descendants."""
    total = int(Path(f"/proc/{process_id}/status").read_text().split("RssAnon:")[1].split()[0])
    for children in Path(f"/proc/{process_id}/task").glob("*/children"):
        total += sum(map(_kilobytes, children.read_text().split()))
    return total


def once(command):
    """Run a command, and measure its time and peak memory."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def watch():
        nonlocal peak
        while process.returncode is None:
            with suppress(OSError, IndexError):
                peak = max(peak, _kilobytes(process.pid))
            time.sleep(0.03)

    Thread(target=watch, daemon=True).start()
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return Run(time.perf_counter() - start, peak / 1000, output)


def best(command, times=3):
    """Return the fastest of `times` runs, or the first if it takes 8 seconds or more."""
    runs = [once(command)]
    runs += [once(command) for _ in range(times - 1) if runs[0].seconds < 8]
    return min(runs)


def python(code):
    return [sys.executable, "-c", code]


def write_results(path, rows, *, filters=("",), decimals=1, groups=0):
    """Write a results CSV that is one third spam, a million rows at a time to bound memory."""
    random = np.random.default_rng(1)
    words = pl.Series(["ham", "spam"])
    with Path(path).open("wb") as file:
        for start in range(0, rows, 1_000_000):
            size = min(rows - start, 1_000_000)
            truth = random.random(size) < 1 / 3
            columns = {"truth": words.gather(truth.astype(int))}
            for name in filters:
                score = (truth * 9 + random.normal(0, 2, size)).round(decimals)
                columns[f"{name}verdict"] = words.gather((score >= 5).astype(int))
                columns[f"{name}score"] = score
            if groups:
                columns["group"] = random.integers(groups, size=size)
            pl.DataFrame(columns).write_csv(file, include_header=not start)
    return str(path)
