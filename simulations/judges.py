"""Cheap labels beside a few true ones, several annotators, calibration, and the regression gate."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

import fourfold as ff

ROWS = 20_000


class CheapLabels(NamedTuple):
    """A table whose cheap label is right at the rate `judge`, with a few random true labels."""

    title: str
    prevalence: float
    recall: float
    fpr: float
    judge: float
    labels: int

    def draw(self, random):
        """Return the truths, the verdicts and the cheap labels of `ROWS` rows."""
        truth = random.random(ROWS) < self.prevalence
        verdict = random.random(ROWS) < np.where(truth, self.recall, self.fpr)
        return truth, verdict, truth ^ (random.random(ROWS) > self.judge)


CHEAP_LABELS = (
    CheapLabels("A judge that is 97% right", 0.3, 0.8, 0.08, 0.97, 400),
    CheapLabels("The same, with 2,000 labels", 0.3, 0.8, 0.08, 0.97, 2000),
    CheapLabels("A judge that is 90% right", 0.3, 0.8, 0.08, 0.9, 400),
    CheapLabels("A judge that is 80% right", 0.5, 0.75, 0.2, 0.8, 1000),
    CheapLabels("A judge that is 99.5% right", 0.3, 0.8, 0.08, 0.995, 400),
    CheapLabels("A useless judge", 0.3, 0.8, 0.08, 0.5, 400),
    CheapLabels("Rare errors", 0.3, 0.99, 0.003, 0.97, 400),
    CheapLabels("A rare class", 0.04, 0.8, 0.01, 0.97, 400),
)


def _ppi_limits(truth, verdict, cheap, known):
    """Return ppi_py's limits for precision and, by the delta method, for recall."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    def parts(factor, among=True):
        chosen = (truth, known), (cheap, known), (cheap, ~known)
        return [(labels * factor)[rows & among].astype(float) for labels, rows in chosen]

    precision = np.ravel(ppi_mean_ci(*parts(1, verdict), alpha=0.05))
    found, missed = (ppi_mean_pointestimate(*parts(side)).item() for side in (verdict, ~verdict))
    recall = found / (found + missed)
    slope = (verdict - recall) / (found + missed)
    limits = np.ravel(ppi_mean_ci(*parts(slope), alpha=0.05))
    return np.clip([precision, recall + limits - limits.mean()], 0, 1)


def cheap_labels(scenario, samples, *, with_ppi=True):
    """Draw tables of a `CheapLabels` scenario, and return the coverage and the median width.

    Each has a row for fourfold and perhaps one for ppi_py, and columns for precision and recall.
    """
    random, covered, widths = np.random.default_rng(0), [], []
    for _ in range(samples):
        truth, verdict, cheap = scenario.draw(random)
        known = np.arange(ROWS) < scenario.labels
        given = np.where(known, truth, np.nan)
        result = ff.evaluate(given, verdict.astype(int), strata=[verdict, cheap])
        limits = [[(result[key].low, result[key].high) for key in ("precision", "recall")]]
        if with_ppi:
            with np.errstate(invalid="ignore", divide="ignore"):
                limits.append(_ppi_limits(truth, verdict, cheap, known))
        low, high = np.moveaxis(np.array(limits, float), -1, 0)
        true = truth[verdict].mean(), verdict[truth].mean()
        covered.append((low <= true) & (true <= high))
        widths.append(high - low)
    return np.mean(covered, axis=0), np.nanmedian(widths, axis=0)


def _true_alpha(shares, noise):
    """Each annotator gives the true class or, with chance `noise`, any class at random."""
    confusion = (1 - noise) * np.eye(len(shares)) + noise / len(shares)
    by_chance = ((shares @ confusion) ** 2).sum()
    return (shares @ (confusion**2).sum(1) - by_chance) / (1 - by_chance)


def alpha(samples):
    """Krippendorff's alpha, with 3 or 5 annotators, missing votes, rare classes and rare noise.

    Draw votes that are true or else random, and drop a tenth. Return the lowest coverage.
    """
    random, coverages = np.random.default_rng(0), []
    for shares, noise, items, annotators in (
        ((0.5, 0.5), 0.3, 50, 3),
        ((0.95, 0.05), 0.05, 200, 3),
        ((0.6, 0.3, 0.1), 0.01, 100, 3),
        ((0.6, 0.3, 0.1), 0.9, 100, 5),
    ):
        true, held = _true_alpha(np.array(shares), noise), []
        for _ in range(samples):
            truth, shape = random.choice(len(shares), items, p=shares), (items, annotators)
            is_noise = random.random(shape) < noise
            votes = np.where(is_noise, random.integers(len(shares), size=shape), truth[:, None])
            votes = np.where(random.random(shape) < 0.1, np.nan, votes)
            found = ff.evaluate(votes, truth, labels=range(len(shares))).agreement.alpha
            held.append(found.value is None or found.low <= true <= found.high)
        coverages.append(np.mean(held))
    return {"alpha": min(coverages)}


def _draw_probabilities(random, size, spread, heat):
    """Return true chances, and a model's, whose log odds are `heat` times theirs."""
    odds = random.normal(0, spread, size)
    return expit(odds), expit(heat * odds)


def calibration(samples):
    """The calibration error of true and distorted probabilities, on 50 to 5,000 items.

    Draw normal log odds. Return the lowest coverage of the error that two million items have.
    """
    random, coverages = np.random.default_rng(0), []
    for spread, heat, size in (
        (2, 1, 50),
        (2, 1, 5000),
        (2, 3, 300),
        (2, 0.5, 50),
        (2, 1.2, 5000),
        (12, 2, 300),
        (12, 0.7, 300),
    ):
        chance, score = _draw_probabilities(random, 2_000_000, spread, heat)
        gaps = chance - score
        true = np.abs(np.bincount((score * 10).astype(int).clip(0, 9), gaps)).sum() / len(gaps)
        held = []
        for _ in range(samples):
            chance, score = _draw_probabilities(random, size, spread, heat)
            found = ff.evaluate(random.random(size) < chance, score=score)["ece"]
            held.append(found.low <= true + 1e-9 and true <= found.high)
        coverages.append(np.mean(held))
    return {"ece": min(coverages)}


def _fails_the_gate(random, error_rate, refusals, items=300):
    """Draw an old model that errs on about 10% and a new one. Both err on the hardest 5%."""
    truth, is_hard = random.integers(2, size=items), random.random(items) < 0.05
    verdicts = {
        name: truth ^ (is_hard | (random.random(items) < rate - 0.05))
        for name, rate in (("old", 0.1), ("new", error_rate))
    }
    if refusals:
        verdicts = {
            name: np.where(random.random(items) < refusals, np.nan, verdict)
            for name, verdict in verdicts.items()
        }
    result = ff.compare(
        truth, verdicts, by=np.arange(items) % 2, baseline="old", require="no-regression"
    )
    return any(check["outcome"] == "missed" for check in result.to_dict()["requirements"])


def regressions(samples, refusals=0):
    """`no-regression` on 300 items, for an equal model and one that errs twice as often.

    Return how often each of the two fails the gate.
    """
    random = np.random.default_rng(0)
    return np.array(
        [
            np.mean([_fails_the_gate(random, error_rate, refusals) for _ in range(samples)])
            for error_rate in (0.1, 0.2)
        ]
    )


def regressions_with_refusals(samples):
    """The same, where each model gives no answer for 4% of the items, at random."""
    return regressions(samples, refusals=0.04)
