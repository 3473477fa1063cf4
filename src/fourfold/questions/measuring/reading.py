"""From a source to each of its filters, measured."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fourfold.errors import InputError, format_list, format_option
from fourfold.options.needs import Capability
from fourfold.options.settings import Settings
from fourfold.questions.measuring.confidence import check_for_confidence
from fourfold.questions.measuring.measured import ClassifierResult
from fourfold.sources.source import RolesByFilter, Source
from fourfold.tally.rows import Rows

MOST_GROUPS = 10_000


def measure_filter(source: Source, name: str, rows: Rows, settings: Settings) -> ClassifierResult:
    if not len(rows):
        raise InputError("there are no rows", "Give at least one.", source.origin.description)
    if "group" in rows.labels and len(rows.labels["group"].labels) > MOST_GROUPS + 1:
        remedy = f"The limit is {MOST_GROUPS:,}. Choose a column with fewer values."
        raise InputError("there are too many groups", remedy, format_option("by"))
    if settings.largest_weight and rows.weight is None:
        rows = replace(rows, weight=np.ones(len(rows)))
    review = source.review_of(name)
    with source.placing_errors(name):
        result = ClassifierResult.of(
            source.tally(rows),
            settings,
            name=name,
            review=review,
            drawn_by_us=source.drawn_by_us,
            breakdown=source.breakdown,
        )
    if not result.judged.labelled and result.judged.unlabelled:
        raise InputError(
            f"none of the {result.judged.unlabelled:,} rows has a truth",
            f"Give it in a column, with {format_option('ham')} and {format_option('spam')} or with "
            f"{format_option('truth_from')}, which also takes the filled sheet of "
            '"fourfold sample".',
            source.origin.description.partition(";")[0],
        )
    if rows.weight is not None and not len(result.cases.truth):
        raise InputError("every weight is 0", "Give some rows a weight.", format_option("weight"))
    if settings.confidence is None and not result.has_class_scores:
        place = source.origin.description.partition(";")[0]
        if note := check_for_confidence(result, is_named=settings.score is not None, place=place):
            return replace(result, notes=(note,))
    return result


def measure_filters(
    source: Source, wanted: RolesByFilter, settings: Settings
) -> dict[str, ClassifierResult]:
    return {
        name: measure_filter(source, name, rows, settings)
        for name, rows in source.rows_apart(wanted)
    }


def inspect_errors(
    source: Source, results: Mapping[str, ClassifierResult], settings: Settings
) -> dict[str, ClassifierResult]:
    """The results with their mistakes and rules, where those are asked for or at hand."""
    if not (settings.mistakes or source.with_rules):
        return dict(results)
    from fourfold.questions.measuring.inspection import add_error_analysis  # it loads Polars

    return add_error_analysis(source, results)


def result_capabilities(results: Mapping[str, ClassifierResult]) -> set[Capability]:
    return {need for result in results.values() for need in result.has()}


def refuse_several(source: Source, remedy: str) -> None:
    if len(source.filters) > 1:
        raise InputError(
            f"there are {len(source.filters)} filters: {format_list(source.filters)}", remedy
        )
