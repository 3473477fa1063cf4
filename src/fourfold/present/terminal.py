"""Documents as text, for a terminal or a pipe."""

import io
import shutil
import sys
from collections.abc import Iterator

from rich import box, table
from rich.console import Console, RenderableType
from rich.text import Text as Styled

from fourfold.present import document as doc
from fourfold.present.document import as_figure, printable

_PIPE_WIDTH, _WIDEST = 80, 110
_RULED_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _cell(cell: str | doc.Figure) -> Styled:
    figure = as_figure(cell)
    text = Styled(printable(figure.text))
    return text.append("\n" + printable(figure.detail), "dim not bold") if figure.detail else text


def _table(block: doc.Table) -> table.Table:
    has_header = any(block.header)
    grid = table.Table(
        box=_RULED_HEADER,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        show_header=has_header,
    )
    for index, title in enumerate(block.header):
        is_text = index < block.text_columns
        # Words wrap before figures do, and nothing is ever cut off.
        figures = [] if is_text else [_cell(row[index]) for row in block.rows]
        width = max((line.cell_len for cell in figures for line in cell.split()), default=None)
        grid.add_column(
            _cell(title), justify="left" if is_text else "right", overflow="fold", min_width=width
        )
    for row in block.rows:
        grid.add_row(*map(_cell, row))
    return grid


def _two_columns(rows: list[tuple[Styled, Styled]], gap: int) -> table.Table:
    grid = table.Table.grid(padding=(0, gap))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _answers(block: doc.Answers) -> table.Table:
    rows = [
        (_cell(question), Styled.assemble((printable(answer), "bold"), printable(rest)))
        for question, answer, rest in block.rows
    ]
    return _two_columns(rows, 2)


def _parts(document: doc.Document) -> Iterator[RenderableType]:
    yield Styled(printable(document.title), "bold")
    after_heading = False
    for block in document.text_blocks:
        if not after_heading:
            yield ""
        after_heading = isinstance(block, doc.Heading)
        match block:
            case doc.Heading(text):
                yield Styled(printable(text), "bold underline")
            case doc.Text(text):
                yield Styled(printable(text))
            case doc.Code(text):
                for line in map(printable, text.split("\n")):
                    yield Styled(f"    {line}", "cyan", no_wrap=True, overflow="ignore")
            case doc.Table():
                yield _table(block)
            case doc.Answers():
                yield _answers(block)
            case doc.Notes(notes):
                marks = {True: Styled("!", "bold yellow"), False: Styled("-")}
                yield _two_columns([(marks[note.warning], _cell(note.text)) for note in notes], 1)


def _render(document: doc.Document, width: int, styled: bool) -> str:
    text = io.StringIO()
    console = Console(file=text, width=width, force_terminal=styled, force_jupyter=False)
    for part in _parts(document):
        console.print(part, crop=False, soft_wrap=bool(getattr(part, "no_wrap", False)))
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def as_text(document: doc.Document) -> str:
    return _render(document, _PIPE_WIDTH, styled=False)


def show(document: doc.Document) -> None:
    if not sys.stdout.isatty():
        sys.stdout.write(as_text(document))
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    sys.stdout.write(_render(document, width, styled=not Console().no_color))
