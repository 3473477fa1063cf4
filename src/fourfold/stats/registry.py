"""The registry of all measures, with lookup by key or alias."""

import copyreg
import re
from dataclasses import replace
from functools import lru_cache

from fourfold.errors import InputError, format_option, quote, suggest
from fourfold.options import parsers
from fourfold.stats.measure import Measure
from fourfold.stats.measures import (
    averages,
    class_scores,
    composites,
    grades,
    label_sets,
    rates,
    scores,
)

_MODULES = (rates, composites, scores, averages, grades, class_scores, label_sets)
MEASURES: tuple[Measure, ...] = tuple(measure for kind in _MODULES for measure in kind.MEASURES)
FALSE_POSITIVE_RATES = ("fpr", "fdr", "fp_share")

_BY_NAME = {
    (name, measure.parameter is not None): measure
    for measure in MEASURES
    for name in (measure.name, *measure.aliases)
}


def find_measure(key: str) -> Measure:
    """Return the measure for a name or alias, with an optional parameter as in `tcr@50`."""
    return _find_cached(str(key))


@lru_cache(maxsize=512)
def _find_cached(key: str) -> Measure:
    name, at, argument = key.partition("@")
    name = re.sub(r"[\s-]+(?=\w)", "_", name.strip().lower())
    if name in ("false_positive_rate", "fp_rate"):
        raise InputError(
            f"three measures go by the name {quote(key)}",
            "Choose fpr (a share of good mail), fdr (of flagged mail) or fp_share (of all mail). "
            f"To audit one of unknown meaning, give it as {format_option('fp_rate')}.",
        )
    measure = _BY_NAME.get((name, bool(at))) or _BY_NAME.get((name, True))
    if measure is None and (name, False) in _BY_NAME:
        raise InputError(f"{name} takes no parameter", f"Write {name} alone.", key)
    if measure is None:
        raise InputError(
            f"there is no measure {quote(key)}",
            f'{suggest(name, (name for name, _ in _BY_NAME))}"fourfold explain" lists them all.',
        )
    if not at or measure.parameter is None:
        return measure
    if measure.parameter.is_whole:
        return replace(measure, argument=parsers.parse_whole_number(argument, key, least=1))
    is_one = measure.parameter.may_be_one and parsers.parse_number(argument, key) == 1
    if measure.parameter.is_rate and not is_one:
        return replace(measure, argument=parsers.parse_rate(argument, key))
    return replace(measure, argument=parsers.parse_positive(argument, key))


# A declaration holds lambdas, so a result that is pickled names its measures by key.
copyreg.pickle(Measure, lambda measure: (find_measure, (measure.key,)))
