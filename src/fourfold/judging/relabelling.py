"""Labels under other names, as the user asks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fourfold.judging.vocabulary import OWN_ACTION, fold_label, normalize_label
from fourfold.tally.rows import Label


def _readings(rule: str) -> Iterator[tuple[str, str]]:
    """A label may hold the sign itself, as <=50K does."""
    return ((rule[:at], rule[at + 1 :]) for at in reversed(range(len(rule))) if rule[at] == "=")


@dataclass(frozen=True)
class Relabelling:
    """Each rule is FROM=TO. All apply at once, so two labels can change places."""

    rules: Sequence[str]

    def _matches(self, labels: Iterable[Label]) -> Iterator[tuple[Label, str, str]]:
        if not self.rules:
            return
        readings = [(old, new, rule) for rule in self.rules for old, new in _readings(rule)]
        exact, folded = (
            {same(old): (new, rule) for old, new, rule in readings}
            for same in (normalize_label, fold_label)
        )
        for label in labels:
            action = OWN_ACTION.fullmatch(fold_label(label))
            found = exact.get(normalize_label(label)) or folded.get(
                action[1] if action else fold_label(label)
            )
            if found:
                yield label, *found

    def of(self, labels: Iterable[Label]) -> dict[Label, Label]:
        """The new name of each label that gets one. None is no label."""
        return {label: new.strip() or None for label, new, _ in self._matches(labels)}

    def used_by(self, labels: Iterable[Label]) -> set[str]:
        return {rule for *_, rule in self._matches(labels)}
