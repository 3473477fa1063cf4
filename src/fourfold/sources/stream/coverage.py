"""Finding the days for which a server's folders still hold the mail that came.

Junk and Trash expire while inboxes stay, so older days have only their good, delivered mail.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from fourfold.errors import Note
from fourfold.tally.rows import Floats

# A folder's share of the mail may be this much of what it is later, from stragglers. A rise in
# spam, or a filter that goes wrong, changes the share by less.
_STRAGGLERS = 0.1
_LEAST_EVIDENCE = 7  # the log of a likelihood ratio
_LEAST_SHARE = {"junk": 0.0, "trash": 0.05}  # for a folder's expiry to matter


class Expiry(NamedTuple):
    """The first day that a kind of folder still covers, and the mail that came before."""

    first_day: str
    filed: str
    earlier: int

    def note(self, *, is_left_out: bool) -> Note:
        text = (
            f"{self.filed.capitalize()} reaches back only to {self.first_day}, while other folders "
            f"hold {self.earlier:,} older messages."
        )
        if is_left_out:
            return Note("expired-mail", f"{text} Those are left out, or they would bias the rates.")
        return Note("expired-mail", f"{text} Only the later days can give a rate.", "warning")


def _log_likelihood(inside: Floats, total: Floats) -> Floats:
    return np.asarray(xlogy(inside, inside / total) + xlogy(total - inside, 1 - inside / total))


def _find_change(inside: Floats, total: Floats, least_share: float) -> int | None:
    """Return the index of the first day that a folder covers, or None if it covers them all."""
    before, of_before = inside.cumsum()[:-1], total.cumsum()[:-1]
    after, of_after = inside.sum() - before, total.sum() - of_before
    evidence = _log_likelihood(before, of_before) + _log_likelihood(after, of_after)
    evidence -= _log_likelihood(inside.sum(), total.sum())
    share = after / of_after
    evidence[(before / of_before > _STRAGGLERS * share) | (share < least_share)] = 0
    if evidence.max(initial=0) < _LEAST_EVIDENCE:
        return None
    first = int(evidence.argmax()) + 1
    # Mail expires by the hour, so the oldest day may be there only in part.
    expected = share[first - 1] * total[first]
    is_partial = inside[first] < expected - 2 * expected**0.5
    return min(first + int(is_partial), len(total) - 1)


def find_expiry(messages: Mapping[tuple[str, str], int]) -> Expiry | None:
    """Return the latest expiry of Junk or Trash, given the mail by kind of folder and day."""
    days = sorted({day for _, day in messages})
    counts = {
        filed: np.array([messages.get((filed, day), 0) for day in days], float)
        for filed in ("inbox", *_LEAST_SHARE)
    }
    total = np.sum(list(counts.values()), axis=0)
    expiries = [
        Expiry(days[first], filed, int(total[:first].sum()))
        for filed, least_share in _LEAST_SHARE.items()
        if len(days) > 1 and (first := _find_change(counts[filed], total, least_share))
    ]
    return max(expiries, default=None)
