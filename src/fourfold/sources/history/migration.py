"""Migrating a history of format 1, which had a row for each message and for each result."""

import sqlite3

import polars as pl

from fourfold.sources.history import schema


def _choose_word(column: str, if_true: str, if_false: str) -> pl.Expr:
    return pl.col(column).replace_strict(
        {1: if_true, 0: if_false}, default=None, return_dtype=pl.String
    )


def _read_day(database: sqlite3.Connection, day: int, filters: dict[str, int]) -> pl.DataFrame:
    query = "SELECT key, truth, junk, sender FROM messages WHERE day = ?"
    columns = {"key": pl.Int64, "truth": pl.Int64, "junk": pl.Int64, "sender": pl.String}
    messages = pl.DataFrame(
        database.execute(query, (day,)).fetchall(), columns, orient="row"
    ).select(
        "key",
        day=pl.lit(day, pl.Int32),
        revision=pl.lit(0, pl.Int32),
        is_stored_only=pl.col("junk").is_not_null(),
        sender_domain="sender",
        truth=_choose_word("truth", "spam", "ham"),
        filed=_choose_word("junk", "junk", "inbox"),
    )
    query = "SELECT key, flagged, scanned, rules FROM results WHERE day = ? AND filter = ?"
    columns = {"key": pl.Int64, "flagged": pl.Int64, "scanned": pl.Int64, "rules": pl.String}
    for number in filters.values():
        rows = database.execute(query, (day, number)).fetchall()
        results = pl.DataFrame(rows, columns, orient="row").select(
            "key",
            (pl.col("flagged") == 1).alias(f"flagged{number}"),
            pl.when(scanned=1)
            .then(_choose_word("flagged", "spam", "ham"))
            .alias(f"verdict{number}"),
            pl.col("rules").alias(f"rules{number}"),
        )
        messages = messages.join(results, "key", "left")
    return messages.sort("key")


def migrate_from_format_1(database: sqlite3.Connection) -> None:
    """Move the messages into blobs, within the caller's transaction. The other tables stay."""
    filters = dict(database.execute("SELECT name, filter FROM filters"))
    for (day,) in database.execute("SELECT day FROM days").fetchall():
        schema.write_day(database, day, _read_day(database, day, filters))
    database.execute("DROP TABLE messages")
    database.execute("DROP TABLE results")
