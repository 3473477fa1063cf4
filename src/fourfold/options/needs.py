"""What an option needs in order to have any effect. Sources and questions say what they have."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Need:
    lacking: str  # why an option cannot apply without it
    within: "Need | None" = None  # a wider need, whose lack is the better reason
    is_known_early: bool = False  # from the source alone, before any work is done
    remedy: str = "Leave it out."

    def unmet(self, had: Collection["Need"]) -> "Need | None":
        """The widest need that stands in the way."""
        if self in had:
            return None
        return (self.within and self.within.unmet(had)) or self


Needs = frozenset[Need]

RESULTS = Need("no results of your own were given")
ROWS = Need("typed counts have no rows", RESULTS, is_known_early=True)
PLAIN_ROWS = Need(
    "a review sheet has strata and weights of its own, and must be read with them",
    ROWS,
    is_known_early=True,
    remedy=(
        'Give the sheet to "fourfold report", "compare" or "tune": by itself, or as the truths of '
        "the results that it was drawn from."
    ),
)
COLUMNS = Need("a confusion matrix holds nothing but its counts", ROWS)
TABLES = Need("values given as lists or arrays have no ids to match", COLUMNS)
KEYS = Need("nothing is joined or listed by a key", TABLES)
FOLDERS = Need("the truth is taken from elsewhere", ROWS)
FOLDER_TRUTHS = Need("no truths come from folders of mail", ROWS)
WORKBOOK = Need("no workbook was read", ROWS)
DELIMITED_TEXT = Need("no table was read from a text file", ROWS)
MAIL_HEADERS = Need("no verdicts were read from the headers of mail", ROWS)
OWN_FIELD = Need("no header field was named for it to read", MAIL_HEADERS)
DATED = Need("values given as lists or arrays have no dates", COLUMNS)
DATES = Need("nothing is chosen or broken down by date", ROWS)
RULE_HITS = Need(
    "nothing says which rules hit each message",
    COLUMNS,
    is_known_early=True,
    remedy='Give mail or logs that list them, or a table with a column "rules" or "NAME_rules".',
)
CHECKED_LABELS = Need(
    "filing by users shows mistakes, but no rates",
    remedy='For rates, have a person check a sample: see "fourfold sample".',
)

# Whether these are met is known only once the question has been answered.
SCORES = Need("no scores for a positive class are in use", ROWS)
VERDICTS = Need("no column of verdicts is in use", ROWS)
SPAM_CLASS = Need("no class is the positive one", ROWS)
DECISIONS = Need("there are neither verdicts nor a threshold", ROWS)
METHOD = Need("no figure here takes that kind of interval", RESULTS)
MIX = Need("no figure here depends on the share of a positive class")
TABLE_OF_FOUR = Need("there are no verdicts on a positive class, to count as lost or missed")
SIZES = Need("without the size of the test there are no intervals")
EXPECTED_RATE = Need("no budget has an expected rate")
RESCORING = Need("no rules are being tuned")
PARALLEL = Need("a filter that learns online takes one message at a time")
