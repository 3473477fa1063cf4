"""The types with which a measure is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fourfold.stats.cells import PROBE_TABLE, BinaryConfusion, Proportion, Ratio
from fourfold.stats.confusion import Margins, ValueWithGradient
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.proportions import Interval, Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.words import Terminology
from fourfold.tally.rows import Floats

EMPTY = "the sample is empty"


class UndefinedMeasure(Exception):
    """Raised when a measure has no value. The message is a template for `Terminology`."""


@dataclass(frozen=True)
class Parameter:
    """The number after the @ in a key such as `tcr@50`."""

    meaning: str
    usual: float
    is_rate: bool = False
    may_be_one: bool = False
    is_whole: bool = False


@dataclass(frozen=True, kw_only=True)
class ScoreMetric:
    """How to compute a measure from binary scores.

    It is a summary of a `curve`, a mean `loss`, a bare `value`, or else the TPR at a fixed FPR.
    `plain` returns the interval for independent rows, or None to use the engine.
    """

    check: Callable[[Ranking], object]  # raises UndefinedMeasure
    plain: Callable[..., Interval | None] = lambda *_: None  # from a ranking, level and method
    curve: Callable[..., Floats] | None = None  # from the spam and ham at each step
    gradient: Callable[..., Floats] | None = None  # of the curve's summary, by class and step
    value: Callable[[Ranking], float] | None = None  # computes the value without an interval
    of_rows: Callable[[EncodedSamples, int], Statistic] | None = None  # given the positive class
    loss: Callable[[Floats], Floats] | None = None  # from the true class's probability
    worst_loss: Callable[[Floats], float] = lambda losses: 1.0


class TargetType(Enum):
    """A kind of data that some measures require. The value is the message for its absence."""

    CLASS_SCORES = "it needs a score for each class"
    ONE_TRUTH_SCORES = "it needs a score for each class, and one true class for each item"
    LABEL_SETS = "it needs several labels an item"
    GRADES = "it needs verdicts on classes that are numbers, or whose order is given as labels"


@dataclass(frozen=True)
class SampleMetric:
    """How to compute a measure from per-sample data, under any sampling design."""

    needs: TargetType
    figure: Callable[..., Statistic]  # from the cases; it may raise UndefinedMeasure
    is_share: bool = False  # A proportion has a closed-form interval on independent rows.


@dataclass(frozen=True, kw_only=True)
class Measure:
    """The declaration of a metric: its names, its documentation and how to compute it.

    It is computed from the first of these that the data supports: binary `cells`, multiclass
    margins (`classes`), `scores`, or per-sample `items`. A parameter is passed as the function's
    last argument. Text fields are templates for `Terminology`, with `{x}` for the parameter.
    """

    name: str
    title: str
    formula: str
    question: str
    undefined_when: str
    better: Literal["higher", "lower"] | None = "higher"
    bounds: Limits = (0.0, 1.0)
    aliases: tuple[str, ...] = ()
    beware: str = ""
    as_percent: bool = True
    on_request: bool = False
    parameter: Parameter | None = None
    cells: Callable[..., Ratio] | None = None
    classes: Callable[[Margins], ValueWithGradient] | None = None
    scores: ScoreMetric | None = None
    items: SampleMetric | None = None
    limits: Callable[[BinaryConfusion, float], tuple[Limits, str]] | None = None  # a closed form
    # A negative lower bound is capped at this other measure's lower bound.
    negative_floor: "Measure | None" = None
    argument: float | None = None  # the parameter's value, set when a key is looked up

    @cached_property
    def key(self) -> str:
        if self.parameter is None:
            return self.name
        return f"{self.name}@{self._argument_text}"

    @cached_property
    def arguments(self) -> tuple[float, ...]:
        if self.parameter is None:
            return ()
        return (self.parameter.usual if self.argument is None else self.argument,)

    @property
    def _argument_text(self) -> str:
        return "".join(np.format_float_positional(x, trim="-") for x in self.arguments)

    def format_text(self, template: str, words: Terminology) -> str:
        """Fill in a text template with the class names and this measure's parameter."""
        x = self._argument_text
        if self.parameter and self.parameter.is_rate:
            x = f"{self.arguments[0] * 100:.10g}%"
        return words.fill(template, x=x)

    def ratio(self, cells: BinaryConfusion) -> Ratio:
        assert self.cells is not None
        return self.cells(cells, *self.arguments)

    def value(self, cells: BinaryConfusion) -> Any:
        return self.ratio(cells).value

    @cached_property
    def is_share(self) -> bool:
        """Whether the measure is a binomial proportion of the confusion matrix."""
        return self.cells is not None and isinstance(self.ratio(PROBE_TABLE), Proportion)

    @cached_property
    def is_of_probabilities(self) -> bool:
        """Whether the measure requires scores to be probabilities."""
        metric = self.scores
        return bool(metric and (metric.loss or metric.value) and not metric.curve)

    @property
    def is_tpr_at_fpr(self) -> bool:
        metric = self.scores
        return bool(metric and not (metric.curve or metric.loss or metric.value))

    @cached_property
    def needs_tn(self) -> bool:
        return bool(np.isnan(self.value(PROBE_TABLE._replace(tn=np.nan))))

    @cached_property
    def moves_with_prevalence(self) -> bool:
        """Whether the measure changes with class balance when TPR and FPR are fixed."""
        if self.cells is None or self.better is None:
            return False
        change = self.value(PROBE_TABLE) - self.value(PROBE_TABLE.at_prevalence(0.9))
        return bool(abs(change) > 1e-9)
