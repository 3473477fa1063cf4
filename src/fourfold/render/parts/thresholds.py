"""Sentences on a chosen threshold and how it differs from the current one."""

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

Choices = Mapping[str, Choice]  # Maps each classifier's name to its choice for one goal.
_FEW_FILTERS = 4


def describe_goal(choice: Choice, tuning: TuneFindings) -> str:
    """Describe the tuning goal as a verb phrase that follows "To"."""
    words, settings = tuning.first.words, tuning.settings_used
    wording = {
        "fpr": "flag at most {rate} of {negative}",
        "fnr": "miss at most {rate} of {positive}",
        "fdr": "be wrong in at most {rate} of flags",
        "fp_share": "wrongly flag at most {rate} of all {data}",
    }
    if budget := choice.budget:
        if budget.bound.measure.key == "fp_share" and (share := settings["prevalence"]) is not None:
            rate = format_given_percent(float(budget.bound.figure))
            mix = format_given_percent(share)
            return words.fill(
                wording["fp_share"] + ", if {mix} of it is {positive}", rate=rate, mix=mix
            )
        return words.fill(wording[budget.errors], rate=format_given_percent(budget.rate))
    if settings["maximize"]:
        return f"get the {choice.goal}"
    price = format_cost(format(settings["cost"], ",g"), words)
    return f"pay the least, if {describe_one_false_positive(words)} costs as much as {price}"


def _explain_no_threshold(choice: Choice, present: ClassifierResult) -> str:
    budget, words = choice.budget, present.words
    sample_size = choice.sample_size or 0
    assert budget and choice.needed and choice.certifiable is not None
    if sample_size >= choice.needed:
        return (
            f"no threshold can be shown to keep this budget. Loosen it, or label more {words.data}."
        )
    needed = format_message_count(budget.among, choice.needed, words)
    if budget.errors == "fdr":  # The certifiable FDR depends on the scores, not on a count.
        return f"there is no threshold yet, for this takes at least {needed}."
    available = "has" if present.design is PLAIN else "is worth only"
    more = ""
    if present.design is not PLAIN and sample_size:
        times = numbers.format_roughly(choice.needed / sample_size, math.ceil)
        more = f": label about {times} times as much"
    higher = budget.bound.measure.better == "higher"
    strictest = numbers.format_percent_toward(choice.certifiable, down=higher)
    return (
        "there is no threshold yet, for this takes "
        f"{needed}, and the sample {available} {sample_size:,}{more}. The "
        "strictest budget that it can certify is "
        f"{budget.bound.measure.key}={strictest}."
    )


def _describe_changes(before: Counts, after: Counts, words: Terminology) -> tuple[str, str]:
    """Describe the changes in TP and FP, as in "33 more spam" and "1 fewer good message"."""

    def by(difference: float, among: str, if_equal: str) -> str:
        size = abs(difference)
        if size >= 1:  # A sum of weights is rounded, but never to 0.
            size = round(size)
        amount, _, kind = format_message_count(among, size, words).partition(" ")
        if difference == 0:
            return f"{if_equal} {kind}"
        return f"{amount} {'more' if difference > 0 else 'fewer'} {kind}"

    caught = by(after.tp - before.tp, "spam", "as many")
    caught = caught.removesuffix(" messages").removesuffix(" message")
    # After "stops 26 more", "loses as many" would mean 26.
    lost = by(after.fp - before.fp, "ham", "no more")
    return caught.replace("as many spam", "as much spam"), lost


def describe_choice(choice: Choice, present: ClassifierResult) -> str:
    """Describe the chosen threshold, or why there is none, as a clause after a colon."""
    words = present.words
    if choice.is_todays:
        return f"change nothing, for {choice.because} Today it {describe_errors(present)}."
    if choice.because:
        return f"no threshold is advised: {choice.because}"
    if choice.threshold is None or choice.counts is None:
        return _explain_no_threshold(choice, present)
    way = "below" if present.settings.lower_is_spam else "above"
    flag = f"flag scores of {format_exact(choice.threshold)} and {way}."
    if not present.counts:
        errors = describe_errors(present.with_threshold(choice.threshold))
        return f"{flag} On this sample that {errors}."
    caught, lost = _describe_changes(present.counts, choice.counts, words)
    by = "by estimate, " if present.tally.is_weighted else ""
    effect = f"{flag} Against today, {by}that {words.stop}s {caught} and {words.loses} {lost}."
    gains_nothing = choice.counts.tp < present.counts.tp and choice.counts.fp >= present.counts.fp
    if choice.budget and not choice.limits_misses and gains_nothing:
        return f"{effect} All that it buys is the guarantee, so more labels may serve you better."
    return effect


def _describe_rule_advice(tuning: TuneFindings, opening: str) -> str:
    sentences: list[str] = []
    for name, proposal in tuning.rescoring.items():
        present, is_only = tuning.present[name], len(tuning.rescoring) == 1
        if is_only:
            start = opening
        elif sentences:
            start = f"For {name}"
        else:
            start = f"{opening}, for {name}"
        if proposal.changes:
            sentences.append(f"{start}: {rescoring.describe_rescoring(proposal, present)}")
            continue
        pair = [
            rescoring.explain_no_rescoring(proposal, present, "the" if is_only else "its"),
            f"{start}: {describe_choice(tuning.filters[name][0], present)}",
        ]
        sentences += pair if is_only else reversed(pair)
    return " ".join(sentences)


def describe_advice(tuning: TuneFindings, choices: Choices, *, is_first: bool) -> str:
    name, first = next(iter(choices.items()))
    words = tuning.first.words
    opening = f"To {describe_goal(first, tuning)}"
    if first.budget and is_first:
        opening += f", with {format_given_percent(tuning.first.settings.level)} confidence"
    if tuning.rescoring:
        return _describe_rule_advice(tuning, opening)
    changed = {
        name: c for name, c in choices.items() if c.threshold is not None and not c.is_todays
    }
    unchanged = [name for name, c in choices.items() if c.is_todays]
    if len(choices) == 1 or not (changed or unchanged):
        return f"{opening}: {describe_choice(first, tuning.present[name])}"

    def clause(name: str, choice: Choice) -> str:
        assert choice.threshold is not None and choice.counts
        text, current = f"{format_exact(choice.threshold)} for {name}", tuning.present[name].counts
        if not (is_first and current and len(changed) <= _FEW_FILTERS):
            return text
        caught, lost = _describe_changes(current, choice.counts, words)
        return f"{text} ({caught} {words.stopped}, {lost} {words.lost})"

    clauses = join_with_and([clause(*entry) for entry in changed.items()], DOZEN)
    sentences = [f"{opening}, set the threshold to {clauses}."] if changed else []
    if unchanged:
        start = "For" if changed else f"{opening}, change nothing: for"
        sentences.append(
            f"{start} {join_with_and(unchanged, DOZEN)}, no other threshold is shown to cost less "
            "than today's."
        )
    if lacking := [name for name in choices if name not in changed and name not in unchanged]:
        sentences.append(f"For {join_with_and(lacking, DOZEN)}, none can be shown to do that.")
    return " ".join(sentences)
