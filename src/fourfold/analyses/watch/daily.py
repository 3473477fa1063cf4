"""A day's messages as one filter saw them, and the plain counts that are stored with them."""

from collections.abc import Sequence

import polars as pl

from fourfold.analyses.watch.signals import PLAIN_RATES, SIGNALS
from fourfold.sources.deliveries import is_refusal, is_rejection
from fourfold.sources.history.store import History

_ABOUT = ("id", "key", "day", "minute", "revision", "recipients", "account", "folder")


def describe_messages(messages: pl.DataFrame, number: int) -> pl.DataFrame:
    """Return the messages that a filter saw, with the columns that the plain rates name."""
    filed, verdict = pl.coalesce("moved_to", "filed"), pl.col(f"verdict{number}")
    return messages.filter(pl.col(f"flagged{number}").is_not_null()).select(
        *_ABOUT,
        sender="sender_domain",
        truth=(pl.col("truth") == "spam").cast(pl.Int8),
        junk=pl.when(filed != "trash").then(filed == "junk"),
        flagged=f"flagged{number}",
        scanned=verdict.is_not_null(),
        rejected=is_rejection(verdict),
        refused=is_refusal(verdict),
        score=f"score{number}",
        rules=f"rules{number}",
        forced=pl.col(f"forced{number}").is_not_null(),
    )


def as_condition(*conditions: str) -> pl.Expr:
    """Return an expression with a value for each row, which is true where all conditions are."""
    is_row = pl.col("flagged").is_not_null()
    return pl.all_horizontal(is_row, *map(pl.sql_expr, conditions)).fill_null(False)


def count_rates(
    messages: pl.DataFrame, keys: Sequence[str] = PLAIN_RATES
) -> dict[str, tuple[int, int]]:
    """Return each rate's numerator and denominator."""
    sums = [
        as_condition(*conditions).sum().alias(f"{key} {len(conditions)}")
        for key, signal in zip(keys, map(SIGNALS.__getitem__, keys), strict=True)
        for conditions in ((signal.among, signal.event), (signal.among,))
    ]
    totals = messages.select(sums).row(0)
    return dict(zip(keys, zip(totals[::2], totals[1::2], strict=True), strict=True))


def store_day(history: History, day: int, messages: pl.DataFrame) -> None:
    """Write a day's messages, and count each filter's plain rates on that day anew."""
    history.write_day(day, messages)
    for name, number in history.filters.items():
        history.write_counts(name, day, count_rates(describe_messages(messages, number)))
