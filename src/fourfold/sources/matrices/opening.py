"""Opening a confusion matrix as rows of text, however it was saved."""

import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from os import PathLike
from pathlib import Path

from fourfold.errors import InputError, format_option
from fourfold.labels.classes import MOST_CLASSES
from fourfold.options import capabilities
from fourfold.options.parsers import as_list
from fourfold.sources.disk.files import OLE_MAGIC, ZIP_MAGIC, InputFile
from fourfold.sources.matrices.held import PLACE, read_held_matrix
from fourfold.sources.matrices.printed import read_printed_matrix
from fourfold.sources.plan import ReadPlan
from fourfold.sources.tables.diagnosis import matrix_as_table_error
from fourfold.sources.tables.formats import TableOptions, open_records
from fourfold.sources.tables.text.delimited import open_text, refuse_long_line
from fourfold.sources.tables.text.records import HEADER_WITHIN, Record, Records

MOST_ROWS = MOST_CLASSES + HEADER_WITHIN + 1
_MOST_PRINTED_BYTES = 100_000  # A larger file that fails as a table is not taken for a print.


def _read_text(file: InputFile, encoding: str | None) -> list[Record]:
    """Return the rows of a printed matrix or of nested JSON objects, or none for other files."""
    if file.start.startswith((ZIP_MAGIC, OLE_MAGIC)):
        return []
    refuse_long_line(file.name, file.path)
    with open_text(file.name, file.path, encoding) as text:
        lines = [line.rstrip() for line in islice(text, MOST_ROWS)]
    with suppress(json.JSONDecodeError, RecursionError):
        counts = json.loads("".join(lines))
        if isinstance(counts, dict) and all(isinstance(row, Mapping) for row in counts.values()):
            return [(1, cells) for cells in read_held_matrix(counts)]
    return read_printed_matrix(lines, file.name)


def open_matrix(plan: ReadPlan) -> tuple[Records, tuple[Path, ...]]:
    """Return the rows of the one matrix that the plan gives, and the path of any file."""
    files = [given for given in as_list(plan.data) if isinstance(given, str | PathLike)]
    if len(files) > 1 or plan.data is None:
        cause = "a matrix is read from one file"
        raise InputError(cause, "Name exactly one.", format_option("matrix"))
    if not files:
        cells = read_held_matrix(plan.data)
        return Records(PLACE, lambda: enumerate(cells, 1), "row", separator=","), ()
    file = InputFile(files[0])
    if rows := _read_text(file, plan.encoding):
        available = frozenset({capabilities.DELIMITED_TEXT})
        records = Records(file.name, rows.__iter__, separator=" ", available=available)
    else:
        records = open_records(file, TableOptions(plan.sheet, plan.encoding))
    return records, (file.given,)


def refuse_printed_matrix(plan: ReadPlan) -> None:
    """Raise InputError if the one file, which could not be read as a table, prints a matrix."""
    [given, *others] = as_list(plan.data) or [None]
    if others or not isinstance(given, str | PathLike):
        return
    rows = []
    with suppress(InputError, OSError, ValueError):
        if Path(given).is_file() and Path(given).stat().st_size < _MOST_PRINTED_BYTES:
            rows = _read_text(InputFile(given), plan.encoding)
    if len(rows) > 1 and all(len(cells) == len(rows) for _, cells in rows):
        raise matrix_as_table_error(str(given)) from None
