"""The history's file. It holds each day's messages as one Parquet blob, and no subject or body.

SQLite gives the transaction and the lock. Parquet lets a report read only the columns it needs.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fourfold.errors import InputError, newer_format_error
from fourfold.sources.disk.paths import PRIVATE, ScratchFile
from fourfold.sources.history import schema
from fourfold.sources.history.migration import migrate_from_format_1
from fourfold.sources.source import SamplingFrame

_APPLICATION = b"4fld"  # in the file's header, from byte 68
_WAIT_SECONDS = 900


class Draw(NamedTuple):
    """A sample whose labels are stored. One that is not of the history's mail has no `frame`."""

    number: int
    frame: SamplingFrame | None
    seen_revision: int  # It left out the messages that had been asked about up to this revision.
    stored_revision: int


class History:
    """An open history, in which days are stored as ordinals."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._has_new_revision = database, False

    def _query(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def read_state(self, name: str) -> Any:
        rows = self._query("SELECT json FROM state WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def write_state(self, name: str, value: object) -> None:
        self._query("REPLACE INTO state VALUES (?, ?)", name, json.dumps(value))

    @property
    def revision(self) -> int:
        """The number of the last call that added messages or labels."""
        return int(self.read_state("revision") or 0)

    def start_revision(self) -> int:
        """Return the revision of what this call adds."""
        if not self._has_new_revision:
            self.write_state("revision", self.revision + 1)
            self._has_new_revision = True
        return self.revision

    @property
    def filters(self) -> dict[str, int]:
        return dict(self._query("SELECT name, filter FROM filters ORDER BY filter"))

    def add_filter(self, name: str) -> None:
        self._query("INSERT OR IGNORE INTO filters (name) VALUES (?)", name)

    @property
    def days(self) -> dict[int, int]:
        """The number of messages on each day."""
        return dict(self._query("SELECT day, messages FROM days ORDER BY day"))

    def read_blob(self, day: int) -> bytes | None:
        rows = self._query("SELECT parquet FROM mail WHERE day = ?", day)
        return rows[0][0] if rows else None

    def read_day(self, day: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Return a day's messages in the order of their keys, with every filter's columns."""
        blob, dtypes = self.read_blob(day), schema.list_columns(self.filters)
        rows = pl.LazyFrame(schema=dtypes) if blob is None else schema.scan([blob], dtypes)
        return rows.select(columns or pl.all()).collect()

    def write_day(self, day: int, messages: pl.DataFrame) -> None:
        schema.write_day(self._database, day, messages)

    def read_copies(self) -> pl.DataFrame:
        """Return the stored copies of messages, as the last reading of the mailboxes saw them."""
        blobs = [blob for (blob,) in self._query("SELECT parquet FROM copies")]
        if not blobs:
            return pl.DataFrame(schema=schema.COPIES)
        return schema.scan(blobs, schema.COPIES).collect()

    def write_copies(self, copies: pl.DataFrame, dates: Iterable[str]) -> None:
        """Replace the copies of these dates."""
        by_date = copies.with_columns(part=pl.col("date").fill_null("")).partition_by(
            "part", as_dict=True, include_key=False
        )
        for day in dates:
            self._query("DELETE FROM copies WHERE date = ?", day)
            if (day,) in by_date:
                self._query("INSERT INTO copies VALUES (?, ?)", day, schema.pack(by_date[day,]))

    @property
    def draws(self) -> list[Draw]:
        rows = self._query("SELECT draw, frame, seen_revision, stored_revision FROM draws")
        return [
            Draw(number, frame and SamplingFrame(*json.loads(frame)), *revisions)
            for number, frame, *revisions in rows
        ]

    def read_labels(self) -> pl.DataFrame:
        """Return every drawn message, with or without its label, the latest sample last."""
        columns = ", ".join(schema.LABELS)
        rows = self._query(
            f"SELECT {columns} FROM labels JOIN draws USING (draw) "
            "ORDER BY stored_revision, draw, position"
        )
        return pl.DataFrame(rows, schema.LABELS, orient="row", strict=False)

    def write_draw(self, draw: Draw, labels: pl.DataFrame) -> None:
        """Store a sample, or replace it. It keeps the frame and revisions that it first had."""
        frame = draw.frame and json.dumps(draw.frame)
        self._query(
            "INSERT OR IGNORE INTO draws VALUES (?, ?, ?, ?)", draw.number, frame, *draw[2:]
        )
        self._query("DELETE FROM labels WHERE draw = ?", draw.number)
        places = ", ".join("?" * len(schema.LABELS))
        rows = labels.select(schema.LABELS.keys()).iter_rows()
        self._database.executemany(f"INSERT INTO labels VALUES ({places})", rows)

    def delete_draw(self, draw: int) -> None:
        self._query("DELETE FROM labels WHERE draw = ?", draw)
        self._query("DELETE FROM draws WHERE draw = ?", draw)

    def write_label(self, draw: int, position: int, is_spam: bool | None) -> None:
        query = "UPDATE labels SET is_spam = ? WHERE draw = ? AND position = ?"
        self._query(query, is_spam, draw, position)

    def read_sent(self) -> pl.Series:
        return pl.Series("key", [key for (key,) in self._query("SELECT key FROM sent")], pl.Int64)

    def add_sent(self, keys: Iterable[int]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO sent VALUES (?)", zip(keys))

    def write_counts(self, name: str, day: int, counts: Mapping[str, tuple[int, int]]) -> None:
        """Store a filter's numerator and denominator of each watched rate on one day."""
        number = self.filters[name]
        rows = ((number, measure, day, *pair) for measure, pair in counts.items())
        self._database.executemany("REPLACE INTO counts VALUES (?, ?, ?, ?, ?)", rows)

    def counts(self, name: str, measure: str) -> list[tuple[int, int, int]]:
        """Return (day, numerator, denominator) for each day with a nonzero denominator."""
        query = "SELECT day, events, among FROM counts WHERE filter = ? AND measure = ? AND among"
        return self._query(f"{query} ORDER BY day", self.filters[name], measure)

    def alarms(self) -> list[dict[str, Any]]:
        return [json.loads(text) for (text,) in self._query("SELECT json FROM alarms")]

    def raise_alarm(self, name: str, measure: str, alarm: dict[str, Any]) -> None:
        self._query(
            "REPLACE INTO alarms VALUES (?, ?, ?)", self.filters[name], measure, json.dumps(alarm)
        )

    def accepted(self, name: str, measures: Iterable[str]) -> dict[str, tuple[int, int]]:
        """Return each signal's first day of baseline, and the last day on which it is muted.

        A signal that an older release did not watch starts from what was last accepted.
        """
        query = "SELECT measure, learn_from, quiet_until FROM accepted WHERE filter = ?"
        rows = {
            measure: (start, end) for measure, start, end in self._query(query, self.filters[name])
        }
        latest = max(rows.values(), default=(0, 0))
        return {measure: rows.get(measure, latest) for measure in measures}

    def read_summaries(self, name: str) -> dict[int, dict[str, Any]]:
        rows = self._query("SELECT day, json FROM summaries WHERE filter = ?", self.filters[name])
        return {day: json.loads(text) for day, text in rows}

    def write_summary(self, name: str, day: int, summary: Mapping[str, Any]) -> None:
        query = "REPLACE INTO summaries VALUES (?, ?, ?)"
        self._query(query, self.filters[name], day, json.dumps(summary, separators=(",", ":")))

    def add_errors(self, errors: Mapping[tuple[int, str, str], int]) -> set[int]:
        """Store a log's error lines by day, minute and kind, and return the days that changed."""
        query = (
            "INSERT INTO errors VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "lines = excluded.lines WHERE excluded.lines > lines RETURNING day"
        )
        return {day for key, n in errors.items() for (day,) in self._query(query, *key, n)}

    def count_errors(self) -> dict[int, dict[str, int]]:
        """Return each day's error lines by kind."""
        by_day: dict[int, dict[str, int]] = {}
        query = "SELECT day, kind, sum(lines) FROM errors GROUP BY day, kind"
        for day, kind, lines in self._query(query):
            by_day.setdefault(day, {})[kind] = lines
        return by_day

    def accept(self, name: str, measure: str, learn_from: int, quiet_until: int) -> None:
        """Set where a rate's baseline starts and how long it is muted, and clear its alarm."""
        number = self.filters[name]
        self._query(
            "REPLACE INTO accepted VALUES (?, ?, ?, ?)", number, measure, learn_from, quiet_until
        )
        self._query("DELETE FROM alarms WHERE filter = ? AND measure = ?", number, measure)


def is_history(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3") and header[68:] == _APPLICATION


def _check_history_path(path: Path) -> None:
    """Raise InputError unless the path is a history or can become one.

    This runs before SQLite opens the file, which could modify another program's database.
    """
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", "Make the folder first.", str(path))
    if path.is_dir() or (path.exists() and path.stat().st_size and not is_history(path)):
        remedy = "Name another file. It was not changed."
        raise InputError("this is no history of fourfold", remedy, str(path))


def _read_format(database: sqlite3.Connection, path: Path) -> int:
    [version] = database.execute("PRAGMA user_version").fetchone()
    if not 0 <= version <= schema.FORMAT:
        raise newer_format_error("history", version, schema.FORMAT, str(path))
    return int(version)


def _begin_in_current_format(database: sqlite3.Connection, path: Path) -> None:
    """Start a transaction that holds the write lock, and create or migrate the tables in it."""
    database.execute("BEGIN IMMEDIATE")
    version = _read_format(database, path)
    if version == 0:
        database.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")
    if version < schema.FORMAT:
        schema.create_tables(database)
        if version == 1:
            migrate_from_format_1(database)
        database.execute(f"PRAGMA user_version = {schema.FORMAT}")
    if version == 0:  # A killed first call must leave a file that is known as a history.
        database.execute("COMMIT")
        database.execute("BEGIN IMMEDIATE")


@contextmanager
def _connect(path: Path, remedy: str) -> Iterator[sqlite3.Connection]:
    try:
        connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        with closing(connection) as database:
            database.execute("PRAGMA temp_store = MEMORY")
            yield database
    except (sqlite3.DatabaseError, pl.exceptions.ComputeError) as error:
        raise InputError(f"this history cannot be used: {error}", remedy, str(path)) from None


@contextmanager
def update_history(path: Path) -> Iterator[History]:
    """Open or create the history as one transaction. A concurrent call waits for it to finish."""
    _check_history_path(path)
    with suppress(OSError):  # Either the file exists, or SQLite will report the problem.
        path.touch(PRIVATE, exist_ok=False)
    remedy = "Nothing was added. Check the disk and the permissions, and repeat the command."
    with _connect(path, remedy) as database:
        _begin_in_current_format(database, path)
        yield History(database)
        database.execute("COMMIT")


@contextmanager
def read_history(path: Path) -> Iterator[History]:
    """Open the history without changing it. An older format is migrated in a temporary copy."""
    _check_history_path(path)
    remedy = "Check the disk and the permissions, or restore the file from a backup."
    with _connect(path, remedy) as database:
        database.execute("BEGIN")
        if _read_format(database, path) == schema.FORMAT:
            yield History(database)
            return
        scratch = ScratchFile()
        with _connect(scratch.path, remedy) as copy:
            database.backup(copy)
            _begin_in_current_format(copy, path)
            yield History(copy)
