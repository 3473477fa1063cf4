"""Sums that wait until they are needed, so that adding many parts takes no longer than its size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

Part = TypeVar("Part", bound=Any)
_GROWTH, _SMALL = 8, 1 << 16


def sum_pairwise(parts: Sequence[Part]) -> Part:
    """In halves, so that no row is copied more than a few times."""
    half = len(parts) // 2
    total: Part = sum_pairwise(parts[:half]) + sum_pairwise(parts[half:]) if half else parts[0]
    return total


@dataclass(frozen=True)
class MergeBuffer(Generic[Part]):
    """Joining can merge what repeats, so it is done whenever the pile has grown manyfold."""

    parts: tuple[Part, ...]
    size: int
    join: Callable[[Sequence[Part]], Part]

    @classmethod
    def of(
        cls, part: Part, join: Callable[[Sequence[Part]], Part] = sum_pairwise
    ) -> "MergeBuffer[Part]":
        return cls((part,), len(part), join)

    @cached_property
    def whole(self) -> Part:
        return self.join(self.parts)

    def __add__(self, other: "MergeBuffer[Part]") -> "MergeBuffer[Part]":
        both = MergeBuffer(self.parts + other.parts, self.size + other.size, self.join)
        is_due = both.size > max(_GROWTH * len(both.parts[0]), _SMALL)
        return MergeBuffer.of(both.whole, self.join) if is_due else both
