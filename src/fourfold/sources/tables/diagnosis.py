"""Diagnosis of files that are really a confusion matrix, or that lack a header."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.labels.vocabulary import IS_SPAM, to_vocabulary_word
from fourfold.sources.tables.columns import ColumnRoles
from fourfold.sources.tables.table import LazyTable

_WHOLE, _NUMBER = re.compile(r"\d[\d,]*(\.0+)?|"), re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
_SAMPLE_ROWS = 1000


def _looks_like_matrix(rows: list[list[str]]) -> bool:
    """Return whether the rows look like a confusion matrix: a header above a square of counts."""
    width = max(map(len, rows))
    body = [row for row in rows[1:] if len(row) == width and any(map(str.strip, row[1:]))]
    counts = [row for row in body if all(_WHOLE.fullmatch(cell.strip()) for cell in row[1:])]
    sides = {row[0] for row in counts}
    is_square = 2 <= len(counts) == len(sides) and width - 2 <= len(counts) <= width
    return is_square and len(body) - len(counts) <= 1 and len(rows) - len(counts) <= 3


def matrix_as_table_error(place: str) -> InputError:
    cause = "this looks like a confusion matrix, and not a row for each message"
    return InputError(cause, f"Give {format_option('matrix')}.", place)


def _looks_like_data(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip())) or to_vocabulary_word(cell) in IS_SPAM


def _lacks_header(rows: list[list[str]]) -> bool:
    """Return whether the first row looks like data, and not like a header."""
    first, *below = rows
    cells = [(at, cell.strip()) for at, cell in enumerate(first) if cell.strip()]
    recurs = any([first[at]] == row[at : at + 1] for at, _ in cells for row in below)
    return recurs or all(_looks_like_data(cell) for _, cell in cells)


@contextmanager
def explain_column_errors(table: LazyTable) -> Iterator[None]:
    """Replace a missing- or ambiguous-column error with its likely cause, if there is one."""
    try:
        yield
    except InputError as error:
        if not table.is_local or error.code not in ("missing-column", "ambiguous-column"):
            raise
        rows = table.read_head(_SAMPLE_ROWS)
        if len(rows) > 1 and _looks_like_matrix(rows):
            raise matrix_as_table_error(table.name) from None
        if len(rows) > 1 and _lacks_header(rows):
            remedy = 'Put a line of column names above it, such as "truth,verdict".'
            if len(rows[0]) == 1:
                remedy = (
                    f"Give the true labels in another file, with {format_option('truth_from')}."
                )
            cause = (
                f"there is no header: the first row ({format_list(rows[0], 4)}) looks "
                "like a message"
            )
            raise InputError(cause, remedy, table.name) from None
        raise


def header_notes(columns: ColumnRoles) -> Iterator[Note]:
    """Yield a warning if the column names in use look like labels or numbers."""
    titles = [columns.truth, *(c for roles in columns.filters.values() for c in roles.values())]
    if all(map(_looks_like_data, titles)):
        text = (
            f"The names {format_list(titles)} look like labels. If the first row is a message and "
            "not a header, it was not counted: put a line of column names above it."
        )
        yield Note("lost-header", text, level="warning")
