"""Record in the history where each message lies now, and where users moved it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import polars as pl

from fourfold.analyses.watch.daily import store_day
from fourfold.sources.deliveries import hash_ids
from fourfold.sources.history import schema
from fourfold.sources.history.store import History
from fourfold.sources.period import Period
from fourfold.sources.source import Stream
from fourfold.sources.stream import joining

_BATCH_ROWS = 500_000
_MOVED_WITHIN_DAYS = 60  # A logged move is looked for among the mail of this many last days.


def _is_under(roots: Sequence[str]) -> pl.Expr:
    prefixes = (root.removesuffix("/") + "/" for root in roots)
    return pl.any_horizontal(pl.col("place").str.starts_with(p) for p in prefixes).fill_null(False)


def _read_batches(history: History, days: Iterable[int]) -> Iterator[pl.DataFrame]:
    volumes, batch = history.days, list[pl.DataFrame]()
    for day in sorted(volumes.keys() & days):
        batch.append(history.read_day(day))
        if sum(map(len, batch)) > _BATCH_ROWS:
            yield pl.concat(batch)
            batch = []
    if batch:
        yield pl.concat(batch)


def _store_changes(history: History, before: pl.DataFrame, after: pl.DataFrame) -> None:
    has_changed = pl.DataFrame(
        [before[n].ne_missing(after[n]) for n in before.columns]
    ).max_horizontal()
    for day in before.filter(has_changed)["day"].unique():
        store_day(history, day, after.filter(day=day))


def _describe_entries(messages: pl.DataFrame, history: History) -> pl.DataFrame:
    verdict = pl.coalesce(f"verdict{number}" for number in history.filters.values())
    return joining.describe_entries(messages.lazy(), schema.to_date(pl.col("day")), verdict)


def _fill_in_ids(messages: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """Give their ids to messages that were stored with only a hash, as in format 1."""
    if not (messages["id"].is_null() & (messages["revision"] == 0)).any():
        return messages
    ids = copies["id"].unique()
    return messages.update(pl.DataFrame([hash_ids(ids), ids]), on="key")


def _apply_locations(
    messages: pl.DataFrame, located: pl.DataFrame, was_read: pl.Expr
) -> pl.DataFrame:
    """Update each message's location, and empty the place of those that are gone."""
    seen = located.select("index", *joining.LOCATION)
    rows = messages.with_row_index().join(
        seen, "index", "left", suffix="_now", maintain_order="left"
    )
    is_kept, filed = pl.col("place_now").is_null() & ~was_read, pl.col("filed_now")
    # Deleting a message does not take back where it was filed.
    new_filed = (
        pl.when(filed == "trash")
        .then(pl.coalesce("filed", filed))
        .otherwise(pl.coalesce(filed, "filed"))
    )
    has_moved = (new_filed != pl.col("filed")).fill_null(False)
    return rows.with_columns(
        *(pl.when(is_kept).then(name).otherwise(f"{name}_now") for name in ("place", "folder")),
        *(pl.when(~has_moved).then(name) for name in ("moved_to", "moved_by")),
        account=pl.coalesce("account_now", "account"),
        filed=new_filed,
    ).select(messages.columns)


def _update_copies(
    history: History, stream: Stream, is_read: pl.Expr
) -> tuple[pl.DataFrame, set[int]]:
    """Store the copies that were seen. Return all that are known, and the days near any change."""
    assert stream.copies is not None
    known = history.read_copies()
    copies = pl.concat([known.filter(~is_read), stream.copies])
    changes = pl.concat([known.join(copies, "place", "anti"), copies.join(known, "place", "anti")])
    dates = changes["date"].fill_null("").unique().to_list()
    history.write_copies(copies, dates)
    steps = range(-joining.NEAR_DAYS, joining.NEAR_DAYS + 1)
    return copies, {date.fromisoformat(d).toordinal() + step for d in dates if d for step in steps}


def record_locations(
    history: History, stream: Stream, changed_days: set[int], period: Period
) -> None:
    """Join the mailboxes' copies to the messages, on the days where either has changed."""
    if stream.copies is None:
        copies, days, was_read = history.read_copies(), changed_days, pl.lit(False)
    else:
        ends = pl.lit(period.since or "0"), pl.lit(period.until or "9")  # ISO dates sort as text.
        in_period = pl.col("date").cast(pl.String).is_between(*ends).fill_null(not period)
        was_read = _is_under(stream.roots) & in_period
        copies, days = _update_copies(history, stream, was_read)
        days |= changed_days
    for messages in _read_batches(history, days if len(copies) or stream.roots else ()):
        named = _fill_in_ids(messages, copies).with_columns(date=schema.to_date(pl.col("day")))
        located = joining.locate_entries(_describe_entries(named, history), copies)
        _store_changes(history, messages, _apply_locations(named, located, was_read).drop("date"))


def record_moves(history: History, moves: pl.DataFrame) -> None:
    for messages in _read_batches(history, list(history.days)[-_MOVED_WITHIN_DAYS:]):
        moved = joining.find_moved_entries(_describe_entries(messages, history), moves)
        earlier = pl.lit(messages["moved_at"].gather(moved["index"]))
        moved = moved.filter((pl.col("moved_at") >= earlier).fill_null(True))
        updated = messages.with_row_index().update(moved, on="index").drop("index")
        _store_changes(history, messages, updated)
