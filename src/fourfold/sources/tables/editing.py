"""In-place editing of one cell of a CSV file or workbook, leaving the rest unchanged."""

import io
import re
from html import escape
from pathlib import Path
from zipfile import ZipFile

from fourfold.errors import InputError
from fourfold.sources.disk.paths import atomic_write


def set_text_cell(
    path: Path, line: int, column: int, word: str, separator: str, encoding: str | None
) -> None:
    """Set a cell in the row that starts on `line`. Lines count from 1, and columns from 0."""
    codec = (encoding or "utf-8", "surrogateescape")
    lines = io.StringIO(path.read_bytes().decode(*codec), newline="").readlines()
    before, rest = "".join(lines[: line - 1]), "".join(lines[line - 1 :])
    mark = re.escape(separator)
    cell = rf'(?: *"(?:[^"]|"")*+"|[^{mark}\r\n]*)'
    match = re.match(rf"(?:{cell}{mark}){{{column}}}({cell})", rest)
    assert match
    if re.search(f'["{mark}]', word):
        word = '"{}"'.format(word.replace('"', '""'))
    text = before + rest[: match.start(1)] + word + rest[match.end(1) :]
    with atomic_write(path) as partial:
        partial.write_bytes(text.encode(*codec))


def _replace_cell(xml: str, row: int, column: int, word: str) -> str | None:
    """Return the sheet's XML with one cell set, or None if its cells are not numbered."""
    from openpyxl.utils import column_index_from_string, get_column_letter

    row_match = re.search(rf'<(\w+:|)row\b[^>]*?\sr="{row}"[^>]*>(.*?)</\1row>', xml, re.DOTALL)
    if not row_match:
        return None
    ns, start, end, style = row_match[1], row_match.end(2), row_match.end(2), ""
    cells = re.compile(rf"<{ns}c\b([^>]*?)(?:/>|>.*?</{ns}c>)", re.DOTALL)
    for cell in cells.finditer(xml, *row_match.span(2)):
        letters = re.search(r'\sr="([A-Z]+)', cell[1])
        if not letters:
            return None
        index = column_index_from_string(letters[1]) - 1
        if index == column:  # The cell is replaced, and keeps its style.
            start, end = cell.span()
            style = "".join(re.findall(r'\ss="\d+"', cell[1]))
            break
        if index > column:  # The cell is missing, and goes before this one.
            start = end = cell.start()
            break
    head = f'<{ns}c r="{get_column_letter(column + 1)}{row}"{style}'
    if word:
        text = f' t="inlineStr"><{ns}is><{ns}t>{escape(word, quote=False)}</{ns}t></{ns}is></{ns}c>'
    else:
        text = "/>"
    return xml[:start] + head + text + xml[end:]


def set_workbook_cell(path: Path, row: int, column: int, word: str, part: str) -> None:
    """Set a cell by editing the sheet's XML, which is the archive member `part`.

    Saving with openpyxl would drop pictures and the cached values of formulas.
    """
    with atomic_write(path) as partial, ZipFile(path) as old, ZipFile(partial, "w") as new:
        for member in old.infolist():
            content: bytes | str | None = old.read(member)
            if member.filename == part:
                content = _replace_cell(old.read(member).decode(), row, column, word)
            if content is None:
                cause = "this workbook does not number its cells, so none can be filled in"
                raise InputError(cause, "Save it as CSV.", str(path))
            new.writestr(member, content, compresslevel=1)
