"""Sentences and tables on whether requirements are met."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.findings import classifier_noun
from fourfold.analyses.requirements import COUNTS, GATES, NO_REGRESSION, NOT_WORSE, Check
from fourfold.errors import format_option
from fourfold.render import numbers
from fourfold.render.document import Block, Figure, Heading, Table, Text
from fourfold.render.numbers import format_given_percent, join_with_and, pluralize
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology


def _format_figure(check: Check, value: float | None) -> str:
    if check.measure in COUNTS:
        return "" if value is None else numbers.format_count(value)
    sign = "+" if check.margin is not None and value and value > 0 else ""
    return sign + numbers.format_value(find_measure(check.measure), value)


def _format_margin(check: Check) -> str:
    assert check.margin is not None
    is_percent = find_measure(check.measure).as_percent
    if is_percent:
        return format_given_percent(check.margin)
    return numbers.format_exact(check.margin)


def _is_unscanned_check(check: Check) -> bool:
    return check.requirement in GATES and check.measure in COUNTS


def requirement_blocks(
    checks: Sequence[Check], level: float, words: Terminology
) -> Iterator[Block]:
    if not checks:
        return
    several = len({check.filter for check in checks}) > 1
    rows: list[list[str | Figure]] = []
    for check in checks:
        if check.margin is None:
            requirement = check.requirement
        elif check.requirement == NO_REGRESSION:
            requirement = f"no regression in {check.measure}"
        else:
            requirement = f"{check.measure} within {_format_margin(check)}"
        if _is_unscanned_check(check):
            requirement = f"no more {numbers.unscanned_adjective(words)}"
        if check.subset:
            requirement += f", in {check.subset}"
        is_open = check.outcome == "not shown" and not check.because
        is_short = is_open and (check.margin is None or check.messages_needed)
        outcome = f"not shown by this much {words.data}" if is_short else check.outcome
        figures = (_format_figure(check, value) for value in (check.value, check.limit))
        rows.append(
            [f"{check.filter}: {requirement}" if several else requirement, outcome, *figures]
        )
    is_gate = any(check.requirement in GATES for check in checks)
    yield Heading("Against the baseline" if is_gate else "Requirements")
    yield Table(["", "", "seen", f"{format_given_percent(level)} limit"], rows, text_columns=2)
    if is_gate and _sort_failures(checks):
        yield Text(f'"fourfold diff" lists the {words.item}s that changed.')


def describe_failure(check: Check, level: float, words: Terminology) -> str:
    prefix = "" if check.filter == ONLY_FILTER else f"{check.filter}: "
    value, limit = (_format_figure(check, number) for number in (check.value, check.limit))
    if check.because:
        return f"{prefix}{check.requirement} is not shown: {check.because}"
    if _is_unscanned_check(check):
        return (
            f"{prefix}it leaves {value} more {numbers.unscanned_adjective(words)} than the "
            "baseline, which hides its errors. "
            f"To allow that, set a limit with {format_option('require', 'unscanned<=N')}."
        )
    if check.measure in COUNTS:
        return f"{prefix}{check.requirement} is missed: it is {value}."
    if check.margin is None:
        requirement = check.requirement
    else:
        requirement = f"{check.requirement} in {check.measure}"
    if check.subset:
        requirement += f", in {check.subset},"
    if check.limit is None:
        return f"{prefix}{requirement} is not shown, for it is undefined or has no limit."
    if check.outcome == "missed":
        outcome = "missed"
    else:
        outcome = "not shown by this much data"
    if check.margin is None:
        margin = ""
    else:
        margin = f", against a margin of {_format_margin(check)}"
    return (
        f"{prefix}{requirement} is {outcome}: it is {value}, and its "
        f"{format_given_percent(level)} limit is "
        f"{limit}{margin}."
    )


def _sort_failures(checks: Sequence[Check]) -> list[Check]:
    """Return the unmet checks: definite failures first, then those that need the most data."""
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


def describe_requirements(checks: Sequence[Check], level: float, words: Terminology) -> str:
    if failed := _sort_failures(checks):
        if len(failed) > 1:
            more = f" In all, {len(failed)} of {len(checks)} checks do not pass."
        else:
            more = ""
        return (
            f"{'No' if failed[0].outcome == 'missed' else 'Not yet'}. "
            f"{describe_failure(failed[0], level, words)}{more}"
        )
    met = list(dict.fromkeys(check.requirement for check in checks))
    verb = "is" if len(met) == 1 else "are"
    whose = f" by every {classifier_noun(words)}" if len(met) < len(checks) else ""
    is_exact = all(check.measure in COUNTS for check in checks)
    confidence = "" if is_exact else f", with {format_given_percent(level)} confidence"
    return f"Yes: {join_with_and(met)} {verb} met{whose}{confidence}."


def _describe_harm(check: Check, value: float, words: Terminology) -> str:
    """Describe a change for the worse, as in "lose 0.2% more good mail"."""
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


def _describe_no_regression(checks: Sequence[Check], baseline: str, words: Terminology) -> str:
    """Say that nothing was found, and how much could have been overlooked."""
    names = list(dict.fromkeys(check.filter for check in checks))
    harms, seen = [], []
    for key in dict.fromkeys(check.measure for check in checks):
        sign = 1 if find_measure(key).better == "lower" else -1
        worst = max((c for c in checks if c.measure == key), key=lambda c: sign * (c.limit or 0))
        if sign * (worst.limit or 0) > 0:
            harms.append(_describe_harm(worst, worst.limit or 0, words))
        if sign * (worst.value or 0) > 0:
            seen.append(_describe_harm(worst, worst.value or 0, words))
    subject = f"{join_with_and(names)} {'is' if len(names) == 1 else 'are'}"
    answer = f"Yes: {subject} not shown to be worse than {baseline}."
    if seen:
        who = "one" if names[1:] else "it"
        answer += f" On this sample {who} did {', and '.join(seen)}, which may be luck."
    if not harms:
        return answer
    return (
        f"{answer} For all that this much {words.data} can tell, {'one' if names[1:] else 'it'} "
        f"could still {', or '.join(harms)}."
    )


def _describe_regression(check: Check, baseline: str, words: Terminology) -> str:
    place = f"in {check.subset}, " if check.subset else ""
    harm = _describe_harm(check, check.value or 0, words)
    beyond = f"beyond the margin of {_format_margin(check)} by " if check.margin else ""
    return (
        f"No: {place}{check.filter} is seen to {harm} than {baseline}, which is {beyond}more "
        "than luck."
    )


def _mention_missing(checks: Sequence[Check]) -> str:
    if any(check.counts_missing for check in checks):
        return " That counts each missing answer as an error."
    return ""


def describe_gate(checks: Sequence[Check], baseline: str, level: float, words: Terminology) -> str:
    """Say whether the classifiers are shown to be non-inferior to the baseline."""
    failed, gated = _sort_failures(checks), [check for check in checks if check.margin is not None]
    if not gated or (failed and (failed[0].margin is None or failed[0].because)):
        return describe_requirements(checks, level, words)
    if not failed and all(check.requirement == NO_REGRESSION for check in gated):
        return _describe_no_regression(gated, baseline, words) + _mention_missing(gated)
    if not failed:
        gated = [check for check in gated if check.requirement == NOT_WORSE]
        names = list(dict.fromkeys(check.filter for check in gated))
        margins = join_with_and(
            list(dict.fromkeys(f"{_format_margin(c)} in {c.measure}" for c in gated))
        )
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
    if worst.requirement == NO_REGRESSION:
        return _describe_regression(worst, baseline, words) + _mention_missing([worst])
    margin = f"the margin is {_format_margin(worst)}"
    harm = _describe_harm(worst, worst.value, words)
    observation = f"{worst.filter} is seen to {harm} than {baseline}, and {margin}"
    if worst.subset:
        return (
            f"No: in {worst.subset}, {observation}. It is shown to lie beyond that margin, "
            "allowing for the number of classes and groups."
        )
    if worst.outcome == "missed":
        return f"No: {observation}. It is shown to lie beyond that margin."
    if worst.messages_needed is None:
        return f"No: {observation}. More {words.data} would not help, unless the rates change."
    worst_harm = _describe_harm(worst, worst.limit, words)
    doubt = f"{worst.filter} could {worst_harm} than {baseline}, and {margin}"
    enough = pluralize(worst.messages_needed, f"labelled {words.item}")
    return (
        f"Not yet: {doubt}. If the rates stay as they are, about {enough} like these would "
        f"show it. A wider {format_option('margin')} takes fewer."
    )
