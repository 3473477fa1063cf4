"""One more filter, which flags what any, or all, of the others flag."""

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
    """Against the `first` filter, "any" mends misses and adds false positives; "all" the reverse.

    `share_mended` is of the first filter's errors of that kind.
    """

    filter: str
    first: str
    mended: float
    added: float
    share_mended: Estimate


def _flags(name: str, result: ClassifierResult, rows: Rows) -> tuple[Mask, Mask]:
    """The rows that it flags, and those that count."""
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


def _measured_like(first: ClassifierResult, name: str, rows: Rows) -> ClassifierResult:
    positive = first.classes.positive or 0
    meanings = dict(
        zip(rows.labels["verdict"].labels, (1 - positive, positive, SET_ASIDE), strict=True)
    )
    return replace(
        first,
        name=name,
        tally=Tally.of(rows),
        settings=replace(first.settings, threshold=None, decimals=None),
        classes=replace(first.classes, meanings={**first.classes.meanings, "verdict": meanings}),
        labelling=first.labelling.for_other_verdicts(),
    )


def _first(names: list[str], settings: Settings) -> str:
    """A table's filters stand in the order of its columns, whichever the user named first."""
    given = (settings.verdict, settings.score)
    columns = as_list(next((each for each in given if isinstance(each, str | list | tuple)), None))
    own = [
        normalize_name(parse_filter_name(each) or each)
        for each in columns[:1]
        if isinstance(each, str)
    ]
    return settings.baseline or next(
        (name for name in names if normalize_name(name) in own), names[0]
    )


def combine_filters(
    parts: PairedResults, how: str, settings: Settings
) -> tuple[PairedResults, Combined]:
    first = _first(list(parts.results), settings)
    if how in parts.results:
        cause = f"one of the filters is already called {quote(how)}"
        raise InputError(cause, "Rename it.", format_option("combine"))
    flags = {name: _flags(name, each, parts.rows[name]) for name, each in parts.results.items()}
    join = np.any if how == "any" else np.all
    flagged = join([each for each, _ in flags.values()], axis=0)
    own, (was_flagged, kept) = parts.rows[first], flags[first]
    is_aside = ~kept & (parts.counts > 0)
    verdict = Categorical(("passed", "flagged", SET_ASIDE_LABEL), np.where(is_aside, 2, flagged))
    rows = replace(own, labels={**own.labels, "verdict": verdict}, score=None, wide={})
    result = _measured_like(parts.results[first], how, rows)

    is_spam = result.resolver.truth(rows) == result.classes.positive
    moved, is_mendable = kept & (flagged != was_flagged), is_spam == (how == "any")
    mended, added = (
        to_python_number(rows.mass[moved & each].sum()) for each in (is_mendable, ~is_mendable)
    )
    share = Estimate(undefined_because=f"{first} makes no such error")
    errors = kept & is_mendable & (was_flagged != is_spam)
    if errors.any():
        among = replace(result, tally=Tally.of(rows.take(errors)), whole=result)
        share = among["sensitivity" if how == "any" else "specificity"]
    with_it = PairedResults({**parts.rows, how: rows}, {**parts.results, how: result})
    return with_it, Combined(how, first, mended, added, share)
