"""What did my change do?"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses.diff import changes
from fourfold.analyses.diff.changes import Changed, DiffFindings
from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import DIFF
from fourfold.options.parsers import PathName
from fourfold.render.pages.diff import DiffPage
from fourfold.render.pages.page import Page


class Diff(Result[DiffFindings]):
    """What a change did. Saved as .csv or .xlsx, it is a sheet of those messages, to review."""

    @property
    def changes(self) -> Mapping[str, int]:
        """How many messages changed in each way, such as "newly_lost"."""
        return self._findings.changes

    @property
    def messages(self) -> Sequence[Changed]:
        """Those that changed, newly lost mail first."""
        return self._findings.messages

    def _make_page(self) -> Page[Findings]:
        return DiffPage(self._findings, self._show_details)


@check_keywords
def diff(
    old: Any,
    new: Any,
    *,
    # "python -m manual" writes the rest from the options' declarations.
    ham: PathName | Sequence[PathName] | None = None,
    spam: PathName | Sequence[PathName] | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    headers: str | Sequence[str] | None = None,
    pattern: str | None = None,
    truth: Any = None,
    truth_from: Any = None,
    id: Any = None,
    verdict: Any = None,
    score: Any = None,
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
    all: bool = False,
) -> Diff:
    """List the messages whose verdict differs between two files or frames, joined on `id`.

    `truth`, `verdict` and `score` name columns. Two names are the old one's and the new one's.

    Parameters
    ----------
    old, new : path or data frame
        The results before and after the change.

    Other Parameters
    ----------------
    ham : PATH
        Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER. A list gives
        several.
    spam : PATH
        Mail that a person confirmed as spam. A list gives several.
    since : DATE
        Only mail of this day or later.
    until : DATE
        Only mail of this day or earlier.
    headers : PRODUCT
        The product whose headers count, or the name of a header field. A list gives several.
    pattern : REGEX
        How to read a custom header field: a pattern with groups named verdict and score.
    truth
        The column of ground-truth labels, or one for each annotator. A list gives several.
    truth_from : FILE
        The ground truth: a review sheet, or a table that is joined on a key or paired by line.
    id
        The key that joins files, or A=B if they name it differently; empty to pair by line. A list
        gives several.
    verdict
        A column of predicted labels; empty for none. A list gives several.
    score
        A column of scores. A list gives several.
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
        Flag scores of X and above.
    lower_is_spam
        Lower scores mean the positive class.
    unsure_as : AS
        Count unsure verdicts as ham (the default) or spam, or drop them.
    unscanned_as : AS
        Count unscanned mail as ham (the default) or spam, or drop it.
    all
        Print the full report, and not only one screen.

    Returns
    -------
    Diff
        The messages that changed, by kind of change.

    Examples
    --------
    >>> old = {"id": [1, 2], "truth": ["ham", "spam"], "verdict": ["ham", "spam"]}
    >>> new = {"id": [2, 1], "verdict": ["spam", "spam"]}
    >>> [(each.id, each.change) for each in ff.diff(old, new).messages]
    [('1', 'newly_lost')]
    """
    settings = validate_options(DIFF, collect_options(locals()), data=[old, new])
    result = Diff(changes.diff(settings), settings.all)
    emit_warnings(result.notes)
    return result
