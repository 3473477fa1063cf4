"""The page for `tune`, which recommends thresholds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from fourfold.analyses.findings import classifier_noun, display_name
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.errors import Note
from fourfold.render import numbers
from fourfold.render.document import (
    Block,
    BulletList,
    Chart,
    Code,
    Details,
    Figure,
    Heading,
    Table,
    Text,
    make_printable,
    make_section,
)
from fourfold.render.numbers import format_exact, format_given_percent
from fourfold.render.pages.page import Page
from fourfold.render.parts import charts, outcomes, rescoring
from fourfold.render.parts.clusters import describe_concentrated_losses
from fourfold.render.parts.headline import describe_errors, format_title
from fourfold.render.parts.notes import filter_notes
from fourfold.render.parts.thresholds import (
    Choices,
    describe_advice,
    describe_choice,
    describe_goal,
)
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.engine.statistic import METHOD
from fourfold.stats.registry import find_measure
from fourfold.stats.thresholds import FOLDS
from fourfold.stats.words import Terminology

_FEW_GOALS = 3


class TunePage(Page[TuneFindings]):
    def extra_notes(self) -> Iterator[Note]:
        if self.findings.has_budget and not self.findings.blocked_by:
            level = format_given_percent(self.findings.first.settings.level)
            words = self.findings.first.words
            text = (
                f"Each guarantee holds, with {level} confidence, on {words.data} like this "
                f"sample, and only if the {classifier_noun(words)} was not trained or chosen on it."
            )
            yield Note("guarantee", text)
        for note in filter_notes(self.findings.present):
            is_of_today = note.code == "dominant-cluster"
            yield replace(note, text=f"Today, t{note.text[1:]}") if is_of_today else note

    def methods(self) -> dict[str, str]:
        used = self.findings.settings_used
        if self.findings.first.design is not PLAIN:
            return {METHOD: "thresholds within a budget, and rates"}
        budgets = {"binomial order statistics": "thresholds within a budget"}
        return (budgets if used["budget"] else {}) | {used["interval"]: "rates"}

    def title(self) -> str:
        whom = format_title(list(self.findings.present.values()))
        if self.findings.rescoring:
            what = "Rule scores and thresholds"
        else:
            what = "Thresholds"
        return f"{what} for {whom}".replace("for The", "for the")

    def conclusion(self) -> str:
        if note := self.findings.blocked_by:
            return f"No threshold can be advised from this data. {note.text}"
        goals = enumerate(_group_by_goal(self.findings))
        sentences = [
            describe_advice(self.findings, choices, is_first=not index) for index, choices in goals
        ]
        if len(self.findings.present) == 1:
            sentences += outcomes.describe_refused_good_mail(self.findings.first, " today")
        return " ".join(
            [*self._describe_losses(), *sentences, *_describe_side_effects(self.findings)]
        )

    def _describe_losses(self) -> Iterator[str]:
        for name, result in self.findings.present.items():
            if sentence := describe_concentrated_losses(result):
                is_alone = len(self.findings.present) == 1
                yield sentence if is_alone else f"For {name}, t{sentence[1:]}"

    def evidence(self) -> Iterator[Block]:
        tuning, goals = self.findings, _group_by_goal(self.findings)

        if tuning.blocked_by:
            yield _score_chart(tuning, 0)
            return

        def in_full() -> Iterator[Block]:
            return chain.from_iterable(_goal_blocks(tuning, choices) for choices in goals)

        remarks = list(_config_remarks(tuning))
        if any(proposal.changes for proposal in tuning.rescoring.values()):
            yield from (*_rescoring_blocks(tuning), *remarks)
            data = tuning.first.words.data
            alone = Text(f"This is what all the {data} gives for a threshold alone.")
            yield Details("With no change to the rules", lambda: [alone, *in_full()])
            return
        if tuning.advice:
            yield Code("\n".join(_config_lines(tuning)))
        yield _lead_chart(tuning)
        if len(tuning.advice) == 1:
            yield from remarks
        if len(tuning.results) == 1 and len(goals) <= _FEW_GOALS:
            yield from in_full()
        else:
            yield Details("The thresholds in full", in_full, list(_summary_tables(tuning, goals)))
        yield from outcomes.outcome_blocks(list(tuning.present.values()))
        if remarks and len(tuning.advice) > 1:
            yield Details("About the configuration", lambda: remarks)
        yield Details("The scores", partial(_score_blocks, tuning), page_only=True)


def _group_by_goal(tuning: TuneFindings) -> list[Choices]:
    per_goal = zip(*tuning.filters.values(), strict=True)
    return [dict(zip(tuning.filters, choices, strict=True)) for choices in per_goal]


def _score_chart(tuning: TuneFindings, index: int) -> Chart:
    result = tuning.results[index]
    return charts.score_chart(result, index, _list_thresholds(tuning.filters[result.name]))


def _lead_chart(tuning: TuneFindings) -> Chart:
    """Chart the scores of one classifier or, for several, the rate the goal does not constrain."""
    choices = _group_by_goal(tuning)[0]
    tuned = [r for r in tuning.results if choices[r.name].threshold is not None]
    if len(tuned) < 2:
        return _score_chart(tuning, tuning.results.index(tuned[0]) if tuned else 0)
    measure = find_measure("fpr" if choices[tuned[0].name].limits_misses else "sensitivity")
    rows = {
        name: (c[measure.key], index, numbers.format_value(measure, c[measure.key].value))
        for index, (name, c) in enumerate(choices.items())
        if c.threshold is not None
    }
    question = measure.format_text(measure.question, tuning.first.words)
    return charts.interval_chart(
        question, f"At each threshold for {choices[tuned[0].name].goal}.", rows
    )


def _list_thresholds(choices: Iterable[Choice]) -> list[float]:
    return [choice.threshold for choice in choices if choice.threshold is not None]


def _score_blocks(tuning: TuneFindings) -> Iterator[Block]:
    for index, result in enumerate(tuning.results[: charts.MOST_DRAWN]):
        if len(tuning.results) > 1:
            yield _score_chart(tuning, index)
        yield charts.threshold_slider(result, *_list_thresholds(tuning.filters[result.name])[:1])
    yield charts.curve_chart(list(tuning.present.values()), roc=True)
    yield from charts.undrawn_filters_remark(tuning.results)


def _describe_side_effects(tuning: TuneFindings) -> Iterator[str]:
    for result in tuning.results:
        advice = tuning.advice.get(result.name)
        if not advice:
            continue
        if len(tuning.results) > 1:
            lines = f"The lines for {result.name}"
        else:
            lines = "The lines"
        if advice.step:
            yield (
                f"{lines} can only set steps of {advice.step}, and so flag from "
                f"{format_exact(advice.threshold)} on, where it "
                f"{describe_errors(result.with_threshold(advice.threshold))}."
            )
        if levels := advice.raised_reject:
            is_by_rules = levels.rise and levels.reject is None
            if is_by_rules:
                how = f"by {levels.rise:f} points"
            else:
                how = f"to {levels.reject or levels.junk:f}"
            yield (
                f"{lines} also raise the level for rejecting {how}, so some mail that is rejected "
                "today will be accepted."
            )


def _config_remarks(tuning: TuneFindings) -> Iterator[Text]:
    for name, advice in tuning.advice.items():
        if len(tuning.filters[name]) > 1:
            yield Text(
                f"These lines make {name} flag what the threshold of "
                f"{format_exact(advice.threshold)} "
                "flags."
            )
        if advice.allows_for_rounding:
            yield Text(
                f"{name} compares more decimals than it shows, so the level lies just below the "
                "threshold, to take in the scores that were rounded up to it."
            )
        elif advice.allows_for_rounding is False:
            yield Text(
                f"{name} compares more decimals than it shows. A message whose score was rounded "
                "up to the threshold is not flagged, which keeps a limit on false positives."
            )


def _rescoring_blocks(tuning: TuneFindings) -> Iterator[Block]:
    settings, words = tuning.first.settings, tuning.first.words
    for name, proposal in tuning.rescoring.items():
        prefix = f"{name}: " if len(tuning.rescoring) > 1 else ""
        if proposal.changes:
            yield rescoring.rescoring_chart(proposal, words)
            yield Heading(f"{prefix}On the half of the {words.data} that the fit never saw")
            yield from _threshold_tables(
                rescoring.before_and_after(proposal), words, settings.measure
            )
            today = tuning.present[name]
            if today.counts:
                yield Text(f"As it is today, on all the {words.data}, it {describe_errors(today)}.")
            yield from rescoring.change_blocks(proposal, words, prefix)
    if tuning.advice:
        yield Code("\n".join(_config_lines(tuning)))
        yield Text(
            "So that no more good mail is rejected, any level for rejecting must rise by all the "
            'points added. Check the change with "fourfold diff".'
        )


def _config_lines(tuning: TuneFindings) -> Iterator[str]:
    products = Counter(advice.lines[0] for advice in tuning.advice.values())
    for name, advice in tuning.advice.items():
        if products[advice.lines[0]] > 1:
            yield f"# For {make_printable(name)}:"
        proposal = tuning.rescoring.get(name)
        rule_lines = len(proposal.lines) if proposal else 0
        if rule_lines:
            # A blank line sets the rule scores apart, because they go in another file.
            yield from [*advice.lines[:rule_lines], ""]
        yield from advice.lines[rule_lines:]


def _table_header(words: Terminology) -> list[str]:
    return ["", "threshold", words.cells.tp, words.cells.fp]


def _summary_tables(tuning: TuneFindings, goals: Sequence[Choices]) -> Iterator[Table]:
    """Yield a summary table with one row per threshold."""
    keys = ("sensitivity", "fpr")
    rows: list[list[str | Figure]] = []
    for choices in goals:
        if len(goals) > 1 and len(choices) > 1:
            rows.append([next(iter(choices.values())).goal, "", "", ""])
        for name, choice in choices.items():
            if choice.threshold is None:
                threshold = "none"
            else:
                threshold = format_exact(choice.threshold)
            figures = (
                numbers.format_estimate(find_measure(key), choice[key]) if choice.counts else ""
                for key in keys
            )
            rows.append([name if len(choices) > 1 else choice.goal, threshold, *figures])
    yield Table(_table_header(tuning.first.words), rows)
    if tuning.first.settings.measure:
        for choices in goals:
            yield from list(
                _threshold_tables(choices, tuning.first.words, tuning.first.settings.measure)
            )[1:]


def _cross_validation_blocks(
    choices: Choices, words: Terminology, extra_measures: tuple[str, ...]
) -> Iterator[Block]:
    unproven = {name: c.sample_only for name, c in choices.items() if c.sample_only}
    if unproven:
        yield Heading("The cheapest on this sample, which may be luck")
        yield from _threshold_tables(unproven, words, extra_measures)
    if unproven or any(choice.cross_validated for choice in choices.values()):
        yield Text(
            f"The rates of a new threshold are cross-validated in {FOLDS} folds: each {words.item} "
            "is judged at a threshold that was chosen without it. The intervals also hold those of "
            "the chosen threshold's own counts."
        )


def _goal_blocks(tuning: TuneFindings, choices: Choices) -> Iterator[Block]:
    first, settings = next(iter(choices.values())), tuning.first.settings
    words = tuning.first.words
    if len(choices) > 1 or first.threshold is not None:
        yield Heading(
            f"To {describe_goal(first, tuning)}" + (f" ({first.goal})" if first.budget else "")
        )
    if len(choices) > 1:
        yield BulletList(
            [f"{name}: {describe_choice(c, tuning.present[name])}" for name, c in choices.items()]
        )
    yield from _threshold_tables(choices, words, settings.measure)
    if not first.budget:
        yield from _cross_validation_blocks(choices, words, settings.measure)
        return
    naive = {
        name: c.sample_only
        for name, c in choices.items()
        if c.sample_only and c.sample_only.threshold != c.threshold and not c.because
    }
    if any(choice.counts for choice in naive.values()):
        caution = Text(
            "This sample alone would allow what follows. Such a pick often breaks the budget on "
            f"new {words.data}."
        )
        yield from make_section(
            f"Without a guarantee ({first.goal})",
            lambda: [caution, *_threshold_tables(naive, words, settings.measure)],
            fits=len(tuning.filters[tuning.first.name]) == 1,
        )


def _threshold_tables(
    choices: Choices, words: Terminology, extra_measures: tuple[str, ...]
) -> Iterator[Table]:
    budget = next(iter(choices.values())).budget
    keys = ("sensitivity", "fpr")
    extra_keys = [
        key
        for key in (*([budget.bound.measure.key] if budget else []), *extra_measures)
        if key not in keys
    ]
    with_threshold = {
        name: choice for name, choice in choices.items() if choice.threshold is not None
    }

    def row(name: str, choice: Choice) -> list[str | Figure]:
        assert choice.counts and choice.threshold is not None
        counts = None if choice.cross_validated else choice.counts
        figures = (
            numbers.format_with_basis(find_measure(key), choice[key], counts) for key in keys
        )
        return [display_name(name, words), format_exact(choice.threshold), *figures]

    if with_threshold:
        yield Table(_table_header(words), [row(name, c) for name, c in with_threshold.items()])
    if with_threshold and extra_keys:
        rows: list[list[str | Figure]] = []
        for name, choice in with_threshold.items():
            cells = (numbers.format_estimate(find_measure(key), choice[key]) for key in extra_keys)
            rows.append([display_name(name, words), *cells])
        yield Table(["", *extra_keys], rows)
