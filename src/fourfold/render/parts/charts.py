"""Select the data for each chart. The costly work is deferred until a chart is drawn."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fourfold.analyses.findings import classifier_noun, display_name
from fourfold.analyses.measuring.curves import (
    calibration_bins,
    find_current_threshold,
    has_probabilities,
    select_curve_points,
)
from fourfold.analyses.measuring.groups import plausible_days
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render.document import CHART_WIDTH, DOZEN, Block, Chart, Slider, Text
from fourfold.render.numbers import (
    format_basis,
    format_count,
    format_exact,
    format_given_percent,
    format_inline,
    format_percent,
    format_value,
    join_with_and,
)
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.estimate import Estimate
from fourfold.stats.measure import Measure
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find_measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fourfold.render.charts.style import Span

Results = Sequence[ClassifierResult]
MOST_DRAWN = 8  # There are this many colours for classifiers.
_FEWEST_TO_PLOT, _MOST_LETTERS, _LETTERS_A_LINE = 20, 26, 34
KEY_LINE, _ROW = 0.21, 0.46  # inches


def _to_span(estimate: Estimate) -> "Span | None":
    from fourfold.render.charts.style import Span

    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high in (None, math.inf):
        return None
    return Span(value, low, high or 0)


def _colour(index: int) -> str:
    from fourfold.render.charts.style import pick_colour

    return pick_colour(index)


def _describe_intervals(result: ClassifierResult) -> str:
    return f"{format_given_percent(result.settings.level)} intervals"


def _select_scored(results: Results) -> Results:
    return [result for result in results if result.value("auc") is not None]


def _select_drawn(results: Results) -> list[tuple[int, ClassifierResult]]:
    """Return (colour index, result) for the results whose curves are drawn.

    Each keeps the colour it has in other charts, unless there are more results than colours.
    """
    if len(results) > MOST_DRAWN:
        return list(enumerate(_select_scored(results)[:MOST_DRAWN]))
    return [(results.index(result), result) for result in _select_scored(results)]


def _subset_suffix(results: Results) -> str:
    if len(results) > MOST_DRAWN:
        return f" ({MOST_DRAWN} of {len(results)} {classifier_noun(results[0].words)}s)"
    return ""


def _describe_omitted(results: Results) -> str:
    rest = [result.name for result in results[MOST_DRAWN:]]
    if not rest:
        return ""
    noun = classifier_noun(results[0].words)
    return f" Only {MOST_DRAWN} {noun}s are drawn; left out: {join_with_and(rest, DOZEN)}."


def confusion_chart(result: ClassifierResult, index: int, most_classes: int = 40) -> Chart:
    counts, words = result.counts, result.words

    title = "Truth by verdict" if result.name == ONLY_FILTER else result.name

    def draw_fourfold(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        assert counts is not None
        cells = [
            (
                "unknown" if count is None else format_count(count),
                name,
                format_inline(find_measure(key), result[key]).replace(" (", "\n("),
            )
            for count, name, key in zip(
                (counts.tp, counts.fp, counts.fn, counts.tn),
                words.cells,
                ("sensitivity", "fpr", "fnr", "specificity"),
                strict=True,
            )
        ]
        tables.plot_fourfold_table(
            ax, title, (words.positive, words.negative), cells, _colour(index)
        )

    if counts and len(result.by_class) <= 2:
        caption = f"The fourfold table, with each row's shares and {_describe_intervals(result)}."
        return Chart(caption, draw_fourfold, (CHART_WIDTH, 3.4))
    errors = {name: scores.counts.fp + scores.counts.fn for name, scores in result.by_class.items()}
    worst = set(sorted(errors, key=errors.__getitem__, reverse=True)[:most_classes])
    positions = {name: place for place, name in enumerate(name for name in errors if name in worst)}

    def draw_heat_map(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        grid = np.zeros((len(positions), len(positions)))
        for (truth, verdict), count in result.matrix.items():
            if truth in positions and verdict is not None and verdict in positions:
                grid[positions[truth], positions[verdict]] = count
        totals = np.array([result.by_class[name].support for name in positions])
        tables.plot_heat_map(ax, title, list(positions), grid, totals, _colour(index))

    letters = min(max(map(len, positions), default=0), _MOST_LETTERS)
    size = CHART_WIDTH, CHART_WIDTH * 1.05
    if len(positions) > DOZEN or letters > DOZEN:
        side = 0.6 + 0.105 * letters + max(0.185 * len(positions), 2.2)
        size = max(side + 0.9, 5.1), side + 0.2
    if len(positions) < len(errors):
        remark = f" These are the {len(positions)} classes with the most errors."
    else:
        remark = ""
    return Chart(
        f"Each true class by verdict; stronger is a larger share of it.{remark}",
        draw_heat_map,
        size,
    )


def _measure_rows(names: Collection[str]) -> float:
    """Return the height in inches of rows, whose names take two lines if they are long."""
    is_long = any(len(name) > _LETTERS_A_LINE for name in names)
    return len(names) * (_ROW + KEY_LINE * is_long)


def interval_chart(
    title: str,
    caption: str,
    rows: Mapping[str, tuple[Estimate, int, str]],
    *,
    as_percent: bool = True,
) -> Chart:
    """Chart estimates with their intervals. Each row is (estimate, colour index, label)."""

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        spans = {
            name: (span, _colour(index), text)
            for name, (estimate, index, text) in rows.items()
            if (span := _to_span(estimate))
        }
        tables.plot_intervals(ax, title, spans, as_percent)

    is_empty = all(estimate.high in (None, math.inf) for estimate, *_ in rows.values())
    return Chart(caption, draw, (CHART_WIDTH, 0.9 + _measure_rows(rows)), is_empty)


def _format_counts(result: ClassifierResult, measure: Measure) -> str:
    """Return a share's counts, as in " (3 of 250)", or nothing if it has none."""
    is_counted = measure.is_share and not result.tally.is_weighted
    if not (result.counts and is_counted) or result.evaluator.projects(measure):
        return ""
    return f" ({format_basis(measure, result.counts)})"


def rate_chart(results: Results, key: str, title: str = "", names: Sequence[str] = ()) -> Chart:
    """Chart one measure with its interval for each result.

    Pass `names` if the results are groups of one classifier, which then share a colour.
    """
    measure = find_measure(key)
    rows = {
        names[index] if names else result.name: (
            result[key],
            0 if names else index,
            format_value(measure, result[key].value)
            + (_format_counts(result, measure) if names else ""),
        )
        for index, result in enumerate(results)
    }
    intervals = _describe_intervals(results[0])
    caption = f"{measure.key}, with {intervals}; {measure.better or 'neither'} is better."
    lacking = [
        name for name, (e, *_) in rows.items() if e.low is None or e.high in (None, math.inf)
    ]
    if lacking:
        caption += f" Left out, for want of an interval: {join_with_and(lacking, DOZEN)}."
    question = title + measure.format_text(measure.question, results[0].words)
    return interval_chart(question, caption, rows, as_percent=measure.as_percent)


def error_bar_chart(
    title: str, caption: str, kinds: Sequence[str], rows: Mapping[str, tuple[Sequence[float], str]]
) -> Chart:
    """Chart two kinds of error as stacked bars. Each row is (the two lengths, label)."""

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        tables.plot_bars(ax, title, dict(zip(kinds, map(_colour, (1, 0)), strict=True)), rows)

    return Chart(caption, draw, (CHART_WIDTH, 1.1 + _measure_rows(rows)))


def curve_chart(results: Results, *, roc: bool) -> Chart:
    words = results[0].words
    drawn, suffix = _select_drawn(results), _subset_suffix(_select_scored(results))
    x_key, y_key = ("fpr", "sensitivity") if roc else ("sensitivity", "ppv")

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import scores as score_plots

        ham = max(result.n_negatives for result in results if result.resolved.ranking)
        current_fprs = [fpr for result in results if (fpr := result["fpr"].value)]
        left = min([1e-4 if ham >= 1000 else 0.5 / max(ham, 1), *(fpr / 2 for fpr in current_fprs)])
        right = min(max([0.03 if ham >= 1000 else 1, *(fpr * 2.5 for fpr in current_fprs)]), 1)
        lines = []
        for index, result in drawn:
            ranking, band = result.ranking, None
            tp, fp = ranking.flagged
            all_cells = BinaryConfusion(tp, fp, tp[-1] - tp, fp[-1] - fp)
            points = select_curve_points(ranking, all_cells)
            cells = BinaryConfusion(*(cell[points] for cell in all_cells))
            x, y = find_measure(x_key).value(cells), find_measure(y_key).value(cells)
            if roc and 4 / ham < right:  # Below about 4 / ham, the lower bound is 0.
                fprs = np.geomspace(max(left, 4 / ham), min(right, 0.999), 16)
                recalls = [result[f"sensitivity@{fpr}"] for fpr in fprs]
                band = fprs, np.array([c.low for c in recalls]), np.array([c.high for c in recalls])
            point_x, point_y = _to_span(result[x_key]), _to_span(result[y_key])
            if point_x and point_y and not result.evaluator.projects(find_measure(y_key)):
                point = (point_x, point_y)
            else:
                point = None
            known = ~np.isnan(y)
            lines.append(
                score_plots.Line(result.name, _colour(index), x[known], y[known], point, band)
            )
        stopped = words.cells.tp
        if roc:
            title, lost = f"What each threshold gives (ROC){suffix}", words.cells.fp
            score_plots.plot_roc(ax, title, lines, (left, right), f"{lost} (log scale)", stopped)
        else:
            score_plots.plot_precision_recall(ax, f"Precision and recall{suffix}", lines, stopped)

    intervals = _describe_intervals(results[0])
    caption = f"A dot is where a {classifier_noun(words)} works now, with {intervals}."
    if roc:
        caption += f" Bands start where there is enough {words.data} to bound the curve."
    return Chart(
        caption + _describe_omitted(_select_scored(results)),
        draw,
        (CHART_WIDTH, 3.2 + KEY_LINE * len(drawn)),
    )


def score_chart(
    result: ClassifierResult, index: int, thresholds: Sequence[float] | None = None
) -> Chart:
    """Chart the scores with the advised `thresholds` or, if there are none, with today's."""

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts.scores import plot_distributions

        ranking, words = result.ranking, result.words
        is_reversed = result.settings.lower_is_spam
        sides = [(words.negative, ranking.ham), (words.positive, ranking.spam)]
        sides = [(name, -side if is_reversed else side) for name, side in sides]
        candidates: Sequence[float | None] = thresholds or [find_current_threshold(result)]
        marks = [threshold for threshold in candidates if threshold is not None]
        word = "today's:" if thresholds is not None and not thresholds else ""
        plot_distributions(
            ax,
            f"{display_name(result.name, result.words)}: scores",
            sides,
            marks,
            _colour(index),
            word,
        )

    return Chart("On a log scale, so that single errors show. Outliers are in the end bins.", draw)


def calibration_chart(result: ClassifierResult, index: int) -> Chart:
    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import scores as score_plots
        from fourfold.render.charts.style import Span

        bins = [(mean, Span(*share)) for mean, *share in calibration_bins(result)]
        y_label = result.words.fill("share that is {positive}")
        score_plots.plot_calibration(
            ax,
            f"{display_name(result.name, result.words)}: calibration",
            bins,
            y_label,
            _colour(index),
        )

    return Chart(
        f"True probabilities lie on the diagonal. Ten bins, with {_describe_intervals(result)}.",
        draw,
    )


def _denominator(result: ClassifierResult, measure: Measure) -> float:
    if result.counts and measure.is_share and not result.tally.is_weighted:
        return float(measure.ratio(BinaryConfusion.from_counts(result.counts)).bottom)
    return result.resolved.labelled


def time_chart(results: Results, key: str) -> Chart:
    measure, days = find_measure(key), plausible_days(results[0])

    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import tables

        lines = {}
        for index, result in enumerate(results[:MOST_DRAWN]):
            groups = {day: result.groups[name] for name, day in days.items()}
            large_enough = {
                day: g for day, g in groups.items() if _denominator(g, measure) >= _FEWEST_TO_PLOT
            }
            spans = {
                day: s for day, g in (large_enough or groups).items() if (s := _to_span(g[key]))
            }
            if spans:
                lines[result.name] = spans, _colour(index)
        question = measure.format_text(measure.question, results[0].words)
        tables.plot_over_time(ax, question + _subset_suffix(results), lines)

    left_out = (
        f"Absurd dates, and periods with under {_FEWEST_TO_PLOT} cases, are only in the table."
    )
    size = CHART_WIDTH, 2.8 + KEY_LINE * min(len(results), MOST_DRAWN)
    return Chart(
        f"With {_describe_intervals(results[0])}. {left_out}{_describe_omitted(results)}",
        draw,
        size,
        is_empty=all(result.value(key) is None for result in results),
    )


def _find_start(result: ClassifierResult) -> tuple[float, str]:
    """Return the slider's first threshold and, unless that is the current one, why it is there."""
    if (current := find_current_threshold(result)) is not None:
        return current, ""
    (scores, cells), counts = result.ranking.sweep, result.counts
    if counts:
        at = np.lexsort((abs(cells.tp - counts.tp), abs(cells.fp - counts.fp)))[0]
        remark = (
            f"No threshold gives the verdicts, with their {format_count(counts.fp)} "
            f"{result.words.cells.fp}. This starts at the closest."
        )
    else:
        at, remark = np.argmin(cells.fp + cells.fn), "This starts where the errors are fewest."
    return float(scores[at]) * result.settings.sign, remark


def threshold_slider(result: ClassifierResult, start: float | None = None) -> Slider:
    words, sign, prevalence = result.words, result.settings.sign, result.evaluator.prevalence

    def row(threshold: float) -> Iterator[str]:
        cells = result.ranking.cells_at(threshold * sign)
        yield format_exact(threshold)
        yield (
            f"{format_count(cells.tp)} of {format_count(cells.spam)} "
            f"({format_percent(cells.tp / cells.spam)})"
        )
        yield f"{format_count(cells.fp)} of {format_count(cells.ham)}"
        if prevalence is not None:
            cells = cells.at_prevalence(prevalence)
        for key in FALSE_POSITIVE_RATES:
            share = float(find_measure(key).value(cells))
            yield "undefined" if math.isnan(share) else format_percent(share)

    def positions() -> tuple[int, list[list[str]], str]:
        scores, cells = result.ranking.sweep
        stops = {
            float(score) * sign for score in scores[select_curve_points(result.ranking, cells)]
        }
        first, remark = _find_start(result) if start is None else (start, "")
        if prevalence is not None:
            remark += words.fill(
                " The rates are for {share} {positive}.", share=format_given_percent(prevalence)
            )
        ordered = sorted({*stops, first})
        return ordered.index(first), [list(row(threshold)) for threshold in ordered], remark.strip()

    rates = map(find_measure, FALSE_POSITIVE_RATES)
    rate_names = [f"{rate.format_text(rate.title, words)} ({rate.key})" for rate in rates]
    names = ["Threshold", words.cells.tp.capitalize(), words.cells.fp.capitalize(), *rate_names]
    return Slider(f"{display_name(result.name, result.words)}: try a threshold", names, positions)


def score_blocks(results: Results, *, with_roc: bool = True) -> Iterator[Block]:
    drawn = _select_drawn(results)
    if drawn and with_roc:
        yield curve_chart(results, roc=True)
    if drawn:
        yield curve_chart(results, roc=False)
    for index, result in drawn:
        if len(result.ranking.spam.values) + len(result.ranking.ham.values):
            yield from (score_chart(result, index), threshold_slider(result))
    yield from (
        calibration_chart(result, index) for index, result in drawn if has_probabilities(result)
    )
    yield from undrawn_filters_remark(_select_scored(results))


def undrawn_filters_remark(results: Results) -> Iterator[Text]:
    if text := _describe_omitted(results):
        yield Text(text.strip())
