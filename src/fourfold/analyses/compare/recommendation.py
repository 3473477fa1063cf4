"""Recommend a filter. Cost may decide the choice, but "better" requires a significant test."""

import math

from fourfold.analyses.compare.findings import CompareFindings, Recommendation
from fourfold.analyses.data_checks import MIN_USEFUL_RECALL
from fourfold.analyses.measuring.result import ClassifierResult


def stops_nothing(result: ClassifierResult, below: float = MIN_USEFUL_RECALL) -> bool:
    """Return whether a filter's recall is so low that it is practically useless."""
    recall = result.value("sensitivity") if result.counts else None
    return recall is not None and recall < below


def _find_obstacle(findings: CompareFindings) -> Recommendation | None:
    """Return a recommendation of no filter, with the reason, if none can be recommended."""
    if findings.blocked_by:
        return Recommendation(None, "blocked")
    if findings.missing_data_reason:
        return Recommendation(None, "missing-answers")
    if findings.ranking[0].value is None or (findings.missing_class and not findings.is_rule_given):
        return Recommendation(None, "undefined")
    # A user who chose the metric may really want a filter with low recall.
    if findings.is_rule_given:
        least_recall = MIN_USEFUL_RECALL / 10
    else:
        least_recall = MIN_USEFUL_RECALL
    if stops_nothing(findings.ranked[0], least_recall) and not findings.rank_by.scores:
        return Recommendation(None, "stops-nothing")
    return None


def _recommend_by_cost(findings: CompareFindings, leader: str, rivals: list[str]) -> Recommendation:
    unbeaten = [name for name in rivals if not findings.is_better(leader, name)]
    if not unbeaten:
        return Recommendation(leader, "better", rivals)
    if findings.winners(leader, unbeaten[0]):
        return Recommendation(leader, "cheaper", unbeaten)
    return Recommendation(leader, "tied", unbeaten)


def _break_tie_by_auc(
    findings: CompareFindings, leader: str, tied: list[str]
) -> Recommendation | None:
    ahead = [name for name in tied if name in findings.winners(leader, name)]
    if ahead:
        best = max(ahead, key=lambda name: findings.filters[name].value("auc") or 0)
        return Recommendation(best, "ahead-by-auc", [leader])
    if all(findings.winners(leader, name) for name in tied):
        return Recommendation(leader, "ahead-by-auc", tied)
    return None


def _recommend_by_measure(
    findings: CompareFindings, leader: str, rivals: list[str]
) -> Recommendation:
    measure = findings.rank_by
    best, second = (findings.filters[name].value(measure.key) for name in (leader, rivals[0]))
    if measure.is_of_probabilities and best != second == math.inf:
        return Recommendation(leader, "finite-loss", rivals)
    tied = [name for name in rivals if name in findings.ranking[0].tied_with]
    if not tied:
        return Recommendation(leader, "ahead", rivals)
    # A measure that the user chose is not overruled by another.
    if findings.is_rule_given:
        by_auc = None
    else:
        by_auc = _break_tie_by_auc(findings, leader, tied)
    return by_auc or Recommendation(leader, "tied", tied)


def recommend(findings: CompareFindings) -> Recommendation:
    """Return the filter to choose, if any, and the basis for choosing it."""
    if obstacle := _find_obstacle(findings):
        return obstacle
    leader, *rest = (place.filter for place in findings.ranking if place.value is not None)
    if findings.ahead_ignoring_missing:
        return Recommendation(leader, "rivals-gain-by-gaps", findings.ahead_ignoring_missing)
    second = findings.ranking[1].filter
    if second in findings.behind_due_to_missing:
        return Recommendation(leader, "rival-loses-by-gaps", [second])
    # With a baseline, the other filters were not tested against each other.
    rivals = [name for name in rest if findings.baseline in (None, leader, name)]
    if not rivals:
        return Recommendation(leader, "only-candidate")
    choose = _recommend_by_cost if findings.goes_by_cost else _recommend_by_measure
    advice = choose(findings, leader, rivals)
    if advice.basis != "tied":
        return advice
    twins = [leader, advice.rivals[0]]
    if better := findings.find_better_probabilities(*twins):
        twins.remove(better[0])
        return Recommendation(better[0], "better-probabilities", twins)
    return advice
