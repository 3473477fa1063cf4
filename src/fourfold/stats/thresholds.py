"""Threshold selection for independent rows.

Higher scores mean positive, and a score at or above the threshold is flagged. A result of None
means that no threshold meets the requirement.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

import numpy as np

from fourfold.stats.cells import SEED, BinaryConfusion
from fourfold.stats.curves import max_false_positives
from fourfold.stats.guarantees import Budget, sample_size_to_certify
from fourfold.stats.proportions import binom_cdf, max_certifiable_errors
from fourfold.stats.ranking import Ranking, Steps
from fourfold.tally.rows import Amounts, Floats, Ints
from fourfold.tally.scores import Scores
from fourfold.tally.tally import Counts

_MOST_STEPS = 200_000  # A ranking with more scores is coarsened before the best one is sought.
_GRID_POINTS = 30_000  # the most scores of each class that the coarse grid starts from
_FIRST_START = 1.5  # A share of alpha needs a larger sample: this many times the least.
FOLDS = 10  # of the cross-validation that judges a chosen threshold
# Between them, these reach every digit of the largest float and of the smallest.
_DECIMAL_DIGITS, _MOST_DECIMALS = 700, 330
Merit = Callable[[BinaryConfusion], Floats]


def _as_bfloat16(score: float) -> float:
    """Round to the nearest number with 8 significant bits, as PyTorch's bfloat16 has."""
    fraction, exponent = math.frexp(score)
    if abs(score) < 1e38:
        return math.ldexp(round(fraction * 256) / 256, exponent)
    return math.inf


def _round_to_low_precision(score: float) -> list[float]:
    """Return the score rounded to float32, float16 and bfloat16."""
    with np.errstate(over="ignore"):
        return [float(np.float32(score)), float(np.float16(score)), _as_bfloat16(score)]


def shortest_decimal_above(cut: Any, limit: Any) -> float:
    """Return the shortest decimal in (cut, limit].

    NumPy and PyTorch round a threshold to the dtype of the scores. The result therefore also stays
    above `cut` in every low-precision dtype that represents `limit` exactly.
    """
    if math.isinf(limit) or math.isinf(cut):
        return float(np.floor(limit))
    low, high = float(cut), float(limit)
    exact_dtypes = [
        at for at, rounded in enumerate(_round_to_low_precision(high)) if rounded == high
    ]
    with localcontext(prec=_DECIMAL_DIGITS, rounding=ROUND_FLOOR):
        for decimals in range(_MOST_DECIMALS):
            step = Decimal(1).scaleb(-decimals)
            start = Decimal(str(cut)).quantize(step)
            for candidate in (float(start + steps * step) for steps in range(1, 10)):
                if not low < candidate <= high:
                    break
                if all(_round_to_low_precision(candidate)[at] > low for at in exact_dtypes):
                    return candidate
    return high


def budget_sample_size(ranking: Ranking, budget: Budget) -> Any:
    """Return the denominator of the budget's error rate, or its maximum for FDR."""
    spam, ham = ranking.spam.total, ranking.ham.total
    return {"ham": ham, "spam": spam}.get(budget.among, spam + ham)


def _threshold_for_max_fp(ranking: Ranking, ham_allowed: float) -> float | None:
    sides, cut = (ranking.spam.values, ranking.ham.values), ranking.cut_within(ham_allowed)
    if cut is None:
        return float(min(values[values > -np.inf].min(initial=np.inf) for values in sides))
    if not cut < math.inf:  # No threshold lies above infinity, or above unscored rows on top.
        return None
    higher = np.concatenate([v[np.searchsorted(v, cut, side="right") :][:1] for v in sides])
    if not len(higher):
        return math.inf
    return shortest_decimal_above(higher.dtype.type(cut), higher.min())


def _threshold_for_max_fn(ranking: Ranking, misses_allowed: float) -> float | None:
    thresholds, cells = ranking.sweep
    enough = (cells.fn <= misses_allowed) & (thresholds > -np.inf)
    if not enough.any():
        return None
    return float(thresholds[np.argmax(enough)])


def find_threshold_within_budget(ranking: Ranking, budget: Budget, errors: float) -> float | None:
    """Return the threshold that makes at most `errors` errors of the kind the budget limits.

    It is the lowest such threshold for false positives, and the highest for false negatives.
    """
    if errors < 0:
        return None
    if budget.errors == "fnr":
        return _threshold_for_max_fn(ranking, errors)
    return _threshold_for_max_fp(ranking, errors)


def find_lowest_certified(
    flagged: Amounts,
    spam: float,
    least: float,
    alpha: float,
    passing: Callable[[int, int, float], int],
) -> int | None:
    """Return the index of the lowest threshold certified to meet an FDR budget, or None.

    Testing every threshold and keeping the best would inflate the type I error. This uses
    fixed-sequence testing from several starts, as in Learn then Test (Angelopoulos et al., 2021).
    One sequence starts where `spam / 2` samples are flagged, with half of `alpha`. The others share
    the rest, and each starts at half the size of the next, down to `least`, the smallest size that
    can certify the budget. A sequence stops at its first failure, or passes its share on if it
    reaches the next start.

    `flagged` is the number flagged at each threshold, and `passing(start, stop, alpha)` counts the
    consecutive thresholds that pass.
    """
    sizes = [max(spam / 2, least)]
    while sizes[0] / 2 >= _FIRST_START * least:
        sizes.insert(0, sizes[0] / 2)
    if len(sizes) > 1:
        shares = [0.5 / (len(sizes) - 1)] * (len(sizes) - 1) + [0.5]
    else:
        shares = [1.0]
    starts = np.searchsorted(flagged, sizes).tolist()
    lowest, available_alpha = None, 0.0
    for start, stop, share in zip(starts, [*starts[1:], len(flagged)], shares, strict=True):
        available_alpha += share * alpha
        n_passed = passing(start, stop, available_alpha) if start < stop else 0
        if n_passed:
            lowest = start + n_passed - 1
        if start + n_passed < stop:
            available_alpha = 0.0
    return lowest


def find_guaranteed_threshold(ranking: Ranking, budget: Budget, level: float) -> float | None:
    """Return a threshold that meets the budget in the population, with confidence `level`.

    FDR uses `find_lowest_certified`. Other rates use an order statistic, as in the Neyman-Pearson
    umbrella algorithm (Tong, Feng and Li, 2018). Future data must come from the same distribution.
    """
    if budget.errors != "fdr":
        n = budget_sample_size(ranking, budget)
        return find_threshold_within_budget(
            ranking, budget, max_certifiable_errors(n, budget.rate, level)
        )
    thresholds, cells = ranking.sweep

    def passing(start: int, stop: int, alpha: float) -> int:
        passes = binom_cdf(cells.fp[start:stop], cells.flagged[start:stop], budget.rate) <= alpha
        return len(passes) if passes.all() else int(np.argmin(passes))

    least = sample_size_to_certify(budget.rate, level)
    at = find_lowest_certified(cells.flagged, ranking.spam.total, least, 1 - level, passing)
    return None if at is None else float(thresholds[at])


def find_empirical_threshold(ranking: Ranking, budget: Budget) -> float | None:
    """Return the threshold that just meets the budget on this sample, with no guarantee."""
    if budget.errors != "fdr":
        return find_threshold_within_budget(
            ranking, budget, max_false_positives(budget_sample_size(ranking, budget), budget.rate)
        )
    thresholds, cells = ranking.sweep
    meeting = np.flatnonzero(cells.fp / cells.flagged <= budget.rate)
    return float(thresholds[meeting[-1]]) if len(meeting) else None


def find_best_threshold(steps: Steps, unscanned_on_top: bool, merit: Merit) -> float:
    """Return the threshold that maximises `merit`, placed between the two adjacent scores."""
    score, spam, ham = steps
    scored = ~np.isnan(score) & (spam + ham > 0)

    def count_flagged(counts: Amounts) -> Floats:
        always_flagged = counts[np.isnan(score)].sum() * unscanned_on_top
        return np.concatenate([[always_flagged], counts[scored]]).cumsum(dtype=float)

    tp, fp = count_flagged(spam), count_flagged(ham)
    score = score[scored]
    merits = merit(BinaryConfusion(tp, fp, spam.sum() - tp, ham.sum() - fp))
    merits = np.where(np.isnan(merits), -np.inf, merits)
    if len(score) and score[0] == math.inf:
        merits[0] = -np.inf  # A score of +inf is flagged at every threshold.
    if len(score) and score[-1] == -math.inf:
        merits[-1] = -np.inf  # A score of -inf is never flagged.
    flagged = int(np.argmax(merits))
    if flagged in (0, len(score)):
        return float(score[-1]) if flagged else math.inf
    low, high = score[flagged], score[flagged - 1]
    if math.isinf(low) or math.isinf(high):
        return shortest_decimal_above(low, high)
    return shortest_decimal_above(max(low, low / 2 + high / 2), high)


def _find_band_edges(side: Scores, grid: Floats) -> Ints:
    """Return the index at which each band of the grid starts among the scores, and their end."""
    return np.append(np.searchsorted(side.values, grid), len(side))


def _round_down(side: Scores, grid: Floats) -> Scores:
    """Return the scores with each lowered to a value of the grid, which starts below them all."""
    counts = side.between(_find_band_edges(side, grid))
    return Scores(grid[counts > 0], counts[counts > 0], side.missing)


def coarsen_far_from_best(ranking: Ranking, merit: Merit) -> Ranking:
    """Return a small ranking with the same best threshold, for a merit that dislikes errors.

    A grid divides the scores into bands. No threshold inside a band does better than flagging all
    its spam and none of its ham. Where even that is worse than some point of the grid, the band's
    scores are rounded down. The other bands keep their scores.
    """
    spam, ham = ranking.spam, ranking.ham
    if len(spam) + len(ham) <= _MOST_STEPS:
        return ranking
    samples = [side.values[:: len(side) // _GRID_POINTS + 1] for side in (spam, ham)]
    grid = np.unique(np.concatenate(samples))

    def count_flagged(side: Scores) -> Floats:
        """Return the count at each point of the grid, and above them all."""
        in_band = side.between(_find_band_edges(side, grid))
        from_top = in_band[::-1].cumsum(dtype=float)[::-1]
        always_flagged = side.missing * ranking.unscanned_on_top
        return np.asarray(np.append(from_top, 0) + always_flagged)

    def merit_at(tp: Floats, fp: Floats) -> Floats:
        return merit(BinaryConfusion(tp, fp, spam.total - tp, ham.total - fp))

    tp, fp = count_flagged(spam), count_flagged(ham)
    is_finite = np.append(np.isfinite(grid), False)
    best_on_grid = np.fmax.reduce(merit_at(tp, fp)[is_finite])
    is_kept = ~(merit_at(tp[:-1], fp[1:]) < best_on_grid)  # An undefined merit keeps its band.
    is_kept[:-1] |= is_kept[1:]  # The threshold also depends on the next score below.
    kept_scores = [
        side.values[is_kept.repeat(np.diff(_find_band_edges(side, grid)))] for side in (spam, ham)
    ]
    finer_grid = np.unique(np.concatenate([grid, *kept_scores]))
    return replace(ranking, spam=_round_down(spam, finer_grid), ham=_round_down(ham, finer_grid))


def cross_validate_threshold(ranking: Ranking, merit: Merit) -> Counts:
    """Return the pooled held-out counts from cross-validating `find_best_threshold`."""
    steps, on_top = coarsen_far_from_best(ranking, merit).steps, ranking.unscanned_on_top
    random = np.random.default_rng(SEED)
    remaining: list[Ints] = [steps.spam, steps.ham]
    tp = fp = 0
    for folds_left in range(FOLDS, 0, -1):
        spam, ham = (random.binomial(counts, 1 / folds_left) for counts in remaining)
        remaining = [remaining[0] - spam, remaining[1] - ham]
        threshold = find_best_threshold(
            Steps(steps.score, steps.spam - spam, steps.ham - ham), on_top, merit
        )
        flagged = (steps.score >= threshold) | (np.isnan(steps.score) & on_top)
        tp, fp = tp + int(spam[flagged].sum()), fp + int(ham[flagged].sum())
    return Counts(tp=tp, fp=fp, fn=ranking.spam.total - tp, tn=ranking.ham.total - fp)
