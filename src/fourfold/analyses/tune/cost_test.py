"""Test whether the minimum-cost threshold costs significantly less than the current verdicts."""

from dataclasses import replace

import numpy as np

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.curves import find_current_threshold
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.tune.choosing import Choice, make_choice
from fourfold.labels.classes import UNSCANNED
from fourfold.sources.source import Source
from fourfold.stats import registry
from fourfold.stats.cells import Ratio
from fourfold.stats.measure import Measure
from fourfold.tally.rows import DESIGN_ROLES, Categorical, Rows
from fourfold.tally.tally import Tally


def _merge_by_side(rows: Rows, threshold: float, sign: int) -> Rows:
    """Return the distinct rows, with scores that only tell their side of the threshold."""
    assert rows.score is not None
    is_flagged = rows.score >= threshold if sign > 0 else rows.score <= threshold
    codes = is_flagged.view(np.int8) + 2 * np.isnan(rows.score).view(np.int8)
    labels = {**rows.labels, "side": Categorical(("below", "above", None), codes)}
    merged = replace(rows, labels=labels).distinct(["truth", "verdict", "side"])
    score = np.array([-sign * np.inf, sign * np.inf, np.nan])[merged.labels["side"].codes]
    return replace(merged.without("side"), score=score)


def _pair_with_current(result: ClassifierResult, rows: Rows, threshold: float) -> PairedResults:
    """Pair the verdicts at `threshold` ("new") with the current ones ("old")."""
    positive = result.classes.positive
    assert positive is not None
    sides = {
        "new": result.with_threshold(threshold).resolver.outcomes(rows),
        "old": result.resolver.outcomes(rows),
    }
    verdicts = {
        name: Categorical(
            ("no", "yes", None), np.where(side.unscanned, 2, side.verdict == positive)
        )
        for name, side in sides.items()
    }
    joint = replace(rows, labels={**rows.labels, **verdicts}, score=None, wide={})
    joint = joint.take(sides["new"].kept & sides["old"].kept)
    if joint.is_plain:
        joint = joint.distinct(["truth", *sides])
    shared = {role: joint.labels[role] for role in ("truth", *DESIGN_ROLES) if role in joint.labels}
    paired_rows = {
        name: replace(joint, labels=shared | {"verdict": joint.labels[name]}) for name in sides
    }
    meanings = {"no": (positive + 1) % len(result.classes.names), "yes": positive, None: UNSCANNED}
    classes = replace(result.classes, meanings={**result.classes.meanings, "verdict": meanings})
    # The threshold was selected on these rows, so halve the significance level to compensate.
    settings = replace(result.settings, level=(1 + result.settings.level) / 2)
    template = replace(
        result, classes=classes, settings=settings, labelling=result.labelling.for_other_verdicts()
    )
    results = {
        name: replace(template, name=name, tally=Tally.from_rows(side_rows))
        for name, side_rows in paired_rows.items()
    }
    return PairedResults(paired_rows, results)


def _cost_per_message(cost: float) -> Measure:
    """Return a cost metric that, unlike the total cost ratio, is finite without errors."""
    return replace(
        registry.find_measure("error_rate"),
        name="cost_per_message",
        bounds=(0.0, max(cost, 1.0)),
        cells=lambda cells: Ratio(cost * cells.fp + cells.fn, cells.total),
        classes=None,
    )


def keep_unless_cheaper(
    source: Source, result: ClassifierResult, best: Choice, cost: float
) -> Choice:
    """Return `best` if its paired cost difference is significant, or else the current threshold."""
    if best.threshold is None or not result.counts:
        return best
    rows = source.rows({result.name: ["verdict", "score"]})[result.name]
    if rows.is_plain:
        rows = _merge_by_side(rows, best.threshold, result.settings.sign)
    pairing = _pair_with_current(result, rows, best.threshold)
    test = pairing.test("new", "old", _cost_per_message(cost))
    if test.high is not None and test.high < 0:
        return best
    current = find_current_threshold(result)
    cut = None if current is None else current * result.settings.sign
    because = "no other threshold is shown to cost less than today's."
    kept = make_choice(result, best.goal, cut)
    return replace(kept, sample_only=best, because=because, is_todays=True)
