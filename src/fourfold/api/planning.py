"""How much mail must I label?"""

from collections.abc import Sequence
from dataclasses import dataclass

from fourfold.analyses import plan as analysis
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.plan import PlanFindings
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import Result, emit_warnings
from fourfold.options.commands import PLAN
from fourfold.render.pages.plan import PlanPage


@dataclass(frozen=True, repr=False)
class Plan(Result[PlanFindings]):
    """How many messages of each kind to label; None where no goal asks for that kind."""

    ham_needed: int | None
    spam_needed: int | None
    flagged_needed: int | None
    messages_needed: int | None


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
    findings = analysis.plan(settings)
    page = PlanPage(findings)
    emit_warnings(page)
    return Plan(page, *map(findings.needed, analysis.KINDS))
