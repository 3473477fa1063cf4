"""Reading the start of many stored messages quickly, with none of a filter's marks."""

import base64
import binascii
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from fourfold.errors import InputError
from fourfold.products.cleaning import strip_filter_marks
from fourfold.sources.disk.packing import ENCRYPTED, PACKED, open_bytes
from fourfold.sources.mail.contents import MessageLoader
from fourfold.sources.mail.message import Message, SkippedMessages, open_item
from fourfold.sources.mail.stores.catalog import read_store
from fourfold.sources.mail.stores.files import find_moved_message

_MOST_BYTES, _BODY_BYTES = 1 << 15, 6000
_IN_MBOX = re.compile(r"(.+)#\d+")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_BASE64_TEXT = re.compile(
    rb"(?is)content-type: text/.{0,300}?base64.{0,200}?\n\r?\n([\w+/\r\n]{60,8000})"
)
_TAGGED = re.compile(rb"(?im)^subject:.{0,40}(?:spam|junk|[\[*{])|x-spam-type=original")


def _decode_body(start: bytes, body: bytes) -> bytes:
    if b"ase64" in start and (match := _BASE64_TEXT.search(start)):
        letters = b"".join(match[1].split())
        with suppress(binascii.Error):
            return base64.b64decode(letters[: len(letters) // 4 * 4])
    return body[:_BODY_BYTES].replace(b"=\r\n", b"").replace(b"=\n", b"")


class TextReader:
    """Reads messages by their places on disk. One that is not there has no text."""

    def __init__(self) -> None:
        self._mboxes: dict[str, dict[str, Message]] = {}
        self._loader = MessageLoader()

    def _read_from_mbox(self, path: str, place: str) -> bytes:
        if path not in self._mboxes:
            skipped = SkippedMessages()
            items = read_store(Path(path), None, skipped)
            messages = (message for item in items for message in open_item(item, skipped))
            self._mboxes[path] = {each.place: each._replace(head=None) for each in messages}
        message = self._mboxes[path].get(place)
        return (message and self._loader.read(message)) or b""

    def _read_start(self, place: str) -> bytes:
        with suppress(FileNotFoundError), open(place, "rb", buffering=0) as file:  # noqa: PTH123
            start = file.read(_MOST_BYTES)
            if not start.startswith(PACKED):
                return start
        if (in_mbox := _IN_MBOX.fullmatch(place)) and Path(in_mbox[1]).is_file():
            return self._read_from_mbox(in_mbox[1], place)[:_MOST_BYTES]
        with open_bytes(find_moved_message(place)) as stream:
            return stream.read(_MOST_BYTES)

    def _read_parts(self, place: str | None) -> tuple[str | None, str | None]:
        start = b""
        with suppress(OSError, InputError, ValueError):
            start = self._read_start(place) if place else b""
        if not start or start.startswith(ENCRYPTED):
            return None, None
        if _TAGGED.search(start):
            start = strip_filter_marks(start)
        head, *body = _BLANK_LINE.split(start, 1)
        text = _decode_body(start, b"".join(body))
        return head.decode(errors="replace"), text.decode(errors="replace")

    def read(self, places: Iterable[str | None]) -> pl.DataFrame:
        """Return each message's `head`, and the start of its `body`."""
        schema = {"head": pl.String, "body": pl.String}
        return pl.DataFrame(list(map(self._read_parts, places)), schema, orient="row")


def extract_fields(names: Sequence[str]) -> pl.Expr:
    """Return the whole lines of these header fields in the column `head`, as one text."""
    fields = pl.col("head").str.extract_all(rf"(?im)^(?:{'|'.join(names)}):.*(?:\n[ \t].*)*")
    return fields.list.join("\n")


def extract_address(field: str) -> pl.Expr:
    """Return the address in the first copy of a header field, in lower case."""
    value = pl.col("head").str.extract(rf"(?im)^{field}:(.*(?:\n[ \t].*)*)")
    bracketed = value.str.extract(r"<([^<>\s]+@[^<>\s]+)>[^<]*$")
    return pl.coalesce(bracketed, value.str.extract(r"([^\s<>\"(),]+@[\w.-]+)")).str.to_lowercase()
