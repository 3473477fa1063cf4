"""The pages of a report, whether just computed or loaded from JSON."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings
from fourfold.errors import Note, format_option
from fourfold.render.document import Block, Details, Heading, Text
from fourfold.render.numbers import join_with_and, pluralize
from fourfold.render.pages.page import Page
from fourfold.render.parts import changes, charts, classes, digest, groups, headline, outcomes
from fourfold.render.parts.agreement import agreement_blocks, describe_agreement
from fourfold.render.parts.measure_tables import interval_legend, measure_blocks
from fourfold.render.parts.mistakes import error_analysis_blocks
from fourfold.render.parts.notes import filter_notes, group_notes
from fourfold.render.parts.requirements import describe_requirements, requirement_blocks
from fourfold.render.parts.runs import describe_runs, run_blocks
from fourfold.render.parts.verdicts import HEADLINES, verdict_blocks
from fourfold.stats.measure import Measure
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure

_VERDICT_METRICS = ("accuracy", "f1", "mcc", "auc", "sensitivity@0.01")
_SCORE_METRICS = (
    "auc",
    "sensitivity@0.01",
    "partial_auc",
    "average_precision",
    "sensitivity@0.001",
)
_CLASS_SCORE_METRICS = ("macro_auc", "top_k@2", "log_loss", "brier", "ece")
_MULTILABEL_METRICS = (
    "subset_accuracy",
    "micro_f1",
    "macro_f1",
    "samples_f1",
    "hamming_loss",
    "macro_auc",
)
_MULTICLASS_METRICS = (
    "accuracy",
    "macro_f1",
    "macro_precision",
    "macro_recall",
    "weighted_f1",
    "mcc",
)


def _select_main_measures(results: Sequence[ClassifierResult], has_room: bool) -> list[Measure]:
    """Return the default metrics for this kind of data, followed by any that were requested."""
    first = results[0]
    is_single = len(results) == 1
    keys: Sequence[str]
    if any(result.counts for result in results):
        keys = _VERDICT_METRICS if has_room else ()
    elif first.classes.several:
        keys = _MULTILABEL_METRICS if is_single else _MULTILABEL_METRICS[:3]
    elif first.has_class_scores:
        score_keys = _CLASS_SCORE_METRICS if is_single else _CLASS_SCORE_METRICS[:1]
        keys = (*_MULTICLASS_METRICS[:2], *score_keys)
    else:
        keys = _MULTICLASS_METRICS if first.positive is None else _SCORE_METRICS
        if not has_room:
            keys = keys[:2]
    offered = [
        m
        for m in map(find_measure, keys)
        if any(result.evaluator.supports(m) for result in results)
    ]
    requested = map(find_measure, first.settings.measure)
    unique = {measure.key: measure for measure in (*offered, *requested)}
    return list(unique.values())


def _remaining_measure_blocks(
    results: Sequence[ClassifierResult], shown: Sequence[Measure]
) -> Iterator[Block]:
    """Yield a detail section with the available metrics that are not shown elsewhere."""
    shown_keys = {measure.key for measure in shown}
    if len(results) == 1 and results[0].counts:
        shown_keys |= {*HEADLINES, *FALSE_POSITIVE_RATES}
    if rest := {
        m.key: m for result in results for m in result.reported_measures if m.key not in shown_keys
    }:
        yield Details("More measures", lambda: measure_blocks(results, list(rest.values())))


def report_blocks(
    findings: ReportFindings, results: Sequence[ClassifierResult], *, with_roc: bool = True
) -> Iterator[Block]:
    """Yield the body of a report. `results` are the findings' results, in display order."""
    first = results[0]
    has_room = len(results) == 1 and not first.groups
    measures = _select_main_measures(results, has_room and len(first.by_class) <= classes.FEW)
    if any(result.counts for result in results):
        yield from verdict_blocks(results, has_room=has_room)
        yield from outcomes.outcome_blocks(results)
        if measures:
            yield from (Heading("Other measures"), *measure_blocks(results, measures))
    else:
        yield from (*measure_blocks(results, measures), interval_legend(first))
        if first.positive is not None:
            yield Text(
                "There are scores but no verdicts. For counts, give a "
                f"{format_option('threshold')}, "
                'or let "fourfold tune" choose one.'
            )
    yield from (*run_blocks(results), *agreement_blocks(results))
    if first.groups:
        yield from groups.group_blocks(findings, results)
    yield from classes.class_blocks(results, has_room=has_room)
    yield from error_analysis_blocks(results, has_room=has_room)
    if any(result.resolved.ranking for result in results):
        scores = partial(charts.score_blocks, results, with_roc=with_roc)
        yield Details("The scores", scores, page_only=True)
    yield from _remaining_measure_blocks(results, measures)


def list_methods(result: ClassifierResult) -> dict[str, str]:
    """Return each confidence interval method used, mapped to the metrics that use it."""
    keys: dict[str, list[str]] = {}
    for key, estimate in result.measures.items():
        if estimate.method:
            keys.setdefault(estimate.method, []).append(key)
    return {method: ", ".join(names) for method, names in keys.items()}


def _describe_overall(results: Sequence[ClassifierResult]) -> Iterator[str]:
    """Yield the sentences that summarise performance over all the data."""
    first = results[0]
    if len(results) > 1:
        yield headline.describe_filters(results)
    elif first.counts:
        yield headline.describe_verdicts(first)
        yield from outcomes.describe_readable(first)
        yield from outcomes.describe_refused_good_mail(first)
        yield from headline.describe_expected_errors(first)
    elif first.positive is None:
        yield from classes.describe_classes(first)
    else:
        yield headline.describe_scores(first)
    if len(results) == 1:
        yield from headline.describe_calibration(first)
        yield from (*describe_runs(first), *describe_agreement(first))


def _is_unlabelled(result: ClassifierResult) -> bool:
    """Return whether there are rows but no ground truth, as after `run` on a mail root."""
    return not result.resolved.labelled and bool(result.resolved.unlabelled)


def _describe_unlabelled(results: Sequence[ClassifierResult]) -> str:
    flags = [f"{r.name} flagged {r.resolved.unlabelled_flagged:,}" for r in results if r.counts]
    mail = pluralize(results[0].resolved.unlabelled, "message")
    if flags:
        summary = f"Of {mail}, {join_with_and(flags)}."
    else:
        summary = f"The table has the scores of {mail}."
    return f"{summary} No message has a truth, so there are no rates."


class ReportPage(Page[ReportFindings]):
    """The page that presents the evaluation of one or more filters."""

    def title(self) -> str:
        return headline.format_title(self.findings.results)

    def conclusion(self) -> str:
        findings, results = self.findings, self.findings.results
        sentences = []
        if findings.checks:
            level, words = results[0].settings.level, results[0].words
            sentences.append(describe_requirements(findings.checks, level, words))
        if note := findings.blocked_by:
            if findings.checks:
                return sentences[0]
            return f"How good it is cannot be told from this data. {note.text}"
        if results[0].details.effect:
            return " ".join([*changes.describe_what_if(results), *sentences])
        if results[0].groups:
            sentences += groups.describe_groups(findings)
        if results[0].per_volume or not (findings.checks or any(findings.worse_groups.values())):
            sentences += _describe_overall(results)
        if len(results) > 1 and len(sentences) == 1 and not (findings.checks or results[0].groups):
            sentences.append('To learn which to take, and what is only luck, run "compare".')
        return " ".join(sentences)

    def extra_notes(self) -> Iterable[Note]:
        findings = self.findings
        return *filter_notes(findings.filters), *group_notes(findings)

    def methods(self) -> dict[str, str]:
        return list_methods(self.findings.results[0])

    def evidence(self) -> Iterator[Block]:
        findings, results = self.findings, self.findings.results
        first, has_counts = results[0], any(result.counts for result in results)
        if first.details.effect:
            yield from changes.what_if_blocks(results)
        is_by_curve = not (first.groups or has_counts) and first.value("auc") is not None
        if is_by_curve:
            yield charts.curve_chart(results, roc=True)
        elif first.groups:
            yield groups.group_chart(findings)
        elif len(results) == 1 and (first.matrix or first.classes.several):
            yield classes.class_chart(first, 0)
        elif has_counts and not first.design.is_partly_unread:
            yield from (charts.rate_chart(results, key) for key in ("sensitivity", "fpr"))
        elif first.resolved.confusion and not has_counts:
            yield charts.rate_chart(results, "accuracy")
        yield from requirement_blocks(findings.checks, first.settings.level, first.words)
        yield from report_blocks(findings, results, with_roc=not is_by_curve)
        yield from digest.digest_blocks(results, has_room=False)
        if first.design.estimated_from and not first.digest:
            yield Text(
                'For a better threshold, give "fourfold tune" the mail or log that this came from, '
                f"and the sheet as {format_option('truth_from')}."
            )


class DigestPage(ReportPage):
    """The report on a server's mail that has no labels."""

    def title(self) -> str:
        return digest.format_title(self.findings.results)

    def conclusion(self) -> str:
        return digest.describe_digests(self.findings.results)

    def extra_notes(self) -> Iterable[Note]:
        return [note for result in self.findings.results for note in digest.filing_notes(result)]

    def evidence(self) -> Iterator[Block]:
        findings, results = self.findings, self.findings.results
        yield from digest.digest_blocks(results, has_room=True)
        yield from error_analysis_blocks(results, has_room=False)
        if findings.inputs or findings.roots:
            yield from digest.sampling_advice(results[0].settings, findings.inputs, findings.roots)


class UnlabelledPage(ReportPage):
    """The report on a run over unlabelled mail, which has verdicts but no rates."""

    def title(self) -> str:
        return f"{join_with_and(list(self.findings.filters))} on mail without truths"

    def conclusion(self) -> str:
        return _describe_unlabelled(self.findings.results)

    def extra_notes(self) -> Iterable[Note]:
        return ()

    def evidence(self) -> Iterator[Block]:
        yield Text('After a change, run it again, and give both tables to "fourfold diff".')


def make_report_page(findings: ReportFindings, show_details: bool = False) -> ReportPage:
    """Return the page that suits the kind of ground truth behind the findings."""
    first = findings.results[0]
    if first.labelling.no_rates_because:
        return DigestPage(findings, show_details)
    if _is_unlabelled(first):
        return UnlabelledPage(findings, show_details)
    return ReportPage(findings, show_details)
