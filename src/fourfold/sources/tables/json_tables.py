"""Reading of JSON tables: JSON Lines, an array of rows, or an object of columns."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from fourfold.errors import InputError
from fourfold.options import capabilities
from fourfold.sources.disk.files import InputFile
from fourfold.sources.tables.columns import MOST_COLUMNS, refuse_too_wide, refuse_unequal
from fourfold.sources.tables.names import detect_fallback_role, detect_role
from fourfold.sources.tables.text.blocks import BlockFile
from fourfold.sources.tables.text.delimited import open_text
from fourfold.sources.tables.text.json_lines import format_json_cell, scan_if_uniform
from fourfold.sources.tables.text.records import Record, Records

MOST_DOCUMENT_BYTES = 500_000_000  # JSON other than JSON Lines must be loaded whole.
_SAMPLE_ROWS = 1000
_START = re.compile(r'\s*(?:\{|\[\s*(?:[{\["]|(?:[-\d][\d.eE+-]*|true|false|null)\s*,))')
_SHAPES = "Write JSON Lines, an array of objects, or an object with a list for each column."
_Row = Mapping[Any, Any]


def is_json(file: InputFile, encoding: str | None) -> bool:
    with open_text(file.name, file.path, encoding) as lines:
        return bool(_START.match("".join(line[:200] for line in islice(lines, 5))))


def _iter_json_lines(file: InputFile, encoding: str | None) -> Iterator[tuple[int, _Row]]:
    with open_text(file.name, file.path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = json.loads(line) if line.strip() else {}
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError(
                    "this line is not a whole JSON object",
                    "Write JSON Lines: one object for each message, each on a line of its own.",
                    f"{file.name}, line {number:,}",
                )
            yield number, row


def _is_json_lines(file: InputFile, encoding: str | None) -> bool:
    with open_text(file.name, file.path, encoding) as lines:
        first = list(islice(filter(str.strip, lines), 2))
    first = [line.strip() for line in first]
    return len(first) == 2 and first[0][0] == "{" and (first[0][-1] == "}" or first[1][0] == "{")


def _load_document(file: InputFile, encoding: str | None) -> Any:
    if file.path.stat().st_size > MOST_DOCUMENT_BYTES:
        cause = f"the limit for JSON that is not in lines is {MOST_DOCUMENT_BYTES // 10**6} MB"
        raise InputError(cause, "Write JSON Lines or Parquet.", file.name)
    with open_text(file.name, file.path, encoding) as lines:
        text = "".join(lines)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f"{file.name}, line {getattr(error, 'lineno', 1):,}"
        raise InputError("this is not valid JSON", _SHAPES, place) from None


def _has_roles(keys: Any) -> bool:
    return any(detect_role(key) or detect_fallback_role(key) for key in islice(keys, MOST_COLUMNS))


def _columns_to_rows(columns: Mapping[str, Any], place: str) -> list[_Row]:
    """Convert columns, each a list or a mapping from row key to value, to rows."""
    if all(isinstance(cells, list) for cells in columns.values()):
        refuse_unequal({name: len(cells) for name, cells in columns.items()}, place)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        for key, cell in cells.items():
            rows.setdefault(key, {})[name] = cell
    return list(rows.values())


def _object_to_rows(document: Mapping[str, Any], place: str) -> Sequence[Any]:
    """Return the rows of a top-level JSON object, detecting its layout."""
    kinds = {type(value) for value in document.values()}
    tables = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if {"format", "version", "settings"} <= document.keys():
        raise InputError(
            "this is a result, not a table", "In Python, fourfold.load opens it.", place
        )
    if isinstance(document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        list_rows = (row for row in rows if isinstance(row, list))  # pandas' orient="split"
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in list_rows]
    if len(tables) == 1 and not _has_roles(k for k in document if document[k] is not tables[0]):
        return tables[0]
    if kinds == {dict} and not _has_roles(document) and _has_roles(next(iter(document.values()))):
        return [{"id": key, **row} for key, row in document.items()]
    if kinds in ({dict}, {list}):
        return _columns_to_rows(document, place)
    if not kinds & {dict, list} and len(document) > 2 and not _has_roles(document):
        return [{"id": key, "label": label} for key, label in document.items()]
    if any(isinstance(document[key], dict | list) for key in document if _has_roles([key])):
        raise InputError("this JSON does not have the shape of a table", _SHAPES, place)
    return [document]


def _load_rows(file: InputFile, encoding: str | None) -> list[_Row]:
    document = _load_document(file, encoding)
    rows = _object_to_rows(document, file.name) if isinstance(document, dict) else document
    if not any(isinstance(row, dict | list) for row in rows):
        return [{"label": label} for label in rows]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError("these rows have no names for their cells", _SHAPES, file.name)
    return list(rows)


def open_json_records(file: InputFile, encoding: str | None) -> Records:
    rows: Callable[[], Iterator[tuple[int, _Row]]]
    if in_lines := _is_json_lines(file, encoding):
        rows = partial(_iter_json_lines, file, encoding)
    else:
        rows = partial(enumerate, _load_rows(file, encoding), 1)
    keys: dict[str, None] = {}
    if in_lines and not encoding:
        first = [row for _, row in islice(rows(), _SAMPLE_ROWS)]
    else:
        first = []
    blocks = scan_if_uniform(file.path, first)
    for row in first if blocks else (row for _, row in rows()):
        keys.update(dict.fromkeys(row))
        refuse_too_wide(len(keys), file.name)

    def read() -> Iterator[Record]:
        yield 0, list(keys)
        for number, row in rows():
            yield number, [format_json_cell(row.get(key)) for key in keys]

    def scan(header_line: int, names: list[str]) -> BlockFile | None:
        if not header_line and names == list(keys):
            return blocks
        return None

    available, unit = frozenset({capabilities.DELIMITED_TEXT}), "line" if in_lines else "row"
    return Records(file.name, read, unit, available=available, scan=scan, is_guarded=False)
