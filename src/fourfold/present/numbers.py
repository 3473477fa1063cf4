"""Numbers for people. Nothing is rounded to 0, 1 or 100% unless it is exactly that."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from fourfold.present.document import Figure
from fourfold.stats.cells import Cells
from fourfold.stats.estimate import Estimate
from fourfold.stats.measure import Measure
from fourfold.stats.words import Words
from fourfold.tally.tally import Counts

UNDEFINED = "undefined"
ONE_IN_BELOW = 0.1  # "1 in 2" is too coarse for anything commoner


def _short_of(whole: float, value: float, decimals: int) -> str:
    while abs(value) != whole and abs(round(value, decimals)) == whole and decimals < 16:
        decimals += 1
    return f"{value:,.{decimals}f}"


def _decimals_for(digits: int, value: float) -> int:
    return digits - 1 - math.floor(math.log10(abs(value)))


def percent(share: float) -> str:
    points = share * 100
    if share in (0, 1, -1):
        return f"{points + 0:.0f}%"
    if abs(points) < 1:
        return f"{points:.{_decimals_for(2, points)}f}%"
    return _short_of(100, points, 2 if abs(points) > 99 else 1) + "%"


def percent_toward(share: float, *, down: bool) -> str:
    """Rounded one way only, for a limit that must still hold when it is typed back in."""
    decimals = max(_decimals_for(2, min(share, 1 - share) * 100 or 1), 0)
    scaled = share * 100 * 10**decimals
    return f"{(math.floor(scaled) if down else math.ceil(scaled)) / 10**decimals:.{decimals}f}%"


def given_percent(share: float) -> str:
    """A level or a budget, with the digits that the user gave."""
    return np.format_float_positional(share * 100, 10, fractional=False, trim="-") + "%"


def number(value: float) -> str:
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if value in (0, 1, -1) or abs(value) >= 100:
        return f"{value + 0:,.0f}"
    decimals = 4 if 0.9 < abs(value) < 1 else _decimals_for(3, value)
    return _short_of(1, value, decimals)


def p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    return "<0.001" if p < 0.001 else _short_of(1, p, 3)


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0).removesuffix(".0")


def signed(value: float) -> str:
    return f"+{exact(value)}" if value > 0 else exact(value)


def one_in(share: float) -> str:
    return f"1 in {1 / share:,.0f}" if 0 < share <= ONE_IN_BELOW else percent(share)


def tallied(count: float) -> str:
    """A count, or a sum of weights."""
    return f"{count:,.0f}" if count % 1 == 0 else number(count)


def counted(count: float, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{tallied(count)} {noun}s"


def value_of(measure: Measure, value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return percent(value) if measure.as_percent else number(value)


def figure(measure: Measure, estimate: Estimate) -> Figure:
    if estimate.low is None or estimate.high is None:
        none = "(no interval)" if measure.no_interval and estimate.value is not None else ""
        return Figure(value_of(measure, estimate.value), none)
    low, high = value_of(measure, estimate.low), value_of(measure, estimate.high)
    if estimate.value is None:
        return Figure(f"{low} to {high}")
    return Figure(value_of(measure, estimate.value), f"({low} to {high})")


def figure_or_why(measure: Measure, estimate: Estimate) -> Figure:
    """Format an estimate or, if it is undefined, the reason. Rates of small groups often are."""
    if estimate.undefined_because:
        return Figure(estimate.undefined_because, wraps=True)
    return figure(measure, estimate)


def in_line(measure: Measure, estimate: Estimate) -> str:
    shown = figure(measure, estimate)
    return f"{shown.text} {shown.detail}".rstrip()


def basis(measure: Measure, counts: Counts) -> str:
    ratio = measure.ratio(Cells.of(counts))
    return f"{tallied(ratio.top)} of {tallied(ratio.bottom)}"


def with_basis(measure: Measure, estimate: Estimate, counts: Counts | None) -> Figure:
    """A proportion with the counts behind it: "16 of 190: 8.4%"."""
    shown = figure(measure, estimate)
    if counts is None or estimate.value is None:
        return shown
    return Figure(f"{basis(measure, counts)}: {shown.text}", shown.detail)


def messages_of(among: str, count: float, words: Words) -> str:
    """Such as "2,995 good messages"."""
    if words != Words():
        kind = {"ham": f" of {words.negative}", "spam": f" of {words.positive}"}.get(among, "")
        return counted(count, "flagged item" if among == "flagged" else "item") + kind
    kind = {"ham": "good ", "spam": "spam ", "flagged": "flagged "}.get(among, "")
    return counted(count, f"{kind}message")


def roughly(amount: float, toward: Callable[[float], int] = round) -> str:
    """To two digits, and in whole messages from ten up."""
    if amount <= 0:
        return "0"
    decimals = _decimals_for(2 if amount >= 1 else 1, amount)
    rounded = toward(round(amount * 10**decimals, 9)) / 10**decimals
    return f"{rounded:,.{max(decimals, 0)}f}".removesuffix(".0")


def rough_figure(estimate: Estimate) -> Figure:
    """An amount of mail, with its limits rounded outward."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Figure(UNDEFINED)
    low, high = roughly(estimate.low, math.floor), roughly(estimate.high, math.ceil)
    return Figure(roughly(estimate.value), f"({low} to {high})")


def joined(parts: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c"."""
    if most is not None and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
