"""Collecting one filter's log entries into a table in which each message counts once."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.products.product import LogEntry
from fourfold.sources.about import COPIES, ROLES, MessageInfo, ScanCensus, make_copy_key
from fourfold.sources.collected import CollectedTable, cluster_copies, is_repeated
from fourfold.sources.deliveries import hash_ids, merge_entries
from fourfold.sources.senders import hash_sender
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.scanning import Spool

_FEW_LINES = 20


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


def _keep_final_outcomes(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, int]:
    """Return the rows without those that a later one supersedes, and the number of those."""
    repeats = rows.filter(is_repeated(rows), pl.col("order").is_not_null()).sort("order", "index")
    message = pl.concat_str(COPIES, "truth", ignore_nulls=True).alias("message")
    merged = merge_entries(repeats.select("index", message, "recipients", "verdict").collect())
    superseded = merged.filter(pl.col("index") != pl.col("kept"))["index"]
    recipients = pl.col("index").replace_strict(
        merged["index"], merged["recipients"], default=pl.col("recipients")
    )
    rows = rows.with_columns(recipients=recipients) if len(merged) else rows
    return rows.filter(~pl.col("index").is_in(superseded.implode())), len(superseded)


class LogTable(CollectedTable):
    """The results table of a log."""

    is_live = False  # whether it is of the mail that came to a server, and not of a test run
    sent: pl.Series  # hashes of the ids and recipients of the outgoing mail
    with_recipients: pl.LazyFrame  # the rows, with two columns that no output shows


class LogCollector:
    """Spools one filter's log entries to disk, and builds its results table."""

    def __init__(self, name: str, with_points: bool = False) -> None:
        self._with_points, self._sent, self._is_live = with_points, set[str](), False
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
        if logged.is_outgoing:
            self._sent.update(
                [logged.id or "", *filter(None, map(hash_sender, logged.recipients.split()))]
            )
        self._is_live |= time is not None
        outgoing = "yes" if logged.is_outgoing else None
        self._spool.writer.writerow([*about, *cells, order, outgoing, logged.recipients])

    def table(
        self, place: str, paths: Sequence[Path], *, is_part: bool = False
    ) -> tuple[LazyTable, list[Note]]:
        """Return the table and its notes, without outgoing mail or superseded outcomes.

        A few lines that are `is_part` of a longer log may all be outgoing by chance.
        """
        rows = (
            self._spool.blocks([*MessageInfo._fields, *ROLES, "order", "outgoing", "recipients"])
            .lazy()
            .with_row_index()
        )
        outgoing, notes = CollectedTable.outgoing, []
        if self._sent:
            rows, outgoing, note = _without_outgoing(rows)
            notes.append(note)
            if is_part and note.warning and rows.select(pl.len()).collect().item() < _FEW_LINES:
                raise InputError("all the mail was sent by your own users", "", place, "no-mail")
        rows, superseded = _keep_final_outcomes(rows)
        result_columns = (
            pl.col(role).alias(f"{self.name}_{role}") for role in self.survey.roles(self.name)
        )
        rows = rows.select(
            *MessageInfo._fields, *result_columns, "recipients", time=pl.col("order").str.slice(2)
        )
        rows, copy_notes = cluster_copies(rows)
        notes += copy_notes
        if superseded:
            text = (
                "A message counts once, with its last outcome. Other lines for the same messages, "
                f"as after greylisting or for more recipients: {superseded:,}."
            )
            notes.append(Note("repeated-lines", text))
        whole = CollectedTable.from_rows(place, rows, paths, self.survey)
        table = LogTable(place, whole.all_rows().drop("recipients", "time"))
        table.temp_file_owner, table.paths, table.survey = whole, whole.paths, self.survey
        table.outgoing, table.is_live = outgoing, self._is_live
        table.with_recipients = whole.all_rows()
        table.sent = hash_ids(sorted(self._sent))
        return table, [*notes, *self.survey.notes(self.name)]

    @property
    def has_results(self) -> bool:
        return bool(self.survey.count(self.name, lambda shape: shape.is_result))
