"""Rank senders and campaigns by how many of their messages the filter probably misjudged."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from fourfold.analyses.inputs import verdict_roles
from fourfold.analyses.measuring.outcomes import Suspect
from fourfold.analyses.suspects.evidence import EVIDENCE, add_evidence
from fourfold.analyses.suspects.mail import MailTexts, add_authentication
from fourfold.errors import Note
from fourfold.labels.classes import UNLABELLED, resolve_labels
from fourfold.labels.resolver import LabelResolver
from fourfold.options.settings import Settings
from fourfold.sources.deliveries import is_refusal
from fourfold.sources.listing import extract_filter_rows, list_messages
from fourfold.sources.mail.headers import decode_field
from fourfold.sources.source import Source
from fourfold.sources.stream.days import parse_day_column
from fourfold.sources.tables.cells import split_rule_lists
from fourfold.tally.rows import Floats

# These were chosen on half of a public corpus's senders. See "Suspects" in docs/methods.md.
_SCORE_WEIGHT, _SHARPNESS = 3, 2
_VERDICT_ODDS = 1  # what the verdict itself is worth, where no model has read the text
_MISSED_ODDS = 2  # Filters are set to miss spam rather than lose good mail.
_NEAR = 0.15  # of the scores' interquartile range
_ALIKE = 2  # A message whose odds are further from its group's worst is not of that campaign.
_LOST_PER_MISSED = 3
_AS_THEY_ARE = ("messages", "id", "date", "first_date", "last_date", "place", "account")
MOST_MESSAGES = 500_000


def list_mail(source: Source, name: str, settings: Settings) -> pl.DataFrame:
    """Return one filter's scanned messages, with `flagged`, `label` and a score that rises."""
    listed = list_messages(source, {name: verdict_roles(source, settings)[name]})
    rows = extract_filter_rows(listed, 0)
    with source.locate_errors(name):
        classes = resolve_labels(rows.distinct(list(rows.labels)), None, ("spam", "ham"))
    outcomes = LabelResolver(classes, settings).outcomes(rows)
    truth = pl.Series(["spam", "ham", None]).gather(
        np.where(outcomes.truth == UNLABELLED, 2, outcomes.truth)
    )
    score = pl.col("score0") * settings.sign if "score0" in listed else pl.lit(None, pl.Float64)
    is_of_log = bool(source.stream and not source.stream.frame.is_stored_only)
    day = parse_day_column(listed.lazy(), settings.date_order, source.provenance.description)
    rules = pl.col("rules0")
    is_other_list = rules.str.contains(r"[,;|(\[{]")
    messages = listed.select(
        *("subject", "account", "folder", "filed", "sender_hash", "recipients"),
        id=pl.coalesce("key", "place", pl.format("row {}", pl.int_range(1, pl.len() + 1))),
        date=day,
        # A log's place is a line of it.
        place=pl.when(pl.col("folder").is_not_null() | (not is_of_log)).then("place"),
        sender_domain=pl.col("sender").str.extract(r"([^@<>\s]+)>?\s*$").str.to_lowercase(),
        logged_domain=pl.col("sender") if is_of_log else pl.lit(None, pl.String),
        flagged=pl.Series(outcomes.verdict == 0),
        refused=is_refusal(pl.col("verdict0")) if "verdict0" in listed else pl.lit(False),
        label=pl.coalesce(pl.lit(truth), "sampled_as"),
        score=score.cast(pl.Float64).fill_nan(None),
        rules=split_rule_lists(pl.when(is_other_list).then(rules)).list.join(" ").fill_null(rules),
    )
    return messages.filter(~outcomes.unscanned)


def keep_latest(messages: pl.DataFrame, most: int) -> pl.DataFrame:
    if len(messages) <= most:
        return messages
    return messages.sort("date", maintain_order=True).tail(most)


def _find_level(messages: pl.DataFrame) -> float | None:
    """Return the score that best parts the flagged mail from the delivered."""
    scored = messages.drop_nulls("score")
    if scored["flagged"].n_unique() < 2:
        return None
    at = (~scored["flagged"]).sum()
    below, above = scored["score"].sort().slice(int(at) - 1, 2)
    return float(below + above) / 2


def _measure_distance(messages: pl.DataFrame, level: float | None) -> pl.Expr:
    """Return each score's distance from the level, in interquartile ranges, and at most 1."""
    of_verdict = pl.when("flagged").then(0.5).otherwise(-0.5)
    if level is None:
        return of_verdict
    low, high, spread = messages.select(
        low=pl.col("score").quantile(0.25),
        high=pl.col("score").quantile(0.75),
        spread=pl.std("score"),
    ).row(0)
    return (
        ((pl.col("score") - level) / ((high - low) or spread or 1))
        .clip(-1, 1)
        .fill_null(of_verdict)
    )


def _ignore_unsorted_inbox(messages: pl.DataFrame) -> pl.DataFrame:
    """Where a server leaves flagged mail in the inbox, take none there as rescued."""
    flagged = messages.filter("flagged")
    if (flagged["filed"] == "inbox").sum() <= len(flagged) / 2:
        return messages
    return messages.with_columns(filed=pl.when(pl.col("filed") != "inbox").then("filed"))


def _sum_spam_odds() -> pl.Expr:
    """Return each message's log odds of being spam, from its text, score and `EVIDENCE`."""
    of_verdict = pl.when("flagged").then(_VERDICT_ODDS).otherwise(-_VERDICT_ODDS)
    known = pl.sum_horizontal(pl.col(each.column) * each.odds for each in EVIDENCE)
    odds = pl.col("text_odds").fill_null(of_verdict) + _SCORE_WEIGHT * pl.col("distance") + known
    return odds + _MISSED_ODDS * ~pl.col("flagged")


def _towards_error() -> pl.Expr:
    return pl.when("flagged").then(-1).otherwise(1)


def keep_alike(messages: pl.DataFrame) -> pl.DataFrame:
    """Keep the messages that an answer about their group's likeliest mistake also goes for.

    One odd message of a regular sender must not label all the rest.
    """
    wrong = pl.col("wrong")
    return messages.filter((wrong > 0) | (wrong >= wrong.max().over("group") - _ALIKE))


class Ranking:
    """The unlabelled mail of one filter by sender or campaign, the likeliest mistakes first."""

    def __init__(
        self,
        messages: pl.DataFrame,
        sent: pl.Series,
        *,
        reads_text: bool = True,
        recent_days: int | None = None,
    ) -> None:
        """With `recent_days`, older mail only informs the ranking, and is not listed."""
        self.level = _find_level(messages)
        moved = pl.when(pl.col("filed") != "trash").then(pl.col("filed") == "junk")
        rows = add_authentication(_ignore_unsorted_inbox(messages)).with_columns(
            believed_spam=pl.coalesce(pl.col("label") == "spam", moved, "flagged"),
            distance=_measure_distance(messages, self.level),
        )
        nothing = pl.lit(None, pl.String)
        readable = rows if reads_text else rows.with_columns(place=nothing, subject=nothing)
        self._texts = MailTexts(readable)
        scored = self._texts.score().with_columns(rows["place"], rows["subject"])
        self.messages = add_evidence(scored, sent, self.level).with_columns(
            wrong=_sum_spam_odds() * _towards_error(), group=pl.concat_str("campaign", "flagged")
        )
        unlabelled = self.messages.filter(pl.col("label").is_null())
        if recent_days and unlabelled["date"].count():
            unlabelled = unlabelled.filter(pl.col("date") > pl.max("date") - timedelta(recent_days))
        self._open = keep_alike(unlabelled)

    def list_notes(self) -> Iterator[Note]:
        if self._texts.model is None:
            if self.messages["has_text"].any():
                cause = "There is too little mail to learn from"
            else:
                cause = "There is no text to learn from"
            text = f"{cause}, so the suspects rest on scores, senders and users' moves alone."
            yield Note("no-text-model", text)

    def rank_groups(
        self, shifts: pl.Expr | float = 0.0, among: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        """Return each group's likeliest mistake, with the group's size, by expected mistakes.

        `shifts` are added to the messages' log odds of being spam.
        """
        rows = self._open if among is None else among
        rows = rows.with_columns(pl.col("wrong") + shifts * _towards_error())
        rows = rows.with_columns(chance=expit(_SHARPNESS * rows["wrong"].to_numpy()))
        # A large campaign does not become a suspect by its size alone.
        chance = pl.col("chance")
        expected = pl.max_horizontal(chance.filter(chance > 0.5).sum(), chance.max())
        rows = rows.with_columns(
            expected=expected.over("group"),
            messages=pl.len().over("group"),
            first_date=pl.min("date").over("group"),
            last_date=pl.max("date").over("group"),
        )
        rows = rows.sort("has_text", "wrong", "id", descending=True).unique("group", keep="first")
        return rows.sort("expected", "wrong", "id", descending=True)

    def select_members(self, groups: pl.Series) -> pl.DataFrame:
        return self._open.filter(pl.col("group").is_in(groups.implode()))

    def measure_likeness(self, rows: pl.DataFrame) -> Floats:
        """Return how alike each two messages are, from 0 to 1, by their text and their domain."""
        domains = rows["domain"].rank("dense").fill_null(0).to_numpy()
        same_domain = (domains[:, None] == domains) & (domains > 0)
        by_text = self._texts.measure_likeness(rows)
        return np.asarray(0.2 * same_domain + (0 if by_text is None else 0.8 * by_text))


def wants_lost(position: int, focus: str | None) -> bool:
    """Return whether the suspect at a position is one of lost mail. Most are, by default."""
    return focus == "lost" if focus else position % (_LOST_PER_MISSED + 1) < _LOST_PER_MISSED


def take_top(groups: pl.DataFrame, size: int, focus: str | None) -> pl.DataFrame:
    """Return the first groups of each kind, lost mail first. One kind fills in for the other."""
    lost, missed = groups.filter("flagged"), groups.filter(~pl.col("flagged"))
    if focus:
        return (lost if focus == "lost" else missed).head(size)
    wanted = sum(wants_lost(position, None) for position in range(size))
    lost = lost.head(max(wanted, size - len(missed)))
    return pl.concat([lost, missed.head(size - len(lost))])


def _list_reasons(row: dict[str, object]) -> Iterator[str]:
    towards_error = -1 if row["flagged"] else 1
    for each in EVIDENCE:
        if row[each.column] and each.odds * towards_error > 0:
            yield f"{each.words}, {row['hangs_on']}" if each.name == "one rule" else each.words
    text_odds, distance = row["text_odds"], row["distance"]
    if isinstance(text_odds, float) and text_odds * towards_error > 0:
        yield f"it reads like {'delivered' if row['flagged'] else 'flagged'} mail"
    if isinstance(distance, float) and abs(distance) <= _NEAR:
        yield "its score is near the threshold"
    if row["flagged"] and row["is_doubted"]:
        yield "it may also be forged, by its DKIM and SPF"


def describe_suspects(groups: pl.DataFrame) -> list[Suspect]:
    dates = pl.col("date", "first_date", "last_date").cast(pl.String)
    return [
        Suspect(
            kind="lost" if row["flagged"] else "missed",
            reasons=list(_list_reasons(row)) or ["little speaks against that verdict"],
            chance=round(row["chance"], 4),
            sender=row["address"] or row["sender_domain"],
            subject=row["subject"] or (row["title"] and decode_field(row["title"])),
            **{name: row[name] for name in _AS_THEY_ARE},
        )
        for row in groups.with_columns(dates).iter_rows(named=True)
    ]
