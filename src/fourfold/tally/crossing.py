"""Groups that go by several columns at once."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np

from fourfold.tally.rows import Categorical, Label


class GroupKey(str):
    """A group's name, such as "spain / phone", that still knows its parts."""

    parts: tuple[str, ...]

    @classmethod
    def of(cls, parts: Iterable[str]) -> Self:
        parts = tuple(parts)
        # So that no two groups have one name.
        unclear = (not part or "/" in part or part.startswith('"') for part in parts)
        shown = (
            json.dumps(p, ensure_ascii=False) if q else p
            for p, q in zip(parts, unclear, strict=True)
        )
        name = cls(" / ".join(shown))
        name.parts = parts
        return name


def cross_columns(columns: Sequence[Categorical], spelled: Callable[[Label], str]) -> Categorical:
    """A label for each combination that occurs."""
    if len(columns) == 1:
        return columns[0]
    codes = np.zeros(len(columns[0].codes), np.intp)
    for column in columns:
        keys = codes * len(column.labels) + column.codes
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    parts = ([spelled(c.labels[code]) for code in c.codes[firsts].tolist()] for c in columns)
    return Categorical(tuple(map(GroupKey.of, zip(*parts, strict=True))), codes).renamed(
        lambda name: name
    )
