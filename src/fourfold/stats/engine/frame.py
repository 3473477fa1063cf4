"""The units that were drawn, dealt into blocks. A draw gives each block a random multiplier."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.cells import SEED
from fourfold.stats.differences import TAIL_DRAWS
from fourfold.tally.rows import Floats, Ints, Mask, chunk_slices

_BLOCKS, _ALL_BLOCKS, _FEWEST_BLOCKS = 200, 2000, 30
FEW_UNITS = 10  # strata of fewer are pooled
_USUAL_DRAWS, _MOST_MULTIPLIERS = 1999, 24_000_000


class Entries(NamedTuple):
    """Which rows lie in which block, and how many of their copies."""

    row: Ints
    block: Ints
    copies: Ints


class Blocks(NamedTuple):
    entries: Entries
    units: Floats
    shape: Floats  # of the Gamma multiplier
    pool: Ints


@dataclass(frozen=True, eq=False)
class SamplingFrame:
    """A unit is a cluster, numbered from 1, or else one copy of a row in cluster 0."""

    copies: Ints
    weight: Floats
    stratum: Ints
    cluster: Ints
    strata: Mapping[str, int] = field(default_factory=dict)  # each one's number, by name
    largest_weight: float = 0.0
    whole: "SamplingFrame | None" = None  # of which these rows are one group

    @cached_property
    def mass(self) -> Floats:
        return np.asarray(self.copies * self.weight)

    @cached_property
    def _cluster_strata(self) -> Ints:
        """For each cluster one of its strata."""
        homes = np.zeros(self.cluster.max(initial=0) + 1, np.int64)
        homes[self.cluster] = self.stratum
        return homes

    @cached_property
    def units(self) -> Floats:
        """How many each stratum has."""
        size = max(self.strata.values(), default=0) + 1
        alone = np.bincount(self.stratum, self.copies * (self.cluster == 0), size)
        return np.asarray(alone + np.bincount(self._cluster_strata[1:], minlength=size), float)

    @cached_property
    def pools(self) -> Ints:
        """For each stratum, the pool whose number of units was fixed by the design."""
        if self.whole:
            return self.whole.pools
        if ((self._cluster_strata[self.cluster] != self.stratum) & (self.cluster > 0)).any():
            return np.zeros(len(self.units), np.int64)
        own = np.where(self.units < FEW_UNITS, -1, np.arange(len(self.units)))
        return np.unique(own, return_inverse=True)[1]

    @cached_property
    def pool_sizes(self) -> Floats:
        return np.bincount(self.pools, (self.whole or self).units).astype(float)

    @cached_property
    def heaviest(self) -> Floats:
        """For each stratum, the weight of a message that was not seen; 0 if there can be none."""
        if self.whole:
            held = np.bincount(self.stratum, self.copies, len(self.units))
            of_whole = np.bincount(self.whole.stratum, self.whole.copies, len(self.units))
            is_whole_strata = ((held == 0) | (held == of_whole)).all()
            return self.whole.heaviest * (held > 0) if is_whole_strata else self.whole.heaviest
        weights = np.full(len(self.units), self.largest_weight, float)
        np.maximum.at(weights, self.stratum, self.weight)
        return weights

    @cached_property
    def blocks(self) -> Blocks:
        random, pools = np.random.default_rng(SEED), len(self.pool_sizes)
        most = min(_BLOCKS, max(_ALL_BLOCKS // pools, _FEWEST_BLOCKS))
        # Each cluster is a kind of unit, and so is each row that is in none.
        alone, clusters = np.flatnonzero(self.cluster == 0), len(self._cluster_strata) - 1
        copies = np.concatenate([np.ones(clusters, np.int64), self.copies[alone]])
        pool_of = self.pools[np.concatenate([self._cluster_strata[1:], self.stratum[alone]])]
        order = np.argsort(pool_of.astype(np.uint8), kind="stable")
        dealt: list[Entries] = []
        made: list[tuple[Floats, Floats, Ints]] = []
        for pool, kinds in enumerate(
            np.split(order, np.bincount(pool_of, minlength=pools).cumsum()[:-1])
        ):
            (kind, block, taken), shape, varying = _deal(copies[kinds], most, random)
            dealt.append(Entries(kinds[kind], block + sum(len(units) for units, *_ in made), taken))
            units = np.bincount(block, taken, len(shape)).astype(float)
            if pools > 1 and varying >= FEW_UNITS:  # rescaling takes away some of the spread
                shape = shape * (1 - 2 / varying)
            if pools > 1 and (outside := self.pool_sizes[pool] - units.sum()) > 0:
                units, shape = np.append(units, outside), np.append(shape, outside)
            made.append((units, shape, np.full(len(units), pool)))
        kind, block, taken = map(np.concatenate, zip(*dealt, strict=True))
        of_cluster, is_alone = np.zeros(clusters + 1, np.int64), kind >= clusters
        of_cluster[kind[~is_alone] + 1] = block[~is_alone]
        together = np.flatnonzero(self.cluster)
        entries = Entries(
            np.concatenate([together, alone[kind[is_alone] - clusters]]),
            np.concatenate([of_cluster[self.cluster[together]], block[is_alone]]),
            np.concatenate([self.copies[together], taken[is_alone]]),
        )
        return Blocks(entries, *map(np.concatenate, zip(*made, strict=True)))

    @cached_property
    def _entry_mass(self) -> Floats:
        return np.asarray(self.blocks.entries.copies * self.weight[self.blocks.entries.row])

    def summed(self, cell: Ints, size: int, times: Floats | None = None) -> Floats:
        """Each block's mass in each cell, perhaps times a number for each row. Cell -1 is none."""
        (row, block, _), blocks = self.blocks.entries, len(self.blocks.units)
        keys = block * (size + 1)
        keys += (cell + 1).take(row)
        mass = self._entry_mass if times is None else self._entry_mass * times[row]
        sums = np.bincount(keys, mass, blocks * (size + 1))
        return sums.reshape(blocks, size + 1)[:, 1:].astype(float)

    def summed_of(self, rows: Ints, times: Floats | None = None) -> Floats:
        """Each block's mass in a few rows, which ascend, perhaps times a number for each."""
        (row, block, _), wanted = self.blocks.entries, np.zeros(len(self.copies), bool)
        wanted[rows] = True
        at = np.flatnonzero(wanted.take(row))
        mass = self._entry_mass[at]
        if times is not None:
            mass *= times[np.searchsorted(rows, row[at])]
        return np.bincount(block[at], mass, len(self.blocks.units)).astype(float)

    def summed_rows(self, matrix: Any, at: Ints, kept: Mask) -> Floats:
        """Each block's mass times a sparse matrix, in which each of these rows is `at` a row."""
        from scipy import sparse

        row, block, _ = self.blocks.entries
        shape = len(self.blocks.units), matrix.shape[0]
        masses = sparse.csr_array((self._entry_mass * kept[row], (block, at[row])), shape)
        return np.asarray((masses @ matrix).toarray(), float)

    def draws_for(self, tail: float) -> int:
        wanted = max(round(TAIL_DRAWS / tail) - 1, _USUAL_DRAWS)
        return min(
            wanted, max(_MOST_MULTIPLIERS // max(len(self.blocks.units), _BLOCKS), _USUAL_DRAWS)
        )


def _deal(copies: Ints, most: int, random: np.random.Generator) -> tuple[Entries, Floats, float]:
    """Some kinds of unit in blocks; the blocks' shapes; and how many pieces vary by themselves."""
    kinds = np.arange(len(copies))
    if len(copies) <= most:
        return Entries(kinds, kinds, copies), copies.astype(float), float(copies.sum())
    many = np.flatnonzero(copies > most)
    single = np.repeat(kinds, np.where(copies > most, 0, copies))
    spread = random.multinomial(copies[many], np.full(most, 1 / most))
    entries = Entries(
        np.concatenate([single, np.repeat(many, most)]),
        np.concatenate(
            [random.permutation(len(single)) % most, np.tile(np.arange(most), len(many))]
        ),
        np.concatenate([np.ones(len(single), np.int64), spread.ravel()]),
    )
    return entries, np.ones(most), most


def canonical(columns: Iterable[NDArray[Any]], copies: Ints) -> tuple[Ints, Ints]:
    """One of each distinct row, and its copies, in an order that owes nothing to the given one."""
    key, columns = np.zeros(len(copies), np.uint64), list(columns)
    for part in chunk_slices(len(key)):
        mixed = key[part]
        for column in columns:
            mixed += (column[part] + 0.0).astype(float, copy=False).view(np.uint64)
            for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # as SplitMix64 mixes bits
                mixed ^= mixed >> np.uint64(31)
                mixed *= np.uint64(factor)
    order = np.argsort(key)
    starts = np.flatnonzero(np.diff(key[order], prepend=~key[order[:1]]))
    return order[starts], np.add.reduceat(copies[order], starts) if len(starts) else copies
