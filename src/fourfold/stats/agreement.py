"""How far annotators agree, from the number of votes that each item got for each class."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import LOW, Scale, Statistic
from fourfold.stats.engine.tables import make_item_statistic
from fourfold.tally.rows import Floats


def measure_disagreement(votes: Floats) -> Floats:
    """Return, for each item, the share of its pairs of votes that differ."""
    size = votes.sum(-1)
    return np.asarray((size**2 - (votes**2).sum(-1)) / (size * (size - 1)))


def _alpha(disagreement: Any, totals: Floats) -> Any:
    """`totals` holds each class's votes, and `disagreement` sums that of every vote's item."""
    n = totals.sum(-1)
    return 1 - (n - 1) * disagreement / (n**2 - (totals**2).sum(-1))


def _make_unseen_votes(totals: Floats, size: float) -> Floats:
    """Return the votes of the unseen items that would lower or raise alpha most."""
    votes, order = np.zeros((3, len(totals))), np.argsort(-totals)
    votes[0, order[:2]] = size / 2
    votes[1, order[0]] = votes[2, order[-1]] = size
    return votes


def make_alpha_statistic(cases: EncodedSamples, votes: Floats) -> Statistic:
    """Return Krippendorff's alpha for nominal labels. Each item needs at least two votes.

    See Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011).
    """
    frame, sizes = cases.frame, votes.sum(1)
    unit = frame.mass.sum() / frame.copies.sum()  # The scale of the weights must not matter.
    mass, apart = frame.mass / unit, sizes * measure_disagreement(votes)
    totals, observed = mass @ votes, mass @ apart
    n, value = totals.sum(), float(_alpha(observed, totals))
    expected = n**2 - totals @ totals
    rise_of_expected = 2 * (n * sizes - votes @ totals)
    slopes = (1 - value) * rise_of_expected - sizes * observed - (n - 1) * apart
    influence = slopes / expected / unit
    influence -= influence @ frame.mass / frame.mass.sum()

    unseen = _make_unseen_votes(totals, float(np.average(sizes, weights=mass)))
    weights = frame.heaviest[:, None] / unit
    more_apart = weights * unseen.sum(1) * measure_disagreement(unseen)
    moves = _alpha(observed + more_apart, totals + weights[..., None] * unseen) - value
    everything = np.ones(len(votes), bool)
    statistic = make_item_statistic(cases, everything, value, influence, moves, Scale(-1, 1))
    return replace(statistic, adverse_side=LOW)
