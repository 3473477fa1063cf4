"""An option that cannot apply is an error. These checks are the one place that says so."""

from collections.abc import Collection

from fourfold.errors import InputError, format_option
from fourfold.options.capabilities import Capability
from fourfold.options.settings import OPTIONS, Settings


def inapplicable_option_error(name: str, need: Capability) -> InputError:
    cause = f"{format_option(name)} cannot be used here, because {need.when_missing}"
    return InputError(cause, need.remedy, code="inapplicable-option")


def check_command_takes_options(settings: Settings) -> None:
    for name in settings.given:
        if settings.command not in OPTIONS[name].commands:
            raise inapplicable_option_error(
                name, Capability(f"{settings.command} has no use for it")
            )


def check_options_apply(
    settings: Settings, available: Collection[Capability], *, early: bool = False
) -> None:
    """Refuse the first option that needs something which the input or the result does not have.

    An `early` check is made before the analysis, and covers only what the source alone settles.
    """
    for name in settings.given:
        for need in OPTIONS[name].needs:
            unmet = need.unmet(available)
            if unmet and (unmet.is_known_early or not early):
                raise inapplicable_option_error(name, unmet)


def refuse_all_but(settings: Settings, names: Collection[str], need: Capability) -> None:
    """Refuse every other option, for input so unusual that it is shorter to say what applies."""
    for name in settings.given:
        if name not in names:
            raise inapplicable_option_error(name, need)


def repeated_option_error(name: str, where: str = "") -> InputError:
    cause = f"{format_option(name)} was given more than once {where}".rstrip()
    return InputError(cause, "Give one value.", code="inapplicable-option")
