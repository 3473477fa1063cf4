"""Evaluate the filters in a source, and merge results."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fourfold.analyses.measuring.confidence import check_for_confidence
from fourfold.analyses.measuring.labelling import Labelling, ReviewLabelling, SheetLabelling
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, format_list, format_option
from fourfold.labels.vocabulary import MISSING, fold_label
from fourfold.options.capabilities import Capability
from fourfold.options.commands import REPORT
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.options.settings import Settings
from fourfold.sources.source import RolesByFilter, Source
from fourfold.tally.rows import DOMAIN_ROLE, MIN_CLUSTERS, Rows
from fourfold.tally.tally import Tally

MOST_GROUPS = 10_000


def _find_labelling(source: Source, name: str) -> Labelling:
    if review := source.find_review_design(name):
        return ReviewLabelling(review)
    return SheetLabelling() if source.is_review_sample else Labelling()


def measure_filter(source: Source, name: str, rows: Rows, settings: Settings) -> ClassifierResult:
    """Evaluate one filter's rows. Raise InputError if they cannot be evaluated."""
    settings = settings.for_filter(name)
    if not len(rows):
        raise InputError("there are no rows", "Give at least one.", source.provenance.description)
    if "group" in rows.labels and len(rows.labels["group"].labels) > MOST_GROUPS + 1:
        remedy = f"The limit is {MOST_GROUPS:,}. Choose a column with fewer values."
        raise InputError("there are too many groups", remedy, format_option("by"))
    if settings.largest_weight and rows.weight is None:
        rows = replace(rows, weight=np.ones(len(rows)))
    is_by_default = DOMAIN_ROLE in rows.labels
    if settings.largest_cluster and is_by_default:
        rows = rows.with_clusters()
    if source.classes and not settings.labels:
        positive = settings.positive or source.classes.positive
        settings = replace(settings, labels=source.classes.names, positive=positive)
    labelling = _find_labelling(source, name)
    with source.locate_errors(name):
        result = ClassifierResult.from_tally(
            source.tally(rows),
            settings,
            name=name,
            labelling=labelling,
            breakdown=source.breakdown,
            group_orders=[column.order for column in source.group_columns],
            cluster_noun=source.cluster_noun or ("sender" if is_by_default else None),
            rows_by_domain=rows if is_by_default else None,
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


def _ungroup(result: ClassifierResult) -> ClassifierResult:
    rows = result.rows_by_domain and result.rows_by_domain.without("group")
    return replace(result, tally=result.tally.ungrouped(), breakdown=None, rows_by_domain=rows)


def _find_classes_with_enough_domains(rows: Rows) -> set[str]:
    pairs = rows.distinct(["truth", DOMAIN_ROLE]).labels
    truths, domains = (np.array(c.labels, object)[c.codes] for c in pairs.values())
    distinct = {
        (fold_label(t), domain) for t, domain in zip(truths, domains, strict=True) if domain
    }
    return {truth for truth, n in Counter(t for t, _ in distinct).items() if n >= MIN_CLUSTERS}


def _cluster_afresh(rows: Rows) -> Rows:
    """Cluster by domain each class that now has enough domains."""
    enough, domain = _find_classes_with_enough_domains(rows), rows.labels[DOMAIN_ROLE]
    by_domain = rows.labels["truth"].lookup(lambda truth: fold_label(truth) in enough)
    cluster = rows.labels["cluster"].replaced_by(domain, by_domain * domain.lookup(bool) > 0)
    if cluster.used() == [None]:
        return rows.without("cluster")
    return replace(rows, labels={**rows.labels, "cluster": cluster})


def has_enough_domains(result: ClassifierResult) -> bool:
    """Return whether a result is clustered by default, and every class by its domains."""
    rows = result.rows_by_domain
    if not rows:
        return False
    truths = set(map(fold_label, rows.labels["truth"].used())) - MISSING
    return truths <= _find_classes_with_enough_domains(rows)


def merge_results(one: ClassifierResult, other: ClassifierResult) -> ClassifierResult:
    """Return the result for the data of both, which must have the same settings and columns.

    Groups are discarded if the two are grouped differently.
    """
    if differ_in_groups(one, other):
        return merge_results(_ungroup(one), _ungroup(other))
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
    parts = [result.tally.parts for result in (one, other)]
    if one.rows_by_domain and other.rows_by_domain:  # Either may have had too few domains.
        parts = [[part for part in each if part != "clusters"] for each in parts]
    if parts[0] != parts[1]:
        ours, theirs = map(" and ".join, parts)
        cause = f"one result has {ours}, and the other {theirs}"
        raise InputError(cause, "Evaluate the same columns in both, then add them.")
    if sum(result.tally.matrix.copies.sum() for result in (one, other)) > MOST_MESSAGES:
        raise InputError("the sum has more than 10^15 messages", "Check the counts.")
    details = one.details.merged(other.details, one.settings.mistakes, one.settings.sign)
    rows = None
    if one.rows_by_domain and other.rows_by_domain:
        rows = _cluster_afresh(
            one.rows_by_domain.with_clusters() + other.rows_by_domain.with_clusters()
        )
    return ClassifierResult.from_tally(
        Tally.from_rows(rows) if rows else one.tally + other.tally,
        settings,
        name=one.name,
        details=details,
        breakdown=one.breakdown or other.breakdown,
        group_orders=one.group_orders,
        cluster_noun=one.cluster_noun or other.cluster_noun,
        rows_by_domain=rows,
    )
