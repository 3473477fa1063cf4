"""Serialise one filter's result, as a JSON entry or as table rows."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import GroupKey


def _estimate_to_dict(estimate: Estimate) -> dict[str, Any]:
    """Return the same as `asdict(estimate)`, about thirty times faster."""
    return {
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "method": estimate.method,
        "undefined_because": estimate.undefined_because,
    }


def _add_group_parts(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(name, GroupKey):
        return entry
    return {"parts": list(name.parts), **entry}


def list_outcomes(result: ClassifierResult) -> dict[str, Any]:
    """Return the outcomes of all the mail and of each class, as far as they are known."""
    fields: dict[str, Any] = {"outcomes": result.outcomes} if result.outcomes else {}
    if by_truth := result.outcomes_by_truth:
        fields["labelled_outcomes"] = {truth: by_truth[truth] for truth in ("spam", "ham")}
    return fields


def as_dict(result: ClassifierResult) -> dict[str, Any]:
    """Return the result's entry in the JSON output."""
    entry: dict[str, Any] = {"counts": asdict(result.known_counts)} if result.known_counts else {}
    entry |= {
        "positive": result.positive,
        "unsure": result.resolved.unsure,
        "unscanned": result.resolved.unscanned,
        "measures": {key: _estimate_to_dict(value) for key, value in result.measures.items()},
        "classes": {
            name: {
                "support": class_result.support,
                "measures": {k: _estimate_to_dict(class_result[k]) for k in result.per_class},
            }
            for name, class_result in result.by_class.items()
        },
        "matrix": [
            {"truth": truth, "verdict": verdict, "count": count}
            for (truth, verdict), count in result.matrix.items()
        ],
    }
    if result.tally.rows:
        frame = result.cases.frame
        entry["design"] = {
            "messages": result.resolved.labelled,
            "weighted": result.tally.is_weighted,
            "strata": len(frame.strata),
            "clusters": int(frame.cluster.max(initial=0)),
        }
    parts = {"runs": result.runs, "agreement": result.agreement}
    entry |= {key: asdict(part) for key, part in parts.items() if part}
    entry |= list_outcomes(result)
    if result.digest:
        digest = asdict(result.digest)
        entry["filing"] = digest.pop("filing")
        entry["digest"] = {key: value for key, value in digest.items() if key != "outcomes"}
    if readable := result.among_readable:
        entry["readable"] = {
            "messages": readable.resolved.confusion and readable.resolved.confusion.total,
            "measures": {key: _estimate_to_dict(readable[key]) for key in ("sensitivity", "fpr")},
            "estimated": {kind: asdict(count) for kind, count in readable.estimated.items()},
        }
    if result.estimated:
        entry["estimated"] = {k: asdict(e) for k, e in result.estimated.items()}
    if per_volume := result.per_volume:
        entry["per_volume"] = {kind: asdict(item) for kind, item in per_volume.items()}
    if effect := result.details.effect:
        entry["what_if"] = asdict(effect)
    if result.mistakes:
        entry["mistakes"] = {k: list(map(asdict, item)) for k, item in result.mistakes.items()}
    if rules := result.rules:
        entry["rules"] = list(map(asdict, rules))
    if result.groups:
        result.prepare_groups()
        entry["gaps"] = {key: asdict(item) for key, item in result.gaps.items()}
        entries = {
            group: as_dict(group) for group in dict.fromkeys(result.group_representatives.values())
        }
        entry["groups"] = {
            name: _add_group_parts(name, entries[group])
            for name, group in result.group_representatives.items()
        }
    return entry


def _metric_rows(result: ClassifierResult) -> Iterator[dict[str, object]]:
    for cell, count in (asdict(result.known_counts) if result.known_counts else {}).items():
        yield {"class": None, "measure": cell, "value": count}
    if result.details.effect:
        for kind, count in result.details.effect.changes.items():
            yield {"class": None, "measure": kind, "value": count}
    for line in ("unsure", "unscanned"):
        yield {"class": None, "measure": line, "value": getattr(result.resolved, line)}
    for key, estimate in result.measures.items():
        yield {"class": None, "measure": key, **_estimate_to_dict(estimate)}
    for kind, estimate in result.per_volume.items():
        yield {"class": None, "measure": f"{kind}_per_volume", **_estimate_to_dict(estimate)}
    for key, estimate in result.gaps.items():
        yield {"class": None, "measure": f"{key}_gap", **_estimate_to_dict(estimate)}
    if not result.counts or len(result.by_class) > 2:
        for name, class_result in result.by_class.items():
            yield {"class": name, "measure": "support", "value": class_result.support}
            yield from (
                {"class": name, "measure": k, **_estimate_to_dict(class_result[k])}
                for k in result.per_class
            )


def records(result: ClassifierResult) -> list[dict[str, object]]:
    """Return one table row per count or metric, overall and for each group."""
    if result.digest and result.labelling.no_rates_because:
        digest = result.digest
        key, rows = (
            ("account", digest.filing.by_account) if digest.stored else ("date", digest.by_day)
        )
        return [{"filter": result.name, key: name, **counts} for name, counts in rows.items()]
    if not result.groups:
        return [{"filter": result.name, **row} for row in _metric_rows(result)]
    result.prepare_groups()
    parts = [(None, result), *result.group_representatives.items()]
    by_part = {part: list(_metric_rows(part)) for part in dict.fromkeys(p for _, p in parts)}
    return [
        {"filter": result.name, "group": name, **row}
        for name, part in parts
        for row in by_part[part]
    ]
