"""The design for rows with any combination of weights, strata and clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fourfold.errors import Note, format_option
from fourfold.stats.designs import budgets
from fourfold.stats.designs.design import Quantity, SamplingDesign
from fourfold.stats.engine.bounds import find_guarantee_tail
from fourfold.stats.engine.samples import ANY, EncodedSamples
from fourfold.stats.engine.statistic import METHOD
from fourfold.stats.guarantees import Budget
from fourfold.stats.proportions import Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.thresholds import Merit
from fourfold.tally.tally import Counts


@dataclass(frozen=True, eq=False)
class SurveyDesign(SamplingDesign):
    """A complex sample, with intervals from a padded jackknife.

    Sampling units, which are clusters or single rows, must be independent within each stratum.
    """

    cases: EncodedSamples
    positive: int = 0

    def limits(self, quantity: Quantity, level: float) -> tuple[Limits, str]:
        return quantity.make_statistic(self.cases).limits(level), METHOD

    def one_sided_tail(self, level: float) -> float:
        jackknife = self.cases.make_jackknife(np.ones(len(self.cases.truth), bool))
        return find_guarantee_tail(level, jackknife.typical_cluster)

    def find_guaranteed_threshold(
        self, ranking: Ranking, budget: Budget, level: float
    ) -> float | None:
        return budgets.find_guaranteed_threshold(self.cases, self.positive, ranking, budget, level)

    def lowest_certifiable_rate(self, ranking: Ranking, budget: Budget, level: float) -> float:
        return budgets.lowest_certifiable_rate(self.cases, self.positive, ranking, budget, level)

    def cross_validate(self, ranking: Ranking, merit: Merit) -> tuple[Counts, SamplingDesign]:
        cases = budgets.cross_validate_threshold(self.cases, self.positive, ranking, merit)
        return cases.confusion(("", "")).one_vs_rest(0), SurveyDesign(cases)

    def notes(self) -> Iterator[Note]:
        frame, constraints = self.cases.frame, self.cases.constraints
        if (frame.weight != 1).any():
            text = (
                "The counts are sums of weights. The intervals allow for unseen errors as heavy as "
                "the heaviest weight; if heavier ones can occur, give "
                f"{format_option('largest_weight')}."
            )
            if len(frame.units) == 1:
                text += f" If the weights come from strata, {format_option('strata')} narrows them."
            yield Note("weighted", text)
        kinds = {
            "one truth": constraints.truth > ANY,
            "one verdict": constraints.verdict > ANY,
            "one band of scores": constraints.high < np.inf,
        }
        if fixed := [description for description, strata in kinds.items() if strata.any()]:
            text = (
                f"Each stratum holds {' and '.join(fixed)}, and the intervals take it that it can "
                "hold no other."
            )
            yield Note("strata-inferred", text)
