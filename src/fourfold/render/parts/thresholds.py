"""A chosen threshold, and what it changes against today, in sentences."""

import math
from collections.abc import Mapping

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.render import numbers
from fourfold.render.document import DOZEN
from fourfold.render.numbers import (
    format_exact,
    format_given_percent,
    format_message_count,
    join_with_and,
)
from fourfold.render.parts import rescoring
from fourfold.render.parts.headline import (
    describe_errors,
    describe_one_false_positive,
    format_cost,
)
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.words import Terminology
from fourfold.tally.tally import Counts

Choices = Mapping[str, Choice]  # of each filter, for one goal
_FEW_FILTERS = 4


def describe_goal(choice: Choice, tuning: TuneFindings) -> str:
    """To follow "To"."""
    words, used = tuning.first.words, tuning.settings_used
    wording = {
        "fpr": "flag at most {rate} of {negative}",
        "fnr": "miss at most {rate} of {positive}",
        "fdr": "be wrong in at most {rate} of flags",
        "fp_share": "wrongly flag at most {rate} of all {everything}",
    }
    if budget := choice.budget:
        if budget.bound.measure.key == "fp_share" and (share := used["prevalence"]) is not None:
            rate, mix = (
                format_given_percent(float(budget.bound.figure)),
                format_given_percent(share),
            )
            return words.fill(
                wording["fp_share"] + ", if {mix} of it is {positive}", rate=rate, mix=mix
            )
        return words.fill(wording[budget.errors], rate=format_given_percent(budget.rate))
    if used["maximize"]:
        return f"get the {choice.goal}"
    price = format_cost(format(used["cost"], ",g"), words)
    return f"pay the least, if {describe_one_false_positive(words)} costs as much as {price}"


def _refusal(choice: Choice, present: ClassifierResult) -> str:
    budget, words = choice.budget, present.words
    have = choice.sample_size or 0
    assert budget and choice.needed and choice.certifiable is not None
    if have >= choice.needed:
        return "no threshold can be shown to keep this budget. Loosen it, or label more mail."
    needed = format_message_count(budget.among, choice.needed, words)
    if budget.errors == "fdr":  # what it can certify hangs on the scores, and not on a count
        return f"there is no threshold yet, for this takes at least {needed}."
    available = "has" if present.design is PLAIN else "is worth only"
    more = ""
    if present.design is not PLAIN and have:
        times = numbers.format_roughly(choice.needed / have, math.ceil)
        more = f": label about {times} times as much"
    higher = budget.bound.measure.better == "higher"
    strictest = numbers.format_percent_toward(choice.certifiable, down=higher)
    return (
        "there is no threshold yet, for this takes "
        f"{needed}, and the sample {available} {have:,}{more}. The "
        "strictest budget that it can certify is "
        f"{budget.bound.measure.key}={strictest}."
    )


def _changes(now: Counts, then: Counts, words: Terminology) -> tuple[str, str]:
    """Such as "33 more spam" and "1 fewer good message"."""

    def by(difference: float, among: str) -> str:
        size = abs(difference) if abs(difference) < 1 else round(abs(difference))  # of weights
        amount, _, kind = format_message_count(among, size, words).partition(" ")
        if difference == 0:
            return f"as many {kind}"
        return f"{amount} {'more' if difference > 0 else 'fewer'} {kind}"

    caught = by(then.tp - now.tp, "spam").removesuffix(" messages").removesuffix(" message")
    return caught.replace("as many spam", "as much spam"), by(then.fp - now.fp, "ham")


def describe_choice(choice: Choice, present: ClassifierResult) -> str:
    """To follow a colon."""
    words = present.words
    if choice.is_todays:
        return f"change nothing, for {choice.because} Today it {describe_errors(present)}."
    if choice.because:
        return f"no threshold is advised: {choice.because}"
    if choice.threshold is None or choice.counts is None:
        return _refusal(choice, present)
    way = "below" if present.settings.lower_is_spam else "above"
    flag = f"flag scores of {format_exact(choice.threshold)} and {way}."
    if not present.counts:
        return f"{flag} On this sample that {describe_errors(present.at(choice.threshold))}."
    caught, lost = _changes(present.counts, choice.counts, words)
    by = "by estimate, " if present.tally.is_weighted else ""
    return f"{flag} Against today, {by}that {words.stop}s {caught} and {words.loses} {lost}."


def _with_rules(tuning: TuneFindings, opening: str) -> str:
    sentences: list[str] = []
    for name, own in tuning.rescoring.items():
        present, is_only = tuning.present[name], len(tuning.rescoring) == 1
        if is_only:
            start = opening
        elif sentences:
            start = f"For {name}"
        else:
            start = f"{opening}, for {name}"
        if own.changes:
            sentences.append(f"{start}: {rescoring.describe_rescoring(own, present)}")
            continue
        said = [
            rescoring.explain_no_rescoring(own, present, "the" if is_only else "its"),
            f"{start}: {describe_choice(tuning.filters[name][0], present)}",
        ]
        sentences += said if is_only else reversed(said)
    return " ".join(sentences)


def describe_advice(tuning: TuneFindings, choices: Choices, *, is_first: bool) -> str:
    (name, first), words = next(iter(choices.items())), tuning.first.words
    opening = f"To {describe_goal(first, tuning)}"
    if first.budget and is_first:
        opening += f", with {format_given_percent(tuning.first.settings.level)} confidence"
    if tuning.rescoring:
        return _with_rules(tuning, opening)
    found = {name: c for name, c in choices.items() if c.threshold is not None and not c.is_todays}
    kept = [name for name, c in choices.items() if c.is_todays]
    if len(choices) == 1 or not (found or kept):
        return f"{opening}: {describe_choice(first, tuning.present[name])}"

    def clause(name: str, choice: Choice) -> str:
        assert choice.threshold is not None and choice.counts
        said, now = f"{format_exact(choice.threshold)} for {name}", tuning.present[name].counts
        if not (is_first and now and len(found) <= _FEW_FILTERS):
            return said
        caught, lost = _changes(now, choice.counts, words)
        return f"{said} ({caught} {words.stopped}, {lost} {words.lost})"

    clauses = join_with_and([clause(*each) for each in found.items()], DOZEN)
    sentences = [f"{opening}, set the threshold to {clauses}."] if found else []
    if kept:
        start = "For" if found else f"{opening}, change nothing: for"
        sentences.append(
            f"{start} {join_with_and(kept, DOZEN)}, no other threshold is shown to cost less "
            "than today's."
        )
    if lacking := [name for name in choices if name not in found and name not in kept]:
        sentences.append(f"For {join_with_and(lacking, DOZEN)}, none can be shown to do that.")
    return " ".join(sentences)
