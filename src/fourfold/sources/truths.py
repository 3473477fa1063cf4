"""Joining of predictions with ground truth from mail folders or a separate table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note, format_list, format_option, quote
from fourfold.options.parsers import as_list
from fourfold.products.scan import parse_message_id
from fourfold.sources.absent import absent_rows_note, add_absent_rows, counts_absent
from fourfold.sources.collected import CollectedTable
from fourfold.sources.dates import PERIODS
from fourfold.sources.mail import headers
from fourfold.sources.mail.message import SkippedMessages
from fourfold.sources.mail.walking import Mailbox, iter_messages
from fourfold.sources.period import Period
from fourfold.sources.plan import ReadPlan
from fourfold.sources.senders import hash_sender, parse_sender_domain
from fourfold.sources.source import STRATUM_COLUMN, VOTES_COLUMN
from fourfold.sources.tables.columns import Header, find_truth_column, is_of_mail
from fourfold.sources.tables.design_columns import DESIGN_NAMES
from fourfold.sources.tables.joining import find_id_column, make_class_key, normalize_id
from fourfold.sources.tables.keys import find_keys, join_cells, refuse_unpaired
from fourfold.sources.tables.names import (
    KEY_NAMES,
    USUAL_NAMES,
    detect_role,
    is_like_a_key,
    normalize_name,
    parse_filter_name,
)
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID, duplicate_rows_note

_KEY, _DAY = "fourfold_id", "fourfold_day"
_SENDERS = {"fourfold_domain": "sender_domain", "fourfold_sender": "sender_hash"}
_ONLY_TRUTHS = set(USUAL_NAMES["truth"]) - {"label"}  # names that no model gives to its verdicts
_Origins = Mapping[str, tuple[LazyTable, str]]


class GroundTruth(NamedTuple):
    """Ground-truth labels by id, with any requested columns that the predictions lack.

    `origins` maps each column to its original table and name, for error messages.
    """

    rows: pl.DataFrame
    origins: _Origins


def read_folder_truths(mailboxes: Sequence[Mailbox]) -> tuple[GroundTruth, list[Note]]:
    """Return each message's id with the label of the folder that holds it."""
    skipped, read, rows = SkippedMessages(), headers.FieldReader(()), []
    for message in iter_messages(mailboxes, skipped, Period()):
        fields = read(message.head or b"")
        identity = parse_message_id(headers.first_value(fields, "message-id"))
        day, sender = headers.day_of_arrival(message, fields), headers.first_value(fields, "from")
        rows.append(
            (identity, message.truth, day, parse_sender_domain(sender), hash_sender(sender))
        )
    schema = dict.fromkeys((_KEY, "truth", _DAY, *_SENDERS), pl.String)
    return GroundTruth(pl.DataFrame(rows, schema, orient="row"), {}), list(skipped.notes())


def _find_only_column(table: LazyTable, key: str | None) -> str | None:
    others = [n for n in table.header.names if n != key and n.strip() and not is_like_a_key(n)]
    return others[0] if len(others) == 1 else None


def _read_truths(
    gold: LazyTable, key: str | None, prediction_header: Header, plan: ReadPlan
) -> GroundTruth:
    header, truth = gold.header, None
    if plan.truth is None and not header.with_role("truth"):
        truth = _find_only_column(gold, key)
    columns = {"truth": truth or find_truth_column(header, plan.truth)}
    requested = [
        *as_list(plan.by),
        plan.weight,
        *as_list(plan.strata),
        plan.cluster,
        plan.fold,
        VOTES_COLUMN,
    ]
    if plan.is_measuring:
        requested += [
            name
            for name in header.names
            if normalize_name(name) in ("campaign", "sender_domain", *DESIGN_NAMES)
        ]
    by_period = any(normalize_name(by) in PERIODS for by in as_list(plan.by))
    if plan.since or plan.until or by_period:
        requested.append("date")
    for name in (name for name in requested if isinstance(name, str) and name):
        if prediction_header.find(name):
            continue
        column = header.find(name)
        if column and normalize_name(column) != "truth":
            columns[column] = column
    rows = gold.lazy(columns | ({_KEY: key} if key else {}))
    rows = rows if key else rows.with_row_index(_KEY, 1)
    with gold.convert_errors():
        truths = rows.with_columns(
            normalize_id(pl.col(_KEY)), pl.col("truth").cast(pl.String)
        ).collect()
    return GroundTruth(truths, {new: (gold, old) for new, old in columns.items()})


def _holds_fractions(table: LazyTable, column: str) -> bool:
    cells = table.lazy({"cell": column}).head(10_000).select(pl.col("cell").cast(pl.String))
    numbers = cells.collect().to_series().str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.count() > len(numbers) / 2 and bool((numbers.fill_nan(None) % 1 != 0).any())


def _rename_predictions(
    table: LazyTable, key: str | None, gold_title: str, plan: ReadPlan
) -> LazyTable:
    """Rename the key and prediction columns of a table whose ground truth is elsewhere.

    In such a table, a column with a name such as "label" holds the predictions.
    """
    header, names = table.header, {ID: key} if key else {}
    standard_columns = [name for name in header.names if detect_role(name) in ("verdict", "score")]
    truth_like = header.find(gold_title) or next(iter(header.with_role("truth")), None)
    is_named = plan.verdict is not None or plan.score is not None or plan.class_scores
    lacks_verdicts = plan.verdict is None and not header.with_role("verdict")
    if plan.confidence is not None:
        if truth_like and lacks_verdicts:
            names["verdict"] = truth_like
    elif not is_named and not standard_columns and len(header.with_role("verdict", "score")) < 2:
        candidates = [
            *header.with_role("verdict", "score"),
            truth_like,
            _find_only_column(table, key),
        ]
        if column := next(filter(None, candidates), None):
            names["score" if _holds_fractions(table, column) else "verdict"] = column
    elif (
        truth_like
        and lacks_verdicts
        and not is_named
        and normalize_name(truth_like) not in _ONLY_TRUTHS
    ):
        score = header.with_role("score")[0]
        raise InputError(
            f"the truths are in another file, so {quote(truth_like)} could be the verdict, and "
            f"{quote(score)} the confidence in it",
            f"If so, give {format_option('confidence', score)}, or only "
            f"{format_option('verdict', truth_like)}. If that column is a score of the "
            f"positive class, name it with {format_option('score')}.",
            table.name,
        )
    return DerivedTable.rename_columns(table, names) if names else table


def _add_row_ids(
    tables: Sequence[LazyTable], gold: LazyTable, n_truths: int
) -> Iterator[LazyTable]:
    """Yield the tables with row numbers as ids, to pair them with the ground truth by position."""
    frames = [
        t.lazy({n: n for n in t.header.names if normalize_name(n) not in KEY_NAMES}) for t in tables
    ]
    lengths = [frame.select(pl.len()).collect().item() for frame in frames]
    refuse_unpaired(tables, lengths, gold, n_truths)
    for index, (table, frame) in enumerate(zip(tables, frames, strict=True)):
        yield DerivedTable(table, frame.with_row_index(ID, 1 + sum(lengths[:index])))


def match_truth_table(
    tables: Sequence[LazyTable], gold: LazyTable, plan: ReadPlan, are_apart: bool
) -> tuple[list[LazyTable], GroundTruth, list[Note]]:
    """Return the prediction tables with an id column, the ground truth by id, and notes.

    With `are_apart`, each table is a different classifier on the same items. Otherwise the tables
    are consecutive parts of one data set.
    """
    keys = [find_keys(table, gold, plan.id) for table in tables]
    truth_keys = {pair and pair[1] for pair in keys}
    if len(truth_keys) > 1:
        cause = "these files do not all have the same key, or all lack one"
        raise InputError(
            cause, f"Name it with {format_option('id')}.", ", ".join(t.name for t in tables)
        )
    [key] = truth_keys
    truths, notes = _read_truths(gold, key, tables[0].header, plan), []
    if key is None:
        groups = [[table] for table in tables] if are_apart else [list(tables)]
        tables = [
            numbered for group in groups for numbered in _add_row_ids(group, gold, len(truths.rows))
        ]
        text = f"There is no key, so the predictions were paired with {gold.name} line by line."
        notes.append(Note("paired-by-line", text))
    keyed = []
    for table, pair in zip(tables, keys, strict=True):
        table_key = pair[0] if pair else ID
        keyed.append(_rename_predictions(table, table_key, truths.origins["truth"][1], plan))
    return keyed, truths, notes


def _drop_duplicate_rows(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, list[Note]]:
    """Drop exact duplicate rows, unless some id has differing rows (repeated trials)."""
    keys = rows.select(pl.col(_KEY).drop_nulls().hash()).collect(engine="streaming").to_series()
    ids = keys.n_unique()
    if ids == len(keys):
        return rows, []
    is_first = pl.col(_KEY).is_null() | pl.struct(pl.all()).is_first_distinct()
    distinct = rows.filter(is_first).collect()
    if distinct[_KEY].count() > ids:
        return rows, []
    return distinct.lazy(), [duplicate_rows_note(len(keys) - ids)]


def _restrict_to_logged_days(absent: pl.DataFrame, tables: Sequence[LazyTable]) -> pl.DataFrame:
    """Keep only the absent messages dated strictly between the logs' first and last days.

    Folders usually reach further back than logs, and older mail is not missing from the results.
    """
    if _DAY not in absent or not all(isinstance(table, CollectedTable) for table in tables):
        return absent
    days = pl.concat(table.lazy({"day": "date"}) for table in tables)
    first, last = days.select(first=pl.min("day"), last=pl.max("day")).collect().row(0)
    return absent.filter(pl.col(_DAY).is_between(pl.lit(first), pl.lit(last), closed="none"))


def _make_join_notes(given: pl.DataFrame, by_id: pl.DataFrame, n_used: int) -> Iterator[Note]:
    """Yield notes on unmatched, conflicting and repeated ids in the ground truth."""
    disputed = by_id.filter(pl.col("meanings") > 1)[_KEY].sort().to_list()
    if unmatched := len(by_id) - len(disputed) - n_used + given[_KEY].null_count():
        text = f"Labels left out because they have no id or no match in the results: {unmatched:,}."
        yield Note("unmatched-labels", text, level="warning")
    if disputed:
        text = f"Ids left unlabelled because their labels conflict: {len(disputed):,}"
        yield Note("in-both-classes", f"{text} ({format_list(disputed, 2)}).", level="warning")
    if n_repeated := len(by_id.filter(pl.col("copies") > 1, meanings=1)):
        text = f"Ids that repeat in the ground truth, with the same label: {n_repeated:,}."
        yield Note("repeated-ids", text)


def _add_senders(rows: pl.LazyFrame, header: Header, plan: ReadPlan) -> pl.LazyFrame:
    """Take the senders from the labelled mail, since many logs and tables name none."""
    if not plan.is_measuring or not _SENDERS.keys() <= set(rows.collect_schema()):
        return rows
    for joined, name in _SENDERS.items():
        own = header.find(name)
        sources = [pl.col(joined), *([pl.col(own).cast(pl.String)] if own else [])]
        rows = rows.with_columns(pl.coalesce(sources).alias(own or name))
    return rows


def join_truths(
    tables: Sequence[LazyTable],
    sources: Sequence[GroundTruth],
    plan: ReadPlan,
    are_apart: bool,
    outgoing: Sequence[pl.Series],
) -> tuple[list[LazyTable], list[Note]]:
    """Join the ground truth to each table by id, and return the tables with notes.

    Ids with conflicting labels get no label. Labelled messages that are missing from the tables may
    be added as unscanned, except for the ids in `outgoing`.
    """
    labels = pl.concat((source.rows for source in sources), how="diagonal")
    labels = labels.with_columns(meanings=make_class_key(labels["truth"], plan))
    if VOTES_COLUMN in labels:  # A tie has no truth, but it counts in the annotators' agreement.
        labels = labels.with_columns(pl.coalesce("meanings", VOTES_COLUMN))
    labels, others = labels.drop_nulls("meanings"), pl.exclude(_KEY, "meanings").first()
    by_id = (
        labels.drop_nulls(_KEY).group_by(_KEY).agg(others, pl.n_unique("meanings"), copies=pl.len())
    )
    truths = by_id.filter(meanings=1).drop("meanings", "copies").lazy()
    origins = {name: origin for source in sources for name, origin in source.origins.items()}
    verdict_names = {normalize_name(name) for name in as_list(plan.verdict)} - {"truth"}

    frames, matched, notes = [], [], list[Note]()
    for table in tables:
        kept = (
            n
            for n in table.header.names
            if detect_role(n) != "truth" or normalize_name(n) in verdict_names
        )
        rows = table.lazy({name: name for name in kept} | {_KEY: find_id_column(table)})
        rows = rows.with_columns(normalize_id(pl.col(_KEY)))
        if not (are_apart or is_of_mail(table.header)):  # Those are deduplicated elsewhere.
            with table.convert_errors():
                rows, duplicate_notes = _drop_duplicate_rows(rows)
            notes += duplicate_notes
        matched.append(rows.select(_KEY))
        frames.append(rows.join(truths, _KEY, how="left", maintain_order="left"))
    with tables[0].convert_errors():
        absent = truths.join(pl.concat(matched), _KEY, how="anti").sort(_KEY).collect()
    n_matched = truths.select(pl.len()).collect().item() - len(absent)
    if not n_matched:
        raise InputError(
            f"none of the {len(labels):,} labelled messages is in the results, by its id",
            "Check that both cover the same messages, or name the keys with "
            f"{format_option('id')}. "
            f"The truths' ids begin with {format_list(labels[_KEY].head(2).to_list())}.",
            ", ".join(table.name for table in tables),
        )
    for ids in outgoing:  # Internal mail is in the folders, but is not incoming mail.
        is_outgoing = absent[_KEY].is_in(ids.implode())
        absent, n_matched = absent.filter(~is_outgoing), n_matched + int(is_outgoing.sum())
    if counts_absent(plan):
        absent = _restrict_to_logged_days(absent, tables)
    else:
        absent = absent.clear()
    if len(absent):
        header, key = tables[-1].header, find_id_column(tables[-1])
        known = {key: pl.col(_KEY)}
        if _DAY in absent and is_of_mail(header):
            known["date"] = pl.col(_DAY)
        frames[-1] = add_absent_rows(frames[-1], header, absent.with_columns(**known), plan)
        notes.append(absent_rows_note(len(absent)))
    labelled: list[LazyTable] = [
        DerivedTable(
            table,
            _add_senders(frame, table.header, plan).drop(_KEY, _DAY, *_SENDERS, strict=False),
            origins,
        )
        for table, frame in zip(tables, frames, strict=True)
    ]
    return labelled, [*notes, *_make_join_notes(labels, by_id, n_matched + len(absent))]


def hide_truth(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Return the table with an empty truth column, ready for blind sampling.

    The column named by `strata` becomes the stratum. Its filter is dropped, unless that filter was
    requested or is the only one.
    """
    kept = {name: name for name in table.header.names if detect_role(name) != "truth"}
    hints = [table.header.require(name, format_option("strata")) for name in as_list(plan.strata)]
    requested = {normalize_name(n) for n in (*as_list(plan.verdict), *as_list(plan.score))}
    for hint in hints:
        owner = parse_filter_name(hint)
        hint_columns = {n for n in kept if n == hint or (owner and parse_filter_name(n) == owner)}
        if requested:
            is_needed = bool(requested & set(map(normalize_name, hint_columns)))
        else:
            is_needed = hint_columns >= set(table.header.with_role("verdict", "score"))
        kept = {n: n for n in kept if is_needed or n not in hint_columns}
    if len(hints) > 1:
        table = DerivedTable.add_columns(table, join_cells(table, hints).alias(STRATUM_COLUMN))
        kept[STRATUM_COLUMN] = STRATUM_COLUMN
    elif hints:
        kept[STRATUM_COLUMN] = hints[0]
    return DerivedTable(table, table.lazy(kept).with_columns(truth=pl.lit(None, pl.String)))


def ensure_truth_column(table: LazyTable, sought: object) -> LazyTable:
    """Add an empty truth column if the table has none and none was named."""
    if sought is not None or table.header.with_role("truth"):
        return table
    return hide_truth(table, ReadPlan())
