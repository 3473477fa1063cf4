"""Measures computed from a matrix of per-class scores."""

from collections.abc import Callable

import numpy as np

from fourfold.stats.engine.cases import ANY, EncodedSamples
from fourfold.stats.engine.figures import of_mean
from fourfold.stats.engine.items import ClassScores, Summary
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.measure import (
    EMPTY,
    Measure,
    Parameter,
    SampleMetric,
    TargetType,
    UndefinedMeasure,
)
from fourfold.tally.rows import Floats

NO_AREA = "no class has both items of its own and others"


def _scores(cases: EncodedSamples) -> ClassScores:
    assert cases.scores
    return cases.scores


def probabilities(cases: EncodedSamples) -> Summary:
    """Return the per-sample summary of the scores, raising unless they are probabilities."""
    if reason := _scores(cases).why_no_probabilities:
        raise UndefinedMeasure(reason)
    return _scores(cases).summary


def _mean(cases: EncodedSamples, values: Floats, worst: float) -> Statistic:
    return of_mean(cases, np.where(_scores(cases).kept, values, np.nan), worst)


def brier_statistic(cases: EncodedSamples) -> Statistic:
    """Return the multiclass Brier score (Brier, 1950), halved for two classes as is usual."""
    summary = probabilities(cases)
    scale = 1 if cases.classes > 2 else 0.5  # With two classes, only one is scored by convention.
    return _mean(cases, np.maximum(summary.squares - 2 * summary.own + 1, 0) * scale, 2 * scale)


def make_log_loss_statistic(
    worst_loss: Callable[[Floats], float],
) -> Callable[[EncodedSamples], Statistic]:
    """Return a builder of the log loss statistic. `worst_loss` bounds an unseen sample's loss."""

    def statistic(cases: EncodedSamples) -> Statistic:
        with np.errstate(divide="ignore"):
            losses = np.abs(np.log(probabilities(cases).own, dtype=float))
        return _mean(cases, losses, worst_loss(np.array([_scores(cases).least])))

    return statistic


def decile_bins(chances: Floats) -> np.typing.NDArray[np.int64]:
    """Return each probability's bin from 0 to 9. Rounding keeps a float32 0.7 in bin 7."""
    return np.minimum((np.nan_to_num(chances) * np.float64(10)).round(6), 9).astype(np.int64)


def calibration_statistic(cases: EncodedSamples) -> Statistic:
    """Return the top-label expected calibration error (Guo et al., 2017), in ten equal bins."""
    summary, frame = probabilities(cases), cases.frame
    bins = np.where(_scores(cases).kept, decile_bins(summary.top), -1)
    gaps = frame.summed(bins, 10, np.nan_to_num(summary.is_top_right - summary.top))
    masses = np.hstack([gaps, frame.summed(np.minimum(bins, 0), 1)])
    return Statistic(frame, masses, lambda m: np.abs(m[..., :-1]).sum(-1) / m[..., -1], np.empty(0))


def _top_k(cases: EncodedSamples, k: float) -> Statistic:
    return _mean(cases, (_scores(cases).summary.ahead < k).astype(float), 1)


def _macro_auc(cases: EncodedSamples) -> Statistic:
    """Return the macro one-vs-rest AUC, linearised for the bootstrap.

    Each sample's placement among the other classes is held fixed as the weights vary.
    """
    scores = _scores(cases)
    areas, max_labels = scores.areas, scores.sets.most_wrong[0] if scores.sets else 1
    size = len(areas.columns)
    if not size:
        raise UndefinedMeasure(NO_AREA)
    kept_mass = cases.frame.summed(scores.kept - 1, 1)
    outcomes = np.zeros((len(cases.reach.truth), 2, 2 * size + 2))
    for stratum, truth in enumerate(cases.reach.truth.tolist()):
        if truth == ANY or scores.sets:
            is_possible_class = True
        else:
            is_possible_class = areas.columns == scores.column[truth]
        for wins in (0, 1):  # The pseudo-observation outranks none of the others, or all.
            influence = (wins - areas.area) / areas.mass.sum(0) * is_possible_class
            affected = np.argsort(-np.abs(influence), kind="stable")[:max_labels]
            influence_as_negative = (wins - areas.area) / areas.rest
            added = outcomes[stratum, wins]
            added[affected], added[size + affected], added[-1] = wins, 1, 1
            added[-2] = influence_as_negative[np.abs(influence_as_negative).argmax()]

    def mean(m: Floats) -> Floats:
        mean_area = (m[..., :size] / m[..., size : 2 * size]).mean(-1)
        return np.asarray(mean_area + m[..., -2] / size * total / m[..., -1])

    total, masses = kept_mass.sum(), np.hstack([areas.wins, areas.mass, areas.others, kept_mass])
    return Statistic(
        cases.frame,
        masses,
        mean,
        cases.with_unseen_unit(outcomes),
        exact=float(areas.area.mean()),
        is_signed=True,
    )


MEASURES = (
    Measure(
        name="top_k",
        title="Top-{x} accuracy",
        aliases=("top_k_accuracy",),
        parameter=Parameter("how many of the likeliest classes count", 2, is_whole=True),
        formula="share of items whose true class is among the X with the highest scores",
        question="How often is the true class among its best {x} guesses?",
        undefined_when=EMPTY,
        beware="Of classes with equal scores the later one ranks higher, as in scikit-learn.",
        items=SampleMetric(TargetType.ONE_TRUTH_SCORES, _top_k, is_share=True),
    ),
    Measure(
        name="macro_auc",
        title="Macro AUC",
        aliases=("auc_macro", "roc_auc_ovr"),
        formula="mean of each class's AUC against the rest",
        question="How well does it rank each class above the rest, on average?",
        undefined_when=NO_AREA,
        as_percent=False,
        beware="A class that the sample lacks has no AUC, and is left out and named.",
        items=SampleMetric(TargetType.CLASS_SCORES, _macro_auc),
    ),
)
