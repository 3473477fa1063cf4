"""Every single message of a source in one frame, for the questions that follow messages."""

from collections.abc import Mapping

import polars as pl

from fourfold.options import needs
from fourfold.sources.source import Beside, Source, Wanted
from fourfold.sources.tables.cells import coded
from fourfold.sources.tables.joining import id_text
from fourfold.tally.rows import Coded, Rows

ABOUT = ("key", "date", "sender", "subject", "place", "filed")


def as_series(column: Coded) -> pl.Series:
    return pl.Series(column.labels, dtype=pl.String).gather(column.codes)


def _frame(about: pl.DataFrame, batch: Mapping[str, Rows]) -> pl.DataFrame:
    columns = {name: pl.col(name) if name in about else pl.lit(None, pl.String) for name in ABOUT}
    columns["key"] = id_text(columns["key"])
    own: dict[str, pl.Series | pl.Expr] = {
        "truth": as_series(next(iter(batch.values())).labels["truth"])
    }
    for at, (name, rows) in enumerate(batch.items()):
        if "verdict" in rows.labels:
            own[f"verdict{at}"] = as_series(rows.labels["verdict"])
        if rows.score is not None:
            own[f"score{at}"] = pl.Series(rows.score, nan_to_null=True)
        has_rules = f"{name}_rules" in about
        own[f"rules{at}"] = about[f"{name}_rules"] if has_rules else pl.lit(None, pl.String)
    return about.select(**columns, **own)


def listed_messages(source: Source, wanted: Wanted) -> pl.DataFrame:
    """`ABOUT` and the truth; and for the filters in turn verdict0, score0, rules0 and so on."""
    source.require(needs.PLAIN_ROWS, "following single messages")
    frames = [_frame(*each) for each in source.batches(wanted, Beside.TRACE)]
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def rows_of(messages: pl.DataFrame, at: int) -> Rows:
    roles = {"truth": "truth", "verdict": f"verdict{at}"}
    labels = {role: coded(messages[name]) for role, name in roles.items() if name in messages}
    return Rows(labels, messages[f"score{at}"].to_numpy() if f"score{at}" in messages else None)
