"""Logs that a product exports as a table."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import Export
from fourfold.sources.about import ROLES, MessageInfo
from fourfold.sources.disk.files import InputFile
from fourfold.sources.logs.collector import LogCollector
from fourfold.sources.senders import hash_sender, parse_sender_domain
from fourfold.sources.tables.names import USUAL_NAMES, detect_role, normalize_name
from fourfold.sources.tables.table import LazyTable

_EXPORTS = [(product.name, export) for product in PRODUCTS for export in product.exports]
_START_BYTES = 1 << 13


def _normalize_title(title: str) -> str:
    """Normalise a column title, since portals write spaces where queries run words together."""
    return normalize_name(title).replace("_", "")


def _find_column(table: LazyTable, title: str) -> str | None:
    return next(
        (name for name in table.header.names if _normalize_title(name) == _normalize_title(title)),
        None,
    )


def refuse_verdictless(file: InputFile) -> None:
    """Raise InputError if the file is a known export that has no verdict column.

    The titles are read as raw bytes, because some exports are UTF-16 without a byte order mark.
    """
    with file.path.open("rb") as start:
        line = start.readline(_START_BYTES).replace(b"\0", b"").decode(errors="replace")
    titles = re.findall(r"\w[\w ]*", line)

    def has_columns(columns: Sequence[str]) -> bool:
        return set(map(_normalize_title, columns)) <= set(map(_normalize_title, titles))

    has_results = any(detect_role(title) in ROLES for title in titles)
    if has_results or any(has_columns(export.columns) for _, export in _EXPORTS):
        return
    for product in PRODUCTS:
        for export in product.verdictless:
            if has_columns(export.columns):
                cause = f"this is {export.title}, which holds no verdict"
                raise InputError(cause, export.remedy, file.name)


def detect_export(table: LazyTable) -> tuple[str, Export] | None:
    """Return the product's name and export format, or None if the table is not a known export.

    A table to which the user has added result columns is not treated as an export.
    """
    if not table.is_local or any(detect_role(name) in ROLES for name in table.header.names):
        return None
    for name, export in _EXPORTS:
        if all(_find_column(table, title) for title in export.columns):
            return name, export
    return None


def _iter_rows(table: LazyTable, columns: Mapping[str, str | None]) -> Iterator[dict[str, str]]:
    rows = table.lazy({key: name for key, name in columns.items() if name}).select(
        (pl.col(key) if name else pl.lit(None))
        .cast(pl.String)
        .fill_null("")
        .str.strip_chars()
        .alias(key)
        for key, name in columns.items()
    )
    with table.convert_errors():
        for batch in rows.collect_batches():
            yield from batch.iter_rows(named=True)


def read_exports(
    tables: Sequence[LazyTable], name: str, export: Export, truth: object
) -> tuple[LazyTable, list[Note]]:
    """Return one results table from a product's exported logs, and its notes."""
    collector, place = LogCollector(name), ", ".join(table.name for table in tables)
    for table in tables:
        header = table.header
        columns = {
            title: _find_column(table, title)
            for title in ("subject", *export.columns, *export.optional)
        }
        columns["truth"] = header.find(*(USUAL_NAMES["truth"] if truth is None else [str(truth)]))
        for number, cells in enumerate(_iter_rows(table, columns), 1):
            entry, location = export.read(cells), f"{table.name}, row {number}"
            domain = parse_sender_domain(entry.sender)
            info = MessageInfo(
                entry.id or location,
                entry.date,
                domain,
                cells["subject"],
                location,
                cells["truth"],
                sender_hash=hash_sender(entry.sender),
            )
            collector.add(info, entry, "")
    if not collector.has_results:
        raise InputError("no row of this log has an outcome yet", "Export it again later.", place)
    collected, notes = collector.table(place, [path for table in tables for path in table.paths])
    return collected, [*notes, Note("log-format", export.remark)]
