"""Saved results of `tune`, `audit`, `diff`, `plan`, `sample` and `watch`.

Each class has the members of the computed findings that the public result reads.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fourfold.analyses.audit.claim_tests import AuditFindings, VendorFindings
from fourfold.analyses.audit.claims import Reading, VendorClaims
from fourfold.analyses.diff.changes import Changed
from fourfold.analyses.loaded.base import (
    Json,
    LoadedEvaluator,
    LoadedFindings,
    no_rows_error,
    read_estimates,
    restore_infinities,
)
from fourfold.analyses.measuring.outcomes import Suspect
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.tune.choosing import Choice
from fourfold.analyses.tune.rescoring import Rescoring
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.analyses.watch.alarms import Alarm
from fourfold.tally.tally import Counts


def _read_counts(saved: Json | None) -> Counts | None:
    return Counts(**saved) if saved else None


def _read_choice(entry: Json, goal: str) -> Choice:
    entry = restore_infinities(entry)
    estimates = read_estimates(entry["measures"])
    sample_only = entry.get("sample_only")
    needed = (size for key, size in entry.items() if key.endswith("_needed") and size)
    return Choice(
        goal=goal,
        threshold=entry["threshold"],
        counts=_read_counts(entry["counts"]),
        cross_validated=_read_counts(entry.get("cross_validated")),
        sample_only=_read_choice(sample_only, goal) if sample_only else None,
        needed=next(needed, None),
        certifiable=entry.get("certifiable"),
        because=entry.get("because"),
        is_todays=entry.get("is_todays", False),
        evaluators=[LoadedEvaluator(saved=estimates)] if entry["counts"] else [],
    )


def _read_rescoring(entry: Json, goal: str) -> Rescoring:
    before, after = (_read_choice(entry[side], goal) for side in ("before", "after"))
    fields: dict[str, Any] = {**restore_infinities(entry), "before": before, "after": after}
    return Rescoring(**fields)


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedTuning(LoadedFindings, TuneFindings):
    @classmethod
    def read(cls, data: Json) -> "LoadedTuning":
        choices, rescoring = {}, {}
        for name, entry in data["filters"].items():
            choices[name] = [_read_choice(each, each["goal"]) for each in entry["budgets"]]
            if "rescoring" in entry:
                rescoring[name] = _read_rescoring(entry["rescoring"], choices[name][0].goal)
        return cls(
            filters=choices,
            rescoring=rescoring,
            present={},
            advice={},
            has_budget=bool(data["settings"].get("budget")),
            **cls.read_common_fields(data),
        )

    @cached_property
    def results(self) -> list[ClassifierResult]:
        raise no_rows_error()

    def records(self) -> list[dict[str, object]]:
        return TuneFindings.records(self)


def _read_ranges(saved: Json) -> dict[str, Any]:
    """Turn the lists that stand for ranges in JSON back into tuples, at any depth."""
    fields = dict(saved)
    for name, value in saved.items():
        if isinstance(value, list):
            fields[name] = tuple(value)
        elif isinstance(value, Mapping):
            fields[name] = _read_ranges(value)
    return fields


@dataclass(frozen=True)
class LoadedClaims(VendorClaims):
    """One vendor's `entry` in the JSON, which holds the conclusions and not the claims."""

    entry: Json = field(default_factory=dict)

    @classmethod
    def read(cls, entry: Json, data: Json) -> "LoadedClaims":
        claims = cls((), None, {}, None, data["settings"].get("level", 0.95), entry=entry)
        _ = claims.consistent  # Read it now, so that a damaged entry raises here.
        return claims

    @cached_property
    def as_stated(self) -> Reading:
        return Reading(**_read_ranges(self.entry["as_stated"]))

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {key: Reading(**_read_ranges(each)) for key, each in self.entry["readings"].items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedAudit(LoadedFindings, AuditFindings):
    @classmethod
    def read(cls, data: Json) -> "LoadedAudit":
        return cls(vendor_claims=LoadedClaims.read(data, data), **cls.read_common_fields(data))

    def records(self) -> list[dict[str, object]]:
        return AuditFindings.records(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedVendors(LoadedFindings, VendorFindings):
    @classmethod
    def read(cls, data: Json) -> "LoadedVendors":
        vendors = {name: LoadedClaims.read(entry, data) for name, entry in data["vendors"].items()}
        return cls(vendors=vendors, **cls.read_common_fields(data))

    def audit_of(self, name: str) -> AuditFindings:
        return LoadedAudit.read({"settings": self.settings_used, **self.saved["vendors"][name]})

    def records(self) -> list[dict[str, object]]:
        return VendorFindings.records(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedDiff(LoadedFindings):
    @property
    def changes(self) -> Json:
        return dict(self.saved["changes"])

    @cached_property
    def messages(self) -> list[Changed]:
        return [Changed(**message) for message in self.saved["messages"]]

    def records(self) -> list[dict[str, object]]:
        return [
            message | {side: " ".join(message[side]) for side in ("came", "went")}
            for message in self.saved["messages"]
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedPlan(LoadedFindings):
    def needed(self, kind: str) -> int | None:
        size: int | None = self.saved[f"{kind}_needed"]
        return size

    def records(self) -> list[Json]:
        return list(self.saved["goals"])


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedSample(LoadedFindings):
    @property
    def size(self) -> int:
        return int(self.saved["size"])

    @property
    def messages(self) -> int:
        return int(self.saved["messages"])

    @property
    def suspects(self) -> list[Suspect]:
        return [Suspect(**each) for each in self.saved.get("suspects", ())]

    def records(self) -> list[Json]:
        return list(self.saved.get("strata") or self.saved["suspects"])


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedWatch(LoadedFindings):
    """The JSON holds no daily counts, so there is no table."""

    @property
    def messages(self) -> int:
        return int(self.saved["messages"])

    @property
    def added(self) -> int:
        return int(self.saved["added"])

    @property
    def alarms(self) -> list[Alarm]:
        return [Alarm(**alarm) for alarm in self.saved["alarms"]]
