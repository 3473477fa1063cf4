"""Joining of per-filter tables, or pivoting of a long table, into one wide table by `id`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

import polars as pl

from fourfold.errors import InputError, Note, format_empty_option, format_list, format_option, quote
from fourfold.labels.classes import natural_sort_key
from fourfold.labels.conventions import Relabelling
from fourfold.labels.label_sets import split_cell
from fourfold.labels.vocabulary import IS_SPAM, MISSING, fold_label, to_vocabulary_word
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.columns import refuse_too_many
from fourfold.sources.tables.names import KEY_NAMES, MAIN_KEY_COLUMN
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.twins import COPY, ID, resolve_duplicate_ids
from fourfold.tally.rows import ITEM_ROLE

DESCRIBING = ("date", "sender_domain", "subject", "place")

_LINE, _OWN_KEY = "fourfold_line", "fourfold_own_key"


class _JoinedTable(LazyTable):
    """A joined table that locates errors in the tables that it was made from."""

    def __init__(
        self, frame: pl.DataFrame, origins: Mapping[str, list[tuple[LazyTable, str]]]
    ) -> None:
        tables = list(dict.fromkeys(table for places in origins.values() for table, _ in places))
        super().__init__(", ".join(table.name for table in tables), frame.lazy())
        self._origins = origins
        self.paths = tuple(path for table in tables for path in table.paths)
        self.decimal_comma = any(table.decimal_comma for table in tables)

    def list_categories(self, column: str) -> tuple[str, ...]:
        table, name = self._origins[column][0]
        return table.list_categories(name)

    def title(self, column: str) -> str:
        if not column.startswith("group"):
            return column
        table, name = self._origins[column][0]
        return table.title(name)

    def locate(self, column: str, value: object) -> str:
        origins = self._origins[column]
        table, name = next((h for h in origins if h[0].find_first_row(h[1], value)), origins[0])
        return table.locate(name, value)


def normalize_id(column: pl.Expr) -> pl.Expr:
    """Normalise ids for matching across files: 7.0 becomes 7, and angle brackets are dropped."""
    text = column.cast(pl.String).str.strip_chars().str.strip_prefix("<").str.strip_suffix(">")
    text = text.str.replace(r"^'([-=+@])", "$1")  # from a CSV that another program converted
    return text.str.replace(r"^(\d+)\.0$", "$1").replace("", None)


def stable_message_path(place: pl.Expr) -> pl.Expr:
    """Remove the parts of a Maildir path that change when the message is read."""
    return place.str.replace(r"/(?:cur|new)/([^/:]*)(?::[^/]*)?$", "/$1")


def find_id_column(table: LazyTable) -> str:
    if column := table.header.find(*KEY_NAMES):
        return column
    remedy = (
        f"Name the key with {format_option('id')}, or add one. To pair files by line, give "
        f"{format_empty_option('id')}. {table.header.inventory}"
    )
    raise InputError('there is no "id" column to match messages by', remedy, table.name)


def make_class_key(labels: pl.Series, plan: ReadPlan) -> pl.Series:
    """Return a key that is equal for labels of the same class, and null for missing labels."""
    used = labels.drop_nulls().unique().to_list()
    if separator := plan.multi_label:
        sets = ((cell, split_cell(cell, separator)) for cell in used)
        keys = {
            cell: str(sorted(set(map(fold_label, members))))
            for cell, members in sets
            if members is not None
        }
    else:
        renamed = Relabelling(plan.relabel).map_labels(used)
        words = {label: to_vocabulary_word(renamed.get(label, label)) for label in used}
        keys = {
            label: str(IS_SPAM.get(word, word))
            for label, word in words.items()
            if word not in MISSING
        }
    return labels.replace_strict(keys, default=None, return_dtype=pl.String)


def _collect_filter_rows(
    part: TablePart, extras: Mapping[str, str], name: str | None
) -> pl.DataFrame:
    """Collect one filter's rows. In a long table, `name` selects the filter."""
    [(filter_, roles)] = part.columns.filters.items()
    if part.columns.count:
        cause = "rows with a count stand for many messages, and cannot be matched by id"
        raise InputError(cause, "Give one wide table, or a row for each message.", part.table.name)
    optional = {"rules": part.rules_column(filter_), "forced": part.forced_column(filter_)}
    filter_columns = roles | {role: column for role, column in optional.items() if column}
    rows = part.table.lazy(
        {ID: find_id_column(part.table), "truth": part.columns.truth, **filter_columns, **extras}
    )
    if name is not None:
        is_its_row = pl.col("filter").cast(pl.String).str.strip_chars() == name
        rows = rows.filter(is_its_row).drop("filter")
    with part.table.convert_errors():
        return rows.with_columns(
            normalize_id(pl.col(ID)), pl.col("truth").cast(pl.String)
        ).collect()


def _find_metadata_columns(part: TablePart) -> dict[str, str]:
    """Return the columns that describe the message, and not a filter's result."""
    columns = {
        name: part.table.header.find(name) for name in (*DESCRIBING, "sender_hash", MAIN_KEY_COLUMN)
    }
    columns["weight"] = part.columns.weight
    return {name: column for name, column in columns.items() if column} | part.columns.slices


def _number_lines(part: TablePart) -> TablePart:
    numbered = DerivedTable.add_columns(part.table, pl.int_range(1, pl.len() + 1).alias(_LINE))
    key = part.table.header.find(*KEY_NAMES)
    renamed = {ID: _LINE} | ({_OWN_KEY: key} if key else {})
    slices = {role: _OWN_KEY if c == key else c for role, c in part.columns.slices.items()}
    columns = replace(part.columns, slices=slices)
    return TablePart(DerivedTable.rename_columns(numbered, renamed), columns)


def _refuse_misaligned(frames: Mapping[str, pl.DataFrame], plan: ReadPlan) -> None:
    """Raise unless the tables have the same truths, line for line."""
    remedy = f"Put the same items in the same order, or name their key with {format_option('id')}."
    (first, ours), *others = frames.items()
    for name, theirs in others:
        if len(ours) != len(theirs):
            cause = f"{quote(first)} has {len(ours):,} rows, and {quote(name)} {len(theirs):,}"
            raise InputError(cause, remedy)
        differ = make_class_key(ours["truth"], plan) != make_class_key(theirs["truth"], plan)
        if differ.any():
            row = differ.arg_true()[0] + 1
            cause = f"the truths of {quote(first)} and {quote(name)} differ in row {row:,}"
            raise InputError(cause, remedy)


def join_filter_tables(
    parts: Mapping[str, TablePart], plan: ReadPlan
) -> tuple[TablePart, list[Note]]:
    """Join one table per filter into a wide table, and return it with notes."""
    if is_by_line := plan.id == "":
        parts = {name: _number_lines(part) for name, part in parts.items()}
    frames = {
        name: _collect_filter_rows(part, _find_metadata_columns(part), None)
        for name, part in parts.items()
    }
    if is_by_line:
        _refuse_misaligned(frames, plan)
    return _join_on_id(frames, parts, plan)


def pivot_long_table(part: TablePart, column: str, plan: ReadPlan) -> tuple[TablePart, list[Note]]:
    """Pivot a long table, in which `column` names each row's filter, into a wide one."""
    cells = part.table.distinct({"filter": column})["filter"].cast(pl.String).str.strip_chars()
    if cells.is_null().any() or (cells == "").any():
        place = part.table.locate(column, None)
        raise InputError("this row names no filter", "Fill in the cell.", place)
    refuse_too_many(cells.n_unique(), part.table.name)
    first_seen = (
        part.table.lazy({"filter": column}).cast(pl.String).select(pl.all().str.strip_chars())
    )
    names = first_seen.unique(maintain_order=True).collect().to_series().to_list()
    kept = {**_find_metadata_columns(part), "filter": column}
    frames = {name: _collect_filter_rows(part, kept, name) for name in names}
    return _join_on_id(frames, dict.fromkeys(names, part), plan)


def _list_replicates(frame: pl.DataFrame) -> list[str]:
    if "replicate" not in frame:
        return []
    names = frame.select(normalize_id(pl.col("replicate"))).to_series().drop_nulls().unique()
    return sorted(names, key=natural_sort_key)


def _add_replicates_to_ids(frames: Mapping[str, pl.DataFrame]) -> Mapping[str, pl.DataFrame]:
    """Make each row's replicate part of its id. Those with other names are paired in order."""
    if not any("replicate" in frame for frame in frames.values()):
        return frames
    replicate = normalize_id(pl.col("replicate"))
    own = {name: _list_replicates(frame) for name, frame in frames.items()}
    if len(set(map(len, own.values()))) > 1:
        counts = ", ".join(f"{quote(name)} has {len(own[name]) or 1}" for name in frames)
        raise InputError(
            f"the classifiers differ in their number of replicates: {counts}",
            "Give each the same number. For one that never varies, repeat its rows.",
        )
    first, keyed = next(iter(own.values())), {}
    for name, frame in frames.items():
        paired = replicate if set(own[name]) == set(first) else replicate.replace(own[name], first)
        whole_id = pl.concat_str(ID, paired, separator=" / ", ignore_nulls=True)
        keyed[name] = frame.with_columns(whole_id, paired, normalize_id(pl.col(ITEM_ROLE)))
    return keyed


def _join_side_by_side(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Outer-join the frames. Their columns get their frame's index as a prefix, as in "0:truth"."""
    wide = pl.concat(frame.select(ID, COPY) for frame in frames).unique(maintain_order=True)
    for index, frame in enumerate(frames):
        numbered = frame.select(ID, COPY, pl.exclude(ID, COPY).name.prefix(f"{index}:"))
        wide = wide.join(numbered, [ID, COPY], how="left", maintain_order="left")
    return wide


def _merge_truths(truths: Sequence[pl.Series], plan: ReadPlan) -> tuple[pl.Expr, pl.Series]:
    """Return each row's one truth, and a mask of the rows that have none as theirs disagree."""
    keys = [pl.lit(make_class_key(truth, plan)) for truth in truths]
    differ = pl.min_horizontal(keys) != pl.max_horizontal(keys)
    disputed = pl.select(differ).to_series().fill_null(False)
    known = (pl.when(key.is_not_null()).then(t) for key, t in zip(keys, truths, strict=True))
    return pl.when(~disputed).then(pl.coalesce(known)), disputed


def _make_joined_part(
    wide: pl.DataFrame, truth: pl.Expr, parts: Mapping[str, TablePart]
) -> TablePart:
    """Name each filter's columns after it, and merge the columns that describe the message."""
    columns = {ID: pl.col(ID), "truth": truth}
    origins = {"truth": [(part.table, part.columns.truth) for part in parts.values()]}
    filters: dict[str, dict[str, str]] = {name: {} for name in parts}
    for index, (name, part) in enumerate(parts.items()):
        [roles] = part.columns.filters.values()
        for role, column in roles.items():
            filters[name][role] = f"{name}_{role}"
            columns[f"{name}_{role}"] = pl.col(f"{index}:{role}")
            origins[f"{name}_{role}"] = [(part.table, column)]
    for (index, name), role in product(enumerate(parts), ("rules", "forced")):
        if f"{index}:{role}" in wide:
            columns[f"{name}_{role}"] = pl.col(f"{index}:{role}")
    extra_columns: dict[str, list[pl.Series]] = {}
    for index, part in enumerate(parts.values()):
        for extra, column in _find_metadata_columns(part).items():
            extra_columns.setdefault(extra, []).append(wide[f"{index}:{extra}"].cast(pl.String))
            origins.setdefault(extra, []).append((part.table, column))
    columns |= {extra: pl.coalesce(cells) for extra, cells in extra_columns.items()}
    first = next(iter(parts.values())).columns
    column_roles = replace(
        first,
        truth="truth",
        filters=filters,
        slices={role: role for role in first.slices},
        weight=first.weight and "weight",
    )
    return TablePart(_JoinedTable(wide.select(**columns), origins), column_roles)


def _join_on_id(
    frames: Mapping[str, pl.DataFrame], parts: Mapping[str, TablePart], plan: ReadPlan
) -> tuple[TablePart, list[Note]]:
    """Outer-join the filters' frames on id. Messages with conflicting labels get no label."""
    n_without_id = sum(frame[ID].null_count() for frame in frames.values())
    deduplicated, notes = resolve_duplicate_ids(
        _add_replicates_to_ids({name: frame.drop_nulls(ID) for name, frame in frames.items()})
    )
    wide = _join_side_by_side(list(deduplicated.values()))
    share_no_id = len(deduplicated) > 1 and len(wide) == sum(map(len, deduplicated.values()))
    if wide.is_empty() or share_no_id:
        examples = [frame[ID][0] for frame in frames.values() if len(frame)]
        raise InputError(
            f"no message has the same id for any two of {format_list(frames)}",
            f"Use the same ids everywhere. Theirs begin with {format_list(examples)}.",
        )
    truth, disputed = _merge_truths([wide[f"{index}:truth"] for index in range(len(parts))], plan)
    notes += matching_notes(n_without_id, wide[ID].filter(disputed).to_list())
    notes += _make_unmatched_notes(deduplicated, len(wide))
    return _make_joined_part(wide, truth, parts), notes


def _make_unmatched_notes(frames: Mapping[str, pl.DataFrame], messages: int) -> Iterator[Note]:
    for name, frame in frames.items():
        if count := messages - len(frame):
            text = f"Messages that are missing for {quote(name)}, and so count as unscanned"
            yield Note("unmatched-ids", f"{text}: {count:,}.", level="warning")


def matching_notes(nameless: int, disputed: list[str]) -> Iterator[Note]:
    """Yield warnings about rows with no id, and ids with conflicting labels."""
    if nameless:
        text = f"Rows that have no id, and are left out: {nameless:,}."
        yield Note("missing-ids", text, level="warning")
    if disputed:
        text = f"Messages whose truths disagree, and are taken as having none: {len(disputed):,}"
        yield Note("disputed-truths", f"{text} ({format_list(disputed, 3)}).", level="warning")
