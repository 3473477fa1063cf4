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
    """One form in which a filter writes its result: a regular expression for each field.

    Each is matched at the start of the value, and a * in a field's name is a wildcard. The first
    field is required; the others add to its groups or override them.
    """

    patterns: Mapping[str, str]
    finish: Callable[[Parts], Scan] = as_scan
    # If False, other filters write the same, so the form is read only when this one is named.
    telling: bool = True
    only_with: tuple[str, ...] = ()  # one of these fields must be there too,
    without: tuple[str, ...] = ()  # and none of these
    fallback: bool = False  # read only where no earlier form was found
    # If True, the generic "word and number" parser would misread this field.
    misleading: bool = False

    @cached_property
    def compiled(self) -> list[tuple[str, re.Pattern[str]]]:
        flags = re.IGNORECASE | re.ASCII
        return [(name.lower(), re.compile(text, flags)) for name, text in self.patterns.items()]

    @cached_property
    def field(self) -> str:
        return next(iter(self.patterns)).lower()

    def accepts_fields(self, names: Collection[str]) -> bool:
        """Return whether a header with these field names can be in this form."""
        is_beside = not self.only_with or any(name.lower() in names for name in self.only_with)
        is_alone = not any(name.lower() in names for name in self.without)
        return self.field in names and is_beside and is_alone


class Stamp(NamedTuple):
    """A filter's result from one header, and whether copies of its fields disagreed."""

    scan: Scan
    conflict: bool


@dataclass(frozen=True, kw_only=True)
class HeaderDialect:
    """All the header forms that one filter writes, and what it means when they are absent."""

    forms: tuple[HeaderPattern, ...] = ()
    counts: Literal["first", "last"] = "last"  # which copy of a repeated field to trust
    remark: str = ""  # for the manual
    # Whether this was tested on the filter's real output, not only written from its documents.
    tried: bool = False
    # Whether detection prefers a filter that is as common here and less often a sender's.
    is_secondary: bool = True
    # A missing header may mean that the mail was delivered, or only that it scored low.
    missing_header_means: Literal["delivered", "low"] | None = None
    # If True, a score without a verdict means delivered, provided that some mail is flagged.
    flags_only_spam: bool = False
    when_absent: str = ""
    unsupported_reason: str = ""  # why its headers cannot be used, if they cannot

    @cached_property
    def fields(self) -> frozenset[str]:
        names = (name for f in self.forms for name in (*f.patterns, *f.only_with, *f.without))
        return frozenset(map(str.lower, names))

    def restrict_to(self, names: Collection[str], is_named: bool = True) -> "HeaderDialect":
        """Return a copy with only the forms that a header with these field names can have."""
        forms = (
            form for form in self.forms if form.accepts_fields(names) and (form.telling or is_named)
        )
        return replace(self, forms=tuple(forms))

    def read(self, fields: Fields) -> Stamp | None:
        """Return the filter's result in these fields, if any. Call `restrict_to` first."""
        results: list[tuple[int, Stamp]] = []
        for form in self.forms:
            if form.fallback and results:
                continue
            if result := self._read_form(form, fields):
                results.append(result)
        if not results:
            return None
        stamp = results[0][1] if len(results) == 1 else self._merge(results)
        if self.missing_header_means == "delivered" and stamp.scan.score and not stamp.scan.verdict:
            return Stamp(stamp.scan._replace(verdict="No"), stamp.conflict)
        return stamp

    def _merge(self, results: list[tuple[int, Stamp]]) -> Stamp:
        """Merge the results of all forms that agree with the authoritative (first or last) one."""
        agreeing: list[Stamp] = []
        for _, stamp in sorted(results, key=lambda pair: pair[0], reverse=self.counts == "last"):
            if all(_agree(stamp.scan, other.scan) for other in agreeing):
                agreeing.append(stamp)
        parts = zip(*(stamp.scan for _, stamp in results if stamp in agreeing), strict=True)
        scan = Scan(*(next(filter(None, values), None) for values in parts))
        return Stamp(
            scan, len(agreeing) < len(results) or any(stamp.conflict for stamp in agreeing)
        )

    def _read_form(self, form: HeaderPattern, fields: Fields) -> tuple[int, Stamp] | None:
        """Return the position and result of one form, or None if its first field does not match."""
        parts: Parts = {}
        first_position, conflict = None, False
        for name, pattern in form.compiled:
            groups = None
            copies = fields.get(name, ())
            for position, value in reversed(copies) if self.counts == "last" else copies:
                match = pattern.match(value)
                if match and groups is None:
                    groups = match.groupdict()
                    if first_position is None:
                        first_position = position
                elif match:
                    conflict |= match.groupdict() != groups
            if first_position is None:
                return None
            if groups:
                for part, text in groups.items():
                    if text:
                        parts[part] = text
        if hits := parts.get("rules"):
            parts["rules"] = parse_rule_names(hits)
        return first_position or 0, Stamp(form.finish(parts)._replace(hits=hits), conflict)


def _agree(one: Scan, other: Scan) -> bool:
    same_score = not (one.score and other.score) or float(one.score) == float(other.score)
    return same_score and (one.flagged == other.flagged or not (one.verdict and other.verdict))
