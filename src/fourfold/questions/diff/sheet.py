"""The messages that changed, as a sheet for a person to label."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from fourfold.errors import InputError
from fourfold.options.parsers import PathName
from fourfold.options.settings import Settings
from fourfold.sources.disk.paths import checked_target
from fourfold.sources.readers import Input, open_table
from fourfold.sources.sheets.sheet import SHEET_FORMATS, write_sheet


def _labels_in(path: Path) -> int:
    try:
        table = open_table(Input(path), Settings())
    except InputError:
        return 0
    if not (column := table.header.find("truth")):
        return 0
    truths = table.lazy({"truth": column}).cast(pl.String).collect()["truth"]
    return int((truths.str.strip_chars() != "").sum())


def write_changed(changed: pl.DataFrame, path: PathName, inputs: Iterable[Path]) -> None:
    """Neither a column nor the order tells what the filter did."""
    target = checked_target(path, SHEET_FORMATS, inputs)
    if target.is_file() and _labels_in(target) > changed["truth"].count():
        cause = "this file holds truths that would be lost"
        raise InputError(cause, "Choose another name.", str(path))
    about = [name for name in ("date", "sender", "subject", "place") if changed[name].count()]
    write_sheet(changed.select("truth", "id", *about).sort("id"), target)
