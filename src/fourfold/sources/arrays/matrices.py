"""Per-class score matrices, and multilabel targets as indicator matrices or sets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.errors import InputError, format_list, format_option
from fourfold.labels.class_scores import refuse_duplicate_classes
from fourfold.labels.label_sets import encode_label_sets, encode_presence
from fourfold.labels.vocabulary import MISSING, fold_label, normalize_label
from fourfold.sources.arrays.values import as_numbers, move_to_cpu
from fourfold.sources.numbers import refuse_partly_scored
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import CACHE_SIZED, Categorical

_SETS = (set, frozenset)
_SEQUENCES = (list, tuple, np.ndarray)


def list_object_items(values: Any) -> Sequence[Any]:
    """Return the items of `values` if they could be collections, and otherwise nothing."""
    if isinstance(values, list | tuple):
        return values
    is_objects = str(getattr(values, "dtype", "")).lower().startswith(("object", "list", "array"))
    if not is_objects or getattr(values, "ndim", 1) != 1:
        return ()
    return list(values.to_list() if hasattr(values, "to_list") else values)


def _is_collection(item: Any) -> bool:
    """Return whether `item` is a set, or a sequence whose length is not 1.

    A one-element list counts as a scalar, like a row of an (n, 1) array.
    """
    if isinstance(item, _SETS):
        return True
    return getattr(item, "ndim", 1) == 1 and not isinstance(item, Mapping) and len(item) != 1


def is_wide(values: Any) -> bool:
    """Return whether `values` has several columns, or has items that are collections."""
    shape: Any = getattr(values, "shape", ())
    if len(shape) == 2:
        return bool(shape[1] > 1)
    items = list_object_items(values)
    plain = (str, bytes, np.generic)
    kinds = {
        kind
        for kind in set(map(type, items))
        if hasattr(kind, "__len__") and not issubclass(kind, plain)
    }
    return bool(kinds) and any(_is_collection(item) for item in items if type(item) in kinds)


def holds_sets(values: Any) -> bool:
    """Return whether `values` holds label sets.

    A numeric matrix does not qualify: beside single-label truth, it is probably misplaced scores.
    """
    return is_wide(values) and bool(items := list_object_items(values)) and not _is_matrix(items)


def _as_matrix(values: Any, role: str) -> NDArray[Any]:
    try:
        matrix = np.asarray(list_object_items(values) or move_to_cpu(values))
    except ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise InputError(
            "the rows differ in length", "Give each row a value for every class.", role
        )
    return matrix


def _strip_common_prefix(names: Sequence[str], labels: Sequence[str]) -> list[str] | None:
    """Return `names` without a common prefix if that leaves the `labels`, or else None."""
    wanted = sorted(map(fold_label, labels))
    for start in range(len(names[0])):
        rest = [name[start:] for name in names if name.startswith(names[0][:start])]
        if sorted(map(fold_label, rest)) == wanted:
            return rest
    return None


def _resolve_class_names(
    values: Any, width: int, labels: Sequence[str] | None, role: str
) -> list[str] | None:
    """Return each column's class, from the column names or else from the order of `labels`."""
    names = list(map(str, getattr(values, "columns", ())))
    default_names = ([str(at) for at in range(width)], [f"column_{at}" for at in range(width)])
    if labels is None:
        return names if names and names != default_names[1] else None
    if names and names not in default_names:
        if stripped := _strip_common_prefix(names, labels):
            return stripped
        cause = (
            f"the columns {format_list(names)} are not named after the labels {format_list(labels)}"
        )
        raise InputError(cause, "Rename them or, to pair them by position, give .to_numpy().", role)
    if len(labels) != width:
        cause = f"there are {width:,} columns, but {len(labels):,} labels"
        raise InputError(
            cause, f"Give {format_option('labels')} in the order of the columns.", role
        )
    return list(labels)


def read_class_scores(
    values: Any, labels: Sequence[str] | None, classes: Sequence[str], are_columns: bool
) -> ClassMatrix:
    """Read a matrix of scores with one column per class.

    `classes` are those of the ground truth. `are_columns` says that the ground truth is an
    indicator matrix, whose column order then applies to the scores too.
    """
    matrix = _as_matrix(values, "score")
    names = _resolve_class_names(values, matrix.shape[1], labels, "score")
    if names is None and are_columns and len(classes) == matrix.shape[1]:
        names = list(classes)
    if names is None:
        raise InputError(
            f"this has the shape {matrix.shape}, and its columns have no class names",
            f"Give them in column order as {format_option('labels')}, such as the model's "
            "classes_.",
            "score",
        )
    if labels is None and (known := [name for name in classes if fold_label(name) not in MISSING]):
        names = _strip_common_prefix(names, known) or names
    refuse_duplicate_classes(names, "score")
    if matrix.dtype.kind != "f":
        matrix = as_numbers(matrix.ravel(), "score").reshape(matrix.shape)
    scores = np.array(matrix, np.float32 if matrix.dtype.itemsize <= 4 else float, order="C")
    refuse_partly_scored(scores, lambda row, _: f"score[{row}]")
    return ClassMatrix(tuple(map(normalize_label, names)), scores)


def _to_sparse_indicator(matrix: NDArray[Any], role: str) -> Any:
    """Convert a dense indicator matrix to CSR, in chunks to avoid a full-size temporary."""
    from scipy import sparse

    step, width = max(16 * CACHE_SIZED // matrix.shape[1], 1), matrix.shape[1]
    columns, ends = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for start in range(0, len(matrix), step):
        part = matrix[start : start + step].ravel()
        cells = np.flatnonzero(part != 0)
        _refuse_non_binary(part[cells], role)
        columns.append((cells % width).astype(np.int32))
        ends.append(ends[-1][-1] + np.searchsorted(cells, np.arange(width, len(part) + 1, width)))
    indices, starts = np.concatenate(columns), np.concatenate(ends)
    starts = starts.astype(np.int32) if starts[-1] < 1 << 31 else starts
    return sparse.csr_array((np.ones(len(indices), bool), indices, starts), matrix.shape)


def _refuse_non_binary(values: NDArray[Any], role: str) -> None:
    others = values[values != 1]
    if others.size:
        raise InputError(
            f"a matrix of labels holds only 0 and 1, and this has {others[0]}",
            f"Give scores as {format_option('score')}, and each item's labels as a set.",
            role,
        )


def _is_matrix(items: Sequence[Any]) -> bool:
    """Return whether `items` are rows of a numeric matrix, and not lists of labels.

    Equal-length lists of 0 and 1 count as a matrix.
    """
    if not all(isinstance(item, _SEQUENCES) for item in items) or len(set(map(len, items))) > 1:
        return False
    if not items:
        return False
    values = np.asarray(items)
    is_labels = values.dtype.kind not in "biuf" or (
        values.dtype.kind != "f" and values.max(initial=0) > 1
    )
    return values.shape[1] > 1 and not is_labels


def read_label_sets(
    values: Any, labels: Sequence[str] | None, role: str
) -> tuple[Categorical, ClassMatrix, bool]:
    """Read multilabel targets from label sets, or a dense or sparse indicator matrix.

    Returns which items have a set, the sets, and whether the input was a matrix.
    """
    has_two_axes = len(getattr(values, "shape", ())) == 2
    items = () if has_two_axes else list_object_items(values)
    if not (has_two_axes or _is_matrix(items)):
        if not items:
            cause = "this has one label for each item, and the truth or the verdict has several"
            raise InputError(cause, "Give both as sets of labels, or both as matrices.", role)
        _refuse_sequences(items, role)
        return *encode_label_sets([_as_set(item) for item in items]), False
    if hasattr(values, "tocsr"):
        from scipy import sparse

        ones = sparse.csr_array(values, copy=True)
        ones.sum_duplicates()
        ones.eliminate_zeros()
        _refuse_non_binary(ones.data, role)
        ones = ones.astype(bool)
    else:
        ones = _to_sparse_indicator(_as_matrix(values, role), role)
    length, width = ones.shape
    names = _resolve_class_names(values, width, labels, role) or list(map(str, range(width)))
    refuse_duplicate_classes(names, role)
    return (
        encode_presence(np.zeros(length, bool)),
        ClassMatrix(tuple(map(normalize_label, names)), ones),
        True,
    )


def _refuse_sequences(items: Sequence[Any], role: str) -> None:
    """Raise if a list repeats a label: treating sequence tags as a set would hide errors."""
    for index, item in enumerate(items):
        if isinstance(item, _SEQUENCES) and len(set(map(str, item))) < len(item):
            raise InputError(
                "a label repeats in this list, so it could be a sequence of tags, and not a set",
                "To count each tag, flatten the lists, and give each tag's sentence as its "
                f"{format_option('cluster')}. For multilabel data, give each item as a set.",
                f"{role}[{index}]",
            )


def _as_set(item: Any) -> Any:
    if isinstance(item, _SETS + _SEQUENCES):
        return item
    if item is None or fold_label(item) in MISSING - {""}:
        return None
    return [item]
