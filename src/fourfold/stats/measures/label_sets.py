"""Multilabel measures. A sample's labels are correlated, so it is one sampling unit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fourfold.stats.confusion import Margins, ValueWithGradient
from fourfold.stats.engine.items import LabelSets
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import UNIT_SCALE, Statistic
from fourfold.stats.engine.tables import as_margins, make_item_statistic, make_mean_statistic
from fourfold.stats.measure import EMPTY, Measure, SampleMetric, TargetType
from fourfold.tally.rows import Floats


def _sets(cases: EncodedSamples) -> LabelSets:
    assert cases.sets
    return cases.sets


def _mean(cases: EncodedSamples, values: Floats, worst: float = 1) -> Statistic:
    return make_mean_statistic(cases, np.where(_sets(cases).kept, values, np.nan), worst)


def make_average_metric(function: Callable[[Margins], ValueWithGradient]) -> SampleMetric:
    """Adapt a multiclass average to multilabel data.

    The pseudo-observation that pads the interval has as many labels as any observed sample, and
    gets the most influential labels all wrong or all right.
    """

    def statistic(cases: EncodedSamples) -> Statistic:
        sets, size = _sets(cases), _sets(cases).labels + 1
        margins = sets.margins
        observed = function(margins)
        slopes, (missed, extra) = observed.gradient, sets.most_wrong

        def mark_lowest(slope: Floats, how_many: int) -> Floats:
            return np.isin(np.arange(size), np.argsort(slope[:-1], kind="stable")[:how_many]) * 1.0

        right = mark_lowest(np.where(margins.true > 0, -sum(slopes), np.inf), missed)
        wrong = [
            np.zeros(size),
            mark_lowest(slopes.true, missed),
            mark_lowest(slopes.predicted, extra),
        ]
        unseen = np.multiply.outer(cases.frame.heaviest, [np.concatenate(wrong), np.tile(right, 3)])
        moves = function(as_margins(np.concatenate(margins) + unseen)).value - observed.value
        influence = sets.find_influence(slopes)
        result = make_item_statistic(
            cases, sets.kept, float(observed.value), influence, moves, UNIT_SCALE
        )
        per_mass = cases.frame.units.sum() / cases.frame.mass.sum()
        bias = function(Margins(*(side * per_mass for side in margins))).bias_allowance
        return replace(result, widen=observed._replace(bias_allowance=bias).widen)

    return SampleMetric(TargetType.LABEL_SETS, statistic)


def _samples_f1(cases: EncodedSamples) -> Statistic:
    right, true, given = _sets(cases).sizes
    return _mean(cases, 2 * right / np.where(true + given, true + given, np.nan))


def _hamming_loss(cases: EncodedSamples) -> Statistic:
    sets = _sets(cases)
    right, true, given = sets.sizes
    return _mean(
        cases, (true + given - 2 * right) / sets.labels, min(sum(sets.most_wrong) / sets.labels, 1)
    )


ALL_RIGHT = SampleMetric(
    TargetType.LABEL_SETS, lambda c: _mean(c, (c.truth == c.verdict) * 1.0), is_share=True
)
ANY_WRONG = SampleMetric(
    TargetType.LABEL_SETS, lambda c: _mean(c, (c.truth != c.verdict) * 1.0), is_share=True
)

MEASURES = (
    Measure(
        name="samples_f1",
        title="F1 of each item",
        aliases=("f1_samples",),
        formula="mean, over the items, of 2 x right labels / (true labels + given labels)",
        question="How well do an item's given labels match its true ones?",
        undefined_when="no item has a label, true or given",
        as_percent=False,
        beware="An item with no true and no given label has no F1. It is left out, and is no 0.",
        items=SampleMetric(TargetType.LABEL_SETS, _samples_f1),
    ),
    Measure(
        name="hamming_loss",
        title="Hamming loss",
        formula="(FP + FN of all labels) / (items x labels)",
        question="How many of its decisions on single labels are wrong?",
        undefined_when=EMPTY,
        better="lower",
        beware="With many labels and few on each item, giving none at all scores well.",
        items=SampleMetric(TargetType.LABEL_SETS, _hamming_loss),
    ),
    Measure(
        name="subset_accuracy",
        title="Subset accuracy",
        aliases=("exact_match",),
        formula="share of items whose given labels are exactly the true ones",
        question="How often does it get all of an item's labels right?",
        undefined_when=EMPTY,
        beware="One wrong label among many makes the whole item wrong. With several labels an "
        "item, accuracy is this too.",
        items=ALL_RIGHT,
    ),
)
