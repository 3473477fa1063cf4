"""The mail of a run: where each message lies, so that none is held in memory."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fourfold.errors import InputError, Note
from fourfold.filters.fingerprint import as_journalled
from fourfold.products.cleaning import cleaned
from fourfold.sources.about import About
from fourfold.sources.dates import parse_date
from fourfold.sources.disk.paths import Scratch
from fourfold.sources.mail import headers
from fourfold.sources.mail.contents import Contents
from fourfold.sources.mail.envelope import Envelope, as_received
from fourfold.sources.mail.message import Message, Passed
from fourfold.sources.mail.server import Server
from fourfold.sources.mail.stores.maildir import moved
from fourfold.sources.mail.walking import Mailbox, all_messages, names_of
from fourfold.sources.period import Period


@dataclass(frozen=True, slots=True)
class Specimen:
    about: About
    message: Message
    dates: tuple[str, str]  # of arrival, and as the sender says
    digest: bytes
    body_digest: bytes
    stamp: int  # of the bytes as they were stored, which is quicker to check than the digest

    @property
    def time(self) -> tuple[float, float]:
        arrived, sent = map(_time, self.dates)
        return arrived or sent or math.inf, sent or math.inf


def _time(text: str) -> float | None:
    moment = parse_date(text)
    return moment.seconds if moment and moment.day.year >= 1970 else None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Corpus:
    def __init__(self, mailboxes: Sequence[Mailbox], roots: Sequence[Path], period: Period) -> None:
        """Of the mailboxes or, if there are none, of the accounts under a server's roots."""
        self._download, self._read = Scratch(), Contents().read
        self.items: list[Specimen] = []
        read_fields, passed, outside = headers.FieldReader(()), Passed(), Counter[bool]()
        server, place = Server(), names_of(mailboxes) or ", ".join(map(str, roots))
        named = all_messages(mailboxes, passed, period, self._download.path)
        for message in named if mailboxes else server.messages(roots, passed):
            fields = read_fields(message.head or b"")
            if not period.holds((about := headers.about(message, fields)).date):
                outside[bool(about.date)] += 1
                continue
            arrived = headers.first(fields, "received").rpartition(";")[2] or message.arrived
            content = as_journalled(stored := self._read(message) or b"")
            body = re.split(rb"\n\r?\n", content, maxsplit=1)[-1]
            dates = " ".join(arrived.split())[-200:], headers.first(fields, "date")[-200:]
            digests = _digest(content), _digest(body.strip()), hash(stored)
            self.items.append(Specimen(about, message._replace(head=None), dates, *digests))
        outside[True] += passed.too_early
        dated = period.notes(len(self.items), outside[True], outside[False], place)
        self.notes: list[Note] = [*server.notes(passed), *passed.notes(), *dated]

    def content(self, item: Specimen) -> tuple[bytes, Envelope] | None:
        """The message as every filter gets it, and its envelope. None where it is too large."""
        with suppress(FileNotFoundError):
            try:
                stored = self._read(item.message)
            except FileNotFoundError:
                stored = self._read(item.message._replace(path=moved(str(item.message.path))))
            text = stored or b""
            if hash(text) == item.stamp or _digest(as_journalled(text)) == item.digest:
                return (
                    None if stored is None else as_received(cleaned(stored), item.message.account)
                )
        remedy = "Run on a copy that no mail program or server touches."
        raise InputError("this message changed during the run", remedy, item.message.place)
