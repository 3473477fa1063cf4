"""Coverage of the intervals that rest on scores, and how often a budget is kept."""

from collections import Counter
from itertools import product

import numpy as np
from scipy.stats import norm

import fourfold as ff
from simulations.tables import SIZE, holds, worst

_KEYS = ("auc", "partial_auc@0.01", "average_precision", "sensitivity@0.01", "brier", "log_loss")


class Population:
    """Normal scores on a grid, coarse for heavy ties, turned into probabilities."""

    def __init__(self, apart, step, spam_share=1 / 3):
        grid = np.arange(-5, apart + 5, step)
        spam, ham = (norm.pdf(grid, mean) for mean in (apart, 0))
        self.shares = np.concatenate(
            [spam / spam.sum() * spam_share, ham / ham.sum() * (1 - spam_share)]
        )
        self.truth = np.repeat([1, 0], len(grid))
        self.score = np.tile(1 / (1 + np.exp(apart - 2 * grid)), 2)

    def rows(self, counts):
        return {"truth": self.truth, "score": self.score, "count": counts}

    def samples(self, messages, how_many):
        drawn = np.random.default_rng(3).multinomial(messages, self.shares, how_many)
        return map(self.rows, drawn)

    def true_value(self, key, threshold=None):
        return ff.evaluate(**self.rows((self.shares * SIZE).round()), threshold=threshold)[
            key
        ].value


def _curves(apart, step, messages, samples):
    population = Population(apart, step)
    truth = {key: population.true_value(key) for key in _KEYS}
    covered = Counter()
    for rows in population.samples(messages, samples):
        sample = ff.evaluate(**rows)
        covered.update({key: holds(sample[key], truth[key]) for key in _KEYS})
    return {key: covered[key] / samples for key in _KEYS}


def curves(samples, grid=None):
    """AUC 0.99 and 0.9999, fine and heavily tied scores, 750 or 15,000 messages."""
    grid = grid or product((3.3, 5.3), (0.01, 0.5), (750, 15_000))
    return worst([_curves(*case, samples) for case in grid])


def _budgets(apart, step, messages, samples):
    population = Population(apart, step, spam_share=0.6)
    limits = {"fpr": 0.01, "fp_share": 0.005, "fdr": 0.01, "sensitivity": 0.98}
    true_values, kept = {}, Counter()
    for rows in population.samples(messages, samples):
        tuning = ff.tune(**rows, budget=[f"{key}={limit}" for key, limit in limits.items()])
        for (key, limit), choice in zip(limits.items(), tuning.filters["filter"], strict=True):
            case = key, choice.threshold
            if choice.threshold is not None and case not in true_values:
                true_values[case] = population.true_value(*case)
            value = true_values.get(case) or limit  # a refusal promises nothing
            kept[key] += value >= limit if key == "sensitivity" else value <= limit
    return {f"budget on {key}": kept[key] / samples for key in limits}


def budgets(samples, grid=None):
    """How often the threshold keeps its budget: fine and heavily tied scores, 2,000 or 10,000."""
    grid = grid or product((3.3,), (0.01, 0.5), (2000, 10_000))
    return worst([_budgets(*case, samples) for case in grid])
