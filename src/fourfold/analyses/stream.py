"""What a filled-in review sheet says of the whole stream of mail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fourfold.errors import Note
from fourfold.stats.cells import Cells, lower_limit, upper_limit
from fourfold.stats.estimate import STRATIFIED, Estimate
from fourfold.stats.strata import Stratum, whole_stream


@dataclass(frozen=True)
class Stream:
    strata: Sequence[Stratum]
    drawn: int
    unsure: int = 0
    unscanned: int = 0

    @property
    def labelled(self) -> int:
        return sum(stratum.labelled for stratum in self.strata)

    @cached_property
    def tables(self) -> tuple[Cells, list[Cells]]:
        return whole_stream(self.strata)

    def errors(self, level: float) -> dict[str, Estimate]:
        """How many good messages were lost (fp), and how many spams delivered (fn)."""
        estimate, (worst, *_, best) = self.tables
        return {
            kind: Estimate(
                value=(value := getattr(estimate, kind)),
                low=min(round(lower_limit(getattr(best, kind), level)), value),
                high=max(round(upper_limit(getattr(worst, kind), level)), value),
                method=STRATIFIED,
            )
            for kind in ("fp", "fn")
        }

    def notes(self) -> Iterator[Note]:
        text = f"The counts are estimates for the whole stream, from {self.labelled:,} labels."
        yield Note("estimated", text)
        if empty := self.drawn - self.labelled:
            text = (
                f"{empty:,} of the sheet's {self.drawn:,} rows have no truth, which widens the "
                "intervals. If those were skipped for being hard, it biases the figures too."
            )
            yield Note("sheet-unfinished", text, warning=True)
        if unread := sum(stratum.size for stratum in self.strata if not stratum.labelled):
            text = (
                f"Strata that stand for {unread:,} messages have no label at all. The intervals "
                "allow for their worst case, and the values are guesses: read the intervals."
            )
            yield Note("empty-stratum", text, warning=True)
