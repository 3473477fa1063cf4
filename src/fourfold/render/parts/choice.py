"""Which filter to take, and why. A choice may rest on a cost; only a test makes one "better"."""

import math
from collections.abc import Iterator
from itertools import islice

from fourfold.analyses.compare.comparison import CompareFindings
from fourfold.analyses.compare.costs import Costs
from fourfold.analyses.doubts import NEXT_TO_NOTHING
from fourfold.analyses.measuring.missing import count_unanswered
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import format_option
from fourfold.render import numbers
from fourfold.render.document import DOZEN, Chart, Text
from fourfold.render.numbers import join_with_and
from fourfold.render.parts import charts, headline
from fourfold.render.parts.headline import (
    describe_errors,
    describe_one_false_positive,
    format_cost,
)
from fourfold.render.parts.pairs import describe_gains, describe_pair


def _lacking_class(findings: CompareFindings) -> str | None:
    reasons = (
        result[key].undefined_because
        for result in findings.results
        for key in ("sensitivity", "fpr")
        if result.counts
    )
    return next(filter(None, reasons), None)


def goes_by_cost(findings: CompareFindings) -> bool:
    return bool(
        not findings.is_rule_given and findings.ranked[0].counts and not _lacking_class(findings)
    )


def _rivals(findings: CompareFindings) -> list[ClassifierResult]:
    """In their order, those that have a value and were tested against the first."""
    leader, *rest = (findings.filters[p.filter] for p in findings.ranking if p.value is not None)
    return [r for r in rest if findings.baseline in (None, leader.name, r.name)]


def _cost(findings: CompareFindings, result: ClassifierResult) -> float:
    lost, missed, price = Costs.of(result, findings.rank_by)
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


def _assumption(findings: CompareFindings) -> str:
    words = findings.results[0].words
    if not findings.rank_by.arguments:
        return "if the two rates of error count alike"
    price = format_cost(f"{findings.rank_by.arguments[0]:,g}", words)
    return (
        f"if {describe_one_false_positive(words)} costs as much as "
        f"{price}{describe_assumed_prevalence(findings.results[0])}"
    )


def _gains(
    findings: CompareFindings, leader: ClassifierResult, rival: ClassifierResult
) -> dict[str, str]:
    pair = findings.pair(leader.name, rival.name)
    return dict(describe_gains(findings, pair)) if pair else {}


def format_price(even: float) -> str:
    return f"{even:,.0f}" if even >= 10 else f"{even:.2g}"


def _against(findings: CompareFindings, leader: ClassifierResult, rival: ClassifierResult) -> str:
    """What is traded for what, and what would settle it."""
    words, pair, shown = (
        leader.words,
        findings.pair(leader.name, rival.name),
        _gains(findings, leader, rival),
    )
    assert pair
    ours, theirs = (Costs.of(result, findings.rank_by) for result in (leader, rival))
    if (even := ours.break_even(theirs)) is None:
        return describe_pair(findings, pair)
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
    findings: CompareFindings,
    leader: ClassifierResult,
    twin: ClassifierResult,
    rest: list[ClassifierResult],
) -> Iterator[str]:
    yield (
        f"{leader.name} and {twin.name} cannot be told apart on this much "
        f"{leader.words.everything}: {leader.name} {describe_errors(leader)}, and {twin.name} "
        f"{describe_errors(twin, in_full=False)}."
    )
    if _cost(findings, leader) == _cost(findings, twin):
        yield "Take either."
    else:
        yield (
            f"More labelled {leader.words.everything} would settle it; until then take "
            f"{leader.name}, the cheaper here {_assumption(findings)}."
        )
    yield from headline.describe_expected_errors(leader)
    traded = (each for each in rest if each.name in _gains(findings, leader, each))
    yield from (_against(findings, leader, each) for each in islice(traded, 1))


def _by_cost(findings: CompareFindings) -> Iterator[str]:
    leader, rivals = findings.ranked[0], _rivals(findings)
    words, does = leader.words, _what_it_does(leader)
    open_rivals = [each for each in rivals if not findings.is_better(leader.name, each.name)]
    if not rivals:
        yield f"Only {leader.name} has verdicts that can be weighed here: {does}."
        yield from (describe_pair(findings, pair) for pair in findings.pairs[:1])
    elif not open_rivals:
        others = join_with_and([each.name for each in rivals], 3)
        gains = words.fill("{stop}s more {of}{positive} and {loses} less {of}{negative}")
        yield f"{leader.name} is better than {others}, so take it: it {gains}."
        yield f"{does[0].upper()}{does[1:]}."
    elif not _gains(findings, leader, rival := open_rivals[0]):
        yield from _between_twins(findings, leader, rival, open_rivals[1:])
    else:
        is_level = _cost(findings, leader) == _cost(findings, rival)
        how = f"as cheap as {rival.name}" if is_level else "the cheapest"
        yield f"Take {leader.name}, {how} here {_assumption(findings)}: {does}."
        yield _against(findings, leader, rival)


def _by_measure(findings: CompareFindings) -> Iterator[str]:
    rule, leader, rivals = findings.rank_by, findings.ranked[0], _rivals(findings)
    words, title = leader.words, rule.say(rule.title, leader.words)
    by = f"By {title}" if title.lower() == rule.key else f'By "{title}" ({rule.key})'
    ours = headline.format_measure(leader, rule.key)
    tied = [each for each in rivals if each.name in findings.ranking[0].tied_with]
    values = " against ".join(
        numbers.format_value(rule, r.value(rule.key)) for r in (leader, *(tied or rivals)[:1])
    )
    does = _what_it_does(leader) if leader.counts and not _lacking_class(findings) else ""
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
    elif by_auc := _settled_by_auc(findings, leader, tied):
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
    findings: CompareFindings, leader: ClassifierResult, tied: list[ClassifierResult]
) -> str:
    """Where the rule is only the usual one, a difference that the tests show decides."""
    gains = (
        [] if findings.is_rule_given else [(each, _gains(findings, leader, each)) for each in tied]
    )
    if beating := [each for each, shown in gains if each.name in shown]:
        winner = rival = max(beating, key=lambda each: each.value("auc") or 0)
    elif gains and all(shown for _, shown in gains):
        winner, rival = leader, tied[0]
    else:
        return ""
    pair = findings.pair(leader.name, rival.name)
    return f"Take {winner.name}: {describe_pair(findings, pair)}" if pair else ""


def _of_idle_leader(findings: CompareFindings) -> Iterator[str]:
    """A filter that stops next to nothing is as good as having none, and is never advised."""
    leader, words = findings.ranked[0], findings.results[0].words
    caught = numbers.format_percent(leader.value("sensitivity") or 0)
    idle = f"{leader.name} ranks first only because it {words.stop}s {caught} of {words.positive}"
    working = [each for each in findings.ranked if each.counts and not _is_idle(each)]
    if not goes_by_cost(findings):
        yield f"No filter can be chosen by {findings.rank_by.key}: {idle}."
        return
    yield f"No filter here is clearly cheaper than having none, {_assumption(findings)}: {idle}."
    for rival in working[:1]:
        pays = f"{rival.name} {describe_errors(rival)}"
        if even := Costs.of(leader, findings.rank_by).break_even(Costs.of(rival, findings.rank_by)):
            price = format_cost(format_price(even), words)
            pays += f", which pays if {describe_one_false_positive(words)} costs less than {price}"
        yield f"{pays}."


def _is_idle(result: ClassifierResult, below: float = NEXT_TO_NOTHING) -> bool:
    caught = result.value("sensitivity") if result.counts else None
    return caught is not None and caught < below


def _against_no_filter(findings: CompareFindings) -> Iterator[str]:
    ratio, leader = findings.ranked[0].value(findings.rank_by.key), findings.ranked[0]
    if findings.rank_by.name == "tcr" and ratio is not None and ratio < 1:
        price = f"{findings.rank_by.arguments[0]:,g}"
        yield (
            f"At a cost of {price}, though, even {leader.name} is dearer than having no filter: "
            f"check the {format_option('cost')}."
        )


def explain_no_recommendation(findings: CompareFindings) -> str | None:
    """Say why no filter is advised, where the data cannot bear a choice."""
    if note := findings.blocked_by:
        return f"No filter can be chosen from this data. {note.text}"
    if because := findings.choice_hangs_on:
        return f"No filter can be chosen yet: {because}"
    return None


def uncertain_order_remark(findings: CompareFindings) -> Iterator[Text]:
    """Where one filter is taken for its cost, and the tests do not show that it costs less."""
    leader, tied = findings.ranked[0], findings.ranking[0].tied_with
    is_taken = goes_by_cost(findings) and not (
        explain_no_recommendation(findings) or _is_idle(leader)
    )
    is_said = is_taken and not leader.groups  # whose table takes the room
    rivals = (findings.filters[name] for name in tied) if is_said else ()
    if close := [each.name for each in rivals if _gains(findings, leader, each)]:
        yield Text(
            f"This much {leader.words.everything} does not show that {leader.name} would also be "
            f"cheaper than {join_with_and(close, 3)} on other {leader.words.everything}."
        )


def describe_recommendation(findings: CompareFindings) -> str:
    reason = None if findings.is_rule_given else _lacking_class(findings)
    if findings.ranking[0].value is None:
        reason = reason or findings.ranked[0][findings.rank_by.key].undefined_because
    if reason:
        return (
            f"No filter can be chosen, for {reason}. {headline.describe_filters(findings.results)}"
        )
    leader = findings.ranked[0]
    # Whoever ranks by a measure of their own may well want a filter that catches little.
    is_idle = _is_idle(leader, NEXT_TO_NOTHING / 10) if findings.is_rule_given else _is_idle(leader)
    if is_idle and not findings.rank_by.scores:
        return " ".join(_of_idle_leader(findings))
    if findings.seem_ahead:
        others = join_with_and(findings.seem_ahead, 3)
        return (
            f"Take {leader.name}. {others} would seem to do better, but only for answers that are "
            "missing, and those count as errors here."
        )
    if (rival := findings.ranked[1]).name in findings.behind_for_gaps:
        return (
            f"Take {leader.name}. {rival.name} is behind it because of {count_unanswered(rival):,} "
            "answers that it did not give, and those count as errors here."
        )
    reasons = _by_cost(findings) if goes_by_cost(findings) else _by_measure(findings)
    return " ".join([*reasons, *_against_no_filter(findings)])


def recommendation_chart(findings: CompareFindings) -> Chart:
    if not goes_by_cost(findings):
        return charts.rate_chart(findings.ranked, findings.rank_by.key)
    counted, words = (
        [result for result in findings.ranked if result.counts],
        findings.results[0].words,
    )
    rows = {}
    for result in counted[:DOZEN]:
        lost, missed, price = Costs.of(result, findings.rank_by)
        rows[result.name] = (
            (lost * price, missed),
            describe_errors(result, in_full=False).replace(" and", ","),
        )
    caption = f"On this sample, {_assumption(findings)}. Shorter is cheaper."
    if len(counted) > DOZEN:
        caption += f" These are the cheapest {DOZEN} of {len(counted)}."
    kinds = words.cells.fp, words.cells.fn
    return charts.error_bar_chart("What each filter's mistakes cost", caption, kinds, rows)
