"""What the places where users filed their mail show of a filter's mistakes."""

from collections.abc import Mapping
from dataclasses import dataclass

Counted = Mapping[str, Mapping[str, int]]  # by name: its messages, rescued and reported


@dataclass(frozen=True, kw_only=True)
class Filing:
    """`rescued` mail was flagged and lies outside junk. `reported` mail was not, and lies in it.

    `by_account`, `by_sender` and `by_rule` give the messages, rescued and reported of each. The
    last two hold only those with a mistake.
    """

    accounts: int
    messages: int
    rescued: int
    reported: int
    flagged: int
    by_account: Counted
    by_sender: Counted
    by_rule: Counted
