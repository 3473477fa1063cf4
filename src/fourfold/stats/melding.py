"""Melded confidence limits for any function of a binary confusion matrix.

Adapted from Fay, Proschan and Brittain (2015). Each cell gets a Gamma distribution. The
pessimistic ones add one to FP and FN, and the optimistic ones add one to TP and TN. Samples must be
independent.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtri

from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.proportions import tail_probability
from fourfold.tally.rows import Floats

# The size and the generator of two Korobov lattices. The smaller places a 95% limit as precisely as
# 20,000 random draws would.
_SMALL_LATTICE, _LARGE_LATTICE = (2039, 182), (32_749, 1359)
_FEWEST_IN_TAIL = 50
_NEARLY_CUBED_NORMAL = 25  # From this shape on, Wilson and Hilferty's quantiles are close enough.
_PADS = ((0, 1), (1, 0), (1, 0), (0, 1))  # what each cell gains: when pessimistic, and optimistic
_Lattice = tuple[int, int]


@cache
def _list_positions(lattice: _Lattice, cell: int) -> np.ndarray:
    size, generator = lattice
    return np.arange(size) * pow(generator, cell, size) % size


@cache
def _normal_quantiles(size: int) -> Floats:
    return np.asarray(ndtri((np.arange(size) + 0.5) / size))


@cache
def _exact_quantiles(shape: float, size: int) -> Floats:
    return gammaincinv(shape, (np.arange(size) + 0.5) / size) if shape else np.zeros(size)


def _gamma_quantiles(shape: float, size: int) -> Floats:
    if shape < _NEARLY_CUBED_NORMAL:
        return _exact_quantiles(shape, size)
    root = _normal_quantiles(size) * (9 * shape) ** -0.5 + (1 - 1 / (9 * shape))
    return np.asarray(root * root * root * shape)


@lru_cache(maxsize=4)  # All measures of a matrix share its points.
def spread_cells(cells: BinaryConfusion, level: float) -> BinaryConfusion:
    """Return evenly spread values of each cell, in two rows: pessimistic and optimistic."""
    is_enough = _SMALL_LATTICE[0] * tail_probability(level) >= _FEWEST_IN_TAIL
    lattice = _SMALL_LATTICE if is_enough else _LARGE_LATTICE
    spread = np.empty((len(cells), 2, lattice[0]))
    for cell, (count, pads) in enumerate(zip(cells, _PADS, strict=True)):
        for row, pad in enumerate(pads):
            quantiles = _gamma_quantiles(float(count) + pad, lattice[0])
            spread[cell, row] = quantiles[_list_positions(lattice, cell)]
    return BinaryConfusion(*spread)
