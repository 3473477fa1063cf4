"""Classifying rules by name across products, and naming the rules that fourfold adds."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import Literal

from fourfold.products.catalog import PRODUCTS
from fourfold.products.product import AddedRule

_PREFIX = "FOURFOLD_"
# SpamAssassin's lint rejects longer names.
_MAX_NAME_LENGTH = 40
_VALID_NAME = re.compile(r"[A-Za-z_]\w{0,127}", re.ASCII)
_KNOWN = [p.configuration.rules for p in PRODUCTS if p.configuration and p.configuration.rules]


RuleKind = Literal[
    "policy", "learning", "subtracting", "unsteady", "authenticated", "forged", "signed", "spf_pass"
]


def select_rules(kind: RuleKind, names: Iterable[str]) -> list[str]:
    """Return the rule names that any product classifies as this kind."""
    pattern = re.compile("|".join(getattr(rules, kind) for rules in _KNOWN), re.IGNORECASE)
    return list(filter(pattern.search, names))


def is_added_rule(name: str) -> bool:
    return name.startswith(_PREFIX)


def find_added_rules(rule: str, names: Collection[str]) -> Iterator[str]:
    """Yield the names of the rules that earlier advice added for `rule`."""
    return takewhile(names.__contains__, _candidate_names(rule))


def _candidate_names(rule: str) -> Iterator[str]:
    """Yield FOURFOLD_RULE, FOURFOLD_RULE_2 and so on, cut to the length limit."""
    endings = (f"_{n}" if n > 1 else "" for n in count(1))
    return (f"{_PREFIX}{rule}"[: _MAX_NAME_LENGTH - len(end)] + end for end in endings)


def find_protected_rules(names: Collection[str]) -> set[str]:
    """Return the rules not to rescore: policy rules, score-dependent rules and fourfold's own."""
    return {
        *select_rules("policy", names),
        *select_rules("unsteady", names),
        *filter(is_added_rule, names),
    }


def is_valid_rule_name(name: str) -> bool:
    """Return whether the name is safe to write into any product's configuration."""
    return bool(_VALID_NAME.fullmatch(name))


def name_added_rules(changes: Mapping[str, float], in_use: Iterable[str]) -> Iterator[AddedRule]:
    """Yield a new rule for each change, under a name that earlier advice has not used."""
    taken = set(in_use)
    for rule, points in changes.items():
        name = next(name for name in _candidate_names(rule) if name not in taken)
        taken.add(name)
        yield AddedRule(name, rule, points)
