"""Estimates that are derived from other estimates: gaps between groups, and errors per volume."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fourfold.stats.cells import Proportion
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.measure import Measure
from fourfold.stats.registry import find_measure

METHOD = "the groups' own limits, the lower one corrected for their number"


def _max_simultaneous_bound(
    groups: Sequence[MetricEvaluator], measure: Measure, sign: int
) -> float:
    """Return the highest Bonferroni-corrected lower bound among the groups.

    With `sign` -1, return minus the lowest corrected upper bound instead.
    """

    def limit(evaluator: MetricEvaluator) -> float:
        estimate = evaluator.estimate(measure)
        bound = estimate.low if sign > 0 else estimate.high
        return -math.inf if bound is None else sign * bound

    level, best = 1 - (1 - groups[0].level) / len(groups), -math.inf
    distinct = {id(group): group for group in groups}.values()  # Equal groups share an evaluator.
    for group in sorted(distinct, key=limit, reverse=True):
        if limit(group) <= best:  # Correction only lowers a bound, so no later group can win.
            break
        best = max(best, limit(replace(group, level=level)))
    return best


def estimate_group_gap(every: Sequence[MetricEvaluator], measure: Measure) -> Estimate:
    """Estimate the largest difference in a measure between any two groups.

    The interval is built from the groups' intervals, with a Bonferroni correction (Dunn, 1961) for
    the lower bound. Groups in which the measure is undefined are left out.
    """
    groups = [group for group in every if group.estimate(measure).value is not None]
    if len(groups) < 2:
        return Estimate(undefined_because=f"fewer than two groups have a value of {measure.key}")
    estimates = [group.estimate(measure) for group in groups]
    values = list(map(float, estimates))
    if math.isnan(value := max(values) - min(values)):
        return Estimate(undefined_because="every group's value is infinite")
    least, most = measure.bounds
    highest = max(most if estimate.high is None else estimate.high for estimate in estimates)
    lowest = min(least if estimate.low is None else estimate.low for estimate in estimates)
    low = _max_simultaneous_bound(groups, measure, 1) + _max_simultaneous_bound(groups, measure, -1)
    return Estimate(
        value=value,
        low=min(low, value) if low > 0 else 0.0,
        high=max(highest - lowest, value),
        method=METHOD,
    )


_FN_SHARE = replace(
    find_measure("fp_share"), name="fn_share", cells=lambda c: Proportion(c.fn, c.total)
)


def _scale_estimate(estimate: Estimate, factor: float) -> Estimate:
    value, low, high = (
        None if x is None else x * factor for x in (estimate.value, estimate.low, estimate.high)
    )
    return replace(estimate, value=value, low=low, high=high)


def estimate_errors_per_volume(volume: int, evaluator: MetricEvaluator) -> dict[str, Estimate]:
    """Estimate the false positives ("fp") and false negatives ("fn") in `volume` samples.

    A given prevalence is treated as known. Otherwise the sample's is used, and the intervals
    include its uncertainty.
    """
    prevalence, errors = evaluator.prevalence, {}
    for kind, key, share_of_all in (
        ("fp", "fpr", find_measure("fp_share")),
        ("fn", "fnr", _FN_SHARE),
    ):
        rate = evaluator.estimate(find_measure(key))
        if prevalence is not None:
            errors[kind] = _scale_estimate(
                rate, volume * (prevalence if kind == "fn" else 1 - prevalence)
            )
        elif rate.low is None:
            errors[kind] = rate
        else:
            errors[kind] = _scale_estimate(evaluator.estimate(share_of_all), volume)
    return errors
