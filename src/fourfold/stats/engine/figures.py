"""Each kind of figure as a statistic: of the fourfold table, of a matrix, of a curve, of losses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fourfold.stats.cells import BinaryConfusion
from fourfold.stats.confusion import Margins, ValueWithGradient, best_class, worst_cell
from fourfold.stats.curves import merge_positive_runs, steps_to_reach
from fourfold.stats.engine.cases import ANY, EncodedSamples, rank_scores
from fourfold.stats.engine.frame import SamplingFrame
from fourfold.stats.engine.statistic import Statistic
from fourfold.stats.ranking import Ranking
from fourfold.tally.rows import Floats, Ints, Mask
from fourfold.tally.scores import Scores

OfCells = Callable[[BinaryConfusion], Floats]
OfSteps = Callable[[Floats, Floats], Floats]  # from the spam and ham at each step, highest first

_AS_IF_INFINITE = 1e10  # a mean loss; infinity itself would turn sums of masses into NaN
_RANKS = np.unique(np.ceil(1.3 ** np.arange(133)))


def of_cells(
    cases: EncodedSamples,
    positive: int,
    masses: Floats,
    flags: tuple[Mask, Mask],
    function: OfCells,
    single: bool,
) -> Statistic:
    """`flags` says in which strata an unseen message can be flagged, and in which delivered."""
    tp, fp, fn, tn = np.eye(4)
    can_be = np.where(np.transpose(flags), 1, np.nan)
    outcomes = (cases.unseen(positive)[..., None] * can_be)[..., None] * np.array(
        [[tp, fn], [fp, tn]]
    )[:, None]
    return Statistic(
        cases.frame,
        masses,
        lambda m: function(BinaryConfusion(*np.moveaxis(m, -1, 0))),
        outcomes,
        single,
    )


def of_table(
    cases: EncodedSamples, positive: int, function: OfCells, single: bool = False
) -> Statistic:
    size, verdict = cases.classes + 1, cases.reach.verdict
    right, true, given = cases.margins[:, positive::size].T
    total = cases.margins[:, size : 2 * size].sum(1)
    masses = np.transpose([right, given - right, true - right, total - true - given + right])
    flags = np.isin(verdict, (ANY, positive)), verdict != positive
    return of_cells(cases, positive, np.maximum(masses, 0), flags, function, single)


def as_margins(masses: Floats) -> Margins:
    return Margins(*np.split(masses, 3, axis=-1))


def of_matrix(
    cases: EncodedSamples, function: Callable[[Margins], ValueWithGradient], lower_is_better: bool
) -> Statistic:
    margins, size, reach = as_margins(cases.margins.sum(0)), cases.classes + 1, cases.reach
    slopes = function(margins).gradient
    slopes = Margins(*(-slope for slope in slopes)) if lower_is_better else slopes
    best = best_class(slopes, margins)
    outcomes = np.zeros((1, len(reach.truth), 2, 3 * size))
    for stratum, fixed in enumerate(zip(reach.truth.tolist(), reach.verdict.tolist(), strict=True)):
        right = best if max(fixed) == ANY else max(fixed)
        for outcome, (truth, verdict) in enumerate([worst_cell(slopes, *fixed), (right, right)]):
            cells = [size + truth, 2 * size + verdict, *([truth] if truth == verdict else [])]
            outcomes[0, stratum, outcome, cells] = (
                cases.frame.heaviest[stratum] * cases.largest_unit
            )
    smooth = function(margins)._replace(
        bias_allowance=function(cases.margins_in_units).bias_allowance
    )
    return Statistic(
        cases.frame,
        cases.margins,
        lambda m: function(as_margins(m)).value,
        outcomes,
        widen=smooth.widen,
    )


def of_mean(cases: EncodedSamples, values: Floats, worst: float) -> Statistic:
    """Of values from 0 to the worst that an unseen one can be. NaN is a case that is left out."""
    frame, counted = cases.frame, np.where(np.isnan(values), -1, 0)
    sums = frame.summed(counted, 1, np.minimum(np.nan_to_num(values), _AS_IF_INFINITE**3))
    outcomes = cases.with_unseen_unit(np.array([[0, 1], [min(worst, _AS_IF_INFINITE**3), 1]]))

    def mean(m: Floats) -> Floats:
        means = m[..., 0] / m[..., 1]
        return np.where(means > _AS_IF_INFINITE, np.inf, means)

    return Statistic(frame, np.hstack([sums, frame.summed(counted, 1)]), mean, outcomes)


def _edges(scores: Scores, rows: int) -> Floats:
    """The scores at ranks that thin out from either end. Each is a step, and so is each gap."""
    if len(scores.values) <= 40:
        return scores.values
    passed = scores.counts.cumsum()
    ranks = (_RANKS[rows / 2 >= _RANKS] - 0.5) * passed[-1] / rows
    at = np.searchsorted(passed, np.concatenate([[0], ranks, passed[-1] - ranks, passed[-1:]]))
    return scores.values[at]


class Stepped(NamedTuple):
    masses: Floats  # by block: the spam at each step from the highest down, then the ham
    outcomes: Floats


def stepped(cases: EncodedSamples, positive: int, ranking: Ranking) -> Stepped:
    assert cases.place is not None
    frame, is_ham, reach = cases.frame, cases.truth != positive, cases.reach
    spam_rows, ham_rows = np.bincount(is_ham, frame.copies, 2)
    found = [
        rank_scores(_edges(s, n), False)
        for s, n in ((ranking.spam, spam_rows), (ranking.ham, ham_rows))
    ]
    edges = np.unique(np.concatenate([*found, reach.low, reach.high]))
    size = 2 * len(edges) + 1  # the first and the last, beyond the infinite edges, stay empty

    def step_of(place: Floats) -> Ints:
        at = np.searchsorted(edges, place)
        return np.asarray(size - 1 - 2 * at - (edges.take(at, mode="clip") == place))

    cell = np.where(np.isnan(cases.place), -1, step_of(cases.place) + size * is_ham)
    masses = frame.summed(cell, 2 * size).reshape(-1, 2, size)
    ends = np.transpose(
        [
            np.where(reach.high == np.inf, 0, step_of(reach.high)),
            np.where(reach.low == -np.inf, size - 1, step_of(reach.low)),
        ]
    )
    # A run of ham alone is one step: no measure of the curve tells its parts apart.
    apart = masses[:, 0].sum(0) > 0
    apart[ends] = True
    is_start = apart | np.concatenate([[True], apart[:-1]])
    masses = np.add.reduceat(masses, np.flatnonzero(is_start), axis=2)
    at_ends = np.equal.outer((is_start.cumsum() - 1)[ends], np.arange(masses.shape[2]))
    spam, ham = cases.unseen(positive)[..., None, None] * at_ends
    outcomes = np.array([np.concatenate(pair, -1) for pair in ((spam, 0 * spam), (0 * ham, ham))])
    return Stepped(masses.reshape(len(masses), -1), outcomes)


def of_curve(cases: EncodedSamples, steps: Stepped, function: OfSteps, exact: float) -> Statistic:
    return Statistic(
        cases.frame,
        steps.masses,
        lambda m: function(*np.split(m, 2, axis=-1)),
        steps.outcomes,
        single=True,
        exact=exact,
    )


def near_the_top(ranking: Ranking, ham_within: float) -> tuple[EncodedSamples, Ranking]:
    """Plain rows, with all that lies well below the highest few ham made one step."""
    spam, ham = merge_positive_runs(*ranking.corners)
    end = steps_to_reach(ham, ham_within + 6 * ham_within**0.5 + 10)
    counts = np.array([[*side[:end], side[end:].sum()] for side in (spam, ham)], np.int64)
    truth, step = np.nonzero(counts)
    none, place = np.zeros(len(step), np.int64), -step.astype(float)
    frame = SamplingFrame(counts[truth, step], np.ones(len(step)), none, none)
    sides = (
        Scores.from_values(place[truth == side], frame.copies[truth == side]) for side in (0, 1)
    )
    return EncodedSamples(frame, 2, truth, place=place), Ranking(next(sides), next(sides))
