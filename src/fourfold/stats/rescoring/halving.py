"""One half of the mail to fit on, and one that the fit never sees."""

import numpy as np

from fourfold.errors import InputError
from fourfold.stats.cells import SEED
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.tally.rows import Floats, Ints, Mask

_MOST_MESSAGES = 10**9  # NumPy's limit for this draw


def split_holdout(frame: SamplingFrame, is_spam: Mask) -> tuple[Ints, Floats]:
    """How many of each row's copies are held out, and the weights that those then have.

    Half the units of each stratum and class are drawn. A cluster goes by its first row.
    """
    if frame.copies.sum() >= _MOST_MESSAGES:
        raise InputError("rules are tuned on fewer than 10^9 messages", "Give a sample of them.")
    is_alone, random = frame.cluster == 0, np.random.default_rng(SEED)
    key = np.where(is_alone, -1 - np.arange(len(is_alone)), frame.cluster)
    _, first, unit = np.unique(key, return_index=True, return_inverse=True)
    units = np.where(is_alone, frame.copies, 1)[first]
    cell = ((frame.stratum * 2 + is_spam) * 2 + is_alone)[first]
    held, scale = np.zeros_like(units), np.ones(len(units))
    for each in np.unique(cell):
        own = cell == each
        size = int(units[own].sum())
        held[own] = random.multivariate_hypergeometric(units[own], size - size // 2)
        scale[own] = size / 2 / (size - size // 2)  # an odd unit must not tilt the strata
    copies = np.where(is_alone, held[unit], held[unit] * frame.copies)
    return copies, frame.weight * scale[unit]
