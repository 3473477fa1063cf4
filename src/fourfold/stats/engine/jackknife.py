"""The delete-one-cluster jackknife, and what the clusters show of how errors come in bursts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.engine.frame import SamplingFrame
from fourfold.tally.rows import Floats, Ints

_LEAST_MULTIPLE = 2  # An unseen burst may be this many times the typical one, or up to twice that.
_NOTHING_LEFT = 1e-9  # A unit that leaves less than this share of its part is the whole of it.


class Bursts(NamedTuple):
    """How far the rows that have a loss share their clusters.

    `together` sums the product of the losses over the ordered pairs of items in one cluster, and
    `possible` is what that would be if each loss were repeated throughout its cluster.
    """

    together: float
    possible: float
    typical_loss: float
    n_units: float  # The number of sampling units with any loss.

    @property
    def correlation(self) -> float:
        """The intraclass correlation of the losses, shrunk towards 1 by one concordant pair."""
        prior = self.typical_loss**2
        if not prior:
            return 1.0
        return min((self.together + prior) / (self.possible + prior), 1.0)

    @property
    def largest_multiple(self) -> float:
        """How many times the typical burst an unseen one may be: more, where errors go together."""
        return _LEAST_MULTIPLE * (1 + self.correlation)

    @property
    def fill_clusters(self) -> bool:
        """Whether an item with a loss tends to share it with most of its cluster."""
        return self.together > self.possible / 2


NO_BURSTS = Bursts(0.0, 0.0, 0.0, 0.0)


class _Sizes(NamedTuple):
    """The items of one part: how many there are, and how they are spread over the clusters."""

    total: float
    typical_cluster: float  # The mean size of an item's cluster.
    largest_cluster: float


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A frame whose rows are divided among the denominators, or parts, of a statistic.

    A rate has one part, and the AUC has two: the positives and the negatives. `part` is -1 for a
    row that the statistic does not read.
    """

    frame: SamplingFrame
    part: NDArray[np.integer[Any]]
    n_parts: int = 1

    @cached_property
    def _key(self) -> Ints:
        """Each row's index into a flattened table by part and cluster, whose part 0 is none."""
        if not self.frame.n_clusters:
            return self.part.astype(np.int64) + 1
        key = np.multiply(self.part + 1, self.frame.n_clusters + 1, dtype=np.int64)
        key += self.frame.cluster
        return key

    def _tabulate(self, values: NDArray[Any], rows: Ints | slice = slice(None)) -> Floats:
        """Sum the `rows`' values by part and cluster."""
        shape = self.n_parts + 1, self.frame.n_clusters + 1
        sums = np.bincount(self._key[rows], values, shape[0] * shape[1])
        return sums.astype(float, copy=False).reshape(shape)

    @cached_property
    def _counts(self) -> Floats:
        return self._tabulate(self.frame.copies if self.frame.is_weighted else self.frame.mass)

    @cached_property
    def _masses(self) -> Floats:
        return self._tabulate(self.frame.mass) if self.frame.is_weighted else self._counts

    @cached_property
    def _sizes(self) -> list[_Sizes]:
        sizes = []
        for counts in self._counts[1:]:
            if total := counts.sum():
                each = counts[1:] / self.frame.repeats
                squares = counts[0] + counts[1:] @ each
                sizes.append(_Sizes(total, squares / total, each.max(initial=1)))
        return sizes or [_Sizes(1, 1, 1)]

    @property
    def typical_cluster(self) -> float:
        return float(max(sizes.typical_cluster for sizes in self._sizes))

    @property
    def largest_cluster(self) -> float:
        return float(max(sizes.largest_cluster for sizes in self._sizes))

    @property
    def effective_clusters(self) -> float:
        """Kish's effective number of clusters, in the part that has the fewest."""
        return float(min(sizes.total / sizes.typical_cluster for sizes in self._sizes))

    @property
    def fewest_items(self) -> float:
        return float(min(sizes.total for sizes in self._sizes))

    @property
    def has_one_cluster(self) -> bool:
        """Whether some part lies in a single cluster, so that nothing shows how clusters vary."""
        return any(1 < sizes.total == sizes.largest_cluster for sizes in self._sizes)

    @cached_property
    def inflation(self) -> Floats:
        """For each row, 1 / (1 - h), where h is its sampling unit's share of its part's weight.

        An influence value times this is the change from deleting the unit, which is exact for a
        mean (Bell and McCaffrey, 2002). It is 0 for a row in no part.
        """
        totals, rows = self._masses.sum(1, keepdims=True), self.frame.unclustered
        by_cluster = _inflate(self._masses / np.append(1, self.frame.repeats), totals)
        by_cluster[0] = 0
        inflation = by_cluster.ravel().take(self._key)
        part = self.part[rows] + 1
        inflation[rows] = _inflate(self.frame.weight[rows], totals[part, 0]) * (part > 0)
        return inflation

    def centre(self, values: Floats) -> Floats:
        """Subtract each part's weighted mean from its rows' values."""
        sums = np.bincount(self.part + 1, values * self.frame.mass, self.n_parts + 1)
        totals = self._masses.sum(1)
        means = np.divide(sums, totals, out=np.zeros(len(totals)), where=totals > 0)
        return np.asarray(values - means[self.part + 1])

    def find_bursts(self, rows: Ints, loss: Floats) -> Bursts:
        """Describe the positive losses of some rows. Weights play no part in this."""
        if not len(rows):
            return NO_BURSTS
        terms, repeats = self.frame.copies.take(rows) * loss, self.frame.repeats
        sums, squares = (self._tabulate(x, rows)[1:] for x in (terms, terms * loss))
        n_single = self.frame.copies[rows[self.frame.cluster.take(rows) == 0]].sum()
        sizes = self._counts[1:, 1:] / repeats
        return Bursts(
            together=float((sums[:, 1:] ** 2 / repeats - squares[:, 1:]).sum()),
            possible=float((squares[:, 1:] * (sizes - 1)).sum()),
            typical_loss=float(squares.sum() / sums.sum()),
            n_units=float(n_single + repeats @ sums[:, 1:].any(0)),
        )


def _inflate(mass: Floats, total: Floats) -> Floats:
    rest = total - mass
    return np.divide(total, rest, out=np.ones(rest.shape), where=rest > _NOTHING_LEFT * total)
