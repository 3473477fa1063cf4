"""The points of rules, solved from scores that are the sums of those points."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.tally.rows import Amounts, Floats

_MOST_RULES = 2000  # the commonest; the work grows as the cube of their number
_NEGLIGIBLE = 1e-9


class Solution(NamedTuple):
    """Each column's points and their standard error, or NaN where the data leave them open."""

    points: Floats
    error: Floats
    residuals: Floats


def solve_points(hits: Any, scores: Floats, copies: Amounts) -> Solution:
    """Fit each score as the sum of the points of its row's `hits`, by least squares.

    A rule's points are determined only if no other rules' points can stand in for them, as they can
    where two rules always hit together.
    """
    hits, weights = hits.astype(float).tocsc(), copies.astype(float)
    sizes = weights @ hits
    used = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_RULES)]
    # Scaled to length 1, rare rules and common ones are told apart equally well.
    scale = 1 / np.sqrt(sizes[used])
    columns = hits[:, used].multiply(scale).tocsc()
    weighted = columns.T.multiply(weights).tocsr()
    values, vectors = np.linalg.eigh((weighted @ columns).toarray())
    is_known = values > _NEGLIGIBLE
    basis = vectors[:, is_known]
    fitted = basis @ (basis.T @ (weighted @ scores) / values[is_known])
    residuals = scores - columns @ fitted
    variance = weights @ residuals**2 / max(weights.sum() - is_known.sum(), 1)
    is_determined = (vectors[:, ~is_known] ** 2).sum(1) < _NEGLIGIBLE
    points, error = np.full((2, hits.shape[1]), np.nan)
    points[used] = np.where(is_determined, fitted * scale, np.nan)
    spread = np.sqrt(variance * (basis**2 / values[is_known]).sum(1)) * scale
    error[used] = np.where(is_determined, spread, np.nan)
    return Solution(points, error, residuals)
