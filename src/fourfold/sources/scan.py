"""What one filter made of one message, wherever that was read."""

from typing import NamedTuple

from fourfold.sources.vocabulary import IS_SPAM

NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"


class Scan(NamedTuple):
    """The score stays text, as the filter printed it."""

    verdict: str | None = None
    score: str | None = None
    rules: str | None = None  # with spaces between them
    threshold: str | None = None  # flagged exactly at and above this
    limit: str | None = None  # surely flagged at and above this, and perhaps below

    @property
    def flagged(self) -> bool:
        return IS_SPAM.get((self.verdict or "").lower(), False)

    @property
    def disagrees(self) -> bool:
        """Whether the verdict is not what the score calls for, as after an allow list."""
        if not (self.verdict and self.score and (level := self.threshold or self.limit)):
            return False
        reached = float(self.score) >= float(level)
        return reached != self.flagged and (reached or self.threshold is not None)
