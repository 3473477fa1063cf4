"""Whether a result shows that a figure is met, that it is missed, or neither."""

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

Showing = Literal["met", "missed", "not shown"]
NOT_WORSE = "not-worse"
# For each count, the side on which it can be limited.
COUNTS = {"fp": "<", "fn": "<", "unsure": "<", "unscanned": "<", "tp": ">", "tn": ">"}
_COUNT = re.compile(rf"\s*({'|'.join(COUNTS)})\s*(<=|>=|<|>|==?)\s*(.+?)\s*", re.IGNORECASE)
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Check:
    """`limit` is the confidence limit on the side that the requirement guards; a count has none.

    For not-worse, it and the value are the filter's less the baseline's, in all the mail or in one
    `subset` of it. `because` says why it is not shown, where more mail would not mend that.
    """

    filter: str
    requirement: str
    outcome: Showing
    value: float | None
    limit: float | None
    measure: str
    margin: float | None = None
    messages_needed: int | None = None  # that would show it, if the rates stayed as they are
    subset: str | None = None  # such as 'class "cat"' or 'group "north"'
    because: str | None = None


class CountLimit(NamedTuple):
    name: str
    relation: str
    figure: int

    def __str__(self) -> str:
        return f"{self.name}{self.relation}{self.figure}"


Requirement = Bound | CountLimit


def is_not_worse(text: str) -> bool:
    return re.sub(r"[\s_]", "-", text.strip().lower()) == NOT_WORSE


def parse_requirement(text: str) -> Requirement:
    flag = format_option("require")
    if is_not_worse(text):
        raise InputError(
            f"{NOT_WORSE} needs two filters",
            f"Compare them, with a {format_option('baseline')}.",
            flag,
        )
    found = _COUNT.fullmatch(text.replace("≤", "<=").replace("≥", ">="))
    if not found:
        return Bound.goal(text, flag)
    count, side = found[1].lower(), COUNTS[found[1].lower()]
    if found[2][0] not in ("=", side):
        raise InputError(
            f"{quote(text)} asks for a worse filter", f"Write {count}{side}={found[3]}.", flag
        )
    return CountLimit(
        count,
        f"{side}=" if found[2][0] == "=" else found[2],
        parsers.parse_whole_number(found[3], flag),
    )


def _held_against(
    result: ClassifierResult, measure: Measure, relation: str, figure: float
) -> tuple[Showing, float | None]:
    one_sided = replace(result.evaluator, level=2 * result.settings.level - 1)
    estimate = one_sided.estimate(measure)
    if estimate.low is None or estimate.high is None:
        return "not shown", None
    if relation == "<":
        sign, best, worst = 1, estimate.low, estimate.high
    else:
        sign, best, worst = -1, estimate.high, estimate.low
    if sign * worst <= sign * figure:
        return "met", worst
    return "missed" if sign * best > sign * figure else "not shown", worst


def _counted(result: ClassifierResult, name: str) -> int:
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


def _check_as_counted(result: ClassifierResult, wanted: Requirement) -> Check:
    if isinstance(wanted, CountLimit):
        count = _counted(result, wanted.name)
        is_met = _RELATIONS[wanted.relation](count, wanted.figure)
        return Check(
            result.name, str(wanted), "met" if is_met else "missed", count, None, wanted.name
        )
    key = wanted.measure.key
    outcome, limit = _held_against(result, wanted.measure, wanted.relation, float(wanted.figure))
    return Check(result.name, str(wanted), outcome, result.value(key), limit, key)


def check_requirement(
    result: ClassifierResult, wanted: Requirement, *, allow_unscanned: bool = False
) -> Check:
    """Hold a result against a requirement, which must be met whatever is missing."""
    counted = _check_as_counted(result, wanted)
    if counted.outcome != "met" or counted.measure in ("unsure", "unscanned"):
        return counted
    worst = make_worst_case(result, allow_unscanned=allow_unscanned)
    at_worst = counted if worst is result else _check_as_counted(worst, wanted)
    if at_worst.outcome == "met":
        return replace(counted, limit=at_worst.limit)
    if allow_unscanned:  # then nothing stands in for the unscanned, and the rest is too little
        return replace(counted, outcome="not shown", limit=at_worst.limit)
    because = describe_missing([result])
    return replace(counted, outcome="not shown", limit=at_worst.limit, because=because)


def allows_unscanned(required: Iterable[Requirement]) -> bool:
    """Whether the user has set a limit of their own on unscanned mail."""
    return any(isinstance(each, CountLimit) and each.name == "unscanned" for each in required)


def check_requirements(
    results: Iterable[ClassifierResult], required: Sequence[Requirement]
) -> list[Check]:
    allowed = allows_unscanned(required)
    return [
        check_requirement(result, each, allow_unscanned=allowed)
        for result in results
        for each in required
    ]


def fail_if_blocked(checks: Iterable[Check], note: Note | None) -> list[Check]:
    """Under a blocking note the figures show nothing, for a requirement or against it."""
    if note is None:
        return list(checks)
    because = f"the data is in doubt. {note.text}"
    return [
        replace(each, outcome="not shown", messages_needed=None, because=because) for each in checks
    ]
