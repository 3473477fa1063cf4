"""The capabilities that an option needs in order to have any effect.

A source and a result each say which ones they have.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False)
class Capability:
    when_missing: str  # why an option cannot apply without it
    within: "Capability | None" = None  # a wider need, whose lack is the better reason
    is_known_early: bool = False  # from the source alone, before any work is done
    remedy: str = "Leave it out."

    def unmet(self, available: Collection["Capability"]) -> "Capability | None":
        """Return the widest capability that is lacking, or None if this one is available."""
        if self in available:
            return None
        return (self.within and self.within.unmet(available)) or self


Capabilities = frozenset[Capability]

RESULTS = Capability("no results of your own were given")
ROWS = Capability("typed counts have no rows", RESULTS, is_known_early=True)
PLAIN_ROWS = Capability(
    "a review sheet has strata and weights of its own, and must be read with them",
    ROWS,
    is_known_early=True,
    remedy=(
        'Leave it out, or correct the sheet itself. A sheet is for "fourfold report", "compare" or '
        '"tune": by itself, or as the truths of the results that it was drawn from.'
    ),
)
PERIODS = replace(PLAIN_ROWS)  # A history weights its labels anew for any period.
CLUSTERABLE = Capability(
    "a review sheet was drawn message by message, so a report on that mail needs no clusters",
    ROWS,
    is_known_early=True,
)
COLUMNS = Capability("a confusion matrix holds nothing but its counts", ROWS)
TABLES = Capability("values given as lists or arrays have no ids to match", COLUMNS)
KEYS = Capability("nothing is joined or listed by a key", COLUMNS)
FOLDERS = Capability("the truth is taken from elsewhere", ROWS)
FOLDER_TRUTHS = Capability("no truths come from folders of mail", ROWS)
WORKBOOK = Capability("no workbook was read", ROWS)
DELIMITED_TEXT = Capability("no table was read from a text file", ROWS)
MAIL_HEADERS = Capability("no verdicts were read from the headers of mail", ROWS)
OWN_FIELD = Capability("no header field was named for it to read", MAIL_HEADERS)
DATED = Capability("values given as lists or arrays have no dates", COLUMNS)
DATES = Capability("nothing is chosen or broken down by date", ROWS)
RULE_HITS = Capability(
    "nothing says which rules hit each message",
    COLUMNS,
    is_known_early=True,
    remedy='Give mail or logs that list them, or a table with a column "rules" or "NAME_rules".',
)
CHECKED_LABELS = Capability(
    "filing by users shows mistakes, but no rates",
    remedy='For rates, have a person check a sample: see "fourfold sample".',
)

# Whether these are met is known only once the question has been answered.
SCORES = Capability("no scores for a positive class are in use", ROWS)
VERDICTS = Capability("no column of verdicts is in use", ROWS)
SPAM_CLASS = Capability("no class is the positive one", ROWS)
DECISIONS = Capability("there are neither verdicts nor a threshold", ROWS)
CLUSTERS = Capability("the rows are in no clusters", ROWS)
METHOD = Capability(
    "no figure here takes that kind of interval",
    RESULTS,
    remedy="Leave it out. It is for independent rows, and mail is clustered by default.",
)
MIX = Capability("no figure here depends on the share of a positive class")
TABLE_OF_FOUR = Capability("there are no verdicts on a positive class, to count as lost or missed")
SIZES = Capability("without the size of the test there are no intervals")
EXPECTED_RATE = Capability("no budget has an expected rate")
BANDS = Capability("the rows are not grouped by a column of more numbers than that", COLUMNS)
RESCORING = Capability("no rules are being tuned")
PARALLEL = Capability("a filter that learns online takes one message at a time")
