"""A result that was saved as JSON."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fourfold.analyses.compare.findings import Pair, Place, Recommendation
from fourfold.analyses.measuring.lookups import ByLabel
from fourfold.api.result import as_array, flatten_metrics
from fourfold.errors import InputError, Note, format_list, newer_format_error
from fourfold.options.parsers import PathName
from fourfold.render.document import make_printable
from fourfold.render.pages.page import JSON_FORMAT
from fourfold.sources.disk.paths import require_existing
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats import registry
from fourfold.stats.differences import Difference
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import GroupKey
from fourfold.tally.tally import Counts

if TYPE_CHECKING:
    import numpy as np

_UNSAVED = Estimate(undefined_because="it was not among the measures that were saved")


def _restored(fields: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no number for infinity."""
    return {
        name: float(value) if value in ("inf", "-inf") and name != "filter" else value
        for name, value in fields.items()
    }


@dataclass(frozen=True, repr=False)
class Saved:
    """The figures as they were saved. With one filter it is indexed like an `Evaluation`.

    Its members mean what those of an `Evaluation` or a `Comparison` mean, but nothing is worked
    out anew: a measure that was not saved is undefined. `to_dict` gives all that was saved.
    """

    _data: Mapping[str, Any]
    _name: str = ONLY_FILTER

    @property
    def filters(self) -> Mapping[str, "Saved"]:
        entries = self._data.get("filters", {self._name: self._data})
        if not isinstance(entries, Mapping):  # as extract lists them
            return {}
        return {name: Saved(entry, name) for name, entry in entries.items()}

    @property
    def _entry(self) -> Mapping[str, Any]:
        entries = self._data.get("filters")
        if isinstance(entries, Mapping) and len(entries) > 1:
            raise InputError(f"there are {len(entries)} filters", "Look one up in .filters.")
        return next(iter(entries.values())) if isinstance(entries, Mapping) else self._data

    @property
    def name(self) -> str:
        return next(iter(self.filters)) if self._entry else self._name

    @property
    def measures(self) -> dict[str, Estimate]:
        saved = self._entry.get("measures")
        if not isinstance(saved, dict):
            return {}
        return {k: Estimate(**_restored(e)) for k, e in saved.items()}

    def __getitem__(self, key: str) -> Estimate:
        return self.measures.get(registry.find_measure(key).key, _UNSAVED)

    __iter__ = None  # indexing is by key, so Python must not try 0, 1, 2

    @property
    def counts(self) -> Counts | None:
        counts = self._entry.get("counts")
        return Counts(**counts) if counts else None

    @property
    def positive(self) -> str | None:
        return self._entry.get("positive")

    @property
    def unsure(self) -> int:
        return int(self._entry.get("unsure", 0))

    @property
    def unscanned(self) -> int:
        return int(self._entry.get("unscanned", 0))

    @property
    def unlabelled(self) -> int:
        return int(self._data.get("unlabelled", 0))

    @property
    def support(self) -> float | None:
        """Of one of the `classes`."""
        return self._data.get("support")

    def _parts(self, key: str) -> Mapping[str, "Saved"]:
        parts = {
            GroupKey.of(part["parts"]) if "parts" in part else name: Saved(part, self.name)
            for name, part in self._entry.get(key, {}).items()
        }
        return ByLabel(parts, as_tuples=True)

    @property
    def classes(self) -> Mapping[str, "Saved"]:
        return self._parts("classes")

    @property
    def groups(self) -> Mapping[Any, "Saved"]:
        return self._parts("groups")

    @property
    def matrix(self) -> dict[tuple[str, str | None], int]:
        return {(c["truth"], c["verdict"]): c["count"] for c in self._entry.get("matrix", ())}

    @property
    def pairs(self) -> Sequence[Pair]:
        return [
            Pair(p["a"], p["b"], {key: Difference(**_restored(t)) for key, t in p["tests"].items()})
            for p in self._data.get("pairs", ())
        ]

    @property
    def ranking(self) -> Sequence[Place]:
        return [Place(**_restored(place)) for place in self._data.get("ranking", ())]

    @property
    def recommendation(self) -> Recommendation | None:
        """None unless it is a comparison that release 2.0 or a later one saved."""
        saved = self._data.get("recommendation")
        return Recommendation(**saved) if saved else None

    @property
    def answer(self) -> str | None:
        """None in what release 1.0 saved."""
        return self._data.get("answer")

    @property
    def per_volume(self) -> Mapping[str, Estimate]:
        return {k: Estimate(**e) for k, e in self._entry.get("per_volume", {}).items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(Note(**note) for note in self._data.get("notes", ()))

    def gap(self, key: str) -> Estimate:
        saved = self._entry.get("gaps", {}).get(registry.find_measure(key).key)
        return Estimate(**_restored(saved)) if saved else _UNSAVED

    def flat(self) -> dict[str, float]:
        return flatten_metrics(self.measures)

    def matrix_array(self) -> "np.ndarray[Any, Any]":
        return as_array(self.matrix, self.classes)

    def to_dict(self) -> dict[str, Any]:
        """All that was saved, whichever command it came from."""
        return dict(deepcopy(self._data))

    def __str__(self) -> str:
        return self.answer or repr(self)

    def __repr__(self) -> str:
        return f"<Saved: {make_printable(format_list(self.filters, 5))}>"


def load(path: PathName) -> Saved:
    """Open a result that `save`, -o or --json wrote as JSON, in this release or an earlier one.

    >>> ff.from_counts(tp=90, fp=1, fn=10, tn=899).save("monday.json")
    >>> ff.load("monday.json")["recall"].value
    0.9
    """
    try:
        data = json.loads(require_existing(path).read_bytes())
    except (ValueError, RecursionError, OSError):
        data = None
    if not isinstance(data, dict) or not (
        {"format", "version"} <= data.keys() or {"measures", "matrix"} <= data.keys()
    ):
        remedy = 'Give a file that save("result.json") wrote. For a table, use evaluate(data=...).'
        raise InputError("this is no result of fourfold in JSON", remedy, str(path))
    if data.get("format", JSON_FORMAT) != JSON_FORMAT:
        raise newer_format_error("result", data["format"], JSON_FORMAT, str(path))
    return Saved(data)
