"""Whole messages, from where they lie on the disk."""

import re
import shutil
from pathlib import Path

from fourfold.errors import InputError
from fourfold.sources.disk.packing import PACKED, DamagedFileError, open_bytes
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.mail.message import Message

MOST_MESSAGE_BYTES = 50 << 20  # as much as rspamd takes
_USUAL = 1 << 16
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


class MessageLoader:
    def __init__(self) -> None:
        self._unpacked: dict[str, ScratchFile] = {}

    def _seekable(self, path: str) -> Path:
        """A packed file cannot be read from the middle."""
        if path not in self._unpacked:
            with Path(path).open("rb") as file:
                if not file.read(32).startswith(PACKED):
                    return Path(path)
            with open_bytes(path) as packed, (scratch := ScratchFile()).path.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
            self._unpacked[path] = scratch
        return self._unpacked[path].path

    def read(self, message: Message) -> bytes | None:
        """The message as it was stored; None if it is too large."""
        assert message.path is not None
        if message.end is None:
            try:
                with open_bytes(message.path) as stream:
                    stream.read(message.start)
                    content = stream.read(_USUAL)  # asking for the most would reserve it all
                    if len(content) == _USUAL:
                        content += stream.read(MOST_MESSAGE_BYTES + 1 - _USUAL)
            except DamagedFileError:
                cause = "this compressed message is damaged"
                raise InputError(cause, "Move it away.", message.place) from None
        else:
            with self._seekable(message.path).open("rb") as file:
                file.seek(message.start)
                content = file.read(min(message.end - message.start, MOST_MESSAGE_BYTES + 1))
        if len(content) > MOST_MESSAGE_BYTES:
            return None
        if message.in_mbox:  # undo what storing it there did
            blank = next((end for end in (b"\r\n", b"\n") if content.endswith(end * 2)), b"")
            content = _ESCAPED_FROM.sub(rb"\n\1", content.removesuffix(blank))
        return content
