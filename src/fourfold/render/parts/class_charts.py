"""One-vs-rest curves and calibration charts for per-class scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render.document import CHART_WIDTH, Chart
from fourfold.render.parts import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AT_ONCE, _MOST_CLASSES, _POINTS = 6, 24, 150


def class_curve_chart(result: ClassifierResult, names: Sequence[str], *, roc: bool = True) -> Chart:
    def draw(ax: "Axes") -> None:
        from fourfold.render.charts import scores
        from fourfold.render.charts.style import pick_colour

        lines, order = [], list(result.by_class)
        for index, name in enumerate(names):
            steps = result.one_vs_rest(order.index(name)).ranking.corners
            tp, fp = (np.append(0, side.cumsum()) for side in steps)
            distance = tp / tp[-1] + fp / fp[-1]
            points = np.unique(np.searchsorted(distance, np.linspace(0, distance[-1], _POINTS)))
            points = points if roc else points[1:]
            true_positives, false_positives = tp[points], fp[points]
            if roc:
                x, y = false_positives / fp[-1], true_positives / tp[-1]
            else:
                x, y = true_positives / tp[-1], true_positives / (true_positives + false_positives)
            lines.append(scores.Line(name, pick_colour(index), x, y, None))
        suffix = f" ({len(names)} of {len(order)})" if len(names) < len(order) else ""
        if roc:
            scores.plot_full_roc(ax, f"Each class's ROC curve{suffix}", lines)
        else:
            scores.plot_precision_recall(ax, f"Precision and recall{suffix}", lines, "found")

    caption = "Each against the rest, by its own score."
    return Chart(caption, draw, (CHART_WIDTH, 3.3 + charts.KEY_LINE * len(names)))


def select_classes_with_curves(result: ClassifierResult, names: Sequence[str]) -> list[str]:
    return [name for name in names if result.by_class[name]["auc"].value is not None]


def class_curve_charts(result: ClassifierResult, weakest_first: Sequence[str]) -> Iterator[Chart]:
    names = select_classes_with_curves(result, weakest_first[:_MOST_CLASSES])
    rest = len(weakest_first) - _MOST_CLASSES
    if not names:
        return
    for part in np.array_split(np.array(names, object), math.ceil(len(names) / _AT_ONCE)):
        chart = class_curve_chart(result, part.tolist())
        if rest > 0:
            chart = replace(chart, caption=f"{chart.caption} The strongest {rest:,} are not drawn.")
        yield chart


def reliability_chart(result: ClassifierResult, index: int) -> Chart:
    chart = charts.calibration_chart(
        replace(result.evaluate_top_class(), name="The likeliest class"), index
    )
    return replace(chart, caption=f"A reliability diagram. {chart.caption}")
