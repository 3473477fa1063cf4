"""Combine filters into one that flags a message if any, or all, of them do."""

from dataclasses import dataclass, replace

import numpy as np

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, format_option, quote
from fourfold.labels.classes import SET_ASIDE, SET_ASIDE_LABEL
from fourfold.options.parsers import as_list
from fourfold.options.settings import Settings
from fourfold.sources.tables.names import normalize_name, parse_filter_name
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import Categorical, Mask, Rows, to_python_number
from fourfold.tally.tally import Tally


@dataclass(frozen=True)
class Combined:
    """How a combined filter's errors differ from those of the `first` filter.

    Combining with "any" fixes false negatives (`mended`) and adds false positives (`added`); "all"
    does the reverse. `share_mended` is the fraction of the first filter's errors of that kind that
    were fixed.
    """

    filter: str
    first: str
    mended: float
    added: float
    share_mended: Estimate


def _flagged_and_kept(name: str, result: ClassifierResult, rows: Rows) -> tuple[Mask, Mask]:
    """Return masks of the rows that a filter flags, and of the rows that are evaluated."""
    place, classes = format_option("combine"), result.classes
    if classes.positive is None or len(classes.names) != 2 or classes.several:
        cause = "filters can be combined only where there are two classes, and one is positive"
        raise InputError(
            cause, f"Leave it out, or name the {format_option('positive')} one of two.", place
        )
    if not result.counts:
        cause = f"{quote(name)} has scores, but no verdicts to combine"
        raise InputError(cause, f"Give its verdicts, or a {format_option('threshold')}.", place)
    outcomes = result.resolver.outcomes(rows)
    return outcomes.verdict == classes.positive, outcomes.kept


def _evaluate_combined(first: ClassifierResult, name: str, rows: Rows) -> ClassifierResult:
    """Evaluate the combined verdicts with the settings and classes of `first`."""
    positive = first.classes.positive or 0
    meanings = dict(
        zip(rows.labels["verdict"].labels, (1 - positive, positive, SET_ASIDE), strict=True)
    )
    return replace(
        first,
        name=name,
        tally=Tally.from_rows(rows),
        settings=replace(first.settings, threshold=None, decimals=None),
        classes=replace(first.classes, meanings={**first.classes.meanings, "verdict": meanings}),
        labelling=first.labelling.for_other_verdicts(),
    )


def _find_reference_filter(names: list[str], settings: Settings) -> str:
    """Return the baseline, or else the filter that the user named first.

    `names` follows the order of the table's columns, which may differ from the user's.
    """
    if settings.baseline:
        return settings.baseline
    named = [
        given
        for given in (settings.verdict, settings.score)
        if isinstance(given, str | list | tuple)
    ]
    columns = as_list(named[0]) if named else []
    if not (columns and isinstance(columns[0], str)):
        return names[0]
    wanted = normalize_name(parse_filter_name(columns[0]) or columns[0])
    return next((name for name in names if normalize_name(name) == wanted), names[0])


def combine_filters(
    parts: PairedResults, how: str, settings: Settings
) -> tuple[PairedResults, Combined]:
    """Return the results with the combined filter added, and a summary of what it changes."""
    first = _find_reference_filter(list(parts.results), settings)
    if how in parts.results:
        cause = f"one of the filters is already called {quote(how)}"
        raise InputError(cause, "Rename it.", format_option("combine"))
    flags = {
        name: _flagged_and_kept(name, part, parts.rows[name])
        for name, part in parts.results.items()
    }
    join = np.any if how == "any" else np.all
    flagged = join([mask for mask, _ in flags.values()], axis=0)
    first_rows, (was_flagged, kept) = parts.rows[first], flags[first]
    is_aside = ~kept & (parts.counts > 0)
    verdict = Categorical(("passed", "flagged", SET_ASIDE_LABEL), np.where(is_aside, 2, flagged))
    rows = replace(
        first_rows, labels={**first_rows.labels, "verdict": verdict}, score=None, wide={}
    )
    result = _evaluate_combined(parts.results[first], how, rows)

    is_spam = result.resolver.truth(rows) == result.classes.positive
    moved, is_mendable = kept & (flagged != was_flagged), is_spam == (how == "any")
    mended, added = (
        to_python_number(rows.mass[moved & mask].sum()) for mask in (is_mendable, ~is_mendable)
    )
    share = Estimate(undefined_because=f"{first} makes no such error")
    errors = kept & is_mendable & (was_flagged != is_spam)
    if errors.any():
        on_errors = replace(result, tally=Tally.from_rows(rows.take(errors)), parent=result)
        share = on_errors["sensitivity" if how == "any" else "specificity"]
    extended = PairedResults({**parts.rows, how: rows}, {**parts.results, how: result})
    return extended, Combined(how, first, mended, added, share)
