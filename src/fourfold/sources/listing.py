"""Every single message of a source in one frame, for the questions that follow messages."""

from collections.abc import Mapping

import polars as pl

from fourfold.options import capabilities
from fourfold.sources.source import ExtraColumns, RolesByFilter, Source
from fourfold.sources.tables.cells import to_categorical
from fourfold.sources.tables.joining import normalize_id
from fourfold.tally.rows import Categorical, Rows

ABOUT = ("key", "date", "sender", "subject", "place", "filed")


def as_series(column: Categorical) -> pl.Series:
    return pl.Series(column.labels, dtype=pl.String).gather(column.codes)


def _frame(about: pl.DataFrame, batch: Mapping[str, Rows]) -> pl.DataFrame:
    columns = {name: pl.col(name) if name in about else pl.lit(None, pl.String) for name in ABOUT}
    columns["key"] = normalize_id(columns["key"])
    own: dict[str, pl.Series | pl.Expr] = {
        "truth": as_series(next(iter(batch.values())).labels["truth"])
    }
    for at, (name, rows) in enumerate(batch.items()):
        if "verdict" in rows.labels:
            own[f"verdict{at}"] = as_series(rows.labels["verdict"])
        if rows.score is not None:
            own[f"score{at}"] = pl.Series(rows.score, nan_to_null=True)
        has_rules = f"{name}_rules" in about
        if has_rules:
            own[f"rules{at}"] = about[f"{name}_rules"]
        else:
            own[f"rules{at}"] = pl.lit(None, pl.String)
    return about.select(**columns, **own)


def list_messages(source: Source, wanted: RolesByFilter) -> pl.DataFrame:
    """`ABOUT` and the truth; and for the filters in turn verdict0, score0, rules0 and so on."""
    source.require(capabilities.PLAIN_ROWS, "following single messages")
    frames = [_frame(*each) for each in source.batches(wanted, ExtraColumns.TRACE)]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def extract_filter_rows(messages: pl.DataFrame, at: int) -> Rows:
    roles = {"truth": "truth", "verdict": f"verdict{at}"}
    labels = {
        role: to_categorical(messages[name]) for role, name in roles.items() if name in messages
    }
    return Rows(labels, messages[f"score{at}"].to_numpy() if f"score{at}" in messages else None)
