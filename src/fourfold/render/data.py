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
_WORTH_SHARING = 1000  # An object that recurs has its text kept, if that is at least this long.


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
    """Return the text of an object with these keys, with %s for each value."""
    lines = (f"{indent}  {_encode_compact(key).replace('%', '%%')}: %s" for key in keys)
    return f"{{{','.join(lines)}{indent}}}"


class _JsonWriter:
    """Writes indented JSON. Groups with equal figures are one object, whose text is reused."""

    def __init__(self) -> None:
        self._seen: set[int] = set()  # the ids of the long objects written so far
        self._texts: dict[tuple[int, str], str] = {}  # of those that recurred, by id and indent

    def write(self, value: Any, indent: str) -> str:
        """Return the text of a value. `indent` is a newline and the spaces before its last line."""
        if not isinstance(value, dict | list | tuple) or not value:
            return _encode_compact(to_jsonable(value))
        if id(value) in self._seen:
            key = id(value), indent
            if key not in self._texts:
                self._texts[key] = self._write_container(value, indent)
            return self._texts[key]
        text = self._write_container(value, indent)
        if len(text) >= _WORTH_SHARING:
            self._seen.add(id(value))
        return text

    def _write_container(self, value: Any, indent: str) -> str:
        is_dict, inner = isinstance(value, dict), indent + "  "
        items = []
        for item in value.values() if is_dict else value:
            encode = _ENCODERS.get(type(item))
            items.append(encode(item) if encode else self.write(item, inner))
        if is_dict:
            return _make_template(tuple(value), indent) % tuple(items)
        separator = "," + inner
        return f"[{inner}{separator.join(items)}{indent}]"


def render_json(result: Mapping[str, Any]) -> str:
    """Return JSON indented as by `json.dumps(indent=2)`, which takes four times as long."""
    return _JsonWriter().write(result, "\n") + "\n"


def render_csv(columns: Mapping[str, Sequence[object]]) -> str:
    text = io.StringIO()
    rows = (columns, *zip(*columns.values(), strict=True))
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def as_columns(records: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    names = {name: None for keys in dict.fromkeys(map(tuple, records)) for name in keys}
    return {name: [record.get(name) for record in records] for name in names}
