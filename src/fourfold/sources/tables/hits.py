"""A column that lists the rules which each message hit."""

import numpy as np
import polars as pl

from fourfold.sources.tables.cells import coded
from fourfold.tally.wide import Wide

_AT_ONCE = 50_000  # rows, whose names as text take many times the room of their numbers
_OWN_SCORE = r"=[-+]?[\d.]+|\([-+]?[\d.]+\)(?:\[[^\]]*\]|\{[^}]*\})?"  # A=1.2 or A(1.2)[option]


def rule_lists(cells: pl.Expr) -> pl.Expr:
    """Each cell's distinct rules, as a list."""
    bare = cells.str.replace_all(_OWN_SCORE, "")
    is_list = bare.str.contains(r"^\s*[\[({]")  # as Python or JSON prints one
    bare = pl.when(is_list).then(bare.str.replace_all(r"""[\[\](){}'"]""", " ")).otherwise(bare)
    return bare.str.extract_all(r"[^\s,;|]+").list.unique().name.keep()


def read_hits(cells: pl.Series) -> Wide:
    from scipy import sparse

    number: dict[str, int] = {}
    columns, ends = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for piece in cells.fill_null("").to_frame("rules").iter_slices(_AT_ONCE):
        lists = piece.select(rule_lists(pl.col("rules"))).to_series()
        sizes = lists.list.len()
        names = coded(lists.filter(sizes > 0).explode().cast(pl.String))
        own = [number.setdefault(name, len(number)) for name in names.labels if name is not None]
        columns.append(np.array(own, np.int32)[names.codes])
        ends.append(ends[-1][-1] + sizes.cast(pl.Int64).cum_sum().to_numpy())
    hit = np.concatenate(columns)
    shape = len(cells), len(number)
    matrix = sparse.csr_array((np.ones(len(hit), bool), hit, np.concatenate(ends)), shape)
    return Wide(tuple(number), matrix)
