"""Parsing of the date formats found in tables, mail and logs."""

import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime, timedelta
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import NamedTuple

from fourfold.errors import InputError, format_option, parse_choice, quote
from fourfold.labels.vocabulary import MISSING, fold_label

# Matches a time and its zone in both Polars and Python. Days are never shifted between zones.
TIME_OF_DAY = (
    r"(?i)T?\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]m\b)?"
    r"(\s*(z\b|utc\b|gmt\b|[a-z]{1,3}[sd]t\b|cet\b))?(\s*[-+]\d\d:?(\d\d)?\b)?(\s*\(.*\))?"
)
_ORDERS = ("dmy", "mdy", "ymd")
PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),  # its Monday
    "month": lambda day: day.isoformat()[:7],
}

_NUMERIC = re.compile(r"(\d{1,2}) (\d{1,2}) (\d{4}|\d\d)")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_FORMATS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
    None: (),
}
_COMPACT = re.compile(  # with an hour and perhaps more, as in 20250314T0930Z and 2025031409
    r"((?:19[7-9]|20\d)\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))[T _-]?(?:[01]\d|2[0-3])"
    r"(?:[0-5]\d(?:[0-6]\d(?:[.,]\d+|\d{3})?)?)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_SPREADSHEET_DAY_ZERO, _UNIX_DAY_ZERO = date(1899, 12, 30), date(1970, 1, 1)


def _normalize_date(text: str) -> str:
    """Return the date's three parts separated by spaces, with months cut to three letters."""
    text = _WEEKDAY.sub(" ", re.sub(TIME_OF_DAY, " ", text).lower())
    return " ".join(part[:3] if part.isalpha() else part for part in re.findall(r"[^\W_]+", text))


def _is_year_first(texts: Collection[str]) -> bool:
    """Return whether dates such as 24-12-30 span far less time when read year-first."""

    def span(order: str) -> float:
        days = [_parse_calendar_date(_normalize_date(text), order) for text in texts]
        ordinals = [day.toordinal() for day in days if day]
        if ordinals and all(days):
            return max(ordinals) - min(ordinals)
        return math.inf

    short = all(re.fullmatch(r"\d\d \d\d \d\d", _normalize_date(text)) for text in texts)
    return short and len(texts) > 1 and 10 * span("ymd") + 366 < min(span("dmy"), span("mdy"))


def _infer_date_order(texts: Collection[str], locate: Callable[[object], str]) -> str:
    """Infer whether the day or the month comes first, and raise if that is ambiguous."""
    pairs = {
        t: (int(m[1]), int(m[2]))
        for t in sorted(texts)
        if (m := _NUMERIC.fullmatch(_normalize_date(t)))
    }
    day_first = [text for text, (first, _) in pairs.items() if first > 12]
    month_first = [text for text, (_, second) in pairs.items() if second > 12]
    ambiguous = [text for text, (first, second) in pairs.items() if first != second]
    if _is_year_first(pairs):
        cause = (
            f"{quote(min(pairs).strip())} and the rest are scattered over the years, unless the "
            "year is first"
        )
        raise InputError(
            cause, f"Say which with {format_option('date_order')}: ymd or dmy.", locate(min(pairs))
        )
    if day_first and month_first:
        cause = f"{quote(day_first[0])} has the day first, and {quote(month_first[0])} the month"
        raise InputError(
            cause, "Write all dates one way, such as 2024-01-31.", locate(day_first[0])
        )
    if ambiguous and not (day_first or month_first):
        cause = f"{quote(ambiguous[0].strip())} could be day-first or month-first"
        raise InputError(
            cause,
            f"Say which with {format_option('date_order')}: dmy, mdy or ymd.",
            locate(ambiguous[0]),
        )
    return "mdy" if month_first else "dmy"


class ParsedDate(NamedTuple):
    """A calendar day and its Unix timestamp."""

    day: date  # as written, whatever its time zone
    seconds: float  # since 1970; midnight, unless the text is a mail date with a time


def parse_date(
    text: str, order: str | None = None, latest: date | None = None
) -> ParsedDate | None:
    """Parse a date, or return None if `text` is not one.

    An all-numeric date such as 01/02/24 needs `order`. A date with no year needs `latest`, the last
    day on which it could fall.
    """
    with suppress(ValueError, OverflowError, IndexError):
        if mail_date := parsedate_tz(text):
            return ParsedDate(date(*mail_date[:3]), mktime_tz(mail_date))
    if compact := _COMPACT.fullmatch(text.strip()):
        text = compact[1]
    day = _parse_serial_date(text.strip()) or _parse_calendar_date(_normalize_date(text), order)
    if day is None and latest:
        days = (
            _parse_calendar_date(f"{_normalize_date(text)} {year}", None)
            for year in (latest.year, latest.year - 1)
        )
        day = next((day for day in days if day and day <= latest), None)
    if not day:
        return None
    return ParsedDate(day, (day - _UNIX_DAY_ZERO).total_seconds())


def _parse_serial_date(text: str) -> date | None:
    """Parse a spreadsheet serial date, or Unix time in seconds or milliseconds."""
    number = re.fullmatch(r"(\d{5}|\d{9,10}|\d{13})([.,]\d+)?", text)
    if not number:
        return None
    if len(number[1]) == 5:
        return _SPREADSHEET_DAY_ZERO + timedelta(int(number[1]))
    return _UNIX_DAY_ZERO + timedelta(seconds=int(number[1][:10]))


def _parse_calendar_date(bare: str, order: str | None) -> date | None:
    if len(bare) < 6 or (" " not in bare and len(bare) != 8):
        return None
    for date_format in _BY_ORDER[order] if _NUMERIC.fullmatch(bare) else _FORMATS:
        with suppress(ValueError):
            return datetime.strptime(bare, date_format).date()
    return None


@lru_cache(maxsize=4096)
def parse_iso_day(text: str, latest: date | None = None) -> str | None:
    """Return the date in ISO format, or None. Cached, because many messages share a day."""
    moment = parse_date(text, latest=latest)
    return moment.day.isoformat() if moment else None


def map_to_periods(
    labels: Collection[str | None], period: str, order: str | None, locate: Callable[[object], str]
) -> dict[str | None, str | None]:
    """Map each date to its day, week or month, and each empty cell to None."""
    texts = [
        label
        for label in labels
        if label is not None and fold_label(label) not in {*MISSING, "nat"}
    ]
    if order:
        order = parse_choice(format_option("date_order"), order, _ORDERS)
    else:
        order = _infer_date_order(texts, locate)
    periods: dict[str | None, str | None] = dict.fromkeys(labels)
    for text in sorted(texts):
        moment = parse_date(text, order)
        if moment is None:
            remedy = "Write it as in 2024-01-31, or empty the cell."
            raise InputError(
                f"{quote(text.strip())} is not a date", remedy, locate(text), "bad-date"
            )
        periods[text] = PERIODS[period](moment.day)
    return periods
