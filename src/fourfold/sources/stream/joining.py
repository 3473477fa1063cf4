"""Joining a log's entries to the stored copies of their messages, and to users' moves."""

from collections.abc import Iterator

import polars as pl

from fourfold.errors import Note
from fourfold.sources.deliveries import is_flag, is_refusal

NEAR_DAYS = 3  # An id that recurs within this many days is the same message.
LOCATION = ("place", "account", "folder", "filed")
_LOGGED_ID_LENGTH = 70  # Dovecot cuts longer ids.
_MOST_WITH_ONE_ID = 100  # Spam may reuse an id without end, and the join must not square that.
_MANY_UNLOGGED = 0.05


def describe_entries(rows: pl.LazyFrame, day: pl.Expr, verdict: pl.Expr) -> pl.DataFrame:
    """Return what a join needs to know of each row, with its position as `index`."""
    return rows.select(
        pl.int_range(pl.len(), dtype=pl.UInt32).alias("index"),
        pl.when(pl.col("id").ne_missing(pl.col("place"))).then("id"),
        "sender_domain",
        "recipients",
        day=day,
        is_flagged=is_flag(verdict),
        is_refused=is_refusal(verdict),
    ).collect()


def _join_key(length: int | None = None) -> pl.Expr:
    # spamd writes an underscore for each comma.
    return pl.col("id").str.replace_all(",", "_", literal=True).str.slice(0, length).alias("key")


def _pair(entries: pl.DataFrame, sightings: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
    """Return every entry and sighting that share an id. The latter has `account` and `filed`."""
    keyed = entries.with_columns(key).drop("id")
    keyed = keyed.filter(pl.int_range(pl.len()).over("key") < _MOST_WITH_ONE_ID)
    numbered = sightings.with_columns(key).drop("id").with_row_index("sighting")
    return keyed.join(numbered, "key", suffix="_seen")


def _choose(pairs: pl.DataFrame, *preferences: pl.Expr) -> pl.DataFrame:
    """Give each sighting to its likeliest entry, then keep each entry's most telling sighting."""
    account, filed = pl.col("account").str.to_lowercase(), pl.col("filed")
    # An account may be named without its domain.
    address = pl.when(account.str.contains("@")).then(account + " ").otherwise(account + "@")
    is_recipient = (" " + pl.col("recipients") + " ").str.contains(" " + address, literal=True)
    is_moved = (filed != "trash") & ((filed == "junk") != pl.col("is_flagged"))
    likeliest_first = [
        *preferences,
        ~pl.col("is_refused"),
        is_recipient.fill_null(False),
        ~is_moved,
    ]
    pairs = pairs.sort(*likeliest_first, "index", descending=True).unique("sighting", keep="first")
    pairs = pairs.sort(is_moved, filed != "trash", "sighting", descending=[True, True, False])
    return pairs.unique("index", keep="first")


def _make_up_ids(
    rows: pl.DataFrame, day: pl.Expr, is_spam: pl.Expr, is_stored: pl.Expr
) -> pl.DataFrame:
    """Number the messages that have no Message-ID within their day, domain and class."""
    kind = pl.concat_str(day, "sender_domain", is_spam, separator=" ", ignore_nulls=True)
    lacks_id = pl.col("id").is_null() & is_stored
    if not rows.select(lacks_id.any()).item():
        return rows
    made_up = pl.format("{} {}", kind, pl.int_range(pl.len()).over(lacks_id, kind))
    return rows.with_columns(id=pl.when(lacks_id).then(made_up).otherwise("id"))


def locate_entries(entries: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """Return the `index` of each entry that is stored, with the columns of one of its copies."""
    entries = _make_up_ids(entries, pl.col("day"), pl.col("is_flagged"), ~pl.col("is_refused"))
    copies = copies.with_columns(pl.when(pl.col("id") != pl.col("place")).then("id"))
    copies = _make_up_ids(copies, pl.col("date"), pl.col("filed") == "junk", pl.lit(True))
    apart = (pl.col("day") - pl.col("date").str.to_date("%F")).dt.total_days().abs()
    is_near = (apart <= NEAR_DAYS).fill_null(True)
    is_same_sender = pl.col("sender_domain").eq_missing(pl.col("sender_domain_seen"))
    has_no_sender = pl.col("sender_domain").is_null()
    pairs = _pair(entries, copies, _join_key()).filter(is_near | is_same_sender | has_no_sender)
    return _choose(pairs, is_near)


def find_moved_entries(entries: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """Return the `index` of each entry that a user moved, with where to, by whom and when."""
    pairs = _pair(entries.filter(~pl.col("is_refused")), moves, _join_key(_LOGGED_ID_LENGTH))
    return _choose(pairs).select("index", moved_to="filed", moved_by="account", moved_at="time")


def add_locations(rows: pl.LazyFrame, located: pl.DataFrame) -> pl.LazyFrame:
    """Add each stored row's location. Its subject and sender fill in what the log lacks."""
    names = rows.collect_schema().names()
    found = located.select(
        "index", *LOCATION, "subject", "sender_hash", sender_domain="sender_domain_seen"
    )
    joined = rows.with_row_index().join(
        found.lazy(), "index", "left", suffix="_seen", maintain_order="left"
    )
    return joined.with_columns(
        *(pl.coalesce(f"{n}_seen", n).alias(n) for n in (*LOCATION, "subject") if n in names),
        *(pl.coalesce(n, f"{n}_seen") for n in ("sender_domain", "sender_hash")),
    ).drop("index", "^.*_seen$")


def apply_moves(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Let the columns `moved_to` and `moved_by` override where a message was seen to lie."""
    return rows.with_columns(
        filed=pl.coalesce("moved_to", "filed"), account=pl.coalesce("moved_by", "account")
    ).drop("moved_to", "moved_by", "moved_at")


def add_moves(rows: pl.LazyFrame, moved: pl.DataFrame) -> pl.LazyFrame:
    joined = rows.with_row_index().join(moved.lazy(), "index", "left", maintain_order="left")
    return apply_moves(joined.drop("index"))


def describe_join(
    entries: pl.DataFrame, copies: pl.DataFrame, stored: int, outgoing: pl.Series
) -> Iterator[Note]:
    """Yield notes on the mail that only the log has, and that only the mailboxes have."""
    accepted = len(entries) - int(entries["is_refused"].sum())
    text = f"The mailboxes still hold {stored:,} of the {accepted:,} messages that were accepted."
    yield Note("joined", text, "info" if stored or not accepted else "warning")
    logged = pl.concat([entries.select("id"), outgoing.to_frame("id")]).select(_join_key())
    day = pl.col("date").str.to_date("%F")
    # The log's first and last days are partial.
    is_within = day.is_between(entries["day"].min(), entries["day"].max(), closed="none")
    is_within &= pl.col("id") != pl.col("place")
    unlogged = copies.filter(is_within).select(_join_key()).unique().join(logged, "key", "anti")
    if count := len(unlogged):
        text = (
            f"Stored messages of the log's days that it does not list are left out: {count:,}. "
            "They are local mail, bypassed the filter, or are in a log that was not given."
        )
        yield Note("not-in-log", text, "warning" if count > _MANY_UNLOGGED * accepted else "info")
