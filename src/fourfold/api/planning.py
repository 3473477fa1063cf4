"""How much mail must I label?"""

from collections.abc import Sequence

from fourfold.analyses import plan as analysis
from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.plan import PlanFindings
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import PLAN
from fourfold.render.pages.page import Page
from fourfold.render.pages.plan import PlanPage


class Plan(Result[PlanFindings]):
    """How many messages of each kind to label; None where no goal asks for that kind."""

    @property
    def ham_needed(self) -> int | None:
        """The number of good messages to label."""
        return self._findings.needed("ham")

    @property
    def spam_needed(self) -> int | None:
        """The number of spam messages to label."""
        return self._findings.needed("spam")

    @property
    def flagged_needed(self) -> int | None:
        """The number of flagged messages to label."""
        return self._findings.needed("flagged")

    @property
    def messages_needed(self) -> int | None:
        """The number of messages of any kind to label."""
        return self._findings.needed("messages")

    def _make_page(self) -> Page[Findings]:
        return PlanPage(self._findings, self._show_details)


@check_keywords
def plan(
    *,
    # "python -m manual" writes the rest from the options' declarations.
    budget: str | Sequence[str] | None = None,
    margin: str | Sequence[str] | None = None,
    expect: float | str | Sequence[str] | None = None,
    power: float | str = 0.8,
    level: float | str = 0.95,
) -> Plan:
    """Compute the sample size that certifies a `budget`, or that reaches a `margin` of error.

    Other Parameters
    ----------------
    budget : KEY=X
        A limit on fpr, fdr or fp_share, or a floor on sensitivity. A list gives several.
    margin : KEY=X
        A margin of error, such as sensitivity=1%. A list gives several.
    expect : KEY=X
        The true rate that you expect. A list gives several.
    power : P
        The statistical power at the expected rate; 0.8 by default.
    level : P
        The confidence level; 0.95 by default.

    Returns
    -------
    Plan
        How many messages of each kind to label.

    Examples
    --------
    >>> ff.plan(budget="fpr=0.1%").ham_needed
    2995
    """
    settings = validate_options(PLAN, collect_options(locals()))
    result = Plan(analysis.plan(settings))
    emit_warnings(result.notes)
    return result
