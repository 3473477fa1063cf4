"""What does this vendor's figure mean, and can it be true?"""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from fourfold.analyses.audit import claim_tests
from fourfold.analyses.audit.claim_tests import AuditFindings, VendorFindings
from fourfold.analyses.audit.claims import Reading
from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import AUDIT
from fourfold.options.parsers import PathName
from fourfold.render.pages.audit import AuditPage, VendorsPage
from fourfold.render.pages.page import Page


class Audit(Result[AuditFindings]):
    """One vendor's figures."""

    @property
    def consistent(self) -> bool:
        """Whether any table fits all the figures."""
        return self._findings.vendor_claims.consistent

    @property
    def readings(self) -> Mapping[str, Reading]:
        """An entry for each meaning of its `fp_rate`."""
        return self._findings.vendor_claims.readings

    def _make_page(self) -> Page[Findings]:
        return AuditPage(self._findings, self._show_details)


class Audits(Result[VendorFindings]):
    """Several vendors' figures, made comparable."""

    @cached_property
    def vendors(self) -> Mapping[str, Audit]:
        """Each vendor's own audit, by name."""
        return {name: Audit(self._findings.audit_of(name)) for name in self._findings.vendors}

    def _make_page(self) -> Page[Findings]:
        return VendorsPage(self._findings, self._show_details)


@check_keywords
def audit(
    *,
    truth: Any = None,
    verdict: Any = None,
    score: Any = None,
    data: Any = None,
    # "python -m manual" writes the rest from the options' declarations.
    claim: str | Sequence[str] | None = None,
    fp_rate: float | str | None = None,
    spam_count: int | str | None = None,
    ham_count: int | str | None = None,
    message_count: int | str | None = None,
    vendors: Any = None,
    tp: int | str | None = None,
    fp: int | str | None = None,
    fn: int | str | None = None,
    ham: PathName | Sequence[PathName] | None = None,
    spam: PathName | Sequence[PathName] | None = None,
    checked: bool = False,
    since: date | str | None = None,
    until: date | str | None = None,
    headers: str | Sequence[str] | None = None,
    pattern: str | None = None,
    truth_from: Any = None,
    id: Any = None,
    confidence: Any = None,
    class_scores: str | Sequence[str] | None = None,
    count: Any = None,
    weight: Any = None,
    strata: Any = None,
    cluster: Any = None,
    replicate: Any = None,
    fold: Any = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    matrix: bool = False,
    relabel: Mapping[Any, Any] | str | Sequence[str] | None = None,
    positive: Any = None,
    labels: str | Sequence[object] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    lower_is_spam: bool = False,
    unsure_as: str = "ham",
    unscanned_as: str = "ham",
    interval: str = "clopper-pearson",
    level: float | str = 0.95,
    prevalence: float | str | None = None,
    decimals: int | str | None = None,
    largest_cluster: int | str | None = None,
    largest_weight: float | str | None = None,
    all: bool = False,
) -> Audit | Audits:
    """Check published figures, taken as printed: give them as text, such as "sensitivity=94.0%".

    `vendors` is a table of several vendors' figures. With your own results, as for `evaluate`,
    the audit also says whether they support each claim.

    Parameters
    ----------
    truth, verdict, score, data
        Your own results, as for `evaluate`.

    Other Parameters
    ----------------
    claim : KEY=X
        A figure as printed, such as sensitivity=94%. A list gives several.
    fp_rate : X
        A false-positive rate of unknown definition.
    spam_count : N
        The spam in the vendor's test.
    ham_count : N
        The good mail in the vendor's test.
    message_count : N
        All the mail in the vendor's test.
    vendors : FILE
        A table of several vendors' figures.
    tp : N
        True positives: spam that was stopped.
    fp : N
        False positives: good mail that was lost.
    fn : N
        False negatives: spam that was missed.
    ham : PATH
        Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER. A list gives
        several.
    spam : PATH
        Mail that a person confirmed as spam. A list gives several.
    checked
        A person checked these folders, though they only repeat the filter's verdicts.
    since : DATE
        Only mail of this day or later.
    until : DATE
        Only mail of this day or earlier.
    headers : PRODUCT
        The product whose headers count, or the name of a header field. A list gives several.
    pattern : REGEX
        How to read a custom header field: a pattern with groups named verdict and score.
    truth_from : FILE
        The ground truth: a review sheet, or a table that is joined on a key or paired by line.
    id
        The key that joins files, or A=B if they name it differently; empty to pair by line. A list
        gives several.
    confidence
        The probability of each predicted label. This is not the confidence level. A list gives
        several.
    class_scores : PREFIX
        The prefix of the columns that hold one score for each class. A list gives several.
    count
        The column that counts identical rows.
    weight
        The column of sampling weights: how many messages a row stands for.
    strata
        A column of strata, each of which was sampled by itself. Without weights, the rows that have
        no truth give the strata's sizes. A list gives several.
    cluster
        What errors come together in: a column, or domain, sender, subject or day. Mail is clustered
        by domain unless this is empty.
    replicate
        The column of each row's seed or trial, or file if each file is one.
    fold
        The column of each row's fold in a cross-validation.
    date_order : ORDER
        dmy, mdy or ymd, for dates like 01/02/24.
    sheet : NAME
        The workbook's sheet, if not the first.
    encoding : NAME
        The text's encoding, if not UTF-8.
    matrix
        The file is a confusion matrix; `truth` says rows or columns.
    relabel : FROM=TO
        Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no
        label. A list gives several.
    positive : LABEL
        The positive class.
    labels : A,B,...
        Every class, in order.
    threshold : X
        Flag scores of X and above.
    lower_is_spam
        Lower scores mean the positive class.
    unsure_as : AS
        Count unsure verdicts as ham (the default) or spam, or drop them.
    unscanned_as : AS
        Count unscanned mail as ham (the default) or spam, or drop it.
    interval : METHOD
        For proportions clopper-pearson (the default), wilson, jeffreys or agresti-coull; for the
        AUC delong.
    level : P
        The confidence level; 0.95 by default.
    prevalence : P
        The share of spam in the vendor's test.
    decimals : N
        Round scores toward the negative class, to save memory on very large data.
    largest_cluster : N
        Allow for an unseen cluster of N messages that is wholly wrong.
    largest_weight : W
        The largest weight that any message could have had.
    all
        Print the full report, and not only one screen.

    Returns
    -------
    Audit or Audits
        What the figures can mean, for one vendor or, with `vendors`, for each.

    Examples
    --------
    >>> audit = ff.audit(claim="sensitivity=94%", fp_rate="0.3%", prevalence="90%")
    >>> audit.consistent, list(audit.readings)
    (True, ['fpr', 'fdr', 'fp_share'])
    >>> audit.readings["fp_share"].rates["fpr"]  # if it is 0.3% of all mail
    (0.025, 0.035)
    """
    settings = validate_options(AUDIT, collect_options(locals()))
    findings = claim_tests.audit(settings)
    result: Audit | Audits
    if isinstance(findings, AuditFindings):
        result = Audit(findings, settings.all)
    else:
        result = Audits(findings, settings.all)
    emit_warnings(result.notes)
    return result
