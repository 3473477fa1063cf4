"""The design for rows with any combination of weights, strata and clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fourfold.errors import Note, format_option
from fourfold.stats.designs import budgets
from fourfold.stats.designs.design import Quantity, SamplingDesign
from fourfold.stats.engine.cases import ANY, EncodedSamples
from fourfold.stats.engine.statistic import METHOD
from fourfold.stats.guarantees import Budget
from fourfold.stats.proportions import Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.thresholds import Merit
from fourfold.tally.tally import Counts

_FEW_CLUSTERS = 20


@dataclass(frozen=True, eq=False)
class SurveyDesign(SamplingDesign):
    """A complex sample, with intervals from a padded Bayesian bootstrap (after Rubin, 1981).

    Sampling units, which are clusters or single rows, must be independent within each stratum.
    """

    cases: EncodedSamples
    positive: int = 0

    def limits(self, quantity: Quantity, level: float) -> tuple[Limits, str]:
        return quantity.on_cases(self.cases).limits(level), METHOD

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
        frame, reach = self.cases.frame, self.cases.reach
        if (frame.weight != 1).any():
            text = (
                "The counts are sums of weights. The intervals allow for unseen errors as heavy as "
                "the heaviest weight; if heavier ones can occur, give "
                f"{format_option('largest_weight')}."
            )
            if len(frame.units) == 1:
                text += f" If the weights come from strata, {format_option('strata')} narrows them."
            yield Note("weighted", text)
        if clusters := int(frame.cluster.max(initial=0)):
            text = (
                f"Every interval, test and guarantee allows for the clusters: {clusters:,}, of up "
                f"to {self.cases.largest_unit:,.0f} messages. None allows for a far larger one "
                "that the sample lacks."
            )
            yield Note("campaigns", text)
            fewest = self._fewest_units()
            if fewest < _FEW_CLUSTERS:
                text = (
                    f"One class lies in few clusters or single messages ({fewest}), so the "
                    "intervals are wide. More clusters narrow them; more messages of the same do "
                    "not."
                )
                yield Note("few-clusters", text, level="warning")
        constraints = {
            "one truth": reach.truth > ANY,
            "one verdict": reach.verdict > ANY,
            "one band of scores": reach.high < np.inf,
        }
        if fixed := [description for description, strata in constraints.items() if strata.any()]:
            text = (
                f"Each stratum holds {' and '.join(fixed)}, and the intervals take it that it can "
                "hold no other."
            )
            yield Note("strata-inferred", text)

    def _fewest_units(self) -> int:
        """Count the sampling units of the smaller class, or of all classes if not binary."""
        frame, truth = self.cases.frame, self.cases.truth
        sides = (truth == 0, truth == 1) if self.cases.classes == 2 else (truth >= 0,)
        units = (
            np.count_nonzero(np.bincount(frame.cluster, side)[1:])
            + frame.copies @ (side & (frame.cluster == 0))
            for side in sides
            if side.any()
        )
        return int(min(units))
