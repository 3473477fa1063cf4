"""Estimates for a whole mail stream, from a labelled review sheet (a stratified sample)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fourfold.errors import Note
from fourfold.stats.cells import BinaryConfusion, lower_limit, upper_limit
from fourfold.stats.designs.design import PLAIN, Quantity, SamplingDesign
from fourfold.stats.designs.strata import Stratum, estimate_population_table, extreme_tables
from fourfold.stats.engine.tables import OfCells
from fourfold.stats.proportions import Interval, Limits
from fourfold.tally.rows import Mask

_METHOD = "melded, stratified"
_FLAGGED = "flagged "


def stratum_name(flagged: bool, number: int) -> str:
    return f"{_FLAGGED if flagged else 'delivered '}{number}"


def mark_flagged_strata(strata: Mapping[str, int]) -> Mask:
    """Return a mask, indexed by stratum number, of the strata that hold flagged mail."""
    flagged = [number for name, number in strata.items() if name.startswith(_FLAGGED)]
    return np.isin(np.arange(max(strata.values(), default=0) + 1), flagged)


@dataclass(frozen=True)
class ReviewDesign(SamplingDesign):
    """A stratified sample of a finite population, so only unlabelled messages are uncertain.

    Labels within each stratum are assumed to be a simple random sample of it.
    """

    strata: Sequence[Stratum]
    drawn: int
    unsure: int = 0
    unscanned: int = 0
    rows: SamplingDesign = PLAIN  # the design for measures that need more than the four counts
    # The strata of the mail that could be read, if other mail went without its labels.
    readable: Sequence[Stratum] = ()
    unreadable_skipped: int = 0  # the drawn messages that could not be read, and have no label
    confirmed: tuple[int, int] = (0, 0)  # FP and FN that are known, also from outside the sample
    turned: bool = False  # whether ham is the positive class

    @property
    def estimated_from(self) -> int:
        return sum(stratum.labelled for stratum in self.strata)

    @cached_property
    def tables(self) -> tuple[BinaryConfusion, list[BinaryConfusion]]:
        return estimate_population_table(self.strata, self.confirmed)

    @property
    def is_partly_unread(self) -> bool:
        return not all(stratum.labelled for stratum in self.strata)

    def _orient(self, cells: BinaryConfusion) -> BinaryConfusion:
        """Return a table of spam as one of the positive class."""
        return BinaryConfusion(*cells[::-1]) if self.turned else cells

    def is_unidentified(self, of_cells: OfCells) -> bool:
        if not self.is_partly_unread:
            return False
        tables = map(self._orient, extreme_tables(self.strata))
        first, *rest = (float(of_cells(cells)) for cells in tables)
        return any(value != first for value in rest)

    def of_class(self, index: int) -> "ReviewDesign":
        return replace(self, turned=bool(index))

    def limits(self, quantity: Quantity, level: float) -> tuple[Limits, str] | None:
        if quantity.of_cells is None:
            return self.rows.limits(quantity, level)
        _, drawn_tables = self.tables
        draws = [quantity.of_cells(self._orient(cells)) for cells in drawn_tables]
        least, most = quantity.bounds  # An undefined draw counts as the worst case.
        low = min(lower_limit(np.where(np.isnan(d), least, d), level) for d in draws)
        high = max(upper_limit(np.where(np.isnan(d), most, d), level) for d in draws)
        return (low, high), _METHOD

    def errors(self, level: float) -> dict[str, Interval]:
        estimate, (worst, *_, best) = self.tables
        intervals = {}
        for kind in ("fp", "fn"):
            value = getattr(estimate, kind)
            low = min(round(lower_limit(getattr(best, kind), level)), value)
            high = max(round(upper_limit(getattr(worst, kind), level)), value)
            intervals[kind] = Interval(value, low, high, _METHOD)
        return intervals

    def list_warnings(self) -> Iterator[Note]:
        text = (
            f"The counts are estimates for all that was sampled from, by "
            f"{self.estimated_from:,} labels."
        )
        yield Note("estimated", text)
        skipped = sum(stratum.skipped for stratum in self.strata if stratum.labelled)
        if self.unreadable_skipped:
            text = (
                f"Drawn messages that are no longer stored have no label: "
                f"{self.unreadable_skipped:,}. The intervals allow for the worst. To narrow them, "
                "label those by their sender and rules."
            )
            yield Note("unreadable-mail", text, level="warning")
        elif skipped:
            text = f"The intervals allow for either class of the skipped messages: {skipped:,}."
            yield Note("skipped-rows", text, level="warning")
        elif empty := self.drawn - self.estimated_from:
            text = (
                f"{empty:,} of the sheet's {self.drawn:,} rows have no truth, which widens the "
                "intervals. If those were skipped for being hard, it biases the figures too."
            )
            yield Note("sheet-unfinished", text, level="warning")
        if unread := sum(stratum.size for stratum in self.strata if not stratum.labelled):
            text = (
                f"Strata that stand for {unread:,} messages have no label at all. A figure that "
                "hangs on them has no value, and its interval allows for their worst case."
            )
            yield Note("empty-stratum", text, level="warning")
