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
from fourfold.sources.source import CHANGES_COLUMN
from fourfold.sources.tables.joining import class_key, id_text


def _labels(rows: pl.DataFrame) -> set[tuple[str | None, str]]:
    rows = rows.select(id_text(pl.col("id")), class_key(rows["truth"].cast(pl.String), Settings()))
    return set(rows.drop_nulls("truth").iter_rows())


def _labels_in(path: Path) -> set[tuple[str | None, str]]:
    try:
        table = open_table(Input(path), Settings())
    except InputError:
        return set()
    if not (truth := table.header.find("truth")):
        return set()
    return _labels(table.lazy({"id": table.header.find("id") or truth, "truth": truth}).collect())


def write_changed(changed: pl.DataFrame, path: PathName, inputs: Iterable[Path]) -> None:
    """Neither a column nor the order tells what the filter did."""
    target = checked_target(path, SHEET_FORMATS, inputs)
    if target.is_file() and _labels_in(target) - _labels(changed):
        cause = "this file holds truths that would be lost"
        raise InputError(cause, "Choose another name.", str(path))
    about = [name for name in ("date", "sender", "subject", "place") if changed[name].count()]
    once = changed.unique("id", keep="first", maintain_order=True)  # copies share their truth
    mark = pl.lit("diff only").alias(CHANGES_COLUMN)
    write_sheet(once.select("truth", "id", *about, mark).sort("id"), target)
