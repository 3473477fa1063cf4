"""Reading and writing of .xlsx files with openpyxl, which preserves exact numbers and errors."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import IO, Any
from zipfile import ZipFile

import openpyxl
import polars as pl
from openpyxl.styles import Font
from openpyxl.utils import range_boundaries
from openpyxl.worksheet.datavalidation import DataValidation

from fourfold.errors import InputError, format_list, quote, suggest
from fourfold.labels.vocabulary import fold_label
from fourfold.sources.disk.files import InputFile
from fourfold.sources.guards import escape_controls, escape_formula
from fourfold.sources.source import CLASSES_COLUMN, ROW_CODE_COLUMN
from fourfold.sources.tables.names import UNCOMPUTED
from fourfold.sources.tables.text.records import Record, as_cell, is_blank

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_TO_BE_COMPUTED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class Sheet:
    """One worksheet, read as rows of text.

    A merged cell's value is repeated in all its rows. A formula with no cached value is read as
    `UNCOMPUTED`, and not as an empty cell.
    """

    def __init__(self, file: InputFile, name: str | None) -> None:
        self._file, self._name = file, name
        self._merged: dict[int, list[tuple[int, int]]] = {}  # by first row: column and last row
        self._has_formulas = False
        with self._open() as page, ZipFile(file.path) as archive:
            self._is_stale = bool(_TO_BE_COMPUTED.search(archive.read("xl/workbook.xml")))
            # Scan the XML for merged cells and formulas. openpyxl's streaming reader does not
            # report them, and its full reader holds every cell in memory.
            self.part: str = page._worksheet_path  # noqa: SLF001
            with archive.open(self.part) as xml:
                rest = b""
                while block := xml.read(1 << 20):
                    text, _, rest = (rest + block).rpartition(b">")
                    self._scan_xml(text + b">")

    def _scan_xml(self, xml: bytes) -> None:
        self._has_formulas |= bool(_FORMULA.search(xml))
        for cells in _MERGED.findall(xml):
            column, first, _, last = range_boundaries(cells.decode())
            if last > first:
                self._merged.setdefault(first, []).append((column - 1, last))

    @contextmanager
    def _open(self, formulas: bool = False) -> Iterator[Any]:
        try:
            with self._file.path.open("rb") as stream:
                with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                    book = openpyxl.load_workbook(stream, read_only=True, data_only=not formulas)
                page = self._select_sheet(book)
                page.reset_dimensions()  # some programs state them wrongly
                yield page
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl raises whatever its parsers do
            raise InputError(
                f"this zip file cannot be read as a whole .xlsx workbook ({quote(error)})",
                "Open it in a spreadsheet program, and save it as .xlsx or CSV.",
                self._file.name,
            ) from None

    def _select_sheet(self, book: Any) -> Any:
        if self._name is None:
            return min(book.worksheets, key=lambda page: page.sheet_state != "visible")
        for page in book.worksheets:
            if fold_label(page.title) == fold_label(self._name):
                return page
        raise InputError(
            f"there is no sheet {quote(self._name)}",
            f"{suggest(self._name, book.sheetnames)}The sheets are {format_list(book.sheetnames)}.",
            self._file.name,
        )

    def _iter_values(self) -> Iterator[list[str]]:
        with self._open() as page:
            if not self._has_formulas:
                yield from (list(map(as_cell, row)) for row in page.iter_rows(values_only=True))
                return
            with self._open(formulas=True) as written:
                rows = zip(page.iter_rows(), written.iter_rows(), strict=True)
                yield from (list(map(self._read_cell, *pair)) for pair in rows)

    def _read_cell(self, cell: Any, written: Any) -> str:
        lacks_value = cell.value is None and cell.data_type == "n"
        is_placeholder = self._is_stale and cell.value == 0 and not self._has_results
        if written.data_type == "f" and (lacks_value or is_placeholder):
            return UNCOMPUTED
        return as_cell(cell.value)

    @cached_property
    def _has_results(self) -> bool:
        """Whether any formula has a non-zero value. Scripts often store 0 as a placeholder."""
        with self._open() as page, self._open(formulas=True) as written:
            cells = (chain.from_iterable(sheet.iter_rows()) for sheet in (page, written))
            return any(c.value and w.data_type == "f" for c, w in zip(*cells, strict=True))

    def rows(self) -> Iterator[Record]:
        merged_values: dict[int, tuple[str, int]] = {}
        for number, cells in enumerate(self._iter_values(), 1):
            merged_values = {
                column: (text, last)
                for column, (text, last) in merged_values.items()
                if last >= number
            }
            if not is_blank(cells):
                for column, (text, _) in merged_values.items():
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            for column, last in self._merged.get(number, ()):
                merged_values[column] = "".join(cells[column : column + 1]), last
            yield number, cells


_FITS_A_LIST = re.compile(r'\w[^,"]*')  # Excel's lists have no way to quote a choice.


def write_workbook(rows: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a review sheet as .xlsx, with its column of codes hidden."""
    book = openpyxl.Workbook()
    sheet = book.active
    for line, texts in enumerate([rows.columns, *rows.iter_rows()], 1):
        for column, text in enumerate(texts, 1):
            if text is not None:
                if text.startswith("'"):
                    safe = escape_formula(text)
                else:
                    safe = escape_controls(text)
                cell = sheet.cell(line, column, safe)
                cell.data_type = "s"  # even if it starts with =
    for title in sheet[1]:
        title.font = Font(bold=True)
        column = sheet.column_dimensions[title.column_letter]
        column.width = {"truth": 9, "date": 12, "subject": 70}.get(title.value, 28)
        column.hidden = title.value == ROW_CODE_COLUMN
    names = json.loads(rows[CLASSES_COLUMN][0]) if CLASSES_COLUMN in rows else ["spam", "ham"]
    if all(_FITS_A_LIST.fullmatch(name) for name in names) and len(",".join(names)) < 256:
        choices = DataValidation(type="list", formula1=f'"{",".join(names)}"', allow_blank=True)
        choices.add(f"A2:A{max(len(rows) + 1, 2)}")
        sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions  # sorting takes the codes along
    book.save(file)
