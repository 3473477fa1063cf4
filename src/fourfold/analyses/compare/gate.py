"""May it ship? Only if it is shown to be no worse than the baseline, within the margins."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.missing import describe_missing
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.requirements import NOT_WORSE, Check, Showing, is_not_worse
from fourfold.errors import InputError, format_option, quote
from fourfold.labels.single_classes import binarize_one_vs_rest
from fourfold.labels.vocabulary import fold_label
from fourfold.options.settings import Settings
from fourfold.stats import registry
from fourfold.stats.bounds import Bound
from fourfold.stats.differences import Difference
from fourfold.stats.measure import Measure
from fourfold.stats.paired import mcnemar_mid_p
from fourfold.tally.tally import Tally


class GateSubset(NamedTuple):
    """One measure in one class or group. `pairing` gives the two filters on it, at some level."""

    title: str
    measure: Measure
    margin: float
    seen_worse_by: float
    pairing: Callable[[float], PairedResults]


def _of_class(
    pairing: PairedResults, names: Sequence[str], index: int, level: float
) -> PairedResults:
    rows, results = {}, {}
    for name in names:
        result = pairing.results[name]
        own = list(result.by_class).index(list(pairing.results[names[0]].by_class)[index])
        rows[name], classes = binarize_one_vs_rest(result.resolver, pairing.rows[name], own)
        settings = replace(result.settings, level=level, threshold=None, prevalence=None)
        tally = Tally.of(rows[name])
        results[name] = ClassifierResult(
            tally, settings, classes, name, labelling=result.labelling.for_other_verdicts()
        )
    return PairedResults(rows, results)


def class_subsets(
    pairing: PairedResults, new: str, old: str, margin: float
) -> Iterator[GateSubset]:
    """Yield each class's recall, unless the gate's two rates are those already."""
    ours, theirs = pairing.results[new], pairing.results[old]
    if ours.counts and len(ours.by_class) <= 2:
        return
    kind, recall = (
        "label" if ours.classes.several else "class",
        registry.find_measure("sensitivity"),
    )
    for index, (name, one) in enumerate(ours.by_class.items()):
        if one.support and name in theirs.by_class:
            fewer = (theirs.by_class[name].counts.tp - one.counts.tp) / one.support
            on_it = partial(_of_class, pairing, (new, old), index)
            yield GateSubset(f"{kind} {quote(name)}", recall, margin, fewer, on_it)


def _of_group(
    pairing: PairedResults, names: Sequence[str], group: str, level: float
) -> PairedResults:
    is_in = (
        pairing.rows[names[0]].labels["group"].lookup(lambda x: fold_label(x) == fold_label(group))
        > 0
    )
    return pairing.of_rows({name: pairing.rows[name].take(is_in) for name in names}, level)


def group_subsets(
    pairing: PairedResults, new: str, old: str, margins: Mapping[str, float]
) -> Iterator[GateSubset]:
    """Yield each of the gate's measures in each group that has it."""
    for (name, ours), key in product(pairing.results[new].groups.items(), margins):
        measure = registry.find_measure(key)
        now, before = ours.value(key), pairing.results[old].groups[name].value(key)
        if now is not None and before is not None:
            worse_by = now - before if measure.better == "lower" else before - now
            on_it = partial(_of_group, pairing, (new, old), name)
            yield GateSubset(f"group {quote(name)}", measure, margins[key], worse_by, on_it)


def class_in_group_subsets(
    pairing: PairedResults, new: str, old: str, margin: float
) -> Iterator[GateSubset]:
    for group in pairing.results[new].groups:
        within = _of_group(pairing, (new, old), group, pairing.settings.level)
        for part in class_subsets(within, new, old, margin):
            yield part._replace(title=f"{part.title} of group {quote(group)}")


_USUAL = {"sensitivity": 0.01, "fpr": 0.001, "accuracy": 0.01}
_SAME_RATE = {"fnr": "sensitivity", "specificity": "fpr", "error_rate": "accuracy"}
_MOST_TIMES = 2**30


def parse_margins(settings: Settings) -> dict[str, float] | None:
    """Those that were given; None if there is no gate."""
    if not any(map(is_not_worse, settings.require)):
        if settings.margin:
            raise InputError(
                "there is no gate",
                f"Add {format_option('require', NOT_WORSE)}.",
                format_option("margin"),
            )
        return None
    if settings.baseline is None:
        cause = f"{NOT_WORSE} needs a filter to be no worse than"
        raise InputError(
            cause, f"Name it as the {format_option('baseline')}.", format_option("require")
        )
    margins = {}
    for bound in (Bound.parse(text, format_option("margin")) for text in settings.margin):
        key = _SAME_RATE.get(bound.measure.key, bound.measure.key)
        if bound.figure < 0 or not bound.measure.better or key in margins:
            cause = f"{quote(bound)} is below 0, is given twice, or is of no measure of merit"
            raise InputError(
                cause, "Say how much worse it may be, as in fpr=0.2%.", format_option("margin")
            )
        margins[key] = float(bound.figure)
    return margins


def _worse_by(test: Difference, measure: Measure) -> tuple[float, float, float] | None:
    """At the least, as seen, and at the most."""
    if test.difference is None or test.low is None or test.high is None:
        return None
    if measure.better == "lower":
        return test.low, test.difference, test.high
    return -test.high, -test.difference, -test.low


def _times_as_much(is_enough: Callable[[float], bool]) -> float | None:
    low, high = 1.0, float(_MOST_TIMES)
    if not is_enough(high):
        return None
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _needed(
    pairing: PairedResults, new: str, old: str, measure: Measure, margin: float
) -> int | None:
    """Labelled messages in all, were the mail and both filters' rates to stay as they are."""
    _, seen, most = _worse_by(pairing.test(new, old, measure), measure) or (0, math.inf, 0)

    def is_enough(times: float) -> bool:
        is_whole = not pairing.with_gaps & {new, old}
        if is_whole:
            larger = pairing.on_more_mail(new, old, measure, times)
        else:
            larger = None
        if larger and (by := _worse_by(larger, measure)):
            return by[2] <= margin
        return seen + (most - seen) / math.sqrt(times) <= margin

    if seen >= margin or not (times := _times_as_much(is_enough)):
        return None
    size = times * pairing.first.resolved.labelled
    unit = 10 ** max(math.floor(math.log10(size)) - 1, 0)
    return int(math.ceil(size / unit) * unit)


def _held_against(new: str, test: Difference, measure: Measure, margin: float) -> Check:
    outcome: Showing = "not shown"
    if by := _worse_by(test, measure):
        least, _, most = by
        if most <= margin:
            outcome = "met"
        elif least > margin:
            outcome = "missed"
    limit = test.high if measure.better == "lower" else test.low
    return Check(new, NOT_WORSE, outcome, test.difference, limit, measure.key, margin)


def _check(pairing: PairedResults, new: str, old: str, measure: Measure, margin: float) -> Check:
    test = pairing.test(new, old, measure)
    held = _held_against(new, test, measure, margin)
    if held.outcome != "not shown" or held.limit is None:
        return held
    counted = _held_against(new, pairing.test_as_counted(new, old, measure), measure, margin)
    if counted.outcome == "missed":
        return replace(held, outcome="missed")
    if counted.outcome == "met" and not pairing.allow_unscanned:
        return replace(held, because=describe_missing(pairing.results[n] for n in (new, old)))
    return replace(held, messages_needed=_needed(pairing, new, old, measure, margin))


def _worse_parts(
    pairing: PairedResults, new: str, old: str, margins: Mapping[str, float]
) -> Iterator[Check]:
    """Yield the classes and groups that are shown to be worse by more than the margin.

    Bonferroni's correction over all of them keeps the chance of failing a good filter in one.
    """
    of_classes = margins.get("sensitivity", margins.get("accuracy", _USUAL["sensitivity"]))
    parts = [
        *class_subsets(pairing, new, old, of_classes),
        *group_subsets(pairing, new, old, margins),
        *class_in_group_subsets(pairing, new, old, of_classes),
    ]
    level = 1 - (1 - pairing.settings.level) / max(len(parts), 1)
    for part in parts:
        if part.seen_worse_by > part.margin:  # or no test could show it
            test = part.pairing(level).test_as_counted(new, old, part.measure)
            held = _held_against(new, test, part.measure, part.margin)
            if held.outcome == "missed":
                yield replace(held, subset=part.title)


def _crashes(pairing: PairedResults, new: str, old: str) -> Iterator[Check]:
    """Unscanned mail counts as delivered, so a filter that crashes would seem to lose less."""
    _, only_new, only_old, _ = pairing.unscanned(new, old)
    if only_new > only_old and mcnemar_mid_p(only_new, only_old) <= 1 - pairing.settings.level:
        yield Check(new, NOT_WORSE, "missed", only_new - only_old, None, "unscanned")


def check_non_inferiority(
    pairing: PairedResults, baseline: str | None, given: Mapping[str, float]
) -> list[Check]:
    """Hold every filter against the baseline. All checks must pass, so none is corrected."""
    if baseline is None:
        return []
    checks: list[Check] = []
    for name in (name for name in pairing.results if name != baseline):
        usual = {key: _USUAL[key] for key in pairing.deciding(name, baseline) if key in _USUAL}
        margins = usual | dict(given)
        if not margins:
            return []
        if not pairing.allow_unscanned:
            checks += _crashes(pairing, name, baseline)
        checks += (
            _check(pairing, name, baseline, registry.find_measure(k), x) for k, x in margins.items()
        )
        checks += _worse_parts(pairing, name, baseline, margins)
    return checks


def select_required_checks(checks: list[Check]) -> list[Check]:
    if not checks:
        remedy = (
            f"Give a {format_option('threshold')}, or a {format_option('margin')} such "
            "as auc=0.005."
        )
        raise InputError(
            "without verdicts there are no errors to count", remedy, format_option("require")
        )
    return list(checks)
