"""Add messages and labels to the history. A message seen before is updated, and counts once."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import polars as pl

from fourfold.analyses.watch.daily import store_day
from fourfold.analyses.watch.reading import NewMessages, find_key_column, read_truths
from fourfold.errors import InputError, Note, format_option
from fourfold.options.settings import Settings
from fourfold.sources.deliveries import is_flag, is_refusal, is_rejection, merge_entries
from fourfold.sources.history import schema
from fourfold.sources.history.labelling import store_sheet
from fourfold.sources.history.store import History
from fourfold.sources.sheets.codes import read_sheet_rows
from fourfold.sources.source import ROW_CODE_COLUMN
from fourfold.sources.stream.joining import NEAR_DAYS
from fourfold.sources.tables.table import LazyTable

# The share of a day's ids that may recur on another day, and a number that always may.
_BY_TIME_ZONES, _BY_CHANCE, _FEW = 0.75, 0.25, 2


def _assign_first_day(messages: pl.DataFrame, history: History) -> pl.DataFrame:
    """Move each message to the first nearby day on which its id was seen.

    A log and a mailbox can date the same message differently. The original day is kept as `dated`.
    """
    days, stored_days = set(messages["day"].unique().to_list()), history.days
    near = sorted(
        {day + step for day in days for step in range(-NEAR_DAYS, NEAR_DAYS + 1)}
        & stored_days.keys()
    )
    known = [
        history.read_day(day, ["key", "day"]).select("key", home="day", is_new=False)
        for day in near
    ]
    repeats = (
        messages.filter(pl.col("key").is_duplicated())
        .select("key", home="day", is_new=True)
        .unique()
    )
    homes = messages.select("key", "day").unique().join(pl.concat([repeats, *known]), "key")
    homes = homes.filter((pl.col("home") - pl.col("day")).abs() <= NEAR_DAYS).sort("is_new", "home")
    homes = homes.unique(["key", "day"], keep="first").drop("is_new")
    return messages.join(homes, ["key", "day"], "left", maintain_order="left").with_columns(
        dated="day",
        day=pl.coalesce("home", "day"),
    )


def _refuse_restarting_ids(messages: pl.DataFrame, history: History, place: str) -> None:
    """Raise InputError if so many ids recur on another day that they must be row numbers.

    Real ids also recur when two clocks disagree, but only for part of a day's mail.
    """
    volumes = Counter(history.days) | Counter(dict(messages["dated"].value_counts().iter_rows()))
    moved = messages.filter(pl.col("dated") != pl.col("day")).group_by("day", "dated")
    days = moved.agg(pl.len(), pl.col("is_message_id").all()).sort("dated", "day")
    for first, again, count, are_message_ids in days.iter_rows():
        max_share = _BY_TIME_ZONES if are_message_ids else _BY_CHANCE
        if count > max(max_share * min(volumes[first], volumes[again]), _FEW):
            raise InputError(
                f"{count:,} messages of {date.fromordinal(again)} have the same id as one of "
                f"{date.fromordinal(first)}, so the ids seem to start afresh each day",
                "Give each message an id of its own, such as its Message-ID, or name such a "
                f"column with {format_option('id')}. Nothing was stored.",
                place,
            )


def _merge_repeats(messages: pl.DataFrame, numbers: list[int]) -> pl.DataFrame:
    """Merge the rows of each message. A later value replaces an earlier one, unless it is null."""
    is_repeated = messages["key"].is_duplicated()
    if not is_repeated.any():
        return messages
    verdict = pl.coalesce(f"verdict{number}" for number in numbers)
    is_final = verdict.is_not_null() & (is_rejection(verdict) | ~is_refusal(verdict))
    # Format 1 kept neither ids nor deferrals.
    is_final &= pl.col("id").is_not_null() | (pl.col("revision") > 0)
    # A header is no better than the log's line for the same message.
    repeats = messages.filter(is_repeated).sort(
        is_final, ~pl.col("is_stored_only"), maintain_order=True
    )
    repeats = repeats.with_row_index()
    merged = merge_entries(repeats.select("index", "recipients", message="key", verdict=verdict))
    repeats = repeats.join(merged, "index", suffix="_merged", maintain_order="left")
    latest = {name: pl.col(name).drop_nulls().last() for name in messages.columns}
    latest["revision"] = pl.col("revision").min()
    latest["is_stored_only"] = pl.col("is_stored_only").all()
    latest["recipients"] = pl.coalesce(pl.last("recipients_merged"), latest["recipients"])
    for number in numbers:
        scanned = pl.col(f"flagged{number}").filter(pl.col(f"verdict{number}").is_not_null())
        latest[f"flagged{number}"] = pl.coalesce(scanned.last(), latest[f"flagged{number}"])
    kept = repeats.group_by("kept").agg(**latest).drop("kept")
    return pl.concat([messages.filter(~is_repeated), kept])


def _drop_doubles_without_id(messages: pl.DataFrame, numbers: list[int]) -> pl.DataFrame:
    """Drop the mail without a Message-ID that a mailbox gave, as far as a log has its like."""
    lacks_id, is_stored = pl.col("id").is_null(), pl.col("is_stored_only")
    if messages.filter(lacks_id)["is_stored_only"].n_unique() < 2:
        return messages
    verdict = pl.coalesce(f"verdict{number}" for number in numbers)
    kind = (
        lacks_id,
        "sender_domain",
        is_flag(verdict).alias("flag"),
        is_refusal(verdict).alias("refusal"),
    )
    is_double = is_stored.cum_sum().over(kind) <= (~is_stored).sum().over(kind)
    return messages.filter(~(lacks_id & is_stored & is_double))


def add_messages(found: NewMessages, history: History) -> set[int]:
    """Store the messages and each filter's results, and return the days that changed."""
    messages = _assign_first_day(found.messages, history)
    _refuse_restarting_ids(messages, history, found.provenance.description)
    for name in found.filters:
        history.add_filter(name)
    filters, revision, changed = history.filters, history.revision + 1, set()
    numbered = {
        f"{role}{index}": f"{role}{filters[name]}"
        for index, name in enumerate(found.filters)
        for role in schema.RESULTS
    }
    messages = messages.rename(numbered).drop("dated", "home", "is_message_id")
    messages = messages.with_columns(revision=pl.lit(revision, pl.Int32))
    for (day,), new in messages.group_by("day"):
        stored = history.read_day(day)
        merged = _merge_repeats(pl.concat([stored, new], how="diagonal"), list(filters.values()))
        merged = _drop_doubles_without_id(merged, list(filters.values()))
        merged = merged.sort("key", "recipients", maintain_order=True)
        if (merged["revision"] == revision).any():
            history.start_revision()
        if not merged.equals(stored):
            store_day(history, day, merged)
            changed.add(day)
    levels = history.read_state("levels") or {}
    history.write_state(
        "levels", {key: levels.get(key, {}) | new for key, new in found.levels.items()}
    )
    return changed


def _add_truths(truths: pl.DataFrame, history: History) -> Iterator[Note]:
    matched = set[int]()
    for day in history.days:
        keys = history.read_day(day, ["key"]).join(truths, "key", "semi")["key"]
        if len(keys):
            matched.update(keys)
            store_day(history, day, history.read_day(day).update(truths, on="key"))
    if unmatched := len(truths) - len(matched):
        text = f"Truths that have no message in the history: {unmatched:,}."
        yield Note("unmatched-labels", text, level="warning")


def is_sheet(table: LazyTable) -> bool:
    return bool(table.header.find(ROW_CODE_COLUMN))


def add_labels(table: LazyTable, settings: Settings, history: History) -> Iterator[Note]:
    """Label messages that are in the history, from a review sheet or a plain table."""
    if not is_sheet(table):
        return _add_truths(read_truths(table, settings), history)
    columns = {
        "code": table.header.require(ROW_CODE_COLUMN, "a sheet"),
        "id": find_key_column(table, settings),
    }
    columns |= {
        name: column for name in ("place", "sender_domain") if (column := table.header.find(name))
    }
    with table.convert_errors():
        cells = table.lazy(columns).cast(pl.String).collect()
    return store_sheet(history, read_sheet_rows([table], settings.truth), cells, table.name)
