"""The rules behind the messages that changed."""

from dataclasses import dataclass

import polars as pl

from fourfold.sources.tables.hits import rule_lists

_NEARLY_ALWAYS, _MOST_RESCORED = 0.9, 10
_SAME_RULES = (pl.col("came").list.len() == 0) & (pl.col("went").list.len() == 0)


@dataclass(frozen=True)
class Cause:
    rule: str
    change: str  # "came", "went" or "rescored"
    messages: int


def with_rule_changes(messages: pl.DataFrame) -> pl.DataFrame:
    old, new = (rule_lists(pl.col(name).fill_null("")) for name in ("rules0", "rules1"))
    return messages.with_columns(
        came=new.list.set_difference(old).list.sort(), went=old.list.set_difference(new).list.sort()
    )


def _rescored(every: pl.DataFrame, changed: pl.DataFrame) -> list[Cause]:
    """Rules on whose hits the score nearly always moved, though the same rules hit."""
    if not {"score0", "score1"} <= set(every.columns):
        return []
    moved = (pl.col("score0") != pl.col("score1")).alias("moved")
    left = changed.filter(_SAME_RULES, moved).select(rule_lists(pl.col("rules0")))
    if left.is_empty():
        return []
    kinds = with_rule_changes(every.group_by("rules0", "rules1").agg(pl.len(), moved.sum())).filter(
        _SAME_RULES
    )
    if kinds["moved"].sum() >= _NEARLY_ALWAYS * int(kinds["len"].sum()):  # then it is no one rule
        return []
    hits = (
        kinds.select(rule_lists(pl.col("rules0")), "len", "moved")
        .explode("rules0")
        .group_by("rules0")
        .sum()
    )
    suspects = hits.filter(pl.col("moved") >= _NEARLY_ALWAYS * pl.col("len")).drop_nulls()
    causes: list[Cause] = []
    while len(causes) < _MOST_RESCORED:
        found = left.explode("rules0").group_by("rules0").len("own").join(suspects, "rules0")
        if found.is_empty():
            break
        rule, count = found.sort("own", "len", "rules0", descending=[True, True, False]).row(0)[:2]
        causes.append(Cause(rule, "rescored", count))
        left = left.filter(~pl.col("rules0").list.contains(rule))
    return causes


def causes_of(every: pl.DataFrame, changed: pl.DataFrame) -> list[Cause]:
    causes = _rescored(every, changed)
    for change in ("came", "went"):
        counts = changed.select(change).explode(change).drop_nulls().group_by(change).len()
        causes += (Cause(rule, change, count) for rule, count in counts.iter_rows())
    return sorted(causes, key=lambda cause: (-cause.messages, cause.rule))
