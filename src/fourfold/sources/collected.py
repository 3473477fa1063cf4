"""A results table made from mail or logs, and the copies in it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fourfold.errors import Note, format_list
from fourfold.sources.about import ScanCensus
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.tables.table import LazyTable

COPIES = "campaign"


class CollectedTable(LazyTable):
    survey: ScanCensus
    outgoing = pl.Series(dtype=pl.String)  # the ids of the mail that was left out as such

    @classmethod
    def of(
        cls, name: str, rows: pl.LazyFrame, paths: Sequence[Path], survey: ScanCensus
    ) -> "CollectedTable":
        """The rows are worked out once, and kept on disk."""
        scratch = ScratchFile()
        rows.sink_ipc(scratch.path, compression="lz4", record_batch_size=10_000)
        table = cls(name, pl.scan_ipc(scratch.path, glob=False))
        table.keeps, table.paths, table.survey = scratch, tuple(paths), survey
        return table

    def first_holding(self, column: str, value: object) -> str | None:
        rows = self.lazy({"cell": column, "place": "place"}).filter(pl.col("cell") == pl.lit(value))
        return next(iter(rows.head(1).collect()["place"]), None)


def is_repeated(rows: pl.LazyFrame) -> pl.Expr:
    """Whether another row is a copy of this one. The keys are hashed, to keep memory small."""
    key = pl.col(COPIES)
    hashes = rows.select(key.drop_nulls().hash()).collect(engine="streaming").to_series()
    return key.hash().is_in(hashes.filter(hashes.is_duplicated()).unique().implode())


def cluster_copies(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, list[Note]]:
    """Copies of one message are one cluster. Without any, the rows stay plain."""
    repeated = is_repeated(rows)
    both = pl.col("truth").drop_nulls().n_unique() > 1
    found = rows.filter(repeated).group_by(COPIES).agg(pl.min("id"), pl.len(), both=both)
    copied = found.sort("id").collect(engine="streaming")
    if copied.is_empty():
        return rows.drop(COPIES), []
    text = (
        f"Messages that have copies: {len(copied):,} "
        f"({format_list(copied['id'].to_list(), 2)}). Each "
        f"of their {copied['len'].sum():,} copies counts, but together they are one piece of "
        "evidence."
    )
    notes = [Note("duplicates", text)]
    if ids := copied.filter(both=True)["id"].to_list():
        text = f"Messages that stand as both spam and ham: {len(ids):,} ({format_list(ids, 2)})."
        notes.append(Note("in-both-classes", text, level="warning"))
    return rows.with_columns(pl.when(repeated).then(COPIES).alias(COPIES)), notes
