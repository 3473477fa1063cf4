"""Finite populations of mail that two filters have judged. Messages come in campaigns."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from fourfold.analyses.compare.comparison import SCORES

CAMPAIGNS = 40_000


@dataclass(frozen=True, eq=False)
class Population:
    """Mail sorted by campaign. `verdicts` and `scores` have one row per filter."""

    campaign: np.ndarray
    truth: np.ndarray
    verdicts: np.ndarray
    scores: np.ndarray | None = None

    @property
    def options(self):
        """The keyword arguments that name all the classes, some of which a sample may lack."""
        return {"labels": range(2, self.truth.max() + 1)} if self.truth.max() > 1 else {}

    def mirrored(self):
        """Return the population plus a copy with the filters swapped, so both are exactly equal."""
        both = [np.hstack([x, x[::-1]]) for x in (self.verdicts, self.scores) if x is not None]
        campaign = np.concatenate([self.campaign, self.campaign + self.campaign[-1] + 1])
        return Population(campaign, np.tile(self.truth, 2), *both)

    def without_scores(self):
        return replace(self, scores=None)


def campaigns(random):
    """Return each message's campaign number. Most campaigns have one message, some up to 30."""
    sizes = np.where(
        random.random(CAMPAIGNS) < 0.8, 1, random.geometric(0.2, CAMPAIGNS).clip(max=30)
    )
    return np.repeat(np.arange(CAMPAIGNS), sizes)


def _normal(apart, step=None, blunders=0.0):
    """Simulate normal log odds, with spam `apart` from ham by one distance for each filter.

    They are rounded to `step`. On a share `blunders` of the campaigns a filter is sure and wrong.
    """
    random = np.random.default_rng(1)
    campaign = campaigns(random)
    truth = (random.random(CAMPAIGNS) < 0.4)[campaign].astype(int)
    shared, *per_filter = random.normal(size=(3, CAMPAIGNS))[:, campaign]
    noise = 0.7 * shared + 0.65 * np.array(per_filter) + 0.3 * random.normal(size=(2, len(truth)))
    logits = (truth - 0.5) * np.array(apart)[:, None] + noise
    is_blunder = (random.random((2, CAMPAIGNS)) < blunders)[:, campaign]
    logits = np.where(is_blunder, 7 * (1 - 2 * truth), logits)
    logits = (logits / step).round() * step if step else logits
    return Population(campaign, truth, (logits > 0.4).astype(int), expit(3 * logits))


def _real(*names):
    """Resample the demo's messages, each as a campaign of copies."""
    random, rows = np.random.default_rng(2), pl.read_csv(SCORES, infer_schema_length=None)
    campaign = campaigns(random)
    rows = rows[random.integers(len(rows), size=CAMPAIGNS)[campaign]]
    flags = ["yes", "spam", "add header", "reject", "rewrite subject"]
    verdicts = [rows[f"{name}_verdict"].str.to_lowercase().is_in(flags) for name in names]
    scores = np.array([rows[f"{name}_score"] for name in names], float)
    return Population(
        campaign, (rows["truth"] == "spam").to_numpy() * 1, np.array(verdicts, int), scores
    )


def _classes(classes, wrong, seldom_given=0):
    """Simulate classes of uneven size, with one error rate in `wrong` for each filter.

    The last `seldom_given` classes are hardly ever predicted.
    """
    random = np.random.default_rng(3)
    campaign, shares = campaigns(random), 1 / np.arange(1, classes + 1)
    truth = random.choice(classes, CAMPAIGNS, p=shares / shares.sum())
    errs = random.random((2, CAMPAIGNS)) < np.array(wrong)[:, None]
    errs |= (truth >= classes - seldom_given) & (random.random((2, CAMPAIGNS)) < 0.97)
    others = random.integers(classes - seldom_given, size=(2, CAMPAIGNS))
    # Classes are numbered from 2, so that none is mistaken for ham or spam.
    return Population(campaign, truth[campaign] + 2, np.where(errs, others, truth)[:, campaign] + 2)


def _probabilities(classes, apart):
    """Simulate ordinal classes, mostly confused with neighbours and rarely with any class."""
    random = np.random.default_rng(4)
    campaign, shares = campaigns(random), 1 / np.arange(1, classes + 1)
    truth = random.choice(classes, CAMPAIGNS, p=shares / shares.sum())
    is_blunder = random.random((2, CAMPAIGNS)) < 0.003
    aimed = np.where(is_blunder, random.integers(classes, size=(2, CAMPAIGNS)), truth)
    nearness = -np.sqrt(np.abs(aimed[..., None] - np.arange(classes)))
    logits = (nearness * np.array(apart)[:, None, None] + random.normal(size=nearness.shape))[
        :, campaign
    ]
    chances = softmax(2 * (logits + 0.3 * random.normal(size=logits.shape)), axis=2)
    return Population(campaign, truth[campaign] + 2, chances.argmax(2) + 2, chances)


def _label_sets(labels):
    """Simulate common and rare labels, with a few items on which many are wrong at once."""
    random = np.random.default_rng(5)
    campaign = campaigns(random)
    truth = random.random((CAMPAIGNS, labels)) < 0.4 / np.arange(1, labels + 1)
    is_hard = random.random((2, CAMPAIGNS, 1)) < np.array([0.02, 0.04])[:, None, None]
    noise = random.normal(size=(2, CAMPAIGNS, labels))
    scores = noise + np.where(is_hard, 2, 5.5 * truth)
    return Population(campaign, truth[campaign], (scores > 2.9)[:, campaign], scores[:, campaign])


POPULATIONS = {
    "rare errors": lambda: _normal((5, 4.5), blunders=0.001),
    "tied scores": lambda: _normal((3, 2.6), step=0.5),
    "rule-based filters": lambda: _real("rspamd", "spamassassin"),
    "learning filters": lambda: _real("spamprobe", "bogofilter"),
    "5 classes": lambda: _classes(5, (0.02, 0.05)),
    "12 classes, 3 seldom given": lambda: _classes(12, (0.1, 0.2), seldom_given=3),
    "6 grades, with probabilities": lambda: _probabilities(6, (3.5, 3)),
    "8 labels an item": lambda: _label_sets(8),
}


@cache
def population(name):
    return POPULATIONS[name]()
