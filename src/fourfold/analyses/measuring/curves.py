"""Curves as arrays, from the strictest threshold to the most lenient."""

from typing import NamedTuple

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.engine.cases import EncodedSamples
from fourfold.stats.engine.figures import of_table
from fourfold.stats.proportions import Limits, clopper_pearson
from fourfold.stats.ranking import Ranking
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure
from fourfold.stats.thresholds import shortest_decimal_above
from fourfold.tally.rows import Floats, Ints

_MOST_POINTS = 600


class Curve(NamedTuple):
    """A threshold is NaN at a point that none reaches: flagging nothing, or the unscanned."""

    x: Floats
    y: Floats
    threshold: Floats


def compute_curve(result: ClassifierResult, x: str, y: str) -> Curve:
    ranking, sign = result.ranking, result.settings.sign
    tp, fp = (flagged.astype(float) for flagged in ranking.flagged)
    cells = BinaryConfusion(tp, fp, tp[-1] - tp, fp[-1] - fp)
    threshold = np.concatenate([[np.nan], ranking.steps.score * sign])
    across, up = find_measure(x).value(cells), find_measure(y).value(cells)
    defined = ~(np.isnan(across) | np.isnan(up))
    return Curve(across[defined], up[defined], threshold[defined])


def threshold_columns(ranking: Ranking, sign: int) -> dict[str, Floats]:
    thresholds, cells = ranking.sweep
    rates = {
        key: find_measure(key).value(cells) for key in ("sensitivity", "ppv", *FALSE_POSITIVE_RATES)
    }
    return {"threshold": thresholds.astype(float) * sign + 0, **cells._asdict(), **rates}


def select_curve_points(ranking: Ranking, flagged: BinaryConfusion) -> Ints:
    """A few hundred positions of a sweep, densest where errors are rare."""
    if len(flagged.tp) <= _MOST_POINTS:
        return np.arange(len(flagged.tp))
    unit = min(1, (ranking.spam.total + ranking.ham.total) / len(flagged.tp))  # for small weights
    spam, ham, each = ranking.spam.total / unit, ranking.ham.total / unit, _MOST_POINTS // 3
    wanted = (
        np.searchsorted(flagged.fp, np.geomspace(1, ham + 1, each).round() * unit) - 1,
        np.searchsorted(flagged.tp, (spam + 1 - np.geomspace(1, spam + 1, each).round()) * unit),
        np.searchsorted(flagged.tp, np.linspace(0, spam, each) * unit),
    )
    return np.unique(np.clip(np.concatenate(wanted), 0, len(flagged.tp) - 1))


def find_current_threshold(result: ClassifierResult) -> float | None:
    """The threshold in use: the one given, or one that gives the same counts as the verdicts."""
    if result.settings.threshold is not None or not result.counts:
        return result.settings.threshold
    scores, cells = result.ranking.sweep
    tp, fp = (
        np.isclose(ours[:-1], theirs, 1e-12, 0)
        for ours, theirs in ((cells.tp, result.counts.tp), (cells.fp, result.counts.fp))
    )
    same = np.flatnonzero(tp & fp)
    if not len(same):
        return None
    return shortest_decimal_above(scores[same[0] + 1], scores[same[0]]) * result.settings.sign


def has_probabilities(result: ClassifierResult) -> bool:
    sides = (result.ranking.spam.values, result.ranking.ham.values)
    return all(values[0] >= 0 and values[-1] <= 1 for values in sides if len(values))


def calibration_bins(result: ClassifierResult) -> list[tuple[float, float, float, float]]:
    """For each tenth of the probabilities: their mean, and the share of spam with its limits."""
    score, spam, ham = result.ranking.steps
    total, positive, mass = (
        np.histogram(score, 10, (0, 1), weights=weights.astype(float))[0]
        for weights in (spam + ham, spam, np.nan_to_num(score) * (spam + ham))
    )

    def limits(tenth: int, x: float, n: float) -> Limits:
        if result.tally.rows is None:
            return clopper_pearson(round(x), round(n), result.settings.level)
        # The share of spam in a bin is the precision of a filter that flags just that bin.
        cases, spam_class = result.cases, result.evaluator.table_class
        assert cases.place is not None
        truth, inside = (
            np.where(cases.truth == spam_class, 0, 1),
            np.minimum(cases.place * 10, 9) // 1 == tenth,
        )
        binned = EncodedSamples(cases.frame, 2, truth, np.where(inside, 0, 1))
        return of_table(binned, 0, find_measure("ppv").value, single=True).limits(
            result.settings.level
        )

    bins = enumerate(zip(total, positive, mass, strict=True))
    return [(m / n, x / n, *limits(tenth, x, n)) for tenth, (n, x, m) in bins if n]
