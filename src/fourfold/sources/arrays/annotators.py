"""An array with several annotators' labels for each item."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import numpy as np

from fourfold.errors import InputError, format_option
from fourfold.options.parsers import as_list
from fourfold.sources.arrays.matrices import is_wide, list_object_items
from fourfold.sources.arrays.values import as_column, as_items, encode_labels
from fourfold.tally.rows import Categorical


def holds_votes(truth: Any, predictions: Iterable[Any]) -> bool:
    """Return whether the truth has several values an item, though some prediction has one."""
    has_sets = any(isinstance(item, set | frozenset) for item in list_object_items(truth))
    is_dense = is_wide(truth) and not (has_sets or hasattr(truth, "tocsr"))
    return is_dense and not all(map(is_wide, predictions))


def _refuse_other_readings(columns: list[Categorical]) -> None:
    cells = np.transpose([np.array(column.labels, object)[column.codes] for column in columns])
    given = np.not_equal(cells, None)  # type: ignore[call-overload]
    is_one, is_zero = (np.isin(cells, [n, f"{n}.0", str(bool(int(n)))]) for n in "10")
    if (is_one | is_zero).all() and (is_one.sum(1) == 1).all():
        cause = "each row has a single 1, so this could be one-hot classes, and not votes"
        raise InputError(cause, "Give the classes, as in truth.argmax(1).", "truth")
    if all(len(set(row[filled])) == filled.sum() for row, filled in zip(cells, given, strict=True)):
        raise InputError(
            "no row repeats a label, so these could be sets of labels or probabilities, and not "
            "annotators' votes",
            f"Give one truth for each item, or a set for its {format_option('verdict')} too.",
            "truth",
        )


def read_votes(truth: Any) -> list[Categorical]:
    """Return a column for each annotator, from a frame, a matrix or a list for each item."""
    if hasattr(truth, "columns"):
        columns = [truth[name] for name in truth.columns]
    else:
        rows = (row if is_wide([row]) else as_list(row) for row in as_items(truth, "truth"))
        columns = list(zip_longest(*rows))
    if not columns:
        raise InputError("there are no labels", "Give at least one for each row.", "truth")
    encoded = [encode_labels(as_column(column, "truth"), "truth") for column in columns]
    _refuse_other_readings(encoded)
    return encoded
