"""What all loaded results share: the saved JSON, its notes and its estimates."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self

from fourfold.analyses.findings import Findings
from fourfold.errors import InputError, Note
from fourfold.sources.source import Provenance
from fourfold.stats.estimate import Estimate, MetricEvaluator
from fourfold.stats.measure import Measure

Json = Mapping[str, Any]
NOT_SAVED = Estimate(undefined_because="it was not among the measures that were saved")


def restore_infinities(fields: Json) -> dict[str, Any]:
    """Turn the text that stands for infinity in JSON back into numbers."""
    return {
        name: float(value) if value in ("inf", "-inf") and name != "filter" else value
        for name, value in fields.items()
    }


def read_estimates(saved: Json) -> dict[str, Estimate]:
    return {key: Estimate(**restore_infinities(estimate)) for key, estimate in saved.items()}


def read_notes(data: Json) -> tuple[Note, ...]:
    return tuple(Note(**note) for note in data.get("notes", ()))


def no_rows_error() -> InputError:
    return InputError("a saved result holds no rows or scores", "Evaluate the data again.")


@dataclass(frozen=True)
class LoadedEvaluator(MetricEvaluator):
    """Saved estimates. At another level than the `saved_level`, plain counts are computed anew.

    Without plain counts the saved two-sided limits stand in for one-sided ones, which is cautious.
    """

    saved: Mapping[str, Estimate] = field(default_factory=dict)
    saved_level: float = 0.95

    def supports(self, measure: Measure) -> bool:
        return measure.key in self.saved

    def estimate(self, measure: Measure) -> Estimate:
        if self.level != self.saved_level and super().supports(measure):
            return super().estimate(measure)
        return self.saved.get(measure.key, NOT_SAVED)

    def value(self, measure: Measure) -> float | None:
        return self.saved.get(measure.key, NOT_SAVED).value


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedFindings(Findings):
    """Findings that answer from the `saved` JSON, and give all of it back unchanged."""

    saved: Json

    @classmethod
    def read(cls, data: Json) -> Self:
        return cls(**cls.read_common_fields(data))

    @staticmethod
    def read_common_fields(data: Json) -> dict[str, Any]:
        """Return the constructor's arguments that every kind of result has."""
        return {
            "saved": data,
            "provenance": Provenance(notes=read_notes(data)),
            "settings_used": data.get("settings", {}),
        }

    @property
    def data_notes(self) -> tuple[Note, ...]:
        return ()  # They are among the saved notes.

    @property
    def lists_messages(self) -> bool:
        return isinstance(self.saved.get("messages"), list)

    def to_json_fields(self) -> dict[str, Any]:
        return deepcopy(dict(self.saved))

    def records(self) -> Sequence[Mapping[str, object]]:
        raise InputError("this saved result holds no table", "Use to_dict(), or compute it again.")
