"""The levels at which a filter rejects and greylists today, as far as its results show them."""

from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from fourfold.judging.vocabulary import REJECTED, to_vocabulary_word
from fourfold.stats.thresholds import shortest_decimal_above
from fourfold.tally.rows import Floats, Rows

_MARKED = ("add header", "rewrite subject")  # other words for flagged do not rule out rejected
_GREYLISTED = ("greylist", "soft reject")


class CurrentLevels(NamedTuple):
    reject: Decimal | None = None
    lowest_greylisted: Decimal | None = None
    lowest_rewritten: Decimal | None = None
    adds_header: bool = False


def as_decimal(level: float) -> Decimal:
    return Decimal(np.format_float_positional(level, trim="-"))


def _scores_of(rows: Rows, words: Collection[str]) -> Floats:
    if rows.score is None or "verdict" not in rows.labels:
        return np.empty(0)
    has_word = rows.labels["verdict"].lookup(lambda label: to_vocabulary_word(label) in words) > 0
    return rows.score[has_word & np.isfinite(rows.score)].astype(float)


def _lowest(scores: Floats) -> Decimal | None:
    return as_decimal(scores.min()) if len(scores) else None


def _reject(rows: Rows, stated: float | None, stock: float) -> float | None:
    lowest = float(_scores_of(rows, REJECTED).min(initial=np.inf))
    marked = _scores_of(rows, _MARKED)
    highest = float(marked[marked < lowest].max(initial=-np.inf))
    # Where rejecting is off, rspamd states the level of a milder action.
    if stated is not None:
        return stated if highest <= stated else lowest
    if highest <= stock <= lowest:
        return stock if np.isfinite(lowest) else None
    return lowest if np.isinf([lowest, highest]).any() else shortest_decimal_above(highest, lowest)


def infer_current_levels(rows: Rows, stated: float | None, stock_reject: Decimal) -> CurrentLevels:
    """`stated` is the level for rejecting that the filter's log or headers give."""
    reject, greylisted = _reject(rows, stated, float(stock_reject)), _scores_of(rows, _GREYLISTED)
    return CurrentLevels(
        None if reject is None else as_decimal(reject),
        _lowest(greylisted[greylisted > 0]),  # mail that was put off before any rule ran has 0
        _lowest(_scores_of(rows, ["rewrite subject"])),
        adds_header=bool(len(_scores_of(rows, ["add header"]))),
    )
