"""Recipes that are trained with several seeds, or cross-validated, with scikit-learn's models.

Two recipes are equal if they apply one learner to equally telling features. Each test stands beside
the t-test over the runs, with Nadeau and Bengio's correction for folds.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import RepeatedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import fourfold as ff

CLASSES = np.array(["cat", "dog"])
FEATURES = 6
SIGNAL = 0.5  # how far apart the classes lie in each feature
TRAINING_ITEMS = 500  # where only the seeds differ


def tree(seed):
    return DecisionTreeClassifier(max_features=2, max_depth=6, random_state=seed)


def descent(seed):
    return SGDClassifier(max_iter=3, tol=None, alpha=0.003, random_state=seed)


def bayes(_):
    return GaussianNB()


def draw_items(random, size, lead):
    """Return the classes, and each recipe's features. Those of "a" tell more, by `lead`."""
    truth = random.integers(2, size=size)
    noise = random.normal(size=(size, FEATURES))
    own = {name: noise * 0.8 + random.normal(size=noise.shape) * 0.6 for name in "ab"}
    signal = {"a": SIGNAL + lead, "b": SIGNAL}
    return truth, {name: own[name] + signal[name] * truth[:, None] for name in "ab"}


def _is_told_apart(truth, verdicts, **design):
    named = {name: CLASSES[np.concatenate(parts)] for name, parts in verdicts.items()}
    return ff.compare(CLASSES[truth], named, **design).pairs[0].tests["accuracy"].p <= 0.05


def _t_test(gaps, test_to_train=0.0):
    """Return whether the runs' gaps in accuracy differ from zero, at the 5% level."""
    error = np.sqrt((1 / len(gaps) + test_to_train) * np.var(gaps, ddof=1))
    return abs(np.mean(gaps)) > stats.t.ppf(0.975, len(gaps) - 1) * error


class Seeds(NamedTuple):
    """One training set and one test set. Equal recipes differ in nothing but their seeds."""

    learner: object
    seeds: int
    items: int
    lead: float

    def __str__(self):
        return f"{self.learner.__name__}, {self.seeds} seeds, {self.items:,} items"

    def run(self, random, lead):
        """Draw one data set, and return whether fourfold and the t-test tell the recipes apart."""
        truth, features = draw_items(random, TRAINING_ITEMS + self.items, 0)
        train, test = slice(TRAINING_ITEMS), slice(TRAINING_ITEMS, None)
        signal = {"a": lead, "b": 0}
        verdicts = {name: [] for name in "ab"}
        for name, of_seeds in verdicts.items():
            x = features["b"] + signal[name] * truth[:, None]
            for seed in random.integers(2**31, size=self.seeds):
                of_seeds.append(self.learner(seed).fit(x[train], truth[train]).predict(x[test]))
        right = [np.mean(np.equal(verdicts[name], truth[test]), axis=1) for name in "ab"]
        replicate = np.repeat(np.arange(self.seeds), self.items)
        ours = _is_told_apart(np.tile(truth[test], self.seeds), verdicts, replicate=replicate)
        return ours, _t_test(right[0] - right[1])


class Folds(NamedTuple):
    """Repeated cross-validation on one data set."""

    learner: object
    folds: int
    repeats: int
    items: int
    lead: float

    def __str__(self):
        return f"{self.learner.__name__}, {self.repeats} × {self.folds} folds, {self.items:,} items"

    def run(self, random, lead):
        """Draw one data set, and return whether fourfold and the t-test tell the recipes apart."""
        truth, features = draw_items(random, self.items, lead)
        seed = random.integers(2**31)
        splitter = RepeatedKFold(n_splits=self.folds, n_repeats=self.repeats, random_state=seed)
        splits, verdicts = list(splitter.split(truth)), {}
        for name, x in features.items():
            models = (self.learner(random.integers(2**31)) for _ in splits)
            verdicts[name] = [
                model.fit(x[train], truth[train]).predict(x[test])
                for model, (train, test) in zip(models, splits, strict=True)
            ]
        tests = [test for _, test in splits]
        gaps = [
            np.mean(a == truth[test]) - np.mean(b == truth[test])
            for a, b, test in zip(*verdicts.values(), tests, strict=True)
        ]
        items, fold = np.concatenate(tests), np.repeat(range(len(tests)), list(map(len, tests)))
        ours = _is_told_apart(truth[items], verdicts, fold=fold, id=items)
        return ours, _t_test(gaps, 1 / (self.folds - 1))


EXPERIMENTS = (
    Seeds(tree, 5, 1000, 0.12),
    Seeds(tree, 3, 1000, 0.2),
    Seeds(descent, 5, 1000, 0.25),
    Seeds(descent, 3, 3000, 0.35),
    Seeds(descent, 2, 3000, 1.0),
    Folds(tree, 5, 1, 600, 0.35),
    Folds(tree, 5, 3, 300, 0.4),
    Folds(bayes, 10, 1, 600, 0.17),
    Folds(bayes, 5, 3, 600, 0.17),
    Folds(descent, 10, 1, 300, 0.5),
)


def simulate(experiment, samples):
    """Return the shares of false claims and of leads found, each for fourfold and the t-test."""
    random = np.random.default_rng(0)
    return [
        np.mean([experiment.run(random, lead) for _ in range(samples)], axis=0)
        for lead in (0, experiment.lead)
    ]
