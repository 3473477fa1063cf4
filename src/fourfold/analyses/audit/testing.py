"""Vendors' figures, by themselves and against the user's own results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from fourfold.analyses.audit.claims import COUNTS, VendorClaims, read_vendor_claims
from fourfold.analyses.doubts import check_results
from fourfold.analyses.findings import Findings
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import measure_one_filter
from fourfold.analyses.requirements import check_requirement, fail_if_blocked
from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply
from fourfold.options.settings import Settings
from fourfold.sources.source import Provenance
from fourfold.stats.bounds import Bound
from fourfold.stats.claims import printed_range

_SUPPORT = {"met": "supported", "missed": "contradicted", "not shown": "too few to tell"}


@dataclass(frozen=True)
class ClaimTest:
    """A claim held against the user's own results. Doing better than it supports it."""

    claim: str
    measure: str
    worst: float  # what the claim could stand for, at worst
    outcome: str
    value: float | None
    low: float | None
    high: float | None
    because: str | None = None  # why it cannot be told, where more mail would not mend that


def _trials(
    own: ClassifierResult, claims: Sequence[Bound], blocked_by: Note | None
) -> Iterator[ClaimTest]:
    for claim in claims:
        low, high = printed_range(claim)
        is_ceiling = claim.measure.better == "lower"
        if claim.measure.better and (figure := high if is_ceiling else low) is not None:
            at_worst = replace(
                claim, relation="<" if is_ceiling else ">", figure=Decimal(float(figure))
            )
            held, ours = check_requirement(own, at_worst), own[claim.measure.key]
            is_absolute = claim.relation == "=" and claim.figure == (0 if is_ceiling else 1)
            if is_absolute and ours.value not in (None, claim.figure):
                # Rounding must not turn errors that were seen into "none".
                held = replace(held, outcome="missed", because=None)
            [held] = fail_if_blocked([held], blocked_by)
            figures = ours.value, ours.low, ours.high
            outcome = _SUPPORT[held.outcome]
            yield ClaimTest(
                str(claim), held.measure, float(figure), outcome, *figures, held.because
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditFindings(Findings):
    brochure: VendorClaims
    own: ClassifierResult | None = None

    @cached_property
    def _stated(self) -> list[ClaimTest]:
        if not self.own:
            return []
        return list(_trials(self.own, self.brochure.claims, self.blocked_by))

    @cached_property
    def _meant(self) -> list[ClaimTest]:
        meanings = self.brochure.possible_meanings()
        if not self.own:
            return []
        return list(_trials(self.own, meanings, self.blocked_by))

    @property
    def trials(self) -> list[ClaimTest]:
        return self._stated + self._meant

    @property
    def contradicted(self) -> list[ClaimTest]:
        """A rate of unknown meaning is contradicted only if it is so in every meaning."""
        stated, meant = (
            [trial for trial in trials if trial.outcome == "contradicted"]
            for trials in (self._stated, self._meant)
        )
        return stated + meant if meant == self._meant else stated

    @property
    def answer_is_no(self) -> bool:
        is_withheld = any(trial.because for trial in self.trials)
        return not self.brochure.consistent or bool(self.contradicted) or is_withheld

    @property
    def doubts(self) -> tuple[Note, ...]:
        if not self.own:
            return ()
        return check_results({self.own.name: self.own})

    def data(self) -> dict[str, Any]:
        return self.brochure.entry() | {"own_results": list(map(asdict, self.trials))}

    def records(self) -> list[dict[str, object]]:
        return list(self.brochure.records())


@dataclass(frozen=True, eq=False, kw_only=True)
class VendorFindings(Findings):
    vendors: Mapping[str, VendorClaims]

    @property
    def answer_is_no(self) -> bool:
        return not all(vendor.consistent for vendor in self.vendors.values())

    def data(self) -> dict[str, Any]:
        return {"vendors": {name: vendor.entry() for name, vendor in self.vendors.items()}}

    def records(self) -> list[dict[str, object]]:
        return [{"vendor": n, **row} for n, v in self.vendors.items() for row in v.records()]


def audit(settings: Settings) -> AuditFindings | VendorFindings:
    counts = {name: getattr(settings, name) for name in COUNTS}
    has_results = any(
        x is not None for x in (settings.data, settings.truth, *settings.ham, *settings.spam)
    )
    if settings.vendors is not None:
        if has_results or settings.given.keys() & {"claim", "fp_rate", *counts}:
            cause = "a table of vendors holds all their figures"
            raise InputError(cause, "Give it alone.", format_option("vendors"))
        vendors, provenance = read_vendor_claims(settings.vendors, settings)
        given = {name: brochure.as_given() for name, brochure in vendors.items()}
        return VendorFindings(vendors=vendors, provenance=provenance, settings_used=given)
    share = settings.given.get("prevalence")  # as printed: its digits matter
    brochure = VendorClaims.parse(settings.claim, settings.fp_rate, counts, share, settings.level)
    if has_results:
        # Claims that move with the share of spam are tried at the vendor's, where it is known.
        report = measure_one_filter(
            replace(settings, prevalence=brochure.spam_share), capabilities.MIX
        )
        own, provenance = report.results[0], report.provenance
    else:
        if brochure.counts:
            available = {capabilities.MIX, capabilities.SIZES}
        else:
            available = {capabilities.MIX}
        check_options_apply(settings, available)
        own, provenance = None, Provenance()
    return AuditFindings(
        brochure=brochure, own=own, provenance=provenance, settings_used=brochure.as_given()
    )
