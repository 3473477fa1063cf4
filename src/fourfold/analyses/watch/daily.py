"""A day's messages as one filter saw them, and the plain counts that are stored with them."""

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


def _count_plain_rates(messages: pl.DataFrame) -> dict[str, tuple[int, int]]:
    """Return each plain rate's numerator and denominator."""
    sums = {}
    for key in PLAIN_RATES:
        signal = SIGNALS[key]
        sums[f"{key} events"] = as_condition(signal.among, signal.event).sum()
        sums[f"{key} among"] = as_condition(signal.among).sum()
    totals = messages.select(**sums).row(0, named=True)
    return {key: (totals[f"{key} events"], totals[f"{key} among"]) for key in PLAIN_RATES}


def store_day(history: History, day: int, messages: pl.DataFrame) -> None:
    """Write a day's messages, and count each filter's plain rates on that day anew."""
    history.write_day(day, messages)
    for name, number in history.filters.items():
        history.write_counts(name, day, _count_plain_rates(describe_messages(messages, number)))
