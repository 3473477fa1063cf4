"""One filter's result for one message, whether from a header, a log or a live scan."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from fourfold.labels.vocabulary import IS_SPAM, UNSCANNED_WORD

NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"
SCORE = rf"(?P<score>{NUMBER})"
# A score printed with one decimal can be off by this much.
_ROUNDING = 0.051
_LONGEST_HITS, _LONGEST_RECIPIENTS = 20_000, 5000  # Only so many characters of each are read.
_RULE = re.compile(r"(?:^|[,;\s])([A-Za-z_]\w*)")
_RULE_WITH_POINTS = re.compile(_RULE.pattern + r"(?:[=(]([-+]?[\d.]+))?")
_OPTIONS = re.compile(r"\[[^]]*+]?|\{[^}]*+}?")
_RECIPIENT = re.compile(r"(?<![^\s<>,\[\]'])[^\s<>,\[\]'@]++@[\w.-]*\w(?![\w.-])")
_BRACKETED = re.compile(r"<([^<>]*)>")


class Scan(NamedTuple):
    """A filter's verdict, score and rule hits. The score stays text, as the filter printed it."""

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
    def from_word(cls, word: str, meanings: Mapping[str, str], score: str | None = None) -> "Scan":
        """Build a scan from a product's own verdict word. An unknown word becomes "unsure"."""
        if verdict := meanings.get(word.lower()):
            return cls(verdict, score)
        return cls(f"unsure ({word})", score, action=word)

    @property
    def is_partial(self) -> bool:
        """Whether SpamAssassin hit its time limit, alone or inside another product."""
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
        level = self.threshold or self.limit
        if self.action or not (self.verdict and self.score and level):
            return False
        reached = float(self.score) >= float(level)
        return reached != self.flagged and (reached or self.threshold is not None)

    @property
    def forced(self) -> str | None:
        """The verdict ("spam" or "ham") if it was forced regardless of the score, else None."""
        is_flagged = IS_SPAM.get((self.verdict or "").lower())
        if self.action or is_flagged is None:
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
        """Return the verdict, score, rules and forced verdict as table cells.

        A scan that timed out without flagging counts as unscanned, since its score is incomplete.
        """
        rules = parse_rule_points(self.hits) if with_points and self.hits else self.rules
        if self.is_partial and not self.flagged:
            return UNSCANNED_WORD, None, rules, None
        return self.verdict, self.score, rules, self.forced


def _drop_options(hits: str) -> str:
    """Return a list of rule hits without what stands in brackets or braces after each."""
    return _OPTIONS.sub("", hits[:_LONGEST_HITS])


@lru_cache(maxsize=1024)
def parse_rule_names(text: str) -> str:
    """Return the space-separated names in a list like `A,B`, `A=1.2, B=0` or `A(1.2)[x]; B(0)`."""
    names = _RULE.findall(_drop_options(text))
    return " ".join(name for name in names if name != "none")


def parse_rule_points(text: str) -> str:
    """Normalise a list of rule hits to `A=1.2 B=0`, keeping the points where they are given."""
    hits = _RULE_WITH_POINTS.findall(_drop_options(text))
    return " ".join(
        f"{name}={points}" if points else name for name, points in hits if name != "none"
    )


def parse_message_id(text: str) -> str | None:
    """Return a Message-ID without its angle brackets, or None if it is empty."""
    match = _BRACKETED.search(text)
    return (match[1] if match else text).strip() or None


def first_group(pattern: str, text: str) -> str:
    """Return group 1 of the first match, or "" if there is none."""
    match = re.search(pattern, text)
    return match[1] if match else ""


def parse_recipients(text: str) -> str:
    """Return the addresses in a list such as `<a@b>,<c@d>`, in lower case and without +tags."""
    matches = _RECIPIENT.findall(text[:_LONGEST_RECIPIENTS])
    addresses = (re.sub(r"\+[^@]*@", "@", match) for match in matches)
    return " ".join(addresses).lower()
