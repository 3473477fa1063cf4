"""Other scores for some rules, in sentences and tables."""

from collections.abc import Iterator

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.rescoring import Rescoring
from fourfold.render import numbers
from fourfold.render.document import Block, Chart, Figure, Heading, Table, Text
from fourfold.render.numbers import (
    format_count,
    format_exact,
    format_message_count,
    format_signed,
    pluralize,
)
from fourfold.render.parts import charts
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.measure import Measure
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology


def _free_rate(own: Rescoring) -> Measure:
    return find_measure("fpr" if own.after.limits_misses else "sensitivity")


def before_and_after(own: Rescoring) -> dict[str, Choice]:
    return {"threshold alone": own.before, "with the changes": own.after}


def describe_rescoring(own: Rescoring, present: ClassifierResult) -> str:
    """To follow a colon."""
    assert own.threshold is not None
    words, rate = present.words, _free_rate(own)
    before, after = (choice[rate.key].value for choice in before_and_after(own).values())
    share = numbers.format_value(rate, after)
    if rate.key == "fpr":
        does, what = words.loses, words.negative
    else:
        does, what = f"{words.stop}s", words.positive
    if before is None:
        alone = "where a threshold alone cannot keep the budget"
    else:
        alone = f"against {numbers.format_value(rate, before)} with a threshold alone"
    return (
        f"rescore {pluralize(len(own.changes), 'rule')}, and flag scores of "
        f"{format_exact(own.threshold)} "
        f"and {'below' if present.settings.lower_is_spam else 'above'}. On {words.everything} that "
        f"had no say in the changes, that {does} {share} of {what}, {alone}."
    )


def explain_no_rescoring(own: Rescoring, present: ClassifierResult, whose: str) -> str:
    choice, words = own.before, present.words
    if own.none_because == "too little mail" and choice.budget and choice.needed:
        needed = format_message_count(choice.budget.among, 2 * choice.needed, words)
        available = "has" if present.design is PLAIN else "is worth only"
        return (
            f"To tune {whose} rules on one half and check them on the other takes {needed}, "
            f"and the sample {available} about {2 * (choice.sample_size or 0):,}."
        )
    return f"Leave {whose} rules as they are: no real gain was found."


def rescoring_chart(own: Rescoring, words: Terminology) -> Chart:
    rate = _free_rate(own)
    rows = {
        title: (choice[rate.key], at, numbers.format_value(rate, choice[rate.key].value))
        for at, (title, choice) in enumerate(before_and_after(own).items())
        if choice.counts
    }
    caption = f"Within {own.after.goal}, on the half that the fit never saw."
    return charts.interval_chart(rate.say(rate.question, words), caption, rows)


def change_blocks(own: Rescoring, words: Terminology, whose: str) -> Iterator[Block]:
    yield Heading(f"{whose}The changes, the most telling first")
    rows: list[list[str | Figure]] = [
        [rule, format_signed(points), *map(format_count, own.hits[rule].values())]
        for rule, points in own.changes.items()
    ]
    yield Table(["rule", "change", f"{words.positive} hit", f"{words.negative} hit"], rows)
    if not own.lines:
        yield Text(
            "For the lines of configuration, name the columns after the filter, as in "
            "spamassassin_score and spamassassin_rules."
        )
