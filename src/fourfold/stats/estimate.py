"""Compute any measure's value and confidence interval from one classifier's results."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, SupportsFloat, cast

import numpy as np

from fourfold.errors import format_option
from fourfold.stats import proportions
from fourfold.stats.cells import BinaryConfusion, Proportion, lower_limit, upper_limit
from fourfold.stats.confusion import ConfusionMatrix, ConfusionStack
from fourfold.stats.curves import tpr_at_fpr
from fourfold.stats.designs.design import PLAIN, Quantity, SamplingDesign
from fourfold.stats.engine.ranks import RankedSamples, TprAtFpr, encode_top_of_ranking
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import HIGH, LOW, METHOD, Scale, Statistic
from fourfold.stats.engine.tables import BinaryTable, make_mean_statistic, make_multiclass_statistic
from fourfold.stats.measure import Measure, TargetType, UndefinedMeasure
from fourfold.stats.measures.class_scores import probabilities
from fourfold.stats.measures.scores import DELONG, true_class_probabilities
from fourfold.stats.melding import spread_cells
from fourfold.stats.proportions import Interval, Limits
from fourfold.stats.ranking import Ranking
from fourfold.stats.words import Terminology
from fourfold.tally.tally import Counts

# The measures of one class that have a macro average, and how its name ends.
_AVERAGED = {"sensitivity": "recall", "ppv": "precision", "f1": "f1", "auc": "auc"}
UNREAD = "a stratum of the sample has no label"
_MANY_CLASSES = 8  # With more, it pays to find each class's own rows first.
_ROUNDING = 1e-14  # the floating-point error that sums of weights can leave


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """A measure's value and confidence interval, or the reason why it is undefined.

    An estimate that depends on a stratum without labels has an interval but no value. An estimate
    converts, formats and compares like its value, or like NaN if it has none.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    undefined_because: str | None = None

    def __float__(self) -> float:
        return math.nan if self.value is None else float(self.value)

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __lt__(self, other: SupportsFloat) -> bool:
        return float(self) < _as_comparable(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return float(self) <= _as_comparable(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return float(self) > _as_comparable(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return float(self) >= _as_comparable(other)


def _as_comparable(other: SupportsFloat) -> float:
    return cast(float, float(other) if isinstance(other, Estimate) else other)


@lru_cache(maxsize=1 << 14)  # Classes and groups ask for the same ones again.
def _estimate_share(x: float, n: float, level: float, method: str) -> Estimate:
    """Return the estimate of a binomial proportion: `x` successes in `n` independent trials."""
    if method == DELONG:  # That choice is only for the AUC.
        method = proportions.DEFAULT_METHOD
    low, high = proportions.METHODS[method](x, n, level)
    return Estimate(value=x / n, low=low, high=high, method=method)


@dataclass(frozen=True, kw_only=True)
class MetricEvaluator:
    """Computes and caches one classifier's estimates, choosing the interval method for each.

    `counts` requires predictions and a positive class, `ranking` requires scores and a positive
    class, and `confusion` requires predictions. `design` says how the rows were sampled.
    """

    counts: Counts | None = None
    confusion: ConfusionMatrix | None = None
    ranking: Ranking | None = None
    design: SamplingDesign = PLAIN
    table_class: int = 0  # the positive class, as the design numbers them
    level: float = 0.95
    method: str = proportions.DEFAULT_METHOD
    prevalence: float | None = None
    words: Terminology = field(default_factory=Terminology)
    lacking: str = ""  # why no measure is available, if a missing column is not the cause
    holds: frozenset[TargetType] = frozenset()
    # Per-sample measures need these, unless they can be rebuilt from `confusion`.
    cases: EncodedSamples | None = None

    def supports(self, measure: Measure) -> bool:
        """Return whether the measure can be computed from this kind of data."""
        has_items = measure.items is not None and measure.items.needs in self.holds
        return has_items or self._is_tallied(measure)

    def _is_of_table(self, measure: Measure) -> bool:
        """Return whether the measure is computed from the binary confusion matrix."""
        return bool(measure.cells and self.counts)

    def _is_tallied(self, measure: Measure) -> bool:
        """Return whether aggregate counts suffice for the measure, without per-sample data."""
        return bool(
            self._is_of_table(measure)
            or (measure.classes and self.confusion)
            or (measure.scores and self.ranking)
        )

    def _sample_statistic(self, measure: Measure, cases: EncodedSamples | None = None) -> Statistic:
        assert measure.items
        return measure.items.figure(cases or self._samples, *measure.arguments)

    @cached_property
    def _samples(self) -> EncodedSamples:
        if self.cases:
            return self.cases
        assert self.confusion
        return EncodedSamples.from_confusion(self.confusion)

    def estimate(self, measure: Measure) -> Estimate:
        """Return the measure's value and interval. An undefined measure does not raise."""
        if measure.key not in self._estimate_cache:
            self._estimate_cache[measure.key] = self._compute_estimate(measure)
        return self._estimate_cache[measure.key]

    def projects(self, measure: Measure) -> bool:
        """Return whether the measure is rescaled to the given prevalence."""
        if self.prevalence is None:
            return False
        return bool(self.counts or self.ranking) and measure.moves_with_prevalence

    def left_out(self, measure: Measure) -> list[str]:
        """Return the classes that an average omits because their value is undefined."""
        if not (measure.classes and self.confusion) or self._is_of_table(measure):
            return []
        averaged = measure.classes(self.confusion.margins).included_classes
        if averaged is None:
            return []
        return [name for name, kept in zip(self.confusion.names, averaged, strict=True) if not kept]

    # The caches are not fields, so that a copy made by `replace` starts with empty ones.

    @cached_property
    def _ranked_cache(self) -> dict[EncodedSamples, RankedSamples]:
        return {}

    @cached_property
    def _table_cache(self) -> dict[tuple[EncodedSamples, bool], BinaryTable]:
        return {}

    @cached_property
    def _estimate_cache(self) -> dict[str, Estimate]:
        return {}

    @cached_property
    def _value_cache(self) -> dict[str, float]:
        return {}

    @cached_property
    def _delta_cache(self) -> dict[str, Limits]:
        return {}

    def _is_plain_share(self, measure: Measure) -> bool:
        """Return whether the measure is a binomial proportion of four known, exact counts."""
        has_all_cells = self.counts is not None and self.counts.tn is not None
        is_as_counted = self.design is PLAIN and self.prevalence is None
        return measure.is_share and has_all_cells and is_as_counted

    def _compute_estimate(self, measure: Measure) -> Estimate:
        # Most estimates of classes and groups are plain shares, which need none of the checks.
        if self._is_plain_share(measure):
            share = measure.ratio(self._cells)
            if share.bottom:
                return _estimate_share(
                    float(share.top), float(share.bottom), self.level, self.method
                )
        try:
            self._check_defined(measure)
            value, low, high, method = self._interval(measure)
        except UndefinedMeasure as reason:
            return Estimate(undefined_because=measure.format_text(str(reason), self.words))
        # Rounding can leave the value just outside. Jeffreys' limits do so by definition.
        if low is not None and high is not None and method != "jeffreys":
            least, most = measure.bounds
            if self.design is not PLAIN and abs(value - most) < _ROUNDING:
                value = most
            value = min(max(value, least), most)
            low, high = max(min(low, value), least), min(max(high, value), most)
        if self._depends_on_unlabelled(measure):
            return Estimate(low=low, high=high, method=method, undefined_because=UNREAD)
        return Estimate(value=value, low=low, high=high, method=method)

    def _depends_on_unlabelled(self, measure: Measure) -> bool:
        if self.design is PLAIN or not self._is_of_table(measure):
            return False
        return self.design.is_unidentified(partial(self._evaluate_cells, measure))

    def value(self, measure: Measure) -> float | None:
        """Return the point estimate without computing an interval, or None if it is undefined."""
        try:
            self._check_defined(measure)
        except UndefinedMeasure:
            return None
        return None if self._depends_on_unlabelled(measure) else self._value(measure)

    def _check_defined(self, measure: Measure) -> None:
        """Raise `UndefinedMeasure` if the measure has no value on this data."""
        if measure.is_of_probabilities and TargetType.ONE_TRUTH_SCORES in self.holds:
            probabilities(self._samples)
        if measure.scores and self.ranking:
            measure.scores.check(self.ranking)
            return
        if measure.cells and self.counts:
            cells, projected = self._cells, self.projects(measure)
            if self.counts.tn is None and (projected or measure.needs_tn):
                raise UndefinedMeasure("TN is unknown")
            if projected and not (cells.spam and cells.ham):
                raise UndefinedMeasure(
                    "a projection needs both {positive} and {negative} in the sample"
                )
        elif not self.supports(measure):
            raise UndefinedMeasure(self.lacking or self._explain_unavailable(measure))
        if math.isnan(self._value(measure)):
            raise UndefinedMeasure(measure.undefined_when)

    def _explain_unavailable(self, measure: Measure) -> str:
        if TargetType.LABEL_SETS in self.holds:
            return "with several labels an item, only each label by itself can have it"
        if measure.items and not (measure.cells or measure.classes or measure.scores):
            return measure.items.needs.value
        if self.confusion and not self.counts:
            mean = _AVERAGED.get(measure.key)
            hint = f", or ask for macro_{mean}" if mean else ""
            return f"no class is the positive one; name it with {format_option('positive')}{hint}"
        if measure.scores:
            return "there are no scores"
        if self.design.estimated_from:
            return "it cannot take a review sheet's strata into account"
        if self.counts:
            return "TN is unknown"
        return f"there are only scores; give a {format_option('threshold')}"

    @cached_property
    def _cells(self) -> BinaryConfusion:
        assert self.counts
        return BinaryConfusion.from_counts(self.counts)

    def _value(self, measure: Measure) -> float:
        if measure.key not in self._value_cache:
            self._value_cache[measure.key] = self._compute_value(measure)
        return self._value_cache[measure.key]

    def _compute_value(self, measure: Measure) -> float:
        if not self._is_tallied(measure):
            return self._sample_statistic(measure).value
        if self._is_of_table(measure):
            return float(self._evaluate_cells(measure, self._cells))
        if measure.classes and self.confusion:
            return float(measure.classes(self.confusion.margins).value)
        assert measure.scores and self.ranking
        if measure.scores.value:
            return measure.scores.value(self.ranking)
        if measure.scores.curve:
            return float(measure.scores.curve(*self.ranking.corners, *measure.arguments))
        if measure.scores.loss:
            true_probabilities, counts = true_class_probabilities(self.ranking)
            with np.errstate(divide="ignore"):
                return float(counts @ measure.scores.loss(true_probabilities) / counts.sum())
        return tpr_at_fpr(self.ranking, *measure.arguments)

    def _evaluate_cells(self, measure: Measure, cells: BinaryConfusion) -> Any:
        if self.prevalence is not None and self.projects(measure):
            cells = cells.at_prevalence(self.prevalence)
        return measure.value(cells)

    def make_statistic(self, measure: Measure, cases: EncodedSamples) -> Statistic | TprAtFpr:
        """Return the measure on these rows, in the form from which the engine gets bounds."""
        if self._is_tallied(measure) and measure.is_tpr_at_fpr:
            assert self.ranking
            return TprAtFpr(cases, self.table_class, self.ranking, measure.arguments[0])
        adverse_side = {"higher": LOW, "lower": HIGH, None: None}[measure.better]
        return replace(self._linearise(measure, cases), adverse_side=adverse_side)

    def _linearise(self, measure: Measure, cases: EncodedSamples) -> Statistic:
        if not self._is_tallied(measure):
            return self._sample_statistic(measure, cases)
        if self._is_of_table(measure):
            return self._make_table_statistic(measure, cases)
        if measure.classes and self.confusion:
            scale = Scale(*measure.bounds)
            return make_multiclass_statistic(
                cases, measure.classes, scale, measure.better == "lower"
            )
        assert measure.scores and self.ranking and cases.score is not None
        if measure.scores.curve:
            return self._make_curve_statistic(measure, cases)
        if measure.scores.of_rows:
            return measure.scores.of_rows(cases, self.table_class)
        assert measure.scores.loss
        is_positive = cases.truth == self.table_class
        losses = measure.scores.loss(np.where(is_positive, cases.score, 1 - cases.score))
        mean = make_mean_statistic(cases, losses, measure.scores.worst_loss(losses))
        burst = partial(cases.find_likely_burst, self.table_class, [True, False])
        return replace(mean, likely_burst=burst, counts_errors=measure.bounds[1] < math.inf)

    def _make_table_statistic(self, measure: Measure, cases: EncodedSamples) -> Statistic:
        is_projected = self.projects(measure)
        is_sparse = cases.classes > _MANY_CLASSES and not (
            cases.is_paired or is_projected or measure.needs_tn
        )
        if (cases, is_sparse) not in self._table_cache:
            make = BinaryTable.without_true_negatives if is_sparse else BinaryTable.from_verdicts
            self._table_cache[cases, is_sparse] = make(cases, self.table_class)
        return self._table_cache[cases, is_sparse].make_statistic(
            partial(self._evaluate_cells, measure),
            Scale(*measure.bounds),
            is_share=measure.is_share and not is_projected,
        )

    def _make_curve_statistic(self, measure: Measure, cases: EncodedSamples) -> Statistic:
        assert measure.scores and measure.scores.curve and measure.scores.gradient
        curve, gradient = measure.scores.curve, measure.scores.gradient
        if cases not in self._ranked_cache:
            self._ranked_cache[cases] = RankedSamples(cases, self.table_class)
        return self._ranked_cache[cases].make_statistic(
            lambda spam, ham: curve(spam, ham, *measure.arguments),
            lambda spam, ham: gradient(spam, ham, *measure.arguments),
            self._value(measure),
        )

    def _interval(self, measure: Measure) -> Interval:
        """Use the sampling design's interval if it has one, or else that for independent rows."""
        if measure.scores and measure.scores.loss and self._value(measure) == math.inf:
            return Interval(math.inf, None, None, "none: a verdict given as certain was wrong")
        if self.design is not PLAIN and (by_design := self._design_interval(measure)):
            return by_design
        if not self._is_tallied(measure):
            return self._sample_interval(measure)
        if self._is_of_table(measure):
            return self._binary_interval(measure, self._cells)
        if measure.classes and self.confusion:
            return self._multiclass_interval(measure, self.confusion)
        assert measure.scores and self.ranking
        interval = measure.scores.plain(self.ranking, self.level, self.method, *measure.arguments)
        if interval:
            return interval
        # A partial AUC with few negatives in its window goes to the engine.
        top = encode_top_of_ranking(self.ranking, measure.arguments[0] * self.ranking.ham.total)
        limits = replace(self, table_class=0).make_statistic(measure, top).limits(self.level)
        return Interval(self._value(measure), *limits, METHOD)

    def _design_interval(self, measure: Measure) -> Interval | None:
        of_cells = partial(self._evaluate_cells, measure) if self._is_of_table(measure) else None
        quantity = Quantity(measure.bounds, of_cells, partial(self.make_statistic, measure))
        found = self.design.limits(quantity, self.level)
        if found is None:
            return None
        limits, method = found
        return Interval(self._value(measure), *limits, method)

    def _sample_interval(self, measure: Measure) -> Interval:
        statistic = self._sample_statistic(measure)
        if measure.items and measure.items.is_share:
            total = statistic.jackknife.fewest_items
            return self._proportion_interval(round(statistic.value * total), total)
        return Interval(statistic.value, *statistic.limits(self.level), METHOD)

    def _binary_interval(self, measure: Measure, cells: BinaryConfusion) -> Interval:
        value = self._value(measure)
        if self.projects(measure):
            return Interval(
                value, *self._melded_interval(measure, cells), "melded, at the given prevalence"
            )
        ratio = measure.ratio(cells)
        if isinstance(ratio, Proportion):
            return self._proportion_interval(float(ratio.top), float(ratio.bottom))
        if measure.limits:
            limits, method = measure.limits(cells, self.level)
            return Interval(value, *limits, method)
        return Interval(value, *self._melded_interval(measure, cells), "melded")

    def _proportion_interval(self, x: float, n: float) -> Interval:
        share = _estimate_share(x, n, self.level, self.method)
        return Interval(x / n, share.low, share.high, str(share.method))

    def _melded_interval(self, measure: Measure, cells: BinaryConfusion) -> Limits:
        """Return a melded interval, adapted from Fay, Proschan and Brittain (2015)."""
        # Only measures that do not read TN get here when it is unknown.
        known = cells._replace(tn=0) if math.isnan(cells.tn) else cells
        worse, better = self._evaluate_cells(measure, spread_cells(known, self.level))
        if measure.better == "lower":
            below, above = better, worse
        else:
            below, above = worse, better
        low = lower_limit(below, self.level)
        if measure.negative_floor and low < 0:
            low = min(low, self._melded_interval(measure.negative_floor, cells)[0])
        return low, upper_limit(above, self.level)

    def _multiclass_interval(self, measure: Measure, confusion: ConfusionMatrix) -> Interval:
        value = self._value(measure)
        if measure.is_share:
            return self._proportion_interval(round(value * confusion.total), confusion.total)
        if measure.key not in self._delta_cache:
            MetricEvaluator.prepare_together([self], [measure])
        return Interval(value, *self._delta_cache[measure.key], "padded delta")

    def takes_padded_delta(self, measure: Measure) -> bool:
        """Return whether, on independent rows, the interval comes from a `ConfusionStack`."""
        is_multiclass = bool(measure.classes and self.confusion) and not self._is_of_table(measure)
        return is_multiclass and not measure.is_share

    def store_padded_delta(self, measure: Measure, value: float, limits: Limits) -> None:
        self._value_cache[measure.key] = value
        self._delta_cache[measure.key] = limits

    @staticmethod
    def prepare_together(
        evaluators: Sequence["MetricEvaluator"], measures: Iterable[Measure]
    ) -> None:
        """Cache the multiclass measures of many groups at once, for little more than one costs.

        All must have independent rows, the same level and a confusion matrix of the same classes.
        """
        first = evaluators[0]
        stack = ConfusionStack([each.confusion for each in evaluators if each.confusion])
        for measure in filter(first.takes_padded_delta, measures):
            assert measure.classes
            found = stack.padded_delta_intervals(measure.classes, measure.bounds[0], first.level)
            for evaluator, (value, low, high) in zip(evaluators, found, strict=True):
                evaluator.store_padded_delta(measure, value, (low, high))
