"""Results that were saved as JSON."""

import json
from collections.abc import Callable
from typing import Any

from fourfold.analyses.findings import Findings
from fourfold.analyses.loaded.base import Json, LoadedFindings
from fourfold.analyses.loaded.others import (
    LoadedAudit,
    LoadedDiff,
    LoadedPlan,
    LoadedSample,
    LoadedTuning,
    LoadedVendors,
    LoadedWatch,
)
from fourfold.analyses.loaded.reports import LoadedReport
from fourfold.api.auditing import Audit, Audits
from fourfold.api.changes import Diff
from fourfold.api.comparison import Comparison
from fourfold.api.evaluation import Evaluation, Report
from fourfold.api.planning import Plan
from fourfold.api.result import Result
from fourfold.api.sampling import Sample
from fourfold.api.tuning import Tuning
from fourfold.api.watching import Watch
from fourfold.errors import InputError, newer_format_error
from fourfold.options.parsers import PathName
from fourfold.render.pages.loaded import LoadedPage
from fourfold.render.pages.page import JSON_FORMAT, Page
from fourfold.sources.disk.paths import require_existing


class Saved(Result[LoadedFindings]):
    """What `extract` or `explain` saved. These commands have no result class of their own."""

    def _make_page(self) -> Page[Findings]:
        return LoadedPage(self._findings)


# A key that only one kind of result has, in the JSON or in its filters' entries, identifies it.
_KINDS: dict[str, tuple[Callable[[Any], Result[Any]], type[LoadedFindings]]] = {
    "pairs": (Comparison, LoadedReport),
    "budgets": (Tuning, LoadedTuning),
    "readings": (Audit, LoadedAudit),
    "vendors": (Audits, LoadedVendors),
    "unmatched": (Diff, LoadedDiff),
    "goals": (Plan, LoadedPlan),
    "outlook": (Sample, LoadedSample),
    "suspects": (Sample, LoadedSample),
    "alarms": (Watch, LoadedWatch),
}


def _read_result(data: Json) -> Result[Any]:
    entries = list(data.get("filters", {"": data}).values())
    keys = set(data).union(*entries)
    for key, (result_class, findings_class) in _KINDS.items():
        if key in keys:
            return result_class(findings_class.read(data))
    if not {"measures", "matrix"} <= keys:
        return Saved(LoadedFindings.read(data))
    findings = LoadedReport.read(data)
    return Evaluation(findings) if len(entries) == 1 else Report(findings)


def load(path: PathName) -> Any:
    """Open a result that `save`, -o or --json wrote as JSON, in this release or an earlier one.

    It comes back in the class that it was computed as, such as an `Evaluation` or a `Tuning`,
    with the figures that were saved. A measure that was not saved is undefined, and what needs the
    scores is refused. `require` is exact on plain counts, and otherwise goes by the saved two-sided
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
    try:
        return _read_result(data)
    except (AttributeError, KeyError, TypeError) as error:
        cause = "this result was changed after it was saved, and cannot be read"
        raise InputError(cause, "Save it again.", str(path)) from error
