"""Reading of one table's columns as `Rows`."""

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
from fourfold.sources.source import CLASS_ROLE_PREFIX, RolesByFilter, has_class_scores
from fourfold.sources.tables.cells import (
    Locate,
    read_counts,
    read_hits,
    read_labels,
    read_scores,
    read_weights,
    to_categorical,
)
from fourfold.sources.tables.cluster_keys import DOMAIN, combine_cluster_columns
from fourfold.sources.tables.columns import ColumnRoles
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import COUNT_COLUMN, ColumnHints, LazyTable
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import (
    DOMAIN_ROLE,
    RUN_ROLES,
    Categorical,
    Floats,
    Ints,
    Rows,
    cross_columns,
)

_BATCH = 50_000


def _as_text(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.List | pl.Array):  # a list of rules
        return cells.cast(pl.List(pl.String)).list.join(" ")
    return cells.cast(pl.String)


def _drop_zero_counts(rows: dict[str, Rows]) -> dict[str, Rows]:
    counts = next(iter(rows.values())).counts
    if counts is None or counts.all():
        return rows
    return {name: filter_rows.take(counts > 0) for name, filter_rows in rows.items()}


@dataclass(frozen=True)
class TablePart:
    """A table together with the roles of its columns."""

    table: LazyTable
    columns: ColumnRoles

    def _alias(self, column: str) -> str:
        return f"c{self.table.header.positions[column]}"

    def aliases(self, wanted: RolesByFilter, more: Sequence[str] = ()) -> dict[str, str]:
        """Map an alias to each column to read. Aliases are safe in every query engine."""
        columns = self.columns
        used = [
            columns.truth,
            *as_list(columns.count),
            *as_list(columns.weight),
            *columns.slices.values(),
            *more,
        ]
        used += [column for _, column in self._iter_role_columns(wanted)]
        return {self._alias(column): column for column in used}

    def _iter_role_columns(self, wanted: RolesByFilter) -> Iterator[tuple[str, str]]:
        """Yield each wanted role with its column, skipping "forced" if this table lacks it."""
        for name, roles in wanted.items():
            available = (role for role in roles if role != "forced" or self.forced_column(name))
            yield from ((role, self.column(name, role)) for role in available)

    def _make_hints(self, wanted: RolesByFilter) -> ColumnHints:
        """Return hints for storing columns compactly. A column with two uses gets no hint."""
        columns = self.columns
        uses = [("truth", columns.truth), ("count", columns.count), ("weight", columns.weight)]
        uses += (("day" if r in columns.periods else r, c) for r, c in columns.slices.items())
        uses += self._iter_role_columns(wanted)

        def used_only_as(*roles: str) -> set[str]:
            others = {column for role, column in uses if not role.startswith(roles)}
            return {self._alias(column) for _, column in uses if column and column not in others}

        return ColumnHints(
            labels=used_only_as(
                "truth", "verdict", "group", "stratum", DOMAIN.role, DOMAIN_ROLE, *RUN_ROLES
            ),
            days=used_only_as("day"),
            scores=used_only_as("score", CLASS_ROLE_PREFIX),
            rounding=None if has_class_scores(role for role, _ in uses) else columns.rounding,
        )

    def rows(self, requests: Sequence[RolesByFilter]) -> Iterator[dict[str, Rows]]:
        """Yield the rows for each request, from one pass over the table.

        The filters within one request are aligned row by row.
        """
        all_wanted = {name: roles for wanted in requests for name, roles in wanted.items()}
        subsets = [list(self.aliases(wanted)) for wanted in requests]
        frames = self.table.count_distinct(
            self.aliases(all_wanted), subsets, self._make_hints(all_wanted)
        )
        for wanted in requests:
            yield _drop_zero_counts(self.read(frames.pop(0), wanted))

    def cells(self, frame: pl.DataFrame, column: str) -> pl.Series:
        return frame[self._alias(column)]

    def _locator(self, column: str) -> Locate:
        return partial(self.table.locate, column)

    def _read_labels(self, frame: pl.DataFrame, column: str) -> Categorical:
        return read_labels(self.cells(frame, column), self._locator(column))

    def _read_scores(self, frame: pl.DataFrame, column: str) -> Floats:
        cells = self.cells(frame, column)
        return read_scores(cells, self.table.decimal_comma, self._locator(column))

    def _read_counts(self, frame: pl.DataFrame) -> Ints | None:
        """Return how many messages each row stands for, or None if each stands for one."""
        merged = frame[COUNT_COLUMN].to_numpy() if COUNT_COLUMN in frame else None
        column = self.columns.count
        if not column:
            return merged
        stated = read_counts(self.cells(frame, column), self._locator(column))
        if merged is None:
            return check_count_total(stated, self.table.name)
        check_count_total(stated * merged.astype(float), self.table.name)  # Integers may overflow.
        return np.asarray(stated * merged)

    def _read_shared_labels(self, frame: pl.DataFrame) -> dict[str, Categorical]:
        """Return the label columns that all filters share, such as the truth and the groups."""
        columns = self.columns
        by_role = {"truth": columns.truth, **columns.slices}
        shared = {role: self._read_labels(frame, column) for role, column in by_role.items()}
        for role, period in columns.periods.items():
            dates, place = shared[role], self._locator(columns.slices[role])
            periods = map_to_periods(dates.labels, period, columns.date_order, place)
            shared[role] = dates.renamed(periods.__getitem__)
        shared = combine_cluster_columns(shared, columns.cluster_keys)
        if columns.groups:
            shared["group"] = cross_columns(
                [shared.pop(role) for role in columns.groups], normalize_label
            )
        if "stratum" in shared:
            shared["stratum"] = cross_columns(
                list(map(shared.pop, columns.strata)), normalize_label
            )
            where = self._locator(columns.slices["stratum"])
            refuse_no_stratum(shared["stratum"], shared["truth"], lambda label, _: where(label))
        return shared

    def read(self, frame: pl.DataFrame, wanted: RolesByFilter) -> dict[str, Rows]:
        """Convert a frame of aliased columns to each filter's `Rows`, keeping the row order."""
        columns = self.columns
        counts, shared = self._read_counts(frame), self._read_shared_labels(frame)
        weight = None
        if columns.weight:
            cells = self.cells(frame, columns.weight)
            weight = read_weights(
                cells, shared["truth"], self.table.decimal_comma, self._locator(columns.weight)
            )
        rows = {}
        for name, roles in wanted.items():
            role_columns, labels, score = columns.filters[name], dict(shared), None
            if "verdict" in roles:
                labels["verdict"] = self._read_labels(frame, role_columns["verdict"])
                self._refuse_header_row(labels, role_columns["verdict"])
            if "forced" in roles:
                labels["forced"] = self._read_forced(frame, name)
            if "score" in roles:
                score = self._read_scores(frame, role_columns["score"])
                score = columns.rounding.apply(score, np.where) if columns.rounding else score
            wide, hits = self._read_class_scores(frame, role_columns, roles), None
            if "rules" in roles:
                hits = read_hits(_as_text(self.cells(frame, self.column(name, "rules"))))
            rows[name] = Rows(labels, score, counts, weight, wide, hits)
        return rows

    def _read_forced(self, frame: pl.DataFrame, name: str) -> Categorical:
        if column := self.forced_column(name):
            return to_categorical(self.cells(frame, column))
        return Categorical((None,), np.zeros(len(frame), np.int8))

    def _read_class_scores(
        self, frame: pl.DataFrame, role_columns: Mapping[str, str], roles: Sequence[str]
    ) -> dict[str, ClassMatrix]:
        columns = {
            r.removeprefix(CLASS_ROLE_PREFIX): role_columns[r]
            for r in roles
            if r.startswith(CLASS_ROLE_PREFIX)
        }
        if not columns:
            return {}
        names = list(columns.values())
        scores = np.column_stack([self._read_scores(frame, name) for name in names])
        refuse_partly_scored(scores, lambda _, column: self.table.locate(names[column], None))
        return {"score": ClassMatrix(tuple(columns), scores)}

    def _refuse_header_row(self, labels: Mapping[str, Categorical], verdict: str) -> None:
        """Raise if a row is a second, different header, as in concatenated files."""
        titles = {normalize_name(self.columns.truth), normalize_name(verdict)}
        truths, verdicts = labels["truth"], labels["verdict"]
        if len(titles) < 2 or max(len(truths.labels), len(verdicts.labels)) > MOST_CLASSES:
            return
        for code, label in enumerate(truths.labels):
            if normalize_name(label) in titles:
                row_verdicts = verdicts.take(truths.codes == code).used()
                if titles - {normalize_name(label)} <= set(map(normalize_name, row_verdicts)):
                    raise InputError(
                        "this row is another header, which differs from the first",
                        "Give the files one by one, and do not join them first.",
                        self.table.locate(self.columns.truth, label),
                    )

    def column(self, name: str, role: str) -> str:
        """Return the column that holds a role for the filter `name`."""
        if role == "truth":
            return self.columns.truth
        if role == "forced":
            return str(self.forced_column(name))
        if role != "rules":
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
        """Yield the rows in order and in batches, with the `described` columns as text."""
        kept = {role: name for role, name in self.columns.slices.items() if role in slices}
        bare = TablePart(self.table, replace(self.columns, slices=kept, periods={}))
        query = self.table.lazy(bare.aliases(wanted, list(described.values())))
        start = 1
        with self.table.convert_errors(), show_progress("Reading rows"):
            for frame in query.collect_batches(chunk_size=_BATCH, engine="streaming"):
                metadata = {
                    n: _as_text(self.cells(frame, c)).alias(n) for n, c in described.items()
                }
                number = pl.format("row {}", pl.int_range(start, start + len(frame)))
                ids = pl.coalesce(pl.lit(metadata.pop("id", None), pl.String), number).alias("id")
                yield pl.select(ids, *metadata.values()), bare.read(frame, wanted)
                start += len(frame)
