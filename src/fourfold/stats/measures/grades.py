"""Weighted kappa (Cohen, 1968) for ordinal classes, which are assumed to be evenly spaced."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fourfold.stats.engine.cases import EncodedSamples
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.measure import Measure, SampleMetric, TargetType
from fourfold.tally.rows import Floats

# the total distance over all pairs, from two margins
_ByChance = Callable[[Floats, Floats], Floats]


def _total_distance(true: Floats, given: Floats) -> Floats:
    """Sum |i - j| over all pairs, by counting the pairs that each class boundary separates."""
    true_below, given_below = true.cumsum(-1), given.cumsum(-1)
    true_above, given_above = true_below[..., -1:] - true_below, given_below[..., -1:] - given_below
    return np.asarray(np.vecdot(true_below, given_above) + np.vecdot(true_above, given_below))


def _total_squared_distance(true: Floats, given: Floats) -> Floats:
    """Sum (i - j)^2 over all pairs, from the moments of the two margins."""
    grade = np.arange(true.shape[-1])
    (n, x, xx), (m, y, yy) = ([side @ grade**p for p in range(3)] for side in (true, given))
    return np.asarray(xx * m - 2 * x * y + n * yy)


def _kappa(power: int, by_chance: _ByChance, cases: EncodedSamples) -> Statistic:
    assert cases.verdict is not None
    size, last = cases.classes + 1, cases.classes - 1
    farthest = np.maximum(np.arange(size - 1), last - np.arange(size - 1)) ** float(power)
    steps = np.abs(cases.truth - cases.verdict) ** float(power)
    distance = np.where(cases.verdict == cases.classes, farthest[cases.truth], steps)
    observed = cases.frame.summed(np.minimum(cases.verdict, 0), 1, distance)

    def value(m: Floats) -> Floats:
        true, given, unpredicted = m[..., : size - 1], m[..., size:-2], m[..., -2]
        expected = by_chance(true, given) + unpredicted * (true @ farthest)
        is_defined = expected > 1e-12 * true.sum(-1) ** 2
        return np.asarray(1 - m[..., -1] * true.sum(-1) / np.where(is_defined, expected, np.nan))

    outcomes = np.zeros((4, 2 * size + 1))
    for added, (truth, verdict) in zip(
        outcomes, ((0, last), (last, 0), (0, 0), (last, last)), strict=True
    ):
        added[[truth, size + verdict, -1]] = 1, 1, abs(truth - verdict) ** power
    masses = np.hstack([cases.margins[:, size:], observed])
    return Statistic(cases.frame, masses, value, cases.with_unseen_unit(outcomes))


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
        items=SampleMetric(TargetType.GRADES, partial(_kappa, power, by_chance)),
    )
    for name, aliases, distance, power, by_chance in (
        ("linear", (), "distance", 1, _total_distance),
        ("quadratic", ("qwk",), "squared distance", 2, _total_squared_distance),
    )
)
