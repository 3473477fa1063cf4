"""Handling of repeated ids, which mean either a long table or clusters of related rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fourfold.errors import InputError, Note, format_empty_option, format_list, format_option, quote
from fourfold.sources.source import ONLY_FILTER
from fourfold.sources.tables.cluster_keys import COPIES_ROLE
from fourfold.sources.tables.columns import is_of_mail
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import ITEM_KEY_NAMES, KEY_NAMES, MAIN_KEY_COLUMN, normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import COUNT_COLUMN, DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID
from fourfold.tally.rows import ITEM_ROLE, Amounts

MODEL_COLUMN_NAMES = (
    *("model", "model_name", "model_id", "classifier", "system", "judge", "estimator"),
    *("algorithm", "method", "product", "vendor", "checkpoint"),
)
_CLUSTER = "fourfold_cluster"
_MAX_HASHES = 4_000_000  # Beyond this, only a random sample of the ids is kept.


def find_item_key(table: LazyTable) -> str | None:
    return table.header.find(*KEY_NAMES) or table.header.find(*ITEM_KEY_NAMES)


def _find_key(table: LazyTable) -> str | None:
    """Return the column whose repeats make rows belong together."""
    return table.header.find(MAIN_KEY_COLUMN) or find_item_key(table)


def _iter_id_hashes(table: LazyTable, key: str, *, is_alone: bool) -> Iterator[Amounts]:
    def hash_ids(rows: pl.LazyFrame) -> pl.LazyFrame:
        # Normalising ids is slow, and a single table writes each id in only one way.
        ids = pl.col(ID).cast(pl.String)
        return rows.select(
            (ids.filter(ids != "") if is_alone else normalize_id(ids).drop_nulls()).hash()
        )

    with table.convert_errors():
        for piece in table.iter_chunks({ID: key}, (), hash_ids):
            yield piece[ID].to_numpy()


def _has_duplicates(hashes: Amounts) -> bool:
    ordered = np.sort(hashes)
    return bool((ordered[1:] == ordered[:-1]).any())


def has_repeated_ids(tables: Sequence[LazyTable]) -> bool:
    """Return whether any id occurs twice in the tables, using bounded memory.

    In a huge table, ids are compared exhaustively within each chunk, and by a random sample across
    chunks. Any repeats that this misses are too few to change a confidence interval.
    """
    kept, size, limit = list[Amounts](), 0, np.iinfo(np.uint64).max
    for table in tables:
        key = _find_key(table)
        if key and not table.is_local and table.repeats_values(key):
            return True
        if key and table.is_local:
            for hashes in _iter_id_hashes(table, key, is_alone=len(tables) == 1):
                if _has_duplicates(hashes):
                    return True
                kept.append(hashes[hashes <= limit])
                size += len(kept[-1])
                while size > _MAX_HASHES:
                    limit //= 2
                    kept = [chunk[chunk <= limit] for chunk in kept]
                    size = sum(map(len, kept))
    return len(kept) > 1 and _has_duplicates(np.concatenate(kept))


def _explains_repeats(table: LazyTable, key: str, column: str) -> bool:
    """Return whether any id occurs with more than one value of `column`."""
    pairs = table.distinct({ID: key, "model": column}).drop_nulls(ID)
    return bool(pairs[ID].is_duplicated().any())


def _have_equal_truths(part: TablePart, column: str) -> bool:
    """Return whether all values of `column` have the same class counts.

    Models evaluated on the same data set do.
    """
    counts = part.table.distinct({"model": column, "truth": part.columns.truth})
    models = counts["model"].n_unique()
    by_truth = counts.group_by("truth").agg(pl.len(), pl.n_unique(COUNT_COLUMN))
    is_even = bool(((by_truth["len"] == models) & (by_truth[COUNT_COLUMN] == 1)).all())
    return is_even and models > 1 and part.columns.count is None


def find_filter_column(part: TablePart) -> tuple[str | None, list[Note]]:
    """Return the column that names each row's filter in a long table (or None), and notes."""
    table, key = part.table, part.table.header.find(*KEY_NAMES)
    if len(part.columns.filters) > 1:
        return None, []
    in_use = (*part.columns.taken, *part.columns.slices.values())
    if column := table.header.find(ONLY_FILTER):
        return _check_filter_column(table, key, column, is_in_use=column in in_use)
    model_columns = [
        n for n in table.header.names if normalize_name(n) in MODEL_COLUMN_NAMES and n not in in_use
    ]
    if key and model_columns and has_repeated_ids([table]):
        explaining = (name for name in model_columns if _explains_repeats(table, key, name))
        return next(explaining, None), []
    if not key:
        for name in model_columns:
            if _have_equal_truths(part, name):
                return _check_filter_column(table, key, name, is_in_use=False)
    return None, []


def _check_filter_column(
    table: LazyTable, key: str | None, column: str, *, is_in_use: bool
) -> tuple[str | None, list[Note]]:
    if key and table.repeats_values(key):
        return column, []
    if is_in_use:
        return None, []
    if len(table.distinct({"filter": column})) == 1:
        return column if key else None, []
    advice = f"each one's own figures, give {format_option('by', column)}."
    if not key:
        raise InputError(
            f'the column {quote(column)} may name several filters, but no "id" matches their rows',
            f"Name the key with {format_option('id')} or, for {advice}",
            table.name,
        )
    text = f"No id repeats, so the rows were taken together, whatever {quote(column)} says."
    return None, [Note("unused-column", f"{text} For {advice}", "warning")]


def _find_repeated_ids(keyed: Mapping[LazyTable, str]) -> pl.DataFrame:
    """Return each id that repeats, with the number of `tables` that have it."""
    ids = pl.concat(
        table.lazy({ID: key}).select(normalize_id(pl.col(ID)), tables=index)
        for index, (table, key) in enumerate(keyed.items())
    )
    counts = ids.drop_nulls().group_by(ID).agg(pl.len(), pl.n_unique("tables"))
    return counts.filter(pl.col("len") > 1).sort(ID).collect(engine="streaming")


def _cluster_by_id(part: TablePart, key: str, repeated: pl.Series | None) -> TablePart:
    """Return the part clustered by `key`.

    If the `repeated` ids are known, only they form clusters, so that other rows can be aggregated.
    """
    table, column = part.table, key
    if repeated is not None:
        column, ids = _CLUSTER, normalize_id(pl.col(_CLUSTER))
        rows = table.lazy({name: name for name in table.header.names} | {column: key})
        rows = rows.with_columns(pl.when(ids.is_in(repeated.implode())).then(ids).alias(column))
        table = DerivedTable(table, rows, {column: (table, key)})
    return TablePart(
        table, replace(part.columns, slices={**part.columns.slices, COPIES_ROLE: column})
    )


def cluster_repeated_ids(parts: Sequence[TablePart]) -> tuple[list[TablePart], list[Note]]:
    """Make each repeated id a cluster, because its rows are not independent."""
    # Mail has its own rule, since spam often bears the id of another message.
    keys = [
        None if is_of_mail(p.table.header) or ITEM_ROLE in p.columns.slices else _find_key(p.table)
        for p in parts
    ]
    keyed = {part.table: key for part, key in zip(parts, keys, strict=True) if key}
    if not has_repeated_ids(list(keyed)):
        return list(parts), []
    repeated, summary, tables_overlap = None, "Some ids repeat", False
    if all(table.is_local for table in keyed):
        repeats = _find_repeated_ids(keyed)
        repeated, tables_overlap = repeats[ID], bool((repeats["tables"] > 1).any())
        summary = f"Ids that repeat: {len(repeated):,} ({format_list(repeated.to_list(), 2)})"
    if MAIN_KEY_COLUMN in keys:
        summary = "The part of the key that varies most was taken as the id, and it repeats"
    text = (
        f"{summary}. Each row counts, but rows with the same id are treated as one cluster. If "
        f"they are unrelated, give {format_empty_option('cluster')}."
    )
    note = Note("repeated-ids", text)
    if tables_overlap:
        text += ' For different filters on the same mail, use "compare".'
        note = Note("duplicates", text, "warning")
    pairs = zip(parts, keys, strict=True)
    return [_cluster_by_id(part, key, repeated) if key else part for part, key in pairs], [note]
