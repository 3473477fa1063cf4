"""What to do about the mistakes that a person has confirmed. Nothing here does any of it."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import polars as pl

from fourfold.analyses.suspects.opening import RECENT_DAYS, RankedMail
from fourfold.products.catalog import find_configuration
from fourfold.products.product import AllowedSender, Remedies
from fourfold.sources.disk.packing import ENCRYPTED, PACKED
from fourfold.sources.history import schema
from fourfold.sources.history.store import History
from fourfold.sources.mail.stores.files import find_moved_message
from fourfold.sources.senders import parse_sender_domain

LEARNED_PER_SENDER = 3  # More copies of one newsletter would only skew what the filter knows.
_LOST_ON_DAYS = 2
# Nothing else is put into a configuration, where a quote or a wildcard would have a meaning.
_PLAIN_ADDRESS = re.compile(r"[a-z0-9][a-z0-9._+=-]*@[a-z0-9][a-z0-9.-]*")
_IS_LOST = pl.col("flagged") & pl.col("label").eq_missing("ham")
_IS_MISSED = ~pl.col("flagged") & pl.col("label").eq_missing("spam")


@dataclass(frozen=True)
class LostMessage:
    """Good mail that its recipient has not had. Without a `folder` it is not known to be stored."""

    account: str | None
    folder: str | None
    sender: str | None
    date: str
    id: str
    place: str | None
    rejected: bool


@dataclass(frozen=True)
class RepeatedLoss:
    """A sender whose good mail keeps being lost, and what allowing it would have changed.

    Of its `flagged` messages, `freed` would have been delivered, and `freed_good` of those are
    labelled good. A sender that cannot be allowed safely has an `obstacle`.
    """

    sender: str
    flagged: int
    freed: int = 0
    freed_good: int = 0
    obstacle: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToDo:
    """The confirmed mistakes in the mail since a day, and the steps that would mend them."""

    since: str
    lost: int
    missed: int
    hand_back: Sequence[LostMessage]
    learn: Sequence[str]  # shell commands
    senders: Sequence[RepeatedLoss]
    allow: Sequence[str]  # lines of configuration


def _with_stored_labels(messages: pl.DataFrame, history: History) -> pl.DataFrame:
    answers = history.read_labels().drop_nulls("is_spam").unique("key", keep="last")
    word = pl.when("is_spam").then(pl.lit("spam")).otherwise(pl.lit("ham"))
    rows = messages.with_columns(schema.find_keys(messages["id"]))
    return rows.update(answers.select("key", label=word), on="key")


def _list_lost(lost: pl.DataFrame, copies: pl.DataFrame) -> list[LostMessage]:
    """Return each copy that lies in Junk, and each message that is neither stored nor rescued."""
    about = lost.select(
        *("id", "account", "filed", "refused"),
        date=pl.col("date").cast(pl.String),
        sender=pl.coalesce("address", pl.col("address").max().over("sender"), "sender_domain"),
    )
    junked = copies.filter(filed="junk").select("id", "account", "folder", "place")
    stored = about.drop("account").filter(~pl.col("refused")).unique("id").join(junked, "id")
    unstored = about.join(copies, "id", "anti").filter(pl.col("filed").ne_missing("inbox"))
    rows = pl.concat([stored, unstored], how="diagonal").rename({"refused": "rejected"})
    rows = rows.drop("filed").sort("account", "folder", "sender", "date", "id", nulls_last=True)
    return [LostMessage(**row) for row in rows.iter_rows(named=True)]


def _find_plain_file(place: str) -> str | None:
    """Return the path of a message that a filter's tools can read as it is, or None."""
    with suppress(OSError):
        path = Path(find_moved_message(place)).absolute()
        with path.open("rb") as file:
            if str(path).isprintable() and not file.read(16).startswith((*PACKED, ENCRYPTED)):
                return str(path)
    return None


def _list_learning(mistakes: pl.DataFrame, remedies: Remedies) -> Iterator[str]:
    stored = mistakes.drop_nulls("place").sort("flagged", "date", "id", descending=True)
    for (is_lost, _), rows in stored.group_by("flagged", "campaign", maintain_order=True):
        files = islice(filter(None, map(_find_plain_file, rows["place"])), LEARNED_PER_SENDER)
        # As an argument, sa-learn would take a name with brackets or a star for a pattern.
        command = remedies.learn_ham if is_lost else remedies.learn_spam
        yield from (f"{command} < {shlex.quote(file)}" for file in files)


def _is_accepted_as_genuine(remedies: Remedies) -> pl.Expr:
    if not remedies.signed_by_author:
        return pl.col("is_proven")
    is_same = pl.coalesce(
        pl.col("envelope") == pl.col("address"),
        pl.col("logged_domain").is_not_null() & (pl.col("sender_hash") == pl.col("sender")),
    )
    is_signed = pl.col("rules").str.contains(rf"\b{remedies.signed_by_author}\b")
    return (is_signed | (pl.col("spf_pass") & is_same)).fill_null(False)


def _consider_allowing(
    mail: pl.DataFrame, level: float | None, remedies: Remedies | None
) -> tuple[RepeatedLoss, AllowedSender | None]:
    """Return what allowing the sender of this mail would have changed, and its entry if safe."""
    address = mail["address"].drop_nulls().mode().sort().first()
    flagged = mail.filter("flagged")
    loss = RepeatedLoss(str(address or mail["sender_domain"][0]), len(flagged))
    if not remedies or level is None:
        return replace(loss, obstacle="no-allow-list"), None
    if not (isinstance(address, str) and _PLAIN_ADDRESS.fullmatch(address)):
        return replace(loss, obstacle="no-address"), None
    genuine = mail.filter(_is_accepted_as_genuine(remedies))
    highest = genuine.filter(_IS_LOST)["score"].max()
    if not isinstance(highest, float):
        return replace(loss, obstacle="unauthenticated"), None
    if (genuine["label"] == "spam").any():
        return replace(loss, obstacle="also-spam"), None
    points = remedies.points or max(math.ceil(highest - level), 0) + 1
    freed = genuine.filter("flagged", pl.col("score") - points < level)
    loss = replace(loss, freed=len(freed), freed_good=len(freed.filter(_IS_LOST)))
    return loss, AllowedSender(address, parse_sender_domain(address) or "", points)


def make_to_do(ranked: RankedMail, history: History, *, is_whole_period: bool = False) -> ToDo:
    """Return the steps for the labels that the history has now, in the last month's mail."""
    messages = _with_stored_labels(ranked.ranking.messages, history)
    if not is_whole_period:
        messages = messages.filter(pl.col("date") > pl.max("date") - timedelta(RECENT_DAYS))
    configuration = find_configuration(ranked.filter)
    remedies = configuration.remedies if configuration else None
    lost = messages.filter(_IS_LOST)
    by_sender = lost.drop_nulls("sender").group_by("sender").agg(pl.len(), pl.n_unique("date"))
    repeated = by_sender.filter(pl.col("date") >= _LOST_ON_DAYS).sort(
        -pl.col("len").cast(int), "sender"
    )
    considered = [
        _consider_allowing(messages.filter(sender=sender), ranked.ranking.level, remedies)
        for sender in repeated["sender"]
    ]
    allowed = [entry for _, entry in considered if entry]
    mistakes = messages.filter(_IS_LOST | _IS_MISSED)
    return ToDo(
        since=str(messages["date"].min()),
        lost=len(lost),
        missed=len(mistakes) - len(lost),
        hand_back=_list_lost(lost, history.read_copies()),
        learn=list(_list_learning(mistakes, remedies)) if remedies else [],
        senders=[loss for loss, _ in considered],
        allow=list(remedies.allow(allowed)) if remedies and allowed else [],
    )
