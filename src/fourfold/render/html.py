"""Render documents as a self-contained HTML page or as notebook output."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fourfold.render import document as doc

# Beyond _ROOM bytes only small blocks are added, so the page stays under 2 MB and keeps its ending.
_ROOM, _ROOM_FOR_SMALL, _SMALL = 1_500_000, 1_900_000, 5000
_MOST_CHARACTERS, _MOST_ROWS = 2000, 2000
_PHONE_CHARACTERS, _SHORT_NAME = 40, 12
_UNFOLDED_LINES, _LINES_A_CHART = 10, 2


def _escape_plain(text: str) -> Markup:
    """Truncate and escape `text` without adding tags, for use in an attribute or a title."""
    truncated = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"
    return escape(doc.make_printable(truncated))


def _escape_value(value: object) -> object:
    """Escape a template value, isolating any right-to-left text in it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return Markup(doc.RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(_escape_plain(value))))
    return value


def _is_too_wide_for_a_phone(table: doc.Table) -> bool:
    """Return whether the table overflows a phone's screen, given that only text may wrap."""
    needed = 0
    for index, (title, *cells) in enumerate(zip(table.header, *table.rows, strict=True)):
        figures = list(map(doc.as_figure, cells))
        width = max((len(line) for f in figures for line in (f.text, f.detail)), default=0)
        width = max([width, *map(len, doc.as_figure(title).text.split())])
        needed += 1 + (min(width, _SHORT_NAME) if index < table.text_columns else width)
    return needed > _PHONE_CHARACTERS


def _has_a_long_word(text: str) -> bool:
    return any(len(word) > _SHORT_NAME for word in text.split())


@cache
def _load_templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fourfold.render"),
        autoescape=True,
        finalize=_escape_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": doc.as_figure, "plain": _escape_plain}
    environment.tests["too_wide_for_a_phone"] = _is_too_wide_for_a_phone
    environment.tests["with_a_long_word"] = _has_a_long_word
    return environment


def _count_lines(block: doc.Block) -> int:
    match block:
        case doc.Table(rows=lines) | doc.BulletList(texts=lines):
            return len(lines)
        case doc.Chart() | doc.Slider():
            return _LINES_A_CHART
    return 1


class _Writer:
    def __init__(self) -> None:
        self._macros: Any = _load_templates().get_template("blocks.html").module
        self._used = self._charts = self.left_out = 0

    def write(self, blocks: Iterable[doc.Block]) -> Markup:
        shown = (b for b in blocks if not (isinstance(b, doc.Chart) and b.is_empty))
        runs = groupby(shown, lambda block: isinstance(block, doc.Chart | doc.Slider))
        joined = ((in_grid, Markup().join(map(self._block, run))) for in_grid, run in runs)
        return Markup().join(self._macros.grid(html) if grid else html for grid, html in joined)

    def _details(self, details: doc.Details) -> Markup:
        blocks = list(details.blocks())
        if sum(map(_count_lines, blocks)) <= _UNFOLDED_LINES:
            return self.write([doc.Heading(details.title), *blocks] if blocks else [])
        brief = self.write(details.brief)
        return brief + Markup(self._macros.folded(details.title, self.write(blocks)))

    def _block(self, block: doc.Block) -> Markup:
        if isinstance(block, doc.Details):
            return self._details(block)
        if isinstance(block, doc.Table) and len(block.rows) > _MOST_ROWS:
            rest = doc.Text(f"The JSON has the other {len(block.rows) - _MOST_ROWS:,} rows.")
            return self.write([replace(block, rows=block.rows[:_MOST_ROWS]), rest])
        if isinstance(block, doc.Chart):
            from fourfold.render.charts.style import render_svg

            self._charts += 1
            html = self._macros.chart(
                block, Markup(render_svg(block.draw, block.size, self._charts))
            )
        else:
            html = getattr(self._macros, type(block).__name__.lower())(block)
        size = len(html.encode(errors="replace"))
        if self._used + size > (_ROOM_FOR_SMALL if size < _SMALL else _ROOM):
            self.left_out += 1
            return Markup()
        self._used += size
        return Markup(html)


def _render_body(blocks: Sequence[doc.Block]) -> Iterator[Markup]:
    writer = _Writer()
    yield writer.write(blocks)
    if count := writer.left_out:
        text = f"To keep this page small, {count:,} parts were left out. The JSON has them all."
        yield _Writer().write([doc.Text(text)])


def render_html(document: doc.Document) -> str:
    body = Markup().join(_render_body(document.blocks))
    return _load_templates().get_template("page.html").render(title=document.title, body=body)


def render_notebook_html(document: doc.Document) -> str:
    """Render the same blocks as the terminal does, without charts or scripts."""
    body = Markup().join(_render_body(list(document.text_blocks())))
    return _load_templates().get_template("notebook.html").render(title=document.title, body=body)
