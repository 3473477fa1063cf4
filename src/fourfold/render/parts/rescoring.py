"""Sentences, tables and charts on proposed changes to rule scores."""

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


def _unconstrained_rate(rescoring: Rescoring) -> Measure:
    """Return the rate that the budget does not constrain."""
    return find_measure("fpr" if rescoring.after.limits_misses else "sensitivity")


def before_and_after(rescoring: Rescoring) -> dict[str, Choice]:
    return {"threshold alone": rescoring.before, "with the changes": rescoring.after}


def describe_rescoring(rescoring: Rescoring, present: ClassifierResult) -> str:
    """Describe the proposed rule scores and their held-out effect, as a clause after a colon."""
    assert rescoring.threshold is not None
    words, rate = present.words, _unconstrained_rate(rescoring)
    before, after = (choice[rate.key].value for choice in before_and_after(rescoring).values())
    share = numbers.format_value(rate, after)
    if rate.key == "fpr":
        verb, class_name = words.loses, words.negative
    else:
        verb, class_name = f"{words.stop}s", words.positive
    if before is None:
        alone = "where a threshold alone cannot keep the budget"
    else:
        alone = f"against {numbers.format_value(rate, before)} with a threshold alone"
    return (
        f"rescore {pluralize(len(rescoring.changes), 'rule')}, and flag scores of "
        f"{format_exact(rescoring.threshold)} "
        f"and {'below' if present.settings.lower_is_spam else 'above'}. On {words.data} that "
        f"had no say in the changes, that {verb} {share} of {class_name}, {alone}."
    )


def explain_no_rescoring(rescoring: Rescoring, present: ClassifierResult, whose: str) -> str:
    choice, words = rescoring.before, present.words
    if rescoring.none_because == "too little mail" and choice.budget and choice.needed:
        needed = format_message_count(choice.budget.among, 2 * choice.needed, words)
        available = "has" if present.design is PLAIN else "is worth only"
        return (
            f"To tune {whose} rules on one half and check them on the other takes {needed}, "
            f"and the sample {available} about {2 * (choice.sample_size or 0):,}."
        )
    return f"Leave {whose} rules as they are: no real gain was found."


def rescoring_chart(rescoring: Rescoring, words: Terminology) -> Chart:
    rate = _unconstrained_rate(rescoring)
    rows = {
        title: (choice[rate.key], index, numbers.format_value(rate, choice[rate.key].value))
        for index, (title, choice) in enumerate(before_and_after(rescoring).items())
        if choice.counts
    }
    caption = f"Within {rescoring.after.goal}, on the half that the fit never saw."
    return charts.interval_chart(rate.format_text(rate.question, words), caption, rows)


def change_blocks(rescoring: Rescoring, words: Terminology, whose: str) -> Iterator[Block]:
    yield Heading(f"{whose}The changes, the most telling first")
    rows: list[list[str | Figure]] = [
        [rule, format_signed(points), *map(format_count, rescoring.hits[rule].values())]
        for rule, points in rescoring.changes.items()
    ]
    yield Table(["rule", "change", f"{words.positive} hit", f"{words.negative} hit"], rows)
    if not rescoring.lines:
        yield Text(
            "For the lines of configuration, name the columns after the filter, as in "
            "spamassassin_score and spamassassin_rules."
        )
