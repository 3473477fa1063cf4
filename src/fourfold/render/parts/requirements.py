"""Requirements, and whether they are met, in words."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.requirements import COUNTS, NOT_WORSE, Check
from fourfold.errors import format_option
from fourfold.render import numbers
from fourfold.render.document import Block, Figure, Heading, Table, Text
from fourfold.render.numbers import format_given_percent, join_with_and, pluralize
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology


def _figure(check: Check, value: float | None) -> str:
    if check.measure in COUNTS:
        return "" if value is None else numbers.format_count(value)
    sign = "+" if check.margin is not None and value and value > 0 else ""
    return sign + numbers.format_value(find_measure(check.measure), value)


def _margin(check: Check) -> str:
    assert check.margin is not None
    is_percent = find_measure(check.measure).as_percent
    if is_percent:
        return format_given_percent(check.margin)
    return numbers.format_exact(check.margin)


def _is_of_crashes(check: Check) -> bool:
    return check.requirement == NOT_WORSE and check.measure in COUNTS


def requirement_blocks(checks: Sequence[Check], level: float) -> Iterator[Block]:
    if not checks:
        return
    several = len({check.filter for check in checks}) > 1
    rows: list[list[str | Figure]] = []
    for check in checks:
        if check.margin is None:
            what = check.requirement
        else:
            what = f"{check.measure} within {_margin(check)}"
        what = "no more unscanned" if _is_of_crashes(check) else what
        if check.subset:
            what += f", in {check.subset}"
        is_open = check.outcome == "not shown" and not check.because
        is_short = is_open and (check.margin is None or check.messages_needed)
        outcome = "not shown by this much mail" if is_short else check.outcome
        figures = (_figure(check, value) for value in (check.value, check.limit))
        rows.append([f"{check.filter}: {what}" if several else what, outcome, *figures])
    is_gate = any(check.requirement == NOT_WORSE for check in checks)
    yield Heading("Against the baseline" if is_gate else "Requirements")
    yield Table(["", "", "seen", f"{format_given_percent(level)} limit"], rows, text_columns=2)
    if is_gate and _failed(checks):
        yield Text('"fourfold diff" lists the messages that changed.')


def describe_failure(check: Check, level: float) -> str:
    whose = "" if check.filter == ONLY_FILTER else f"{check.filter}: "
    value, limit = (_figure(check, each) for each in (check.value, check.limit))
    if check.because:
        return f"{whose}{check.requirement} is not shown: {check.because}"
    if _is_of_crashes(check):
        return (
            f"{whose}it leaves {value} more unscanned than the baseline, which hides its errors. "
            f"To allow that, set a limit with {format_option('require', 'unscanned<=N')}."
        )
    if check.measure in COUNTS:
        return f"{whose}{check.requirement} is missed: it is {value}."
    if check.margin is None:
        what = check.requirement
    else:
        what = f"{NOT_WORSE} in {check.measure}"
    if check.subset:
        what += f", in {check.subset},"
    if check.limit is None:
        return f"{whose}{what} is not shown, for it is undefined or has no limit."
    if check.outcome == "missed":
        outcome = "missed"
    else:
        outcome = "not shown by this much data"
    if check.margin is None:
        margin = ""
    else:
        margin = f", against a margin of {_margin(check)}"
    return (
        f"{whose}{what} is {outcome}: it is {value}, and its "
        f"{format_given_percent(level)} limit is "
        f"{limit}{margin}."
    )


def _failed(checks: Sequence[Check]) -> list[Check]:
    """What was missed first, and then what takes the most mail."""
    failed = (check for check in checks if check.outcome != "met")
    return sorted(
        failed,
        key=lambda c: (
            c.outcome != "missed",
            c.because is None,
            c.messages_needed is not None,
            -(c.messages_needed or 0),
        ),
    )


def describe_requirements(checks: Sequence[Check], level: float) -> str:
    if failed := _failed(checks):
        if len(failed) > 1:
            more = f" In all, {len(failed)} of {len(checks)} checks do not pass."
        else:
            more = ""
        return (
            f"{'No' if failed[0].outcome == 'missed' else 'Not yet'}. "
            f"{describe_failure(failed[0], level)}{more}"
        )
    met = list(dict.fromkeys(check.requirement for check in checks))
    verb = "is" if len(met) == 1 else "are"
    whose = " by every filter" if len(met) < len(checks) else ""
    is_exact = all(check.measure in COUNTS for check in checks)
    sure = "" if is_exact else f", with {format_given_percent(level)} confidence"
    return f"Yes: {join_with_and(met)} {verb} met{whose}{sure}."


def _harm(check: Check, value: float, words: Terminology) -> str:
    """Such as "lose 0.2% more good mail"."""
    amount = numbers.format_value(find_measure(check.measure), abs(value))
    wording = {
        "fpr": "{lose} {amount} more {of}{negative}",
        "sensitivity": "miss {amount} more {of}{positive}",
        "accuracy": "get {amount} more of the items wrong",
    }
    if check.subset and check.subset.startswith(("class", "label")):
        wording["sensitivity"] = "miss {amount} more of the items"
    return words.fill(
        wording.get(check.measure, "be worse in {key} by {amount}"),
        amount=amount,
        key=check.measure,
    )


def describe_gate(checks: Sequence[Check], baseline: str, level: float, words: Terminology) -> str:
    failed, gated = _failed(checks), [check for check in checks if check.margin is not None]
    if not gated or (failed and (failed[0].margin is None or failed[0].because)):
        return describe_requirements(checks, level)
    if not failed:
        names = list(dict.fromkeys(check.filter for check in gated))
        margins = join_with_and(list(dict.fromkeys(f"{_margin(c)} in {c.measure}" for c in gated)))
        return (
            f"Yes: {join_with_and(names)} {'is' if len(names) == 1 else 'are'} shown to be "
            "no worse than "
            f"{baseline}, within margins of {margins}, with "
            f"{format_given_percent(level)} confidence."
        )
    worst = failed[0]
    if worst.value is None or worst.limit is None:
        return (
            f"No: {worst.filter} cannot be held against {baseline} in {worst.measure}, which is "
            "undefined here or has no limits."
        )
    margin = f"the margin is {_margin(worst)}"
    harm = _harm(worst, worst.value, words)
    seen = f"{worst.filter} is seen to {harm} than {baseline}, and {margin}"
    if worst.subset:
        return (
            f"No: in {worst.subset}, {seen}. It is shown to lie beyond that margin, allowing for "
            "the number of classes and groups."
        )
    if worst.outcome == "missed":
        return f"No: {seen}. It is shown to lie beyond that margin."
    if worst.messages_needed is None:
        return f"No: {seen}. More {words.everything} would not help, unless the rates change."
    doubt = f"{worst.filter} could {_harm(worst, worst.limit, words)} than {baseline}, and {margin}"
    enough = pluralize(worst.messages_needed, f"labelled {words.item}")
    return (
        f"Not yet: {doubt}. If the rates stay as they are, about {enough} like these would "
        f"show it. A wider {format_option('margin')} takes fewer."
    )
