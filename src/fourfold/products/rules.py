"""What a rule's name tells, in any product, and names for the rules that we add."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import Literal

from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import AddedRule

_OURS = "FOURFOLD_"
_LONGEST = 40  # SpamAssassin's lint fails on more
_ACCEPTED = re.compile(r"[A-Za-z_]\w{0,127}", re.ASCII)
_KNOWN = [p.configuration.rules for p in PRODUCTS if p.configuration and p.configuration.rules]


def select_rules(
    kind: Literal["policy", "learning", "subtracting", "unsteady"], names: Iterable[str]
) -> list[str]:
    pattern = re.compile("|".join(getattr(each, kind) for each in _KNOWN), re.IGNORECASE)
    return list(filter(pattern.search, names))


def is_added_rule(name: str) -> bool:
    return name.startswith(_OURS)


def find_added_rules(rule: str, names: Collection[str]) -> Iterator[str]:
    """Yield those of the names that earlier advice gave to its additions to this rule."""
    return takewhile(names.__contains__, _names_beside(rule))


def _names_beside(rule: str) -> Iterator[str]:
    endings = (f"_{n}" if n > 1 else "" for n in count(1))
    return (f"{_OURS}{rule}"[: _LONGEST - len(end)] + end for end in endings)


def find_protected_rules(names: Collection[str]) -> set[str]:
    return {
        *select_rules("policy", names),
        *select_rules("unsteady", names),
        *filter(is_added_rule, names),
    }


def is_valid_rule_name(name: str) -> bool:
    """Whether it is a name and no more, in each product's configuration."""
    return bool(_ACCEPTED.fullmatch(name))


def name_added_rules(changes: Mapping[str, float], in_use: Iterable[str]) -> Iterator[AddedRule]:
    """Earlier advice may be in the filter already, and this adds to it."""
    taken = set(in_use)
    for rule, points in changes.items():
        taken.add(name := next(name for name in _names_beside(rule) if name not in taken))
        yield AddedRule(name, rule, points)
