"""The `report` command: evaluate filters against the ground truth."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

from fourfold.analyses import what_if
from fourfold.analyses.data_checks import check_results, find_blocking_note
from fourfold.analyses.findings import Findings
from fourfold.analyses.inputs import make_provenance, make_read_plan, open_input, roles_to_read
from fourfold.analyses.measuring import entry
from fourfold.analyses.measuring.groups import WorseGroup, find_worse_groups
from fourfold.analyses.measuring.reading import (
    inspect_errors,
    measure_filters,
    refuse_several,
    result_capabilities,
)
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.requirements import (
    Check,
    check_requirements,
    fail_if_blocked,
    parse_requirement,
)
from fourfold.errors import InputError, Note, format_option
from fourfold.options import capabilities
from fourfold.options.applying import check_options_apply, inapplicable_option_error, refuse_all_but
from fourfold.options.capabilities import Capability
from fourfold.options.commands import REPORT
from fourfold.options.parsers import as_list
from fourfold.options.settings import Settings
from fourfold.sources.rescored import RescoredSource
from fourfold.sources.source import ONLY_FILTER, ROW_CAPABILITIES, Provenance, Source, Stream
from fourfold.sources.stratum_sizes import SIZES_NOTE, stratum_weights
from fourfold.tally.tally import Tally

_OF_ANNOTATORS = ("items", "disputed", "ties", "alpha", "between_annotators")
_DIGEST_OPTIONS = (
    *("mailboxes", "headers", "pattern", "since", "until", "date_order", "threshold"),
    *("relabel", "unsure_as", "mistakes", "all", "json", "output", "encoding", "sheet"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportFindings(Findings):
    """The results of filters evaluated with the same settings, and any requirement checks."""

    filters: Mapping[str, ClassifierResult]
    checks: Sequence[Check] = ()
    # For a digest, the logs or history and the mailboxes as they were named, to sample them by.
    inputs: Sequence[str] = ()
    roots: Sequence[str] = ()

    @classmethod
    def from_results(
        cls, filters: Mapping[str, ClassifierResult], provenance: Provenance
    ) -> "ReportFindings":
        """Build findings from results by filter name, recording the first one's settings."""
        first = next(iter(filters.values()))
        return cls(filters=filters, provenance=provenance, settings_used=list_used_settings(first))

    @property
    def results(self) -> list[ClassifierResult]:
        return list(self.filters.values())

    def with_name(self, name: str | None) -> "ReportFindings":
        """Return these single-filter findings with the filter renamed, unless `name` is None."""
        if name is None:
            return self
        return replace(self, filters={str(name): replace(self.results[0], name=str(name))})

    @property
    def alpha(self) -> float:
        """The family-wise error rate allowed for each kind of claim."""
        return 1 - self.results[0].settings.level

    @cached_property
    def worse_groups(self) -> dict[str, list[WorseGroup]]:
        """For each filter, the groups with significantly more errors, most significant first.

        The significance level is divided among the filters (Bonferroni's correction).
        """
        alpha = self.alpha / len(self.filters)
        return {name: find_worse_groups(result, alpha) for name, result in self.filters.items()}

    @property
    def data_notes(self) -> tuple[Note, ...]:
        return check_results(self.filters)

    @property
    def has_failed(self) -> bool:
        return any(check.outcome != "met" for check in self.checks)

    @property
    def lists_messages(self) -> bool:
        return any(result.mistakes or result.filing for result in self.results)

    def to_json_fields(self) -> dict[str, Any]:
        entries = {name: entry.as_dict(result) for name, result in self.filters.items()}
        fields = {"unlabelled": self.results[0].resolved.unlabelled, "filters": entries}
        if agreement := next(iter(entries.values())).get("agreement"):
            fields["agreement"] = {key: agreement[key] for key in _OF_ANNOTATORS}
        if self.checks:
            fields["requirements"] = list(map(asdict, self.checks))
        return fields

    def records(self) -> list[dict[str, object]]:
        return [record for result in self.results for record in entry.records(result)]


def list_used_settings(result: ClassifierResult) -> dict[str, Any]:
    """Return the settings to record in a report, including the resolved positive label."""
    return result.settings.record(REPORT) | {"positive": result.positive}


def _open_report_source(settings: Settings) -> tuple[Source, Settings]:
    """Open the input, and return it with the settings. `what_if` may change both."""
    if settings.mailboxes and settings.data is None and settings.truth_from is None:
        refuse_all_but(settings, _DIGEST_OPTIONS, capabilities.CHECKED_LABELS)  # before reading
    plan = replace(
        make_read_plan(settings),
        moves_threshold=bool(settings.what_if or settings.thresholds),
        accepts_digest=settings.truth_from is None,
    )
    counts = (settings.tp, settings.fp, settings.fn, settings.tn)
    # In an audit these options hold the vendor's claim, and are not the input.
    if settings.command == REPORT and counts != (None,) * 4:
        plan = replace(plan, typed_counts=counts)
    source = open_input(plan, settings)
    if settings.command == REPORT and source.stream and not source.stream.has_labels:
        refuse_all_but(settings, _DIGEST_OPTIONS, capabilities.CHECKED_LABELS)
    if not settings.what_if:
        return source, settings
    return what_if.apply_score_changes(source, settings)


def _all_have_verdicts(source: Source) -> bool:
    return all("verdict" in roles for roles in source.filters.values())


def _add_digests(
    source: Source, results: Mapping[str, ClassifierResult], settings: Settings
) -> dict[str, ClassifierResult]:
    """Add to each result the digest of all the server's mail, labelled or not."""
    from fourfold.analyses.digest import digest_filters

    if not all(
        result.tally.has_verdict or settings.threshold is not None for result in results.values()
    ):
        return dict(results)
    if _all_have_verdicts(source):
        settings = replace(settings, threshold=None)  # The digest tells what really happened.
    plain = replace(settings, unsure_as="ham", unscanned_as="ham", mistakes=0, positive=None)
    digests = digest_filters(source, plain)
    return {name: replace(result, digest=digests[name].digest) for name, result in results.items()}


def _digest_source(source: Source, stream: Stream, settings: Settings) -> ReportFindings:
    """Summarise a server's mail that has no labels, and so gives no rates."""
    from fourfold.analyses.digest import digest_filters  # Deferred: it imports Polars.

    is_stored_only = stream.frame.is_stored_only
    if settings.threshold is not None and _all_have_verdicts(source) and not is_stored_only:
        reason = Capability("a digest tells what the filter did")
        raise inapplicable_option_error("threshold", reason)
    results = digest_filters(source, settings)
    available = {capabilities.DECISIONS, *result_capabilities(results)}
    if any("score" in roles for roles in source.filters.values()):
        available.add(capabilities.SCORES)
    provenance = make_provenance(source, settings, available, stream.frame.describe())
    inputs = [str(given) for given in as_list(settings.data) if isinstance(given, str | PathLike)]
    findings = ReportFindings.from_results(results, provenance)
    return replace(findings, inputs=inputs, roots=list(map(str, settings.mailboxes)))


def measure_source(
    source: Source, settings: Settings, *extra_capabilities: Capability
) -> ReportFindings:
    """Evaluate every filter in an open source.

    `extra_capabilities` marks options that the caller handles as applicable.
    """
    stream = source.stream if settings.command == REPORT else None
    if stream and not stream.has_labels:
        return _digest_source(source, stream, settings)
    results = measure_filters(source, roles_to_read(source, settings), settings)
    results, notes = inspect_errors(source, results, settings), list[Note]()
    if isinstance(source, RescoredSource):
        results, notes = what_if.add_effects(source, results)
    elif stream and (source.is_review_sample or not stream.is_plain_log):
        results = _add_digests(source, results, settings)
    available = {*extra_capabilities, *result_capabilities(results)}
    provenance = make_provenance(source, settings, available, *notes)
    return ReportFindings.from_results(results, provenance)


def measure_one_filter(settings: Settings, *extra_capabilities: Capability) -> ReportFindings:
    """Open the input and evaluate its filter. Raise InputError if it has several."""
    source, settings = _open_report_source(settings)
    remedy = (
        f"Name one with {format_option('verdict')} or {format_option('score')}, or compare them."
    )
    if len(as_list(settings.score)) > 2 and capabilities.TABLES in source.available:
        remedy += f" For a column of scores for each class, give {format_option('class_scores')}."
    refuse_several(source, remedy)
    return measure_source(source, settings, *extra_capabilities)


def measure_tally(tally: Tally, settings: Settings) -> ReportFindings:
    """Evaluate a tally, weighting its rows by stratum size if it is stratified."""
    notes = []
    if tally.rows and (weights := stratum_weights(tally.rows, settings.labels)):
        tally, notes = Tally.from_rows(weights.apply(tally.rows)), [SIZES_NOTE]
    noun = "cluster" if "clusters" in tally.parts else None
    results = {ONLY_FILTER: ClassifierResult.from_tally(tally, settings, cluster_noun=noun)}
    if not results[ONLY_FILTER].resolved.labelled:
        raise InputError("no row has a truth", "Give some that do.")
    check_options_apply(
        settings, {*ROW_CAPABILITIES, capabilities.COLUMNS, *result_capabilities(results)}
    )
    return ReportFindings.from_results(results, Provenance(notes=tuple(notes)))


def _refuse_saving_unchecked_labels(notes: Sequence[Note]) -> None:
    """Raise InputError if the labels may only repeat the filter's own verdicts.

    A saved tally does not record where its labels came from, so it would lose the blocking note.
    """
    if note := find_blocking_note(note for note in notes if note.code == "own-labels"):
        raise InputError("these truths cannot be saved yet", note.text, format_option("save_tally"))


def report(settings: Settings) -> ReportFindings:
    """Evaluate the filters, check any requirements, and save any requested tables."""
    required = list(map(parse_requirement, settings.require))
    source, settings = _open_report_source(settings)
    findings = measure_source(source, settings)
    checks = fail_if_blocked(check_requirements(findings.results, required), findings.blocked_by)
    if settings.save_tally or settings.thresholds:
        from fourfold.analyses import exports  # Deferred: it imports Polars.

        if settings.save_tally:
            _refuse_saving_unchecked_labels(findings.notes)
            exports.save_tally(source, as_list(settings.by), settings.save_tally)
        if settings.thresholds:
            exports.save_thresholds(findings.results, settings.thresholds, source.provenance.paths)
    return replace(findings, checks=checks)
