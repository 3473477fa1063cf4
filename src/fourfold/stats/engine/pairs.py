"""Paired tests of two classifiers' statistics on the same frame. A difference is a - b."""

import math

import numpy as np

from fourfold.stats.differences import Difference
from fourfold.stats.engine.bounds import Margin, find_least_tail
from fourfold.stats.engine.jackknife import Bursts
from fourfold.stats.engine.ranks import TprAtFpr
from fourfold.stats.engine.statistic import FEW_BURSTS, HIGH, LOW, METHOD, Statistic
from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats, Mask

# An item on which both are wrong has slightly different losses, as the two values differ. It is
# discordant only if the smaller is under this share of the larger.
_UNLIKE_LOSS = 0.5


def _find_joint_bursts(a: Statistic, b: Statistic, side: int, is_discordant: Mask) -> Bursts:
    """Pool two statistics' bursts, but count only the units in which their losses differ."""
    of_a, of_b, frame = a.find_bursts(side), b.find_bursts(side), a.jackknife.frame
    discordant = frame.sum_by_cluster(frame.copies * is_discordant)
    return Bursts(
        together=of_a.together + of_b.together,
        possible=of_a.possible + of_b.possible,
        typical_loss=of_a.typical_loss,
        n_units=discordant[0] + np.count_nonzero(discordant[1:]),
    )


def _size_unseen_change(worse: Statistic, excess: Floats, typical: float, one_item: float) -> float:
    """Return a burst of errors that one classifier alone could make, as for a single rate.

    A change to a filter can hit whole senders, however its other errors fall. So the bound on
    how large a difference could be, on which the gate relies, goes by the discordant items.
    """
    rows = np.flatnonzero(excess)
    bursts = worse.jackknife.find_bursts(rows, excess[rows])
    if len(rows):
        weight = worse.jackknife.frame.weight[rows]
        item = float(np.average(excess[rows] * weight, weights=excess[rows] * weight))
    else:
        typical = item = one_item
    larger = min(bursts.largest_multiple * typical, item * worse.jackknife.typical_cluster)
    return max(larger, one_item * worse.assume_burst(bursts))


def _find_margins(a: Statistic, b: Statistic) -> dict[int, Margin]:
    """Return the difference's margin of error in each direction, on the unit scale."""
    frame = a.jackknife.frame
    variance = frame.variance_with_runs(
        a.deletion_effects - b.deletion_effects, min(a.dof_of_units, b.dof_of_units)
    )
    rare_side = HIGH if a.share + b.share <= 1 else LOW
    loss_a, loss_b = (np.maximum(rare_side * each.influence, 0) for each in (a, b))
    is_discordant = np.minimum(loss_a, loss_b) < _UNLIKE_LOSS * np.maximum(loss_a, loss_b)
    assumed = expected = 1.0
    if frame.n_clusters or frame.largest_cluster:
        bursts = _find_joint_bursts(a, b, rare_side, is_discordant)
        expected = max(a.expect_burst(bursts), b.expect_burst(bursts), frame.largest_cluster)
        assumed = max(frame.largest_cluster, 1)
        if bursts.n_units < FEW_BURSTS:
            assumed = max(a.assume_burst(bursts), b.assume_burst(bursts), expected)

    margins, gap = {}, (loss_a - loss_b) * is_discordant
    for way, worse, gaps in ((rare_side, a, gap), (-rare_side, b, -gap)):
        excess, jackknife = np.maximum(gaps, 0), worse.jackknife
        total, spread, typical_burst = float(excess @ frame.mass), 0.0, 0.0
        if total:
            spread = frame.variance(jackknife.centre(excess) * jackknife.inflation)
            typical_burst = spread / total
        if jackknife.has_one_cluster:
            typical_burst = 1.0
        one_item = float((a.largest_moves(way) + b.largest_moves(-way)).max(initial=0))
        gamma_pad = max(typical_burst, one_item * expected)
        if frame.n_clusters and way * (a.share - b.share) >= 0:
            gamma_pad = max(gamma_pad, _size_unseen_change(worse, excess, typical_burst, one_item))
        margins[way] = Margin(
            variance.value,
            dof=variance.dof,
            burst=max(typical_burst, one_item * assumed),
            discordant=total,
            discordant_variance=spread,
            gamma_pad=gamma_pad,
        )
    return margins


def _find_least_ratio_gap(a: Statistic, b: Statistic, least_gap: float, tail: float) -> float:
    """Return the least difference of two unbounded ratios, given the least on the unit scale.

    A gap on the unit scale is a larger difference where the ratios are larger, so a positive gap
    is placed as low as their own bounds allow, and a negative one as high.
    """
    least_a = a.bound_share(a.share, LOW, tail)
    if least_gap >= 0:
        share_b = max(b.bound_share(b.share, LOW, tail), least_a - least_gap)
    else:
        share_b = b.bound_share(b.share, HIGH, tail)
    if share_b >= 1:
        return -math.inf
    return a.scale.from_unit(max(least_a, share_b + least_gap)) - b.scale.from_unit(share_b)


def _compare_statistics(a: Statistic, b: Statistic, level: float) -> Difference:
    if a.scale != b.scale:  # A loss's scale ends at the worst one seen.
        a, b = (each.rescale(max(a.scale, b.scale)) for each in (a, b))
    margins, tail, gap = _find_margins(a, b), tail_probability(level), a.share - b.share
    p = 2 * margins[LOW if gap > 0 else HIGH].pvalue(abs(gap) - (a if gap > 0 else b).bias)
    low, high = gap - margins[LOW].at(tail) - a.bias, gap + margins[HIGH].at(tail) + b.bias
    if a.scale.high == math.inf:
        low, high = (
            _find_least_ratio_gap(a, b, low, tail),
            -_find_least_ratio_gap(b, a, -high, tail),
        )
    else:
        span = a.scale.high - a.scale.low
        low, high = max(low, -1) * span, min(high, 1) * span
    value = a.value - b.value
    return Difference(value, min(low, value), max(high, value), p, None, METHOD)


def _compare_tprs(a: TprAtFpr, b: TprAtFpr, level: float) -> Difference:
    """Add both thresholds' uncertainty to that of the paired TPRs at the estimated thresholds."""
    margins = _find_margins(a.tpr_within(a.fpr), b.tpr_within(b.fpr))
    gap, tail = a.value - b.value, tail_probability(level)

    def find_margin(way: int, tail: float) -> float:
        shifts = a.shift_by_threshold(way, tail), b.shift_by_threshold(-way, tail)
        return margins[way].at(tail) + math.hypot(*shifts)

    towards_zero = LOW if gap > 0 else HIGH
    p = 2 * find_least_tail(lambda tail: find_margin(towards_zero, tail) < abs(gap), tail)
    low, high = gap - find_margin(LOW, tail), gap + find_margin(HIGH, tail)
    return Difference(gap, max(low, -1), min(high, 1), p, None, METHOD)


def compare_paired(a: Statistic | TprAtFpr, b: Statistic | TprAtFpr, level: float) -> Difference:
    """Return the difference in one measure, with its interval and two-sided p-value."""
    if isinstance(a, TprAtFpr) and isinstance(b, TprAtFpr):
        return _compare_tprs(a, b, level)
    assert isinstance(a, Statistic) and isinstance(b, Statistic)
    return _compare_statistics(a, b, level)
