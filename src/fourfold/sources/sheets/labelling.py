"""Joining a review sheet's ground-truth labels, strata and weights onto results tables."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.sources.about import COPIES
from fourfold.sources.absent import absent_rows_note, add_absent_rows, counts_absent
from fourfold.sources.deliveries import is_flag
from fourfold.sources.plan import ReadPlan
from fourfold.sources.sheets.codes import (
    KEY_COLUMN,
    SAMPLED_VERDICT_COLUMN,
    SheetRow,
    build_review_design,
    decode_row_codes,
    list_own_classes,
    list_sheet_notes,
    read_sheet_rows,
    require_labels_in_every_stratum,
)
from fourfold.sources.source import (
    ONLY_FILTER,
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
    ListedClasses,
)
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.joining import find_id_column, normalize_id, stable_message_path
from fourfold.sources.tables.keys import resolve_key_name
from fourfold.sources.tables.names import KEY_NAMES, detect_role, normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID
from fourfold.stats.designs.review import ReviewDesign

_KEY, _PLACE = "fourfold_id", "fourfold_place"
# The messages were drawn one by one, so the sheet's design takes the place of any other.
_REPLACED = (*KEY_NAMES, COPIES, STRATUM_COLUMN, WEIGHT_COLUMN)


class LabelledTables(NamedTuple):
    tables: list[LazyTable]
    notes: list[Note]
    review: ReviewDesign | None  # the sheet's design, if these are the verdicts it was drawn by
    classes: ListedClasses | None


def _with_join_keys(table: LazyTable, key: str, columns: dict[str, str]) -> pl.LazyFrame:
    """Select the columns, along with the normalised id and location to join on."""
    place = table.header.find("place")
    rows = table.lazy(columns | {_KEY: key, _PLACE: place or key})
    return rows.with_columns(
        normalize_id(pl.col(_KEY)), stable_message_path(pl.col(_PLACE).cast(pl.String))
    )


def _match_rows(table: LazyTable, sheet: LazyTable, given: str | None) -> pl.DataFrame:
    """Return the table's row for each code. Among duplicates, prefer the one that was sampled."""
    header = table.header
    if given:
        key = resolve_key_name(given, header, is_ours=True)
    else:
        key = find_id_column(table)
    code = {KEY_COLUMN: sheet.header.require(ROW_CODE_COLUMN, "a sheet")}
    sampled = _with_join_keys(sheet, sheet.header.find(key) or find_id_column(sheet), code)
    kept_columns = {
        n: n
        for n in header.names
        if detect_role(n) != "truth" and normalize_name(n) not in _REPLACED
    }
    with table.convert_errors():
        rows = _with_join_keys(table, key, kept_columns).join(sampled, _KEY, maintain_order="left")
        matches = rows.collect(engine="streaming")
    matches = matches.sort(
        pl.col(_PLACE).ne_missing(pl.col(f"{_PLACE}_right")), maintain_order=True
    )
    # A table in long format has one row per message and filter.
    unique_by = [KEY_COLUMN, *filter(None, [header.find(ONLY_FILTER)])]
    return matches.unique(unique_by, keep="first", maintain_order=True).drop(
        _PLACE, f"{_PLACE}_right"
    )


def _have_sampled_verdicts(frames: Sequence[pl.DataFrame], sheet_rows: Sequence[SheetRow]) -> bool:
    """Return whether the rows have one filter, which flagged just what the sheet's did."""
    columns = [name for name in frames[0].columns if detect_role(name) == "verdict"]
    if len(frames) > 1 or len(columns) != 1:
        return False
    flags = dict(frames[0].select(KEY_COLUMN, is_flag(pl.col(columns[0]).cast(pl.String))).rows())
    return all(flags.get(row.code_text, row.code.flagged) == row.code.flagged for row in sheet_rows)


def apply_sheet_labels(
    sheet: LazyTable, tables: Sequence[LazyTable], plan: ReadPlan, are_apart: bool
) -> LabelledTables:
    """Return the tables reduced to the messages that the sheet labels.

    With `are_apart`, each table belongs to a different filter. Otherwise they are parts of one
    table, and a message counts only in the first that has it.
    """
    sheet_rows = read_sheet_rows([sheet], plan.truth)
    review = build_review_design(sheet_rows)
    frame_of_sheet = sheet_rows[0].code.frame
    require_labels_in_every_stratum(review, sheet.name)
    frames, seen = [], list[set[str]]()
    for table in tables:
        frame = _match_rows(table, sheet, plan.id)
        if are_apart:
            frames.append(frame)
        else:
            earlier_codes = list(set().union(*seen))
            frames.append(frame.filter(~pl.col(KEY_COLUMN).is_in(earlier_codes)))
        seen.append(set(frame[KEY_COLUMN]))
    matched = set().union(*seen)
    notes = list_sheet_notes(review, frame_of_sheet, plan)
    place = ", ".join(table.name for table in tables)
    is_as_drawn = plan.keeps_verdicts and _have_sampled_verdicts(frames, sheet_rows)
    matched_marks = [
        row if row.code_text in matched else row._replace(truth=None) for row in sheet_rows
    ]
    remaining = build_review_design(matched_marks)
    missing = review.estimated_from - remaining.estimated_from
    if missing:
        text = f"{missing:,} of the sheet's {review.estimated_from:,} labelled messages are not in"
        if not all(stratum.labelled for stratum in remaining.strata if stratum.is_readable):
            raise InputError(f"{text} here", "Give the mail that the sheet was drawn from.", place)
        if counts_absent(plan):
            codes = pl.DataFrame(
                {KEY_COLUMN: [row.code_text for row in sheet_rows if row.code_text not in matched]}
            )
            absent = codes.with_columns(pl.col(KEY_COLUMN).alias(_KEY))
            header = Header(place, ())  # the weights are the sheet's
            frames[-1] = add_absent_rows(frames[-1].lazy(), header, absent, plan).collect()
            notes.append(absent_rows_note(missing))
        else:
            sheet_rows = matched_marks
            text += f" {place}. If those were deleted for being spam, that biases the figures."
            notes.append(Note("unmatched-labels", text, level="warning"))
    words = pl.Series("truth", [row.truth for row in sheet_rows], pl.String)
    labels = (
        decode_row_codes(sheet_rows)
        .drop(SAMPLED_VERDICT_COLUMN)
        .with_columns(words)
        .drop_nulls("truth")
    )
    # Two copies that were both drawn are two messages, and a join by id must keep them.
    copy = pl.col(KEY_COLUMN).rank("dense").over(_KEY)
    unique_id = pl.when(copy > 1).then(pl.format("{} ({})", _KEY, copy)).otherwise(_KEY).alias(ID)
    rows = (
        f.join(labels, KEY_COLUMN).sort(KEY_COLUMN).with_columns(unique_id).drop(KEY_COLUMN, _KEY)
        for f in frames
    )
    pairs = zip(tables, rows, strict=True)
    return LabelledTables(
        [
            DerivedTable(t, labelled_rows.lazy())
            for t, labelled_rows in pairs
            if len(labelled_rows) or are_apart
        ],
        notes,
        review if frame_of_sheet and is_as_drawn and not missing else None,
        list_own_classes(sheet_rows),
    )
