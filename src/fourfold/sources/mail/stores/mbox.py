"""Reading mbox files, as written by mail servers, Thunderbird and Google Takeout."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

from fourfold.sources.disk.packing import open_bytes
from fourfold.sources.mail import folders, headers
from fourfold.sources.mail.message import (
    FIELD,
    MOST_HEADER_BYTES,
    Message,
    SkippedMessages,
    extract_header,
)

_BLOCK, _LONGEST_BODY = 1 << 23, 1 << 27
# An envelope line has a date or at most one word, and a header under it. A sentence has neither.
ENVELOPE = re.compile(
    rb"From (?:[^\n]{0,300}?\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[^\n]{0,60}"
    rb"|(?:-|[^\s@]{0,99}@\S{1,99}|MAILER-DAEMON)? ?\r?)\n(?=>From |" + FIELD + rb")"
)
_LENGTH = re.compile(rb"\nContent-Length:[ \t]*(\d{1,10})[ \t]*\r?\n")
_STATUS = re.compile(rb"\nX-(Status|Mozilla-Status2?):[ \t]*(\w{1,12})")
_EXPUNGED = {b"Mozilla-Status": 0x0008, b"Mozilla-Status2": 0x00200000}
_LABELS = re.compile(rb"\nX-Gmail-Labels:(.*+(?:\n[ \t].*+)*+)")
_KEPT = "not spam"


class _Envelope(NamedTuple):
    """The offset of a "From " line, and the offset and bytes of the header after it."""

    at: int
    start: int  # 0 in the end-of-file marker
    head: bytes | None


def is_mbox(start: bytes) -> bool:
    return start.removeprefix(BOM_UTF8).lstrip().startswith(b"From ")


def _head_before_envelope(text: bytes, start: int) -> bytes | None:
    head = extract_header(text, start, len(text))
    if head and (early := head.find(b"\nFrom ")) >= 0 and ENVELOPE.match(head, early + 1):
        return head[: early + 1]
    return head


def _find_separators(stream: IO[bytes]) -> Iterator[_Envelope]:
    """Yield every line that looks like a message separator, then an end-of-file marker."""
    first = stream.read(len(BOM_UTF8))
    text, base, is_first = b"\n" + first.removeprefix(BOM_UTF8), -1, True
    base += len(first) - len(text) + 1
    while True:
        block = stream.read(_BLOCK)
        text += block
        # Leave enough for the next round that no header is cut in two.
        done = max(len(text) - MOST_HEADER_BYTES - 1024, 0) if block else len(text)
        position = text.find(b"\nFrom ", 0, done + 5)
        while position >= 0:
            if is_first or ENVELOPE.match(text, position + 1):
                start, is_first = text.find(b"\n", position + 1) + 1 or len(text), False
                yield _Envelope(
                    base + position + 1, base + start, _head_before_envelope(text, start)
                )
            position = text.find(b"\nFrom ", position + 1, done + 5)
        if not block:
            yield _Envelope(base + len(text), 0, None)
            return
        text, base = text[done:], base + done


def _content_length_end(envelope: _Envelope) -> int:
    """Return the offset at which Content-Length says the message ends, or 0 if unusable."""
    head = envelope.head or b""
    match = _LENGTH.search(b"\n" + head)
    if not match or int(match[1]) > _LONGEST_BODY:
        return 0
    return envelope.start + len(head) + (2 if head.endswith(b"\r\n") else 1) + int(match[1])


def _envelopes(stream: IO[bytes]) -> Iterator[_Envelope]:
    """Yield the real message separators, then an end-of-file marker.

    A "From " line inside a body is skipped if that message's Content-Length ends at a later
    separator or at the end of the file.
    """
    candidates = _find_separators(stream)
    ahead, index = [next(candidates)], 0
    while (envelope := ahead[index]).start:
        yield envelope
        end, index = _content_length_end(envelope), index + 1
        while ahead[-1].start and (index == len(ahead) or ahead[-1].at < end):
            ahead.append(next(candidates))
        if end:
            next_index = bisect_left(ahead, end, index, key=lambda candidate: candidate.at)
            if next_index < len(ahead) and ahead[next_index].at <= end + 2:
                index = next_index
        if index > len(ahead) // 2:
            ahead, index = ahead[index:], 0
    yield envelope


def holds_several(path: str) -> bool:
    """Return whether the mbox holds more than one message."""
    with open_bytes(path) as stream:
        return any(number >= 2 for number, _ in enumerate(_envelopes(stream)))


def is_deleted(head: bytes | None) -> bool:
    """Return whether X-Status or X-Mozilla-Status marks the message as deleted."""
    # The mail program's own copy of each field stands first.
    for name, value in dict(reversed(_STATUS.findall(b"\n" + (head or b"")))).items():
        if name == b"Status" and b"D" in value:
            return True
        if re.fullmatch(rb"[\da-fA-F]+", value) and int(value, 16) & _EXPUNGED.get(name, 0):
            return True
    return False


def is_bookkeeping(head: bytes | None) -> bool:
    """Return whether this is an IMAP server's "FOLDER INTERNAL DATA" pseudo-message."""
    return head is not None and b"\nX-IMAP:" in b"\n" + head and b"FOLDER INTERNAL DATA" in head


@lru_cache(maxsize=1024)
def _kind_of_labels(labels: bytes) -> str:
    names = headers.decode_field(" ".join(labels.decode(errors="replace").split())).split(",")
    kinds = {folders.classify_folder([name]) for name in names}
    order = (folders.DRAFTS, folders.SENT, folders.JUNK, folders.TRASH)
    return next((kind for kind in order if kind in kinds), _KEPT)


def _gmail_kind(head: bytes | None) -> str | None:
    match = _LABELS.search(b"\n" + (head or b""))
    return _kind_of_labels(match[1][:2000]) if match else None


def _unwanted_kinds(path: str, truth: str | None) -> set[str]:
    """Return the kinds of Gmail label to skip.

    An export of all mail holds both classes, so the other class is skipped. An export of a single
    label is taken to be the class that the user gave.
    """
    if truth:
        with open_bytes(path) as stream:
            kinds = {_gmail_kind(envelope.head) for envelope in _envelopes(stream)}
        if {folders.JUNK, _KEPT} <= kinds:
            other = _KEPT if truth == "spam" else folders.JUNK
            return {folders.DRAFTS, folders.SENT, folders.TRASH, other}
    return {folders.DRAFTS, folders.SENT} | (set() if truth == "spam" else {folders.TRASH})


def read_mbox(path: str, truth: str | None, skipped: SkippedMessages) -> Iterator[Message]:
    """Yield an mbox's messages, except those deleted or excluded by their Gmail labels."""
    unwanted: set[str] = set()
    with open_bytes(path) as stream:
        envelopes = _envelopes(stream)
        _, start, head = next(envelopes)
        for number, (end, next_start, next_head) in enumerate(envelopes, 1):
            kind = _gmail_kind(head)
            if kind and not unwanted:
                unwanted = _unwanted_kinds(path, truth)
            if kind and kind in unwanted:
                skipped.by_label[kind] += 1
            elif is_deleted(head):
                skipped.deleted += 1
            elif not (number == 1 and is_bookkeeping(head)):
                yield Message(f"{path}#{number}", truth, head, path, start, end, in_mbox=True)
            start, head = next_start, next_head
