"""Summaries of the ROC and precision-recall curves, with limits."""

from collections.abc import Callable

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

Step = tuple[float, float]  # an amount of spam, and one of ham
# With one more step above all the others, and one below: a value and its delta-method variance.
Summary = Callable[[Step, Step], tuple[float, float]]


def roc_area(spam: Floats, ham: Floats) -> Floats:
    """This and the next two take the steps on the last axis, and any draws on earlier ones."""
    above = spam.cumsum(-1) - spam / 2
    return np.asarray(np.vecdot(ham, above) / (spam.sum(-1) * ham.sum(-1)))


def average_precision(spam: Floats, ham: Floats) -> Floats:
    tp = spam.cumsum(-1)
    precision = tp / np.maximum(tp + ham.cumsum(-1), np.finfo(float).tiny)
    return np.asarray(np.vecdot(spam, precision) / tp[..., -1])


def partial_roc_area(spam: Floats, ham: Floats, most_fpr: float) -> Floats:
    """The mean height of the ROC curve from FPR 0 to `most_fpr`; ties make it slope."""
    fp = ham.cumsum(-1)
    width, total = most_fpr * fp[..., -1:], spam.sum(-1)
    end = int(np.argmax((fp >= width).reshape(-1, fp.shape[-1]).all(0))) + 1  # the rest is outside
    spam, ham, fp = spam[..., :end], ham[..., :end], fp[..., :end]
    room = np.maximum(width - (fp - ham), 0)
    inside = np.minimum(ham, room)
    part = np.divide(inside, ham, out=np.ones_like(ham), where=ham > 0)
    return np.asarray(np.vecdot(spam, part * (room - inside / 2)) / (width[..., 0] * total))


def steps_to_reach(ham: Floats, amount: float) -> int:
    """How many steps from the top hold so much ham. Mostly they are few among very many."""
    seen = CACHE_SIZED
    while (found := int(np.searchsorted(ham[:seen].cumsum(), amount))) == seen:
        seen *= 4
    return min(found + 1, len(ham))


def _from_here_down(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def average_precision_and_variance(
    spam: Floats, ham: Floats, top: Step, bottom: Step
) -> tuple[float, float]:
    """A piece at a time, from the lowest up."""
    rising = [(spam[part], ham[part]) for part in chunk_slices(len(spam))][::-1]
    above = np.array([spam.sum(), ham.sum()]) + top + bottom
    m, terms, by_spam, by_ham = above[0], [], np.zeros(1), np.zeros(1)
    for own_spam, own_ham in (np.c_[bottom].T, *rising, np.c_[top].T):
        above = above - (own_spam.sum(), own_ham.sum())
        tp, fp = own_spam.cumsum() + above[0], own_ham.cumsum() + above[1]
        flagged = np.maximum(tp + fp, 1)
        precision, weight = tp / flagged, own_spam / flagged**2
        by_spam = _from_here_down(weight * fp) + by_spam[0]
        by_ham = _from_here_down(weight * tp) + by_ham[0]
        effect, size = precision + by_spam, own_spam.sum()
        mean = own_spam @ effect / max(size, 1)
        spread = own_spam @ (effect - mean) ** 2 + own_ham @ by_ham**2
        terms.append((own_spam @ precision, size, mean, spread))
    precisions, sizes, means, spreads = np.transpose(terms)
    value = float(precisions.sum() / m)
    return value, float((spreads.sum() + sizes @ (means - value) ** 2) / m**2)


def merge_positive_runs(spam: Floats, ham: Floats) -> tuple[Floats, Floats]:
    """Steps of spam alone that follow each other are one side of the ROC curve."""
    has_ham = ham > 0
    starts = np.flatnonzero(np.append(True, has_ham[1:] | has_ham[:-1]))
    return np.add.reduceat(spam, starts), ham[starts]


def partial_roc_area_and_variance(
    spam: Floats, ham: Floats, most_fpr: float, top: Step, bottom: Step
) -> tuple[float, float]:
    spam, ham = (np.r_[top[at], side, bottom[at]] for at, side in enumerate((spam, ham)))
    m, n = spam.sum(), ham.sum()
    width = most_fpr * n
    end = steps_to_reach(ham, width)  # those past it do not count
    spam, ham = spam[:end], ham[:end]
    room = width - (ham.cumsum() - ham)
    inside = np.minimum(ham, room)
    part = np.divide(inside, ham, out=np.ones_like(ham), where=ham > 0)
    credit = part * (room - inside / 2) / width  # each spam's share of the width
    value = float(spam @ credit / m)
    spam_spread = spam @ (credit - value) ** 2 + (m - spam.sum()) * value**2
    # One more ham takes width from every spam that it outranks within the window.
    outranked = spam * part
    loss = (_from_here_down(outranked) - outranked + outranked * part / 2) / (m * width)
    ham_spread = ham @ loss**2 - (ham @ loss) ** 2 / n
    return value, float(spam_spread / m**2 + max(ham_spread, 0))


def padded_curve_interval(summary: Summary, level: float) -> tuple[float, Limits]:
    """Limits as if a ham topped every score and a spam came last, or the reverse."""
    low = beta_quantile(*summary((0, 1), (1, 0)), tail_probability(level))
    high = beta_quantile(*summary((1, 0), (0, 1)), 1 - tail_probability(level))
    return summary((0, 0), (0, 0))[0], (low, high)


def max_false_positives(ham: float, fpr: float) -> float:
    """Not `fpr * ham` alone: 0.29 * 100 is below 29 in floats."""
    return fpr * ham * (1 + 1e-13)


def tpr_at_fpr(ranking: Ranking, fpr: float) -> float:
    """The most spam caught within an FPR."""
    spam = ranking.caught_within(max_false_positives(ranking.ham.total, fpr))
    return min(float(spam / ranking.spam.total), 1.0)


def tpr_at_fpr_interval(ranking: Ranking, fpr: float, level: float) -> Limits:
    """Sensitivity's limits at the thresholds whose fpr is surely, and just possibly, within."""
    m, n = ranking.spam.total, ranking.ham.total
    strict = max_certifiable_errors(n, fpr, 1 - tail_probability(level))
    lax = n - max_certifiable_errors(n, 1 - fpr, 1 - tail_probability(level)) - 1
    if strict >= 0:
        low = clopper_pearson(ranking.caught_within(strict), m, level)[0]
    else:
        low = 0.0
    return low, clopper_pearson(ranking.caught_within(lax), m, level)[1]
