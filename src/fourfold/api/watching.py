"""Has it gone bad?"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.watch import watching
from fourfold.analyses.watch.alarms import Alarm
from fourfold.analyses.watch.watching import WatchFindings
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import WATCH
from fourfold.options.parsers import PathName
from fourfold.render.pages.page import Page
from fourfold.render.pages.watch import WatchPage


class Watch(Result[WatchFindings]):
    """The state of a history. It can also be saved as .prom, for Prometheus."""

    @property
    def messages(self) -> int:
        """How many the history holds."""
        return self._findings.messages

    @property
    def added(self) -> int:
        """How many of those this call added."""
        return self._findings.added

    @property
    def alarms(self) -> Sequence[Alarm]:
        """Those that are raised, the earliest first."""
        return self._findings.alarms

    def _make_page(self) -> Page[Findings]:
        return WatchPage(self._findings, self._show_details)


@check_keywords
def watch(
    data: Any = None,
    *,
    history: PathName,
    # "python -m manual" writes the rest from the options' declarations.
    accept: bool = False,
    ham: PathName | Sequence[PathName] | None = None,
    spam: PathName | Sequence[PathName] | None = None,
    mailboxes: PathName | Sequence[PathName] | None = None,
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
    mistakes: int | str = 0,
    all: bool = False,
) -> Watch:
    """Add mail to a history, and detect drift by comparing daily rates with a baseline.

    A table needs an `id` and a `date`.

    Parameters
    ----------
    data : path, data frame or list of them
        Tables, logs or mail to read the rows from.
    history : path
        The SQLite file that keeps the mail seen so far. It is made if it does not exist.

    Other Parameters
    ----------------
    accept
        Make the current rates the baseline, and clear the alarms.
    ham : PATH
        Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER. A list gives
        several.
    spam : PATH
        Mail that a person confirmed as spam. A list gives several.
    mailboxes : ROOT
        A server's mail root, or an account as imaps://USER@HOST. A log is joined to it. A list
        gives several.
    since : DATE
        Only mail of this day or later.
    until : DATE
        Watch as on this day, and add no later mail. The default is now.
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
    mistakes : N
        List up to N messages that each alarm touched, the likeliest errors first.
    all
        Print the full report, and not only one screen.

    Returns
    -------
    Watch
        The alarms, and the state of the history.

    Examples
    --------
    >>> day = {"id": [1, 2], "date": ["2026-03-02"] * 2, "verdict": ["spam", "ham"]}
    >>> ff.watch(day, history="mail.db").added
    2
    >>> again = ff.watch(day, history="mail.db")
    >>> again.added, again.messages, again.alarms
    (0, 2, [])
    """
    settings = validate_options(WATCH, collect_options(locals()))
    result = Watch(watching.watch(settings), settings.all)
    emit_warnings(result.notes)
    return result
