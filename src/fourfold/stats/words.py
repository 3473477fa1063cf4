"""The words that sentences about measures are filled in with."""

from dataclasses import dataclass

from fourfold.stats.cells import BinaryConfusion


@dataclass(frozen=True)
class Terminology:
    positive: str = "spam"
    negative: str = "good mail"
    everything: str = "mail"
    item: str = "message"
    of: str = ""
    stop: str = "stop"
    stopped: str = "stopped"
    lose: str = "lose"
    loses: str = "loses"
    lost: str = "lost"
    delivered: str = "delivered"
    good: str = "good"

    @classmethod
    def for_classes(cls, positive: str, negative: str) -> "Terminology":
        """Words for a classifier that has nothing to do with mail."""
        return cls(
            positive=positive,
            negative=negative,
            everything="data",
            item="item",
            of="of ",
            stop="find",
            stopped="found",
            lose="flag by mistake",
            loses="wrongly flags",
            lost="flagged",
            delivered="not flagged",
            good=negative,
        )

    @property
    def cells(self) -> BinaryConfusion:
        """Such as "spam stopped" for TP."""
        return BinaryConfusion(
            f"{self.positive} {self.stopped}",
            f"{self.negative} {self.lost}",
            f"{self.positive} missed",
            f"{self.negative} {self.delivered}",
        )

    def fill(self, template: str, **more: object) -> str:
        return template.format(**vars(self), **more)
