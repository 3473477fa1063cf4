"""The expected calibration error, in ten equal bins.

It is that of the positive class's probability (Naeini et al., 2015) or, without a positive class,
of the highest probability (Guo et al., 2017).
"""

import math
from dataclasses import dataclass

import numpy as np

from fourfold.stats.engine.bounds import t_quantile
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import HIGH, Statistic
from fourfold.tally.rows import Amounts, Floats, Ints, Mask

_BINS = 10  # of equal width, from 0 to 1
_ENDLESS_DOF = 1e9  # for a variance whose degrees of freedom play no part
_CLEAR_GAP = 3  # A bin whose gap is so many standard errors surely has it on that side.
_MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)


def decile_bins(chances: Floats) -> Ints:
    """Return each probability's bin from 0 to 9. Rounding keeps a float32 0.7 in bin 7."""
    scaled = np.nan_to_num(chances) * np.float64(_BINS)
    return np.minimum(scaled.round(6), _BINS - 1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class CalibrationError(Statistic):
    """The error is a sum of absolute gaps, so chance alone raises it, by up to `bias`."""

    direction: str = ""  # in words, such as "overconfident" or "too high"
    least_variance: float = 0.0  # The variance if the probabilities were true.

    def bound(self, way: int, tail: float) -> float:
        variance, dof = self.variance
        margin = t_quantile(dof, tail) * math.sqrt(max(variance, self.least_variance))
        margin += float(self.largest_moves(way).max()) * max(self.jackknife.typical_cluster, 1)
        if self.jackknife.has_one_cluster:
            margin = 1.0
        if way == HIGH:
            return min(self.value + margin, 1)
        return max(self.value - margin - self.bias, 0)


def _name_direction(gaps: Amounts, *, is_top_label: bool) -> str:
    """Return the one tendency that explains at least half of the bins' gaps."""
    too_low = float(gaps.sum())
    below_half, above_half = np.split(gaps, 2)
    too_timid = too_low if is_top_label else float(above_half.sum() - below_half.sum())
    explained = {"overconfident": -too_timid, "underconfident": too_timid}
    if not is_top_label:
        explained |= {"too high": -too_low, "too low": too_low}
    best = max(explained, key=explained.__getitem__)
    return best if explained[best] >= np.abs(gaps).sum() / 2 else "off both ways"


def make_calibration_statistic(
    cases: EncodedSamples,
    kept: Mask,
    confidence: Floats,
    is_right: Mask,
    *,
    is_top_label: bool = False,
) -> CalibrationError:
    """Return the error of the `kept` rows, given each one's probability that `is_right` holds."""
    frame, jackknife = cases.frame, cases.make_jackknife(kept)
    confidence, total = np.where(kept, confidence, 0).astype(float), frame.mass @ kept
    if not total:
        return CalibrationError(math.nan, jackknife, np.empty(0), np.empty(0))
    bins, shares = decile_bins(confidence), frame.mass * kept / total
    residual, squared_shares = (is_right - confidence) * kept, shares * frame.weight / total
    gaps = np.bincount(bins, shares * residual, _BINS)
    seen, expected = (
        np.bincount(bins, squared_shares * squares, _BINS)
        for squares in (residual**2, confidence * (1 - confidence))
    )
    value = round(float(np.abs(gaps).sum()), 14)  # Gaps that cancel leave a residue.
    influence = kept * (np.where(gaps < 0, -1, 1)[bins] * residual - value) / total
    of_rows = frame.unclustered_variance(influence)
    of_design = frame.variance_with_runs(influence, _ENDLESS_DOF).value
    design_effect = max(of_design / of_rows, 1) if of_rows else 1
    errors = np.sqrt(np.maximum(seen, expected) * design_effect)
    return CalibrationError(
        value,
        jackknife,
        influence,
        np.outer(frame.heaviest / (total + frame.heaviest), [-1, 1])[None],
        counts_errors=False,
        bias=_MEAN_ABSOLUTE_NORMAL * float(errors @ (np.abs(gaps) < _CLEAR_GAP * errors)),
        direction=_name_direction(gaps, is_top_label=is_top_label),
        least_variance=float(expected.sum()),
    )


def summarise_independent_rows(
    confidence: Floats, is_right: Mask, counts: Amounts
) -> CalibrationError:
    """Return the error from one row for each bin's right items, and one for its wrong ones."""
    cell = 2 * decile_bins(confidence) + is_right
    sizes, sums = (np.bincount(cell, weights) for weights in (counts, counts * confidence))
    used = np.flatnonzero(sizes)
    frame = SamplingFrame.from_counts(sizes[used])
    cases = EncodedSamples(frame, 2, used % 2)
    return make_calibration_statistic(cases, used >= 0, sums[used] / sizes[used], used % 2 == 1)
