"""Colours, axis styling and saving, shared by all charts."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from fourfold.options.parsers import PathName
from fourfold.render.charts.labels import shorten_labels, wrap_label
from fourfold.render.numbers import format_given_percent
from fourfold.sources.outputs import Output

# Okabe and Ito's colours, which stay apart under colour blindness, less their yellow and black.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#7f7f7f")
_MORE_COLOURS = ("#7b52d1", "#999933", "#d6275b", "#17a2a8")  # for the curves of many classes
GREY = "#8a8f98"
_OWN_FIGURE = "fourfold"
_INK = "#010203"  # This placeholder is replaced by the page's text colour.
_ON_PAGE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
    "font.size": 11,
    "svg.fonttype": "none",
}
_NO_DATES = {
    ".png": {},
    ".svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    ".pdf": {"CreationDate": None},
}


class Span(NamedTuple):
    """A value with its confidence interval."""

    value: float
    low: float
    high: float

    @property
    def reach(self) -> list[list[float]]:
        return [[max(self.value - self.low, 0)], [max(self.high - self.value, 0)]]


def pick_colour(index: int) -> str:
    palette = _COLOURS + _MORE_COLOURS
    return palette[index % len(palette)]


def style_axes(
    ax: Axes, title: str, x: str = "", y: str = "", grid: Any = "both", room: float = 20
) -> None:
    """Set the title, axis labels and grid. `room` is the width for the title, in ems."""
    ax.set_title(wrap_label(title, room), loc="left", fontweight="bold", fontsize=11)
    ax.set_xlabel(wrap_label(x, 22, 2))
    ax.set_ylabel(wrap_label(y, 15, 2))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", length=0)
    if grid:
        ax.grid(axis=grid, color=GREY, alpha=0.25, linewidth=0.6)
        ax.set_axisbelow(True)


def format_axis_as_percent(axis: Axis) -> None:
    axis.set_major_formatter(
        FuncFormatter(lambda share, _: format_given_percent(round(share, 12) + 0))
    )


def draw_legend(ax: Axes, colours: Mapping[str, str], below: float = 40) -> None:
    """Write each name in its colour, starting `below` points under the axes.

    A user's own figure has no room there, so it gets an ordinary legend.
    """
    if colours and ax.figure.figure.get_label() != _OWN_FIGURE:
        names, shades = shorten_labels(colours, 14), list(colours.values())
        keys = [Line2D([], [], color=shade, linewidth=3) for shade in shades]
        ax.legend(keys, names, fontsize="small", ncols=1 + (len(keys) > 8))
        return
    for row, (name, shade) in enumerate(
        zip(shorten_labels(colours, 21), colours.values(), strict=True)
    ):
        offset = (0, -below - 15 * row)
        ax.annotate(
            name,
            (0, 0),
            offset,
            "axes fraction",
            "offset points",
            color=shade,
            va="top",
            weight="bold",
        )


@contextmanager
def _ignore_missing_glyphs() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw_on_axes(
    draw: Callable[[Axes], None], size: tuple[float, float], ax: Axes | None, save: PathName | None
) -> Axes:
    target = None if save is None else Output(save, _NO_DATES)
    if target:
        target.check_name()
    if ax is None:
        if target:
            ax = Figure(size, layout="constrained").subplots()
        else:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        ax.figure.set_label(_OWN_FIGURE)
    elif isinstance(ax.figure, Figure) and ax.figure.axes == [ax] and ax.get_subplotspec():
        # Without a layout, long names would fall off the figure.
        ax.figure.set_layout_engine(ax.figure.get_layout_engine() or "constrained")
    draw(ax)
    if target:
        suffix = target.format
        figure: Any = ax.figure.figure
        with target.open() as file, _ignore_missing_glyphs(), mpl.rc_context({"svg.hashsalt": ""}):
            figure.savefig(file, format=suffix[1:], dpi=200, metadata=_NO_DATES[suffix])
    return ax


def render_svg(draw: Callable[[Axes], None], size: tuple[float, float], number: int) -> str:
    text = io.StringIO()
    with mpl.rc_context(_ON_PAGE | {"svg.hashsalt": str(number)}), _ignore_missing_glyphs():
        figure = Figure(size, layout="constrained")
        figure.set_label(_OWN_FIGURE)
        draw(figure.subplots())
        figure.savefig(text, format="svg", transparent=True, metadata=_NO_DATES[".svg"])
    svg = text.getvalue()
    svg = re.sub(
        r'(?<=<g) id="\w+"| xmlns(:xlink)?="[^"]+"|(?<=\n) +', "", svg[svg.index("<svg") :]
    )
    # A style element in inline SVG would apply to the whole page.
    svg = re.sub(r"<style.*?</style>", "", svg, flags=re.DOTALL)
    return re.sub(rf"(fill|stroke): {_INK}", r"\1: currentColor", svg)
