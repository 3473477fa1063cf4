"""Tables, end to end, as a source of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from os import PathLike

import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.sources.arrays import checked_total
from fourfold.sources.cells import read_counts, read_labels, read_scores
from fourfold.sources.columns import Columns, find_columns
from fourfold.sources.files import File
from fourfold.sources.options import Request, several
from fourfold.sources.source import Origin, Source
from fourfold.sources.table import ROWS, Table
from fourfold.tally.rows import Label, Rows


@dataclass(frozen=True)
class Part:
    """One table, with the columns that were found in it."""

    table: Table
    columns: Columns

    def rows(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, Rows]:
        own = {name: {r: self.columns.filters[name][r] for r in wanted[name]} for name in wanted}
        used = [self.columns.truth, *several(self.columns.count)]
        used += [column for roles in own.values() for column in roles.values()]
        alias = {column: f"c{index}" for index, column in enumerate(dict.fromkeys(used))}
        frame = self.table.distinct({new: old for old, new in alias.items()})

        def cells(column: str) -> pl.Series:
            return frame[alias[column]]

        def locate(column: str) -> partial[str]:
            return partial(self.table.locate, column)

        counts = frame[ROWS].to_numpy()
        if count := self.columns.count:
            each = read_counts(cells(count), locate(count))
            checked_total(each * counts.astype(float), self.table.name)
            counts = each * counts
        truth = read_labels(cells(self.columns.truth), locate(self.columns.truth))
        rows = {}
        for name, roles in own.items():
            labels, score = {"truth": truth}, None
            if column := roles.get("verdict"):
                labels["verdict"] = read_labels(cells(column), locate(column))
            if column := roles.get("score"):
                score = read_scores(cells(column), self.table.decimal_comma, locate(column))
            rows[name] = Rows(labels, score, counts)
        return rows if counts.all() else {name: r.take(counts > 0) for name, r in rows.items()}

    def column(self, name: str, role: str) -> str:
        return self.columns.truth if role == "truth" else self.columns.filters[name][role]


class TableSource(Source):
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        first = parts[0]
        self.filters = _roles(first)
        for part in parts[1:]:
            if _roles(part) != self.filters:
                raise InputError(
                    f"its columns ({listed(part.columns.taken)}) do not match those of "
                    f"{first.table.name} ({listed(first.columns.taken)})",
                    "Several files are read as one table, end to end. For files of different "
                    'filters on the same messages, use "fourfold compare".',
                    part.table.name,
                )
        names = ", ".join(part.table.name for part in parts)
        paths = tuple(path for part in parts for path in part.table.paths)
        self.origin = Origin(f"{names}; {_describe(first)}", paths)

    def rows(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, Rows]:
        each = [part.rows(wanted) for part in self.parts]
        return {name: reduce(add, (rows[name] for rows in each)) for name in wanted}

    def locate(self, name: str, role: str, label: Label) -> str:
        part = self.parts[0]
        if len(self.parts) > 1:
            wanted = {name: ["verdict"] if role == "verdict" else []}
            part = next(p for p in self.parts if label in p.rows(wanted)[name].labels[role].used())
        return part.table.locate(part.column(name, role), label)


def _roles(part: Part) -> dict[str, list[str]]:
    return {name: sorted(roles) for name, roles in part.columns.filters.items()}


def _describe(part: Part) -> str:
    columns = part.columns
    taken = {"truth": [columns.truth], "count": several(columns.count)}
    for role in ("verdict", "score"):
        taken[role] = [roles[role] for roles in columns.filters.values() if role in roles]
    return "; ".join(
        f"{role} from {', '.join(quoted(name.strip()) for name in taken[role])}"
        for role in ("truth", "verdict", "score", "count")
        if taken[role]
    )


def open_table(given: object, request: Request) -> Table:
    if isinstance(given, str | PathLike):
        return File(given).table(request)
    raise InputError(f"a {type(given).__name__} is not a table", "Give a file.", "--data")


def open_tables(request: Request) -> TableSource:
    data = request["data"]
    tables = [
        open_table(given, request) for given in (data if isinstance(data, list | tuple) else [data])
    ]
    if not tables:
        raise InputError("there is nothing to evaluate", "Name at least one file.")
    return TableSource([Part(table, find_columns(table.header, request)) for table in tables])
