"""Stores that keep each message in a file: plain folders, TREC indexes, Maildir and Apple Mail."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fourfold.errors import InputError
from fourfold.sources.disk.packing import ENCRYPTED, PACKED, open_bytes
from fourfold.sources.mail.message import (
    MOST_HEADER_BYTES,
    Item,
    LazyMessageFile,
    Message,
    SkippedMessages,
    extract_header,
    is_mail,
    preamble_length,
)
from fourfold.sources.mail.stores import mbox

_START, _LARGE = 1 << 15, 1 << 20
_INDEX_LINE = re.compile(r"(?i)(spam|ham)[ \t]+(?![-\d.]+\s)(\S*[/.\d]\S*)(?:[ \t].*)?\s*")
# This matches the Maildir flag T. File systems that forbid a colon use another separator.
_TRASHED = re.compile(r"[:;!\uf022]2,[A-Za-z]{0,60}T[A-Za-z]{0,60}$")
OF_MAIL_PROGRAMS = (".msf", "table_of_contents", "Info.plist", "msgFilterRules.dat")


def _read_start(path: str) -> bytes:
    """Read enough of the file to hold its header, up to the header size limit."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        text = file.read(_START)
    if text.startswith(PACKED):
        with open_bytes(path) as stream:
            text = stream.read(_START)
    if len(text) == _START and b"\n\n" not in text and b"\n\r\n" not in text:
        with open_bytes(path) as stream:
            return stream.read(preamble_length(text) + MOST_HEADER_BYTES + 1)
    return text


def read_message(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Message]:
    """Yield the file's one message, or record in `skipped` why there is none."""
    try:
        text = _read_start(path)
    except OSError:
        text = b""
    yield from _parse_message(text, path, truth, skipped)


def _parse_message(
    text: bytes, path: str, truth: str | None, skipped: SkippedMessages
) -> Iterator[Message]:
    start = preamble_length(text)
    if _TRASHED.search(path):
        skipped.deleted += 1
    elif text.startswith(ENCRYPTED):
        skipped.encrypted.append(path)
    elif is_mail(head := extract_header(text, start, len(text))):
        yield Message(path, truth, head, path, start)
    else:
        skipped.not_mail.append(path)


def _read_loose_file(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Message]:
    """Yield the messages of a file in a plain folder, which may be one message or an mbox."""
    try:
        text = _read_start(path)
        may_hold_more = len(text) >= _START or b"\nFrom " in text
        if mbox.is_mbox(text) and may_hold_more and mbox.holds_several(path):
            yield from mbox.read_mbox(path, truth, skipped)
            return
    except OSError:
        skipped.not_mail.append(path)
        return
    for message in _parse_message(text, path, truth, skipped):
        if mbox.is_mbox(text) and mbox.is_deleted(message.head):
            skipped.deleted += 1
        elif not mbox.is_bookkeeping(message.head):
            yield message


def list_folder(folder: str | Path) -> tuple[list[str], list[str]]:
    """Return the sorted names of a folder's non-hidden files, and of its subfolders."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    files = sorted(entry.name for entry in entries if entry.is_file() and entry.name[0] != ".")
    return files, sorted(entry.name for entry in entries if entry.is_dir())


def read_folder(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Item]:
    """Yield the items of a plain folder, without entering its subfolders."""
    files, subfolders = list_folder(path)
    skipped.subfolders += subfolders
    prefix = str(Path(path, "_"))[:-1]
    for file in (prefix + name for name in files if not name.endswith(OF_MAIL_PROGRAMS)):
        if os.stat(file).st_size > _LARGE:  # noqa: PTH116 (it may hold more than a batch should)
            yield from _read_loose_file(file, truth, skipped)
        else:
            yield LazyMessageFile(_read_loose_file, file, truth)


def is_index(start: bytes) -> bool:
    """Return whether a file starts like a TREC corpus index, with a label and a path."""
    return bool(_INDEX_LINE.fullmatch(start.partition(b"\n")[0].decode(errors="replace")))


def read_index(path: str, truth: str | None, _: SkippedMessages) -> Iterator[Item]:
    """Yield the files that a TREC index lists; only those labelled `truth`, if that is given."""
    with open_bytes(path) as lines:
        for number, line in enumerate(map(os.fsdecode, lines), 1):
            if entry := _INDEX_LINE.fullmatch(line):
                if truth in (None, entry[1].lower()):
                    yield LazyMessageFile(
                        read_message, str(Path(path).parent / entry[2]), entry[1].lower()
                    )
            elif line.strip():
                remedy = 'Write "spam" or "ham", a space and the file\'s name.'
                raise InputError("this is no line of an index", remedy, f"{path}, line {number:,}")


# tmp is left out, because its messages are still being delivered.
MAILDIR_PARTS = ("cur", "new")


def is_maildir(path: Path) -> bool:
    return any((path / part).is_dir() for part in MAILDIR_PARTS)


def list_maildir(path: str, truth: str | None) -> list[Item]:
    items: list[Item] = []
    for folder in filter(Path.is_dir, (Path(path, part) for part in MAILDIR_PARTS)):
        names, prefix = list_folder(folder)[0], f"{folder}{os.sep}"
        items += [LazyMessageFile(read_message, prefix + name, truth) for name in names]
    return items


def read_maildir(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Item]:
    skipped.subfolders += (
        name for name in list_folder(path)[1] if name not in (*MAILDIR_PARTS, "tmp")
    )
    yield from list_maildir(path, truth)


def find_moved_message(path: str) -> str:
    """Return a Maildir message's current path, which changes when a client reads or flags it."""
    file = Path(path)
    if file.parent.name not in MAILDIR_PARTS or file.exists():
        return path
    matches = (file.parent.parent / "cur").glob(glob.escape(file.name.partition(":")[0]) + ":*")
    return str(next(matches, path))


_APPLE_DATA_FOLDER = re.compile(r"[\dA-Fa-f]{8}-[\dA-Fa-f-]{27}|Data|Messages|\d+")
_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_DELETED = 0x2


def _find_emlx_files(folder: Path) -> Iterator[Path]:
    files, subfolders = list_folder(folder)
    yield from (folder / name for name in files if name.endswith(".emlx"))
    for name in filter(_APPLE_DATA_FOLDER.fullmatch, subfolders):
        yield from _find_emlx_files(folder / name)


def is_apple_mailbox(path: Path) -> bool:
    return path.is_dir() and any(_find_emlx_files(path))


def _read_emlx(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Message]:
    for message in read_message(path, truth, skipped):
        with Path(path).open("rb") as file:
            length = file.readline(20).strip()
            if not length.isdigit() or len(length) > 12:
                yield message
                continue
            end = file.seek(int(length), 1)
            flags = _FLAGS.search(file.read(1 << 16))
        if flags and int(flags[1]) & _DELETED:
            skipped.deleted += 1
        else:
            yield message._replace(end=max(end, message.start))


def read_apple_mailbox(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Item]:
    skipped.subfolders += (
        name for name in list_folder(path)[1] if not _APPLE_DATA_FOLDER.fullmatch(name)
    )
    return (LazyMessageFile(_read_emlx, str(file), truth) for file in _find_emlx_files(Path(path)))
