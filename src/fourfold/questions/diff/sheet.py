"""The messages that changed, as a sheet for a person to label."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.options.parsers import PathName
from fourfold.sources.outputs import SHEET_FORMATS, Output
from fourfold.sources.sheets.sheet import write_sheet
from fourfold.sources.source import CHANGES_COLUMN


def write_changed(changed: pl.DataFrame, path: PathName, inputs: Sequence[Path]) -> None:
    """Neither a column nor the order tells what the filter did."""
    output = Output(path, SHEET_FORMATS, inputs, private=True)
    about = [name for name in ("date", "sender", "subject", "place") if changed[name].count()]
    once = changed.unique("id", keep="first", maintain_order=True)  # copies share their truth
    mark = pl.lit("diff only").alias(CHANGES_COLUMN)
    write_sheet(once.select("truth", "id", *about, mark).sort("id"), output)
