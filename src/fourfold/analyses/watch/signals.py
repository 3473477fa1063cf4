"""What is watched: each signal's messages, and the words for it."""

from typing import NamedTuple


class Signal(NamedTuple):
    """Something that can raise an alarm, which touches the messages that meet `event`.

    `among` and `event` are SQL conditions on the columns of `describe_messages`. Their ratio is
    the signal's rate.
    """

    key: str
    words: str  # for the rate, after "the share of"
    among: str = "TRUE"
    event: str = "FALSE"
    advice: str = ""
    is_series: bool = False  # whether its daily rate is tested for drift, and shown
    jump: float | None = None  # the least rate at which one day raises an alarm
    least_ceiling: float = 0  # a rate that is always tolerated
    collapse: tuple[float, str] | None = None  # the rate that is a collapse, and its description
    falls: str = ""  # if decreases are watched too, the description of a collapse to zero


_IS_RUNNING = "Check that the filter is running, and that the mail goes through it."
_LEVELS = "Check the filter's levels."
# An earlier signal can explain a later one, and is reported first.
SIGNALS = {
    signal.key: signal
    for signal in (
        Signal("silence", "days without mail", advice=f"{_IS_RUNNING[:-1]} and is logged."),
        Signal(
            "unscanned",
            "mail unscanned",
            event="NOT scanned",
            advice=_IS_RUNNING,
            is_series=True,
            jump=0.25,
            least_ceiling=0.01,
            collapse=(1, "scanned nothing"),
        ),
        Signal(
            "fpr",
            "good mail lost",
            "truth = 0",
            "flagged",
            is_series=True,
            jump=0.1,
            collapse=(0.5, "lost most good mail"),
        ),
        Signal(
            "rule_everywhere",
            "delivered mail that hit a rule",
            event="flagged AND hits_cause",
            advice="Switch that rule off, or check the list that it asks.",
        ),
        Signal(
            "rule_gone",
            "mail that hit a rule",
            event="scanned AND NOT flagged",
            advice="Check what that rule needs, such as Redis, a database or DNS.",
        ),
        Signal(
            "level",
            "mail flagged at a score that usually passes",
            "under_level",
            "flagged",
            _LEVELS,
        ),
        Signal(
            "level_raised",
            "mail delivered at a score that is usually flagged",
            "over_level",
            "NOT flagged",
            _LEVELS,
        ),
        Signal(
            "rejected",
            "mail rejected that is usually accepted",
            "usually_accepted",
            "rejected",
            _LEVELS,
        ),
        Signal(
            "sender_blocked",
            "a large sender's mail flagged",
            "from_cause",
            "flagged",
            "Check the block lists, and that sender's DKIM and SPF.",
        ),
        Signal(
            "regular_flagged",
            "regular senders' mail flagged",
            "regular",
            "flagged",
            is_series=True,
            least_ceiling=0.02,
        ),
        Signal("score_shift", "regular senders' scores", "regular", "flagged"),
        Signal(
            "errors",
            "scanner errors",
            event="scanned AND NOT flagged",
            advice="Read the filter's log.",
        ),
        Signal(
            "flagged",
            "mail flagged",
            event="flagged",
            is_series=True,
            jump=1,
            collapse=(1, "flagged all mail"),
            falls="flagged nothing",
        ),
        Signal("fnr", "spam missed", "truth = 1", "NOT flagged", is_series=True),
        Signal(
            "rescued",
            "mail that users rescued",
            "junk IS NOT NULL",
            "flagged AND NOT junk",
            is_series=True,
        ),
        Signal(
            "reported",
            "mail that users reported",
            "junk IS NOT NULL",
            "junk AND scanned AND NOT flagged",
            is_series=True,
        ),
    )
}
# These need no baseline to be counted, and change when labels or moves come.
PLAIN_RATES = ("unscanned", "fpr", "flagged", "fnr", "rescued", "reported")
