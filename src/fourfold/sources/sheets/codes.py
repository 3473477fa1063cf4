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

from fourfold.errors import InputError, Note, newer_format_error
from fourfold.sources.plan import ReadPlan
from fourfold.sources.sheets.classes import (
    MAIL_CLASSES,
    OwnVerdict,
    name_mail_class,
    parse_truth,
    read_classes,
)
from fourfold.sources.source import (
    CLASSES_COLUMN,
    ROW_CODE_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
    ListedClasses,
    SamplingFrame,
)
from fourfold.sources.tables.columns import find_truth_column
from fourfold.sources.tables.table import COUNT_COLUMN, LazyTable
from fourfold.stats.designs.review import ReviewDesign, stratum_name
from fourfold.stats.designs.strata import Stratum

FORMAT = 3
# These two columns are added by `decode_row_codes`.
KEY_COLUMN = "fourfold_key"
SAMPLED_VERDICT_COLUMN = "fourfold_given"
# The fields of `RowCode`, and those that formats 2 and 3 add. A change needs a new FORMAT.
_LAYOUT, _OF_STREAM, _OF_CLASSES = map(struct.Struct, ("<IIIB?QQQ", "<?IIIIB", "<BBBI"))
_SIZES = {
    f"V{n}": _LAYOUT.size + more for n, more in enumerate((0, _OF_STREAM.size, _OF_CLASSES.size), 1)
}
_STORED_ONLY, _LACKS_LABELLED = 1, 2  # the bits of a frame's last byte
MOST_STRATA = 256
_RESTORE_REMEDY = "Restore it from the sheet as it was written. Only the truth may be changed."


class RowCode(NamedTuple):
    """The sampling facts of one row. As text, it is masked, checksummed and in base32.

    A sheet of a server's mail has a `frame`, and its rows are numbered in the order written.
    A sheet of other classes than spam and ham has `own`.
    """

    sheet_id: int
    row_index: int
    n_sheet_rows: int
    stratum: int
    flagged: bool
    stratum_size: int
    n_unsure: int  # This and the next count all the mail that was sampled from.
    n_unscanned: int
    is_readable: bool = True
    frame: SamplingFrame | None = None
    own: OwnVerdict | None = None

    def __str__(self) -> str:
        fields, version = _LAYOUT.pack(*self[:-3]), 1
        if self.frame:
            *span, is_stored_only, lacks_labelled = self.frame
            flags = is_stored_only * _STORED_ONLY | lacks_labelled * _LACKS_LABELLED
            fields, version = fields + _OF_STREAM.pack(self.is_readable, *span, flags), 2
        elif self.own:
            fields, version = fields + _OF_CLASSES.pack(*self.own), 3
        check = zlib.crc32(fields).to_bytes(4)
        letters = b32encode(check + _toggle_mask(fields, check)).decode().lower().rstrip("=")
        return f"v{version}-{letters}"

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
        if len(fields) != _SIZES.get(version) or zlib.crc32(fields).to_bytes(4) != packed[:4]:
            raise InputError(
                "this row's code, which holds its stratum, is damaged", _RESTORE_REMEDY
            )
        code = cls(*_LAYOUT.unpack_from(fields))
        if version == "V1":
            return code
        if version == "V3":
            return code._replace(own=OwnVerdict(*_OF_CLASSES.unpack_from(fields, _LAYOUT.size)))
        is_readable, *span, flags = _OF_STREAM.unpack_from(fields, _LAYOUT.size)
        frame = SamplingFrame(*span)._replace(
            is_stored_only=bool(flags & _STORED_ONLY), lacks_labelled=bool(flags & _LACKS_LABELLED)
        )
        return code._replace(is_readable=is_readable, frame=frame)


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
    truth: str | None  # None if the row has no label yet.
    classes: ListedClasses = MAIL_CLASSES

    @property
    def is_spam(self) -> bool | None:
        """Whether the label is the positive class."""
        return None if self.truth is None else self.truth == self.classes.positive

    @property
    def verdict(self) -> str | None:
        own = self.code.own
        if own is None:
            return name_mail_class(self.code.flagged)
        return self.classes.names[own.verdict] if own.verdict < own.n_classes else None

    @property
    def is_error(self) -> bool:
        """Whether the reviewer's label contradicts the filter's verdict."""
        return self.is_spam is not None and self.is_spam != self.code.flagged


def _parse_code(table: LazyTable, column: str, text: str | None) -> RowCode:
    try:
        return RowCode.parse(str(text or ""))
    except InputError as error:
        raise InputError(error.cause, error.remedy, table.locate(column, text)) from None


def _read_rows(table: LazyTable, truth_column: object) -> list[SheetRow]:
    columns = {
        "truth": find_truth_column(table.header, truth_column),
        "code": table.header.require(ROW_CODE_COLUMN, "a sheet"),
    }
    cells = table.distinct(columns).select("truth", "code", COUNT_COLUMN).sort("code")
    codes = [_parse_code(table, columns["code"], text) for text in cells["code"]]
    listed = table.header.find(CLASSES_COLUMN)
    lists = table.distinct({"list": listed})["list"].to_list() if listed else []
    classes, rows = read_classes(codes[0].own if codes else None, lists, table.name), []
    for (truth, text, copies), code in zip(cells.iter_rows(), codes, strict=True):
        label = parse_truth(truth, classes, partial(table.locate, columns["truth"], truth))
        rows += [SheetRow(text, code, label, classes)] * copies
    return rows


def list_own_classes(sheet_rows: Sequence[SheetRow]) -> ListedClasses | None:
    """Return the sheet's classes, unless they are spam and ham."""
    if not sheet_rows[0].code.own:
        return None
    return max((row.classes for row in sheet_rows), key=lambda classes: len(classes.names))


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


def count_reached(sheet_rows: Sequence[SheetRow]) -> int:
    """Return how many of a sheet's rows the reviewer came to: those up to the last label."""
    return max((row.code.row_index + 1 for row in sheet_rows if row.is_spam is not None), default=0)


def build_review_design(sheet_rows: Sequence[SheetRow]) -> ReviewDesign:
    """Rebuild the stratified design, with each stratum's counts of labels and errors.

    A server's mail is often skipped because it is gone, which depends on its class.
    """
    first, reached = sheet_rows[0].code, count_reached(sheet_rows)
    labelled = Counter(row.code.stratum for row in sheet_rows if row.is_spam is not None)
    errors = Counter(row.code.stratum for row in sheet_rows if row.is_error)
    unanswered = [row.code for row in sheet_rows if row.is_spam is None and first.frame]
    skipped = Counter(code.stratum for code in unanswered if code.row_index < reached)
    codes = {row.code.stratum: row.code for row in sheet_rows}
    strata = [
        Stratum(
            code.flagged,
            code.stratum_size,
            labelled[number],
            errors[number],
            skipped=skipped[number],
            is_readable=code.is_readable,
        )
        for number, code in sorted(codes.items())
    ]
    unreadable_skipped = sum(
        not code.is_readable and (code.row_index < reached or not labelled[code.stratum])
        for code in unanswered
    )
    return ReviewDesign(
        strata,
        first.n_sheet_rows,
        first.n_unsure,
        first.n_unscanned,
        readable=[stratum for stratum in strata if stratum.is_readable and unreadable_skipped],
        unreadable_skipped=unreadable_skipped,
    )


def list_sheet_notes(
    review: ReviewDesign, frame: SamplingFrame | None, plan: ReadPlan
) -> list[Note]:
    """Return the notes on a labelled sample, which block where a worst case cannot be taken."""
    notes = [*review.list_warnings(), *([frame.describe()] if frame else [])]
    if frame and frame.lacks_labelled:
        text = (
            "The sheet leaves out the mail that had a label already, with the mistakes found in "
            'it. Store it with "fourfold watch --history FILE --truth-from SHEET", and report on '
            "the history."
        )
        notes.append(Note("sheet-lacks-labelled", text, "blocking"))
    if review.unreadable_skipped and not (plan.keeps_verdicts and plan.by is None):
        text = (
            "Mail that is no longer stored was drawn but not labelled, and it may differ from the "
            "rest. Label it by its sender and rules."
        )
        notes.append(Note("unreadable-unlabelled", text, "blocking"))
    return notes


def decode_row_codes(sheet_rows: Sequence[SheetRow]) -> pl.DataFrame:
    """Return each code's verdict, stratum and weight (stratum size over its labelled rows)."""
    labelled = Counter(row.code.stratum for row in sheet_rows if row.is_spam is not None)
    # A stratum with no label is refused before any figure is given, so its weight is never used.
    rows = [
        (
            row.code_text,
            row.verdict,
            stratum_name(row.code.flagged, row.code.stratum),
            row.code.stratum_size / max(labelled[row.code.stratum], 1),
        )
        for row in sheet_rows
    ]
    texts = dict.fromkeys((KEY_COLUMN, SAMPLED_VERDICT_COLUMN, STRATUM_COLUMN), pl.String)
    return pl.DataFrame(rows, {**texts, WEIGHT_COLUMN: pl.Float64}, orient="row")


def require_labels_in_every_stratum(review: ReviewDesign, place: str) -> None:
    """Raise InputError if any stratum has no labelled row, though its mail could be read."""
    if not all(stratum.labelled for stratum in review.strata if stratum.is_readable):
        cause = (
            "some of the sheet's strata have no label yet, so the rest cannot stand for all "
            "the mail"
        )
        raise InputError(cause, 'Fill in "truth" in more rows.', place)
