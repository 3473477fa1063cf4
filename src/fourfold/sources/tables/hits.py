"""A column that lists the rules which each message hit."""

import numpy as np
import polars as pl

from fourfold.sources.tables.cells import to_categorical
from fourfold.tally.wide import ClassMatrix

_AT_ONCE = 50_000  # rows, whose names as text take many times the room of their numbers
_OWN_SCORE = r"=[-+]?[\d.]+|\([-+]?[\d.]+\)(?:\[[^\]]*\]|\{[^}]*\})?"  # A=1.2 or A(1.2)[option]
_WITH_POINTS = r"(?<rule>\w+)[=(](?<points>[-+]?[\d.]+)"
_OPTIONS = r"\)(?:\[[^\]]*\]|\{[^}]*\})"


def split_rule_lists(cells: pl.Expr) -> pl.Expr:
    """Each cell's distinct rules, as a list."""
    bare = cells.str.replace_all(_OWN_SCORE, "")
    is_list = bare.str.contains(r"^\s*[\[({]")  # as Python or JSON prints one
    bare = pl.when(is_list).then(bare.str.replace_all(r"""[\[\](){}'"]""", " ")).otherwise(bare)
    return bare.str.extract_all(r"[^\s,;|]+").list.unique().name.keep()


def read_hits(cells: pl.Series) -> ClassMatrix:
    from scipy import sparse

    number: dict[str, int] = {}
    columns, ends = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for piece in cells.fill_null("").to_frame("rules").iter_slices(_AT_ONCE):
        lists = piece.select(split_rule_lists(pl.col("rules"))).to_series()
        sizes = lists.list.len()
        names = to_categorical(lists.filter(sizes > 0).explode().cast(pl.String))
        own = [number.setdefault(name, len(number)) for name in names.labels if name is not None]
        columns.append(np.array(own, np.int32)[names.codes])
        ends.append(ends[-1][-1] + sizes.cast(pl.Int64).cum_sum().to_numpy())
    hit = np.concatenate(columns)
    shape = len(cells), len(number)
    matrix = sparse.csr_array((np.ones(len(hit), bool), hit, np.concatenate(ends)), shape)
    return ClassMatrix(tuple(number), matrix)


def read_stated_points(cells: pl.LazyFrame) -> dict[str, tuple[float, float]]:
    """Return the least and the most points that a column "rules" gives each rule, as in A=1.2."""
    if "rules" not in cells.collect_schema():
        return {}
    scored = pl.col("rules").str.replace_all(_OPTIONS, ")").str.extract_all(_WITH_POINTS)
    parts = cells.select(scored).explode("rules").drop_nulls().unique()
    pairs = parts.select(pl.col("rules").str.extract_groups(_WITH_POINTS)).unnest("rules")
    points = pl.col("points").cast(pl.Float64, strict=False)
    ends = pairs.group_by("rule").agg(low=points.min(), high=points.max()).drop_nulls()
    return {rule: (low, high) for rule, low, high in ends.collect(engine="streaming").iter_rows()}
