"""The base class of every command's result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fourfold.analyses.data_checks import find_blocking_note
from fourfold.errors import Note
from fourfold.sources.source import ONLY_FILTER, Provenance
from fourfold.stats.words import Terminology


@dataclass(frozen=True, kw_only=True)
class Findings(ABC):
    """The immutable result of an analysis, with its provenance and the settings used."""

    provenance: Provenance = field(default_factory=Provenance)
    settings_used: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def to_json_fields(self) -> dict[str, Any]:
        """Return the JSON fields that are specific to this kind of result."""

    @abstractmethod
    def records(self) -> Sequence[Mapping[str, object]]:
        """Return the main figures as the rows of a table."""

    @property
    def data_notes(self) -> tuple[Note, ...]:
        """Notes on data problems found by the analysis, rather than while reading the input."""
        return ()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """All notes from reading and analysing the input, without duplicates."""
        return tuple(dict.fromkeys((*self.provenance.notes, *self.data_notes)))

    @property
    def blocked_by(self) -> Note | None:
        """The first note that prevents a decision, or None."""
        return find_blocking_note(self.notes)

    @property
    def has_failed(self) -> bool:
        """Whether the outcome is negative, such as a requirement that was not met."""
        return False

    @property
    def lists_messages(self) -> bool:
        """Whether the result identifies individual messages, and so must be saved privately."""
        return False


def classifier_noun(words: Terminology) -> str:
    """Return "filter" for results about mail, and "classifier" for any others."""
    return "filter" if words == Terminology() else "classifier"


def display_name(name: str, words: Terminology) -> str:
    """Return `name`, replacing the placeholder of a lone unnamed classifier with a fitting noun."""
    return classifier_noun(words) if name == ONLY_FILTER else name
