"""Other scores for some rules, in sentences and tables."""

from collections.abc import Iterator

from fourfold.present import numbers
from fourfold.present.document import Block, Chart, Figure, Heading, Table, Text
from fourfold.present.numbers import counted, exact, messages_of, signed, tallied
from fourfold.present.parts import charts
from fourfold.questions.measuring.measured import Measured
from fourfold.questions.tune.choosing import Choice
from fourfold.questions.tune.rescoring import Rescoring
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.measure import Measure
from fourfold.stats.registry import find
from fourfold.stats.words import Words


def _free_rate(own: Rescoring) -> Measure:
    return find("fpr" if own.after.limits_misses else "sensitivity")


def sides(own: Rescoring) -> dict[str, Choice]:
    return {"threshold alone": own.before, "with the changes": own.after}


def advice(own: Rescoring, present: Measured) -> str:
    """To follow a colon."""
    assert own.threshold is not None
    words, rate = present.words, _free_rate(own)
    before, after = (choice[rate.key].value for choice in sides(own).values())
    share = numbers.value_of(rate, after)
    does, what = (
        (words.loses, words.negative) if rate.key == "fpr" else (f"{words.stop}s", words.positive)
    )
    alone = (
        "where a threshold alone cannot keep the budget"
        if before is None
        else f"against {numbers.value_of(rate, before)} with a threshold alone"
    )
    return (
        f"rescore {counted(len(own.changes), 'rule')}, and flag scores of {exact(own.threshold)} "
        f"and {'below' if present.settings.lower_is_spam else 'above'}. On {words.everything} that "
        f"had no say in the changes, that {does} {share} of {what}, {alone}."
    )


def no_advice(own: Rescoring, present: Measured, whose: str) -> str:
    choice, words = own.before, present.words
    if own.none_because == "too little mail" and choice.budget and choice.needed:
        needed = messages_of(choice.budget.among, 2 * choice.needed, words)
        has = "has" if present.design is PLAIN else "is worth only"
        return (
            f"To tune {whose} rules on one half and check them on the other takes {needed}, "
            f"and the sample {has} about {2 * (choice.sample_size or 0):,}."
        )
    return f"Leave {whose} rules as they are: no real gain was found."


def picture(own: Rescoring, words: Words) -> Chart:
    rate = _free_rate(own)
    rows = {
        title: (choice[rate.key], at, numbers.value_of(rate, choice[rate.key].value))
        for at, (title, choice) in enumerate(sides(own).items())
        if choice.counts
    }
    caption = f"Within {own.after.goal}, on the half that the fit never saw."
    return charts.ranges(rate.say(rate.question, words), caption, rows)


def change_blocks(own: Rescoring, words: Words, whose: str) -> Iterator[Block]:
    yield Heading(f"{whose}The changes, the most telling first")
    rows: list[list[str | Figure]] = [
        [rule, signed(points), *map(tallied, own.hits[rule].values())]
        for rule, points in own.changes.items()
    ]
    yield Table(["rule", "change", f"{words.positive} hit", f"{words.negative} hit"], rows)
    if not own.lines:
        yield Text(
            "For the lines of configuration, name the columns after the filter, as in "
            "spamassassin_score and spamassassin_rules."
        )
