"""The `explain` command: the definition of each metric, with a worked example."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fourfold.analyses.findings import Findings
from fourfold.analyses.report import measure_one_filter
from fourfold.options.applying import inapplicable_option_error
from fourfold.options.capabilities import Capability
from fourfold.options.settings import Settings
from fourfold.stats import registry
from fourfold.stats.estimate import Estimate
from fourfold.stats.measure import Measure, TargetType
from fourfold.stats.words import Terminology

_HAM_SCORES, _SPAM_SCORES = [0.1, 0.2, 0.3, 0.6], [0.4, 0.8, 0.9]
_CLASS_SCORES_EXAMPLE = (
    "Items of a, b and c get the probabilities (0.7, 0.2, 0.1), (0.5, 0.3, 0.2) and (0.2, 0.7, "
    "0.1)",
    Settings(
        truth=list("abc"),
        score=[[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.2, 0.7, 0.1]],
        labels=tuple("abc"),
    ),
)
_EXAMPLES_BY_TARGET = {
    TargetType.CLASS_SCORES: _CLASS_SCORES_EXAMPLE,
    TargetType.ONE_TRUTH_SCORES: _CLASS_SCORES_EXAMPLE,
    TargetType.LABEL_SETS: (
        "Items with the labels {a, b}, {b} and {c} are given {a}, {b} and {b, c}",
        Settings(truth=[{"a", "b"}, {"b"}, {"c"}], verdict=[{"a"}, {"b"}, {"b", "c"}]),
    ),
    TargetType.GRADES: (
        "Of 30 items each of grades 1, 2 and 3, a classifier gets all right but five 2, which it "
        "calls 3",
        Settings(truth=[1, 2, 2, 3], verdict=[1, 2, 3, 3], count=[30, 25, 5, 30]),
    ),
}


def make_example(measure: Measure) -> tuple[str, Estimate]:
    """Return the description of a small example, and the metric's estimate on it."""
    if measure.cells:
        case = "Of 1,000 spam a filter stops 950, and of 2,000 good messages it flags 2"
        case += " (TP 950, FN 50, FP 2, TN 1,998)"
        settings = Settings(tp=950, fp=2, fn=50, tn=1998)
    elif measure.scores:
        ham, spam = (", ".join(map(str, scores)) for scores in (_HAM_SCORES, _SPAM_SCORES))
        case = f"Four good messages score {ham}, and three spam {spam}"
        settings = Settings(
            truth=["ham"] * len(_HAM_SCORES) + ["spam"] * len(_SPAM_SCORES),
            score=_HAM_SCORES + _SPAM_SCORES,
        )
    elif measure.items and not measure.classes:
        case, settings = _EXAMPLES_BY_TARGET[measure.items.needs]
    else:
        case = "Of 80 a, 10 b and 10 c, a classifier gets all right but 5 c, which it calls a"
        settings = Settings(truth=list("abcc"), verdict=list("abca"), count=[80, 10, 5, 5])
    return case, measure_one_filter(settings).results[0][measure.key]


@dataclass(frozen=True, kw_only=True)
class ExplainFindings(Findings):
    """The metrics to explain, and whether to explain them in detail."""

    measures: Sequence[Measure]
    in_full: bool

    def records(self) -> list[dict[str, object]]:
        return [
            {
                "key": measure.key,
                "title": measure.format_text(measure.title, Terminology()),
                "question": measure.format_text(measure.question, Terminology()),
                "formula": measure.formula,
                "better": measure.better,
            }
            for measure in self.measures
        ]

    def to_json_fields(self) -> dict[str, Any]:
        return {"measures": self.records()}


def explain(key: str | None, settings: Settings) -> ExplainFindings:
    """Return the definition of the metric named `key`, or of every metric if it is None."""
    if key is None:
        return ExplainFindings(measures=registry.MEASURES, in_full=settings.all)
    if settings.all:
        raise inapplicable_option_error(
            "all", Capability("one measure was named, and is explained in full")
        )
    return ExplainFindings(measures=[registry.find_measure(key)], in_full=True)
