"""Which of a filter's columns to read: its verdicts, its scores or both."""

from collections.abc import Iterable

from fourfold.errors import InputError, format_option, quote
from fourfold.options import needs
from fourfold.options.needs import Capability
from fourfold.options.settings import Settings
from fourfold.sources.source import Source


def roles_to_read(source: Source, settings: Settings) -> dict[str, list[str]]:
    if settings.threshold is None:
        return {name: list(roles) for name, roles in source.filters.items()}
    for name, roles in source.filters.items():
        if "score" not in roles:
            cause = f"{quote(name)} has no scores to hold against a threshold"
            raise InputError(
                cause, f"Name its scores with {format_option('score')}.", format_option("threshold")
            )
    return {name: ["score"] for name in source.filters}


def deciding_roles(source: Source, settings: Settings) -> dict[str, list[str]]:
    """For a question that needs each message's verdict."""
    for name, roles in source.filters.items():
        if settings.threshold is None and "verdict" not in roles:
            cause = f"{quote(name)} has scores, but no verdicts"
            raise InputError(
                cause, f"Give the {format_option('threshold')} at which it flags mail."
            )
    return roles_to_read(source, settings)


def refuse_dropping(settings: Settings) -> None:
    """For a question that counts every message."""
    for name in ("unsure_as", "unscanned_as"):
        if getattr(settings, name) == "drop":
            cause = "every message counts here, so none can be left out"
            raise InputError(cause, "Count them as ham or as spam.", format_option(name))


def role_capabilities(roles: Iterable[str], settings: Settings) -> set[Capability]:
    had = {needs.SPAM_CLASS, needs.DECISIONS}
    had |= {needs.VERDICTS} if "verdict" in roles else set()
    is_in_use = "score" in roles and not (settings.lower_is_spam and settings.threshold is None)
    return had | ({needs.SCORES} if is_in_use else set())
