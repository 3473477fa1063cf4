"""A file for each message: by itself, in a plain folder, or listed in a TREC index."""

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
# A Maildir's flags. Where a disk forbids the colon, it is replaced.
_TRASHED = re.compile(r"[:;!\uf022]2,[A-Za-z]{0,60}T[A-Za-z]{0,60}$")
OF_MAIL_PROGRAMS = (".msf", "table_of_contents", "Info.plist", "msgFilterRules.dat")


def _start_of(path: str) -> bytes:
    """Enough to hold the header, unless that is past the limit."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        text = file.read(_START)
    if text.startswith(PACKED):
        with open_bytes(path) as stream:
            text = stream.read(_START)
    if len(text) == _START and b"\n\n" not in text and b"\n\r\n" not in text:
        with open_bytes(path) as stream:
            return stream.read(preamble_length(text) + MOST_HEADER_BYTES + 1)
    return text


def read_message(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Message]:
    try:
        text = _start_of(path)
    except OSError:
        text = b""
    yield from _message_in(text, path, truth, passed)


def _message_in(
    text: bytes, path: str, truth: str | None, passed: SkippedMessages
) -> Iterator[Message]:
    start = preamble_length(text)
    if _TRASHED.search(path):
        passed.deleted += 1
    elif text.startswith(ENCRYPTED):
        passed.encrypted.append(path)
    elif is_mail(head := extract_header(text, start, len(text))):
        yield Message(path, truth, head, path, start)
    else:
        passed.not_mail.append(path)


def _read_loose_file(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Message]:
    """In a plain folder, a file may be an mbox."""
    try:
        text = _start_of(path)
        may_hold_more = len(text) >= _START or b"\nFrom " in text
        if mbox.is_mbox(text) and may_hold_more and mbox.holds_several(path):
            yield from mbox.read_mbox(path, truth, passed)
            return
    except OSError:
        passed.not_mail.append(path)
        return
    for message in _message_in(text, path, truth, passed):
        if mbox.is_mbox(text) and mbox.is_deleted(message.head):
            passed.deleted += 1
        elif not mbox.is_bookkeeping(message.head):
            yield message


def list_folder(folder: str | Path) -> tuple[list[str], list[str]]:
    """The names of its files, but for hidden ones, and of its subfolders."""
    with os.scandir(folder) as found:
        entries = list(found)
    files = sorted(each.name for each in entries if each.is_file() and each.name[0] != ".")
    return files, sorted(each.name for each in entries if each.is_dir())


def read_folder(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Item]:
    files, subfolders = list_folder(path)
    passed.subfolders += subfolders
    start = str(Path(path, "_"))[:-1]
    for file in (start + name for name in files if not name.endswith(OF_MAIL_PROGRAMS)):
        if os.stat(file).st_size > _LARGE:  # noqa: PTH116 (it may hold more than a batch should)
            yield from _read_loose_file(file, truth, passed)
        else:
            yield LazyMessageFile(_read_loose_file, file, truth)


def is_index(start: bytes) -> bool:
    return bool(_INDEX_LINE.fullmatch(start.partition(b"\n")[0].decode(errors="replace")))


def read_index(path: str, truth: str | None, _: SkippedMessages) -> Iterator[Item]:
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
