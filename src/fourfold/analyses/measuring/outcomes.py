"""What a filter finally did with the mail, and what users did afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fourfold.labels.classes import UNLABELLED
from fourfold.labels.resolver import LabelResolver
from fourfold.labels.vocabulary import OUTCOMES, classify_outcome
from fourfold.tally.rows import Rows

Outcomes = Mapping[str, int]  # the messages with each of `OUTCOMES`
Breakdown = Mapping[str, Mapping[str, int]]  # maps a name to its counts


@dataclass(frozen=True, kw_only=True)
class Filing:
    """Counts of the messages whose folder disagrees with the filter's verdict.

    `rescued` mail was flagged but is outside junk. `reported` mail was not flagged but is in junk.
    The `by_` fields break the counts down; `by_sender` and `by_rule` list only entries with an
    error.
    """

    accounts: int
    messages: int
    rescued: int
    reported: int
    flagged: int
    by_account: Breakdown
    by_sender: Breakdown
    by_rule: Breakdown


@dataclass(frozen=True)
class Suspect:
    """A sender or campaign with `messages` that were probably "lost" or "missed".

    The id, date, subject, place and account are those of its likeliest mistake. `chance` orders
    the suspects, and is no calibrated probability.
    """

    kind: str
    messages: int
    reasons: Sequence[str]
    chance: float
    id: str
    date: str | None
    first_date: str | None
    last_date: str | None
    sender: str | None
    subject: str | None
    place: str | None
    account: str | None


@dataclass(frozen=True, kw_only=True)
class Digest:
    """A summary of all of a server's mail in a period, which needs no labels."""

    outcomes: Outcomes
    filing: Filing
    stored: int = 0  # the messages that are known to be in a folder
    by_day: Breakdown = field(default_factory=dict)  # the outcomes, with rescued and reported
    rules: Breakdown = field(default_factory=dict)  # the commonest, with flagged and messages
    senders: Breakdown = field(default_factory=dict)  # the most flagged, and rejected too
    suspects: Sequence[Suspect] = ()  # the likeliest losses

    @property
    def messages(self) -> int:
        return sum(self.outcomes.values())


def count_outcomes(rows: Rows, resolver: LabelResolver) -> dict[str | None, Outcomes]:
    """Return the outcomes of "spam", of "ham" and, under None, of the unlabelled rows."""
    verdicts, resolved = rows.labels["verdict"], resolver.outcomes(rows)
    truths = {resolver.classes.positive: "spam", UNLABELLED: None}
    counts = {truth: dict.fromkeys(OUTCOMES, 0) for truth in ("spam", "ham", None)}
    cells = (verdicts.codes, resolved.truth, resolved.verdict, rows.copies)
    for code, truth, verdict, copies in zip(*(column.tolist() for column in cells), strict=True):
        is_flagged = verdict == resolver.classes.positive
        outcome = classify_outcome(verdicts.labels[code], is_flagged=is_flagged)
        counts[truths.get(truth, "ham")][outcome] += int(copies)
    return dict(counts)
