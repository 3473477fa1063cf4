"""How often a decision is wrong, where it picks among many thresholds, classes or groups."""

import numpy as np
from scipy.special import expit
from scipy.stats import norm

import fourfold as ff
from simulations import judges

_GRID = np.linspace(-8, 12, 20_001)


def precision_budgets(samples, rows=20_000, weights=False):
    """A threshold breaks `precision=95%`, which holds at a low or a high recall; one is given."""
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
    return 0.7 * cost * norm.sf(threshold) + 0.3 * norm.cdf(threshold, gap)


def changes_by_cost(samples, sizes=(500, 5000)):
    """A change is advised where today's threshold is the cheapest; where it costs twice that."""
    random, wrong, power = np.random.default_rng(2), [], []
    for rows, gap, cost in ((n, g, c) for n in sizes for g, c in ((2, 1), (4, 50), (3, 5))):
        costs = _cost(_GRID, gap, cost)
        dear = _GRID[np.argmax(costs <= 2 * costs.min())]
        advised = []
        for today in (_GRID[costs.argmin()], dear):
            changes = 0
            for _ in range(samples):
                truth = random.random(rows) < 0.3
                score = random.normal(gap * truth)
                [choice] = ff.tune(truth, score, verdict=score >= today, cost=cost).filters[
                    "filter"
                ]
                changes += choice.threshold is not None and not choice.is_todays
            advised.append(changes / samples)
        wrong.append(advised[0])
        power += advised[1:] if rows == max(sizes) else []
    return max(wrong), min(power)


def _names_a_part(truth, old, new, **given):
    models = {"old": old, "new": new}
    gated = ff.compare(truth, models, baseline="old", require="not-worse", **given).to_dict()
    return any(check["subset"] for check in gated["requirements"])


def gated_parts(samples, classes=20, rows=4000):
    """The gate blames a class or group where each is worse by just the margin; one that halved."""
    random, blamed = np.random.default_rng(3), np.zeros(2)
    for _ in range(samples):
        truth, group = random.integers(classes, size=rows), random.integers(5, size=rows)
        old, new, halved = (
            np.where(random.random(rows) < recall, truth, (truth + 1) % classes)
            for recall in (0.9, 0.89, np.where(truth == 0, 0.45, 0.9))
        )
        blamed += [_names_a_part(truth, old, each, by=group) for each in (new, halved)]
    return tuple(blamed / samples)


def _is_blocked(truth, score, is_labelled):
    result = ff.evaluate(np.where(is_labelled, truth, np.nan), score >= 1.5, score=score)
    return any(note.level == "blocking" for note in result.notes)


def biased_labels(samples, rows=5000):
    """A random tenth is taken for biased; and a tenth that lacks the top fifth of the scores is."""
    random, blocked = np.random.default_rng(4), np.zeros(2)
    for _ in range(samples):
        truth = random.random(rows) < 0.3
        score, tenth = random.normal(3 * truth), random.random(rows) < 0.1
        parts = (tenth, tenth & (score < np.quantile(score, 0.8)))
        blocked += [_is_blocked(truth, score, part) for part in parts]
    return tuple(blocked / samples)


def sized_strata(samples, rows=20_000):
    """The interval of recall misses, from 200 labels of each verdict and the rest unlabelled."""
    random, missed = np.random.default_rng(5), 0
    chance = expit(np.linspace(-6, 4, 100_001))
    recall = chance[chance >= 0.5].sum() / chance.sum()
    for _ in range(samples):
        probabilities = random.choice(chance, rows)
        truth, verdict, labels = (
            random.random(rows) < probabilities,
            probabilities >= 0.5,
            np.full(rows, np.nan),
        )
        for side in (verdict, ~verdict):
            drawn = random.choice(np.flatnonzero(side), 200, replace=False)
            labels[drawn] = truth[drawn]
        estimate = ff.evaluate(labels, verdict, strata=verdict)["recall"]
        missed += not estimate.low <= recall <= estimate.high
    return missed / samples, np.nan


def weighted_precision_budgets(samples):
    """The same floor on precision, with weights."""
    return precision_budgets(samples, weights=True)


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
