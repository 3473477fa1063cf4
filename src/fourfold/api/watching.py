"""Has it gone bad?"""

from collections.abc import Sequence
from typing import Any, Unpack

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.watch import watching
from fourfold.analyses.watch.series import Alarm
from fourfold.analyses.watch.watching import WatchFindings
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import WATCH
from fourfold.options.parsers import PathName
from fourfold.options.settings import Options
from fourfold.render.pages.watch import WatchPage


class Watch(Result[WatchFindings]):
    """The state of a history. It can also be saved as .prom, for Prometheus."""

    @property
    def messages(self) -> int:
        """How many the history holds."""
        return self._page.findings.messages

    @property
    def added(self) -> int:
        """How many of those this call added."""
        return self._page.findings.added

    @property
    def alarms(self) -> Sequence[Alarm]:
        """Those that are raised, the earliest first."""
        return self._page.findings.alarms


def watch(
    data: Any = None,
    *,
    history: PathName,
    accept: bool = False,
    truth: str | None = None,
    verdict: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Watch:
    """Add tables, logs or mail to a history, and hold each day's rates against the usual ones.

    A table needs an `id` and a `date`. With `accept`, the present rates become the usual ones.

    >>> day = {"id": [1, 2], "date": ["2026-03-02"] * 2, "verdict": ["spam", "ham"]}
    >>> ff.watch(day, history="mail.db").added
    2
    >>> again = ff.watch(day, history="mail.db")
    >>> again.added, again.messages, again.alarms
    (0, 2, [])
    """
    columns = {"truth": truth, "verdict": verdict, "score": score}
    settings = validate_options(
        WATCH, options, data=data, history=history, accept=accept, **columns
    )
    return Watch(emit_warnings(WatchPage(watching.watch(settings), settings.all)))
