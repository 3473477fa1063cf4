"""Four real filters on 4,550 real messages."""

from pathlib import Path

from fourfold.analyses.compare import Comparison, compare_source
from fourfold.analyses.compare_document import comparison_blocks
from fourfold.analyses.report_document import report_blocks, title_of
from fourfold.analyses.settings import Settings
from fourfold.errors import Note
from fourfold.present.document import Document
from fourfold.sources.opening import open_source
from fourfold.sources.source import Origin

SCORES = Path(__file__).parent.parent / "data" / "scores.csv"
_CREDIT = (
    "SpamAssassin 4.0.1, rspamd 3.4, bogofilter 1.2.5 and SpamProbe 1.4d on the public corpus of "
    "the Apache SpamAssassin project, whose work the mail and its labels are"
)
_CAVEAT = Note(
    "demo-data",
    "This is sample data, and no ranking of today's filters: the mail is mostly of 2002, network "
    "checks were off, the filters that learn were trained on a random quarter of it rather than "
    "the earliest, and 87 of these messages repeat a training message.",
)


class Demo(Comparison):
    """The report first, and the comparison last."""

    def _document(self) -> Document:
        results = list(self.filters.values())
        blocks = [*report_blocks(results, everything=False), *comparison_blocks(self)]
        return Document(title_of(results), [*blocks, *self._closing_blocks()])


def demo() -> Demo:
    source = open_source({"data": SCORES})
    source.origin = Origin(_CREDIT, (SCORES,), (_CAVEAT,))
    return Demo(**vars(compare_source(source, Settings())))
