"""Attribute changed verdicts to rules that started hitting, stopped hitting or were rescored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fourfold.sources.tables.cells import read_hits, split_rule_lists
from fourfold.stats.rescoring import Solution, solve_points
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Floats, Ints

_NEARLY_ALWAYS = 0.9
_ROUNDING = 0.101  # Rounding to one decimal alone can make two scores differ this much.
_STANDARD_ERRORS = 5
_SAME_RULES = (pl.col("came").list.len() == 0) & (pl.col("went").list.len() == 0)


@dataclass(frozen=True)
class Cause:
    """A change in one rule, and the number of changed messages that it affects."""

    rule: str
    change: str  # "came", "went" or "rescored"
    messages: int
    points: float | None = None  # a rescored rule's change, if it is the same on all mail


def add_rule_changes(messages: pl.DataFrame) -> pl.DataFrame:
    """Add the columns `came` and `went`: the rules that hit only after, and only before."""
    old, new = (split_rule_lists(pl.col(name).fill_null("")) for name in ("rules0", "rules1"))
    return messages.with_columns(
        came=new.list.set_difference(old).list.sort(), went=old.list.set_difference(new).list.sort()
    )


def _solve_rule_changes(hits: Any, moves: Floats, copies: Ints) -> tuple[Solution, bool]:
    """Return each rule's least-squares change, and whether that explains every score change.

    The simplest model is tried first: no rule changed that hit a message whose score did not.
    """
    is_untouched = (moves == 0).astype(float) @ hits > 0
    for columns in (hits.multiply(~is_untouched), hits):
        solution = solve_points(columns, moves, copies)
        if abs(solution.residuals).max() <= min(_ROUNDING, abs(moves).max() / 2):
            return solution, True
    return solution, False


def _find_changed_rules(hits: ClassMatrix, moves: Floats, copies: Ints) -> dict[str, float | None]:
    """Return the rules that evidently changed, each with its change, or None if that varies."""
    (points, error, residuals), is_exact = _solve_rule_changes(hits.values, moves, copies)
    beyond_noise = np.maximum(_STANDARD_ERRORS * error, 1e-6)
    if is_exact:
        significant = np.flatnonzero(
            abs(points) > np.maximum(beyond_noise, 1.5 * abs(residuals).max())
        )
        return {hits.labels[index]: round(float(points[index]), 2) for index in significant}
    # Some change varies from message to message, and part of it goes to rules that hit alongside.
    # So a rule must also have moved nearly all the scores that no other suspect could have moved.
    suspects = np.flatnonzero(abs(points) > beyond_noise)
    suspect_hits = hits.values[:, suspects]
    alone = copies * (suspect_hits.sum(1) == 1)
    hit, moved = alone @ suspect_hits, (alone * (moves != 0)) @ suspect_hits
    without_suspect = copies * (suspect_hits.sum(1) == 0)
    background_rate = without_suspect @ (moves != 0) / max(without_suspect.sum(), 1)
    is_significant = (
        (moved > 0) & (moved >= _NEARLY_ALWAYS * hit) & (background_rate < _NEARLY_ALWAYS)
    )
    return dict.fromkeys(hits.labels[index] for index in suspects[is_significant])


def _find_rescored_rules(messages: pl.DataFrame, changed: pl.DataFrame) -> list[Cause]:
    """Find the rescored rules, using the messages that hit the same rules on both sides."""
    if not {"score0", "score1"} <= set(messages.columns) or not changed["rules0"].count():
        return []
    move = (pl.col("score1").cast(pl.Float64) - pl.col("score0")).round(5).alias("move")
    kinds = messages.group_by("rules0", "rules1", move).len().filter(pl.col("move").is_finite())
    kinds = add_rule_changes(kinds).filter(_SAME_RULES).sort("rules0", "rules1", "move")
    if not (kinds["move"] != 0).any() or not (hits := read_hits(kinds["rules0"])).labels:
        return []
    points_by_rule = _find_changed_rules(
        hits, kinds["move"].to_numpy(), kinds["len"].to_numpy().astype(int)
    )
    still_hit = split_rule_lists(pl.col("rules0").fill_null("")).list.set_difference("went")
    counts = changed.select(still_hit.alias("rule")).explode("rule").group_by("rule").len()
    return [
        Cause(rule, "rescored", n, points_by_rule[rule])
        for rule, n in counts.rows()
        if rule in points_by_rule
    ]


def find_causes(every: pl.DataFrame, changed: pl.DataFrame) -> list[Cause]:
    """Return the rule changes behind the `changed` messages, most frequent first.

    `every` holds all the matched messages, changed or not.
    """
    causes = _find_rescored_rules(every, changed)
    for change in ("came", "went"):
        counts = changed.select(change).explode(change).drop_nulls().group_by(change).len()
        causes += (Cause(rule, change, count) for rule, count in counts.iter_rows())
    return sorted(causes, key=lambda cause: (-cause.messages, cause.rule))
