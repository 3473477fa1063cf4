"""The date range selected by the `since` and `until` options."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from fourfold.errors import InputError, Note, format_option, quote
from fourfold.sources.dates import map_to_periods


class Period(NamedTuple):
    """An inclusive range of ISO dates. Either end may be open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None, order: str | None) -> "Period":
        """Parse and validate the two ends. `order` is the `date_order` option."""
        period = cls(_parse_day("since", since, order), _parse_day("until", until, order))
        if period.since and period.until and period.since > period.until:
            cause = f"{period.since} is after {period.until}"
            raise InputError(cause, f"Swap {format_option('since')} and {format_option('until')}.")
        return period

    @property
    def option(self) -> str:
        """The option to name in an error about this range."""
        return format_option("since" if self.since else "until")

    def __bool__(self) -> bool:
        return any(self)

    @property
    def first_day(self) -> date | None:
        return date.fromisoformat(self.since) if self.since else None

    def holds(self, day: str | None) -> bool:
        """Return whether `day` is in the range. An unbounded range also includes None."""
        return not self or bool(day and (self.since or day) <= day <= (self.until or day))

    def __str__(self) -> str:
        ends = zip(("from", "until"), self, strict=True)
        return " ".join(f"{word} {day}" for word, day in ends if day)

    def notes(self, kept: int, outside: int, undated: int, place: str) -> Iterator[Note]:
        """Yield notes on the excluded rows, or raise if no row was kept."""
        if not self:
            return
        if not kept:
            cause = f"nothing is dated {self}"
            raise InputError(
                cause,
                f"Check {format_option('since')} and {format_option('until')}.",
                place,
                "no-mail",
            )
        yield Note("period", f"Only what is dated {self} counts. Left out: {outside:,}.")
        if undated:
            yield Note(
                "undated", f"Left out because they have no date: {undated:,}.", level="warning"
            )


def _parse_day(option: str, text: str | None, order: str | None) -> str | None:
    if text is None:
        return None
    try:
        day = map_to_periods([text], "day", order, lambda _: format_option(option))[text]
    except InputError as error:
        if error.code != "bad-date":
            raise
        day = None
    if day is None or (text.isdigit() and len(text) < 8):  # Reject spreadsheet serial dates.
        raise InputError(
            f"{quote(text)} is not a day",
            "Write it as in 2026-03-31.",
            format_option(option),
            "bad-date",
        )
    return day
