"""What every result can do: print, convert and save itself."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from fourfold.analyses.findings import Findings
from fourfold.analyses.loaded.base import LoadedFindings
from fourfold.errors import FourfoldWarning, InputError, Note
from fourfold.options.parsers import PathName
from fourfold.render import data
from fourfold.render.document import make_printable
from fourfold.render.pages.loaded import LoadedPage
from fourfold.render.pages.page import FindingsT, Page
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import Amounts

if TYPE_CHECKING:
    import polars as pl


def emit_warnings(notes: Iterable[Note]) -> None:
    """Emit a result's warnings, attributed to the first caller outside fourfold."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith("fourfold."):
        frame, level = frame.f_back, level + 1
    for note in notes:
        if note.warning:
            warnings.warn(note.text, FourfoldWarning, stacklevel=level)


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC, Generic[FindingsT]):
    """The base of every public result. It prints as its report, in a notebook too, and pickles."""

    _findings: FindingsT
    _show_details: bool = False

    @abstractmethod
    def _make_page(self) -> Page[Findings]:
        """Return the page that presents computed findings of this kind."""

    @cached_property
    def _page(self) -> Page[Findings]:
        if isinstance(self._findings, LoadedFindings):
            return LoadedPage(self._findings)
        return self._make_page()

    @property
    def answer(self) -> str:
        """The sentence or two that every form of this result leads with."""
        return self._page.answer()

    @property
    def notes(self) -> tuple[Note, ...]:
        """Remarks and warnings about the data."""
        return self._page.notes

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with --json."""
        return self._page.as_data()

    def to_frame(self) -> "pl.DataFrame":
        """Return the main figures as a Polars frame, as a .csv file would hold them."""
        import polars as pl

        frame = pl.DataFrame(data.as_columns(self._findings.records()), strict=False)
        return frame.cast({pl.Null: pl.String})

    def save(self, path: PathName) -> None:
        """Write the result in the format that the name ends in: .html, .md, .json or .csv."""
        self._page.save(path)

    def __str__(self) -> str:
        from fourfold.render.terminal import render_text

        return render_text(self._page.document()).rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {make_printable(self._page.title())[:300]}>"

    def _repr_html_(self) -> str:
        from fourfold.render.html import render_notebook_html

        return render_notebook_html(self._page.document())


def flatten_metrics(measures: Mapping[str, Estimate]) -> dict[str, float]:
    """Return values and limits by name. An @ is spelled out, since MLflow refuses it."""
    return {
        key.replace("@", "_at_") + suffix: float(number)
        for key, estimate in measures.items()
        for suffix, number in (
            ("", estimate.value),
            ("_low", estimate.low),
            ("_high", estimate.high),
        )
        if number is not None
    }


def as_array(matrix: Mapping[tuple[str, str | None], float], classes: Collection[str]) -> Amounts:
    if not (classes and matrix):
        remedy = "It needs verdicts or a threshold, TN, and one label an item. See also .classes."
        raise InputError("there is no whole matrix", remedy)
    position = {name: at for at, name in enumerate(classes)}
    is_whole = all(count % 1 == 0 and count < 2**63 for count in matrix.values())
    array = np.zeros((len(classes), len(classes)), np.int64 if is_whole else float)
    for (truth, verdict), count in matrix.items():
        if verdict is not None:
            array[position[truth], position[verdict]] = count
    return array
