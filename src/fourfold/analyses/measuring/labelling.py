"""The origin of a result's ground truth, and how that affects its estimates.

Each origin is one class here, so that other code need not distinguish them.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from fourfold.errors import InputError
from fourfold.labels.resolver import LabelResolver, ResolvedCounts
from fourfold.options import capabilities
from fourfold.stats.designs.design import SamplingDesign
from fourfold.stats.designs.review import ReviewDesign, mark_flagged_strata
from fourfold.stats.designs.strata import Stratum
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.tally.tally import Counts


@dataclass(frozen=True, eq=False)
class Labelling:
    """Labels that the user supplied with the rows. This is the default, and the base class."""

    # If fourfold drew the sample, its design is known to be complete.
    is_our_sample: ClassVar[bool] = False
    no_rates_because: ClassVar[str] = ""

    def annotate(self, samples: EncodedSamples, threshold: float | None) -> EncodedSamples:
        """Return the samples with any known constraints on how their strata were formed."""
        return samples

    def revise(self, resolved: ResolvedCounts, resolver: LabelResolver) -> ResolvedCounts:
        """Return the counts to report, given those computed from the rows."""
        return resolved

    def make_design(self, of_rows: SamplingDesign) -> SamplingDesign:
        """Return the sampling design to use, given the one that the rows imply."""
        return of_rows

    def for_other_verdicts(self) -> "Labelling":
        """Return the labelling of a subset, another threshold or another filter on these rows."""
        return self

    def among_readable(self) -> "Labelling | None":
        """Return the labelling of only the mail that could be read, if the rest lacks labels."""
        return None

    @property
    def unanswered(self) -> int | None:
        """The number of messages without a verdict, or None if the rows themselves show it."""
        return None

    def at_worst(self, *, allow_unscanned: bool) -> "Labelling":
        """Return the labelling with the `unanswered` messages treated as errors."""
        return self

    def check_addable(self) -> None:
        """Raise InputError if results with this labelling cannot be added together."""


@dataclass(frozen=True, eq=False)
class SheetLabelling(Labelling):
    """Labels from a review sheet, which is a sample that was stratified before it was labelled."""

    is_our_sample: ClassVar[bool] = True

    def annotate(self, samples: EncodedSamples, threshold: float | None) -> EncodedSamples:
        flagged = mark_flagged_strata(samples.frame.strata)
        return replace(
            samples,
            by_verdict=False,
            drawn_before_labels=True,
            flagged=flagged,
            threshold=threshold,
        )

    def check_addable(self) -> None:
        cause = "a review sheet's counts are estimates, and cannot be added"
        raise InputError(cause, "Draw one sample from all the mail.")


@dataclass(frozen=True, eq=False)
class ReviewLabelling(SheetLabelling):
    """A review sheet that is evaluated on the same verdicts that it was stratified by.

    The numbers of flagged and delivered messages are then known for the whole population.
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

    def among_readable(self) -> Labelling | None:
        strata = self.review.readable
        if not any(stratum.labelled for stratum in strata):
            return None
        return ReviewLabelling(ReviewDesign(strata, sum(stratum.labelled for stratum in strata)))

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
class NoLabels(Labelling):
    """A server's mail without labels. Users' filing reveals some errors, but gives no rates."""

    no_rates_because: ClassVar[str] = capabilities.CHECKED_LABELS.when_missing

    def revise(self, resolved: ResolvedCounts, resolver: LabelResolver) -> ResolvedCounts:
        return replace(resolved, counts=None, confusion=None, ranking=None)

    def check_addable(self) -> None:
        raise InputError("results of filing cannot be added", "Give all the mail roots at once.")
