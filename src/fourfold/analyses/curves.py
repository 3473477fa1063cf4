"""Curves as arrays, from the strictest threshold to the most lenient."""

from typing import NamedTuple

import numpy as np

from fourfold.stats.cells import Cells
from fourfold.stats.ranking import Ranking
from fourfold.stats.registry import FALSE_POSITIVE_RATES, find
from fourfold.tally.rows import Floats


class Curve(NamedTuple):
    """A threshold is NaN at a point that none reaches: flagging nothing, or the unscanned."""

    x: Floats
    y: Floats
    threshold: Floats


def curve(ranking: Ranking, sign: int, x: str, y: str) -> Curve:
    tp, fp = (flagged.astype(float) for flagged in ranking.flagged)
    cells = Cells(tp, fp, ranking.spam.total - tp, ranking.ham.total - fp)
    threshold = np.concatenate([[np.nan], ranking.steps.score * sign])
    across, up = find(x).value(cells), find(y).value(cells)
    defined = ~(np.isnan(across) | np.isnan(up))
    return Curve(across[defined], up[defined], threshold[defined])


def threshold_columns(ranking: Ranking, sign: int) -> dict[str, Floats]:
    thresholds, cells = ranking.sweep
    rates = {key: find(key).value(cells) for key in ("sensitivity", "ppv", *FALSE_POSITIVE_RATES)}
    return {"threshold": thresholds.astype(float) * sign + 0, **cells._asdict(), **rates}
