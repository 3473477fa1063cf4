"""The vocabulary that fills in text templates about measures."""

from dataclasses import dataclass

from fourfold.stats.cells import BinaryConfusion


@dataclass(frozen=True)
class Terminology:
    """Words for the classes and outcomes. The defaults describe a spam filter."""

    positive: str = "spam"
    negative: str = "good mail"
    data: str = "mail"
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
        """Return neutral wording for a classifier that is not a spam filter."""
        return cls(
            positive=positive,
            negative=negative,
            data="data",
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
        """A description of each cell, such as "spam stopped" for TP."""
        return BinaryConfusion(
            f"{self.positive} {self.stopped}",
            f"{self.negative} {self.lost}",
            f"{self.positive} missed",
            f"{self.negative} {self.delivered}",
        )

    def fill(self, template: str, **more: object) -> str:
        return template.format(**vars(self), **more)
