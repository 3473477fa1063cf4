"""Evaluate the filters in a source, and merge results."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fourfold.analyses.measuring.confidence import check_for_confidence
from fourfold.analyses.measuring.labelling import Labelling, ReviewLabelling, SheetLabelling
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, format_list, format_option
from fourfold.options.capabilities import Capability
from fourfold.options.commands import REPORT
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.options.settings import Settings
from fourfold.sources.source import RolesByFilter, Source
from fourfold.tally.rows import Rows

MOST_GROUPS = 10_000


def _find_labelling(source: Source, name: str) -> Labelling:
    if review := source.find_review_design(name):
        return ReviewLabelling(review)
    return SheetLabelling() if source.is_review_sample else Labelling()


def measure_filter(source: Source, name: str, rows: Rows, settings: Settings) -> ClassifierResult:
    """Evaluate one filter's rows. Raise InputError if they cannot be evaluated."""
    if not len(rows):
        raise InputError("there are no rows", "Give at least one.", source.provenance.description)
    if "group" in rows.labels and len(rows.labels["group"].labels) > MOST_GROUPS + 1:
        remedy = f"The limit is {MOST_GROUPS:,}. Choose a column with fewer values."
        raise InputError("there are too many groups", remedy, format_option("by"))
    if settings.largest_weight and rows.weight is None:
        rows = replace(rows, weight=np.ones(len(rows)))
    labelling = _find_labelling(source, name)
    with source.locate_errors(name):
        result = ClassifierResult.from_tally(
            source.tally(rows),
            settings,
            name=name,
            labelling=labelling,
            breakdown=source.breakdown,
            cluster_noun=source.cluster_noun,
        )
    if not result.resolved.labelled and result.resolved.unlabelled:
        raise InputError(
            f"none of the {result.resolved.unlabelled:,} rows has a truth (a ground-truth label)",
            f"Give it in a column, with {format_option('ham')} and {format_option('spam')} or with "
            f"{format_option('truth_from')}, which also takes the filled sheet of "
            '"fourfold sample".',
            source.provenance.description.partition(";")[0],
        )
    if rows.weight is not None and not len(result.cases.truth):
        raise InputError("every weight is 0", "Give some rows a weight.", format_option("weight"))
    if settings.confidence is None and not result.has_class_scores:
        place = source.provenance.description.partition(";")[0]
        if note := check_for_confidence(result, is_named=settings.score is not None, place=place):
            return replace(result, notes=(note,))
    return result


def measure_filters(
    source: Source, wanted: RolesByFilter, settings: Settings
) -> dict[str, ClassifierResult]:
    """Evaluate each requested filter separately."""
    return {
        name: measure_filter(source, name, rows, settings)
        for name, rows in source.iter_filter_rows(wanted)
    }


def inspect_errors(
    source: Source, results: Mapping[str, ClassifierResult], settings: Settings
) -> dict[str, ClassifierResult]:
    """Return the results with error analysis, if it was requested or the source has rules."""
    if not (settings.mistakes or source.with_rules):
        return dict(results)
    # The import is deferred because it loads Polars.
    from fourfold.analyses.measuring.inspection import add_error_analysis

    return add_error_analysis(source, results)


def result_capabilities(results: Mapping[str, ClassifierResult]) -> set[Capability]:
    """Return the capabilities that any of the results has."""
    return {capability for result in results.values() for capability in result.list_capabilities()}


def refuse_several(source: Source, remedy: str) -> None:
    """Raise InputError if the source has more than one filter."""
    if len(source.filters) > 1:
        raise InputError(
            f"there are {len(source.filters)} filters: {format_list(source.filters)}", remedy
        )


def differ_in_groups(one: ClassifierResult, other: ClassifierResult) -> bool:
    """Return whether two results are grouped differently, so their groups cannot be merged."""
    names = {one.breakdown, other.breakdown} - {None}
    return len(names) > 1 or bool(one.tally.groups) != bool(other.tally.groups)


def merge_results(one: ClassifierResult, other: ClassifierResult) -> ClassifierResult:
    """Return the result for the data of both, which must have the same settings and columns.

    Groups are discarded if the two are grouped differently.
    """
    if differ_in_groups(one, other):
        ungrouped = (replace(r, tally=r.tally.ungrouped(), breakdown=None) for r in (one, other))
        return merge_results(*ungrouped)
    one.labelling.check_addable()
    other.labelling.check_addable()
    periods = [(result.settings.since, result.settings.until) for result in (one, other)]
    settings = one.settings
    if periods[0] != periods[1]:  # Results for different periods may be added.
        settings = replace(settings, since=None, until=None)
    for name, ours in settings.record(REPORT).items():
        theirs = getattr(other.settings, name)
        if ours != theirs and name not in ("since", "until", "relabel"):
            cause = f"these results differ in {name}: {ours} and {theirs}"
            raise InputError(cause, "Evaluate both with the same settings, then add them.")
    if one.tally.parts != other.tally.parts:
        ours, theirs = (" and ".join(result.tally.parts) for result in (one, other))
        cause = f"one result has {ours}, and the other {theirs}"
        raise InputError(cause, "Evaluate the same columns in both, then add them.")
    if sum(result.tally.matrix.copies.sum() for result in (one, other)) > MOST_MESSAGES:
        raise InputError("the sum has more than 10^15 messages", "Check the counts.")
    details = one.details.merged(other.details, one.settings.mistakes, one.settings.sign)
    return ClassifierResult.from_tally(
        one.tally + other.tally,
        settings,
        name=one.name,
        details=details,
        breakdown=one.breakdown or other.breakdown,
    )
