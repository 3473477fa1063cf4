"""Format numbers for display. No value is rounded to 0, 1 or 100% unless it is exactly that."""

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
ONE_IN_BELOW = 0.1  # The form "1 in N" is too coarse for larger shares.


def _format_short_of(boundary: float, value: float, decimals: int) -> str:
    """Format `value`, adding decimals until it no longer rounds to `boundary`."""
    while abs(value) != boundary and abs(round(value, decimals)) == boundary and decimals < 16:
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
    return _format_short_of(100, points, 2 if abs(points) > 99 else 1) + "%"


def format_percent_toward(share: float, *, down: bool) -> str:
    """Format a percentage rounded in one direction, so that a bound still holds if typed back."""
    decimals = max(_decimals_for(2, min(share, 1 - share) * 100 or 1), 0)
    scaled = share * 100 * 10**decimals
    return f"{(math.floor(scaled) if down else math.ceil(scaled)) / 10**decimals:.{decimals}f}%"


def format_given_percent(share: float) -> str:
    """Format a user-supplied share, such as a confidence level, without rounding it."""
    return np.format_float_positional(share * 100, 10, fractional=False, trim="-") + "%"


def format_number(value: float) -> str:
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if value in (0, 1, -1) or abs(value) >= 100:
        return f"{value + 0:,.0f}"
    decimals = 4 if 0.9 < abs(value) < 1 else _decimals_for(3, value)
    return _format_short_of(1, value, decimals)


def format_p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    return "<0.001" if p < 0.001 else _format_short_of(1, p, 3)


def format_exact(value: float) -> str:
    """Return the shortest text that parses back to the same number."""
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
    """Format a count or a sum of weights."""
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
        return Figure(format_value(measure, estimate.value))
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
    figure = format_estimate(measure, estimate)
    return f"{figure.text} {figure.detail}".rstrip()


def format_basis(measure: Measure, counts: Counts) -> str:
    """Format the numerator and denominator of a proportion, as in "16 of 190"."""
    ratio = measure.ratio(BinaryConfusion.from_counts(counts))
    return f"{format_count(ratio.top)} of {format_count(ratio.bottom)}"


def format_with_basis(measure: Measure, estimate: Estimate, counts: Counts | None) -> Figure:
    """Format a proportion with its counts, as in "16 of 190: 8.4%"."""
    figure = format_estimate(measure, estimate)
    if counts is None or estimate.value is None:
        return figure
    return Figure(f"{format_basis(measure, counts)}: {figure.text}", figure.detail)


def unscanned_adjective(words: Terminology) -> str:
    """Return the word for items that got no prediction."""
    return "unscanned" if words == Terminology() else "unanswered"


def format_message_count(among: str, count: float, words: Terminology) -> str:
    """Format a count of the items in class `among`, as in "2,995 good messages"."""
    if words != Terminology():
        kind = {"ham": f" of {words.negative}", "spam": f" of {words.positive}"}.get(among, "")
        return pluralize(count, "flagged item" if among == "flagged" else "item") + kind
    kind = {"ham": "good ", "spam": "spam ", "flagged": "flagged "}.get(among, "")
    return pluralize(count, f"{kind}message")


def format_roughly(amount: float, toward: Callable[[float], int] = round) -> str:
    """Format an amount to two significant digits, or to one if it is below 1."""
    if amount <= 0:
        return "0"
    decimals = _decimals_for(2 if amount >= 1 else 1, amount)
    rounded = toward(round(amount * 10**decimals, 9)) / 10**decimals
    return f"{rounded:,.{max(decimals, 0)}f}".removesuffix(".0")


def format_rough_estimate(estimate: Estimate) -> Figure:
    """Format an estimated count, with its confidence interval rounded outward."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return Figure(UNDEFINED)
    low, high = format_roughly(estimate.low, math.floor), format_roughly(estimate.high, math.ceil)
    return Figure(format_roughly(estimate.value), f"({low} to {high})")


def capitalize_first(text: str) -> str:
    """Return `text` with a capital. Unlike `str.capitalize`, this leaves the rest as it is."""
    return text[0].upper() + text[1:]


def join_with_and(parts: Sequence[str], most: int | None = None) -> str:
    """Join `parts` as in "a, b and c", abbreviating any beyond the first `most`."""
    if most is not None and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
