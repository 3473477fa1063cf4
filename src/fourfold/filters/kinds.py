"""The kinds of filter, and parsing of the NAME=KIND:TARGET syntax."""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from fourfold.errors import InputError, format_option, parse_choice, quote
from fourfold.filters.adapter import Adapter, AdapterConfig
from fourfold.filters.bogofilter import BogofilterAdapter
from fourfold.filters.command import CommandAdapter
from fourfold.filters.function import FunctionAdapter
from fourfold.filters.rspamd import RspamdAdapter
from fourfold.filters.spamd import SpamdAdapter
from fourfold.options.parsers import as_list
from fourfold.sources.tables.columns import refuse_too_many
from fourfold.sources.tables.names import normalize_name

KINDS: dict[str, type[Adapter]] = {
    "spamd": SpamdAdapter,
    "rspamd": RspamdAdapter,
    "bogofilter": BogofilterAdapter,
    "command": CommandAdapter,
}
PYTHON = "python"


@dataclass(frozen=True)
class Filter:
    """A filter that the user named, and the factory for its adapters."""

    name: str
    kind: str
    target: str
    connect: Callable[[AdapterConfig], Adapter]


def _parse_filter(name: str, given: Any, training: bool) -> Filter:
    if not re.fullmatch(r"[^\W_]([\w.-]{0,58}[^\W_])?", name):
        remedy = "Write NAME=KIND:TARGET, with letters, digits, dots and dashes in the name."
        raise InputError(
            f"{quote(name)} cannot be a filter's name", remedy, format_option("filter")
        )
    if callable(given):
        if training and hasattr(given, "train"):
            function = copy.deepcopy(given)
        else:
            function = given
        known_as = getattr(given, "__qualname__", type(given).__qualname__)
        return Filter(name, PYTHON, known_as, partial(FunctionAdapter, function=function))
    kind, _, target = str(given).partition(":")
    kind = parse_choice(format_option("filter"), kind, KINDS)
    if not target.strip() and not (training and KINDS[kind].learns):
        remedy = "Write NAME=KIND:TARGET, as in sa=spamd:127.0.0.1:783."
        raise InputError(f"{quote(name)} has no target", remedy, format_option("filter"))
    return Filter(name, kind, target, KINDS[kind])


def parse_filters(given: Any, training: bool) -> list[Filter]:
    """Parse NAME=KIND:TARGET strings, or a mapping of names to KIND:TARGET or callables.

    When training, a callable with a `train` method is copied, so that the caller's stays untrained.
    """
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [str(text).partition("=")[::2] for text in as_list(given)]
    filters = [_parse_filter(str(name), spec, training) for name, spec in pairs]
    if not filters or len({normalize_name(spec.name) for spec in filters}) < len(filters):
        cause = "two filters have one name" if filters else "there is no filter"
        raise InputError(cause, "Give each as NAME=KIND:TARGET.", format_option("filter"))
    refuse_too_many(len(filters), format_option("filter"))
    return filters
