"""Results as JSON and CSV, unrounded."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from fourfold.sources.guards import guarded

_in_one_line = json.JSONEncoder(allow_nan=False).encode


def jsonable(value: Any) -> Any:
    """Plain lists and dicts, with infinity as text, since JSON has no number for it."""
    if value is None or isinstance(value, str | int | float):
        return str(value) if isinstance(value, float) and math.isinf(value) else value
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    return [jsonable(item) for item in value] if isinstance(value, list | tuple) else value


def as_json(whole: Mapping[str, Any]) -> str:
    """As `json.dumps` indents it, but what recurs, as in small groups, is worked out once."""
    pieces: list[str] = []
    written: dict[tuple[int, str], slice | str] = {}

    def write(value: Any, indent: str) -> None:
        if type(value) is float and math.isfinite(value):
            pieces.append(repr(value))
        elif value is None:
            pieces.append("null")
        elif not (value and isinstance(value, dict | list | tuple)):
            pieces.append(_in_one_line(jsonable(value)))
        elif earlier := written.get(key := (id(value), indent)):
            written[key] = text = earlier if isinstance(earlier, str) else "".join(pieces[earlier])
            pieces.append(text)
        else:
            start, inner, is_dict = len(pieces), indent + "  ", isinstance(value, dict)
            for at, item in enumerate(value):
                name = f"{_in_one_line(item)}: " if is_dict else ""
                pieces.append(f"{',' if at else '{' if is_dict else '['}{inner}{name}")
                write(value[item] if is_dict else item, inner)
            pieces.append(indent + ("}" if is_dict else "]"))
            written[key] = slice(start, len(pieces))

    write(whole, "\n")
    return "".join([*pieces, "\n"])


def as_csv(columns: Mapping[str, Sequence[object]]) -> str:
    text = io.StringIO()
    rows = (columns, *zip(*columns.values(), strict=True))
    csv.writer(text).writerows(map(guarded, row) for row in rows)
    return text.getvalue()


def as_columns(records: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    names = {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in names}
