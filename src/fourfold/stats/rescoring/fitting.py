"""A logistic regression on today's score, to which rules are added one at a time."""

from typing import Any

import numpy as np
from scipy.special import expit

from fourfold.tally.rows import Floats, Ints, Mask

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
