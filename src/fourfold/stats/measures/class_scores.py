"""Measures computed from a matrix of per-class scores."""

from dataclasses import replace

import numpy as np

from fourfold.stats.calibration import CalibrationError, make_calibration_statistic
from fourfold.stats.engine.items import ClassScores, Summary
from fourfold.stats.engine.samples import ANY, EncodedSamples
from fourfold.stats.engine.statistic import UNIT_SCALE, Statistic
from fourfold.stats.engine.tables import make_item_statistic, make_mean_statistic
from fourfold.stats.measure import (
    EMPTY,
    Measure,
    Parameter,
    SampleMetric,
    TargetType,
    UndefinedMeasure,
)
from fourfold.tally.rows import Floats

CONFIDENT_ERROR_LOSS = 36.0  # This is -ln(2^-52), the loss of a near certainty that is wrong.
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
    return make_mean_statistic(cases, np.where(_scores(cases).kept, values, np.nan), worst)


def brier_statistic(cases: EncodedSamples) -> Statistic:
    """Return the multiclass Brier score (Brier, 1950), halved for two classes as is usual."""
    summary = probabilities(cases)
    scale = 1 if cases.classes > 2 else 0.5  # With two classes, only one is scored by convention.
    return _mean(cases, np.maximum(summary.squares - 2 * summary.own + 1, 0) * scale, 2 * scale)


def find_worst_log_loss(losses: Floats) -> float:
    """Return the loss to allow for in an unseen item."""
    return float(np.fmax.reduce(losses, initial=CONFIDENT_ERROR_LOSS))


def log_loss_statistic(cases: EncodedSamples) -> Statistic:
    with np.errstate(divide="ignore"):
        losses = np.abs(np.log(probabilities(cases).own, dtype=float))
    return replace(_mean(cases, losses, find_worst_log_loss(losses)), counts_errors=False)


def calibration_statistic(cases: EncodedSamples) -> CalibrationError:
    summary = probabilities(cases)
    return make_calibration_statistic(
        cases, _scores(cases).kept, summary.top, summary.is_top_right, is_top_label=True
    )


def _top_k(cases: EncodedSamples, k: float) -> Statistic:
    return _mean(cases, (_scores(cases).summary.ahead < k).astype(float), 1)


def _macro_auc(cases: EncodedSamples) -> Statistic:
    """Return the macro one-vs-rest AUC.

    An unseen item lies in the class where it matters most. At worst it scores like an item of
    another class, as a mislabelled one does, and so is ranked by chance.
    """
    scores = _scores(cases)
    areas = scores.areas
    n_classes = len(areas.columns)
    if not n_classes:
        raise UndefinedMeasure(NO_AREA)
    moves = np.full((cases.frame.n_strata, 2), np.nan)
    for stratum, truth in enumerate(cases.constraints.truth.tolist()):
        is_possible = np.ones(n_classes, bool)
        if truth != ANY and not scores.sets:
            is_possible = areas.columns == scores.column[truth]
        weight = cases.frame.heaviest[stratum]
        share = is_possible * weight / (areas.mass + weight)
        moves[stratum] = -share.max() / 2, ((1 - areas.area) * share).max()
    value, influence = float(areas.area.mean()), areas.influence / n_classes
    return make_item_statistic(cases, scores.kept, value, influence, moves / n_classes, UNIT_SCALE)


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
