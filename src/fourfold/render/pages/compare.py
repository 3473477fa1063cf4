"""The page for `compare`, which ranks classifiers and reports paired tests."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from fourfold.analyses.compare.findings import CompareFindings, Pair
from fourfold.analyses.findings import classifier_noun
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
from fourfold.render.parts.notes import filter_notes, group_notes
from fourfold.render.parts.pairs import describe_pair
from fourfold.render.parts.requirements import describe_gate, requirement_blocks
from fourfold.stats.estimate import Estimate
from fourfold.stats.registry import find_measure

_MOST_PAIRS_ON_SCREEN = 3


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
        if findings.combined:
            lead = list(describe_combination(findings, findings.combined))
        else:
            lead = [choice.describe_recommendation(findings)]
        return " ".join([*lead, *groups])

    def extra_notes(self) -> Iterable[Note]:
        findings = self.findings
        return (
            *filter_notes(findings.filters),
            *group_notes(findings),
            *_note_single_runs(findings),
        )

    def methods(self) -> dict[str, str]:
        pairs = self.findings.pairs
        tests = {key: test.method for pair in pairs for key, test in pair.tests.items()}
        keys_by_method = {m: [key for key in tests if tests[key] == m] for m in tests.values() if m}
        paired = {f"paired: {method}": ", ".join(keys) for method, keys in keys_by_method.items()}
        return list_methods(self.findings.results[0]) | paired

    def evidence(self) -> Iterator[Block]:
        findings = self.findings
        if not (findings.checks or findings.combined):
            yield from choice.uncertain_order_remark(findings)
        yield choice.recommendation_chart(findings)
        result = findings.results[0]
        yield from requirement_blocks(findings.checks, result.settings.level, result.words)
        ranking = partial(_ranking_blocks, findings)
        if not findings.goes_by_cost:
            yield from (Heading("Ranking"), *ranking())
        rest = list(report_blocks(findings, findings.ranked))
        # The tables of rates come first, because they support the conclusion.
        first = next((index for index, block in enumerate(rest) if not isinstance(block, Table)), 0)
        yield from rest[:first]
        if not findings.blocked_by:
            yield from _pair_blocks(findings, self.answer())
        yield from rest[first:]
        if findings.goes_by_cost:
            yield Details("Ranking", ranking)
        if findings.wrong_alone:
            yield Details("Who got it wrong", partial(_mistake_blocks, findings))
        asides = [n.text for n in self.notes if n.code == "auc-order" and not n.warning]
        extra_measures = findings.results[0].settings.measure
        if extra_measures:
            brief = [
                Heading("The paired tests"),
                *_test_blocks(findings, _leader_pairs(findings), extra_measures),
            ]
        else:
            brief = []
        yield Details(
            "The paired tests",
            lambda: [*_test_blocks(findings, _sort_pairs(findings)), *map(Text, asides)],
            brief,
        )


def _note_single_runs(findings: CompareFindings) -> Iterator[Note]:
    """Another seed alone can give a model a real lead, which is then no merit of its recipe."""
    first = findings.results[0]
    has_lead = any(findings.winners(pair.a, pair.b) for pair in findings.pairs)
    if has_lead and not (first.classes.about_mail or first.runs or findings.checks):
        text = (
            "This is about these classifiers as they are. To compare the ways of making them, run "
            f"each with several seeds, and give {format_option('replicate')}."
        )
        yield Note("single-runs", text)


def _sort_pairs(findings: CompareFindings) -> list[Pair]:
    """Sort the pairs by the rank of their better classifier, then by that of the other."""
    position = {entry.filter: index for index, entry in enumerate(findings.ranking)}
    return sorted(findings.pairs, key=lambda pair: sorted((position[pair.a], position[pair.b])))


def _leader_pairs(findings: CompareFindings) -> list[Pair]:
    leader = findings.baseline or findings.ranking[0].filter
    return [pair for pair in _sort_pairs(findings) if leader in (pair.a, pair.b)]


def _pair_blocks(findings: CompareFindings, answer: str) -> Iterator[Block]:
    title, result = "What the tests show", findings.results[0]
    if any("fpr" in keys for keys in findings.primary_metrics.values()):
        title += result.words.fill(", in shares of all {of}{positive} and of all {of}{negative}")
    sentences = (
        describe_pair(findings, pair) for pair in _leader_pairs(findings)[:_MOST_PAIRS_ON_SCREEN]
    )
    unsaid = [sentence for sentence in sentences if sentence not in answer]
    brief: list[Block] = [Heading(title), BulletList(unsaid)] if unsaid else []
    if len(findings.pairs) == 1:
        yield from brief
        return
    has_room = not (
        result.groups
        or result.per_volume
        or result.settings.measure
        or findings.is_rule_given
        or findings.checks
    )

    def every_pair() -> list[Block]:
        return [BulletList([describe_pair(findings, pair) for pair in _sort_pairs(findings)])]

    yield Details(title, every_pair, brief if has_room else ())


def _ranking_blocks(findings: CompareFindings) -> Iterator[Block]:
    measure, words = findings.rank_by, findings.results[0].words
    noun = classifier_noun(words)
    question = measure.format_text(measure.question, words)
    how = " or ".join(
        map(format_option, ("cost", "rank_by") if findings.ranked[0].counts else ("rank_by",))
    )
    yield Text(f"By {measure.key}. {question} {how} changes the rule.")
    # Where the tests are of other measures, "tied" would read as a denial of what they show.
    is_tested = findings.is_rule_given or any(
        measure.key in keys for keys in findings.primary_metrics.values()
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
    if findings.pairing.with_missing_data:
        yield Text(f"The order counts each answer that a {noun} lacks as an error.")
    if not is_tested:
        yield Text(
            "This is the order on this sample. A few false positives move it much, so on other "
            f"{words.data} {noun}s whose intervals overlap could change places."
        )


def _mistake_blocks(findings: CompareFindings) -> Iterator[Block]:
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


def _test_blocks(
    findings: CompareFindings, pairs: Sequence[Pair], only: Sequence[str] = ()
) -> Iterator[Block]:
    level = numbers.format_given_percent(findings.results[0].settings.level)
    noun = classifier_noun(findings.results[0].words)
    yield Text(
        f"Each is the first {noun} minus the second, with its {level} interval. p is corrected "
        "(Holm) for the number of tests; * marks more than luck."
    )
    rows: list[list[str | Figure]] = []
    for pair in pairs:
        title = f"{pair.a} minus {pair.b}"
        for key in only or pair.tests:
            test = pair.tests[key]
            gap = Estimate(value=test.difference, low=test.low, high=test.high)
            p = numbers.format_p_value(test.p_adjusted) + (
                " *" if test.is_significant(findings.alpha) else ""
            )
            rows.append([title, key, numbers.format_estimate(find_measure(key), gap), p])
            title = ""
    yield Table(["", "", "difference", "p"], rows, text_columns=2)
