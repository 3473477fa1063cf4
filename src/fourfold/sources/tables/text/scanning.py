"""A fast path that reads CSV with Polars, when it cannot differ from the `csv` module."""

import csv
import re
import weakref
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.tables.text.blocks import (
    BLOCK,
    MOST_LINE,
    BlockFile,
    Span,
    map_in_threads,
    read_line_blocks,
)
from fourfold.sources.tables.text.records import TOTAL, unescape_formulas
from fourfold.tally.rows import Ints

_CHECKED_AT_ONCE = 1 << 19  # bytes, which stay in the processor's cache
_Bytes = NDArray[np.uint8]
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


def _drop_empty_lines(block: bytes) -> bytes:
    """Return lines that hold no quotes without the empty ones, and without carriage returns."""
    data = np.frombuffer(block, np.uint8)
    is_break = (data == _NEWLINE) | (data == _RETURN)
    kept = data.compress(~is_break | np.append(True, ~is_break[:-1]))
    return kept.tobytes().replace(b"\r", b"\n")


@dataclass(frozen=True)
class _Parser:
    all_names: Sequence[str]
    separator: str
    has_guards: bool
    has_empty_lines: bool = False

    def _read(self, block: bytes, names: Sequence[str], numbers: Collection[str]) -> pl.DataFrame:
        positions = {name: index for index, name in enumerate(self.all_names)}
        schema = {
            str(index): pl.Float64 if n in numbers else pl.String for n, index in positions.items()
        }
        rows = pl.scan_csv(
            block,
            has_header=False,
            separator=self.separator,
            skip_lines=1,
            schema=schema,
            encoding="utf8" if numbers else "utf8-lossy",
        ).select(pl.nth(positions[name]).alias(name) for name in names)
        return (unescape_formulas(rows) if self.has_guards else rows).collect()

    def __call__(
        self, block: bytes, names: Sequence[str], numbers: Collection[str]
    ) -> pl.DataFrame:
        if self.has_empty_lines:
            block = _drop_empty_lines(block)
        try:
            return self._read(block, names, numbers)
        except pl.exceptions.ComputeError:  # A cell is not a plain number, or is not UTF-8.
            return self._read(block, names, ())


class Spool:
    """A temporary CSV file that collects rows, to be scanned as a table."""

    def __init__(self) -> None:
        self._scratch = ScratchFile()
        self._file = self._scratch.path.open("w", encoding="utf-8", errors="replace", newline="")
        self._flushed = self._file.write("\n")  # as before every block
        self.writer = csv.writer(self._file)
        weakref.finalize(self, self._file.close)

    def write(self, rows: str) -> None:
        """Append text that is already in CSV format."""
        self._file.write(rows)

    def flush(self, names: Sequence[str], has_guards: bool = False) -> list[Span]:
        """Return the spans of the rows that were written since the last call."""
        self._file.flush()
        with self._scratch.path.open("rb") as file:
            edges = [file.seek(self._flushed)]
            deque(read_line_blocks(file, BLOCK, edges, quoted=True, most=1 << 40), maxlen=0)
        self._flushed, parser = edges[-1], _Parser(names, ",", has_guards)
        return [Span(self._scratch.path, *ends, parser) for ends in pairwise(edges)]

    def blocks(self, names: Sequence[str], has_guards: bool = False) -> BlockFile:
        """Finish writing, and return a reader of the rows."""
        spans = self.flush(names, has_guards)
        self._file.close()
        return BlockFile(names, spans)


def _contains(block: bytes, text: bytes) -> bool:
    """Return `text in block`, ten times as fast when its first two bytes do not occur."""
    data = np.frombuffer(block, np.uint8)
    return bool(((data[:-1] == text[0]) & (data[1:] == text[1])).any()) and text in block


def _make_byte_mask(characters: bytes) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(characters))


class _PlainCsvChecker:
    """A check that every line has the header's width, and is not blank or a repeated header.

    It uses NumPy, which releases the GIL for other threads.
    """

    def __init__(self, separator: bytes, header: bytes, names: Sequence[str]) -> None:
        self._separator, self._names, self._width = ord(separator), names, len(names)
        self._edges = _make_byte_mask(separator + b'"\r\n')
        self._blanks = _make_byte_mask(separator + b' "\t\r\n')
        empty_cell = b'[ "\r]*+' if separator == b"\t" else b'[ "\r\t]*+'
        blank = rb"\n(?:%b%b){%d}%b\n" % (
            empty_cell,
            re.escape(separator),
            len(names) - 1,
            empty_cell,
        )
        self._blank_row = re.compile(blank)
        self._bare_header = header.removeprefix(BOM_UTF8).rstrip(b"\r\n").replace(b'"', b"")
        self._quoted_title = b'"%b"' % max(self._bare_header.split(separator), key=len)

    def _find_delimiters(self, block: bytes, data: _Bytes) -> Ints | None:
        """Return the offsets of unquoted separators and newlines, or None if irregular."""
        is_mark = (data == self._separator) | (data == _NEWLINE)
        if b"\r" in block:  # without a newline after it, it ends a line only for Python
            is_mark[:-1] |= (data[:-1] == _RETURN) & (data[1:] != _NEWLINE)
        if b'"' not in block:
            return np.flatnonzero(is_mark)
        offsets = np.flatnonzero(is_mark | (data == _QUOTE))
        marks = data.take(offsets)
        is_quote = marks == _QUOTE
        is_inside = np.bitwise_xor.accumulate(is_quote)
        quotes = offsets.compress(is_quote)
        neighbours = data.take(quotes[::2] - 1), data.take(quotes[1::2] + 1)
        if is_inside[-1] or not all(self._edges.take(side).all() for side in neighbours):
            return None
        if self._separator == ord("\t") and (is_inside & (marks == _NEWLINE)).any():
            return None  # in TSV, such a quote may be just text
        if _contains(block, self._quoted_title) and self._bare_header in block.replace(b'"', b""):
            return None
        return offsets.compress(~(is_inside | is_quote))

    def is_plain(self, block: bytes) -> bool:
        data = np.frombuffer(block, np.uint8)
        offsets = self._find_delimiters(block, data)
        if offsets is None or (len(offsets) - 1) % self._width:
            return False
        marks = data.take(offsets[1:]).reshape(-1, self._width)
        separators = np.count_nonzero(marks == self._separator)
        if (marks[:, -1] != _NEWLINE).any() or separators != marks.size - len(marks):
            return False
        starts = np.bincount(data.take(offsets[: -1 : self._width] + 1), minlength=256)
        if starts[self._blanks].any() and self._blank_row.search(block):
            return False
        header_starts = filter(None, (self._bare_header, BOM_UTF8))
        return not any(starts[text[0]] and _contains(block, b"\n" + text) for text in header_starts)

    def has_guards(self, block: bytes) -> bool:
        if b"<" in block and _contains(block, b"<U+"):
            return True
        if b"'" not in block:
            return False
        data = np.frombuffer(block, np.uint8)
        return bool(self._edges[data[np.flatnonzero(data == ord("'")) - 1]].any())

    def choose_parser(self, block: bytes) -> _Parser | None:
        """Return a parser for the block, or None if it is too odd for one."""
        parser = _Parser(self._names, chr(self._separator), self.has_guards(block))
        if self.is_plain(block):
            return parser
        rows = b"" if b'"' in block else _drop_empty_lines(block)
        return replace(parser, has_empty_lines=True) if rows[1:] and self.is_plain(rows) else None


def _ends_in_total(block: bytes, separator: str) -> bool:
    last = block.rfind(b"\n", 0, len(block.rstrip(b'\r\n\t "' + separator.encode())))
    while block.count(b'"', last) % 2 and (opening := block.rfind(b'"', 0, last)) > 0:
        last = block.rfind(b"\n", 0, opening)
    return bool(TOTAL.match(block[last:].decode(errors="replace").lstrip(f'"\n\t {separator}')))


def scan_if_plain(
    path: Path, separator: str, header_line: int, names: list[str]
) -> list[Span] | None:
    """Return the file's spans, or None if it must be read as a whole.

    Polars silently pads and truncates ragged rows, so it is given only spans that have none.
    """
    with path.open("rb") as file:
        head = [file.readline(MOST_LINE) for _ in range(header_line)]
        is_odd = any(b"\r" in line[:-2] or not line.endswith(b"\n") for line in head)
        if is_odd or not separator.isascii() or head[-1].count(b'"') % 2:
            return None
        checker = _PlainCsvChecker(separator.encode(), head[-1], names)
        parsers, last, edges = [], b"", [file.tell()]
        blocks = read_line_blocks(file, _CHECKED_AT_ONCE, edges, quoted=True)
        for parser, block in map_in_threads(lambda b: (checker.choose_parser(b), b), blocks):
            is_ambiguous = not parser and separator == "\t" and b'"' in block
            if is_ambiguous or len(block) > MOST_LINE:  # The second may end within a line.
                return None
            parsers.append(parser)
            last = block if block.lstrip(b'\r\n\t "' + separator.encode()) else last
    if _ends_in_total(last, separator):
        return None
    return [
        Span(path, *ends, parser) for ends, parser in zip(pairwise(edges), parsers, strict=True)
    ]
