"""Compressed files, which are told by their content: a mail server keeps their usual names."""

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
_MOST_CHUNK = 1 << 24
ENCRYPTED = b"CRYPTED\x03\x07"  # by Dovecot's mail_crypt


class DamagedFileError(OSError):
    pass


@contextmanager
def report_damage(place: str) -> Iterator[None]:
    try:
        yield
    except DamagedFileError:
        cause = "this compressed file is damaged or cut short"
        raise InputError(cause, "Make it again.", place) from None


class _Lz4Chunks(io.RawIOBase):
    """Not the usual frame: the largest chunk's size, then each chunk's length and raw block."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ready = file, memoryview(b"")
        self._most = min(int.from_bytes(file.read(len(_DOVECOT_LZ4) + 4)[-4:]), _MOST_CHUNK)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        from lz4.block import LZ4BlockError, decompress

        while not self._ready and (length := self._file.read(4)):
            try:
                block = self._file.read(min(int.from_bytes(length), 2 * _MOST_CHUNK))
                self._ready = memoryview(decompress(block, uncompressed_size=self._most))
            except LZ4BlockError:
                raise DamagedFileError from None
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


@contextmanager
def _zstd(file: IO[bytes]) -> Iterator[Any]:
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
    b"\x28\xb5\x2f\xfd": _zstd,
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
        unpack = next(each for magic, each in _UNPACKERS.items() if start.startswith(magic))
        try:
            with unpack(file) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise DamagedFileError from None
