"""Logs that a product exports as a table."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from fourfold.errors import InputError, Note
from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import Export
from fourfold.sources.about import ROLES, MessageInfo, parse_sender_domain
from fourfold.sources.disk.files import InputFile
from fourfold.sources.logs.collector import LogCollector
from fourfold.sources.tables.names import USUAL_NAMES, detect_role, normalize_name
from fourfold.sources.tables.table import LazyTable

_EXPORTS = [(product.name, export) for product in PRODUCTS for export in product.exports]
_START_BYTES = 1 << 13


def _squeezed(title: str) -> str:
    """A portal's export spells with spaces what a query's runs together."""
    return normalize_name(title).replace("_", "")


def _column(table: LazyTable, title: str) -> str | None:
    return next((name for name in table.header.names if _squeezed(name) == _squeezed(title)), None)


def refuse_verdictless(file: InputFile) -> None:
    """This goes by the bytes of the titles, since some come as UTF-16 with nothing to say so."""
    with file.path.open("rb") as start:
        line = start.readline(_START_BYTES).replace(b"\0", b"").decode(errors="replace")
    titles = re.findall(r"\w[\w ]*", line)

    def has(columns: Sequence[str]) -> bool:
        return set(map(_squeezed, columns)) <= set(map(_squeezed, titles))

    if any(detect_role(title) in ROLES for title in titles) or any(
        has(e.columns) for _, e in _EXPORTS
    ):
        return
    for each in (each for product in PRODUCTS for each in product.verdictless if has(each.columns)):
        raise InputError(f"this is {each.title}, which holds no verdict", each.remedy, file.name)


def detect_export(table: LazyTable) -> tuple[str, Export] | None:
    """Whose log this table is, and which, unless the user has given it verdicts of their own."""
    if not table.is_local or any(detect_role(name) in ROLES for name in table.header.names):
        return None
    return next(
        (each for each in _EXPORTS if all(_column(table, title) for title in each[1].columns)), None
    )


def _rows(table: LazyTable, columns: Mapping[str, str | None]) -> Iterator[dict[str, str]]:
    rows = table.lazy({key: name for key, name in columns.items() if name}).select(
        (pl.col(key) if name else pl.lit(None))
        .cast(pl.String)
        .fill_null("")
        .str.strip_chars()
        .alias(key)
        for key, name in columns.items()
    )
    with table.reading():
        for batch in rows.collect_batches():
            yield from batch.iter_rows(named=True)


def read_exports(
    tables: Sequence[LazyTable], name: str, export: Export, truth: object
) -> tuple[LazyTable, list[Note]]:
    collector, place = LogCollector(name), ", ".join(table.name for table in tables)
    for table in tables:
        header = table.header
        columns = {
            each: _column(table, each) for each in ("subject", *export.columns, *export.optional)
        }
        columns["truth"] = header.find(*(USUAL_NAMES["truth"] if truth is None else [str(truth)]))
        for number, cells in enumerate(_rows(table, columns), 1):
            logged, row = export.read(cells), f"{table.name}, row {number}"
            domain = parse_sender_domain(logged.sender)
            about = MessageInfo(
                logged.id or row, logged.date, domain, cells["subject"], row, cells["truth"]
            )
            collector.add(about, logged, "")
    if not collector.has_results:
        raise InputError("no row of this log has an outcome yet", "Export it again later.", place)
    collected, notes = collector.table(place, [path for table in tables for path in table.paths])
    return collected, [*notes, Note("log-format", export.remark)]
