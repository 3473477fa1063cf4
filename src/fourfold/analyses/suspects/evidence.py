"""What a server knows that speaks for or against a message, each with its weight and its words."""

from typing import NamedTuple

import polars as pl

from fourfold.sources.deliveries import hash_ids

_REGULAR_DAYS, _USUALLY = 5, 0.8


class Evidence(NamedTuple):
    """A fact about a message. `odds` is added to the log of its odds of being spam."""

    name: str
    odds: float
    words: str
    holds: pl.Expr
    is_good_name: bool = False  # A message whose sender is in doubt does not get it.

    @property
    def column(self) -> str:
        return f"has {self.name}"


def _of_sender(condition: pl.Expr) -> pl.Expr:
    """Return whether this holds for some undoubted message of the same sender."""
    return (condition & ~pl.col("is_doubted")).any().over("sender") & pl.col("sender").is_not_null()


def _of_campaign(condition: pl.Expr) -> pl.Expr:
    return condition.any().over("campaign")


_FLAGGED, _DELIVERED = pl.col("flagged"), ~pl.col("flagged")
_RESCUED = _FLAGGED & pl.col("filed").eq_missing("inbox")
_REPORTED = _DELIVERED & pl.col("filed").eq_missing("junk")
_GOOD, _SPAM = (pl.col("label").eq_missing(word) for word in ("ham", "spam"))
_DAYS_DELIVERED = pl.col("date").filter(_DELIVERED & ~_REPORTED & ~pl.col("is_doubted")).n_unique()
EVIDENCE = (
    Evidence(
        "labelled good",
        -5,
        "you labelled this sender's mail as good",
        _of_sender(_GOOD) & ~_of_sender(_SPAM),
        is_good_name=True,
    ),
    Evidence(
        "labelled spam",
        5,
        "you labelled mail like it as spam",
        _of_campaign(_SPAM) & ~_of_campaign(_GOOD),
    ),
    Evidence(
        "rescued", -5, "a user rescued this sender's mail", _of_sender(_RESCUED), is_good_name=True
    ),
    Evidence(
        "reported", 5, "a user reported mail like it", _of_campaign(_REPORTED) & ~_of_sender(_GOOD)
    ),
    Evidence("reply", -5, "it answers a message of yours", pl.col("answers_ours")),
    Evidence(
        "correspondent",
        -4,
        "your users have written to this sender",
        pl.col("was_written_to"),
        is_good_name=True,
    ),
    Evidence(
        "regular",
        -1.5,
        "this sender's mail is usually delivered",
        _FLAGGED
        & (_DAYS_DELIVERED.over("sender") >= _REGULAR_DAYS)
        & (_FLAGGED.mean().over("sender") <= 0.5),
        is_good_name=True,
    ),
    Evidence(
        "often flagged",
        1,
        "this sender's other mail is flagged",
        _DELIVERED & _of_sender(_FLAGGED) & ~_of_sender(_RESCUED | _GOOD),
    ),
    Evidence(
        "forged", 2, "it fails the DKIM or SPF that its sender should pass", pl.col("is_doubted")
    ),
    Evidence(
        "one rule", -0.5, "its score hangs on one rule", _FLAGGED & pl.col("hangs_on").is_not_null()
    ),
)


def _add_senders(messages: pl.DataFrame) -> pl.DataFrame:
    """Add the `sender`, whether DKIM or SPF proves it, and whether it is in doubt."""
    domain = pl.coalesce("address_domain", "sender_domain")
    is_proven = (
        pl.col("authenticated")
        | (pl.col("signed") & pl.col("signer_domain").eq_missing(domain))
        | (pl.col("spf_pass") & pl.coalesce("envelope_domain", "logged_domain").eq_missing(domain))
    )
    rows = messages.with_columns(
        sender=pl.coalesce("address_hash", "sender_hash", "sender_domain"),
        domain=domain,
        is_proven=is_proven,
        passes=pl.any_horizontal("authenticated", "signed", "spf_pass"),
    )

    def lacks_usual(name: str) -> pl.Expr:
        usual = pl.col(name).filter(_DELIVERED | _RESCUED | _GOOD).mean().over("sender") >= _USUALLY
        return usual.fill_null(False) & ~pl.col(name) & pl.col("sender").is_not_null()

    is_doubted = pl.col("forged") | lacks_usual("is_proven") | lacks_usual("passes")
    return rows.with_columns(is_doubted=is_doubted & ~pl.col("is_proven"))


def _name_campaign() -> pl.Expr:
    """Return a key for the messages that one answer can stand for.

    They have one sender or, for senders who wrote only once, one long subject. Mail that may be
    forged is never in a campaign with mail that is proven genuine.
    """
    subject = pl.coalesce("subject", "title").str.to_lowercase().str.replace_all(r"\d+|\s+", " ")
    is_one_off = pl.len().over("sender") == 1
    is_telling = (subject.str.len_chars() >= 20) & ~subject.str.contains(r"^\s*(re|aw|fwd?):")
    key = (
        pl.when((is_one_off | pl.col("sender").is_null()) & is_telling)
        .then(subject)
        .otherwise(pl.coalesce("sender", "id"))
    )
    return pl.concat_str(key, "is_doubted", "is_proven", separator=" ")


def _find_deciding_rule(level: float | None) -> pl.Expr:
    """Return the rule without which a message would be far below the level, if its points say."""
    points = (
        pl.col("rules")
        .str.split(" ")
        .list.eval(pl.element().str.extract(r"=(.+)").cast(pl.Float64, strict=False))
    )
    name = pl.col("rules").str.split(" ").list.get(points.list.arg_max(), null_on_oob=True)
    is_deciding = (
        pl.lit(False) if level is None else pl.col("score") - points.list.max() < level / 2
    )
    return pl.when(is_deciding).then(name.str.replace(r"=.*", ""))


def add_evidence(messages: pl.DataFrame, sent: pl.Series, level: float | None) -> pl.DataFrame:
    """Add a column for each of `EVIDENCE`, and the `sender` and `campaign` that they refer to."""
    rows = _add_senders(messages)
    answered = rows.select("answers").with_row_index().explode("answers").drop_nulls()
    is_ours = hash_ids(answered["answers"].to_list()).is_in(sent.implode())
    replies = answered["index"].filter(is_ours)
    rows = rows.with_columns(
        campaign=_name_campaign(),
        hangs_on=_find_deciding_rule(level),
        answers_ours=pl.int_range(pl.len(), dtype=pl.UInt32).is_in(replies.implode()),
        was_written_to=hash_ids(rows["sender"].fill_null("-").to_list()).is_in(sent.implode()),
    )
    return rows.with_columns(
        (each.holds.fill_null(False) & ~(pl.col("is_doubted") & each.is_good_name)).alias(
            each.column
        )
        for each in EVIDENCE
    )
