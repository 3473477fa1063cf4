"""Check vendors' figures for consistency, and test them against the user's own results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from fourfold.analyses.audit.claims import (
    COUNTS,
    VendorClaims,
    capabilities_of_counts,
    read_vendor_claims,
)
from fourfold.analyses.data_checks import check_results
from fourfold.analyses.findings import Findings
from fourfold.analyses.measuring.missing import count_unanswered, describe_missing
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

_OUTCOME_NAMES = {"met": "supported", "missed": "contradicted", "not shown": "too few to tell"}


@dataclass(frozen=True)
class ClaimTest:
    """A vendor's claim tested on the user's results. A better result counts as support."""

    claim: str
    measure: str
    worst: float  # the least favourable value that the claim could stand for
    outcome: str
    value: float | None
    low: float | None
    high: float | None
    because: str | None = None  # why it is undecided, if a larger sample would not help


def _hangs_on_missing(result: ClassifierResult, claim: Bound) -> bool:
    """Return whether there are missing answers, and the others do not contradict the claim."""
    if not count_unanswered(result):
        return False
    answered = replace(result, settings=replace(result.settings, unscanned_as="drop"))
    if answered.value(claim.measure.key) == result.value(claim.measure.key):
        return False
    return check_requirement(answered, claim).outcome != "missed"


def _test_claims(
    result: ClassifierResult, claims: Sequence[Bound], blocked_by: Note | None
) -> Iterator[ClaimTest]:
    """Test each claim at the least favourable value that rounds to its printed figure."""
    for claim in claims:
        low, high = printed_range(claim)
        is_ceiling = claim.measure.better == "lower"
        if claim.measure.better and (figure := high if is_ceiling else low) is not None:
            weakest_claim = replace(
                claim, relation="<" if is_ceiling else ">", figure=Decimal(float(figure))
            )
            check, estimate = check_requirement(result, weakest_claim), result[claim.measure.key]
            is_absolute = claim.relation == "=" and claim.figure == (0 if is_ceiling else 1)
            if is_absolute and estimate.value not in (None, claim.figure):
                # Rounding must not turn observed errors into a claim of none.
                check = replace(check, outcome="missed", because=None)
            if check.outcome == "missed" and _hangs_on_missing(result, weakest_claim):
                check = replace(check, outcome="not shown", because=describe_missing([result]))
            [check] = fail_if_blocked([check], blocked_by)
            figures = estimate.value, estimate.low, estimate.high
            outcome = _OUTCOME_NAMES[check.outcome]
            yield ClaimTest(
                str(claim), check.measure, float(figure), outcome, *figures, check.because
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditFindings(Findings):
    """One vendor's claims, and any result of the user's own to test them on."""

    vendor_claims: VendorClaims
    user_result: ClassifierResult | None = None

    @cached_property
    def _stated_tests(self) -> list[ClaimTest]:
        if not self.user_result:
            return []
        return list(_test_claims(self.user_result, self.vendor_claims.claims, self.blocked_by))

    @cached_property
    def _interpreted_tests(self) -> list[ClaimTest]:
        if not self.user_result:
            return []
        meanings = self.vendor_claims.possible_meanings()
        return list(_test_claims(self.user_result, meanings, self.blocked_by))

    @property
    def claim_tests(self) -> list[ClaimTest]:
        """The tests of the stated claims, and of each interpretation of an ambiguous rate."""
        return self._stated_tests + self._interpreted_tests

    @property
    def contradicted(self) -> list[ClaimTest]:
        """The contradicted claims. An ambiguous rate counts only if every interpretation fails."""
        stated, interpreted = (
            [test for test in claim_tests if test.outcome == "contradicted"]
            for claim_tests in (self._stated_tests, self._interpreted_tests)
        )
        return stated + interpreted if interpreted == self._interpreted_tests else stated

    @property
    def has_failed(self) -> bool:
        is_withheld = any(test.because for test in self.claim_tests)
        return not self.vendor_claims.consistent or bool(self.contradicted) or is_withheld

    @property
    def data_notes(self) -> tuple[Note, ...]:
        if not self.user_result:
            return ()
        return check_results({self.user_result.name: self.user_result})

    def to_json_fields(self) -> dict[str, Any]:
        return self.vendor_claims.to_json_entry() | {
            "own_results": list(map(asdict, self.claim_tests))
        }

    def records(self) -> list[dict[str, object]]:
        return list(self.vendor_claims.records())


@dataclass(frozen=True, eq=False, kw_only=True)
class VendorFindings(Findings):
    """The claims of several vendors, by name."""

    vendors: Mapping[str, VendorClaims]

    def audit_of(self, name: str) -> AuditFindings:
        """Return one vendor's part as findings of its own."""
        claims = self.vendors[name]
        return AuditFindings(vendor_claims=claims, settings_used=claims.as_given())

    @property
    def has_failed(self) -> bool:
        return not all(vendor.consistent for vendor in self.vendors.values())

    def to_json_fields(self) -> dict[str, Any]:
        return {"vendors": {name: vendor.to_json_entry() for name, vendor in self.vendors.items()}}

    def records(self) -> list[dict[str, object]]:
        return [
            {"vendor": name, **row}
            for name, vendor in self.vendors.items()
            for row in vendor.records()
        ]


def audit(settings: Settings) -> AuditFindings | VendorFindings:
    """Audit one vendor's claims, or a table of vendors."""
    counts = {name: getattr(settings, name) for name in COUNTS}
    has_results = any(
        x is not None for x in (settings.data, settings.truth, *settings.ham, *settings.spam)
    )
    if settings.vendors is not None:
        if has_results or settings.given.keys() & {"claim", "fp_rate", *counts}:
            cause = "a table of vendors holds all their figures"
            raise InputError(cause, "Give it alone.", format_option("vendors"))
        vendors, provenance = read_vendor_claims(settings.vendors, settings)
        given = {name: vendor_claims.as_given() for name, vendor_claims in vendors.items()}
        return VendorFindings(vendors=vendors, provenance=provenance, settings_used=given)
    share = settings.given.get("prevalence")  # Use the text, whose digits give its precision.
    vendor_claims = VendorClaims.parse(
        settings.claim, settings.fp_rate, counts, share, settings.level, settings.interval
    )
    if has_results:
        # Metrics that depend on prevalence are tested at the vendor's prevalence, if it is known.
        report = measure_one_filter(
            replace(settings, prevalence=vendor_claims.spam_share), capabilities.MIX
        )
        result, provenance = report.results[0], report.provenance
    else:
        available = {capabilities.MIX}
        if vendor_claims.counts:
            available |= capabilities_of_counts(settings)
        check_options_apply(settings, available)
        result, provenance = None, Provenance()
    return AuditFindings(
        vendor_claims=vendor_claims,
        user_result=result,
        provenance=provenance,
        settings_used=vendor_claims.as_given(),
    )
