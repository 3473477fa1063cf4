"""Concatenation of tables into one source."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from fourfold.errors import InputError, format_list
from fourfold.options import capabilities
from fourfold.options.capabilities import Capabilities
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import (
    ROW_CAPABILITIES,
    STRATUM_COLUMN,
    UNREADABLE_COLUMN,
    WEIGHT_COLUMN,
    ExtraColumns,
    GroupColumn,
    Provenance,
    Renaming,
    RolesByFilter,
    Source,
)
from fourfold.sources.tables.cells import read_stated_points
from fourfold.sources.tables.joining import DESCRIBING
from fourfold.sources.tables.names import (
    KEY_NAMES,
    TRACED_NAMES,
    detect_fallback_role,
    detect_role,
    normalize_name,
)
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.twins import ID
from fourfold.stats.designs.review import ReviewDesign
from fourfold.tally.rows import ITEM_ROLE, RUN_ROLES, VOTES_ROLE, Label, Rows
from fourfold.tally.tally import sum_pairwise

_GIVEAWAYS = ("rules", "action", "problem", "seconds", "version", "filed", "forced")
_OF_NO_USE_TO_PEOPLE = ("sender_hash", UNREADABLE_COLUMN)


class TableSource(Source):
    """A source made of one or more tables with matching columns, stacked vertically."""

    def __init__(
        self,
        parts: Sequence[TablePart],
        provenance: Provenance,
        available: Capabilities,
    ) -> None:
        self.parts, self.provenance = parts, provenance
        self.reviews: Mapping[str, ReviewDesign] = {}  # by the filter that they were drawn for
        first = parts[0]
        self.available = available | ROW_CAPABILITIES | {capabilities.COLUMNS, capabilities.TABLES}
        groups, periods = first.columns.groups, first.columns.periods
        if periods:
            self.available |= {capabilities.DATES}
        self.by_period = [role in periods for role in groups]
        self.group_columns = [
            GroupColumn(
                periods.get(role) or normalize_name(first.table.title(first.columns.slices[role])),
                first.table.list_categories(first.columns.slices[role]),
            )
            for role in groups
        ]
        self.cluster_noun = next(filter(None, (p.columns.cluster_noun for p in parts)), None)
        self.filters = _get_roles(first)
        self.has_own_strata = (
            "stratum" in _get_design(first) and first.columns.weight != WEIGHT_COLUMN
        )
        for part in parts[1:]:
            if _get_roles(part) != self.filters or _get_design(part) != _get_design(first):
                raise InputError(
                    f"its columns ({format_list(part.columns.taken)}) do not match those of "
                    f"{first.table.name} ({format_list(first.columns.taken)})",
                    "Several files are read as one table, end to end. For files of different "
                    'filters on the same messages, use "fourfold compare", with one in each.',
                    part.table.name,
                )
        local = [part for part in parts if part.table.is_local]
        self.with_rules = [n for n in self.filters if any(p.rules_column(n) for p in local)]
        self.with_forced = [n for n in self.filters if any(p.forced_column(n) for p in parts)]
        if self.with_rules:
            self.available |= {capabilities.RULE_HITS}

    def mark_as_review_sample(self, plan: ReadPlan) -> None:
        self.is_review_sample = True
        self.available -= {capabilities.PLAIN_ROWS, capabilities.PERIODS}
        if not plan.predicts_new_mail:
            self.available -= {capabilities.CLUSTERABLE}

    def find_review_design(self, name: str) -> ReviewDesign | None:
        return self.reviews.get(name)

    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        return self._stack([next(part.rows([wanted])) for part in self.parts])

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        readings = [part.rows([{name: wanted[name]} for name in wanted]) for part in self.parts]
        for name in wanted:
            yield name, self._stack([next(reading) for reading in readings])[name]

    def _stack(self, by_part: Sequence[dict[str, Rows]]) -> dict[str, Rows]:
        if any(part.columns.has_clusters for part in self.parts):
            by_part = [
                {name: filter_rows.with_clusters() for name, filter_rows in rows.items()}
                for rows in by_part
            ]
        return {name: sum_pairwise([rows[name] for rows in by_part]) for name in by_part[0]}

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple[pl.DataFrame, dict[str, Rows]]]:
        # Rule hits are weighted, and without a column of weights the strata give those.
        has_design = beside in (ExtraColumns.RULES, ExtraColumns.IDENTITY)
        for part in self.parts:
            slices = [*part.columns.strata, VOTES_ROLE] if has_design else []
            yield from part.batches(wanted, _select_extra_columns(part, wanted, beside), slices)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        cells = (part.table.lazy({"rules": part.column(name, "rules")}) for part in self.parts)
        texts = [frame.select(pl.col(pl.String)) for frame in cells]  # a list has no points
        return read_stated_points(pl.concat(texts, how="diagonal"))

    def table(self, rename: Renaming | None = None) -> pl.LazyFrame:
        frames = (_to_results_table(part, rename) for part in self.parts)
        return pl.concat(frames, how="diagonal_relaxed")

    def locate(self, name: str, role: str, label: Label) -> str:
        part = self.parts[0]
        if len(self.parts) > 1:
            wanted = {name: ["verdict"] if role == "verdict" else []}
            part = next(
                p for p in self.parts if label in next(p.rows([wanted]))[name].labels[role].used()
            )
        return part.table.locate(part.column(name, role), label)


def _to_results_table(part: TablePart, rename: Renaming | None) -> pl.LazyFrame:
    """Return the table with standard names and decimal points, to be read with no options."""
    columns, names = part.columns, part.table.header.names
    role_by_column = {
        column: role for roles in columns.filters.values() for role, column in roles.items()
    }
    new_names = {column: role for column, role in role_by_column.items() if not detect_role(column)}
    new_names |= {columns.truth: "truth"} | ({columns.count: "count"} if columns.count else {})
    kept = (
        name
        for name in names
        if name in new_names or normalize_name(name) not in new_names.values()
    )
    rows = part.table.lazy({new_names.get(name, name): name for name in kept})
    for column, role in (role_by_column | {columns.truth: "truth"}).items():
        cell = pl.nth(rows.collect_schema().names().index(new_names.get(column, column)))
        if role == "score" and part.table.decimal_comma:
            rows = rows.with_columns(
                cell.cast(pl.String).str.replace(r"^([^.,]*),([^.,]*)$", "$1.$2")
            )
        elif role != "score" and rename:
            labels = part.table.distinct({"label": column})["label"].cast(pl.String).to_list()
            rows = rows.with_columns(cell.cast(pl.String).replace(dict(rename(labels))))
    return rows


def _get_design(part: TablePart) -> set[str]:
    """Return the part's design columns, which all parts must have alike."""
    roles = part.columns.slices.keys() & {"stratum", VOTES_ROLE, ITEM_ROLE, *RUN_ROLES}
    return roles | {"weight"} if part.columns.weight else roles


def _get_roles(part: TablePart) -> dict[str, list[str]]:
    return {name: sorted(roles) for name, roles in part.columns.filters.items()}


def _select_extra_columns(
    part: TablePart, wanted: RolesByFilter, beside: ExtraColumns
) -> dict[str, str]:
    """Map output names to the table's columns for the extra data that `beside` selects."""
    header = part.table.header
    if beside == ExtraColumns.ALL:
        return {column: column for column in header.names}
    if beside == ExtraColumns.TRACE:
        if part.columns.count:
            cause = "rows with a count stand for many messages, and cannot be told apart"
            raise InputError(cause, "Give a row for each message.", part.table.name)
        columns = {
            name: next(filter(None, map(header.find, aliases)), None)
            for name, aliases in TRACED_NAMES.items()
        }
        columns |= {f"{name}_rules": part.rules_column(name) for name in wanted}
        columns |= {f"{name}_forced": part.forced_column(name) for name in wanted}
        return {name: column for name, column in columns.items() if column}
    if beside in (ExtraColumns.RULES, ExtraColumns.IDENTITY):
        columns = {f"{name}_rules": part.rules_column(name) for name in wanted}
        if beside == ExtraColumns.IDENTITY:
            key = part.columns.slices.get(ITEM_ROLE) or header.find(*KEY_NAMES)
            columns |= {ID: key} | {n: header.find(n) for n in DESCRIBING}
        return {name: column for name, column in columns.items() if column}
    if part.columns.count or part.columns.weight:
        cause = "rows with a count or a weight stand for many messages, so they cannot be reviewed"
        raise InputError(cause, "Give a row for each message.", part.table.name)
    if beside == ExtraColumns.HINT:
        hints = {"hint": STRATUM_COLUMN, "unreadable": UNREADABLE_COLUMN}
        return {name: column for name, column in hints.items() if column in header.names}
    return {
        ID if normalize_name(column) == ID else column: column
        for column in header.names
        if column.strip()
        and column not in (*part.columns.taken, STRATUM_COLUMN, *_OF_NO_USE_TO_PEOPLE)
        if not detect_role(column) and detect_fallback_role(column) not in ("verdict", "score")
        if not normalize_name(column).endswith(_GIVEAWAYS)
    }
