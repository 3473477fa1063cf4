"""Reduction of multiclass and multilabel rows to binary problems."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.labels.class_scores import find_class_columns
from fourfold.labels.classes import SET_ASIDE, UNLABELLED, Classes
from fourfold.labels.label_sets import align_labels
from fourfold.labels.resolver import DROPPED, LabelResolver
from fourfold.tally.rows import DESIGN_ROLES, Categorical, Floats, Mask, Rows

_SIDES = ("yes", "no", None)


def _two_classes(
    rows: Rows, name: str, sides: dict[str, tuple[Mask, Mask]], score: Floats | None
) -> tuple[Rows, Classes]:
    """Build binary rows. `sides` maps each role to the masks (is positive, is excluded)."""
    labels = {role: column for role, column in rows.labels.items() if role in DESIGN_ROLES}
    for role, (is_positive, is_excluded) in sides.items():
        labels[role] = Categorical(
            _SIDES, np.where(is_excluded, np.uint8(2), (~is_positive).view(np.uint8))
        )
    meanings = {
        role: dict(zip(_SIDES, (0, 1, excluded_code), strict=True))
        for role, excluded_code in (("truth", UNLABELLED), ("verdict", SET_ASIDE))
    }
    classes = Classes((name, f"not {name}"), meanings, 0)
    return replace(rows, labels=labels, score=score, wide={}), classes


def _column(matrix: Any, index: int) -> Mask:
    return np.asarray(matrix @ (np.arange(matrix.shape[1]) == index), bool)


def binarize_one_vs_rest(resolver: LabelResolver, rows: Rows, index: int) -> tuple[Rows, Classes]:
    """Return binary rows for the class at `index` against the rest, with that class's score."""
    classes, column = resolver.classes, index
    truth, verdict, *_ = resolver.outcomes(rows)
    if names := classes.several:
        wide = {role: align_labels(matrix, names, role) for role, matrix in rows.wide.items()}
        is_true, is_given = (_column(wide[role].values, index) for role in ("truth", "verdict"))
    else:
        wide = dict(rows.wide)
        if wide:
            column = find_class_columns(wide["score"], classes)[index]
        is_true, is_given = truth == index, verdict == index
    score = wide["score"].values[:, column].copy() if "score" in wide else None
    sides = {"truth": (is_true, truth == UNLABELLED), "verdict": (is_given, verdict == DROPPED)}
    return _two_classes(rows, (names or classes.names)[index], sides, score)


def binarize_top_class(resolver: LabelResolver, rows: Rows) -> tuple[Rows, Classes]:
    """Return binary rows for top-label calibration.

    The truth is whether the top-scoring class is correct, and the score is its probability.
    """
    scores, truth = rows.wide["score"], resolver.truth(rows)
    is_right = scores.values.argmax(1) == find_class_columns(scores, resolver.classes)[truth]
    sides = {"truth": (is_right, truth == UNLABELLED)}
    return _two_classes(rows, "right", sides, scores.values.max(1))
