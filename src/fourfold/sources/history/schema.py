"""The tables and columns of a history, and the keys that identify its messages."""

import io
import sqlite3
from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl

from fourfold.sources.deliveries import hash_ids

FORMAT = 2
_TABLES = """
days (day INTEGER PRIMARY KEY, messages INTEGER);
mail (day INTEGER PRIMARY KEY, parquet BLOB);
copies (date TEXT PRIMARY KEY, parquet BLOB);
state (name TEXT PRIMARY KEY, json TEXT);
filters (filter INTEGER PRIMARY KEY, name TEXT UNIQUE);
draws (draw INTEGER PRIMARY KEY, frame TEXT, seen_revision INTEGER, stored_revision INTEGER);
labels (draw INTEGER, position INTEGER, key INTEGER, day INTEGER, weight REAL, flagged INTEGER,
    is_readable INTEGER, is_spam INTEGER, PRIMARY KEY (draw, position)) WITHOUT ROWID;
counts (filter INTEGER, measure TEXT, day INTEGER, events INTEGER, among INTEGER,
    PRIMARY KEY (filter, measure, day)) WITHOUT ROWID;
sent (key INTEGER PRIMARY KEY);
summaries (filter INTEGER, day INTEGER, json TEXT, PRIMARY KEY (filter, day));
errors (day INTEGER, minute TEXT, kind TEXT, lines INTEGER, PRIMARY KEY (day, minute, kind))
    WITHOUT ROWID;
alarms (filter INTEGER, measure TEXT, json TEXT, PRIMARY KEY (filter, measure));
accepted (filter INTEGER, measure TEXT, learn_from INTEGER, quiet_until INTEGER,
    PRIMARY KEY (filter, measure))
"""
Columns = Mapping[str, Any]
MESSAGES: Columns = {
    "key": pl.Int64,  # a hash of the id
    "day": pl.Int32,
    "minute": pl.Int16,  # of the day, if the source has times
    "revision": pl.Int32,  # the one that added the message
    "is_stored_only": pl.Boolean,  # whether only a mailbox has shown it, and no log or table
    **dict.fromkeys(("id", "sender_domain", "sender_hash", "recipients", "truth"), pl.String),
    # The place and folder are emptied when the message goes. The others stay.
    **dict.fromkeys(("place", "folder", "account", "filed"), pl.String),
    **dict.fromkeys(("moved_to", "moved_by", "moved_at"), pl.String),  # as a log showed
}
# Each filter has these, after its number. `flagged` is null for mail that it never saw.
RESULTS: Columns = {
    "flagged": pl.Boolean,
    "verdict": pl.String,
    "score": pl.Float64,
    "rules": pl.String,
    "forced": pl.String,
}
COPIES: Columns = dict.fromkeys(
    ("id", "date", "sender_domain", "place", "account", "folder", "filed", "training"), pl.String
)
LABELS: Columns = {
    **dict.fromkeys(("draw", "position", "key", "day"), pl.Int64),
    "weight": pl.Float64,  # the inverse of the chance that the message was drawn
    **dict.fromkeys(("flagged", "is_readable", "is_spam"), pl.Boolean),
}
_UNNAMED = "#"  # The id of a message that has none is this and its key.
_EPOCH = date(1970, 1, 1).toordinal()


def create_tables(database: sqlite3.Connection) -> None:
    for table in _TABLES.split(";"):
        database.execute(f"CREATE TABLE IF NOT EXISTS {table}")


def list_columns(filters: Mapping[str, int]) -> dict[str, Any]:
    results = {f"{role}{n}": dtype for n in filters.values() for role, dtype in RESULTS.items()}
    return {**MESSAGES, **results}


def pack(rows: pl.DataFrame) -> bytes:
    blob = io.BytesIO()
    rows.write_parquet(blob, statistics=False, row_group_size=50_000)
    return blob.getvalue()


def scan(parts: Any, columns: Columns) -> pl.LazyFrame:
    """Read blobs or files as one frame. A column that an older one lacks is null."""
    return pl.scan_parquet(parts, schema=dict(columns), missing_columns="insert", glob=False)


def write_day(database: sqlite3.Connection, day: int, messages: pl.DataFrame) -> None:
    database.execute("REPLACE INTO days VALUES (?, ?)", (day, len(messages)))
    database.execute("REPLACE INTO mail VALUES (?, ?)", (day, pack(messages)))


def find_keys(ids: pl.Series) -> pl.Series:
    """Return the key of each id, also of one that `shown_id` made up."""
    stated = ids.str.extract(rf"^{_UNNAMED}(-?\d{{10,19}})$").cast(pl.Int64, strict=False)
    return stated.fill_null(hash_ids(ids.fill_null("").to_list())).alias("key")


def shown_id() -> pl.Expr:
    return pl.coalesce("id", _UNNAMED + pl.col("key").cast(pl.String))


def to_date(day: pl.Expr) -> pl.Expr:
    return (day - _EPOCH).cast(pl.Date)


def to_ordinal(day: pl.Expr) -> pl.Expr:
    return day.cast(pl.Int32) + _EPOCH
