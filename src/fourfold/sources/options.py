"""The options that say what to read, and how."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypedDict

from fourfold.tally.rounding import Rounding

PathName = str | PathLike[str]


class ReadOptions(TypedDict, total=False):
    ham: PathName | Sequence[PathName] | None
    spam: PathName | Sequence[PathName] | None
    headers: str | Sequence[str] | None
    pattern: str | None
    truth_from: Any
    count: Any
    sheet: str | None
    encoding: str | None
    matrix: bool
    by: Any
    campaign: Any
    date_order: str | None


class Request(ReadOptions, total=False):
    """With `data`, the truth, verdict and score name columns; without, they are the values."""

    data: Any
    rounding: Rounding | None
    truth: Any
    verdict: Any
    score: Any


def several(value: Any) -> list[Any]:
    """An option that repeats, whether it was given as one value or as many."""
    if value is None:
        return []
    if isinstance(value, set):
        return sorted(value)
    return list(value) if isinstance(value, list | tuple) else [value]


def is_table(value: object) -> bool:
    """Whether this is a file's name or a frame, as against a column of values."""
    return isinstance(value, str | PathLike) or hasattr(value, "columns")
