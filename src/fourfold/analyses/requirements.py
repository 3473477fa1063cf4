"""Parse requirements such as "fpr<1%", and check results against them."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fourfold.analyses.measuring.missing import describe_missing, make_worst_case
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, Note, format_option, quote
from fourfold.options import parsers
from fourfold.stats.bounds import Bound
from fourfold.stats.measure import Measure

CheckOutcome = Literal["met", "missed", "not shown"]
NOT_WORSE = "not-worse"
# The direction in which each count may be constrained.
COUNTS = {"fp": "<", "fn": "<", "unsure": "<", "unscanned": "<", "tp": ">", "tn": ">"}
_COUNT_PATTERN = re.compile(rf"\s*({'|'.join(COUNTS)})\s*(<=|>=|<|>|==?)\s*(.+?)\s*", re.IGNORECASE)
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Check:
    """The outcome of checking one requirement for one filter.

    `limit` is the confidence bound on the side that the requirement constrains, or None for a
    count. For "not-worse", `value` and `limit` are differences (filter minus baseline), over all
    the mail or over one `subset`. `because` explains a "not shown" outcome that a larger sample
    would not change.
    """

    filter: str
    requirement: str
    outcome: CheckOutcome
    value: float | None
    limit: float | None
    measure: str
    margin: float | None = None
    messages_needed: int | None = None  # to meet it, if the observed rates hold
    subset: str | None = None  # such as 'class "cat"' or 'group "north"'
    because: str | None = None


class CountLimit(NamedTuple):
    """A requirement on a raw count, such as "fp<=3"."""

    name: str
    relation: str
    figure: int

    def __str__(self) -> str:
        return f"{self.name}{self.relation}{self.figure}"


Requirement = Bound | CountLimit


def is_not_worse(text: str) -> bool:
    """Return whether `text` names the non-inferiority requirement, "not-worse"."""
    return re.sub(r"[\s_]", "-", text.strip().lower()) == NOT_WORSE


def parse_requirement(text: str) -> Requirement:
    """Parse a bound on a metric or a limit on a count. Raise InputError if it is invalid."""
    flag = format_option("require")
    if is_not_worse(text):
        raise InputError(
            f"{NOT_WORSE} needs two filters",
            f"Compare them, with a {format_option('baseline')}.",
            flag,
        )
    match = _COUNT_PATTERN.fullmatch(text.replace("≤", "<=").replace("≥", ">="))
    if not match:
        return Bound.goal(text, flag)
    count, relation, number = match[1].lower(), match[2], match[3]
    side = COUNTS[count]
    if relation[0] not in ("=", side):
        raise InputError(
            f"{quote(text)} asks for a worse filter", f"Write {count}{side}={number}.", flag
        )
    if relation[0] == "=":
        relation = f"{side}="
    return CountLimit(count, relation, parsers.parse_whole_number(number, flag))


def _test_bound(
    result: ClassifierResult, measure: Measure, relation: str, target: float
) -> tuple[CheckOutcome, float | None]:
    """Test a metric against `target`, and return the outcome and the pessimistic bound.

    The outcome is "met" if the pessimistic one-sided confidence bound satisfies the target,
    "missed" if even the optimistic one fails it, and "not shown" otherwise.
    """
    # A one-sided bound is one end of the two-sided interval that has the same tail on each side.
    tail = result.evaluator.design.one_sided_tail(result.settings.level)
    one_sided = replace(result.evaluator, level=1 - 2 * tail)
    estimate = one_sided.estimate(measure)
    if estimate.low is None or estimate.high is None:
        return "not shown", None
    if relation == "<":
        sign, best, worst = 1, estimate.low, estimate.high
    else:
        sign, best, worst = -1, estimate.high, estimate.low
    if sign * worst <= sign * target:
        return "met", worst
    if sign * best > sign * target:
        return "missed", worst
    return "not shown", worst


def _get_count(result: ClassifierResult, name: str) -> int:
    """Return the named count. Raise InputError if it is unknown or only an estimate."""
    if name in ("unsure", "unscanned"):
        return int(getattr(result.resolved, name))
    if result.is_weighted:
        cause = "with weights the counts are estimates"
        raise InputError(cause, "Limit a rate, such as fpr.", format_option("require"))
    count = getattr(result.counts, name, None)
    if count is None:
        cause = f"there is no count {name}: {result['specificity'].undefined_because}"
        raise InputError(cause, "Limit a measure that this data has.", format_option("require"))
    return int(count)


def _check_observed(result: ClassifierResult, requirement: Requirement) -> Check:
    """Check a requirement against the result as it stands, with no allowance for missing data."""
    if isinstance(requirement, CountLimit):
        count = _get_count(result, requirement.name)
        is_met = _RELATIONS[requirement.relation](count, requirement.figure)
        return Check(
            result.name,
            str(requirement),
            "met" if is_met else "missed",
            count,
            None,
            requirement.name,
        )
    key = requirement.measure.key
    outcome, limit = _test_bound(
        result, requirement.measure, requirement.relation, float(requirement.figure)
    )
    return Check(result.name, str(requirement), outcome, result.value(key), limit, key)


def check_requirement(
    result: ClassifierResult, wanted: Requirement, *, allow_unscanned: bool = False
) -> Check:
    """Check a requirement, which is met only if it also holds in the worst case.

    The worst case counts missing predictions and labels against the filter. With `allow_unscanned`,
    unscanned mail is left out instead.
    """
    observed = _check_observed(result, wanted)
    if observed.outcome != "met" or observed.measure in ("unsure", "unscanned"):
        return observed
    worst = make_worst_case(result, allow_unscanned=allow_unscanned)
    worst_check = observed if worst is result else _check_observed(worst, wanted)
    if worst_check.outcome == "met":
        return replace(observed, limit=worst_check.limit)
    if allow_unscanned:  # Nothing was imputed for unscanned mail; the rest is just too small.
        return replace(observed, outcome="not shown", limit=worst_check.limit)
    because = describe_missing([result])
    return replace(observed, outcome="not shown", limit=worst_check.limit, because=because)


def allows_unscanned(required: Iterable[Requirement]) -> bool:
    """Return whether the requirements include an explicit limit on unscanned mail."""
    return any(isinstance(item, CountLimit) and item.name == "unscanned" for item in required)


def check_requirements(
    results: Iterable[ClassifierResult], required: Sequence[Requirement]
) -> list[Check]:
    """Check every requirement against every result."""
    allowed = allows_unscanned(required)
    return [
        check_requirement(result, requirement, allow_unscanned=allowed)
        for result in results
        for requirement in required
    ]


def fail_if_blocked(checks: Iterable[Check], note: Note | None) -> list[Check]:
    """Return the checks, all changed to "not shown" if there is a blocking note."""
    if note is None:
        return list(checks)
    because = f"the data is in doubt. {note.text}"
    return [
        replace(check, outcome="not shown", messages_needed=None, because=because)
        for check in checks
    ]
