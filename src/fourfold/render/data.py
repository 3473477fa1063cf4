"""Render results as JSON and CSV, without rounding."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from fourfold.sources.guards import escape_formula

_encode_compact = json.JSONEncoder(allow_nan=False).encode


def to_jsonable(value: Any) -> Any:
    """Convert `value` to plain lists and dicts. Infinity becomes a string, as JSON lacks it."""
    if value is None or isinstance(value, str | int | float):
        if isinstance(value, float) and math.isinf(value):
            return str(value)
        return value
    if isinstance(value, Mapping):
        return {key: to_jsonable(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    return [to_jsonable(item) for item in value]


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)


def _encode_leaf(value: Any) -> str:
    kind = type(value)
    if kind is int or (kind is float and math.isfinite(value)):
        return repr(value)
    if value is None:
        return "null"
    return _encode_compact(value if kind is str else to_jsonable(value))


def render_json(result: Mapping[str, Any]) -> str:
    """Return JSON indented as by `json.dumps(indent=2)`, serializing each shared object once."""
    pieces: list[str] = []
    cache: dict[tuple[int, str], slice | str] = {}

    def write(value: Any, indent: str) -> None:
        key = (id(value), indent)
        if earlier := cache.get(key):
            cache[key] = text = earlier if isinstance(earlier, str) else "".join(pieces[earlier])
            pieces.append(text)
            return
        start, inner, is_dict = len(pieces), indent + "  ", isinstance(value, dict)
        text, end = ("{", "}") if is_dict else ("[", "]")
        for index, entry in enumerate(value):
            if is_dict:
                item, name = value[entry], f"{_encode_compact(entry)}: "
            else:
                item, name = entry, ""
            line = f"{',' if index else ''}{inner}{name}"
            if _is_nested(item):
                pieces.append(text + line)
                write(item, inner)
                text = ""
            else:
                text += line + _encode_leaf(item)
        pieces.append(text + indent + end)
        if len(pieces) > start + 1:
            cache[key] = slice(start, len(pieces))

    write(result, "\n")
    return "".join([*pieces, "\n"])


def render_csv(columns: Mapping[str, Sequence[object]]) -> str:
    text = io.StringIO()
    rows = (columns, *zip(*columns.values(), strict=True))
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def as_columns(records: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    names = {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in names}
