"""Render documents as Markdown."""

import re
from collections.abc import Iterator, Sequence

from fourfold.render import document as doc

# An underscore inside a word is safe, and keys such as fp_share read better unescaped.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@(?=[^\W\d])")
_OPENS_BLOCK = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)](?= ))")


def _escape_inline(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", doc.isolate_bidi(doc.make_printable(text)).strip())


def _escape_paragraph(text: str) -> str:
    return _OPENS_BLOCK.sub(r"\1\\\2", _escape_inline(text))


def _format_row(cells: Sequence[str | doc.Figure]) -> str:
    figures = map(doc.as_figure, cells)
    return (
        "| " + " | ".join(_escape_inline(f"{cell.text} {cell.detail}") for cell in figures) + " |"
    )


def _render_blocks(document: doc.Document) -> Iterator[str]:
    yield f"# {_escape_inline(document.title)}"
    for block in document.text_blocks():
        match block:
            case doc.Heading(text):
                yield f"## {_escape_inline(text)}"
            case doc.Lead(text):
                yield f"**{_escape_inline(text)}**"
            case doc.Text(text):
                yield _escape_paragraph(text)
            case doc.Code(text):
                yield "\n".join(f"    {doc.make_printable(line)}" for line in text.split("\n"))
            case doc.Table(header, rows, words):
                rule = "|" + "---|" * words + "--:|" * (len(header) - words)
                yield "\n".join([_format_row(header), rule, *map(_format_row, rows)])
            case doc.Answers(rows):
                yield "\n".join(
                    f"- {_escape_paragraph(question)} **{_escape_inline(answer)}**"
                    f"{_escape_continuation(rest)}"
                    for question, answer, rest in rows
                )
            case doc.BulletList(texts, warning):
                mark = "- **Warning:** " if warning else "- "
                yield "\n".join(mark + _escape_paragraph(text) for text in texts)


def _escape_continuation(text: str) -> str:
    return (" " if text.startswith(" ") else "") + _escape_inline(" ".join(text.split()))


def render_markdown(document: doc.Document) -> str:
    return "\n\n".join(_render_blocks(document)) + "\n"
