"""Confusion matrices as NumPy, Weka, pandas and R print them, turned into rows of cells."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from fourfold.errors import InputError
from fourfold.sources.tables.text.records import Record

_BRACKETED = re.compile(r"\[\s*(?:\[[^\[\]]*\][\s,]*)+\]")
_WEKA_HEADER, _WEKA_ROW = "<-- classified as", re.compile(r"([\d ]+)\| *\w+ = (.+)")
_COUNT = re.compile(r"\d+(\.0)?|\d\.\d+e\+\d+|\.\.\.?")
_SEPARATOR = re.compile(r"[,;|\t]")
_AS_CSV = "Save it as CSV."


def _refuse_several(found: int, place: str) -> None:
    if found > 1:
        cause = f"this holds {found} tables of counts, or a wide one that was printed in parts"
        raise InputError(cause, "Keep one whole matrix, or save it as CSV.", place)


def _read_bracketed(text: str, place: str) -> list[Record]:
    """Read bare counts, as NumPy, PyTorch, JSON and Python's lists write them."""
    matrices = list(_BRACKETED.finditer(text))
    _refuse_several(len(matrices), place)
    rows: list[Record] = []
    for matrix in matrices:
        line = text.count("\n", 0, matrix.start()) + 1
        for before, cells in re.findall(r"([^\[]*)\[([^\]]*)\]", matrix[0][1:]):
            line += before.count("\n")
            rows.append((line, cells.replace(",", " ").split()))
            line += cells.count("\n")
    return rows


def _read_weka(lines: Sequence[str], place: str) -> list[Record]:
    headers = [number for number, line in enumerate(lines, 1) if _WEKA_HEADER in line]
    _refuse_several(len(headers), place)
    if not headers:
        return []
    matches = takewhile(bool, map(_WEKA_ROW.match, lines[headers[0] :]))
    rows = [[match[2].strip(), *match[1].split()] for match in matches if match]
    header = ["actual \\ predicted", *(row[0] for row in rows)]
    return list(enumerate([header, *rows], headers[0]))


def _count_trailing_numbers(line: str) -> int:
    if _SEPARATOR.search(line):
        return 0
    return len(list(takewhile(_COUNT.fullmatch, reversed(line.split()))))


def _find_blocks(lines: Sequence[str]) -> Iterator[range]:
    """Yield the indices of each run of lines that all end in at least two counts."""
    runs = groupby(range(len(lines)), lambda at: _count_trailing_numbers(lines[at]) > 1)
    for has_counts, indices in runs:
        if has_counts and len(block := list(indices)) > 1:
            yield range(block[0], block[-1] + 1)


def _starts_with_header(rows: Sequence[list[str]]) -> bool:
    """Return whether the first line lists classes that are numbers."""
    first, second = rows[:2]
    is_worded = not _COUNT.fullmatch(first[0]) and bool(_COUNT.fullmatch(second[0]))
    return is_worded or (len(first) < len(second) and all(map(_COUNT.fullmatch, first)))


def _split_header(header: str, body: Sequence[list[str]], most: int) -> list[str] | None:
    """Return the corner and the columns' names, given that there are `most` or fewer columns."""
    names = [" ".join(row[: -len(body)]) for row in body]
    words, ending = f" {' '.join(header.split())}", f" {' '.join(names)}"
    if len(body) <= most and all(names) and words.endswith(ending):
        return [words.removesuffix(ending).strip(), *names]
    for cells in (re.split(r" {2,}", header.strip()), header.split()):
        if 1 < len(cells) <= most + 1:
            has_corner = len(cells) > most or not header.startswith(" ")
            return cells if has_corner else ["", *cells]
    return None


def _read_lined_up(lines: Sequence[str], place: str) -> list[Record]:
    """Read counts that are lined up by spaces, under the names of their classes."""
    blocks = list(_find_blocks(lines))
    _refuse_several(len(blocks), place)
    if not blocks:
        return []
    [block] = blocks
    rows = [lines[at].split() for at in block]
    if _starts_with_header(rows):
        block, rows = block[1:], rows[1:]
    elif all(len(row) == len(rows) and all(map(_COUNT.fullmatch, row)) for row in rows):
        return list(enumerate(rows, block.start + 1))
    above = [line for line in lines[: block.start] if line.strip()]
    # pandas names the columns' variable in the corner, and the rows' on a line below it. R names
    # the rows' in the corner, and the columns' on a line above.
    is_crosstab = len(above) > 1 and not re.search(r"\S +\S+ +\S|^ ", above[-1].rstrip())
    row_variable = above.pop().strip() if is_crosstab else ""
    most = min(min(_count_trailing_numbers(" ".join(row)), len(row) - 1) for row in rows)
    header = _split_header(above.pop(), rows, most) if above else None
    if header is None:
        cause = "these counts are lined up by spaces, but no line above them names each column"
        raise InputError(cause, f"Add such a line. {_AS_CSV}", f"{place}, line {block.start + 1}")
    corner, *names = header
    if is_crosstab:
        corner = f"{row_variable} \\ {corner}"
    elif above and len(above[-1].split()) == 1:
        corner = f"{corner} \\ {above[-1].strip()}"
    body = [[" ".join(row[: -len(names)]), *row[-len(names) :]] for row in rows]
    return list(enumerate([[corner, *names], *body], block.start))


def read_printed_matrix(lines: Sequence[str], place: str) -> list[Record]:
    """Return the rows of the one matrix that these lines print, or none if they print none."""
    rows = (
        _read_weka(lines, place)
        or _read_bracketed("\n".join(lines), place)
        or _read_lined_up(lines, place)
    )
    if any(cell in ("..", "...") for _, cells in rows for cell in cells):
        raise InputError('the print left out some counts ("...")', _AS_CSV, place)
    return rows
