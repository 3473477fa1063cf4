"""Each job at a usual size and at ten times that, as whole processes.

python -m benchmarks.growth [WORD...]    # only the jobs with one of these words in their name
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import FOURFOLD, best, write_results
from benchmarks.peers import write_mbox


def _write_classes(path, classes):
    random = np.random.default_rng(1)
    truth, other = random.integers(classes, size=(2, classes * 1000))
    verdict = np.where(random.random(len(truth)) < 0.9, truth, other)
    pl.DataFrame({"truth": truth, "verdict": verdict}).write_csv(path)


def _write_continuous(path, rows):
    write_results(path, rows, decimals=12)


def _write_with_hint(path, rows):
    write_results(path, rows, decimals=12, groups=2)


def _write_two_filters(path, rows):
    write_results(path, rows, filters=("a_", "b_"))


def _write_groups(path, groups):
    write_results(path, groups * 10_000, groups=groups)


# The job, its usual size, what writes its input, and its command.
JOBS = [
    ("report, rows of one decimal", 10**7, write_results, "report {}"),
    ("report, distinct scores", 10**6, _write_continuous, "report {}"),
    ("report, distinct scores rounded", 10**6, _write_continuous, "report {} --decimals 2"),
    ("compare, rows", 10**6, _write_two_filters, "compare {}"),
    ("tune, distinct scores", 10**6, _write_continuous, "tune {} --budget fpr=0.1%"),
    ("tune by cost, distinct scores", 10**6, _write_continuous, "tune {}"),
    ("the page, distinct scores", 10**6, _write_continuous, "report {0} -o {0}.html"),
    ("`--by`, groups", 100, _write_groups, "report {} --by group --json"),
    ("classes", 1000, _write_classes, "report {} --json"),
    ("sample, distinct scores", 10**6, _write_continuous, "sample {0} --size 500 -o {0}.xlsx"),
    (
        "sample, with a hint",
        10**6,
        _write_with_hint,
        "sample {0} --size 500 --strata group -o {0}.xlsx",
    ),
    (
        "mbox, lines in each of 10,000 bodies",
        730,
        lambda p, n: write_mbox(p, 10_000, n),
        "report --ham {}",
    ),
]


def _measure(size, write, command):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "input"), size)
        return best([*FOURFOLD, *command.format(path).split()], 1 if "sample" in command else 2)


if __name__ == "__main__":
    print("| Job | Size | Seconds | at 10x | Growth | Peak MB | at 10x |\n|---|" + "--:|" * 6)
    for job, size, write, command in JOBS:
        if any(word in job for word in sys.argv[1:] or [""]):
            usual, large = (_measure(n, write, command) for n in (size, size * 10))
            times = (
                f"{usual.seconds:.2f} | {large.seconds:.2f} | {large.seconds / usual.seconds:.1f}x"
            )
            memory = f"{usual.megabytes:,.0f} | {large.megabytes:,.0f}"
            print(f"| {job} | {size:,} | {times} | {memory} |", flush=True)
