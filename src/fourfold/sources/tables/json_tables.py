"""Reading of JSON tables: JSON Lines, an array of rows, or an object of columns."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from fourfold.errors import InputError, format_list, format_option
from fourfold.options import capabilities
from fourfold.sources.disk.files import InputFile
from fourfold.sources.tables.columns import MOST_COLUMNS, refuse_too_wide, refuse_unequal
from fourfold.sources.tables.harnesses.catalog import find_harness
from fourfold.sources.tables.harnesses.harness import read_harness_log
from fourfold.sources.tables.names import detect_fallback_role, detect_role
from fourfold.sources.tables.nested import NamedFields, Row, get_field, list_paths
from fourfold.sources.tables.text.blocks import Span
from fourfold.sources.tables.text.delimited import (
    MOST_LINE_BYTES,
    open_text,
    refuse_long_line,
    split_lines,
)
from fourfold.sources.tables.text.json_lines import format_json_cell, scan_if_uniform
from fourfold.sources.tables.text.records import Record, Records

MOST_DOCUMENT_BYTES = 500_000_000  # JSON other than JSON Lines must be loaded whole.
_SAMPLE_ROWS, _DEEPEST_LIST = 1000, 4
_START = re.compile(r'\s*(?:\{|\[\s*(?:[{\["]|(?:[-\d][\d.eE+-]*|true|false|null)\s*,))')
_SHAPES = "Write JSON Lines, an array of objects, or an object with a list for each column."


def is_json(file: InputFile, encoding: str | None) -> bool:
    with open_text(file.name, file.path, encoding, most=1 << 16) as lines:
        return bool(_START.match("".join(line[:200] for line in islice(lines, 5))))


def _parse_lines(name: str, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(
                "this line is not a whole JSON object",
                "Write JSON Lines: one object for each message, each on a line of its own.",
                f"{name}, line {number:,}",
            )
        yield number, row


def _iter_json_lines(file: InputFile, encoding: str | None) -> Iterator[tuple[int, Row]]:
    with open_text(file.name, file.path, encoding) as lines:
        yield from _parse_lines(file.name, lines)


def _iter_span(span: Span) -> Iterator[tuple[int, Row]]:
    return _parse_lines("", split_lines(span))


def _list_keys(rows: Iterable[Row], place: str) -> dict[str, None]:
    keys: dict[str, None] = {}
    for row in rows:
        keys.update(dict.fromkeys(row))
        refuse_too_wide(len(keys), place)
    return keys


def _is_json_lines(file: InputFile, encoding: str | None) -> bool:
    with open_text(file.name, file.path, encoding, MOST_LINE_BYTES) as lines:
        first = list(islice(filter(str.strip, lines), 2))
    if len(first[0]) == MOST_LINE_BYTES:
        return False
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


def _columns_to_rows(columns: Mapping[str, Any], place: str) -> list[Row]:
    """Convert columns, each a list or a mapping from row key to value, to rows."""
    if all(isinstance(cells, list) for cells in columns.values()):
        refuse_unequal({name: len(cells) for name, cells in columns.items()}, place)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        for key, cell in cells.items():
            rows.setdefault(key, {})[name] = cell
    return list(rows.values())


def _iter_lists_of_objects(document: Row, path: str = "") -> Iterator[tuple[str, list[Row]]]:
    for key, value in document.items():
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            yield f"{path}{key}", value
        elif isinstance(value, dict) and path.count(".") < _DEEPEST_LIST:
            yield from _iter_lists_of_objects(value, f"{path}{key}.")


def _follow_named_paths(document: Row, named: NamedFields) -> list[Row] | None:
    """Return the list of objects that the named paths lead through, with that path as a key."""
    for path, rows in _iter_lists_of_objects(document):
        if any(name.startswith(f"{path}.") for name in named.names):
            return [{**row, path: row} for row in rows]
    return None


def _find_only_list(document: Row, place: str) -> list[Row] | None:
    lists = dict(_iter_lists_of_objects(document))
    first = next(iter(document.values()), None)
    if not lists or _has_roles(document) or (isinstance(first, dict) and _has_roles(first)):
        return None
    if len(lists) > 1:
        paths = [f"{path}.{field}" for path, rows in lists.items() for field in list_paths(rows)]
        raise InputError(
            f"this JSON has several lists of objects: {format_list(lists)}",
            f"Name the fields by their whole paths, with {format_option('truth')} and "
            f"{format_option('verdict')}. It has {format_list(paths, 40)}.",
            place,
        )
    return next(iter(lists.values()))


def _object_to_rows(document: Mapping[str, Any], named: NamedFields, place: str) -> Sequence[Any]:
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
    if nested := _follow_named_paths(document, named):
        return nested
    if len(tables) == 1 and not _has_roles(k for k in document if document[k] is not tables[0]):
        return tables[0]
    if nested := _find_only_list(document, place):
        return nested
    if kinds == {dict} and not _has_roles(document) and _has_roles(next(iter(document.values()))):
        return [{"id": key, **row} for key, row in document.items()]
    if kinds in ({dict}, {list}):
        return _columns_to_rows(document, place)
    if not kinds & {dict, list} and len(document) > 2 and not _has_roles(document):
        return [{"id": key, "label": label} for key, label in document.items()]
    if any(isinstance(document[key], dict | list) for key in document if _has_roles([key])):
        raise InputError("this JSON does not have the shape of a table", _SHAPES, place)
    return [document]


def _to_rows(document: Any, named: NamedFields, place: str) -> list[Row]:
    rows = _object_to_rows(document, named, place) if isinstance(document, dict) else document
    if not any(isinstance(row, dict | list) for row in rows):
        return [{"label": label} for label in rows]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError("these rows have no names for their cells", _SHAPES, place)
    return list(rows)


def open_json_records(file: InputFile, encoding: str | None, named: NamedFields) -> Records:
    rows: Callable[[], Iterator[tuple[int, Row]]]
    if in_lines := _is_json_lines(file, encoding):
        refuse_long_line(file.name, file.path)
        rows = partial(_iter_json_lines, file, encoding)
    else:
        document = _load_document(file, encoding)
        if isinstance(document, dict) and (harness := find_harness(document)):
            return read_harness_log(file.name, harness, [document], named)
        rows = partial(enumerate, _to_rows(document, named, file.name), 1)
    first = [row for _, row in islice(rows(), _SAMPLE_ROWS)]
    if harness := find_harness(next(filter(None, first), {})):
        return read_harness_log(file.name, harness, (row for _, row in rows() if row), named)
    nested = named.find_in(first)
    spans = scan_if_uniform(file.path, first, nested) if in_lines and not encoding else None
    odd_rows = (row for span in spans or () if not span.parse for _, row in _iter_span(span))
    try:
        keys = _list_keys(chain(first, odd_rows), file.name)
    except InputError:  # Only a whole read can give its line.
        spans = None
    if spans is None:
        keys = _list_keys((row for _, row in rows()), file.name)
    nested = [path for path in nested if path not in keys]

    def to_records(numbered: Iterable[tuple[int, Row]]) -> Iterator[Record]:
        for number, row in numbered:
            values = [*map(row.get, keys), *(get_field(row, path) for path in nested)]
            yield number, list(map(format_json_cell, values))

    def read() -> Iterator[Record]:
        return chain([(0, [*keys, *nested])], to_records(rows()))

    def scan(header_line: int, names: list[str]) -> list[Span] | None:
        return spans if not header_line and names == [*keys, *nested] else None

    return Records(
        file.name,
        read,
        "line" if in_lines else "row",
        available=frozenset({capabilities.DELIMITED_TEXT}),
        scan=scan,
        read_span=lambda span: to_records(_iter_span(span)),
        is_guarded=False,
        fields=list_paths(first),
    )
