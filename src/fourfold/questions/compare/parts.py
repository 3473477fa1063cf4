"""The classes and groups in which the gate also holds a filter against the baseline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from fourfold.errors import quote
from fourfold.judging.single_classes import binarize_one_vs_rest
from fourfold.judging.vocabulary import fold_label
from fourfold.questions.compare.pairing import PairedResults
from fourfold.questions.measuring.measured import ClassifierResult
from fourfold.stats import registry
from fourfold.stats.measure import Measure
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
        rows[name], classes = binarize_one_vs_rest(result.judge, pairing.rows[name], own)
        settings = replace(result.settings, level=level, threshold=None, prevalence=None)
        tally = Tally.of(rows[name])
        results[name] = ClassifierResult(
            tally, settings, classes, name, drawn_by_us=result.drawn_by_us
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
