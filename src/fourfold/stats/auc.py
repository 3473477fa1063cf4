"""The area under the ROC curve, with DeLong's variance and limits from it."""

import math

import numpy as np

from fourfold.stats.proportions import Limits, beta_quantile, tail, z_score
from fourfold.stats.ranking import Ranking
from fourfold.tally.scores import Scores


def area_and_variance(ranking: Ranking) -> tuple[float, float]:
    spam, ham, on_top = ranking.spam, ranking.ham, ranking.unscanned_on_top
    # The work grows with the first class's distinct scores; the variance is the same either way.
    if len(spam.values) <= len(ham.values):
        wins, variance = _wins_and_variance(spam, ham, on_top)
    else:
        losses, variance = _wins_and_variance(ham, spam, on_top)
        wins = float(spam.total) * ham.total - losses
    return wins / (float(spam.total) * ham.total), variance


def _wins_and_variance(ours: Scores, theirs: Scores, unscanned_on_top: bool) -> tuple[float, float]:
    """In how many pairs ours scores higher, ties counting half; and that share's variance."""
    index = np.searchsorted(theirs.values, ours.values)
    equal = np.zeros(len(index), bool)
    if len(theirs.values):
        equal = theirs.values.take(index, mode="clip") == ours.values
    # Scores of ours with none of theirs between them count alike, and a good filter has long runs.
    is_new = equal.copy()
    is_new[1:] |= index[1:] != index[:-1]
    is_new[:1] = True
    starts = np.flatnonzero(is_new)
    index, equal = index[starts], equal[starts]
    counts = np.diff(ours.before(starts), append=ours.scanned).astype(float)
    below, tied = theirs.before(index).astype(float), np.zeros(len(index))
    tied[equal] = theirs.counts[index[equal]]
    if ours.missing or theirs.missing:
        at = len(counts) if unscanned_on_top else 0
        below += 0 if unscanned_on_top else theirs.missing
        below = np.insert(below, at, theirs.scanned if unscanned_on_top else 0)
        tied, counts = np.insert(tied, at, theirs.missing), np.insert(counts, at, ours.missing)

    m, n = ours.total, theirs.total
    beaten = below + tied / 2
    wins = float(counts @ beaten)
    if min(m, n) < 2:
        return wins, math.nan
    our_spread = float(counts @ (beaten - wins / m) ** 2)
    # All of theirs that lie between two of our scores are beaten by the same number of ours.
    excess = m - wins / n - counts.cumsum()
    between = np.diff(below, append=n) - tied
    their_spread = float(
        below[0] * (m - wins / n) ** 2 + between @ excess**2 + tied @ (excess + counts / 2) ** 2
    )
    return wins, our_spread / n**2 / (m * (m - 1)) + their_spread / m**2 / (n * (n - 1))


def delong_limits(area: float, variance: float, level: float) -> Limits:
    half = z_score(level) * math.sqrt(variance)
    return max(area - half, 0.0), min(area + half, 1.0)


def padded_limits(area: float, variance: float, smaller_class: int, level: float) -> Limits:
    """DeLong's, as if the smaller class had one more message, ranked worst or best."""
    k = float(smaller_class)
    shrunk = variance * k * (k - 1) / ((k + 1) * (k + 2))
    pad = k / ((k + 1) ** 2 * (k + 2))
    low = beta_quantile(k * area / (k + 1), shrunk + pad * area**2, tail(level), less=1)
    high = beta_quantile(
        (k * area + 1) / (k + 1), shrunk + pad * (1 - area) ** 2, 1 - tail(level), less=1
    )
    return low, high
