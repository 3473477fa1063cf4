"""How far each rule's score may fall. A spammer can trip a penalty at will, so none turns bonus."""

from collections.abc import Mapping

import numpy as np

from fourfold.products import rules
from fourfold.stats.rescoring.points import solve_points
from fourfold.tally.rows import Floats, Mask, Rows

_STANDARD_ERRORS = 3
_LEAST_BONUS = 0.02  # of a point; less could be the rounding of scores
_FURTHEST = 40.0  # points; further out lie allow and block lists, whose scores are no sums


def _estimated(rows: Rows, is_spam: Mask, sign: int) -> tuple[Floats, Floats]:
    """Return the least and the most points that each rule can have, by the scores."""
    from scipy import sparse

    assert rows.hits and rows.score is not None
    # What we added earlier hits with its rule, so that rule's estimate takes it in.
    is_own = np.array([not rules.is_added_rule(name) for name in rows.hits.labels], float)
    # With a constant for each class, points that no listed rule explains go to no rule.
    columns = sparse.hstack([rows.hits.values.multiply(is_own), np.c_[is_spam, ~is_spam]], "csr")
    usable = abs(rows.score) < _FURTHEST
    scores = rows.score[usable].astype(float) * sign
    points, error, _ = solve_points(columns[usable], scores, rows.copies[usable])
    reach = _STANDARD_ERRORS * error
    return (points - reach)[:-2], (points + reach)[:-2]


def lowest_allowed_changes(
    rows: Rows, is_spam: Mask, stated: Mapping[str, tuple[float, float]], sign: int
) -> Floats:
    """Return for each rule the lowest change that it may get, in whole tenths of a point.

    A penalty may fall to nothing, and only a rule that already subtracts may go below that. Its
    points are the least and the most that the source `stated`, or else are solved from the scores.
    """
    assert rows.hits
    low, high = _estimated(rows, is_spam, sign)
    for at, name in enumerate(rows.hits.labels):
        if name in stated:
            added = sum(stated[own][0] for own in rules.find_added_rules(name, stated))
            low[at], high[at] = sorted((each + added) * sign for each in stated[name])
    to_nothing = -np.floor(np.nan_to_num(low + 1e-6).clip(0) * 10) / 10
    is_known = np.isin(rows.hits.labels, rules.select_rules("subtracting", rows.hits.labels))
    subtracts = (high < -_LEAST_BONUS) | (is_known & ~(low > _LEAST_BONUS))
    return np.where(subtracts, -np.inf, to_nothing)
