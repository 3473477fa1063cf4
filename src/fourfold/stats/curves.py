"""Summaries of the ROC and precision-recall curves, with limits."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from fourfold.stats.cells import DRAWS, SEED, lower_limit, upper_limit
from fourfold.stats.proportions import Limits, beta_quantile, tail
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Ints

# From the spam and ham at each step, highest first: a value and its delta-method variance.
Summary = Callable[[Floats, Floats], tuple[float, float]]


def _from_here_down(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def average_precision(spam: Floats, ham: Floats) -> tuple[float, float]:
    tp, fp = spam.cumsum(), ham.cumsum()
    flagged = np.maximum(tp + fp, 1)
    precision = tp / flagged
    value = float(spam @ precision / tp[-1])
    weight = spam / flagged**2
    by_spam = precision + _from_here_down(weight * fp) - value
    by_ham = _from_here_down(weight * tp)
    return value, float((spam @ by_spam**2 + ham @ by_ham**2) / tp[-1] ** 2)


def mean_catch(spam: Floats, ham: Floats, most_fpr: float) -> tuple[float, float]:
    """The mean height of the ROC curve from FPR 0 to `most_fpr`; ties make it slope."""
    m, n = spam.sum(), ham.sum()
    width = most_fpr * n
    end = int(np.searchsorted(ham.cumsum(), width)) + 1  # steps past this one do not count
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


def with_padded_limits(summary: Summary, ranking: Ranking, level: float) -> tuple[float, Limits]:
    """Limits as if a ham topped every score and a spam came last, or the reverse."""
    spam, ham = (np.pad(counts.astype(float), 1) for counts in _corners(ranking))
    value, _ = summary(spam, ham)
    ham[0] = spam[-1] = 1
    low = beta_quantile(*summary(spam, ham), tail(level))
    ham[0] = spam[-1] = 0
    spam[0] = ham[-1] = 1
    return value, (low, beta_quantile(*summary(spam, ham), 1 - tail(level)))


def _corners(ranking: Ranking) -> tuple[Ints, Ints]:
    """The steps, with each run of ham alone made one: no summary tells them apart."""
    _, spam, ham = ranking.steps
    has_spam = spam > 0
    starts = np.flatnonzero(has_spam | np.concatenate([[True], has_spam[:-1]]))
    return spam[starts], np.add.reduceat(ham, starts)


def allowed_ham(ham: int, fpr: float) -> int:
    return math.floor(Fraction(str(fpr)) * ham)  # exact: 0.29 * 100 is below 29 in floats


def catch_at(ranking: Ranking, fpr: float, level: float) -> tuple[float, Limits]:
    """The most spam caught within an FPR. The limits allow for not knowing that threshold."""
    m, n = ranking.spam.total, ranking.ham.total
    value = ranking.spam_above(np.array([allowed_ham(n, fpr) + 1]))[0] / m
    random = np.random.default_rng(SEED)
    rank = random.binomial(n, fpr, DRAWS)

    def beta(caught: Ints, missed: Ints) -> Floats:
        top = random.standard_gamma(caught)
        return top / (top + random.standard_gamma(missed))

    fewer, more = ranking.spam_above(rank), ranking.spam_above(rank + 1)
    low = lower_limit(beta(fewer, m - fewer + 1), level)
    return float(value), (low, upper_limit(beta(more + 1, m - more), level))
