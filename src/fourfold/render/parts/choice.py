"""The recommendation of a comparison, in words and as a chart."""

from collections.abc import Iterator
from itertools import islice

from fourfold.analyses.compare.costs import Costs
from fourfold.analyses.compare.findings import CompareFindings
from fourfold.analyses.compare.recommendation import stops_nothing
from fourfold.analyses.findings import classifier_noun
from fourfold.analyses.measuring.missing import count_unanswered, describe_missing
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


def _total_cost(findings: CompareFindings, result: ClassifierResult) -> float:
    lost, missed, price = Costs.from_result(result, findings.rank_by)
    return round(lost * price + missed, 9)


def _describe_outcome(result: ClassifierResult) -> str:
    if result.per_volume:
        return (
            f"in {headline.describe_volume(result)}, expect "
            f"{headline.describe_errors_per_volume(result)}"
        )
    return f"it {describe_errors(result)}"


def _describe_rival(rival: ClassifierResult) -> str:
    """Describe the rival's errors in the units that were used for the leader's."""
    if not rival.per_volume:
        return f"{rival.name} {describe_errors(rival, in_full=False)}"
    lost, missed = (
        numbers.format_rough_estimate(estimate).text for estimate in rival.per_volume.values()
    )
    return f"{rival.name} would have about {lost} {rival.words.lost} and {missed} missed"


def describe_assumed_prevalence(result: ClassifierResult) -> str:
    words, share = result.words, result.settings.prevalence
    if share is None:
        return ""
    return f" and {numbers.format_given_percent(share)} of the {words.data} is {words.positive}"


def _describe_cost_assumption(findings: CompareFindings) -> str:
    words = findings.results[0].words
    if not findings.rank_by.arguments:
        return "if the two rates of error count alike"
    price = format_cost(f"{findings.rank_by.arguments[0]:,g}", words)
    return (
        f"if {describe_one_false_positive(words)} costs as much as "
        f"{price}{describe_assumed_prevalence(findings.results[0])}"
    )


def _gains_by_name(
    findings: CompareFindings, leader: ClassifierResult, rival: ClassifierResult
) -> dict[str, str]:
    pair = findings.pair(leader.name, rival.name)
    return dict(describe_gains(findings, pair)) if pair else {}


def format_price(even: float) -> str:
    return f"{even:,.0f}" if even >= 10 else f"{even:.2g}"


def _describe_trade_off(
    findings: CompareFindings, leader: ClassifierResult, rival: ClassifierResult
) -> str:
    """Describe the trade-off between two classifiers and the cost at which they break even."""
    words = leader.words
    pair = findings.pair(leader.name, rival.name)
    gains = _gains_by_name(findings, leader, rival)
    assert pair
    leader_costs, rival_costs = (
        Costs.from_result(result, findings.rank_by) for result in (leader, rival)
    )
    break_even = leader_costs.break_even(rival_costs)
    if break_even is None:
        return describe_pair(findings, pair)
    side = "more" if rival_costs.lost < leader_costs.lost else "less"
    condition = (
        f"{describe_one_false_positive(words)} costs {side} than "
        f"{format_cost(format_price(break_even), words)}"
    )
    if len(gains) == 2:
        return (
            f"It is a trade-off: {leader.name} {gains[leader.name]}, but {rival.name} "
            f"{gains[rival.name]}, and is the cheaper of the two if {condition}."
        )
    if leader.name in gains:
        return f"{_describe_rival(rival)}, a trade that pays only if {condition}."
    return (
        f"But {rival.name} {gains[rival.name]}, while the lead of {leader.name} on the other error "
        f"may be luck: take {rival.name} if {condition}, or label more {words.data}."
    )


def _say_what_would_settle(
    findings: CompareFindings, leader: ClassifierResult, twin: ClassifierResult
) -> str:
    """Say what would break a tie, up to the words that take the leader for now."""
    pair = findings.pair(leader.name, twin.name)
    if pair and (ahead := findings.find_lead_where_answered(pair)):
        return (
            f"Where both answered, {ahead} is ahead by more than luck. But "
            f"{describe_missing([leader, twin])} Until then take {leader.name}"
        )
    replicates = ", or more replicates," if leader.runs and leader.runs.folds == 1 else ""
    more = f"More labelled {leader.words.data}{replicates}"
    return f"{more} would settle it; until then take {leader.name}"


def _describe_tie(
    findings: CompareFindings,
    leader: ClassifierResult,
    twin: ClassifierResult,
    rest: list[ClassifierResult],
) -> Iterator[str]:
    yield (
        f"{leader.name} and {twin.name} cannot be told apart on this much "
        f"{leader.words.data}: {leader.name} {describe_errors(leader)}, and {twin.name} "
        f"{describe_errors(twin, in_full=False)}."
    )
    if _total_cost(findings, leader) == _total_cost(findings, twin):
        yield "Take either."
    else:
        yield (
            f"{_say_what_would_settle(findings, leader, twin)}, the cheaper here "
            f"{_describe_cost_assumption(findings)}."
        )
    yield from headline.describe_expected_errors(leader)
    trade_offs = (rival for rival in rest if rival.name in _gains_by_name(findings, leader, rival))
    yield from (_describe_trade_off(findings, leader, rival) for rival in islice(trade_offs, 1))


def _recommend_by_cost(findings: CompareFindings, rivals: list[ClassifierResult]) -> Iterator[str]:
    leader, basis = findings.ranked[0], findings.recommendation.basis
    outcome = _describe_outcome(leader)
    if basis == "only-candidate":
        yield f"Only {leader.name} has verdicts that can be weighed here: {outcome}."
        yield from (describe_pair(findings, pair) for pair in findings.pairs[:1])
    elif basis == "better":
        others = join_with_and([rival.name for rival in rivals], 3)
        gains = leader.words.fill("{stop}s more {of}{positive} and {loses} less {of}{negative}")
        yield f"{leader.name} is better than {others}, so take it: it {gains}."
        yield f"{numbers.capitalize_first(outcome)}."
    elif basis == "tied":
        yield from _describe_tie(findings, leader, rivals[0], rivals[1:])
    else:
        is_level = _total_cost(findings, leader) == _total_cost(findings, rivals[0])
        how = f"as cheap as {rivals[0].name}" if is_level else "the cheapest"
        yield f"Take {leader.name}, {how} here {_describe_cost_assumption(findings)}: {outcome}."
        yield _describe_trade_off(findings, leader, rivals[0])


def _recommend_by_measure(
    findings: CompareFindings, rivals: list[ClassifierResult]
) -> Iterator[str]:
    rule, leader, advice = findings.rank_by, findings.ranked[0], findings.recommendation
    words, title = leader.words, rule.format_text(rule.title, leader.words)
    if title.lower() == rule.key:
        by = f"By {title}"
    else:
        by = f'By "{title}" ({rule.key})'
    ours = headline.format_measure(leader, rule.key)
    values = " against ".join(
        numbers.format_value(rule, result.value(rule.key)) for result in (leader, *rivals[:1])
    )
    if leader.counts and not findings.missing_class:
        outcome = _describe_outcome(leader)
    else:
        outcome = ""
    if advice.basis == "only-candidate":
        yield f"{by}, only {leader.name} can be judged here, at {ours}."
    elif advice.basis == "finite-loss":
        yield f"{by}, take {leader.name} ({values})."
        yield f"{join_with_and(advice.rivals, 3)} gave a true class a probability of 0."
    elif advice.basis == "ahead":
        theirs = f"{headline.format_measure(rivals[0], rule.key)} for {rivals[0].name}"
        lead = f"{ours} against {theirs}, a lead that is more than luck"
        yield f"{by}, take {leader.name}: it comes to {lead}."
        if outcome:
            yield f"{numbers.capitalize_first(outcome)}."
    elif advice.basis == "ahead-by-auc":
        pair = findings.pair(str(advice.filter), rivals[0].name)
        assert pair
        yield f"Take {advice.filter}: {describe_pair(findings, pair)}"
        yield f"There is too little {words.data} to rank them b{by[1:]}."
    else:
        if len(rivals) > 1:
            more = f", nor can {leader.name} and {len(rivals) - 1} more"
        else:
            more = ""
        yield (
            f"{by}, {leader.name} and {rivals[0].name} cannot be told apart on this much "
            f"{words.data} ({values}){more}."
        )
        until = _say_what_would_settle(findings, leader, rivals[0])
        if rivals[0].value(rule.key) == leader.value(rule.key):
            yield "Take either."
        else:
            yield f"{until}: {outcome}." if outcome else f"{until}."


def _describe_idle_leader(findings: CompareFindings) -> Iterator[str]:
    """Explain that the leader flags almost nothing, and so is not recommended."""
    leader, words = findings.ranked[0], findings.results[0].words
    caught = numbers.format_percent(leader.value("sensitivity") or 0)
    idle = f"{leader.name} ranks first only because it {words.stop}s {caught} of {words.positive}"
    working = [result for result in findings.ranked if result.counts and not stops_nothing(result)]
    noun = classifier_noun(words)
    if not findings.goes_by_cost:
        yield f"No {noun} can be chosen by {findings.rank_by.key}: {idle}."
        return
    assumption = _describe_cost_assumption(findings)
    yield f"No {noun} here is clearly cheaper than having none, {assumption}: {idle}."
    if working:
        rival = working[0]
        pays = f"{rival.name} {describe_errors(rival)}"
        if even := Costs.from_result(leader, findings.rank_by).break_even(
            Costs.from_result(rival, findings.rank_by)
        ):
            price = format_cost(format_price(even), words)
            pays += f", which pays if {describe_one_false_positive(words)} costs less than {price}"
        yield f"{pays}."


def _warn_if_worse_than_none(findings: CompareFindings) -> Iterator[str]:
    ratio, leader = findings.ranked[0].value(findings.rank_by.key), findings.ranked[0]
    if findings.rank_by.name == "tcr" and ratio is not None and ratio < 1:
        price = f"{findings.rank_by.arguments[0]:,g}"
        yield (
            f"At a cost of {price}, though, even {leader.name} is dearer than having "
            f"no {classifier_noun(leader.words)}: check the {format_option('cost')}."
        )


def explain_no_recommendation(findings: CompareFindings) -> str | None:
    """Return why the data cannot support a recommendation, or None if it can."""
    noun = classifier_noun(findings.results[0].words)
    if note := findings.blocked_by:
        return f"No {noun} can be chosen from this data. {note.text}"
    if findings.recommendation.basis == "missing-answers":
        return f"No {noun} can be chosen yet: {findings.missing_data_reason}"
    return None


def uncertain_order_remark(findings: CompareFindings) -> Iterator[Text]:
    """Yield a caveat if the cheapest classifier is not significantly cheaper than its rivals."""
    leader, tied = findings.ranked[0], findings.ranking[0].tied_with
    # A table of groups leaves no room for this on the screen.
    if not (findings.goes_by_cost and findings.recommendation.filter) or leader.groups:
        return
    if close := [name for name in tied if findings.winners(leader.name, name)]:
        yield Text(
            f"This much {leader.words.data} does not show that {leader.name} would also be "
            f"cheaper than {join_with_and(close, 3)} on other {leader.words.data}."
        )


def _describe_better_probabilities(findings: CompareFindings, best: str, twin: str) -> str:
    found = findings.find_better_probabilities(best, twin)
    assert found
    key, rule, words = found[1], findings.rank_by, findings.results[0].words
    pair = [findings.filters[name] for name in (best, twin)]
    values = " against ".join(numbers.format_value(rule, each.value(rule.key)) for each in pair)
    ours, theirs = (headline.format_measure(each, key) for each in pair)
    if key == "ece":
        lead = "are better calibrated, with a calibration error"
    else:
        lead = "are nearer the truth, with a Brier score"
    return (
        f"By {rule.key}, {best} and {twin} cannot be told apart on this much {words.data} "
        f"({values}). Take {best}: its probabilities {lead} of {ours} against {theirs}."
    )


def describe_recommendation(findings: CompareFindings) -> str:
    advice = findings.recommendation
    rivals = [findings.filters[name] for name in advice.rivals]
    if advice.basis == "undefined":
        noun = classifier_noun(findings.results[0].words)
        reason = findings.ranked[0][findings.rank_by.key].undefined_because
        if not findings.is_rule_given:
            reason = findings.missing_class or reason
        return (
            f"No {noun} can be chosen, for {reason}. {headline.describe_filters(findings.results)}"
        )
    if advice.basis == "stops-nothing":
        return " ".join(_describe_idle_leader(findings))
    if advice.basis == "better-probabilities":
        return _describe_better_probabilities(findings, str(advice.filter), rivals[0].name)
    if advice.basis == "rivals-gain-by-gaps":
        return (
            f"Take {advice.filter}. {join_with_and(advice.rivals, 3)} would seem to do better, but "
            "only for answers that are missing, and those count as errors here."
        )
    if advice.basis == "rival-loses-by-gaps":
        return (
            f"Take {advice.filter}. {rivals[0].name} is behind it because of "
            f"{count_unanswered(rivals[0]):,} answers that it did not give, and those count as "
            "errors here."
        )
    describe = _recommend_by_cost if findings.goes_by_cost else _recommend_by_measure
    return " ".join([*describe(findings, rivals), *_warn_if_worse_than_none(findings)])


def recommendation_chart(findings: CompareFindings) -> Chart:
    if findings.missing_class and not findings.is_rule_given:
        has_positives = findings.results[0].value("sensitivity") is not None
        return charts.rate_chart(findings.ranked, "sensitivity" if has_positives else "fpr")
    if not findings.goes_by_cost:
        return charts.rate_chart(findings.ranked, findings.rank_by.key)
    with_counts = [result for result in findings.ranked if result.counts]
    words = findings.results[0].words
    rows = {}
    for result in with_counts[:DOZEN]:
        lost, missed, price = Costs.from_result(result, findings.rank_by)
        rows[result.name] = (
            (lost * price, missed),
            describe_errors(result, in_full=False).replace(" and", ","),
        )
    caption = f"On this sample, {_describe_cost_assumption(findings)}. Shorter is cheaper."
    if len(with_counts) > DOZEN:
        caption += f" These are the cheapest {DOZEN} of {len(with_counts)}."
    kinds = words.cells.fp, words.cells.fn
    title = f"What each {classifier_noun(words)}'s mistakes cost"
    return charts.error_bar_chart(title, caption, kinds, rows)
