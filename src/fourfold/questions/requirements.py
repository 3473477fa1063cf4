"""Whether a result shows that a figure is met, that it is missed, or neither."""

import operator
import re
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fourfold.errors import InputError, named, quoted
from fourfold.options import parsers
from fourfold.questions.measuring.measured import Measured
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

    For not-worse, it and the value are the filter's less the baseline's.
    """

    filter: str
    requirement: str
    outcome: Showing
    value: float | None
    limit: float | None
    measure: str
    margin: float | None = None
    messages_needed: int | None = None  # that would show it, if the rates stayed as they are


class CountLimit(NamedTuple):
    name: str
    relation: str
    figure: int

    def __str__(self) -> str:
        return f"{self.name}{self.relation}{self.figure}"


Requirement = Bound | CountLimit


def is_not_worse(text: str) -> bool:
    return re.sub(r"[\s_]", "-", text.strip().lower()) == NOT_WORSE


def requirement(text: str) -> Requirement:
    flag = named("require")
    if is_not_worse(text):
        raise InputError(
            f"{NOT_WORSE} needs two filters", f"Compare them, with a {named('baseline')}.", flag
        )
    if not (found := _COUNT.fullmatch(text.replace("≤", "<=").replace("≥", ">="))):
        return Bound.goal(text, flag)
    count, side = found[1].lower(), COUNTS[found[1].lower()]
    if found[2][0] not in ("=", side):
        raise InputError(
            f"{quoted(text)} asks for a worse filter", f"Write {count}{side}={found[3]}.", flag
        )
    return CountLimit(
        count, f"{side}=" if found[2][0] == "=" else found[2], parsers.whole(found[3], flag)
    )


def outcome_of(
    result: Measured, measure: Measure, relation: str, figure: float
) -> tuple[Showing, float | None]:
    one_sided = replace(result.evidence, level=2 * result.settings.level - 1)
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


def _counted(result: Measured, name: str) -> int:
    if name in ("unsure", "unscanned"):
        return int(getattr(result.judged, name))
    if result.tally.is_weighted:
        cause = "with weights the counts are estimates"
        raise InputError(cause, "Limit a rate, such as fpr.", named("require"))
    if (count := getattr(result.counts, name, None)) is None:
        cause = f"there is no count {name}: {result['specificity'].undefined_because}"
        raise InputError(cause, "Limit a measure that this data has.", named("require"))
    return int(count)


def check(result: Measured, wanted: Requirement) -> Check:
    if isinstance(wanted, CountLimit):
        count = _counted(result, wanted.name)
        is_met = _RELATIONS[wanted.relation](count, wanted.figure)
        return Check(
            result.name, str(wanted), "met" if is_met else "missed", count, None, wanted.name
        )
    key = wanted.measure.key
    outcome, limit = outcome_of(result, wanted.measure, wanted.relation, float(wanted.figure))
    return Check(result.name, str(wanted), outcome, result[key].value, limit, key)
