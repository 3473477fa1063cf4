"""The sum of two results, where they were measured alike."""

from dataclasses import replace

from fourfold.errors import InputError
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.options.questions import REPORT
from fourfold.questions.measuring.measured import ClassifierResult


def differ_in_groups(one: ClassifierResult, other: ClassifierResult) -> bool:
    names = {one.breakdown, other.breakdown} - {None}
    return len(names) > 1 or bool(one.tally.groups) != bool(other.tally.groups)


def merge_results(one: ClassifierResult, other: ClassifierResult) -> ClassifierResult:
    if differ_in_groups(one, other):
        ungrouped = (replace(r, tally=r.tally.ungrouped(), breakdown=None) for r in (one, other))
        return merge_results(*ungrouped)
    if one.drawn_by_us or other.drawn_by_us:
        cause = "a review sheet's counts are estimates, and do not add"
        raise InputError(cause, "Draw one sample from all the mail.")
    if one.filing or other.filing:
        raise InputError("results of filing do not add", "Give all the mail roots at once.")
    periods = [(each.settings.since, each.settings.until) for each in (one, other)]
    settings = one.settings
    if periods[0] != periods[1]:  # one month's result adds to the next one's
        settings = replace(settings, since=None, until=None)
    for name, ours in settings.record(REPORT).items():
        theirs = getattr(other.settings, name)
        if ours != theirs and name not in ("since", "until", "relabel"):
            cause = f"these results differ in {name}: {ours} and {theirs}"
            raise InputError(cause, "Evaluate both with the same settings, then add them.")
    if one.tally.parts != other.tally.parts:
        ours, theirs = (" and ".join(result.tally.parts) for result in (one, other))
        cause = f"one result has {ours}, and the other {theirs}"
        raise InputError(cause, "Evaluate the same columns in both, then add them.")
    if sum(each.tally.matrix.copies.sum() for each in (one, other)) > MOST_MESSAGES:
        raise InputError("the sum has more than 10^15 messages", "Check the counts.")
    details = one.details.merged(other.details, one.settings.mistakes, one.settings.sign)
    return ClassifierResult.of(
        one.tally + other.tally,
        settings,
        name=one.name,
        details=details,
        breakdown=one.breakdown or other.breakdown,
    )
