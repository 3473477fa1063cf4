"""Charts of scores: the curves, the two distributions, and calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from fourfold.render.charts.labels import shorten_labels
from fourfold.render.charts.style import (
    GREY,
    Span,
    draw_legend,
    format_axis_as_percent,
    style_axes,
)
from fourfold.render.numbers import format_exact
from fourfold.tally.rows import Floats
from fourfold.tally.scores import Scores

_BINS = 40


class Line(NamedTuple):
    name: str
    colour: str
    x: Floats
    y: Floats
    point: tuple[Span, Span] | None  # The current operating point.
    band: tuple[Floats, Floats, Floats] | None = None  # x, and the limits of y there


def _draw_lines(ax: Axes, lines: Sequence[Line], left: float) -> None:
    draw_legend(ax, {line.name: line.colour for line in lines})
    for line in lines:
        ax.plot(np.maximum(line.x, left), line.y, color=line.colour, linewidth=1.8)
        if line.band:
            ax.fill_between(
                *line.band, color=line.colour, alpha=0.25 / len(lines) ** 0.7, linewidth=0
            )
        if line.point:
            x, y = Span(*(max(value, left) for value in line.point[0])), line.point[1]
            ax.errorbar(
                x.value,
                y.value,
                y.reach,
                x.reach,
                "o",
                color=line.colour,
                linewidth=1,
                mec="white",
                ms=8,
            )


def plot_roc(
    ax: Axes, title: str, lines: Sequence[Line], reach: tuple[float, float], x: str, y: str
) -> None:
    _draw_lines(ax, lines, reach[0])
    style_axes(ax, title, x, y)
    lowest = min(float(np.interp(reach[0], line.x, line.y)) for line in lines)
    ax.set(xscale="log", xlim=reach, ylim=(max(lowest - 0.08, 0), 1.005))
    ax.xaxis.set_minor_locator(NullLocator())
    format_axis_as_percent(ax.xaxis)
    format_axis_as_percent(ax.yaxis)


def plot_full_roc(ax: Axes, title: str, lines: Sequence[Line]) -> None:
    _draw_lines(ax, lines, 0)
    style_axes(ax, title, "the rest that is flagged (fpr)", "found (recall)")
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    format_axis_as_percent(ax.xaxis)
    format_axis_as_percent(ax.yaxis)


def plot_precision_recall(ax: Axes, title: str, lines: Sequence[Line], x: str) -> None:
    _draw_lines(ax, lines, 0)
    style_axes(ax, title, x, "flags that are right")
    heights = [float(np.interp(0.95, line.x, line.y)) for line in lines]
    lowest = min(*heights, *(line.y[line.x <= 0.95].min(initial=1) for line in lines), 0.95)
    ax.set(xlim=(0, 1), ylim=(max(lowest - 0.03, 0), 1.005))
    format_axis_as_percent(ax.xaxis)
    format_axis_as_percent(ax.yaxis)


def _bin_edges(sides: Sequence[Scores], marks: Sequence[float]) -> Floats:
    """Return bin edges that cover nearly all finite scores, so outliers do not set the scale."""
    ends = list(marks)
    for side in sides:
        finite = np.abs(side.values) < 1e300
        if finite.any():
            share = side.counts[finite].cumsum() / side.counts[finite].sum()
            ends += map(float, side.values[finite][np.searchsorted(share, [0.002, 0.998])])
    low, high = min(ends, default=0), max(ends, default=1)
    room = 0 if high - low > max(1e-9 * abs(high), 1e-200) else max(0.5, abs(high) / 2)
    return np.linspace(low - room, high + room, _BINS + 1)


def plot_distributions(
    ax: Axes,
    title: str,
    sides: Sequence[tuple[str, Scores]],
    thresholds: Sequence[float],
    shade: str,
    whose: str = "",
) -> None:
    marks = [threshold for threshold in thresholds if abs(threshold) < 1e300]
    edges = _bin_edges([scores for _, scores in sides], marks)
    least = tallest = min(float(scores.counts.min(initial=1)) for _, scores in sides)
    names = shorten_labels((name for name, _ in sides), 9)
    for name, (_, scores), ink in zip(names, sides, (GREY, shade), strict=True):
        values = np.clip(scores.values.astype(float), edges[0], edges[-1])
        heights, _ = np.histogram(values, edges, weights=scores.counts.astype(float))
        ax.stairs(heights, edges, fill=True, color=ink, alpha=0.6)
        tallest = max(tallest, heights.max())
        middle = int(np.searchsorted(heights.cumsum(), heights.sum() / 2))
        if middle < 0.2 * _BINS:
            side = "left"
        elif middle > 0.8 * _BINS:
            side = "right"
        else:
            side = "center"
        where = edges[middle + (side == "right")], max(heights.max(), least) * 1.3
        ax.text(*where, name, color=ink, weight="bold", ha=side)
    for row, mark in enumerate(marks):
        ax.axvline(mark, color=GREY, linestyle="--", linewidth=1.2)
        side = "right" if mark > edges[_BINS // 2] else "left"
        word = whose or ("threshold" if len(format_exact(mark)) < 8 else "")
        text = "\xa0" + f"{word} {format_exact(mark)}".strip() + "\xa0"
        ax.text(
            mark,
            0.99 - 0.09 * row,
            text,
            va="top",
            ha=side,
            transform=ax.get_xaxis_transform(),
        )
    style_axes(ax, title, "score", "how many", grid="y", room=19)
    ax.locator_params("x", nbins=5)
    ax.set_ylim(0.6 * least, tallest * 12 * 3 ** len(marks))
    ax.set_yscale("log")
    ax.yaxis.set(major_formatter=StrMethodFormatter("{x:,.15g}"), minor_locator=NullLocator())


def plot_calibration(
    ax: Axes, title: str, bins: Sequence[tuple[float, Span]], y: str, shade: str
) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    for score, span in bins:
        ax.errorbar(score, span.value, span.reach, fmt="o", color=shade, linewidth=1.2)
    style_axes(ax, title, "mean score", y)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    format_axis_as_percent(ax.yaxis)
