"""Paired significance tests between filters that were evaluated on the same rows."""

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
from fourfold.stats.engine.pairs import compare_paired
from fourfold.stats.engine.ranks import TprAtFpr
from fourfold.stats.engine.samples import EncodedSamples, pair_samples
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.measure import Measure
from fourfold.stats.measures.scores import DELONG
from fourfold.stats.paired import PairedCounts, RankedRows
from fourfold.tally.rows import Ints, Mask, Rows, to_python_number
from fourfold.tally.tally import Tally

_EQUAL_FPRS = ("sensitivity@0.01", "sensitivity@0.001")
_MAX_CACHED_PAIRINGS = 4  # One pair of filters needs at most four worst cases.
_MAX_CACHED_ROWS = 10**7  # Each cached statistic holds a few numbers for every row.
_ONE_OF_EACH = BinaryConfusion(*np.eye(4))


@dataclass(frozen=True)
class PairedResults:
    """Several filters' results, with their rows aligned so that differences can be tested."""

    rows: Mapping[str, Rows]
    results: Mapping[str, ClassifierResult]
    allow_unscanned: bool = False  # true if the user set a separate limit on unscanned mail

    def __getstate__(self) -> dict[str, Any]:
        """Return only the fields, because the caches hold functions that cannot be pickled."""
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
        """The number of labelled messages that each row represents."""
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
                ranked_rows = RankedRows.from_scores(result.ranking, score * self.settings.sign)
                # An unlabelled row's score is in no ranking, and its count is 0.
                ranked[name] = RankedRows(ranked_rows.ranking, ranked_rows.step * (self.counts > 0))
        return ranked

    def dropped(self) -> tuple[Mask, Mask]:
        """Return masks of the labelled rows whose verdict, and whose score, any filter drops."""
        by_verdict, by_score = np.zeros((2, len(self.counts)), bool)
        for outcomes in self._outcomes.values():
            by_verdict |= ~outcomes.kept
        for rows in self.rows.values():
            if rows.score is not None and self.settings.unscanned_as == "drop":
                by_score |= np.isnan(rows.score)
        return by_verdict & (self.counts > 0), by_score & (self.counts > 0)

    @cached_property
    def _has_all_verdicts(self) -> Mask:
        """A mask of the labelled rows that have a verdict from every filter."""
        return np.asarray((self.counts > 0) & ~self.dropped()[0])

    @cached_property
    def _cases(self) -> dict[str, EncodedSamples]:
        """The filters' samples on one frame, so that their influence values can be subtracted."""
        names = sorted(self.results)
        cases, _ = encode_samples(
            [(self.results[name].resolver, self.rows[name]) for name in names]
        )
        drawn = [
            self.results[name].annotate_samples(samples)
            for name, samples in zip(names, cases, strict=True)
        ]
        return dict(zip(names, pair_samples(drawn), strict=True))

    @cached_property
    def _statistics(self) -> dict[tuple[str, str], Statistic | TprAtFpr]:
        return {}

    def _statistic(self, name: str, measure: Measure) -> Statistic | TprAtFpr:
        key = (name, measure.key)
        if key not in self._statistics:
            if len(self._statistics) * len(self._cases[name].truth) > _MAX_CACHED_ROWS:
                self._statistics.clear()
            self._statistics[key] = self.results[name].evaluator.make_statistic(
                measure, self._cases[name]
            )
        return self._statistics[key]

    def primary_metrics(self, a: str, b: str) -> tuple[str, ...]:
        """Return the primary metrics, on which claims about these two filters are based."""
        if a in self._flagged and b in self._flagged:
            return "sensitivity", "fpr"
        if a in self._wrong and b in self._wrong:
            return ("accuracy",)
        if a in self._scored and b in self._scored:
            return ("auc",)
        return ()

    def list_tested(self, a: str, b: str) -> list[str]:
        """Return the keys of the primary, secondary and requested metrics."""
        keys = list(self.primary_metrics(a, b))
        if "fpr" in keys:
            keys.append("ppv")
        if a in self._scored and b in self._scored:
            keys += ["auc", *_EQUAL_FPRS]
        elif all(self.results[name].has_class_scores for name in (a, b)):
            keys.append("macro_auc")
        if self.first.classes.several:
            keys += ["micro_f1", "macro_f1"]
        wanted = [*keys, *self.settings.measure] if keys else []
        return list(dict.fromkeys(registry.find_measure(key).key for key in wanted))

    @cached_property
    def with_missing_data(self) -> set[str]:
        """The filters that could benefit from missing predictions or labels."""
        return {name for name, result in self.results.items() if has_gaps(result)}

    def _missing_mask(self, name: str, *, scores: bool) -> Mask:
        return (lacks_score if scores else lacks_verdict)(self.results[name], self.rows[name])

    def with_rows(self, rows: Mapping[str, Rows], level: float | None = None) -> "PairedResults":
        """Return some of the filters evaluated on other rows, with the same settings."""
        results = {}
        for name, filter_rows in rows.items():
            result = allow_all_class_labels(
                self.results[name], allow_unscanned=self.allow_unscanned
            )
            settings = replace(result.settings, level=level or result.settings.level)
            labels = {
                role: column for role, column in filter_rows.labels.items() if role != "group"
            }
            tally = Tally.from_rows(replace(filter_rows, labels=labels))
            results[name] = replace(
                result,
                tally=tally,
                settings=settings,
                labelling=result.labelling.for_other_verdicts(),
            )
        return PairedResults(rows, results)

    def pair_at_worst(self, name: str, rival: str, measure: Measure) -> "PairedResults | None":
        """Return the worst case for `name`, in which its missing data counts as errors.

        Only the messages that `rival` answered are kept. Return None if there are none.
        """
        key = name, rival, bool(measure.scores)
        if key not in self._adverse:
            if len(self._adverse) >= _MAX_CACHED_PAIRINGS:
                self._adverse.clear()
            self._adverse[key] = self._make_worst_case(*key)
        return self._adverse[key]

    @cached_property
    def _adverse(self) -> dict[tuple[str, str, bool], "PairedResults | None"]:
        return {}

    def _with_adverse_truths(self, name: str, rival: str) -> dict[str, Rows]:
        """Return both filters' rows, with any biased missing labels contradicting `name`."""
        truth = impute_adverse_truths(self.results[name], self.rows[name])
        return {
            side: replace(self.rows[side], labels={**self.rows[side].labels, "truth": truth})
            for side in (name, rival)
        }

    def _make_worst_case(self, name: str, rival: str, scores: bool) -> "PairedResults | None":
        kept = ~self._missing_mask(rival, scores=scores)
        if self.allow_unscanned:
            kept &= ~self._missing_mask(name, scores=scores)
        if not self.counts @ kept:
            return None
        rows = self._with_adverse_truths(name, rival)
        rows[name] = impute_adverse_answers(allow_all_class_labels(self.results[name]), rows[name])
        return self.with_rows({side: side_rows.take(kept) for side, side_rows in rows.items()})

    def pair_on_answered(self, a: str, b: str, measure: Measure) -> "PairedResults | None":
        """Return two filters on the messages that both answered, or None if there are none."""
        ours, theirs = (self._missing_mask(name, scores=bool(measure.scores)) for name in (a, b))
        kept = ~(ours | theirs)
        if not self.counts @ kept:
            return None
        return self.with_rows({name: self.rows[name].take(kept) for name in (a, b)})

    def pair_with_gaps_as_errors(self, name: str, rival: str) -> "PairedResults":
        """Return two filters on all messages, with the missing answers of both as errors."""
        return self.with_rows(
            {
                side: impute_adverse_answers(allow_all_class_labels(self.results[side]), rows)
                for side, rows in self._with_adverse_truths(name, rival).items()
            }
        )

    def test(self, a: str, b: str, measure: Measure) -> Difference:
        """Test the difference a - b, widened to cover the worst case of either's missing data."""
        observed = self.test_observed(a, b, measure)
        if not self.with_missing_data & {a, b} or observed.low is None or not measure.better:
            return observed
        adverse = (self.pair_at_worst(*sides, measure) for sides in ((a, b), (b, a)))
        tests = [
            pairing.test_observed(a, b, measure) if pairing else Difference() for pairing in adverse
        ]
        lowest, highest = tests if measure.better == "higher" else tests[::-1]
        return widen_test(observed, lowest, highest, measure.bounds[1] - measure.bounds[0])

    def test_observed(self, a: str, b: str, measure: Measure) -> Difference:
        """Test the difference a - b with no allowance for missing data.

        Independent, unweighted rows use a closed-form test where there is one. Everything else uses
        the engine. See "Pairs" in docs/methods.md.
        """
        ours, theirs = self._value(a, measure), self._value(b, measure)
        if ours is None or theirs is None or math.isnan(gap := ours - theirs):
            return Difference()
        if measure.scores and math.isinf(gap):
            return Difference(gap)
        if self.first.design is PLAIN and (closed := self._test_closed_form(a, b, measure)):
            return closed
        statistics = self._statistic(a, measure), self._statistic(b, measure)
        return compare_paired(*statistics, self.settings.level)

    @cached_property
    def _values(self) -> dict[tuple[str, str], float | None]:
        return {}

    def _value(self, name: str, measure: Measure) -> float | None:
        key = (name, measure.key)
        if key not in self._values:
            self._values[key] = self.results[name].evaluator.value(measure)
        return self._values[key]

    def _test_closed_form(self, a: str, b: str, measure: Measure) -> Difference | None:
        """Return McNemar's, DeLong's or the equal-FPR test, or None if none applies."""
        level = self.settings.level
        if not measure.scores:
            table = self.mcnemar_table(a, b, measure)
            return table and paired.mcnemar_test(table, level)
        if not (a in self._ranked and b in self._ranked):
            return None
        joint = self._ranked[a], self._ranked[b], self._is_spam, self.counts
        if measure.is_tpr_at_fpr:
            return paired.tpr_at_equal_fpr_test(*joint, measure.arguments[0], level)
        if measure.key == "auc" and self.settings.interval == DELONG:
            return paired.delong_test(*joint, level)
        return None

    def mcnemar_table(self, a: str, b: str, measure: Measure) -> PairedCounts | None:
        """Return a proportion's paired 2x2 table, or None if McNemar's test does not apply."""
        if not (measure.is_share and a in self._wrong and b in self._wrong):
            return None
        tp, fp, fn, tn = measure.ratio(_ONE_OF_EACH).bottom
        # McNemar's test needs both proportions to have the same denominator.
        if (tp, fp) != (fn, tn) or (self._flagged and self.first.evaluator.projects(measure)):
            return None
        ours, theirs = (self._row_ratio(name, measure) for name in (a, b))
        return PairedCounts.from_masks(
            ours.top, theirs.top, self.counts * (self._has_all_verdicts & (ours.bottom > 0))
        )

    def project_test(self, table: PairedCounts, times: float) -> Difference | None:
        """Return McNemar's test on a sample `times` as large, or None if it does not apply."""
        if self.first.design is not PLAIN:
            return None
        larger = PairedCounts(*(round(n * times) for n in table))
        return paired.mcnemar_test(larger, self.settings.level)

    def _row_ratio(self, name: str, measure: Measure) -> Ratio:
        """Return whether each row counts in the metric's numerator and in its denominator."""
        wrong, is_spam = self._wrong[name], self._is_spam
        return measure.ratio(
            BinaryConfusion(is_spam & ~wrong, ~is_spam & wrong, is_spam & wrong, ~is_spam & ~wrong)
        )

    def unscanned(self, a: str, b: str) -> PairedCounts:
        """Return the paired counts of labelled messages that each filter left without a verdict."""
        ours, theirs = (self._missing_mask(name, scores=False) for name in (a, b))
        return PairedCounts.from_masks(ours, theirs, self.counts)

    def mistakes(self) -> tuple[dict[str, dict[str, int]], dict[str, int]]:
        """Return the errors that each filter alone made, and those that all filters made."""
        if len(self._wrong) < 2:
            return {}, {}
        kinds = {"fp": ~self._is_spam, "fn": self._is_spam} if self._flagged else {}
        n_wrong = np.sum(list(self._wrong.values()), axis=0, dtype=np.uint8)

        mass = np.where(self._has_all_verdicts, self.rows[self.first.name].mass, 0)

        def count(rows: Mask) -> dict[str, int]:
            by_kind = {
                kind: to_python_number(np.sort(mass[rows & side]).sum())
                for kind, side in kinds.items()
            }
            return {"total": to_python_number(np.sort(mass[rows]).sum()), **by_kind}

        alone = {name: count(wrong & (n_wrong == 1)) for name, wrong in self._wrong.items()}
        return alone, count(n_wrong == len(self._wrong))
