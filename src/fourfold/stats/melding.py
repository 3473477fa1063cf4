"""Melded confidence limits for any function of a binary confusion matrix.

Adapted from Fay, Proschan and Brittain (2015). Each cell gets a Gamma distribution. The
pessimistic ones add one to FP and FN, and the optimistic ones add one to TP and TN. Samples must be
independent.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats, Ints


class _Lattice(NamedTuple):
    """A Korobov lattice: points that cover the unit cube more evenly than random ones do."""

    size: int
    generator: int


_SMALL_LATTICE = _Lattice(2039, 182)  # It places a 95% limit as well as 20,000 random draws do.
_LARGE_LATTICE = _Lattice(32_749, 1359)  # for higher levels
_FEWEST_IN_TAIL = 50  # With fewer of its points beyond a limit, the small lattice is too coarse.
_NEARLY_CUBED_NORMAL = 25  # From this shape on, Wilson and Hilferty's quantiles are close enough.
# What each cell gains: when pessimistic, and when optimistic.
_PADS = BinaryConfusion(tp=(0, 1), fp=(1, 0), fn=(1, 0), tn=(0, 1))


@cache
def _list_positions(lattice: _Lattice, cell: int) -> Ints:
    """Return which of a cell's quantiles each point of the lattice takes."""
    return np.arange(lattice.size) * pow(lattice.generator, cell, lattice.size) % lattice.size


def _list_midpoints(size: int) -> Floats:
    """Return the probabilities in the middle of `size` equal parts of (0, 1)."""
    return (np.arange(size) + 0.5) / size


@cache
def _normal_quantiles(size: int) -> Floats:
    return np.asarray(ndtri(_list_midpoints(size)))


@cache
def _exact_quantiles(shape: float, size: int) -> Floats:
    if not shape:
        return np.zeros(size)
    return np.asarray(gammaincinv(shape, _list_midpoints(size)))


def _gamma_quantiles(shape: float, size: int) -> Floats:
    """Return evenly spaced quantiles. Exact ones are slow, but the small shapes recur."""
    if shape < _NEARLY_CUBED_NORMAL:
        return _exact_quantiles(shape, size)
    root = _normal_quantiles(size) * (9 * shape) ** -0.5 + (1 - 1 / (9 * shape))
    return np.asarray(root * root * root * shape)


@lru_cache(maxsize=4)  # All measures of a matrix share its points.
def spread_cells(cells: BinaryConfusion, level: float) -> BinaryConfusion:
    """Return evenly spread values of each cell, in two rows: pessimistic and optimistic."""
    is_enough = _SMALL_LATTICE.size * tail_probability(level) >= _FEWEST_IN_TAIL
    lattice = _SMALL_LATTICE if is_enough else _LARGE_LATTICE
    spread = np.empty((len(cells), 2, lattice.size))
    for cell, (count, pads) in enumerate(zip(cells, _PADS, strict=True)):
        for row, pad in enumerate(pads):
            quantiles = _gamma_quantiles(float(count) + pad, lattice.size)
            spread[cell, row] = quantiles[_list_positions(lattice, cell)]
    return BinaryConfusion(*spread)
