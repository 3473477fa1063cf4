"""Paths that the user names. Outputs appear whole or not at all, and never in an input's place."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fourfold.errors import InputError, listed, nearest, quoted
from fourfold.options.parsers import PathName
from fourfold.sources.source import SHEET_COLUMN


def as_path(given: PathName) -> Path:
    """With ~ as a home folder, where there is such a user. Elsewhere it is part of a name."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def existing(given: PathName) -> Path:
    path = as_path(given)
    if path.exists():
        return path
    neighbours = [other.name for other in path.parent.glob("*")]
    remedy = f"{nearest(path.name, neighbours)}Check the name and the folder."
    raise InputError("there is no such file or folder", remedy, str(given))


def checked_target(target: PathName, kinds: Collection[str], inputs: Iterable[Path] = ()) -> Path:
    path = as_path(target)
    if path.suffix.lower() not in kinds:
        cause = f"the extension {quoted(path.suffix)} does not name a format"
        raise InputError(cause, f"End the name in one of {listed(kinds)}.", str(target))
    if not path.parent.is_dir():
        raise InputError("its folder does not exist", "Make the folder first.", str(target))
    if path.is_file():
        with path.open("rb") as file:
            if SHEET_COLUMN.encode() in file.read(1 << 14):
                cause = "this is a review sheet, and a sheet is never overwritten"
                raise InputError(cause, "Choose another name.", str(target))
    for source in inputs:
        is_input = path.exists() and source.exists() and path.samefile(source)
        if is_input or (source.is_dir() and source.resolve() in path.resolve().parents):
            cause = "this is an input" if is_input else f"this is inside the input {source}"
            raise InputError(cause, "Write the output somewhere else.", str(target))
    return path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which takes the path's place once all is written."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        cause = f"it cannot be written: {error.strerror or error}"
        raise InputError(cause, "Make room, or choose another place.", str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


class Scratch:
    """A temporary file that lasts for as long as this object."""

    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="fourfold-")
        self.path = Path(folder, "table")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
