"""From the thresholds for several goals to the levels that a filter is configured with."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from fourfold.products.catalog import find_configuration
from fourfold.products.product import Levels
from fourfold.questions.tune.todays_levels import CurrentLevels, as_decimal
from fourfold.stats.guarantees import Budget
from fourfold.stats.ranking import Ranking


class Advice(NamedTuple):
    lines: list[str]
    threshold: float  # whose counts the lines give
    allows_for_rounding: bool | None = None  # None where no score was rounded to the threshold
    raised_reject: Levels | None = None  # the levels, where that for rejecting rises
    step: Decimal | None = None  # where the threshold had to be moved to a multiple of this


def _are_rounded(ranking: Ranking, decimals: int) -> bool:
    scores = (side.values[np.isfinite(side.values)] for side in (ranking.spam, ranking.ham))
    return all(np.allclose(each, each.round(decimals), rtol=1e-7, atol=0) for each in scores)


def make_advice(
    name: str,
    goals: Iterable[tuple[Budget | None, float | None]],
    ranking: Ranking,
    changes: Iterable[float],
    today: Callable[[Decimal], CurrentLevels],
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
    if not (configuration := find_configuration(name)) or None in (*floors, *loosest):
        return None
    ceiling = min((floor for floor in floors if floor is not None), default=math.inf)
    junk = max((level for level in loosest if level is not None), default=ceiling)
    if junk > ceiling or math.isinf(junk):
        return None
    step = (
        configuration.step if configuration.step and as_decimal(junk) % configuration.step else None
    )
    if step:
        to_whole = math.ceil if loosest else math.floor
        junk = float(to_whole(as_decimal(junk) / step) * step)
    if junk > ceiling or (configuration.highest and not 0 <= junk <= configuration.highest):
        return None
    strictest = [each[min(each)] for each in limits.values() if len(each) > 1]
    known = [level for level in strictest if level is not None and math.isfinite(level)]
    reject = as_decimal(max(junk, *known)) if known and len(known) == len(strictest) else None

    rise = sum((as_decimal(points) for points in changes if points > 0), Decimal(0))
    level, decimals = as_decimal(junk), configuration.decimals
    is_on_edge = junk in ranking.spam.values or junk in ranking.ham.values
    is_lowered = None
    if decimals is not None and is_on_edge and _are_rounded(ranking, decimals):
        # A score that was shown as 6.0 may have been 5.95. A floor needs that spam stopped too,
        # and so do probabilities, of which many are shown as 1.
        is_lowered = junk == ceiling or (configuration.is_probability and 0 < junk <= 1)
        if is_lowered:
            level -= Decimal(5).scaleb(-decimals - 1)
            level = max(level, Decimal(0)) if configuration.is_probability else level
    stock = configuration.stock_reject
    levels = Levels(level, reject, rise, *(today(stock) if stock else ()))
    raised = levels if stock and levels.raised_reject(stock) else None
    return Advice(list(configuration.lines(levels)), junk, is_lowered, raised, step)
