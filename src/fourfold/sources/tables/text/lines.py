"""A file of one label or score a line, which is to be paired with another by line."""

from collections.abc import Collection

import polars as pl

from fourfold.errors import InputError
from fourfold.judging.vocabulary import IS_SPAM, to_vocabulary_word
from fourfold.sources.guards import unescape_formula
from fourfold.sources.tables.names import detect_fallback_role, detect_role, normalize_name
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.records import HEADER_WITHIN, Records, is_blank

BARE = "label"  # the column's name where there is no header


def has_one_column(records: Records) -> bool:
    return all(is_blank(cells[1:]) for _, cells in records.head(10 * HEADER_WITHIN))


class LabelLines(LazyTable):
    """An empty line keeps its place, or all that follows would be paired wrongly."""

    def __init__(self, records: Records, sought: Collection[str]) -> None:
        rows = list(records.read())
        while rows and is_blank(rows[-1][1]):
            rows.pop()
        if not rows:
            raise InputError("the file is empty", "Check that it was saved whole.", records.name)
        texts = [unescape_formula(str(records.separator).join(cells).strip()) for _, cells in rows]
        first = texts[0]
        is_title = (
            bool(detect_role(first) or detect_fallback_role(first))
            and to_vocabulary_word(first) not in IS_SPAM
        )
        self.has_header = normalize_name(first) in sought or (is_title and first not in texts[1:])
        start = int(self.has_header)
        self.labels, self._lines = texts[start:], [line for line, _ in rows[start:]]
        cells = pl.Series(first if self.has_header else BARE, self.labels, pl.String)
        super().__init__(records.name, cells.replace("", None).to_frame().lazy())
        self.has = records.has

    def first_holding(self, column: str, value: object) -> str | None:
        text = str(value or "")
        return f"line {self._lines[self.labels.index(text)]:,}" if text in self.labels else None

    def title(self, column: str) -> str:
        return column if self.has_header else self.name
