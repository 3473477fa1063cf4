"""Choose a threshold for one goal: an error budget, a cost or a metric to maximise."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from fourfold.analyses.measuring.missing import count_unanswered, describe_missing, make_worst_case
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, format_option, quote
from fourfold.stats import guarantees, registry, thresholds
from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.guarantees import Budget
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats
from fourfold.tally.tally import Counts


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A threshold for one goal, or None if there is none. Index it with a measure's key.

    `counts` are always this sample's at the threshold. If the goal is not a budget, the
    metrics come from `cross_validated` counts instead.

    `sample_only` meets the budget on this sample, with no guarantee. `needed` is the fewest
    messages that could certify the budget, `sample_size` is the effective sample size, and
    `certifiable` is the strictest budget that this sample could certify.

    `because` says why no new threshold is advised, unless the sample is just too small. If none
    costs significantly less than the current one, `threshold` is that one and `is_todays` is true.
    """

    goal: str
    threshold: float | None
    counts: Counts | None = None
    cross_validated: Counts | None = None
    sample_only: "Choice | None" = None
    needed: int | None = None
    certifiable: float | None = None
    sample_size: int | None = None
    because: str | None = None
    is_todays: bool = False
    budget: Budget | None = field(default=None, repr=False)
    # The first evaluator gives the point estimates. The others only widen the intervals.
    evaluators: Sequence[MetricEvaluator] = field(default=(), repr=False)

    @property
    def limits_misses(self) -> bool:
        """Whether the goal is a budget on false negatives."""
        return self.budget is not None and self.budget.errors == "fnr"

    def __getitem__(self, key: str) -> Estimate:
        if not self.evaluators:
            return Estimate(undefined_because="there is no threshold")
        # Held-out counts assess the procedure, and in-sample counts the threshold. Cover both.
        measure = registry.find_measure(key)
        offering = [evaluator for evaluator in self.evaluators if evaluator.supports(measure)]
        if not offering:
            offering = [self.evaluators[-1]]
        first, *rest = (evaluator.estimate(measure) for evaluator in offering)
        for other in rest:
            if not (
                first.low is None or first.high is None or other.low is None or other.high is None
            ):
                first = replace(
                    first, low=min(first.low, other.low), high=max(first.high, other.high)
                )
        return first

    def figures(self, asked: Sequence[str]) -> dict[str, Any]:
        """Return the threshold, counts and metrics as JSON data, with the `asked` metrics too."""
        keys = [m.key for m in registry.MEASURES if m.cells and self.counts]
        return {
            "threshold": self.threshold,
            "counts": self.counts and asdict(self.counts),
            "measures": {key: asdict(self[key]) for key in (*keys, *asked)},
        }

    def to_json_entry(self, asked: Sequence[str]) -> dict[str, Any]:
        """Return this choice's entry in the JSON output."""
        among = self.budget.among if self.budget else "ham"
        return {
            "goal": self.goal,
            **self.figures(asked),
            "ham_needed": None,
            f"{among}_needed": self.needed,
            "certifiable": self.certifiable,
            "because": self.because,
            "is_todays": self.is_todays,
            "sample_only": self.sample_only and self.sample_only.figures(asked),
            "cross_validated": self.cross_validated and asdict(self.cross_validated),
        }


def _require_ranking(result: ClassifierResult) -> Ranking:
    """Return the ranking. Raise InputError unless both classes have scores."""
    ranking, words = result.ranking, result.words
    for scores, kind in ((ranking.spam, words.positive), (ranking.ham, words.negative)):
        if not scores.scanned:
            cause = f"{quote(result.name)} has no scores for {kind}"
            raise InputError(cause, "A threshold can only be chosen on both classes.")
    return ranking


def make_choice(result: ClassifierResult, goal: str, cut: float | None) -> Choice:
    """Return the choice at `cut`, a threshold on scores oriented so that higher is positive."""
    if cut is None:
        return Choice(goal=goal, threshold=None)
    threshold = cut * result.settings.sign + 0
    at_threshold = result.with_threshold(threshold)
    evaluator = replace(at_threshold.evaluator, confusion=None, ranking=result.ranking)
    return Choice(
        goal=goal, threshold=threshold, counts=at_threshold.counts, evaluators=[evaluator]
    )


def _convert_for_prevalence(budget: Budget, prevalence: float | None) -> Budget:
    """Return the budget as a limit on a rate that does not depend on the given prevalence."""
    if prevalence is None or budget.among in ("ham", "spam"):
        return budget
    if budget.errors == "fdr" or budget.rate >= 1 - prevalence:
        raise InputError(
            f"{budget.bound} cannot be guaranteed at another share of spam",
            "Set the budget on fpr, which holds at any share, or leave out "
            f"{format_option('prevalence')}.",
            format_option("budget"),
        )
    return replace(budget, errors="fpr", among="ham", rate=budget.rate / (1 - prevalence))


def _describe_forced_errors(result: ClassifierResult, budget: Budget) -> str | None:
    """Describe the errors that no threshold can fix, whose scores are infinite, or return None."""
    spam, ham, words = result.ranking.spam, result.ranking.ham, result.words
    if budget.errors != "fnr" and (lost := ham.at_least(math.inf)):
        summary = f"{lost / ham.total:.2%} of {words.negative} is flagged"
    elif budget.errors == "fnr" and (missed := spam.scanned - spam.above(-math.inf)):
        summary = f"{missed / spam.total:.2%} of {words.positive} is missed"
    else:
        return None
    return (
        f"{summary} whatever the threshold, as by a block list, an allow list or a forced action. "
        "Mend that first."
    )


def _find_guaranteed_cut(
    result: ClassifierResult, budget: Budget, level: float
) -> tuple[float | None, str | None]:
    """Return the cut that meets the budget even in the worst case, or None and any reason."""
    ranking, words = result.ranking, result.words
    cut = result.design.find_guaranteed_threshold(ranking, budget, level)
    if cut is None or cut == -math.inf:
        return None, _describe_forced_errors(result, budget)
    if not ranking.cells_at(cut).tp:
        return None, f"only a threshold that {words.stop}s no {words.positive} keeps this budget."
    at_cut = result.with_threshold(cut * result.settings.sign)
    worst = make_worst_case(at_cut)
    if worst is at_cut:
        return cut, None
    worst_cut = worst.design.find_guaranteed_threshold(worst.ranking, budget, level)
    if worst_cut is None or not math.isfinite(worst_cut) or not ranking.cells_at(worst_cut).tp:
        return None, describe_missing([at_cut])
    return (min if budget.errors == "fnr" else max)(cut, worst_cut), None


def choose_within_budget(
    result: ClassifierResult, asked: Budget, level: float | None = None
) -> Choice:
    """Choose a threshold that meets the budget with confidence `level`.

    Independent, unweighted rows use a binomial bound on an order statistic, after Tong, Feng and
    Li. Other designs use the engine. See "Thresholds" in docs/methods.md.
    """
    ranking, goal = _require_ranking(result), str(asked.bound)
    level = level or result.settings.level
    budget = _convert_for_prevalence(asked, result.settings.prevalence)
    cut, because = _find_guaranteed_cut(result, budget, level)
    answered = result
    if count_unanswered(result):  # Missing predictions do not add to the sample size.
        answered = replace(result, settings=replace(result.settings, unscanned_as="drop"))
    strictest = answered.design.lowest_certifiable_rate(answered.ranking, budget, level)
    return replace(
        make_choice(result, goal, cut),
        sample_only=make_choice(result, goal, thresholds.find_empirical_threshold(ranking, budget)),
        needed=guarantees.sample_size_to_certify(budget.rate, level),
        certifiable=asked.as_measure(strictest * asked.rate / budget.rate),
        sample_size=guarantees.sample_size_for_rate(strictest, level),
        because=because,
        budget=budget,
    )


def describe_objective(cost: float, maximize: str | None) -> str:
    if maximize is None:
        return f"least cost at {cost:g}"
    return f"best {registry.find_measure(maximize).key}"


def choose_by_objective(result: ClassifierResult, cost: float, maximize: str | None) -> Choice:
    """Choose the threshold with the lowest cost, or the best value of the metric `maximize`.

    Its rates are estimated by ten-fold cross-validation, because it was selected on this sample.
    """
    measure = None if maximize is None else registry.find_measure(maximize)
    if measure and not (measure.cells and measure.better):
        cause = f"{measure.key} is no measure of the fourfold table"
        raise InputError(cause, "Choose one that is, such as mcc or f1.", format_option("maximize"))

    def objective(cells: BinaryConfusion) -> Floats:
        prevalence = result.settings.prevalence
        if prevalence is not None:
            cells = cells.at_prevalence(prevalence)
        if measure is None:
            return np.asarray(-(cost * cells.fp + cells.fn))
        return np.asarray(measure.value(cells) * (1 if measure.better == "higher" else -1))

    goal = describe_objective(cost, maximize)
    ranking = _require_ranking(result)
    steps = thresholds.coarsen_far_from_best(ranking, objective).steps
    choice = make_choice(
        result,
        goal,
        thresholds.find_best_threshold(steps, ranking.unscanned_on_top, objective),
    )
    if choice.counts and not choice.counts.tp:
        because = "on this sample no threshold does better than flagging nothing."
        return Choice(goal=goal, threshold=None, because=because)
    counts, design = result.design.cross_validate(ranking, objective)
    [in_sample] = choice.evaluators
    held_out = replace(in_sample, counts=counts, design=design, table_class=0, ranking=None)
    return replace(choice, cross_validated=counts, evaluators=[held_out, in_sample])
