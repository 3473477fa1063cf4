"""Measures of many classes as functions of the margins, each with its derivatives."""

import math

import numpy as np

from fourfold.stats.confusion import Margins, Smooth
from fourfold.tally.rows import Floats

_F1_BIAS = 0.2  # a class's F1 is too low by at most this, over TP + FP + FN
# A class that happens to be larger also looks more precise, by at most this over TP + FP.
_PRECISION_BIAS = 0.25


def _over(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else math.nan


def accuracy(m: Margins) -> Smooth:
    return pooled(m, true=1, given=0)


def error_rate(m: Margins) -> Smooth:
    right = accuracy(m)
    return Smooth(1 - right.value, Margins(*(-slope for slope in right.slopes)))


def _bottoms(m: Margins, true: float, given: float) -> Floats:
    """Each class's denominator: its verdicts for precision, its truths for recall, or a mean."""
    bottoms = true * m.true + given * m.given
    bottoms[-1] = true * m.true[-1]  # giving no class is not a verdict for one
    return bottoms


def pooled(m: Margins, true: float, given: float) -> Smooth:
    inverse = _over(1, _bottoms(m, true, given).sum())
    value, ones = float(m.right.sum() * inverse), np.full(len(m.right), inverse)
    by_given = -value * given * ones
    by_given[-1] = 0
    return Smooth(value, Margins(ones, -value * true * ones, by_given))


def averaged(m: Margins, true: float, given: float, *, by_size: bool) -> Smooth:
    bottoms = _bottoms(m, true, given)
    defined = bottoms > 0
    inverse = np.divide(1, bottoms, out=np.zeros_like(bottoms), where=defined)
    each = m.right * inverse
    weights = defined * (m.true if by_size else 1.0)
    per_weight = _over(1, weights.sum())
    value = _over(float(weights @ each), weights.sum())
    by_right = weights * per_weight * inverse
    by_true = -by_right * each * true + by_size * defined * (each - value) * per_weight
    slopes = Margins(by_right, by_true, -by_right * each * given)
    bias = 0.0
    if given and (true or by_size):
        items = np.maximum(true * 2 * (m.true - m.right) + m.given, 1)
        bias = float(weights @ ((_F1_BIAS if true else _PRECISION_BIAS) / items)) * per_weight
    return Smooth(value, slopes, defined[:-1], (bias * by_size, bias))


def _beyond_chance(m: Margins) -> tuple[float, float, Margins]:
    """The number of items; n x right - agreement by chance; and the latter's derivatives."""
    n, right = float(m.true.sum()), float(m.right.sum())
    slopes = Margins(np.full(len(m.right), n), right - m.given, -m.true)
    return n, n * right - float(m.true @ m.given), slopes


def _quotient(top: float, by_top: Margins, bottom: float, by_bottom: Margins) -> Smooth:
    value, inverse = _over(top, bottom), _over(1, bottom)
    slopes = ((a - value * b) * inverse for a, b in zip(by_top, by_bottom, strict=True))
    return Smooth(value, Margins(*slopes))


def kappa(m: Margins) -> Smooth:
    n, top, by_top = _beyond_chance(m)
    by_bottom = Margins(0 * m.right, 2 * n - m.given, -m.true)
    return _quotient(top, by_top, float(m.true @ (n - m.given)), by_bottom)


def mcc(m: Margins) -> Smooth:
    n, top, by_top = _beyond_chance(m)
    true, given = (float(side @ (n - side)) for side in (m.true, m.given))
    bottom = math.sqrt(true * given)
    by_true, by_given = _over(bottom, true) * (n - m.true), _over(bottom, given) * (n - m.given)
    return _quotient(top, by_top, bottom, Margins(0 * m.right, by_true, by_given))
