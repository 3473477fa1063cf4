"""The `plan` command: the sample size needed to certify or estimate an error rate.

Sample sizes come from Clopper-Pearson bounds, and assume independent, unweighted messages.
"""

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
class SampleSize:
    """The sample size for one goal. `errors_allowed` is None if the goal is a margin of error."""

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
    """The sample size for each goal."""

    sizes: Sequence[SampleSize]

    def needed(self, kind: str) -> int | None:
        """Return the largest sample size among the goals on this kind of message, or None."""
        return max((size.needed for size in self.sizes if size.target.among == kind), default=None)

    def records(self) -> list[dict[str, object]]:
        return [
            {
                "goal": size.goal,
                "among": size.target.among,
                "needed": size.needed,
                "errors_allowed": size.errors_allowed,
            }
            for size in self.sizes
        ]

    def to_json_fields(self) -> dict[str, Any]:
        return {f"{kind}_needed": self.needed(kind) for kind in KINDS} | {"goals": self.records()}


def _size_for_budget(
    budget: Budget, expected: float | None, power: float, level: float
) -> SampleSize:
    """Return the sample size at which the one-sided upper bound is within the budget.

    Without an `expected` error rate, the sample is assumed to have no errors. With one, the size
    allows enough errors to certify the budget with probability `power`.
    """
    if expected is None:
        return SampleSize(budget, None, guarantees.sample_size_to_certify(budget.rate, level), 0)
    if expected >= budget.rate:
        assumption = (
            f"{budget.bound.measure.key} is truly {budget.as_measure(expected) * 100:.10g}%"
        )
        cause = f"no sample can certify {budget.bound} if {assumption}"
        raise InputError(
            cause, "Loosen the budget, or improve the filter.", format_option("expect")
        )
    return SampleSize(
        budget, expected, *guarantees.sample_size_for_power(budget.rate, expected, power, level)
    )


def _size_for_margin(target: Budget, expected: float | None, level: float) -> SampleSize:
    """Return the sample size for a margin of error, by default at the worst-case rate of 0.5."""
    margin = parsers.parse_rate(target.bound.written, format_option("margin"))
    size = guarantees.sample_size_for_margin(margin, 0.5 if expected is None else expected, level)
    return SampleSize(target, expected, size, None)


def _parse_expected_rates(expect: Sequence[str], goals: list[Budget]) -> dict[str, float]:
    """Parse the `expect` option into an expected rate for each kind of error."""
    rates = {}
    for text in expect:
        if "=" not in text and len(goals) == 1:
            text = f"{goals[0].bound.measure.key}={text}"
        expected = Budget.from_bound(
            Bound.parse(text, format_option("expect")), format_option("expect")
        )
        if expected.errors not in (goal.errors for goal in goals):
            cause = f"there is no budget or margin on {expected.bound.measure.key}"
            raise InputError(cause, "Add one, or leave this out.", format_option("expect"))
        rates[expected.errors] = expected.rate
    return rates


def plan(settings: Settings) -> PlanFindings:
    """Return the number of messages to label for each budget and margin in the settings."""
    budgets = [Budget.parse(text) for text in settings.budget]
    margins = [
        Budget.from_bound(Bound.parse(text, format_option("margin")), format_option("margin"))
        for text in settings.margin
    ]
    if not (budgets or margins):
        remedy = (
            f"Give a {format_option('budget')} such as fpr=0.1%, or a {format_option('margin')}."
        )
        raise InputError("there is no goal", remedy)
    expected, level = _parse_expected_rates(settings.expect, budgets + margins), settings.level
    sizes = [_size_for_budget(b, expected.get(b.errors), settings.power, level) for b in budgets]
    sizes += [_size_for_margin(m, expected.get(m.errors), level) for m in margins]
    if any(size.needed >= parsers.MOST_MESSAGES for size in sizes):
        raise InputError("this would take more than 10^15 messages", "Loosen the goal.")
    available = {capabilities.SIZES}
    if any(budget.errors in expected for budget in budgets):
        available.add(capabilities.EXPECTED_RATE)
    check_options_apply(settings, available)
    if len(expected) < len(settings.expect):
        raise repeated_option_error("expect", "for one kind of error")
    return PlanFindings(sizes=sizes, settings_used=settings.record(PLAN))
