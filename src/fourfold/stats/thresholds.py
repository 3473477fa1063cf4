"""Choosing a threshold. Higher means spam here, and None that no threshold will do."""

import math
from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

import numpy as np

from fourfold.stats.cells import SEED, Cells
from fourfold.stats.curves import allowed_ham
from fourfold.stats.guarantees import Budget, size_to_certify
from fourfold.stats.proportions import allowed_errors, at_most
from fourfold.stats.ranking import Ranking, Steps
from fourfold.tally.rows import Floats, Ints
from fourfold.tally.tally import Counts

FOLDS = 10
Merit = Callable[[Cells], Floats]


def shortest_above(cut: Any, limit: Any) -> float:
    """The shortest decimal in (cut, limit], in 64 bits and at the scores' own precision alike."""
    if math.isinf(limit) or math.isinf(cut):
        return float(np.floor(limit))
    with localcontext(prec=700, rounding=ROUND_FLOOR):
        for decimals in range(330):
            step = Decimal(1).scaleb(-decimals)
            found = float(Decimal(str(cut)).quantize(step) + step)
            if float(cut) < found <= float(limit) and cut < type(limit)(found):
                return found
    return float(limit)


def population(ranking: Ranking, budget: Budget) -> Any:
    """How many messages the budget can be checked on, at most."""
    spam, ham = ranking.spam.total, ranking.ham.total
    return {"ham": ham, "spam": spam}.get(budget.among, spam + ham)


def _flagging_few(ranking: Ranking, ham_allowed: float) -> float | None:
    sides, cut = (ranking.spam.values, ranking.ham.values), ranking.cut_within(ham_allowed)
    if cut is None:
        return float(min(values[0] for values in sides if len(values)))
    if not cut < math.inf:  # nothing lies above infinity, or above the unscanned on top
        return None
    higher = np.concatenate([v[np.searchsorted(v, cut, side="right") :][:1] for v in sides])
    return shortest_above(higher.dtype.type(cut), higher.min()) if len(higher) else math.inf


def _missing_few(ranking: Ranking, misses_allowed: float) -> float | None:
    thresholds, cells = ranking.sweep
    enough = cells.fn <= misses_allowed
    return float(thresholds[np.argmax(enough)]) if enough.any() else None


def within(ranking: Ranking, budget: Budget, errors: float) -> float | None:
    if errors < 0:
        return None
    return (_missing_few if budget.errors == "fnr" else _flagging_few)(ranking, errors)


def guaranteed(ranking: Ranking, budget: Budget, level: float) -> float | None:
    """The threshold that keeps the budget on new mail, at this confidence."""
    if budget.errors != "fdr":
        n = population(ranking, budget)
        return within(ranking, budget, allowed_errors(n, budget.rate, level))
    # One fixed sequence of tests, stopped at the first failure: trying every threshold and
    # keeping the best would break the budget far more often than the level allows.
    thresholds, cells = ranking.sweep
    least = max(ranking.spam.total / 2, size_to_certify(budget.rate, level))
    start = int(np.searchsorted(cells.flagged, least))
    passes = at_most(cells.fp[start:], cells.flagged[start:], budget.rate) <= 1 - level
    run = len(passes) if passes.all() else int(np.argmin(passes))
    return float(thresholds[start + run - 1]) if run else None


def on_this_sample(ranking: Ranking, budget: Budget) -> float | None:
    """The threshold that only just meets the budget here."""
    if budget.errors != "fdr":
        return within(ranking, budget, allowed_ham(population(ranking, budget), budget.rate))
    thresholds, cells = ranking.sweep
    meeting = np.flatnonzero(cells.fp / cells.flagged <= budget.rate)
    return float(thresholds[meeting[-1]]) if len(meeting) else None


def best(steps: Steps, unscanned_on_top: bool, merit: Merit) -> float:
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
    merits = merit(Cells(tp, fp, spam.sum() - tp, ham.sum() - fp))
    merits = np.where(np.isnan(merits), -np.inf, merits)
    if len(score) and score[0] == math.inf:
        merits[0] = -np.inf  # an infinite score is flagged at any threshold
    flagged = int(np.argmax(merits))
    if flagged in (0, len(score)):
        return float(score[-1]) if flagged else math.inf
    low, high = score[flagged], score[flagged - 1]
    if math.isinf(low) or math.isinf(high):
        return shortest_above(low, high)
    return shortest_above(max(low, low / 2 + high / 2), high)


def cross_validated(ranking: Ranking, merit: Merit) -> Counts:
    """The counts that choosing the best threshold gives on held-out mail."""
    steps, on_top = ranking.steps, ranking.unscanned_on_top
    random = np.random.default_rng(SEED)
    left: list[Ints] = [steps.spam, steps.ham]
    tp = fp = 0
    for folds_left in range(FOLDS, 0, -1):
        spam, ham = (random.binomial(counts, 1 / folds_left) for counts in left)
        left = [left[0] - spam, left[1] - ham]
        threshold = best(Steps(steps.score, steps.spam - spam, steps.ham - ham), on_top, merit)
        flagged = (steps.score >= threshold) | (np.isnan(steps.score) & on_top)
        tp, fp = tp + int(spam[flagged].sum()), fp + int(ham[flagged].sum())
    return Counts(tp=tp, fp=fp, fn=ranking.spam.total - tp, tn=ranking.ham.total - fp)
