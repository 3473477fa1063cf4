"""The area under the ROC curve (AUC), with DeLong's variance and confidence intervals."""

import math

import numpy as np

from fourfold.stats.proportions import Limits, beta_quantile, tail_probability, z_score
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats


def _group_positive_runs(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """Group the positives into runs with no negative between them, in ascending order of score.

    Returns each run's size, the negatives below it and the negatives tied with it. The members of a
    run contribute equally to the AUC, and a good classifier has few, long runs.
    """
    spam, ham, (index, equal) = ranking.spam, ranking.ham, ranking.ham_below
    is_new = equal.copy()
    is_new[1:] |= index[1:] != index[:-1]
    is_new[:1] = True
    starts = np.flatnonzero(is_new)
    index, equal = index[starts], equal[starts]
    counts = spam.between(np.append(starts, len(spam))).astype(float)
    below, tied = ham.between(np.append(0, index)).cumsum(dtype=float), np.zeros(len(index))
    tied[equal] = ham.counts[index[equal]]
    if spam.missing or ham.missing:
        on_top = ranking.unscanned_on_top
        at = len(counts) if on_top else 0
        below = np.insert(below + (0 if on_top else ham.missing), at, ham.scanned if on_top else 0)
        tied, counts = np.insert(tied, at, ham.missing), np.insert(counts, at, spam.missing)
    return counts, below, tied


def auc_and_variance(ranking: Ranking) -> tuple[float, float]:
    """Return the AUC and its variance (DeLong, DeLong and Clarke-Pearson, 1988).

    Ties count half. Samples must be independent, and both classes present. The variance is NaN if
    either class has fewer than two samples.
    """
    counts, below, tied = _group_positive_runs(ranking)
    n_spam, n_ham = float(ranking.spam.total), float(ranking.ham.total)
    ham_outranked = below + tied / 2
    wins = float(counts @ ham_outranked)
    if min(n_spam, n_ham) < 2:
        return wins / (n_spam * n_ham), math.nan
    spam_spread = float(counts @ (ham_outranked - wins / n_spam) ** 2)
    # All negatives between two adjacent runs are outranked by the same number of positives.
    excess = n_spam - wins / n_ham - counts.cumsum()
    between = np.diff(below, append=n_ham) - tied
    ham_spread = float(
        below[0] * (n_spam - wins / n_ham) ** 2
        + between @ excess**2
        + tied @ (excess + counts / 2) ** 2
    )
    of_spam = spam_spread / n_ham**2 / (n_spam * (n_spam - 1))
    of_ham = ham_spread / n_spam**2 / (n_ham * (n_ham - 1))
    return wins / (n_spam * n_ham), of_spam + of_ham


def delong_interval(area: float, variance: float, level: float) -> Limits:
    """Return the normal-approximation interval for the AUC, clipped to [0, 1].

    It assumes a large sample, and undercovers when the AUC is close to 1.
    """
    half_width = z_score(level) * math.sqrt(variance)
    return max(area - half_width, 0.0), min(area + half_width, 1.0)


def padded_delong_interval(
    area: float, variance: float, smaller_class: int, level: float
) -> Limits:
    """Return a conservative AUC interval, based on the variance of DeLong et al. (1988).

    Each bound adds one pseudo-observation to the smaller class, ranked worst or best, and is a
    quantile of a moment-matched Beta distribution. Coverage is checked by simulation only.
    """
    k = float(smaller_class)
    scaled_variance = variance * k * (k - 1) / ((k + 1) * (k + 2))
    pad = k / ((k + 1) ** 2 * (k + 2))
    low = beta_quantile(
        k * area / (k + 1), scaled_variance + pad * area**2, tail_probability(level), less=1
    )
    high = beta_quantile(
        (k * area + 1) / (k + 1),
        scaled_variance + pad * (1 - area) ** 2,
        1 - tail_probability(level),
        less=1,
    )
    return low, high
