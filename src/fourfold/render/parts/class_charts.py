"""Charts of a score for each class."""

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
        for at, name in enumerate(names):
            steps = result.against_rest(order.index(name)).ranking.corners
            tp, fp = (np.append(0, side.cumsum()) for side in steps)
            along = tp / tp[-1] + fp / fp[-1]
            kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)))
            kept = kept if roc else kept[1:]
            found, wrong = tp[kept], fp[kept]
            if roc:
                x, y = wrong / fp[-1], found / tp[-1]
            else:
                x, y = found / tp[-1], found / (found + wrong)
            lines.append(scores.Line(name, pick_colour(at), x, y, None))
        some = f" ({len(names)} of {len(order)})" if len(names) < len(order) else ""
        if roc:
            scores.plot_full_roc(ax, f"Each class's ROC curve{some}", lines)
        else:
            scores.plot_precision_recall(ax, f"Precision and recall{some}", lines, "found")

    caption = "Each against the rest, by its own score."
    return Chart(caption, draw, (CHART_WIDTH, 3.3 + charts.KEY_LINE * len(names)))


def select_classes_with_curves(result: ClassifierResult, names: Sequence[str]) -> list[str]:
    return [name for name in names if result.by_class[name]["auc"].value is not None]


def class_curve_charts(result: ClassifierResult, weakest_first: Sequence[str]) -> Iterator[Chart]:
    names = select_classes_with_curves(result, weakest_first[:_MOST_CLASSES])
    rest = len(weakest_first) - _MOST_CLASSES
    if names:
        for part in np.array_split(np.array(names, object), -(-len(names) // _AT_ONCE)):
            chart = class_curve_chart(result, part.tolist())
            yield (
                replace(chart, caption=f"{chart.caption} The strongest {rest:,} are not drawn.")
                if rest > 0
                else chart
            )


def reliability_chart(result: ClassifierResult, index: int) -> Chart:
    chart = charts.calibration_chart(
        replace(result.likeliest_right(), name="The likeliest class"), index
    )
    return replace(chart, caption=f"A reliability diagram. {chart.caption}")
