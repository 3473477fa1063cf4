"""The order in which groups are shown."""

import calendar
import sys
from collections.abc import Collection, Sequence

from fourfold.labels.classes import natural_sort_key
from fourfold.labels.vocabulary import MISSING, to_vocabulary_word
from fourfold.tally.rows import GroupKey

# Words whose order everyone knows, for files that cannot state one.
_SCALES = (
    ("none", "very low", "low", "medium", "mid", "moderate", "high", "very high", "critical"),
    ("very easy", "easy", "medium", "hard", "very hard"),
    ("tiny", "small", "medium", "large", "huge"),
    ("very short", "short", "medium", "long", "very long"),
    *(
        [name.lower() for name in names if name]
        for names in (
            calendar.day_name,
            calendar.day_abbr,
            calendar.month_name,
            calendar.month_abbr,
        )
    ),
)


def _rank_values(values: Collection[str], stated: Sequence[str]) -> dict[str, int]:
    if stated:
        return {value: rank for rank, value in enumerate(stated)}
    words = {value: to_vocabulary_word(value) for value in values}
    words = {value: word for value, word in words.items() if word not in MISSING}
    scale = next((scale for scale in _SCALES if set(words.values()) <= set(scale)), None)
    return {value: scale.index(word) for value, word in words.items()} if scale else {}


def sort_groups(names: Collection[str], orders: Sequence[Sequence[str]]) -> list[str]:
    """Sort groups by each column's stated order, or else by a known scale, or else naturally."""
    parts = {name: name.parts if isinstance(name, GroupKey) else (name,) for name in names}
    ranks = [
        _rank_values(set(values), orders[index] if index < len(orders) else ())
        for index, values in enumerate(zip(*parts.values(), strict=False))
    ]

    def position(name: str) -> list[tuple[int, tuple[float, str]]]:
        pairs = zip(ranks, parts[name], strict=False)
        return [(rank.get(part, sys.maxsize), natural_sort_key(part)) for rank, part in pairs]

    return sorted(names, key=position)
