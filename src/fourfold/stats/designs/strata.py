"""A stratified sample of a live filter's mail: how it is drawn, and what it tells of the whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np

from fourfold.stats.cells import DRAWS, SEED, BinaryConfusion
from fourfold.tally.rows import Floats, Ints

BAND_ENDS = (0.1, 0.3, 1.0)  # shares of a verdict's mail, from the threshold outwards
MOST_HINTS = 40  # for each verdict; with their bands, a sheet's strata then fit in a byte
_FOR_FLAGGED = {None: 0.5, "lost": 0.85, "missed": 0.15}
_FEWEST = 2


@dataclass(frozen=True)
class Stratum:
    flagged: bool
    size: int
    labelled: int = 0
    errors: int = 0
    hint: str | None = None


def allocate_labels_by_verdict(
    labels: int, delivered: int, flagged: int, focus: str | None = None
) -> tuple[int, int]:
    """For the delivered mail, and the flagged. What one cannot use goes to the other."""
    fewest = min(labels // 2, _FEWEST)
    wanted = min(max(int(labels * _FOR_FLAGGED[focus]), fewest), labels - fewest)
    for_flagged = min(flagged, max(wanted, labels - delivered))
    return min(delivered, labels - for_flagged), for_flagged


def max_hint_strata(labels: int) -> int:
    """So many that the fewest labels for each take at most half of them."""
    return min(max(labels // (2 * _FEWEST), 1), MOST_HINTS)


def allocate_labels(labels: int, sizes: Sequence[int]) -> list[int]:
    """As the square roots of the sizes, so that what is rare, such as a disagreement, gets more."""
    shares = [min(size, _FEWEST, labels) for size in sizes]
    for _ in range(labels - sum(shares)):
        has_more = (at for at, size in enumerate(sizes) if shares[at] < size)
        shares[max(has_more, key=lambda at: sizes[at] / (shares[at] + 0.5) ** 2)] += 1
    return shares


def draw_stratified_sample(
    distance: Floats, labels: int, random: np.random.Generator
) -> Iterator[tuple[int, Ints]]:
    """For each band of one verdict's mail: its size, and the positions drawn from it."""
    ends = (1.0,) if np.isnan(distance).all() or labels < 10 else BAND_ENDS
    edges = [0, *(round(end * len(distance)) for end in ends)]
    taken = [round(edge / max(len(distance), 1) * labels) for edge in edges]
    bands = list(zip(pairwise(edges), pairwise(taken), strict=True))
    ranks = np.concatenate(
        [lo + random.choice(hi - lo, b - a, replace=False) for (lo, hi), (a, b) in bands]
    )
    # Tied messages stand in a random order, so a rank among them stands for any one of them.
    order = np.argsort(distance)
    values = distance[order[ranks]]
    starts = np.searchsorted(distance, values, sorter=order)
    stops = np.searchsorted(distance, values, side="right", sorter=order)
    positions = np.empty(len(ranks), np.int64)
    for start, stop in sorted(set(zip(starts, stops, strict=True))):
        tied = starts == start
        order[start:stop].sort()
        positions[tied] = order[start + random.choice(stop - start, tied.sum(), replace=False)]
    yield from ((hi - lo, positions[a:b]) for (lo, hi), (a, b) in bands if hi > lo)


def _estimate(strata: Sequence[Stratum]) -> int:
    """The errors under one verdict. A stratum with no labels is taken to be like the others."""
    read = [stratum for stratum in strata if stratum.labelled]
    errors = sum(stratum.size * stratum.errors / stratum.labelled for stratum in read)
    rate = errors / sum(stratum.size for stratum in read) if read else 0.5
    return round(rate * sum(stratum.size for stratum in strata))


def _plausible(strata: Sequence[Stratum], pessimistic: bool, random: np.random.Generator) -> Floats:
    """Draws of the errors under one verdict, had one more label gone the most telling way."""

    def leverage(s: Stratum) -> float:
        opposite = s.labelled - s.errors if pessimistic else s.errors
        return (s.size - s.labelled) * opposite / (s.labelled * (s.labelled + 1))

    read = [stratum for stratum in strata if stratum.labelled]
    padded = max(read, key=leverage, default=None)
    total = np.full(DRAWS, float(pessimistic * sum(s.size for s in strata if not s.labelled)))
    for s in read:
        wrong = random.standard_gamma(s.errors + (s is padded and pessimistic), DRAWS)
        right = random.standard_gamma(
            s.labelled - s.errors + (s is padded and not pessimistic), DRAWS
        )
        # Only the messages that nobody read are uncertain.
        total += s.errors + random.binomial(s.size - s.labelled, wrong / (wrong + right))
    return total


def estimate_population_table(
    strata: Sequence[Stratum],
) -> tuple[BinaryConfusion, list[BinaryConfusion]]:
    """The estimated table, and draws of it with each kind of error pushed either way."""
    sides = [[s for s in strata if s.flagged == flagged] for flagged in (True, False)]
    flagged, delivered = (sum(stratum.size for stratum in side) for side in sides)
    random = np.random.default_rng(SEED)
    draws = [
        [_plausible(side, pessimistic, random) for pessimistic in (True, False)] for side in sides
    ]

    def table(fp: Any, fn: Any) -> BinaryConfusion:
        return BinaryConfusion(flagged - fp, fp, fn, delivered - fn)

    return table(*map(_estimate, sides)), [table(*errors) for errors in product(*draws)]


def extreme_tables(strata: Sequence[Stratum]) -> list[BinaryConfusion]:
    """Return the tables in which each verdict's unread strata are wholly right or wholly wrong."""
    sides = [[s for s in strata if s.flagged == flagged] for flagged in (True, False)]
    flagged, delivered = (np.float64(sum(s.size for s in side)) for side in sides)
    seen = [sum(s.size * s.errors / s.labelled for s in side if s.labelled) for side in sides]
    unread = [sum(s.size for s in side if not s.labelled) for side in sides]
    errors = product(*((known, known + more) for known, more in zip(seen, unread, strict=True)))
    return [BinaryConfusion(flagged - fp, fp, fn, delivered - fn) for fp, fn in errors]
