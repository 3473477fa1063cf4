"""What is usual for a filter, learned from summaries of its recent healthy days."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import polars as pl

from fourfold.products.rules import select_rules
from fourfold.stats.monitoring import BASELINE_DAYS

# A regular sender wrote on this many of the usual days, with at most this share flagged.
_REGULAR_DAYS, _REGULAR_FLAGGED = 5, 0.1
# A rule vouches for good mail if it hits this share of the delivered mail, and little of the rest.
_VOUCHING_SHARE, _VOUCHING_RATIO = 0.5, 0.2
_SURGE = 3  # A sender's mail past this many times its busiest day is not taken as its own.


class Sign(NamedTuple):
    """What one day showed of one signal."""

    measure: str
    usual: float
    rate: float
    messages: int
    is_alarming: bool  # If not, it is only suspicious.
    senders: Mapping[str, float] = {}
    rules: Mapping[str, float] = {}


@dataclass
class DaySummary:
    """What later days need to know of a day, and the signs that it showed."""

    day: int
    messages: int
    is_whole: bool
    hours: Sequence[int] = ()  # the messages in each hour, if they have times
    senders: Mapping[str, Sequence[float]] = field(default_factory=dict)  # messages, flagged, score
    rules: Mapping[str, Sequence[float]] = field(default_factory=dict)  # share delivered, flagged
    sides: Sequence[int] = (0, 0)  # the delivered and flagged messages behind those shares
    scores: Mapping[str, float] = field(default_factory=dict)  # quantiles, by name
    rates: Mapping[str, Sequence[float]] = field(default_factory=dict)  # numerator, denominator
    signs: Sequence[Sign] = ()

    @property
    def is_healthy(self) -> bool:
        return self.is_whole and not any(sign.is_alarming for sign in self.signs)


class Regular(NamedTuple):
    """A regular sender's habits."""

    days: int
    messages: int
    busiest: int
    most_flagged: float  # the highest share on a day
    score: float | None


class Usual:
    """The healthy days before some day. A signal that was accepted learns from `learn_from` on."""

    def __init__(self, earlier: Sequence[DaySummary], learn_from: Mapping[str, int]) -> None:
        self._days = [summary for summary in earlier if summary.is_healthy][-BASELINE_DAYS:]
        self._learn_from = learn_from

    def days(self, measure: str = "") -> list[DaySummary]:
        return [
            summary for summary in self._days if summary.day >= self._learn_from.get(measure, 0)
        ]

    @cached_property
    def regulars(self) -> dict[str, Regular]:
        by_sender = defaultdict(list)
        for summary in self._days:
            for sender, cells in summary.senders.items():
                by_sender[sender].append(cells)
        regulars = {}
        for sender, days in by_sender.items():
            if len(days) < _REGULAR_DAYS:
                continue
            messages, flagged, scores = zip(*days, strict=True)
            if sum(flagged) <= _REGULAR_FLAGGED * sum(messages):
                shares = (x / n for x, n in zip(flagged, messages, strict=True))
                known = [score for score in scores if score is not None]
                score = median(known) if known else None
                regulars[sender] = Regular(
                    len(days), sum(messages), max(messages), max(shares), score
                )
        return regulars

    def rule_shares(self, rule: str, side: int, measure: str = "") -> list[float]:
        """Return a rule's daily shares of the delivered (0) or flagged (1) mail."""
        days = (summary for summary in self.days(measure) if summary.sides[side])
        return [summary.rules.get(rule, (0, 0))[side] for summary in days]

    def _find_vouching_rules(self) -> list[str]:
        def mean_share(rule: str, side: int) -> float:
            return fmean(self.rule_shares(rule, side) or [0])

        latest = self._days[-1].rules if self._days else {}
        common = (rule for rule, shares in latest.items() if shares[0] > _VOUCHING_SHARE / 2)
        return [
            rule
            for rule in common
            if mean_share(rule, 0) >= max(_VOUCHING_SHARE, mean_share(rule, 1) / _VOUCHING_RATIO)
        ]

    def score(self, name: str, measure: str = "") -> float | None:
        """Return the median over the days of one of their quantiles of the scores."""
        values = [summary.scores[name] for summary in self.days(measure) if name in summary.scores]
        return median(values) if values else None

    def _compare_score(self, name: str, measure: str, *, is_below: bool) -> pl.Expr:
        level, low, high = self.score(name, measure), self.score("delivered"), self.score("flagged")
        if level is None or low is None or high is None or high <= low:
            return pl.lit(False)
        holds = pl.col("score") <= level if is_below else pl.col("score") >= level
        return holds.fill_null(False) & pl.col("scanned") & ~pl.col("forced")

    def _looks_forged(self, messages: pl.DataFrame) -> pl.Expr:
        """Return whether a flagged message may only pretend to be from its regular sender."""
        hits = pl.col("hits").list.eval
        names = messages["hits"].explode().drop_nulls().unique().to_list()
        is_forged = hits(pl.element().is_in(select_rules("forged", names))).list.any()
        if vouching := self._find_vouching_rules():
            vouching += (*select_rules("authenticated", names), *select_rules("spf_pass", names))
            is_forged |= ~hits(pl.element().is_in(vouching)).list.any() & ~pl.col("forced")
        is_surge = pl.len().over("sender") > _SURGE * (pl.col("busiest") + 1)
        return pl.col("flagged") & (is_forged.fill_null(False) | is_surge)

    def describe(self, messages: pl.DataFrame) -> pl.DataFrame:
        """Add the columns that compare each of a day's messages with what is usual."""
        busiest = {sender: regular.busiest for sender, regular in self.regulars.items()}
        rows = messages.with_columns(
            hits=pl.col("rules").str.replace_all(r"=\S*", "").str.split(" "),
            busiest=pl.col("sender").replace_strict(busiest, default=None, return_dtype=pl.Int64),
        )
        is_known = pl.col("busiest").is_not_null() & pl.col("scanned")
        rows = rows.with_columns(
            regular=is_known & ~self._looks_forged(rows.filter(is_known, "flagged")),
            under_level=self._compare_score("highest delivered", "level", is_below=True),
            over_level=self._compare_score("lowest flagged", "level_raised", is_below=False),
        )
        is_junk = pl.col("flagged") & self._compare_score(
            "highest junked", "rejected", is_below=True
        )
        return rows.with_columns(usually_accepted=pl.col("regular") | is_junk)
