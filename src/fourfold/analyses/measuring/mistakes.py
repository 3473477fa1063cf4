"""The mistakes behind the numbers, and the rules behind the false positives."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fourfold.tally.tally import Counts

BY_ALL, DOUBTFUL = "every_filter", "doubtful"  # of the former, those that all were sure of


@dataclass(frozen=True)
class Mistake:
    """A message that was judged wrongly. Its `place` is a file, or a line of one."""

    id: str
    truth: str
    score: float | None
    subject: str | None
    place: str | None
    verdict: str | None = None


@dataclass(frozen=True)
class Rule:
    """`s_o` is SpamAssassin's S/O: the share of spam hit, over that plus the share of ham hit."""

    rule: str
    false_positives: int
    spam_hit: float | None
    ham_hit: float
    s_o: float | None


@dataclass(frozen=True)
class Effect:
    """Of other scores for some rules: the verdicts that change, by kind, and each rule's hits."""

    changes: Mapping[str, float]
    hits: Mapping[str, float]

    def __add__(self, other: "Effect") -> "Effect":
        return Effect(
            {kind: count + other.changes[kind] for kind, count in self.changes.items()},
            {rule: count + other.hits[rule] for rule, count in self.hits.items()},
        )


@dataclass(frozen=True)
class ErrorAnalysis:
    """What only a pass over the rows can tell."""

    mistakes: Mapping[str, Sequence[Mistake]] = field(default_factory=dict)
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by rule, and spam, ham or fp
    effect: Effect | None = None

    def merged(self, other: "ErrorAnalysis", most: int, sign: int) -> "ErrorAnalysis":
        def doubt(kind: str, mistake: Mistake) -> tuple[bool, float]:
            toward = {"fp": -sign, "fn": sign}.get(kind, 0)
            return bool(toward) and mistake.score is None, (mistake.score or 0) * toward

        mistakes = {
            kind: sorted(
                [*self.mistakes.get(kind, ()), *other.mistakes.get(kind, ())],
                key=lambda m: doubt(kind, m),
            )[:most]
            for kind in {**self.mistakes, **other.mistakes}
        }
        effect = self.effect and other.effect and self.effect + other.effect
        return ErrorAnalysis(mistakes, self.hits + other.hits, effect)

    def rules(self, counts: Counts | None) -> list[Rule]:
        """Those that hit a false positive. The ones that most nearly single them out come first."""
        if counts is None or counts.tn is None:
            return []
        rules = []
        for (name, kind), lost in self.hits.items():
            if kind == "fp":
                if counts.tp + counts.fn:
                    spam = self.hits[name, "spam"] / (counts.tp + counts.fn)
                else:
                    spam = None
                ham = self.hits[name, "ham"] / (counts.fp + counts.tn)
                rules.append(
                    Rule(name, lost, spam, ham, None if spam is None else spam / (spam + ham))
                )
        # By count alone, the list would open with rules that hit all mail and mean nothing.
        return sorted(
            rules, key=lambda r: (-(r.false_positives**2) / self.hits[r.rule, "ham"], r.rule)
        )


Counted = Mapping[str, Mapping[str, int]]  # by name: its messages, rescued and reported


@dataclass(frozen=True, kw_only=True)
class Filing:
    """`rescued` mail was flagged and lies outside junk. `reported` mail was not, and lies in it.

    `by_account`, `by_sender` and `by_rule` give the messages, rescued and reported of each. The
    last two hold only those with a mistake.
    """

    accounts: int
    messages: int
    rescued: int
    reported: int
    flagged: int
    by_account: Counted
    by_sender: Counted
    by_rule: Counted
