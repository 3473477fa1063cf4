"""The result of a comparison: the paired tests, the ranking and the recommendation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

from fourfold.analyses.compare import gate
from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.missing import count_unanswered, describe_missing
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings
from fourfold.analyses.requirements import Check
from fourfold.stats import registry
from fourfold.stats.differences import Difference
from fourfold.stats.measure import Measure

_OF_PROBABILITIES = ("ece", "brier")
Basis = Literal[
    # No filter is recommended.
    "blocked",
    "missing-answers",
    "undefined",
    "stops-nothing",
    # A filter is recommended.
    "only-candidate",
    "better",
    "cheaper",
    "ahead",
    "ahead-by-auc",
    "better-probabilities",
    "finite-loss",
    "rivals-gain-by-gaps",
    "rival-loses-by-gaps",
    "tied",
]


@dataclass(frozen=True)
class Recommendation:
    """The recommended `filter`, or None, and the `basis` for that.

    `rivals` are the filters that the basis refers to. "better", "ahead", "ahead-by-auc" and
    "better-probabilities" rest on a significance test. With "tied", the filter is merely the best
    on this sample.
    """

    filter: str | None
    basis: Basis
    rivals: Sequence[str] = ()


@dataclass(frozen=True)
class Pair:
    """Two filters, and the test of their difference on each metric."""

    a: str
    b: str
    tests: Mapping[str, Difference]

    def to_json_entry(self) -> dict[str, Any]:
        tests = {key: test.to_dict() for key, test in self.tests.items()}
        return {"a": self.a, "b": self.b, "tests": tests}


@dataclass(frozen=True)
class Place:
    """A filter's rank, and the filters from which it does not differ significantly."""

    filter: str
    rank: int
    value: float | None
    tied_with: Sequence[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class CompareFindings(ReportFindings):
    """A report on several filters, with paired tests, a ranking and a recommendation."""

    pairs: Sequence[Pair]
    ranking: Sequence[Place]
    primary_metrics: Mapping[tuple[str, str], Sequence[str]]  # each pair's primary metrics
    rank_by: Measure
    is_rule_given: bool  # whether the user chose `rank_by`
    baseline: str | None
    pairing: PairedResults
    margins: Mapping[str, float]  # only those that the user gave
    wrong_alone: Mapping[str, Mapping[str, int]]
    wrong_by_all: Mapping[str, int]
    combined: Combined | None = None
    recommendation: Recommendation = Recommendation(None, "undefined")

    @property
    def alpha(self) -> float:
        """The family-wise error rate allowed for claims about pairs of filters."""
        return significance_level(self.results[0])

    def gate(self, name: str, *, allow_unscanned: bool) -> list[Check]:
        """Return a gate's checks against the baseline, even if none was required."""
        pairing = self.pairing
        if allow_unscanned and not pairing.allow_unscanned:
            pairing = replace(pairing, allow_unscanned=True)
        return gate.CHECKS[name](pairing, self.baseline, self.margins)

    @cached_property
    def missing_data_reason(self) -> str | None:
        """A description of the missing data, if the top filter may lead only because of it."""
        leader, measure = self.ranking[0].filter, self.rank_by
        for place in self.ranking[1:]:
            rival = place.filter
            if place.value is None or not self.pairing.with_missing_data & {leader, rival}:
                continue
            adverse = self.pairing.pair_at_worst(leader, rival, measure)
            if adverse is None:
                continue
            test = adverse.test_observed(leader, rival, measure)
            is_behind = is_ahead(-(test.difference or 0), measure)
            is_significant = test.p is not None and test.p <= self.alpha
            if is_behind and (is_significant or rival in self.ahead_ignoring_missing):
                return describe_missing(self.filters[name] for name in (leader, rival))
        return None

    @cached_property
    def ahead_ignoring_missing(self) -> list[str]:
        """The filters that beat the top-ranked one only if their missing data is ignored."""
        if not self.pairing.with_missing_data:
            return []
        leader, *rest = self.ranked
        best = leader.value(self.rank_by.key)
        values = {result.name: result.value(self.rank_by.key) for result in rest}
        return [
            name
            for name, value in values.items()
            if value is not None and best is not None and is_ahead(value - best, self.rank_by)
        ]

    @cached_property
    def behind_due_to_missing(self) -> list[str]:
        """The filters that trail the leader significantly only when missing predictions count."""
        leader, gaps = self.ranking[0].filter, self.pairing.with_missing_data
        rivals = (p.filter for p in self.ranking if p.filter in gaps and leader not in gaps)
        return [rival for rival in rivals if self._is_behind_as_counted(leader, rival)]

    def _is_behind_as_counted(self, leader: str, rival: str) -> bool:
        pair = self.pair(leader, rival)
        if pair is None or any(self.winners_by_measure(pair).values()):
            return False
        return (
            self._find_sole_leader(self.pairing, leader, rival, self._list_primary_measures(pair))
            == leader
        )

    def _list_primary_measures(self, pair: Pair) -> list[Measure]:
        return list(map(registry.find_measure, self.primary_metrics[pair.a, pair.b]))

    def _find_sole_leader(
        self, pairing: PairedResults, a: str, b: str, measures: Sequence[Measure]
    ) -> str | None:
        """Return the filter that wins every significant test, after Bonferroni's correction."""
        alpha = self.alpha / (len(measures) * len(self.pairs))
        leaders = set()
        for measure in measures:
            test = pairing.test_observed(a, b, measure)
            if test.p is not None and test.p <= alpha:
                leaders.add(a if is_ahead(test.difference or 0, measure) else b)
        return leaders.pop() if len(leaders) == 1 else None

    def find_lead_where_answered(self, pair: Pair) -> str | None:
        """Return the filter that is significantly ahead only where both answered, or None."""
        has_gaps = any(count_unanswered(self.filters[name]) for name in (pair.a, pair.b))
        if not has_gaps or self.winners(pair.a, pair.b):
            return None
        measures = self._list_primary_measures(pair)
        answered = self.pairing.pair_on_answered(pair.a, pair.b, measures[0])
        if answered is None:
            return None
        return self._find_sole_leader(answered, pair.a, pair.b, measures)

    @cached_property
    def missing_class(self) -> str | None:
        """The reason why sensitivity or the false positive rate is undefined, or None."""
        rates = (r[key] for r in self.results if r.counts for key in ("sensitivity", "fpr"))
        return next(filter(None, (rate.undefined_because for rate in rates)), None)

    @property
    def goes_by_cost(self) -> bool:
        """Whether the ranking weighs false positives against false negatives."""
        return bool(not self.is_rule_given and self.ranked[0].counts and not self.missing_class)

    def find_better_probabilities(self, one: str, other: str) -> tuple[str, str] | None:
        """Return whose probabilities are significantly better, and the key that shows it."""
        if any(self.filters[name].miscalibration is None for name in (one, other)):
            return None
        for key in _OF_PROBABILITIES:
            test = self.pairing.test(one, other, registry.find_measure(key))
            if test.p is not None and test.p <= self.alpha / len(_OF_PROBABILITIES):
                return one if (test.difference or 0) < 0 else other, key
        return None

    def winners(self, one: str, other: str) -> set[str]:
        """Return which of two filters are significantly better on some primary metric."""
        pair = self.pair(one, other)
        if not pair:
            return set()
        return set(filter(None, self.winners_by_measure(pair).values()))

    def winners_by_measure(self, pair: Pair) -> dict[str, str | None]:
        """Return, for each primary metric, the significantly better filter or None."""
        gains: dict[str, str | None] = dict.fromkeys(self.primary_metrics[pair.a, pair.b])
        for key in gains:
            test = pair.tests[key]
            if test.is_significant(self.alpha) and test.difference:
                is_a_ahead = is_ahead(test.difference, registry.find_measure(key))
                gains[key] = pair.a if is_a_ahead else pair.b
        return gains

    def pair(self, one: str, other: str) -> Pair | None:
        """Return the tests of two filters, or None if each was tested only against a baseline."""
        return self._pairs_by_names.get(frozenset((one, other)))

    @cached_property
    def _pairs_by_names(self) -> dict[frozenset[str], Pair]:
        return {frozenset((pair.a, pair.b)): pair for pair in self.pairs}

    def is_better(self, one: str, other: str) -> bool:
        """Return whether `one` is significantly better on every primary metric, other than AUC."""
        pair = self.pair(one, other)
        gains = self.winners_by_measure(pair) if pair else {}
        return set(gains.values()) == {one} and "auc" not in gains

    @cached_property
    def ranked(self) -> list[ClassifierResult]:
        return [self.filters[place.filter] for place in self.ranking]

    def to_json_fields(self) -> dict[str, Any]:
        return super().to_json_fields() | {
            "pairs": [pair.to_json_entry() for pair in self.pairs],
            "ranking": [asdict(place) for place in self.ranking],
            "recommendation": asdict(self.recommendation),
            "wrong": {"alone": self.wrong_alone, "all": self.wrong_by_all},
            **({"combined": asdict(self.combined)} if self.combined else {}),
        }

    def records(self) -> list[dict[str, object]]:
        return list_pair_tests(self.pairs)


def list_pair_tests(pairs: Iterable[Pair]) -> list[dict[str, object]]:
    """Return one table row per test."""
    return [
        {"a": pair.a, "b": pair.b, "measure": key, **test.to_dict()}
        for pair in pairs
        for key, test in pair.tests.items()
    ]


def is_ahead(difference: float, measure: Measure) -> bool:
    """Return whether a difference (a minus b) in this metric favours a."""
    if measure.better == "higher":
        return difference > 0
    return difference < 0


def significance_level(first: ClassifierResult) -> float:
    """Return the significance level for pairs, which is halved if groups are also tested."""
    return (1 - first.settings.level) / (2 if first.groups else 1)
