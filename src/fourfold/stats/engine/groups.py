"""Whether a group's rate of errors is above the rest's, under any design."""

from collections.abc import Iterator, Sequence

import numpy as np

from fourfold.stats.differences import one_sided_pvalue
from fourfold.stats.engine.cases import ANY, EncodedSamples
from fourfold.stats.engine.statistic import LOW, Statistic
from fourfold.tally.rows import Floats, Ints, Mask


def group_pvalues(
    cases: EncodedSamples, among: Mask, wrong: Mask, group: Ints, tested: Sequence[int]
) -> Iterator[float]:
    """For some of the groups, the one-sided p. `among` are the rows that could have been wrong."""
    frame, size = cases.frame, int(group.max()) + 1
    masses = frame.summed(np.where(among, 2 * group + wrong, -1), 2 * size).reshape(-1, size, 2)
    whole, unit = masses.sum(1), np.bincount(frame.cluster, frame.copies * among)[1:].max(initial=1)
    holds_some = np.bincount(frame.stratum, among, len(frame.units)) > 0
    heaviest = np.where(holds_some | (cases.reach.truth == ANY), frame.heaviest, 0)
    # One more unit that is right in the group, and one more that is wrong in the rest.
    outcomes = np.multiply.outer(heaviest * unit, np.eye(4)[[0, 3]]).transpose(1, 0, 2)[:, :, None]

    def gap(m: Floats) -> Floats:
        return np.asarray(m[..., 1] / m[..., :2].sum(-1) - m[..., 3] / m[..., 2:].sum(-1))

    for at in tested:
        sides = np.hstack([masses[:, at], np.maximum(whole - masses[:, at], 0)])
        yield one_sided_pvalue(Statistic(frame, sides, gap, outcomes).towards(LOW, 0.025))
