"""A sample of a history that is labelled with no sheet: each answer goes into the history."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fourfold.analyses.sample.drawing import draw_sample
from fourfold.options.settings import Settings
from fourfold.sources.history.labelling import store_sheet
from fourfold.sources.history.store import update_history
from fourfold.sources.sheets.answers import Row
from fourfold.sources.sheets.codes import RowCode, SheetRow
from fourfold.sources.source import ROW_CODE_COLUMN

USUAL_SIZE = 50


class HistorySheet:
    """A new sample, with the interface of `EditableSheet`. It is stored with its first answer."""

    is_sample = True

    def __init__(self, path: Path, settings: Settings) -> None:
        sheet, _ = draw_sample(replace(settings, size=settings.size or USUAL_SIZE, mailboxes=()))
        cells = sheet.cast(pl.String).fill_null("").to_dicts()
        self.path, self._is_stored = path, False
        self._ids = sheet.select("id", code=ROW_CODE_COLUMN)
        self.rows = {row[ROW_CODE_COLUMN]: Row(line, row) for line, row in enumerate(cells)}
        self.truths: dict[str, bool | None] = dict.fromkeys(self.rows)

    def write_label(self, key: str, spam: bool | None) -> None:
        truths = self.truths | {key: spam}
        with update_history(self.path) as history:
            if self._is_stored:
                code = RowCode.parse(key)
                history.write_label(code.sheet_id, code.row_index, spam)
            else:
                rows = [SheetRow(text, RowCode.parse(text), truths[text]) for text in self.rows]
                list(store_sheet(history, rows, self._ids, str(self.path)))
        self.truths, self._is_stored = truths, True
