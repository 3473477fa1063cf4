"""The evaluation of one classifier."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from fourfold.analyses.measuring.agreement import Agreement, measure_agreement
from fourfold.analyses.measuring.group_order import sort_groups
from fourfold.analyses.measuring.labelling import Labelling
from fourfold.analyses.measuring.lookups import OF_CLASS_SCORES, PER_CLASS, ByLabel, OneClass
from fourfold.analyses.measuring.mistakes import ErrorAnalysis, Mistake, Rule
from fourfold.analyses.measuring.outcomes import Digest, Filing, Outcomes, count_outcomes
from fourfold.analyses.measuring.runs import (
    MOST_RUNS_APART,
    RunVariation,
    estimate_flips,
    measure_spread,
)
from fourfold.errors import InputError, Note, format_option, quote
from fourfold.labels import class_scores, label_sets, single_classes
from fourfold.labels.classes import Classes, is_number, resolve_labels
from fourfold.labels.resolver import LabelResolver, ResolvedCounts
from fourfold.labels.sampling import apply_weights, encode_named, encode_samples
from fourfold.labels.vocabulary import MISSING, OUTCOMES, fold_label, normalize_label
from fourfold.options import capabilities
from fourfold.options.capabilities import Capability
from fourfold.options.settings import Settings
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats import registry
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.derived import estimate_errors_per_volume, estimate_group_gap
from fourfold.stats.designs.design import PLAIN, SamplingDesign
from fourfold.stats.designs.sampled import SurveyDesign
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.estimate import UNREAD, Estimate, MetricEvaluator
from fourfold.stats.measure import Measure, TargetType
from fourfold.stats.measures.class_scores import calibration_statistic
from fourfold.stats.measures.scores import DELONG, summarise_calibration
from fourfold.stats.ranking import Ranking
from fourfold.stats.words import Terminology
from fourfold.tally.rows import RUN_ROLES, GroupKey, Ints, Rows, to_python_number
from fourfold.tally.tally import Counts, Tally

_MAX_SMALL_GROUP = 50  # messages

_CELLS_AT_ONCE = 200_000  # classes times groups


@dataclass(frozen=True, eq=False)
class ClassifierResult:
    """One classifier's tally and settings, from which every metric is computed on demand.

    Index it with a metric's key for an `Estimate`, or call `value` for the point estimate alone.
    """

    tally: Tally
    settings: Settings
    classes: Classes
    name: str = ONLY_FILTER
    labelling: Labelling = field(default_factory=Labelling)
    parent: "ClassifierResult | None" = None  # the overall result, if this is one group
    breakdown: str | None = None  # the name of the grouping variable
    group_orders: Sequence[Sequence[str]] = ()  # of each grouping column's values, where stated
    cluster_noun: str | None = None  # None if at most the copies of an item are clustered
    rows_by_domain: Rows | None = None  # if clustered by default, to cluster a sum afresh
    details: ErrorAnalysis = field(default_factory=ErrorAnalysis)
    digest: Digest | None = None  # of all a server's mail, of which the rows may be a sample
    notes: tuple[Note, ...] = ()  # on how the input was interpreted

    @classmethod
    def from_tally(cls, tally: Tally, settings: Settings, **more: Any) -> "ClassifierResult":
        """Build a result, resolving the classes from the tally's labels."""
        kept = settings.without_data()
        if not tally.wide:
            classes = resolve_labels(tally.matrix, kept.positive, kept.labels)
        elif tally.has_sets:
            classes = label_sets.resolve_classes(tally.matrix, tally.wide, kept.labels)
        else:
            classes = class_scores.resolve_classes(tally, kept.positive, kept.labels)
        return cls(tally, kept, classes, **more)

    def _make_binary_result(self, rows: Rows, classes: Classes) -> "ClassifierResult":
        whole = (self.parent or self).tally.rows
        if whole is None or whole.weight is None:
            heaviest = None
        else:
            heaviest = float(np.nanmax(whole.weight))
        settings = replace(
            self.settings,
            threshold=None,
            prevalence=None,
            largest_weight=self.settings.largest_weight or (heaviest if self.parent else None),
            unscanned_as="drop" if self.settings.unscanned_as == "drop" else "ham",
        )
        return ClassifierResult(Tally.from_rows(rows), settings, classes, classes.names[0])

    def one_vs_rest(self, index: int) -> "ClassifierResult":
        """Return the one-vs-rest result for a class, from its own score or label column."""
        assert self.tally.items
        return self._make_binary_result(
            *single_classes.binarize_one_vs_rest(self.resolver, self.tally.items, index)
        )

    def evaluate_top_class(self) -> "ClassifierResult":
        """Return the binary result for whether the top-scoring class is correct."""
        assert self.tally.items
        return self._make_binary_result(
            *single_classes.binarize_top_class(self.resolver, self.tally.items)
        )

    def evaluator_one_vs_rest(self, index: int) -> MetricEvaluator:
        return self.one_vs_rest(index).evaluator

    def with_threshold(self, threshold: float) -> "ClassifierResult":
        """Return the result with verdicts taken from the scores at `threshold`."""
        settings = replace(self.settings, threshold=threshold, decimals=None)
        return replace(self, settings=settings, labelling=self.labelling.for_other_verdicts())

    @property
    def resolver(self) -> LabelResolver:
        if self.classes.several:  # Any threshold was already applied to form the label sets.
            return LabelResolver(self.classes, replace(self.settings, threshold=None))
        return LabelResolver(self.classes, self.settings)

    @cached_property
    def _cases(self) -> tuple[EncodedSamples, Ints]:
        rows = self.tally.rows or self.tally.items
        assert rows is not None
        whole = self.parent.cases if self.parent and self.tally.rows else None
        [cases], row_indices = encode_samples([(self.resolver, rows)], whole)
        return self.annotate_samples(cases), row_indices

    def annotate_samples(self, cases: EncodedSamples) -> EncodedSamples:
        """Return the samples with any known constraints on how their strata were formed."""
        threshold = self.settings.threshold if self.classes.positive == 0 else None
        return self.labelling.annotate(cases, threshold and threshold * self.settings.sign)

    @property
    def filing(self) -> Filing | None:
        """The counts of the messages that users rescued and reported."""
        return self.digest.filing if self.digest else None

    @cached_property
    def outcomes_by_truth(self) -> Mapping[str | None, Outcomes]:
        """The rows' outcomes, unweighted, under "spam", "ham" and None for the unlabelled."""
        has_verdicts = self.tally.has_verdict and self.settings.threshold is None
        is_of_mail = self.classes.about_mail and self.positive == "spam" and self.tally.tn_known
        # A sheet by itself knows only whether each message was flagged.
        is_bare_sheet = (
            self.labelling.is_our_sample and self.name == ONLY_FILTER and not self.digest
        )
        if not (has_verdicts and is_of_mail) or is_bare_sheet or self.labelling.no_rates_because:
            return {}
        return count_outcomes(self.tally.matrix, self.resolver)

    @property
    def outcomes(self) -> Outcomes:
        """All the mail by what the filter finally did. It is empty where that is not known."""
        if self.digest:
            return self.digest.outcomes
        by_truth = {} if self.is_weighted else self.outcomes_by_truth
        return {key: sum(side[key] for side in by_truth.values()) for key in OUTCOMES if by_truth}

    @cached_property
    def among_readable(self) -> "ClassifierResult | None":
        """The result for only the mail that could be read, if the rest went without labels."""
        labelling = self.labelling.among_readable()
        return replace(self, labelling=labelling) if labelling else None

    @property
    def cases(self) -> EncodedSamples:
        return self._cases[0]

    @cached_property
    def resolved(self) -> ResolvedCounts:
        """The counts, confusion matrix and ranking, after applying labels and weights."""
        resolved = self.resolver.resolve(self.tally)
        if self.tally.rows and self.tally.is_weighted:
            resolved = apply_weights(resolved, self.resolver, self.tally.rows, *self._cases)
        return self.labelling.revise(resolved, self.resolver)

    @cached_property
    def design(self) -> SamplingDesign:
        if self.tally.rows is None:
            return PLAIN
        sampled = SurveyDesign(self.cases, self.resolver.table_classes()[1] or 0)
        return self.labelling.make_design(sampled)

    @property
    def words(self) -> Terminology:
        return self.classes.words_for(self.classes.positive)

    @cached_property
    def evaluator(self) -> MetricEvaluator:
        has_full_matrix = self.tally.tn_known and not (
            self.design.estimated_from or self.classes.several
        )
        if (self.tally.rows or self.tally.items) and not self.labelling.no_rates_because:
            cases = self.cases
        else:
            cases = None
        names = self.resolver.table_classes()[0]
        is_ordered = len(names) == 2 or bool(self.settings.labels)
        targets = {
            TargetType.GRADES: has_full_matrix
            and self.resolved.confusion
            and (is_ordered or all(map(is_number, names))),
            TargetType.LABEL_SETS: cases and cases.sets,
            TargetType.CLASS_SCORES: cases and cases.scores,
            TargetType.ONE_TRUTH_SCORES: cases and cases.scores and not cases.sets,
        }
        return MetricEvaluator(
            holds=frozenset(target for target, is_present in targets.items() if is_present),
            cases=cases,
            design=self.design,
            table_class=self.resolver.table_classes()[1] or 0,
            counts=self.counts,
            confusion=self.resolved.confusion if has_full_matrix else None,
            ranking=self.resolved.ranking,
            level=self.settings.level,
            method=self.settings.interval,
            prevalence=self.settings.prevalence,
            words=self.words,
            lacking=self.labelling.no_rates_because,
        )

    @property
    def is_weighted(self) -> bool:
        return self.tally.is_weighted

    @property
    def counts(self) -> Counts | None:
        return self.resolved.counts

    @property
    def known_counts(self) -> Counts | None:
        """The counts to display, or None if some stratum has no labels yet."""
        return None if self.design.is_partly_unread else self.counts

    @property
    def positive(self) -> str | None:
        index = self.classes.positive
        return None if index is None else self.classes.names[index]

    @property
    def n_negatives(self) -> float:
        """The unweighted number of negative items."""
        if not self.tally.is_weighted:
            return float(self.ranking.ham.total)
        return float(self.cases.frame.copies @ (self.cases.truth != self.evaluator.table_class))

    def value(self, key: str) -> float | None:
        """Return a metric's point estimate, or None if it is undefined."""
        return self.evaluator.value(registry.find_measure(key))

    def __getitem__(self, key: str) -> Estimate:
        return self.evaluator.estimate(registry.find_measure(key))

    @property
    def reported_measures(self) -> list[Measure]:
        """The default metrics that apply to this data, followed by any that were requested."""
        # A single score need not be a probability, but per-class scores are taken to be.
        has_probabilities = TargetType.ONE_TRUTH_SCORES in self.evaluator.holds
        defaults = (
            m
            for m in registry.MEASURES
            if not m.on_request or (has_probabilities and m.is_of_probabilities)
        )
        offered = filter(self.evaluator.supports, defaults)
        requested = map(registry.find_measure, self.settings.measure)
        return list({measure.key: measure for measure in (*offered, *requested)}.values())

    @property
    def measures(self) -> dict[str, Estimate]:
        return {measure.key: self.evaluator.estimate(measure) for measure in self.reported_measures}

    @property
    def has_class_scores(self) -> bool:
        return TargetType.CLASS_SCORES in self.evaluator.holds

    @property
    def per_class(self) -> tuple[str, ...]:
        """The keys of the metrics that are reported for each class."""
        if not self.has_class_scores:
            return PER_CLASS
        return PER_CLASS + OF_CLASS_SCORES

    def _one_vs_rest_counts(self) -> dict[str, Counts]:
        confusion = self.resolved.confusion
        if not confusion or not self.tally.tn_known or self.design.is_partly_unread:
            return {}
        if not self.classes.several:
            return {name: confusion.one_vs_rest(at) for at, name in enumerate(confusion.names)}
        assert self.cases.sets
        correct, true, predicted = (side[:-1] for side in self.cases.sets.margins)
        cells = np.maximum(
            [
                correct,
                predicted - correct,
                true - correct,
                confusion.total - true - predicted + correct,
            ],
            0,
        )
        cells[cells < 1e-12 * confusion.total] = 0  # Remove floating-point residue from weights.
        tables = (
            dict(zip(BinaryConfusion._fields, map(to_python_number, class_cells), strict=True))
            for class_cells in cells.T
        )
        return {
            name: Counts(**table) for name, table in zip(self.classes.several, tables, strict=True)
        }

    @cached_property
    def by_class(self) -> Mapping[str, OneClass]:
        classes, tables = {}, self._one_vs_rest_counts()
        same_classes = tuple(tables) == self.classes.names
        needs_rows = bool(self.classes.several and self.tally.rows)
        bare = replace(self)  # A copy without caches avoids a reference cycle.
        for index, (name, counts) in enumerate(tables.items()):
            evaluator = MetricEvaluator(
                counts=None if needs_rows else counts,
                design=self.design.of_class(index),
                table_class=index,
                level=self.settings.level,
                method=self.settings.interval,
                words=self.classes.words_for(index if same_classes else None),
            )
            if needs_rows or self.has_class_scores:
                in_full = partial(bare.evaluator_one_vs_rest, index)
            else:
                in_full = None
            classes[name] = OneClass(
                to_python_number(counts.tp + counts.fn), counts, evaluator, in_full
            )
        return ByLabel(classes)

    @cached_property
    def matrix(self) -> dict[tuple[str, str | None], int]:
        """The confusion matrix, as counts by (truth, verdict)."""
        confusion = self.resolved.confusion
        if not confusion or self.classes.several or self.design.is_partly_unread:
            return {}
        names, verdicts = confusion.names, (*confusion.names, None)
        cells = (cells.tolist() for cells in (confusion.truth, confusion.verdict, confusion.counts))
        return {(names[row], verdicts[column]): n for row, column, n in zip(*cells, strict=True)}

    @property
    def ranking(self) -> Ranking:
        """The scores of both classes. Raises InputError if there are none for a positive class."""
        if self.resolved.ranking is None and self.has_class_scores:
            cause = "this needs one class to be the positive one"
            raise InputError(cause, f"Name it with {format_option('positive')}.")
        if self.resolved.ranking is None:
            cause = f"{quote(self.name)} has no scores for a positive class"
            raise InputError(
                cause,
                f"Give {format_option('score')} and, for labels that are not known, "
                f"{format_option('positive')}.",
            )
        return self.resolved.ranking

    @cached_property
    def groups(self) -> Mapping[str, "ClassifierResult"]:
        """A result for each group, in order. Names that differ only in case are merged."""
        tallies: dict[str, Tally] = {}
        names: dict[str, str] = {}
        for label in sorted(self.tally.groups, key=normalize_label, reverse=True):
            name = names.setdefault(
                fold_label(label), label if isinstance(label, GroupKey) else normalize_label(label)
            )
            tally = self.tally.groups[label]
            tallies[name] = tallies[name] + tally if name in tallies else tally
        ordered = sort_groups(tallies, self.group_orders)
        return ByLabel(
            {
                name: replace(
                    self,
                    tally=tallies[name],
                    details=ErrorAnalysis(),
                    labelling=self.labelling.for_other_verdicts(),
                    parent=self,
                )
                for name in ordered
            }
        )

    @property
    def main_keys(self) -> list[str]:
        """The keys of the few metrics that sum up this kind of result, and of those requested."""
        keys = ["sensitivity", "fpr"] if self.counts else []
        if self.resolved.confusion:
            keys += ["accuracy", "f1" if self.counts else "macro_f1"]
        if self.resolved.ranking:
            keys.append("auc")
        elif self.has_class_scores:
            keys.append("macro_auc")
        return list(dict.fromkeys([*keys, *self.settings.measure]))

    @cached_property
    def runs(self) -> RunVariation | None:
        """How the figures vary between replicates or folds, or None if there are none."""
        rows = self.tally.rows
        if rows is None or not rows.labels.keys() & RUN_ROLES:
            return None
        n_replicates, n_folds = (len(encode_named(rows, role)[0]) or 1 for role in RUN_ROLES)
        role = "replicate" if n_replicates > 1 else "fold"
        parts = []
        if 1 < (n_replicates if n_replicates > 1 else n_folds) <= MOST_RUNS_APART:
            parts = [
                replace(self, tally=Tally.from_rows(part), parent=self.parent or self)
                for label, part in rows.without("group").split(role)
                if fold_label(label) not in MISSING
            ]
        spreads = {key: measure_spread([p.value(key) for p in parts]) for key in self.main_keys}
        known = {key: spread for key, spread in spreads.items() if spread}
        return RunVariation(n_replicates, n_folds, known, estimate_flips(self.resolver, rows))

    @property
    def uneven_replicates(self) -> tuple[int, int] | None:
        """The fewest and the most rows of a replicate, if they are over a tenth apart."""
        rows = self.tally.rows
        if rows is None or "replicate" not in rows.labels:
            return None
        sizes = [int(size) for size in rows.distinct(["replicate"]).copies if size]
        return (min(sizes), max(sizes)) if min(sizes) < 0.9 * max(sizes) else None

    @cached_property
    def agreement(self) -> Agreement | None:
        """How far the annotators agree, or None if there are not several."""
        if not (self.tally.kept and self.tally.has_votes):
            return None
        has_verdicts = bool(self.resolved.confusion)
        return measure_agreement(self.resolver, self.tally.kept.merged, has_verdicts=has_verdicts)

    @cached_property
    def miscalibration(self) -> str | None:
        """Which way the probabilities err, such as "overconfident", be that significant or not.

        It is None unless the scores can be probabilities. A mail filter's are not taken for such.
        """
        evaluator, measure = self.evaluator, registry.find_measure("ece")
        is_asked = "ece" in self.settings.measure
        if (self.classes.about_mail and not is_asked) or self.settings.lower_is_spam:
            return None
        if not evaluator.supports(measure) or self["ece"].value is None:
            return None
        if evaluator.ranking:
            return summarise_calibration(evaluator.ranking).direction
        return calibration_statistic(self.cases).direction

    @property
    def pattern(self) -> Hashable | None:
        """A key that is equal for small groups with identical metrics, or None if there is none."""
        resolved, requested = self.resolved, map(registry.find_measure, self.settings.measure)
        if (
            self.tally.kept
            or resolved.labelled > _MAX_SMALL_GROUP
            or any(m.is_of_probabilities for m in requested)
        ):
            return None
        order = resolved.ranking and (
            resolved.unscored,
            *(c.tobytes() for c in resolved.ranking.corners),
        )
        return tuple(self.matrix.items()), resolved.unsure, resolved.unscanned, order

    @cached_property
    def group_representatives(self) -> Mapping[str, "ClassifierResult"]:
        """For each group, the first with identical metrics, so that they are computed only once."""
        firsts: dict[Hashable, ClassifierResult] = {}
        return {n: firsts.setdefault(group.pattern or n, group) for n, group in self.groups.items()}

    def prepare_groups(self) -> None:
        """Compute for all groups at once whatever allows it, before each is listed in full."""
        evaluators = (
            group.evaluator for group in dict.fromkeys(self.group_representatives.values())
        )
        plain = [e for e in evaluators if e.design is PLAIN and e.confusion and e.confusion.total]
        step = max(_CELLS_AT_ONCE // (len(self.classes.names) or 1), 1)
        for start in range(0, len(plain), step):
            MetricEvaluator.prepare_together(plain[start : start + step], self.reported_measures)

    def gap(self, key: str) -> Estimate:
        """Return the difference between the highest and lowest group's value of a metric."""
        measure = registry.find_measure(key)
        if not self.evaluator.supports(measure):
            return self.evaluator.estimate(measure)
        return estimate_group_gap(
            [group.evaluator for group in self.group_representatives.values()], measure
        )

    @cached_property
    def gaps(self) -> dict[str, Estimate]:
        """The gaps between groups in the error rates and in any requested metrics."""
        if self.counts:
            defaults = ["fpr", "fnr"]
        elif self.resolved.confusion:
            defaults = ["error_rate"]
        else:
            defaults = ["auc"]
        return {key: self.gap(key) for key in (*defaults, *self.settings.measure) if self.groups}

    @property
    def groups_merged(self) -> list[str]:
        """The group names that were merged because they differ only in case."""
        spellings: dict[str, set[str]] = {}
        for label in self.tally.groups:
            spellings.setdefault(fold_label(label), set()).add(normalize_label(label))
        return sorted(
            name for variants in spellings.values() if len(variants) > 1 for name in variants
        )

    @property
    def mistakes(self) -> Mapping[str, Sequence[Mistake]]:
        return self.details.mistakes

    @property
    def rules(self) -> Sequence[Rule]:
        return self.details.rules(self.counts)

    @property
    def estimated(self) -> dict[str, Estimate]:
        """The estimated error counts in the population that a review sheet was drawn from."""
        errors = self.design.errors(self.settings.level)
        estimates = {kind: Estimate(**interval._asdict()) for kind, interval in errors.items()}
        return {
            kind: replace(estimate, value=None, undefined_because=UNREAD)
            if self.design.is_unidentified(attrgetter(kind))
            else estimate
            for kind, estimate in estimates.items()
        }

    @property
    def per_volume(self) -> dict[str, Estimate]:
        """The expected errors in `settings.volume` messages. It is empty for a single group."""
        if self.settings.volume is None or not self.counts or self.parent:
            return {}
        return estimate_errors_per_volume(self.settings.volume, self.evaluator)

    def list_capabilities(self) -> Iterator[Capability]:
        """Return the result's capabilities, which with its source's decide what options apply."""
        resolved, is_plain = self.resolved, self.tally.rows is None
        wants_delong = self.settings.interval == DELONG
        treatments = (self.settings.unsure_as, self.settings.unscanned_as)
        conditions = {
            capabilities.SIZES: True,
            capabilities.SCORES: resolved.ranking
            or (
                self.evaluator.cases
                and self.evaluator.cases.scores
                and self.settings.decimals is None
            ),
            capabilities.VERDICTS: self.tally.has_verdict,
            capabilities.SPAM_CLASS: self.positive is not None or "spam" not in treatments,
            capabilities.DECISIONS: resolved.confusion,
            capabilities.CLUSTERS: self.tally.rows and "cluster" in self.tally.rows.labels,
            capabilities.MIX: resolved.counts,
            capabilities.TABLE_OF_FOUR: resolved.counts,
            capabilities.METHOD: is_plain
            and (resolved.ranking if wants_delong else resolved.confusion),
        }
        return (capability for capability, is_met in conditions.items() if is_met)
