"""Storing answers about suspects, each for all the messages that its suspect stands for."""

from functools import partial
from pathlib import Path

import polars as pl

from fourfold.analyses.suspects.opening import rank_input
from fourfold.analyses.suspects.ranking import keep_alike
from fourfold.analyses.suspects.to_do import ToDo, make_to_do
from fourfold.errors import InputError, Note
from fourfold.options.commands import SAMPLE
from fourfold.options.settings import Settings
from fourfold.sources.history import schema
from fourfold.sources.history.labelling import store_aimed_labels
from fourfold.sources.history.store import History, update_history
from fourfold.sources.sheets.classes import is_spam
from fourfold.sources.stream.days import parse_day_column
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.table import LazyTable

_SPAN = ("first_date", "last_date")


def store_answer(history: History, shown: str, members: pl.DataFrame, spam: bool | None) -> int:
    """Label the message that was shown and the rest of its campaign, and return their number."""
    # A domain is no campaign: one user of a free mail service does not speak for the others.
    has_address = pl.coalesce("address_hash", "sender_hash").is_not_null()
    members = members.filter(has_address | (pl.col("id") == shown))
    messages = members.select("id", "flagged", day=schema.to_ordinal(pl.col("date")))
    return store_aimed_labels(history, shown, messages, spam)


def _read_answers(table: LazyTable, settings: Settings) -> pl.DataFrame:
    truth = find_truth_column(table.header, settings.truth)
    columns = {name: table.header.require(name, "a sheet") for name in ("id", *_SPAN)}
    with table.convert_errors():
        rows = table.lazy(columns | {"truth": truth}).cast(pl.String).collect()
    for name in _SPAN:  # A spreadsheet may have written them in its own way.
        dates = rows.select(date=name)
        day = parse_day_column(dates.lazy(), settings.date_order, table.name)
        rows = rows.with_columns(dates.select(day.alias(name)))
    answers = [is_spam(cell or "", partial(table.locate, truth, cell)) for cell in rows["truth"]]
    labels = pl.Series("is_spam", answers, pl.Boolean)
    return rows.with_columns(normalize_id(pl.col("id")), labels).drop_nulls("is_spam")


def store_sheet_of_suspects(
    path: Path, table: LazyTable, settings: Settings
) -> tuple[ToDo, list[Note]]:
    """Store a sheet's answers in a history, and return what to do about them."""
    answers = _read_answers(table, settings)
    if answers.is_empty():
        raise InputError("no row has a truth yet", 'Fill in "truth".', table.name)
    ranked = rank_input(Settings(command=SAMPLE, data=[path]), takes_first_filter=True)
    messages, stored, unmatched = ranked.ranking.messages, 0, 0
    with update_history(path) as history:
        for row in answers.iter_rows(named=True):
            shown = messages.filter(id=row["id"])
            if shown.is_empty():
                unmatched += 1
                continue
            # Mail that came after the sheet was written is not what the user answered about.
            in_span = pl.col("date").is_between(row["first_date"], row["last_date"])
            group = keep_alike(messages.filter(in_span, group=shown["group"][0]))
            stored += store_answer(history, row["id"], pl.concat([shown, group]), row["is_spam"])
        to_do = make_to_do(ranked, history)
    if not stored:
        cause = "no labelled message of this sheet is in the history's last three months"
        raise InputError(cause, "Give the history that has the sheet's mail.", table.name)
    notes = [Note("labels-stored", f"Labels stored from {table.name}: {stored:,}.")]
    if unmatched:
        text = f"Truths that have no message in the history: {unmatched:,}."
        notes.append(Note("unmatched-labels", text, level="warning"))
    return to_do, notes
