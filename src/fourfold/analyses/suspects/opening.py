"""Ranking the mail of an input. In a history that is the last month's, unless a period is given."""

from dataclasses import replace
from datetime import date, timedelta
from os import PathLike
from typing import NamedTuple

from fourfold.analyses.inputs import (
    make_provenance,
    make_read_plan,
    open_input,
    role_capabilities,
    roles_to_read,
)
from fourfold.analyses.measuring.reading import refuse_several
from fourfold.analyses.suspects.mail import read_sent
from fourfold.analyses.suspects.ranking import MOST_MESSAGES, Ranking, keep_latest, list_mail
from fourfold.errors import InputError, format_option
from fourfold.options import capabilities
from fourfold.options.parsers import as_list
from fourfold.options.settings import Settings
from fourfold.sources.history.store import read_history
from fourfold.sources.readers import Input
from fourfold.sources.source import Provenance

RECENT_DAYS = 30
_INFORMING_DAYS = 90  # Older mail is not listed, but tells which senders are regular.


class RankedMail(NamedTuple):
    ranking: Ranking
    filter: str
    provenance: Provenance


def _find_last_day(settings: Settings) -> date | None:
    """Return the last day of a history that is read with no period, or else None."""
    first = next(iter(as_list(settings.data)), None)
    if settings.since or settings.until or not isinstance(first, str | PathLike):
        return None
    if not (given := Input(first)).is_history:
        return None
    with read_history(given.file.path) as history:
        days = [day for day in history.days if day <= date.today().toordinal() + 1]
    return date.fromordinal(days[-1]) if days else None


def rank_input(settings: Settings, *, takes_first_filter: bool = False) -> RankedMail:
    plan = replace(make_read_plan(settings), labels_role="optional", keeps_rule_points=True)
    if last_day := _find_last_day(settings):
        plan = replace(plan, since=str(last_day - timedelta(_INFORMING_DAYS)))
    source = open_input(plan, settings)
    if not takes_first_filter:
        refuse_several(source, f"Name one with {format_option('verdict')}.")
    name, roles = next(iter(roles_to_read(source, settings).items()))
    messages = keep_latest(list_mail(source, name, settings), MOST_MESSAGES)
    if messages.is_empty():
        place = source.provenance.description
        raise InputError("there are no scanned messages", "Check the input.", place)
    recent_days = RECENT_DAYS if last_day else None
    ranking = Ranking(messages, read_sent(source.stream), recent_days=recent_days)
    available = role_capabilities(roles, settings) | {capabilities.SIZES}
    provenance = make_provenance(source, settings, available, *ranking.list_notes())
    # These speak of rates, or of the days that were read.
    dropped = ("rejected-mail", "expired-mail", "duplicates", *(["period"] if last_day else []))
    notes = tuple(note for note in provenance.notes if note.code not in dropped)
    return RankedMail(ranking, name, replace(provenance, notes=notes))
