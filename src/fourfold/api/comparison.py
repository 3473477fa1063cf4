"""Is this filter really better than that one?"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses.compare import comparison
from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.findings import CompareFindings, Pair, Place, Recommendation
from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.requirements import (
    Check,
    allows_unscanned,
    check_requirements,
    find_gate,
    list_gates,
    parse_requirement,
)
from fourfold.api.evaluation import MultiFilterResult
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError, format_option
from fourfold.options.commands import COMPARE
from fourfold.options.parsers import PathName
from fourfold.render.pages.compare import ComparePage
from fourfold.render.pages.page import Page


class Comparison(MultiFilterResult[CompareFindings]):
    """Several filters on the same messages: each one's result, the paired tests and a ranking."""

    @property
    def pairs(self) -> Sequence[Pair]:
        """The paired tests of each two filters, or of each against the `baseline`."""
        return self._findings.pairs

    @property
    def ranking(self) -> Sequence[Place]:
        """The filters, the best first."""
        return self._findings.ranking

    @property
    def recommendation(self) -> Recommendation:
        """Which filter to take, and on what basis."""
        return self._findings.recommendation

    @property
    def combined(self) -> Combined | None:
        """What `combine` changes, against the baseline or else the first filter."""
        return self._findings.combined

    def _check_requirements(self, texts: Sequence[str]) -> list[Check]:
        findings = self._findings
        required = [parse_requirement(text) for text in texts if not find_gate(text)]
        if len(required) == len(texts):
            return check_requirements(self._results, required)
        checks = []
        for name in list_gates(texts):
            gate = findings.gate(name, allow_unscanned=allows_unscanned(required))
            if not gate:
                remedy = (
                    f"Give compare a {format_option('baseline')}, and verdicts or a "
                    f"{format_option('margin')}."
                )
                raise InputError(f"{name} has nothing to go by", remedy)
            checks += gate
        tried = (result for result in self._results if result.name != findings.baseline)
        return [*checks, *check_requirements(tried, required)]

    def _make_page(self) -> Page[Findings]:
        return ComparePage(self._findings, self._show_details)


@check_keywords
def compare(
    truth: Any = None,
    verdict: Any = None,
    *,
    score: Any = None,
    data: Any = None,
    # "python -m manual" writes the rest from the options' declarations.
    require: str | Sequence[str] | None = None,
    rank_by: str | None = None,
    baseline: str | None = None,
    combine: str | None = None,
    cost: float | str | None = None,
    margin: str | Sequence[str] | None = None,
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
) -> Comparison:
    """Compare two or more classifiers on the same rows, with paired significance tests.

    Parameters
    ----------
    truth : array-like or str
        The ground-truth label of each row or, with `data`, the name of their column.
    verdict, score : mapping or str
        Each classifier's predicted labels or scores, by its name. With `data`, column names.
    data : path, data frame, or a list or mapping of them
        One wide table, or a table for each classifier. Those are joined on their `id` column.

    Other Parameters
    ----------------
    require : KEY<=X
        Record whether this holds: no-regression (not shown to be worse), not-worse (shown to be no
        worse), or as in fpr<=1%. A list gives several.
    rank_by : KEY
        Rank by this measure.
    baseline : NAME
        Test against this filter only.
    combine : HOW
        Add an ensemble that flags a message if any, or all, of the filters do.
    cost : N
        How many false negatives one false positive costs; 50 for spam, otherwise 1.
    margin : KEY=X
        How much worse a gate allows; for not-worse, fpr=0.1% and sensitivity=1%. A list gives
        several.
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
    relabel : FROM=TO
        Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no
        label. A list gives several.
    positive : LABEL
        The positive class.
    labels : A,B,...
        Every class, in order.
    threshold : X
        Flag scores of X and above; NAME=X is for one filter. A list gives several.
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
    Comparison
        Each classifier's result, the tests, a ranking and a recommendation.

    Examples
    --------
    >>> truth = ["spam"] * 100 + ["ham"] * 100
    >>> old = ["spam"] * 80 + ["ham"] * 120
    >>> comparison = ff.compare(truth, {"new": truth, "old": old})
    >>> comparison.ranking[0].filter
    'new'
    >>> test = comparison.pairs[0].tests["sensitivity"]
    >>> test.difference, test.p_adjusted < 0.001
    (0.2, True)
    """
    settings = validate_options(COMPARE, collect_options(locals()))
    result = Comparison(comparison.compare(settings), settings.all)
    emit_warnings(result.notes)
    return result
