"""How often a decision is wrong, where it picks among many thresholds, classes or groups.

Each simulation returns the share of wrong decisions and the power. The first line of its docstring
is its title in the printed table.
"""

from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import norm

import fourfold as ff
from simulations import judges

_GRID = np.linspace(-8, 12, 20_001)


def precision_budgets(samples, rows=20_000, weights=False):
    """A threshold for `precision=95%`.

    Draw normal scores, of which 30% are spam, so far apart that the budget holds at a low, a
    middling or a high recall. Return the highest share of thresholds that break it, and how often
    one is given.
    """
    random, broken, granted = np.random.default_rng(1), [], []
    for gap in (1.7, 2.1, 3.0):
        thresholds = []
        for _ in range(samples):
            truth = random.random(rows) < 0.3
            given = {"weight": random.choice([1, 3], rows)} if weights else {}
            tuning = ff.tune(truth, random.normal(gap * truth), budget="precision=95%", **given)
            thresholds.append(np.nan if tuning.threshold is None else tuning.threshold)
        caught, lost = 0.3 * norm.sf(thresholds, gap), 0.7 * norm.sf(thresholds)
        broken.append(np.mean(caught < 0.95 * (caught + lost)))
        granted.append(np.mean(~np.isnan(thresholds)))
    return max(broken), np.mean(granted)


def _cost(threshold, gap, cost):
    """Return the expected cost of a message, in missed spams, where 30% are spam."""
    return 0.7 * cost * norm.sf(threshold) + 0.3 * norm.cdf(threshold, gap)


def _share_advised_to_change(random, samples, rows, gap, cost, todays_threshold):
    changes = 0
    for _ in range(samples):
        truth = random.random(rows) < 0.3
        score = random.normal(gap * truth)
        tuning = ff.tune(truth, score, verdict=score >= todays_threshold, cost=cost)
        [choice] = tuning.filters["filter"]
        changes += choice.threshold is not None and not choice.is_todays
    return changes / samples


def changes_by_cost(samples, sizes=(500, 5000)):
    """Advice to change the threshold, by cost.

    Draw normal scores, at three gaps and costs. Return the highest share of changes advised where
    today's threshold is the cheapest, and the lowest, at the largest size, where it costs twice
    that.
    """
    random, wrong, power = np.random.default_rng(2), [], []
    for rows, (gap, cost) in product(sizes, [(2, 1), (4, 50), (3, 5)]):
        costs = _cost(_GRID, gap, cost)
        cheapest, twice_as_dear = _GRID[costs.argmin()], _GRID[np.argmax(costs <= 2 * costs.min())]
        wrong.append(_share_advised_to_change(random, samples, rows, gap, cost, cheapest))
        found = _share_advised_to_change(random, samples, rows, gap, cost, twice_as_dear)
        if rows == max(sizes):
            power.append(found)
    return max(wrong), min(power)


def _blames_a_class_or_group(truth, old, new, **given):
    models = {"old": old, "new": new}
    gated = ff.compare(truth, models, baseline="old", require="not-worse", **given).to_dict()
    return any(check["subset"] for check in gated["requirements"])


def gated_parts(samples, classes=20, rows=4000):
    """The gate blames one class or group.

    Draw classes and five groups at random. Return how often it does so where each is worse by just
    the margin, and where the recall of one class has halved.
    """
    random, blamed = np.random.default_rng(3), np.zeros(2)
    for _ in range(samples):
        truth, group = random.integers(classes, size=rows), random.integers(5, size=rows)
        old, new, halved = (
            np.where(random.random(rows) < recall, truth, (truth + 1) % classes)
            for recall in (0.9, 0.89, np.where(truth == 0, 0.45, 0.9))
        )
        blamed += [_blames_a_class_or_group(truth, old, each, by=group) for each in (new, halved)]
    return tuple(blamed / samples)


def _is_blocked(truth, score, is_labelled):
    result = ff.evaluate(np.where(is_labelled, truth, np.nan), score >= 1.5, score=score)
    return any(note.level == "blocking" for note in result.notes)


def biased_labels(samples, rows=5000):
    """The labelled rows are taken for a biased sample.

    Draw normal scores, and label a tenth of the rows. Return how often that blocks a decision where
    the tenth is random, and where it lacks the top fifth of the scores.
    """
    random, blocked = np.random.default_rng(4), np.zeros(2)
    for _ in range(samples):
        truth = random.random(rows) < 0.3
        score, tenth = random.normal(3 * truth), random.random(rows) < 0.1
        parts = (tenth, tenth & (score < np.quantile(score, 0.8)))
        blocked += [_is_blocked(truth, score, part) for part in parts]
    return tuple(blocked / samples)


def sized_strata(samples, rows=20_000):
    """The interval of recall, from 200 labels of each verdict and the rest unlabelled.

    Draw rows with calibrated probabilities. Return how often the interval misses, and NaN for the
    power.
    """
    random, missed = np.random.default_rng(5), 0
    chance = expit(np.linspace(-6, 4, 100_001))
    recall = chance[chance >= 0.5].sum() / chance.sum()
    for _ in range(samples):
        probabilities = random.choice(chance, rows)
        truth, verdict = random.random(rows) < probabilities, probabilities >= 0.5
        labels = np.full(rows, np.nan)
        for side in (verdict, ~verdict):
            drawn = random.choice(np.flatnonzero(side), 200, replace=False)
            labels[drawn] = truth[drawn]
        estimate = ff.evaluate(labels, verdict, strata=verdict)["recall"]
        missed += not estimate.low <= recall <= estimate.high
    return missed / samples, np.nan


def weighted_precision_budgets(samples):
    """The same threshold for `precision=95%`, with weights of 1 and 3."""
    return precision_budgets(samples, weights=True)


# Each simulation, and its number of samples.
DECISIONS = {
    precision_budgets: 1000,
    weighted_precision_budgets: 100,
    changes_by_cost: 500,
    gated_parts: 500,
    judges.regressions: 1000,
    judges.regressions_with_refusals: 1000,
    biased_labels: 1000,
    sized_strata: 500,
}
