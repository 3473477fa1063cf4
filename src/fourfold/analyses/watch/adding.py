"""From any source to the history. Mail seen before counts once, and is corrected."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl

from fourfold.analyses.inputs import (
    deciding_roles,
    make_provenance,
    make_read_plan,
    open_input,
    refuse_dropping,
    role_capabilities,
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
from fourfold.sources.source import SHEET_COLUMN, Provenance, Source
from fourfold.sources.tables.cells import split_rule_lists, to_categorical
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.joining import find_id_column, normalize_id
from fourfold.tally.rows import Rows

# The share of a day's ids that may recur on another day, and a number that always may.
_BY_TIME_ZONES, _BY_CHANCE, _FEW = 0.75, 0.25, 2


class NewMessages(NamedTuple):
    """A day, key, truth, junk, sender and is_message_id; then flagged0, scanned0, rules0, ..."""

    messages: pl.DataFrame
    filters: list[str]
    provenance: Provenance


def _hashed(ids: pl.Series) -> pl.Series:
    """By a hash that no release of any library will change."""
    digests = b"".join(blake2b(each.encode(), digest_size=8).digest() for each in ids.to_list())
    return pl.Series("key", np.frombuffer(digests, "<i8"))


def _judge(rows: Rows, settings: Settings) -> LabelResolver:
    labels = settings.labels or (None if settings.positive else ("spam", "ham"))
    classes = resolve_labels(rows.distinct(list(rows.labels)), settings.positive, labels)
    if classes.positive is None:
        raise InputError(
            "no class is the positive one", f"Name it with {format_option('positive')}."
        )
    return LabelResolver(classes, settings)


def _is_spam(resolver: LabelResolver, rows: Rows) -> pl.Series:
    truth = resolver.truth(rows)
    return pl.Series(
        np.where(truth == UNLABELLED, np.nan, truth == resolver.classes.positive), nan_to_null=True
    ).cast(pl.Int8)


def _days(dates: pl.Series, settings: Settings, place: str) -> pl.Series:
    bare = dates.str.replace(TIME_OF_DAY, " ")
    days = map_to_periods(
        bare.drop_nulls().unique().to_list(), "day", settings.date_order, lambda _: place
    )
    ordinals = {text: date.fromisoformat(day).toordinal() for text, day in days.items() if day}
    if not ordinals:
        remedy = 'Rates are watched by the day. A table needs a column "date".'
        raise InputError("no message has a date", remedy, place)
    return bare.replace_strict(ordinals, default=None, return_dtype=pl.Int64)


def _ids(messages: pl.DataFrame, place: str) -> pl.Series:
    """Mail without a Message-ID is known by what it shows, for its place can change."""
    if not messages["key"].count():
        remedy = (
            f"Name the key with {format_option('id')}, or add one: it is how mail counts only once."
        )
        raise InputError('there is no "id" column', remedy, place)
    lacks = pl.col("key").is_null() | pl.col("key").eq_missing(pl.col("place"))
    if not messages.select(lacks.any()).item():
        return messages["key"]
    shown = pl.concat_str(
        pl.col("day", "sender", "subject", "^score.*$"), separator="\n", ignore_nulls=True
    )
    own = pl.format("{}\n{}", shown, pl.int_range(pl.len()).over(lacks, shown))
    return messages.select(pl.when(lacks).then(own).otherwise("key")).to_series()


def _judged(source: Source, messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    columns: dict[str, pl.Series | pl.Expr] = {}
    for at, name in enumerate(source.filters):
        rows = extract_filter_rows(messages, at)
        with source.placing_errors(name):
            resolver = _judge(rows, settings)
        outcomes = resolver.outcomes(rows)
        columns |= {
            "truth": _is_spam(resolver, rows),
            f"flagged{at}": pl.Series(outcomes.verdict == resolver.classes.positive),
            f"scanned{at}": pl.Series(~outcomes.unscanned),
            f"rules{at}": split_rule_lists(pl.col(f"rules{at}")).list.join(" "),
        }
    if source.accounts:
        junk = pl.col("filed") == "junk"
    else:
        junk = pl.lit(None, pl.Boolean)
    domain = pl.col("sender").str.extract(r"([^@<>\s]+)>?\s*$").str.to_lowercase()
    return messages.select("day", junk=junk, sender=domain, **columns)


def _plan(settings: Settings) -> ReadPlan:
    return replace(make_read_plan(settings), labels_role="optional", allows_silent_filter=True)


def read_new_messages(settings: Settings) -> NewMessages:
    refuse_dropping(settings)
    source = open_input(_plan(settings), settings)
    wanted = deciding_roles(source, settings)
    messages, place = list_messages(source, wanted), source.provenance.description
    messages = messages.with_columns(day=_days(messages["date"], settings, place))
    ids = _ids(messages, place)
    resolved = _judged(source, messages, settings).with_columns(
        _hashed(ids), is_message_id=ids.str.contains("[@\n]")
    )
    notes = []
    if undated := resolved["day"].null_count():
        notes.append(Note("undated", f"Left out for want of a date: {undated:,}.", level="warning"))
    had = role_capabilities({role for roles in wanted.values() for role in roles}, settings) | {
        capabilities.DATES
    }
    provenance = make_provenance(source, settings, had, *notes)
    # That a message has copies does not matter here.
    kept = tuple(note for note in provenance.notes if note.code != "duplicates")
    return NewMessages(resolved.drop_nulls("day"), list(wanted), replace(provenance, notes=kept))


def _on_their_first_day(messages: pl.DataFrame, history: History) -> pl.DataFrame:
    """A log and a mailbox can date one message differently."""
    days, held = set(messages["day"].unique().to_list()), history.days
    near = sorted(
        {day + step for day in days for step in range(-NEAR_DAYS, NEAR_DAYS + 1)} & held.keys()
    )
    known = [
        pl.DataFrame(
            {"key": history.keys_on(day), "home": day, "is_new": False},
            {"key": pl.Int64, "home": pl.Int64, "is_new": pl.Boolean},
        )
        for day in near
    ]
    again = (
        messages.filter(pl.col("key").is_duplicated())
        .select("key", home="day", is_new=True)
        .unique()
    )
    homes = messages.select("key", "day").unique().join(pl.concat([again, *known]), "key")
    homes = homes.filter((pl.col("home") - pl.col("day")).abs() <= NEAR_DAYS).sort("is_new", "home")
    homes = homes.unique(["key", "day"], keep="first").drop("is_new")
    return messages.join(homes, ["key", "day"], "left", maintain_order="left").with_columns(
        dated="day",
        day=pl.coalesce("home", "day"),
    )


def _refuse_restarting_ids(messages: pl.DataFrame, history: History, place: str) -> None:
    """Row numbers recur day after day. Real ids do so where two clocks disagree, but only some."""
    volumes = Counter(history.days) | Counter(dict(messages["dated"].value_counts().iter_rows()))
    moved = messages.filter(pl.col("dated") != pl.col("day")).group_by("day", "dated")
    days = moved.agg(pl.len(), pl.col("is_message_id").all()).sort("dated", "day")
    for first, again, count, are_message_ids in days.iter_rows():
        most = _BY_TIME_ZONES if are_message_ids else _BY_CHANCE
        if count > max(most * min(volumes[first], volumes[again]), _FEW):
            raise InputError(
                f"{count:,} messages of {date.fromordinal(again)} have the same id as one of "
                f"{date.fromordinal(first)}, so the ids seem to start afresh each day",
                "Give each message an id of its own, such as its Message-ID, or name such a "
                f"column with {format_option('id')}. Nothing was stored.",
                place,
            )


def add_messages(found: NewMessages, history: History) -> None:
    messages = _on_their_first_day(found.messages, history)
    _refuse_restarting_ids(messages, history, found.provenance.description)
    # Of several copies the last counts, and that is one that a user moved, if any did.
    is_moved = (pl.col("junk") != pl.col("flagged0")).fill_null(False)
    messages = messages.sort("day", "key", is_moved, maintain_order=True)
    days = messages["day"].unique().to_list()
    history.add_messages(messages.select("day", "key", "truth", "junk", "sender").iter_rows(), days)
    for at, name in enumerate(found.filters):
        own = (f"{column}{at}" for column in ("flagged", "scanned", "rules"))
        history.add_results(name, messages.select("day", "key", *own).iter_rows())


def add_truths(settings: Settings, history: History) -> Iterator[Note]:
    """Labels alone, for mail that is in the history already."""
    table = open_truths(_plan(settings))
    if table.header.find(SHEET_COLUMN):
        raise sheet_conflict_error("watching")
    if settings.id:
        key = table.header.require(settings.id, format_option("id"))
    else:
        key = find_id_column(table)
    cells = table.lazy({"key": key, "truth": find_truth_column(table.header, settings.truth)})
    with table.reading():
        given = (
            cells.select(normalize_id(pl.col("key")), pl.col("truth").cast(pl.String))
            .drop_nulls()
            .collect()
        )
    rows = Rows({"truth": to_categorical(given["truth"])})
    labels = pl.DataFrame(
        {"key": _hashed(given["key"]), "truth": _is_spam(_judge(rows, settings), rows)}
    ).drop_nulls()
    if unmatched := max(labels["key"].n_unique() - history.label(labels.iter_rows()), 0):
        text = f"Truths that have no message in the history: {unmatched:,}."
        yield Note("unmatched-labels", text, level="warning")
