"""Rule scores: recovering today's points, splitting off a holdout set, and fitting changes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from fourfold.errors import InputError
from fourfold.stats.cells import SEED
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.tally.rows import Amounts, Floats, Ints, Mask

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


_MOST_MESSAGES = 10**9  # NumPy's limit for this draw


def split_holdout(frame: SamplingFrame, is_spam: Mask) -> tuple[Ints, Floats]:
    """How many of each row's copies are held out, and the weights that those then have.

    Half the units of each stratum and class are drawn. A cluster goes by its first row.
    """
    if frame.copies.sum() >= _MOST_MESSAGES:
        raise InputError("rules are tuned on fewer than 10^9 messages", "Give a sample of them.")
    is_alone, random = frame.cluster == 0, np.random.default_rng(SEED)
    key = np.where(is_alone, -1 - np.arange(len(is_alone)), frame.cluster)
    _, first, unit = np.unique(key, return_index=True, return_inverse=True)
    units = np.where(is_alone, frame.copies, 1)[first]
    cell = ((frame.stratum * 2 + is_spam) * 2 + is_alone)[first]
    held, scale = np.zeros_like(units), np.ones(len(units))
    for each in np.unique(cell):
        own = cell == each
        size = int(units[own].sum())
        held[own] = random.multivariate_hypergeometric(units[own], size - size // 2)
        scale[own] = size / 2 / (size - size // 2)  # an odd unit must not tilt the strata
    copies = np.where(is_alone, held[unit], held[unit] * frame.copies)
    return copies, frame.weight * scale[unit]


FEWEST_HITS, LARGEST_CHANGE = 10, 5.0
_RIDGE, _LEAST_PROMISE = 1.0, 4.0
_SLIGHT = 1e-3  # a ridge that only keeps the fit finite where the score parts the classes
_REACH = 40.0  # points; further out lie allow and block lists, which would flatten the slope


def _fitted(columns: Floats, is_spam: Mask, mass: Floats, start: Floats) -> Floats:
    """The first two columns, the constant and the old score, go all but unpenalised."""
    from scipy.optimize import minimize  # slow to load

    ridge = np.where(np.arange(len(start)) < 2, _SLIGHT, _RIDGE)

    def loss(beta: Floats) -> tuple[float, Floats]:
        logit = beta @ columns
        value = mass @ (np.logaddexp(0, logit) - is_spam * logit) + ridge @ beta**2 / 2
        return float(value), columns @ (mass * (expit(logit) - is_spam)) + ridge * beta

    def curvature(beta: Floats) -> Floats:
        chance = expit(beta @ columns)
        scaled = columns * np.sqrt(mass * chance * (1 - chance))
        return np.asarray(scaled @ scaled.T + np.diag(ridge))

    near = {"gtol": 1e-5 * np.sqrt(mass.sum())}
    found = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=near)
    return np.asarray(found.x)


def _within_bounds(
    columns: Floats, is_spam: Mask, mass: Floats, beta: Floats, least: Floats
) -> list[float]:
    """Turn the fit into points. A rule that falls too far is held, and the rest are fitted anew."""
    points, free = np.zeros(len(least)), np.arange(len(least))
    while beta[1] > 0:  # otherwise the old score tells nothing, and its points are no unit
        points[free] = beta[2:] / beta[1]
        is_held = points[free] < least[free]
        if not is_held.any():
            return list(points.clip(-LARGEST_CHANGE, LARGEST_CHANGE).round(1).tolist())
        held, free = free[is_held], free[~is_held]
        points[held] = least[held]
        kept = np.append([True, True], ~is_held)
        score = columns[1] + least[held] @ columns[~kept]
        columns = columns[kept]
        columns[1] = score
        beta = _fitted(columns, is_spam, mass, beta[kept])
    return []


def fit_score_changes(
    score: Floats, is_spam: Mask, copies: Ints, weight: Floats, hits: Any, least: Floats, most: int
) -> dict[int, float]:
    """Return the points to add, by column of the sparse `hits`.

    No change lies below its rule's `least`, and a rule whose `least` is NaN stays as it is.
    """
    sides = [score[side & np.isfinite(score)] for side in (is_spam, ~is_spam)]
    if not all(map(len, sides)):
        return {}
    score = score - np.mean([np.median(side) for side in sides])
    used = np.flatnonzero((abs(score) < _REACH) & (copies > 0))
    if not len(used):
        return {}
    is_spam, copies, by_rule = is_spam[used], copies[used], hits[used].T.tocsr().astype(float)
    mass = copies * weight[used] / np.average(weight[used], weights=copies)
    is_open = ~np.isnan(least) & (by_rule @ copies >= FEWEST_HITS)
    columns, chosen = np.empty((most + 2, len(used))), list[int]()
    columns[0], columns[1] = 1, score[used]
    beta = _fitted(columns[:2], is_spam, mass, np.zeros(2))
    while len(chosen) < most and is_open.any():
        chance = expit(beta @ columns[: len(beta)])
        residual, spread = (by_rule @ (mass * x) for x in (is_spam - chance, chance * (1 - chance)))
        promise = (is_open & ((residual > 0) | (least < 0))) * residual**2 / (spread + _RIDGE)
        if promise.max() < _LEAST_PROMISE:
            break
        chosen.append(best := int(promise.argmax()))
        is_open[best], columns[len(beta)] = False, by_rule[[best]].toarray()[0]
        wider = _fitted(columns[: len(beta) + 1], is_spam, mass, np.append(beta, 0))
        if wider[1] <= 0 < beta[1]:  # with this rule, the old score's points would be no unit
            chosen.pop()
        else:
            beta = wider
    points = _within_bounds(columns[: len(beta)], is_spam, mass, beta, least[chosen])
    return {rule: change for rule, change in zip(chosen, points, strict=False) if change}
