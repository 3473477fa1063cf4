"""Values as people type them in options. Each parser takes the value and its place."""

import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal, InvalidOperation
from functools import cache
from os import PathLike
from typing import Any

from fourfold.errors import InputError, parse_choice, quote

PathName = str | PathLike[str]
MOST_MESSAGES = 10**15  # counts stay exact as floats
_MOST_FACTOR = 1e30  # of a cost or a weight, whose products with counts must not overflow


_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9}
_ONE_IN = re.compile(
    r"(?:(?P<some>\d{1,9})|one)(?: ?[:/] ?| (?:in|per|out of|of) )(?:every )?"
    rf"(?:an? |one |(?P<many>\d[\d,.' ]*?) ?)?(?P<scale>{'|'.join(_SCALES)})?"
)


def parse_one_in(value: object, place: str) -> Decimal | None:
    """Parse a share such as 1 in 250,000, 1:250,000, 1/250,000 or 1 in a million."""
    found = _ONE_IN.fullmatch(" ".join(str(value).lower().split()))
    if not found or not (found["many"] or found["scale"]):
        return None
    many = found["many"] or "1"
    if found["scale"] and re.fullmatch(r"[1-9]\d*\.\d\d?", many):
        out_of = Decimal(many)
    else:
        out_of = Decimal(parse_whole_number(many, place, least=1))
    return int(found["some"] or 1) / out_of.scaleb(_SCALES.get(found["scale"], 0))


def parse_decimal(value: object, place: str) -> Decimal:
    """Parse a number or a percentage, keeping the digits that it was written with."""
    share = parse_one_in(value, place)
    if share is not None:
        return share
    typed = str(value).strip().replace("−", "-")
    try:
        parsed = Decimal(typed.removesuffix("%"))
    except InvalidOperation:
        parsed = Decimal("nan")
    if parsed.is_nan() or abs(parsed.adjusted()) > 400:
        raise InputError(f"{quote(value)} is not a number", "Write it as in 0.5, or 50%.", place)
    return parsed.scaleb(-2) if typed.endswith("%") else parsed


def parse_number(value: object, place: str) -> float:
    if isinstance(value, numbers.Real) and not math.isnan(value):
        return float(value)
    return float(parse_decimal(value, place))


def parse_positive(value: object, place: str) -> float:
    parsed = parse_number(value, place)
    if not 1 / _MOST_FACTOR <= parsed <= _MOST_FACTOR:
        remedy = f"The limits are {1 / _MOST_FACTOR:g} and {_MOST_FACTOR:g}."
        raise InputError(f"{value} is not a number above 0, or is out of range", remedy, place)
    return parsed


def parse_rate(value: object, place: str, *, ends: bool = False) -> float:
    """Parse a fraction or percentage between 0 and 1. The ends are allowed only on request."""
    parsed = parse_number(value, place)
    if 0 < parsed < 1 or (ends and parsed in (0, 1)):
        return parsed
    remedy = "Write a fraction such as 0.01, or a percentage such as 1%."
    if 1 <= parsed <= 100 and "%" not in str(value):
        remedy = f"A bare number is a fraction. Did you mean {value}%?"
    raise InputError(f"{value} is not between 0 and 1", remedy, place)


def parse_whole_number(value: object, place: str, least: int = 0) -> int:
    typed = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2}([,'\s]\d{3})+", typed):
        typed = re.sub(r"\D", "", typed)
    # 10.000 is ten to some, and ten thousand to others.
    is_plain = re.fullmatch(r"\d{1,20}(\.0{1,2})?|\d(\.\d+)?[eE]\+?\d\d?", typed, re.ASCII)
    if not is_plain or not least <= Decimal(typed) <= MOST_MESSAGES or Decimal(typed) % 1:
        remedy = f"Give a whole number from {least} to 10^15, in digits alone."
        raise InputError(f"{value} is not a count", remedy, place)
    return int(Decimal(typed))


def parse_confidence_level(value: object, place: str) -> float:
    level = parse_rate(value, place)
    if level < 0.5:
        cause = f"a confidence of {value} is worse than a guess"
        raise InputError(cause, "Give the confidence, such as 0.95, not the risk.", place)
    return level


def make_count_parser(least: int = 0, most: int = MOST_MESSAGES) -> Callable[[object, str], int]:
    def parse(value: object, place: str) -> int:
        parsed = parse_whole_number(value, place, least)
        if parsed > most:
            raise InputError(f"the limit is {most:,}", "Give fewer.", place)
        return parsed

    return parse


def make_choice_parser(*choices: str) -> Callable[[object, str], str]:
    return lambda value, place: parse_choice(place, str(value).replace("_", "-"), choices)


def parse_switch(value: object, place: str) -> bool:
    if getattr(value, "shape", ()) or hasattr(value, "lazy") or value not in (True, False):
        raise InputError(f"{quote(value)} is neither True nor False", "Give one of them.", place)
    return bool(value)


def parse_text(value: object, _: str) -> str:
    return str(value)


def check_path(value: object, place: str) -> Any:
    if not isinstance(value, str | PathLike) or not isinstance(name := os.fspath(value), str):
        cause = f"expected the name of a file or folder, but got {type(value).__name__}"
        raise InputError(cause, "Give text or a Path.", place)
    if "\0" in name:
        raise InputError(f"{quote(name)} holds a null character", "Check the name.", place)
    return value


def parse_separator(value: object, place: str) -> str:
    if not isinstance(value, str) or not value:
        raise InputError(
            f"{quote(value)} is no separator", 'Give the text between labels, such as ";".', place
        )
    return value


def as_list(value: Any) -> list[Any]:
    """Return a repeating option's values as a list, whether one was given or several."""
    if value is None:
        return []
    if isinstance(value, set):
        return sorted(value)
    return list(value) if isinstance(value, list | tuple) else [value]


def parse_values(value: object, _: str) -> tuple[Any, ...]:
    return tuple(as_list(value))


def parse_texts(value: object, _: str) -> tuple[str, ...]:
    return tuple(map(str, as_list(value)))


def parse_comma_list(value: object, _: str) -> tuple[str, ...] | None:
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0:
        return (str(value),)
    return tuple(map(str, value)) or None


@cache
def parse_pattern_rule(rule: str) -> tuple[re.Pattern[str], str] | None:
    """Return the pattern and the new name of a rule /PATTERN/=TO, or None for any other rule."""
    found = re.fullmatch(r"/(.+)/i?=(.*)", rule, re.DOTALL)
    if not found:
        return None
    pattern = re.compile(found[1], re.IGNORECASE | re.DOTALL)
    pattern.sub(found[2], "")  # This checks that the groups exist.
    return pattern, found[2]


def parse_relabel_rules(value: object, place: str) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        olds = (f"/{old.pattern}/" if isinstance(old, re.Pattern) else old for old in value)
        news = ("" if new is None else new for new in value.values())
        rules = tuple(f"{old}={new}" for old, new in zip(olds, news, strict=True))
    else:
        rules = parse_texts(value, place)
    for rule in rules:
        if "=" not in rule:
            raise InputError(f"{quote(rule)} has no =", "Write it as in LABEL_1=spam.", place)
        try:
            parse_pattern_rule(rule)
        except (re.error, IndexError) as error:
            remedy = r"Write it as in /Answer: (\w+)/=\1."
            raise InputError(f"{quote(rule)} is no pattern: {error}", remedy, place) from None
    targets = dict(rule.rpartition("=")[::2] for rule in rules)
    if len(targets) < len(set(rules)):
        raise InputError("one label is given two new names", "Keep one.", place)
    return rules


def parse_score_changes(value: object, place: str) -> dict[str, float]:
    """Parse RULE=DELTA, given once or several times, or a mapping of rules to points."""
    given = [f"{r}={x}" for r, x in value.items()] if isinstance(value, Mapping) else value
    changes: dict[str, float] = {}
    for change in parse_texts(given, place):
        rule, _, delta = map(str.strip, change.rpartition("="))
        if not rule or "%" in delta or math.isinf(amount := parse_number(delta, place)):
            remedy = "Give a rule and the points to add, as in HTML_MESSAGE=-0.5."
            raise InputError(f"{quote(change)} is not RULE=DELTA", remedy, place)
        if rule in changes:
            raise InputError(f"{quote(rule)} is changed twice", "Keep one change.", place)
        changes[rule] = amount
    return changes


def parse_thresholds(value: object, place: str) -> float | dict[str, float]:
    """Parse one number, or NAME=X for each filter. The name "" stands for all the others."""
    if isinstance(value, Mapping):
        return {str(name): parse_number(number, place) for name, number in value.items()}
    thresholds: dict[str, float] = {}
    for given in as_list(value) or [value]:
        name, _, number = given.rpartition("=") if isinstance(given, str) else ("", "", given)
        parsed = parse_number(number, place)
        if thresholds.setdefault(name.strip(), parsed) != parsed:
            remedy = "Give one value or, to compare, NAME=X for each filter."
            raise InputError("a threshold is given more than once", remedy, place)
    return thresholds[""] if thresholds.keys() == {""} else thresholds
