"""The one choice of how rows are kept: merged where they repeat, and as they are where not."""

from typing import cast

import polars as pl

ROWS = "fourfold_rows"  # the column that counts the rows behind each one
FEW_ROWS = 250_000  # up to so many wait unmerged


def merge_duplicate_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """The distinct rows, each with its count."""
    count = pl.col(ROWS).sum() if ROWS in rows else pl.len().cast(pl.Int64)
    query = rows.lazy().group_by(pl.exclude(ROWS)).agg(count.alias(ROWS))
    return query.collect(engine="streaming")


def _may_repeat(rows: pl.DataFrame) -> bool:
    """A count of one column's values costs a tenth of a merge."""
    varied = (column for column in rows if column.dtype in (pl.Float32, pl.Float64, pl.String))
    return all(cast(int, column.approx_n_unique()) <= len(rows) / 2 for column in varied)


class RowCounter:
    """Takes a table piece by piece. It holds at most a few times its distinct rows."""

    def __init__(self, must_merge: bool = False) -> None:
        self._must_merge, self._room = must_merge, FEW_ROWS
        self._has_paid = False  # the last merge halved its rows, so the next needs no probe
        self._counted: list[pl.DataFrame] = []  # one or none
        self._single: list[pl.DataFrame] = []
        self._waiting = 0

    def add(self, piece: pl.DataFrame) -> None:
        if self._waiting > self._room:
            self._merge()
        self._single.append(piece)
        self._waiting += len(piece)

    def _merge(self) -> None:
        rows = pl.concat(self._single, rechunk=False)
        if self._must_merge or self._has_paid or _may_repeat(rows):
            ones = rows.with_columns(pl.lit(1, pl.Int64).alias(ROWS))
            counted = merge_duplicate_rows(pl.concat([*self._counted, ones]))
            self._has_paid = len(counted) - sum(map(len, self._counted)) < len(rows) / 2
            self._counted, self._single, self._waiting = [counted], [], 0
        self._room = max(FEW_ROWS, 3 * self._waiting, 6 * sum(map(len, self._counted)))

    def rows(self) -> pl.DataFrame:
        """With `ROWS`, unless each is one."""
        self._must_merge |= bool(self._counted)
        self._merge()
        return self._counted[0] if self._counted else pl.concat(self._single, rechunk=False)
