"""The reader of CSV, TSV and other delimited text.

The standard library's parser defines the result. Polars is much faster, and is used for files so
regular that the two cannot differ.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from operator import methodcaller
from pathlib import Path
from typing import IO, Any

from fourfold.errors import InputError, format_option, quote
from fourfold.options import capabilities
from fourfold.sources.tables.editing import set_text_cell
from fourfold.sources.tables.text.blocks import Span
from fourfold.sources.tables.text.records import (
    HEADER_WITHIN,
    HeaderScore,
    QuoteError,
    Record,
    Records,
    find_header_row,
    is_blank,
)
from fourfold.sources.tables.text.scanning import scan_if_plain

SEPARATORS = ",;\t|"
MOST_CELL_CHARACTERS = MOST_LINE_BYTES = 1 << 26
_WITHOUT_MARK = methodcaller("removeprefix", "\ufeff")
_FENCE, _RULE = re.compile(r"(```+|~~~+) ?\w*\s*"), re.compile(r":-+:?|-+:|---+")


def _find_line_end(file: IO[bytes], most: int) -> int | None:
    """Return the offset of the next line break within `most` bytes, or of the file's end."""
    stop = file.tell() + most
    while file.tell() < stop:
        start, block = file.tell(), file.read(1 << 16)
        ends = [at for mark in (b"\n", b"\r") if (at := block.find(mark)) >= 0]
        if ends or not block:
            return start + min(ends, default=0)
    return None


def refuse_long_line(name: str, path: Path) -> None:
    """Raise InputError if a line is sure to be past the limit, at the cost of a few reads."""
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size - MOST_LINE_BYTES, MOST_LINE_BYTES // 4):
            file.seek(start)
            if _find_line_end(file, MOST_LINE_BYTES) is None:
                file.seek(0)
                blocks = (file.read(1 << 20) for _ in range(start >> 20))
                line = 1 + sum(block.count(b"\n") for block in blocks)
                cause = f"this line is past the limit of {MOST_LINE_BYTES // 10**6} MB"
                remedy = "Shorten it, or give a table with a line for each message."
                raise InputError(cause, remedy, f"{name}, line {line:,}")


def _skip_markdown(name: str, records: Iterable[Record]) -> Iterator[Record]:
    """Leave out a code fence, and the rule under a Markdown table's header."""
    fences = 0
    for line, cells in records:
        if _is_fence(cells):
            fences += 1
        elif fences > 1 and not is_blank(cells):
            cause = "this text comes after the Markdown fence (```) that closes the table"
            raise InputError(cause, "Delete it.", f"{name}, line {line:,}")
        elif not _is_rule(cells):
            yield line, cells


def _refuse_fenced_json(name: str, path: Path, encoding: str | None) -> None:
    with open_text(name, path, encoding) as lines:
        for line, below in pairwise(islice(lines, HEADER_WITHIN)):
            if _FENCE.fullmatch(line) and below.startswith(("{", "[")):
                cause = "this JSON is inside a Markdown fence (```)"
                raise InputError(cause, "Delete the fence, and any text outside it.", name)


def _is_fence(cells: list[str]) -> bool:
    return bool(cells and _FENCE.fullmatch(cells[0]) and is_blank(cells[1:]))


def _is_rule(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 1 and all(map(_RULE.fullmatch, filled))


def open_delimited_records(
    name: str, path: Path, encoding: str | None, sought: Collection[str]
) -> Records:
    """Open a delimited file, choosing the separator that gives the most plausible header."""
    csv.field_size_limit(MOST_CELL_CHARACTERS)  # a cell can hold a whole message
    refuse_long_line(name, path)

    def head(separator: str) -> Iterator[Record]:
        with suppress(QuoteError):
            yield from islice(_read_records(name, path, encoding, separator), HEADER_WITHIN)

    _, first = next(head(","), (0, []))
    if declared := re.fullmatch(r'sep=([^" ])', ",".join(first)):
        separator = declared[1]
    else:
        scores = {
            candidate: find_header_row(head(candidate), sought)[0] for candidate in SEPARATORS
        }
        separator = max(scores, key=scores.__getitem__)
        is_unsplit = scores[separator] < HeaderScore(filled_cells=2)
        if is_unsplit and find_header_row(islice(head(" "), 1), sought)[0].has_two_roles:
            separator = " "  # as R writes tables by default
    read = partial(_read_records, name, path, encoding, separator)
    edit = partial(set_text_cell, path, separator=separator, encoding=encoding)
    available = frozenset({capabilities.DELIMITED_TEXT})
    records = Records(name, read, separator=separator, available=available, set_cell=edit)
    rows = [cells for _, cells in head(separator)]
    if any(map(_is_fence, rows)) or (separator == "|" and any(map(_is_rule, rows))):
        _refuse_fenced_json(name, path, encoding)
        return replace(records, read=lambda: _skip_markdown(name, read()))
    if separator == "\t":
        unquoted = replace(records, read=partial(read, quoting=csv.QUOTE_NONE))
        records = replace(records, reread=partial(_resolve_tsv_quoting, records, unquoted))
    if encoding or separator == " ":
        return records
    scan, read_span = partial(scan_if_plain, path, separator), partial(_read_span, name, separator)
    return replace(records, scan=scan, read_span=read_span)


def _list_row_starts(records: Records, header_line: int, width: int) -> list[int] | None:
    """Return the line on which each row starts, or None if a row has the wrong width."""
    lines = []
    try:
        for line, cells in records.read():
            if line > header_line and not is_blank(cells):
                if len(cells) < width or not is_blank(cells[width:]):
                    return None
                lines.append(line)
    except QuoteError:
        return None
    return lines


def _resolve_tsv_quoting(
    quoted: Records, bare: Records, header_line: int, width: int
) -> Records | None:
    """Return `bare` if only that reading fits, or None to keep `quoted`. Raise if ambiguous.

    Most TSV writers do not quote, so a double quote may be ordinary text.
    """
    every_line = _list_row_starts(bare, header_line, width)
    if every_line is None:
        return None
    rows = _list_row_starts(quoted, header_line, width)
    if rows is None:
        return bare
    if len(rows) < len(every_line):
        line = every_line[every_line.index(min(set(every_line) - set(rows))) - 1]
        raise InputError(
            f"this file has two readings: {len(rows):,} rows if the double quote here opens a cell "
            f"of several lines, and {len(every_line):,} if it is just text",
            "If it is just text, delete it. Otherwise save the file as CSV.",
            quoted.place(line),
        )
    return None


def _strip_quotes(cell: str) -> str:
    if cell.count('"') == 2 and cell[0] == cell[-1] == '"':
        return cell[1:-1]
    return cell


def _read_records(
    name: str, path: Path, encoding: str | None, separator: str, quoting: Any = csv.QUOTE_MINIMAL
) -> Iterator[Record]:
    with open_text(name, path, encoding) as lines:
        yield from _parse_lines(name, lines, separator, quoting)


def split_lines(span: Span) -> Iterator[str]:
    """Return a span's lines, as `open_text` would."""
    return map(_WITHOUT_MARK, io.StringIO(span.read().decode(errors="replace"), newline=""))


def _read_span(name: str, separator: str, span: Span) -> Iterator[Record]:
    return _parse_lines(name, split_lines(span), separator, csv.QUOTE_MINIMAL)


def _parse_lines(name: str, lines: Iterable[str], separator: str, quoting: Any) -> Iterator[Record]:
    line = 1
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=True, strict=True, quoting=quoting
    )
    try:
        for cells in reader:
            yield line, list(map(_strip_quotes, cells)) if quoting == csv.QUOTE_NONE else cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a double quote is not closed where it should be ({error})"
        remedy = "Put the whole cell in double quotes, and double any inside it."
        if "limit" in str(error):
            cause = (
                f"a cell is past the limit of {MOST_CELL_CHARACTERS // 10**6} million characters"
            )
            remedy = "Shorten it. If it starts with a stray quote, delete that."
        raise QuoteError(cause, remedy, f"{name}, line {line:,}") from None


@contextmanager
def open_text(
    name: str, path: Path, encoding: str | None, most: int = -1
) -> Iterator[Iterator[str]]:
    """Yield an iterator of lines, without the byte-order marks left by concatenating files.

    A line of over `most` characters comes in pieces.
    """
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        cause = f"there is no encoding {quote(encoding)}"
        raise InputError(
            cause, "Usual ones are cp1252 and utf-16.", format_option("encoding")
        ) from None
    try:
        with path.open(encoding=encoding or "utf-8", errors="replace", newline="") as text:
            if "\0" in (first := text.readline(most)):
                raise UnicodeError
            rest = text if most < 0 else iter(partial(text.readline, most), "")
            yield map(_WITHOUT_MARK, chain([first], rest))
    except UnicodeError:
        raise InputError(
            f"this is not a table in {encoding or 'UTF-8'} text",
            f"Save it as UTF-8 CSV, or name its {format_option('encoding')}, such as utf-16.",
            name,
        ) from None
