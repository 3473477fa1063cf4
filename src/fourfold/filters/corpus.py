"""The messages of a run, indexed by location so that none is held in memory."""

import hashlib
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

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
from fourfold.sources.mail.server import MailServer, Root
from fourfold.sources.mail.stores.files import find_moved_message
from fourfold.sources.mail.walking import Mailbox, format_mailbox_names, iter_messages
from fourfold.sources.period import Period


@dataclass(frozen=True, slots=True)
class CorpusMessage:
    """A message's metadata and location, with digests to detect duplicates and changes."""

    about: MessageInfo
    message: Message
    dates: tuple[str, str]  # of arrival, and as the sender says
    digest: bytes
    body_digest: bytes
    stamp: int  # hash() of the stored bytes, which is quicker to check than the digest

    @property
    def time(self) -> tuple[float, float]:
        """A chronological sort key: arrival time, then Date. Undated mail sorts last."""
        arrived, sent = map(_parse_timestamp, self.dates)
        return arrived or sent or math.inf, sent or math.inf


def _parse_timestamp(text: str) -> float | None:
    moment = parse_date(text)
    if moment and moment.day.year >= 1970:
        return moment.seconds
    return None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Corpus:
    """The messages to send through the filters, which are loaded again on demand."""

    def __init__(self, mailboxes: Sequence[Mailbox], roots: Sequence[Root], period: Period) -> None:
        """Index the mailboxes or, if there are none, the accounts under the mail `roots`."""
        self._download, self._read = ScratchFile(), MessageLoader().read
        self.items: list[CorpusMessage] = []
        read_fields, skipped = headers.FieldReader(()), SkippedMessages()
        outside, undated = 0, 0
        server = MailServer(roots, period.first_day, self._download.path)
        place = format_mailbox_names(mailboxes) or server.name
        if mailboxes:
            messages = iter_messages(mailboxes, skipped, period, self._download.path)
        else:
            messages = server.messages(skipped)
        for message in messages:
            fields = read_fields(message.head or b"")
            info = headers.read_message_info(message, fields)
            if not period.holds(info.date):
                if info.date:
                    outside += 1
                else:
                    undated += 1
                continue
            arrived = headers.first_value(fields, "received").rpartition(";")[2] or message.arrived
            stored = self._read(message) or b""
            content = normalize_for_journal(stored)
            body = re.split(rb"\n\r?\n", content, maxsplit=1)[-1]
            dates = " ".join(arrived.split())[-200:], headers.first_value(fields, "date")[-200:]
            digests = _digest(content), _digest(body.strip()), hash(stored)
            self.items.append(CorpusMessage(info, message._replace(head=None), dates, *digests))
        outside += skipped.too_early
        period_notes = period.notes(len(self.items), outside, undated, place)
        self.notes: list[Note] = [*server.notes(skipped), *skipped.notes(), *period_notes]

    def content(self, item: CorpusMessage) -> tuple[bytes, Envelope] | None:
        """Return the message without filter marks and its envelope, or None if it is too large.

        Raises InputError if the message has changed or vanished since it was indexed.
        """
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
