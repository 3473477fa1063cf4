"""Row codes of a review sheet, which is a sample of messages exported for labelling.

A code records its row's stratum without revealing it to the reviewer.
"""

import hashlib
import re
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
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
)
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.table import COUNT_COLUMN, LazyTable
from fourfold.stats.designs.review import ReviewDesign, stratum_name
from fourfold.stats.designs.strata import Stratum

FORMAT = 1
# These two columns are added by `decode_row_codes`.
KEY_COLUMN = "fourfold_key"
SAMPLED_VERDICT_COLUMN = "fourfold_given"
_LAYOUT = struct.Struct("<IIIB?QQQ")  # The fields of `RowCode`. A change needs a new FORMAT.
_RESTORE_REMEDY = "Restore it from the sheet as it was written. Only the truth may be changed."


class RowCode(NamedTuple):
    """The sampling facts of one row. As text, it is masked, checksummed and in base32."""

    sheet_id: int
    row_index: int
    n_sheet_rows: int
    stratum: int
    flagged: bool
    stratum_size: int
    n_unsure: int  # This and the next count all the mail that was sampled from.
    n_unscanned: int

    def __str__(self) -> str:
        fields = _LAYOUT.pack(*self)
        check = zlib.crc32(fields).to_bytes(4)
        letters = b32encode(check + _toggle_mask(fields, check)).decode().lower().rstrip("=")
        return f"v{FORMAT}-{letters}"

    @classmethod
    def parse(cls, text: str) -> "RowCode":
        version, _, letters = text.strip().upper().partition("-")
        if re.fullmatch(r"V[1-9][0-9]{0,8}", version) and int(version[1:]) > FORMAT:
            raise newer_format_error("sheet", version[1:], FORMAT)
        try:
            packed = b32decode(letters + "=" * (-len(letters) % 8))
        except ValueError:
            packed = b""
        fields = _toggle_mask(packed[4:], packed[:4])
        is_intact = len(fields) == _LAYOUT.size and zlib.crc32(fields).to_bytes(4) == packed[:4]
        if version != f"V{FORMAT}" or not is_intact:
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

    code_text: str
    code: RowCode
    is_spam: bool | None  # None if the row has no label yet.

    @property
    def is_error(self) -> bool:
        """Whether the reviewer's label contradicts the filter's verdict."""
        return self.is_spam is not None and self.is_spam != self.code.flagged


def _read_rows(table: LazyTable, truth_column: object) -> list[SheetRow]:
    columns = {
        "truth": find_truth_column(table.header, truth_column),
        "code": table.header.require(ROW_CODE_COLUMN, "a sheet"),
    }
    rows = []
    for truth, text, copies in (
        table.distinct(columns).select("truth", "code", COUNT_COLUMN).sort("code").iter_rows()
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
    if len({(code.sheet_id, code.n_sheet_rows) for code in codes}) > 1:
        cause = "these rows come from different sheets"
        raise InputError(cause, "Report on each sheet by itself.", place)
    distinct = len({code.row_index for code in codes})
    if duplicated := len(codes) - distinct:
        cause = f"rows have been duplicated: {duplicated:,}"
        raise InputError(cause, f'Keep one row for each "{ROW_CODE_COLUMN}".', place)
    if deleted := codes[0].n_sheet_rows - distinct:
        cause = f"rows have been deleted: {deleted:,} of {codes[0].n_sheet_rows:,}"
        raise InputError(cause, "Put them back. A row may be left without a truth.", place)


def read_sheet_rows(tables: Sequence[LazyTable], truth_column: object) -> list[SheetRow]:
    """Return a sheet's rows. Raise InputError if any is missing, duplicated or another sheet's."""
    sheet_rows = [row for table in tables for row in _read_rows(table, truth_column)]
    _require_complete_sheet(
        [row.code for row in sheet_rows], ", ".join(table.name for table in tables)
    )
    return sheet_rows


def build_review_design(sheet_rows: Sequence[SheetRow]) -> ReviewDesign:
    """Rebuild the stratified design, with each stratum's counts of labels and errors."""
    codes = [row.code for row in sheet_rows]
    labelled = Counter(row.code.stratum for row in sheet_rows if row.is_spam is not None)
    errors = Counter(row.code.stratum for row in sheet_rows if row.is_error)
    strata = [
        Stratum(flagged, size, labelled[number], errors[number])
        for number, flagged, size in sorted({(c.stratum, c.flagged, c.stratum_size) for c in codes})
    ]
    return ReviewDesign(strata, codes[0].n_sheet_rows, codes[0].n_unsure, codes[0].n_unscanned)


def decode_row_codes(sheet_rows: Sequence[SheetRow]) -> pl.DataFrame:
    """Return each code's verdict, stratum and weight (stratum size over its labelled rows)."""
    labelled = Counter(row.code.stratum for row in sheet_rows if row.is_spam is not None)
    # A stratum with no label is refused before any figure is given, so its weight is never used.
    rows = [
        (
            text,
            "spam" if code.flagged else "ham",
            stratum_name(code.flagged, code.stratum),
            code.stratum_size / max(labelled[code.stratum], 1),
        )
        for text, code, _ in sheet_rows
    ]
    return pl.DataFrame(
        rows, [KEY_COLUMN, SAMPLED_VERDICT_COLUMN, STRATUM_COLUMN, WEIGHT_COLUMN], orient="row"
    )


def require_labels_in_every_stratum(review: ReviewDesign, place: str) -> None:
    """Raise InputError if any stratum has no labelled row."""
    if not all(stratum.labelled for stratum in review.strata):
        cause = (
            "some of the sheet's strata have no label yet, so the rest cannot stand for all "
            "the mail"
        )
        raise InputError(cause, 'Fill in "truth" in more rows.', place)
