"""What every question's answer holds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fourfold.sources.source import Origin


@dataclass(frozen=True, kw_only=True)
class Findings(ABC):
    origin: Origin = field(default_factory=Origin)
    settings_used: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """The JSON's keys, less those that every result has."""

    @abstractmethod
    def records(self) -> Sequence[Mapping[str, object]]:
        """The main figures, as the rows of a table."""

    @property
    def answer_is_no(self) -> bool:
        return False

    @property
    def lists_messages(self) -> bool:
        """Whether it tells of single messages, so that a file of it must be private."""
        return False
