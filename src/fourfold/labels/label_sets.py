"""Multilabel data: parsing label sets, aligning their columns, and finding exact matches."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fourfold.errors import InputError, format_list, format_option, quote, suggest
from fourfold.labels.ambiguities import refuse_two_spellings
from fourfold.labels.classes import MOST_CLASSES, Classes, natural_sort_key, resolve_labels
from fourfold.labels.vocabulary import MISSING, fold_label, normalize_label
from fourfold.tally.class_matrix import ClassMatrix, indicator_matrix
from fourfold.tally.rows import Categorical, Label, Mask, Rows

EXACT, INEXACT = "exact", "inexact"
_UNKNOWN = MISSING - {""}
# A list or a set, as Python, NumPy or JSON prints it.
_ITEM = re.compile(r"""'([^']+)'|"([^"]+)"|(-?\d+)""")
_PRINTED = re.compile(r"""\s*(?:set\(\)|[\[({]((?:'[^']*'|"[^"]*"|[-\d,\s])*+)[\])}])\s*""")


def split_cell(cell: Label, separator: str) -> list[str] | None:
    """Split a cell into labels, or return None if it marks a missing value such as NA."""
    if cell is None or cell.strip().lower() in _UNKNOWN:
        return None
    if printed := _PRINTED.fullmatch(cell):
        return [next(filter(None, groups)) for groups in _ITEM.findall(printed[1] or "")]
    return cell.split(separator)


def encode_presence(is_missing: Mask) -> Categorical:
    """Return a placeholder column that is EXACT where a label set is present, and else None."""
    return Categorical((EXACT, None), is_missing.astype(np.uint8))


def encode_label_sets(items: Sequence[Iterable[object] | None]) -> tuple[Categorical, ClassMatrix]:
    """Return a column that marks which items have a label set, and the indicator matrix."""
    lists = [() if item is None else tuple(item) for item in items]
    flat = list(chain.from_iterable(lists))
    code_of = {label: at for at, label in enumerate(dict.fromkeys(flat))}
    codes = np.fromiter(map(code_of.__getitem__, flat), np.int32, len(flat))
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
    written = ClassMatrix(
        tuple(map(str, range(len(code_of)))),
        indicator_matrix(rows, codes, (len(lists), len(code_of))),
    )
    spelled = {str(at): name for label, at in code_of.items() if (name := normalize_label(label))}
    place = {name: at for at, name in enumerate(dict.fromkeys(spelled.values()))}
    sets = written.remap({at: place[name] for at, name in spelled.items()}, list(place))
    return encode_presence(np.array([item is None for item in items], bool)), sets


def split_label_cells(rows: Rows, separator: str) -> Rows:
    """Return the rows with delimited labels parsed as sets. Each distinct cell is split once."""
    labels, wide = dict(rows.labels), dict(rows.wide)
    for role in {"truth", "verdict"} & labels.keys() - wide.keys():
        cells = labels[role]
        present, sets = encode_label_sets([split_cell(cell, separator) for cell in cells.labels])
        labels[role], wide[role] = present.take(cells.codes), sets.take(cells.codes)
    return replace(rows, labels=labels, wide=wide)


def collect_label_names(
    each: Iterable[ClassMatrix], labels: Sequence[str] | None
) -> tuple[str, ...]:
    """Return `labels` if given, or else the labels that occur, merged by case and sorted."""
    if labels:
        return tuple(dict.fromkeys(map(normalize_label, labels)))
    spelled = {
        fold_label(name): name for name in sorted({n for matrix in each for n in matrix.labels})
    }
    if len(spelled) > MOST_CLASSES:
        cause = f"there are {len(spelled):,} labels ({format_list(spelled, 3)})"
        raise InputError(
            cause, f"The limit is {MOST_CLASSES:,}. Check {format_option('multi_label')}."
        )
    return tuple(sorted(spelled.values(), key=natural_sort_key))


def align_labels(wide: ClassMatrix, names: Sequence[str], role: str) -> ClassMatrix:
    """Return the matrix with its columns in the order of `names`, rejecting unknown labels."""
    exact, folded = (
        {normalize(name): at for at, name in enumerate(names)} for normalize in (str, fold_label)
    )
    place = {
        label: exact.get(normalize_label(label), folded.get(fold_label(label), -1))
        for label in wide.labels
    }
    unknown = [label for label, at in place.items() if at < 0]
    if unknown:
        label = unknown[0]
        cause = f"{quote(label)} is not one of the labels ({format_list(names)})"
        raise InputError(
            cause, f"{suggest(label, names)}Add it to {format_option('labels')}.", role
        )
    if wide.is_scores and sorted(place.values()) != list(range(len(names))):
        cause = (
            f"there are scores for {format_list(wide.labels)}, but the labels are "
            f"{format_list(names)}"
        )
        raise InputError(cause, "Give one column of scores for each label, named after it.", role)
    return wide.remap(place, names)


def _threshold_scores(scores: ClassMatrix, threshold: float) -> tuple[Categorical, ClassMatrix]:
    rows, columns = np.nonzero(scores.values >= threshold)
    given = indicator_matrix(rows, columns, scores.values.shape)
    return encode_presence(np.isnan(scores.values[:, 0])), ClassMatrix(scores.labels, given)


def check_sets(rows: Rows, labels: Sequence[str] | None, positive: str | None) -> None:
    """Raise `InputError` for options or labels that are invalid or ambiguous in multilabel data."""
    if positive is not None or rows.score is not None:
        option = "score" if positive is None else "positive"
        cause = "with several labels an item, no one label is the positive one"
        raise InputError(
            cause, "Leave it out: each label gets its own figures.", format_option(option)
        )
    if not labels and "verdict" in rows.wide:
        refuse_two_spellings(rows.wide["truth"].labels, rows.wide["verdict"].labels)


def add_exact_match_verdicts(rows: Rows, names: Sequence[str], threshold: float | None) -> Rows:
    """Return the rows with a verdict that says whether all of an item's labels are right."""
    wide = {role: align_labels(matrix, names, role) for role, matrix in rows.wide.items()}
    resolved = rows.labels.get("verdict")
    if threshold is not None and "score" in wide:
        resolved, wide["verdict"] = _threshold_scores(wide["score"], threshold)
    if resolved is None or "verdict" not in wide:
        raise InputError(
            "an item can have several labels, so its scores give no verdict",
            f"Give a {format_option('threshold')}, such as 0.5. If each item has one true "
            "class, give "
            "the classes themselves as the truth.",
        )
    differs = np.diff((wide["truth"].values != wide["verdict"].values).indptr) > 0
    verdict = Categorical((EXACT, None, INEXACT), np.where(resolved.codes, 1, 2 * differs))
    return replace(rows, labels={**rows.labels, "verdict": verdict}, wide=wide)


def resolve_classes(
    matrix: Rows, wide: Mapping[str, ClassMatrix], labels: Sequence[str] | None
) -> Classes:
    names = collect_label_names(wide.values(), labels)
    if not names:
        raise InputError("no item has any label", "Check the truths and the verdicts.")
    return replace(resolve_labels(matrix, None, (EXACT, INEXACT)), several=names)
