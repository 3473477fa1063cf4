"""Spam and ham in order of score: what every threshold would flag."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fourfold.stats.cells import Cells
from fourfold.tally.rows import Floats, Ints
from fourfold.tally.scores import Scores


class Steps(NamedTuple):
    """Each distinct score from the highest down, with the spam and ham that have it.

    Unscanned messages are a step of their own, with the score NaN.
    """

    score: Floats
    spam: Ints
    ham: Ints


@dataclass(frozen=True)
class Ranking:
    """Scores where higher means spam. Unscanned messages rank below them all, or above."""

    spam: Scores
    ham: Scores
    unscanned_on_top: bool = False

    @cached_property
    def steps(self) -> Steps:
        values = np.concatenate([self.spam.values, self.ham.values])
        order = np.argsort(values, kind="stable")  # a merge of two sorted runs
        values = values[order]
        is_new = np.ones(len(values), bool)
        is_new[1:] = values[1:] != values[:-1]
        step_of = np.empty(len(values), np.int64)
        step_of[order] = is_new.cumsum() - 1
        score = values[is_new]
        spam, ham = np.zeros((2, len(score)), np.int64)
        spam[step_of[: len(self.spam.values)]] = self.spam.counts
        ham[step_of[len(self.spam.values) :]] = self.ham.counts
        if self.spam.missing or self.ham.missing:
            at = len(score) if self.unscanned_on_top else 0
            score = np.insert(score, at, np.nan)
            spam, ham = np.insert(spam, at, self.spam.missing), np.insert(ham, at, self.ham.missing)
        return Steps(score[::-1], spam[::-1], ham[::-1])

    @cached_property
    def flagged(self) -> tuple[Ints, Ints]:
        """The spam and the ham at or above each step, led by none of either."""
        spam, ham = (np.concatenate([[0], counts.cumsum()]) for counts in self.steps[1:])
        return spam, ham

    @cached_property
    def sweep(self) -> tuple[Floats, Cells]:
        """Each observed score from the highest down, and the table it gives as the threshold."""
        scored = ~np.isnan(self.steps.score)
        tp, fp = (flagged[1:][scored] for flagged in self.flagged)
        return self.steps.score[scored], Cells(tp, fp, self.spam.total - tp, self.ham.total - fp)

    def cells_at(self, threshold: float) -> Cells:
        tp, fp = (
            scores.at_least(threshold) + scores.missing * self.unscanned_on_top
            for scores in (self.spam, self.ham)
        )
        return Cells(tp, fp, self.spam.total - tp, self.ham.total - fp)

    def spam_above(self, ham_rank: Ints) -> Ints:
        """How much spam scores strictly above the j-th highest ham: none for j = 0."""
        spam, ham = self.flagged
        return spam[np.maximum(np.searchsorted(ham, ham_rank) - 1, 0)]
