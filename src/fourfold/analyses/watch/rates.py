"""The rates that are watched, and their daily counts in the history."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fourfold.sources.history.store import History
from fourfold.sources.tables.cells import split_rule_lists


class WatchedRate(NamedTuple):
    """A monitored rate. `among` (denominator) and `event` (numerator) are SQL conditions."""

    key: str
    among: str
    event: str
    words: str
    alarm_share: int = 1  # its share of the false alarm probability; more means earlier alarms
    falls: str = ""  # if decreases are monitored too, the description of a collapse to zero
    collapse: tuple[float, str] | None = None  # the rate that is a collapse, and its description


# A change in an earlier rate can explain a change in a later one.
RATES = {
    rate.key: rate
    for rate in (
        WatchedRate(
            "unscanned",
            "flagged IS NOT NULL",
            "NOT scanned",
            "mail unscanned",
            collapse=(1, "scanned nothing"),
        ),
        WatchedRate(
            "fpr",
            "truth = 0",
            "flagged",
            "good mail lost",
            4,
            collapse=(0.5, "lost most good mail"),
        ),
        WatchedRate(
            "flagged",
            "flagged IS NOT NULL",
            "flagged",
            "mail flagged",
            falls="flagged nothing",
            collapse=(1, "flagged all mail"),
        ),
        WatchedRate("fnr", "truth = 1", "NOT flagged", "spam missed", 2),
        WatchedRate(
            "rescued", "junk IS NOT NULL", "flagged AND NOT junk", "mail that users rescued"
        ),
        WatchedRate(
            "reported",
            "junk IS NOT NULL",
            "junk AND scanned AND NOT flagged",
            "mail that users reported",
        ),
    )
}


def _describe_for_conditions(messages: pl.DataFrame, number: int) -> pl.DataFrame:
    """Return the messages that a filter saw, with the columns that the rates' conditions name."""
    filed = pl.coalesce("moved_to", "filed")
    return messages.filter(pl.col(f"flagged{number}").is_not_null()).select(
        truth=(pl.col("truth") == "spam").cast(pl.Int8),
        junk=pl.when(filed != "trash").then(filed == "junk"),
        flagged=f"flagged{number}",
        scanned=pl.col(f"verdict{number}").is_not_null(),
        sender="sender_domain",
        rules=f"rules{number}",
    )


def store_day(history: History, day: int, messages: pl.DataFrame) -> None:
    """Write a day's messages, and count each filter's rates on that day anew."""
    history.write_day(day, messages)
    sums = [
        pl.sql_expr(condition).sum().alias(f"{rate.key} {part}")
        for rate in RATES.values()
        for part, condition in enumerate((f"({rate.among}) AND ({rate.event})", rate.among))
    ]
    for name, number in history.filters.items():
        totals = _describe_for_conditions(messages, number).select(sums).row(0)
        pairs = zip(totals[::2], totals[1::2], strict=True)
        history.write_counts(name, day, dict(zip(RATES, pairs, strict=True)))


def sample_messages(
    history: History, name: str, condition: str, days: Sequence[int], most: int
) -> list[tuple[str | None, str | None]]:
    """Return (sender, rules) for a sample of about `most` messages that meet `condition`.

    Rows are ordered by hashed key, so the first ones of a day are effectively random.
    """
    rows, number = [], history.filters[name]
    for day in days:
        messages = _describe_for_conditions(history.read_day(day), number)
        chosen = messages.filter(pl.sql_expr(condition)).head(max(most // len(days), 1))
        rows += chosen.select("sender", split_rule_lists(pl.col("rules")).list.join(" ")).rows()
    return rows
