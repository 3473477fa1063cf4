"""The base class of pages, which render findings as a document, as JSON or to a file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from fourfold.analyses.findings import Findings
from fourfold.errors import Note
from fourfold.options.parsers import PathName
from fourfold.render import data
from fourfold.render.document import (
    Block,
    BulletList,
    Details,
    Document,
    Heading,
    Lead,
    Table,
    Text,
)
from fourfold.render.markdown import render_markdown
from fourfold.sources.outputs import Output
from fourfold.version import __version__

JSON_FORMAT = 1
FORMATS = (".html", ".md", ".json", ".csv")
_ADDRESS = re.compile(r"@(?<=\w@)[^\W\d][\w-]*\.\w")
# These notes are appended to the answer, unless there are more than a few of one kind.
_ASSUMPTION_CODES = (
    "labels-stored",
    "which-mail",
    "folders-checked",
    "dominant-cluster",
    "like-those-seen",
    "single-runs",
)
_MOST_IN_ANSWER, _NOTES_ON_PAPER = 2, 3
_INLINE_NOTE_CODES = ("worse-group", "auc-order")  # These are shown beside their tables.
FindingsT = TypeVar("FindingsT", bound=Findings, covariant=True)


@dataclass(frozen=True)
class Page(ABC, Generic[FindingsT]):
    """A presentation of findings: the conclusion, then warnings, evidence and notes."""

    formats: ClassVar[tuple[str, ...]] = FORMATS
    findings: FindingsT
    show_details: bool = False  # whether text output includes the detail sections

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def conclusion(self) -> str:
        """Return a sentence or two that claim only what the statistics support."""

    @abstractmethod
    def evidence(self) -> Iterable[Block]:
        """Return the supporting tables and charts, starting with the main chart if there is one."""

    def extra_notes(self) -> Iterable[Note]:
        """Return the notes that this page adds to those of the findings."""
        return ()

    def methods(self) -> Mapping[str, str]:
        """Return each statistical method used, mapped to the figures that it produced."""
        return {}

    def answer(self) -> str:
        """Return the conclusion, followed by the assumptions that it depends on."""
        sentences = [self.conclusion()]
        for code in _ASSUMPTION_CODES:
            texts = [note.text for note in self.notes if note.code == code]
            if len(texts) <= _MOST_IN_ANSWER:
                sentences += texts
        return " ".join(sentences)

    def lead(self, answer: str) -> Lead:
        return Lead(answer)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys((*self.findings.notes, *self.extra_notes())))

    @property
    def warnings(self) -> list[Note]:
        return [note for note in self.notes if note.warning]

    def document(self) -> Document:
        """Return the page as a document that any output format can render."""
        answer = self.answer()
        blocks: list[Block] = [self.lead(answer)]
        remaining = [note for note in self.notes if note.text not in answer]
        if warnings := [note.text for note in remaining if note.warning]:
            blocks.append(BulletList(warnings, warning=True))
        notes = [n.text for n in remaining if not n.warning and n.code not in _INLINE_NOTE_CODES]
        if description := self.findings.provenance.description:
            notes.append(f"Data: {description}.")
        if notes:  # A first sheet is often read alone, and the notes are on the last.
            blocks.append(Text(" ".join(notes[-_NOTES_ON_PAPER:]), is_for_paper=True))
        blocks += self.evidence()
        if notes:
            blocks += (Heading("Notes"), BulletList(notes))
        return Document(self.title(), blocks, self.show_details)

    def as_data(self) -> dict[str, Any]:
        """Return the JSON output as plain Python objects."""
        return dict(data.to_jsonable(self._data()))

    def as_json(self) -> str:
        return data.render_json(self._data())

    def _data(self) -> dict[str, Any]:
        findings, notes = self.findings, list(map(asdict, self.notes))
        head = {"format": JSON_FORMAT, "version": __version__, "answer": self.answer()}
        body = {"settings": findings.settings_used, **findings.to_json_fields(), "notes": notes}
        return head | body

    def _settings_and_method(self) -> Iterator[Block]:
        given = self.findings.settings_used.items()
        settings = [
            [name, _format_setting(value)]
            for name, value in given
            if value or isinstance(value, float)
        ]
        yield Table(["", ""], settings, 2)
        if methods := self.methods():
            yield Table(["method", "for"], list(methods.items()), 2)

    def as_html(self) -> str:
        from fourfold.render.html import render_html

        document = self.document()
        ending = Details("Settings and method", self._settings_and_method)
        made_by = Text(f"Made by fourfold {__version__}.")
        return render_html(Document(document.title, [*document.blocks, ending, made_by]))

    def as_file(self, suffix: str) -> str:
        """Return the contents of a file in the format that `suffix` names."""
        return _WRITERS[suffix](self)

    def save(self, path: PathName) -> None:
        """Write the page in the format that the extension of `path` names.

        The file is made private if it lists individual messages or contains an email address.
        """
        output = Output(path, self.formats, self.findings.provenance.paths)
        output.check_name()
        text = self.as_file(output.format)
        is_private = self.findings.lists_messages or bool(_ADDRESS.search(text))
        with replace(output, private=is_private).open() as file:
            file.write(text.encode(errors="backslashreplace"))


def _format_setting(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_format_setting(item)}" for key, item in value.items() if item)
    if not isinstance(value, list | tuple):
        return str(value)
    return ", ".join(map(str, value))


_WRITERS: dict[str, Callable[[Page[Findings]], str]] = {
    ".html": lambda page: page.as_html(),
    ".md": lambda page: render_markdown(page.document()),
    ".json": lambda page: page.as_json(),
    ".csv": lambda page: data.render_csv(data.as_columns(page.findings.records())),
}
