"""Which filter to take, and why. A choice may rest on a cost; only a test makes one "better"."""

import math
from collections.abc import Iterator
from itertools import islice

from fourfold.errors import format_option
from fourfold.present import numbers
from fourfold.present.document import DOZEN, Chart, Text
from fourfold.present.numbers import join_with_and
from fourfold.present.parts import charts, headline
from fourfold.present.parts.headline import (
    describe_errors,
    describe_one_false_positive,
    format_cost,
)
from fourfold.present.parts.pairs import describe_gains, describe_pair
from fourfold.questions.compare.comparison import CompareFindings
from fourfold.questions.compare.costs import Costs
from fourfold.questions.doubts import NEXT_TO_NOTHING
from fourfold.questions.measuring.measured import ClassifierResult
from fourfold.questions.measuring.missing import count_unanswered


def _lacking_class(found: CompareFindings) -> str | None:
    reasons = (
        result[key].undefined_because
        for result in found.results
        for key in ("sensitivity", "fpr")
        if result.counts
    )
    return next(filter(None, reasons), None)


def goes_by_cost(found: CompareFindings) -> bool:
    return bool(not found.is_rule_given and found.ranked[0].counts and not _lacking_class(found))


def _rivals(found: CompareFindings) -> list[ClassifierResult]:
    """In their order, those that have a value and were tested against the first."""
    leader, *rest = (found.filters[p.filter] for p in found.ranking if p.value is not None)
    return [r for r in rest if found.baseline in (None, leader.name, r.name)]


def _cost(found: CompareFindings, result: ClassifierResult) -> float:
    lost, missed, price = Costs.of(result, found.rank_by)
    return round(lost * price + missed, 9)


def _what_it_does(result: ClassifierResult) -> str:
    if result.per_volume:
        return (
            f"in {headline.describe_volume(result)}, expect "
            f"{headline.describe_errors_per_volume(result)}"
        )
    return f"it {describe_errors(result)}"


def _beside_it(rival: ClassifierResult) -> str:
    """In the units of what the first does."""
    if not rival.per_volume:
        return f"{rival.name} {describe_errors(rival, in_full=False)}"
    lost, missed = (numbers.format_rough_estimate(each).text for each in rival.per_volume.values())
    return f"{rival.name} would have about {lost} {rival.words.lost} and {missed} missed"


def describe_assumed_prevalence(result: ClassifierResult) -> str:
    words, share = result.words, result.settings.prevalence
    if share is None:
        return ""
    return (
        f" and {numbers.format_given_percent(share)} of the {words.everything} is {words.positive}"
    )


def _assumption(found: CompareFindings) -> str:
    words = found.results[0].words
    if not found.rank_by.arguments:
        return "if the two rates of error count alike"
    price = format_cost(f"{found.rank_by.arguments[0]:,g}", words)
    return (
        f"if {describe_one_false_positive(words)} costs as much as "
        f"{price}{describe_assumed_prevalence(found.results[0])}"
    )


def _gains(
    found: CompareFindings, leader: ClassifierResult, rival: ClassifierResult
) -> dict[str, str]:
    pair = found.pair(leader.name, rival.name)
    return dict(describe_gains(found, pair)) if pair else {}


def format_price(even: float) -> str:
    return f"{even:,.0f}" if even >= 10 else f"{even:.2g}"


def _against(found: CompareFindings, leader: ClassifierResult, rival: ClassifierResult) -> str:
    """What is traded for what, and what would settle it."""
    words, pair, shown = (
        leader.words,
        found.pair(leader.name, rival.name),
        _gains(found, leader, rival),
    )
    assert pair
    ours, theirs = (Costs.of(result, found.rank_by) for result in (leader, rival))
    if (even := ours.break_even(theirs)) is None:
        return describe_pair(found, pair)
    side = "more" if theirs.lost < ours.lost else "less"
    condition = (
        f"{describe_one_false_positive(words)} costs {side} than "
        f"{format_cost(format_price(even), words)}"
    )
    if len(shown) == 2:
        return (
            f"It is a trade-off: {leader.name} {shown[leader.name]}, but {rival.name} "
            f"{shown[rival.name]}, and is the cheaper of the two if {condition}."
        )
    if leader.name in shown:
        return f"{_beside_it(rival)}, a trade that pays only if {condition}."
    return (
        f"But {rival.name} {shown[rival.name]}, while the lead of {leader.name} on the other error "
        f"may be luck: take {rival.name} if {condition}, or label more {words.everything}."
    )


def _between_twins(
    found: CompareFindings,
    leader: ClassifierResult,
    twin: ClassifierResult,
    rest: list[ClassifierResult],
) -> Iterator[str]:
    yield (
        f"{leader.name} and {twin.name} cannot be told apart on this much "
        f"{leader.words.everything}: {leader.name} {describe_errors(leader)}, and {twin.name} "
        f"{describe_errors(twin, in_full=False)}."
    )
    if _cost(found, leader) == _cost(found, twin):
        yield "Take either."
    else:
        yield (
            f"More labelled {leader.words.everything} would settle it; until then take "
            f"{leader.name}, the cheaper here {_assumption(found)}."
        )
    yield from headline.describe_expected_errors(leader)
    traded = (each for each in rest if each.name in _gains(found, leader, each))
    yield from (_against(found, leader, each) for each in islice(traded, 1))


def _by_cost(found: CompareFindings) -> Iterator[str]:
    leader, rivals = found.ranked[0], _rivals(found)
    words, does = leader.words, _what_it_does(leader)
    open_rivals = [each for each in rivals if not found.is_better(leader.name, each.name)]
    if not rivals:
        yield f"Only {leader.name} has verdicts that can be weighed here: {does}."
        yield from (describe_pair(found, pair) for pair in found.pairs[:1])
    elif not open_rivals:
        others = join_with_and([each.name for each in rivals], 3)
        gains = words.fill("{stop}s more {of}{positive} and {loses} less {of}{negative}")
        yield f"{leader.name} is better than {others}, so take it: it {gains}."
        yield f"{does[0].upper()}{does[1:]}."
    elif not _gains(found, leader, rival := open_rivals[0]):
        yield from _between_twins(found, leader, rival, open_rivals[1:])
    else:
        is_level = _cost(found, leader) == _cost(found, rival)
        how = f"as cheap as {rival.name}" if is_level else "the cheapest"
        yield f"Take {leader.name}, {how} here {_assumption(found)}: {does}."
        yield _against(found, leader, rival)


def _by_measure(found: CompareFindings) -> Iterator[str]:
    rule, leader, rivals = found.rank_by, found.ranked[0], _rivals(found)
    words, title = leader.words, rule.say(rule.title, leader.words)
    by = f"By {title}" if title.lower() == rule.key else f'By "{title}" ({rule.key})'
    ours = headline.format_measure(leader, rule.key)
    tied = [each for each in rivals if each.name in found.ranking[0].tied_with]
    values = " against ".join(
        numbers.format_value(rule, r.value(rule.key)) for r in (leader, *(tied or rivals)[:1])
    )
    does = _what_it_does(leader) if leader.counts and not _lacking_class(found) else ""
    if not rivals:
        yield f"{by}, only {leader.name} can be judged here, at {ours}."
    elif (
        rule.is_of_probabilities and leader.value(rule.key) != rivals[0].value(rule.key) == math.inf
    ):
        yield f"{by}, take {leader.name} ({values})."
        yield f"{join_with_and([r.name for r in rivals], 3)} gave a true class a probability of 0."
    elif rule.no_interval:
        yield f"{by}, {leader.name} is ahead of {rivals[0].name} on this sample ({values})."
        yield f"That may be luck: {rule.no_interval}."
    elif not tied:
        theirs = f"{headline.format_measure(rivals[0], rule.key)} for {rivals[0].name}"
        lead = f"{ours} against {theirs}, a lead that is more than luck"
        yield f"{by}, take {leader.name}: it comes to {lead}."
        yield from [f"{does[0].upper()}{does[1:]}."] if does else ()
    elif by_auc := _settled_by_auc(found, leader, tied):
        yield by_auc
        yield f"There is too little {words.everything} to rank them b{by[1:]}."
    else:
        more = f", nor can {leader.name} and {len(tied) - 1} more" if len(tied) > 1 else ""
        yield (
            f"{by}, {leader.name} and {tied[0].name} cannot be told apart on this much "
            f"{words.everything} ({values}){more}."
        )
        is_level = tied[0].value(rule.key) == leader.value(rule.key)
        until = f"More labelled {words.everything} would settle it; until then take {leader.name}"
        yield "Take either." if is_level else f"{until}: {does}." if does else f"{until}."


def _settled_by_auc(
    found: CompareFindings, leader: ClassifierResult, tied: list[ClassifierResult]
) -> str:
    """Where the rule is only the usual one, a difference that the tests show decides."""
    gains = [] if found.is_rule_given else [(each, _gains(found, leader, each)) for each in tied]
    if beating := [each for each, shown in gains if each.name in shown]:
        winner = rival = max(beating, key=lambda each: each.value("auc") or 0)
    elif gains and all(shown for _, shown in gains):
        winner, rival = leader, tied[0]
    else:
        return ""
    pair = found.pair(leader.name, rival.name)
    return f"Take {winner.name}: {describe_pair(found, pair)}" if pair else ""


def _of_idle_leader(found: CompareFindings) -> Iterator[str]:
    """A filter that stops next to nothing is as good as having none, and is never advised."""
    leader, words = found.ranked[0], found.results[0].words
    caught = numbers.format_percent(leader.value("sensitivity") or 0)
    idle = f"{leader.name} ranks first only because it {words.stop}s {caught} of {words.positive}"
    working = [each for each in found.ranked if each.counts and not _is_idle(each)]
    if not goes_by_cost(found):
        yield f"No filter can be chosen by {found.rank_by.key}: {idle}."
        return
    yield f"No filter here is clearly cheaper than having none, {_assumption(found)}: {idle}."
    for rival in working[:1]:
        pays = f"{rival.name} {describe_errors(rival)}"
        if even := Costs.of(leader, found.rank_by).break_even(Costs.of(rival, found.rank_by)):
            price = format_cost(format_price(even), words)
            pays += f", which pays if {describe_one_false_positive(words)} costs less than {price}"
        yield f"{pays}."


def _is_idle(result: ClassifierResult, below: float = NEXT_TO_NOTHING) -> bool:
    caught = result.value("sensitivity") if result.counts else None
    return caught is not None and caught < below


def _against_no_filter(found: CompareFindings) -> Iterator[str]:
    ratio, leader = found.ranked[0].value(found.rank_by.key), found.ranked[0]
    if found.rank_by.name == "tcr" and ratio is not None and ratio < 1:
        price = f"{found.rank_by.arguments[0]:,g}"
        yield (
            f"At a cost of {price}, though, even {leader.name} is dearer than having no filter: "
            f"check the {format_option('cost')}."
        )


def explain_no_recommendation(found: CompareFindings) -> str | None:
    """Say why no filter is advised, where the data cannot bear a choice."""
    if note := found.blocked_by:
        return f"No filter can be chosen from this data. {note.text}"
    if because := found.choice_hangs_on:
        return f"No filter can be chosen yet: {because}"
    return None


def uncertain_order_remark(found: CompareFindings) -> Iterator[Text]:
    """Where one filter is taken for its cost, and the tests do not show that it costs less."""
    leader, tied = found.ranked[0], found.ranking[0].tied_with
    is_taken = goes_by_cost(found) and not (explain_no_recommendation(found) or _is_idle(leader))
    is_said = is_taken and not leader.groups  # whose table takes the room
    rivals = (found.filters[name] for name in tied) if is_said else ()
    if close := [each.name for each in rivals if _gains(found, leader, each)]:
        yield Text(
            f"This much {leader.words.everything} does not show that {leader.name} would also be "
            f"cheaper than {join_with_and(close, 3)} on other {leader.words.everything}."
        )


def describe_recommendation(found: CompareFindings) -> str:
    reason = None if found.is_rule_given else _lacking_class(found)
    if found.ranking[0].value is None:
        reason = reason or found.ranked[0][found.rank_by.key].undefined_because
    if reason:
        return f"No filter can be chosen, for {reason}. {headline.describe_filters(found.results)}"
    leader = found.ranked[0]
    # Whoever ranks by a measure of their own may well want a filter that catches little.
    is_idle = _is_idle(leader, NEXT_TO_NOTHING / 10) if found.is_rule_given else _is_idle(leader)
    if is_idle and not found.rank_by.scores:
        return " ".join(_of_idle_leader(found))
    if found.seem_ahead:
        others = join_with_and(found.seem_ahead, 3)
        return (
            f"Take {leader.name}. {others} would seem to do better, but only for answers that are "
            "missing, and those count as errors here."
        )
    if (rival := found.ranked[1]).name in found.behind_for_gaps:
        return (
            f"Take {leader.name}. {rival.name} is behind it because of {count_unanswered(rival):,} "
            "answers that it did not give, and those count as errors here."
        )
    reasons = _by_cost(found) if goes_by_cost(found) else _by_measure(found)
    return " ".join([*reasons, *_against_no_filter(found)])


def recommendation_chart(found: CompareFindings) -> Chart:
    if not goes_by_cost(found):
        return charts.rate_chart(found.ranked, found.rank_by.key)
    counted, words = [result for result in found.ranked if result.counts], found.results[0].words
    rows = {}
    for result in counted[:DOZEN]:
        lost, missed, price = Costs.of(result, found.rank_by)
        rows[result.name] = (
            (lost * price, missed),
            describe_errors(result, in_full=False).replace(" and", ","),
        )
    caption = f"On this sample, {_assumption(found)}. Shorter is cheaper."
    if len(counted) > DOZEN:
        caption += f" These are the cheapest {DOZEN} of {len(counted)}."
    kinds = words.cells.fp, words.cells.fn
    return charts.error_bar_chart("What each filter's mistakes cost", caption, kinds, rows)
