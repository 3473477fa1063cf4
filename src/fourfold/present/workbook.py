"""A review sheet as a workbook, with its codes out of sight."""

from pathlib import Path

import openpyxl
import polars as pl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.worksheet.datavalidation import DataValidation

from fourfold.present.saving import whole_file
from fourfold.sources.columns import SHEET_COLUMN


def write_workbook(rows: pl.DataFrame, path: Path) -> None:
    book = openpyxl.Workbook()
    sheet = book.active
    for line, texts in enumerate([rows.columns, *rows.iter_rows()], 1):
        for column, text in enumerate(texts, 1):
            if text is not None:
                cell = sheet.cell(line, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
                cell.data_type = "s"  # even if it starts with =
    for title in sheet[1]:
        title.font = Font(bold=True)
        column = sheet.column_dimensions[title.column_letter]
        column.width = {"truth": 9, "date": 12, "subject": 70}.get(title.value, 28)
        column.hidden = title.value == SHEET_COLUMN
    choices = DataValidation(type="list", formula1='"spam,ham"', allow_blank=True)
    choices.add(f"A2:A{len(rows) + 1}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes, sheet.auto_filter.ref = (
        "A2",
        sheet.dimensions,
    )  # sorting takes the codes along
    with whole_file(path) as partial:
        book.save(partial)
