"""A report or a comparison that was read back from its JSON.

The JSON holds figures and no rows. These classes stand in for the computed ones, and answer from
the saved figures. Only a plain confusion matrix is enough to compute anything anew.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from fourfold.analyses.compare.findings import Pair, Place, Recommendation, list_pair_tests
from fourfold.analyses.loaded.base import (
    NOT_SAVED,
    Json,
    LoadedEvaluator,
    LoadedFindings,
    no_rows_error,
    read_estimates,
    read_notes,
    restore_infinities,
)
from fourfold.analyses.measuring.agreement import Agreement
from fourfold.analyses.measuring.labelling import Labelling, NoLabels
from fourfold.analyses.measuring.lookups import ByLabel, OneClass
from fourfold.analyses.measuring.mistakes import Effect, ErrorAnalysis, Mistake, Rule
from fourfold.analyses.measuring.outcomes import Digest, Filing, Outcomes, Suspect
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.measuring.runs import RunVariation, Spread
from fourfold.analyses.report import ReportFindings
from fourfold.analyses.requirements import Check
from fourfold.errors import InputError
from fourfold.labels.classes import Classes
from fourfold.labels.resolver import ResolvedCounts
from fourfold.options.settings import OPTIONS, Settings
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats import registry
from fourfold.stats.confusion import ConfusionMatrix
from fourfold.stats.differences import Difference
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import GroupKey, Rows
from fourfold.tally.tally import Counts, Tally


def _read_settings(saved: Json) -> Settings:
    values: dict[str, Any] = {}
    for name in saved.keys() & OPTIONS.keys():
        values[name] = tuple(saved[name]) if isinstance(saved[name], list) else saved[name]
    return Settings(**values)


@dataclass(frozen=True, eq=False)
class _LoadedLabelling(Labelling):
    """The JSON says how many answers were `missing`, but not in which class."""

    missing: int = 0
    is_at_worst: bool = False

    @property
    def unanswered(self) -> int:
        return self.missing

    def at_worst(self, *, allow_unscanned: bool) -> Labelling:
        return replace(self, is_at_worst=True)

    def check_addable(self) -> None:
        raise no_rows_error()


@dataclass(frozen=True, eq=False)
class LoadedResult(ClassifierResult):
    """One filter's `entry` in the JSON."""

    entry: Json = field(default_factory=dict)
    unlabelled: int = 0

    @classmethod
    def read(cls, entry: Json, name: str, data: Json) -> "LoadedResult":
        names, positive = tuple(entry.get("classes", ())), entry.get("positive")
        index = names.index(positive) if positive in names else None
        unlabelled, missing = data.get("unlabelled", 0), entry.get("unscanned", 0)
        if any(note.code == "biased-labels" for note in read_notes(data)):
            missing += unlabelled
        labelling: Labelling = _LoadedLabelling(missing)
        digest = None
        if "filing" in entry:
            filing, outcomes = Filing(**entry["filing"]), entry.get("outcomes", {})
            saved = entry.get("digest", {})
            suspects = [Suspect(**each) for each in saved.get("suspects", ())]
            digest = Digest(outcomes=outcomes, filing=filing, **saved | {"suspects": suspects})
            if not {"counts", "estimated"} & entry.keys():
                labelling = NoLabels()
        return cls(
            Tally(Rows({})),
            _read_settings(data.get("settings", {})),
            Classes(names, {}, index, about_mail=positive == "spam"),
            name,
            labelling,
            details=ErrorAnalysis(
                effect=Effect(**entry["what_if"]) if "what_if" in entry else None
            ),
            digest=digest,
            entry=entry,
            unlabelled=unlabelled,
        )

    @property
    def _is_at_worst(self) -> bool:
        return isinstance(self.labelling, _LoadedLabelling) and self.labelling.is_at_worst

    @cached_property
    def resolved(self) -> ResolvedCounts:
        counts = Counts(**self.entry["counts"]) if self.entry.get("counts") else None
        if counts and self._is_at_worst:
            # They were counted as delivered, or not at all, and may be of either class.
            missing = self.labelling.unanswered or 0
            tn = counts.tn and max(counts.tn - missing, 0)
            counts = Counts(tp=counts.tp, fp=counts.fp + missing, fn=counts.fn + missing, tn=tn)
        return ResolvedCounts(
            counts=counts,
            confusion=None,
            ranking=None,
            labelled=sum(self.matrix.values()),
            unlabelled=self.unlabelled,
            unsure=self.entry.get("unsure", 0),
            unscanned=self.entry.get("unscanned", 0),
            unscored=0,
        )

    def _make_evaluator(self, saved: Json, counts: Counts | None = None) -> LoadedEvaluator:
        return LoadedEvaluator(
            counts=counts,
            level=self.settings.level,
            method=self.settings.interval,
            prevalence=self.settings.prevalence,
            words=self.words,
            saved=read_estimates(saved),
            saved_level=self.settings.level,
        )

    @cached_property
    def evaluator(self) -> MetricEvaluator:
        is_plain = not {"design", "estimated"} & self.entry.keys()
        saved = {} if self._is_at_worst else self.entry.get("measures", {})
        return self._make_evaluator(saved, self.counts if is_plain else None)

    @cached_property
    def outcomes_by_truth(self) -> Mapping[str | None, Outcomes]:
        return dict(self.entry.get("labelled_outcomes", {}))

    @property
    def outcomes(self) -> Outcomes:
        return dict(self.entry.get("outcomes", {}))

    @property
    def positive(self) -> str | None:
        return self.entry.get("positive")

    @cached_property
    def measures(self) -> dict[str, Estimate]:
        return read_estimates(self.entry.get("measures", {}))

    @cached_property
    def matrix(self) -> dict[tuple[str, str | None], int]:
        cells = self.entry.get("matrix", ())
        return {(cell["truth"], cell["verdict"]): cell["count"] for cell in cells}

    def _count_each_class(self) -> dict[str, Counts]:
        """Return the one-vs-rest counts by class. A multi-label result has no matrix, and none."""
        matrix = self.matrix
        if not matrix:
            return {}
        labels = [*self.entry.get("classes", ()), *chain.from_iterable(matrix)]
        names = tuple(label for label in dict.fromkeys(labels) if label is not None)
        index = {label: at for at, label in enumerate([*names, None])}
        confusion = ConfusionMatrix.from_codes(
            names,
            np.array([index[truth] for truth, _ in matrix]),
            np.array([index[verdict] for _, verdict in matrix]),
            np.array(list(matrix.values())),
        )
        return {name: confusion.one_vs_rest(index[name]) for name in names}

    @cached_property
    def by_class(self) -> Mapping[str, OneClass]:
        classes, counts_by_class = {}, self._count_each_class()
        for name, saved in self.entry.get("classes", {}).items():
            counts = cast(Counts, counts_by_class.get(name))
            measures = {} if self._is_at_worst else saved["measures"]
            classes[name] = OneClass(saved["support"], counts, self._make_evaluator(measures))
        return ByLabel(classes)

    @property
    def per_class(self) -> tuple[str, ...]:
        first: Json = next(iter(self.entry.get("classes", {}).values()), {})
        return tuple(first.get("measures", ()))

    @cached_property
    def groups(self) -> Mapping[str, ClassifierResult]:
        groups: dict[str, ClassifierResult] = {}
        for name, entry in self.entry.get("groups", {}).items():
            key = GroupKey.from_parts(entry["parts"]) if "parts" in entry else name
            groups[key] = replace(self.read(entry, self.name, {}), settings=self.settings)
        return ByLabel(groups)

    @cached_property
    def runs(self) -> RunVariation | None:
        saved = self.entry.get("runs")
        if not saved:
            return None
        spread = {key: Spread(**figures) for key, figures in saved["spread"].items()}
        flips = saved["flips"] and Estimate(**saved["flips"])
        return RunVariation(saved["replicates"], saved["folds"], spread, flips)

    @cached_property
    def agreement(self) -> Agreement | None:
        saved = dict(self.entry.get("agreement", {}))
        if not saved:
            return None
        for key in ("alpha", "between_annotators", "with_annotators", "difference"):
            kind = Difference if key == "difference" else Estimate
            saved[key] = saved[key] and kind(**saved[key])
        return Agreement(**saved)

    @cached_property
    def gaps(self) -> dict[str, Estimate]:
        return read_estimates(self.entry.get("gaps", {}))

    def gap(self, key: str) -> Estimate:
        return self.gaps.get(registry.find_measure(key).key, NOT_SAVED)

    @property
    def mistakes(self) -> Mapping[str, Sequence[Mistake]]:
        saved = self.entry.get("mistakes", {})
        return {kind: [Mistake(**mistake) for mistake in saved[kind]] for kind in saved}

    @property
    def rules(self) -> Sequence[Rule]:
        return [Rule(**rule) for rule in self.entry.get("rules", ())]

    @property
    def estimated(self) -> dict[str, Estimate]:
        return read_estimates(self.entry.get("estimated", {}))

    @property
    def per_volume(self) -> dict[str, Estimate]:
        return read_estimates(self.entry.get("per_volume", {}))

    @property
    def is_weighted(self) -> bool:
        return bool(self.entry.get("design", {}).get("weighted"))

    @property
    def ranking(self) -> Ranking:
        raise no_rows_error()


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedReport(LoadedFindings, ReportFindings):
    """A saved report. For a comparison, it has the members of `CompareFindings` too."""

    combined = None

    @classmethod
    def read(cls, data: Json) -> "LoadedReport":
        entries = data.get("filters", {ONLY_FILTER: data})
        return cls(
            filters={name: LoadedResult.read(entry, name, data) for name, entry in entries.items()},
            **cls.read_common_fields(data),
        )

    @property
    def baseline(self) -> str | None:
        return self.settings_used.get("baseline")

    @property
    def pairs(self) -> Sequence[Pair]:
        pairs = []
        for pair in self.saved.get("pairs", ()):
            tests = {
                key: Difference(**restore_infinities(test)) for key, test in pair["tests"].items()
            }
            pairs.append(Pair(pair["a"], pair["b"], tests))
        return pairs

    @property
    def ranking(self) -> Sequence[Place]:
        return [Place(**restore_infinities(place)) for place in self.saved.get("ranking", ())]

    @property
    def recommendation(self) -> Recommendation:
        return Recommendation(
            **self.saved.get("recommendation", {"filter": None, "basis": "undefined"})
        )

    def gate(self, name: str, *, allow_unscanned: bool) -> list[Check]:
        """Return the saved checks against the baseline. They cannot be made without the rows."""
        saved = (Check(**restore_infinities(each)) for each in self.saved.get("requirements", ()))
        checks = [check for check in saved if check.requirement == name]
        if not checks:
            cause = f"this comparison was saved without the requirement {name}"
            raise InputError(cause, "Compare the data again.")
        return checks

    def records(self) -> list[dict[str, object]]:
        if "pairs" in self.saved:
            return list_pair_tests(self.pairs)
        return ReportFindings.records(self)
