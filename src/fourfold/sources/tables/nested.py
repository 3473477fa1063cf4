"""Fields that are nested in a row, and are named by a path such as "response.choices.0.text"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from fourfold.options.parsers import as_list
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.columns import MOST_COLUMNS
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable

Row = Mapping[Any, Any]
_DEEPEST, _SAMPLE_ROWS = 8, 50
_COLUMN_OPTIONS = (
    *("truth", "verdict", "score", "confidence", "count", "weight", "strata", "cluster"),
    *("replicate", "fold", "by", "id"),
)


def _split_path(path: str) -> list[str]:
    return re.sub(r"\[(-?\d+)]", r".\1", path).split(".")


def _follow(value: Any, steps: Sequence[str]) -> Any:
    if not steps:
        return value
    if isinstance(value, list | tuple) and re.fullmatch(r"-?[0-9]{1,9}", steps[0]):
        index = int(steps[0])
        return _follow(value[index], steps[1:]) if -len(value) <= index < len(value) else None
    if isinstance(value, Mapping):
        for length in range(1, len(steps) + 1):  # A key may itself hold a dot.
            if (key := ".".join(steps[:length])) in value:
                return _follow(value[key], steps[length:])
    return None


def get_field(row: Row, path: str) -> Any:
    """Return the value under a key or at the end of a path, or None."""
    return row[path] if path in row else _follow(row, _split_path(path))


def _iter_paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if depth < _DEEPEST and isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _iter_paths(inner, f"{path}.{key}" if depth else str(key), depth + 1)
    elif depth < _DEEPEST and isinstance(value, list) and value:
        yield from _iter_paths(value[0], f"{path}.0", depth + 1)
    else:
        yield path


def list_paths(rows: Sequence[Row]) -> list[str]:
    """Return the paths to the values in the first rows. A list's first item stands for all."""
    paths = (path for row in rows[:_SAMPLE_ROWS] for path in _iter_paths(row, "", 0))
    return list(dict.fromkeys(islice(paths, _SAMPLE_ROWS * MOST_COLUMNS)))


@dataclass(frozen=True)
class NamedFields:
    """The columns that the options name. A nested field becomes a column only if it is named."""

    names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    # Whether the user says what the verdicts are, by naming their column or by renaming them.
    defines_verdicts: bool = False

    @classmethod
    def from_plan(cls, plan: ReadPlan) -> "NamedFields":
        given = (name for option in _COLUMN_OPTIONS for name in as_list(getattr(plan, option)))
        names = (part for name in given if isinstance(name, str) for part in name.split("="))
        defines_verdicts = bool(plan.relabel or plan.class_scores) or plan.verdict is not None
        return cls(tuple(filter(None, names)), plan.class_scores, defines_verdicts)

    def find_in(self, rows: Sequence[Row]) -> list[str]:
        """Return the named keys and paths that lead to a value in some of the rows."""
        found = [n for n in self.names if any(get_field(row, n) is not None for row in rows)]
        respelled = set(map(normalize_name, set(self.names) - set(found)))
        prefixes = tuple(prefix.lower() for prefix in self.prefixes)
        if respelled or prefixes:
            found += (
                path
                for path in list_paths(rows)
                if normalize_name(path) in respelled or path.lower().startswith(prefixes)
            )
        return list(dict.fromkeys(found))


def _select_field(table: LazyTable, path: str) -> pl.Expr:
    column, *steps = _split_path(path)
    field = pl.nth(table.header.positions[column])
    for step in steps:
        if step.removeprefix("-").isdigit():
            field = field.list.get(int(step), null_on_oob=True)
        else:
            field = field.struct.field(step)
    return field.alias(path)


def add_struct_fields(table: LazyTable, named: NamedFields) -> LazyTable:
    """Return a typed table, such as Parquet, with the named fields of its structs and lists."""
    sought = (name for name in (*named.names, *named.prefixes) if not table.header.find(name))
    roots = {steps[0] for name in sought if len(steps := _split_path(name)) > 1}
    roots &= table.header.positions.keys()
    if not (roots and table.is_local):
        return table
    with table.convert_errors():
        rows = table.lazy({root: root for root in roots}).head(1000).collect().to_dicts()
    paths = [path for path in named.find_in(rows) if path not in table.header.positions]
    if not paths:
        return table
    extended = DerivedTable.add_columns(table, *(_select_field(table, path) for path in paths))
    extended.available = table.available
    return extended
