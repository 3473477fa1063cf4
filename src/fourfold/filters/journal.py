"""A SQLite journal of a run's results, so that an interrupted run can be resumed."""

import json
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.errors import InputError, newer_format_error

FORMAT = 1
# This entry of a plan lists a key for each message, in the order of the results.
ORDER = "order"
_FILE = "journal.sqlite"


class ScanRecord(NamedTuple):
    """One filter's result for one message. Field names are column suffixes in the results table."""

    verdict: str | None = None
    score: str | None = None
    rules: str | None = None
    seconds: float | None = None
    problem: str | None = None
    version: str | None = None


class Journal:
    """The results recorded so far. Opening it fails if the run began with a different plan."""

    def __init__(self, folder: Path, database: sqlite3.Connection, plan: Mapping[str, Any]) -> None:
        self.folder, self._database = folder, database
        # The exclusive lock lasts as long as this process, and keeps a second run out.
        database.executescript(
            "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        )
        database.execute("BEGIN EXCLUSIVE")
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version == 0:
            database.execute("CREATE TABLE plan (json)")
            database.execute(
                f"CREATE TABLE results (filter, message, {', '.join(ScanRecord._fields)}, "
                "PRIMARY KEY (filter, message))"
            )
            database.execute(f"PRAGMA user_version = {FORMAT}")
        elif version != FORMAT:
            raise newer_format_error("unfinished run", version, FORMAT, str(folder))
        if self.is_empty:
            database.execute("DELETE FROM plan")
            database.execute("INSERT INTO plan VALUES (?)", [json.dumps(plan)])
        stored_plan = json.loads(database.execute("SELECT json FROM plan").fetchone()[0])
        database.execute("COMMIT")
        self.order: list[str] | None = stored_plan.pop(ORDER, None)
        if self.order and sorted(self.order) == sorted(plan[ORDER]):
            # The messages are the same, even if a mail client has moved some.
            del stored_plan["mail"]
        if changed := [part for part in stored_plan if stored_plan[part] != plan.get(part)]:
            raise InputError(
                f"this unfinished run was begun with other {' and '.join(changed)}",
                "Repeat its command exactly, or delete the folder to start afresh.",
                str(folder),
            )

    @property
    def is_empty(self) -> bool:
        return not self._database.execute("SELECT 1 FROM results LIMIT 1").fetchone()

    def record(self, name: str, outcomes: Mapping[int, ScanRecord]) -> None:
        """Store a filter's results, keyed by message position, in one transaction."""
        insert = f"INSERT INTO results VALUES (?, ?{', ?' * len(ScanRecord._fields)})"
        self._database.execute("BEGIN")
        self._database.executemany(
            insert, ((name, position, *outcome) for position, outcome in outcomes.items())
        )
        self._database.execute("COMMIT")

    def outcomes(self, name: str) -> dict[int, ScanRecord]:
        """Return a filter's stored results, keyed by message position."""
        rows = self._database.execute("SELECT * FROM results WHERE filter = ?", [name])
        return {message: ScanRecord(*fields) for _, message, *fields in rows}


@contextmanager
def open_journal(folder: Path, plan: Mapping[str, object]) -> Iterator[Journal]:
    """Create or resume the journal in `folder`.

    The folder is deleted when the run succeeds, or if an InputError stops it before any result.
    """
    if folder.exists() and any(folder.iterdir()) and not (folder / _FILE).exists():
        cause = "a run needs this name for its own folder"
        raise InputError(cause, "Move it away, or choose another output.", str(folder))
    folder.mkdir(exist_ok=True, mode=0o700)
    try:
        with closing(sqlite3.connect(folder / _FILE, timeout=0, isolation_level=None)) as database:
            journal = Journal(folder, database, plan)
            try:
                yield journal
            except InputError:
                if journal.is_empty:
                    shutil.rmtree(folder)
                raise
    except sqlite3.Error as error:
        remedy = "Make room on the disk, and repeat the command to carry on."
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            remedy = "Another run is writing it. Wait for that one."
        raise InputError(f"the run cannot be recorded: {error}", remedy, str(folder)) from None
    shutil.rmtree(folder)
