"""The section of a report that breaks results down by a column or by time."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.groups import (
    WorseGroup,
    count_errors,
    plausible_days,
    rank_groups_by_error,
)
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings
from fourfold.errors import format_empty_option, quote
from fourfold.render import numbers
from fourfold.render.document import (
    DOZEN,
    Block,
    BulletList,
    Chart,
    Details,
    Figure,
    Heading,
    Table,
    Text,
)
from fourfold.render.numbers import format_count, format_percent, join_with_and
from fourfold.render.parts import charts
from fourfold.render.parts.notes import group_notes
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find_measure

_MOST_NAMED, _FILTERS_ACROSS, _MEASURES_ACROSS = 50, 4, 2
_BESIDE_SEVERAL = 9  # Fewer groups are shown when several classifiers share the screen.
NO_NAME = "(empty)"
# Each kind of error maps to its measure and to a phrase that describes it.
_KINDS = {
    "false positives": ("fpr", "{loses} {rate} of {negative}"),
    "misses": ("sensitivity", "misses {rate} of {positive}"),
    "errors": ("accuracy", "gets {rate} of the items wrong"),
}


def _default_measures(result: ClassifierResult) -> tuple[str, ...]:
    if result.counts:
        return "sensitivity", "fpr"
    return ("accuracy",) if result.resolved.confusion else ("auc",)


def _sort_worse_groups(findings: ReportFindings) -> list[tuple[WorseGroup, str]]:
    """Return (group, classifier name) for each significantly worse group, by ascending p-value."""
    worse = ((group, name) for name, groups in findings.worse_groups.items() for group in groups)
    return sorted(worse, key=lambda entry: (entry[0].p, -entry[0].rate))


def _is_one_cluster(group: ClassifierResult) -> bool:
    if not group.tally.rows or group.resolved.labelled < 2:
        return False
    return group.cases.frame.n_clusters == 1 and bool(group.cases.frame.cluster.all())


def describe_groups(findings: ReportFindings) -> Iterator[str]:
    first, worse = findings.results[0], _sort_worse_groups(findings)
    count = len(first.groups)
    if count == 1:
        yield "There is only one group."
    elif not any(map(count_errors, findings.results)):
        yield f"Without verdicts or a threshold, none of the {count:,} groups can be tested."
    elif not worse and (untested := sum(map(_is_one_cluster, first.groups.values()))):
        yield (
            f"None of the {count:,} groups is shown to stand out, but {untested:,} of them lie in "
            "one cluster each, and cannot be tested. To take their rows as independent, give "
            f"{format_empty_option('cluster')}."
        )
    elif not worse:
        yield f"None of the {count:,} groups stands out: none has more errors than chance allows."
    else:
        names = list(dict.fromkeys(quote(group.name or NO_NAME) for group, _ in worse))
        verb = "stands" if len(names) == 1 else "stand"
        filters = list(dict.fromkeys(name for _, name in worse))
        if len(findings.results) > 1:
            whose = f" for {join_with_and(filters, 4)}"
        else:
            whose = ""
        yield (
            f"Of the {count:,} groups, {join_with_and(names, _MOST_NAMED)} {verb} "
            f"out{whose}, with more "
            "errors than chance allows."
        )
        group, name = worse[0]
        errors = first.words.fill(_KINDS[group.kind][1], rate=format_percent(group.rate))
        if not first.tally.is_weighted:
            errors += f" ({group.errors:,} of {round(group.errors / group.rate):,})"
        yield (
            f"{'There' if len(names) == 1 else f'In {names[0]}'}, "
            f"{'it' if name == ONLY_FILTER else name} {errors}, against "
            f"{format_percent(group.rate_of_rest)} elsewhere."
        )


def _count_gravest_errors(group: ClassifierResult) -> float:
    return next(iter(count_errors(group).values()), (0, 0))[0]


def _select_groups(findings: ReportFindings) -> list[str]:
    """Return the names of the groups to show: all if they are few, otherwise the worst."""
    names = list(findings.results[0].groups)
    if len(names) <= DOZEN:
        return names
    significant = {group.name for group, _ in _sort_worse_groups(findings)}
    rankings = [rank_groups_by_error(result) for result in findings.results]

    # The first kind of error is the gravest, as false positives are.
    gravest = {
        name: max(_count_gravest_errors(result.groups[name]) for result in findings.results)
        for name in names
    }
    most = max(names, key=gravest.__getitem__)

    def priority(name: str) -> tuple[bool, bool, float, float]:
        rank = max(ranking.get(name, 0) for ranking in rankings)
        is_most = name == most and gravest[name] > 0
        return not is_most, name not in significant, -rank, -gravest[name]

    limit = DOZEN if len(rankings) == 1 else _BESIDE_SEVERAL
    chosen = sorted(names, key=priority)[:limit]
    if plausible_days(findings.results[0]):
        return [name for name in names if name in chosen]
    return sorted(chosen, key=lambda name: priority(name)[1:])


def group_chart(findings: ReportFindings) -> Chart:
    """Chart the rate on which a group differs most significantly from the rest."""
    result = findings.results[0]
    key = _default_measures(result)[-1]
    if worse := _sort_worse_groups(findings):
        group, name = worse[0]
        result, key = findings.filters[name], _KINDS[group.kind][0]
    if plausible_days(result) and not any(findings.worse_groups.values()):
        return charts.time_chart(findings.results, key)
    names = [
        name for name in _select_groups(findings) if result.groups[name].value(key) is not None
    ]
    if not names:
        return charts.rate_chart(findings.results, key)
    prefix = f"{result.name}: " if len(findings.results) > 1 else ""
    groups = [result.groups[name] for name in names]
    return charts.rate_chart(groups, key, prefix, [name or NO_NAME for name in names])


def _format_cell(group: ClassifierResult, key: str) -> Figure:
    return numbers.format_estimate_or_reason(find_measure(key), group[key])


def _group_tables(result: ClassifierResult, names: Sequence[str]) -> Iterator[Table]:
    words, groups = result.words, {name or NO_NAME: result.groups[name] for name in names}

    def binary_row(name: str, group: ClassifierResult) -> list[str | Figure]:
        (_, ham), (_, spam) = count_errors(group).values()
        return [
            name,
            format_count(spam),
            _format_cell(group, "sensitivity"),
            format_count(ham),
            _format_cell(group, "fpr"),
        ]

    keys = list(result.settings.measure)
    if result.counts:
        header = ["", words.positive, words.stopped, words.negative, words.lost]
        yield Table(header, [binary_row(*entry) for entry in groups.items()])
        keys = [key for key in keys if key not in _default_measures(result)]
    else:
        keys = list(dict.fromkeys([*_default_measures(result), *keys]))
    for start in range(0, len(keys), _MEASURES_ACROSS):
        table_keys = keys[start : start + _MEASURES_ACROSS]
        rows: list[list[str | Figure]] = [
            [
                name,
                f"{group.resolved.labelled:,}",
                *(_format_cell(group, key) for key in table_keys),
            ]
            for name, group in groups.items()
        ]
        yield Table(["", f"{words.item}s", *table_keys], rows)


def _describe_gaps(result: ClassifierResult) -> Iterator[Text]:
    titles = {"fpr": result.words.cells.fp, "fnr": result.words.cells.fn, "error_rate": "errors"}
    clauses = [
        f"{numbers.format_inline(find_measure(key), gap)} in {titles.get(key, key)}"
        for key, gap in result.gaps.items()
        if gap.value is not None
    ]
    if clauses:
        yield Text(f"The widest gap between groups is {join_with_and(clauses)}.")


def _blocks_per_classifier(
    results: Sequence[ClassifierResult], names: Sequence[str]
) -> Iterator[Block]:
    for result in results:
        if len(results) > 1:
            yield Heading(f"{result.name}, by group")
        yield from _group_tables(result, [name for name in names if name in result.groups])
        yield from _describe_gaps(result)


def _errors_side_by_side(
    findings: ReportFindings, results: Sequence[ClassifierResult], names: Sequence[str]
) -> Iterator[Table]:
    """Yield tables of error counts by group. Rates for four classifiers would not fit a line."""
    significant = {(name, group.name, group.kind) for group, name in _sort_worse_groups(findings)}

    def errors(result: ClassifierResult, name: str) -> str:
        return " / ".join(
            format_count(count) + ("*" if (result.name, name, kind) in significant else "")
            for kind, (count, _) in count_errors(result.groups[name]).items()
        )

    def sizes(name: str) -> str:
        return " / ".join(
            format_count(n) for _, n in count_errors(results[0].groups[name]).values()
        )

    for start in range(0, len(results), _FILTERS_ACROSS):
        batch = results[start : start + _FILTERS_ACROSS]
        rows = [[name or NO_NAME, sizes(name), *(errors(r, name) for r in batch)] for name in names]
        gaps = (
            " / ".join(
                numbers.format_value(find_measure(k), g.value) if g.value is not None else "-"
                for k, g in r.gaps.items()
            )
            for r in batch
        )
        yield Table(
            ["", "out of", *(result.name for result in batch)], [*rows, ["widest gap", "", *gaps]]
        )


def _summary_blocks(
    findings: ReportFindings, results: Sequence[ClassifierResult]
) -> Iterator[Block]:
    first, names = results[0], _select_groups(findings)
    title = "By group"
    if len(names) < len(first.groups):
        title = f"The worst {len(names)} of {len(first.groups):,} groups"
    kinds = {tuple(count_errors(result)) for result in results}
    if len(results) == 1 or first.settings.measure or len(kinds) > 1 or kinds == {()}:
        yield from (Heading(title), *_blocks_per_classifier(results, names))
        return
    if first.counts:
        what = f"{first.words.cells.fp} / {first.words.cells.fn}"
    else:
        what = "errors"
    if any(findings.worse_groups.values()):
        mark = " (* stands out)"
    else:
        mark = " (none stands out)"
    yield Heading(f"{title}: {what}{mark}")
    yield from _errors_side_by_side(findings, results, names)


def group_blocks(findings: ReportFindings, results: Sequence[ClassifierResult]) -> Iterator[Block]:
    first = results[0]
    if len(results) == 1 and len(first.groups) <= DOZEN:
        yield from _summary_blocks(findings, results)
    else:
        all_names = list(first.groups)
        yield Details(
            "Every group",
            lambda: _blocks_per_classifier(results, all_names),
            list(_summary_blocks(findings, results)),
        )
    if texts := [note.text for note in group_notes(findings)]:
        yield Details("The groups that stand out", lambda: [BulletList(texts)])
    if plausible_days(first):
        keys = dict.fromkeys(key for result in results for key in _default_measures(result))
        yield Details(
            "Over time", lambda: (charts.time_chart(results, k) for k in keys), page_only=True
        )
