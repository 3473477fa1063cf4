"""Confidence bounds from a variance and one unseen burst of errors. Nothing here is random."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import gammaincc, gammaincinv, stdtr, stdtrit

from fourfold.stats.proportions import beta_quantile

_LEAST_TAIL = 1e-12  # the smallest p-value that a search can give
_BISECTIONS = 8  # of the log of a p-value, which fix it to within about 10%
_WIDEST_TAIL = 0.25  # No t quantiles are compared in a wider tail, since all are 0 at a half.


def t_quantile(dof: float, tail: float) -> float:
    return float(-stdtrit(dof, tail))


def find_guarantee_tail(level: float, typical_cluster: float) -> float:
    """Return the tail probability at which to take a one-sided bound with confidence `level`.

    Clusters skew the errors, so that nearly all of an interval's misses lie on one side. The
    tail is therefore cut by up to a half, as the clusters grow.
    """
    return (1 - level) * (1 + 1 / typical_cluster) / 2


def find_least_tail(is_significant: Callable[[float], bool], usual: float) -> float:
    """Return a test's one-sided p-value to within about 10%, and on the right side of `usual`."""
    small, large = (_LEAST_TAIL, usual) if is_significant(usual) else (usual, 0.5)
    for _ in range(_BISECTIONS):
        middle = math.sqrt(small * large)
        small, large = (small, middle) if is_significant(middle) else (middle, large)
    return large


@dataclass(frozen=True)
class EffectiveSample:
    """What is known of a share from a complex sample, in terms of equivalent binomial trials.

    The bounds are those of Korn and Graubard (1998), with the upper one padded after Fay and Feuer
    (1997). For independent, unweighted rows they are practically Clopper and Pearson's. All sizes
    are fractions of the whole sample, and the share should be at most about a half.
    """

    trial: float  # The size of one effective trial: the variance over share * (1 - share).
    unseen_events: float  # The size of the unseen burst that pads the upper bound.
    unseen_others: float  # The size of the unseen non-events that pad the lower bound.
    dof: float
    dof_of_rows: float  # What `dof` would be without clusters.

    def _correct_for_dof(self, tail: float) -> float:
        """Return the factor by which few clusters reduce the effective sample size."""
        tail = min(tail, _WIDEST_TAIL)
        return (t_quantile(self.dof, tail) / t_quantile(self.dof_of_rows, tail)) ** 2

    def upper_bound(self, share: float, tail: float) -> float:
        pad = self.unseen_events
        if pad == math.inf:
            return 1.0
        if not share + pad:
            return 0.0
        trial = self._correct_for_dof(tail) * (self.trial * share + pad**2) / (share + pad)
        mean = (share + pad) / (1 + pad)
        return max(beta_quantile(mean, mean * (1 - mean) * trial / (1 + pad), 1 - tail), mean)

    def lower_bound(self, share: float, tail: float) -> float:
        if not share or self.unseen_others == math.inf:
            return 0.0
        trial = self._correct_for_dof(tail) * self.trial
        pad = max(self.unseen_others, trial)
        mean = share / (1 + pad)
        # A pad beyond the usual one trial adds its own variance.
        extra = (share - mean) ** 2 - (share * trial / (1 + trial)) ** 2
        variance = mean * (1 - mean) * trial / (1 + trial) + extra
        return min(beta_quantile(mean, variance, tail), mean)


@dataclass(frozen=True)
class Margin:
    """How far a paired difference may be off in one direction.

    That is t standard errors and one unseen burst. Where the discordant items that point this way
    are too few for a normal approximation, it is at least the margin of their own Gamma bound.
    """

    variance: float
    dof: float
    burst: float
    discordant: float  # Their sum.
    discordant_variance: float
    gamma_pad: float

    @property
    def _shape_and_scale(self) -> tuple[float, float]:
        mean = self.discordant + self.gamma_pad
        variance = min(self.discordant_variance, self.variance) + self.gamma_pad**2
        return mean**2 / variance, variance / mean

    def at(self, tail: float) -> float:
        margin = t_quantile(self.dof, tail) * math.sqrt(self.variance) + self.burst
        if not self.gamma_pad:
            return margin
        shape, scale = self._shape_and_scale
        return max(margin, float(gammaincinv(shape, 1 - tail)) * scale - self.discordant)

    def pvalue(self, difference: float) -> float:
        """Return the tail probability at which the margin equals `difference`, at most a half."""
        if difference <= self.burst:
            return 0.5
        p = 0.0
        if self.variance:
            p = float(stdtr(self.dof, (self.burst - difference) / math.sqrt(self.variance)))
        if self.gamma_pad:
            shape, scale = self._shape_and_scale
            p = max(p, float(gammaincc(shape, (difference + self.discordant) / scale)))
        return min(p, 0.5)
