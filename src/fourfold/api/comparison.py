"""Is this filter really better than that one?"""

from collections.abc import Sequence
from typing import Any, Unpack

from fourfold.analyses.compare import comparison
from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.comparison import CompareFindings, Pair, Place
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.requirements import (
    NOT_WORSE,
    Check,
    allows_unscanned,
    check_requirements,
    is_not_worse,
    parse_requirement,
)
from fourfold.api.evaluation import MultiFilterResult
from fourfold.api.result import emit_warnings
from fourfold.errors import InputError, format_option
from fourfold.options.commands import COMPARE
from fourfold.options.settings import Options
from fourfold.render.pages.compare import ComparePage


class Comparison(MultiFilterResult[CompareFindings]):
    """Several filters on the same messages: each one's result, the paired tests and a ranking."""

    @property
    def pairs(self) -> Sequence[Pair]:
        """The paired tests of each two filters, or of each against the `baseline`."""
        return self._page.findings.pairs

    @property
    def ranking(self) -> Sequence[Place]:
        """The filters, the best first."""
        return self._page.findings.ranking

    @property
    def combined(self) -> Combined | None:
        """What `combine` changes, against the baseline or else the first filter."""
        return self._page.findings.combined

    def _checks(self, texts: Sequence[str]) -> list[Check]:
        findings = self._page.findings
        required = [parse_requirement(text) for text in texts if not is_not_worse(text)]
        if len(required) == len(texts):
            return check_requirements(self._results, required)
        if not (gate := findings.gate(allow_unscanned=allows_unscanned(required))):
            remedy = (
                f"Give compare a {format_option('baseline')}, and verdicts or a "
                f"{format_option('margin')}."
            )
            raise InputError(f"{NOT_WORSE} has nothing to go by", remedy)
        tried = (result for result in self._results if result.name != findings.baseline)
        return [*gate, *check_requirements(tried, required)]


def compare(
    truth: Any = None,
    verdict: Any = None,
    *,
    score: Any = None,
    data: Any = None,
    baseline: str | None = None,
    rank_by: str | None = None,
    cost: float | str | None = None,
    require: str | Sequence[str] | None = None,
    margin: str | Sequence[str] | None = None,
    combine: str | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Test two or more filters against each other, on the same messages.

    `verdict` and `score` map each filter's name to its values. Or `data` is a wide table, or a
    list or mapping of tables, one for each filter, which are joined on their `id` column.

    >>> truth = ["spam"] * 100 + ["ham"] * 100
    >>> old = ["spam"] * 80 + ["ham"] * 120
    >>> comparison = ff.compare(truth, {"new": truth, "old": old})
    >>> comparison.ranking[0].filter
    'new'
    >>> test = comparison.pairs[0].tests["sensitivity"]
    >>> test.difference, test.p_adjusted < 0.001
    (0.2, True)
    """
    inputs = {"truth": truth, "verdict": verdict, "score": score, "data": data}
    gate = {"baseline": baseline, "require": require, "margin": margin}
    own = {"rank_by": rank_by, "cost": cost, "combine": combine}
    settings = validate_options(COMPARE, options, **inputs, **gate, **own)
    return Comparison(emit_warnings(ComparePage(comparison.compare(settings), settings.all)))
