"""Charts of verdicts: the fourfold table, a heat map, and rates side by side or over time."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Rectangle

from fourfold.render.charts.labels import shorten_labels, text_width, wrap_label
from fourfold.render.charts.style import (
    GREY,
    Span,
    draw_legend,
    format_axis_as_percent,
    pick_colour,
    style_axes,
)
from fourfold.render.numbers import format_count
from fourfold.tally.rows import Amounts

_EMS_AN_INCH, _BESIDE_HEAT_MAP = 72 / 11, 3.5  # The second is in ems, for the axis title.
_LONGEST_TICK = 18  # ems
_WHOLE_FIGURE = 0.775  # the share of a figure's width that its only axes have, before any layout


def plot_fourfold_table(
    ax: Axes, title: str, rows: Sequence[str], cells: Sequence[tuple[str, str, str]], shade: str
) -> None:
    """Draw a 2x2 confusion matrix. `cells` holds (count, name, remark) for TP, FP, FN and TN."""
    corners = ((0, 1), (0, 0), (1, 1), (1, 0))
    for (x, y), (count, name, remark) in zip(corners, cells, strict=True):
        is_right = x != y
        box = Rectangle((x + 0.015, y + 0.025), 0.97, 0.95, linewidth=0)
        box.set(facecolor=shade if is_right else GREY, alpha=0.25 if is_right else 0.14)
        ax.add_patch(box)
        size = min(20, max(120 / text_width(count), 11))
        ax.text(x + 0.5, y + 0.79, count, ha="center", va="center", size=size, weight="bold")
        ax.text(x + 0.5, y + 0.52, wrap_label(name, 11.5, 2), ha="center", va="center")
        ax.text(x + 0.5, y + 0.21, remark, ha="center", va="center", alpha=0.8)
    style_axes(ax, title, grid=None, room=24)
    ax.set(xlim=(0, 2), ylim=(0, 2))
    ax.set_xticks([0.5, 1.5], ["flagged", "not flagged"])
    ax.set_yticks([1.5, 0.5], shorten_labels(rows, 8), rotation=90, va="center")
    ax.spines[:].set_visible(False)


def plot_heat_map(
    ax: Axes, title: str, names: Sequence[str], counts: Amounts, totals: Amounts, shade: str
) -> None:
    shades = LinearSegmentedColormap.from_list("", [to_rgba(shade, 0.03), to_rgba(shade)])
    # On a linear colour scale, rare confusions would vanish beside the diagonal.
    shares = counts / np.where(totals > 0, totals, 1)[:, None]
    image = ax.imshow(shares, cmap=shades, norm=PowerNorm(0.4, 0, 1), interpolation="none")
    style_axes(ax, title, "verdict", "truth", grid=None, room=15)
    share = min(ax.get_position(original=True).width / _WHOLE_FIGURE, 1)
    width = share * ax.figure.bbox.width / ax.figure.dpi
    room = width * _EMS_AN_INCH - _BESIDE_HEAT_MAP  # for the cells and the names beside them
    ticks = shorten_labels(names, np.clip(room - 1.2 * len(names) - 6, 7, _LONGEST_TICK))
    is_crowded = len(ticks) * max(map(text_width, ticks)) > 17
    ax.set_xticks(range(len(names)), ticks, rotation=90 if is_crowded else 0)
    ax.set_yticks(range(len(names)), ticks)
    ax.spines[:].set_visible(False)
    cell = max(text_width(format_count(count)) for count in np.unique(counts)) + 0.2
    if len(names) * max(cell, 1.4) + max(map(text_width, ticks)) <= room:
        for row, column in np.argwhere(counts):
            ink: Any = {"color": "white"} if shares[row, column] > 0.4 else {}
            text = format_count(counts[row, column])
            ax.text(column, row, text, ha="center", va="center", **ink)
    else:
        bar = ax.figure.colorbar(image, ax=ax, ticks=[0, 0.01, 0.1, 0.5, 1], shrink=0.7, pad=0.02)
        bar.set_label("share of the true class")
        format_axis_as_percent(bar.ax.yaxis)


def _name_rows(ax: Axes, names: Collection[str]) -> None:
    """Write each name above its row, where it can use the full width of the chart."""
    labels = [wrap_label(name.replace(r"\$", "$"), 25, 2) for name in shorten_labels(names, 46)]
    ax.set_yticks(np.arange(len(names)) - 0.2, labels, ha="left", va="bottom")
    ax.tick_params("y", pad=0)
    ax.set_ylim(max(len(names), 1) - 0.6, -0.75)
    ax.spines["left"].set_visible(False)


def _label_row_ends(ax: Axes, texts: Sequence[str], ends: Sequence[float], left: float) -> None:
    """Write each row's text after its end, and make room for it."""
    right = left
    for row, (text, end) in enumerate(zip(texts, ends, strict=True)):
        ax.annotate(text, (end, row), (7, 0), textcoords="offset points", va="center")
        right = max(right, left + (end - left) / max(1 - (text_width(text) + 1) / 27, 0.2))
    ax.set_xlim(left, right if right > left else left + 1)


def plot_intervals(
    ax: Axes, title: str, spans: Mapping[str, tuple[Span, str, str]], as_percent: bool
) -> None:
    """Draw horizontal error bars. `spans` maps each name to (span, colour, label)."""
    for row, (span, shade, _) in enumerate(spans.values()):
        ax.errorbar(span.value, row, None, span.reach, "o", color=shade, capsize=3, clip_on=False)
    style_axes(ax, title, grid="x", room=25)
    _name_rows(ax, spans)
    left = max(ax.get_xlim()[0], 0) if as_percent else ax.get_xlim()[0]
    _label_row_ends(
        ax, [text for *_, text in spans.values()], [s.high for s, *_ in spans.values()], left
    )
    ax.locator_params("x", nbins=4)
    if as_percent:
        ax.set_xticks(
            [tick for tick in ax.get_xticks() if left <= tick <= min(ax.get_xlim()[1], 1)]
        )
        format_axis_as_percent(ax.xaxis)


def plot_bars(
    ax: Axes, title: str, parts: Mapping[str, str], rows: Mapping[str, tuple[Sequence[float], str]]
) -> None:
    """Draw stacked bars. `parts` maps segments to colours; `rows` holds (lengths, label)."""
    lengths = np.array([segments for segments, _ in rows.values()], float)
    for widths, end, shade in zip(lengths.T, lengths.cumsum(1).T, parts.values(), strict=True):
        ax.barh(range(len(rows)), widths, 0.36, end - widths, color=shade)
    style_axes(ax, title, grid=None, room=25)
    _name_rows(ax, rows)
    _label_row_ends(ax, [text for _, text in rows.values()], lengths.sum(1).tolist(), 0)
    ax.set_xticks([])
    draw_legend(ax, parts, below=6)


def plot_daily_rate(
    ax: Axes,
    title: str,
    rates: Mapping[date, float],
    levels: Mapping[str, float],
    alarm: date | None,
) -> None:
    days: Any = list(rates)
    ax.plot(
        days,
        list(rates.values()),
        ".-" if len(days) < 60 else "-",
        color=pick_colour(0),
        linewidth=1.2,
        clip_on=False,
    )
    colours = dict(zip(levels, (GREY, pick_colour(4)), strict=False))
    for name, level in levels.items():
        ax.axhline(level, color=colours[name], linestyle="--", linewidth=1.2)
    if alarm:
        colours["alarm"] = pick_colour(1)
        ax.axvline(cast(Any, alarm), color=pick_colour(1), linewidth=1.5)
    style_axes(ax, title)
    _format_date_axis(ax)
    ax.set_ylim(
        0, min(ax.get_ylim()[1], 1) if any(rates.values()) or any(levels.values()) else 0.01
    )
    format_axis_as_percent(ax.yaxis)
    draw_legend(ax, colours, below=34)


def plot_daily_counts(
    ax: Axes, title: str, days: Sequence[date], series: Mapping[str, Sequence[int]]
) -> None:
    """Draw stacked bars of the outcomes on each day."""
    shades = {
        "delivered": GREY,
        "deferred": pick_colour(2),
        "junked": pick_colour(0),
        "rejected": pick_colour(1),
    }
    bottom = np.zeros(len(days))
    for name, counts in series.items():
        ax.bar(cast(Any, days), counts, 0.8, bottom, color=shades[name])
        bottom = bottom + counts
    style_axes(ax, title)
    ax.set_xlim(cast(Any, days[0] - timedelta(2)), cast(Any, days[-1] + timedelta(2)))
    _format_date_axis(ax)
    draw_legend(ax, {name: shades[name] for name in series}, below=34)


def _format_date_axis(ax: Axes) -> None:
    dates: Any = AutoDateLocator
    locator = dates(minticks=2, maxticks=5)
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def plot_over_time(
    ax: Axes, title: str, lines: Mapping[str, tuple[Mapping[date, Span], str]]
) -> None:
    for spans, shade in lines.values():
        days: Any = list(spans)
        value, low, high = np.array(list(spans.values())).reshape(-1, 3).T
        if len(days) > 30:
            ax.fill_between(days, low, high, color=shade, alpha=0.12, linewidth=0)
        else:
            ax.vlines(days, low, high, color=shade, alpha=0.35, linewidth=2)
        ax.plot(days, value, ".-", color=shade, linewidth=1.2, clip_on=False)
    style_axes(ax, title)
    _format_date_axis(ax)
    values = [span.value for spans, _ in lines.values() for span in spans.values()]
    # A day with three messages has an interval of almost everything, which must not set the scale.
    room = max(max(values, default=1) - min(values, default=0), 0.01)
    bottom, top = ax.get_ylim()
    ax.set_ylim(
        max(bottom, min(values, default=0) - room, 0), min(top, max(values, default=1) + room, 1)
    )
    format_axis_as_percent(ax.yaxis)
    draw_legend(ax, {name: shade for name, (_, shade) in lines.items() if len(lines) > 1}, below=34)
