"""Threshold-free measures of binary scores."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from fourfold.stats import auc, curves
from fourfold.stats.calibration import (
    CalibrationError,
    make_calibration_statistic,
    summarise_independent_rows,
)
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import METHOD, Statistic
from fourfold.stats.measure import (
    EMPTY,
    Measure,
    Parameter,
    SampleMetric,
    ScoreMetric,
    TargetType,
    UndefinedMeasure,
)
from fourfold.stats.measures import class_scores
from fourfold.stats.measures.composites import ONE_CLASS, UNBOUNDED
from fourfold.stats.measures.rates import NO_SPAM
from fourfold.stats.proportions import Interval, beta_quantile, tail_probability
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Amounts, Floats, Ints

DELONG = "delong"
_ENOUGH_IN_WINDOW = 30  # the fewest negatives for the partial AUC's delta method
NOT_PROBABILITIES = "a score is missing, or is not a probability of {positive} from 0 to 1"


def _require_both_classes(ranking: Ranking) -> None:
    if not (ranking.spam.total and ranking.ham.total):
        raise UndefinedMeasure(ONE_CLASS)
    if not (ranking.spam.scanned or ranking.ham.scanned):
        raise UndefinedMeasure("nothing has a score")


def _auc(ranking: Ranking, level: float, method: str) -> Interval:
    area, variance = auc.auc_and_variance(ranking)
    smaller = min(ranking.spam.total, ranking.ham.total)
    if smaller < 2:
        return Interval(area, None, None, "none: a class has only one member")
    if method == DELONG:
        return Interval(area, *auc.delong_interval(area, variance, level), DELONG)
    return Interval(
        area, *auc.padded_delong_interval(area, variance, smaller, level), "padded delong"
    )


def _require_positives(ranking: Ranking) -> None:
    if not ranking.spam.total:
        raise UndefinedMeasure(NO_SPAM)


def _standardise_partial_auc(mean_tpr: Any, fpr: float) -> Any:
    """Rescale the mean TPR up to `fpr` so that chance is 0.5 and perfect is 1 (McClish, 1989)."""
    return (1 + (mean_tpr - fpr / 2) / (1 - fpr / 2)) / 2


def _partial_auc(ranking: Ranking, level: float, _: str, fpr: float) -> Interval | None:
    if fpr * ranking.ham.total < _ENOUGH_IN_WINDOW:
        return None
    spam, ham = curves.merge_positive_runs(*ranking.corners)
    summary = partial(curves.partial_roc_area_and_variance, spam, ham, fpr)
    mean_tpr, _variance = summary((0, 0), (0, 0))
    limits = curves.padded_curve_interval(summary, level, len(spam))
    value, low, high = (_standardise_partial_auc(x, fpr) for x in (mean_tpr, *limits))
    return Interval(value, low, high, "padded delta")


def _average_precision(ranking: Ranking, level: float, _: str) -> Interval:
    summary = partial(curves.average_precision_and_variance, *ranking.corners)
    limits = curves.padded_curve_interval(summary, level, len(ranking.corners[0]))
    return Interval(float(curves.average_precision(*ranking.corners)), *limits, "padded delta")


def _tpr_at_fpr(ranking: Ranking, level: float, _: str, fpr: float) -> Interval:
    limits = curves.tpr_at_fpr_interval(ranking, fpr, level)
    return Interval(
        curves.tpr_at_fpr(ranking, fpr), *limits, "clopper-pearson, at a strict and a lax threshold"
    )


def true_class_probabilities(ranking: Ranking) -> tuple[Floats, Amounts]:
    """Return the probabilities assigned to the true class, and the count of each."""
    spam, ham = ranking.spam, ranking.ham
    probabilities = np.concatenate([spam.values.astype(float), 1 - ham.values.astype(float)])
    if spam.missing or ham.missing or not np.all((probabilities >= 0) & (probabilities <= 1)):
        raise UndefinedMeasure(NOT_PROBABILITIES)
    if not len(probabilities):
        raise UndefinedMeasure(EMPTY)
    return probabilities, np.concatenate([spam.counts, ham.counts])


def _padded_mean(losses: Floats, counts: Ints, extra: float) -> tuple[float, float]:
    """Return the mean loss and its variance, after adding one pseudo-observation `extra`."""
    losses, counts = np.append(losses, extra), np.append(counts, 1)
    n = float(counts.sum())
    mean = float(counts @ losses / n)
    return mean, float(counts @ (losses - mean) ** 2 / n**2)


def _brier(ranking: Ranking, level: float, _: str) -> Interval:
    probabilities, counts = true_class_probabilities(ranking)
    losses = (1 - probabilities) ** 2
    low = beta_quantile(*_padded_mean(losses, counts, 0), tail_probability(level))
    high = beta_quantile(*_padded_mean(losses, counts, 1), 1 - tail_probability(level))
    return Interval(float(counts @ losses / counts.sum()), low, high, "padded delta")


def _log_loss(ranking: Ranking, level: float, _: str) -> Interval:
    """Return the log loss, with padded bounds from a moment-matched Gamma distribution."""
    probabilities, counts = true_class_probabilities(ranking)
    losses = np.abs(np.log(probabilities))

    def limit(extra: float, probability: float) -> float:
        mean, variance = _padded_mean(losses, counts, extra)
        if variance == 0:
            return mean
        return float(gammaincinv(mean**2 / variance, probability) * variance / mean)

    high = limit(class_scores.find_worst_log_loss(losses), 1 - tail_probability(level))
    value = float(counts @ losses / counts.sum())
    return Interval(value, limit(0, tail_probability(level)), high, "padded gamma")


def summarise_calibration(ranking: Ranking) -> CalibrationError:
    """Return the calibration error of the scores, as if the rows were independent."""
    _, counts = true_class_probabilities(ranking)
    scores = np.concatenate([ranking.spam.values, ranking.ham.values])
    is_spam = np.arange(len(scores)) < len(ranking.spam.values)
    return summarise_independent_rows(scores.astype(float, copy=False), is_spam, counts)


def _calibration(ranking: Ranking, level: float, _: str) -> Interval:
    error = summarise_calibration(ranking)
    return Interval(error.value, *error.limits(level), METHOD)


def _calibration_of_rows(cases: EncodedSamples, positive: int) -> Statistic:
    assert cases.score is not None
    is_scored = ~np.isnan(cases.score)
    return make_calibration_statistic(cases, is_scored, cases.score, cases.truth == positive)


MEASURES = (
    Measure(
        name="auc",
        title="AUC",
        aliases=("roc_auc", "auroc"),
        formula="share of (spam, ham) pairs in which the spam scores higher; ties count half",
        question="How often does {positive} score above {negative}?",
        undefined_when=ONE_CLASS,
        as_percent=False,
        beware="Most of the area lies at false-positive rates that nobody would accept, so the "
        "filter with the higher AUC can be the worse one in use. See sensitivity@0.001.",
        scores=ScoreMetric(
            check=_require_both_classes,
            plain=_auc,
            curve=curves.roc_area,
            gradient=curves.roc_area_gradient,
            value=lambda ranking: auc.auc_and_variance(ranking)[0],
        ),
    ),
    Measure(
        name="partial_auc",
        title="Partial AUC to fpr {x}",
        aliases=("pauc",),
        parameter=Parameter("the highest fpr that counts", 0.01, is_rate=True, may_be_one=True),
        formula="area under the ROC curve up to that fpr, scaled so that chance is 0.5 (McClish)",
        question="How well does it rank where it flags at most {x} of {negative}?",
        undefined_when=ONE_CLASS,
        as_percent=False,
        beware="It is scaled like scikit-learn's max_fpr. pROC gives the raw area by default.",
        scores=ScoreMetric(
            check=_require_both_classes,
            plain=_partial_auc,
            curve=lambda spam, ham, fpr: _standardise_partial_auc(
                curves.partial_roc_area(spam, ham, fpr), fpr
            ),
            gradient=lambda spam, ham, fpr: (
                curves.partial_roc_area_gradient(spam, ham, fpr) / (2 - fpr)
            ),
        ),
    ),
    Measure(
        name="average_precision",
        title="Average precision",
        aliases=("ap", "auprc", "pr_auc"),
        formula="mean, over the spam, of the precision with the threshold at its score",
        question="How precise is it, on average, on the way to finding all {of}{positive}?",
        undefined_when=NO_SPAM,
        as_percent=False,
        beware="Chance is the share of spam, not 0.5. It is a sum of steps: trapezoids would "
        "reward ties.",
        scores=ScoreMetric(
            check=_require_positives,
            plain=_average_precision,
            curve=curves.average_precision,
            gradient=curves.average_precision_gradient,
        ),
    ),
    Measure(
        name="sensitivity",
        title="Sensitivity at fpr {x}",
        aliases=("recall", "catch_rate", "tpr"),
        parameter=Parameter("the highest fpr allowed", 0.001, is_rate=True),
        formula="the highest sensitivity of any threshold whose fpr is within the limit",
        question="How much {of}{positive} can it {stop} if it may flag {x} of {negative}?",
        undefined_when=ONE_CLASS,
        beware="The threshold is picked on this sample, and breaks the limit on new mail more "
        'often than not. "fourfold tune" gives one that keeps it.',
        scores=ScoreMetric(check=_require_both_classes, plain=_tpr_at_fpr),
    ),
    Measure(
        name="brier",
        title="Brier score",
        aliases=("brier_score",),
        formula="mean of (score - truth)^2, where the truth is 1 for spam and 0 for ham; with more "
        "than two classes, summed over them",
        bounds=(0.0, 2.0),
        question="How far are its probabilities from the truth?",
        undefined_when=NOT_PROBABILITIES,
        better="lower",
        as_percent=False,
        on_request=True,
        beware="A score from 0 to 1 need not be a probability: bogofilter's is not.",
        scores=ScoreMetric(
            check=true_class_probabilities, plain=_brier, loss=lambda c: (1 - c) ** 2
        ),
        items=SampleMetric(TargetType.ONE_TRUTH_SCORES, class_scores.brier_statistic),
    ),
    Measure(
        name="log_loss",
        title="Log loss",
        aliases=("cross_entropy",),
        formula="mean of -ln(the probability given to the true class)",
        question="How surprised is it by the truth?",
        undefined_when=NOT_PROBABILITIES,
        better="lower",
        bounds=UNBOUNDED,
        as_percent=False,
        on_request=True,
        beware="One wrong score of exactly 0 or 1 makes it infinite. scikit-learn clips such "
        "scores; fourfold does not.",
        scores=ScoreMetric(
            check=true_class_probabilities,
            plain=_log_loss,
            loss=lambda c: np.abs(np.log(c)),
            worst_loss=class_scores.find_worst_log_loss,
        ),
        items=SampleMetric(TargetType.ONE_TRUTH_SCORES, class_scores.log_loss_statistic),
    ),
    Measure(
        name="ece",
        title="Calibration error",
        aliases=("expected_calibration_error",),
        formula="in ten equal bins of the positive class's probability (or, if there is none, the "
        "highest), the gap between its mean and the share that has that class, weighted by the "
        "bins' items",
        question="How far is its confidence from how often it is right?",
        undefined_when=NOT_PROBABILITIES,
        better="lower",
        as_percent=False,
        on_request=True,
        beware="Even perfect probabilities score above 0, and more so on fewer items. The lower "
        "limit allows for that.",
        scores=ScoreMetric(
            check=true_class_probabilities,
            plain=_calibration,
            value=lambda ranking: summarise_calibration(ranking).value,
            of_rows=_calibration_of_rows,
        ),
        items=SampleMetric(TargetType.ONE_TRUTH_SCORES, class_scores.calibration_statistic),
    ),
)
