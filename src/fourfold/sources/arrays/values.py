"""Conversion of array-likes to one-dimensional columns of labels or numbers."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.errors import InputError, format_option, quote
from fourfold.labels.vocabulary import MISSING, fold_label, normalize_label
from fourfold.tally.rows import Categorical, Floats, Label


def is_records(value: object) -> bool:
    """Return whether `value` is a list of row dicts, and not a list of column dicts."""
    if not isinstance(value, list | tuple) or not value or not isinstance(value[0], Mapping):
        return False
    has_a_scalar = any(
        isinstance(cell, str | Mapping)
        or not hasattr(cell, "__len__")
        or getattr(cell, "ndim", 1) == 0
        for cell in value[0].values()
    )
    return has_a_scalar and all(isinstance(row, Mapping) for row in value)


def is_table(value: object) -> bool:
    """Return whether `value` is a path, a frame or a list of records, and not a column."""
    is_frame = hasattr(type(value), "columns") or hasattr(value, "columns")
    return isinstance(value, str | PathLike) or is_frame or is_records(value)


_MISSING_REPRS = ("nan", "<NA>", "NaT")  # how NumPy and pandas print missing values
_NARROW_RANGE = 1 << 11


def move_to_cpu(values: Any) -> Any:
    """Detach a PyTorch-style tensor and move it to the CPU. Other values are unchanged."""
    if not hasattr(values, "detach"):
        return values
    return values.detach().cpu()


def _unwrap_tensor(item: Any) -> Any:
    if not hasattr(item, "__array__") or isinstance(item, np.generic):
        return item
    array = np.asarray(move_to_cpu(item))
    return array.ravel()[0] if array.size == 1 else array.tolist()


def _refuse_if_no_sequence(values: Any, role: str) -> None:
    if isinstance(values, str | bytes):
        cause = f"{quote(values)} is a single string, not a sequence with one value per row"
        raise InputError(
            cause, f"If it names a column, give the file or frame as {format_option('data')}.", role
        )
    is_ordered = bool(getattr(values, "__iter__", None)) and not isinstance(values, set | Mapping)
    if not (is_ordered or hasattr(values, "__array__")) or getattr(values, "ndim", 1) == 0:
        cause = f"expected a sequence with one value per row, but got {type(values).__name__}"
        raise InputError(cause, "Give a list, an array or a Series.", role)


def as_items(values: Any, role: str) -> list[Any]:
    """Return `values` as a list, with one-element tensors converted to scalars."""
    _refuse_if_no_sequence(values, role)
    if hasattr(values, "__array__"):
        array = np.asarray(move_to_cpu(values))
        if array.dtype.kind == "M" or array.dtype == np.float32:
            values = array
        else:
            values = array.tolist()
    items = list(values)
    kinds = set(map(type, items))
    if any(hasattr(kind, "__array__") and not issubclass(kind, np.generic) for kind in kinds):
        return list(map(_unwrap_tensor, items))
    return items


def as_column(values: Any, role: str) -> NDArray[Any]:
    """Return `values` as a 1-D array. `role` names the argument in error messages."""
    _refuse_if_no_sequence(values, role)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if hasattr(values, "__array__"):
        array = np.asarray(move_to_cpu(values))
    else:
        array = None
    if array is None or (array.dtype == object and any(hasattr(x, "ndim") for x in array.flat[:1])):
        items = as_items(values, role)
        is_narrow = all(isinstance(item, np.float32) for item in items)
        array = np.array(items, dtype=np.float32 if is_narrow else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"this has the shape {array.shape}, not one value for each row",
            "Give one column. Only a score, or sets of labels, can have one for each class.",
            role,
        )
    return array


def _to_label(value: object) -> Label:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    is_gap = value is None or (not isinstance(value, str) and str(value) in _MISSING_REPRS)
    return None if is_gap else str(value)


def encode_labels(values: NDArray[Any], role: str) -> Categorical:
    """Encode labels as integer codes with string names. Missing values get the name None."""
    if values.dtype.kind == "b":
        return Categorical(("False", "True"), values.view(np.uint8))
    if values.dtype.kind in "iu":
        # One pass bounds both ends: the OR is negative if any is, and no less than the largest.
        if values.dtype != np.uint64:
            upper_bound = int(np.bitwise_or.reduce(values))
        else:
            upper_bound = -1
        if 0 <= upper_bound < _NARROW_RANGE:
            return Categorical(tuple(map(str, range(max(upper_bound, 1) + 1))), values)
        if 0 <= upper_bound < 2 * len(values):  # Dense ids, as of clusters, need no sort.
            is_used = np.bincount(values) > 0
            used = tuple(map(str, np.flatnonzero(is_used).tolist()))
            return Categorical(used, (is_used.cumsum() - 1)[values])
    if values.dtype.kind in "mM":  # Their items would be counts of nanoseconds.
        distinct, codes = np.unique(values, return_inverse=True)
        if values.dtype.kind == "M":
            distinct = np.datetime_as_string(distinct, unit="auto")
        else:
            distinct = distinct / np.timedelta64(1, "s")
        names = [None if name == "NaT" else _to_label(name) for name in distinct.tolist()]
        return Categorical(tuple(names), codes)
    if values.dtype.kind in "iuf":
        distinct = np.unique(values)
        return Categorical(tuple(map(_to_label, distinct)), np.searchsorted(distinct, values))
    items = values.tolist()
    try:
        distinct_items = dict.fromkeys(items)
    except TypeError:
        cause = "a value is a list or another collection, not a single label"
        raise InputError(cause, "Give one label for each row.", role) from None
    code_of: dict[Label, int] = {}
    for item in distinct_items:
        distinct_items[item] = code_of.setdefault(_to_label(item), len(code_of))
    codes = np.fromiter(map(distinct_items.__getitem__, items), np.intp, len(items))
    return Categorical(tuple(code_of), codes)


def as_numbers(values: NDArray[Any], role: str) -> Floats:
    """Return `values` as float64, with NaN for missing values."""
    if values.dtype.kind == "c":
        raise InputError("these numbers are complex", "Give real numbers.", role)
    with suppress(TypeError, ValueError):
        return values.astype(np.float64, copy=False)
    numbers = np.empty(len(values))
    for index, value in enumerate(values.tolist()):
        try:
            numbers[index] = value
        except (TypeError, ValueError):
            if fold_label(value) not in MISSING:
                cause = f"{quote(value)} is not a number"
                raise InputError(cause, "Correct it, or give None.", f"{role}[{index}]") from None
            numbers[index] = np.nan
    return numbers


def list_ordered_categories(dtype: Any) -> tuple[str, ...]:
    """Return the values of an Enum, or of one of pandas' ordered categoricals, in their order."""
    if type(dtype).__name__ != "Enum" and getattr(dtype, "ordered", None) is not True:
        return ()
    return tuple(map(normalize_label, getattr(dtype, "categories", ())))
