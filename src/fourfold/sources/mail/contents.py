"""Loading whole messages from disk."""

import re
import shutil
from pathlib import Path

from fourfold.errors import InputError
from fourfold.sources.disk.packing import PACKED, DamagedFileError, open_bytes
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.mail.message import Message

# This is rspamd's own size limit.
MOST_MESSAGE_BYTES = 50 << 20
_FIRST_READ_BYTES = 1 << 16
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


class MessageLoader:
    """Reads whole messages, and decompresses each compressed mbox only once."""

    def __init__(self) -> None:
        self._unpacked: dict[str, ScratchFile] = {}

    def _seekable_path(self, path: str) -> Path:
        """Return the path of an uncompressed copy if the file is compressed, to allow seeking."""
        if path not in self._unpacked:
            with Path(path).open("rb") as file:
                if not file.read(32).startswith(PACKED):
                    return Path(path)
            with open_bytes(path) as packed, (scratch := ScratchFile()).path.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
            self._unpacked[path] = scratch
        return self._unpacked[path].path

    def read(self, message: Message) -> bytes | None:
        """Return the message with any mbox escaping undone, or None if it is too large."""
        assert message.path is not None
        if message.end is None:
            try:
                with open_bytes(message.path) as stream:
                    stream.read(message.start)
                    # Start small, because read() allocates all that it is asked for.
                    content = stream.read(_FIRST_READ_BYTES)
                    if len(content) == _FIRST_READ_BYTES:
                        content += stream.read(MOST_MESSAGE_BYTES + 1 - _FIRST_READ_BYTES)
            except DamagedFileError:
                cause = "this compressed message is damaged"
                raise InputError(cause, "Move it away.", message.place) from None
        else:
            with self._seekable_path(message.path).open("rb") as file:
                file.seek(message.start)
                content = file.read(min(message.end - message.start, MOST_MESSAGE_BYTES + 1))
        if len(content) > MOST_MESSAGE_BYTES:
            return None
        # An mbox adds a blank line to each message and escapes its "From " lines.
        if message.in_mbox:
            blank = next((end for end in (b"\r\n", b"\n") if content.endswith(end * 2)), b"")
            content = _ESCAPED_FROM.sub(rb"\n\1", content.removesuffix(blank))
        return content
