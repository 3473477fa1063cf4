"""Sentences on the paired tests between two classifiers."""

from collections.abc import Mapping

from fourfold.analyses.compare.findings import CompareFindings, Pair
from fourfold.render import numbers
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology

# _GAINS words a significant difference in a measure, and _DOUBTS the worst case without one.
_GAINS = {
    "sensitivity": "{stop}s {gap} more {of}{positive}",
    "fpr": "{loses} {gap} less {of}{negative}",
    "accuracy": "gets {gap} more of the items right",
    "auc": "has a higher AUC, by {gap},",
}


_DOUBTS = {
    "sensitivity": "{who} could miss up to {gap} more {of}{positive}",
    "fpr": "{who} could {lose} up to {gap} more {of}{negative}",
}


def _describe_gap(
    wording: Mapping[str, str], key: str, gap: float, words: Terminology, who: str = ""
) -> str:
    return words.fill(wording[key], who=who, gap=numbers.format_value(find_measure(key), abs(gap)))


def _describe_worst_case(pair: Pair, winner: str, key: str, words: Terminology) -> str:
    """Say how much worse the winner could be on a rate with no significant difference."""
    test, side = pair.tests[key], "{negative}" if key == "fpr" else "{positive}"
    if test.low is None or test.high is None:
        return words.fill(f"There is no {side} to compare them on.")
    is_high_bad = (winner == pair.a) == (find_measure(key).better == "lower")
    worst = test.high if is_high_bad else -test.low
    opening = words.fill(f"On {side} no difference was shown")
    if worst > 0:
        return f"{opening}: {_describe_gap(_DOUBTS, key, worst, words, winner)}."
    return f"{opening}."


def describe_gains(findings: CompareFindings, pair: Pair) -> list[tuple[str, str]]:
    """Return (winner, phrase) for each significant gain, such as "stops 2% more spam"."""
    words = findings.results[0].words
    return [
        (winner, _describe_gap(_GAINS, key, pair.tests[key].difference or 0, words))
        for key, winner in findings.winners_by_measure(pair).items()
        if winner
    ]


def describe_pair(findings: CompareFindings, pair: Pair) -> str:
    words = findings.results[0].words
    gains = findings.winners_by_measure(pair)
    significant = describe_gains(findings, pair)
    if not significant:
        # A ranking by another measure may well tell them apart.
        is_other = findings.is_rule_given or "auc" in gains
        by = f" by {' or '.join(gains)}" if is_other else ""
        return f"{pair.a} and {pair.b} cannot be told apart{by} on this much {words.data}."
    winner, gain = significant[0]
    if winner != significant[-1][0]:
        return f"A trade-off: {winner} {gain}, but {' '.join(significant[-1])}."
    loser = pair.b if winner == pair.a else pair.a
    if findings.is_better(winner, loser):
        claims = ", and ".join(map(" ".join, significant))
        return f"{winner} is better than {loser}: {claims}."
    data_notes = (_describe_worst_case(pair, winner, key, words) for key in gains if not gains[key])
    return " ".join([f"{winner} {gain} than {loser}.", *data_notes])
