"""A fast path that reads uniform JSON Lines with Polars.

Polars silently turns a value of an unexpected type into null, or truncates 1.5 to 1. So a regular
expression is built from the first lines, and every line must match it.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourfold.sources.tables.nested import Row, get_field
from fourfold.sources.tables.text.blocks import BLOCK, Span, map_in_threads, read_line_blocks
from fourfold.sources.tables.text.records import TOTAL, as_cell

_MAX_KEYS = 200
_ESCAPE = (
    r'\\(?:["\\/bfnrt]|u(?:[0-9a-ce-fA-CE-F][[:xdigit:]]{3}|[dD][0-7][[:xdigit:]]{2}'
    r"|[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}))"
)
_REST_OF_TEXT = rf'(?:[^"\\\x00-\x1f]|{_ESCAPE})*"'
_TEXT, _FILLED_TEXT = '"' + _REST_OF_TEXT, r'"[!#-\[\]-~]' + _REST_OF_TEXT
_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE](?:-[0-9]{1,3}|\+?[0-9]{1,2}))?"
_SCALAR = f"(?:{_TEXT}|{_NUMBER}|true|false|null)"


def format_json_cell(value: object) -> str:
    """Return a JSON value as text. JSON has one number type, so 1.0 becomes "1"."""
    text = as_cell(value)
    return text.removesuffix(".0") if isinstance(value, float) else text


def _nest_pattern(value: str) -> str:
    """Return a pattern for a scalar, or for an array or object of items that match `value`."""
    pair = f"{_TEXT}: ?{value}"
    return rf"(?:{_SCALAR}|\[(?:{value}(?:, ?{value})*)?]|\{{(?:{pair}(?:, ?{pair})*)?\}})"


_PATTERNS: dict[Any, str] = {
    pl.String: _TEXT,
    pl.Boolean: "true|false",
    pl.Int64: "0|-?[1-9][0-9]{0,17}",
    pl.Float64: _NUMBER,
    pl.Object: _nest_pattern(_nest_pattern(_SCALAR)),  # only Python reads these
}


def _infer_dtype(values: Sequence[Any]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    known: dict[Any, set[type]] = {
        pl.String: {str},
        pl.Boolean: {bool},
        pl.Int64: {int},
        pl.Float64: {int, float},
    }
    return next((kind for kind, types in known.items() if kinds <= types), pl.Object)


def _build_pattern(kinds: Mapping[str, Any], filled: str) -> str:
    """Return a pattern for a block of lines with the given keys, in order.

    The first key must be present, and the key `filled` must have a non-blank value.
    """
    pairs: list[str] = []
    for key, kind in kinds.items():
        value = f"{_PATTERNS[kind]}|null"
        if key == filled:
            value = _FILLED_TEXT if kind == pl.String else _PATTERNS[kind]
        pair = f"{', ?' if pairs else ''}{pl.escape_regex(json.dumps(key))}: ?(?:{value})"
        pairs.append(pair if key == filled or not pairs else f"(?:{pair})?")
    return rf"\A\n(?:\{{{''.join(pairs)}\}}\r?\n)*\z"


def _split_at_quotes(
    block: bytes, kinds: Mapping[str, Any], schema: Mapping[str, Any]
) -> pl.DataFrame | None:
    """Read uniform lines at a third of the cost of parsing them, if every quote is in its place."""
    cells, quotes = {}, 0
    for name, kind in kinds.items():
        quotes += 4 if kind == pl.String else 2
        value = pl.nth(quotes - (kind == pl.String))
        if kind != pl.String:
            value = value.str.strip_chars(":, }").cast(kind, strict=False)
        cells[name] = value.alias(name)
    is_flat = (
        set(kinds.values()) <= {pl.String, pl.Int64, pl.Float64} and schema.keys() <= cells.keys()
    )
    if not is_flat or b"\\" in block:
        return None
    data, lines = np.frombuffer(block, np.uint8), block.strip()
    n_lines = np.count_nonzero(data == ord("\n")) + 1 - block[:1].isspace() - block.endswith(b"\n")
    if np.count_nonzero(data == ord('"')) != quotes * n_lines:
        return None
    fields = dict.fromkeys(map(str, range(quotes + 1)), pl.String)
    rows = pl.scan_csv(lines, separator='"', quote_char=None, has_header=False, schema=fields)
    return rows.select(cells[name] for name in schema).collect()


def _parse(
    kinds: Mapping[str, Any], block: bytes, names: Sequence[str], numbers: Collection[str]
) -> pl.DataFrame:
    schema = {name: kinds.get(name, pl.String) for name in names}  # An odd span may add keys.
    if pl.Object in schema.values():
        rows = [json.loads(line) for line in block.split(b"\n") if line]
        cells = {
            name: [format_json_cell(get_field(row, name)) or None for row in rows] for name in names
        }
        return pl.DataFrame(cells, dict.fromkeys(names, pl.String))

    def as_wanted(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Boolean:
            return column.replace_strict({True: "True", False: "False"}, return_dtype=pl.String)
        if column.dtype == pl.String:
            if not (column == "").any():
                return column
            return column.replace("", None)
        if column.name in numbers:
            return column.cast(pl.Float64)
        return column.cast(pl.String).str.strip_suffix(".0")

    columns = _split_at_quotes(block, kinds, schema)
    if columns is None:
        columns = pl.read_ndjson(block, schema=schema)
    return pl.DataFrame([as_wanted(column) for column in columns])


def scan_if_uniform(path: Path, first: Sequence[Row], nested: Sequence[str]) -> list[Span] | None:
    """Return the file's spans, or None if it must be read as a whole.

    A span is odd unless every line has the structure of the `first` rows. The `nested` paths can be
    read as columns too.
    """
    names = list({key: None for row in first for key in row})
    if len(names) > _MAX_KEYS or not all(re.fullmatch(r"[^^*].*", name) for name in names):
        return None  # Polars would take such a name for a pattern
    kinds = {name: _infer_dtype([row.get(name) for row in first]) for name in names}
    are_filled = (
        name
        for name, kind in kinds.items()
        if kind != pl.Object and all(re.match("[!-~]", as_cell(row.get(name))) for row in first)
    )
    filled = next(are_filled, None)
    if not filled:
        return None
    pattern, edges = _build_pattern(kinds, filled), [0]
    as_header = f": ?{pl.escape_regex(json.dumps(filled))}"

    def fits(block: bytes) -> bool:
        text = pl.Series([block]).cast(pl.String, strict=False).str
        return bool(text.contains(pattern, strict=False)[0]) and not text.contains(as_header)[0]

    with path.open("rb") as file:
        are_plain = list(map_in_threads(fits, read_line_blocks(file, BLOCK, edges)))
        file.seek(max(edges[-1] - 4096, 0))
        last = file.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
    if re.search(rf'(?i): ?"(?:{TOTAL.pattern})\s*"', last) or not any(are_plain):
        return None
    parse = partial(_parse, kinds | {name: pl.Object for name in nested if name not in kinds})
    spans = zip(pairwise(edges), are_plain, strict=True)
    return [Span(path, *ends, parse if is_plain else None) for ends, is_plain in spans]
