"""What every kind of input offers."""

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

RolesByFilter = Mapping[str, Sequence[str]]  # for some filters, some of their roles
Renaming = Callable[[Sequence[Label]], Mapping[Label, Label]]
ONLY_FILTER = "filter"
SHEET_COLUMN = "fourfold_code"  # what marks a review sheet
CHANGES_COLUMN = "fourfold_use"  # and the sheet of a diff
WEIGHT_COLUMN, STRATUM_COLUMN = "fourfold_weight", "fourfold_stratum"  # taken without asking
OF_CLASS = "class:"  # with its label, the role of one class's scores
OF_ROWS = frozenset({capabilities.RESULTS, capabilities.ROWS, capabilities.PLAIN_ROWS})


@dataclass(frozen=True)
class Provenance:
    """What a result keeps of its input: its name in words, its paths, and remarks on it."""

    description: str = ""
    paths: tuple[Path, ...] = ()
    notes: tuple[Note, ...] = ()

    def __add__(self, other: "Provenance") -> "Provenance":
        descriptions = dict.fromkeys(filter(None, (self.description, other.description)))
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Provenance(" and ".join(descriptions), self.paths + other.paths, notes)


def has_class_scores(roles: Iterable[str]) -> bool:
    return any(role.startswith(OF_CLASS) for role in roles)


class ExtraColumns(Enum):
    """What to fetch beside single rows."""

    RULES = auto()
    IDENTITY = auto()  # the rules too
    BLINDED = auto()  # all that a reviewer may see
    TRACE = auto()  # the identity, with the id as it was given, and where it was filed
    ALL = auto()
    HINT = auto()  # of the rows that a reviewer could get, only the "hint" at their truth


class Source(ABC):
    filters: RolesByFilter  # each filter's roles: "verdict", "score" or both
    provenance = Provenance()
    available: Capabilities  # what options can apply to
    drawn_by_us = False  # whether its weights and strata are fourfold's own, and so complete
    with_rules: Sequence[str] = ()  # the filters that also have the role "rules"
    with_forced: Sequence[str] = ()  # and those that have "forced": verdicts that no score gave
    thresholds: Mapping[str, float] = {}  # of the filters whose headers or logs state just one
    limits: Mapping[str, float] = {}  # likewise, the level from which they surely flag
    breakdown: str | None = None  # the name of what its groups go by, where that has one
    by_period: Sequence[bool] = ()  # for each column that its groups go by
    has_unweighted_strata = False
    has_sets = False  # of labels, even without a separator
    accounts = 0  # of a mail server, whose rows have no truth but say where they were filed

    @property
    def is_wide(self) -> bool:
        """Whether its rows have a column for each class."""
        return self.has_sets or any(map(has_class_scores, self.filters.values()))

    @abstractmethod
    def rows(self, wanted: RolesByFilter) -> dict[str, Rows]:
        """Some filters in some of their roles, aligned row by row. Identical rows may be one."""

    def rows_apart(self, wanted: RolesByFilter) -> Iterator[tuple[str, Rows]]:
        """Each filter by itself, since their distinct rows together can be all the messages."""
        return ((name, self.rows({name: roles})[name]) for name, roles in wanted.items())

    def notes_on_reading(self) -> Iterator[Note]:
        """What shows only once its rows have been read."""
        yield from ()

    def tally(self, rows: Rows) -> Tally:
        return Tally.of(rows)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        """The least and the most points of each of a filter's rules, where it states them."""
        return {}

    def review_of(self, name: str) -> ReviewDesign | None:
        """What a review sheet of that filter's own verdicts says of the whole stream."""
        return None

    def batches(
        self, wanted: RolesByFilter, beside: ExtraColumns
    ) -> Iterator[tuple["pl.DataFrame", dict[str, Rows]]]:
        """Every single row in order, a batch at a time, beside other columns as text."""
        remedy = f"Give a table as {format_option('data')}."
        raise InputError("only rows of a table can be listed", remedy, format_option("mistakes"))

    def table(self, rename: Renaming | None = None) -> "pl.LazyFrame":
        """All that was read, as a results table, perhaps with new names for some labels."""
        raise InputError("there is nothing to extract", "Name at least one file.")

    def locate(self, name: str, role: str, label: Label) -> str:
        """The place where a filter's truths or verdicts first hold a label."""
        return self.provenance.description

    def require(self, need: Capability, what: str) -> None:
        if unmet := need.unmet(self.available):
            raise InputError(f"{what} does not apply: {unmet.when_missing}", unmet.remedy)

    @contextmanager
    def placing_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except LabelError as error:
            place = self.locate(name, error.role, error.label)
            raise InputError(error.cause, error.remedy, place, error.code) from None


class DerivedSource(Source):
    """Another source, with its rows changed."""

    def __init__(self, source: Source) -> None:
        self._source, self.provenance, self.available = source, source.provenance, source.available
        self.with_rules, self.thresholds = source.with_rules, source.thresholds
        self.limits = source.limits
        self.with_forced = source.with_forced
        self.breakdown, self.by_period = source.breakdown, source.by_period
        self.accounts, self.drawn_by_us = source.accounts, source.drawn_by_us
        self.has_unweighted_strata = source.has_unweighted_strata

    def notes_on_reading(self) -> Iterator[Note]:
        return self._source.notes_on_reading()

    def tally(self, rows: Rows) -> Tally:
        return self._source.tally(rows)

    def rule_points(self, name: str) -> dict[str, tuple[float, float]]:
        return self._source.rule_points(name)

    def review_of(self, name: str) -> ReviewDesign | None:
        return self._source.review_of(name)

    def locate(self, name: str, role: str, label: Label) -> str:
        return self._source.locate(name, role, label)
