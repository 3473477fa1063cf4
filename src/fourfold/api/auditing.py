"""What does this vendor's figure mean, and can it be true?"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

from fourfold.analyses.audit import testing
from fourfold.analyses.audit.claims import Reading
from fourfold.analyses.audit.testing import AuditFindings, VendorFindings
from fourfold.analyses.inputs import validate_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import AUDIT
from fourfold.options.parsers import PathName
from fourfold.options.settings import Options
from fourfold.render.pages.audit import AuditPage, make_audit_page


class Audit(Result[AuditFindings]):
    """One vendor's figures."""

    @property
    def consistent(self) -> bool:
        """Whether any table fits all the figures."""
        return self._page.findings.brochure.consistent

    @property
    def readings(self) -> Mapping[str, Reading]:
        """An entry for each meaning of its `fp_rate`."""
        return self._page.findings.brochure.readings


class Audits(Result[VendorFindings]):
    """Several vendors' figures, made comparable."""

    @cached_property
    def vendors(self) -> Mapping[str, Audit]:
        """Each vendor's own audit, by name."""
        return {
            name: Audit(AuditPage(AuditFindings(brochure=each, settings_used=each.as_given())))
            for name, each in self._page.findings.vendors.items()
        }


def audit(
    *,
    claim: str | Sequence[str] | None = None,
    fp_rate: str | float | None = None,
    spam_count: int | None = None,
    ham_count: int | None = None,
    message_count: int | None = None,
    tp: int | None = None,
    fp: int | None = None,
    fn: int | None = None,
    vendors: PathName | None = None,
    truth: Any = None,
    verdict: Any = None,
    score: Any = None,
    data: Any = None,
    **options: Unpack[Options],
) -> Audit | Audits:
    """Check published figures, taken as printed: give them as text, such as "sensitivity=94.0%".

    `vendors` is a table of several vendors' figures. With your own results, as for `evaluate`,
    the audit also says whether they support each claim.

    >>> audit = ff.audit(claim="sensitivity=94%", fp_rate="0.3%", prevalence="90%")
    >>> audit.consistent, list(audit.readings)
    (True, ['fpr', 'fdr', 'fp_share'])
    >>> audit.readings["fp_share"].rates["fpr"]  # if it is 0.3% of all mail
    (0.025, 0.035)
    """
    inputs = {"truth": truth, "verdict": verdict, "score": score, "data": data}
    sizes = {"spam_count": spam_count, "ham_count": ham_count, "message_count": message_count}
    counts = {"tp": tp, "fp": fp, "fn": fn}
    figures = {"claim": claim, "fp_rate": fp_rate, "vendors": vendors}
    settings = validate_options(AUDIT, options, **inputs, **sizes, **counts, **figures)
    page = emit_warnings(make_audit_page(testing.audit(settings), settings.all))
    return Audit(page) if isinstance(page, AuditPage) else Audits(page)
