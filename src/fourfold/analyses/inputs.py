"""The first steps of every analysis: validate the options, plan the read, and open the input."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from fourfold.errors import InputError, Note, format_list, format_option, quote, suggest
from fourfold.options import capabilities
from fourfold.options.applying import (
    check_command_takes_options,
    check_options_apply,
    inapplicable_option_error,
)
from fourfold.options.capabilities import Capability
from fourfold.options.commands import Command
from fourfold.options.parsers import as_list
from fourfold.options.settings import Settings
from fourfold.sources.arrays.predictions import holds_trainer_output, unpack_trainer_output
from fourfold.sources.bands import BandedSource
from fourfold.sources.disk.paths import as_path
from fourfold.sources.forced import ForcedVerdictSource
from fourfold.sources.opening import open_source
from fourfold.sources.plan import ReadOptions, ReadPlan
from fourfold.sources.relabelled import RelabelledSource
from fourfold.sources.source import Provenance, Source
from fourfold.sources.stratum_sizes import StratumWeightedSource
from fourfold.stats import registry

_SINGLE_SCORE_OPTIONS = {"confidence", "lower_is_spam", "save_tally", "what_if", "rules"}


def validate_options(command: Command, options: Mapping[str, Any], **more: Any) -> Settings:
    """Parse a call's options, and refuse any that the command does not take."""
    settings = Settings.from_options(command, {**options, **more})
    check_command_takes_options(settings)
    keys = tuple(registry.find_measure(key).key for key in settings.measure)
    if keys == settings.measure:
        return settings
    return replace(settings, measure=keys)


def make_read_plan(settings: Settings) -> ReadPlan:
    """Return the default read plan for these settings, which an analysis may then adjust."""
    options = {field.name: getattr(settings, field.name) for field in fields(ReadOptions)}
    plan = ReadPlan(**options)
    return unpack_trainer_output(plan) if holds_trainer_output(plan.truth) else plan


def open_input(plan: ReadPlan, settings: Settings, *, is_batch: bool = False) -> Source:
    """Open the planned input, and raise InputError for any option that does not apply to it.

    Set `is_batch` if the input is only part of the data. Stratum sizes cannot be inferred from a
    batch, so it is not weighted by them.
    """
    # Rounding must wait until a confidence has been converted to a score.
    source = open_source(plan if plan.confidence is None else replace(plan, decimals=None))
    check_options_apply(settings, source.available, early=True)
    is_wide = source.is_wide or bool(plan.multi_label)
    inapplicable = settings.given.keys() & _SINGLE_SCORE_OPTIONS
    if is_wide and inapplicable:
        raise inapplicable_option_error(
            min(inapplicable), Capability("each item has several labels or scores")
        )
    if settings.own_thresholds and (source.has_sets or plan.multi_label):
        cause = "with several labels an item, all filters take one threshold"
        raise InputError(cause, "Give one number, or verdicts.", format_option("threshold"))
    if is_wide or plan.relabel or plan.confidence is not None:
        source = RelabelledSource(source, plan)
    if not plan.is_measuring:
        return source
    if source.has_own_strata and not is_batch:
        source = StratumWeightedSource(source, plan.labels)
    if plan.needs_scores and capabilities.TABLES in source.available and not is_wide:
        source = ForcedVerdictSource(source, plan.sign)
    if source.group_columns and not is_batch:
        source = BandedSource(source, settings.bands)
    return source


def make_provenance(
    source: Source, settings: Settings, available: Iterable[Capability], *notes: Note
) -> Provenance:
    """Check that every given option applied, and return the source's provenance with `notes`."""
    check_options_apply(settings, source.available.union(available))
    return source.provenance + Provenance(notes=(*source.reading_notes(), *notes))


def list_input_paths(settings: Settings) -> list[Path]:
    """Return the files and folders that the options name as input."""
    options = ("data", "truth_from", "vendors", "history", "ham", "spam", "mailboxes")
    given = (value for name in options for value in as_list(getattr(settings, name)))
    return [as_path(value) for value in given if isinstance(value, str | PathLike) and value]


def unknown_filter_error(name: str, filters: Collection[str], option: str) -> InputError:
    remedy = f"{suggest(name, filters)}The filters are {format_list(filters)}."
    return InputError(f"there is no filter {quote(name)}", remedy, format_option(option))


def roles_to_read(source: Source, settings: Settings) -> dict[str, list[str]]:
    """Return the roles to read for each filter: all of them, or only scores given a threshold."""
    place = format_option("threshold")
    for name in settings.own_thresholds:
        if name not in source.filters:
            raise unknown_filter_error(name, source.filters, "threshold")
    wanted = {name: list(roles) for name, roles in source.filters.items()}
    for name, roles in source.filters.items():
        if settings.for_filter(name).threshold is None:
            continue
        if "score" not in roles:
            cause = f"{quote(name)} has no scores to hold against a threshold"
            raise InputError(cause, f"Name its scores with {format_option('score')}.", place)
        wanted[name] = ["score"]
    return wanted


def verdict_roles(source: Source, settings: Settings) -> dict[str, list[str]]:
    """Return `roles_to_read`, after checking that every filter has verdicts or a threshold."""
    for name, roles in source.filters.items():
        if settings.threshold is None and "verdict" not in roles:
            cause = f"{quote(name)} has scores, but no verdicts"
            raise InputError(
                cause, f"Give the {format_option('threshold')} at which it flags mail."
            )
    return roles_to_read(source, settings)


def refuse_dropping(settings: Settings) -> None:
    """Raise InputError if the settings would drop unsure or unscanned messages."""
    for name in ("unsure_as", "unscanned_as"):
        if getattr(settings, name) == "drop":
            cause = "every message counts here, so none can be left out"
            raise InputError(cause, "Count them as ham or as spam.", format_option(name))


def role_capabilities(roles: Iterable[str], settings: Settings) -> set[Capability]:
    """Return the capabilities of a filter that has these roles."""
    available = {capabilities.SPAM_CLASS, capabilities.DECISIONS}
    if "verdict" in roles:
        available |= {capabilities.VERDICTS}
    if "score" in roles and not (settings.lower_is_spam and settings.threshold is None):
        available |= {capabilities.SCORES}
    return available
