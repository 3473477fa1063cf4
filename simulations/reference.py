"""Textbook survey intervals, computed without fourfold, to hold its own against.

These are Korn and Graubard's bounds with a delete-one-cluster jackknife variance, and for a pair
the difference plus or minus t standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import beta, t


class Jackknifed(NamedTuple):
    """A mean loss, the change from deleting each cluster, and the size of its smaller class."""

    value: float
    deletions: np.ndarray
    messages: int
    dof: float


class Sample:
    """The design of the keyword arguments that `designs.samples` yields."""

    def __init__(self, given):
        size = len(given["truth"])
        self.is_spam = given["truth"] == 1
        self.weight = given.get("weight", np.ones(size))
        self.cluster = given.get("cluster", np.arange(size))
        self.stratum = np.zeros(self.cluster.max() + 1, int)
        self.stratum[self.cluster] = given.get("strata", 0)

    def mean(self, loss, among):
        """Return the weighted mean of `loss` over the rows `among`, as `Jackknifed`."""
        total, weight = (np.bincount(self.cluster, self.weight * among * x) for x in (loss, 1))
        value = total.sum() / weight.sum()
        deletions = value - (total.sum() - total) / np.maximum(weight.sum() - weight, 1e-300)
        sizes = np.bincount(self.cluster, among)
        return Jackknifed(
            value, deletions, sizes.sum(), max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1)
        )

    def _share_below(self, score, among):
        """Return for each row the weighted share of `among` that scores lower. Ties count half."""
        order = np.argsort(score[among])
        ordered, below = score[among][order], np.append(0, self.weight[among][order].cumsum())
        left, right = (below[np.searchsorted(ordered, score, side)] for side in ("left", "right"))
        return (left + right) / 2 / below[-1]

    def losses(self, verdict, score):
        """Return the FPR, the miss rate and 1 - AUC."""
        spam = self.mean(1 - self._share_below(score, ~self.is_spam), self.is_spam)
        ham = self.mean(self._share_below(score, self.is_spam), ~self.is_spam)
        fewest = min(spam.messages, ham.messages), min(spam.dof, ham.dof)
        return {
            "fpr": self.mean(verdict == 1, ~self.is_spam),
            "fnr": self.mean(verdict == 0, self.is_spam),
            "auc": Jackknifed(spam.value, spam.deletions + ham.deletions, *fewest),
        }

    def variance(self, deletions):
        if not self.stratum.any():
            return deletions @ deletions
        strata = (deletions[self.stratum == each] for each in np.unique(self.stratum))
        return sum(len(each) * each.var(ddof=1) for each in strata)

    def bounds(self, mean, tail=0.025):
        """Return Clopper and Pearson's bounds at the effective sample size."""
        p, variance = mean.value, self.variance(mean.deletions)
        n = p * (1 - p) / variance if p * (1 - p) > 1e-12 and variance else mean.messages
        n *= (t.ppf(tail, max(mean.messages - 1, 1)) / t.ppf(tail, mean.dof)) ** 2
        low = beta.ppf(tail, n * p, n * (1 - p) + 1) if p > 1e-12 else 0
        return low, beta.ppf(1 - tail, n * p + 1, n * (1 - p)) if p < 1 else 1

    def differ(self, a, b):
        """Return whether two means of the same rows differ, at the 5% level."""
        margin = t.ppf(0.975, a.dof) * self.variance(a.deletions - b.deletions) ** 0.5
        return abs(a.value - b.value) > margin
