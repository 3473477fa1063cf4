"""The variation between runs of an experiment: its trainings, trials or folds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from fourfold.stats.engine.bounds import t_quantile
from fourfold.tally.rows import Floats, Ints

_USUAL_TAIL = 0.025  # Two variances are compared by their 95% margins, whatever the level.
_UPPER_QUARTILE = 0.75  # The degrees of freedom go by this quantile of what the runs' variance is.


class Variance(NamedTuple):
    """An estimated variance, with its degrees of freedom."""

    value: float
    dof: float

    @property
    def squared_margin(self) -> float:
        return t_quantile(self.dof, _USUAL_TAIL) ** 2 * self.value

    def plus(self, other: "Variance") -> "Variance":
        """Return the sum, with Satterthwaite's (1946) degrees of freedom.

        A few runs that agree by chance would seem to need no allowance for being few. So the
        degrees of freedom are those at the upper quartile of what `other` could be.
        """
        if not other.value:
            return self
        upper = other.value * other.dof / float(chdtri(other.dof, _UPPER_QUARTILE))
        dof = (self.value + upper) ** 2 / (self.value**2 / self.dof + upper**2 / other.dof)
        return Variance(self.value + other.value, dof)


@dataclass(frozen=True, eq=False)
class Runs:
    """Each row's run, numbered from 1, or 0 if it is in none."""

    run: Ints
    n_runs: int
    test_to_train: float | None = None  # The ratio of the sets' sizes, if the runs are folds.

    def take(self, rows: Ints | slice) -> "Runs":
        return replace(self, run=self.run[rows])

    def add_to(self, of_items: Variance, terms: Floats) -> Variance:
        """Return the variance of the sum of `terms`, given that from sampling the items.

        Replicates add the variance of their mean. Folds already show how items vary, but share
        their training data, so they give Nadeau and Bengio's (2003) corrected variance. That
        replaces the items' own wherever it gives the wider interval.
        """
        if self.n_runs < 2:
            return of_items
        sums = np.bincount(self.run, terms, self.n_runs + 1)[1:]
        of_mean = self.n_runs * float(sums.var(ddof=1))
        if self.test_to_train is None:
            return of_items.plus(Variance(of_mean, self.n_runs - 1))
        corrected = Variance(of_mean * (1 + self.n_runs * self.test_to_train), self.n_runs - 1)
        return max(of_items, corrected, key=lambda variance: variance.squared_margin)
