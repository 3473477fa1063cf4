"""Editing a review sheet in place. Each label is saved to the file at once."""

import os
from functools import partial
from typing import NamedTuple

from fourfold.errors import InputError
from fourfold.options.parsers import PathName
from fourfold.sources.disk.files import PARQUET_MAGIC, InputFile
from fourfold.sources.guards import escape_formula, unescape_formula
from fourfold.sources.sheets.classes import parse_truth, read_classes
from fourfold.sources.sheets.codes import RowCode
from fourfold.sources.source import CLASSES_COLUMN, ROW_CODE_COLUMN
from fourfold.sources.tables.formats import TableOptions, open_records
from fourfold.sources.tables.names import detect_role, normalize_name
from fourfold.sources.tables.text.records import find_header_row, is_blank

_NO_SHEET = 'Make one with "fourfold sample", or with "fourfold diff -o".'


class Row(NamedTuple):
    """A row of a review sheet, and its line number."""

    line: int
    cells: dict[str, str]  # by the plain name of their column


class EditableSheet:
    """A CSV or xlsx review sheet whose labels can be set one at a time.

    Rows are keyed by code or id, so the file may be sorted or edited during the review.
    """

    def __init__(self, path: PathName, how: TableOptions) -> None:
        self._given, self._options = path, how
        self._read()

    def _file_signature(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _read(self) -> None:
        file = InputFile(self._given)
        self.path = file.path
        self._last_signature = self._file_signature()
        is_in_place = file.path == file.given.absolute()  # and not a temporary copy
        is_plain_file = is_in_place and not file.start.startswith(PARQUET_MAGIC)
        records = open_records(file, self._options) if is_plain_file else None
        if not records or not records.set_cell:
            raise InputError("a sheet is a plain .csv or .xlsx file", _NO_SHEET, file.name)
        if not os.access(self.path, os.W_OK):
            raise InputError("this file is read-only", "Review a copy of it.", file.name)
        self._set_cell, self.available = records.set_cell, records.available
        _, (header_line, titles) = find_header_row(records.head(), ("truth", "id", ROW_CODE_COLUMN))
        names = list(map(normalize_name, titles))
        self.is_sample = ROW_CODE_COLUMN in names
        has_results = any(detect_role(name) in ("verdict", "score") for name in names)
        if "truth" not in names or not (self.is_sample or ("id" in names and not has_results)):
            raise InputError("this is no review sheet", _NO_SHEET, file.name)
        self._column, self.rows = names.index("truth"), dict[str, Row]()
        for line, cells in records.read():
            if line > header_line and not is_blank(cells) and cells != titles:
                row = dict(zip(names, map(unescape_formula, cells), strict=False))
                key = row.get(ROW_CODE_COLUMN if self.is_sample else "id", "")
                if key in self.rows or (records.separator and len(cells) <= self._column):
                    cause = "this row is doubled or cut short"
                    raise InputError(cause, "Restore it as it was written.", records.place(line))
                self.rows[key] = Row(line, row)
        first = next(iter(self.rows), None)
        own = RowCode.parse(first).own if first and CLASSES_COLUMN in names else None
        lists = (row.cells.get(CLASSES_COLUMN) for row in self.rows.values())
        self.classes = read_classes(own, lists, file.name)
        self.truths = {
            key: parse_truth(cells.get("truth", ""), self.classes, partial(records.place, line))
            for key, (line, cells) in self.rows.items()
        }

    def write_label(self, key: str, truth: str | None) -> None:
        """Write one row's label, first reloading the file if it has changed on disk."""
        if self._file_signature() != self._last_signature:
            self._read()
        if key not in self.rows:
            cause = "a row was deleted during the review"
            raise InputError(cause, "Put it back, and start again.", str(self._given))
        self._set_cell(self.rows[key].line, self._column, str(escape_formula(truth or "")))
        self.truths[key], self._last_signature = truth, self._file_signature()
