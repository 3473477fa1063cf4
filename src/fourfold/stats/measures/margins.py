"""Measures of many classes as functions of the margins, each with its derivatives.

The classes lie on the last axis, so one formula serves a matrix and any number of draws of it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.stats.confusion import Margins, ValueWithGradient
from fourfold.tally.rows import Floats

_F1_BIAS = 0.2  # a class's F1 is too low by at most this, over TP + FP + FN
# A class that happens to be larger also looks more precise, by at most this over TP + FP.
_PRECISION_BIAS = 0.25


def _sum(values: NDArray[Any]) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _over(top: Any, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def accuracy(m: Margins) -> ValueWithGradient:
    return micro_average(m, true=1, given=0)


def error_rate(m: Margins) -> ValueWithGradient:
    right = accuracy(m)
    return ValueWithGradient(1 - right.value, Margins(*(-slope for slope in right.slopes)))


def _bottoms(m: Margins, true: float, given: float) -> Floats:
    """Each class's denominator: its verdicts for precision, its truths for recall, or a mean."""
    bottoms = true * m.true + given * m.given
    bottoms[..., -1] = true * m.true[..., -1]  # giving no class is not a verdict for one
    return bottoms


def micro_average(m: Margins, true: float, given: float) -> ValueWithGradient:
    inverse = _over(1, _sum(_bottoms(m, true, given)))
    value, ones = _sum(m.right) * inverse, np.broadcast_to(inverse, m.right.shape)
    by_given = -value * given * ones
    by_given[..., -1] = 0
    return ValueWithGradient(value[..., 0], Margins(ones, -value * true * ones, by_given))


def macro_average(m: Margins, true: float, given: float, *, by_size: bool) -> ValueWithGradient:
    bottoms = _bottoms(m, true, given)
    defined = bottoms > 0
    inverse = np.divide(1, bottoms, out=np.zeros_like(bottoms), where=defined)
    each = m.right * inverse
    weights = defined * (m.true if by_size else 1.0)
    total = _sum(weights)
    value, per_weight = _over(_sum(weights * each), total), _over(1, total)
    by_right = weights * per_weight * inverse
    by_true = -by_right * each * true
    if by_size:
        by_true = by_true + defined * (each - value) * per_weight
    slopes = Margins(by_right, by_true, -by_right * each * given)
    bias: Any = 0.0
    if given and (true or by_size):
        items = np.maximum(true * 2 * (m.true - m.right) + m.given, 1)
        bias = (weights * per_weight * (_F1_BIAS if true else _PRECISION_BIAS) / items).sum(-1)
    # A class that is never given has no precision here, but has one in more mail.
    every = _sum(m.true if by_size else (m.true > 0) | defined)
    known = _over(total, every)[..., 0]
    return ValueWithGradient(
        value[..., 0], slopes, defined[..., :-1], (bias if by_size else 0.0, bias), known
    )


def _beyond_chance(m: Margins) -> tuple[Floats, Floats, Margins]:
    """The number of items; n x right - agreement by chance; and the latter's derivatives."""
    n, right = _sum(m.true), _sum(m.right)
    slopes = Margins(np.broadcast_to(n, m.right.shape), right - m.given, -m.true)
    return n, n * right - _sum(m.true * m.given), slopes


def _quotient(
    top: Floats, by_top: Margins, bottom: Floats, by_bottom: Margins
) -> ValueWithGradient:
    value, inverse = _over(top, bottom), _over(1, bottom)
    slopes = ((a - value * b) * inverse for a, b in zip(by_top, by_bottom, strict=True))
    return ValueWithGradient(value[..., 0], Margins(*slopes))


def kappa(m: Margins) -> ValueWithGradient:
    n, top, by_top = _beyond_chance(m)
    by_bottom = Margins(0 * m.right, 2 * n - m.given, -m.true)
    return _quotient(top, by_top, _sum(m.true * (_sum(m.given) - m.given)), by_bottom)


def mcc(m: Margins) -> ValueWithGradient:
    n, top, by_top = _beyond_chance(m)
    true, given = (_sum(side * (_sum(side) - side)) for side in (m.true, m.given))
    bottom = np.sqrt(true * given)
    by_true, by_given = _over(bottom, true) * (n - m.true), _over(bottom, given) * (n - m.given)
    return _quotient(top, by_top, bottom, Margins(0 * m.right, by_true, by_given))
