"""Several filters' joint rows, from which the paired tests are made."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.analyses.measuring.missing import (
    allow_all_class_labels,
    has_gaps,
    impute_adverse_answers,
    impute_adverse_truths,
    lacks_score,
    lacks_verdict,
)
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.classes import UNLABELLED
from fourfold.labels.resolver import RowOutcomes
from fourfold.labels.sampling import encode_samples
from fourfold.options.settings import Settings
from fourfold.stats import paired, registry
from fourfold.stats.cells import BinaryConfusion, Ratio
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.differences import Difference, widen_test
from fourfold.stats.engine.cases import EncodedSamples, align_samples
from fourfold.stats.measure import Measure
from fourfold.stats.measures.scores import DELONG
from fourfold.stats.paired import PairedCounts, RankedRows
from fourfold.tally.rows import Ints, Mask, Rows, to_python_number
from fourfold.tally.tally import Tally

_EQUAL_FPRS = ("sensitivity@0.01", "sensitivity@0.001")
_MOST_KEPT = 4  # adverse pairings, which is all that one pair needs
_ONE_OF_EACH = BinaryConfusion(*np.eye(4))


@dataclass(frozen=True)
class PairedResults:
    rows: Mapping[str, Rows]
    results: Mapping[str, ClassifierResult]
    allow_unscanned: bool = False  # where the user has set a limit on it

    def __getstate__(self) -> dict[str, Any]:
        """What is cached holds functions, which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def first(self) -> ClassifierResult:
        return next(iter(self.results.values()))

    @property
    def settings(self) -> Settings:
        return self.first.settings

    @cached_property
    def _truth(self) -> Ints:
        return self.first.resolver.truth(self.rows[self.first.name])

    @cached_property
    def counts(self) -> Ints:
        """How many labelled messages each row stands for."""
        return np.where(self._truth == UNLABELLED, 0, self.rows[self.first.name].copies)

    @cached_property
    def _is_spam(self) -> Mask:
        return np.asarray(self._truth == self.first.classes.positive)

    @cached_property
    def _outcomes(self) -> dict[str, RowOutcomes]:
        return {
            name: result.resolver.outcomes(self.rows[name])
            for name, result in self.results.items()
            if result.resolved.confusion
        }

    @cached_property
    def _flagged(self) -> dict[str, Mask]:
        positive = {name: self.results[name].classes.positive for name in self._outcomes}
        return {
            name: self._outcomes[name].verdict == p for name, p in positive.items() if p is not None
        }

    @cached_property
    def _wrong(self) -> dict[str, Mask]:
        by_flag = {name: flagged != self._is_spam for name, flagged in self._flagged.items()}
        return by_flag or {name: o.truth != o.verdict for name, o in self._outcomes.items()}

    @cached_property
    def _scored(self) -> set[str]:
        return {
            name
            for name in self.results
            if self._value(name, registry.find_measure("auc")) is not None
        }

    @cached_property
    def _ranked(self) -> dict[str, RankedRows]:
        ranked = {}
        for name, result in self.results.items():
            score = self.rows[name].score
            if score is not None and name in self._scored:
                each = RankedRows.of(result.ranking, score * self.settings.sign)
                # An unlabelled row's score is in no ranking, and its count is 0.
                ranked[name] = RankedRows(each.ranking, each.step * (self.counts > 0))
        return ranked

    def dropped(self) -> tuple[Mask, Mask]:
        """The labelled rows whose verdict is dropped for any filter, and those whose score is."""
        by_verdict, by_score = np.zeros((2, len(self.counts)), bool)
        for outcomes in self._outcomes.values():
            by_verdict |= ~outcomes.kept
        for rows in self.rows.values():
            if rows.score is not None and self.settings.unscanned_as == "drop":
                by_score |= np.isnan(rows.score)
        return by_verdict & (self.counts > 0), by_score & (self.counts > 0)

    @cached_property
    def _judged(self) -> Mask:
        """The rows that have a verdict from every filter."""
        return np.asarray((self.counts > 0) & ~self.dropped()[0])

    @cached_property
    def _cases(self) -> dict[str, EncodedSamples]:
        """All on one frame, so that their draws share the multipliers."""
        names = sorted(self.results)
        cases, _ = encode_samples(
            [(self.results[name].resolver, self.rows[name]) for name in names]
        )
        drawn = [self.results[name].as_drawn(each) for name, each in zip(names, cases, strict=True)]
        return dict(zip(names, align_samples(drawn), strict=True))

    @cached_property
    def _statistics(self) -> dict[tuple[str, str], Any]:
        return {}

    def _statistic(self, name: str, measure: Measure) -> Any:
        key = (name, measure.key)
        if key not in self._statistics:
            self._statistics[key] = self.results[name].evaluator.on_cases(
                measure, self._cases[name]
            )
        return self._statistics[key]

    def deciding(self, a: str, b: str) -> tuple[str, ...]:
        """The measures on which a sentence about two filters rests."""
        if a in self._flagged and b in self._flagged:
            return "sensitivity", "fpr"
        if a in self._wrong and b in self._wrong:
            return ("accuracy",)
        if a in self._scored and b in self._scored:
            return ("auc",)
        return ()

    def tests(self, a: str, b: str) -> dict[str, Difference]:
        keys = list(self.deciding(a, b))
        if "fpr" in keys:
            keys.append("ppv")
        if a in self._scored and b in self._scored:
            keys += ["auc", *_EQUAL_FPRS]
        elif all(self.results[name].has_class_scores for name in (a, b)):
            keys.append("macro_auc")
        if self.first.classes.several:
            keys += ["micro_f1", "macro_f1"]
        measures = map(
            registry.find_measure, dict.fromkeys([*keys, *self.settings.measure]) if keys else ()
        )
        return {measure.key: self.test(a, b, measure) for measure in measures}

    @cached_property
    def with_gaps(self) -> set[str]:
        """The filters that could gain by an answer or a truth that is missing."""
        return {name for name, result in self.results.items() if has_gaps(result)}

    def _lacking(self, name: str, *, scores: bool) -> Mask:
        return (lacks_score if scores else lacks_verdict)(self.results[name], self.rows[name])

    def of_rows(self, rows: Mapping[str, Rows], level: float | None = None) -> "PairedResults":
        """Some of the filters on other rows, judged as these are."""
        results = {}
        for name, own in rows.items():
            result = allow_all_class_labels(
                self.results[name], allow_unscanned=self.allow_unscanned
            )
            settings = replace(result.settings, level=level or result.settings.level)
            labels = {role: column for role, column in own.labels.items() if role != "group"}
            tally = Tally.of(replace(own, labels=labels))
            results[name] = replace(
                result,
                tally=tally,
                settings=settings,
                labelling=result.labelling.for_other_verdicts(),
            )
        return PairedResults(rows, results)

    def against(self, name: str, rival: str, measure: Measure) -> "PairedResults | None":
        """The two on the messages that the rival answered, with all that `name` lacks as errors.

        None means that the rival answered none.
        """
        key = name, rival, bool(measure.scores)
        if key not in self._adverse:
            if len(self._adverse) >= _MOST_KEPT:
                self._adverse.clear()
            self._adverse[key] = self._against(*key)
        return self._adverse[key]

    @cached_property
    def _adverse(self) -> dict[tuple[str, str, bool], "PairedResults | None"]:
        return {}

    def _against(self, name: str, rival: str, scores: bool) -> "PairedResults | None":
        kept = ~self._lacking(rival, scores=scores)
        if self.allow_unscanned:
            kept &= ~self._lacking(name, scores=scores)
        if not self.counts @ kept:
            return None
        truth = impute_adverse_truths(self.results[name], self.rows[name])
        rows = {
            each: replace(self.rows[each], labels={**self.rows[each].labels, "truth": truth})
            for each in (name, rival)
        }
        rows[name] = impute_adverse_answers(allow_all_class_labels(self.results[name]), rows[name])
        return self.of_rows({each: own.take(kept) for each, own in rows.items()})

    def test(self, a: str, b: str, measure: Measure) -> Difference:
        """Test the difference, with limits and a p-value that hold whatever is missing."""
        counted = self.test_as_counted(a, b, measure)
        if not self.with_gaps & {a, b} or counted.low is None or not measure.better:
            return counted
        adverse = (self.against(*sides, measure) for sides in ((a, b), (b, a)))
        tests = [each.test_as_counted(a, b, measure) if each else Difference() for each in adverse]
        lowest, highest = tests if measure.better == "higher" else tests[::-1]
        return widen_test(counted, lowest, highest, measure.bounds[1] - measure.bounds[0])

    def test_as_counted(self, a: str, b: str, measure: Measure) -> Difference:
        values = [self._value(name, measure) for name in (a, b)]
        if values[0] is None or values[1] is None or math.isnan(gap := values[0] - values[1]):
            return Difference()
        if measure.no_interval or (measure.scores and math.isinf(gap)):
            return Difference(gap)
        if self.first.design is PLAIN and (closed := self._closed_form(a, b, measure)):
            return closed
        found: Difference = self._statistic(a, measure).less(
            self._statistic(b, measure), self.settings.level
        )
        span = measure.bounds[1] - measure.bounds[0]
        if found.low is None or found.high is None:
            return found
        return replace(found, low=max(found.low, -span), high=min(found.high, span))

    @cached_property
    def _values(self) -> dict[tuple[str, str], float | None]:
        return {}

    def _value(self, name: str, measure: Measure) -> float | None:
        key = (name, measure.key)
        if key not in self._values:
            self._values[key] = self.results[name].evaluator.value(measure)
        return self._values[key]

    def _closed_form(self, a: str, b: str, measure: Measure) -> Difference | None:
        level = self.settings.level
        if measure.scores and not (a in self._ranked and b in self._ranked):
            return None
        if measure.scores:
            is_catch = not (measure.scores.curve or measure.scores.loss)
            if not (is_catch or (measure.key == "auc" and self.settings.interval == DELONG)):
                return None
            joint = self._ranked[a], self._ranked[b], self._is_spam, self.counts
            if is_catch:
                return paired.tpr_at_equal_fpr_test(*joint, measure.arguments[0], level)
            return paired.delong_test(*joint, level)
        agreement = self._agreement(a, b, measure)
        return agreement and paired.mcnemar_test(agreement, level)

    def _agreement(self, a: str, b: str, measure: Measure) -> PairedCounts | None:
        if not (measure.is_share and a in self._wrong and b in self._wrong):
            return None
        tp, fp, fn, tn = measure.ratio(_ONE_OF_EACH).bottom
        # McNemar's test needs both to be shares of the same messages.
        if (tp, fp) != (fn, tn) or (self._flagged and self.first.evaluator.projects(measure)):
            return None
        ours, theirs = (self._share(name, measure) for name in (a, b))
        return PairedCounts.of(
            ours.top, theirs.top, self.counts * (self._judged & (ours.bottom > 0))
        )

    def on_more_mail(self, a: str, b: str, measure: Measure, times: float) -> Difference | None:
        """The test on so many times as much mail like this, where it has a closed form."""
        key = (a, b, measure.key)
        if key not in self._agreements:
            if self.first.design is PLAIN:
                self._agreements[key] = self._agreement(a, b, measure)
            else:
                self._agreements[key] = None
        table = self._agreements[key]
        if not table:
            return None
        return paired.mcnemar_test(
            PairedCounts(*(round(n * times) for n in table)), self.settings.level
        )

    @cached_property
    def _agreements(self) -> dict[tuple[str, str, str], PairedCounts | None]:
        return {}

    def _share(self, name: str, measure: Measure) -> Ratio:
        """For each row, whether it counts above the line and below it."""
        wrong, is_spam = self._wrong[name], self._is_spam
        return measure.ratio(
            BinaryConfusion(is_spam & ~wrong, ~is_spam & wrong, is_spam & wrong, ~is_spam & ~wrong)
        )

    def unscanned(self, a: str, b: str) -> PairedCounts:
        """How many labelled messages each of the two left without an answer."""
        ours, theirs = (self._lacking(name, scores=False) for name in (a, b))
        return PairedCounts.of(ours, theirs, self.counts)

    def mistakes(self) -> tuple[dict[str, dict[str, int]], dict[str, int]]:
        """How many messages each filter alone got wrong, and how many all of them did."""
        if len(self._wrong) < 2:
            return {}, {}
        kinds = {"fp": ~self._is_spam, "fn": self._is_spam} if self._flagged else {}
        how_many = np.sum(list(self._wrong.values()), axis=0, dtype=np.uint8)

        mass = np.where(self._judged, self.rows[self.first.name].mass, 0)

        def counted(rows: Mask) -> dict[str, int]:
            by_kind = {
                kind: to_python_number(np.sort(mass[rows & side]).sum())
                for kind, side in kinds.items()
            }
            return {"total": to_python_number(np.sort(mass[rows]).sum()), **by_kind}

        alone = {name: counted(wrong & (how_many == 1)) for name, wrong in self._wrong.items()}
        return alone, counted(how_many == len(self._wrong))
