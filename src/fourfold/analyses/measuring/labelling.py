"""Where a result's ground truth came from, and what follows from that for its figures.

Each kind of origin is one class here, so that no other code needs to tell them apart.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from fourfold.analyses.measuring.mistakes import Filing
from fourfold.errors import InputError
from fourfold.labels.resolver import LabelResolver, ResolvedCounts
from fourfold.options import capabilities
from fourfold.stats.designs.design import SamplingDesign
from fourfold.stats.designs.review import ReviewDesign, mark_flagged_strata
from fourfold.stats.designs.strata import Stratum
from fourfold.stats.engine.cases import EncodedSamples
from fourfold.tally.tally import Counts


@dataclass(frozen=True, eq=False)
class Labelling:
    """Labels that the user gave with the rows. This is the usual case."""

    is_our_sample: ClassVar[bool] = False  # then its weights and strata are known to be complete
    no_rates_because: ClassVar[str] = ""

    def annotate(self, samples: EncodedSamples, threshold: float | None) -> EncodedSamples:
        """Return the samples with whatever is known of how their strata were formed."""
        return samples

    def revise(self, resolved: ResolvedCounts, resolver: LabelResolver) -> ResolvedCounts:
        """Return the counts to report, given those of the rows."""
        return resolved

    def make_design(self, of_rows: SamplingDesign) -> SamplingDesign:
        return of_rows

    def for_other_verdicts(self) -> "Labelling":
        """Return the labelling of a subset, another threshold or another filter on these rows."""
        return self

    @property
    def unanswered(self) -> int | None:
        """How many messages had no verdict, where the rows themselves do not show that."""
        return None

    def at_worst(self, *, allow_unscanned: bool) -> "Labelling":
        """Return the labelling in which the `unanswered` messages all went wrong."""
        return self

    def check_addable(self) -> None:
        """Refuse if results with this labelling cannot be added together."""


@dataclass(frozen=True, eq=False)
class SheetLabelling(Labelling):
    """Labels from a review sheet, which is a sample that was stratified before it was labelled."""

    is_our_sample: ClassVar[bool] = True

    def annotate(self, samples: EncodedSamples, threshold: float | None) -> EncodedSamples:
        flagged = mark_flagged_strata(samples.frame.strata)
        return replace(
            samples, by_verdict=False, before_truths=True, flagged=flagged, threshold=threshold
        )

    def check_addable(self) -> None:
        cause = "a review sheet's counts are estimates, and cannot be added"
        raise InputError(cause, "Draw one sample from all the mail.")


@dataclass(frozen=True, eq=False)
class ReviewLabelling(SheetLabelling):
    """A review sheet beside the very verdicts that it was stratified by.

    The number of flagged and of delivered messages is then known for the whole stream.
    """

    review: ReviewDesign

    def annotate(self, samples: EncodedSamples, threshold: float | None) -> EncodedSamples:
        return replace(super().annotate(samples, threshold), by_verdict=True)

    def revise(self, resolved: ResolvedCounts, resolver: LabelResolver) -> ResolvedCounts:
        table = self.review.tables[0]
        return replace(
            resolved,
            counts=Counts(**table._asdict()),
            confusion=resolver.two_by_two(table),
            unsure=self.review.unsure,
            unscanned=self.review.unscanned,
        )

    def make_design(self, of_rows: SamplingDesign) -> SamplingDesign:
        return replace(self.review, rows=of_rows)

    def for_other_verdicts(self) -> Labelling:
        return SheetLabelling()

    @property
    def unanswered(self) -> int:
        return self.review.unscanned

    def at_worst(self, *, allow_unscanned: bool) -> Labelling:
        if allow_unscanned:
            return self
        # Nobody knows which of the delivered messages were unscanned.
        unknown = Stratum(flagged=True, size=self.review.unscanned)
        return ReviewLabelling(replace(self.review, strata=[*self.review.strata, unknown]))


@dataclass(frozen=True, eq=False)
class FilingLabelling(Labelling):
    """The folders in which users filed their mail. That shows some mistakes, and gives no rate."""

    no_rates_because: ClassVar[str] = capabilities.CHECKED_LABELS.when_missing

    filing: Filing

    def revise(self, resolved: ResolvedCounts, resolver: LabelResolver) -> ResolvedCounts:
        return replace(resolved, counts=None, confusion=None, ranking=None)

    def check_addable(self) -> None:
        raise InputError("results of filing cannot be added", "Give all the mail roots at once.")
