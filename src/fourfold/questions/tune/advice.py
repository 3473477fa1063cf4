"""From the thresholds for several goals to the levels that a filter is configured with."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from fourfold.products.catalog import configured_as
from fourfold.products.product import Levels
from fourfold.stats.guarantees import Budget
from fourfold.stats.ranking import Ranking


class Advice(NamedTuple):
    lines: list[str]
    threshold: float  # whose counts the lines give
    allows_for_rounding: bool | None = None  # None where no score was rounded to the threshold


def _decimal(threshold: float) -> Decimal:
    return Decimal(np.format_float_positional(threshold, trim="-"))


def _are_rounded(ranking: Ranking, decimals: int) -> bool:
    scores = (side.values[np.isfinite(side.values)] for side in (ranking.spam, ranking.ham))
    return all(np.allclose(each, each.round(decimals), rtol=1e-7, atol=0) for each in scores)


def advice_for(
    name: str,
    goals: Iterable[tuple[Budget | None, float | None]],
    ranking: Ranking,
    changes: Iterable[float] = (),
) -> Advice | None:
    """One level must keep every measure's budget. A stricter second one asks for rejecting."""
    floors, limits = list[float | None](), dict[str, dict[float, float | None]]()
    for budget, threshold in goals:
        if budget and budget.errors == "fnr":
            floors.append(threshold)
        else:
            limits.setdefault(budget.errors if budget else "", {})[budget.rate if budget else 0] = (
                threshold
            )
    loosest = [each[max(each)] for each in limits.values()]
    if not (configuration := configured_as(name)) or None in (*floors, *loosest):
        return None
    ceiling = min((floor for floor in floors if floor is not None), default=math.inf)
    junk = max((level for level in loosest if level is not None), default=ceiling)
    if junk > ceiling or math.isinf(junk):
        return None
    strictest = [each[min(each)] for each in limits.values() if len(each) > 1]
    known = [level for level in strictest if level is not None and math.isfinite(level)]
    reject = _decimal(max(junk, *known)) if known and len(known) == len(strictest) else None

    rise = sum((_decimal(points) for points in changes if points > 0), Decimal(0))
    level, decimals = _decimal(junk), configuration.decimals
    is_on_edge = junk in ranking.spam.values or junk in ranking.ham.values
    is_lowered = None
    if decimals is not None and is_on_edge and _are_rounded(ranking, decimals):
        # A score that was shown as 6.0 may have been 5.95. A floor needs that spam stopped too,
        # and so do probabilities, of which many are shown as 1.
        is_lowered = junk == ceiling or (configuration.is_probability and 0 < junk <= 1)
        if is_lowered:
            level -= Decimal(5).scaleb(-decimals - 1)
            level = max(level, Decimal(0)) if configuration.is_probability else level
    return Advice(list(configuration.lines(Levels(level, reject, rise))), junk, is_lowered)
