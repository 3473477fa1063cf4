"""The test of whether a group's error rate is above that of the other rows, under any design."""

import math

from fourfold.stats.engine.bounds import find_least_tail
from fourfold.stats.engine.statistic import HIGH, LOW, Statistic


def find_group_pvalue(group: Statistic, rest: Statistic, alpha: float) -> float:
    """Return the one-sided p-value for a higher rate in the group, for comparison with `alpha`.

    The two rates' own bounds are combined by squaring and adding (Newcombe, 1998). That ignores
    the clusters that they share, which is conservative.
    """

    def is_significant(tail: float) -> bool:
        margins = group.value - group.bound(LOW, tail), rest.bound(HIGH, tail) - rest.value
        return math.hypot(*margins) < group.value - rest.value

    return find_least_tail(is_significant, alpha)
