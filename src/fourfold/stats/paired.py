"""Paired tests of two classifiers on the same independent rows. A difference is a - b."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fourfold.stats.cells import DRAWS, SEED
from fourfold.stats.curves import max_false_positives
from fourfold.stats.differences import Difference, difference_from_draws
from fourfold.stats.proportions import Limits, binom_cdf, wilson, z_score
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Ints, Mask

_NO_VARIANCE = 1e-30  # A smaller one is rounding error, and leaves DeLong's test undefined.


class PairedCounts(NamedTuple):
    """A paired 2x2 table: the samples for which a condition holds for both, one or neither."""

    both: int
    only_a: int
    only_b: int
    neither: int

    @classmethod
    def from_masks(cls, a: Mask, b: Mask, counts: Ints) -> "PairedCounts":
        both, of_a, of_b = (int(counts @ rows) for rows in (a & b, a, b))
        return cls(both, of_a - both, of_b - both, int(counts.sum()) - of_a - of_b + both)


def _two_sided_pvalue(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


def mcnemar_mid_p(only_a: int, only_b: int) -> float:
    """Return the two-sided mid-p value of McNemar's test (1947), from the discordant counts.

    See Fagerland, Lydersen and Laake (2013). Pairs must be independent.
    """
    n, fewer = only_a + only_b, min(only_a, only_b)
    up_to = float(binom_cdf(fewer, n, 0.5))
    below = float(binom_cdf(fewer - 1, n, 0.5)) if fewer else 0
    if only_a == only_b:
        return 1 - (up_to - below) / 2
    return up_to + below


def _newcombe_interval(
    a: tuple[int, int], b: tuple[int, int], correlation: float, level: float
) -> Limits:
    """Return the square-and-add interval (Newcombe, 1998) for two (x, n) proportions."""
    p, q = a[0] / a[1], b[0] / b[1]
    p_low, p_high = wilson(*a, level)
    q_low, q_high = wilson(*b, level)

    def combine_widths(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    below, above = combine_widths(p - p_low, q_high - q), combine_widths(p_high - p, q - q_low)
    return p - q - below, p - q + above


@lru_cache(maxsize=4096)
def mcnemar_test(table: PairedCounts, level: float) -> Difference:
    """Compare paired proportions by the mid-p McNemar test and Newcombe's (1998) interval.

    Pairs must be independent. The interval uses a continuity-corrected phi coefficient.
    """
    both, only_a, only_b, neither = table
    n = sum(table)
    if not n:
        return Difference()
    a, b = both + only_a, both + only_b
    cross, margins = both * neither - only_a * only_b, a * (n - a) * b * (n - b)
    corrected_cross = min(cross, 0) + max(cross - n / 2, 0)
    limits = _newcombe_interval(
        (a, n), (b, n), corrected_cross / math.sqrt(margins) if margins else 0, level
    )
    return Difference(
        (a - b) / n, *limits, mcnemar_mid_p(only_a, only_b), None, "mid-p mcnemar, newcombe"
    )


@dataclass(frozen=True)
class RankedRows:
    """One classifier's ranking, and the index of each paired row's step in it."""

    ranking: Ranking
    step: Ints

    @classmethod
    def from_scores(cls, ranking: Ranking, scores: Floats) -> "RankedRows":
        # Descending scores are ascending once negated, and NumPy puts NaN last.
        on_top = int(np.isnan(ranking.steps.score[0]))
        step = np.searchsorted(-ranking.steps.score[on_top:], -scores) + on_top
        return cls(ranking, np.where(np.isnan(scores), 0, step) if on_top else step)

    def placements(self, is_spam: Mask) -> Floats:
        """Return DeLong's placements: each row's share of correctly ordered pairs."""
        spam, ham = ((n[:-1] + n[1:]) / (2 * n[-1]) for n in self.ranking.flagged)
        return np.asarray(np.where(is_spam, 1 - ham[self.step], spam[self.step]))

    def flagged_within(self, fpr: float) -> Mask:
        """Return which rows are flagged at the lowest threshold whose FPR is at most `fpr`."""
        _, ham = self.ranking.flagged
        return self.step < np.searchsorted(ham, max_false_positives(ham[-1], fpr), side="right") - 1


def _sorted_sum(terms: Floats) -> float:
    """Sum in sorted order, so that the result does not depend on the order of the rows."""
    return float(np.sort(terms).sum())


def delong_test(
    a: RankedRows, b: RankedRows, is_spam: Mask, counts: Ints, level: float
) -> Difference:
    """Compare two correlated AUCs (DeLong, DeLong and Clarke-Pearson, 1988).

    Rows must be independent. The normal approximation is overconfident when errors are rare.
    """
    gaps = a.placements(is_spam) - b.placements(is_spam)
    difference = variance = 0.0
    for side in (is_spam, ~is_spam):
        n = float(counts[side].sum())
        difference = _sorted_sum(counts[side] * gaps[side]) / n
        if n < 2:
            return Difference(difference)
        variance += _sorted_sum(counts[side] * (gaps[side] - difference) ** 2) / (n * (n - 1))
    if variance < _NO_VARIANCE:
        return Difference(difference, p=None if difference else 1.0, method="delong")
    half_width = z_score(level) * math.sqrt(variance)
    p = _two_sided_pvalue(difference / math.sqrt(variance))
    return Difference(
        difference, difference - half_width, difference + half_width, p, None, "delong"
    )


# With many classifiers and few rows, the same arguments recur here and in `_gamma`.
@lru_cache(maxsize=16)
def _draw_threshold_ranks(ham: int, shared: float, fpr: float) -> tuple[Ints, Ints]:
    """Draw jointly the number of negatives above each classifier's population threshold."""
    shares = [shared, fpr - shared, fpr - shared, max(1 - 2 * fpr + shared, 0)]
    both, only_a, only_b, _ = np.random.default_rng(SEED).multinomial(ham, shares, DRAWS).T
    return both + only_a, both + only_b


@lru_cache(maxsize=128)
def _gamma(count: int, stream: int) -> Floats:
    return np.random.default_rng([SEED, stream]).standard_gamma(count, DRAWS)


def _count_spam_above(ranked: RankedRows, ranks: Ints) -> tuple[Floats, Floats]:
    """Return the positives above the negative at each rank, and above the next negative."""
    least = int(ranks.min())
    table = ranked.ranking.spam_above(np.arange(least, ranks.max() + 2)).astype(float)
    at = ranks - least if least else ranks
    return table.take(at), table[1:].take(at)


def tpr_at_equal_fpr_test(
    a: RankedRows, b: RankedRows, is_spam: Mask, counts: Ints, fpr: float, level: float
) -> Difference:
    """Compare two classifiers' true positive rates at the same false positive rate.

    McNemar's test would ignore that both thresholds are estimated, so their ranks among the
    negatives are drawn too. Rows must be independent. Coverage is checked by simulation only.
    """
    flags = a.flagged_within(fpr), b.flagged_within(fpr)
    spam, ham = (PairedCounts.from_masks(*flags, counts * side) for side in (is_spam, ~is_spam))
    n_spam, n_ham, gap = sum(spam), sum(ham), spam.only_a - spam.only_b
    shared = min(max(ham.both / n_ham, 2 * fpr - 1), fpr)
    (a_low, a_high), (b_low, b_high) = map(
        _count_spam_above, (a, b), _draw_threshold_ranks(n_ham, shared, fpr)
    )
    noise, pad = _gamma(spam.only_a, 1) - _gamma(spam.only_b, 2) - gap, _gamma(1, 3)
    lows, highs = (a_low - b_high + noise - pad) / n_spam, (a_high - b_low + noise + pad) / n_spam
    return difference_from_draws(
        gap / n_spam, lows.clip(-1, 1), highs.clip(-1, 1), level, "melded order statistics"
    )
