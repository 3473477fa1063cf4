"""The SQLite history of monitored mail. It stores hashed ids, and no subjects or bodies."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.errors import InputError, newer_format_error
from fourfold.sources.disk.paths import PRIVATE


class WatchedRate(NamedTuple):
    """A monitored rate. `among` (denominator) and `event` (numerator) are SQL conditions."""

    key: str
    among: str
    event: str
    words: str
    alarm_share: int = 1  # its share of the false alarm probability; more means earlier alarms
    falls: str = ""  # if decreases are monitored too, the description of a collapse to zero
    collapse: tuple[float, str] | None = None  # the rate that is a collapse, and its description


# A change in an earlier rate can explain a change in a later one.
RATES = {
    rate.key: rate
    for rate in (
        WatchedRate(
            "unscanned", "1", "NOT scanned", "mail unscanned", collapse=(1, "scanned nothing")
        ),
        WatchedRate(
            "fpr",
            "truth = 0",
            "flagged",
            "good mail lost",
            4,
            collapse=(0.5, "lost most good mail"),
        ),
        WatchedRate(
            "flagged",
            "1",
            "flagged",
            "mail flagged",
            falls="flagged nothing",
            collapse=(1, "flagged all mail"),
        ),
        WatchedRate("fnr", "truth = 1", "NOT flagged", "spam missed", 2),
        WatchedRate(
            "rescued", "junk IS NOT NULL", "flagged AND NOT junk", "mail that users rescued"
        ),
        WatchedRate(
            "reported", "junk IS NOT NULL", "junk AND NOT flagged", "mail that users reported"
        ),
    )
}


FORMAT = 1
_APPLICATION = b"4fld"  # in the file's header, from byte 68
_WAIT_SECONDS = 900
NEAR_DAYS = 3  # An id that recurs within this many days is the same message.
# Keyed by day first, so that adding a day touches the same few pages however long the history is.
_TABLES = """
CREATE TABLE messages (day INTEGER, key INTEGER, truth INTEGER, junk INTEGER, sender TEXT,
    PRIMARY KEY (day, key)) WITHOUT ROWID;
CREATE TABLE results (day INTEGER, key INTEGER, filter INTEGER, flagged INTEGER, scanned INTEGER,
    rules TEXT, PRIMARY KEY (day, key, filter)) WITHOUT ROWID;
CREATE TABLE filters (filter INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE days (day INTEGER PRIMARY KEY, messages INTEGER);
CREATE TABLE counts (filter INTEGER, measure TEXT, day INTEGER, events INTEGER, among INTEGER,
    PRIMARY KEY (filter, measure, day)) WITHOUT ROWID;
CREATE TABLE alarms (filter INTEGER, measure TEXT, json TEXT, PRIMARY KEY (filter, measure));
CREATE TABLE accepted (filter INTEGER, measure TEXT, learn_from INTEGER, quiet_until INTEGER,
    PRIMARY KEY (filter, measure))
"""
_JOINED = "results JOIN messages USING (day, key)"


class History:
    """An open history database, in which days are stored as ordinals."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._touched = database, set[int]()

    def _query(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    @property
    def filters(self) -> dict[str, int]:
        return dict(self._query("SELECT name, filter FROM filters ORDER BY filter"))

    @property
    def days(self) -> dict[int, int]:
        """The number of messages on each day."""
        return dict(self._query("SELECT day, messages FROM days ORDER BY day"))

    def keys_on(self, day: int) -> list[int]:
        [(joined,)] = self._query("SELECT json_group_array(key) FROM messages WHERE day = ?", day)
        return list(json.loads(joined))  # This is much faster than fetching a row per key.

    def add_messages(self, rows: Iterable[Sequence[object]], days: Iterable[int]) -> None:
        """Upsert rows of (day, key, truth, junk, sender). A null never replaces a stored value."""
        self._touched.update(days)
        self._database.executemany(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "truth = coalesce(excluded.truth, truth), junk = coalesce(excluded.junk, junk), "
            "sender = coalesce(excluded.sender, sender)",
            rows,
        )

    def add_results(self, name: str, rows: Iterable[Sequence[object]]) -> None:
        """Upsert rows of (day, key, flagged, scanned, rules). Unscanned never replaces scanned."""
        self._query("INSERT OR IGNORE INTO filters (name) VALUES (?)", name)
        self._database.executemany(
            f"INSERT INTO results VALUES (?, ?, {self.filters[name]}, ?, ?, ?) ON CONFLICT DO "
            "UPDATE SET flagged = excluded.flagged, scanned = excluded.scanned, "
            "rules = coalesce(excluded.rules, rules) WHERE excluded.scanned OR NOT scanned",
            rows,
        )

    def label(self, truths: Iterable[tuple[int, int]]) -> int:
        """Set the truth of each (key, truth) on any day, and return the number of rows updated."""
        self._query("CREATE TEMP TABLE labels (key INTEGER PRIMARY KEY, truth INTEGER)")
        self._database.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?)", truths)
        days = self._query(
            "UPDATE messages SET truth = (SELECT truth FROM labels WHERE key = messages.key) "
            "WHERE key IN (SELECT key FROM labels) RETURNING day"
        )
        self._touched.update(day for (day,) in days)
        return len(days)

    def recount(self) -> None:
        """Recompute the daily counts of every day that was modified."""
        sums = (f"total({r.among} AND {r.event}), total({r.among})" for r in RATES.values())
        query = f"SELECT filter, {', '.join(sums)} FROM {_JOINED} WHERE day = ? GROUP BY filter"
        for day in sorted(self._touched):
            self._query("REPLACE INTO days SELECT ?1, count(*) FROM messages WHERE day = ?1", day)
            for number, *totals in self._query(query, day):
                rows = zip(RATES, totals[::2], totals[1::2], strict=True)
                self._database.executemany(
                    "REPLACE INTO counts VALUES (?, ?, ?, ?, ?)",
                    ((number, key, day, events, among) for key, events, among in rows),
                )
        self._touched.clear()

    def counts(self, name: str, rate: WatchedRate) -> list[tuple[int, int, int]]:
        """Return (day, numerator, denominator) for each day with a nonzero denominator."""
        query = "SELECT day, events, among FROM counts WHERE filter = ? AND measure = ? AND among"
        return self._query(f"{query} ORDER BY day", self.filters[name], rate.key)

    def sample_messages(
        self, name: str, condition: str, days: Sequence[int], most: int
    ) -> list[tuple[str | None, str | None]]:
        """Return (sender, rules) for a sample of about `most` messages that meet `condition`.

        Rows are ordered by hashed key, so the first ones of a day are effectively random.
        """
        query = (
            f"SELECT sender, rules FROM {_JOINED} WHERE day = ? AND filter = ? AND {condition} "
            "LIMIT ?"
        )
        number, per_day = self.filters[name], max(most // len(days), 1)
        return [row for day in days for row in self._query(query, day, number, per_day)]

    def alarms(self) -> list[dict[str, Any]]:
        return [json.loads(text) for (text,) in self._query("SELECT json FROM alarms")]

    def raise_alarm(self, name: str, measure: str, alarm: dict[str, Any]) -> None:
        self._query(
            "REPLACE INTO alarms VALUES (?, ?, ?)", self.filters[name], measure, json.dumps(alarm)
        )

    def accepted(self, name: str, measure: str) -> tuple[int, int]:
        """Return the first day of a rate's baseline, and the last day on which alarms are muted."""
        query = "SELECT learn_from, quiet_until FROM accepted WHERE filter = ? AND measure = ?"
        return next(iter(self._query(query, self.filters[name], measure)), (0, 0))

    def accept(self, name: str, measure: str, learn_from: int, quiet_until: int) -> None:
        """Set where a rate's baseline starts and how long it is muted, and clear its alarm."""
        number = self.filters[name]
        self._query(
            "REPLACE INTO accepted VALUES (?, ?, ?, ?)", number, measure, learn_from, quiet_until
        )
        self._query("DELETE FROM alarms WHERE filter = ? AND measure = ?", number, measure)


def _not_a_history_error(path: Path) -> InputError:
    return InputError(
        "this is no history of fourfold", "Name another file. It was not changed.", str(path)
    )


def _check_history_path(path: Path) -> None:
    """Raise InputError unless the path is a history or can become one.

    This runs before SQLite opens the file, which could modify another program's database.
    """
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", "Make the folder first.", str(path))
    if path.is_dir():
        raise _not_a_history_error(path)
    if path.exists():
        with path.open("rb") as file:
            header = file.read(72)
        if header and header[68:] != _APPLICATION:
            raise _not_a_history_error(path)


def _initialize_schema(database: sqlite3.Connection, path: Path) -> None:
    """Create the tables in a new database, or check the format version of an existing one."""
    database.execute("BEGIN IMMEDIATE")
    [version] = database.execute("PRAGMA user_version").fetchone()
    if version == 0:
        database.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")
        database.execute(f"PRAGMA user_version = {FORMAT}")
        for statement in _TABLES.split(";"):
            database.execute(statement)
    elif version != FORMAT:
        raise newer_format_error("history", version, FORMAT, str(path))
    database.execute("COMMIT")


@contextmanager
def open_history(path: Path) -> Iterator[History]:
    """Open or create the history as one transaction. A concurrent call waits for it to finish."""
    _check_history_path(path)
    with suppress(OSError):  # Either the file exists, or SQLite will report the problem.
        path.touch(PRIVATE, exist_ok=False)
    try:
        connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        with closing(connection) as database:
            _initialize_schema(database, path)
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("PRAGMA cache_size = -65536")
            database.execute("BEGIN IMMEDIATE")
            yield History(database)
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        cause = f"this history cannot be used: {error}"
        remedy = "Nothing was added. Check the disk and the permissions, and repeat the command."
        raise InputError(cause, remedy, str(path)) from None
