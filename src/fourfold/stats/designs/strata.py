"""Stratified sampling of a live filter's mail: allocation, selection and estimation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from fourfold.stats.cells import DRAWS, SEED, BinaryConfusion
from fourfold.tally.rows import Floats, Ints

BAND_ENDS = (0.1, 0.3, 1.0)  # shares of a verdict's mail, from the threshold outwards
MOST_HINTS = 40  # This limit per verdict lets a stratum's number fit in one byte.
_FLAGGED_SHARE = {None: 0.5, "lost": 0.85, "missed": 0.15}  # of the labels, by the focus
_MIN_LABELS = 2  # Each verdict and each hint gets at least so many, where it can.
_FEWEST_FOR_BANDS = 10  # With fewer labels, the nearest band would earn less than one.
_LEAST_WEIGHT = 1e-6  # A message that stands only for itself gets this, so that no sum is 0.


class Weights(NamedTuple):
    """How many messages each drawn one stands for, by whether its verdict proved right."""

    wrong: Floats
    right: Floats
    skipped: Floats

    def of_others(self) -> list[Floats]:
        """Return the weights without the drawn message itself."""
        return [np.maximum(weights - 1, _LEAST_WEIGHT) for weights in self]


@dataclass(frozen=True)
class Stratum:
    """A stratum's verdict and population size, with the labels and errors in its sample."""

    flagged: bool
    size: int
    labelled: int = 0
    errors: int = 0
    hint: str | None = None
    skipped: int = 0  # shown but not labelled, so that the bounds allow for either class
    is_readable: bool = True  # whether the text of its mail was still there
    weights: Weights | None = None  # if its messages were drawn with unequal chances

    @property
    def estimated_errors(self) -> float:
        if self.weights is None:
            return self.size * self.errors / self.labelled
        wrong, right, _ = (float(weights.sum()) for weights in self.weights.of_others())
        return self.errors + (self.size - self.labelled) * wrong / (wrong + right)


def allocate_labels_by_verdict(
    labels: int, delivered: int, flagged: int, focus: str | None = None
) -> tuple[int, int]:
    """Split a labelling budget into (delivered, flagged), moving any surplus to the other side."""
    fewest = min(labels // 2, _MIN_LABELS)
    wanted = min(max(int(labels * _FLAGGED_SHARE[focus]), fewest), labels - fewest)
    for_flagged = min(flagged, max(wanted, labels - delivered))
    return min(delivered, labels - for_flagged), for_flagged


def max_hint_strata(labels: int) -> int:
    """Return the most hint strata whose minimum allocations use at most half of the labels."""
    return min(max(labels // (2 * _MIN_LABELS), 1), MOST_HINTS)


def allocate_labels(labels: int, sizes: Sequence[int]) -> list[int]:
    """Allocate labels in proportion to the square root of each stratum's size.

    Compared with proportional allocation, this oversamples rare strata such as disagreements.
    """
    shares = [min(size, _MIN_LABELS, labels) for size in sizes]
    for _ in range(labels - sum(shares)):
        not_exhausted = (at for at, size in enumerate(sizes) if shares[at] < size)
        shares[max(not_exhausted, key=lambda at: sizes[at] / (shares[at] + 0.5) ** 2)] += 1
    return shares


def draw_stratified_sample(
    distance: Floats, labels: int, random: np.random.Generator
) -> Iterator[tuple[int, Ints]]:
    """Yield each score band's size and the positions sampled from it, without replacement.

    `distance` is each message's distance from the threshold, for the messages with one verdict.
    """
    has_bands = labels >= _FEWEST_FOR_BANDS and not np.isnan(distance).all()
    ends = BAND_ENDS if has_bands else (1.0,)
    edges = [0, *(round(end * len(distance)) for end in ends)]
    taken = [round(edge / max(len(distance), 1) * labels) for edge in edges]
    bands = list(zip(pairwise(edges), pairwise(taken), strict=True))
    ranks = np.concatenate(
        [lo + random.choice(hi - lo, b - a, replace=False) for (lo, hi), (a, b) in bands]
    )
    # Ties are broken at random, so that every tied message is equally likely to be drawn.
    order = np.argsort(distance)
    values = distance[order[ranks]]
    starts = np.searchsorted(distance, values, sorter=order)
    stops = np.searchsorted(distance, values, side="right", sorter=order)
    positions = np.empty(len(ranks), np.int64)
    for start, stop in sorted(set(zip(starts, stops, strict=True))):
        tied = starts == start
        order[start:stop].sort()
        positions[tied] = order[start + random.choice(stop - start, tied.sum(), replace=False)]
    yield from ((hi - lo, positions[a:b]) for (lo, hi), (a, b) in bands if hi > lo)


def _estimate_errors(strata: Sequence[Stratum]) -> int:
    """Return the stratified estimate of one verdict's errors, imputing unlabelled strata."""
    labelled_strata = [stratum for stratum in strata if stratum.labelled]
    errors = sum(stratum.estimated_errors for stratum in labelled_strata)
    rate = errors / sum(stratum.size for stratum in labelled_strata) if labelled_strata else 0.5
    return round(rate * sum(stratum.size for stratum in strata))


def _split_evidence(stratum: Stratum, pessimistic: bool) -> tuple[Floats, Floats]:
    """Return the weights of the wrong and right verdicts in the mail that was not drawn.

    Skipped messages count as wrong if `pessimistic`, and otherwise as right.
    """
    if stratum.weights is None:
        sizes = stratum.errors, stratum.labelled - stratum.errors, stratum.skipped
        weights: list[Floats] = [np.ones(size) for size in sizes]
    else:
        weights = stratum.weights.of_others()
    wrong, right, skipped = weights
    if pessimistic:
        return np.append(wrong, skipped), right
    return wrong, np.append(right, skipped)


def _draw_weighted_sum(weights: Floats, random: np.random.Generator) -> Floats:
    """Draw a sum of exponentials with these means, as one Gamma of the same mean and variance."""
    scale = (weights**2).sum() / weights.sum() if len(weights) else 1.0
    return np.asarray(scale * random.standard_gamma(weights.sum() / scale, DRAWS))


def _draw_error_totals(
    strata: Sequence[Stratum], pessimistic: bool, random: np.random.Generator
) -> Floats:
    """Draw one verdict's total errors from a beta-binomial model of each stratum.

    The stratum with most leverage gets one pseudo-observation of its greatest weight, an error if
    `pessimistic`. Strata without labels count as all wrong if `pessimistic`, and otherwise as all
    right.
    """
    evidence = [(s, *_split_evidence(s, pessimistic)) for s in strata if s.labelled]
    leverages = []
    for stratum, wrong, right in evidence:
        drawn, opposite = np.append(wrong, right), (right if pessimistic else wrong).sum()
        shift = opposite * drawn.max() / (drawn.sum() * (drawn.sum() + drawn.max()))
        leverages.append((stratum.size - len(drawn)) * shift)
    total = np.full(DRAWS, float(pessimistic * sum(s.size for s in strata if not s.labelled)))
    # A Generator's binomial draws, and so the limits, differ between releases of NumPy.
    binomial = np.random.RandomState(random.bit_generator).binomial
    for index, (stratum, wrong, right) in enumerate(evidence):
        drawn = np.append(wrong, right)
        padding = [drawn.max()] if index == np.argmax(leverages) else []
        of_wrong = _draw_weighted_sum(np.append(wrong, padding if pessimistic else []), random)
        of_right = _draw_weighted_sum(np.append(right, [] if pessimistic else padding), random)
        # The population is finite, so only the messages that were not drawn are uncertain.
        undrawn = stratum.size - len(drawn)
        total += len(wrong) + binomial(undrawn, of_wrong / (of_wrong + of_right))
    return total


def _split_by_verdict(strata: Sequence[Stratum]) -> list[list[Stratum]]:
    """Return the strata of the flagged mail, and those of the delivered mail."""
    return [[s for s in strata if s.flagged == flagged] for flagged in (True, False)]


def estimate_population_table(
    strata: Sequence[Stratum], confirmed: tuple[int, int] = (0, 0)
) -> tuple[BinaryConfusion, list[BinaryConfusion]]:
    """Return the estimated population confusion matrix, and four sets of draws of it.

    The estimate is the usual stratified one (Cochran, 1977), which assumes simple random sampling
    within strata. The draws pad FP and FN pessimistically or optimistically in every combination,
    from both pessimistic to both optimistic. Neither is ever below its `confirmed` count.
    """
    sides = _split_by_verdict(strata)
    flagged, delivered = (sum(stratum.size for stratum in side) for side in sides)
    random = np.random.default_rng(SEED)
    draws = [
        [_draw_error_totals(side, pessimistic, random) for pessimistic in (True, False)]
        for side in sides
    ]

    def table(fp: Any, fn: Any) -> BinaryConfusion:
        fp, fn = (
            np.maximum(n, least) if np.ndim(n) else max(n, least)
            for n, least in zip((fp, fn), confirmed, strict=True)
        )
        return BinaryConfusion(flagged - fp, fp, fn, delivered - fn)

    return table(*map(_estimate_errors, sides)), [table(*errors) for errors in product(*draws)]


def extreme_tables(strata: Sequence[Stratum]) -> list[BinaryConfusion]:
    """Return the tables in which each verdict's unread strata are wholly right or wholly wrong."""
    sides = _split_by_verdict(strata)
    flagged, delivered = (np.float64(sum(s.size for s in side)) for side in sides)
    seen = [sum(s.estimated_errors for s in side if s.labelled) for side in sides]
    unread = [sum(s.size for s in side if not s.labelled) for side in sides]
    errors = product(*((known, known + more) for known, more in zip(seen, unread, strict=True)))
    return [BinaryConfusion(flagged - fp, fp, fn, delivered - fn) for fp, fn in errors]
