"""One threshold for one goal."""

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

    `counts` are always this sample's at the threshold. For a goal that is no budget, the
    measures come from `cross_validated` counts instead.

    `sample_only` meets the budget on this sample, with no guarantee. `needed` is the fewest
    messages that could certify the budget, `sample_size` how many independent ones the sample is
    worth, and `certifiable` the strictest budget that those could certify.

    `because` says why no new threshold is advised, where that is not for want of mail. If one was
    not shown to cost less than today's, the `threshold` is today's and `is_todays` is true.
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
    evaluators: Sequence[MetricEvaluator] = field(
        default=(), repr=False
    )  # the first gives the values

    @property
    def limits_misses(self) -> bool:
        return self.budget is not None and self.budget.errors == "fnr"

    def __getitem__(self, key: str) -> Estimate:
        if not self.evaluators:
            return Estimate(undefined_because="there is no threshold")
        # Held-out counts tell of the way of choosing, and the sample's own of what was chosen.
        measure = registry.find_measure(key)
        offering = [each for each in self.evaluators if each.offers(measure)] or self.evaluators[
            -1:
        ]
        first, *rest = (each.estimate(measure) for each in offering)
        for other in rest:
            if not (
                first.low is None or first.high is None or other.low is None or other.high is None
            ):
                first = replace(
                    first, low=min(first.low, other.low), high=max(first.high, other.high)
                )
        return first

    def figures(self, asked: Sequence[str]) -> dict[str, Any]:
        keys = [m.key for m in registry.MEASURES if m.cells and self.counts]
        return {
            "threshold": self.threshold,
            "counts": self.counts and asdict(self.counts),
            "measures": {key: asdict(self[key]) for key in (*keys, *asked)},
        }

    def entry(self, asked: Sequence[str]) -> dict[str, Any]:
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


def _ranking(result: ClassifierResult) -> Ranking:
    ranking, words = result.ranking, result.words
    for scores, kind in ((ranking.spam, words.positive), (ranking.ham, words.negative)):
        if not scores.scanned:
            cause = f"{quote(result.name)} has no scores for {kind}"
            raise InputError(cause, "A threshold can only be chosen on both classes.")
    return ranking


def make_choice(result: ClassifierResult, goal: str, cut: float | None) -> Choice:
    if cut is None:
        return Choice(goal=goal, threshold=None)
    threshold = cut * result.settings.sign + 0
    there = result.at(threshold)
    evaluator = replace(there.evaluator, confusion=None, ranking=result.ranking)
    return Choice(goal=goal, threshold=threshold, counts=there.counts, evaluators=[evaluator])


def _on_this_mix(budget: Budget, prevalence: float | None) -> Budget:
    """The budget as a limit on something that the sample can show."""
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


def _what_is_forced(result: ClassifierResult, budget: Budget) -> str | None:
    """Say which errors no threshold mends, if there are any. Their scores are infinite."""
    spam, ham, words = result.ranking.spam, result.ranking.ham, result.words
    if budget.errors != "fnr" and (lost := ham.at_least(math.inf)):
        what = f"{lost / ham.total:.2%} of {words.negative} is flagged"
    elif budget.errors == "fnr" and (missed := spam.scanned - spam.above(-math.inf)):
        what = f"{missed / spam.total:.2%} of {words.positive} is missed"
    else:
        return None
    return (
        f"{what} whatever the threshold, as by a block list, an allow list or a forced action. "
        "Mend that first."
    )


def _guaranteed(
    result: ClassifierResult, budget: Budget, level: float
) -> tuple[float | None, str | None]:
    """Return the cut that keeps the budget whatever is missing, or else why there is none."""
    ranking, words = result.ranking, result.words
    cut = result.design.guaranteed(ranking, budget, level)
    if cut is None or cut == -math.inf:
        return None, _what_is_forced(result, budget)
    if not ranking.cells_at(cut).tp:
        return None, f"only a threshold that {words.stop}s no {words.positive} keeps this budget."
    there = result.at(cut * result.settings.sign)
    worst = make_worst_case(there)
    if worst is there:
        return cut, None
    at_worst = worst.design.guaranteed(worst.ranking, budget, level)
    if at_worst is None or not math.isfinite(at_worst) or not ranking.cells_at(at_worst).tp:
        return None, describe_missing([there])
    return (min if budget.errors == "fnr" else max)(cut, at_worst), None


def choose_within_budget(
    result: ClassifierResult, asked: Budget, level: float | None = None
) -> Choice:
    ranking, level, goal = _ranking(result), level or result.settings.level, str(asked.bound)
    budget = _on_this_mix(asked, result.settings.prevalence)
    cut, because = _guaranteed(result, budget, level)
    answered = result
    if count_unanswered(result):  # they do not count toward the size of the sample
        answered = replace(result, settings=replace(result.settings, unscanned_as="drop"))
    strictest = answered.design.strictest(answered.ranking, budget, level)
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
    measure = None if maximize is None else registry.find_measure(maximize)
    if measure and not (measure.cells and measure.better):
        cause = f"{measure.key} is no measure of the fourfold table"
        raise InputError(cause, "Choose one that is, such as mcc or f1.", format_option("maximize"))

    def merit(cells: BinaryConfusion) -> Floats:
        prevalence = result.settings.prevalence
        if prevalence is not None:
            cells = cells.at_prevalence(prevalence)
        if measure is None:
            return np.asarray(-(cost * cells.fp + cells.fn))
        return np.asarray(measure.value(cells) * (1 if measure.better == "higher" else -1))

    goal = describe_objective(cost, maximize)
    ranking = _ranking(result)
    choice = make_choice(
        result, goal, thresholds.find_best_threshold(ranking.steps, ranking.unscanned_on_top, merit)
    )
    if choice.counts and not choice.counts.tp:
        because = "on this sample no threshold does better than flagging nothing."
        return Choice(goal=goal, threshold=None, because=because)
    counts, design = result.design.cross_validated(ranking, merit)
    [own] = choice.evaluators
    held_out = replace(own, counts=counts, design=design, table_class=0, ranking=None)
    return replace(choice, cross_validated=counts, evaluators=[held_out, own])
