"""Truth for rows that have none, from folders of mail or from a table of its own."""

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
from fourfold.sources.source import STRATUM_COLUMN
from fourfold.sources.tables.columns import Header, find_truth_column, is_of_mail
from fourfold.sources.tables.design_columns import DESIGN_NAMES
from fourfold.sources.tables.joining import find_id_column, make_class_key, normalize_id
from fourfold.sources.tables.keys import find_keys, refuse_unpaired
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
_ONLY_TRUTHS = set(USUAL_NAMES["truth"]) - {"label"}  # names that no model gives to its verdicts
_Homes = Mapping[str, tuple[LazyTable, str]]


class GroundTruth(NamedTuple):
    """A key, a truth, and any other columns that were asked for and that the predictions lack."""

    rows: pl.DataFrame
    homes: _Homes


def read_folder_truths(mailboxes: Sequence[Mailbox]) -> tuple[GroundTruth, list[Note]]:
    skipped, read, rows = SkippedMessages(), headers.FieldReader(()), []
    for message in iter_messages(mailboxes, skipped, Period()):
        fields = read(message.head or b"")
        identity = parse_message_id(headers.first_value(fields, "message-id"))
        rows.append((identity, message.truth, headers.day_of_arrival(message, fields)))
    schema = dict.fromkeys((_KEY, "truth", _DAY), pl.String)
    return GroundTruth(pl.DataFrame(rows, schema, orient="row"), {}), list(skipped.notes())


def _only_column(table: LazyTable, key: str | None) -> str | None:
    others = [n for n in table.header.names if n != key and n.strip() and not is_like_a_key(n)]
    return others[0] if len(others) == 1 else None


def _truths_of(gold: LazyTable, key: str | None, ours: Header, plan: ReadPlan) -> GroundTruth:
    header, sought = gold.header, plan.truth
    if sought is not None or header.with_role("truth"):
        only = None
    else:
        only = _only_column(gold, key)
    columns = {"truth": only or find_truth_column(header, sought)}
    asked = [*as_list(plan.by), plan.weight, plan.strata, plan.cluster]
    if plan.is_measuring:
        asked += [
            name for name in header.names if normalize_name(name) in ("campaign", *DESIGN_NAMES)
        ]
    by_period = any(normalize_name(by) in PERIODS for by in as_list(plan.by))
    if plan.since or plan.until or by_period:
        asked.append("date")
    for name in (name for name in asked if isinstance(name, str) and name):
        if (
            not ours.find(name)
            and (found := header.find(name))
            and normalize_name(found) != "truth"
        ):
            columns[found] = found
    rows = gold.lazy(columns | ({_KEY: key} if key else {}))
    rows = rows if key else rows.with_row_index(_KEY, 1)
    with gold.reading():
        found_rows = rows.with_columns(
            normalize_id(pl.col(_KEY)), pl.col("truth").cast(pl.String)
        ).collect()
    return GroundTruth(found_rows, {new: (gold, old) for new, old in columns.items()})


def _holds_fractions(table: LazyTable, column: str) -> bool:
    cells = table.lazy({"cell": column}).head(10_000).select(pl.col("cell").cast(pl.String))
    numbers = cells.collect().to_series().str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.count() > len(numbers) / 2 and bool((numbers.fill_nan(None) % 1 != 0).any())


def _as_predictions(
    table: LazyTable, key: str | None, gold_title: str, plan: ReadPlan
) -> LazyTable:
    """The truth is elsewhere, so a column that is named like it holds the predictions."""
    header, names = table.header, {ID: key} if key else {}
    usual = [name for name in header.names if detect_role(name) in ("verdict", "score")]
    like_truth = header.find(gold_title) or next(iter(header.with_role("truth")), None)
    is_named = plan.verdict is not None or plan.score is not None or plan.class_scores
    lacks_verdicts = plan.verdict is None and not header.with_role("verdict")
    if plan.confidence is not None:
        names |= {"verdict": like_truth} if like_truth and lacks_verdicts else {}
    elif not is_named and not usual and len(header.with_role("verdict", "score")) < 2:
        found = [*header.with_role("verdict", "score"), like_truth, _only_column(table, key)]
        if column := next(filter(None, found), None):
            names["score" if _holds_fractions(table, column) else "verdict"] = column
    elif (
        like_truth
        and lacks_verdicts
        and not is_named
        and normalize_name(like_truth) not in _ONLY_TRUTHS
    ):
        score = header.with_role("score")[0]
        raise InputError(
            f"the truths are in another file, so {quote(like_truth)} could be the verdict, and "
            f"{quote(score)} the confidence in it",
            f"If so, give {format_option('confidence', score)}, or only "
            f"{format_option('verdict', like_truth)}. If that column is a score of the "
            "positive class, "
            f"name it with {format_option('score')}.",
            table.name,
        )
    return DerivedTable.renaming(table, names) if names else table


def _numbered(tables: Sequence[LazyTable], gold: LazyTable, due: int) -> Iterator[LazyTable]:
    """With the number of its line as each row's id."""
    frames = [
        t.lazy({n: n for n in t.header.names if normalize_name(n) not in KEY_NAMES}) for t in tables
    ]
    lengths = [frame.select(pl.len()).collect().item() for frame in frames]
    refuse_unpaired(tables, lengths, gold, due)
    for at, (table, frame) in enumerate(zip(tables, frames, strict=True)):
        yield DerivedTable(table, frame.with_row_index(ID, 1 + sum(lengths[:at])))


def match_truth_table(
    tables: Sequence[LazyTable], gold: LazyTable, plan: ReadPlan, are_apart: bool
) -> tuple[list[LazyTable], GroundTruth, list[Note]]:
    """The tables with an id each, and the truths by that id. Tables `are_apart` to be compared."""
    keys = [find_keys(table, gold, plan.id) for table in tables]
    theirs = {pair and pair[1] for pair in keys}
    if len(theirs) > 1:
        cause = "these files do not all have the same key, or all lack one"
        raise InputError(
            cause, f"Name it with {format_option('id')}.", ", ".join(t.name for t in tables)
        )
    [key] = theirs
    truths, notes = _truths_of(gold, key, tables[0].header, plan), []
    if key is None:
        groups = [[table] for table in tables] if are_apart else [list(tables)]
        tables = [each for group in groups for each in _numbered(group, gold, len(truths.rows))]
        text = f"There is no key, so the predictions were paired with {gold.name} line by line."
        notes.append(Note("paired-by-line", text))
    keyed = []
    for table, pair in zip(tables, keys, strict=True):
        own = pair[0] if pair else ID
        keyed.append(_as_predictions(table, own, truths.homes["truth"][1], plan))
    return keyed, truths, notes


def _without_twins(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, list[Note]]:
    """Rows that were written twice are one. Where rows of an id can differ, they are trials."""
    keys = rows.select(pl.col(_KEY).drop_nulls().hash()).collect(engine="streaming").to_series()
    ids = keys.n_unique()
    if ids == len(keys):
        return rows, []
    is_first = pl.col(_KEY).is_null() | pl.struct(pl.all()).is_first_distinct()
    distinct = rows.filter(is_first).collect()
    if distinct[_KEY].count() > ids:
        return rows, []
    return distinct.lazy(), [duplicate_rows_note(len(keys) - ids)]


def _within_the_logs(absent: pl.DataFrame, tables: Sequence[LazyTable]) -> pl.DataFrame:
    """Folders reach further back than a log, and what came outside its whole days is not absent."""
    if _DAY not in absent or not all(isinstance(table, CollectedTable) for table in tables):
        return absent
    days = pl.concat(table.lazy({"day": "date"}) for table in tables)
    first, last = days.select(first=pl.min("day"), last=pl.max("day")).collect().row(0)
    return absent.filter(pl.col(_DAY).is_between(pl.lit(first), pl.lit(last), closed="none"))


def _about_truths(given: pl.DataFrame, by_id: pl.DataFrame, used: int) -> Iterator[Note]:
    disputed = by_id.filter(pl.col("meanings") > 1)[_KEY].sort().to_list()
    if unmatched := len(by_id) - len(disputed) - used + given[_KEY].null_count():
        text = (
            f"Truths that are left out, having no partner in the results or no id: {unmatched:,}."
        )
        yield Note("unmatched-labels", text, level="warning")
    if disputed:
        text = f"Ids that stand with different truths, and so get none: {len(disputed):,}"
        yield Note("in-both-classes", f"{text} ({format_list(disputed, 2)}).", level="warning")
    if again := len(by_id.filter(pl.col("copies") > 1, meanings=1)):
        text = f"Ids that stand more than once among the truths, with the same one: {again:,}."
        yield Note("repeated-ids", text)


def join_truths(
    tables: Sequence[LazyTable],
    sources: Sequence[GroundTruth],
    plan: ReadPlan,
    are_apart: bool,
    outgoing: Sequence[pl.Series],
) -> tuple[list[LazyTable], list[Note]]:
    given = pl.concat((each.rows for each in sources), how="diagonal")
    given = given.with_columns(meanings=make_class_key(given["truth"], plan))
    given, others = given.drop_nulls("meanings"), pl.exclude(_KEY, "meanings").first()
    by_id = (
        given.drop_nulls(_KEY).group_by(_KEY).agg(others, pl.n_unique("meanings"), copies=pl.len())
    )
    truths = by_id.filter(meanings=1).drop("meanings", "copies").lazy()
    homes = {name: home for each in sources for name, home in each.homes.items()}
    asked = {normalize_name(name) for name in as_list(plan.verdict)} - {"truth"}

    frames, matched, notes = [], [], list[Note]()
    for table in tables:
        kept = (
            n for n in table.header.names if detect_role(n) != "truth" or normalize_name(n) in asked
        )
        rows = table.lazy({name: name for name in kept} | {_KEY: find_id_column(table)})
        rows = rows.with_columns(normalize_id(pl.col(_KEY)))
        if not (are_apart or is_of_mail(table.header)):  # those have rules of their own
            with table.reading():
                rows, more = _without_twins(rows)
            notes += more
        matched.append(rows.select(_KEY))
        frames.append(rows.join(truths, _KEY, how="left", maintain_order="left"))
    with tables[0].reading():
        absent = truths.join(pl.concat(matched), _KEY, how="anti").sort(_KEY).collect()
    found = truths.select(pl.len()).collect().item() - len(absent)
    if not found:
        raise InputError(
            f"none of the {len(given):,} labelled messages is in the results, by its id",
            "Check that both are of the same messages, or name the keys with "
            f"{format_option('id')}. "
            f"The truths' ids begin with {format_list(given[_KEY].head(2).to_list())}.",
            ", ".join(table.name for table in tables),
        )
    for ids in outgoing:  # mail between colleagues is in the folders, and no part of what came in
        is_outgoing = absent[_KEY].is_in(ids.implode())
        absent, found = absent.filter(~is_outgoing), found + int(is_outgoing.sum())
    if counts_absent(plan):
        absent = _within_the_logs(absent, tables)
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
        DerivedTable(table, frame.drop(_KEY, _DAY, strict=False), homes)
        for table, frame in zip(tables, frames, strict=True)
    ]
    return labelled, [*notes, *_about_truths(given, by_id, found + len(absent))]


def hide_truth(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """To be sampled. A hint at the truth becomes the strata, and is then no filter."""
    kept = {name: name for name in table.header.names if detect_role(name) != "truth"}
    if plan.strata is not None:
        hint = table.header.require(plan.strata, format_option("strata"))
        owner = parse_filter_name(hint)
        its_own = {n for n in kept if n == hint or (owner and parse_filter_name(n) == owner)}
        asked = {normalize_name(n) for n in (*as_list(plan.verdict), *as_list(plan.score))}
        is_needed = (
            asked & set(map(normalize_name, its_own))
            if asked
            else its_own >= set(table.header.with_role("verdict", "score"))
        )
        kept = {n: n for n in kept if is_needed or n not in its_own} | {STRATUM_COLUMN: hint}
    return DerivedTable(table, table.lazy(kept).with_columns(truth=pl.lit(None, pl.String)))


def ensure_truth_column(table: LazyTable, sought: object) -> LazyTable:
    """A table that has no truths gets an empty column of them."""
    if sought is not None or table.header.with_role("truth"):
        return table
    return hide_truth(table, ReadPlan())
