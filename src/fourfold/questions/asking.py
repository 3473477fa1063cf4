"""What every question does first and last: check its options, and refuse any that had no effect."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from fourfold.errors import Note
from fourfold.options import needs
from fourfold.options.applying import (
    check_command_takes_options,
    check_options_apply,
    inapplicable_option_error,
)
from fourfold.options.needs import Capability
from fourfold.options.parsers import as_list
from fourfold.options.questions import Command
from fourfold.options.settings import Settings
from fourfold.sources.disk.paths import as_path
from fourfold.sources.forced import ForcedVerdictSource
from fourfold.sources.opening import open_source
from fourfold.sources.plan import ReadOptions, ReadPlan
from fourfold.sources.restated import RelabelledSource
from fourfold.sources.source import Provenance, Source
from fourfold.sources.stratum_sizes import StratumWeightedSource
from fourfold.stats import registry

_OF_ONE_SCORE = {"confidence", "lower_is_spam", "save_tally", "what_if", "rules"}


def validate_options(question: Command, keywords: Mapping[str, Any], **own: Any) -> Settings:
    settings = Settings.of(question, keywords, **own)
    check_command_takes_options(settings)
    keys = tuple(registry.find_measure(key).key for key in settings.measure)
    return settings if keys == settings.measure else replace(settings, measure=keys)


def make_read_plan(settings: Settings) -> ReadPlan:
    """Return the plan for measuring one set of filters. An analysis changes what it must."""
    options = {field.name: getattr(settings, field.name) for field in fields(ReadOptions)}
    return ReadPlan(**options)


def open_input(plan: ReadPlan, settings: Settings, *, is_batch: bool = False) -> Source:
    """Open the planned input, and refuse any option that it rules out.

    A batch is only some of the rows, so it does not tell how large the strata are.
    """
    # A confidence is rounded only once it is a score.
    source = open_source(plan if plan.confidence is None else replace(plan, decimals=None))
    check_options_apply(settings, source.has, early=True)
    is_wide = source.is_wide or bool(plan.multi_label)
    unfit = settings.given.keys() & _OF_ONE_SCORE
    if is_wide and unfit:
        raise inapplicable_option_error(
            min(unfit), Capability("each item has several labels or scores")
        )
    if is_wide or plan.relabel or plan.confidence is not None:
        source = RelabelledSource(source, plan)
    if not plan.is_measuring:
        return source
    if source.has_unweighted_strata and not is_batch:
        source = StratumWeightedSource(source, plan.labels)
    if plan.needs_scores and needs.TABLES in source.has and not is_wide:
        source = ForcedVerdictSource(source, plan.sign)
    return source


def make_provenance(
    source: Source, settings: Settings, has: Iterable[Capability], *notes: Note
) -> Provenance:
    """What a result keeps of its source, once every option is known to have applied."""
    check_options_apply(settings, source.has.union(has))
    return source.origin + Provenance(notes=(*source.notes_on_reading(), *notes))


def list_input_paths(settings: Settings) -> list[Path]:
    """List the files and folders that the options name for reading."""
    options = ("data", "truth_from", "vendors", "history", "ham", "spam", "mailboxes")
    given = (each for name in options for each in as_list(getattr(settings, name)))
    return [as_path(each) for each in given if isinstance(each, str | PathLike) and each]
