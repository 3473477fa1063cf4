"""Which threshold keeps false positives within my budget?"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.tune import tuning as question
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.rescoring import Rescoring
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.api.plotting import Plottable
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError
from fourfold.options.commands import TUNE
from fourfold.options.settings import Options
from fourfold.render.pages.tune import TunePage


class Tuning(Plottable[TuneFindings]):
    """The thresholds that were chosen. Its charts show each filter at its first one."""

    @property
    def filters(self) -> Mapping[str, Sequence[Choice]]:
        """For each filter, a choice for each goal."""
        return self._page.findings.filters

    @property
    def rescoring(self) -> Mapping[str, Rescoring]:
        """With `rules`, for each filter the `changes` of score and their `threshold`."""
        return self._page.findings.rescoring

    @property
    def threshold(self) -> float | None:
        """The threshold, where there is one filter and one goal. It goes with any `rescoring`."""
        choices = [each for name in self.filters for each in self._page.findings.advised(name)]
        if len(choices) > 1:
            raise InputError(f"there are {len(choices)} thresholds", "Look them up in .filters.")
        return choices[0].threshold


def tune(
    truth: Any = None,
    score: Any = None,
    *,
    verdict: Any = None,
    data: Any = None,
    budget: str | Sequence[str] | None = None,
    cost: float | str | None = None,
    maximize: str | None = None,
    rules: bool = False,
    most_rules: int | None = None,
    **options: Unpack[Options],
) -> Tuning:
    """Choose thresholds: within each `budget`, such as "fpr=0.1%", with a guarantee.

    Without a budget, choose the one that does best on the measure to `maximize`, or the one of
    least `cost`, where a false positive costs so many misses: by default 50 for spam, and 1 for
    other labels. Beside verdicts, that is today's threshold unless another is shown to cost less.
    With `rules` and a budget, also change the scores of a few rules, if that stops more spam.

    >>> truth, score = ["ham"] * 300 + ["spam"] * 50, [1, 2, 4] * 100 + [3, 9] * 25
    >>> tuning = ff.tune(truth, score, budget="fpr=1%")
    >>> tuning.threshold
    5.0
    """
    inputs = {"truth": truth, "verdict": verdict, "score": score, "data": data}
    goals = {"budget": budget, "cost": cost, "maximize": maximize}
    settings = validate_options(
        TUNE, options, **inputs, **goals, rules=rules, most_rules=most_rules
    )
    return Tuning(emit_warnings(TunePage(question.tune(settings), settings.all)))
