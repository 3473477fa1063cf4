"""Tables of misclassified items and of the rules behind the false positives."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fourfold.analyses.findings import classifier_noun
from fourfold.analyses.measuring.mistakes import BY_ALL, DOUBTFUL, Mistake, Rule
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render import numbers
from fourfold.render.document import Block, Details, Figure, Heading, Table, Text
from fourfold.render.numbers import format_count
from fourfold.stats.words import Terminology

_FEW_RULES, _MOST_RULES = 3, 30
_CONFIDENT_FIRST = {
    "fp": "The most confident false positives",
    "fn": "The most confident misses",
    "wrong": "Mistakes",
}
# With several annotators or runs, the mistakes come in another order.
_DOUBTFUL_FIRST = {
    "fp": "False positives, likeliest wrong truths first",
    "fn": "Misses, likeliest wrong truths first",
    "wrong": "Mistakes, likeliest wrong truths first",
}


def error_analysis_blocks(
    results: Sequence[ClassifierResult], *, has_room: bool
) -> Iterator[Block]:
    noun = classifier_noun(results[0].words)
    shared = next((result.mistakes for result in results if BY_ALL in result.mistakes), {})
    if doubtful := shared.get(DOUBTFUL, ()):
        heading, table = _mistake_blocks(
            "These labels deserve a second look", doubtful, scores=False
        )
        yield from (heading, Text(f"Every {noun} confidently disagrees with them."), table)
    yield from _mistake_blocks(
        f"Every {noun} got these wrong, though not all were confident",
        [mistake for mistake in shared.get(BY_ALL, ()) if mistake not in doubtful],
        scores=False,
    )
    for result in results:
        prefix = f"{result.name}: " if len(results) > 1 else ""
        has_scores = result.tally.has_scores
        titles = _DOUBTFUL_FIRST if result.agreement or result.runs else _CONFIDENT_FIRST
        for kind, title in titles.items():
            yield from _mistake_blocks(
                prefix + title, result.mistakes.get(kind, ()), scores=has_scores and kind != "wrong"
            )
        if rules := result.rules:
            title = f"{prefix}The rules behind the false positives"
            brief: list[Block] = [Heading(title), _rule_table(rules[:_FEW_RULES], result.words)]
            yield Details(
                title, partial(_rule_blocks, rules, result.words), brief if has_room else ()
            )


def _format_truth(mistake: Mistake) -> Figure:
    return Figure(
        mistake.truth, f"taken for {mistake.verdict}" if mistake.verdict else "", wraps=True
    )


def _format_score(score: float | None, format_known: Callable[[float], str]) -> str:
    return "none" if score is None else format_known(score)


def _mistake_blocks(
    title: str, mistakes: Sequence[Mistake], *, scores: bool = True
) -> Iterator[Block]:
    if not mistakes:
        return
    columns: dict[str, list[str | Figure]] = {
        "id": [Figure(m.id, m.place if m.place and m.place != m.id else "") for m in mistakes],
        "subject" if any(m.subject for m in mistakes) else "": [
            (m.subject or "")[:120] for m in mistakes
        ],
    }
    if scores:
        columns["score"] = [_format_score(m.score, numbers.format_exact) for m in mistakes]
    else:
        columns["truth"] = list(map(_format_truth, mistakes))
        if any(m.score is not None for m in mistakes):
            columns["margin"] = [_format_score(m.score, numbers.format_number) for m in mistakes]
    if any(m.dissent is not None for m in mistakes):
        columns["votes for the verdict"] = [
            numbers.format_percent(m.dissent or 0) for m in mistakes
        ]
    if any(m.runs for m in mistakes):
        columns["runs wrong"] = [str(m.runs) for m in mistakes]
    yield Heading(title)
    yield Table(list(columns), list(zip(*columns.values(), strict=True)), 2)


def _rule_table(rules: Sequence[Rule], words: Terminology) -> Table:
    rows = [
        [
            rule.rule,
            format_count(rule.false_positives),
            numbers.UNDEFINED if rule.spam_hit is None else numbers.format_percent(rule.spam_hit),
            numbers.format_percent(rule.ham_hit),
            numbers.UNDEFINED if rule.s_o is None else numbers.format_number(rule.s_o),
        ]
        for rule in rules
    ]
    return Table(
        ["", "false positives", f"{words.positive} hit", f"{words.negative} hit", "S/O"], rows
    )


def _rule_blocks(rules: Sequence[Rule], words: Terminology) -> Iterator[Block]:
    yield Text(
        f"S/O is 1 for a rule that hits only {words.positive}, and 0.5 for one that tells nothing."
    )
    yield _rule_table(rules[:_MOST_RULES], words)
    if len(rules) > _MOST_RULES:
        yield Text(f"These are the first of {len(rules):,} rules. The JSON has all.")
