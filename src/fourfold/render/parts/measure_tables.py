"""Tables of arbitrary measures for one or more classifiers."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render import numbers
from fourfold.render.document import Block, Figure, Table, Text
from fourfold.stats.estimate import UNREAD
from fourfold.stats.measure import Measure

_ACROSS = 3  # This many figures with intervals fit beside a name in 80 columns.
_AUC_NEAR_ONE = 0.9


def _format_title(result: ClassifierResult, measure: Measure) -> str:
    title = measure.format_text(measure.title, result.words)
    if not result.evaluator.projects(measure):
        return title
    return f"{title}, projected"


def interval_legend(result: ClassifierResult) -> Text:
    return Text(
        f"In brackets: {numbers.format_given_percent(result.settings.level)} confidence intervals."
    )


def comparison_table(
    results: Sequence[ClassifierResult], measures: Sequence[Measure], *, intervals: bool = True
) -> Table:
    def cell(result: ClassifierResult, measure: Measure) -> Figure:
        if intervals:
            return numbers.format_estimate(measure, result[measure.key])
        return Figure(numbers.format_value(measure, result.value(measure.key)))

    return Table(
        ["", *(Figure(_format_title(results[0], measure), measure.key) for measure in measures)],
        [[result.name, *(cell(result, measure) for measure in measures)] for result in results],
    )


def _format_auc_complement(result: ClassifierResult) -> Figure:
    """Format 1 - AUC as a percentage, as TREC does, which is easier to read when AUC is near 1."""
    area = result["auc"]
    if area.value is None or area.low is None or area.high is None:
        return Figure(
            numbers.UNDEFINED if area.value is None else numbers.format_percent(1 - area.value)
        )
    low, high = numbers.format_percent(1 - area.high), numbers.format_percent(1 - area.low)
    return Figure(numbers.format_percent(1 - area.value), f"({low} to {high})")


def measure_blocks(
    results: Sequence[ClassifierResult], measures: Sequence[Measure]
) -> Iterator[Block]:
    columns: list[tuple[Figure, list[Figure]]] = []
    reasons: dict[str, list[str]] = {}
    for measure in measures:
        estimates = [result[measure.key] for result in results]
        figures = [numbers.format_estimate(measure, estimate) for estimate in estimates]
        columns.append((Figure(_format_title(results[0], measure), measure.key), figures))
        if measure.key == "auc" and any((e.value or 0) > _AUC_NEAR_ONE for e in estimates):
            columns.append(
                (Figure("1 - AUC"), [_format_auc_complement(result) for result in results])
            )
        for reason in dict.fromkeys(estimate.undefined_because for estimate in estimates):
            if reason and reason != UNREAD:
                reasons.setdefault(reason, []).append(measure.key)

    if len(results) == 1:
        yield Table(
            ["", "", ""], [[head.text, head.detail, figure] for head, [figure] in columns], 2
        )
    else:
        for start in range(0, len(columns), _ACROSS):
            heads, cells = zip(*columns[start : start + _ACROSS], strict=True)
            yield Table(["", *heads], list(zip((r.name for r in results), *cells, strict=True)))
    for reason, keys in reasons.items():
        yield Text(f"Undefined, because {reason}: {', '.join(keys)}.")
