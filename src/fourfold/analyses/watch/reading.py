"""Read new mail, logs and labels into the form that the history stores."""

from dataclasses import replace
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
from fourfold.errors import InputError, Note, format_option
from fourfold.labels.classes import UNLABELLED, resolve_labels
from fourfold.labels.resolver import LabelResolver
from fourfold.labels.vocabulary import UNSURE_WORDS
from fourfold.options import capabilities
from fourfold.options.settings import Settings
from fourfold.sources.deliveries import is_flag, to_word
from fourfold.sources.history import schema
from fourfold.sources.listing import extract_filter_rows, list_messages
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import Provenance, Source, Stream
from fourfold.sources.stream.days import parse_day_column
from fourfold.sources.tables.cells import split_rule_lists, to_categorical
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.joining import find_id_column, normalize_id
from fourfold.sources.tables.table import LazyTable
from fourfold.tally.rows import Rows

_OF_DELIVERY = sorted({*UNSURE_WORDS, "no action"})


class NewMessages(NamedTuple):
    """Messages that are ready to be stored.

    They have some of the history's columns, and `is_message_id`. Each filter's columns end in its
    position among `filters`.
    """

    messages: pl.DataFrame
    filters: list[str]
    provenance: Provenance
    stream: Stream | None
    levels: dict[str, dict[str, float]]  # those that the filters' results state


def _make_resolver(rows: Rows, settings: Settings) -> LabelResolver:
    labels = settings.labels or (None if settings.positive else ("spam", "ham"))
    classes = resolve_labels(rows.distinct(list(rows.labels)), settings.positive, labels)
    if classes.positive is None:
        raise InputError(
            "no class is the positive one", f"Name it with {format_option('positive')}."
        )
    return LabelResolver(classes, settings)


def _name_truths(resolver: LabelResolver, rows: Rows) -> pl.Series:
    """Return "spam" for the positive class, "ham" for another, and null for an unlabelled row."""
    truth = resolver.truth(rows)
    codes = np.where(truth == UNLABELLED, 2, truth == resolver.classes.positive)
    return pl.Series("truth", ["ham", "spam", None]).gather(codes)


def _parse_days(messages: pl.DataFrame, settings: Settings, place: str) -> pl.Series:
    day = parse_day_column(messages.lazy(), settings.date_order, place)
    days = messages.select(schema.to_ordinal(day)).to_series()
    if not days.count():
        remedy = 'Rates are watched by the day. A table needs a column "date".'
        raise InputError("no message has a date", remedy, place)
    return days


def _parse_minute() -> pl.Expr:
    """Return the minute of the day, from a log's time or a date that has one in 24 hours."""
    text = pl.concat_str("date", "time", separator=" ", ignore_nulls=True)
    clock = text.str.extract_groups(r"[ T]([01]?\d|2[0-3]):([0-5]\d)").struct
    minute = clock[0].cast(pl.Int16) * 60 + clock[1].cast(pl.Int16)
    return pl.when(~text.str.contains(r"(?i)\d ?[ap]m\b")).then(minute).alias("minute")


def _lacks_id() -> pl.Expr:
    return pl.col("key").is_null() | pl.col("key").eq_missing(pl.col("place"))


def _message_ids(messages: pl.DataFrame, place: str) -> pl.Series:
    """Return each message's id. One without an id is identified by content, since files move."""
    if not messages["key"].count():
        remedy = (
            f"Name the key with {format_option('id')}, or add one: it is how mail counts only once."
        )
        raise InputError('there is no "id" column', remedy, place)
    if not messages.select(_lacks_id().any()).item():
        return messages["key"]
    fingerprint = pl.concat_str(
        pl.col("day", "sender", "subject", "^score.*$"), separator="\n", ignore_nulls=True
    )
    synthetic_id = pl.format(
        "{}\n{}", fingerprint, pl.int_range(pl.len()).over(_lacks_id(), fingerprint)
    )
    return messages.select(pl.when(_lacks_id()).then(synthetic_id).otherwise("key")).to_series()


def _separate_by_spaces(rules: pl.Expr) -> pl.Expr:
    """Write a table's lists of rules as a log's are written, which may be with their points."""
    other_lists = pl.when(rules.str.contains(r"[,;|(\[{\t]")).then(rules)
    return split_rule_lists(other_lists).list.sort().list.join(" ").fill_null(rules)


def _resolve_results(source: Source, messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Return the truth and each filter's columns, in words that need no option to be read."""
    columns: dict[str, pl.Series | pl.Expr] = {}
    for index, name in enumerate(source.filters):
        rows = extract_filter_rows(messages, index)
        with source.locate_errors(name):
            resolver = _make_resolver(rows, settings)
        outcomes = resolver.outcomes(rows)
        flagged = pl.lit(pl.Series(outcomes.verdict == resolver.classes.positive))
        word = pl.col(f"verdict{index}") if "verdict" in rows.labels else pl.lit(None, pl.String)
        # A product's own word also tells whether the message was rejected or deferred.
        is_telling = (
            pl.when(flagged).then(is_flag(word)).otherwise(to_word(word).is_in(_OF_DELIVERY))
        )
        plain = pl.when(flagged).then(pl.lit("spam")).otherwise(pl.lit("ham"))
        verdict = pl.when(is_telling).then(word).otherwise(plain)
        score = pl.col(f"score{index}") if rows.score is not None else pl.lit(None)
        columns |= {
            "truth": _name_truths(resolver, rows),
            f"flagged{index}": flagged,
            f"verdict{index}": pl.when(pl.Series(~outcomes.unscanned)).then(verdict),
            f"score{index}": score.cast(pl.Float64),
            f"rules{index}": _separate_by_spaces(pl.col(f"rules{index}")),
            f"forced{index}": pl.col(f"forced{index}"),
        }
    return messages.select(**columns)


def make_watch_plan(settings: Settings) -> ReadPlan:
    return replace(
        make_read_plan(settings),
        labels_role="optional",
        allows_silent_filter=True,
        keeps_rule_points=True,
        keeps_history=True,
    )


def read_new_messages(settings: Settings, known_copies: pl.DataFrame | None) -> NewMessages:
    """Read the input into the form that the history stores, leaving out undated messages."""
    refuse_dropping(settings)
    source = open_input(replace(make_watch_plan(settings), known_copies=known_copies), settings)
    roles_by_filter = verdict_roles(source, settings)
    messages, place = list_messages(source, roles_by_filter), source.provenance.description
    messages = messages.with_columns(day=_parse_days(messages, settings, place))
    ids, stream = _message_ids(messages, place), source.stream
    is_mail = capabilities.MAIL_HEADERS in source.available
    described = messages.select(
        schema.find_keys(ids),
        "day",
        _parse_minute(),
        "sender_hash",
        "recipients",
        is_stored_only=pl.lit(is_mail),
        id=pl.when(~_lacks_id()).then("key"),
        sender_domain=pl.col("sender").str.extract(r"([^@<>\s]+)>?\s*$").str.to_lowercase(),
        place=pl.when(is_mail).then("place"),
        is_message_id=ids.str.contains("[@\n]"),
    )
    resolved = described.hstack(_resolve_results(source, messages, settings))
    notes = []
    if undated := resolved["day"].null_count():
        notes.append(Note("undated", f"Left out for want of a date: {undated:,}.", level="warning"))
    available = role_capabilities(
        {role for roles in roles_by_filter.values() for role in roles}, settings
    ) | {capabilities.DATES}
    provenance = make_provenance(source, settings, available, *notes)
    # Duplicates count only once here, so the note on them does not apply.
    kept = tuple(note for note in provenance.notes if note.code != "duplicates")
    levels = {"thresholds": dict(source.thresholds), "reject_levels": dict(source.reject_levels)}
    provenance = replace(provenance, notes=kept)
    return NewMessages(
        resolved.drop_nulls("day"), list(roles_by_filter), provenance, stream, levels
    )


def find_key_column(table: LazyTable, settings: Settings) -> str:
    if settings.id:
        return table.header.require(settings.id, format_option("id"))
    return find_id_column(table)


def read_truths(table: LazyTable, settings: Settings) -> pl.DataFrame:
    """Return the key and truth of each labelled row of a plain table."""
    truth = find_truth_column(table.header, settings.truth)
    cells = table.lazy({"id": find_key_column(table, settings), "truth": truth})
    with table.convert_errors():
        cells = cells.select(normalize_id(pl.col("id")), pl.col("truth").cast(pl.String))
        labelled = cells.drop_nulls().collect()
    rows = Rows({"truth": to_categorical(labelled["truth"])})
    truths = _name_truths(_make_resolver(rows, settings), rows)
    return (
        pl.DataFrame([schema.find_keys(labelled["id"]), truths])
        .drop_nulls()
        .unique("key", keep="last")
    )
