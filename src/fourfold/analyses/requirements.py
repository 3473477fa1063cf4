"""Whether a result shows that a figure is met, that it is missed, or neither."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fourfold.analyses.evaluation import Evaluation
from fourfold.present import numbers
from fourfold.present.document import Block, Figure, Heading, Table
from fourfold.stats.bounds import Bound
from fourfold.stats.measure import Measure

Outcome = Literal["met", "missed", "not shown"]


@dataclass(frozen=True)
class Check:
    """`limit` is the one-sided confidence limit on the side that the requirement guards."""

    filter: str
    requirement: str
    outcome: Outcome
    value: float | None
    limit: float | None


def outcome_of(
    result: Evaluation, measure: Measure, relation: str, figure: float
) -> tuple[Outcome, float | None]:
    one_sided = replace(result._evidence, level=2 * result.settings.level - 1)
    estimate = one_sided.estimate(measure)
    if estimate.low is None or estimate.high is None:
        return "not shown", None
    sign = 1 if relation == "<" else -1
    best, worst = (estimate.low, estimate.high)[::sign]
    if sign * worst <= sign * figure:
        return "met", worst
    return "missed" if sign * best > sign * figure else "not shown", worst


def check(result: Evaluation, bound: Bound) -> Check:
    outcome, limit = outcome_of(result, bound.measure, bound.relation, float(bound.figure))
    return Check(result.name, str(bound), outcome, result[bound.measure.key].value, limit)


def requirement_blocks(checks: Sequence[tuple[Bound, Check]], level: float) -> Iterator[Block]:
    if not checks:
        return
    several = len({c.filter for _, c in checks}) > 1
    said = {"not shown": "not shown by this much mail"}
    rows: list[list[str | Figure]] = [
        [
            f"{c.filter}: " * several + c.requirement,
            said.get(c.outcome, c.outcome),
            *(numbers.value_of(bound.measure, value) for value in (c.value, c.limit)),
        ]
        for bound, c in checks
    ]
    yield Heading("Requirements")
    yield Table(["", "", "seen", f"{numbers.given_percent(level)} limit"], rows, text_columns=2)
