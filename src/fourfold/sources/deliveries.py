"""Telling which of a message's entries count, when a log or a history has several."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import polars as pl

from fourfold.labels.vocabulary import IS_SPAM, NOT_ACCEPTED, SOFT_REJECT

FLAG_WORDS = [word for word, is_spam in IS_SPAM.items() if is_spam]


def to_word(verdict: pl.Expr) -> pl.Expr:
    """Spell a product's verdict as the vocabulary does."""
    return verdict.str.to_lowercase().str.replace_all("_", " ", literal=True)


def is_flag(verdict: pl.Expr) -> pl.Expr:
    return to_word(verdict).is_in(FLAG_WORDS).fill_null(False)


def is_rejection(verdict: pl.Expr) -> pl.Expr:
    return to_word(verdict).is_in(sorted(NOT_ACCEPTED)).fill_null(False)


def is_refusal(verdict: pl.Expr) -> pl.Expr:
    """Return whether the server did not accept the message, for now or for good."""
    return is_rejection(verdict) | to_word(verdict).eq_missing(SOFT_REJECT)


def merge_entries(entries: pl.DataFrame) -> pl.DataFrame:
    """Return each entry's `index`, the entry that stands for it as `kept`, and its `recipients`.

    The columns are index, message, recipients and verdict, and later rows take precedence. A
    message counts once for each outcome that it finally had for some recipient. If an entry names
    no recipient, only the last one counts.
    """
    verdict, recipients = pl.col("verdict"), pl.col("recipients")
    are_named = recipients.is_not_null().all().over("message")
    by_recipient = entries.select(
        "index",
        "message",
        recipient=pl.when(are_named).then(recipients).otherwise(pl.lit("")).str.split(" "),
        outcome=is_flag(verdict).cast(pl.Int8) + 2 * is_refusal(verdict),
    ).explode("recipient")
    final = by_recipient.unique(["message", "recipient"], keep="last", maintain_order=True)
    final = final.select(
        "message",
        "recipient",
        kept=pl.col("index").last().over("message", "outcome"),
        recipients=pl.col("recipient").sort().str.join(" ").over("message", "outcome"),
    )
    merged = by_recipient.join(final, ["message", "recipient"])
    # An entry that is kept for some recipient stands for itself.
    merged = merged.sort(pl.col("index") != pl.col("kept"), "kept").unique("index", keep="first")
    return merged.select("index", "kept", recipients.replace("", None))


def hash_ids(ids: Iterable[str]) -> pl.Series:
    """Return 64-bit BLAKE2b hashes, which unlike Polars' hashes are stable across releases."""
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in ids)
    return pl.Series("key", np.frombuffer(digests, "<i8"))
