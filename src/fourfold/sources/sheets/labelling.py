"""Results that take their truths from a review sheet, and with them its strata and weights."""

from collections.abc import Sequence

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.sources.absent import absent_rows_note, add_absent_rows, counts_absent
from fourfold.sources.collected import COPIES
from fourfold.sources.plan import ReadPlan
from fourfold.sources.sheets.codes import (
    CODE,
    VERDICT,
    build_review_design,
    decode_row_codes,
    read_sheet_rows,
    refuse_unread_strata,
)
from fourfold.sources.source import ONLY_FILTER, SHEET_COLUMN, STRATUM_COLUMN, WEIGHT_COLUMN
from fourfold.sources.tables.columns import Header
from fourfold.sources.tables.joining import find_id_column, normalize_id, stable_message_path
from fourfold.sources.tables.keys import resolve_key_name
from fourfold.sources.tables.names import KEY_NAMES, detect_role, normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.twins import ID

_KEY, _PLACE = "fourfold_id", "fourfold_place"
# The messages were drawn one by one, so the sheet's design takes the place of any other.
_REPLACED = (*KEY_NAMES, COPIES, STRATUM_COLUMN, WEIGHT_COLUMN)


def _keyed(table: LazyTable, key: str, columns: dict[str, str]) -> pl.LazyFrame:
    place = table.header.find("place")
    rows = table.lazy(columns | {_KEY: key, _PLACE: place or key})
    return rows.with_columns(
        normalize_id(pl.col(_KEY)), stable_message_path(pl.col(_PLACE).cast(pl.String))
    )


def _partners(table: LazyTable, sheet: LazyTable, given: str | None) -> pl.DataFrame:
    """A row of the table for each code. Of several copies, it is the one that was drawn."""
    header = table.header
    if given:
        key = resolve_key_name(given, header, is_ours=True)
    else:
        key = find_id_column(table)
    code = {CODE: sheet.header.require(SHEET_COLUMN, "a sheet")}
    drawn = _keyed(sheet, sheet.header.find(key) or find_id_column(sheet), code)
    kept = {
        n: n
        for n in header.names
        if detect_role(n) != "truth" and normalize_name(n) not in _REPLACED
    }
    with table.reading():
        rows = _keyed(table, key, kept).join(drawn, _KEY, maintain_order="left")
        found = rows.collect(engine="streaming")
    found = found.sort(pl.col(_PLACE).ne_missing(pl.col(f"{_PLACE}_right")), maintain_order=True)
    each = [CODE, *filter(None, [header.find(ONLY_FILTER)])]  # a long table has a row a filter
    return found.unique(each, keep="first", maintain_order=True).drop(_PLACE, f"{_PLACE}_right")


def apply_sheet_labels(
    sheet: LazyTable, tables: Sequence[LazyTable], plan: ReadPlan, are_apart: bool
) -> tuple[list[LazyTable], list[Note]]:
    """Only the labelled messages remain. Tables that `are_apart` are each another filter's."""
    marks = read_sheet_rows([sheet], plan.truth)
    review = build_review_design(marks)
    refuse_unread_strata(review, sheet.name)
    frames, seen = [], list[set[str]]()
    for table in tables:
        frame = _partners(table, sheet, plan.id)
        frames.append(
            frame if are_apart else frame.filter(~pl.col(CODE).is_in([*set().union(*seen)]))
        )
        seen.append(set(frame[CODE]))
    matched = set().union(*seen)
    notes, place = list(review.cautions()), ", ".join(table.name for table in tables)
    found = [mark if mark.text in matched else mark._replace(is_spam=None) for mark in marks]
    if gone := review.estimated_from - (left := build_review_design(found)).estimated_from:
        text = f"{gone:,} of the sheet's {review.estimated_from:,} labelled messages are not in"
        if not all(stratum.labelled for stratum in left.strata):
            raise InputError(f"{text} here", "Give the mail that the sheet was drawn from.", place)
        if counts_absent(plan):
            codes = pl.DataFrame({CODE: [mark.text for mark in marks if mark.text not in matched]})
            absent = codes.with_columns(pl.col(CODE).alias(_KEY))
            header = Header(place, ())  # the weights are the sheet's
            frames[-1] = add_absent_rows(frames[-1].lazy(), header, absent, plan).collect()
            notes.append(absent_rows_note(gone))
        else:
            marks = found
            text += f" {place}. If those were deleted for being spam, that biases the figures."
            notes.append(Note("unmatched-labels", text, level="warning"))
    truths = pl.Series("truth", [mark.is_spam for mark in marks], pl.Boolean)
    words = truths.replace_strict({True: "spam", False: "ham"}, return_dtype=pl.String)
    labels = decode_row_codes(marks).drop(VERDICT).with_columns(words).drop_nulls("truth")
    # Two copies that were both drawn are two messages, and a join by id must keep them.
    copy = pl.col(CODE).rank("dense").over(_KEY)
    own_id = pl.when(copy > 1).then(pl.format("{} ({})", _KEY, copy)).otherwise(_KEY).alias(ID)
    rows = (f.join(labels, CODE).sort(CODE).with_columns(own_id).drop(CODE, _KEY) for f in frames)
    pairs = zip(tables, rows, strict=True)
    return [DerivedTable(t, own.lazy()) for t, own in pairs if len(own) or are_apart], notes
