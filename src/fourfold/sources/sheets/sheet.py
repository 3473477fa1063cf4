"""A review sheet: each row carries its stratum in a code that tells the reviewer nothing."""

import hashlib
import struct
import zlib
from base64 import b32decode, b32encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, named, newer_format
from fourfold.options import needs
from fourfold.options.needs import Needs
from fourfold.options.questions import COMPARE, TUNE
from fourfold.options.settings import Settings
from fourfold.products.cleaning import untagged
from fourfold.sources.sheets.answers import is_spam
from fourfold.sources.source import (
    ONLY_FILTER,
    SHEET_COLUMN,
    STRATUM_COLUMN,
    WEIGHT_COLUMN,
    Origin,
)
from fourfold.sources.tables.columns import Columns, Header, find_columns, truth_column
from fourfold.sources.tables.counting import ROWS
from fourfold.sources.tables.names import plain, role_of
from fourfold.sources.tables.part import Part
from fourfold.sources.tables.stacked import TableSource
from fourfold.sources.tables.table import DerivedTable, LazyTable
from fourfold.sources.tables.writing import write_table
from fourfold.stats.designs.review import Review
from fourfold.stats.designs.strata import Stratum

FORMAT = 1
SHEET_FORMATS = (".csv", ".xlsx")
_CODE, _VERDICT = "fourfold_key", "fourfold_given"
_LAYOUT = struct.Struct("<IIIB?QQQ")
_UNDAMAGED = "Restore it from the sheet as it was written. Only the truth may be changed."


class RowCode(NamedTuple):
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
        return f"v{FORMAT}-{b32encode(check + _masked(fields, check)).decode().lower().rstrip('=')}"

    @classmethod
    def parse(cls, text: str) -> "RowCode":
        version, _, letters = text.strip().upper().partition("-")
        if version[1:].isdecimal() and version[0] == "V" and version != f"V{FORMAT}":
            raise newer_format("sheet", version[1:], FORMAT)
        try:
            packed = b32decode(letters + "=" * (-len(letters) % 8))
        except ValueError:
            packed = b""
        fields = _masked(packed[4:], packed[:4])
        if len(fields) != _LAYOUT.size or zlib.crc32(fields).to_bytes(4) != packed[:4]:
            raise InputError("this row's code, which holds its stratum, is damaged", _UNDAMAGED)
        return cls(*_LAYOUT.unpack(fields))


def _masked(fields: bytes, check: bytes) -> bytes:
    """So that rows of one stratum do not look alike. This hides nothing from a program."""
    mask = hashlib.shake_128(check).digest(len(fields))
    return bytes(a ^ b for a, b in zip(fields, mask, strict=True))


def _decoded(table: LazyTable, decoded: pl.DataFrame) -> LazyTable:
    """A sheet's rows, with what their codes say as columns."""
    columns = {name: name for name in table.header.names}
    rows = table.lazy(columns | {_CODE: table.header.require(SHEET_COLUMN, "a sheet")})
    return DerivedTable(table, rows.join(decoded.lazy(), _CODE, maintain_order="left"))


def _columns(header: Header, settings: Settings) -> Columns:
    """The sheet's own filter, whose a plain `score` is; and others, where they are wanted."""
    is_named = settings.verdict is not None or settings.score is not None
    wants_others = is_named or settings.threshold is not None or settings.question in COMPARE | TUNE
    has_others = is_named or any(role_of(name) in ("verdict", "score") for name in header.names)
    own = replace(settings, verdict=_VERDICT, score=None, count=False, campaign=False)
    found = find_columns(header, own)
    filters = {ONLY_FILTER: {"verdict": _VERDICT}}
    if wants_others and has_others:
        others = find_columns(
            header, replace(own, verdict=settings.verdict, score=settings.score)
        ).filters
        if "verdict" in others.get(ONLY_FILTER, ()):
            others["verdict"] = others.pop(ONLY_FILTER)
        elif ONLY_FILTER in others:
            others[ONLY_FILTER]["verdict"] = _VERDICT
        is_beside = settings.question == COMPARE and settings.threshold is None
        filters = filters | others if is_beside else others
    return replace(found, filters=filters)


class SheetSource(TableSource):
    """A stratified sample: each labelled row stands for its share of its stratum."""

    drawn_by_us = True

    def __init__(
        self, tables: Sequence[LazyTable], settings: Settings, origin: Origin, has: Needs
    ) -> None:
        marked = [row for table in tables for row in _marked_rows(table, settings.truth)]
        codes = [code for _, code, _ in marked]
        _refuse_if_not_whole(codes, origin.description)
        labelled = Counter(code.stratum for _, code, spam in marked if spam is not None)
        errors = Counter(code.stratum for _, code, spam in marked if spam is (not code.flagged))
        strata = [
            Stratum(flagged, size, labelled[number], errors[number])
            for number, flagged, size in sorted({(c.stratum, c.flagged, c.size) for c in codes})
        ]
        self._review = Review(strata, codes[0].rows, codes[0].unsure, codes[0].unscanned)
        decoded = pl.DataFrame(
            [
                (
                    text,
                    "spam" if c.flagged else "ham",
                    str(c.stratum),
                    c.size / max(labelled[c.stratum], 1),
                )
                for text, c, _ in marked
            ],
            [_CODE, _VERDICT, STRATUM_COLUMN, WEIGHT_COLUMN],
            orient="row",
        )
        sheets = (_decoded(table, decoded) for table in tables)
        super().__init__(
            [Part(each, _columns(each.header, settings)) for each in sheets], origin, has
        )
        self.has -= {needs.PLAIN_ROWS}
        self.origin += Origin(notes=tuple(self._review.cautions()))

    def review_of(self, name: str, settings: Settings) -> Review | None:
        if not self._review.estimated_from:
            remedy = 'Fill in "truth" with spam or ham.'
            raise InputError("no row has a truth yet", remedy, self.origin.description)
        is_own = self.parts[0].columns.filters[name].get("verdict") == _VERDICT
        as_it_was = (
            is_own and (settings.threshold, settings.positive, settings.labels) == (None,) * 3
        )
        for name in ("unsure_as", "unscanned_as") if as_it_was else ():
            if name in settings.given:
                cause = "a sheet's own verdicts were settled when it was drawn"
                raise InputError(cause, "Leave it out.", named(name))
        is_plain_report = (
            as_it_was and settings.by is None and settings.question not in COMPARE | TUNE
        )
        if not is_plain_report and not all(stratum.labelled for stratum in self._review.strata):
            cause = (
                "some of the sheet's strata have no label yet, so the rest cannot stand for all "
                "the mail"
            )
            raise InputError(cause, 'Fill in "truth" in more rows.', self.origin.description)
        return self._review if as_it_was and settings.question != TUNE else None


def refusal(what: str) -> InputError:
    return InputError(f"{what} does not apply: {needs.PLAIN_ROWS.lacking}", needs.PLAIN_ROWS.remedy)


def _marked_rows(table: LazyTable, sought: object) -> list[tuple[str, RowCode, bool | None]]:
    columns = {
        "truth": truth_column(table.header, sought),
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
        meaning = is_spam(truth, partial(table.locate, columns["truth"], truth))
        rows += [(text, code, meaning)] * copies
    return rows


def _refuse_if_not_whole(codes: Sequence[RowCode], place: str) -> None:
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


def write_sheet(rows: pl.DataFrame, target: Path) -> None:
    for name in (name for name in rows.columns if plain(name) == "subject"):
        subjects = [each and untagged(each) for each in rows[name]]
        rows = rows.with_columns(pl.Series(name, subjects, pl.String))
    if target.suffix.lower() == ".xlsx":
        from fourfold.sources.tables.workbook import write_workbook

        write_workbook(rows, target)
    else:
        write_table(rows.lazy(), target, for_people=True)
