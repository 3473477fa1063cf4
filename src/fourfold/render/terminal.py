"""Render documents as text for a terminal or a pipe."""

import io
import shutil
import sys
from collections.abc import Iterator

from rich import box, table
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text as Styled

from fourfold.render import document as doc
from fourfold.render.document import as_figure, isolate_bidi, make_printable

_PIPE_WIDTH, _WIDEST, _WIDEST_TABLE, _LONGEST_WORD = 80, 100, 80, 32
_SHORTEST_NAME = 12
_PAD = "\ud800"  # This is one cell wide and never occurs in printable text.
_RULED_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _format_cell(cell: str | doc.Figure) -> Styled:
    figure = as_figure(cell)
    text = Styled(make_printable(figure.text))
    if not figure.detail:
        return text
    return text.append("\n" + make_printable(figure.detail), "dim not bold")


def _format_column_inline(cells: list[doc.Figure]) -> list[Styled]:
    """Format a column with each detail beside its figure, padded so that the details align."""
    details = [make_printable(cell.detail) for cell in cells]
    widest = max(map(cell_len, details), default=0)
    # Rich would strip ordinary spaces from the end of a cell.
    padded = (f" {detail}{_PAD * (widest - cell_len(detail))}" for detail in details)
    return [
        _format_cell(cell.text).append(detail if widest and not cell.wraps else "", "dim")
        for cell, detail in zip(cells, padded, strict=True)
    ]


def _max_piece_width(cells: list[Styled], separator: str | None) -> int:
    return max((cell_len(x) for cell in cells for x in cell.plain.split(separator)), default=0)


def _min_body_width(cells: list[Styled]) -> int:
    """Return the width a column needs if only its header may wrap."""
    return max(_max_piece_width(cells[1:], "\n"), _max_piece_width(cells[:1], None), 1)


def _fit_widths(columns: list[list[Styled]], text_columns: int, room: int) -> list[int]:
    """Shrink the columns to fit `room`, wrapping headers first, then text, and figures last."""
    widths = [max(_max_piece_width(cells, "\n"), 1) for cells in columns]
    bodies = list(map(_min_body_width, columns))
    words = [min(_max_piece_width(cells, None), _LONGEST_WORD) or 1 for cells in columns]
    short = [min(width, _SHORTEST_NAME) for width in words]
    for floors in (
        bodies,
        words[:text_columns] + bodies[text_columns:],
        short[:text_columns] + bodies[text_columns:],
        short[:text_columns] + words[text_columns:],
        [1] * len(widths),
    ):
        while sum(widths) > room and (
            shrinkable := [i for i, w in enumerate(widths) if w > floors[i]]
        ):
            widths[max(shrinkable, key=widths.__getitem__)] -= 1
    return widths


def _build_table(block: doc.Table, width: int) -> table.Table:
    grid = table.Table(
        box=_RULED_HEADER,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        show_header=any(block.header),
    )
    figures = [list(map(as_figure, cells)) for cells in zip(block.header, *block.rows, strict=True)]
    room = min(width, _WIDEST_TABLE) - 2 * (len(figures) - 1)
    columns = [[_format_cell(title), *_format_column_inline(cells)] for title, *cells in figures]
    if sum(map(_min_body_width, columns)) > room:
        columns = [list(map(_format_cell, cells)) for cells in figures]
    header, *rows = zip(*columns, strict=True)
    widths = _fit_widths(columns, block.text_columns, room)
    for index, (title, column_width) in enumerate(zip(header, widths, strict=True)):
        is_text = index < block.text_columns
        grid.add_column(
            title, justify="left" if is_text else "right", overflow="fold", width=column_width
        )
    for row in rows:
        grid.add_row(*row)
    return grid


def _build_two_columns(rows: list[tuple[Styled, Styled]], gap: int) -> table.Table:
    grid = table.Table.grid(padding=(0, gap))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _build_answers(block: doc.Answers) -> table.Table:
    rows = [
        (
            _format_cell(question),
            Styled.assemble((make_printable(answer), "bold"), make_printable(rest)),
        )
        for question, answer, rest in block.rows
    ]
    return _build_two_columns(rows, 2)


def _render_blocks(document: doc.Document, width: int) -> Iterator[RenderableType]:
    yield Styled(make_printable(document.title), "dim")
    after_heading = False
    for block in document.text_blocks():
        if not after_heading:
            yield ""
        after_heading = isinstance(block, doc.Heading)
        match block:
            case doc.Heading(text):
                yield Styled(make_printable(text), "bold underline")
            case doc.Lead(text, mood):
                yield Styled(make_printable(text), "bold red" if mood == "alarm" else "bold")
            case doc.Text(text):
                yield Styled(make_printable(text))
            case doc.Code(text):
                # Code is not indented, because bogofilter rejects an indented comment.
                for line in map(make_printable, text.split("\n")):
                    yield Styled(line, "cyan", no_wrap=True, overflow="ignore")
            case doc.Table():
                yield _build_table(block, width)
            case doc.Answers():
                yield _build_answers(block)
            case doc.BulletList(texts, warning):
                mark = Styled("!", "bold yellow") if warning else Styled("-")
                yield _build_two_columns([(mark, _format_cell(text)) for text in texts], 1)


def _render(document: doc.Document, width: int, styled: bool) -> str:
    text = io.StringIO()
    console = Console(file=text, width=width, force_terminal=styled, force_jupyter=False)
    for part in _render_blocks(document, width):
        console.print(part, crop=False, soft_wrap=bool(getattr(part, "no_wrap", False)))
    lines = text.getvalue().replace(_PAD, " ").splitlines()
    return "".join(line.rstrip() + "\n" for line in lines)


def render_text(document: doc.Document) -> str:
    return _render(document, _PIPE_WIDTH, styled=False)


def print_document(document: doc.Document) -> None:
    if not sys.stdout.isatty():
        sys.stdout.write(render_text(document))
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    sys.stdout.write(isolate_bidi(_render(document, width, styled=not Console().no_color)))
