"""Coverage where messages come in campaigns that are caught or missed as one."""

import numpy as np

import fourfold as ff
from simulations.tables import holds


def campaigns(samples):
    """600 campaigns of good mail, of 5 messages on average, with an fpr of 1%."""
    random, covered, kept = np.random.default_rng(6), 0, 0
    for _ in range(samples):
        rows = {"count": random.geometric(0.2, 601), "campaign": np.arange(601)}
        truth, score = np.arange(601) == 0, random.random(601)
        covered += holds(ff.evaluate(truth, score > 0.99, **rows)["fpr"], 0.01)
        kept += ff.tune(truth, score, budget="fpr=1%", **rows).threshold >= 0.99
    return {"fpr": covered / samples, "budget on fpr": kept / samples}
