"""Choosing a threshold. Higher means spam here, and None that no threshold will do."""

import math
from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

import numpy as np

from fourfold.stats.cells import SEED, BinaryConfusion
from fourfold.stats.curves import max_false_positives
from fourfold.stats.guarantees import Budget, sample_size_to_certify
from fourfold.stats.proportions import binom_cdf, max_certifiable_errors
from fourfold.stats.ranking import Ranking, Steps
from fourfold.tally.rows import Amounts, Floats, Ints
from fourfold.tally.tally import Counts

FOLDS = 10
Merit = Callable[[BinaryConfusion], Floats]


def _as_bfloat16(score: float) -> float:
    """Round to the nearest number with 8 significant bits, as PyTorch's bfloat16 has."""
    fraction, exponent = math.frexp(score)
    if abs(score) < 1e38:
        return math.ldexp(round(fraction * 256) / 256, exponent)
    return math.inf


def _narrowed(score: float) -> list[float]:
    """Return the score as each of the narrow types in which models give scores would hold it."""
    with np.errstate(over="ignore"):
        return [float(np.float32(score)), float(np.float16(score)), _as_bfloat16(score)]


def shortest_decimal_above(cut: Any, limit: Any) -> float:
    """Return the shortest decimal in (cut, limit].

    NumPy and PyTorch round a threshold to the type of the scores. So it also stays above the cut in
    each narrow type that holds the limit exactly, and which the scores may have come in.
    """
    if math.isinf(limit) or math.isinf(cut):
        return float(np.floor(limit))
    low, high = float(cut), float(limit)
    kinds = [at for at, held in enumerate(_narrowed(high)) if held == high]
    with localcontext(prec=700, rounding=ROUND_FLOOR):
        for decimals in range(330):
            step = Decimal(1).scaleb(-decimals)
            start = Decimal(str(cut)).quantize(step)
            for found in (float(start + steps * step) for steps in range(1, 10)):
                if not low < found <= high:
                    break
                if all(_narrowed(found)[at] > low for at in kinds):
                    return found
    return high


def budget_sample_size(ranking: Ranking, budget: Budget) -> Any:
    """How many messages the budget can be checked on, at most."""
    spam, ham = ranking.spam.total, ranking.ham.total
    return {"ham": ham, "spam": spam}.get(budget.among, spam + ham)


def _flagging_few(ranking: Ranking, ham_allowed: float) -> float | None:
    sides, cut = (ranking.spam.values, ranking.ham.values), ranking.cut_within(ham_allowed)
    if cut is None:
        return float(min(values[values > -np.inf].min(initial=np.inf) for values in sides))
    if not cut < math.inf:  # nothing lies above infinity, or above the unscanned on top
        return None
    higher = np.concatenate([v[np.searchsorted(v, cut, side="right") :][:1] for v in sides])
    if not len(higher):
        return math.inf
    return shortest_decimal_above(higher.dtype.type(cut), higher.min())


def _missing_few(ranking: Ranking, misses_allowed: float) -> float | None:
    thresholds, cells = ranking.sweep
    enough = (cells.fn <= misses_allowed) & (thresholds > -np.inf)
    if not enough.any():
        return None
    return float(thresholds[np.argmax(enough)])


def find_threshold_within_budget(ranking: Ranking, budget: Budget, errors: float) -> float | None:
    if errors < 0:
        return None
    return (_missing_few if budget.errors == "fnr" else _flagging_few)(ranking, errors)


def find_lowest_certified(
    flagged: Amounts,
    spam: float,
    least: float,
    risk: float,
    passing: Callable[[int, int, float], int],
) -> int | None:
    """Return the place of the lowest threshold that is shown to keep a budget on fdr, if any.

    Trying every threshold and keeping the best would break the budget far more often than the risk
    allows. So thresholds are tested in fixed sequences, each of which stops at its first failure.
    One starts where half as many messages are flagged as there is spam, with half of the risk. The
    others share the rest, and each starts at half as many as the next, down to the `least` that can
    certify the budget. A sequence that reaches the next start hands its risk on to that one.

    `flagged` is what each threshold flags, and `passing(start, stop, risk)` counts those that pass
    in a row.
    """
    sizes = [max(spam / 2, least)]
    while sizes[0] / 2 >= 1.5 * least:  # a share of the risk needs more than the least
        sizes.insert(0, sizes[0] / 2)
    if len(sizes) > 1:
        shares = [0.5 / (len(sizes) - 1)] * (len(sizes) - 1) + [0.5]
    else:
        shares = [1.0]
    starts = np.searchsorted(flagged, sizes).tolist()
    lowest, held = None, 0.0
    for start, stop, share in zip(starts, [*starts[1:], len(flagged)], shares, strict=True):
        held += share * risk
        run = passing(start, stop, held) if start < stop else 0
        if run:
            lowest = start + run - 1
        if start + run < stop:
            held = 0.0
    return lowest


def find_guaranteed_threshold(ranking: Ranking, budget: Budget, level: float) -> float | None:
    """The threshold that keeps the budget on new mail, at this confidence."""
    if budget.errors != "fdr":
        n = budget_sample_size(ranking, budget)
        return find_threshold_within_budget(
            ranking, budget, max_certifiable_errors(n, budget.rate, level)
        )
    thresholds, cells = ranking.sweep

    def passing(start: int, stop: int, risk: float) -> int:
        passes = binom_cdf(cells.fp[start:stop], cells.flagged[start:stop], budget.rate) <= risk
        return len(passes) if passes.all() else int(np.argmin(passes))

    least = sample_size_to_certify(budget.rate, level)
    at = find_lowest_certified(cells.flagged, ranking.spam.total, least, 1 - level, passing)
    return None if at is None else float(thresholds[at])


def find_empirical_threshold(ranking: Ranking, budget: Budget) -> float | None:
    """The threshold that only just meets the budget here."""
    if budget.errors != "fdr":
        return find_threshold_within_budget(
            ranking, budget, max_false_positives(budget_sample_size(ranking, budget), budget.rate)
        )
    thresholds, cells = ranking.sweep
    meeting = np.flatnonzero(cells.fp / cells.flagged <= budget.rate)
    return float(thresholds[meeting[-1]]) if len(meeting) else None


def find_best_threshold(steps: Steps, unscanned_on_top: bool, merit: Merit) -> float:
    """The threshold of most merit, between the scores on either side of it."""
    score, spam, ham = steps
    scored = ~np.isnan(score) & (spam + ham > 0)
    tp, fp = (
        np.concatenate([[n[np.isnan(score)].sum() * unscanned_on_top], n[scored]]).cumsum(
            dtype=float
        )
        for n in (spam, ham)
    )
    score = score[scored]
    merits = merit(BinaryConfusion(tp, fp, spam.sum() - tp, ham.sum() - fp))
    merits = np.where(np.isnan(merits), -np.inf, merits)
    if len(score) and score[0] == math.inf:
        merits[0] = -np.inf  # an infinite score is flagged at any threshold
    if len(score) and score[-1] == -math.inf:
        merits[-1] = -np.inf  # and its opposite at none
    flagged = int(np.argmax(merits))
    if flagged in (0, len(score)):
        return float(score[-1]) if flagged else math.inf
    low, high = score[flagged], score[flagged - 1]
    if math.isinf(low) or math.isinf(high):
        return shortest_decimal_above(low, high)
    return shortest_decimal_above(max(low, low / 2 + high / 2), high)


def cross_validate_threshold(ranking: Ranking, merit: Merit) -> Counts:
    """The counts that choosing the best threshold gives on held-out mail."""
    steps, on_top = ranking.steps, ranking.unscanned_on_top
    random = np.random.default_rng(SEED)
    left: list[Ints] = [steps.spam, steps.ham]
    tp = fp = 0
    for folds_left in range(FOLDS, 0, -1):
        spam, ham = (random.binomial(counts, 1 / folds_left) for counts in left)
        left = [left[0] - spam, left[1] - ham]
        threshold = find_best_threshold(
            Steps(steps.score, steps.spam - spam, steps.ham - ham), on_top, merit
        )
        flagged = (steps.score >= threshold) | (np.isnan(steps.score) & on_top)
        tp, fp = tp + int(spam[flagged].sum()), fp + int(ham[flagged].sum())
    return Counts(tp=tp, fp=fp, fn=ranking.spam.total - tp, tn=ranking.ham.total - fp)
