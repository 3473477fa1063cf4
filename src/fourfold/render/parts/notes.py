"""Notes that help to interpret a filter's metrics."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from fourfold.analyses.data_checks import collect_filter_notes
from fourfold.analyses.findings import classifier_noun
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings
from fourfold.errors import Note, format_list, format_option, quote
from fourfold.labels.resolver import ResolvedCounts
from fourfold.options.settings import Settings
from fourfold.render.numbers import (
    format_count,
    format_given_percent,
    format_number,
    format_percent,
    pluralize,
)
from fourfold.render.parts.clusters import cluster_notes, name_dominant_clusters
from fourfold.render.parts.runs import run_notes
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats import registry
from fourfold.stats.estimate import MetricEvaluator
from fourfold.tally.tally import Counts


def filter_notes(results: Mapping[str, ClassifierResult]) -> tuple[Note, ...]:
    """Return the notes on all filters, naming the filters where a note applies to only some."""
    notes = collect_filter_notes(results, _result_notes)
    for result in results.values():
        notes += tuple(name_dominant_clusters(result, is_one_of_many=len(results) > 1))
    return notes


def _result_notes(result: ClassifierResult) -> Iterator[Note]:
    resolved, evaluator, settings = result.resolved, result.evaluator, result.settings
    yield from (*result.classes.notes, *result.notes)
    if resolved.unlabelled:
        text = f"Left out for want of a truth: {pluralize(resolved.unlabelled, 'row')}."
        yield Note("unlabelled", text)
    yield from _verdict_notes(resolved, evaluator, settings)
    if not result.labelling.is_our_sample:
        yield from evaluator.design.notes()
    yield from cluster_notes(result)
    yield from run_notes(result)
    yield from _projection_notes(evaluator, settings)
    yield from _score_notes(evaluator, settings)
    yield from _class_notes(evaluator)
    yield from _multilabel_and_class_score_notes(result)
    if merged := result.groups_merged:
        text = f"Groups that differ only in letter case were merged: {format_list(merged)}."
        yield Note("merged-groups", text, level="warning")


def group_notes(findings: ReportFindings) -> Iterator[Note]:
    """Yield a note for each group in which a filter does significantly worse than elsewhere."""
    noun = classifier_noun(findings.results[0].words)
    for name, groups in findings.worse_groups.items():
        subject = f"The {noun}" if name == ONLY_FILTER else name
        for group in groups:
            text = (
                f"{subject} is worse for this group than for the rest: {quote(group.name)} has "
                f"{format_count(group.errors)} of the {format_count(group.of_errors)} "
                f"{group.kind}, at a "
                f"rate of {format_percent(group.rate)} against "
                f"{format_percent(group.rate_of_rest)}."
            )
            yield Note("worse-group", text)


def _verdict_notes(
    resolved: ResolvedCounts, evaluator: MetricEvaluator, settings: Settings
) -> Iterator[Note]:
    """Yield notes on how unscanned, unscored and unsure items, and an unknown TN, were handled."""
    words = evaluator.words
    treatment = {"ham": f"counted as {words.delivered}", "spam": "counted as flagged"}
    if evaluator.ranking is None and evaluator.counts is None:
        treatment = dict.fromkeys(treatment, "counted as wrong")
    treatment["drop"] = "left out"
    rank = {"ham": "ranked lowest", "spam": "ranked highest", "drop": "left out"}
    if resolved.unscanned:
        text = (
            f"{pluralize(resolved.unscanned, words.item)} unscanned, "
            f"{treatment[settings.unscanned_as]}"
        )
        if resolved.unscored == resolved.unscanned and settings.unscanned_as != "drop":
            text += f", and {rank[settings.unscanned_as]} in the AUC"
        yield Note("unscanned", f"{text} (see {format_option('unscanned_as')}).", level="warning")
    if resolved.unscored > resolved.unscanned:
        text = (
            f"{pluralize(resolved.unscored, words.item)} without a score, "
            f"{rank[settings.unscanned_as]}"
        )
        yield Note("unscored", f"{text} in the measures of scores.", level="warning")
    if resolved.unsure:
        yield Note(
            "unsure",
            f"Unsure verdicts are {treatment[settings.unsure_as]} (see "
            f"{format_option('unsure_as')}).",
        )
    if evaluator.counts and evaluator.counts.tn is None:
        yield Note(
            "tn-unknown",
            f"TN is unknown, so whatever needs it is undefined. Give {format_option('tn')}.",
        )


def _projection_notes(evaluator: MetricEvaluator, settings: Settings) -> Iterator[Note]:
    """Yield a note if metrics were projected onto a given prevalence."""
    words = evaluator.words
    if settings.prevalence is not None and evaluator.counts:
        text = (
            f"Measures that depend on the share of {words.positive} are projected onto "
            f"{words.data} that is {format_given_percent(settings.prevalence)} "
            f"{words.positive}. "
            "The counts, the curves and the figures by class are the sample's."
        )
        yield Note("projected", text)


def _score_notes(evaluator: MetricEvaluator, settings: Settings) -> Iterator[Note]:
    """Yield notes on a threshold that no score reaches, and on the effect of rounding."""
    ranking, counts, words = evaluator.ranking, evaluator.counts, evaluator.words
    if not ranking or evaluator.value(registry.find_measure("auc")) is None:
        return
    if settings.threshold is not None and counts and not counts.tp + counts.fp:
        text = "No score reaches the threshold, so nothing is flagged. Is it on another scale?"
        yield Note("threshold-out-of-range", text, level="warning")
    if settings.decimals is not None:
        spam, ham = ranking.corners
        # Rounding can only create ties, and a tied spam-ham pair counts as half in the AUC.
        tied_share = float((spam / ranking.spam.total) @ (ham / ranking.ham.total))
        text = (
            f"Scores were rounded toward {words.negative}, to {settings.decimals} decimals. That "
            "changes no count at a threshold of so many decimals, and the AUC by at most "
            f"{format_number(tied_share / 2)}."
        )
        yield Note("rounded", text)


def _excluded_classes_note(metric: str, classes: Sequence[str]) -> Note:
    text = f"The averages of {metric} leave out {format_list(classes)}: it is undefined there."
    return Note("left-out", text)


def _class_notes(evaluator: MetricEvaluator) -> Iterator[Note]:
    """Yield notes on classes left out of macro averages, and on a missing positive label."""
    if not evaluator.confusion:
        return
    n_classes = len(evaluator.confusion.names)
    if n_classes > 2 or not evaluator.counts:
        for metric in ("precision", "recall", "F1"):
            if left_out := evaluator.left_out(registry.find_measure(f"macro_{metric}")):
                yield _excluded_classes_note(metric, left_out)
    if n_classes == 2 and not evaluator.counts:
        text = (
            "Neither label is a known word for spam. Name one with "
            f"{format_option('positive')} for more "
            "measures."
        )
        yield Note("no-positive", text)


def _multilabel_and_class_score_notes(result: ClassifierResult) -> Iterator[Note]:
    """Yield notes on empty label sets, and on classes for which a metric is undefined."""
    cases = result.evaluator.cases
    if cases is None or not (cases.sets or cases.scores):
        return
    counts_by_class = {name: class_result.counts for name, class_result in result.by_class.items()}
    undefined_when: dict[str, Callable[[Counts], bool]] = {}
    if cases.sets:
        undefined_when["precision"] = lambda c: not c.tp + c.fp
        undefined_when["recall"] = lambda c: not c.tp + c.fn
        undefined_when["F1"] = lambda c: not c.tp + c.fp + c.fn
        _, n_true, n_predicted = cases.sets.sizes
        has_no_labels = (n_true + n_predicted == 0) & cases.sets.kept
        if n_without_labels := int(cases.frame.copies @ has_no_labels):
            items = pluralize(n_without_labels, "item")
            text = f"samples_f1 leaves out {items} with no true and no given label."
            yield Note("left-out", text)
        if result.settings.multi_label and (empty := int(cases.frame.copies @ (n_true == 0))):
            text = f"Items with an empty truth, taken as having no label: {empty:,}."
            yield Note("no-labels", f'{text} For a truth that is not known, write "NA".')
    if cases.scores:
        undefined_when["AUC"] = lambda c: not (c.tp + c.fn and c.fp + (c.tn or 0))
    for metric, is_undefined in undefined_when.items():
        if left_out := [name for name, counts in counts_by_class.items() if is_undefined(counts)]:
            yield _excluded_classes_note(metric, left_out)
