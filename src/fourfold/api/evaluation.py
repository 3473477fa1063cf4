"""One filter's result, and the functions that give one."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.loaded.base import LoadedFindings
from fourfold.analyses.loaded.reports import LoadedReport, LoadedResult
from fourfold.analyses.measuring import entry
from fourfold.analyses.measuring.agreement import Agreement
from fourfold.analyses.measuring.curves import Curve, compute_curve
from fourfold.analyses.measuring.lookups import ByLabel, OneClass
from fourfold.analyses.measuring.mistakes import Effect, Mistake, Rule
from fourfold.analyses.measuring.outcomes import Filing
from fourfold.analyses.measuring.reading import differ_in_groups, has_enough_domains, merge_results
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.measuring.runs import RunVariation
from fourfold.analyses.report import ReportFindings, measure_one_filter
from fourfold.analyses.requirements import (
    Check,
    check_requirements,
    fail_if_blocked,
    parse_requirement,
)
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.plotting import Plottable
from fourfold.api.result import as_array, emit_warnings, flatten_metrics
from fourfold.errors import FourfoldWarning, InputError, Note, format_option
from fourfold.options.commands import REPORT
from fourfold.options.parsers import PathName, as_list
from fourfold.options.settings import Settings
from fourfold.render.data import to_jsonable
from fourfold.render.pages.page import Page
from fourfold.render.pages.report import make_report_page
from fourfold.render.parts.requirements import describe_failure
from fourfold.sources.source import Provenance
from fourfold.stats.estimate import Estimate
from fourfold.tally.tally import Counts

if TYPE_CHECKING:
    import numpy as np
    import polars as pl


_Reported = TypeVar("_Reported", bound=ReportFindings)


def make_evaluation(
    result: ClassifierResult, provenance: Provenance, show_details: bool = False
) -> "Evaluation":
    """Return one filter or one group of a larger result as a result of its own."""
    if isinstance(result, LoadedResult):
        filters = {result.name: result}
        return Evaluation(LoadedReport(filters=filters, provenance=provenance, saved=result.entry))
    return Evaluation(ReportFindings.from_results({result.name: result}, provenance), show_details)


class Measurable(Plottable[_Reported]):
    """An evaluation, a report and a comparison can be asserted on."""

    def _make_part(self, result: ClassifierResult) -> "Evaluation":
        return make_evaluation(result, self._findings.provenance, self._show_details)

    def _check_requirements(self, texts: Sequence[str]) -> list[Check]:
        return check_requirements(self._results, list(map(parse_requirement, texts)))

    def require(self, *requirements: str | Sequence[str]) -> None:
        """Raise AssertionError unless the one-sided confidence limit meets each, as "fpr<=1%"."""
        __tracebackhide__ = True  # so that pytest shows the caller's line
        texts = [text for each in requirements for text in as_list(each)]
        if not texts:
            raise InputError("there is no requirement", 'Give one, such as "fpr<=1%".')
        checks = fail_if_blocked(self._check_requirements(texts), self._findings.blocked_by)
        level = self._results[0].settings.level
        failed = [check for check in checks if check.outcome != "met"]
        if not failed:
            return
        lines = [describe_failure(check, level, self._results[0].words) for check in failed]
        filters = self._findings.filters
        undefined = (
            filters[c.filter][c.measure] for c in failed if c.value is None and not c.because
        )
        lines += sorted({f"Here {e.undefined_because}." for e in undefined if e.undefined_because})
        raise AssertionError("\n".join(lines))

    def _make_page(self) -> Page[Findings]:
        return make_report_page(self._findings, self._show_details)


class Evaluation(Measurable[ReportFindings]):
    """One filter's result. Index it with a measure's key, as in `result["fpr"]`.

    Results with the same settings add with `+` or `sum`, as if they had been evaluated together.
    """

    @property
    def _result(self) -> ClassifierResult:
        return self._results[0]

    @property
    def name(self) -> str:
        """The filter's name, which is "filter" if it has none."""
        return self._result.name

    @property
    def filters(self) -> Mapping[str, "Evaluation"]:
        """This result under its name, as a `Report` of one filter would give it."""
        return {self.name: self._make_part(self._result)}

    @property
    def settings(self) -> Settings:
        """The options that it was measured with, each as an attribute."""
        return self._result.settings

    @property
    def counts(self) -> Counts | None:
        """The fourfold table; None without a positive class, or with scores and no threshold."""
        return self._result.known_counts

    @property
    def positive(self) -> str | None:
        """The name of the positive class."""
        return self._result.positive

    @property
    def unsure(self) -> int:
        """How many labelled messages got an unsure verdict."""
        return self._result.resolved.unsure

    @property
    def unscanned(self) -> int:
        """How many labelled messages got no verdict."""
        return self._result.resolved.unscanned

    @property
    def unlabelled(self) -> int:
        """How many rows were left out for want of a truth."""
        return self._result.resolved.unlabelled

    def __getitem__(self, key: str) -> Estimate:
        return self._result[key]

    __iter__ = None  # indexing is by key, so Python must not try 0, 1, 2

    @property
    def measures(self) -> dict[str, Estimate]:
        """Every measure that this data offers, and those asked for, by key."""
        return self._result.measures

    @property
    def classes(self) -> Mapping[str, OneClass]:
        """Each class against the rest, by label."""
        return self._result.by_class

    @property
    def matrix(self) -> dict[tuple[str, str | None], int]:
        """The count of each (truth, verdict) that occurs. None is no verdict for any class."""
        return self._result.matrix

    @cached_property
    def groups(self) -> Mapping[Any, "Evaluation"]:
        """With `by`, the result for each group. Rows with an empty cell are the group "".

        By several columns, the keys are tuples.
        """
        findings, show_details = self._findings, self._show_details
        # Doubts about the whole hold for each part too.
        provenance = findings.provenance + Provenance(notes=findings.data_notes)
        groups = {
            name: make_evaluation(group, provenance, show_details)
            for name, group in self._result.groups.items()
        }
        return ByLabel(groups, as_tuples=True)

    def gap(self, key: str) -> Estimate:
        """Return the difference between the groups' largest and smallest values of a measure.

        Its confidence interval allows for having picked those two groups.
        """
        if not self._result.groups:
            raise InputError("there are no groups", f"Give {format_option('by')}.")
        return self._result.gap(key)

    @property
    def runs(self) -> RunVariation | None:
        """With `replicate` or `fold`, the main measures' `spread` and the verdicts' `flips`."""
        return self._result.runs

    @property
    def agreement(self) -> Agreement | None:
        """With several annotators, their agreement with each other and with the classifier."""
        return self._result.agreement

    @property
    def mistakes(self) -> Mapping[str, Sequence[Mistake]]:
        """With `mistakes`, the most confident "fp" and "fn" or, of many classes, "wrong"."""
        return self._result.mistakes

    @property
    def estimated(self) -> Mapping[str, Estimate]:
        """From a review sheet, the "fp" and "fn" of the whole stream with their intervals."""
        return self._result.estimated

    @property
    def per_volume(self) -> Mapping[str, Estimate]:
        """With `volume`, the "fp" and "fn" to expect in so much mail, with their intervals."""
        return self._result.per_volume

    @property
    def outcomes(self) -> Mapping[str, int]:
        """The messages that were "delivered", "deferred", "junked" and "rejected", if known."""
        return self._result.outcomes

    @property
    def filing(self) -> Filing | None:
        """With `mailboxes`, how much mail users rescued and reported. No measure has a value."""
        return self._result.filing

    @property
    def rules(self) -> Sequence[Rule]:
        """With a column of rules, those that hit a false positive."""
        return self._result.rules

    @property
    def what_if(self) -> Effect | None:
        """With `what_if`, the `changes` of verdict by kind, and each rule's `hits`."""
        return self._result.details.effect

    def roc(self) -> Curve:
        """Return the ROC curve: sensitivity (y) by false-positive rate (x), with thresholds."""
        return compute_curve(self._result, "fpr", "sensitivity")

    def precision_recall(self) -> Curve:
        """Return the precision-recall curve: precision (y) by recall (x), with thresholds."""
        return compute_curve(self._result, "sensitivity", "ppv")

    def det(self) -> Curve:
        """Return the DET curve: false-negative rate (y) by false-positive rate (x)."""
        return compute_curve(self._result, "fpr", "fnr")

    def thresholds(self) -> "pl.DataFrame":
        """Return a Polars frame of the counts and rates with each score as the threshold."""
        from fourfold.analyses.exports import threshold_table

        return threshold_table(self._result)

    def flat(self) -> dict[str, float]:
        """Return each defined measure, and its limits as KEY_low and KEY_high, for a logger.

        A key such as `top_k@2` is written `top_k_at_2`.
        """
        return flatten_metrics(self.measures)

    def matrix_array(self) -> "np.ndarray[Any, Any]":
        """Return the confusion matrix: true classes in rows, predictions in columns."""
        return as_array(self.matrix, self.classes)

    def __add__(self, other: "Evaluation") -> "Evaluation":
        if not isinstance(other, Evaluation):
            return NotImplemented
        provenance = self._findings.provenance + other._findings.provenance
        total = merge_results(self._result, other._result)
        if has_enough_domains(total):
            notes = (note for note in provenance.notes if note.code != "few-domains")
            provenance = replace(provenance, notes=tuple(notes))
        if differ_in_groups(self._result, other._result):
            text = "These results are not broken down alike, so their sum has no groups."
            provenance += Provenance(notes=(Note("groups-dropped", text, level="warning"),))
            warnings.warn(text, FourfoldWarning, stacklevel=2)
        return make_evaluation(total, provenance, self._show_details)

    def __radd__(self, other: int) -> "Evaluation":
        return self if other == 0 else NotImplemented  # so that sum() works

    def to_dict(self) -> dict[str, Any]:
        """Return this filter's entry in the JSON or, of a loaded result, all that was saved."""
        if isinstance(self._findings, LoadedFindings):
            return self._page.as_data()
        return dict(to_jsonable(entry.as_dict(self._result)))


class MultiFilterResult(Measurable[_Reported]):
    """A result that holds an `Evaluation` for each of its filters."""

    @cached_property
    def filters(self) -> Mapping[str, Evaluation]:
        """Each filter's own result, by name."""
        return {result.name: self._make_part(result) for result in self._results}


class Report(MultiFilterResult[ReportFindings]):
    """Any number of filters, measured alike."""


def _evaluate_one(settings: Settings, name: str | None) -> Evaluation:
    findings = measure_one_filter(settings).with_name(name)
    result = Evaluation(findings, settings.all)
    emit_warnings(result.notes)
    return result


@check_keywords
def evaluate(
    truth: Any = None,
    verdict: Any = None,
    *,
    score: Any = None,
    data: Any = None,
    name: str | None = None,
    # "python -m manual" writes the rest from the options' declarations.
    what_if: Mapping[str, float] | str | Sequence[str] | None = None,
    ham: PathName | Sequence[PathName] | None = None,
    spam: PathName | Sequence[PathName] | None = None,
    checked: bool = False,
    mailboxes: PathName | Sequence[PathName] | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    headers: str | Sequence[str] | None = None,
    pattern: str | None = None,
    truth_from: Any = None,
    id: Any = None,
    confidence: Any = None,
    class_scores: str | Sequence[str] | None = None,
    multi_label: str | None = None,
    count: Any = None,
    weight: Any = None,
    strata: Any = None,
    cluster: Any = None,
    replicate: Any = None,
    fold: Any = None,
    by: Any = None,
    bands: int | str | None = None,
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
    volume: int | str | None = None,
    measure: str | Sequence[str] | None = None,
    mistakes: int | str = 0,
    decimals: int | str | None = None,
    largest_cluster: int | str | None = None,
    largest_weight: float | str | None = None,
    all: bool = False,
) -> Evaluation:
    """Evaluate one classifier, from its predicted labels, its scores or both.

    Give the values as lists, arrays or Series. Or give a file or frame as `data`, and name its
    columns where their names are not the usual ones. An option that names a column also takes
    the values themselves.

    Parameters
    ----------
    truth : array-like or str
        The ground-truth label of each row or, with `data`, the name of their column.
    verdict : array-like or str
        The predicted label of each row, or the name of their column.
    score : array-like or str
        The score of each row, where higher means the positive class, or the name of their column.
    data : path, data frame or list of them
        Tables, logs or mail to read the rows from.
    name : str
        The name of the filter in the result.

    Other Parameters
    ----------------
    what_if : RULE=DELTA
        Add DELTA to the score of each message that hit RULE, and judge again. A list gives several.
    ham : PATH
        Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER. A list gives
        several.
    spam : PATH
        Mail that a person confirmed as spam. A list gives several.
    checked
        A person checked these folders, though they only repeat the filter's verdicts.
    mailboxes : ROOT
        A server's mail root, or an account as imaps://USER@HOST. A log is joined to it. A list
        gives several.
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
    multi_label : SEP
        The separator between labels, for multilabel data.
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
    by
        Break the results down by a column, or by day, week or month. A list gives several.
    bands : N
        Group by N bands of a column of numbers; 0 keeps each value. A continuous one gets 5.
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
        Project the results onto this share of the positive class, such as 90%.
    volume : N
        The mail in a period, to turn rates into messages lost and missed.
    measure : KEY
        Another measure to report, and in compare to test. A list gives several.
    mistakes : N
        List N mistakes of each kind, first those whose truth is likeliest to be wrong.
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
    Evaluation
        Every measure that the data allow, each with a confidence interval.

    Examples
    --------
    >>> result = ff.evaluate(["spam", "spam", "ham", "ham"], ["spam", "ham", "ham", "ham"])
    >>> result.counts
    Counts(tp=1, fp=0, fn=1, tn=2)
    >>> f"{result['recall']:.0%}, and at least {result['recall'].low:.1%}"
    '50%, and at least 1.3%'
    """
    settings = validate_options(REPORT, collect_options(locals()))
    return _evaluate_one(settings, name)


@check_keywords
def from_counts(
    *,
    tp: int,
    fp: int,
    fn: int,
    tn: int | None = None,
    name: str | None = None,
    # "python -m manual" writes the rest from the options' declarations.
    interval: str = "clopper-pearson",
    level: float | str = 0.95,
    prevalence: float | str | None = None,
    volume: int | str | None = None,
    measure: str | Sequence[str] | None = None,
    all: bool = False,
) -> Evaluation:
    """Evaluate a classifier from the four counts of its confusion matrix.

    Parameters
    ----------
    tp, fp, fn : int
        The true positives, false positives and false negatives.
    tn : int
        The true negatives. Leave it out if it is unknown.
    name : str
        The name of the filter in the result.

    Other Parameters
    ----------------
    interval : METHOD
        For proportions clopper-pearson (the default), wilson, jeffreys or agresti-coull; for the
        AUC delong.
    level : P
        The confidence level; 0.95 by default.
    prevalence : P
        Project the results onto this share of the positive class, such as 90%.
    volume : N
        The mail in a period, to turn rates into messages lost and missed.
    measure : KEY
        Another measure to report, and in compare to test. A list gives several.
    all
        Print the full report, and not only one screen.

    Returns
    -------
    Evaluation
        Every measure that the counts allow, each with a confidence interval.

    Examples
    --------
    >>> result = ff.from_counts(tp=1022, fp=1, fn=394, tn=3133)
    >>> round(1 / result["fpr"].high)  # it could lose one good message in so many
    563
    """
    settings = validate_options(REPORT, collect_options(locals()))
    return _evaluate_one(settings, name)
