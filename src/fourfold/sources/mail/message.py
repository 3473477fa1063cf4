"""The message record that every mail store yields, and helpers to locate its header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fourfold.errors import Note, format_list

MOST_HEADER_BYTES = 1 << 20
_FEW = 5
FIELD = rb"[!-9;-~]{1,200}[ \t]?:"
# A leading number is the byte count of Apple's emlx format.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\d+ *\n)?(?:>?From [^\n]*\n)*")
_USUAL_FIELD = re.compile(
    rb"(?im)^(?:from|to|date|subject|received|message-id|return-path|x-[\w-]+)[ \t]?:"
)
USE_IMAP = "Read it through the server: give imaps://USER@HOST/FOLDER in the folder's place."


class Message(NamedTuple):
    """A message's header, its ground-truth label and where to read the rest of it."""

    place: str
    truth: str | None
    head: bytes | None  # None if the header exceeds MOST_HEADER_BYTES
    path: str | None = None  # None where only the header was fetched
    start: int = 0
    end: int | None = None  # None where the rest of the file is this message
    in_mbox: bool = False
    arrived: str = ""  # as the store says
    account: str = ""  # whose mailbox it lies in, if that is known


@dataclass
class SkippedMessages:
    """The files, folders and messages that were skipped while reading, by reason."""

    not_mail: list[str] = field(default_factory=list)
    encrypted: list[str] = field(default_factory=list)
    subfolders: list[str] = field(default_factory=list)
    unfetchable: list[str] = field(default_factory=list)
    deleted: int = 0
    vanished: int = 0
    too_early: int = 0  # before the period, according to an IMAP server
    by_label: Counter[str] = field(default_factory=Counter)

    def add(self, other: "SkippedMessages") -> None:
        for name, more in vars(other).items():
            total = getattr(self, name)
            total += more
            setattr(self, name, total)

    def notes(self) -> Iterator[Note]:
        if self.not_mail:
            names = format_list([Path(name).name for name in self.not_mail], 5)
            text = f"Files that are not mail, or cannot be read: {len(self.not_mail):,} ({names})."
            yield Note("not-mail", text, level="warning")
        if self.unfetchable:
            text = (
                f"Messages that the server could not send are left out: {len(self.unfetchable):,}, "
                f"the first {self.unfetchable[0]}."
            )
            # More than a few could include the very errors that a decision depends on.
            is_many = len(self.unfetchable) > _FEW
            yield Note("unfetchable-mail", text, "blocking" if is_many else "warning")
        if self.subfolders:
            yield Note("subfolders", f"Subfolders are not read: {format_list(self.subfolders, 5)}.")
        if self.deleted:
            text = f"Left out as deleted, which is what moving leaves behind: {self.deleted:,}."
            yield Note("deleted-mail", text)
        if self.vanished:
            text = f"Messages that were moved or erased during the reading: {self.vanished:,}."
            yield Note("vanished-mail", text, level="warning")
        if self.by_label:
            counts = ", ".join(f"{n:,} {kind}" for kind, n in sorted(self.by_label.items()))
            text = (
                f"Left out by their Gmail labels: {counts}. If a person sorted this mail after "
                "the export, the labels are stale: delete the X-Gmail-Labels lines."
            )
            yield Note("gmail-labels", text, level="warning")


class LazyMessageFile(NamedTuple):
    """A file that is left to be opened later, perhaps by another process."""

    load: Callable[[str, str | None, SkippedMessages], Iterator[Message]]
    path: str
    truth: str | None


Item = Message | LazyMessageFile


def open_item(item: Item, skipped: SkippedMessages) -> Iterator[Message]:
    """Iterate over an item's messages, opening its file if that was deferred."""
    if isinstance(item, Message):
        return iter([item])
    return item.load(item.path, item.truth, skipped)


def preamble_length(start: bytes) -> int:
    """Return the length of any BOM, emlx byte count and "From " lines before the header."""
    match = _PREAMBLE.match(start)
    return match.end() if match else 0


def extract_header(text: bytes, start: int, stop: int) -> bytes | None:
    """Return the bytes from `start` to the first empty line, or None past the size limit."""
    limit = min(stop, start + MOST_HEADER_BYTES)
    end = text.find(b"\n\n", start, limit)
    crlf_end = text.find(b"\n\r\n", start, limit if end < 0 else end + 1)
    end = crlf_end if crlf_end >= 0 else end
    if end >= 0:
        return text[start : end + 1]
    return text[start:stop] if limit == stop else None


def is_mail(head: bytes | None) -> bool:
    """Return whether this looks like a mail header. An oversized one (None) is assumed to be."""
    return head is None or bool(re.match(FIELD, head) and _USUAL_FIELD.search(head))


def is_surely_mail(start: bytes) -> bool:
    """Return whether a file starts with a header that has at least three common mail fields."""
    head = extract_header(start, preamble_length(start), len(start)) or b""
    return is_mail(head) and len(_USUAL_FIELD.findall(head)) >= 3
