"""Which threshold keeps false positives within my budget?"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.tune import tuning as analysis
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.rescoring import Rescoring
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.plotting import Plottable
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError
from fourfold.options.commands import TUNE
from fourfold.options.parsers import PathName
from fourfold.render.pages.page import Page
from fourfold.render.pages.tune import TunePage


class Tuning(Plottable[TuneFindings]):
    """The thresholds that were chosen. Its charts show each filter at its first one."""

    @property
    def filters(self) -> Mapping[str, Sequence[Choice]]:
        """For each filter, a choice for each goal."""
        return self._findings.filters

    @property
    def rescoring(self) -> Mapping[str, Rescoring]:
        """With `rules`, for each filter the `changes` of score and their `threshold`."""
        return self._findings.rescoring

    @property
    def threshold(self) -> float | None:
        """The threshold, where there is one filter and one goal. It goes with any `rescoring`."""
        choices = [each for name in self.filters for each in self._findings.advised(name)]
        if len(choices) > 1:
            raise InputError(f"there are {len(choices)} thresholds", "Look them up in .filters.")
        return choices[0].threshold

    def _make_page(self) -> Page[Findings]:
        return TunePage(self._findings, self._show_details)


@check_keywords
def tune(
    truth: Any = None,
    score: Any = None,
    *,
    verdict: Any = None,
    data: Any = None,
    # "python -m manual" writes the rest from the options' declarations.
    budget: str | Sequence[str] | None = None,
    cost: float | str | None = None,
    maximize: str | None = None,
    rules: bool = False,
    most_rules: int | str | None = None,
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
    count: Any = None,
    weight: Any = None,
    strata: Any = None,
    cluster: Any = None,
    replicate: Any = None,
    fold: Any = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    relabel: Mapping[Any, Any] | str | Sequence[str] | None = None,
    positive: Any = None,
    labels: str | Sequence[object] | None = None,
    lower_is_spam: bool = False,
    unsure_as: str = "ham",
    unscanned_as: str = "ham",
    interval: str = "clopper-pearson",
    level: float | str = 0.95,
    prevalence: float | str | None = None,
    measure: str | Sequence[str] | None = None,
    decimals: int | str | None = None,
    largest_cluster: int | str | None = None,
    largest_weight: float | str | None = None,
    all: bool = False,
) -> Tuning:
    """Choose thresholds: within each `budget`, such as "fpr=0.1%", with a guarantee.

    Without a budget, choose the one that does best on the measure to `maximize`, or the one of
    least `cost`, where a false positive costs so many misses: by default 50 for spam, and 1 for
    other labels. Beside verdicts, that is today's threshold unless another is shown to cost less.
    With `rules` and a budget, also change the scores of a few rules, if that stops more spam.

    Parameters
    ----------
    truth : array-like or str
        The ground-truth label of each row or, with `data`, the name of their column.
    score : array-like or str
        The score of each row, where higher means the positive class, or the name of their column.
    verdict : array-like or str
        Today's predicted labels, against which a new threshold is compared.
    data : path, data frame or list of them
        Tables, logs or mail to read the rows from.

    Other Parameters
    ----------------
    budget : KEY=X
        A limit on fpr, fdr or fp_share, or a floor on sensitivity. A list gives several.
    cost : N
        How many false negatives one false positive costs; 50 for spam, otherwise 1.
    maximize : KEY
        Choose the threshold that maximizes this measure.
    rules
        Also find better scores for a few rules.
    most_rules : N
        How many rules may change; 20 by default.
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
    relabel : FROM=TO
        Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no
        label. A list gives several.
    positive : LABEL
        The positive class.
    labels : A,B,...
        Every class, in order.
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
    measure : KEY
        Another measure to report, and in compare to test. A list gives several.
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
    Tuning
        The threshold for each goal, with its counts and rates.

    Examples
    --------
    >>> truth, score = ["ham"] * 300 + ["spam"] * 50, [1, 2, 4] * 100 + [3, 9] * 25
    >>> tuning = ff.tune(truth, score, budget="fpr=1%")
    >>> tuning.threshold
    5.0
    """
    settings = validate_options(TUNE, collect_options(locals()))
    result = Tuning(analysis.tune(settings), settings.all)
    emit_warnings(result.notes)
    return result
