"""What did my change do?"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fourfold.analyses.diff import changes
from fourfold.analyses.diff.changes import Changed, DiffFindings
from fourfold.analyses.inputs import validate_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import DIFF
from fourfold.options.settings import Options
from fourfold.render.pages.diff import DiffPage


class Diff(Result[DiffFindings]):
    """What a change did. Saved as .csv or .xlsx, it is a sheet of those messages, to review."""

    @property
    def changes(self) -> Mapping[str, int]:
        """How many messages changed in each way, such as "newly_lost"."""
        return self._page.findings.changes

    @property
    def messages(self) -> Sequence[Changed]:
        """Those that changed, newly lost mail first."""
        return self._page.findings.messages


def diff(
    old: Any,
    new: Any,
    *,
    truth: str | None = None,
    verdict: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Diff:
    """List the messages whose verdict differs between two files or frames, joined on `id`.

    `truth`, `verdict` and `score` name columns. Two names are the old one's and the new one's.

    >>> old = {"id": [1, 2], "truth": ["ham", "spam"], "verdict": ["ham", "spam"]}
    >>> new = {"id": [2, 1], "verdict": ["spam", "spam"]}
    >>> [(each.id, each.change) for each in ff.diff(old, new).messages]
    [('1', 'newly_lost')]
    """
    settings = validate_options(
        DIFF, options, data=[old, new], truth=truth, verdict=verdict, score=score
    )
    return Diff(emit_warnings(DiffPage(changes.diff(settings), settings.all)))
