"""Sentences on whether combining classifiers is better than using one."""

from collections.abc import Iterator

from fourfold.analyses.compare.combining import Combined
from fourfold.analyses.compare.costs import Costs, default_cost
from fourfold.analyses.compare.findings import CompareFindings
from fourfold.analyses.findings import classifier_noun
from fourfold.render import numbers
from fourfold.render.numbers import format_message_count, join_with_and
from fourfold.render.parts import choice
from fourfold.render.parts.headline import (
    describe_errors,
    describe_one_false_positive,
    format_cost,
)
from fourfold.stats.registry import find_measure

# Each way of combining has one phrase for the errors it fixes and one for those it adds.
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


def _describe_effect(findings: CompareFindings, combined: Combined, others: str) -> str:
    first, is_any = findings.filters[combined.first], combined.filter == "any"
    words, counts = first.words, first.counts
    share = numbers.format_estimate(find_measure("fpr"), combined.share_mended)
    assert counts

    def size(amount: float) -> float:
        if first.tally.is_weighted and amount >= 10:
            return round(amount)
        return amount

    mends, costs = _EFFECTS[combined.filter]
    benefit = words.fill(
        mends,
        others=others,
        first=combined.first,
        share=numbers.format_count(size(combined.mended)),
        spam=format_message_count("spam", size(counts.fn), words),
        ham=format_message_count("ham", size(counts.fp), words),
    )
    added = format_message_count("ham" if is_any else "spam", size(combined.added), words)
    amount, _, noun = added.partition(" ")
    cost = words.fill(costs, more=amount if combined.added else "no")
    rate = f" ({share.text}; {share.detail.strip('()')})" if share.detail else ""
    prefix = "By estimate: " if first.tally.is_weighted else ""
    return f"{prefix}{benefit}{rate}, {cost} {noun}."


def _describe_worth(findings: CompareFindings, combined: Combined, subject: str) -> str:
    first, is_any = findings.filters[combined.first], combined.filter == "any"
    words, pair = first.words, findings.pair(combined.filter, combined.first)
    assert pair
    if not combined.mended:
        return f"So {subject} is not worth having here."
    if findings.winners_by_measure(pair)["sensitivity" if is_any else "fpr"] != combined.filter:
        return f"That is too little {words.data} to show that {subject} is worth having."
    if findings.goes_by_cost:
        rule = findings.rank_by
    else:
        rule = find_measure(f"tcr@{default_cost(first)}")
    combined_costs, single_costs = (
        Costs.from_result(findings.filters[name], rule)
        for name in (combined.filter, combined.first)
    )
    break_even = combined_costs.break_even(single_costs)
    if break_even is None:
        test = pair.tests["fpr" if is_any else "sensitivity"]
        most = numbers.format_percent(max(abs(test.low or 0), abs(test.high or 0)))
        if is_any:
            drawback = "{lose} up to {most} more {of}{negative}"
        else:
            drawback = "miss up to {most} more"
        return words.fill(
            f"So {{subject}} is worth having, though it could {drawback}.",
            subject=subject,
            most=most,
        )
    price = format_cost(choice.format_price(break_even), words)
    condition = (
        f"{describe_one_false_positive(words)} costs {'less' if is_any else 'more'} than {price}"
    )
    answer = (
        f"On this sample, {subject} is worth having only if "
        f"{condition}{choice.describe_assumed_prevalence(first)}"
    )
    if not findings.goes_by_cost:
        return f"{answer}."
    assumed_price = (
        f"{combined_costs.price:,.3g}"
        if combined_costs.price < 100
        else f"{combined_costs.price:,.0f}"
    )
    outcome = "it is" if (combined_costs.price < break_even) == is_any else "it is not"
    return f"{answer}. At the cost of {assumed_price} assumed here, {outcome}."


def describe_combination(findings: CompareFindings, combined: Combined) -> Iterator[str]:
    rest = [name for name in findings.filters if name not in (combined.filter, combined.first)]
    if combined.share_mended.value is None:
        first = findings.filters[combined.first]
        errors = describe_errors(first)
        yield f"{combined.first} {errors}, so {combined.filter} has nothing to mend here."
    else:
        yield _describe_effect(findings, combined, join_with_and(rest, 3))
        noun = classifier_noun(findings.results[0].words)
        yield _describe_worth(
            findings, combined, f"a second {noun}" if len(rest) == 1 else "the combination"
        )
    leader = findings.ranked[0]
    if not findings.goes_by_cost:
        yield choice.describe_recommendation(findings)
    elif leader.name in rest:
        yield (
            f"Cheapest of all is {leader.name} alone, which "
            f"{describe_errors(leader, in_full=False)}."
        )
