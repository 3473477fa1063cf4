"""How much mail must I label?"""

from collections.abc import Sequence
from dataclasses import dataclass

from fourfold.analyses import plan as question
from fourfold.analyses.inputs import validate_options
from fourfold.analyses.plan import PlanFindings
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


def plan(
    *,
    budget: str | Sequence[str] | None = None,
    margin: str | Sequence[str] | None = None,
    expect: float | str | Sequence[str] | None = None,
    power: float | str = 0.8,
    level: float | str = 0.95,
) -> Plan:
    """How much mail certifies a `budget` ("fpr=0.1%"), or reaches a `margin` ("recall=1%").

    `expect` gives the true rate that you expect, and `power` the chance of certifying at it.

    >>> ff.plan(budget="fpr=0.1%").ham_needed
    2995
    """
    goals = {"budget": budget, "margin": margin, "expect": expect}
    found = question.plan(validate_options(PLAN, {}, **goals, power=power, level=level))
    return Plan(emit_warnings(PlanPage(found)), *map(found.needed, question.KINDS))
