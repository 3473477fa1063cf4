"""Worst-case analysis of missing predictions and labels.

A report counts unscanned mail as delivered. A decision must also hold on `make_worst_case`, so that
omitting a prediction never helps a filter to pass, to win or to earn a guarantee.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.analyses.measuring.label_bias import detect_label_bias
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import format_option
from fourfold.labels.classes import UNLABELLED, UNSCANNED, UNSURE, Classes
from fourfold.labels.label_sets import align_labels
from fourfold.labels.vocabulary import OWN_ACTION, fold_label
from fourfold.sources.source import ONLY_FILTER
from fourfold.tally.class_matrix import ClassMatrix, indicator_matrix
from fourfold.tally.rows import Categorical, Ints, Label, Mask, Rows, concatenate_scores
from fourfold.tally.scores import Scores
from fourfold.tally.tally import Tally


def _class_label(index: int) -> str:
    """Return an internal label for a class, which cannot collide with a label in a file."""
    return f"\0class {index}"


def _assign_classes(column: Categorical, where: Mask, classes: Ints, count: int) -> Categorical:
    """Return the column with the rows in `where` set to the given class indices."""
    labels = (*column.labels, *map(_class_label, range(count)))
    return Categorical(labels, np.where(where, len(column.labels) + classes, column.codes))


def _pick_wrong_class(given: Ints, classes: Classes) -> Ints:
    """Return, for each row, a different class that the metrics will count as an error."""
    following = (given + 1) % len(classes.names)
    if classes.positive is None:
        return following
    return np.where(given == classes.positive, following, classes.positive)


def _is_abstention(label: Label, result: ClassifierResult) -> bool:
    """Return whether an unsure verdict counts as missing. Unsure mail is normally delivered."""
    is_unsure = result.classes.meanings["verdict"].get(label) == UNSURE
    is_undefined = not result.classes.about_mail or bool(OWN_ACTION.fullmatch(fold_label(label)))
    return is_unsure and is_undefined and result.settings.unsure_as == "ham"


def lacks_verdict(result: ClassifierResult, rows: Rows) -> Mask:
    """Return a mask of the rows without a verdict, unless the settings drop those."""
    if result.resolver.settings.threshold is not None or "verdict" not in rows.labels:
        return lacks_score(result, rows)
    meanings, is_kept = result.classes.meanings["verdict"], result.settings.unscanned_as != "drop"

    def is_lacking(label: Label) -> bool:
        return (is_kept and meanings.get(label) == UNSCANNED) or _is_abstention(label, result)

    return np.asarray(rows.labels["verdict"].lookup(is_lacking) > 0)


def lacks_score(result: ClassifierResult, rows: Rows) -> Mask:
    """Return a mask of the rows without a score, unless the settings drop those."""
    if rows.score is None or result.settings.unscanned_as == "drop":
        return np.zeros(len(rows), bool)
    return np.asarray(np.isnan(rows.score))


def count_unanswered(result: ClassifierResult) -> int:
    """Count the labelled messages without a verdict, or without a score if those are more."""
    if result.labelling.unanswered is not None:
        return 0 if result.settings.unscanned_as == "drop" else result.labelling.unanswered
    matrix = result.tally.matrix
    is_labelled = result.resolver.truth(matrix) != UNLABELLED
    without_verdict = int(matrix.copies @ (is_labelled & lacks_verdict(result, matrix)))
    if result.settings.unscanned_as == "drop":
        without_score = 0
    else:
        without_score = result.resolved.unscored
    return max(without_verdict, without_score)


def has_gaps(result: ClassifierResult) -> bool:
    """Return whether missing predictions or biased labels could have helped the filter."""
    return bool(count_unanswered(result) or detect_label_bias(result))


def _predict_class(result: ClassifierResult, rows: Rows) -> Ints:
    """Return each row's predicted class. Scores alone are cut between the class medians."""
    by_threshold = result.resolver.settings.threshold is not None
    can_judge = rows.score is not None if by_threshold else "verdict" in rows.labels
    if can_judge:
        return result.resolver.outcomes(rows).verdict
    positive, ranking = result.classes.positive, result.resolved.ranking
    if rows.score is None or positive is None or ranking is None:
        return np.zeros(len(rows), np.int64)
    medians = [side.quantile(0.5) for side in (ranking.spam, ranking.ham) if len(side)]
    is_high = rows.score * result.settings.sign >= sum(medians) / max(len(medians), 1)
    return np.where(is_high, positive, (positive + 1) % len(result.classes.names))


def impute_adverse_truths(result: ClassifierResult, rows: Rows) -> Categorical:
    """Return the truths, with each unlabelled row contradicting the filter if labels are biased."""
    truths = rows.labels["truth"]
    if not detect_label_bias(result):
        return truths
    is_unlabelled = result.resolver.truth(rows) == UNLABELLED
    adverse = _pick_wrong_class(_predict_class(result, rows), result.classes)
    return _assign_classes(truths, is_unlabelled, adverse, len(result.classes.names))


def _add_wrong_labels(true: Any, given: Any, where: Mask) -> Any:
    """Give each item in `where` as many predicted labels as any item has, all of them wrong."""
    max_labels = max(int(given.sum(1).max(initial=0)), 1)
    indices = np.flatnonzero(where)
    is_free = ~true[indices][:, : max_labels + int(true.sum(1).max(initial=0))].toarray()
    rows, columns = np.nonzero(is_free & (is_free.cumsum(1) <= max_labels))
    return given + indicator_matrix(indices[rows], columns, given.shape)


def impute_adverse_answers(result: ClassifierResult, rows: Rows) -> Rows:
    """Return the rows with each missing verdict wrong, and each missing score at the wrong end.

    Evaluate the returned rows with a result from `allow_all_class_labels`.
    """
    classes, truth = result.classes, result.resolver.truth(rows)
    labels, score, wide = dict(rows.labels), rows.score, dict(rows.wide)
    if "verdict" in labels and len(classes.names) > 1:
        by_verdict = replace(result, settings=replace(result.settings, threshold=None))
        lacking = lacks_verdict(by_verdict, rows)
        wrong = _pick_wrong_class(truth, classes)
        labels["verdict"] = _assign_classes(labels["verdict"], lacking, wrong, len(classes.names))
        if classes.several and lacking.any():
            true, given = (
                align_labels(wide[role], classes.several, role) for role in ("truth", "verdict")
            )
            wide["verdict"] = ClassMatrix(
                given.labels, _add_wrong_labels(true.values, given.values, lacking)
            )
    if score is not None:
        wrong_end = np.where(truth == classes.positive, -np.inf, np.inf) * result.settings.sign
        score = np.where(lacks_score(result, rows), wrong_end.astype(score.dtype), score)
    return replace(rows, labels=labels, score=score, wide=wide)


def allow_all_class_labels(
    result: ClassifierResult, *, allow_unscanned: bool = False
) -> ClassifierResult:
    """Return the result, extended to recognise the internal labels of imputed rows.

    With `allow_unscanned`, unscanned mail is dropped.
    """
    internal_labels = {_class_label(index): index for index in range(len(result.classes.names))}
    meanings = {
        role: {**known, **internal_labels} for role, known in result.classes.meanings.items()
    }
    if allow_unscanned:
        settings = replace(result.settings, unscanned_as="drop")
    else:
        settings = result.settings
    return replace(result, classes=replace(result.classes, meanings=meanings), settings=settings)


def _scores_to_rows(scores: Mapping[Label, Scores]) -> Rows:
    """Convert tallied scores back to rows, with one row for each class's missing scores."""
    per_class = scores.values()
    sizes = [len(class_scores) + 1 for class_scores in per_class]
    truth = Categorical(tuple(scores), np.repeat(np.arange(len(scores)), sizes))
    values = concatenate_scores(
        [
            np.append(class_scores.values, class_scores.values.dtype.type(np.nan))
            for class_scores in per_class
        ]
    )
    counts = np.concatenate(
        [np.append(class_scores.counts, int(class_scores.missing)) for class_scores in per_class]
    )
    return Rows({"truth": truth}, values, counts).take(counts > 0)


def make_worst_case(result: ClassifierResult, *, allow_unscanned: bool = False) -> ClassifierResult:
    """Return the result with missing predictions, and biased missing labels, counted as errors.

    Return `result` itself if nothing is missing. With `allow_unscanned`, the user has set a
    separate limit on unscanned mail, which is dropped instead.
    """
    if not has_gaps(result):
        return result
    if result.labelling.unanswered is not None:
        return replace(result, labelling=result.labelling.at_worst(allow_unscanned=allow_unscanned))
    worst = allow_all_class_labels(result, allow_unscanned=allow_unscanned)

    def tally_worst_case(rows: Rows) -> Tally:
        labels = {role: column for role, column in rows.labels.items() if role != "group"}
        rows = replace(rows, labels=labels | {"truth": impute_adverse_truths(result, rows)})
        return Tally.from_rows(impute_adverse_answers(worst, rows))

    if result.tally.kept:
        return replace(worst, tally=tally_worst_case(result.tally.kept.merged), parent=None)
    scores = result.tally.scores
    score_buffers = (
        None if scores is None else tally_worst_case(_scores_to_rows(scores)).score_buffers
    )
    return replace(
        worst, tally=replace(tally_worst_case(result.tally.matrix), score_buffers=score_buffers)
    )


def describe_missing(results: Iterable[ClassifierResult]) -> str:
    """Return text that explains why missing data prevents a decision, and what to do about it."""
    worst = max(results, key=count_unanswered)
    if count := count_unanswered(worst):
        items = worst.words.item if count == 1 else f"{worst.words.item}s"
        owner = "" if worst.name == ONLY_FILTER else f" of {worst.name}"
        if worst.resolved.unscanned or worst.resolved.unscored:
            option = "unscanned_as"
        else:
            option = "unsure_as"
        return (
            f"it hangs on {count:,} {items} with no answer{owner}, and what is missing is no "
            "evidence. Get those answers or, if their absence has nothing to do with how hard they "
            f"are, give {format_option(option, 'drop')}."
        )
    return (
        f"it hangs on the rows that have no truth ({worst.resolved.unlabelled:,}), which are "
        "unlike the rest, as rejected mail is. Label those too."
    )
