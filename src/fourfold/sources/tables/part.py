"""One table, with the columns that were found in it, read as rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fourfold.errors import InputError, quote
from fourfold.labels.classes import MOST_CLASSES
from fourfold.labels.vocabulary import normalize_label
from fourfold.options.parsers import as_list
from fourfold.sources.dates import map_to_periods
from fourfold.sources.numbers import check_count_total, refuse_no_stratum, refuse_partly_scored
from fourfold.sources.progress import show_progress
from fourfold.sources.source import OF_CLASS, RolesByFilter, has_class_scores
from fourfold.sources.tables.cells import (
    read_counts,
    read_hits,
    read_labels,
    read_scores,
    read_weights,
    to_categorical,
)
from fourfold.sources.tables.columns import ColumnRoles
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import ROWS, ColumnHints, LazyTable
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Categorical, Rows, cross_columns

_BATCH = 50_000


def _text(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.List | pl.Array):  # of rules
        return cells.cast(pl.List(pl.String)).list.join(" ")
    return cells.cast(pl.String)


def _without_empty(rows: dict[str, Rows]) -> dict[str, Rows]:
    counts = next(iter(rows.values())).counts
    if counts is None or counts.all():
        return rows
    return {name: own.take(counts > 0) for name, own in rows.items()}


@dataclass(frozen=True)
class TablePart:
    table: LazyTable
    columns: ColumnRoles

    def _alias(self, column: str) -> str:
        return f"c{self.table.header.positions[column]}"

    def aliases(self, wanted: RolesByFilter, more: Sequence[str] = ()) -> dict[str, str]:
        """The columns to read, each under a name that no engine can take for anything else."""
        columns = self.columns
        used = [
            columns.truth,
            *as_list(columns.count),
            *as_list(columns.weight),
            *columns.slices.values(),
            *more,
        ]
        used += [column for _, column in self._uses(wanted)]
        return {self._alias(column): column for column in used}

    def _uses(self, wanted: RolesByFilter) -> Iterator[tuple[str, str]]:
        """Yield each role with its column. Not each of several tables has forced verdicts."""
        for name, roles in wanted.items():
            own = (role for role in roles if role != "forced" or self.forced_column(name))
            yield from ((role, self.column(name, role)) for role in own)

    def _kinds(self, wanted: RolesByFilter) -> ColumnHints:
        """A column that has two uses is kept as it is."""
        columns = self.columns
        uses = [("truth", columns.truth), ("count", columns.count), ("weight", columns.weight)]
        uses += (("day" if r in columns.periods else r, c) for r, c in columns.slices.items())
        uses += self._uses(wanted)

        def used_only_as(*roles: str) -> set[str]:
            others = {column for role, column in uses if not role.startswith(roles)}
            return {self._alias(column) for _, column in uses if column and column not in others}

        return ColumnHints(
            labels=used_only_as("truth", "verdict", "group", "stratum"),
            days=used_only_as("day"),
            scores=used_only_as("score", OF_CLASS),
            rounding=None if has_class_scores(role for role, _ in uses) else columns.rounding,
        )

    def rows(self, each: Sequence[RolesByFilter]) -> Iterator[dict[str, Rows]]:
        """From one reading. Filters that are wanted together are aligned row by row."""
        every = {name: roles for wanted in each for name, roles in wanted.items()}
        subsets = [list(self.aliases(wanted)) for wanted in each]
        frames = self.table.counted(self.aliases(every), subsets, self._kinds(every))
        for wanted in each:
            yield _without_empty(self.read(frames.pop(0), wanted))

    def cells(self, frame: pl.DataFrame, column: str) -> pl.Series:
        return frame[self._alias(column)]

    def read(self, frame: pl.DataFrame, wanted: RolesByFilter) -> dict[str, Rows]:
        """Rows for a frame of aliased columns, one for one."""
        columns = self.columns

        def locate(column: str) -> partial[str]:
            return partial(self.table.locate, column)

        def labels_of(column: str) -> Categorical:
            return read_labels(self.cells(frame, column), locate(column))

        counts = frame[ROWS].to_numpy() if ROWS in frame else None
        if columns.count:
            each = read_counts(self.cells(frame, columns.count), locate(columns.count))
            check_count_total(
                each * (1.0 if counts is None else counts.astype(float)), self.table.name
            )
            counts = each if counts is None else each * counts
        shared = {
            role: labels_of(c) for role, c in {"truth": columns.truth, **columns.slices}.items()
        }
        for role, period in columns.periods.items():
            dates, place = shared[role], locate(columns.slices[role])
            periods = map_to_periods(dates.labels, period, columns.date_order, place)
            shared[role] = dates.renamed(periods.__getitem__)
        if columns.groups:
            shared["group"] = cross_columns(
                [shared.pop(role) for role in columns.groups], normalize_label
            )
        if "stratum" in shared:
            where = locate(columns.slices["stratum"])
            refuse_no_stratum(shared["stratum"], shared["truth"], lambda label, _: where(label))
        weight = None
        if columns.weight:
            cells = self.cells(frame, columns.weight)
            weight = read_weights(
                cells, shared["truth"], self.table.decimal_comma, locate(columns.weight)
            )
        rows = {}
        for name, roles in wanted.items():
            own, labels, score = columns.filters[name], dict(shared), None
            if "verdict" in roles:
                labels["verdict"] = labels_of(own["verdict"])
                self._refuse_header_row(labels, own["verdict"])
            labels |= self._forced(frame, name) if "forced" in roles else {}
            if "score" in roles:
                cells = self.cells(frame, own["score"])
                score = read_scores(cells, self.table.decimal_comma, locate(own["score"]))
                score = columns.rounding.apply(score, np.where) if columns.rounding else score
            wide, hits = self._class_scores(frame, own, roles), None
            if "rules" in roles:
                hits = read_hits(_text(self.cells(frame, self.column(name, "rules"))))
            rows[name] = Rows(labels, score, counts, weight, wide, hits)
        return rows

    def _forced(self, frame: pl.DataFrame, name: str) -> dict[str, Categorical]:
        if column := self.forced_column(name):
            return {"forced": to_categorical(self.cells(frame, column))}
        return {"forced": Categorical((None,), np.zeros(len(frame), np.int8))}

    def _class_scores(
        self, frame: pl.DataFrame, own: Mapping[str, str], roles: Sequence[str]
    ) -> dict[str, ClassMatrix]:
        columns = {r.removeprefix(OF_CLASS): own[r] for r in roles if r.startswith(OF_CLASS)}
        if not columns:
            return {}
        table, names = self.table, list(columns.values())
        scores = np.column_stack(
            [
                read_scores(self.cells(frame, n), table.decimal_comma, partial(table.locate, n))
                for n in names
            ]
        )
        refuse_partly_scored(scores, lambda _, column: table.locate(names[column], None))
        return {"score": ClassMatrix(tuple(columns), scores)}

    def _refuse_header_row(self, labels: Mapping[str, Categorical], verdict: str) -> None:
        """Files that were joined end to end, and whose headers are not quite alike."""
        titles = {normalize_name(self.columns.truth), normalize_name(verdict)}
        truths, verdicts = labels["truth"], labels["verdict"]
        if len(titles) < 2 or max(len(truths.labels), len(verdicts.labels)) > MOST_CLASSES:
            return
        for code, label in enumerate(truths.labels):
            if normalize_name(label) in titles:
                beside = verdicts.take(truths.codes == code).used()
                if titles - {normalize_name(label)} <= set(map(normalize_name, beside)):
                    raise InputError(
                        "this row is another header, which differs from the first",
                        "Give the files one by one, and do not join them first.",
                        self.table.locate(self.columns.truth, label),
                    )

    def column(self, name: str, role: str) -> str:
        if role == "forced":
            return str(self.forced_column(name))
        if role != "rules":
            if role == "truth":
                return self.columns.truth
            return self.columns.filters[name][role]
        if column := self.rules_column(name):
            return column
        cause = f"unlike the other tables, this one has no rules of {quote(name)}"
        raise InputError(cause, "Add that column, or leave the table out.", self.table.name)

    def rules_column(self, name: str) -> str | None:
        bare = ["rules"] if len(self.columns.filters) == 1 else []
        return self.table.header.find(f"{name}_rules", *bare)

    def forced_column(self, name: str) -> str | None:
        return self.table.header.find(f"{name}_forced")

    def batches(
        self, wanted: RolesByFilter, described: Mapping[str, str], slices: Collection[str] = ()
    ) -> Iterator[tuple[pl.DataFrame, dict[str, Rows]]]:
        """The rows in their order, a batch at a time, beside some other columns as text."""
        kept = {role: name for role, name in self.columns.slices.items() if role in slices}
        bare = TablePart(self.table, replace(self.columns, slices=kept, periods={}))
        query = self.table.lazy(bare.aliases(wanted, list(described.values())))
        start = 1
        with self.table.reading(), show_progress("Reading rows"):
            for frame in query.collect_batches(chunk_size=_BATCH, engine="streaming"):
                about = {n: _text(self.cells(frame, c)).alias(n) for n, c in described.items()}
                number = pl.format("row {}", pl.int_range(start, start + len(frame)))
                known = pl.coalesce(pl.lit(about.pop("id", None), pl.String), number).alias("id")
                yield pl.select(known, *about.values()), bare.read(frame, wanted)
                start += len(frame)
