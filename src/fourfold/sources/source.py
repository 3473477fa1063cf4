"""The interface that every kind of input implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fourfold.errors import InputError, Note, format_option
from fourfold.labels.vocabulary import LabelError
from fourfold.options import capabilities
from fourfold.options.capabilities import Capabilities, Capability
from fourfold.stats.designs.review import ReviewDesign
from fourfold.tally.rows import Label, Rows
from fourfold.tally.tally import Tally

if TYPE_CHECKING:
    import polars as pl

RolesByFilter = Mapping[str, Sequence[str]]  # maps a filter's name to its roles
Renaming = Callable[[Sequence[Label]], Mapping[Label, Label]]
ONLY_FILTER = "filter"
ROW_CODE_COLUMN = "fourfold_code"  # the column that identifies a review sheet
CLASSES_COLUMN = "fourfold_classes"  # It lists a sheet's classes, unless they are spam and ham.
VOTES_COLUMN = "fourfold_votes"  # several annotators' labels, counted
CHANGES_COLUMN = "fourfold_use"  # It marks a sheet of chosen messages, which gives no rate.
SUSPECTS_MARK = "suspects only"
WEIGHT_COLUMN, STRATUM_COLUMN = "fourfold_weight", "fourfold_stratum"  # used automatically
# For a message that is no longer stored: why, and the rules that a reviewer sees in its place.
UNREADABLE_COLUMN, EVIDENCE_COLUMN = "fourfold_unreadable", "rules_if_not_stored"
UNREADABLE_REASONS = ("(gone)", "(deferred)", "(rejected)")
CLASS_ROLE_PREFIX = "class:"  # followed by a label, the role of that class's score column
ROW_CAPABILITIES = frozenset(
    {
        capabilities.RESULTS,
        capabilities.ROWS,
        capabilities.PLAIN_ROWS,
        capabilities.PERIODS,
        capabilities.CLUSTERABLE,
    }
)


@dataclass(frozen=True)
class Provenance:
    """Where a result's data came from: a description, the paths read, and notes on the input."""

    description: str = ""
    paths: tuple[Path, ...] = ()
    notes: tuple[Note, ...] = ()

    def __add__(self, other: "Provenance") -> "Provenance":
        descriptions = dict.fromkeys(filter(None, (self.description, other.description)))
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Provenance(" and ".join(descriptions), self.paths + other.paths, notes)


class GroupColumn(NamedTuple):
    """A column that the rows are grouped by, with the order of its values if it has one."""

    title: str
    order: tuple[str, ...] = ()


class ListedClasses(NamedTuple):
    """Every class by name, and the positive one."""

    names: tuple[str, ...]
    positive: str | None

    @property
    def is_binary(self) -> bool:
        return len(self.names) == 2 and self.positive is not None


class SamplingFrame(NamedTuple):
    """Which of a server's mail a figure is about, or a sample was drawn from."""

    first_day: int  # as ordinals, and 0 if the mail has no dates
    last_day: int
    first_revision: int = 0  # of a history, which numbers the calls that added to it
    last_revision: int = 0
    is_stored_only: bool = False  # whether it was read from mailboxes, with no log
    lacks_labelled: bool = False  # whether the mail that had a label already was left out

    def describe(self) -> Note:
        first, last = (date.fromordinal(day or 1) for day in (self.first_day, self.last_day))
        days = f" from {first} to {last}" if first < last else f" of {first}"
        days = days if self.first_day else ""
        if self.lacks_labelled:
            days += " that had no label yet"
        if self.is_stored_only:
            text = (
                f"This is about the stored mail{days}, Trash included. Where no log was read, "
                "it lacks the mail that was rejected, erased or fetched by POP."
            )
        else:
            text = f"This is about the logged mail{days}."
        return Note("which-mail", text)


@dataclass(frozen=True)
class Stream:
    """All of a server's mail in the period, labelled or not, with where users filed it.

    The rows have each filter's columns, and at least id, date, sender_domain, place, account,
    folder and filed. The folder is null for a message that is not known to be stored.
    """

    rows: "pl.LazyFrame"
    frame: SamplingFrame
    accounts: int = 0
    has_labels: bool = False
    roots: Sequence[str] = ()  # of the mailboxes
    sent: "pl.Series | None" = None  # hashes of the ids and recipients of logged outgoing mail
    is_plain_log: bool = False  # whether nothing but a log was given
    owner: object = None  # of the temporary files behind the rows
    # For a history: every stored copy under `roots`, and users' moves, which are not yet joined.
    copies: "pl.DataFrame | None" = None
    moves: "pl.DataFrame | None" = None
    errors: Mapping[tuple[int, str, str], int] | None = None  # the log's, by day, minute and kind


def has_class_scores(roles: Iterable[str]) -> bool:
    """Return whether the roles include per-class scores."""
    return any(role.startswith(CLASS_ROLE_PREFIX) for role in roles)


class ExtraColumns(Enum):
    """Which additional columns `Source.batches` returns with the rows."""

    RULES = auto()
    IDENTITY = auto()  # the id and descriptive columns, and the rules
    BLINDED = auto()  # the columns that a blinded reviewer may see
    TRACE = auto()  # the identifying columns, the original id, and the folder
    ALL = auto()
    HINT = auto()  # only the "hint" at the ground truth, for rows that can be sampled


class Source(ABC):
    """An opened input, which supplies the ground truth and each filter's predictions.

    A filter's "roles" are the kinds of column that it has, such as "verdict" and "score".
    """

    filters: RolesByFilter  # each filter's roles: "verdict", "score" or both
    provenance = Provenance()
    available: Capabilities  # determines which options apply
    is_review_sample = False  # whether fourfold drew the sample, so that its design is complete
    with_rules: Sequence[str] = ()  # the filters that also have the role "rules"
    with_forced: Sequence[str] = ()  # the filters with "forced" verdicts, not based on a score
    thresholds: Mapping[str, float] = {}  # by filter, if its headers or logs state exactly one
    reject_levels: Mapping[str, float] = {}  # likewise, the score from which a filter always flags
    group_columns: Sequence[GroupColumn] = ()
    by_period: Sequence[bool] = ()  # whether each grouping column is a time period
    cluster_noun: str | None = None  # what to call a cluster, such as "sender"
    has_own_strata = False  # whether the user gave strata that fourfold has not weighted yet
    classes: ListedClasses | None = None  # set if the input itself lists them
    has_sets = False  # whether cells hold sets of labels, even without a separator
    stream: Stream | None = None  # set for a log, a server's mailboxes or a history

    @property
    def breakdown(self) -> str | None:
        """The name of the grouping variable, if it has one."""
        titles = [column.title for column in self.group_columns]
        return " / ".join(titles) if titles and all(titles) else None

    @property
    def is_wide(self) -> bool:
        """Whether the rows have one column per class: label sets or per-class scores."""
        return self.has_sets or any(map(has_class_scores, self.filters.values()))

    @abstractmethod
    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        """Return the requested roles of each filter, aligned by row. Duplicates may be merged."""

    def iter_filter_rows(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        """Yield each filter's name and rows, without aligning the filters.

        This saves memory: aligned rows merge only where they are identical for every filter.
        """
        return ((name, self.rows({name: roles})[name]) for name, roles in wanted.items())

    def reading_notes(self) -> Iterator[Note]:
        """Yield the notes that are known only after the rows have been read."""
        yield from ()

    def tally(self, rows: Rows) -> Tally:
        return Tally.from_rows(rows)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        """Return the lowest and highest score of each of a filter's rules, where stated."""
        return {}

    def map_labels(self, labels: Sequence[Label]) -> Mapping[Label, Label]:
        """Return the new name of each label that the user's options rename."""
        return {}

    def find_review_design(self, name: str) -> ReviewDesign | None:
        """Return the sampling design if this is a review sheet of that filter's own verdicts."""
        return None

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        """Yield the unmerged rows in order, in batches, each with its extra columns as text."""
        remedy = f"Give a table as {format_option('data')}."
        raise InputError("only rows of a table can be listed", remedy, format_option("mistakes"))

    def table(self, rename: Renaming | None = None) -> "pl.LazyFrame":
        """Return the whole input as a results table, with labels renamed by `rename` if given."""
        raise InputError("there is nothing to extract", "Name at least one file.")

    def locate(self, name: str, role: str, label: Label) -> str:
        """Return where `label` first occurs in a filter's truths or verdicts, for an error."""
        return self.provenance.description

    def require(self, need: Capability, what: str) -> None:
        """Raise InputError, saying that `what` does not apply, if a capability is missing."""
        if unmet := need.unmet(self.available):
            raise InputError(f"{what} does not apply: {unmet.when_missing}", unmet.remedy)

    @contextmanager
    def locate_errors(self, name: str) -> Iterator[None]:
        """Convert a LabelError raised in the block to an InputError with the label's location."""
        try:
            yield
        except LabelError as error:
            place = self.locate(name, error.role, error.label)
            raise InputError(error.cause, error.remedy, place, error.code) from None


class DerivedSource(Source):
    """The base class of sources that wrap another source and transform its rows."""

    def __init__(self, source: Source) -> None:
        self._source, self.provenance, self.available = source, source.provenance, source.available
        self.with_rules, self.thresholds = source.with_rules, source.thresholds
        self.reject_levels = source.reject_levels
        self.with_forced, self.cluster_noun = source.with_forced, source.cluster_noun
        self.group_columns, self.by_period = source.group_columns, source.by_period
        self.stream, self.is_review_sample = source.stream, source.is_review_sample
        self.has_own_strata, self.classes = source.has_own_strata, source.classes

    def reading_notes(self) -> Iterator[Note]:
        return self._source.reading_notes()

    def tally(self, rows: Rows) -> Tally:
        return self._source.tally(rows)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        return self._source.rule_points(name)

    def map_labels(self, labels: Sequence[Label]) -> Mapping[Label, Label]:
        return self._source.map_labels(labels)

    def find_review_design(self, name: str) -> ReviewDesign | None:
        return self._source.find_review_design(name)

    def locate(self, name: str, role: str, label: Label) -> str:
        return self._source.locate(name, role, label)
