"""Tables built from rows of text, allowing for titles, blank lines and totals."""

import re
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile, islice

import polars as pl

from fourfold.errors import InputError, quote
from fourfold.sources.dates import TIME_OF_DAY
from fourfold.sources.guards import unescape_formula
from fourfold.sources.tables.columns import refuse_too_wide
from fourfold.sources.tables.names import is_like_a_key
from fourfold.sources.tables.table import LazyTable, Transform
from fourfold.sources.tables.text.blocks import BlockFile
from fourfold.sources.tables.text.records import (
    HEADER_WITHIN,
    TOTAL,
    Record,
    Records,
    empty_file_error,
    find_header_row,
    is_blank,
)
from fourfold.sources.tables.text.scanning import Spool

_LIST = re.compile(r"""['",]|^\[\d*\]$""")  # of labels, which has brackets too
_UNIT = re.compile(r"\(.*\)|\[.*\]|units?:?|%|-+", re.IGNORECASE)
_FIGURE = re.compile(r"[-+−\d.,'%\s]*")


class RecordsTable(LazyTable):
    """A table read from rows of text.

    Titles, blank lines and repeated headers are skipped. Ragged rows, units and totals are errors.
    """

    def __init__(self, records: Records, sought: Collection[str]) -> None:
        self._records, self.available = records, records.available
        self.decimal_comma = records.separator == ";"
        header_score, (self._header_line, self._titles) = find_header_row(records.head(), sought)
        self._is_recognised = header_score.is_recognised
        if is_blank(self._titles):
            raise empty_file_error(records.name)
        refuse_too_wide(len(self._titles), records.name)
        blocks = self._scan()
        if blocks is None:
            self._records = records.reread(self._header_line, len(self._titles)) or records
        self._refuse_first_row()
        if blocks is None:
            if self._has_row_names():
                self._titles = ["", *self._titles]
            self._spool = Spool()
            self._spool.writer.writerows(self._iter_checked_rows())
            blocks = self._spool.blocks(self._names(), records.is_guarded)
        self._blocks = blocks
        super().__init__(records.name, blocks.lazy(), records.fields)
        self.notes = records.notes

    def _scan(self) -> BlockFile | None:
        """Return a fast reader, with any odd spans tidied, or None if only the whole file tells."""
        records, names, spans = self._records, self._names(), []
        scanned = records.scan(self._header_line, names)
        if scanned is None:
            return None
        if not all(span.parse for span in scanned):
            self._spool = Spool()
        for span in scanned:
            if span.parse:
                spans.append(span)
                continue
            try:
                rows = (row for row in records.read_span(span) if not is_blank(row[1]))
                self._spool.writer.writerows(self._fit_rows(rows))
            except InputError:  # Its line is not known here.
                return None
            spans += self._spool.flush(names, records.is_guarded)
        return BlockFile(names, spans)

    def iter_chunks(
        self, columns: Mapping[str, str], numbers: Collection[str], transform: Transform
    ) -> Iterator[pl.DataFrame]:
        names = list(dict.fromkeys(columns.values()))
        as_text = {column for alias, column in columns.items() if alias not in numbers}
        renamed = [pl.nth(names.index(column)).alias(alias) for alias, column in columns.items()]
        return self._blocks.frames(
            names,
            set(names) - as_text,
            lambda rows: transform(rows.lazy().select(renamed)).collect(),
        )

    def _names(self) -> list[str]:
        is_guarded = self._records.is_guarded
        return _make_names_unique([unescape_formula(t) if is_guarded else t for t in self._titles])

    def _has_row_names(self) -> bool:
        """Return whether each row starts with a name that has no header cell, as R writes."""
        rows = [cells for _, cells in islice(self._iter_body(), 1000)]
        if not self._records.separator or {len(cells) for cells in rows} != {len(self._titles) + 1}:
            return False
        keys = (0, 1) if is_like_a_key(self._titles[0]) else (0,)
        are_keys = all(len({cells[at] for cells in rows}) == len(rows) for at in keys)
        is_named = all(cells[0].isdigit() for cells in rows) or len(rows) > 9
        return are_keys and is_named and any(cells[-1].strip() for cells in rows)

    def read_head(self, rows: int) -> list[list[str]]:
        filled = (cells for _, cells in self._records.read() if not is_blank(cells))
        return list(islice(filled, rows + 1))

    def _iter_body(self) -> Iterator[Record]:
        below = dropwhile(lambda record: record[0] <= self._header_line, self._records.read())
        return (record for record in below if not is_blank(record[1]))

    def _refuse_first_row(self) -> None:
        line, cells = next(self._iter_body(), (0, []))
        if not cells:
            cause = "there is a header, but no rows under it"
            raise InputError(
                cause, "Check that it was saved completely.", self._records.name, "no-mail"
            )
        filled = [cell.strip() for cell in cells if cell.strip()]
        if (
            all(map(_UNIT.fullmatch, filled))
            and set(filled) != {"-"}
            and not any(map(_LIST.search, filled))
        ):
            cause = f"this row ({quote(filled[0])}) looks like units, not like a message"
            raise InputError(cause, "Delete the row.", self._records.place(line))

    def _fit_rows(self, rows: Iterable[Record]) -> Generator[list[str], None, Record]:
        """Yield the rows at the header's width, without repeated headers. Return the last."""
        width = len(self._titles)
        needed = max(index for index, title in enumerate(self._titles, 1) if title.strip())
        line, cells = 0, self._titles
        for line, cells in rows:
            if len(cells) != width:
                short = len(cells) < needed and self._records.separator is not None
                if short or not is_blank(cells[width:]):
                    self._refuse_total(line, cells)
                    raise self._make_ragged_error(line, cells, needed)
                cells = cells[:width] + [""] * (width - len(cells))
            if cells != self._titles:  # as joined files repeat it
                yield cells
        return line, cells

    def _iter_checked_rows(self) -> Iterator[list[str]]:
        line, cells = yield from self._fit_rows(self._iter_body())
        if not self._is_data_row(line, cells):
            self._refuse_total(line, cells)

    def _is_data_row(self, last: int, cells: list[str]) -> bool:
        """Return whether the last row is data: its first word is not a total, or recurs."""
        at = next(at for at, cell in enumerate(cells) if cell.strip())
        if not TOTAL.fullmatch(cells[at].strip()):
            return True
        earlier = {"".join(row[at : at + 1]) for line, row in self._iter_body() if line < last}
        return not earlier or cells[at] in earlier

    def _make_ragged_error(self, line: int, cells: list[str], width: int) -> InputError:
        place = self._records.place(line)
        if not self._is_recognised and find_header_row([(line, cells)], ())[0].is_recognised:
            cause = (
                f"this is the header, and the limit is {HEADER_WITHIN - 1} rows above the header"
            )
            return InputError(cause, "Delete those rows.", place)
        return InputError(
            f"this row has {len(cells)} cells, and the header {width}",
            "Give every row the same number of cells, and put text that holds the separator in "
            "double quotes.",
            place,
        )

    def _refuse_total(self, line: int, cells: list[str]) -> None:
        first, *others = (cell.strip() for cell in cells if cell.strip())
        if TOTAL.fullmatch(first) and all(map(_FIGURE.fullmatch, others)):
            cause = f"this row ({quote(first)}) is a total, not a message"
            raise InputError(cause, "Delete the row.", self._records.place(line))

    def find_first_row(self, column: str, value: object) -> str | None:
        index, wanted = self.header.positions[column], str(value or "").strip()
        for line, cells in self._iter_body():
            cell = unescape_formula("".join(cells[index : index + 1]))
            if wanted in (cell.strip(), re.sub(TIME_OF_DAY, " ", cell).strip()):
                return f"{self._records.unit} {line:,}"
        return None


def _make_names_unique(titles: Sequence[str]) -> list[str]:
    """Add trailing spaces to repeated titles.

    Polars then accepts them, while a look-up by name still finds them ambiguous.
    """
    seen: dict[str, int] = {}
    names = []
    for title in map(str.strip, titles):
        seen[title] = seen.get(title, -1) + 1
        names.append(title + " " * seen[title])
    return names
