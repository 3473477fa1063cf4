"""Add messages to the history. A message seen before is updated, and counts only once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl

from fourfold.analyses.inputs import (
    make_provenance,
    make_read_plan,
    open_input,
    refuse_dropping,
    role_capabilities,
    verdict_roles,
)
from fourfold.analyses.watch.history import NEAR_DAYS, History
from fourfold.errors import InputError, Note, format_option
from fourfold.labels.classes import UNLABELLED, resolve_labels
from fourfold.labels.resolver import LabelResolver
from fourfold.options import capabilities
from fourfold.options.settings import Settings
from fourfold.sources.dates import TIME_OF_DAY, map_to_periods
from fourfold.sources.listing import extract_filter_rows, list_messages
from fourfold.sources.plan import ReadPlan
from fourfold.sources.readers import open_truths
from fourfold.sources.sheets.sheet import sheet_conflict_error
from fourfold.sources.source import ROW_CODE_COLUMN, Provenance, Source
from fourfold.sources.tables.cells import split_rule_lists, to_categorical
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.joining import find_id_column, normalize_id
from fourfold.tally.rows import Rows

# The share of a day's ids that may recur on another day, and a number that always may.
_BY_TIME_ZONES, _BY_CHANCE, _FEW = 0.75, 0.25, 2


class NewMessages(NamedTuple):
    """Messages that are ready to be stored.

    The columns are day, key, truth, junk, sender and is_message_id, followed by flagged0, scanned0
    and rules0 for the first filter, and so on.
    """

    messages: pl.DataFrame
    filters: list[str]
    provenance: Provenance


def _hash_ids(ids: pl.Series) -> pl.Series:
    """Return 64-bit BLAKE2b hashes, which unlike Polars' hashes are stable across releases."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in ids.to_list())
    return pl.Series("key", np.frombuffer(digests, "<i8"))


def _make_resolver(rows: Rows, settings: Settings) -> LabelResolver:
    labels = settings.labels or (None if settings.positive else ("spam", "ham"))
    classes = resolve_labels(rows.distinct(list(rows.labels)), settings.positive, labels)
    if classes.positive is None:
        raise InputError(
            "no class is the positive one", f"Name it with {format_option('positive')}."
        )
    return LabelResolver(classes, settings)


def _encode_truth(resolver: LabelResolver, rows: Rows) -> pl.Series:
    """Return 1 for spam, 0 for ham, and null for an unlabelled row."""
    truth = resolver.truth(rows)
    return pl.Series(
        np.where(truth == UNLABELLED, np.nan, truth == resolver.classes.positive), nan_to_null=True
    ).cast(pl.Int8)


def _parse_days(dates: pl.Series, settings: Settings, place: str) -> pl.Series:
    """Return each date's day ordinal, or null if it has none."""
    without_time = dates.str.replace(TIME_OF_DAY, " ")
    days = map_to_periods(
        without_time.drop_nulls().unique().to_list(), "day", settings.date_order, lambda _: place
    )
    ordinals = {text: date.fromisoformat(day).toordinal() for text, day in days.items() if day}
    if not ordinals:
        remedy = 'Rates are watched by the day. A table needs a column "date".'
        raise InputError("no message has a date", remedy, place)
    return without_time.replace_strict(ordinals, default=None, return_dtype=pl.Int64)


def _message_ids(messages: pl.DataFrame, place: str) -> pl.Series:
    """Return each message's id. One without an id is identified by content, since files move."""
    if not messages["key"].count():
        remedy = (
            f"Name the key with {format_option('id')}, or add one: it is how mail counts only once."
        )
        raise InputError('there is no "id" column', remedy, place)
    lacks_id = pl.col("key").is_null() | pl.col("key").eq_missing(pl.col("place"))
    if not messages.select(lacks_id.any()).item():
        return messages["key"]
    fingerprint = pl.concat_str(
        pl.col("day", "sender", "subject", "^score.*$"), separator="\n", ignore_nulls=True
    )
    synthetic_id = pl.format(
        "{}\n{}", fingerprint, pl.int_range(pl.len()).over(lacks_id, fingerprint)
    )
    return messages.select(pl.when(lacks_id).then(synthetic_id).otherwise("key")).to_series()


def _resolve_outcomes(source: Source, messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Return the columns that the history stores for each message and filter."""
    columns: dict[str, pl.Series | pl.Expr] = {}
    for index, name in enumerate(source.filters):
        rows = extract_filter_rows(messages, index)
        with source.locate_errors(name):
            resolver = _make_resolver(rows, settings)
        outcomes = resolver.outcomes(rows)
        columns |= {
            "truth": _encode_truth(resolver, rows),
            f"flagged{index}": pl.Series(outcomes.verdict == resolver.classes.positive),
            f"scanned{index}": pl.Series(~outcomes.unscanned),
            f"rules{index}": split_rule_lists(pl.col(f"rules{index}")).list.join(" "),
        }
    if source.accounts:
        junk = pl.col("filed") == "junk"
    else:
        junk = pl.lit(None, pl.Boolean)
    domain = pl.col("sender").str.extract(r"([^@<>\s]+)>?\s*$").str.to_lowercase()
    return messages.select("day", junk=junk, sender=domain, **columns)


def _make_watch_plan(settings: Settings) -> ReadPlan:
    return replace(make_read_plan(settings), labels_role="optional", allows_silent_filter=True)


def read_new_messages(settings: Settings) -> NewMessages:
    """Read the input into the form that the history stores, leaving out undated messages."""
    refuse_dropping(settings)
    source = open_input(_make_watch_plan(settings), settings)
    roles_by_filter = verdict_roles(source, settings)
    messages, place = list_messages(source, roles_by_filter), source.provenance.description
    messages = messages.with_columns(day=_parse_days(messages["date"], settings, place))
    ids = _message_ids(messages, place)
    resolved = _resolve_outcomes(source, messages, settings).with_columns(
        _hash_ids(ids), is_message_id=ids.str.contains("[@\n]")
    )
    notes = []
    if undated := resolved["day"].null_count():
        notes.append(Note("undated", f"Left out for want of a date: {undated:,}.", level="warning"))
    available = role_capabilities(
        {role for roles in roles_by_filter.values() for role in roles}, settings
    ) | {capabilities.DATES}
    provenance = make_provenance(source, settings, available, *notes)
    # Duplicates count only once here, so the note on them does not apply.
    kept = tuple(note for note in provenance.notes if note.code != "duplicates")
    return NewMessages(
        resolved.drop_nulls("day"), list(roles_by_filter), replace(provenance, notes=kept)
    )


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
        pl.DataFrame(
            {"key": history.keys_on(day), "home": day, "is_new": False},
            {"key": pl.Int64, "home": pl.Int64, "is_new": pl.Boolean},
        )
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


def add_messages(found: NewMessages, history: History) -> None:
    """Store the messages and each filter's results in the history."""
    messages = _assign_first_day(found.messages, history)
    _refuse_restarting_ids(messages, history, found.provenance.description)
    # The last copy of a message wins, so sort the copies that a user moved to the end.
    is_moved = (pl.col("junk") != pl.col("flagged0")).fill_null(False)
    messages = messages.sort("day", "key", is_moved, maintain_order=True)
    days = messages["day"].unique().to_list()
    history.add_messages(messages.select("day", "key", "truth", "junk", "sender").iter_rows(), days)
    for index, name in enumerate(found.filters):
        columns = (f"{column}{index}" for column in ("flagged", "scanned", "rules"))
        history.add_results(name, messages.select("day", "key", *columns).iter_rows())


def add_truths(settings: Settings, history: History) -> Iterator[Note]:
    """Label messages that are already in the history, and yield a note on any unmatched labels."""
    table = open_truths(_make_watch_plan(settings))
    if table.header.find(ROW_CODE_COLUMN):
        raise sheet_conflict_error("watching")
    if settings.id:
        key = table.header.require(settings.id, format_option("id"))
    else:
        key = find_id_column(table)
    cells = table.lazy({"key": key, "truth": find_truth_column(table.header, settings.truth)})
    with table.convert_errors():
        labelled = (
            cells.select(normalize_id(pl.col("key")), pl.col("truth").cast(pl.String))
            .drop_nulls()
            .collect()
        )
    rows = Rows({"truth": to_categorical(labelled["truth"])})
    labels = pl.DataFrame(
        {
            "key": _hash_ids(labelled["key"]),
            "truth": _encode_truth(_make_resolver(rows, settings), rows),
        }
    ).drop_nulls()
    if unmatched := max(labels["key"].n_unique() - history.label(labels.iter_rows()), 0):
        text = f"Truths that have no message in the history: {unmatched:,}."
        yield Note("unmatched-labels", text, level="warning")
