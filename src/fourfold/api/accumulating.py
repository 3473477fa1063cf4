"""One result from many batches."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from fourfold.analyses.inputs import make_read_plan, open_input, roles_to_read, validate_options
from fourfold.analyses.measuring.reading import refuse_several
from fourfold.analyses.report import measure_tally
from fourfold.api.evaluation import Evaluation
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError, format_option
from fourfold.options.commands import REPORT
from fourfold.options.settings import Options
from fourfold.render.pages.report import ReportPage
from fourfold.tally.tally import Tally

_PER_ROW = ("count", "weight", "strata", "cluster", "campaign", "by", "confidence")


class Accumulator:
    """Gathers batches, and keeps only their tallies. The options are those of `evaluate`.

    >>> running = ff.Accumulator(threshold=0.5)
    >>> running.update([0, 0], score=[0.1, 0.6])
    >>> running.update([1, 1], score=[0.9, 0.8])
    >>> running.result().counts
    Counts(tp=2, fp=1, fn=0, tn=1)
    """

    def __init__(self, *, name: str | None = None, **options: Unpack[Options]) -> None:
        for option in (option for option in _PER_ROW if options.get(option) is not None):
            raise InputError(
                "this differs from row to row", "Give it to update().", format_option(option)
            )
        self._name, self._settings, self._options = name, validate_options(REPORT, options), options
        self._tally: Tally | None = None

    def update(
        self,
        truth: Any,
        verdict: Any = None,
        *,
        score: Any = None,
        count: Any = None,
        weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
        by: Any = None,
    ) -> None:
        """Add one batch, which may be empty or hold a single class."""
        shape = getattr(truth, "shape", None) or ()
        if tuple(shape[:1]) == (0,) or (isinstance(truth, list | tuple) and not truth):
            return
        drawn = {"count": count, "weight": weight, "strata": strata, "cluster": cluster, "by": by}
        settings = validate_options(
            REPORT, {**self._options, **drawn}, truth=truth, verdict=verdict, score=score
        )
        source = open_input(make_read_plan(settings), settings, is_batch=True)
        refuse_several(source, "Give each its own Accumulator.")
        [rows] = source.rows(roles_to_read(source, settings)).values()
        if settings.largest_weight and rows.weight is None:
            rows = replace(rows, weight=np.ones(len(rows)))
        tally = Tally.of(rows)
        if self._tally and tally.parts != (earlier := self._tally.parts):
            cause = (
                f"this batch has {' and '.join(tally.parts)}, and those before it "
                f"{' and '.join(earlier)}"
            )
            raise InputError(cause, "Give every batch the same.")
        self._tally = self._tally + tally if self._tally else tally

    def result(self) -> Evaluation:
        """What `evaluate` would give for all the rows so far. More may follow."""
        if not self._tally:
            raise InputError("there are no rows yet", "Give some to update().")
        found = measure_tally(self._tally, self._settings).named(self._name)
        return Evaluation(emit_warnings(ReportPage(found, self._settings.all)))
