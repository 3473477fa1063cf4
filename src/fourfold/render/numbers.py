"""Numbers for people. Nothing is rounded to 0, 1 or 100% unless it is exactly that."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from fourfold.render.document import Figure
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.estimate import Estimate
from fourfold.stats.measure import Measure
from fourfold.stats.words import Terminology
from fourfold.tally.tally import Counts

UNDEFINED = "undefined"
ONE_IN_BELOW = 0.1  # "1 in 2" is too coarse for anything commoner


def _short_of(whole: float, value: float, decimals: int) -> str:
    while abs(value) != whole and abs(round(value, decimals)) == whole and decimals < 16:
        decimals += 1
    return f"{value:,.{decimals}f}"


def _decimals_for(digits: int, value: float) -> int:
    return digits - 1 - math.floor(math.log10(abs(value)))


def format_percent(share: float) -> str:
    points = share * 100
    if share in (0, 1, -1):
        return f"{points + 0:.0f}%"
    if abs(points) < 1:
        return f"{points:.{_decimals_for(2, points)}f}%"
    return _short_of(100, points, 2 if abs(points) > 99 else 1) + "%"


def format_percent_toward(share: float, *, down: bool) -> str:
    """Rounded one way only, for a limit that must still hold when it is typed back in."""
    decimals = max(_decimals_for(2, min(share, 1 - share) * 100 or 1), 0)
    scaled = share * 100 * 10**decimals
    return f"{(math.floor(scaled) if down else math.ceil(scaled)) / 10**decimals:.{decimals}f}%"


def format_given_percent(share: float) -> str:
    """A level or a budget, with the digits that the user gave."""
    return np.format_float_positional(share * 100, 10, fractional=False, trim="-") + "%"


def format_number(value: float) -> str:
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if value in (0, 1, -1) or abs(value) >= 100:
        return f"{value + 0:,.0f}"
    decimals = 4 if 0.9 < abs(value) < 1 else _decimals_for(3, value)
    return _short_of(1, value, decimals)


def format_p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    return "<0.001" if p < 0.001 else _short_of(1, p, 3)


def format_exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0).removesuffix(".0")


def format_signed(value: float) -> str:
    if value > 0:
        return f"+{format_exact(value)}"
    return format_exact(value)


def format_one_in(share: float) -> str:
    if 0 < share <= ONE_IN_BELOW:
        return f"1 in {1 / share:,.0f}"
    return format_percent(share)


def format_count(count: float) -> str:
    """A count, or a sum of weights."""
    return f"{count:,.0f}" if count % 1 == 0 else format_number(count)


def pluralize(count: float, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{format_count(count)} {noun}s"


def format_value(measure: Measure, value: float | None) -> str:
    if value is None:
        return UNDEFINED
    if measure.as_percent:
        return format_percent(value)
    return format_number(value)


def format_estimate(measure: Measure, estimate: Estimate) -> Figure:
    if estimate.low is None or estimate.high is None:
        if measure.no_interval and estimate.value is not None:
            none = "(no interval)"
        else:
            none = ""
        return Figure(format_value(measure, estimate.value), none)
    low, high = format_value(measure, estimate.low), format_value(measure, estimate.high)
    if estimate.value is None:
        return Figure(f"{low} to {high}")
    return Figure(format_value(measure, estimate.value), f"({low} to {high})")


def format_estimate_or_reason(measure: Measure, estimate: Estimate) -> Figure:
    """Format an estimate or, if it is undefined, the reason. Rates of small groups often are."""
    if estimate.undefined_because:
        return Figure(estimate.undefined_because, wraps=True)
    return format_estimate(measure, estimate)


def format_inline(measure: Measure, estimate: Estimate) -> str:
    shown = format_estimate(measure, estimate)
    return f"{shown.text} {shown.detail}".rstrip()


def format_basis(measure: Measure, counts: Counts) -> str:
    ratio = measure.ratio(BinaryConfusion.of(counts))
    return f"{format_count(ratio.top)} of {format_count(ratio.bottom)}"


def format_with_basis(measure: Measure, estimate: Estimate, counts: Counts | None) -> Figure:
    """A proportion with the counts behind it: "16 of 190: 8.4%"."""
    shown = format_estimate(measure, estimate)
    if counts is None or estimate.value is None:
        return shown
    return Figure(f"{format_basis(measure, counts)}: {shown.text}", shown.detail)


def format_message_count(among: str, count: float, words: Terminology) -> str:
    """Such as "2,995 good messages"."""
    if words != Terminology():
        kind = {"ham": f" of {words.negative}", "spam": f" of {words.positive}"}.get(among, "")
        return pluralize(count, "flagged item" if among == "flagged" else "item") + kind
    kind = {"ham": "good ", "spam": "spam ", "flagged": "flagged "}.get(among, "")
    return pluralize(count, f"{kind}message")


def format_roughly(amount: float, toward: Callable[[float], int] = round) -> str:
    """To two digits, and in whole messages from ten up."""
    if amount <= 0:
        return "0"
    decimals = _decimals_for(2 if amount >= 1 else 1, amount)
    rounded = toward(round(amount * 10**decimals, 9)) / 10**decimals
    return f"{rounded:,.{max(decimals, 0)}f}".removesuffix(".0")


def format_rough_estimate(estimate: Estimate) -> Figure:
    """An amount of mail, with its limits rounded outward."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Figure(UNDEFINED)
    low, high = format_roughly(estimate.low, math.floor), format_roughly(estimate.high, math.ceil)
    return Figure(format_roughly(estimate.value), f"({low} to {high})")


def join_with_and(parts: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c"."""
    if most is not None and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
