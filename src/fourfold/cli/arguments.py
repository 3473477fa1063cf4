"""What a shell makes of `--ham inbox/*`: one flag, and then many mailboxes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from fourfold.errors import format_flag
from fourfold.options.addresses import is_imap, refuse_password

_OF_MAIL = [format_flag(name) for name in ("ham", "spam", "mailboxes")]


def _is_mailbox(word: str) -> bool:
    from fourfold.sources.disk.paths import as_path
    from fourfold.sources.mail.stores.catalog import holds_mail

    path = as_path(word)
    with suppress(OSError):
        is_empty = path.is_file() and not path.stat().st_size
        return is_imap(word) or is_empty or holds_mail(path, or_index=False)
    return False


def expand_mailbox_arguments(words: Sequence[str]) -> Iterator[str]:
    """A log or a table in such a place stays a FILE."""
    flag, wants_value = None, False
    for word in words:
        refuse_password(word)
        if wants_value:
            wants_value = False
        elif word.startswith("-"):
            name, equals, _ = word.partition("=")
            flag = name if name in _OF_MAIL else None
            wants_value = bool(flag and not equals)
        elif flag and _is_mailbox(word):
            yield flag
        yield word
