"""What every question's answer holds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fourfold.analyses.doubts import find_blocking_note
from fourfold.errors import Note
from fourfold.sources.source import Provenance


@dataclass(frozen=True, kw_only=True)
class Findings(ABC):
    provenance: Provenance = field(default_factory=Provenance)
    settings_used: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """The JSON's keys, less those that every result has."""

    @abstractmethod
    def records(self) -> Sequence[Mapping[str, object]]:
        """The main figures, as the rows of a table."""

    @property
    def doubts(self) -> tuple[Note, ...]:
        """What its figures show to be wrong with the data, besides what the reading showed."""
        return ()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys((*self.provenance.notes, *self.doubts)))

    @property
    def blocked_by(self) -> Note | None:
        """The note under which it makes no decision, if there is one."""
        return find_blocking_note(self.notes)

    @property
    def answer_is_no(self) -> bool:
        return False

    @property
    def lists_messages(self) -> bool:
        """Whether it tells of single messages, so that a file of it must be private."""
        return False
