"""Results tables built from mail or logs, and the clustering of duplicate messages."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.errors import Note, format_list
from fourfold.sources.about import COPIES, ScanCensus
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.tables.table import LazyTable


class CollectedTable(LazyTable):
    """A results table built from mail or logs, in which each row records its location."""

    survey: ScanCensus
    outgoing = pl.Series(dtype=pl.String)  # the ids of messages excluded as outgoing mail

    @classmethod
    def from_rows(
        cls, name: str, rows: pl.LazyFrame, paths: Sequence[Path], survey: ScanCensus
    ) -> "CollectedTable":
        """Compute `rows` once, and return a table backed by a temporary file."""
        scratch = ScratchFile()
        rows.sink_ipc(scratch.path, compression="lz4", record_batch_size=10_000)
        table = cls(name, pl.scan_ipc(scratch.path, glob=False))
        table.temp_file_owner, table.paths, table.survey = scratch, tuple(paths), survey
        return table

    def find_first_row(self, column: str, value: object) -> str | None:
        rows = self.lazy({"cell": column, "place": "place"}).filter(pl.col("cell") == pl.lit(value))
        return next(iter(rows.head(1).collect()["place"]), None)


def is_repeated(rows: pl.LazyFrame) -> pl.Expr:
    """Return an expression that is true for rows whose message has another copy.

    The keys are hashed to save memory.
    """
    key = pl.col(COPIES)
    hashes = rows.select(key.drop_nulls().hash()).collect(engine="streaming").to_series()
    return key.hash().is_in(hashes.filter(hashes.is_duplicated()).unique().implode())


def cluster_copies(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, list[Note]]:
    """Put the copies of each message in one cluster, and return the rows with notes.

    If no message has copies, the cluster column is dropped.
    """
    repeated = is_repeated(rows)
    has_both_classes = pl.col("truth").drop_nulls().n_unique() > 1
    groups = (
        rows.filter(repeated).group_by(COPIES).agg(pl.min("id"), pl.len(), both=has_both_classes)
    )
    duplicates = groups.sort("id").collect(engine="streaming")
    if duplicates.is_empty():
        return rows.drop(COPIES), []
    text = (
        f"Messages that have copies: {len(duplicates):,} "
        f"({format_list(duplicates['id'].to_list(), 2)}). Each "
        f"of their {duplicates['len'].sum():,} copies counts, but copies of a message are "
        "treated as one cluster."
    )
    notes = [Note("duplicates", text)]
    if ids := duplicates.filter(both=True)["id"].to_list():
        text = f"Messages labelled as both spam and ham: {len(ids):,} ({format_list(ids, 2)})."
        notes.append(Note("in-both-classes", text, level="warning"))
    return rows.with_columns(pl.when(repeated).then(COPIES).alias(COPIES)), notes
