"""The area under the ROC curve, with DeLong's variance and limits from it."""

import math

import numpy as np

from fourfold.stats.proportions import Limits, beta_quantile, tail_probability, z_score
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats


def _runs(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """From the lowest up: an amount of spam, the ham below it, and the ham tied with it.

    Scores of spam with no ham between them count alike, and a good filter has long such runs.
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
    """In what share of the pairs spam scores higher, ties counting half."""
    (counts, below, tied), m, n = (
        _runs(ranking),
        float(ranking.spam.total),
        float(ranking.ham.total),
    )
    beaten = below + tied / 2
    wins = float(counts @ beaten)
    if min(m, n) < 2:
        return wins / (m * n), math.nan
    spam_spread = float(counts @ (beaten - wins / m) ** 2)
    # All the ham that lies between two scores of spam is beaten by the same number.
    excess = m - wins / n - counts.cumsum()
    between = np.diff(below, append=n) - tied
    ham_spread = float(
        below[0] * (m - wins / n) ** 2 + between @ excess**2 + tied @ (excess + counts / 2) ** 2
    )
    variance = spam_spread / n**2 / (m * (m - 1)) + ham_spread / m**2 / (n * (n - 1))
    return wins / (m * n), variance


def delong_interval(area: float, variance: float, level: float) -> Limits:
    half = z_score(level) * math.sqrt(variance)
    return max(area - half, 0.0), min(area + half, 1.0)


def padded_delong_interval(
    area: float, variance: float, smaller_class: int, level: float
) -> Limits:
    """DeLong's, as if the smaller class had one more message, ranked worst or best."""
    k = float(smaller_class)
    shrunk = variance * k * (k - 1) / ((k + 1) * (k + 2))
    pad = k / ((k + 1) ** 2 * (k + 2))
    low = beta_quantile(k * area / (k + 1), shrunk + pad * area**2, tail_probability(level), less=1)
    high = beta_quantile(
        (k * area + 1) / (k + 1),
        shrunk + pad * (1 - area) ** 2,
        1 - tail_probability(level),
        less=1,
    )
    return low, high
