"""A table from Python's own lists: a dict of columns, or a list of rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import format_option
from fourfold.sources.arrays.values import as_items
from fourfold.sources.tables.columns import refuse_unequal


def to_polars_frame(given: Mapping[Any, Any] | Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    if not isinstance(given, Mapping):
        keys = dict.fromkeys(key for record in given for key in record)
        given = {key: [record.get(key) for record in given] for key in keys}
    columns = {str(name): as_items(values, str(name)) for name, values in given.items()}
    refuse_unequal({name: len(values) for name, values in columns.items()}, format_option("data"))
    return pl.DataFrame([_series(name, values) for name, values in columns.items()])


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {np.float32}:
        return pl.Series(name, values, pl.Float32)
    if kinds in ({str}, {bool}, {float}):
        return pl.Series(name, values)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
