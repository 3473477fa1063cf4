"""What every result can do: print, convert and save itself."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from fourfold.errors import FourfoldWarning, Note
from fourfold.options.parsers import PathName
from fourfold.present import data
from fourfold.present.document import make_printable
from fourfold.present.pages.page import Found, Page
from fourfold.questions.findings import Findings

if TYPE_CHECKING:
    import polars as pl

_Page = TypeVar("_Page", bound=Page[Findings])


def emit_warnings(page: _Page) -> _Page:
    """For a public function to call itself, so that a warning names its caller's line."""
    for note in page.warnings:
        warnings.warn(note.text, FourfoldWarning, stacklevel=3)
    return page


@dataclass(frozen=True, eq=False, repr=False)
class Result(Generic[Found]):
    """It prints as its report, shows as that in a notebook, and pickles."""

    _page: Page[Found]

    @property
    def answer(self) -> str:
        """The sentence or two that every form of this result leads with."""
        return self._page.answer()

    @property
    def notes(self) -> tuple[Note, ...]:
        """Remarks and warnings about the data."""
        return self._page.notes

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return self._page.as_data()

    def to_frame(self) -> "pl.DataFrame":
        """The main figures as a Polars frame: what a .csv file would hold."""
        import polars as pl

        frame = pl.DataFrame(data.as_columns(self._page.findings.records()), strict=False)
        return frame.cast({pl.Null: pl.String})

    def save(self, path: PathName) -> None:
        """Write it as the extension says: .html, .md, .json or .csv."""
        self._page.save(path)

    def __str__(self) -> str:
        from fourfold.present.terminal import render_text

        return render_text(self._page.document()).rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {make_printable(self._page.title())[:300]}>"

    def _repr_html_(self) -> str:
        from fourfold.present.html import render_notebook_html

        return render_notebook_html(self._page.document())
