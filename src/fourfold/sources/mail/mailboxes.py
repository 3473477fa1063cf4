"""The messages of an mbox, a Maildir, a folder of files or a TREC index. Nothing is changed."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, cast

from fourfold.errors import InputError, Note, listed
from fourfold.sources.paths import unpacking

MOST_HEADER_BYTES = 1 << 20
_BLOCK, _START = 1 << 23, 1 << 15
_FIELD = rb"[!-9;-~]{1,200}[ \t]?:"
# An envelope line has a date or at most one word, and a header under it. A sentence has neither.
_ENVELOPE = re.compile(
    rb"From (?:[^\n]{0,300}?\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[^\n]{0,60}"
    rb"|(?:-|[^\s@]{0,99}@\S{1,99}|MAILER-DAEMON)? ?\r?)\n(?=>From |" + _FIELD + rb")"
)
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\d+ *\n)?(?:>?From [^\n]*\n)*")  # 123 is Apple's emlx
_USUAL_FIELD = re.compile(
    rb"(?im)^(?:from|to|date|subject|received|message-id|return-path|x-[\w-]+)[ \t]?:"
)
_INDEX_LINE = re.compile(r"(?i)(spam|ham)[ \t]+(?![-\d.]+\s)(\S*[/.\d]\S*)(?:[ \t].*)?\s*")


class Message(NamedTuple):
    place: str
    truth: str | None
    head: bytes | None  # None where it is past the limit
    path: Path
    start: int = 0
    end: int | None = None  # None where the file is this message alone


@dataclass
class Passed:
    """What was passed over on the way."""

    not_mail: list[str] = field(default_factory=list)
    subfolders: list[str] = field(default_factory=list)

    def notes(self) -> Iterator[Note]:
        if self.not_mail:
            names = listed([Path(name).name for name in self.not_mail], 5)
            text = f"Files that are not mail, or cannot be read: {len(self.not_mail):,} ({names})."
            yield Note("not-mail", text, warning=True)
        if self.subfolders:
            yield Note("subfolders", f"Subfolders are not read: {listed(self.subfolders, 5)}.")


def open_bytes(path: Path) -> IO[bytes]:
    file = path.open("rb")
    if not file.peek(2).startswith(b"\x1f\x8b"):
        return file
    file.close()
    return cast(IO[bytes], gzip.open(path))


def preamble_length(start: bytes) -> int:
    found = _PREAMBLE.match(start)
    return found.end() if found else 0


def _head(text: bytes, start: int, stop: int) -> bytes | None:
    """The header that starts here: all up to the first empty line."""
    reach = min(stop, start + MOST_HEADER_BYTES)
    end = text.find(b"\n\n", start, reach)
    with_cr = text.find(b"\n\r\n", start, reach if end < 0 else end + 1)
    end = with_cr if with_cr >= 0 else end
    return text[start : end + 1] if end >= 0 else text[start:stop] if reach == stop else None


def _is_mail(head: bytes | None) -> bool:
    return head is None or bool(re.match(_FIELD, head) and _USUAL_FIELD.search(head))


def is_mailbox(start: bytes) -> bool:
    """Whether a file that starts like this is mail, or an index of it."""
    head = _head(start, preamble_length(start), len(start)) or b""
    is_message = _is_mail(head) and len(_USUAL_FIELD.findall(head)) >= 3
    return is_message or bool(_ENVELOPE.match(start.lstrip())) or _is_index(start)


def _is_index(start: bytes) -> bool:
    return bool(_INDEX_LINE.fullmatch(start.partition(b"\n")[0].decode(errors="replace")))


def _envelopes(stream: IO[bytes]) -> Iterator[tuple[int, int, bytes | None]]:
    """Where each envelope line starts and ends, and the header after it; last, the file's end."""
    text, base, is_first = b"\n", -1, True
    while True:
        block = stream.read(_BLOCK)
        text += block
        # Leave enough for the next round that no header is cut in two.
        done = max(len(text) - MOST_HEADER_BYTES - 1024, 0) if block else len(text)
        at = text.find(b"\nFrom ", 0, done + 5)
        while at >= 0:
            if is_first or _ENVELOPE.match(text, at + 1):
                start, is_first = text.find(b"\n", at + 1) + 1 or len(text), False
                head = _head(text, start, len(text))
                if (
                    head
                    and (early := head.find(b"\nFrom ")) >= 0
                    and _ENVELOPE.match(head, early + 1)
                ):
                    head = head[: early + 1]
                yield base + at + 1, base + start, head
            at = text.find(b"\nFrom ", at + 1, done + 5)
        if not block:
            yield base + len(text), 0, None
            return
        text, base = text[done:], base + done


def _mbox(path: Path, stream: IO[bytes], truth: str | None) -> Iterator[Message]:
    envelopes = _envelopes(stream)
    _, start, head = next(envelopes)
    for number, (end, next_start, next_head) in enumerate(envelopes, 1):
        yield Message(f"{path}#{number}", truth, head, path, start, end)
        start, head = next_start, next_head


def _single(path: Path, truth: str | None, passed: Passed, may_be_mbox: bool) -> Iterator[Message]:
    try:
        with open_bytes(path) as stream:
            text = stream.read(_START)
            may_be_mbox &= len(text) == _START or b"\nFrom " in text
            if may_be_mbox and text.lstrip().startswith(b"From ") and _holds_several(stream):
                yield from _mbox(path, stream, truth)
                return
            start = preamble_length(text)
            if b"\n\n" not in text and b"\n\r\n" not in text:
                stream.seek(0)
                text = stream.read(start + MOST_HEADER_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        text, start = b"", 0
    if _is_mail(head := _head(text, start, len(text))):
        yield Message(str(path), truth, head, path, start)
    else:
        passed.not_mail.append(str(path))


def _holds_several(stream: IO[bytes]) -> bool:
    stream.seek(0)
    several = any(number >= 2 for number, _ in enumerate(_envelopes(stream)))
    stream.seek(0)
    return several


def _folder(path: Path, truth: str | None, passed: Passed) -> Iterator[Message]:
    parts = [path / part for part in ("cur", "new") if (path / part).is_dir()]
    with os.scandir(path) as entries:
        subfolders = {entry.name for entry in entries if entry.is_dir()}
    passed.subfolders += sorted(subfolders - ({"cur", "new", "tmp"} if parts else set()))
    for folder in parts or [path]:
        with os.scandir(folder) as entries:
            names = sorted(e.name for e in entries if e.is_file() and not e.name.startswith("."))
        for name in names:
            yield from _single(folder / name, truth, passed, may_be_mbox=not parts)


def _index(path: Path, truth: str | None, passed: Passed) -> Iterator[Message]:
    with open_bytes(path) as lines:
        for number, line in enumerate(map(os.fsdecode, lines), 1):
            if entry := _INDEX_LINE.fullmatch(line):
                if truth in (None, entry[1].lower()):
                    yield from _single(path.parent / entry[2], entry[1].lower(), passed, False)
            elif line.strip():
                remedy = 'Write "spam" or "ham", a space and the file\'s name.'
                raise InputError("this is no line of an index", remedy, f"{path}, line {number:,}")


def messages(path: Path, truth: str | None, passed: Passed) -> Iterator[Message]:
    if path.is_dir():
        yield from _folder(path, truth, passed)
        return
    with unpacking(str(path)), open_bytes(path) as stream:
        start = stream.read(4096)
        if start.lstrip().startswith(b"From "):
            stream.seek(0)
            yield from _mbox(path, stream, truth)
        elif _is_index(start):
            yield from _index(path, truth, passed)
        elif start:
            yield from _single(path, truth, passed, may_be_mbox=False)
