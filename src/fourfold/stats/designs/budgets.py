"""Threshold selection for weighted, stratified or clustered rows."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from fourfold.stats import registry, thresholds
from fourfold.stats.cells import SEED
from fourfold.stats.engine.bounds import find_guarantee_tail
from fourfold.stats.engine.samples import EncodedSamples, rank_scores
from fourfold.stats.engine.statistic import HIGH
from fourfold.stats.engine.tables import BinaryTable
from fourfold.stats.guarantees import Budget, sample_size_to_certify
from fourfold.stats.ranking import Ranking, Steps
from fourfold.stats.thresholds import FOLDS, Merit
from fourfold.tally.rows import Floats

_MOST_TESTS = 100  # Each bound reads all rows, so a sequence tests only so many thresholds.


def _upper_limits(
    cases: EncodedSamples, positive: int, cuts: Floats, budget: Budget, level: float
) -> Iterator[float]:
    """Return, lazily, the one-sided upper bound on the budget's error rate at each cut."""
    errors = registry.find_measure(budget.errors).value
    for cut in cuts:
        rate = BinaryTable.above_cut(cases, positive, cut).make_statistic(errors)
        tail = find_guarantee_tail(level, rate.jackknife.typical_cluster)
        yield math.nan if math.isnan(rate.value) else rate.bound(HIGH, tail)


def _cuts(ranking: Ranking) -> Floats:
    """Return descending cuts, where cut i flags the top i steps of the ranking."""
    return np.append(rank_scores(ranking.steps.score, ranking.unscanned_on_top), -np.inf)


def find_guaranteed_threshold(
    cases: EncodedSamples, positive: int, ranking: Ranking, budget: Budget, level: float
) -> float | None:
    """Return a threshold whose one-sided upper bound meets the budget, or None.

    The bound is the engine's, which assumes independent sampling units and is checked by
    simulation. The budget applies per message, not per cluster or per row.
    """
    if budget.errors == "fdr":
        return _find_fdr_threshold(cases, positive, ranking, budget, level)
    cuts = _cuts(ranking)
    spam, ham = ranking.flagged

    def exceeds_budget(step: int) -> bool:
        limit = next(_upper_limits(cases, positive, cuts[step : step + 1], budget, level))
        return not limit <= budget.rate  # An undefined limit exceeds it too.

    if budget.errors == "fnr":
        allowed, steps = np.unique(spam[-1] - spam, return_index=True)
    else:  # For each number of false positives, take the lowest threshold.
        allowed = np.unique(ham)
        steps = np.searchsorted(ham, allowed, side="right") - 1
    n_passing = bisect_left(steps.tolist(), True, key=exceeds_budget)
    has_bands = np.isfinite(cases.constraints.high).any()
    if has_bands and budget.errors != "fnr" and n_passing < len(steps):
        # With score bands, the bound may have failed on entering a heavier stratum and not on the
        # next error, so the steps in between are searched too.
        last_passing = steps[n_passing - 1] if n_passing else 0
        between = range(max(last_passing, ranking.unscanned_on_top) + 1, steps[n_passing])
        if further := bisect_left(between, True, key=exceeds_budget):
            score, step = ranking.steps.score, between[further - 1]
            return thresholds.shortest_decimal_above(score[step], score[step - 1])
    if not n_passing:
        return None
    return thresholds.find_threshold_within_budget(ranking, budget, allowed[n_passing - 1])


def _find_fdr_threshold(
    cases: EncodedSamples, positive: int, ranking: Ranking, budget: Budget, level: float
) -> float | None:
    """Certify an FDR budget with the same fixed-sequence tests as for independent rows."""
    scores, cells = ranking.sweep
    heaviest = np.nanmax(
        cases.unseen_weights(positive)[1][cases.constraints.high == np.inf], initial=0
    )

    def passing(start: int, stop: int, alpha: float) -> int:
        tested = np.unique(np.linspace(start, stop - 1, _MOST_TESTS).round().astype(int))
        cuts = np.nextafter(rank_scores(scores[tested], False), -np.inf)
        limits = _upper_limits(cases, positive, cuts, budget, 1 - alpha)
        n_passed = sum(1 for _ in takewhile(lambda limit: limit <= budget.rate, limits))
        return int(tested[n_passed - 1]) - start + 1 if n_passed else 0

    least = sample_size_to_certify(budget.rate, level) * (heaviest or cases.frame.weight.min())
    at = thresholds.find_lowest_certified(
        cells.flagged, ranking.spam.total, least, 1 - level, passing
    )
    return None if at is None else float(scores[at])


def lowest_certifiable_rate(
    cases: EncodedSamples, positive: int, ranking: Ranking, budget: Budget, level: float
) -> float:
    """Return the lowest error rate that these rows could certify if they had no errors."""
    among = replace(budget, errors="fp_share") if budget.errors == "fdr" else budget
    cut = -np.inf if budget.errors == "fnr" else _cuts(ranking)[0]
    return next(_upper_limits(cases, positive, np.array([cut]), among, level))


def cross_validate_threshold(
    cases: EncodedSamples, positive: int, ranking: Ranking, merit: Merit
) -> EncodedSamples:
    """Return out-of-fold predictions at the best threshold, keeping each cluster in one fold."""
    assert cases.score is not None
    frame, is_spam, score = cases.frame, cases.truth == positive, ranking.steps.score
    ordered, random = _cuts(ranking)[:-1], np.random.default_rng(SEED)
    step = np.searchsorted(-ordered, -cases.score).clip(max=len(score) - 1)
    fold_of = random.permutation(frame.cluster.max() + 1) % FOLDS
    counted = remaining = np.where(np.isnan(cases.score), 0, frame.copies)
    flagged = np.zeros_like(remaining)
    for fold in range(FOLDS):
        unclustered = random.binomial(remaining, 1 / (FOLDS - fold))
        held_out = np.where(
            frame.cluster, remaining * (fold_of[frame.cluster] == fold), unclustered
        )
        remaining, mass = remaining - held_out, (counted - held_out) * frame.weight
        spam, ham = (np.bincount(step, mass * side, len(score)) for side in (is_spam, ~is_spam))
        threshold = thresholds.find_best_threshold(
            Steps(score, spam, ham), ranking.unscanned_on_top, merit
        )
        is_above = (score >= threshold) | (np.isnan(score) & ranking.unscanned_on_top)
        flagged += held_out * is_above[step]
    verdict, row = np.nonzero([flagged, counted - flagged])
    copies = np.where(verdict, (counted - flagged)[row], flagged[row])
    _, cluster = np.unique(np.append(frame.cluster[row], 0), return_inverse=True)
    predicted_frame = replace(
        frame,
        copies=copies,
        weight=frame.weight[row],
        stratum=frame.stratum[row],
        cluster=cluster[:-1],
        runs=frame.runs and frame.runs.take(row),
    )
    return EncodedSamples(predicted_frame, 2, np.where(is_spam[row], 0, 1), verdict)
