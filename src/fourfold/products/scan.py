"""What one filter made of one message, wherever that was read."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from fourfold.labels.vocabulary import IS_SPAM, UNSCANNED_WORD

NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"
SCORE = rf"(?P<score>{NUMBER})"
_ROUNDING = 0.051  # by which a score that is shown with one decimal can be off
_RULE = re.compile(r"(?:^|[,;\s])([A-Za-z_]\w*)")
_RULE_WITH_POINTS = re.compile(_RULE.pattern + r"(?:[=(]([-+]?[\d.]+))?")
_OPTIONS = re.compile(r"\[[^]]*+]?|\{[^}]*+}?")
_BRACKETED = re.compile(r"<([^<>]*)>")


class Scan(NamedTuple):
    """The score stays text, as the filter printed it."""

    verdict: str | None = None
    score: str | None = None
    rules: str | None = None  # with spaces between them
    threshold: str | None = None  # flagged exactly at and above this
    limit: str | None = None  # surely flagged at and above this, and perhaps below
    floor: str | None = None  # below which the filter writes no stamp
    action: str | None = None  # a word in the verdict's place whose meaning is the site's
    forced_by: str | None = None  # what set the verdict whatever the score, if the filter says
    hits: str | None = None  # the rules as the filter listed them, perhaps with their points

    @classmethod
    def said(cls, word: str, meanings: Mapping[str, str], score: str | None = None) -> "Scan":
        """By one of the product's own words. Any other is unsure, until the user relabels it."""
        if verdict := meanings.get(word.lower()):
            return cls(verdict, score)
        return cls(f"unsure ({word})", score, action=word)

    @property
    def is_partial(self) -> bool:
        """SpamAssassin ran out of time, by itself or inside another product."""
        return "TIME_LIMIT_EXCEEDED" in (self.rules or "")

    @property
    def is_result(self) -> bool:
        return bool(self.score or self.verdict not in (None, UNSCANNED_WORD))

    @property
    def flagged(self) -> bool:
        return IS_SPAM.get((self.verdict or "").lower(), False)

    @property
    def disagrees(self) -> bool:
        """Whether the verdict is not what the score calls for, as after an allow list."""
        if self.action or not (
            self.verdict and self.score and (level := self.threshold or self.limit)
        ):
            return False
        reached = float(self.score) >= float(level)
        return reached != self.flagged and (reached or self.threshold is not None)

    @property
    def forced(self) -> str | None:
        """The verdict that no threshold would change, as "spam" or "ham", if this is one."""
        if self.action or (is_flagged := IS_SPAM.get((self.verdict or "").lower())) is None:
            return None
        is_forced = bool(self.forced_by)
        if self.score and (level := self.threshold or self.limit):
            above = float(self.score) - float(level)
            if not is_flagged:
                is_forced |= above > _ROUNDING
            elif self.threshold or self.verdict == "reject":  # or the level is another action's
                is_forced |= above < -_ROUNDING
        if not is_forced:
            return None
        return "spam" if is_flagged else "ham"

    def as_stored(self, *, with_points: bool = False) -> tuple[str | None, ...]:
        """Return its verdict, score, rules and forced verdict, as the cells of a table.

        A scan that was cut short and flagged nothing has no answer, for its score is only a part.
        """
        rules = parse_rule_points(self.hits) if with_points and self.hits else self.rules
        if self.is_partial and not self.flagged:
            return UNSCANNED_WORD, None, rules, None
        return self.verdict, self.score, rules, self.forced


@lru_cache(maxsize=1024)
def parse_rule_names(text: str) -> str:
    """The names in a list such as `A,B`, `A=1.2, B=0` or `A(1.2)[option]; B(0)[]`."""
    return " ".join(
        name for name in _RULE.findall(_OPTIONS.sub("", text[:20_000])) if name != "none"
    )


def parse_rule_points(text: str) -> str:
    """The same list, as `A=1.2 B=0` where it gives the points."""
    found = _RULE_WITH_POINTS.findall(_OPTIONS.sub("", text[:20_000]))
    return " ".join(
        f"{name}={points}" if points else name for name, points in found if name != "none"
    )


def parse_message_id(text: str) -> str | None:
    found = _BRACKETED.search(text)
    return (found[1] if found else text).strip() or None


def first_group(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""
