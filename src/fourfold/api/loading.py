"""Results that were saved as JSON."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, cast

from fourfold.analyses.compare.findings import CompareFindings
from fourfold.analyses.loaded import LoadedFindings, read_notes
from fourfold.api.comparison import Comparison
from fourfold.api.evaluation import Evaluation, Report
from fourfold.errors import InputError, Note, format_list, newer_format_error
from fourfold.options.parsers import PathName
from fourfold.render.document import make_printable
from fourfold.render.pages.page import JSON_FORMAT, Page
from fourfold.render.pages.report import LoadedPage
from fourfold.sources.disk.paths import require_existing


@dataclass(frozen=True, repr=False)
class Saved:
    """What `tune`, `audit`, `diff` or another command saved that measures no filter as it is."""

    _data: Mapping[str, Any]

    @property
    def answer(self) -> str | None:
        """The sentence or two that it led with; None in what release 1.0 saved."""
        return self._data.get("answer")

    @property
    def notes(self) -> tuple[Note, ...]:
        """Remarks and warnings about the data."""
        return read_notes(self._data)

    @property
    def filters(self) -> Mapping[str, "Saved"]:
        """Each filter's part of it, by name."""
        entries = self._data.get("filters")
        if not isinstance(entries, Mapping):
            return {}
        return {name: Saved(entry) for name, entry in entries.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return all that was saved."""
        return dict(deepcopy(self._data))

    def __str__(self) -> str:
        return self.answer or repr(self)

    def __repr__(self) -> str:
        return f"<Saved: {make_printable(format_list(self.filters, 5))}>"


def _is_report(data: Mapping[str, Any]) -> bool:
    entries = data.get("filters", {"": data})
    if not isinstance(entries, Mapping) or not entries:
        return False
    return all({"measures", "matrix"} <= set(entry) for entry in entries.values())


def load(path: PathName) -> Evaluation | Report | Comparison | Saved:
    """Open a result that `save`, -o or --json wrote as JSON, in this release or an earlier one.

    A report or a comparison comes back as an `Evaluation`, a `Report` or a `Comparison`, with the
    figures that were saved. A measure that was not saved is undefined, and what needs the scores
    is refused. `require` is exact on plain counts, and otherwise goes by the saved two-sided
    limits, which are a little stricter. `to_dict` gives all that was saved.

    >>> ff.from_counts(tp=90, fp=1, fn=10, tn=899).save("monday.json")
    >>> ff.load("monday.json")["recall"].value
    0.9
    """
    try:
        data = json.loads(require_existing(path).read_bytes())
    except (ValueError, RecursionError, OSError):
        data = None
    if not isinstance(data, dict) or not (
        {"format", "version"} <= data.keys() or {"measures", "matrix"} <= data.keys()
    ):
        remedy = 'Give a file that save("result.json") wrote. For a table, use evaluate(data=...).'
        raise InputError("this is no result of fourfold in JSON", remedy, str(path))
    if data.get("format", JSON_FORMAT) != JSON_FORMAT:
        raise newer_format_error("result", data["format"], JSON_FORMAT, str(path))
    if not _is_report(data):
        return Saved(data)
    page = LoadedPage(LoadedFindings.read(data))
    if "pairs" in data:
        return Comparison(cast(Page[CompareFindings], page))
    return Evaluation(page) if len(page.findings.filters) == 1 else Report(page)
