"""How much spam does it stop, and how much good mail does it lose?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from fourfold.errors import InputError, Note, named
from fourfold.options import needs
from fourfold.options.applying import check_options_apply, refuse_all_but
from fourfold.options.needs import Need
from fourfold.options.parsers import several
from fourfold.options.questions import REPORT
from fourfold.options.settings import Settings
from fourfold.questions import what_if
from fourfold.questions.asking import opened, origin_of, read_plan
from fourfold.questions.doubts import doubts_about
from fourfold.questions.findings import Findings
from fourfold.questions.measuring import entry
from fourfold.questions.measuring.groups import WorseGroup, standing_out
from fourfold.questions.measuring.measured import Measured
from fourfold.questions.measuring.reading import (
    had_by,
    inspected,
    measure_each,
    refuse_several,
)
from fourfold.questions.requirements import Check, check_all, requirement, unless_blocked
from fourfold.questions.roles import roles_to_read
from fourfold.sources.rescored import Rescored
from fourfold.sources.source import OF_ROWS, ONLY_FILTER, Origin, Source
from fourfold.sources.stratum_sizes import SIZES_NOTE, stratum_weights, weighted
from fourfold.tally.tally import Tally

_FOR_FILING = (
    *("mailboxes", "headers", "pattern", "since", "until", "date_order", "threshold"),
    *("relabel", "unsure_as", "mistakes", "all", "json", "output"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportFindings(Findings):
    """Any number of filters, measured alike."""

    filters: Mapping[str, Measured]
    checks: Sequence[Check] = ()

    @classmethod
    def of(cls, filters: Mapping[str, Measured], origin: Origin) -> "ReportFindings":
        first = next(iter(filters.values()))
        return cls(filters=filters, origin=origin, settings_used=used_by(first))

    @property
    def results(self) -> list[Measured]:
        return list(self.filters.values())

    def named(self, name: str | None) -> "ReportFindings":
        """For one filter, under the name that the user gave it."""
        if name is None:
            return self
        return replace(self, filters={str(name): replace(self.results[0], name=str(name))})

    @property
    def risk(self) -> float:
        """How often any sentence of one kind may be false."""
        return 1 - self.results[0].settings.level

    @cached_property
    def worse_groups(self) -> dict[str, list[WorseGroup]]:
        """For each filter, the groups that stand out, the clearest first."""
        risk = self.risk / len(self.filters)
        return {name: standing_out(result, risk) for name, result in self.filters.items()}

    @property
    def doubts(self) -> tuple[Note, ...]:
        return doubts_about(self.filters)

    @property
    def answer_is_no(self) -> bool:
        return any(checked.outcome != "met" for checked in self.checks)

    @property
    def lists_messages(self) -> bool:
        return any(result.mistakes or result.filing for result in self.results)

    def data(self) -> dict[str, Any]:
        entries = {name: entry.as_dict(result) for name, result in self.filters.items()}
        checks = {"requirements": list(map(asdict, self.checks))} if self.checks else {}
        return {"unlabelled": self.results[0].judged.unlabelled, "filters": entries, **checks}

    def records(self) -> list[dict[str, object]]:
        return [record for result in self.results for record in entry.records(result)]


def used_by(result: Measured) -> dict[str, Any]:
    return result.settings.record(REPORT) | {"positive": result.positive}


def _opened(settings: Settings) -> tuple[Source, Settings]:
    if settings.mailboxes and settings.truth_from is None:
        refuse_all_but(settings, _FOR_FILING, needs.CHECKED_LABELS)
    plan = replace(
        read_plan(settings), moves_threshold=bool(settings.what_if or settings.thresholds)
    )
    counts = (settings.tp, settings.fp, settings.fn, settings.tn)
    # An audit's counts are the vendor's, and no input of the user's own.
    if settings.question == REPORT and counts != (None,) * 4:
        plan = replace(plan, typed_counts=counts)
    source = opened(plan, settings)
    return what_if.rescored(source, settings) if settings.what_if else (source, settings)


def report_on(source: Source, settings: Settings, *also: Need) -> ReportFindings:
    if source.accounts:
        from fourfold.questions.filed import filed  # it loads Polars

        results = filed(source, settings)
        has = {needs.DECISIONS, *had_by(results)}
        has |= {needs.SCORES} if any(r.tally.has_scores for r in results.values()) else set()
        return ReportFindings.of(results, origin_of(source, settings, has))
    results = measure_each(source, roles_to_read(source, settings), settings)
    results, notes = inspected(source, results, settings), list[Note]()
    if isinstance(source, Rescored):
        results, notes = what_if.with_effects(source, results)
    return ReportFindings.of(
        results, origin_of(source, settings, {*also, *had_by(results)}, *notes)
    )


def report_on_one(settings: Settings, *also: Need) -> ReportFindings:
    source, settings = _opened(settings)
    remedy = f"Name one with {named('verdict')} or {named('score')}, or compare them."
    if len(several(settings.score)) > 2 and needs.TABLES in source.has:
        remedy += f" For a column of scores for each class, give {named('class_scores')}."
    refuse_several(source, remedy)
    return report_on(source, settings, *also)


def report_on_tally(tally: Tally, settings: Settings) -> ReportFindings:
    sized = []
    if tally.rows and (weights := stratum_weights(tally.rows, settings.labels)):
        tally, sized = Tally.of(weighted(tally.rows, weights)), [SIZES_NOTE]
    results = {ONLY_FILTER: Measured.of(tally, settings)}
    if not results[ONLY_FILTER].judged.labelled:
        raise InputError("no row has a truth", "Give some that do.")
    check_options_apply(settings, {*OF_ROWS, needs.COLUMNS, *had_by(results)})
    return ReportFindings.of(results, Origin(notes=tuple(sized)))


def _refuse_to_lose_doubt(note: Note | None) -> None:
    """A tally does not say where its truths came from, so it would pass where the folders fail."""
    if note and note.code == "own-labels":
        raise InputError("these truths cannot be saved yet", note.text, named("save_tally"))


def report(settings: Settings) -> ReportFindings:
    required = list(map(requirement, settings.require))
    source, settings = _opened(settings)
    findings = report_on(source, settings)
    checks = unless_blocked(check_all(findings.results, required), findings.blocked_by)
    if settings.save_tally or settings.thresholds:
        from fourfold.questions import saved  # it loads Polars

        if settings.save_tally:
            _refuse_to_lose_doubt(findings.blocked_by)
            saved.save_tally(source, several(settings.by), settings.save_tally)
        if settings.thresholds:
            saved.save_thresholds(findings.results, settings.thresholds, source.origin.paths)
    return replace(findings, checks=checks)
