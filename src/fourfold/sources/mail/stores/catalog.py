"""The registry of on-disk mailbox formats, and format detection."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fourfold.errors import InputError
from fourfold.sources.disk.packing import ENCRYPTED, open_bytes, report_damage
from fourfold.sources.mail.message import USE_IMAP, Item, SkippedMessages, is_surely_mail
from fourfold.sources.mail.stores import files, mbox

_DBOX = ("dbox-Mails", "mailboxes/*/dbox-Mails", "storage/m.[0-9]*", "u.[0-9]*")


class Store(NamedTuple):
    """A mailbox format: how to recognise it, and how to read it."""

    knows: Callable[[Path, bytes], bool]  # from its path and, of a file, the first bytes
    read: Callable[[str, str | None, SkippedMessages], Iterable[Item]]


def is_dbox(path: Path, start: bytes = b"") -> bool:
    """Return whether this is a file or directory in Dovecot's sdbox or mdbox format."""
    if path.name in ("storage", "dbox-Mails"):
        path = path.parent
    candidates = (entry for pattern in _DBOX for entry in path.glob(pattern))
    return start.startswith(b"2 M1e ") or any(
        entry.is_dir() or _read_start(entry).startswith(b"2 M") for entry in candidates
    )


def dbox_error(place: str) -> InputError:
    return InputError("this is Dovecot's dbox, which only Dovecot can read", USE_IMAP, place)


def _refuse_dbox(path: str, *_: object) -> Iterable[Item]:
    raise dbox_error(path)


# Order matters: the first store that recognises a mailbox reads it.
STORES = (
    Store(lambda path, _: path.name.endswith(files.OF_MAIL_PROGRAMS), lambda *_: ()),
    Store(lambda path, _: files.is_maildir(path), files.read_maildir),
    Store(is_dbox, _refuse_dbox),
    Store(lambda path, _: files.is_apple_mailbox(path), files.read_apple_mailbox),
    Store(lambda path, _: path.is_dir(), files.read_folder),
    Store(lambda _, start: mbox.is_mbox(start), mbox.read_mbox),
    Store(lambda _, start: files.is_index(start), files.read_index),
    Store(lambda _, start: bool(start), files.read_message),
)


def _read_start(path: Path) -> bytes:
    if path.is_dir():
        return b""
    with open_bytes(path) as stream:
        return stream.read(1 << 16)


def holds_mail(path: Path, or_index: bool = True) -> bool:
    """Return whether the path is clearly a mailbox, rather than a table or a log."""
    if not path.is_file():
        return path.is_dir()
    try:
        start = _read_start(path)
    # The code that goes on to read the file reports the error.
    except OSError:
        return False
    return (
        is_surely_mail(start)
        or path.name.endswith(files.OF_MAIL_PROGRAMS)
        or start.startswith(ENCRYPTED)
        or bool(mbox.ENVELOPE.match(start.removeprefix(BOM_UTF8).lstrip()))
        or (or_index and files.is_index(start))
    )


def read_store(path: Path, truth: str | None, skipped: SkippedMessages) -> Iterator[Item]:
    """Detect the mailbox's format, and yield its items."""
    with report_damage(str(path)):
        start = _read_start(path)
        if store := next((store for store in STORES if store.knows(path, start)), None):
            yield from store.read(str(path), truth, skipped)
