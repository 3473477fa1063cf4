"""The one rule for whether an option applies. One that does not is refused, or warned of."""

from collections.abc import Collection, Sequence
from functools import cache

from fourfold.errors import InputError, Note, named
from fourfold.options.needs import Need, Needs
from fourfold.options.questions import AUDIT, SCORER, Question
from fourfold.options.settings import OPTIONS, Settings

_TOOK_ANY_KEYWORD = AUDIT | SCORER  # in release 1.0, and so they still must


@cache
def _not_taken(question: Question) -> Need:
    return Need(f"{question} has no use for it", refuses=question not in _TOOK_ANY_KEYWORD)


def _obstacle(name: str, question: Question, had: Needs | None) -> Need | None:
    declared = OPTIONS[name]
    if question not in declared.questions:
        return _not_taken(question)
    if had is None:
        return None
    return next(filter(None, (need.unmet(had) for need in declared.needs)), None)


def ignored(settings: Settings, had: Needs | None = None) -> tuple[Note, ...]:
    """Warnings of the options that have no effect. Without `had`, only the question is checked."""
    names: dict[Need, list[str]] = {}
    for name in settings.given:
        if need := _obstacle(name, settings.question, had):
            if need.refuses or not OPTIONS[name].lenient:
                raise _refusal(name, need)
            names.setdefault(need, []).append(name)
    return tuple(ignoring(each, need.lacking, need.code) for need, each in names.items())


def refuse_unmet(settings: Settings, had: Needs) -> None:
    """The refusals that a source calls for, before any work is done on it."""
    for name in settings.given:
        if (need := _obstacle(name, settings.question, had)) and need.refuses:
            raise _refusal(name, need)


def refuse_all_but(settings: Settings, names: Collection[str], need: Need) -> None:
    """For input so unlike the rest that it is shorter to say what does apply."""
    for name in settings.given:
        if name not in names:
            raise _refusal(name, need)


def _refusal(name: str, need: Need) -> InputError:
    return InputError(f"this does not apply: {need.lacking}", need.remedy, named(name))


def ignoring(names: Sequence[str], because: str, code: str = Need.code) -> Note:
    verb = "was" if len(names) == 1 else "were"
    return Note(
        code, f"{' and '.join(map(named, names))} {verb} ignored: {because}.", level="warning"
    )


def overridden(name: str, where: str = "") -> Note:
    text = f"{named(name)} was given more than once {where}".rstrip()
    return Note(Need.code, f"{text}, and only the last was used.", level="warning")
