"""Dates as people and programs write them, in tables, mail and logs."""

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

# The time of day and its zone, in a syntax that Polars and Python share. A day is as written.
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


def _bare(text: str) -> str:
    """The date's three parts, with a space between them and months in three letters."""
    text = _WEEKDAY.sub(" ", re.sub(TIME_OF_DAY, " ", text).lower())
    return " ".join(part[:3] if part.isalpha() else part for part in re.findall(r"[^\W_]+", text))


def _is_year_first(texts: Collection[str]) -> bool:
    """Whether dates such as 24-12-30 lie far closer together with a year of two digits first."""

    def span(order: str) -> float:
        days = [_spelled(_bare(text), order) for text in texts]
        ordinals = [day.toordinal() for day in days if day]
        if ordinals and all(days):
            return max(ordinals) - min(ordinals)
        return math.inf

    short = all(re.fullmatch(r"\d\d \d\d \d\d", _bare(text)) for text in texts)
    return short and len(texts) > 1 and 10 * span("ymd") + 366 < min(span("dmy"), span("mdy"))


def _order(texts: Collection[str], locate: Callable[[object], str]) -> str:
    pairs = {
        t: (int(m[1]), int(m[2])) for t in sorted(texts) if (m := _NUMERIC.fullmatch(_bare(t)))
    }
    day_first = [text for text, (first, _) in pairs.items() if first > 12]
    month_first = [text for text, (_, second) in pairs.items() if second > 12]
    unclear = [text for text, (first, second) in pairs.items() if first != second]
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
    if unclear and not (day_first or month_first):
        cause = f"{quote(unclear[0].strip())} could be day-first or month-first"
        raise InputError(
            cause,
            f"Say which with {format_option('date_order')}: dmy, mdy or ymd.",
            locate(unclear[0]),
        )
    return "mdy" if month_first else "dmy"


class ParsedDate(NamedTuple):
    day: date  # as written, whatever its time zone
    seconds: float  # since 1970; of the day's start, unless the time is given as mail gives it


def parse_date(
    text: str, order: str | None = None, latest: date | None = None
) -> ParsedDate | None:
    """Digits such as 01/02/24 need an `order`. A date with no year needs the `latest` it can be."""
    with suppress(ValueError, OverflowError, IndexError):
        if as_in_mail := parsedate_tz(text):
            return ParsedDate(date(*as_in_mail[:3]), mktime_tz(as_in_mail))
    if compact := _COMPACT.fullmatch(text.strip()):
        text = compact[1]
    day = _numbered(text.strip()) or _spelled(_bare(text), order)
    if day is None and latest:
        days = (_spelled(f"{_bare(text)} {year}", None) for year in (latest.year, latest.year - 1))
        day = next((day for day in days if day and day <= latest), None)
    if not day:
        return None
    return ParsedDate(day, (day - _UNIX_DAY_ZERO).total_seconds())


def _numbered(text: str) -> date | None:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    number = re.fullmatch(r"(\d{5}|\d{9,10}|\d{13})([.,]\d+)?", text)
    if not number:
        return None
    if len(number[1]) == 5:
        return _SPREADSHEET_DAY_ZERO + timedelta(int(number[1]))
    return _UNIX_DAY_ZERO + timedelta(seconds=int(number[1][:10]))


def _spelled(bare: str, order: str | None) -> date | None:
    if len(bare) < 6 or (" " not in bare and len(bare) != 8):
        return None
    for spelling in _BY_ORDER[order] if _NUMERIC.fullmatch(bare) else _FORMATS:
        with suppress(ValueError):
            return datetime.strptime(bare, spelling).date()
    return None


@lru_cache(maxsize=4096)
def parse_iso_day(text: str, latest: date | None = None) -> str | None:
    """The day of a message or a line of a log, of which many share one."""
    moment = parse_date(text, latest=latest)
    return moment.day.isoformat() if moment else None


def map_to_periods(
    labels: Collection[str | None], period: str, order: str | None, locate: Callable[[object], str]
) -> dict[str | None, str | None]:
    """The day, week or month of each date; None where the cell is empty."""
    texts = [
        label
        for label in labels
        if label is not None and fold_label(label) not in {*MISSING, "nat"}
    ]
    if order:
        order = parse_choice(format_option("date_order"), order, _ORDERS)
    else:
        order = _order(texts, locate)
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
