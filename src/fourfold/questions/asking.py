"""What every question does first and last: check its options, and say which had no effect."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from fourfold.errors import Note
from fourfold.options import needs
from fourfold.options.applying import ignored, refuse_unmet
from fourfold.options.needs import Need
from fourfold.options.parsers import several
from fourfold.options.questions import MEASURING, TUNE, Question
from fourfold.options.settings import Settings
from fourfold.sources.disk.paths import as_path
from fourfold.sources.forced import ForcedVerdicts
from fourfold.sources.opening import open_source
from fourfold.sources.restated import Restated
from fourfold.sources.source import Origin, Source
from fourfold.sources.stratum_sizes import SizedStrata
from fourfold.stats import registry


def asked(question: Question, keywords: Mapping[str, Any], **own: Any) -> Settings:
    settings = Settings.of(question, keywords, **own)
    ignored(settings)
    keys = tuple(registry.find(key).key for key in settings.measure)
    return settings if keys == settings.measure else replace(settings, measure=keys)


def opened(settings: Settings, *, is_batch: bool = False) -> Source:
    """The source, once it is known that no option must be refused for it.

    A batch is only some of the rows, so it does not tell how large the strata are.
    """
    # A confidence is rounded only once it is a score.
    source = open_source(
        settings if settings.confidence is None else replace(settings, decimals=None)
    )
    refuse_unmet(settings, source.has)
    is_restated = settings.relabel or settings.multi_label or settings.confidence is not None
    is_wide = source.is_wide or bool(settings.multi_label)
    if is_restated or is_wide:
        source = Restated(source, settings)
    if settings.question not in MEASURING:
        return source
    if source.has_unweighted_strata and not is_batch:
        source = SizedStrata(source, settings.labels)
    is_thresholded = settings.threshold is not None or settings.what_if or settings.thresholds
    if (is_thresholded or settings.question == TUNE) and needs.TABLES in source.has and not is_wide:
        source = ForcedVerdicts(source, settings.sign)
    return source


def origin_of(source: Source, settings: Settings, has: Iterable[Need], *notes: Note) -> Origin:
    """What a result keeps of its source, with a warning for each option that did nothing."""
    unheeded = ignored(settings, source.has.union(has))
    return source.origin + Origin(notes=(*unheeded, *source.notes_on_reading(), *notes))


def named_inputs(settings: Settings) -> list[Path]:
    """List the files and folders that the options name for reading."""
    options = ("data", "truth_from", "vendors", "history", "ham", "spam", "mailboxes")
    given = (each for name in options for each in several(getattr(settings, name)))
    return [as_path(each) for each in given if isinstance(each, str | PathLike) and each]
