"""Message metadata, and summaries of the filter results found in mail or logs."""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Literal, NamedTuple

from fourfold.errors import Note, format_list, format_option, quote
from fourfold.products.scan import Scan

COPIES = "campaign"  # The column of the keys that a message shares with its copies.
COPY_KEY_PREFIX = "copy-"
ROLES = ("verdict", "score", "rules", "forced")


class MessageInfo(NamedTuple):
    """Metadata of a message that does not depend on any filter."""

    id: str
    date: str | None = None
    sender_domain: str | None = None
    subject: str | None = None
    place: str | None = None
    truth: str | None = None
    campaign: str | None = None  # a key shared by all copies of the message
    sender_hash: str | None = None  # tells senders apart without recording their addresses


def make_copy_key(*parts: str) -> str:
    """Return a hash that identifies copies of the same message."""
    return (
        COPY_KEY_PREFIX
        + blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()
    )


class ScanShape(NamedTuple):
    """The features of one filter result, without its verdict, score or rule names."""

    filter: str
    side: str | None  # the truth, or where the message was filed
    is_result: bool
    flagged: bool
    roles: tuple[bool, ...]  # whether it has each of `ROLES`
    disagrees: bool
    is_partial: bool
    threshold: str | None
    limit: str | None
    floor: str | None
    action: str | None
    conflict: bool

    @property
    def has_score(self) -> bool:
        return self.roles[ROLES.index("score")]


class ScanCensus(Counter[ScanShape]):
    """The number of filter results with each `ScanShape`."""

    def record(self, name: str, side: str | None, scan: Scan, conflict: bool = False) -> None:
        """Count one result of the filter `name`."""
        roles = bool(scan.verdict), bool(scan.score), bool(scan.rules), bool(scan.forced)
        levels = scan.threshold, scan.limit, scan.floor
        details = scan.disagrees, scan.is_partial, *levels, scan.action, conflict
        self[ScanShape(name, side, scan.is_result, scan.flagged, roles, *details)] += 1

    def count(self, name: str, holds: Callable[[ScanShape], object] = lambda _: True) -> int:
        """Return the number of the filter's results whose shape satisfies `holds`."""
        return sum(n for shape, n in self.items() if shape.filter == name and holds(shape))

    def roles(self, name: str) -> list[str]:
        """Return the `ROLES` that at least one of the filter's results has a value for."""
        filled = [shape.roles for shape in self if shape.filter == name]
        return [
            role for index, role in enumerate(ROLES) if any(has_role[index] for has_role in filled)
        ]

    def stated(self, level: Literal["threshold", "limit"]) -> set[tuple[str, float]]:
        """Return each (filter name, value) pair that the results report for `level`."""
        return {(s.filter, float(getattr(s, level))) for s in self if getattr(s, level)}

    def notes(self, name: str) -> Iterator[Note]:
        """Yield warnings about the filter's inconsistent, partial or ambiguous results."""
        if count := self.count(name, lambda shape: shape.disagrees):
            text = (
                f"Verdicts of {quote(name)} that disagree with their scores: "
                f"{count:,}. Allow lists and forced actions do that, whatever the threshold."
            )
            yield Note("verdict-against-score", text, level="warning")
        if count := self.count(name, lambda shape: shape.is_partial and not shape.flagged):
            text = f"Scans that SpamAssassin's time limit cut short count as unscanned: {count:,}."
            yield Note("partial-scans", text, level="warning")
        if actions := sorted({s.action for s in self if s.filter == name and s.action}):
            count = self.count(name, lambda shape: shape.action)
            text = (
                f"What {format_list(actions, 5)} means in {name} is up to the site, so "
                f"{count:,} such verdicts are unsure, unless "
                f"{format_option('relabel', f'{actions[0]}=spam')} or a "
                f"{format_option('threshold')} says otherwise."
            )
            yield Note("own-action", text, level="warning")
