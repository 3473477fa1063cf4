"""Evaluate several filters on the same messages, test their differences, and rank them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from fourfold.analyses.compare import gate
from fourfold.analyses.compare.combining import Combined, combine_filters
from fourfold.analyses.compare.families import Families, PairTests, adjust_pvalues
from fourfold.analyses.compare.findings import CompareFindings, Pair, Place, significance_level
from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.compare.recommendation import recommend
from fourfold.analyses.inputs import (
    make_provenance,
    make_read_plan,
    open_input,
    roles_to_read,
    unknown_filter_error,
)
from fourfold.analyses.measuring.missing import count_unanswered, make_worst_case
from fourfold.analyses.measuring.reading import inspect_errors, measure_filter, result_capabilities
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import list_used_settings
from fourfold.analyses.requirements import (
    Check,
    allows_unscanned,
    check_requirements,
    fail_if_blocked,
    find_gate,
    list_gates,
    parse_requirement,
)
from fourfold.errors import InputError, Note, format_list, format_option, quote
from fourfold.labels.classes import SET_ASIDE_LABEL
from fourfold.options.commands import COMPARE
from fourfold.options.settings import USUAL_COST, Settings
from fourfold.sources.opening import open_source
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import Provenance, Source
from fourfold.stats import registry
from fourfold.stats.measure import Measure
from fourfold.stats.measures.scores import DELONG
from fourfold.tally.rows import Categorical, Mask, Rows

LOW_FPR = "sensitivity@0.001"


def _test_pairs(pairing: PairedResults, baseline: str | None) -> list[Pair]:
    """Test every pair of filters, or each against the baseline, with Holm's correction."""
    names = list(pairing.results)
    couples = list(combinations(names, 2))
    if baseline:
        couples = [(name, baseline) for name in names if name != baseline]
    families = Families(pairing, {couple: pairing.list_tested(*couple) for couple in couples})
    return [Pair(*couple, PairTests(families, couple)) for couple in couples]


def _choose_ranking_measure(
    results: Sequence[ClassifierResult], rank_by: str | None, cost: float | None
) -> Measure:
    """Return the requested metric to rank by, or the default for this kind of data."""
    if rank_by is not None and cost is not None:
        raise InputError(
            "there are two rules to rank by",
            f"Give {format_option('rank_by')} or {format_option('cost')}, not both.",
        )
    if rank_by is not None:
        measure = registry.find_measure(rank_by)
        if not measure.better:
            cause = f"{measure.key} is neither good nor bad"
            raise InputError(cause, "Choose a measure of the filter.", format_option("rank_by"))
        return measure
    has_verdicts = any(result.counts for result in results)
    if cost is None and has_verdicts and not any(result.classes.about_mail for result in results):
        return registry.find_measure("balanced_accuracy")  # Error costs are unknown outside mail.
    if cost is not None or has_verdicts:
        return registry.find_measure(f"tcr@{cost or USUAL_COST}")
    return registry.find_measure("accuracy" if results[0].positive is None else LOW_FPR)


def _rank_filters(pairing: PairedResults, pairs: Sequence[Pair], measure: Measure) -> list[Place]:
    """Rank the filters by their worst-case value, with missing data counted as errors.

    Two filters are marked as tied unless their difference is statistically significant.
    """
    values = {
        name: make_worst_case(result, allow_unscanned=pairing.allow_unscanned).value(measure.key)
        for name, result in pairing.results.items()
    }
    if not any(result.evaluator.supports(measure) for result in pairing.results.values()):
        cause = f"{measure.key} is undefined: {pairing.first[measure.key].undefined_because}"
        raise InputError(cause, f"Rank by another measure, with {format_option('rank_by')}.")
    sign = -1 if measure.better == "higher" else 1
    known = {name: sign * value for name, value in values.items() if value is not None}
    order = sorted(known, key=lambda name: (known[name], count_unanswered(pairing.results[name])))
    tested = {frozenset((p.a, p.b)): p.tests[measure.key] for p in pairs if measure.key in p.tests}
    couples = list(combinations(order, 2))
    if len(tested) < len(couples):
        tested = adjust_pvalues({frozenset(c): pairing.test(*c, measure) for c in couples})
    ties: dict[str, list[str]] = {name: [] for name in values}
    for ahead, behind in couples:
        is_infinitely_worse = (
            measure.is_of_probabilities and known[ahead] < known[behind] == math.inf
        )
        if not (
            is_infinitely_worse
            or tested[frozenset((ahead, behind))].is_significant(significance_level(pairing.first))
        ):
            ties[ahead].append(behind)
            ties[behind].append(ahead)

    def rank(name: str) -> int:
        return 1 + sum(name not in known or other < known[name] for other in known.values())

    unranked = [name for name in values if name not in known]
    return [Place(name, rank(name), values[name], ties[name]) for name in order + unranked]


def _auc_order_notes(results: Mapping[str, ClassifierResult], rule: Measure) -> Iterator[Note]:
    """Yield a note if AUC and sensitivity at a low false positive rate disagree on the order."""
    figures = {
        name: (auc, sensitivity)
        for name, result in results.items()
        if (auc := result["auc"].value) is not None
        and (sensitivity := result[LOW_FPR].value) is not None
    }
    by_auc = sorted(figures, key=figures.__getitem__, reverse=True)
    reversed_pairs = [
        f"{first} has a higher AUC than {second}, but catches less"
        for first, second in combinations(by_auc, 2)
        if figures[first][1] < figures[second][1]
    ]
    if reversed_pairs:
        text = (
            "The order by AUC is not the order at an fpr of 0.1%, on this sample: "
            f"{'; '.join(reversed_pairs[:5])}."
        )
        yield Note("auc-order", text, "warning" if rule.scores else "info")


def _delong_notes(pairs: Sequence[Pair], settings: Settings) -> Iterator[Note]:
    methods = (test.method for pair in pairs for test in pair.tests.values())
    if settings.interval == DELONG and DELONG in methods:
        text = (
            "DeLong's paired interval and p are too sure where errors are rare. Without "
            f"{format_option('interval')} they hold."
        )
        yield Note("delong", text, level="warning")


def _exclude_verdicts(rows: Rows, chosen: Mask) -> Rows:
    """Exclude the chosen rows' verdicts. Their scores still count, as for a single filter."""
    if "verdict" not in rows.labels:
        return rows
    verdicts = rows.labels["verdict"]
    codes = np.where(chosen, len(verdicts.labels), verdicts.codes.astype(np.intp))
    return replace(
        rows,
        labels={**rows.labels, "verdict": Categorical((*verdicts.labels, SET_ASIDE_LABEL), codes)},
    )


def _remove_settled_ties(findings: CompareFindings) -> CompareFindings:
    """Remove ties between filters where other tests show that one is ahead.

    Significantly fewer errors of both kinds implies a better value of any confusion matrix metric.
    """
    if not (findings.rank_by.cells or findings.rank_by.key == "accuracy"):
        return findings
    settled = {
        frozenset((pair.a, pair.b))
        for pair in findings.pairs
        if (gains := findings.winners_by_measure(pair)).keys() == {"sensitivity", "fpr"}
        and set(gains.values()) in ({pair.a}, {pair.b})
    }
    settled |= {
        frozenset((findings.ranking[0].filter, name)) for name in findings.behind_due_to_missing
    }
    ranking = [
        replace(p, tied_with=[n for n in p.tied_with if frozenset((n, p.filter)) not in settled])
        for p in findings.ranking
    ]
    return replace(findings, ranking=ranking)


def _pair_results(source: Source, settings: Settings) -> tuple[PairedResults, list[Note]]:
    """Evaluate all filters on the same rows. A row dropped for one filter is dropped for all."""
    rows = source.rows(roles_to_read(source, settings))
    pairing = PairedResults(rows, {n: measure_filter(source, n, rows[n], settings) for n in rows})
    if len({result.positive is None for result in pairing.results.values()}) > 1:
        cause = "some filters give two classes, and others more"
        raise InputError(cause, f"List the classes with {format_option('labels')}.")
    notes = []
    by_verdict, by_score = pairing.dropped()
    dropped = by_verdict | by_score
    if dropped.any():
        count = int(pairing.counts[dropped].sum())
        text = (
            f"Messages that any filter left unsure or unscanned are left out for all: {count:,}. "
            "That flatters a filter that fails on the mail it finds hard."
        )
        notes.append(Note("dropped-for-all", text, level="warning"))
        # A verdict that comes from a threshold can be left out only with its whole row.
        has_threshold = any(r.settings.threshold is not None for r in pairing.results.values())
        kept = ~dropped if has_threshold else ~by_score
        rows = {
            name: _exclude_verdicts(filter_rows, by_verdict).take(kept)
            for name, filter_rows in rows.items()
        }
        pairing = PairedResults(
            rows, {n: measure_filter(source, n, rows[n], settings) for n in rows}
        )
    return pairing, notes


def _add_combined_filter(
    parts: PairedResults, settings: Settings
) -> tuple[PairedResults, Combined | None]:
    """Check that the baseline exists, and add the combined filter if one was requested."""
    names, baseline = list(parts.results), settings.baseline
    if baseline is not None and baseline not in names:
        raise unknown_filter_error(baseline, names, "baseline")
    if settings.combine is None:
        return parts, None
    return combine_filters(parts, settings.combine, settings)


def compare_source(source: Source, settings: Settings) -> CompareFindings:
    """Compare the filters in an open source, check any requirements, and recommend one."""
    if len(source.filters) < 2:
        raise InputError(
            f"there is only one filter, {format_list(source.filters)}",
            "Give a table with columns such as a_verdict and b_verdict, a file for each filter, "
            f"or {format_option('verdict')} or {format_option('score')} more than once.",
        )
    margins = gate.parse_margins(settings)
    required = [parse_requirement(text) for text in settings.require if not find_gate(text)]
    parts, notes = _pair_results(source, settings)
    pairing, combination = _add_combined_filter(parts, settings)
    pairing = replace(pairing, allow_unscanned=allows_unscanned(required))
    pairs = _test_pairs(pairing, settings.baseline)
    if untestable := next((pair for pair in pairs if not pair.tests), None):
        cause = f"{quote(untestable.a)} and {quote(untestable.b)} have nothing in common to test"
        raise InputError(cause, "Give both verdicts, or both scores for spam and for ham.")
    rule = _choose_ranking_measure(list(pairing.results.values()), settings.rank_by, settings.cost)
    alone, by_all = parts.mistakes()
    comparison_settings = {
        "rank_by": rule.key,
        "baseline": settings.baseline,
        "combine": settings.combine,
        "threshold": settings.threshold,
        **({"own_thresholds": settings.own_thresholds} if settings.own_thresholds else {}),
    }
    notes += _auc_order_notes(pairing.results, rule)
    notes += _delong_notes(pairs, settings)
    findings = CompareFindings(
        ranking=_rank_filters(pairing, pairs, rule),
        filters={**pairing.results, **inspect_errors(source, parts.results, settings)},
        provenance=make_provenance(source, settings, result_capabilities(pairing.results), *notes),
        settings_used=list_used_settings(pairing.first) | comparison_settings,
        pairing=pairing,
        margins=margins,
        pairs=pairs,
        primary_metrics={(p.a, p.b): pairing.primary_metrics(p.a, p.b) for p in pairs},
        rank_by=rule,
        is_rule_given=settings.rank_by is not None,
        baseline=settings.baseline,
        wrong_alone=alone,
        wrong_by_all=by_all,
        combined=combination,
    )
    checks: list[Check] = []
    for name in list_gates(settings.require):
        of_gate = findings.gate(name, allow_unscanned=pairing.allow_unscanned)
        gate.refuse_empty_gate(of_gate)
        checks += of_gate
    checks += check_requirements(
        (r for r in findings.results if r.name != settings.baseline), required
    )
    findings = replace(findings, checks=fail_if_blocked(checks, findings.blocked_by))
    findings = _remove_settled_ties(findings)
    return replace(findings, recommendation=recommend(findings))


def compare(settings: Settings) -> CompareFindings:
    """Open the input, and compare its filters."""
    moves_threshold = bool(settings.own_thresholds)
    plan = replace(make_read_plan(settings), joins_filters=True, moves_threshold=moves_threshold)
    return compare_source(open_input(plan, settings), settings)


SCORES = Path(__file__).parents[2] / "data" / "scores.csv"
_CREDIT = (
    "SpamAssassin 4.0.1, rspamd 3.4, bogofilter 1.2.5 and SpamProbe 1.4d on the public corpus of "
    "the Apache SpamAssassin project, whose work the mail and its labels are"
)
_CAVEAT = Note(
    "demo-data",
    "This is sample data, and no ranking of today's filters: the mail is mostly of 2002, network "
    "checks were off, the filters that learn were trained on a random quarter of it rather than "
    "the earliest, and 87 of these messages repeat a training message.",
    level="warning",
)


def demo() -> CompareFindings:
    """Compare four filters on the bundled sample data."""
    settings = Settings(command=COMPARE, data=SCORES)
    source = open_source(ReadPlan(data=SCORES, cluster="domain", joins_filters=True))
    source.cluster_noun = "sender"
    source.provenance = Provenance(_CREDIT, (SCORES,), (_CAVEAT,))
    return compare_source(source, settings)
