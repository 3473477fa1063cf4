"""Parse requirements such as "fpr<1%", and check results against them."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fourfold.analyses.data_checks import describe_doubt
from fourfold.analyses.measuring.missing import describe_missing, make_worst_case
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, Note, format_list, format_option, quote, suggest
from fourfold.options import parsers
from fourfold.stats.bounds import Bound
from fourfold.stats.estimate import Estimate
from fourfold.tally.tally import Counts

CheckOutcome = Literal["met", "missed", "not shown"]
GATES = NOT_WORSE, NO_REGRESSION = "not-worse", "no-regression"
# The direction in which each count may be constrained.
COUNTS = {"fp": "<", "fn": "<", "unsure": "<", "unscanned": "<", "tp": ">", "tn": ">"}
_UNDECIDED = ("unsure", "unscanned")  # These are counted over all classes, and never weighted.
_COUNT_PATTERN = re.compile(rf"\s*({'|'.join(COUNTS)})\s*(<=|>=|<|>|==?)\s*(.+?)\s*", re.IGNORECASE)
_OF_CLASS = re.compile(r"([^][<>=]+)\[(.+)]([^][]+)")
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Check:
    """The outcome of checking one requirement for one filter.

    `limit` is the confidence bound on the side that the requirement constrains, or None for a
    count. For a gate, `value` and `limit` are differences (filter minus baseline), over all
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
    counts_missing: bool = False  # whether `value` counts missing answers as errors


class CountLimit(NamedTuple):
    """A requirement on a raw count, such as "fp<=3"."""

    name: str
    relation: str
    figure: int

    def __str__(self) -> str:
        return f"{self.name}{self.relation}{self.figure}"


class ClassLimit(NamedTuple):
    """A requirement on one class against the rest, such as "recall[cat]>=90%"."""

    label: str
    limit: Bound | CountLimit

    def __str__(self) -> str:
        return re.sub(r"(?=[<>])", lambda _: f"[{self.label}]", str(self.limit), count=1)


Requirement = Bound | CountLimit | ClassLimit


def find_gate(text: str) -> str | None:
    """Return which of the `GATES` the text names, or None."""
    name = re.sub(r"[\s_]", "-", text.strip().lower())
    return name if name in GATES else None


def list_gates(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(find_gate, texts))))


def parse_requirement(text: str) -> Requirement:
    """Parse a bound on a metric or a limit on a count. Raise InputError if it is invalid."""
    if gate := find_gate(text):
        remedy = f"Compare them, with a {format_option('baseline')}."
        raise InputError(f"{gate} needs two filters", remedy, format_option("require"))
    if of_class := _OF_CLASS.fullmatch(text):
        return ClassLimit(of_class[2].strip(), _parse_limit(of_class[1] + of_class[3]))
    return _parse_limit(text)


def _parse_limit(text: str) -> Bound | CountLimit:
    flag = format_option("require")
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


def _find_one_sided_level(result: ClassifierResult) -> float:
    """A one-sided bound is one end of the two-sided interval with the same tail on each side."""
    return 1 - 2 * result.evaluator.design.one_sided_tail(result.settings.level)


def _test_bound(estimate: Estimate, bound: Bound) -> tuple[CheckOutcome, float | None]:
    """Test an estimate with one-sided limits, and return the outcome and the pessimistic limit.

    The outcome is "met" if the pessimistic limit satisfies the bound, "missed" if even the
    optimistic one fails it, and "not shown" otherwise.
    """
    relation, target = bound.relation, float(bound.figure)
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


def _get_count(result: ClassifierResult, counts: Counts | None, name: str) -> int:
    """Return the named count. Raise InputError if it is unknown or only an estimate."""
    if name in _UNDECIDED:
        return int(getattr(result.resolved, name))
    if result.is_weighted:
        cause = "with weights the counts are estimates"
        raise InputError(cause, "Limit a rate, such as fpr.", format_option("require"))
    count = getattr(counts, name, None)
    if count is None:
        cause = f"there is no count {name}: {result['specificity'].undefined_because}"
        raise InputError(cause, "Limit a measure that this data has.", format_option("require"))
    return int(count)


def _check_count(result: ClassifierResult, counts: Counts | None, limit: CountLimit) -> Check:
    count = _get_count(result, counts, limit.name)
    is_met = _RELATIONS[limit.relation](count, limit.figure)
    return Check(result.name, str(limit), "met" if is_met else "missed", count, None, limit.name)


def _check_class(result: ClassifierResult, requirement: ClassLimit) -> Check:
    (label, limit), flag = requirement, format_option("require")
    if label not in result.by_class:
        names = list(result.by_class)
        remedy = f"{suggest(label, names)}The classes are {format_list(names)}."
        if not names:
            remedy = f"Give verdicts, or a {format_option('threshold')}."
        raise InputError(f"there are no verdicts on a class {quote(label)}", remedy, flag)
    if isinstance(limit, CountLimit):
        if limit.name in _UNDECIDED:
            raise InputError(f"{limit.name} is counted for all classes", "Name no class.", flag)
        check = _check_count(result, result.by_class[label].counts, limit)
        return replace(check, requirement=str(requirement))
    settings = replace(result.settings, level=_find_one_sided_level(result))
    key = limit.measure.key
    estimate = replace(result, settings=settings).by_class[label][key]
    outcome, worst = _test_bound(estimate, limit)
    because = estimate.undefined_because and f"{key} is undefined for that class."
    return Check(
        result.name, str(requirement), outcome, estimate.value, worst, key, because=because
    )


def _check_observed(result: ClassifierResult, requirement: Requirement) -> Check:
    """Check a requirement against the result as it stands, with no allowance for missing data."""
    if isinstance(requirement, ClassLimit):
        return _check_class(result, requirement)
    if isinstance(requirement, CountLimit):
        return _check_count(result, result.counts, requirement)
    key, one_sided = requirement.measure.key, _find_one_sided_level(result)
    estimate = replace(result.evaluator, level=one_sided).estimate(requirement.measure)
    outcome, limit = _test_bound(estimate, requirement)
    return Check(result.name, str(requirement), outcome, result.value(key), limit, key)


def check_requirement(
    result: ClassifierResult, wanted: Requirement, *, allow_unscanned: bool = False
) -> Check:
    """Check a requirement, which is met only if it also holds in the worst case.

    The worst case counts missing predictions and labels against the filter. With `allow_unscanned`,
    unscanned mail is left out instead.
    """
    observed = _check_observed(result, wanted)
    if observed.outcome != "met" or observed.measure in _UNDECIDED:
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
    because = describe_doubt(note)
    return [
        replace(check, outcome="not shown", messages_needed=None, because=because)
        for check in checks
    ]
