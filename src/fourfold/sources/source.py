"""The interface that every kind of input implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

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
CHANGES_COLUMN = "fourfold_use"  # the column that identifies a sheet written by `diff`
WEIGHT_COLUMN, STRATUM_COLUMN = "fourfold_weight", "fourfold_stratum"  # used automatically
CLASS_ROLE_PREFIX = "class:"  # followed by a label, the role of that class's score column
ROW_CAPABILITIES = frozenset(
    {capabilities.RESULTS, capabilities.ROWS, capabilities.PLAIN_ROWS, capabilities.CLUSTERABLE}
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
    breakdown: str | None = None  # the name of the grouping variable, if it has one
    by_period: Sequence[bool] = ()  # whether each grouping column is a time period
    cluster_noun: str | None = None  # what to call a cluster, such as "sender"
    has_unweighted_strata = False
    has_sets = False  # whether cells hold sets of labels, even without a separator
    accounts = 0  # the number of mail server accounts, whose rows have a folder but no truth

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
        self.breakdown, self.by_period = source.breakdown, source.by_period
        self.accounts, self.is_review_sample = source.accounts, source.is_review_sample
        self.has_unweighted_strata = source.has_unweighted_strata

    def reading_notes(self) -> Iterator[Note]:
        return self._source.reading_notes()

    def tally(self, rows: Rows) -> Tally:
        return self._source.tally(rows)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        return self._source.rule_points(name)

    def find_review_design(self, name: str) -> ReviewDesign | None:
        return self._source.find_review_design(name)

    def locate(self, name: str, role: str, label: Label) -> str:
        return self._source.locate(name, role, label)
