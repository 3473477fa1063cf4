"""Confusion matrices in memory, as arrays, frames or mappings, turned into rows of cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fourfold.errors import InputError, format_option
from fourfold.sources.arrays.values import as_items, move_to_cpu
from fourfold.sources.tables.text.records import as_cell

PLACE = "the matrix"
_Cells = list[list[Any]]


def _tabulate_pairs(counts: Mapping[Any, Any]) -> _Cells:
    down, across = (list(dict.fromkeys(side)) for side in zip(*counts, strict=True))
    rows = ([row, *(counts.get((row, column), 0) for column in across)] for row in down)
    return [["", *across], *rows]


def _tabulate_mapping(given: Mapping[Any, Any]) -> _Cells:
    """Read counts by row and then column, counts by pair, or a list of counts for each column."""
    if {str(key).lower() for key in given} >= {"tp", "fp", "fn"}:
        cause = "these are the four counts by name"
        raise InputError(cause, "Give them to from_counts, or as --tp, --fp, --fn and --tn.", PLACE)
    if all(isinstance(row, Mapping) and row for row in given.values()):
        given = {(down, across): n for down, row in given.items() for across, n in row.items()}
    if all(isinstance(key, tuple) and len(key) == 2 for key in given):
        return _tabulate_pairs(given)
    columns = [[name, *as_items(cells, PLACE)] for name, cells in given.items()]
    if len(set(map(len, columns))) > 1:
        raise InputError("the columns differ in length", "Write 0 for none.", PLACE)
    return list(map(list, zip(*columns, strict=True)))


def _tabulate_frame(frame: Any) -> _Cells:
    """Read a pandas frame with its index, unless that only numbers the rows of named classes."""
    columns, rows = list(frame.columns), frame.to_numpy(object).tolist()
    index = list(frame.index)
    if index == list(range(len(rows))) and not frame.index.name and isinstance(columns[0], str):
        return [columns, *rows]
    corner = f"{frame.index.name or ''} \\ {frame.columns.name or ''}"
    return [[corner, *columns], *([name, *row] for name, row in zip(index, rows, strict=True))]


def _tabulate(given: Any) -> _Cells:
    if isinstance(given, Mapping):
        return _tabulate_mapping(given) if given else []
    if hasattr(given, "iloc") and hasattr(given, "columns"):
        return _tabulate_frame(given) if given.size else []
    if hasattr(given, "get_columns"):
        return _tabulate({column.name: column for column in given.get_columns()})
    if hasattr(given, "__array__"):
        given = np.asarray(move_to_cpu(given)).tolist()
    if isinstance(given, list | tuple) and all(hasattr(row, "__len__") for row in given):
        return [as_items(row, PLACE) for row in given]
    remedy = "Give a file, or counts in two dimensions: an array, a frame or a dict of dicts."
    raise InputError("this is no confusion matrix", remedy, format_option("matrix"))


def read_held_matrix(given: Any) -> list[list[str]]:
    """Return a matrix's rows as text, under any names that it has for its classes."""
    return [list(map(as_cell, row)) for row in _tabulate(given)]
