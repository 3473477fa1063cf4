"""Data classes for error analysis: misclassified messages, and the rules that hit them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller

from fourfold.tally.tally import Counts

# Keys for the errors that every filter made, and for those that all made confidently.
BY_ALL, DOUBTFUL = "every_filter", "doubtful"


@dataclass(frozen=True)
class Mistake:
    """A misclassified message. `place` is its file, or its line in a file.

    With a score for each class, `score` is the verdict's less the truth's. `dissent` is the share
    of the annotators who side with the verdict, and `runs` how many runs made the mistake.
    """

    id: str
    truth: str
    score: float | None
    subject: str | None
    place: str | None
    verdict: str | None = None
    dissent: float | None = None
    runs: int | None = None

    def rank(self, kind: str, sign: int) -> tuple[float, int, bool, float]:
        """Return a sort key that puts first the mistakes whose truth is likeliest to be wrong."""
        direction = {"fp": -sign, "fn": sign}.get(kind, -1)
        by_score = self.score is None, (self.score or 0) * direction
        return -(self.dissent or 0), -(self.runs or 0), *by_score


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
        mistakes = {
            kind: sorted(
                [*self.mistakes.get(kind, ()), *other.mistakes.get(kind, ())],
                key=methodcaller("rank", kind, sign),
            )[:most]
            for kind in {**self.mistakes, **other.mistakes}
        }
        effect = self.effect and other.effect and self.effect + other.effect
        return ErrorAnalysis(mistakes, self.hits + other.hits, effect)

    def by_item(self, most: int, sign: int) -> "ErrorAnalysis":
        """List each item once, with the number of runs that got it wrong."""
        mistakes = {}
        for kind, listed in self.mistakes.items():
            runs = Counter(mistake.id for mistake in listed)
            firsts = {mistake.id: mistake for mistake in reversed(listed)}
            mistakes[kind] = [replace(firsts[key], runs=count) for key, count in runs.items()]
        return replace(self, mistakes=mistakes).merged(ErrorAnalysis(), most, sign)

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
