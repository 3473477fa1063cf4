"""The page that ends the review of a history."""

from collections.abc import Iterable
from functools import cached_property

from fourfold.analyses.sample.sitting import SittingFindings
from fourfold.errors import Note
from fourfold.render.document import Block
from fourfold.render.pages.page import Page
from fourfold.render.pages.report import ReportPage, make_report_page
from fourfold.render.parts.to_do import summarise_to_do, to_do_blocks


class SittingPage(Page[SittingFindings]):
    @cached_property
    def _rates(self) -> ReportPage | None:
        return make_report_page(self.findings.report) if self.findings.report else None

    def title(self) -> str:
        return "What to do"

    def conclusion(self) -> str:
        no_rate = "There is no rate yet: that needs answers to the random messages."
        rates = self._rates.conclusion() if self._rates else no_rate
        return f"{summarise_to_do(self.findings.to_do)} {rates}"

    def extra_notes(self) -> Iterable[Note]:
        return self._rates.notes if self._rates else ()

    def evidence(self) -> Iterable[Block]:
        return to_do_blocks(self.findings.to_do)
