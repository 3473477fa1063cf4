"""What was extracted, in words."""

from collections.abc import Iterator

from fourfold.present.document import DOZEN, Block, Text
from fourfold.present.numbers import counted, joined
from fourfold.present.pages.page import Page
from fourfold.questions.extract import ExtractFindings


class ExtractPage(Page[ExtractFindings]):
    def title(self) -> str:
        return f"The results of {joined(self.findings.filters, DOZEN)}"

    def conclusion(self) -> str:
        return f"Wrote {counted(self.findings.rows, 'message')} to {self.findings.output}."

    def evidence(self) -> Iterator[Block]:
        if self.findings.unlabelled:
            yield Text(f"Rows whose truth is empty: {self.findings.unlabelled:,}.")
