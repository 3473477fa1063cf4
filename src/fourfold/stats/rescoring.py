"""Tuning of rule scores: recover the current points, split off a holdout set, and fit changes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from fourfold.errors import InputError
from fourfold.stats.cells import SEED
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.tally.rows import Amounts, Floats, Ints, Mask

_MOST_RULES = 2000  # Only the commonest rules are fitted, as the cost is cubic.
_NEGLIGIBLE = 1e-9  # A smaller eigenvalue, or share in the null space, is rounding error.
_MOST_MESSAGES = 10**9  # NumPy's limit for the hypergeometric draw of the holdout set

FEWEST_HITS = 10  # A rule that hit fewer messages is left as it is.
LARGEST_CHANGE = 5.0  # the most points that are added to a rule, or taken from it
_RIDGE = 1.0  # the penalty on a rule's squared coefficient, which shrinks those of rare rules
_WEAK_RIDGE = 1e-3  # This penalty only keeps the fit finite under perfect separation.
_MIN_SCORE_STATISTIC = 4.0  # A rule enters only if its effect is about two standard errors.
_GRADIENT_TOLERANCE = 1e-5  # The fit ends at this gradient, times the root of the sample size.
# Scores more than this many points from the middle come from allow and block lists, and would
# flatten the slope.
_MAX_SCORE_DISTANCE = 40.0


class Solution(NamedTuple):
    """A least-squares fit: each rule's points and standard error, or NaN if unidentifiable."""

    points: Floats
    error: Floats
    residuals: Floats


def solve_points(hits: Any, scores: Floats, copies: Amounts) -> Solution:
    """Fit each score as the sum of the points of its row's `hits`, by least squares.

    Collinear rules, such as two that always hit together, are unidentifiable and get NaN. The
    standard errors assume independent residuals of equal variance.
    """
    hits, weights = hits.astype(float).tocsc(), copies.astype(float)
    sizes = weights @ hits
    used = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_RULES)]
    # Unit-length columns let one rank tolerance serve both rare and common rules.
    scale = 1 / np.sqrt(sizes[used])
    columns = hits[:, used].multiply(scale).tocsc()
    weighted = columns.T.multiply(weights).tocsr()
    eigenvalues, eigenvectors = np.linalg.eigh((weighted @ columns).toarray())
    is_nonzero = eigenvalues > _NEGLIGIBLE
    basis = eigenvectors[:, is_nonzero]
    fitted = basis @ (basis.T @ (weighted @ scores) / eigenvalues[is_nonzero])
    residuals = scores - columns @ fitted
    variance = weights @ residuals**2 / max(weights.sum() - is_nonzero.sum(), 1)
    is_determined = (eigenvectors[:, ~is_nonzero] ** 2).sum(1) < _NEGLIGIBLE
    points, error = np.full((2, hits.shape[1]), np.nan)
    points[used] = np.where(is_determined, fitted * scale, np.nan)
    spread = np.sqrt(variance * (basis**2 / eigenvalues[is_nonzero]).sum(1)) * scale
    error[used] = np.where(is_determined, spread, np.nan)
    return Solution(points, error, residuals)


def split_holdout(frame: SamplingFrame, is_spam: Mask) -> tuple[Ints, Floats]:
    """Return how many copies of each row are held out, and their weights.

    Half the sampling units of each stratum and class are drawn with a fixed seed. A cluster stays
    whole, and takes the stratum and class of its first row.
    """
    if frame.copies.sum() >= _MOST_MESSAGES:
        raise InputError("rules are tuned on fewer than 10^9 messages", "Give a sample of them.")
    is_alone, random = frame.cluster == 0, np.random.default_rng(SEED)
    key = np.where(is_alone, -1 - np.arange(len(is_alone)), frame.cluster)
    _, first, unit = np.unique(key, return_index=True, return_inverse=True)
    units = np.where(is_alone, frame.copies, 1)[first]
    cell = ((frame.stratum * 2 + is_spam) * 2 + is_alone)[first]
    held_out, scale = np.zeros_like(units), np.ones(len(units))
    for cell_id in np.unique(cell):
        in_cell = cell == cell_id
        size = int(units[in_cell].sum())
        held_out[in_cell] = random.multivariate_hypergeometric(units[in_cell], size - size // 2)
        # This keeps an odd count from overweighting its stratum.
        scale[in_cell] = size / 2 / (size - size // 2)
    copies = np.where(is_alone, held_out[unit], held_out[unit] * frame.copies)
    return copies, frame.weight * scale[unit]


def _fit_logistic(columns: Floats, is_spam: Mask, mass: Floats, start: Floats) -> Floats:
    """Fit a weighted ridge logistic regression, and return its coefficients.

    The first two features, the intercept and the current score, are barely penalised.
    """
    from scipy.optimize import minimize  # It is slow to import.

    ridge = np.where(np.arange(len(start)) < 2, _WEAK_RIDGE, _RIDGE)

    def loss(beta: Floats) -> tuple[float, Floats]:
        logit = beta @ columns
        value = mass @ (np.logaddexp(0, logit) - is_spam * logit) + ridge @ beta**2 / 2
        return float(value), columns @ (mass * (expit(logit) - is_spam)) + ridge * beta

    def hessian(beta: Floats) -> Floats:
        probability = expit(beta @ columns)
        scaled = columns * np.sqrt(mass * probability * (1 - probability))
        return np.asarray(scaled @ scaled.T + np.diag(ridge))

    tolerance = {"gtol": _GRADIENT_TOLERANCE * np.sqrt(mass.sum())}
    result = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", options=tolerance)
    return np.asarray(result.x)


def _to_bounded_points(
    columns: Floats, is_spam: Mask, mass: Floats, beta: Floats, least: Floats
) -> list[float]:
    """Convert coefficients to points. A rule below `least` is fixed there, and the rest refit."""
    points, free = np.zeros(len(least)), np.arange(len(least))
    while beta[1] > 0:  # Coefficients convert to points only if the score's slope is positive.
        points[free] = beta[2:] / beta[1]
        is_fixed = points[free] < least[free]
        if not is_fixed.any():
            return list(points.clip(-LARGEST_CHANGE, LARGEST_CHANGE).round(1).tolist())
        fixed, free = free[is_fixed], free[~is_fixed]
        points[fixed] = least[fixed]
        kept = np.append([True, True], ~is_fixed)
        score = columns[1] + least[fixed] @ columns[~kept]
        columns = columns[kept]
        columns[1] = score
        beta = _fit_logistic(columns, is_spam, mass, beta[kept])
    return []


def fit_score_changes(
    score: Floats, is_spam: Mask, copies: Ints, weight: Floats, hits: Any, least: Floats, most: int
) -> dict[int, float]:
    """Return the points to add to at most `most` rules, keyed by column of the sparse `hits`.

    Rules enter a ridge logistic regression (le Cessie and van Houwelingen, 1992) by forward
    selection on an approximate score statistic. The log-odds are assumed linear in the score. No
    change is below its rule's `least`, and a rule whose `least` is NaN is left unchanged.
    """
    sides = [score[side & np.isfinite(score)] for side in (is_spam, ~is_spam)]
    if not all(map(len, sides)):
        return {}
    score = score - np.mean([np.median(side) for side in sides])
    used = np.flatnonzero((abs(score) < _MAX_SCORE_DISTANCE) & (copies > 0))
    if not len(used):
        return {}
    is_spam, copies, by_rule = is_spam[used], copies[used], hits[used].T.tocsr().astype(float)
    mass = copies * weight[used] / np.average(weight[used], weights=copies)
    is_candidate = ~np.isnan(least) & (by_rule @ copies >= FEWEST_HITS)
    columns, chosen = np.empty((most + 2, len(used))), list[int]()
    columns[0], columns[1] = 1, score[used]
    beta = _fit_logistic(columns[:2], is_spam, mass, np.zeros(2))
    while len(chosen) < most and is_candidate.any():
        probability = expit(beta @ columns[: len(beta)])
        residual = by_rule @ (mass * (is_spam - probability))
        information = by_rule @ (mass * (probability * (1 - probability)))
        may_change = is_candidate & ((residual > 0) | (least < 0))
        score_statistic = may_change * residual**2 / (information + _RIDGE)
        if score_statistic.max() < _MIN_SCORE_STATISTIC:
            break
        best = int(score_statistic.argmax())
        chosen.append(best)
        is_candidate[best] = False
        columns[len(beta)] = by_rule[[best]].toarray()[0]
        extended_beta = _fit_logistic(columns[: len(beta) + 1], is_spam, mass, np.append(beta, 0))
        if extended_beta[1] <= 0 < beta[1]:  # This rule would cancel the score's positive slope.
            chosen.pop()
        else:
            beta = extended_beta
    points = _to_bounded_points(columns[: len(beta)], is_spam, mass, beta, least[chosen])
    return {rule: change for rule, change in zip(chosen, points, strict=False) if change}
