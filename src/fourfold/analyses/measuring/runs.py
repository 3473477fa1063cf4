"""How a result varies between the runs of an experiment: its replicates or its folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fourfold.labels.resolver import LabelResolver
from fourfold.labels.sampling import encode_named, encode_samples
from fourfold.stats.engine.statistic import METHOD
from fourfold.stats.engine.tables import make_mean_statistic
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import ITEM_ROLE, Rows

MOST_RUNS_APART = 200  # More, as in leave-one-out, are too small to have figures of their own.


@dataclass(frozen=True)
class Spread:
    """The mean, standard deviation and range of one measure's values in the runs."""

    mean: float
    sd: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class RunVariation:
    """How the figures vary between the `replicates` or, if there is only one, its `folds`.

    `flips` is the share of the items whose verdict is not the same in every run.
    """

    replicates: int
    folds: int
    spread: Mapping[str, Spread]
    flips: Estimate | None


def measure_spread(values: Sequence[float | None]) -> Spread | None:
    """Return the spread of the values that are defined and finite, if there are several."""
    known = np.array(values, float)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return None
    return Spread(*map(float, (known.mean(), known.std(ddof=1), known.min(), known.max())))


def estimate_flips(resolver: LabelResolver, rows: Rows) -> Estimate | None:
    """Estimate the share of the items that get different verdicts, among those with several."""
    if ITEM_ROLE not in rows.labels or resolver.classes.several:
        return None
    [cases], source_rows = encode_samples([(resolver, rows)], apart_by=ITEM_ROLE)
    if cases.verdict is None:
        return None
    names, item = encode_named(rows, ITEM_ROLE, source_rows)
    is_kept, size = cases.verdict >= 0, len(names) + 1
    n_answers = np.bincount(item, cases.frame.copies * is_kept, size)
    pairs = np.unique((item * (cases.classes + 1) + cases.verdict)[is_kept])
    n_verdicts = np.bincount(pairs // (cases.classes + 1), minlength=size)
    is_repeated = is_kept & (n_answers[item] > 1) & (item > 0)
    truths = np.unique((item * (cases.classes + 1) + cases.truth)[is_repeated])
    # Ids with several truths are not items: they may start again in each fold.
    if not is_repeated.any() or len(truths) > len(np.unique(item[is_repeated])):
        return None
    flips = make_mean_statistic(cases, np.where(is_repeated, n_verdicts[item] > 1, np.nan), 1)
    low, high = flips.limits(resolver.settings.level)
    return Estimate(value=flips.value, low=low, high=high, method=METHOD)
