"""The page of a result that was loaded from JSON."""

from collections.abc import Iterator
from typing import Any

from fourfold.analyses.loaded.base import LoadedFindings
from fourfold.analyses.report import ReportFindings
from fourfold.render.document import Block, Figure, Table
from fourfold.render.numbers import format_estimate, join_with_and
from fourfold.render.pages.page import Page
from fourfold.stats.registry import find_measure


class LoadedPage(Page[LoadedFindings]):
    """The saved answer and notes and, of a report or a comparison, the saved measures."""

    def title(self) -> str:
        names = list(self.findings.saved.get("filters", ()))
        return f"Saved results of {join_with_and(names, 5)}" if names else "Saved results"

    def conclusion(self) -> str:
        return str(self.findings.saved.get("answer") or "No answer in words was saved.")

    def answer(self) -> str:
        return self.conclusion()  # The saved answer already includes its assumptions.

    def evidence(self) -> Iterator[Block]:
        if not isinstance(self.findings, ReportFindings):
            return
        results = self.findings.results
        rows: list[list[str | Figure]] = []
        for measure in map(find_measure, results[0].measures):
            figures = (format_estimate(measure, result[measure.key]) for result in results)
            rows.append([measure.key, *figures])
        yield Table(["", *self.findings.filters], rows)

    def _data(self) -> dict[str, Any]:
        return self.findings.to_json_fields()
