"""A check that overwriting a file would not lose manually entered labels."""

import fnmatch
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.errors import InputError
from fourfold.labels.vocabulary import IS_SPAM, MISSING
from fourfold.sources.about import ROLES, MessageInfo
from fourfold.sources.disk.files import InputFile
from fourfold.sources.source import CHANGES_COLUMN, ROW_CODE_COLUMN
from fourfold.sources.tables.columns import Header, is_of_mail
from fourfold.sources.tables.formats import TableOptions, open_table_file
from fourfold.sources.tables.joining import normalize_id
from fourfold.sources.tables.names import KEY_NAMES, detect_role, normalize_name
from fourfold.sources.tables.table import LazyTable

_FILTER_SUFFIXES = tuple(f"_{end}" for end in (*ROLES, "seconds", "problem", "version"))
_SERVER_COLUMNS = ("account", "folder", "filed")
_START_BYTES = 1 << 14
_REPORT_COLUMNS = {"measure", "value"}  # In a report, the "class" column is not ground truth.


def _contains_column_name(path: Path, column: str) -> bool:
    """Search the raw bytes for a column name, which works even if the file is damaged."""
    with path.open("rb") as file:
        return column.encode() in file.read(_START_BYTES).replace(b"\0", b"")


def _has_truth_header(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as text:
        titles = re.findall(r"\w+", text.readline(_START_BYTES).replace("\0", ""))
    return path.suffix.lower() == ".csv" and "truth" in map(detect_role, titles)


def _has_other_tabs(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx" or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as book:
        return len(fnmatch.filter(book.namelist(), "xl/worksheets/*.xml")) > 1


def _select_labels(rows: pl.LazyFrame, header: Header) -> pl.LazyFrame:
    """Return the `id` and `truth` of each labelled row. Without ids, each id is null."""
    if set(header.names) >= _REPORT_COLUMNS:
        truths = []
    else:
        truths = header.with_role("truth")
    keys = [name for name in header.names if normalize_name(name) in KEY_NAMES]

    def first_as_text(names: Sequence[str]) -> pl.Expr:
        if not names:
            return pl.lit(None, pl.String)
        return pl.nth(header.positions[names[0]]).cast(pl.String)

    truth, key = first_as_text(truths), first_as_text(keys)
    label = truth.str.strip_chars().str.to_lowercase()
    meanings = {word: "spam" if is_spam else "ham" for word, is_spam in IS_SPAM.items()}
    labels = rows.select(id=normalize_id(key), truth=label.replace(meanings))
    return labels.filter(~pl.col("truth").is_in(MISSING))


def _is_empty(rows: pl.LazyFrame) -> bool:
    return rows.head(1).collect().is_empty()


def _is_generated(header: Header, new_names: Sequence[str]) -> bool:
    """Return whether fourfold wrote this results table or tally, and no column was added."""
    others = {name for name in header.names if not name.endswith(_FILTER_SUFFIXES)}
    is_tally = {"truth", "count"} <= others and not {"verdict", "score"} & others
    is_ours = (
        is_tally
        or others <= {*MessageInfo._fields, *_SERVER_COLUMNS}
        or set(header.names) == set(new_names)
    )
    return is_ours and bool(header.with_role("verdict", "score"))


def _loses_labels(old: LazyTable, rows: pl.LazyFrame | None) -> bool:
    all_columns = old.lazy({str(at): name for at, name in enumerate(old.header.names)})
    stored = _select_labels(all_columns, old.header)
    if _is_empty(stored):
        return False
    if rows is None:
        return True
    names = rows.collect_schema().names()
    written = _select_labels(rows, Header("", names))
    if _is_generated(old.header, names):
        # The new table may cover other days, but a message in both must keep its label, because
        # someone may have corrected it.
        if "id" in names:
            listed = rows.select(id=normalize_id(pl.col("id")))
        else:
            listed = written
        changed = stored.join(listed, "id", "semi").join(written, ["id", "truth"], "anti")
        return _is_empty(written) or not _is_empty(changed)
    is_sheet = CHANGES_COLUMN in old.header.names
    has_user_columns = is_of_mail(old.header) and not set(old.header.names) <= set(names)
    if (
        (is_sheet and CHANGES_COLUMN not in names)
        or has_user_columns
        or not old.header.find(*KEY_NAMES)
    ):
        return True
    stored, written = (labels.group_by("id", "truth").len() for labels in (stored, written))
    kept = stored.join(written, ["id", "truth"], "left", nulls_equal=True)
    return not _is_empty(kept.filter(pl.col("len_right").fill_null(0) < pl.col("len")))


def refuse_to_lose_labels(path: Path, rows: pl.LazyFrame | None, place: str) -> None:
    """Raise unless the file has no labels, or the `rows` that replace it keep them."""
    try:
        old = open_table_file(InputFile(path), TableOptions())
        is_sample = ROW_CODE_COLUMN in old.header.names
        with old.convert_errors():
            loses_labels = _loses_labels(old, rows)
    except InputError:  # The file is not a readable table.
        is_sample = _contains_column_name(path, ROW_CODE_COLUMN)
        loses_labels = _contains_column_name(path, CHANGES_COLUMN) or _has_truth_header(path)
    if _has_other_tabs(path):
        raise InputError(
            "this workbook has other tabs, which would be lost", "Choose another name.", place
        )
    if is_sample:
        cause = "this is a review sheet, and a sheet is never overwritten"
        raise InputError(cause, "Choose another name.", place)
    if loses_labels:
        cause = "this file holds truths that would be lost"
        raise InputError(cause, "Choose another name, or delete the file first.", place)
