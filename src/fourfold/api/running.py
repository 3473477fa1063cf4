"""How would these filters do on my mail?"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses import run as analysis
from fourfold.analyses.inputs import validate_options
from fourfold.api.evaluation import Report
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import emit_warnings
from fourfold.options.commands import RUN
from fourfold.options.parsers import PathName


@check_keywords
def run(
    *,
    filter: str | Sequence[str] | Mapping[str, str | Callable[[bytes], Any]],
    output: PathName | None = None,
    # "python -m manual" writes the rest from the options' declarations.
    train: float | str | None = None,
    online: bool = False,
    jobs: int | str | None = None,
    timeout: float | str = 60.0,
    ham: PathName | Sequence[PathName] | None = None,
    spam: PathName | Sequence[PathName] | None = None,
    mailboxes: PathName | Sequence[PathName] | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    date_order: str | None = None,
    all: bool = False,
) -> Report:
    r"""Send mail through each filter, write the results table, and report on it.

    Parameters
    ----------
    filter : str, list or mapping
        Each is "NAME=KIND:TARGET". In a mapping by name it is "KIND:TARGET", or a callable from a
        message's bytes to a score, a verdict or a tuple of both. One with a method
        `train(message, truth)` learns, as a copy.
    output : path
        The .csv or .parquet file to write. With it, an interrupted run carries on when repeated.

    Other Parameters
    ----------------
    train : P
        Train on this share: the earliest mail.
    online
        Classify, then train, in date order.
    jobs : N
        Messages to scan at once; 4 by default.
    timeout : SECONDS
        The time limit for each message; 60 by default.
    ham : PATH
        Mail that a person confirmed as good: a mailbox, or imaps://USER@HOST/FOLDER. A list gives
        several.
    spam : PATH
        Mail that a person confirmed as spam. A list gives several.
    mailboxes : ROOT
        Every account under a mail root, or an IMAP account, as mail without truths. A list gives
        several.
    since : DATE
        Only mail of this day or later.
    until : DATE
        Only mail of this day or earlier.
    date_order : ORDER
        dmy, mdy or ymd, for dates like 01/02/24.
    all
        Print the full report, and not only one screen.

    Returns
    -------
    Report
        Each filter's result.

    Examples
    --------
    >>> from pathlib import Path
    >>> for name, text in [("good.eml", "Lunch?"), ("bad.eml", "FREE MONEY")]:
    ...     _ = Path(name).write_text(f"From: a@example.org\nSubject: {text}\n")
    >>> shouts = lambda message: b"MONEY" in message
    >>> ff.run(ham="good.eml", spam="bad.eml", filter={"mine": shouts}).filters["mine"].counts
    Counts(tp=1, fp=0, fn=0, tn=1)
    """
    settings = validate_options(RUN, collect_options(locals()))
    result = Report(analysis.run(settings), settings.all)
    emit_warnings(result.notes)
    return result
