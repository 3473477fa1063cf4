"""Interval coverage of every measure and paired difference, by design and population."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

import fourfold as ff
from fourfold.stats.registry import find_measure
from simulations import designs, truths
from simulations.populations import population

SIZES = (300, 3000)


class Coverage(NamedTuple):
    """An interval's coverage and relative width."""

    coverage: float
    width: float  # the median, over that of 1.96 true standard deviations each way


@cache
def _truths(name):
    """Return the true values, keyed by (measure, is a paired difference)."""
    a, b = (truths.of_population(population(name), filter) for filter in (0, 1))
    values = {(key, False): a[key] for key in a}
    comparable = [key for key in a if key in b and find_measure(key).better]
    return values | {(key, True): a[key] - b[key] for key in comparable}


def coverage(name, design, size, samples, only=None, seed=0):
    """Draw samples from a population, and return the `Coverage` of each measure and difference.

    The keys, of the result and in `only`, are (measure, is a paired difference). A sample that has
    no interval counts as covered.
    """
    wanted = {case: truth for case, truth in _truths(name).items() if not only or case in only}
    paired, estimates = [key for key, is_paired in wanted if is_paired], defaultdict(list)
    for sample in designs.samples(population(name), design, size, samples, seed):
        if not any(find_measure(key).scores or "auc" in key or "top" in key for key, _ in wanted):
            sample.pop("score", None)  # to save time
        if paired:
            result = ff.compare(**sample, measure=paired, rank_by=paired[0])
            one, tests = result.filters["a"], result.pairs[0].tests
        else:
            one = ff.evaluate(**designs.of_one_filter(sample))
        for key, is_paired in wanted:
            estimate = tests[key] if is_paired else one[key]
            value = estimate.difference if is_paired else estimate.value
            estimates[key, is_paired].append((value, estimate.low, estimate.high))
    return {
        case: _summarise(np.array(estimates[case], float), truth) for case, truth in wanted.items()
    }


def _summarise(estimates, truth):
    value, low, high = estimates.T
    misses = (low > truth + 1e-12) | (high < truth - 1e-12)
    usable = np.isfinite(value) & np.isfinite(high) & np.isfinite(low)
    spread = 3.92 * value[usable].std() if usable.mean() > 0.9 else 0
    return Coverage(
        1 - misses.mean(), np.median((high - low)[usable]) / spread if spread else np.nan
    )


def family(key):
    """Return the row of the manual's table that a measure belongs to."""
    measure = find_measure(key)
    if measure.is_tpr_at_fpr:
        return "sensitivity@X"
    if measure.name in ("log_loss", "macro_auc"):
        return measure.name
    return "curves" if measure.scores and measure.scores.curve else "all others"
