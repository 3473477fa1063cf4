"""Containers for the parts of a result that are looked up by label."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from fourfold.labels.vocabulary import fold_label, normalize_label
from fourfold.stats import registry
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.tally.rows import GroupKey
from fourfold.tally.tally import Counts

PER_CLASS = ("ppv", "sensitivity", "f1", "specificity", "npv", "fpr")
OF_CLASS_SCORES = ("auc", "average_precision")
_Value = TypeVar("_Value")


class ByLabel(Mapping[Any, _Value]):
    """A mapping with text keys and lenient lookup: 1 and 1.0 find "1", and True finds "true"."""

    def __init__(self, items: Mapping[str, _Value], *, as_tuples: bool = False) -> None:
        self._items, self._as_tuples = items, as_tuples

    def __getitem__(self, label: object) -> _Value:
        if isinstance(label, tuple):
            label = GroupKey.from_parts(map(normalize_label, label))
        if normalize_label(label) not in self._items and fold_label(label) in self._folded:
            label = self._folded[fold_label(label)]
        return self._items[normalize_label(label)]

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {fold_label(name): name for name in self._items}

    def __iter__(self) -> Iterator[Any]:
        return (n.parts if self._as_tuples and isinstance(n, GroupKey) else n for n in self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True)
class OneClass:
    """One-vs-rest results for a class. Index it with a confusion matrix or score metric's key."""

    support: int
    counts: Counts
    _evaluator: MetricEvaluator = field(repr=False)
    # Builds an evaluator for the remaining metrics. It holds every row, so only estimates are kept.
    _in_full: Callable[[], MetricEvaluator] | None = field(default=None, repr=False, compare=False)
    _known: dict[str, Estimate] = field(default_factory=dict, repr=False, compare=False)

    def __getitem__(self, key: str) -> Estimate:
        measure = registry.find_measure(key)
        if self._in_full is None or self._evaluator.supports(measure):
            return self._evaluator.estimate(measure)
        if measure.key not in self._known:
            evaluator = self._in_full()
            for metric in (measure, *map(registry.find_measure, PER_CLASS + OF_CLASS_SCORES)):
                if metric.key not in self._known and not self._evaluator.supports(metric):
                    self._known[metric.key] = evaluator.estimate(metric)
        return self._known[measure.key]
