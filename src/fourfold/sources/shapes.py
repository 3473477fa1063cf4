"""Whether something that Python holds is a table, or a column of values."""

from collections.abc import Mapping
from os import PathLike


def is_records(value: object) -> bool:
    """A list of dicts, each a row. Dicts of columns are tables of their own."""
    if not isinstance(value, list | tuple) or not value or not isinstance(value[0], Mapping):
        return False
    has_a_scalar = any(
        isinstance(cell, str) or not hasattr(cell, "__len__") or getattr(cell, "ndim", 1) == 0
        for cell in value[0].values()
    )
    return has_a_scalar and all(isinstance(row, Mapping) for row in value)


def is_table(value: object) -> bool:
    """Whether this is a file's name, a frame or a list of rows, as against a column of values."""
    return isinstance(value, str | PathLike) or hasattr(value, "columns") or is_records(value)
