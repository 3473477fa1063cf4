"""A linearised measure, which gives confidence bounds under any sampling design.

The constants rest on simulation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.engine.bounds import EffectiveSample
from fourfold.stats.engine.jackknife import Bursts, Jackknife
from fourfold.stats.engine.runs import Variance
from fourfold.stats.engine.samples import LARGEST_ASSUMED_BURST
from fourfold.stats.proportions import Limits, tail_probability
from fourfold.tally.rows import Floats

LOW, HIGH = -1, 1
METHOD = "padded jackknife"
FEW_BURSTS = 15  # Errors in fewer sampling units than this do not show how large a burst can be.
_MANY_BURSTS = 1000  # With so many, a kind of cluster that matters would have shown up.
_LARGE_CLUSTER = 1.5  # An unseen burst may fill a cluster of this many times the typical size.
_NEGLIGIBLE = 1e-6  # Relative to the largest influence value, this is numerical noise.


class Scale(NamedTuple):
    """A measure's range, which is mapped onto 0 to 1. An unbounded ratio r goes to r / (1 + r)."""

    low: float = 0.0
    high: float = 1.0

    def to_unit(self, value: Any) -> Any:
        if self.high == math.inf:
            return 1 - 1 / (1 + value)
        return (value - self.low) / (self.high - self.low)

    def from_unit(self, share: float) -> float:
        if self.high == math.inf:
            return share / (1 - share) if share < 1 else math.inf
        return self.low + share * (self.high - self.low)


UNIT_SCALE = Scale()


@dataclass(frozen=True, eq=False)
class Statistic:
    """A measure's value, with each row's influence on it and the possible effects of unseen items.

    `influence` is the derivative with respect to a row's weight. `moves` holds the change that one
    more item could make, by its part, its stratum and its outcome, or NaN where there can be no
    such item. Both are on the unit `scale`. `likely_burst` returns the number of items that other
    evidence than the errors themselves suggests would go wrong together.
    """

    value: float
    jackknife: Jackknife
    influence: Floats
    moves: Floats
    scale: Scale = UNIT_SCALE
    likely_burst: Callable[[], float] = lambda: 1.0
    widen: Callable[[float, float], Limits] = lambda low, high: (low, high)
    counts_errors: bool = True  # Whether a typical loss is near the worst possible one.
    has_near_misses: bool = False  # Whether `likely_burst` rests on more than the errors.
    adverse_side: int | None = None  # Where errors move the measure; by default, the rare side.
    bias: float = 0.0  # How far the value may be too high on average, on the unit scale.

    @cached_property
    def share(self) -> float:
        return min(max(float(self.scale.to_unit(self.value)), 0.0), 1.0)

    @property
    def _rare_side(self) -> int:
        """The direction in which the rarer outcome, usually an error, moves the measure."""
        return HIGH if self.share <= 0.5 else LOW

    @cached_property
    def deletion_effects(self) -> Floats:
        return self.influence * self.jackknife.inflation

    @cached_property
    def variance(self) -> Variance:
        """The jackknife variance on the unit scale."""
        return self.jackknife.frame.variance_with_runs(self.deletion_effects, self.dof_of_units)

    @cached_property
    def _net_moves(self) -> Floats:
        """The `moves`, given that an unseen item displaces an average one of its stratum."""
        return self.moves - self.jackknife.frame.mean_by_stratum(self.influence)[:, None]

    def largest_moves(self, way: int) -> Floats:
        """Return the largest move in one direction by part and stratum, or -inf for none."""
        return np.asarray(np.nan_to_num(way * self._net_moves, nan=-np.inf).max(-1))

    def find_bursts(self, side: int) -> Bursts:
        """Describe how the rows that move the measure towards one side share their clusters."""
        loss = self.influence if side == HIGH else -self.influence
        rows = np.flatnonzero(loss > _NEGLIGIBLE * loss.max(initial=0))
        return self.jackknife.find_bursts(rows, loss[rows])

    def _unseen_size(self, way: int) -> float:
        """Return the weight of one unseen item that moves this way, as a fraction of the sample."""
        move = self.largest_moves(way).max(initial=0)
        room = 1 - self.share if way == HIGH else self.share
        if move <= 0:
            return 0.0
        return float(move / (room - move)) if move < room else math.inf

    def _may_miss_bursts(self, bursts: Bursts) -> bool:
        # A continuous measure has many small losses, which soon show how clusters go together.
        return bursts.n_units < (_MANY_BURSTS if self.counts_errors else FEW_BURSTS)

    def assume_burst(self, bursts: Bursts) -> float:
        """Return the items in a large cluster if the errors seen fill their clusters, or else 1."""
        if not (self._may_miss_bursts(bursts) and bursts.fill_clusters):
            return 1.0
        large = _LARGE_CLUSTER * self.jackknife.typical_cluster
        return min(large, self.jackknife.largest_cluster, LARGEST_ASSUMED_BURST)

    def expect_burst(self, bursts: Bursts) -> float:
        """Return the items in a large burst, by the evidence beyond these errors."""
        if not self._may_miss_bursts(bursts):
            return 1.0
        likely = self.likely_burst()
        large = min(1 + _LARGE_CLUSTER * (likely - 1), max(LARGEST_ASSUMED_BURST, likely))
        return min(large, self.jackknife.typical_cluster)

    @cached_property
    def effective_sample(self) -> EffectiveSample:
        jackknife, frame, side = self.jackknife, self.jackknife.frame, self._rare_side
        spread = self.share * (1 - self.share)
        event, other = self._unseen_size(side), self._unseen_size(-side)
        if spread > 0:
            row_trial = trial = frame.unclustered_variance(self.influence) / spread
            if frame.n_clusters or frame.runs:
                trial = max(self.variance.value / spread, row_trial)
        else:
            row_trial = trial = min(event, 1.0)
        burst = max(event, trial)
        if jackknife.typical_cluster > 1:
            bursts = self.find_bursts(side)
            # The next burst may exceed the typical one, but not its cluster.
            larger = bursts.largest_multiple * trial
            whole_cluster = row_trial * jackknife.typical_cluster
            items = self.expect_burst(bursts)
            if not self.has_near_misses:
                items = max(items, self.assume_burst(bursts))
            burst = max(burst, min(larger, whole_cluster), event * items)
        if frame.largest_cluster and self.adverse_side == -side:
            other *= frame.largest_cluster
        elif frame.largest_cluster:
            burst = max(burst, event * frame.largest_cluster)
        if jackknife.has_one_cluster:
            return EffectiveSample(1.0, max(burst, 1.0), 1.0, 1.0, 1.0)
        return EffectiveSample(
            trial=trial,
            unseen_events=burst,
            unseen_others=other,
            dof=self.variance.dof if frame.runs else self.dof_of_units,
            dof_of_rows=max(jackknife.fewest_items - 1, 1),
        )

    @property
    def dof_of_units(self) -> float:
        return max(self.jackknife.effective_clusters - 1, 1)

    def bound_share(self, share: float, way: int, tail: float) -> float:
        """Return a one-sided bound for any share that has this statistic's effective sample."""
        sample, side = self.effective_sample, self._rare_side
        rare = share if side == HIGH else 1 - share
        bound = sample.upper_bound(rare, tail) if way == side else sample.lower_bound(rare, tail)
        return bound if side == HIGH else 1 - bound

    def bound(self, way: int, tail: float) -> float:
        """Return the one-sided confidence bound that is wrong with probability `tail`."""
        return self.scale.from_unit(self.bound_share(self.share, way, tail))

    def rescale(self, scale: Scale) -> "Statistic":
        """Return the same statistic on another bounded scale."""
        factor = (self.scale.high - self.scale.low) / (scale.high - scale.low)
        return replace(
            self, influence=self.influence * factor, moves=self.moves * factor, scale=scale
        )

    def limits(self, level: float) -> Limits:
        tail = tail_probability(level)
        return self.widen(self.bound(LOW, tail), self.bound(HIGH, tail))
