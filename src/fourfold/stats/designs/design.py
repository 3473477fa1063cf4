"""The base class of sampling designs, which implements simple random sampling."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fourfold.errors import Note
from fourfold.stats import thresholds
from fourfold.stats.engine.ranks import TprAtFpr
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.engine.tables import OfCells
from fourfold.stats.guarantees import Budget, certifiable_rate
from fourfold.stats.proportions import Interval, Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.thresholds import Merit
from fourfold.tally.tally import Counts


class Quantity(NamedTuple):
    """A measure, in the forms that a design needs to compute its interval."""

    bounds: Limits
    of_cells: OfCells | None  # set if it is a function of the binary confusion matrix
    make_statistic: Callable[[EncodedSamples], Statistic | TprAtFpr]


class SamplingDesign:
    """Independent, unweighted rows. Subclasses override what differs for other designs."""

    @property
    def estimated_from(self) -> int:
        """The number of labels from which the counts are estimated, or 0 if they are exact."""
        return 0

    def limits(self, quantity: Quantity, level: float) -> tuple[Limits, str] | None:
        """Return an interval and its method's name, or None to use those for independent rows."""
        return None

    def one_sided_tail(self, level: float) -> float:
        """Return the tail probability of the bound that holds one way with confidence `level`."""
        return 1 - level

    @property
    def is_partly_unread(self) -> bool:
        """Whether some stratum has no labels, so that the population counts are unknown."""
        return False

    def is_unidentified(self, of_cells: OfCells) -> bool:
        """Return whether a measure depends on a stratum without labels, and so has no value."""
        return False

    def of_class(self, index: int) -> "SamplingDesign":
        """Return the design with the class at `index` as the positive class."""
        return self

    def find_guaranteed_threshold(
        self, ranking: Ranking, budget: Budget, level: float
    ) -> float | None:
        """Return a threshold that meets the budget with confidence `level`, or None."""
        return thresholds.find_guaranteed_threshold(ranking, budget, level)

    def lowest_certifiable_rate(self, ranking: Ranking, budget: Budget, level: float) -> float:
        """Return the lowest error rate that this sample could certify."""
        return certifiable_rate(thresholds.budget_sample_size(ranking, budget), level)

    def cross_validate(self, ranking: Ranking, merit: Merit) -> tuple[Counts, "SamplingDesign"]:
        """Return the held-out counts from maximising `merit`, and their sampling design."""
        return thresholds.cross_validate_threshold(ranking, merit), self

    def errors(self, level: float) -> dict[str, Interval]:
        """Return population estimates of "fp" and "fn", or nothing if the counts are exact."""
        return {}

    def notes(self) -> Iterator[Note]:
        """Yield notes about the design's assumptions, for the report."""
        yield from ()


PLAIN = SamplingDesign()
