"""The rates that are watched, each declared once."""

from typing import NamedTuple


class WatchedRate(NamedTuple):
    """Its mail and its events are conditions on a message in the history."""

    key: str
    among: str
    event: str
    words: str
    parts: int = 1  # of the risk of a false alarm; more makes for a quicker alarm
    falls: str = ""  # where a fall is watched too, the words for its collapse
    collapse: tuple[float, str] | None = None  # the share of events that is one, and its words


# In the order in which they explain each other.
RATES = {
    rate.key: rate
    for rate in (
        WatchedRate(
            "unscanned", "1", "NOT scanned", "mail unscanned", collapse=(1, "scanned nothing")
        ),
        WatchedRate(
            "fpr",
            "truth = 0",
            "flagged",
            "good mail lost",
            4,
            collapse=(0.5, "lost most good mail"),
        ),
        WatchedRate(
            "flagged",
            "1",
            "flagged",
            "mail flagged",
            falls="flagged nothing",
            collapse=(1, "flagged all mail"),
        ),
        WatchedRate("fnr", "truth = 1", "NOT flagged", "spam missed", 2),
        WatchedRate(
            "rescued", "junk IS NOT NULL", "flagged AND NOT junk", "mail that users rescued"
        ),
        WatchedRate(
            "reported", "junk IS NOT NULL", "junk AND NOT flagged", "mail that users reported"
        ),
    )
}
