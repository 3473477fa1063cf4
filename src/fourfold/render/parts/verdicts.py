"""The section of a report on the binary confusion matrix and its rates."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render import numbers
from fourfold.render.document import Answers, Block, Details, Figure, Heading, Table, make_section
from fourfold.render.numbers import format_count, format_one_in, format_rough_estimate
from fourfold.render.parts.headline import describe_volume
from fourfold.render.parts.measure_tables import comparison_table, interval_legend
from fourfold.stats.estimate import Estimate
from fourfold.stats.measure import Measure
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure
from fourfold.stats.words import Terminology

HEADLINES = ("sensitivity", "ppv", "fpr")
_THREE_RATES = 'Three numbers go by the name "false-positive rate"'


def _format_basis(result: ClassifierResult, measure: Measure) -> str:
    """Format the counts behind a proportion, as in "1,022 of 1,416"."""
    if not result.counts or result[measure.key].value is None:
        return ""
    if result.evaluator.projects(measure):
        return "projected"
    if result.tally.is_weighted:
        return "estimated"
    return numbers.format_basis(measure, result.counts)


def _format_fpr(result: ClassifierResult) -> tuple[str, str]:
    """Return the false positive rate and its upper bound, each as "1 in N" if it is small."""
    fpr = result["fpr"]
    if fpr.value is None or fpr.high is None:
        return numbers.UNDEFINED, ""
    if fpr.value:
        observed = format_one_in(fpr.value)
    elif result.tally.is_weighted:
        observed = "none seen"
    else:
        observed = _format_basis(result, find_measure("fpr")).replace("0", "none", 1)
    return observed, format_one_in(fpr.high)


def _headline_answers(result: ClassifierResult) -> Answers:
    figures = {
        key: numbers.format_estimate(find_measure(key), result[key]) for key in HEADLINES[:2]
    }
    value_width = max(len(figure.text) for figure in figures.values())
    detail_width = max(len(figure.detail) for figure in figures.values())
    rows = []
    for key in HEADLINES:
        measure, estimate = find_measure(key), result[key]
        if estimate.value is None and estimate.low is not None:
            answer, rest = numbers.format_estimate(measure, estimate).text, ""
        elif estimate.value is None:
            answer, rest = numbers.UNDEFINED, f": {estimate.undefined_because}"
        elif figure := figures.get(key):
            answer, gap = figure.text, " " * (value_width - len(figure.text))
            rest = f"{gap} {figure.detail:{detail_width}} {_format_basis(result, measure)}"
        else:
            answer, worst = _format_fpr(result)
            rest = f"; it could be as bad as {worst}"
        rows.append((measure.format_text(measure.question, result.words), answer, rest))
    words = result.words
    if words == Terminology():
        questions = {"fp": "How many good messages were lost?", "fn": "How many spams were missed?"}
    else:
        questions = {
            "fp": f"How many items of {words.negative} were flagged?",
            "fn": f"How many items of {words.positive} were missed?",
        }
    for kind, count in result.estimated.items():
        limits = f"{count.low:,.0f} to {count.high:,.0f}"
        if count.value is None:
            answer_parts = (limits, "")
        else:
            answer_parts = (f"{count.value:,.0f}", f" ({limits})")
        rows.append((questions[kind], *answer_parts))
    if result.design.estimated_from:
        figure = numbers.format_estimate(find_measure("prevalence"), result["prevalence"])
        question = words.fill("How much of the {data} is {positive}?")
        rows.append((question, figure.text, f" {figure.detail}"))
    return Answers(rows)


def _format_cells(result: ClassifierResult) -> list[str]:
    assert result.counts is not None
    return ["unknown" if count is None else format_count(count) for count in astuple(result.counts)]


def _fourfold_table(result: ClassifierResult) -> Iterator[Block]:
    words = result.words
    tp, fp, fn, tn = (
        Figure(count, f"{name} ({cell})")
        for count, name, cell in zip(
            _format_cells(result), words.cells, ("TP", "FP", "FN", "TN"), strict=True
        )
    )
    rows: list[list[str | Figure]] = [[words.positive, tp, fn], [words.negative, fp, tn]]
    yield Table(["", "flagged", words.delivered], rows)
    unscanned = numbers.unscanned_adjective(words).capitalize()
    lines = {"Unsure": result.resolved.unsure, unscanned: result.resolved.unscanned}
    if any(lines.values()):
        yield Table(
            ["", ""], [[name, format_count(count)] for name, count in lines.items() if count]
        )


def _counts_table(results: Sequence[ClassifierResult]) -> Table:
    words = results[0].words
    titles = {"unsure": "unsure", "unscanned": numbers.unscanned_adjective(words)}
    extra = [line for line in titles if any(getattr(r.resolved, line) for r in results)]
    names = zip(words.cells, ("(TP)", "(FP)", "(FN)", "(TN)"), strict=True)
    return Table(
        ["", *(Figure(name, cell) for name, cell in names), *(titles[line] for line in extra)],
        [
            [r.name, *_format_cells(r), *(f"{getattr(r.resolved, line):,}" for line in extra)]
            for r in results
        ],
    )


def _tpr_fpr_table(results: Sequence[ClassifierResult]) -> Table:
    def row(result: ClassifierResult) -> list[str | Figure]:
        _, lost, missed, _ = _format_cells(result)
        rates = (
            numbers.format_estimate(find_measure(key), result[key])
            for key in ("sensitivity", "fpr")
        )
        return [result.name, *rates, missed, lost]

    words, level = results[0].words, numbers.format_given_percent(results[0].settings.level)
    header: list[str | Figure] = [
        "",
        *(Figure(name, f"({level} interval)") for name in (words.cells.tp, words.cells.fp)),
        Figure("missed", "(FN)"),
        Figure(words.lost, "(FP)"),
    ]
    return Table(header, [row(result) for result in results])


def _volume_table(results: Sequence[ClassifierResult]) -> Table:
    rows: list[list[str | Figure]] = [
        [result.name, *map(format_rough_estimate, result.per_volume.values())] for result in results
    ]
    names = results[0].words.cells
    return Table([f"in {describe_volume(results[0])}", names.fp, names.fn], rows)


def _false_positive_rates_table(result: ClassifierResult) -> Table:
    def row(measure: Measure, estimate: Estimate) -> list[str | Figure]:
        title = Figure(measure.format_text(measure.title, result.words), measure.key)
        basis = Figure(
            estimate.undefined_because or _format_basis(result, measure),
            wraps=estimate.value is None,
        )
        return [title, numbers.format_estimate(measure, estimate), basis]

    return Table(
        ["", "", ""], [row(find_measure(key), result[key]) for key in FALSE_POSITIVE_RATES]
    )


def verdict_blocks(results: Sequence[ClassifierResult], *, has_room: bool) -> Iterator[Block]:
    """Yield the confusion matrix and the main rates of the results that have counts."""
    with_counts = [result for result in results if result.counts]
    first, title = with_counts[0], with_counts[0].words.fill("What happened to the {data}")
    if len(results) == 1:
        yield from (_headline_answers(first), interval_legend(first))
        if first.known_counts:
            yield from make_section(title, lambda: _fourfold_table(first), fits=has_room)
        yield from (Heading(_THREE_RATES), _false_positive_rates_table(first))
        return
    if first.per_volume:
        yield _volume_table(with_counts)
    if first.per_volume and first.groups:
        yield Details("The two rates", lambda: [_tpr_fpr_table(with_counts)])
    else:
        yield _tpr_fpr_table(with_counts)
    rates = [find_measure(key) for key in FALSE_POSITIVE_RATES]
    brief: list[Block] = [
        Heading(_THREE_RATES),
        comparison_table(with_counts, rates, intervals=False),
    ]
    yield Details(
        title,
        lambda: [
            _counts_table(with_counts),
            Heading(_THREE_RATES),
            comparison_table(with_counts, rates),
        ],
        brief,
    )
