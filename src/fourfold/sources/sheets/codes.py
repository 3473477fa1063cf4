"""Row codes, which record each sheet row's stratum without revealing it to the reviewer."""

import hashlib
import struct
import zlib
from base64 import b32decode, b32encode
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, newer_format_error
from fourfold.sources.sheets.answers import is_spam
from fourfold.sources.source import (
    SHEET_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
)
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.table import ROWS, LazyTable
from fourfold.stats.designs.review import ReviewDesign, stratum_name
from fourfold.stats.designs.strata import Stratum

FORMAT = 1
CODE, VERDICT = "fourfold_key", "fourfold_given"  # the columns of what is decoded
_LAYOUT = struct.Struct("<IIIB?QQQ")
_RESTORE_REMEDY = "Restore it from the sheet as it was written. Only the truth may be changed."


class RowCode(NamedTuple):
    """The sampling facts of one row. As text, it is masked, checksummed and in base32."""

    sheet: int  # tells one sheet's rows from another's
    row: int
    rows: int
    stratum: int
    flagged: bool
    size: int
    unsure: int  # in the whole stream
    unscanned: int

    def __str__(self) -> str:
        fields = _LAYOUT.pack(*self)
        check = zlib.crc32(fields).to_bytes(4)
        letters = b32encode(check + _toggle_mask(fields, check)).decode().lower().rstrip("=")
        return f"v{FORMAT}-{letters}"

    @classmethod
    def parse(cls, text: str) -> "RowCode":
        version, _, letters = text.strip().upper().partition("-")
        if version[1:].isdecimal() and version[0] == "V" and version != f"V{FORMAT}":
            raise newer_format_error("sheet", version[1:], FORMAT)
        try:
            packed = b32decode(letters + "=" * (-len(letters) % 8))
        except ValueError:
            packed = b""
        fields = _toggle_mask(packed[4:], packed[:4])
        if len(fields) != _LAYOUT.size or zlib.crc32(fields).to_bytes(4) != packed[:4]:
            raise InputError(
                "this row's code, which holds its stratum, is damaged", _RESTORE_REMEDY
            )
        return cls(*_LAYOUT.unpack(fields))


def _toggle_mask(fields: bytes, check: bytes) -> bytes:
    """Apply or undo an XOR mask that keeps one stratum's codes from looking alike.

    This blinds a human reviewer. It is not encryption.
    """
    mask = hashlib.shake_128(check).digest(len(fields))
    return bytes(a ^ b for a, b in zip(fields, mask, strict=True))


class SheetRow(NamedTuple):
    """A row of a sheet, as the reviewer left it."""

    text: str  # of the code
    code: RowCode
    is_spam: bool | None


def _read_rows(table: LazyTable, truth_column: object) -> list[SheetRow]:
    columns = {
        "truth": find_truth_column(table.header, truth_column),
        "code": table.header.require(SHEET_COLUMN, "a sheet"),
    }
    rows = []
    for truth, text, copies in (
        table.distinct(columns).select("truth", "code", ROWS).sort("code").iter_rows()
    ):
        try:
            code = RowCode.parse(str(text or ""))
        except InputError as error:
            raise InputError(
                error.cause, error.remedy, table.locate(columns["code"], text)
            ) from None
        label = is_spam(truth, partial(table.locate, columns["truth"], truth))
        rows += [SheetRow(text, code, label)] * copies
    return rows


def _require_complete_sheet(codes: Sequence[RowCode], place: str) -> None:
    if len({(code.sheet, code.rows) for code in codes}) > 1:
        cause = "these rows come from different sheets"
        raise InputError(cause, "Report on each sheet by itself.", place)
    distinct = len({code.row for code in codes})
    if doubled := len(codes) - distinct:
        cause = f"rows have been doubled: {doubled:,}"
        raise InputError(cause, f'Keep one row for each "{SHEET_COLUMN}".', place)
    if deleted := codes[0].rows - distinct:
        cause = f"rows have been deleted: {deleted:,} of {codes[0].rows:,}"
        raise InputError(cause, "Put them back. A row may be left without a truth.", place)


def read_sheet_rows(tables: Sequence[LazyTable], truth: object) -> list[SheetRow]:
    """Return a sheet's rows. Raise InputError if any is missing, duplicated or another sheet's."""
    marks = [mark for table in tables for mark in _read_rows(table, truth)]
    _require_complete_sheet(
        [mark.code for mark in marks], ", ".join(table.name for table in tables)
    )
    return marks


def build_review_design(marks: Sequence[SheetRow]) -> ReviewDesign:
    """Rebuild the stratified design, with each stratum's counts of labels and errors."""
    codes = [mark.code for mark in marks]
    labelled = Counter(m.code.stratum for m in marks if m.is_spam is not None)
    errors = Counter(m.code.stratum for m in marks if m.is_spam is (not m.code.flagged))
    strata = [
        Stratum(flagged, size, labelled[number], errors[number])
        for number, flagged, size in sorted({(c.stratum, c.flagged, c.size) for c in codes})
    ]
    return ReviewDesign(strata, codes[0].rows, codes[0].unsure, codes[0].unscanned)


def decode_row_codes(marks: Sequence[SheetRow]) -> pl.DataFrame:
    """Return each code's verdict, stratum and weight (stratum size over its labelled rows)."""
    labelled = Counter(m.code.stratum for m in marks if m.is_spam is not None)
    rows = [
        (
            text,
            "spam" if code.flagged else "ham",
            stratum_name(code.flagged, code.stratum),
            code.size / max(labelled[code.stratum], 1),
        )
        for text, code, _ in marks
    ]
    return pl.DataFrame(rows, [CODE, VERDICT, STRATUM_COLUMN, WEIGHT_COLUMN], orient="row")


def refuse_unread_strata(review: ReviewDesign, place: str) -> None:
    """Raise InputError if any stratum has no labelled row."""
    if not all(stratum.labelled for stratum in review.strata):
        cause = (
            "some of the sheet's strata have no label yet, so the rest cannot stand for all "
            "the mail"
        )
        raise InputError(cause, 'Fill in "truth" in more rows.', place)
