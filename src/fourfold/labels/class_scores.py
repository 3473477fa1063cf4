"""Matching of score columns to classes, and predictions from the highest score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.errors import InputError, format_list, format_option, quote
from fourfold.labels.classes import Classes, find_class_index, natural_sort_key, resolve_labels
from fourfold.labels.vocabulary import LabelError, normalize_label
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Categorical, Ints, Rounding, Rows
from fourfold.tally.tally import Tally

_SUM_TOLERANCE = 0.05  # Scores whose sum is further from 1 are not probabilities.


def _classes_from_names(labels: Sequence[str], positive: str | None) -> Classes:
    rows = Rows({"truth": Categorical(tuple(labels), np.arange(len(labels)))})
    return resolve_labels(rows, positive, labels)


def find_class_columns(scores: ClassMatrix, classes: Classes) -> Ints:
    """Return each class's column index, raising `InputError` unless they match one to one."""
    try:
        class_indices = [find_class_index(label, classes) for label in scores.labels]
    except InputError:
        class_indices = []
    if sorted(class_indices) != list(range(len(classes.names))):
        cause = (
            f"there are scores for {format_list(scores.labels)}, but the classes are "
            f"{format_list(classes.names)}"
        )
        raise InputError(cause, "Give one column of scores for each class, named after it.")
    return np.argsort(class_indices)


def _sort_columns(scores: ClassMatrix, labels: Sequence[str] | None) -> ClassMatrix:
    """Order the columns by `labels`, or naturally, so that ties do not depend on file layout."""
    if labels is None:
        return scores.reindex(sorted(scores.labels, key=natural_sort_key))
    classes = _classes_from_names(labels, None)
    columns = find_class_columns(scores, classes)
    order = dict.fromkeys(
        scores.labels[columns[find_class_index(label, classes)]] for label in labels
    )
    return scores.reindex(list(order))


def are_logits(scores: ClassMatrix) -> bool:
    """Return whether there are exactly two columns of scores, which are not probabilities."""
    if len(scores.labels) != 2:
        return False
    first, second = scores.values.T
    with np.errstate(invalid="ignore", over="ignore"):
        is_not_probability = (np.minimum(first, second) < 0) | (
            abs(first + second - 1) > _SUM_TOLERANCE
        )
    return bool(is_not_probability.any())


def _as_margins(scores: ClassMatrix) -> ClassMatrix:
    """Replace two columns of logits by their difference, which alone determines the ranking."""
    if not are_logits(scores):
        return scores
    first, second = scores.values.T
    with np.errstate(invalid="ignore", over="ignore"):
        margin = np.where(first == second, 0, second - first)
    return ClassMatrix(scores.labels, np.column_stack([-margin, margin]))


def add_top_class_verdicts(
    rows: Rows, listed_labels: Sequence[str] | None, positive: str | None, decimals: int | None
) -> Rows:
    """Return the rows with argmax predictions, if they had none, and the positive class's score."""
    scores = _as_margins(_sort_columns(rows.wide["score"], listed_labels))
    labels, score = dict(rows.labels), None
    if "verdict" not in labels:
        likeliest = scores.values.argmax(1)
        likeliest[np.isnan(scores.values[:, 0])] = len(scores.labels)
        labels["verdict"] = Categorical((*scores.labels, None), likeliest)
    classes = _classes_from_names(scores.labels, positive)
    if classes.positive is not None:
        score = scores.values[:, find_class_columns(scores, classes)[classes.positive]].copy()
        if rounding := Rounding.from_decimals(decimals, 1):
            score = rounding.apply(score, np.where)
    return replace(rows, labels=labels, score=score, wide={"score": scores})


def resolve_classes(tally: Tally, positive: str | None, labels: Sequence[str] | None) -> Classes:
    """Return the classes that have a score column, whether or not they occur in the labels."""
    matrix, scores = tally.matrix, tally.wide["score"]
    try:
        classes = resolve_labels(matrix, positive, labels or scores.labels)
    except LabelError as error:
        if error.code != "unknown-class":
            raise
        cause = (
            f"{quote(error.label)} has no column of scores; those are of "
            f"{format_list(scores.labels)}"
        )
        remedy = f"Add its column, or rename it with {format_option('relabel')}."
        raise LabelError(cause, remedy, error.role, error.label, error.code) from None
    find_class_columns(scores, classes)
    seen = {classes.meanings["truth"][label] for label in matrix.labels["truth"].used()}
    absent = [name for at, name in enumerate(classes.names) if at not in seen]
    items = tally.items if absent and not labels else None
    if items and (np.abs(items.wide["score"].values.sum(1) - 1) > _SUM_TOLERANCE).any():
        raise InputError(
            f"no item is of the class {format_list(absent)}, and the scores do not add up "
            "to 1, so its "
            "column may be something else",
            "Rename that column or, if it is a class, list them all with "
            f"{format_option('labels')}.",
        )
    return classes


def refuse_duplicate_classes(labels: Sequence[str], place: str) -> None:
    if len(set(map(normalize_label, labels))) < len(labels):
        raise InputError(
            f"two columns have the same class, among {format_list(labels)}", "Rename one.", place
        )
