"""The paired tests of a comparison, corrected in families and computed when first needed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.stats.differences import Difference, holm_adjust
from fourfold.stats.registry import find_measure

Couple = tuple[str, str]
_Key = TypeVar("_Key")
_PRIMARY = ""


def adjust_pvalues(tests: Mapping[_Key, Difference]) -> dict[_Key, Difference]:
    """Return the tests with Holm-adjusted p-values, treating them as one family."""
    p = {key: test.p for key, test in tests.items() if test.p is not None}
    adjusted = dict(zip(p, holm_adjust(list(p.values())) if p else (), strict=True))
    return {key: replace(test, p_adjusted=adjusted.get(key)) for key, test in tests.items()}


@dataclass(frozen=True)
class Families:
    """The primary metrics of all pairs form one family. Every other metric forms its own."""

    pairing: PairedResults
    keys: Mapping[Couple, Sequence[str]]
    _tested: dict[str, dict[tuple[Couple, str], Difference]] = field(default_factory=dict)

    def _name_family(self, couple: Couple, key: str) -> str:
        return _PRIMARY if key in self.pairing.primary_metrics(*couple) else key

    def test(self, couple: Couple, key: str) -> Difference:
        family = self._name_family(couple, key)
        if family not in self._tested:
            tests = {
                (other, name): self.pairing.test(*other, find_measure(name))
                for other, names in self.keys.items()
                for name in names
                if self._name_family(other, name) == family
            }
            self._tested[family] = adjust_pvalues(tests)
        return self._tested[family][couple, key]


@dataclass(frozen=True, eq=False, repr=False)
class PairTests(Mapping[str, Difference]):
    """One pair's tests, by the key of their metric."""

    _families: Families
    _couple: Couple

    def __getitem__(self, key: str) -> Difference:
        if key not in self:
            raise KeyError(key)
        return self._families.test(self._couple, key)

    def __contains__(self, key: object) -> bool:
        return key in self._families.keys[self._couple]

    def __iter__(self) -> Iterator[str]:
        return iter(self._families.keys[self._couple])

    def __len__(self) -> int:
        return len(self._families.keys[self._couple])

    def __repr__(self) -> str:
        return repr(dict(self))
