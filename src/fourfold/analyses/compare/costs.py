"""What a filter's mistakes cost, under the rule by which a comparison ranks."""

from typing import NamedTuple

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.settings import USUAL_COST
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.measure import Measure
from fourfold.stats.words import Terminology


class Costs(NamedTuple):
    lost: float
    missed: float
    price: float  # of one lost message, in missed ones

    @classmethod
    def of(cls, result: ClassifierResult, rule: Measure) -> "Costs":
        """The rule is a total cost ratio, or else balanced accuracy."""
        assert result.counts
        cells = BinaryConfusion.of(result.counts)
        if result.settings.prevalence is not None and result.evaluator.projects(rule):
            cells = cells.at_prevalence(result.settings.prevalence)
        price = rule.arguments[0] if rule.arguments else cells.spam / cells.ham
        return cls(float(cells.fp), float(cells.fn), float(price))

    def break_even(self, other: "Costs") -> float | None:
        """The price at which two filters cost the same; None if one is no worse on either kind."""
        lost, missed = self.lost - other.lost, self.missed - other.missed
        return -missed / lost if lost * missed < 0 else None


def default_cost(result: ClassifierResult) -> float:
    """The cost of a false positive in misses, where none is given. We know only that of spam."""
    return float(USUAL_COST) if result.words == Terminology() else 1.0
