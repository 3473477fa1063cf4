"""The `what_if` option: simulate the effect of changing some rules' scores."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fourfold.analyses.measuring.mistakes import Effect
from fourfold.analyses.measuring.reading import measure_filter
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.labels.resolver import DROPPED, classify_changes
from fourfold.options.settings import Settings
from fourfold.products.catalog import find_configuration
from fourfold.sources.rescored import RescoredSource
from fourfold.sources.source import Source
from fourfold.tally.rows import Rows, to_python_number


def _suggest_threshold(source: Source, name: str, settings: Settings) -> str:
    """Return a sentence on the thresholds that fit the filter's verdicts, or an empty string."""
    if "verdict" not in source.filters[name] or settings.lower_is_spam:
        return ""
    rows = source.rows({name: ["verdict", "score"]})[name]
    result = measure_filter(source, name, rows, settings)
    flagged = result.resolver.outcomes(rows).verdict == result.classes.positive
    assert rows.score is not None
    low = np.nanmax(rows.score[~flagged], initial=-np.inf)
    high = np.nanmin(rows.score[flagged], initial=np.inf)
    if -np.inf < low < high:
        return f" Its verdicts fit one above {low:g}, up to {high:g}."
    return ""


def apply_score_changes(source: Source, settings: Settings) -> tuple[RescoredSource, Settings]:
    """Return the rescored source, and the settings with the threshold to evaluate it at.

    Without an explicit threshold, the input must state the same one for every filter.
    """
    changed = RescoredSource(source, settings.what_if or {})
    if settings.threshold is not None:
        return changed, settings
    [stated, *others] = {source.thresholds.get(name) for name in changed.filters}
    if stated is None or others:
        first, *rest = changed.filters
        hint = "" if rest else _suggest_threshold(source, first, settings)
        cause = f"nothing here states one threshold at which {format_list(changed.filters)} flags"
        raise InputError(
            cause, f"Give it with {format_option('threshold')}.{hint}", format_option("what_if")
        )
    return changed, replace(settings, threshold=stated)


def _measure_effect(result: ClassifierResult, old: Rows, new: Rows) -> Effect:
    """Count the verdicts that changed, and the messages that each rescored rule hits."""
    before, after = (result.resolver.outcomes(rows) for rows in (old, new))
    mass = np.nan_to_num(old.mass) * (before.verdict != DROPPED)
    kinds = classify_changes(before, after, result.classes.positive)
    assert old.hits
    hits_by_rule = dict(zip(old.hits.labels, mass @ old.hits.values, strict=True))
    return Effect(
        {kind: to_python_number(np.sort(mass[rows]).sum()) for kind, rows in kinds.items()},
        {
            rule: to_python_number(hits_by_rule.get(rule, 0))
            for rule in result.settings.what_if or ()
        },
    )


def _rounding_notes(result: ClassifierResult, old: Rows, new: Rows) -> Iterator[Note]:
    """Yield a note if the filter's rounding leaves some new scores too close to call."""
    product = find_configuration(result.name)
    if not product or product.decimals is None:
        return
    assert new.score is not None and result.settings.threshold is not None
    is_near = abs(new.score - result.settings.threshold) < 0.5 / 10**product.decimals
    if count := int(old.copies @ (is_near & (new.score != old.score))):
        text = (
            f"{result.name} compares more decimals than it shows, so messages that now land on "
            f"the threshold may fall on either side: {count:,}."
        )
        yield Note("on-the-threshold", text)


def add_effects(
    source: RescoredSource, results: Mapping[str, ClassifierResult]
) -> tuple[dict[str, ClassifierResult], list[Note]]:
    """Return the results with the effect of the score changes attached, and any caveats."""
    updated, notes = {}, list[Note]()
    for name, new in source.rows(source.filters).items():
        result, old = results[name], source.before[name]
        updated[name] = replace(
            result, details=replace(result.details, effect=_measure_effect(result, old, new))
        )
        notes += _rounding_notes(result, old, new)
    text = (
        "Changes that were picked by looking at this mail will do less well on new mail. "
        '"fourfold tune --rules" allows for that.'
    )
    return updated, [*notes, Note("picked-here", text)]
