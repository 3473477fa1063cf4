"""The cost of a filter's errors under the metric that a comparison ranks by."""

from typing import NamedTuple

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.options.settings import USUAL_COST
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.measure import Measure
from fourfold.stats.words import Terminology


class Costs(NamedTuple):
    """A filter's false positives (`lost`) and false negatives (`missed`), and their cost ratio."""

    lost: float
    missed: float
    price: float  # the cost of one false positive, in false negatives

    @classmethod
    def from_result(cls, result: ClassifierResult, rule: Measure) -> "Costs":
        """Return the costs under `rule`, which must be a total cost ratio or balanced accuracy."""
        assert result.counts
        cells = BinaryConfusion.from_counts(result.counts)
        if result.settings.prevalence is not None and result.evaluator.projects(rule):
            cells = cells.at_prevalence(result.settings.prevalence)
        price = rule.arguments[0] if rule.arguments else cells.spam / cells.ham
        return cls(float(cells.fp), float(cells.fn), float(price))

    def break_even(self, other: "Costs") -> float | None:
        """Return the price at which two filters cost the same, or None if one dominates."""
        lost, missed = self.lost - other.lost, self.missed - other.missed
        return -missed / lost if lost * missed < 0 else None


def default_cost(result: ClassifierResult) -> float:
    """Return the default cost of a false positive in false negatives. It is 1 except for spam."""
    return float(USUAL_COST) if result.words == Terminology() else 1.0
