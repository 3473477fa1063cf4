"""Data classes for error analysis: misclassified messages, and the rules that hit them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fourfold.tally.tally import Counts

# Keys for the errors that every filter made, and for those that all made confidently.
BY_ALL, DOUBTFUL = "every_filter", "doubtful"


@dataclass(frozen=True)
class Mistake:
    """A misclassified message. `place` is its file, or its line in a file."""

    id: str
    truth: str
    score: float | None
    subject: str | None
    place: str | None
    verdict: str | None = None


@dataclass(frozen=True)
class Rule:
    """A rule's hit rates. `s_o` is SpamAssassin's S/O: spam_hit / (spam_hit + ham_hit)."""

    rule: str
    false_positives: int
    spam_hit: float | None
    ham_hit: float
    s_o: float | None


@dataclass(frozen=True)
class Effect:
    """The effect of rescoring rules: changed verdicts by kind, and each rule's hit count."""

    changes: Mapping[str, float]
    hits: Mapping[str, float]

    def __add__(self, other: "Effect") -> "Effect":
        return Effect(
            {kind: count + other.changes[kind] for kind, count in self.changes.items()},
            {rule: count + other.hits[rule] for rule, count in self.hits.items()},
        )


@dataclass(frozen=True)
class ErrorAnalysis:
    """The details that require reading individual rows, rather than a tally."""

    mistakes: Mapping[str, Sequence[Mistake]] = field(default_factory=dict)
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)  # by rule, and spam, ham or fp
    effect: Effect | None = None

    def merged(self, other: "ErrorAnalysis", most: int, sign: int) -> "ErrorAnalysis":
        """Combine two analyses, keeping up to `most` of the most confident errors of each kind."""

        def sort_key(kind: str, mistake: Mistake) -> tuple[bool, float]:
            direction = {"fp": -sign, "fn": sign}.get(kind, 0)
            return bool(direction) and mistake.score is None, (mistake.score or 0) * direction

        mistakes = {
            kind: sorted(
                [*self.mistakes.get(kind, ()), *other.mistakes.get(kind, ())],
                key=lambda m: sort_key(kind, m),
            )[:most]
            for kind in {**self.mistakes, **other.mistakes}
        }
        effect = self.effect and other.effect and self.effect + other.effect
        return ErrorAnalysis(mistakes, self.hits + other.hits, effect)

    def rules(self, counts: Counts | None) -> list[Rule]:
        """Return the rules that hit a false positive, those most specific to them first."""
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
        # Rank by count times rate, or uninformative rules that hit all mail would come first.
        return sorted(
            rules, key=lambda r: (-(r.false_positives**2) / self.hits[r.rule, "ham"], r.rule)
        )
