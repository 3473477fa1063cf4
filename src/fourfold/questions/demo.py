"""Four real filters on 4,550 real messages."""

from pathlib import Path

from fourfold.errors import Note
from fourfold.options.questions import COMPARE
from fourfold.options.settings import Settings
from fourfold.questions.compare.comparison import CompareFindings, compare_source
from fourfold.sources.opening import open_source
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import Provenance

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
    level="warning",
)


def demo() -> CompareFindings:
    settings = Settings(question=COMPARE, data=SCORES)
    source = open_source(ReadPlan(data=SCORES, joins_filters=True))
    source.origin = Provenance(_CREDIT, (SCORES,), (_CAVEAT,))
    return compare_source(source, settings)
