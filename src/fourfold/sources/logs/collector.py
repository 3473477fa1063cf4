"""Collecting one filter's log entries into a table in which each message counts once."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.errors import Note
from fourfold.products.product import LogEntry
from fourfold.sources.about import COPIES, ROLES, MessageInfo, ScanCensus, make_copy_key
from fourfold.sources.collected import CollectedTable, cluster_copies, is_repeated
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.scanning import Spool


def _without_outgoing(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, pl.Series, Note]:
    """Return the incoming mail, the ids of the outgoing mail, and a note.

    Rescans of outgoing mail are dropped too. If all the mail is outgoing, none is dropped.
    """
    sent = rows.filter(pl.col("outgoing").is_not_null()).select("id", COPIES).collect()
    is_rescan = pl.col(COPIES).is_in(sent[COPIES].implode()).fill_null(False)
    incoming, ids = rows.filter(pl.col("outgoing").is_null(), ~is_rescan), sent["id"].unique()
    if incoming.head(1).collect().is_empty():
        text = (
            "All of this mail is logged as sent by your own users, so none was left out for that."
        )
        return rows, ids.clear(), Note("outgoing-mail", text, "warning")
    text = f"Messages that your own users sent were left out: {len(ids):,}."
    return incoming, ids, Note("outgoing-mail", text)


class LogCollector:
    """Spools one filter's log entries to disk, and builds its results table."""

    def __init__(self, name: str, with_points: bool = False) -> None:
        self._with_points, self._has_outgoing = with_points, False
        self.name, self.survey, self._spool = name, ScanCensus(), Spool()

    def add(self, about: MessageInfo, logged: LogEntry, time: str | None) -> None:
        """Record an entry. Of those with a `time`, only one per message reaches the table."""
        assert logged.scan is not None
        self.survey.record(self.name, None, logged.scan)
        order = None if time is None else f"{logged.standing:d} {time}"
        if logged.id:
            if time is None:
                sender = logged.sender.lower()
            else:
                sender = about.sender_domain or ""
            about = about._replace(campaign=make_copy_key(logged.id, sender))
        cells = logged.scan.as_stored(with_points=self._with_points)
        self._has_outgoing |= logged.is_outgoing
        self._spool.writer.writerow([*about, *cells, order, "yes" if logged.is_outgoing else None])

    def table(self, place: str, paths: Sequence[Path]) -> tuple[LazyTable, list[Note]]:
        """Return the table and its notes, without outgoing mail or superseded outcomes."""
        rows = (
            self._spool.blocks([*MessageInfo._fields, *ROLES, "order", "outgoing"])
            .lazy()
            .with_row_index()
        )
        outgoing, notes = CollectedTable.outgoing, []
        if self._has_outgoing:
            rows, outgoing, note = _without_outgoing(rows)
            notes.append(note)
        outcomes = rows.filter(is_repeated(rows), pl.col("order").is_not_null())
        outcomes = outcomes.select("index", COPIES, "truth", "order").sort("order", "index")
        superseded = outcomes.filter(~pl.struct(COPIES, "truth").is_last_distinct()).collect()[
            "index"
        ]
        result_columns = (
            pl.col(role).alias(f"{self.name}_{role}") for role in self.survey.roles(self.name)
        )
        rows = rows.filter(~pl.col("index").is_in(superseded.implode())).select(
            *MessageInfo._fields, *result_columns
        )
        rows, copy_notes = cluster_copies(rows)
        notes += copy_notes
        if len(superseded):
            text = (
                "A message counts once, with its last outcome. Other lines for the same messages, "
                f"as after greylisting or for more recipients: {len(superseded):,}."
            )
            notes.append(Note("repeated-lines", text))
        table = CollectedTable.from_rows(place, rows, paths, self.survey)
        table.outgoing = outgoing
        return table, [*notes, *self.survey.notes(self.name)]

    @property
    def has_results(self) -> bool:
        return bool(self.survey.count(self.name, lambda shape: shape.is_result))
