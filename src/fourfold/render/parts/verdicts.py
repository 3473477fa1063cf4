"""The part of a report that is about the fourfold table."""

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

HEADLINES = ("sensitivity", "ppv", "fpr")
_THREE_RATES = 'Three numbers go by the name "false-positive rate"'


def _basis(result: ClassifierResult, measure: Measure) -> str:
    """The counts behind a proportion, such as "1,022 of 1,416"."""
    if not result.counts or result[measure.key].value is None:
        return ""
    if result.evaluator.projects(measure):
        return "projected"
    if result.tally.is_weighted:
        return "estimated"
    return numbers.format_basis(measure, result.counts)


def _loss(result: ClassifierResult) -> tuple[str, str]:
    """Lost good mail as "1 in so many", and the worst that it could be."""
    lost = result["fpr"]
    if lost.value is None or lost.high is None:
        return numbers.UNDEFINED, ""
    if lost.value:
        seen = format_one_in(lost.value)
    else:
        seen = _basis(result, find_measure("fpr")).replace("0", "none", 1)
    seen = "none seen" if result.tally.is_weighted and not lost.value else seen
    return seen, format_one_in(lost.high)


def _questions(result: ClassifierResult) -> Answers:
    figures = {
        key: numbers.format_estimate(find_measure(key), result[key]) for key in HEADLINES[:2]
    }
    value_width = max(len(shown.text) for shown in figures.values())
    detail_width = max(len(shown.detail) for shown in figures.values())
    rows = []
    for key in HEADLINES:
        measure, estimate = find_measure(key), result[key]
        if estimate.value is None and estimate.low is not None:
            answer, rest = numbers.format_estimate(measure, estimate).text, ""
        elif estimate.value is None:
            answer, rest = numbers.UNDEFINED, f": {estimate.undefined_because}"
        elif shown := figures.get(key):
            answer, gap = shown.text, " " * (value_width - len(shown.text))
            rest = f"{gap} {shown.detail:{detail_width}} {_basis(result, measure)}"
        else:
            answer, worst = _loss(result)
            rest = f"; it could be as bad as {worst}"
        rows.append((measure.say(measure.question, result.words), answer, rest))
    commands = {"fp": "How many good messages were lost?", "fn": "How many spams were missed?"}
    for kind, count in result.estimated.items():
        limits = f"{count.low:,.0f} to {count.high:,.0f}"
        if count.value is None:
            said = (limits, "")
        else:
            said = (f"{count.value:,.0f}", f" ({limits})")
        rows.append((commands[kind], *said))
    if result.design.estimated_from:
        shown = numbers.format_estimate(find_measure("prevalence"), result["prevalence"])
        rows.append(("How much of the mail is spam?", shown.text, f" {shown.detail}"))
    return Answers(rows)


def _cells(result: ClassifierResult) -> list[str]:
    assert result.counts is not None
    return ["unknown" if count is None else format_count(count) for count in astuple(result.counts)]


def _fourfold_table(result: ClassifierResult) -> Iterator[Block]:
    words = result.words
    tp, fp, fn, tn = (
        Figure(count, f"{name} ({cell})")
        for count, name, cell in zip(
            _cells(result), words.cells, ("TP", "FP", "FN", "TN"), strict=True
        )
    )
    rows: list[list[str | Figure]] = [[words.positive, tp, fn], [words.negative, fp, tn]]
    yield Table(["", "flagged", words.delivered], rows)
    lines = {"Unsure": result.resolved.unsure, "Unscanned": result.resolved.unscanned}
    if any(lines.values()):
        yield Table(
            ["", ""], [[name, format_count(count)] for name, count in lines.items() if count]
        )


def _counts_table(results: Sequence[ClassifierResult]) -> Table:
    words = results[0].words
    extra = [
        line for line in ("unsure", "unscanned") if any(getattr(r.resolved, line) for r in results)
    ]
    names = zip(words.cells, ("(TP)", "(FP)", "(FN)", "(TN)"), strict=True)
    return Table(
        ["", *(Figure(name, cell) for name, cell in names), *extra],
        [
            [r.name, *_cells(r), *(f"{getattr(r.resolved, line):,}" for line in extra)]
            for r in results
        ],
    )


def _both_rates(results: Sequence[ClassifierResult]) -> Table:
    def row(result: ClassifierResult) -> list[str | Figure]:
        _, lost, missed, _ = _cells(result)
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


def _three_rates(result: ClassifierResult) -> Table:
    def row(measure: Measure, estimate: Estimate) -> list[str | Figure]:
        title = Figure(measure.say(measure.title, result.words), measure.key)
        basis = Figure(
            estimate.undefined_because or _basis(result, measure), wraps=estimate.value is None
        )
        return [title, numbers.format_estimate(measure, estimate), basis]

    return Table(
        ["", "", ""], [row(find_measure(key), result[key]) for key in FALSE_POSITIVE_RATES]
    )


def verdict_blocks(results: Sequence[ClassifierResult], *, has_room: bool) -> Iterator[Block]:
    """For those of the results that have counts."""
    counted = [result for result in results if result.counts]
    first, happened = counted[0], counted[0].words.fill("What happened to the {everything}")
    if len(results) == 1:
        yield from (_questions(first), interval_legend(first))
        if first.known_counts:
            yield from make_section(happened, lambda: _fourfold_table(first), fits=has_room)
        yield from (Heading(_THREE_RATES), _three_rates(first))
        return
    if first.per_volume:
        yield _volume_table(counted)
    if first.per_volume and first.groups:
        yield Details("The two rates", lambda: [_both_rates(counted)])
    else:
        yield _both_rates(counted)
    rates = [find_measure(key) for key in FALSE_POSITIVE_RATES]
    brief: list[Block] = [Heading(_THREE_RATES), comparison_table(counted, rates, intervals=False)]
    yield Details(
        happened,
        lambda: [_counts_table(counted), Heading(_THREE_RATES), comparison_table(counted, rates)],
        brief,
    )
