"""How would these filters do on my mail?"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

from fourfold.analyses import run as question
from fourfold.analyses.inputs import validate_options
from fourfold.api.evaluation import Report
from fourfold.api.result import emit_warnings
from fourfold.options.commands import RUN
from fourfold.options.parsers import PathName
from fourfold.render.pages.report import ReportPage

_Paths = PathName | Sequence[PathName] | None


def run(
    *,
    filter: str | Sequence[str] | Mapping[str, str | Callable[[bytes], Any]],
    ham: _Paths = None,
    spam: _Paths = None,
    mailboxes: _Paths = None,
    output: PathName | None = None,
    train: float | str | None = None,
    online: bool = False,
    jobs: int | None = None,
    timeout: float = 60,
    since: date | str | None = None,
    until: date | str | None = None,
    date_order: str | None = None,
    all: bool = False,
) -> Report:
    """Send mail through each filter, write the results table, and report on it.

    A filter is "NAME=KIND:TARGET". In a mapping by name it is "KIND:TARGET", or a callable from a
    message's bytes to a score, a verdict or a tuple of both; one with a `train(message, truth)`
    method learns, as a copy. With an `output`, an interrupted run carries on when repeated.

    >>> from pathlib import Path
    >>> for name, text in [("good.eml", "Lunch?"), ("bad.eml", "FREE MONEY")]:
    ...     _ = Path(name).write_text(f"From: a@example.org\\nSubject: {text}\\n")
    >>> shouts = lambda message: b"MONEY" in message
    >>> ff.run(ham="good.eml", spam="bad.eml", filter={"mine": shouts}).filters["mine"].counts
    Counts(tp=1, fp=0, fn=0, tn=1)
    """
    how = {"train": train, "online": online, "jobs": jobs, "timeout": timeout}
    period = {"since": since, "until": until, "date_order": date_order}
    mail = {"ham": ham, "spam": spam, "mailboxes": mailboxes}
    settings = validate_options(RUN, period, filter=filter, output=output, all=all, **mail, **how)
    return Report(emit_warnings(ReportPage(question.run(settings), settings.all)))
