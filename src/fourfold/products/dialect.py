"""How a filter writes its result into a message's header."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fourfold.products.scan import NUMBER, Scan, parse_rule_names

Fields = dict[str, list[tuple[int, str]]]  # by lower-case name: each copy's position and value
Parts = dict[str, str]  # what a form's groups matched

YES_NO = r"(?P<verdict>yes|no),\s*"
CPANELS_FIELDS = ("X-Spam-Bar", "X-Ham-Report", "X-Spam-Report")
CPANELS_STATUS = rf"{YES_NO}score=(?P<score>-?\d{{1,9}}(?:\.\d)?)$"
EXIMS_REPORTS = ("X-Spam-Report", "X-Spam_report")
SPAM_FLAG = {"X-Spam-Flag": r"(?P<verdict>yes|no|true|false)$"}
REQUIRED = rf"(?: required=(?P<threshold>{NUMBER}))?"


def as_scan(parts: Parts) -> Scan:
    return Scan(**parts)


@dataclass(frozen=True)
class HeaderPattern:
    """Patterns by field, matched at the value's start. A * in a field's name is any site's name.

    The first field must be there; the others add to it, or override it.
    """

    patterns: Mapping[str, str]
    finish: Callable[[Parts], Scan] = as_scan
    telling: bool = True  # False if others write the like: then only for a filter that was named
    beside: tuple[str, ...] = ()  # one of these fields must be there too,
    without: tuple[str, ...] = ()  # and none of these
    fallback: bool = False  # read only where no earlier form was found
    misleading: bool = False  # if it were read as a word and a number, like an unknown field

    @cached_property
    def compiled(self) -> list[tuple[str, re.Pattern[str]]]:
        flags = re.IGNORECASE | re.ASCII
        return [(name.lower(), re.compile(text, flags)) for name, text in self.patterns.items()]

    @cached_property
    def field(self) -> str:
        return next(iter(self.patterns)).lower()

    def suits(self, names: Collection[str]) -> bool:
        is_beside = not self.beside or any(name.lower() in names for name in self.beside)
        is_alone = not any(name.lower() in names for name in self.without)
        return self.field in names and is_beside and is_alone


class Stamp(NamedTuple):
    scan: Scan
    conflict: bool


@dataclass(frozen=True, kw_only=True)
class HeaderDialect:
    forms: tuple[HeaderPattern, ...] = ()
    counts: Literal["first", "last"] = "last"  # where this filter puts its own copy
    remark: str = ""  # for the manual
    tried: bool = False  # on the filter's real output, as against following its documents
    gives_way: bool = True  # to a filter that is on as much mail, and is less often the sender's
    # What it may mean that most mail has no stamp: that it was delivered, or just scored low.
    silence: Literal["delivered", "low"] | None = None
    flags_only_spam: bool = False  # then a score with no verdict was delivered, if any mail has one
    when_absent: str = ""
    refusal: str = ""  # why its stamp tells nothing

    @cached_property
    def fields(self) -> frozenset[str]:
        names = (name for f in self.forms for name in (*f.patterns, *f.beside, *f.without))
        return frozenset(map(str.lower, names))

    def among(self, names: Collection[str], is_named: bool = True) -> "HeaderDialect":
        """With only the forms that a header of these fields can have."""
        forms = (form for form in self.forms if form.suits(names) and (form.telling or is_named))
        return replace(self, forms=tuple(forms))

    def read(self, fields: Fields) -> Stamp | None:
        """For a dialect that was narrowed down to these fields."""
        found: list[tuple[int, Stamp]] = []
        for form in self.forms:
            if not (form.fallback and found) and (each := self._read_form(form, fields)):
                found.append(each)
        if not found:
            return None
        stamp = found[0][1] if len(found) == 1 else self._merged(found)
        if self.silence == "delivered" and stamp.scan.score and not stamp.scan.verdict:
            return Stamp(stamp.scan._replace(verdict="No"), stamp.conflict)
        return stamp

    def _merged(self, found: list[tuple[int, Stamp]]) -> Stamp:
        """One filter can write several forms. Take all that agree with the copy that counts."""
        agreeing: list[Stamp] = []
        for _, stamp in sorted(found, key=lambda each: each[0], reverse=self.counts == "last"):
            if all(_agree(stamp.scan, other.scan) for other in agreeing):
                agreeing.append(stamp)
        parts = zip(*(stamp.scan for _, stamp in found if stamp in agreeing), strict=True)
        scan = Scan(*(next(filter(None, each), None) for each in parts))
        return Stamp(scan, len(agreeing) < len(found) or any(each.conflict for each in agreeing))

    def _read_form(self, form: HeaderPattern, fields: Fields) -> tuple[int, Stamp] | None:
        parts: Parts = {}
        place, conflict = None, False
        for name, pattern in form.compiled:
            own = None
            copies = fields.get(name, ())
            for at, value in reversed(copies) if self.counts == "last" else copies:
                match = pattern.match(value)
                if match and own is None:
                    own, place = match.groupdict(), at if place is None else place
                elif match:
                    conflict |= match.groupdict() != own
            if place is None:
                return None
            if own:
                for part, text in own.items():
                    if text:
                        parts[part] = text
        if hits := parts.get("rules"):
            parts["rules"] = parse_rule_names(hits)
        return place or 0, Stamp(form.finish(parts)._replace(hits=hits), conflict)


def _agree(one: Scan, other: Scan) -> bool:
    same_score = not (one.score and other.score) or float(one.score) == float(other.score)
    return same_score and (one.flagged == other.flagged or not (one.verdict and other.verdict))
