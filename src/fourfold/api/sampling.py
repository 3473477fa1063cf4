"""Which messages of a live filter's mail are worth reading?"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, cast

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.measuring.outcomes import Suspect
from fourfold.analyses.sample import drawing
from fourfold.analyses.sample.drawing import SampleFindings
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import SAMPLE
from fourfold.options.parsers import PathName
from fourfold.render.pages.page import Page
from fourfold.render.pages.sample import SamplePage


class Sample(Result[SampleFindings]):
    """What was drawn, and how tight an answer it can give."""

    @property
    def size(self) -> int:
        """The number of messages on the sheet."""
        return self._findings.size

    @property
    def messages(self) -> int:
        """The number of messages that they were drawn from."""
        return self._findings.messages

    @property
    def suspects(self) -> Sequence[Suspect]:
        """With `suspects=True`, the senders and campaigns that were probably misjudged."""
        return getattr(self._findings, "suspects", [])

    def _make_page(self) -> Page[Findings]:
        if self.suspects:
            from fourfold.render.pages.suspects import SuspectsPage

            return SuspectsPage(cast(Any, self._findings), self._show_details)
        return SamplePage(self._findings, self._show_details)


@check_keywords
def sample(
    data: Any = None,
    *,
    size: int | None = None,
    output: PathName,
    # "python -m manual" writes the rest from the options' declarations.
    suspects: bool = False,
    focus: str | None = None,
    seed: int | str = 0,
    mailboxes: PathName | Sequence[PathName] | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    headers: str | Sequence[str] | None = None,
    pattern: str | None = None,
    id: Any = None,
    verdict: Any = None,
    score: Any = None,
    strata: Any = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    relabel: Mapping[Any, Any] | str | Sequence[str] | None = None,
    positive: Any = None,
    labels: str | Sequence[object] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    lower_is_spam: bool = False,
    level: float | str = 0.95,
) -> Sample:
    """Write a review sheet (.csv or .xlsx) of `size` messages from a log, a table or a frame.

    `focus` is "lost" or "missed", and `strata` names a column that hints at the truth.
    Once its `truth` column is filled in, `evaluate(data=sheet)` estimates for the whole stream.

    Parameters
    ----------
    data : path, data frame or list of them
        Tables, logs or mail to read the rows from.
    size : int
        The sample size: how many messages you will label.
    output : path
        The .csv or .xlsx sheet to write.

    Other Parameters
    ----------------
    suspects
        List the likeliest mistakes, 20 by default, in place of a random sample.
    focus : ERROR
        lost or missed: look for that error, or put the labels where they narrow its rate most.
    seed : N
        The random seed of the sample.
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
    id
        The key that joins files, or A=B if they name it differently; empty to pair by line. A list
        gives several.
    verdict
        A column of predicted labels; empty for none. A list gives several.
    score
        A column of scores. A list gives several.
    strata
        A column that hints at the truth, such as a second filter's verdict. A list gives several.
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
    level : P
        The confidence level; 0.95 by default.

    Returns
    -------
    Sample
        What was drawn, and how precise an answer it can give.

    Examples
    --------
    >>> mail = {"id": range(1000), "verdict": ["spam", "ham"] * 500}
    >>> drawn = ff.sample(mail, size=100, output="sheet.csv")
    >>> drawn.size, drawn.messages
    (100, 1000)
    """
    settings = validate_options(SAMPLE, collect_options(locals()))
    if settings.suspects:
        from fourfold.analyses.sample.suspects import sample_suspects

        result = Sample(cast(Any, sample_suspects(settings)))
    else:
        result = Sample(drawing.sample(settings))
    emit_warnings(result.notes)
    return result
