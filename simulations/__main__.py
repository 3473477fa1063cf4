"""Prints the tables of docs/methods.md: python -m simulations [intervals] [sentences] [...]"""

import os
import sys
import warnings
from collections import defaultdict
from itertools import product
from multiprocessing import Pool

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the processes already fill the cores

import numpy as np

import fourfold as ff
from simulations import claims, coverage, decisions, monitoring, rescoring, sheets, tables
from simulations.designs import DESIGNS
from simulations.populations import POPULATIONS

# The worst of many cases reads low by chance, so any that falls short is drawn afresh, at length.
SAMPLES, *AGAIN = 40, 300, 1000
EXTREMES = {
    tables.proportions: None,
    tables.fourfold_table: 1000,
    tables.projected: 1000,
    tables.many_classes: 1000,
    sheets.sheets: 1000,
    sheets.aimed_sheets: 1000,
    sheets.tuned_sheets: 200,
}


def _print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def _print_design_header(title):
    _print_row(title, *(design.__name__.replace("_", " ").capitalize() for design in DESIGNS))
    _print_row("---", *["--:"] * len(DESIGNS))


def _coverage(case):
    """Return one case's coverage, resampling at greater length any measure that falls short."""
    results = coverage.coverage(*case, SAMPLES)
    for seed, samples in enumerate(AGAIN, 1):
        if short := {key for key, result in results.items() if result.coverage < 0.94}:
            results |= coverage.coverage(*case, samples, only=short, seed=seed)
    for key in results:
        if results[key].coverage < 0.94:
            print(case[0], case[1].__name__, case[2], key, results[key], file=sys.stderr)
    return results


def intervals(pool):
    cases, cells = list(product(POPULATIONS, DESIGNS, coverage.SIZES)), defaultdict(list)
    for (_, design, size), results in zip(cases, pool.imap(_coverage, cases), strict=True):
        for (key, is_paired), result in results.items():
            cells[is_paired, coverage.family(key), design].append((size, *result))
    for is_paired, title in enumerate(("One filter", "The difference of two")):
        _print_design_header(title)
        for family in dict.fromkeys(family for _, family, _ in cells):
            columns = (np.array(cells[is_paired, family, design]).T for design in DESIGNS)
            _print_row(
                family,
                *(
                    f"{covered.min() * 100:.1f} ({np.nanmedian(width[size == size.max()]):.1f})"
                    for size, covered, width in columns
                ),
            )
        print()


def _claim(case):
    simulate, *setting = case
    false, power = simulate(*setting, SAMPLES)
    for samples in AGAIN:
        if false > 0.05:
            false, power = simulate(*setting, samples)
    if false > 0.05:
        print(
            simulate.__name__, setting[0], setting[1].__name__, setting[2], false, file=sys.stderr
        )
    return false, power


def sentences(pool):
    _print_design_header("Claim")
    for title, (simulate, names) in claims.CLAIMS.items():
        cases = list(product([simulate], names, DESIGNS, coverage.SIZES))
        rates = np.reshape(pool.map(_claim, cases, 1), (len(names), len(DESIGNS), -1, 2)) * 100
        cells = zip(rates[..., 0].max((0, 2)), rates[:, :, -1, 1].mean(0), strict=True)
        _print_row(
            title,
            *(
                f"{false:.1f}" + ("" if np.isnan(power) else f" ({power:.0f})")
                for false, power in cells
            ),
        )
    print()


def _extreme(simulate):
    return simulate(EXTREMES[simulate])


def extremes(pool):
    print("| Simulation | Samples | Worst case, in percent |\n|---|--:|---|")
    for simulate, coverages in zip(EXTREMES, pool.imap(_extreme, EXTREMES), strict=True):
        worst = ", ".join(f"{key} {share * 100:.1f}" for key, share in coverages.items())
        _print_row(" ".join(simulate.__doc__.split()), str(EXTREMES[simulate] or ""), worst)


def _decision(simulate):
    return simulate(decisions.DECISIONS[simulate])


def choices(pool):
    print("| Simulation | Samples | Wrong, in percent | Power |\n|---|--:|--:|--:|")
    results = pool.imap(_decision, decisions.DECISIONS)
    for (simulate, samples), shares in zip(decisions.DECISIONS.items(), results, strict=True):
        cells = ("" if np.isnan(share) else f"{share * 100:.1f}" for share in shares)
        _print_row(simulate.__doc__, str(samples), *cells)


def watching(pool):
    rises = (f"{times}-fold" for times in monitoring.RISES)
    _print_row("Errors", "False alarm in a year", *rises, "6-fold, within 14 days")
    _print_row("---", *["--:"] * (len(monitoring.RISES) + 2))
    for cells in pool.imap(monitoring.row, monitoring.KINDS):
        _print_row(*cells)


def rules(pool):
    """Print how often the budget is broken, how often changes are advised, and the mean gain."""
    _print_design_header("Rules")
    for name in rescoring.POPULATIONS:
        cases = [(name, design, 1500 if design is DESIGNS[0] else 100) for design in DESIGNS]
        results = np.array(pool.starmap(rescoring.outcomes, cases, 1)) * 100
        _print_row(
            name,
            *(f"{broken:.1f} ({advised:.0f}, {gain:+.1f})" for broken, advised, gain in results),
        )
    gain, fpr = pool.apply(rescoring.gain_on_the_corpus, [100]) * 100
    print(f"\nOn the corpus: {gain.mean():+.1f} points, at an fpr of {fpr.mean():.2f}%")


if __name__ == "__main__":
    quiet = ("ignore", ff.FourfoldWarning)
    with Pool(initializer=warnings.simplefilter, initargs=quiet) as pool:
        for table in (intervals, sentences, extremes, choices, watching, rules):
            if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
                table(pool)
