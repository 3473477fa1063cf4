"""Render results as JSON and CSV, without rounding."""

import csv
import io
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from fourfold.sources.guards import escape_formula

_encode_compact = json.JSONEncoder(allow_nan=False).encode
_PLAIN_TYPES = frozenset({str, int, type(None)})
_WORTH_SHARING = 1000  # characters


def to_jsonable(value: Any) -> Any:
    """Convert `value` to plain lists and dicts. Infinity becomes a string, as JSON lacks it."""
    if isinstance(value, float):
        return str(value) if math.isinf(value) else value
    if isinstance(value, dict | Mapping):  # The first test is much the faster.
        return {k: x if type(x) in _PLAIN_TYPES else to_jsonable(x) for k, x in value.items()}
    if not isinstance(value, list | tuple):
        return value
    return [to_jsonable(item) for item in value]


def _encode_float(number: float) -> str:
    return repr(number) if math.isfinite(number) else _encode_compact(to_jsonable(number))


_ENCODERS: dict[type, Callable[[Any], str]] = {
    float: _encode_float,
    int: repr,
    str: lru_cache(maxsize=1 << 14)(_encode_compact),
    type(None): lambda _: "null",
}


@lru_cache(maxsize=256)
def _make_template(keys: tuple[str, ...], indent: str) -> str:
    lines = (f"{indent}  {_encode_compact(key).replace('%', '%%')}: %s" for key in keys)
    return f"{{{','.join(lines)}{indent}}}"


def render_json(result: Mapping[str, Any]) -> str:
    """Return JSON indented as by `json.dumps(indent=2)`, which takes four times as long."""
    seen: set[int] = set()
    shared: dict[tuple[int, str], str] = {}  # Groups with the same figures have one entry.

    def write(value: Any, indent: str) -> str:
        is_dict = isinstance(value, dict)
        if not (is_dict or isinstance(value, list | tuple)) or not value:
            return _encode_compact(to_jsonable(value))
        if (is_repeated := id(value) in seen) and (text := shared.get((id(value), indent))):
            return text
        inner = indent + "  "
        items = [
            encode(item) if (encode := _ENCODERS.get(type(item))) else write(item, inner)
            for item in (value.values() if is_dict else value)
        ]
        if is_dict:
            text = _make_template(tuple(value), indent) % tuple(items)
        else:
            text = f"[{inner}{f',{inner}'.join(items)}{indent}]"
        if is_repeated:
            shared[id(value), indent] = text
        elif len(text) > _WORTH_SHARING:
            seen.add(id(value))
        return text

    return write(result, "\n") + "\n"


def render_csv(columns: Mapping[str, Sequence[object]]) -> str:
    text = io.StringIO()
    rows = (columns, *zip(*columns.values(), strict=True))
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def as_columns(records: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    names = {name: None for keys in dict.fromkeys(map(tuple, records)) for name in keys}
    return {name: [record.get(name) for record in records] for name in names}
