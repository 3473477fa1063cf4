"""The page for `extract`."""

from collections.abc import Iterator

from fourfold.analyses.extract import ExtractFindings
from fourfold.render.document import DOZEN, Block, Text
from fourfold.render.numbers import join_with_and, pluralize
from fourfold.render.pages.page import Page


class ExtractPage(Page[ExtractFindings]):
    def title(self) -> str:
        return f"The results of {join_with_and(self.findings.filters, DOZEN)}"

    def conclusion(self) -> str:
        return f"Wrote {pluralize(self.findings.rows, 'message')} to {self.findings.output}."

    def evidence(self) -> Iterator[Block]:
        if self.findings.unlabelled:
            yield Text(f"Rows whose truth is empty: {self.findings.unlabelled:,}.")
