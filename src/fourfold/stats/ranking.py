"""Positives (spam) and negatives (ham) ordered by score, for counts at any threshold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.cells import BinaryConfusion
from fourfold.tally.rows import Amounts, Floats, Ints, Mask, chunk_slices
from fourfold.tally.scores import Scores


class Steps(NamedTuple):
    """The distinct scores in descending order, with the positives and negatives at each.

    Samples without a score form a separate step, whose score is NaN.
    """

    score: Floats
    spam: Amounts
    ham: Amounts


@dataclass(frozen=True)
class Ranking:
    """The score distributions of both classes, oriented so that higher means positive.

    Samples without a score rank below all others, or above them if `unscanned_on_top`.
    """

    spam: Scores
    ham: Scores
    unscanned_on_top: bool = False

    @cached_property
    def steps(self) -> Steps:
        values = np.concatenate([self.spam.values, self.ham.values])
        order = np.argsort(values, kind="stable")  # A stable sort merges two sorted runs quickly.
        values = values[order]
        is_new = np.ones(len(values), bool)
        is_new[1:] = values[1:] != values[:-1]
        step_of = np.empty(len(values), np.int64)
        step_of[order] = is_new.cumsum() - 1
        score = values[is_new]
        spam, ham = np.zeros((2, len(score)), np.result_type(self.spam.counts, self.ham.counts))
        spam[step_of[: len(self.spam.values)]] = self.spam.counts
        ham[step_of[len(self.spam.values) :]] = self.ham.counts
        if self.spam.missing or self.ham.missing:
            at = len(score) if self.unscanned_on_top else 0
            score = np.insert(score, at, np.nan)
            spam, ham = np.insert(spam, at, self.spam.missing), np.insert(ham, at, self.ham.missing)
        return Steps(score[::-1], spam[::-1], ham[::-1])

    @cached_property
    def flagged(self) -> tuple[Amounts, Amounts]:
        """The cumulative TP and FP counts down the steps, each with a leading 0."""
        spam, ham = (np.concatenate([[0], counts.cumsum()]) for counts in self.steps[1:])
        return spam, ham

    @cached_property
    def sweep(self) -> tuple[Floats, BinaryConfusion]:
        """The observed scores in descending order, and the confusion matrix at each threshold."""
        scored = ~np.isnan(self.steps.score)
        tp, fp = (flagged[1:][scored] for flagged in self.flagged)
        spam, ham = (flagged[-1] for flagged in self.flagged)
        return self.steps.score[scored], BinaryConfusion(tp, fp, spam - tp, ham - fp)

    def cells_at(self, threshold: float) -> BinaryConfusion:
        """Return the confusion matrix when scores at or above `threshold` are flagged."""
        tp, fp = (
            scores.at_least(threshold) + scores.missing * self.unscanned_on_top
            for scores in (self.spam, self.ham)
        )
        return BinaryConfusion(tp, fp, self.spam.total - tp, self.ham.total - fp)

    @cached_property
    def ham_below(self) -> tuple[Ints, Mask]:
        """For each positive score, the number of distinct negative scores below it, and any tie."""
        ham, spam = self.ham.values, self.spam.values
        below, is_tied = np.empty(len(spam), np.int64), np.zeros(len(spam), bool)
        for part in chunk_slices(len(spam)):  # Each chunk searches only the negatives in its range.
            start, stop = np.searchsorted(ham, spam[part][[0, -1]])
            below[part] = np.searchsorted(ham[start:stop], spam[part]) + start
            is_tied[part] = len(ham) and ham.take(below[part], mode="clip") == spam[part]
        return below, is_tied

    def _iter_ascending_corners(self) -> Iterator[Floats]:
        (below, is_tied), ham, done = self.ham_below, self.ham, 0
        for part in chunk_slices(len(below)):
            ends = np.full(2 * len(below[part]) + 1, done)
            ends[1::2], ends[2::2] = below[part], below[part] + is_tied[part]
            steps = np.zeros((2, len(ends) - 1))  # a run of ham, then a score of spam
            steps[0, 1::2], steps[1], done = self.spam.counts[part], ham.between(ends), ends[-1]
            yield steps
        yield np.array([[0], [ham.counts[done:].sum()]], float)

    @cached_property
    def corners(self) -> tuple[Floats, Floats]:
        """The positives and negatives per step, with consecutive negative-only steps merged.

        Merging them changes no curve summary.
        """
        unscanned = [np.array([[self.spam.missing], [self.ham.missing]], float)]
        rising = self._iter_ascending_corners()
        if self.unscanned_on_top:
            parts = chain(rising, unscanned)
        else:
            parts = chain(unscanned, rising)
        start = 2 * len(self.spam) + 2
        steps = np.empty((2, start))  # Pages that are never written take no memory.
        for part in parts:
            kept = part.compress(part[0] + part[1] > 0, axis=1)
            stop = start
            start -= kept.shape[1]
            steps[:, start:stop] = kept[:, ::-1]
        return steps[0, start:], steps[1, start:]

    def cut_within(self, ham_allowed: float) -> Any:
        """Return the highest negative score that must stay unflagged to keep FP <= `ham_allowed`.

        Returns None if all may be flagged, and NaN if unscored negatives already exceed the limit.
        """
        remaining = ham_allowed - self.ham.missing * self.unscanned_on_top
        if remaining < 0:
            return np.nan
        at = self.ham.find_index_exceeding(remaining)
        return self.ham.values[at] if at >= 0 else None

    def caught_within(self, ham_allowed: float) -> Any:
        """Return the most true positives of any threshold with FP <= `ham_allowed`."""
        spam, cut = self.spam, self.cut_within(ham_allowed)
        if cut is None:
            if ham_allowed >= self.ham.total:
                return spam.total
            return spam.scanned
        if np.isnan(cut):
            return 0
        return spam.above(cut) + spam.missing * self.unscanned_on_top

    def spam_above(self, ham_rank: Ints) -> Ints:
        """Count the positives strictly above the negative at each rank. Rank 1 is the highest.

        The count at rank 0 is 0.
        """
        spam, ham = self.flagged
        return spam[np.maximum(np.searchsorted(ham, ham_rank) - 1, 0)]
