"""A comparison in words and tables."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from fourfold.analyses.compare.findings import CompareFindings, Pair
from fourfold.errors import Note, format_option
from fourfold.render import numbers
from fourfold.render.document import Block, BulletList, Details, Figure, Heading, Table, Text
from fourfold.render.numbers import format_count
from fourfold.render.pages.page import Page
from fourfold.render.pages.report import list_methods, report_blocks
from fourfold.render.parts import choice
from fourfold.render.parts.combining import describe_combination
from fourfold.render.parts.groups import describe_groups
from fourfold.render.parts.headline import format_title
from fourfold.render.parts.pairs import describe_pair
from fourfold.render.parts.remarks import filter_notes, group_notes
from fourfold.render.parts.requirements import describe_gate, requirement_blocks
from fourfold.stats.estimate import Estimate
from fourfold.stats.registry import find_measure

_MOST_ON_SCREEN = 3  # pairs


class ComparePage(Page[CompareFindings]):
    def title(self) -> str:
        return format_title(self.findings.results)

    def conclusion(self) -> str:
        findings = self.findings
        if findings.checks:
            first = findings.results[0]
            return describe_gate(
                findings.checks, str(findings.baseline), first.settings.level, first.words
            )
        if reason := choice.explain_no_recommendation(findings):
            return reason
        groups = [next(describe_groups(findings))] if any(findings.worse_groups.values()) else []
        both = findings.combined
        lead = (
            describe_combination(findings, both)
            if both
            else [choice.describe_recommendation(findings)]
        )
        return " ".join([*lead, *groups])

    def remarks(self) -> Iterable[Note]:
        findings = self.findings
        return (
            *filter_notes(findings.filters),
            *group_notes(findings.worse_groups),
        )

    def methods(self) -> dict[str, str]:
        pairs = self.findings.pairs
        tests = {key: test.method for pair in pairs for key, test in pair.tests.items()}
        used = {m: [key for key in tests if tests[key] == m] for m in tests.values() if m}
        paired = {f"paired: {method}": ", ".join(keys) for method, keys in used.items()}
        return list_methods(self.findings.results[0]) | paired

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        if not (findings.checks or findings.combined):
            yield from (choice.uncertain_order_remark(findings))
        yield choice.recommendation_chart(findings)
        yield from requirement_blocks(findings.checks, findings.results[0].settings.level)
        ranking = partial(_ranking, findings)
        if not findings.goes_by_cost:
            yield from (Heading("Ranking"), *ranking())
        rest = list(report_blocks(findings, findings.ranked))
        # The tables of rates stand first, as they bear out the answer.
        first = next((at for at, block in enumerate(rest) if not isinstance(block, Table)), 0)
        yield from rest[:first]
        if not findings.blocked_by:
            yield from _pair_blocks(findings, self.answer())
        yield from rest[first:]
        if findings.goes_by_cost:
            yield Details("Ranking", ranking)
        if findings.wrong_alone:
            yield Details("Who got it wrong", partial(_mistakes, findings))
        asides = [n.text for n in self.notes if n.code == "auc-order" and not n.warning]
        asked = findings.results[0].settings.measure
        if asked:
            brief = [Heading("The paired tests"), *_tests(findings, _of_leader(findings), asked)]
        else:
            brief = []
        yield Details(
            "The paired tests",
            lambda: [*_tests(findings, _in_order(findings)), *map(Text, asides)],
            brief,
        )


def _in_order(findings: CompareFindings) -> list[Pair]:
    """The pairs of the first in the ranking, then those of the second."""
    place = {each.filter: at for at, each in enumerate(findings.ranking)}
    return sorted(findings.pairs, key=lambda pair: sorted((place[pair.a], place[pair.b])))


def _of_leader(findings: CompareFindings) -> list[Pair]:
    leader = findings.baseline or findings.ranking[0].filter
    return [pair for pair in _in_order(findings) if leader in (pair.a, pair.b)]


def _pair_blocks(findings: CompareFindings, answer: str) -> Iterator[Block]:
    title, one = "What the tests show", findings.results[0]
    if any("fpr" in keys for keys in findings.deciding.values()):
        title += one.words.fill(", in shares of all {of}{positive} and of all {of}{negative}")
    said = (describe_pair(findings, pair) for pair in _of_leader(findings)[:_MOST_ON_SCREEN])
    first = [sentence for sentence in said if sentence not in answer]
    brief: list[Block] = [Heading(title), BulletList(first)] if first else []
    if len(findings.pairs) == 1:
        yield from brief
        return
    has_room = not (
        one.groups
        or one.per_volume
        or one.settings.measure
        or findings.is_rule_given
        or findings.checks
    )

    def every_pair() -> list[Block]:
        return [BulletList([describe_pair(findings, pair) for pair in _in_order(findings)])]

    yield Details(title, every_pair, brief if has_room else ())


def _ranking(findings: CompareFindings) -> Iterator[Block]:
    measure, words = findings.rank_by, findings.results[0].words
    question = measure.say(measure.question, words)
    how = " or ".join(
        map(format_option, ("cost", "rank_by") if findings.ranked[0].counts else ("rank_by",))
    )
    yield Text(f"By {measure.key}. {question} {how} changes the rule.")
    # Where the tests are of other measures, "tied" would read as a denial of what they show.
    is_tested = findings.is_rule_given or any(
        measure.key in keys for keys in findings.deciding.values()
    )
    rows: list[list[str | Figure]] = []
    for place in findings.ranking:
        tied = place.tied_with if is_tested else []
        others = " and ".join(tied) if len(tied) <= 2 else f"{len(tied)} others"
        ties = others and f"tied with {others}"
        value = numbers.format_estimate_or_reason(
            measure, findings.filters[place.filter][measure.key]
        )
        rows.append([Figure(f"{place.rank}{'=' if ties else '.'} {place.filter}", ties), value])
    yield Table(["", ""], rows)
    if findings.pairing.with_gaps:
        yield Text("The order counts each answer that a filter lacks as an error.")
    if not is_tested:
        yield Text(
            "This is the order on this sample. A few false positives move it much, so on other "
            f"{words.everything} filters whose intervals overlap could change places."
        )


def _mistakes(findings: CompareFindings) -> Iterator[Block]:
    alone, by_all, words = findings.wrong_alone, findings.wrong_by_all, findings.results[0].words
    if "fp" in by_all:
        titles = {"fp": words.cells.fp, "fn": words.cells.fn}
    else:
        titles = {"total": "wrong"}
    lines = {f"{name} alone": counts for name, counts in alone.items()} | {"all of them": by_all}
    yield Table(
        ["", *titles.values()],
        [[who, *(format_count(counts[kind]) for kind in titles)] for who, counts in lines.items()],
    )


def _tests(
    findings: CompareFindings, pairs: Sequence[Pair], only: Sequence[str] = ()
) -> Iterator[Block]:
    level = numbers.format_given_percent(findings.results[0].settings.level)
    yield Text(
        f"Each is the first filter minus the second, with its {level} interval. p is corrected "
        "(Holm) for the number of tests; * marks more than luck."
    )
    rows: list[list[str | Figure]] = []
    for pair in pairs:
        title = f"{pair.a} minus {pair.b}"
        for key in only or pair.tests:
            test = pair.tests[key]
            gap = Estimate(value=test.difference, low=test.low, high=test.high)
            p = numbers.format_p_value(test.p_adjusted) + (
                " *" if test.is_shown(findings.risk) else ""
            )
            rows.append([title, key, numbers.format_estimate(find_measure(key), gap), p])
            title = ""
    yield Table(["", "", "difference", "p"], rows, text_columns=2)
