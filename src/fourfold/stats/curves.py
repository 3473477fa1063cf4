"""Summaries of the ROC and precision-recall curves, with confidence intervals.

`spam` and `ham` hold the positives and negatives at each step (distinct score), highest first. The
point estimates take steps on the last axis, and any Monte Carlo draws on the leading axes.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fourfold.stats.proportions import (
    Limits,
    beta_quantile,
    clopper_pearson,
    max_certifiable_errors,
    tail_probability,
)
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import CACHE_SIZED, Floats, chunk_slices

Step = tuple[float, float]  # the positives and the negatives at one score
# A summary takes pseudo-observations above and below all the scores, and returns a value and its
# delta-method variance.
Summary = Callable[[Step, Step], tuple[float, float]]
_MOST_STEPS_UNTHREADED = 4 * CACHE_SIZED  # With more, a thread for each bound pays.


def roc_area(spam: Floats, ham: Floats) -> Floats:
    """Return the area under the ROC curve, counting ties as half."""
    above = spam.cumsum(-1) - spam / 2
    return np.asarray(np.vecdot(ham, above) / (spam.sum(-1) * ham.sum(-1)))


def average_precision(spam: Floats, ham: Floats) -> Floats:
    """Return the average precision as a step-wise sum, without interpolation."""
    total = tp = fp = np.zeros((*spam.shape[:-1], 1))
    for part in chunk_slices(spam.shape[-1]):  # Whole arrays would take three times as long.
        tp = tp[..., -1:] + spam[..., part].cumsum(-1)  # Each chunk goes on from the last.
        fp = fp[..., -1:] + ham[..., part].cumsum(-1)
        precision = tp / np.maximum(tp + fp, np.finfo(float).tiny)
        total = total + np.vecdot(spam[..., part], precision)[..., None]
    return np.asarray(total[..., 0] / tp[..., -1])


def partial_roc_area(spam: Floats, ham: Floats, most_fpr: float) -> Floats:
    """Return the mean TPR over FPR in [0, most_fpr], interpolating linearly across ties."""
    fp = ham.cumsum(-1)
    width, total = most_fpr * fp[..., -1:], spam.sum(-1)
    # Later steps lie beyond the FPR limit.
    end = int(np.argmax((fp >= width).reshape(-1, fp.shape[-1]).all(0))) + 1
    spam, ham, fp = spam[..., :end], ham[..., :end], fp[..., :end]
    room = np.maximum(width - (fp - ham), 0)
    inside = np.minimum(ham, room)
    part = np.divide(inside, ham, out=np.ones_like(ham), where=ham > 0)
    return np.asarray(np.vecdot(spam, part * (room - inside / 2)) / (width[..., 0] * total))


def roc_area_gradient(spam: Floats, ham: Floats) -> Floats:
    """Return the derivatives of `roc_area` with respect to each step's positives and negatives."""
    spam_above, ham_above = ((side.cumsum() - side / 2) / side.sum() for side in (spam, ham))
    area = ham @ spam_above / ham.sum()
    return np.array([(1 - ham_above - area) / spam.sum(), (spam_above - area) / ham.sum()])


def average_precision_gradient(spam: Floats, ham: Floats) -> Floats:
    """Return the derivatives of `average_precision`, as for `roc_area_gradient`."""
    tp, fp = spam.cumsum(), ham.cumsum()
    flagged = np.where(tp + fp > 0, tp + fp, np.inf)
    # A positive above all the scores would have a precision of 1.
    precision, weight = np.where(flagged < np.inf, tp / flagged, 1), spam / flagged / flagged
    by_spam = precision - spam @ precision / tp[-1] + _reverse_cumsum(weight * fp)
    return np.asarray(np.array([by_spam, -_reverse_cumsum(weight * tp)]) / tp[-1])


def partial_roc_area_gradient(spam: Floats, ham: Floats, most_fpr: float) -> Floats:
    """Return the derivatives of `partial_roc_area`, as for `roc_area_gradient`."""
    n_spam, n_ham = spam.sum(), ham.sum()
    width = most_fpr * n_ham
    end = steps_to_reach(ham, width)  # Later steps lie beyond the FPR limit.
    room = width - (ham[:end].cumsum() - ham[:end])
    inside = np.minimum(ham[:end], room)
    part = np.divide(inside, ham[:end], out=np.ones(end), where=ham[:end] > 0)
    gradient = np.zeros((2, len(spam)))
    gradient[0, :end] = part * (room - inside / 2) / width  # Each positive's share of the width.
    # One more negative takes width from every positive that it outranks within the window.
    outranked = spam[:end] * part
    gradient[1, :end] = (outranked * (1 - part / 2) - _reverse_cumsum(outranked)) / width
    gradient[0] -= spam[:end] @ gradient[0, :end] / n_spam
    gradient[1] -= ham[:end] @ gradient[1, :end] / n_ham
    return np.asarray(gradient / n_spam)


def steps_to_reach(ham: Floats, amount: float) -> int:
    """Return the number of top steps needed to hold `amount` negatives, or else all the steps.

    The answer is usually small, so growing prefixes are searched instead of the whole array.
    """
    prefix_length = CACHE_SIZED
    while True:
        index = int(np.searchsorted(ham[:prefix_length].cumsum(), amount))
        if index < prefix_length:
            return min(index + 1, len(ham))
        prefix_length *= 4


def _reverse_cumsum(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def average_precision_and_variance(
    spam: Floats, ham: Floats, top: Step, bottom: Step
) -> tuple[float, float]:
    """Return the average precision and its delta-method variance, for independent samples.

    `top` and `bottom` are pseudo-observations above and below all the scores. Steps are processed
    in chunks, lowest first, to limit memory.
    """

    def as_chunk(step: Step) -> tuple[Floats, Floats]:
        return np.array(step[:1], float), np.array(step[1:], float)

    chunks = [(spam[part], ham[part]) for part in chunk_slices(len(spam))][::-1]
    above = np.array([spam.sum(), ham.sum()]) + top + bottom
    n_spam, terms = above[0], []
    by_spam, by_ham = np.zeros(1), np.zeros(1)  # the influence through the steps below
    for chunk_spam, chunk_ham in (as_chunk(bottom), *chunks, as_chunk(top)):
        above = above - (chunk_spam.sum(), chunk_ham.sum())
        tp, fp = chunk_spam.cumsum() + above[0], chunk_ham.cumsum() + above[1]
        flagged = np.maximum(tp + fp, 1)
        precision, weight = tp / flagged, chunk_spam / flagged**2
        by_spam = _reverse_cumsum(weight * fp) + by_spam[0]
        by_ham = _reverse_cumsum(weight * tp) + by_ham[0]
        influence, size = precision + by_spam, chunk_spam.sum()
        mean = chunk_spam @ influence / max(size, 1)
        spread = chunk_spam @ (influence - mean) ** 2 + chunk_ham @ by_ham**2
        terms.append((chunk_spam @ precision, size, mean, spread))
    precisions, sizes, means, spreads = np.transpose(terms)
    value = float(precisions.sum() / n_spam)
    return value, float((spreads.sum() + sizes @ (means - value) ** 2) / n_spam**2)


def merge_positive_runs(spam: Floats, ham: Floats) -> tuple[Floats, Floats]:
    """Merge consecutive steps that hold only positives, which leaves the ROC curve unchanged."""
    has_ham = ham > 0
    starts = np.flatnonzero(np.append(True, has_ham[1:] | has_ham[:-1]))
    return np.add.reduceat(spam, starts), ham[starts]


def partial_roc_area_and_variance(
    spam: Floats, ham: Floats, most_fpr: float, top: Step, bottom: Step
) -> tuple[float, float]:
    """Return `partial_roc_area` and its delta-method variance, for independent samples.

    `top` and `bottom` are pseudo-observations above and below all the scores.
    """
    spam, ham = (np.r_[top[at], side, bottom[at]] for at, side in enumerate((spam, ham)))
    end = steps_to_reach(ham, most_fpr * ham.sum())  # Later steps can be merged into one.
    spam, ham = (np.append(side[:end], side[end:].sum()) for side in (spam, ham))
    by_spam, by_ham = partial_roc_area_gradient(spam, ham, most_fpr)
    return float(partial_roc_area(spam, ham, most_fpr)), float(spam @ by_spam**2 + ham @ by_ham**2)


def padded_curve_interval(summary: Summary, level: float, n_steps: int) -> Limits:
    """Return a conservative confidence interval for a summary of a curve with so many steps.

    The lower bound adds a negative above all the scores and a positive below them, and the upper
    bound does the reverse. Each is a moment-matched Beta quantile. Coverage is checked by
    simulation only.
    """
    tops, bottoms = [(0, 1), (1, 0)], [(1, 0), (0, 1)]
    if n_steps > _MOST_STEPS_UNTHREADED:
        with ThreadPoolExecutor(2) as pool:  # NumPy releases the GIL.
            worst, best = pool.map(summary, tops, bottoms)
    else:
        worst, best = map(summary, tops, bottoms)
    tail = tail_probability(level)
    return beta_quantile(*worst, tail), beta_quantile(*best, 1 - tail)


def max_false_positives(ham: float, fpr: float) -> float:
    """Return `fpr * ham`, raised slightly because 0.29 * 100 is below 29 in floating point."""
    return fpr * ham * (1 + 1e-13)


def tpr_at_fpr(ranking: Ranking, fpr: float) -> float:
    """Return the highest true positive rate of any threshold whose FPR is at most `fpr`."""
    spam = ranking.caught_within(max_false_positives(ranking.ham.total, fpr))
    return min(float(spam / ranking.spam.total), 1.0)


def tpr_at_fpr_interval(ranking: Ranking, fpr: float, level: float) -> Limits:
    """Return an interval for `tpr_at_fpr` that accounts for estimating the threshold.

    The bounds are those of Clopper and Pearson (1934) for the TPR at two thresholds: a strict one
    whose FPR is certified to be within `fpr`, and a lax one whose FPR could still be. Samples must
    be independent.
    """
    n_spam, n_ham = ranking.spam.total, ranking.ham.total
    strict = max_certifiable_errors(n_ham, fpr, 1 - tail_probability(level))
    lax = n_ham - max_certifiable_errors(n_ham, 1 - fpr, 1 - tail_probability(level)) - 1
    if strict >= 0:
        low = clopper_pearson(ranking.caught_within(strict), n_spam, level)[0]
    else:
        low = 0.0
    return low, clopper_pearson(ranking.caught_within(lax), n_spam, level)[1]
