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
from fourfold.filters.fingerprint import normalize_for_journal
from fourfold.products.cleaning import strip_filter_marks
from fourfold.sources.about import MessageInfo
from fourfold.sources.dates import parse_date
from fourfold.sources.disk.paths import ScratchFile
from fourfold.sources.mail import headers
from fourfold.sources.mail.contents import MessageLoader
from fourfold.sources.mail.envelope import Envelope, recover_envelope
from fourfold.sources.mail.message import Message, SkippedMessages
from fourfold.sources.mail.server import MailRoot
from fourfold.sources.mail.stores.files import find_moved_message
from fourfold.sources.mail.walking import Mailbox, format_mailbox_names, iter_messages
from fourfold.sources.period import Period


@dataclass(frozen=True, slots=True)
class CorpusMessage:
    about: MessageInfo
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
    if moment and moment.day.year >= 1970:
        return moment.seconds
    return None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Corpus:
    def __init__(self, mailboxes: Sequence[Mailbox], roots: Sequence[Path], period: Period) -> None:
        """Of the mailboxes or, if there are none, of the accounts under a server's roots."""
        self._download, self._read = ScratchFile(), MessageLoader().read
        self.items: list[CorpusMessage] = []
        read_fields, skipped, outside = headers.FieldReader(()), SkippedMessages(), Counter[bool]()
        server, place = MailRoot(), format_mailbox_names(mailboxes) or ", ".join(map(str, roots))
        named = iter_messages(mailboxes, skipped, period, self._download.path)
        for message in named if mailboxes else server.messages(roots, skipped):
            fields = read_fields(message.head or b"")
            if not period.holds((about := headers.read_message_info(message, fields)).date):
                outside[bool(about.date)] += 1
                continue
            arrived = headers.first_value(fields, "received").rpartition(";")[2] or message.arrived
            stored = self._read(message) or b""
            content = normalize_for_journal(stored)
            body = re.split(rb"\n\r?\n", content, maxsplit=1)[-1]
            dates = " ".join(arrived.split())[-200:], headers.first_value(fields, "date")[-200:]
            digests = _digest(content), _digest(body.strip()), hash(stored)
            self.items.append(CorpusMessage(about, message._replace(head=None), dates, *digests))
        outside[True] += skipped.too_early
        dated = period.notes(len(self.items), outside[True], outside[False], place)
        self.notes: list[Note] = [*server.notes(skipped), *skipped.notes(), *dated]

    def content(self, item: CorpusMessage) -> tuple[bytes, Envelope] | None:
        """The message as every filter gets it, and its envelope. None where it is too large."""
        with suppress(FileNotFoundError):
            try:
                stored = self._read(item.message)
            except FileNotFoundError:
                stored = self._read(
                    item.message._replace(path=find_moved_message(str(item.message.path)))
                )
            text = stored or b""
            if hash(text) == item.stamp or _digest(normalize_for_journal(text)) == item.digest:
                if stored is None:
                    return None
                return recover_envelope(strip_filter_marks(stored), item.message.account)
        remedy = "Run on a copy that no mail program or server touches."
        raise InputError("this message changed during the run", remedy, item.message.place)
