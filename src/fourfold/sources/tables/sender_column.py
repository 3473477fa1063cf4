"""The column of senders' addresses in a user's own table, by which its mail is clustered."""

import polars as pl

from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import CHANGES_COLUMN, ROW_CODE_COLUMN
from fourfold.sources.tables.names import normalize_name
from fourfold.sources.tables.table import DerivedTable, LazyTable

# In order of preference, and without spaces or underscores.
_ADDRESS_NAMES = (
    *("from", "fromaddress", "senderfromaddress", "sender", "senderaddress", "senderemail"),
    *("envelopefrom", "mailfrom"),
)
_SAMPLE_ROWS = 1000


def _extract_domain(cell: pl.Expr) -> pl.Expr:
    return cell.cast(pl.String, strict=False).str.extract(r"^.*@([\w.-]+)").str.to_lowercase()


def add_sender_domain(table: LazyTable, plan: ReadPlan) -> LazyTable:
    """Give a table with senders' addresses the column "sender_domain", unless it has one."""
    header = table.header
    is_settled = any(map(header.find, ("sender_domain", ROW_CODE_COLUMN, CHANGES_COLUMN)))
    if is_settled or not (table.is_local and plan.is_measuring):
        return table
    by_name = {normalize_name(name).replace("_", ""): name for name in header.names}
    for column in filter(None, map(by_name.get, _ADDRESS_NAMES)):
        cells = table.lazy({"cell": column}).head(_SAMPLE_ROWS)
        if cells.collect_schema()["cell"].is_nested():
            continue
        with table.convert_errors():
            domains = cells.select(_extract_domain(pl.col("cell"))).collect().to_series()
        if domains.count() > len(domains) / 2:
            domain = _extract_domain(pl.nth(header.positions[column]))
            return DerivedTable.add_columns(table, domain.alias("sender_domain"))
    return table
