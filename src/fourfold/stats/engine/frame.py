"""The sampling units behind some rows, and the design-based variance of a sum over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.engine.runs import Runs, Variance
from fourfold.tally.rows import Floats, Ints, chunk_slices

FEW_UNITS = 10  # Strata with fewer sampling units are pooled, as their means are too noisy.


@dataclass(frozen=True, eq=False)
class SamplingFrame:
    """Rows with their frequency weights (`copies`), sampling weights, strata and clusters.

    A sampling unit is a cluster, numbered from 1, or else one copy of a row in cluster 0.
    """

    copies: Ints
    weight: Floats
    stratum: Ints
    cluster: Ints
    strata: Mapping[str, int] = field(default_factory=dict)  # Each stratum's number, by name.
    largest_weight: float = 0.0
    parent: "SamplingFrame | None" = None  # The whole sample, if these rows are one group.
    largest_cluster: int = 0  # The size of an unseen cluster that the user wants allowed for.
    cluster_names: Sequence[str] = ()  # The name of cluster 1 comes first.
    squared_weights: Floats | None = None  # Their sum in each row, if unequal ones were merged.
    merged_clusters: Floats | None = None  # How many identical clusters each number stands for.
    runs: Runs | None = None  # Rows that have these are never merged.

    @classmethod
    def from_counts(cls, copies: Ints) -> "SamplingFrame":
        """Return the frame of independent, unweighted rows."""
        zeros = np.zeros(len(copies), np.int64)
        return cls(copies, np.ones(len(copies)), zeros, zeros)

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    @cached_property
    def mass(self) -> Floats:
        """The sum of the weights in each row."""
        return np.asarray(self.copies * self.weight)

    @cached_property
    def _squares(self) -> Floats:
        if self.squared_weights is not None:
            return self.squared_weights
        return np.asarray(self.mass * self.weight) if self.is_weighted else self.mass

    @cached_property
    def n_clusters(self) -> int:
        if self.merged_clusters is not None:
            return len(self.merged_clusters)
        return int(self.cluster.max(initial=0))

    @cached_property
    def n_strata(self) -> int:
        return max(self.strata.values(), default=0) + 1

    @cached_property
    def repeats(self) -> Floats:
        """How many clusters each number from 1 stands for. A row's `copies` count them all."""
        return np.ones(self.n_clusters) if self.merged_clusters is None else self.merged_clusters

    @cached_property
    def unclustered(self) -> Ints | slice:
        """The rows that are in no cluster."""
        return np.flatnonzero(self.cluster == 0) if self.n_clusters else slice(None)

    @cached_property
    def _cluster_stratum(self) -> Ints:
        """One of each cluster's strata."""
        stratum = np.zeros(self.n_clusters + 1, np.int64)
        if self.n_strata > 1:
            stratum[self.cluster] = self.stratum
        return stratum

    @cached_property
    def units(self) -> Floats:
        """The number of sampling units in each stratum."""
        rows = self.unclustered
        single = np.bincount(self.stratum[rows], self.copies[rows], self.n_strata)
        clusters = np.bincount(self._cluster_stratum[1:], self.repeats, self.n_strata)
        return np.asarray(single + clusters, float)

    @cached_property
    def pools(self) -> Ints:
        """Each stratum's variance stratum, within which the number of units is taken as fixed.

        Small strata share a pool. All strata do if a cluster spans two, which is conservative.
        """
        if self.parent:
            return self.parent.pools
        if self.n_strata == 1:
            return np.zeros(1, np.int64)
        if ((self._cluster_stratum[self.cluster] != self.stratum) & (self.cluster > 0)).any():
            return np.zeros(self.n_strata, np.int64)
        own = np.where(self.units < FEW_UNITS, -1, np.arange(self.n_strata))
        return np.unique(own, return_inverse=True)[1]

    @cached_property
    def units_by_pool(self) -> Floats:
        if self.parent:
            return self.parent.units_by_pool
        return np.bincount(self.pools, self.units).astype(float)

    @cached_property
    def items_by_pool(self) -> Floats:
        if self.parent:
            return self.parent.items_by_pool
        return self._sum_by_pool(self.copies)

    @cached_property
    def _is_stratified(self) -> bool:
        return bool(self.pools.any())

    @cached_property
    def _row_pool(self) -> Ints:
        return self.pools[self.stratum]

    def _sum_by_pool(self, values: NDArray[Any], rows: Ints | slice = slice(None)) -> Floats:
        return np.bincount(self._row_pool[rows], values, self.pools.max() + 1).astype(float)

    @cached_property
    def heaviest(self) -> Floats:
        """For each stratum, the weight of an unseen item, or 0 if there can be none."""
        if self.parent:
            held = np.bincount(self.stratum, self.copies, self.n_strata)
            of_parent = np.bincount(self.parent.stratum, self.parent.copies, self.n_strata)
            is_union_of_strata = ((held == 0) | (held == of_parent)).all()
            return self.parent.heaviest * (held > 0) if is_union_of_strata else self.parent.heaviest
        weights = np.full(self.n_strata, self.largest_weight, float)
        if self.n_strata == 1:
            return np.asarray(np.maximum(weights, self.weight.max(initial=0)))
        np.maximum.at(weights, self.stratum, self.weight)
        return weights

    def sum_by_cluster(self, values: NDArray[Any], rows: Ints | slice = slice(None)) -> Floats:
        """Sum the `rows`' values in each cluster. Entry 0 is the sum of those in none."""
        sums = np.bincount(self.cluster[rows], values, self.n_clusters + 1)
        return sums.astype(float, copy=False)

    def variance(self, values: Floats) -> float:
        """Return the variance of the weighted sum of `values`, whose expectation must be 0.

        This is the usual estimator for sampling units drawn with replacement within strata
        (Cochran, 1977).
        """
        if not self.n_clusters:
            return self.unclustered_variance(values)
        rows, terms = self.unclustered, values * self.mass
        of_clusters = self.sum_by_cluster(terms)[1:] ** 2 / self.repeats
        squares = values[rows] ** 2 * self._squares[rows]
        if not self._is_stratified:
            return float(of_clusters.sum() + squares.sum())
        cluster_pool = self.pools[self._cluster_stratum[1:]]
        by_pool = np.bincount(cluster_pool, of_clusters, len(self.units_by_pool)).astype(float)
        by_pool += self._sum_by_pool(squares, rows)
        return _sum_of_variances(by_pool, self._sum_by_pool(terms), self.units_by_pool)

    def variance_with_runs(self, values: Floats, dof: float) -> Variance:
        """Return `variance`, whose degrees of freedom are `dof`, and that between any runs."""
        of_items = Variance(self.variance(values), dof)
        return self.runs.add_to(of_items, values * self.mass) if self.runs else of_items

    def unclustered_variance(self, values: Floats) -> float:
        """Return what `variance` would be if every item were a sampling unit."""
        if not self._is_stratified:
            return float(np.einsum("i,i,i", values, values, self._squares))
        squares = self._sum_by_pool(values**2 * self._squares)
        return _sum_of_variances(squares, self._sum_by_pool(values * self.mass), self.items_by_pool)

    def mean_by_stratum(self, values: Floats) -> Floats:
        """Return the mean weighted value of an item in each stratum, or 0 if none is fixed."""
        if not self._is_stratified:
            return np.zeros(self.n_strata)
        means = self._sum_by_pool(values * self.mass) / (self.items_by_pool + 1)
        return np.asarray(means[self.pools])

    def take(self, rows: Ints) -> "SamplingFrame":
        """Return the frame of some rows, as a group of this one."""
        _, cluster = np.unique(np.append(0, self.cluster[rows]), return_inverse=True)
        return replace(
            self,
            copies=self.copies[rows],
            weight=self.weight[rows],
            stratum=self.stratum[rows],
            cluster=cluster[1:],
            parent=self.parent or self,
            cluster_names=(),
            runs=self.runs and self.runs.take(rows),
        )

    def merge_by_cell(self, cell: NDArray[Any], n_cells: int) -> tuple["SamplingFrame", Ints]:
        """Merge the rows that share a cluster, or a stratum if they are in none, and a cell.

        Returns the shorter frame and its rows' cells. Rows in cell -1 are dropped. A function of
        the cell has the same variance on both frames.
        """
        n_strata, width = self.n_strata, n_cells + 1
        key = self.cluster * width
        if n_strata > 1:  # The rows in no cluster come first, by stratum.
            key += (n_strata - 1) * width
            key[self.unclustered] = self.stratum[self.unclustered] * width
        key += cell + 1

        def tabulate(values: Floats) -> Floats:
            sums = np.bincount(key, values, (n_strata + self.n_clusters) * width)
            return sums.astype(float, copy=False).reshape(-1, width)[:, 1:]

        stratum = np.append(np.arange(n_strata), self._cluster_stratum[1:])
        if self.is_weighted:
            copies, mass, squares = map(tabulate, (self.copies * 1.0, self.mass, self._squares))
            repeats = self.repeats
        else:
            copies, stratum, repeats = _merge_equal_clusters(tabulate(self.mass), stratum, n_strata)
            mass = squares = copies
        group, merged_cell = kept = np.nonzero(copies)
        merged = replace(
            self,
            copies=copies[kept].astype(np.int64),
            weight=mass[kept] / copies[kept],
            stratum=stratum[group],
            cluster=np.maximum(group - (n_strata - 1), 0),
            parent=self.parent or self,
            cluster_names=(),
            squared_weights=squares[kept],
            merged_clusters=repeats,
        )
        return merged, merged_cell


def _merge_equal_clusters(
    counts: Floats, stratum: Ints, n_strata: int
) -> tuple[Floats, Ints, Floats]:
    """Add up the clusters whose counts and stratum are equal, of which there are usually many.

    The first `n_strata` rows are no clusters. Returns the counts, strata and number of each kind.
    """
    of_clusters, cluster_stratum = counts[n_strata:], stratum[n_strata:]
    kinds, repeats = find_distinct_rows(
        [cluster_stratum, *of_clusters.T], np.ones(len(of_clusters), np.int64)
    )
    counts = np.vstack([counts[:n_strata], of_clusters[kinds] * repeats[:, None]])
    return counts, np.append(stratum[:n_strata], cluster_stratum[kinds]), repeats.astype(float)


def _sum_of_variances(squares: Floats, sums: Floats, sizes: Floats) -> float:
    """Sum n times each pool's sample variance. A pool of one unit is not centred."""
    centred = (squares * sizes - sums**2) / np.maximum(sizes - 1, 1)
    return float(np.where(sizes > 1, np.maximum(centred, 0), squares).sum())


def find_distinct_rows(columns: Iterable[NDArray[Any]], copies: Ints) -> tuple[Ints, Ints]:
    """Return one of each distinct row, and its copies, in an order set by the rows' contents."""
    key, columns = np.zeros(len(copies), np.uint64), list(columns)
    for part in chunk_slices(len(key)):
        mixed = key[part]
        for column in columns:
            mixed += (column[part] + 0.0).astype(float, copy=False).view(np.uint64)
            for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's multipliers.
                mixed ^= mixed >> np.uint64(31)
                mixed *= np.uint64(factor)
    order = np.argsort(key)
    starts = np.flatnonzero(np.diff(key[order], prepend=~key[order[:1]]))
    return order[starts], np.add.reduceat(copies[order], starts) if len(starts) else copies
