"""One folder of a Maildir."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from fourfold.sources.mail.message import Item, LazyMessageFile, SkippedMessages
from fourfold.sources.mail.stores.files import list_folder, read_message

_PARTS = ("cur", "new")  # what lies in tmp is unfinished


def is_maildir(path: Path) -> bool:
    return any((path / part).is_dir() for part in _PARTS)


def list_maildir(path: str, truth: str | None) -> list[Item]:
    items: list[Item] = []
    for folder in filter(Path.is_dir, (Path(path, part) for part in _PARTS)):
        names, start = list_folder(folder)[0], f"{folder}{os.sep}"
        items += [LazyMessageFile(read_message, start + name, truth) for name in names]
    return items


def read_maildir(path: str, truth: str | None, passed: SkippedMessages) -> Iterator[Item]:
    passed.subfolders += (name for name in list_folder(path)[1] if name not in (*_PARTS, "tmp"))
    yield from list_maildir(path, truth)


def find_moved_message(path: str) -> str:
    """Where a message is now. Reading it moves it to cur, and changes the flags in its name."""
    file = Path(path)
    if file.parent.name not in _PARTS or file.exists():
        return path
    found = (file.parent.parent / "cur").glob(glob.escape(file.name.partition(":")[0]) + ":*")
    return str(next(found, path))
