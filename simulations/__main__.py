"""Print the tables of docs/methods.md: python -m simulations [clustered] [intervals] [...]

Each name is a function in `TABLES`, which prints its table and yields the targets that are missed.
The exit status is 1 if there are any.
"""

import os
import sys
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from multiprocessing import Pool

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the processes already fill the cores

import numpy as np

import fourfold as ff
from simulations import (
    claims,
    clusters,
    coverage,
    decisions,
    experiments,
    judges,
    monitoring,
    postmaster,
    rescoring,
    sheets,
    tables,
    traffic,
)
from simulations.designs import DESIGNS
from simulations.populations import POPULATIONS

# The worst of many cases reads low by chance, so any that falls short is drawn afresh, at length.
SAMPLES, MANY_SAMPLES = 100, 1000
SERVERS = 200
LEAST_COVERAGE, MOST_FALSE_CLAIMS = 0.93, 0.06
# Messages a day, and the years of such mail in which false alarms are counted.
YEARS_BY_VOLUME = {100: 30, 400: 20, 2000: 10, 100_000: 1}
# Each simulation, and its number of samples.
EXTREMES = {
    tables.proportions: None,
    tables.fourfold_table: 1000,
    tables.projected: 1000,
    tables.many_classes: 1000,
    judges.alpha: 1000,
    judges.calibration: 1000,
    sheets.sheets: 1000,
    sheets.aimed_sheets: 1000,
    sheets.tuned_sheets: 200,
}


def _print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def _get_title(simulate):
    """Return the first line of a simulation's docstring, which names its row."""
    return simulate.__doc__.splitlines()[0]


def _print_design_header(title):
    _print_row(title, *(design.__name__.replace("_", " ").capitalize() for design in DESIGNS))
    _print_row("---", *["--:"] * len(DESIGNS))


def _format_shares(*shares, digits=1):
    return " / ".join(f"{share * 100:.{digits}f}" for share in shares)


def clustered(pool):
    """Print coverage, width, false claims and power on each kind of clustered mail."""
    titles = (
        "Coverage",
        "Width: fpr / miss rate / AUC",
        "False claims",
        "Power",
        "Budget broken (given)",
    )
    _print_row("Scenario", *titles)
    _print_row("---", *["--:"] * len(titles))
    outcomes = pool.imap(partial(clusters.simulate, samples=MANY_SAMPLES), clusters.SCENARIOS)
    for name, outcome in zip(clusters.SCENARIOS, outcomes, strict=True):
        _print_row(
            name,
            _format_shares(min(outcome.coverage), min(outcome.reference_coverage)),
            " / ".join(f"{width:.2f}" for width in outcome.width[:3]),
            _format_shares(max(outcome.false_claims)),
            _format_shares(outcome.power, outcome.reference_power, digits=0),
            f"{outcome.broken_budgets * 100:.1f} ({outcome.budgets_given * 100:.0f})",
        )
        yield from (f"{name}: {target}" for target in outcome.find_shortfalls())
    print()


def _simulate_coverage(case):
    """Return one case's coverage, resampling at greater length any measure that falls short."""
    results = coverage.coverage(*case, SAMPLES)
    if short := {key for key, result in results.items() if result.coverage < 0.94}:
        results |= coverage.coverage(*case, MANY_SAMPLES, only=short, seed=1)
    return results


def intervals(pool):
    """Print each family of measures' lowest coverage and median width, under each design."""
    cases, cells = list(product(POPULATIONS, DESIGNS, coverage.SIZES)), defaultdict(list)
    for (name, design, size), results in zip(
        cases, pool.imap(_simulate_coverage, cases), strict=True
    ):
        for (key, is_paired), result in results.items():
            cells[is_paired, coverage.family(key), design].append((size, *result))
            if result.coverage < LEAST_COVERAGE:
                kind = "difference" if is_paired else "value"
                yield f"{name}, {design.__name__}, {size}: {kind} of {key}, {result.coverage:.1%}"
    _print_design_header("Metrics")
    for is_paired, family in sorted({key[:2] for key in cells}):
        columns = (np.array(cells[is_paired, family, design]).T for design in DESIGNS)
        _print_row(
            f"differences: {family}" if is_paired else family,
            *(
                f"{covered.min() * 100:.1f} ({np.nanmedian(width[size == size.max()]):.1f})"
                for size, covered, width in columns
            ),
        )
    print()


def _simulate_claim(case):
    """Return one case's false claims and power, resampling at greater length if it falls short."""
    simulate, *setting = case
    false, power = simulate(*setting, SAMPLES)
    return simulate(*setting, MANY_SAMPLES) if false > 0.05 else (false, power)


def sentences(pool):
    """Print each claim's highest rate of being false, and its mean power at the largest size."""
    _print_design_header("Claim")
    for title, (simulate, names) in claims.CLAIMS.items():
        cases = list(product([simulate], names, DESIGNS, coverage.SIZES))
        # The axes are the population, the design, the size, and false claims or power.
        rates = (
            np.reshape(pool.map(_simulate_claim, cases, 1), (len(names), len(DESIGNS), -1, 2)) * 100
        )
        false_claims, powers = rates[..., 0].max((0, 2)), rates[:, :, -1, 1].mean(0)
        _print_row(
            title,
            *(
                f"{false:.1f}" + ("" if np.isnan(power) else f" ({power:.0f})")
                for false, power in zip(false_claims, powers, strict=True)
            ),
        )
        most = 1 - LEAST_COVERAGE if simulate is claims.tuned_rates else MOST_FALSE_CLAIMS
        if false_claims.max() > most * 100:
            yield f"{title}: false claims"
    print()


def _simulate_extreme(simulate):
    return simulate(EXTREMES[simulate])


def extremes(pool):
    """Print the lowest coverage where errors are very rare, or the labels few."""
    print("| Simulation | Samples | Worst case, in percent |\n|---|--:|---|")
    for simulate, coverages in zip(EXTREMES, pool.imap(_simulate_extreme, EXTREMES), strict=True):
        worst = ", ".join(f"{key} {share * 100:.1f}" for key, share in coverages.items())
        _print_row(_get_title(simulate), str(EXTREMES[simulate] or ""), worst)


def _simulate_decision(simulate):
    return simulate(decisions.DECISIONS[simulate])


def choices(pool):
    """Print how often each decision is wrong, and its power."""
    print("| Simulation | Samples | Wrong, in percent | Power |\n|---|--:|--:|--:|")
    results = pool.imap(_simulate_decision, decisions.DECISIONS)
    for (simulate, samples), shares in zip(decisions.DECISIONS.items(), results, strict=True):
        cells = ("" if np.isnan(share) else f"{share * 100:.1f}" for share in shares)
        _print_row(_get_title(simulate), str(samples), *cells)


def recipes(pool):
    """Print false claims and power over seeds and folds, beside those of the t-test."""
    _print_row("Experiment", "False claims: fourfold / t-test", "Power: fourfold / t-test")
    _print_row("---", "--:", "--:")
    results = pool.imap(partial(experiments.simulate, samples=500), experiments.EXPERIMENTS)
    for experiment, (false, power) in zip(experiments.EXPERIMENTS, results, strict=True):
        _print_row(str(experiment), _format_shares(*false), _format_shares(*power, digits=0))
        if false[0] > MOST_FALSE_CLAIMS or power[0] < 0.8 * power[1]:
            yield str(experiment)
    print()


def cheap(pool):
    """Print coverage and width with cheap labels beside a few true ones, against ppi_py."""
    _print_row("Scenario", "Coverage: precision / recall", "ppi_py's", "Width over ppi_py's")
    _print_row("---", *["--:"] * 3)
    results = pool.imap(partial(judges.cheap_labels, samples=MANY_SAMPLES), judges.CHEAP_LABELS)
    for scenario, (covered, widths) in zip(judges.CHEAP_LABELS, results, strict=True):
        ratios = " / ".join(f"{ratio:.2f}" for ratio in widths[0] / widths[1])
        _print_row(scenario.title, *(_format_shares(*each) for each in covered), ratios)
        if covered[0].min() < LEAST_COVERAGE:
            yield scenario.title
    print()


def server(pool):
    """Print coverage and width for each way of labelling a mail server's messages."""
    _print_row("Route", "Coverage: fpr / sensitivity / lost / missed", "Width: fpr / sensitivity")
    _print_row("---", "--:", "--:")
    for route in postmaster.ROUTES:
        outcomes = pool.map(partial(postmaster.check_route, route), range(SERVERS), 1)
        held, widths = postmaster.summarise(outcomes)
        _print_row(_get_title(route), _format_shares(*held), _format_shares(*widths))
        if held.min() < LEAST_COVERAGE:
            yield f"{route.__name__}: coverage"
    print()


def _count_servers(volume):
    return 40 if volume < 10_000 else 2


def _print_first_day_alarms(pool):
    trials = [
        pool.starmap(
            monitoring.find_first_day_alarms, product([volume], range(_count_servers(volume))), 1
        )
        for volume in YEARS_BY_VOLUME
    ]
    for change in (*traffic.OUTAGES, *traffic.HARMLESS):
        shares = [np.mean([bool(alarms[change]) for alarms in runs]) for runs in trials]
        _print_row(change.capitalize(), *(f"{share:.0%}" for share in shares))
        # An outage need not show at the lowest volume.
        is_missed = min(shares[1:]) < 0.9 if change in traffic.OUTAGES else max(shares) > 0.05
        if is_missed:
            yield f"watch: {change}"


def _print_false_alarms(pool):
    per_year = [
        np.mean(pool.starmap(monitoring.count_false_alarms, product([volume], range(years)), 1))
        for volume, years in YEARS_BY_VOLUME.items()
    ]
    _print_row("False alarms a year", *(f"{count:.2f}" for count in per_year))
    if max(per_year) >= 1:
        yield "watch: false alarms"


def _print_days_to_alarm(pool, times):
    days = []
    for volume in YEARS_BY_VOLUME:
        cases = product([volume], range(min(_count_servers(volume), 20)), [times])
        days.append(np.median(pool.starmap(monitoring.count_days_to_alarm, cases, 1)))
    _print_row(f"Days to see `fpr` rise {times}-fold", *(f"{n:.0f}" for n in days))


def watching(pool):
    """Print how surely and how soon `watch` raises an alarm, and how often a false one."""
    _print_row("Messages a day", *(f"{volume:,}" for volume in YEARS_BY_VOLUME))
    _print_row("---", *["--:"] * len(YEARS_BY_VOLUME))
    yield from _print_first_day_alarms(pool)
    yield from _print_false_alarms(pool)
    for times in (6, 3):
        _print_days_to_alarm(pool, times)
    hours = pool.starmap(monitoring.count_hours_to_alarm, product([2000], range(10)), 1)
    for outage in traffic.OUTAGES:
        print(f"{outage}: hours to the alarm, sorted: {sorted(each[outage] for each in hours)}")
    hourly = pool.map(partial(monitoring.count_false_alarms, 2000, looks_by_day=True), range(4), 1)
    print(
        f"False alarms a year with {monitoring.LOOKS_A_DAY} more calls a day: {np.mean(hourly)}\n"
    )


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


TABLES = (
    clustered,
    intervals,
    sentences,
    extremes,
    choices,
    recipes,
    cheap,
    server,
    watching,
    rules,
)

if __name__ == "__main__":
    quiet = ("ignore", ff.FourfoldWarning)
    shortfalls = []
    with Pool(initializer=warnings.simplefilter, initargs=quiet) as pool:
        for table in TABLES:
            if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
                shortfalls += table(pool) or ()
    sys.exit("\n".join(["Targets missed:", *shortfalls]) if shortfalls else 0)
