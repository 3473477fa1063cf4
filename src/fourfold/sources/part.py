"""One table, with the columns that were found in it, read as rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from fourfold.sources.arrays import checked_total
from fourfold.sources.cells import read_counts, read_labels, read_scores
from fourfold.sources.columns import Columns
from fourfold.sources.options import several
from fourfold.sources.table import ROWS, Table
from fourfold.tally.rows import Rows


@dataclass(frozen=True)
class Part:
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
