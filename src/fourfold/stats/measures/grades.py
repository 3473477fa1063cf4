"""Weighted kappa (Cohen, 1968) for ordinal classes, which are assumed to be evenly spaced."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import Scale, Statistic
from fourfold.stats.engine.tables import make_item_statistic
from fourfold.stats.measure import Measure, SampleMetric, TargetType
from fourfold.tally.rows import Floats, Ints

# From the weight of each grade, to each grade's total distance from them.
_Distances = Callable[[Floats], Floats]
_NO_DISAGREEMENT = 1e-12  # A smaller mean distance by chance is only the rounding of weights.


def _sum_distances(weights: Floats) -> Floats:
    """Sum |i - j| over j, by counting the weight beyond each boundary between two grades."""
    below, above = weights.cumsum() - weights, weights.sum() - weights.cumsum()
    return np.asarray(below.cumsum() + above[::-1].cumsum()[::-1])


def _sum_squared_distances(weights: Floats) -> Floats:
    """Sum (i - j)^2 over j, from the moments of the weights."""
    grade = np.arange(len(weights))
    total, first, second = (weights @ grade**power for power in range(3))
    return np.asarray(grade**2 * total - 2 * grade * first + second)


def _kappa(power: int, sum_distances: _Distances, cases: EncodedSamples) -> Statistic:
    assert cases.verdict is not None
    last, kept = cases.classes - 1, cases.verdict >= 0
    grade = np.arange(cases.classes)
    farthest = np.maximum(grade, last - grade) ** float(power)

    def measure_distance(truth: Ints, verdict: Ints) -> Floats:
        return np.where(verdict > last, farthest[truth], np.abs(truth - verdict) ** float(power))

    true, given = cases.margins.true[:-1], cases.margins.predicted
    from_given = sum_distances(given[:-1]) + given[-1] * farthest
    from_true = np.append(sum_distances(true), true @ farthest)
    total, by_chance = true.sum(), true @ from_given
    observed = (cases.frame.mass * kept) @ measure_distance(cases.truth, cases.verdict)
    if by_chance <= _NO_DISAGREEMENT * total**2:
        by_chance = np.nan
    disagreement = observed * total / by_chance

    def find_influence(truth: Ints, verdict: Ints) -> Floats:
        more_by_chance = disagreement * (from_given[truth] + from_true[verdict])
        more_observed = measure_distance(truth, verdict) * total + observed
        return np.asarray((more_by_chance - more_observed) / by_chance)

    # An unseen item is at either end of the scale, and is predicted at either end.
    extremes = find_influence(np.array([0, last, 0, last]), np.array([last, 0, 0, last]))
    weight = cases.frame.heaviest
    moves = np.outer(weight * total / (total + weight), extremes)
    influence = find_influence(cases.truth, cases.verdict)
    return make_item_statistic(cases, kept, float(1 - disagreement), influence, moves, Scale(-1, 1))


MEASURES = tuple(
    Measure(
        name=f"{name}_kappa",
        title=f"{name.title()} kappa",
        aliases=aliases,
        formula=f"1 - (mean {distance} from truth to verdict) / (the same by chance)",
        question=f"How far beyond chance are its grades, if an error counts by its {distance}?",
        undefined_when="every truth and every verdict is the same grade",
        bounds=(-1.0, 1.0),
        as_percent=False,
        on_request=True,
        beware="Each class is one step from the next, in the order of the labels or of their "
        "numbers: 1, 2 and 10 are evenly spaced. No verdict counts as the farthest grade.",
        items=SampleMetric(TargetType.GRADES, partial(_kappa, power, sum_distances)),
    )
    for name, aliases, distance, power, sum_distances in (
        ("linear", (), "distance", 1, _sum_distances),
        ("quadratic", ("qwk",), "squared distance", 2, _sum_squared_distances),
    )
)
