"""ROC, precision-recall and calibration curves as arrays, strictest threshold first."""

from typing import NamedTuple

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.tables import BinaryTable
from fourfold.stats.proportions import Limits, clopper_pearson
from fourfold.stats.ranking import Ranking
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure
from fourfold.stats.thresholds import shortest_decimal_above
from fourfold.tally.rows import Floats, Ints

_MAX_POINTS = 600


class Curve(NamedTuple):
    """Points on a curve. `threshold` is NaN where no threshold applies, as for unscanned mail."""

    x: Floats
    y: Floats
    threshold: Floats


def compute_curve(result: ClassifierResult, x: str, y: str) -> Curve:
    """Return metric `y` against metric `x` at every threshold where both are defined."""
    ranking, sign = result.ranking, result.settings.sign
    tp, fp = (flagged.astype(float) for flagged in ranking.flagged)
    cells = BinaryConfusion(tp, fp, tp[-1] - tp, fp[-1] - fp)
    threshold = np.concatenate([[np.nan], ranking.steps.score * sign])
    x_values, y_values = find_measure(x).value(cells), find_measure(y).value(cells)
    defined = ~(np.isnan(x_values) | np.isnan(y_values))
    if not defined.any():
        absent = result.words.negative if ranking.spam.total else result.words.positive
        cause = f"there is no curve, because the truths hold no {absent}"
        raise InputError(cause, "Give items of both classes.")
    return Curve(x_values[defined], y_values[defined], threshold[defined])


def threshold_columns(ranking: Ranking, sign: int) -> dict[str, Floats]:
    """Return the columns of a table of the counts and rates at every threshold."""
    thresholds, cells = ranking.sweep
    rates = {
        key: find_measure(key).value(cells) for key in ("sensitivity", "ppv", *FALSE_POSITIVE_RATES)
    }
    return {"threshold": thresholds.astype(float) * sign + 0, **cells._asdict(), **rates}


def select_curve_points(ranking: Ranking, flagged: BinaryConfusion) -> Ints:
    """Return the indices of a few hundred points to plot, densest where errors are rare."""
    if len(flagged.tp) <= _MAX_POINTS:
        return np.arange(len(flagged.tp))
    # This is below 1 for small weights.
    unit = min(1, (ranking.spam.total + ranking.ham.total) / len(flagged.tp))
    spam, ham, n_points = ranking.spam.total / unit, ranking.ham.total / unit, _MAX_POINTS // 3
    indices = (
        np.searchsorted(flagged.fp, np.geomspace(1, ham + 1, n_points).round() * unit) - 1,
        np.searchsorted(
            flagged.tp, (spam + 1 - np.geomspace(1, spam + 1, n_points).round()) * unit
        ),
        np.searchsorted(flagged.tp, np.linspace(0, spam, n_points) * unit),
    )
    return np.unique(np.clip(np.concatenate(indices), 0, len(flagged.tp) - 1))


def find_current_threshold(result: ClassifierResult) -> float | None:
    """Return the given threshold, or else one that reproduces the verdicts' counts, or None."""
    if result.settings.threshold is not None or not result.counts:
        return result.settings.threshold
    scores, cells = result.ranking.sweep
    tp, fp = (
        np.isclose(swept[:-1], observed, 1e-12, 0)
        for swept, observed in ((cells.tp, result.counts.tp), (cells.fp, result.counts.fp))
    )
    same = np.flatnonzero(tp & fp)
    if not len(same):
        return None
    return shortest_decimal_above(scores[same[0] + 1], scores[same[0]]) * result.settings.sign


def has_probabilities(result: ClassifierResult) -> bool:
    """Return whether all scores lie between 0 and 1."""
    sides = (result.ranking.spam.values, result.ranking.ham.values)
    return all(values[0] >= 0 and values[-1] <= 1 for values in sides if len(values))


def calibration_bins(result: ClassifierResult) -> list[tuple[float, float, float, float]]:
    """Return (mean score, positive rate, lower bound, upper bound) for each non-empty bin.

    There are ten bins of equal width. The bounds are Clopper-Pearson for independent, unweighted
    rows, and the engine's otherwise.
    """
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
        assert cases.score is not None
        truth = np.where(cases.truth == spam_class, 0, 1)
        inside = np.floor(cases.score.clip(-1, 0.95) * 10) == tenth
        binned = EncodedSamples(cases.frame, 2, truth, np.where(inside, 0, 1))
        precision = BinaryTable.from_verdicts(binned, 0).make_statistic(find_measure("ppv").value)
        return precision.limits(result.settings.level)

    bins = enumerate(zip(total, positive, mass, strict=True))
    return [(m / n, x / n, *limits(tenth, x, n)) for tenth, (n, x, m) in bins if n]
