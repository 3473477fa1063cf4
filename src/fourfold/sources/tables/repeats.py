"""Ids that repeat: in a long table, once for each filter; and otherwise as one cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fourfold.errors import InputError, Note, format_empty_option, format_list, format_option, quote
from fourfold.sources.source import ONLY_FILTER
from fourfold.sources.tables.columns import is_of_mail
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import KEY_NAMES, normalize_name
from fourfold.sources.tables.part import TablePart
from fourfold.sources.tables.table import ROWS, DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID
from fourfold.tally.rows import Amounts

OF_MODELS = (
    *("model", "model_name", "model_id", "classifier", "system", "judge", "estimator"),
    *("algorithm", "method", "product", "vendor", "checkpoint"),
)
_OF_ITEMS = (  # what datasets call their key
    *("item_id", "sample_id", "example_id", "instance_id", "doc_id", "question_id", "prompt_id"),
    *("task_id", "uid", "uuid", "guid", "idx", "index"),
)
_CLUSTER = "fourfold_cluster"
_MOST_HASHES = 4_000_000  # past these, only a random part of the ids is looked at


def _key(table: LazyTable) -> str | None:
    return table.header.find(*KEY_NAMES) or table.header.find(*_OF_ITEMS)


def _hashes(table: LazyTable, key: str, *, is_alone: bool) -> Iterator[Amounts]:
    def hashed(rows: pl.LazyFrame) -> pl.LazyFrame:
        # One table spells an id in one way, and bringing spellings together is slow.
        own = pl.col(ID).cast(pl.String)
        return rows.select(
            (own.filter(own != "") if is_alone else normalize_id(own).drop_nulls()).hash()
        )

    with table.reading():
        for piece in table.pieces({ID: key}, (), hashed):
            yield piece[ID].to_numpy()


def _has_twins(hashes: Amounts) -> bool:
    ordered = np.sort(hashes)
    return bool((ordered[1:] == ordered[:-1]).any())


def has_repeated_ids(tables: Sequence[LazyTable]) -> bool:
    """Tell whether any id stands twice in the tables, in memory that does not grow with them.

    Of a huge table, all rows that lie close together are compared, and a random part of the rest.
    Repeats that this misses are too few to move an interval.
    """
    kept, size, limit = list[Amounts](), 0, np.iinfo(np.uint64).max
    for table in tables:
        key = _key(table)
        if key and not table.is_local and table.repeats_values(key):
            return True
        if key and table.is_local:
            for hashes in _hashes(table, key, is_alone=len(tables) == 1):
                if _has_twins(hashes):
                    return True
                kept.append(hashes[hashes <= limit])
                size += len(kept[-1])
                while size > _MOST_HASHES:
                    limit //= 2
                    kept = [each[each <= limit] for each in kept]
                    size = sum(map(len, kept))
    return len(kept) > 1 and _has_twins(np.concatenate(kept))


def _explains_repeats(table: LazyTable, key: str, column: str) -> bool:
    """Whether some id stands with more than one value of the column."""
    pairs = table.distinct({ID: key, "model": column}).drop_nulls(ID)
    return bool(pairs[ID].is_duplicated().any())


def _have_equal_truths(part: TablePart, column: str) -> bool:
    """Whether each value of the column has as many rows of each class, as models on one set do."""
    counts = part.table.distinct({"model": column, "truth": part.columns.truth})
    models = counts["model"].n_unique()
    by_truth = counts.group_by("truth").agg(pl.len(), pl.n_unique(ROWS))
    is_even = bool(((by_truth["len"] == models) & (by_truth[ROWS] == 1)).all())
    return is_even and models > 1 and part.columns.count is None


def find_filter_column(part: TablePart) -> tuple[str | None, list[Note]]:
    """Return the column that says whose verdict each row holds, if the table is a long one."""
    table, key = part.table, part.table.header.find(*KEY_NAMES)
    if len(part.columns.filters) > 1:
        return None, []
    in_use = (*part.columns.taken, *part.columns.slices.values())
    if column := table.header.find(ONLY_FILTER):
        return _filter_column(table, key, column, is_in_use=column in in_use)
    named_so = [n for n in table.header.names if normalize_name(n) in OF_MODELS and n not in in_use]
    if key and named_so and has_repeated_ids([table]):
        return next((name for name in named_so if _explains_repeats(table, key, name)), None), []
    if not key:
        for name in named_so:
            if _have_equal_truths(part, name):
                return _filter_column(table, key, name, is_in_use=False)
    return None, []


def _filter_column(
    table: LazyTable, key: str | None, column: str, *, is_in_use: bool
) -> tuple[str | None, list[Note]]:
    if key and table.repeats_values(key):
        return column, []
    if is_in_use:
        return None, []
    if len(table.distinct({"filter": column})) == 1:
        return column if key else None, []
    remedy = f"For each one's own figures, give {format_option('by', column)}."
    if not key:
        raise InputError(
            f'the column {quote(column)} may name several filters, but no "id" matches their rows',
            f"Name the key with {format_option('id')} or, f{remedy[1:]}",
            table.name,
        )
    text = f"No id repeats, so the rows were taken together, whatever {quote(column)} says."
    return None, [Note("unused-column", f"{text} {remedy}", "warning")]


def _repeated_ids(keyed: Mapping[LazyTable, str]) -> pl.DataFrame:
    """Return each id that repeats, with the number of `tables` that have it."""
    ids = pl.concat(
        table.lazy({ID: key}).select(normalize_id(pl.col(ID)), tables=at)
        for at, (table, key) in enumerate(keyed.items())
    )
    each = ids.drop_nulls().group_by(ID).agg(pl.len(), pl.n_unique("tables"))
    return each.filter(pl.col("len") > 1).sort(ID).collect(engine="streaming")


def _clustered(part: TablePart, key: str, repeated: pl.Series | None) -> TablePart:
    """Where they are known, only the ids that repeat are clusters, so that the rest can merge."""
    table, column = part.table, key
    if repeated is not None:
        column, own = _CLUSTER, normalize_id(pl.col(_CLUSTER))
        rows = table.lazy({name: name for name in table.header.names} | {column: key})
        rows = rows.with_columns(pl.when(own.is_in(repeated.implode())).then(own).alias(column))
        table = DerivedTable(table, rows, {column: (table, key)})
    return TablePart(
        table, replace(part.columns, slices={**part.columns.slices, "cluster": column})
    )


def cluster_repeated_ids(parts: Sequence[TablePart]) -> tuple[list[TablePart], list[Note]]:
    """Make each id that repeats one cluster, for its rows are one piece of evidence."""
    # Mail has its own rule, since spam often bears the id of another message.
    keys = [None if is_of_mail(part.table.header) else _key(part.table) for part in parts]
    keyed = {part.table: key for part, key in zip(parts, keys, strict=True) if key}
    if not has_repeated_ids(list(keyed)):
        return list(parts), []
    repeated, which, tables_overlap = None, "Some ids repeat", False
    if all(table.is_local for table in keyed):
        found = _repeated_ids(keyed)
        repeated, tables_overlap = found[ID], bool((found["tables"] > 1).any())
        which = f"Ids that repeat: {len(repeated):,} ({format_list(repeated.to_list(), 2)})"
    text = (
        f"{which}. Each row counts, but those of one id are one piece of evidence. If they are "
        f"unrelated, give {format_empty_option('cluster')}."
    )
    note = Note("repeated-ids", text)
    if tables_overlap:
        text += ' For different filters on the same mail, use "compare".'
        note = Note("duplicates", text, "warning")
    pairs = zip(parts, keys, strict=True)
    return [_clustered(part, key, repeated) if key else part for part, key in pairs], [note]
