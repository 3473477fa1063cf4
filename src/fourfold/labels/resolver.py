"""Resolution of each row's true and predicted class, under the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fourfold.errors import InputError, format_list, format_option
from fourfold.labels.classes import SET_ASIDE, UNLABELLED, UNSCANNED, UNSURE, Classes
from fourfold.options.settings import Settings
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.confusion import ConfusionMatrix
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Ints, Mask, Rows
from fourfold.tally.scores import Scores
from fourfold.tally.tally import Counts, Tally

DROPPED = -1


class RowOutcomes(NamedTuple):
    """Each row's true and predicted class index. An index past the last means no prediction."""

    truth: Ints
    verdict: Ints
    unsure: Mask
    unscanned: Mask

    @property
    def kept(self) -> Mask:
        return np.asarray((self.truth != UNLABELLED) & (self.verdict != DROPPED))


@dataclass(frozen=True)
class ResolvedCounts:
    """The counts and ranking of a tally, once its labels have been resolved.

    `counts` and `confusion` are None unless there are predictions or a threshold.
    """

    counts: Counts | None
    confusion: ConfusionMatrix | None
    ranking: Ranking | None
    labelled: int
    unlabelled: int
    unsure: int
    unscanned: int
    unscored: int
    unlabelled_flagged: int = 0


@dataclass(frozen=True)
class LabelResolver:
    """Applies the classes, the threshold and the policies for unsure and unscanned rows."""

    classes: Classes
    settings: Settings

    def _class_for_policy(self, treatment: str) -> int:
        """Return the predicted class index that a policy ("spam", "ham" or "drop") stands for."""
        positive, size = self.classes.positive, len(self.classes.names)
        if treatment == "drop":
            return DROPPED
        if positive is None:
            return size
        spam = 0 if self.classes.about_mail else positive
        if treatment == "spam":
            return spam
        return 1 - spam if size == 2 else size

    def _class_indices(self, rows: Rows, role: str) -> Ints:
        meanings = self.classes.meanings[role]
        return rows.labels[role].lookup(lambda label: meanings.get(label, UNLABELLED))

    def truth(self, rows: Rows) -> Ints:
        """Return each row's true class index, or UNLABELLED."""
        return self._class_indices(rows, "truth")

    def outcomes(self, rows: Rows) -> RowOutcomes:
        """Return each row's true and predicted class. A threshold overrides the verdict column."""
        settings, threshold = self.settings, self.settings.threshold
        if threshold is None:
            predicted = self._class_indices(rows, "verdict")
        else:
            assert rows.score is not None and self.classes.positive is not None
            flagged = rows.score * settings.sign >= threshold * settings.sign
            size, positive = len(self.classes.names), self.classes.positive
            predicted = np.where(flagged, positive, 1 - positive if size == 2 else size)
            predicted[np.isnan(rows.score)] = UNSCANNED
        unsure, unscanned = predicted == UNSURE, predicted == UNSCANNED
        predicted[predicted == SET_ASIDE] = DROPPED
        predicted[unsure] = self._class_for_policy(settings.unsure_as)
        predicted[unscanned] = self._class_for_policy(settings.unscanned_as)
        return RowOutcomes(self.truth(rows), predicted, unsure, unscanned)

    def resolve(self, tally: Tally) -> ResolvedCounts:
        """Return the confusion matrix, ranking and row counts of a tally."""
        matrix, positive = tally.matrix, self.classes.positive
        weights, threshold = matrix.copies, self.settings.threshold
        labelled = self.truth(matrix) != UNLABELLED
        by_verdict = tally.has_verdict and threshold is None
        if not by_verdict and positive is None:
            raise InputError(
                f"scores need a positive class, and {format_list(self.classes.names)} "
                "are not known words for spam and ham",
                f"Name the class that high scores stand for with {format_option('positive')}.",
            )
        ranking, unscored = self._ranking(tally)
        counts, confusion, unsure, unscanned, flagged = None, None, 0, unscored, 0
        if by_verdict:
            rows = self.outcomes(matrix)
            kept = rows.kept
            confusion = ConfusionMatrix.from_codes(
                self.classes.names, rows.truth[kept], rows.verdict[kept], weights[kept]
            )
            counts = None if positive is None else confusion.one_vs_rest(positive)
            flagged = int(weights[~labelled & (rows.verdict == positive)].sum())
            unsure = int(weights[labelled & rows.unsure].sum())
            unscanned = int(weights[labelled & rows.unscanned].sum())
        elif ranking and threshold is not None:
            cells = ranking.cells_at(threshold * self.settings.sign)
            counts, confusion = Counts(**cells._asdict()), self.two_by_two(cells)
        if counts and not tally.tn_known:
            counts = replace(counts, tn=None)
        total = int(weights[labelled].sum())
        unlabelled = int(weights.sum()) - total
        return ResolvedCounts(
            counts, confusion, ranking, total, unlabelled, unsure, unscanned, unscored, flagged
        )

    def table_classes(self) -> tuple[tuple[str, ...], int | None]:
        """Return the confusion matrix's class names, and the index of the positive class."""
        names, positive = self.classes.names, self.classes.positive
        if self.settings.threshold is None or len(names) == 2 or positive is None:
            return names, positive
        # A threshold can only separate the positive class from the rest.
        return (names[positive], f"not {names[positive]}"), 0

    def two_by_two(self, cells: BinaryConfusion) -> ConfusionMatrix:
        names, positive = self.table_classes()
        truth, verdict = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) ^ (positive or 0)
        return ConfusionMatrix.from_codes(names, truth, verdict, np.array(cells))

    def _ranking(self, tally: Tally) -> tuple[Ranking | None, int]:
        if tally.scores is None or self.classes.positive is None:
            return None, 0
        of_spam, of_ham = list[Scores](), list[Scores]()
        for label, scores in tally.scores.items():
            truth = self.classes.meanings["truth"][label]
            if truth != UNLABELLED:
                (of_spam if truth == self.classes.positive else of_ham).append(scores)
        spam, ham = Scores.merged(of_spam), Scores.merged(of_ham)
        return self.ranked(spam, ham), int(spam.missing + ham.missing)

    @property
    def unscanned_on_top(self) -> bool:
        return self._class_for_policy(self.settings.unscanned_as) == self.classes.positive

    def ranked(self, spam: Scores, ham: Scores) -> Ranking:
        """Return a ranking in which higher means positive, with the unscanned policy applied."""
        if self.settings.unscanned_as == "drop":
            spam, ham = Scores(spam.values, spam.counts), Scores(ham.values, ham.counts)
        if self.settings.lower_is_spam:
            spam, ham = -spam, -ham
        return Ranking(spam, ham, self.unscanned_on_top)


Kinds = Mapping[str, Mask]  # in the order in which they are listed


def classify_changes(old: RowOutcomes, new: RowOutcomes, positive: int | None) -> Kinds:
    """Return a row mask for each kind of change between two classifiers' predictions."""
    truth, is_known = old.truth, old.truth != UNLABELLED
    if positive is None:
        was, now, moved = old.verdict == truth, new.verdict == truth, old.verdict != new.verdict
        return {
            "newly_wrong": was & ~now,
            "no_longer_wrong": now & ~was,
            "moved": moved & ~was & ~now,
        }
    was, now, is_spam = old.verdict == positive, new.verdict == positive, truth == positive
    flagged, delivered, is_ham = now & ~was, was & ~now, is_known & ~is_spam
    return {
        "newly_lost": flagged & is_ham,
        "newly_missed": delivered & is_spam,
        "newly_flagged": flagged & ~is_known,
        "newly_delivered": delivered & ~is_known,
        "no_longer_lost": delivered & is_ham,
        "no_longer_missed": flagged & is_spam,
    }
