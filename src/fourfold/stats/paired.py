"""Tests of two filters on the same messages. A difference is a minus b."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fourfold.stats.cells import DRAWS, SEED, Cells, lower_limit, upper_limit
from fourfold.stats.curves import allowed_ham
from fourfold.stats.guarantees import at_most
from fourfold.stats.proportions import Limits, wilson, z_score
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Ints, Mask


@dataclass(frozen=True, slots=True)
class Difference:
    """a minus b. `p_adjusted` is Holm's, over the pairs tested on the same measure."""

    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    method: str | None = None


class Agreement(NamedTuple):
    """For how many messages something is true of both filters, of one, or of neither."""

    both: int
    only_a: int
    only_b: int
    neither: int

    @classmethod
    def of(cls, a: Mask, b: Mask, counts: Ints) -> "Agreement":
        return cls(*(int(counts[rows].sum()) for rows in (a & b, a & ~b, ~a & b, ~a & ~b)))


def _two_sided(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


def mid_p(only_a: int, only_b: int) -> float:
    """McNemar's test, counting half of the chance of exactly what was seen."""
    n, fewer = only_a + only_b, min(only_a, only_b)
    up_to, below = float(at_most(fewer, n, 0.5)), float(at_most(fewer - 1, n, 0.5)) if fewer else 0
    return 1 - (up_to - below) / 2 if only_a == only_b else up_to + below


def _square_and_add(
    a: tuple[int, int], b: tuple[int, int], correlation: float, level: float
) -> Limits:
    """Newcombe's limits for a difference of two proportions, each x out of n."""
    (p, (p_low, p_high)), (q, (q_low, q_high)) = ((x / n, wilson(x, n, level)) for x, n in (a, b))

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    return p - q - reach(p - p_low, q_high - q), p - q + reach(p_high - p, q - q_low)


def mcnemar(table: Agreement, level: float) -> Difference:
    both, only_a, only_b, neither = table
    if not (n := sum(table)):
        return Difference()
    a, b = both + only_a, both + only_b
    cross, margins = both * neither - only_a * only_b, a * (n - a) * b * (n - b)
    shrunk = min(cross, 0) + max(cross - n / 2, 0)
    limits = _square_and_add((a, n), (b, n), shrunk / math.sqrt(margins) if margins else 0, level)
    return Difference((a - b) / n, *limits, mid_p(only_a, only_b), None, "mid-p mcnemar, newcombe")


def kosinski(spam: Agreement, ham: Agreement, level: float) -> Difference:
    """The weighted generalised score test of two precisions. The tables count flags."""
    tp = spam.both + spam.only_a, spam.both + spam.only_b
    flagged = tp[0] + ham.both + ham.only_a, tp[1] + ham.both + ham.only_b
    if not all(flagged):
        return Difference()
    a, b, pooled = tp[0] / flagged[0], tp[1] / flagged[1], sum(tp) / sum(flagged)
    shared = (spam.both * (1 - pooled) ** 2 + ham.both * pooled**2) / sum(flagged)
    variance = (pooled * (1 - pooled) - 2 * shared) * (1 / flagged[0] + 1 / flagged[1])
    p = _two_sided((a - b) / math.sqrt(variance)) if variance > 0 and a != b else 1.0
    # The correlation is shrunk as Newcombe shrinks his, lest a few shared errors overstate it.
    cross = spam.both * (1 - a) * (1 - b) + ham.both * a * b
    spread = math.sqrt(flagged[0] * a * (1 - a) * flagged[1] * b * (1 - b))
    correlation = max(cross - 0.5, 0) / spread if spread else 0
    limits = _square_and_add((tp[0], flagged[0]), (tp[1], flagged[1]), correlation, level)
    return Difference(a - b, *limits, p, None, "kosinski, newcombe")


@dataclass(frozen=True)
class Ranked:
    """One filter's ranking, and the step of it on which each of the joint rows stands."""

    ranking: Ranking
    step: Ints

    @classmethod
    def of(cls, ranking: Ranking, scores: Floats) -> "Ranked":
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
        return self.step < np.searchsorted(ham, allowed_ham(int(ham[-1]), fpr) + 1) - 1


def _sum(terms: Floats) -> float:
    """To the last digit the same in whatever order the rows come."""
    return float(np.sort(terms).sum())


def delong(a: Ranked, b: Ranked, is_spam: Mask, counts: Ints, level: float) -> Difference:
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


def catch_at_equal_fpr(
    a: Ranked, b: Ranked, is_spam: Mask, counts: Ints, fpr: float, level: float
) -> Difference:
    """McNemar's test would forget that each threshold was itself estimated from the ham."""
    flags = a.flagged_within(fpr), b.flagged_within(fpr)
    spam, ham = (Agreement.of(*flags, counts * side) for side in (is_spam, ~is_spam))
    m, n, gap = sum(spam), sum(ham), spam.only_a - spam.only_b
    shared = min(max(ham.both / n, 2 * fpr - 1), fpr)
    random = np.random.default_rng(SEED)
    shares = [shared, fpr - shared, fpr - shared, max(1 - 2 * fpr + shared, 0)]
    both, only_a, only_b, _ = random.multinomial(n, shares, DRAWS).T
    rank_a, rank_b = both + only_a, both + only_b
    noise = np.subtract(*(random.standard_gamma(x, DRAWS) for x in spam[1:3])) - gap
    pad = random.standard_exponential(DRAWS)
    lows = (a.ranking.spam_above(rank_a) - b.ranking.spam_above(rank_b + 1) + noise - pad) / m
    highs = (a.ranking.spam_above(rank_a + 1) - b.ranking.spam_above(rank_b) + noise + pad) / m
    against = min(np.count_nonzero(lows <= 0), np.count_nonzero(highs >= 0))
    low = max(min(lower_limit(lows, level), gap / m), -1.0)
    high = min(max(upper_limit(highs, level), gap / m), 1.0)
    p = min(2 * (int(against) + 1) / (DRAWS + 1), 1.0)
    return Difference(gap / m, low, high, p, None, "melded order statistics")


def tables_against_a(spam: Agreement, ham: Agreement) -> tuple[Cells, Cells]:
    """Plausible tables of a and of b, had a alone got one more of each class wrong."""
    random = np.random.default_rng(SEED)
    s, h = (
        Agreement(*(random.standard_gamma(count, DRAWS) for count in padded))  # type: ignore[arg-type]
        for padded in (spam._replace(only_b=spam.only_b + 1), ham._replace(only_a=ham.only_a + 1))
    )
    return (
        Cells(s.both + s.only_a, h.both + h.only_a, s.neither + s.only_b, h.neither + h.only_b),
        Cells(s.both + s.only_b, h.both + h.only_b, s.neither + s.only_a, h.neither + h.only_a),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return list(map(float, np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]))
