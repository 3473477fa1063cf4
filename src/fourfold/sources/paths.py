"""Paths that the user names."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fourfold.errors import InputError, nearest
from fourfold.sources.options import PathName


def existing(given: PathName) -> Path:
    path = Path(given).expanduser()
    if path.exists():
        return path
    neighbours = [other.name for other in path.parent.glob("*")]
    remedy = f"{nearest(path.name, neighbours)}Check the name and the folder."
    raise InputError("there is no such file or folder", remedy, str(given))


@contextmanager
def unpacking(place: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            "this gzip file is damaged or cut short", "Make it again.", place
        ) from None
