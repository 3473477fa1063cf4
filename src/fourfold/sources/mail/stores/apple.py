"""Apple Mail: each file has a byte count, the message and a property list."""

import re
from collections.abc import Iterator
from pathlib import Path

from fourfold.sources.mail.message import Item, LazyMessageFile, Message, SkippedMessages
from fourfold.sources.mail.stores.files import list_folder, read_message

_OWN_FOLDER = re.compile(r"[\dA-Fa-f]{8}-[\dA-Fa-f-]{27}|Data|Messages|\d+")
_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})")
_DELETED = 0x2


def _files(folder: Path) -> Iterator[Path]:
    files, subfolders = list_folder(folder)
    yield from (folder / name for name in files if name.endswith(".emlx"))
    for name in filter(_OWN_FOLDER.fullmatch, subfolders):
        yield from _files(folder / name)


def is_apple_mailbox(path: Path) -> bool:
    return path.is_dir() and any(_files(path))


def _read_emlx(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Message]:
    for message in read_message(path, truth, passed):
        with Path(path).open("rb") as file:
            if not (length := file.readline(20).strip()).isdigit() or len(length) > 12:
                yield message
                continue
            end = file.seek(int(length), 1)
            flags = _FLAGS.search(file.read(1 << 16))
        if flags and int(flags[1]) & _DELETED:
            passed.deleted += 1
        else:
            yield message._replace(end=max(end, message.start))


def read_apple_mailbox(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Item]:
    passed.subfolders += (name for name in list_folder(path)[1] if not _OWN_FOLDER.fullmatch(name))
    return (LazyMessageFile(_read_emlx, str(file), truth) for file in _files(Path(path)))
