"""Estimates that are derived from other estimates: gaps between groups, and errors per volume."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fourfold.stats.cells import Proportion
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.measure import Measure
from fourfold.stats.registry import find_measure

METHOD = "the groups' own limits, the lower one corrected for their number"


def _surely_reached(groups: Sequence[MetricEvaluator], measure: Measure, sign: int) -> float:
    """The highest of the lower limits that hold for all groups at once; with -1, mirrored."""

    def limit(evaluator: MetricEvaluator) -> float:
        estimate = evaluator.estimate(measure)
        found = estimate.low if sign > 0 else estimate.high
        return -math.inf if found is None else sign * found

    level, best = 1 - (1 - groups[0].level) / len(groups), -math.inf
    for group in sorted({id(each): each for each in groups}.values(), key=limit, reverse=True):
        if limit(group) <= best:  # a stricter limit is lower still
            break
        best = max(best, limit(replace(group, level=level)))
    return best


def estimate_group_gap(every: Sequence[MetricEvaluator], measure: Measure) -> Estimate:
    """Groups in which the measure is undefined are left out."""
    groups = [group for group in every if group.estimate(measure).value is not None]
    if len(groups) < 2:
        return Estimate(undefined_because=f"fewer than two groups have a value of {measure.key}")
    estimates = [group.estimate(measure) for group in groups]
    values = list(map(float, estimates))
    if math.isnan(value := max(values) - min(values)):
        return Estimate(undefined_because="every group's value is infinite")
    if measure.no_interval:
        return Estimate(value=value, method=estimates[0].method)
    least, most = measure.bounds
    highest = max(most if each.high is None else each.high for each in estimates)
    lowest = min(least if each.low is None else each.low for each in estimates)
    low = _surely_reached(groups, measure, 1) + _surely_reached(groups, measure, -1)
    return Estimate(
        value=value,
        low=min(low, value) if low > 0 else 0.0,
        high=max(highest - lowest, value),
        method=METHOD,
    )


_FN_SHARE = replace(
    find_measure("fp_share"), name="fn_share", cells=lambda c: Proportion(c.fn, c.total)
)


def _times(estimate: Estimate, factor: float) -> Estimate:
    value, low, high = (
        None if x is None else x * factor for x in (estimate.value, estimate.low, estimate.high)
    )
    return replace(estimate, value=value, low=low, high=high)


def estimate_errors_per_volume(volume: int, evaluator: MetricEvaluator) -> dict[str, Estimate]:
    """Without a prevalence, the share of spam is the sample's, and is uncertain too."""
    spam, found = evaluator.prevalence, {}
    for kind, key, of_all in (("fp", "fpr", find_measure("fp_share")), ("fn", "fnr", _FN_SHARE)):
        rate = evaluator.estimate(find_measure(key))
        if spam is not None:
            found[kind] = _times(rate, volume * (spam if kind == "fn" else 1 - spam))
        else:
            if rate.low is None:
                found[kind] = rate
            else:
                found[kind] = _times(evaluator.estimate(of_all), volume)
    return found
