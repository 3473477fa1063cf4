"""Opening of table files, whose format is detected from their content."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import InputError, format_option
from fourfold.options import capabilities
from fourfold.sources.arrays.values import as_items
from fourfold.sources.disk.files import OLE_MAGIC, PARQUET_MAGIC, ZIP_MAGIC, InputFile
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.columns import refuse_unequal
from fourfold.sources.tables.editing import set_workbook_cell
from fourfold.sources.tables.harnesses import inspect_ai
from fourfold.sources.tables.harnesses.harness import read_harness_log
from fourfold.sources.tables.json_tables import is_json, open_json_records
from fourfold.sources.tables.nested import NamedFields, Row, get_field
from fourfold.sources.tables.table import LazyTable
from fourfold.sources.tables.text.delimited import open_delimited_records
from fourfold.sources.tables.text.label_lines import LabelLines, has_one_column, open_leading_labels
from fourfold.sources.tables.text.records import Records
from fourfold.sources.tables.text.tidying import RecordsTable


@dataclass(frozen=True)
class TableOptions:
    """How to open a table's file, and the columns that its header should name."""

    sheet: str | None = None
    encoding: str | None = None
    sought: frozenset[str] = frozenset()
    may_be_bare: bool = False  # one label a line, perhaps with no header
    named: NamedFields = field(default_factory=NamedFields)
    multi_label: str | None = None  # the separator of an item's labels


def open_records(file: InputFile, how: TableOptions) -> Records:
    """Open a workbook, JSON file or delimited text file as rows of text."""
    start = file.start
    if start.startswith(ZIP_MAGIC):
        if inspect_ai.is_archive(file):
            log = inspect_ai.read_archive(file)
            return read_harness_log(file.name, inspect_ai.INSPECT, log, how.named)
        from fourfold.sources.tables.workbook import Sheet

        sheet = Sheet(file, how.sheet)
        edit = partial(set_workbook_cell, file.path, part=sheet.part)
        return Records(
            file.name,
            sheet.rows,
            "row",
            available=frozenset({capabilities.WORKBOOK}),
            set_cell=edit,
        )
    if start.startswith(OLE_MAGIC):
        remedy = "Save it as .xlsx without a password, or as CSV."
        raise InputError("this workbook is locked, or in the old .xls format", remedy, file.name)
    if is_json(file, how.encoding):
        return open_json_records(file, how.encoding, how.named)
    return open_delimited_records(file.name, file.path, how.encoding, how.sought)


def _find_label_lines(file: InputFile, records: Records, how: TableOptions) -> Records | None:
    if not (how.may_be_bare and records.separator):
        return None
    leading = open_leading_labels(file, how.encoding, how.multi_label)
    return leading or (records if has_one_column(records) else None)


def open_table_file(file: InputFile, how: TableOptions) -> LazyTable:
    """Open a Parquet, workbook, JSON or delimited text file as a lazy table."""
    table: LazyTable
    if file.start.startswith(PARQUET_MAGIC):
        table = LazyTable(file.name, pl.scan_parquet(file.path, glob=False))
    else:
        records = open_records(file, how)
        with show_progress("Opening"):
            if labels := _find_label_lines(file, records, how):
                table = LabelLines(labels, how.sought, are_sets=bool(how.multi_label))
            else:
                table = RecordsTable(records, how.sought)
    table.temp_file_owner, table.paths = file, (file.given,)
    return table


def list_parquet_parts(folder: Path) -> list[Path]:
    """Return the files of a Parquet data set stored as a folder, as Spark and Arrow write it."""
    parts = []
    if folder.is_dir():
        for path in sorted(folder.iterdir()):
            is_parquet = path.suffix == ".parquet"
            if path.name[0] in "._" or not (is_parquet or "=" in path.name):
                continue
            if path.is_dir():
                parts += list_parquet_parts(path)
            elif is_parquet:
                parts.append(path)
    return parts


def open_parquet_folder(folder: Path, name: str) -> LazyTable:
    if (folder / "_delta_log").exists():
        cause = "this is a Delta table, whose files also hold rows that were deleted"
        raise InputError(cause, "Write its rows as plain Parquet.", name)
    parts = list_parquet_parts(folder.absolute())
    is_partitioned = any(part.parent != folder.absolute() for part in parts)
    table = LazyTable(name, pl.scan_parquet(parts, glob=False, hive_partitioning=is_partitioned))
    table.paths = (folder,)
    return table


def to_polars_frame(given: Mapping[Any, Any] | Sequence[Row], named: NamedFields) -> pl.DataFrame:
    """Convert a mapping of columns, or a list of records, to a Polars frame."""
    if not isinstance(given, Mapping):
        keys = dict.fromkeys(key for record in given for key in record)
        nested = {path: [get_field(row, path) for row in given] for path in named.find_in(given)}
        given = {key: [record.get(key) for record in given] for key in keys} | nested
    columns = {str(name): as_items(values, str(name)) for name, values in given.items()}
    refuse_unequal({name: len(values) for name, values in columns.items()}, format_option("data"))
    return pl.DataFrame([_to_series(name, values) for name, values in columns.items()])


def _to_series(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {np.float32}:
        return pl.Series(name, values, pl.Float32)
    if kinds in ({str}, {bool}, {float}):
        return pl.Series(name, values)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
