"""Multiclass measures and their gradients, as functions of the confusion matrix's margins.

Classes lie on the last axis, so one formula serves a single matrix and any number of draws.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.confusion import Margins, ValueWithGradient
from fourfold.tally.rows import Floats

_F1_BIAS = 0.2  # a class's F1 is too low by at most this, over TP + FP + FN
# A class that happens to be larger also looks more precise, by at most this over TP + FP.
_PRECISION_BIAS = 0.25


def _sum_classes(values: NDArray[Any]) -> Floats:
    return np.asarray(np.add.reduce(values, -1, keepdims=True))


def _divide_or_nan(top: Any, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def accuracy(m: Margins) -> ValueWithGradient:
    return micro_average(m, true=1, predicted=0)


def error_rate(m: Margins) -> ValueWithGradient:
    correct = accuracy(m)
    return ValueWithGradient(1 - correct.value, Margins(*(-slope for slope in correct.gradient)))


def _class_denominators(m: Margins, true: float, predicted: float) -> Floats:
    """Return each class's denominator: predictions (precision), support (recall) or their mean."""
    denominators = true * m.true + predicted * m.predicted
    # An abstention is not a prediction of any class.
    denominators[..., -1] = true * m.true[..., -1]
    return denominators


def micro_average(m: Margins, true: float, predicted: float) -> ValueWithGradient:
    """Return pooled precision, recall or F1.

    `true` and `predicted` weight the two margins in the denominator: (0, 1) is precision,
    (1, 0) is recall and (0.5, 0.5) is F1.
    """
    inverse = _divide_or_nan(1, _sum_classes(_class_denominators(m, true, predicted)))
    value, ones = _sum_classes(m.correct) * inverse, inverse + 0 * m.correct
    by_predicted = -value * predicted * ones
    by_predicted[..., -1] = 0
    return ValueWithGradient(value[..., 0], Margins(ones, -value * true * ones, by_predicted))


def macro_average(m: Margins, true: float, predicted: float, *, by_size: bool) -> ValueWithGradient:
    """Return the mean over the classes with a defined value, weighted by support if `by_size`.

    `true` and `predicted` are as in `micro_average`.
    """
    denominators = _class_denominators(m, true, predicted)
    defined = denominators > 0
    inverse = np.divide(1, denominators, out=np.zeros_like(denominators), where=defined)
    per_class = m.correct * inverse
    weights = defined * (m.true if by_size else 1.0)
    total = _sum_classes(weights)
    value = _divide_or_nan(_sum_classes(weights * per_class), total)
    per_weight = _divide_or_nan(1, total)
    by_correct = weights * per_weight * inverse
    by_true = -by_correct * per_class * true
    if by_size:
        by_true = by_true + defined * (per_class - value) * per_weight
    gradient = Margins(by_correct, by_true, -by_correct * per_class * predicted)
    bias_allowance: Any = 0.0
    if predicted and (true or by_size):
        items = np.maximum(true * 2 * (m.true - m.correct) + m.predicted, 1)
        bias = _F1_BIAS if true else _PRECISION_BIAS
        bias_allowance = (weights * per_weight * bias / items).sum(-1)
    # A class that is never predicted has no precision here, but may have one in the population.
    full_weight = _sum_classes(m.true if by_size else (m.true > 0) | defined)
    defined_share = _divide_or_nan(total, full_weight)[..., 0]
    return ValueWithGradient(
        value[..., 0],
        gradient,
        defined[..., :-1],
        (bias_allowance if by_size else 0.0, bias_allowance),
        defined_share,
    )


def _excess_agreement(m: Margins) -> tuple[Floats, Floats, Margins]:
    """Return n, the numerator that kappa and MCC share, and that numerator's gradient."""
    n, correct = _sum_classes(m.true), _sum_classes(m.correct)
    gradient = Margins(np.broadcast_to(n, m.correct.shape), correct - m.predicted, -m.true)
    return n, n * correct - _sum_classes(m.true * m.predicted), gradient


def _quotient(
    top: Floats, by_top: Margins, bottom: Floats, by_bottom: Margins
) -> ValueWithGradient:
    """Return top / bottom, with its gradient by the quotient rule."""
    value, inverse = _divide_or_nan(top, bottom), _divide_or_nan(1, bottom)
    gradient = ((a - value * b) * inverse for a, b in zip(by_top, by_bottom, strict=True))
    return ValueWithGradient(value[..., 0], Margins(*gradient))


def kappa(m: Margins) -> ValueWithGradient:
    """Return Cohen's kappa (Cohen, 1960)."""
    n, top, by_top = _excess_agreement(m)
    by_bottom = Margins(0 * m.correct, 2 * n - m.predicted, -m.true)
    return _quotient(
        top, by_top, _sum_classes(m.true * (_sum_classes(m.predicted) - m.predicted)), by_bottom
    )


def mcc(m: Margins) -> ValueWithGradient:
    """Return the multiclass Matthews correlation coefficient (Gorodkin, 2004)."""
    n, top, by_top = _excess_agreement(m)
    true, predicted = (
        _sum_classes(side * (_sum_classes(side) - side)) for side in (m.true, m.predicted)
    )
    bottom = np.sqrt(true * predicted)
    by_true = _divide_or_nan(bottom, true) * (n - m.true)
    by_predicted = _divide_or_nan(bottom, predicted) * (n - m.predicted)
    return _quotient(top, by_top, bottom, Margins(0 * m.correct, by_true, by_predicted))
