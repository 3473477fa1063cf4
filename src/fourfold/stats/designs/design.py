"""What every design offers. As it stands, it is the simplest: plain, independent rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fourfold.errors import Note
from fourfold.stats import thresholds
from fourfold.stats.engine.cases import EncodedSamples
from fourfold.stats.engine.figures import OfCells
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.engine.sweep import TprAtFpr
from fourfold.stats.guarantees import Budget, certifiable_rate
from fourfold.stats.proportions import Interval, Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.thresholds import Merit
from fourfold.tally.tally import Counts


class Quantity(NamedTuple):
    """A figure, in the forms in which a design can work on it."""

    bounds: Limits
    of_cells: OfCells | None  # where the fourfold table decides it
    on_cases: Callable[[EncodedSamples], Statistic | TprAtFpr]


class SamplingDesign:
    @property
    def estimated_from(self) -> int:
        """How many labels stand behind counts that are estimates; 0 where all were counted."""
        return 0

    def limits(self, quantity: Quantity, level: float) -> tuple[Limits, str] | None:
        """With the method's name; or None, where the closed forms for plain rows hold."""
        return None

    @property
    def is_partly_unread(self) -> bool:
        """Whether some of the mail has no label to stand for it, so that the counts are unknown."""
        return False

    def leaves_open(self, of_cells: OfCells) -> bool:
        """Whether a figure hangs on such mail, and so has limits but no value."""
        return False

    def of_class(self, index: int) -> "SamplingDesign":
        """The design with another class as the positive one."""
        return self

    def guaranteed(self, ranking: Ranking, budget: Budget, level: float) -> float | None:
        """The threshold that keeps the budget on new mail."""
        return thresholds.find_guaranteed_threshold(ranking, budget, level)

    def strictest(self, ranking: Ranking, budget: Budget, level: float) -> float:
        """The lowest rate of errors that this sample could certify."""
        return certifiable_rate(thresholds.budget_sample_size(ranking, budget), level)

    def cross_validated(self, ranking: Ranking, merit: Merit) -> tuple[Counts, "SamplingDesign"]:
        """What choosing the threshold of most merit gives on mail that had no say in it."""
        return thresholds.cross_validate_threshold(ranking, merit), self

    def errors(self, level: float) -> dict[str, Interval]:
        """Where counts are estimates: the good messages lost (fp) and the spams missed (fn)."""
        return {}

    def notes(self) -> Iterator[Note]:
        yield from ()


PLAIN = SamplingDesign()
