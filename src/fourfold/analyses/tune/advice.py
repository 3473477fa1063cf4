"""Turn tuned thresholds into configuration lines for a known filter."""

import math
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from fourfold.labels.vocabulary import GREYLIST, REJECTED, SOFT_REJECT, to_vocabulary_word
from fourfold.products.catalog import find_configuration
from fourfold.products.product import Levels
from fourfold.stats.guarantees import Budget
from fourfold.stats.ranking import Ranking
from fourfold.stats.thresholds import shortest_decimal_above
from fourfold.tally.rows import Floats, Rows

_MARKED = ("add header", "rewrite subject")  # Only these imply flagged but not rejected.


class CurrentLevels(NamedTuple):
    """The score levels at which a filter now acts, as inferred from its verdicts."""

    reject: Decimal | None = None
    lowest_greylisted: Decimal | None = None
    lowest_rewritten: Decimal | None = None
    adds_header: bool = False


def as_decimal(level: float) -> Decimal:
    """Return the shortest decimal that represents the float."""
    return Decimal(np.format_float_positional(level, trim="-"))


def _scores_with_verdict(rows: Rows, words: Collection[str]) -> Floats:
    if rows.score is None or "verdict" not in rows.labels:
        return np.empty(0)
    has_word = rows.labels["verdict"].lookup(lambda label: to_vocabulary_word(label) in words) > 0
    return rows.score[has_word & np.isfinite(rows.score)].astype(float)


def _min_score(scores: Floats) -> Decimal | None:
    return as_decimal(scores.min()) if len(scores) else None


def _infer_reject_level(rows: Rows, stated: float | None, default: float) -> float | None:
    """Return a reject level that fits the verdicts, preferring the stated or default one.

    Return None if nothing was rejected and the default fits, and infinity if nothing was rejected
    although mail scored above it.
    """
    lowest = float(_scores_with_verdict(rows, REJECTED).min(initial=np.inf))
    marked = _scores_with_verdict(rows, _MARKED)
    highest = float(marked[marked < lowest].max(initial=-np.inf))
    # Where rejecting is off, rspamd states the level of a milder action.
    if stated is not None:
        return stated if highest <= stated else lowest
    if highest <= default <= lowest:
        return default if np.isfinite(lowest) else None
    if np.isinf([lowest, highest]).any():
        return lowest
    return shortest_decimal_above(highest, lowest)


def infer_current_levels(rows: Rows, stated: float | None, stock_reject: Decimal) -> CurrentLevels:
    """Infer the filter's levels. `stated` is the reject level in its log or headers, if any."""
    reject = _infer_reject_level(rows, stated, float(stock_reject))
    greylisted = _scores_with_verdict(rows, (GREYLIST, SOFT_REJECT))
    return CurrentLevels(
        None if reject is None else as_decimal(reject),
        _min_score(greylisted[greylisted > 0]),  # Mail deferred before any rule ran scores 0.
        _min_score(_scores_with_verdict(rows, ["rewrite subject"])),
        adds_header=bool(len(_scores_with_verdict(rows, ["add header"]))),
    )


class Advice(NamedTuple):
    """Configuration lines, and how the threshold was adjusted to suit the filter."""

    lines: list[str]
    threshold: float  # the threshold that the lines are equivalent to
    allows_for_rounding: bool | None = None  # None where no score was rounded to the threshold
    raised_reject: Levels | None = None  # the new levels, if the reject level rises
    step: Decimal | None = None  # set if the threshold was rounded to a multiple of it


def _are_rounded(ranking: Ranking, decimals: int) -> bool:
    scores = (side.values[np.isfinite(side.values)] for side in (ranking.spam, ranking.ham))
    return all(np.allclose(values, values.round(decimals), rtol=1e-7, atol=0) for values in scores)


def make_advice(
    name: str,
    goals: Iterable[tuple[Budget | None, float | None]],
    ranking: Ranking,
    changes: Iterable[float],
    today: Callable[[Decimal], CurrentLevels],
) -> Advice | None:
    """Return the configuration for the tuned thresholds, or None if there is none.

    The junk level must meet the loosest budget of every metric. A second, stricter budget on a
    metric sets the reject level. `changes` are the rule score changes, and `today` returns the
    current levels given the default reject level.
    """
    floors, limits = list[float | None](), dict[str, dict[float, float | None]]()
    for budget, threshold in goals:
        if budget and budget.errors == "fnr":
            floors.append(threshold)
        else:
            errors, rate = (budget.errors, budget.rate) if budget else ("", 0)
            limits.setdefault(errors, {})[rate] = threshold
    loosest = [by_rate[max(by_rate)] for by_rate in limits.values()]
    configuration = find_configuration(name)
    if not configuration or None in (*floors, *loosest):
        return None
    ceiling = min((floor for floor in floors if floor is not None), default=math.inf)
    junk = max((level for level in loosest if level is not None), default=ceiling)
    if junk > ceiling or math.isinf(junk):
        return None
    if configuration.step and as_decimal(junk) % configuration.step:
        step = configuration.step
    else:
        step = None
    if step:
        to_whole = math.ceil if loosest else math.floor
        junk = float(to_whole(as_decimal(junk) / step) * step)
    if junk > ceiling or (configuration.highest and not 0 <= junk <= configuration.highest):
        return None
    strictest = [by_rate[min(by_rate)] for by_rate in limits.values() if len(by_rate) > 1]
    known = [level for level in strictest if level is not None and math.isfinite(level)]
    if known and len(known) == len(strictest):
        reject = as_decimal(max(junk, *known))
    else:
        reject = None

    rise = sum((as_decimal(points) for points in changes if points > 0), Decimal(0))
    level, decimals = as_decimal(junk), configuration.decimals
    is_on_edge = junk in ranking.spam.values or junk in ranking.ham.values
    is_lowered = None
    if decimals is not None and is_on_edge and _are_rounded(ranking, decimals):
        # A score that was shown as 6.0 may have been 5.95. Lower the level if a sensitivity
        # budget needs that spam caught, or for probabilities, many of which are shown as 1.
        is_lowered = junk == ceiling or (configuration.is_probability and 0 < junk <= 1)
        if is_lowered:
            level -= Decimal(5).scaleb(-decimals - 1)
            if configuration.is_probability:
                level = max(level, Decimal(0))
    stock = configuration.stock_reject
    levels = Levels(level, reject, rise, *(today(stock) if stock else ()))
    raised = levels if stock and levels.raised_reject(stock) else None
    return Advice(list(configuration.lines(levels)), junk, is_lowered, raised, step)
