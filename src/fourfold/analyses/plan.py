"""How much mail must I label?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fourfold.analyses.findings import Findings
from fourfold.errors import InputError, format_option
from fourfold.options import capabilities, parsers
from fourfold.options.applying import check_options_apply, repeated_option_error
from fourfold.options.commands import PLAN
from fourfold.options.settings import Settings
from fourfold.stats import guarantees
from fourfold.stats.bounds import Bound
from fourfold.stats.guarantees import Budget

KINDS = ("ham", "spam", "flagged", "messages")


@dataclass(frozen=True)
class Amount:
    """How many messages one goal takes. A margin allows no number of errors."""

    target: Budget
    expected: float | None
    needed: int
    errors_allowed: int | None

    @property
    def goal(self) -> str:
        bound = self.target.bound
        if self.errors_allowed is None:
            return f"To know {bound.measure.key} within {bound.written}"
        return f"To certify {bound}"


@dataclass(frozen=True, kw_only=True)
class PlanFindings(Findings):
    amounts: Sequence[Amount]

    def needed(self, kind: str) -> int | None:
        return max((a.needed for a in self.amounts if a.target.among == kind), default=None)

    def records(self) -> list[dict[str, object]]:
        return [
            {
                "goal": a.goal,
                "among": a.target.among,
                "needed": a.needed,
                "errors_allowed": a.errors_allowed,
            }
            for a in self.amounts
        ]

    def data(self) -> dict[str, Any]:
        return {f"{kind}_needed": self.needed(kind) for kind in KINDS} | {"goals": self.records()}


def _to_certify(budget: Budget, expected: float | None, power: float, level: float) -> Amount:
    if expected is None:
        return Amount(budget, None, guarantees.sample_size_to_certify(budget.rate, level), 0)
    if expected >= budget.rate:
        truly = f"{budget.bound.measure.key} is truly {budget.as_measure(expected) * 100:.10g}%"
        cause = f"no sample can certify {budget.bound} if {truly}"
        raise InputError(
            cause, "Loosen the budget, or improve the filter.", format_option("expect")
        )
    return Amount(
        budget, expected, *guarantees.sample_size_for_power(budget.rate, expected, power, level)
    )


def _to_measure(target: Budget, expected: float | None, level: float) -> Amount:
    margin = parsers.parse_rate(target.bound.written, format_option("margin"))
    size = guarantees.sample_size_for_margin(margin, 0.5 if expected is None else expected, level)
    return Amount(target, expected, size, None)


def _expected_rates(expect: Sequence[str], goals: list[Budget]) -> dict[str, float]:
    rates = {}
    for text in expect:
        if "=" not in text and len(goals) == 1:
            text = f"{goals[0].bound.measure.key}={text}"
        expected = Budget.of(Bound.parse(text, format_option("expect")), format_option("expect"))
        if expected.errors not in (goal.errors for goal in goals):
            cause = f"there is no budget or margin on {expected.bound.measure.key}"
            raise InputError(cause, "Add one, or leave this out.", format_option("expect"))
        rates[expected.errors] = expected.rate
    return rates


def plan(settings: Settings) -> PlanFindings:
    budgets = [Budget.parse(text) for text in settings.budget]
    margins = [
        Budget.of(Bound.parse(text, format_option("margin")), format_option("margin"))
        for text in settings.margin
    ]
    if not (budgets or margins):
        remedy = (
            f"Give a {format_option('budget')} such as fpr=0.1%, or a {format_option('margin')}."
        )
        raise InputError("there is no goal", remedy)
    expected, level = _expected_rates(settings.expect, budgets + margins), settings.level
    amounts = [_to_certify(b, expected.get(b.errors), settings.power, level) for b in budgets]
    amounts += [_to_measure(m, expected.get(m.errors), level) for m in margins]
    if any(amount.needed >= parsers.MOST_MESSAGES for amount in amounts):
        raise InputError("this would take more than 10^15 messages", "Loosen the goal.")
    available = {capabilities.SIZES}
    if any(budget.errors in expected for budget in budgets):
        available.add(capabilities.EXPECTED_RATE)
    check_options_apply(settings, available)
    if len(expected) < len(settings.expect):
        raise repeated_option_error("expect", "for one kind of error")
    return PlanFindings(amounts=amounts, settings_used=settings.record(PLAN))
