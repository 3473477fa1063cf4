"""The description of what to read. Readers get this, and never learn which command runs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from fourfold.options.parsers import PathName

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that affect reading, each with the name and meaning of the public option."""

    # The inputs
    data: Any = None
    ham: tuple[PathName, ...] = ()
    spam: tuple[PathName, ...] = ()
    mailboxes: tuple[PathName, ...] = ()
    truth_from: Any = None
    checked: bool = False

    # Their formats
    sheet: str | None = None
    encoding: str | None = None
    matrix: bool = False
    headers: tuple[str, ...] = ()
    pattern: str | None = None
    date_order: str | None = None

    # Which rows to keep
    since: str | None = None
    until: str | None = None

    # The names of columns or, where there is no `data`, the values themselves
    id: Any = None
    truth: Any = None
    verdict: Any = None
    score: Any = None
    confidence: Any = None
    class_scores: tuple[str, ...] = ()
    count: Any = None
    weight: Any = None
    strata: Any = None
    cluster: Any = None
    replicate: Any = None
    fold: Any = None
    by: Any = None

    # What the cells mean
    multi_label: str | None = None
    relabel: tuple[str, ...] = ()
    labels: tuple[str, ...] | None = None
    positive: str | None = None
    threshold: float | None = None
    lower_is_spam: bool = False
    decimals: int | None = None
    unsure_as: str = "ham"
    unscanned_as: str = "ham"

    @property
    def sign(self) -> int:
        """The factor (1 or -1) that orients scores so that higher means spam."""
        return -1 if self.lower_is_spam else 1


@dataclass(frozen=True, kw_only=True)
class ReadPlan(ReadOptions):
    """The options, and what the analysis needs of the rows.

    Attributes:
        labels_role: What the ground truth is for. To "measure", every row needs one, and the
            sampling design is read too. An "optional" one may be absent, and a "copied" one is
            only passed on. A "hidden" one is left out, with whatever would give it away.
        joins_filters: Whether several inputs are different filters on the same messages. Otherwise
            they are more messages of the same filters, and are stacked.
        moves_threshold: Whether verdicts will be recomputed from the scores.
        searches_thresholds: Whether every threshold will be tried.
        keeps_rule_points: Whether the rules keep the points that a log or header gives them.
        allows_silent_filter: Whether a filter that judged nothing is a finding, and not an error.
        takes_sheets_as_labels: Whether a review sheet is only labels, and not a weighted sample.
        sample_size: How many messages will be drawn.
        accepts_digest: Whether a server's mail without labels is a finding, and not an error.
        keeps_history: Whether the caller joins the mail to a history, and so to copies and moves.
        known_copies: Stored copies that an earlier reading found, which need not be opened again.
        typed_counts: TP, FP, FN and TN, where they are the input.
    """

    labels_role: Literal["measure", "optional", "copied", "hidden"] = "measure"
    joins_filters: bool = False
    moves_threshold: bool = False
    searches_thresholds: bool = False
    keeps_rule_points: bool = False
    allows_silent_filter: bool = False
    takes_sheets_as_labels: bool = False
    sample_size: int = 0
    accepts_digest: bool = False
    keeps_history: bool = False
    known_copies: "pl.DataFrame | None" = None
    typed_counts: tuple[int | None, int | None, int | None, int | None] | None = None

    @property
    def is_measuring(self) -> bool:
        return self.labels_role == "measure"

    @property
    def is_blind(self) -> bool:
        return self.labels_role == "hidden"

    @property
    def estimates_rates(self) -> bool:
        """Whether unlabelled mail is to stand for all the mail of its days."""
        return self.is_blind or self.keeps_history

    @property
    def predicts_new_mail(self) -> bool:
        """Whether the answer is advice for mail to come: a threshold, or a choice of filter."""
        return self.searches_thresholds or self.joins_filters

    @property
    def keeps_verdicts(self) -> bool:
        """Whether one filter's stored verdicts are measured as they are, spam being positive."""
        changes = (self.positive, self.labels, self.verdict, self.score)
        are_default = changes == (None,) * 4 and self.unsure_as == self.unscanned_as == "ham"
        return are_default and not (self.needs_scores or self.joins_filters or self.relabel)

    @property
    def needs_scores(self) -> bool:
        return self.threshold is not None or self.moves_threshold or self.searches_thresholds
