"""Closed forms for two filters on the same plain rows. A difference is a minus b."""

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


class PairedCounts(NamedTuple):
    """For how many messages something is true of both filters, of one, or of neither."""

    both: int
    only_a: int
    only_b: int
    neither: int

    @classmethod
    def of(cls, a: Mask, b: Mask, counts: Ints) -> "PairedCounts":
        both, of_a, of_b = (int(counts @ rows) for rows in (a & b, a, b))
        return cls(both, of_a - both, of_b - both, int(counts.sum()) - of_a - of_b + both)


def _two_sided(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


def mcnemar_mid_p(only_a: int, only_b: int) -> float:
    """McNemar's test, counting half of the chance of exactly what was seen."""
    n, fewer = only_a + only_b, min(only_a, only_b)
    up_to, below = (
        float(binom_cdf(fewer, n, 0.5)),
        float(binom_cdf(fewer - 1, n, 0.5)) if fewer else 0,
    )
    if only_a == only_b:
        return 1 - (up_to - below) / 2
    return up_to + below


def _square_and_add(
    a: tuple[int, int], b: tuple[int, int], correlation: float, level: float
) -> Limits:
    """Newcombe's limits for a difference of two proportions, each x out of n."""
    (p, (p_low, p_high)), (q, (q_low, q_high)) = ((x / n, wilson(x, n, level)) for x, n in (a, b))

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    return p - q - reach(p - p_low, q_high - q), p - q + reach(p_high - p, q - q_low)


@lru_cache(maxsize=4096)
def mcnemar_test(table: PairedCounts, level: float) -> Difference:
    both, only_a, only_b, neither = table
    n = sum(table)
    if not n:
        return Difference()
    a, b = both + only_a, both + only_b
    cross, margins = both * neither - only_a * only_b, a * (n - a) * b * (n - b)
    shrunk = min(cross, 0) + max(cross - n / 2, 0)
    limits = _square_and_add((a, n), (b, n), shrunk / math.sqrt(margins) if margins else 0, level)
    return Difference(
        (a - b) / n, *limits, mcnemar_mid_p(only_a, only_b), None, "mid-p mcnemar, newcombe"
    )


@dataclass(frozen=True)
class RankedRows:
    """One filter's ranking, and the step of it on which each of the joint rows stands."""

    ranking: Ranking
    step: Ints

    @classmethod
    def of(cls, ranking: Ranking, scores: Floats) -> "RankedRows":
        # Descending scores are ascending once negated, and NumPy puts NaN last.
        on_top = int(np.isnan(ranking.steps.score[0]))
        step = np.searchsorted(-ranking.steps.score[on_top:], -scores) + on_top
        return cls(ranking, np.where(np.isnan(scores), 0, step) if on_top else step)

    def placements(self, is_spam: Mask) -> Floats:
        """For each row, the share of the other class that it is rightly ranked against."""
        spam, ham = ((n[:-1] + n[1:]) / (2 * n[-1]) for n in self.ranking.flagged)
        return np.asarray(np.where(is_spam, 1 - ham[self.step], spam[self.step]))

    def flagged_within(self, fpr: float) -> Mask:
        _, ham = self.ranking.flagged
        return self.step < np.searchsorted(ham, max_false_positives(ham[-1], fpr), side="right") - 1


def _sum(terms: Floats) -> float:
    """To the last digit the same in whatever order the rows come."""
    return float(np.sort(terms).sum())


def delong_test(
    a: RankedRows, b: RankedRows, is_spam: Mask, counts: Ints, level: float
) -> Difference:
    gaps, difference, variance = a.placements(is_spam) - b.placements(is_spam), 0.0, 0.0
    for side in (is_spam, ~is_spam):
        n = float(counts[side].sum())
        difference = _sum(counts[side] * gaps[side]) / n
        if n < 2:
            return Difference(difference)
        variance += _sum(counts[side] * (gaps[side] - difference) ** 2) / (n * (n - 1))
    if variance < 1e-30:  # no spread to judge the difference by
        return Difference(difference, p=None if difference else 1.0, method="delong")
    half, p = z_score(level) * math.sqrt(variance), _two_sided(difference / math.sqrt(variance))
    return Difference(difference, difference - half, difference + half, p, None, "delong")


@lru_cache(maxsize=16)  # this and the next recur among many pairs on little mail
def _ranks(ham: int, shared: float, fpr: float) -> tuple[Ints, Ints]:
    """Draws of how much ham lies above each filter's true threshold."""
    shares = [shared, fpr - shared, fpr - shared, max(1 - 2 * fpr + shared, 0)]
    both, only_a, only_b, _ = np.random.default_rng(SEED).multinomial(ham, shares, DRAWS).T
    return both + only_a, both + only_b


@lru_cache(maxsize=128)
def _gamma(count: int, stream: int) -> Floats:
    return np.random.default_rng([SEED, stream]).standard_gamma(count, DRAWS)


def _spam_above(ranked: RankedRows, ranks: Ints) -> tuple[Floats, Floats]:
    """At each of those ranks, and at the next."""
    least = int(ranks.min())
    table = ranked.ranking.spam_above(np.arange(least, ranks.max() + 2)).astype(float)
    at = ranks - least if least else ranks
    return table.take(at), table[1:].take(at)


def tpr_at_equal_fpr_test(
    a: RankedRows, b: RankedRows, is_spam: Mask, counts: Ints, fpr: float, level: float
) -> Difference:
    """McNemar's test would forget that each threshold was itself estimated from the ham."""
    flags = a.flagged_within(fpr), b.flagged_within(fpr)
    spam, ham = (PairedCounts.of(*flags, counts * side) for side in (is_spam, ~is_spam))
    m, n, gap = sum(spam), sum(ham), spam.only_a - spam.only_b
    shared = min(max(ham.both / n, 2 * fpr - 1), fpr)
    (a_low, a_high), (b_low, b_high) = map(_spam_above, (a, b), _ranks(n, shared, fpr))
    noise, pad = _gamma(spam.only_a, 1) - _gamma(spam.only_b, 2) - gap, _gamma(1, 3)
    lows, highs = (a_low - b_high + noise - pad) / m, (a_high - b_low + noise + pad) / m
    return difference_from_draws(
        gap / m, lows.clip(-1, 1), highs.clip(-1, 1), level, "melded order statistics"
    )
