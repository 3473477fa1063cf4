"""Decompression. The format is detected from content, as mail servers add no file extension."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import IO, Any

from fourfold.errors import InputError

_DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
_MAX_CHUNK = 1 << 24
ENCRYPTED = b"CRYPTED\x03\x07"  # by Dovecot's mail_crypt


class DamagedFileError(OSError):
    """A compressed file is corrupt or truncated."""


@contextmanager
def report_damage(place: str) -> Iterator[None]:
    """Convert a `DamagedFileError` to an `InputError` located at `place`."""
    try:
        yield
    except DamagedFileError:
        cause = "this compressed file is damaged or cut short"
        raise InputError(cause, "Create or copy it again.", place) from None


class _Lz4Chunks(io.RawIOBase):
    """A reader of Dovecot's LZ4 format, which is not the standard LZ4 frame.

    The header gives the maximum chunk size. Each chunk is a length followed by a raw block.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._pending = file, memoryview(b"")
        self._max_chunk = min(int.from_bytes(file.read(len(_DOVECOT_LZ4) + 4)[-4:]), _MAX_CHUNK)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        from lz4.block import LZ4BlockError, decompress

        while not self._pending and (length := self._file.read(4)):
            try:
                block = self._file.read(min(int.from_bytes(length), 2 * _MAX_CHUNK))
                self._pending = memoryview(decompress(block, uncompressed_size=self._max_chunk))
            except LZ4BlockError:
                raise DamagedFileError from None
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size


@contextmanager
def _open_zstd(file: IO[bytes]) -> Iterator[Any]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(file) as stream:
            yield stream
    except zstd.ZstdError:
        raise DamagedFileError from None


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **dict.fromkeys((b"BZh%d1AY" % level for level in range(1, 10)), bz2.open),
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    _DOVECOT_LZ4: lambda file: io.BufferedReader(_Lz4Chunks(file)),
}
PACKED = tuple(_UNPACKERS)


def strip_compression_suffix(name: str) -> str:
    return re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", name)


@contextmanager
def open_bytes(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """Open the content, decompressed. A truncated archive raises `DamagedFileError`."""
    with open(path, "rb") as file:  # noqa: PTH123
        start = file.peek(len(_DOVECOT_LZ4))
        if not start.startswith(PACKED):
            yield file
            return
        unpack = next(opener for magic, opener in _UNPACKERS.items() if start.startswith(magic))
        try:
            with unpack(file) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise DamagedFileError from None
