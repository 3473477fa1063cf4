"""Is a second filter worth having?"""

from collections.abc import Iterator

from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.costs import Costs, default_cost
from fourfold.analyses.compare.findings import CompareFindings
from fourfold.render import numbers
from fourfold.render.numbers import format_message_count, join_with_and
from fourfold.render.parts import choice
from fourfold.render.parts.headline import (
    describe_errors,
    describe_one_false_positive,
    format_cost,
)
from fourfold.stats.registry import find_measure

# What it mends, and at what cost.
_EFFECTS = {
    "any": (
        "Adding {others} to {first} {stop}s {share} of the {spam} that {first} misses",
        "and {loses} {more} more",
    ),
    "all": (
        "Flagging only what {others} can confirm saves {share} of the {ham} that {first} {loses}",
        "and misses {more} more",
    ),
}


def _effect(findings: CompareFindings, both: Combined, others: str) -> str:
    first, is_any = findings.filters[both.first], both.filter == "any"
    words, counts, share = (
        first.words,
        first.counts,
        numbers.format_estimate(find_measure("fpr"), both.share_mended),
    )
    assert counts

    def size(amount: float) -> float:
        if first.tally.is_weighted and amount >= 10:
            return round(amount)
        return amount

    mends, costs = _EFFECTS[both.filter]
    mending = words.fill(
        mends,
        others=others,
        first=both.first,
        share=numbers.format_count(size(both.mended)),
        spam=format_message_count("spam", size(counts.fn), words),
        ham=format_message_count("ham", size(counts.fp), words),
    )
    more = format_message_count("ham" if is_any else "spam", size(both.added), words).split(" ", 1)
    cost = words.fill(costs, more=more[0] if both.added else "no")
    rate = f" ({share.text}; {share.detail.strip('()')})" if share.detail else ""
    estimated = "By estimate: " if first.tally.is_weighted else ""
    return f"{estimated}{mending}{rate}, {cost} {more[1]}."


def _worth(findings: CompareFindings, both: Combined, subject: str) -> str:
    first, is_any = findings.filters[both.first], both.filter == "any"
    words, pair = first.words, findings.pair(both.filter, both.first)
    assert pair
    if not both.mended:
        return f"So {subject} is not worth having here."
    if findings.gains(pair)["sensitivity" if is_any else "fpr"] != both.filter:
        return f"That is too little {words.everything} to show that {subject} is worth having."
    if findings.goes_by_cost:
        rule = findings.rank_by
    else:
        rule = find_measure(f"tcr@{default_cost(first)}")
    ours, theirs = (Costs.of(findings.filters[name], rule) for name in (both.filter, both.first))
    even = ours.break_even(theirs)
    if even is None:
        test = pair.tests["fpr" if is_any else "sensitivity"]
        most = numbers.format_percent(max(abs(test.low or 0), abs(test.high or 0)))
        if is_any:
            risk = "{lose} up to {most} more {of}{negative}"
        else:
            risk = "miss up to {most} more"
        return words.fill(
            f"So {{subject}} is worth having, though it could {risk}.", subject=subject, most=most
        )
    price = format_cost(choice.format_price(even), words)
    condition = (
        f"{describe_one_false_positive(words)} costs {'less' if is_any else 'more'} than {price}"
    )
    answer = (
        f"On this sample, {subject} is worth having only if "
        f"{condition}{choice.describe_assumed_prevalence(first)}"
    )
    if not findings.goes_by_cost:
        return f"{answer}."
    assumed = f"{ours.price:,.3g}" if ours.price < 100 else f"{ours.price:,.0f}"
    outcome = "it is" if (ours.price < even) == is_any else "it is not"
    return f"{answer}. At the cost of {assumed} assumed here, {outcome}."


def describe_combination(findings: CompareFindings, both: Combined) -> Iterator[str]:
    rest = [name for name in findings.filters if name not in (both.filter, both.first)]
    if both.share_mended.value is None:
        first = findings.filters[both.first]
        yield f"{both.first} {describe_errors(first)}, so {both.filter} has nothing to mend here."
    else:
        yield _effect(findings, both, join_with_and(rest, 3))
        yield _worth(findings, both, "a second filter" if len(rest) == 1 else "the combination")
    leader = findings.ranked[0]
    if not findings.goes_by_cost:
        yield choice.describe_recommendation(findings)
    elif leader.name in rest:
        yield (
            f"Cheapest of all is {leader.name} alone, which "
            f"{describe_errors(leader, in_full=False)}."
        )
