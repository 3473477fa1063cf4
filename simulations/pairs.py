"""How often two equal filters are not called different, and how often a difference is covered."""

from collections import Counter
from itertools import product

import numpy as np

import fourfold as ff
from simulations.tables import worst


def _rows(random, messages, correlation, apart):
    truth = random.random(messages) < 1 / 3
    shared, *own = random.normal(size=(3, messages))
    noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * np.array(own)
    scores = {
        name: (truth * gap + e).round(2) for name, gap, e in zip("ab", apart, noise, strict=True)
    }
    return {"truth": truth, "score": scores, "threshold": 2.5}


def _pairs(messages, correlation, apart, samples):
    random, kept = np.random.default_rng(5), Counter()
    if apart[0] != apart[1]:
        truth = ff.compare(**_rows(random, 3_000_000, correlation, apart)).pairs[0].tests
    for _ in range(samples):
        [pair] = ff.compare(**_rows(random, messages, correlation, apart), rank_by="fpr").pairs
        for key, test in pair.tests.items():
            if apart[0] == apart[1]:
                kept[key] += test.p is None or test.p > 0.05
            else:
                kept[key] += test.low is None or test.low <= truth[key].difference <= test.high
    return {key: count / samples for key, count in kept.items()}


def equal_filters(samples, grid=None):
    """How often they are not called different: 1,500 or 6,000 messages, correlation 0.3 or 0.9."""
    grid = grid or product((1500, 6000), (0.3, 0.9))
    return worst([_pairs(*case, (4, 4), samples) for case in grid])


def unequal_filters(samples, grid=None):
    """Coverage of the difference, between AUCs of 0.998 and 0.993, on the same grid."""
    grid = grid or product((1500, 6000), (0.3, 0.9))
    return worst([_pairs(*case, (4, 3.5), samples) for case in grid])
