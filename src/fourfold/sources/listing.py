"""A source as a frame with one row per message, for analyses that track individual messages."""

from collections.abc import Mapping

import polars as pl

from fourfold.options import capabilities
from fourfold.sources.source import ExtraColumns, RolesByFilter, Source
from fourfold.sources.tables.cells import as_series, to_categorical
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import TRACED_NAMES
from fourfold.tally.rows import Rows

ABOUT = tuple(TRACED_NAMES)


def _batch_to_frame(about: pl.DataFrame, batch: Mapping[str, Rows]) -> pl.DataFrame:
    columns = {name: pl.col(name) if name in about else pl.lit(None, pl.String) for name in ABOUT}
    columns["key"] = normalize_id(columns["key"])
    results: dict[str, pl.Series | pl.Expr] = {
        "truth": as_series(next(iter(batch.values())).labels["truth"])
    }
    for index, (name, rows) in enumerate(batch.items()):
        if "verdict" in rows.labels:
            results[f"verdict{index}"] = as_series(rows.labels["verdict"])
        if rows.score is not None:
            results[f"score{index}"] = pl.Series(rows.score, nan_to_null=True)
        for role in ("rules", "forced"):
            cells = about.get_column(f"{name}_{role}", default=None)
            results[f"{role}{index}"] = pl.lit(None, pl.String) if cells is None else cells
    return about.select(**columns, **results)


def list_messages(source: Source, wanted: RolesByFilter) -> pl.DataFrame:
    """Return a frame with one row per message.

    Its columns are `ABOUT` and "truth", then verdict0, score0, rules0 and forced0 for the first
    filter, and so on for the others.
    """
    source.require(capabilities.PLAIN_ROWS, "following single messages")
    frames = [
        _batch_to_frame(about, batch) for about, batch in source.batches(wanted, ExtraColumns.TRACE)
    ]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def extract_filter_rows(messages: pl.DataFrame, at: int) -> Rows:
    """Return the rows of filter number `at` from a `list_messages` frame."""
    roles = {"truth": "truth", "verdict": f"verdict{at}"}
    labels = {
        role: to_categorical(messages[name]) for role, name in roles.items() if name in messages
    }
    return Rows(labels, messages[f"score{at}"].to_numpy() if f"score{at}" in messages else None)
