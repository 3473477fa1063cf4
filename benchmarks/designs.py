"""A whole report on a million rows under each design, against the same rows taken as plain.

python -m benchmarks.designs
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import FOURFOLD, best, python, write_results

ROWS = 10**6
DESIGNS = {
    "plain": [],
    "a different weight for each row": ["weight"],
    "100,000 clusters": ["cluster"],
    "weights in 10 strata": ["weight", "strata"],
}
IN_PYTHON = """
import time, polars as pl, fourfold as ff
table, times = pl.read_csv({path!r}), []
columns = {{name: table[name].to_numpy() for name in ["score", *{names}]}}
truth, verdict = ((table[name] == "spam").to_numpy() for name in ("truth", "verdict"))
for _ in range(3):
    start = time.perf_counter()
    ff.evaluate(truth, verdict, **columns).to_dict()
    times.append(time.perf_counter() - start)
print(min(times))
"""


def _write(path, decimals):
    random = np.random.default_rng(2)
    pl.read_csv(write_results(path, ROWS, decimals=decimals)).with_columns(
        weight=random.uniform(1, 10, ROWS),
        cluster=random.integers(100_000, size=ROWS),
        strata=random.integers(10, size=ROWS),
    ).write_csv(path)


def _seconds(path, names):
    """Return the seconds of the command and of the library, with these columns as the design."""
    flags = [
        f"--{name}={name if name in names else ''}" for name in ("weight", "strata", "cluster")
    ]
    command = best([*FOURFOLD, "report", path, "--json", *flags]).seconds
    return np.array(
        [command, float(best(python(IN_PYTHON.format(path=path, names=names)), 1).output)]
    )


if __name__ == "__main__":
    print("| Scores | Design | The command, seconds | Ratio | From arrays, seconds | Ratio |")
    print("|---|---|--:|--:|--:|--:|")
    for scores, decimals in (("all distinct", 12), ("of one decimal", 1)):
        with tempfile.TemporaryDirectory() as folder:
            _write(path := str(Path(folder, "rows.csv")), decimals)
            times = {design: _seconds(path, names) for design, names in DESIGNS.items()}
        for design, each in times.items():
            cells = (
                f"{t:.2f} | {t / plain:.1f}" for t, plain in zip(each, times["plain"], strict=True)
            )
            print(f"| {scores} | {design} | {' | '.join(cells)} |", flush=True)
