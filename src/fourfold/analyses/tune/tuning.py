"""Tune each filter for each goal, and collect the advice and caveats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

from fourfold.analyses.compare.costs import default_cost
from fourfold.analyses.data_checks import (
    MIN_USEFUL_RECALL,
    check_results,
    describe_doubt,
    find_blocking_note,
)
from fourfold.analyses.findings import Findings, display_name
from fourfold.analyses.inputs import make_provenance, make_read_plan, open_input
from fourfold.analyses.measuring.entry import list_outcomes
from fourfold.analyses.measuring.reading import measure_filters, result_capabilities
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import list_used_settings
from fourfold.analyses.tune.advice import Advice, CurrentLevels, infer_current_levels, make_advice
from fourfold.analyses.tune.choosing import Choice, choose_by_objective, choose_within_budget
from fourfold.analyses.tune.cost_test import keep_unless_cheaper
from fourfold.analyses.tune.rescoring import Rescoring, tune_rule_scores
from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.options import capabilities
from fourfold.options.settings import Settings
from fourfold.sources.rescored import select_filters_with_rules
from fourfold.sources.source import RolesByFilter, Source
from fourfold.stats import registry
from fourfold.stats.designs.design import PLAIN
from fourfold.stats.guarantees import Budget
from fourfold.stats.measures.scores import DELONG


@dataclass(frozen=True, eq=False, kw_only=True)
class TuneFindings(Findings):
    """The thresholds chosen for each filter. `present` holds the results before tuning."""

    filters: Mapping[str, Sequence[Choice]]  # for each filter, a choice for each goal
    present: Mapping[str, ClassifierResult]
    advice: Mapping[str, Advice]  # for the filters whose configuration is known
    rescoring: Mapping[str, Rescoring]  # where the rules are tuned too
    has_budget: bool

    def advised(self, name: str) -> Sequence[Choice]:
        """Return the recommended choice for each goal, using rescored rules if they helped."""
        rescoring = self.rescoring.get(name)
        if rescoring and rescoring.changes:
            return [rescoring.after]
        return self.filters[name]

    @property
    def first(self) -> ClassifierResult:
        return next(iter(self.present.values()))

    @cached_property
    def results(self) -> list[ClassifierResult]:
        """Each filter's result at its first threshold, or unchanged if it has none."""
        results = []
        for name, result in self.present.items():
            if name in self.rescoring:
                result = self.rescoring[name].held_out or result
            threshold = self.advised(name)[0].threshold
            results.append(result if threshold is None else result.with_threshold(threshold))
        return results

    @property
    def has_failed(self) -> bool:
        choices = (choice for name in self.filters for choice in self.advised(name))
        return self.has_budget and any(choice.threshold is None for choice in choices)

    def to_json_fields(self) -> dict[str, Any]:
        return {"filters": {name: self._to_json_entry(name) for name in self.filters}}

    def _to_json_entry(self, name: str) -> dict[str, Any]:
        present = self.present[name]
        asked = present.settings.measure
        entry = {
            "present": present.counts and asdict(present.counts),
            **list_outcomes(present),
            "budgets": [choice.to_json_entry(asked) for choice in self.filters[name]],
            "configuration": self.advice[name].lines if name in self.advice else [],
        }
        if name in self.rescoring:
            entry["rescoring"] = self.rescoring[name].to_json_entry(asked)
        return entry

    def records(self) -> list[dict[str, object]]:
        if any(rescoring.changes for rescoring in self.rescoring.values()):
            return [
                {"filter": name, "threshold": rescoring.threshold, "rule": rule, "change": points}
                | {f"{side}_hits": count for side, count in rescoring.hits[rule].items()}
                for name, rescoring in self.rescoring.items()
                for rule, points in rescoring.changes.items()
            ]
        return [
            {"filter": name, "goal": choice.goal, "threshold": choice.threshold}
            | (asdict(choice.counts) if choice.counts else {})
            | {"rates_cross_validated": choice.cross_validated is not None}
            | {key: choice[key].value for key in ("sensitivity", *registry.FALSE_POSITIVE_RATES)}
            for name, choices in self.filters.items()
            for choice in choices
        ]


def _budget_notes(budgets: Sequence[Budget], settings: Settings) -> Iterator[Note]:
    if any(budget.errors == "fdr" for budget in budgets):
        yield Note("simulated", "The guarantee for fdr rests on simulation alone, not on proof.")
    if settings.prevalence is None and any(b.errors in ("fdr", "fp_share") for b in budgets):
        text = "A budget on fdr or fp_share holds only at this sample's share of spam."
        yield Note("needs-prevalence", text)


def _threshold_notes(name: str, choices: Sequence[Choice], sign: int) -> Iterator[Note]:
    """Yield warnings about goals with no threshold, very low recall, or conflicting budgets."""
    fn_thresholds: list[float] = []
    fp_thresholds: list[float] = []
    for choice in choices:
        if choice.is_todays:
            continue
        if choice.threshold is None or choice.counts is None:
            yield Note("no-threshold", f"{name}: no threshold for {choice.goal}.", level="warning")
            continue
        (fn_thresholds if choice.limits_misses else fp_thresholds).append(choice.threshold * sign)
        if choice.counts.tp < MIN_USEFUL_RECALL * (choice.counts.tp + choice.counts.fn):
            text = f"{name}: at the threshold for {choice.goal} it catches next to nothing."
            yield Note("catches-little", text, level="warning")
    if fn_thresholds and fp_thresholds and min(fp_thresholds) > min(fn_thresholds):
        text = (
            f"{name}: no one threshold keeps both the limit on false positives and that on misses."
        )
        yield Note("budgets-conflict", text, level="warning")


def _parse_budgets(settings: Settings) -> list[Budget]:
    budgets = [Budget.parse(text) for text in settings.budget]
    if sum([bool(budgets), settings.cost is not None, settings.maximize is not None]) > 1:
        raise InputError(
            "there is more than one goal",
            f"Give one of {format_option('budget')}, {format_option('cost')} and "
            f"{format_option('maximize')}.",
        )
    if settings.rules and len(budgets) != 1:
        remedy = f"Give exactly one, such as {format_option('budget', 'fpr=1%')}."
        raise InputError("rules are tuned within one budget", remedy, format_option("rules"))
    return budgets


def _select_filters(source: Source, settings: Settings) -> tuple[RolesByFilter, list[Note]]:
    """Return the filters that can be tuned, and notes on those left out."""
    scored = {name: roles for name, roles in source.filters.items() if "score" in roles}
    if not scored:
        cause = "there are no scores, and verdicts alone have no threshold to choose"
        raise InputError(cause, f"Name the scores with {format_option('score')}.")
    if settings.rules:
        names, notes = select_filters_with_rules(source, "rules")
        return {name: scored[name] for name in names}, notes
    unscored = [name for name in source.filters if name not in scored]
    text = f"Left out for want of scores: {format_list(unscored)}."
    return scored, [Note("no-scores", text)] if unscored else []


def _read_current_levels(source: Source, name: str, stock: Decimal) -> CurrentLevels:
    [rows] = source.rows({name: source.filters[name]}).values()
    return infer_current_levels(rows, source.reject_levels.get(name), stock)


def _configuration_advice(
    source: Source, findings: TuneFindings, budgets: Sequence[Budget]
) -> Iterator[tuple[str, Advice]]:
    """Yield the name and configuration advice of each filter that can be given any."""
    for result in findings.results:
        name, rescoring = result.name, findings.rescoring.get(result.name)
        thresholds = (
            None if choice.is_todays else choice.threshold for choice in findings.advised(name)
        )
        goals = zip_longest(budgets, thresholds)
        higher_is_spam = not result.settings.lower_is_spam and result.positive != "ham"
        changes = rescoring.changes.values() if rescoring else ()
        today = partial(_read_current_levels, source, name)
        if higher_is_spam and (advice := make_advice(name, goals, result.ranking, changes, today)):
            rule_lines = rescoring.lines if rescoring else ()
            yield name, advice._replace(lines=[*rule_lines, *advice.lines])


def _withhold(choice: Choice, because: str) -> Choice:
    return Choice(goal=choice.goal, threshold=None, because=because, budget=choice.budget)


def _withhold_if_censored(choice: Choice, result: ClassifierResult, limit: float | None) -> Choice:
    """Withhold a threshold that depends on scores censored at `limit`.

    rspamd stops checking a message at its highest level, so scores above that are lower bounds.
    """
    if limit is None or choice.threshold is None or choice.limits_misses:
        return choice
    ham_scores = result.ranking.ham.values
    if not ((limit <= ham_scores) & (ham_scores < choice.threshold)).any():
        return choice
    because = (
        f"it would lie above {limit:g}, where {result.name} stops checking a message, so good mail "
        "that got there may really score higher. Scan the mail again with a higher level for "
        "rejecting, and tune on that."
    )
    return _withhold(choice, because)


def _choose_thresholds(
    source: Source,
    result: ClassifierResult,
    budgets: Sequence[Budget],
    cost: float,
    maximize: str | None,
) -> list[Choice]:
    if budgets:
        choices = (choose_within_budget(result, budget) for budget in budgets)
        return [
            _withhold_if_censored(c, result, source.reject_levels.get(result.name)) for c in choices
        ]
    best = choose_by_objective(result, cost, maximize)
    return [best if maximize else keep_unless_cheaper(source, result, best, cost)]


def tune(settings: Settings) -> TuneFindings:
    """Choose a threshold for each filter and goal, and new rule scores if requested."""
    budgets, maximize = _parse_budgets(settings), settings.maximize
    plan = replace(
        make_read_plan(settings), searches_thresholds=True, keeps_rule_points=settings.rules
    )
    source = open_input(plan, settings)
    roles, notes = _select_filters(source, settings)
    present = measure_filters(source, roles, settings)
    price = settings.cost or default_cost(next(iter(present.values())))
    notes += check_results(present, is_tuning=True)
    choices = {
        name: _choose_thresholds(source, result, budgets, price, maximize)
        for name, result in present.items()
    }
    rescoring = {}
    if blocked_by := find_blocking_note([*source.provenance.notes, *notes]):
        because = describe_doubt(blocked_by)
        choices = {name: [_withhold(c, because) for c in goals] for name, goals in choices.items()}
    elif settings.rules:
        rescoring = {
            name: tune_rule_scores(
                source, result, choices[name][0], budgets[0], settings.most_rules
            )
            for name, result in present.items()
        }
    findings = TuneFindings(
        filters=choices, present=present, advice={}, rescoring=rescoring, has_budget=bool(budgets)
    )
    if not blocked_by:
        notes += _budget_notes(budgets, settings)
        for name, result in present.items():
            shown_as = display_name(name, result.words)
            notes += _threshold_notes(shown_as, findings.advised(name), settings.sign)
    notes += (note for rescored in rescoring.values() for note in rescored.notes)
    goals = {
        "budget": [str(b.bound) for b in budgets],
        "cost": None if budgets or maximize else price,
        "maximize": maximize,
        "rules": settings.rules,
        "most_rules": settings.most_rules,
    }
    available = result_capabilities(present) | {capabilities.MIX}
    if settings.rules:
        available.add(capabilities.RESCORING)
    if settings.interval != DELONG and all(result.design is PLAIN for result in present.values()):
        available.add(capabilities.METHOD)  # A threshold gives proportions, to which it applies.
    return replace(
        findings,
        advice=dict(_configuration_advice(source, findings, budgets)),
        provenance=make_provenance(source, settings, available, *notes),
        settings_used=list_used_settings(findings.first) | goals,
    )
