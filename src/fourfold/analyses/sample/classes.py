"""The classes by which a sample is drawn, and which its sheet is then labelled with."""

from fourfold.errors import InputError, format_list, format_option
from fourfold.labels.classes import resolve_labels
from fourfold.labels.vocabulary import to_vocabulary_word
from fourfold.options.settings import Settings
from fourfold.sources.sheets.classes import MAIL_CLASSES
from fourfold.sources.source import ListedClasses, Source

MOST_CLASSES = 200


def find_sample_classes(source: Source, settings: Settings) -> ListedClasses:
    """Return `MAIL_CLASSES`, or the user's own classes. Of two, the positive one comes first."""
    [(name, roles)] = source.filters.items()
    has_verdicts = "verdict" in roles and settings.threshold is None
    is_unsaid = (
        settings.labels is None and to_vocabulary_word(settings.positive or "spam") == "spam"
    )
    if is_unsaid and (source.stream or not has_verdicts):
        return MAIL_CLASSES
    [rows] = source.rows({name: ["verdict"] if has_verdicts else []}).values()
    with source.locate_errors(name):
        pairs = rows.distinct([role for role in ("truth", "verdict") if role in rows.labels])
        classes = resolve_labels(pairs, settings.positive, settings.labels)
    if classes.about_mail and classes.positive == 0:
        return MAIL_CLASSES
    names = classes.names
    if source.stream or (classes.about_mail and settings.labels):
        cause = "mail is sampled with spam as the positive class, and ham as the other"
        raise InputError(
            cause, f"Leave out {format_option('labels')} and {format_option('positive')}."
        )
    if len(names) < 2 or classes.about_mail:
        cause = "the verdicts do not show what the classes are"
        raise InputError(cause, f"List them all with {format_option('labels')}.")
    if len(names) > MOST_CLASSES:
        cause = f"there are {len(names):,} classes ({format_list(names, 3)})"
        raise InputError(cause, f"The limit for a sample is {MOST_CLASSES}.")
    if classes.positive is None and (settings.focus or not has_verdicts):
        cause = "no class is the positive one"
        raise InputError(cause, f"Name it with {format_option('positive')}.")
    positive = None if classes.positive is None else names[classes.positive]
    return ListedClasses(names[::-1] if len(names) == 2 and classes.positive else names, positive)
