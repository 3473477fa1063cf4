"""A message by its id: where it lay when it was listed, or wherever it has been moved since."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fourfold.errors import InputError
from fourfold.options.addresses import ImapFolder
from fourfold.products.cleaning import strip_subject_tags
from fourfold.sources.mail import folders, headers
from fourfold.sources.mail.contents import MessageLoader
from fourfold.sources.mail.message import Item, Message, SkippedMessages, extract_header, open_item
from fourfold.sources.mail.server import MailRoot
from fourfold.sources.mail.stores.catalog import holds_mail, read_store
from fourfold.sources.mail.stores.files import find_moved_message, is_maildir
from fourfold.sources.mail.stores.imap import ImapReader

_MAILDIR = ("cur", "new")
_Index = dict[str, list[tuple[str, Message]]]  # by id, each with its subject


class MessageQuery(NamedTuple):
    id: str
    place: str
    subject: str

    def fits(self, subject: str) -> bool:
        """Spam often has the id of another message."""
        ours, theirs = (
            re.sub(r"\W", "", strip_subject_tags(each)) for each in (self.subject, subject)
        )
        return not ours or ours == theirs

    @property
    def on_server(self) -> tuple[ImapFolder, int] | None:
        """Its folder and UID, if it was read over IMAP."""
        address, _, uid = self.place.rpartition(";UID=")
        with suppress(InputError):
            if not uid.isdecimal():
                return None
            return ImapFolder.parse(address), int(uid)
        return None


def _is_mailbox(path: Path) -> bool:
    if not path.is_dir():
        return holds_mail(path, or_index=False)
    first = next((each for each in path.iterdir() if each.is_file() and each.name[0] != "."), None)
    return is_maildir(path) or bool(first and holds_mail(first, or_index=False))


def _account_of(folder: Path) -> Path:
    above = [folder, *folder.parents][:8]
    is_within = (
        folder.name[0] == "." or folders.classify_folder([folder.name]) or folder.name == "INBOX"
    )
    return next(filter(is_maildir, above[:0:-1]), folder.parent if is_within else folder)


class MessageFinder:
    """It keeps only the places of the messages that will be sought."""

    def __init__(self, ids: Iterable[str], bases: Sequence[Path], roots: Sequence[Path]) -> None:
        """Places may be relative to any of the `bases`. The `roots` are those of mail servers."""
        self._ids, self._bases, self._roots = set(ids), bases, roots
        self._fields, self._contents = headers.FieldReader(()), MessageLoader()
        self._imap, self._allowed = ImapReader(None), set[ImapFolder]()
        self._mailbox = cache(lambda path: self._index(read_store(path, None, SkippedMessages())))
        self._server = cache(lambda root: self._index(item for item, _ in MailRoot().items([root])))

    def allow(self, account: ImapFolder) -> None:
        """No server is asked for anything until the user has allowed it."""
        self._imap.check(account)
        self._allowed.add(account)

    def _index(self, items: Iterable[Item]) -> _Index:
        found: _Index = {}
        with suppress(OSError, InputError):
            for message in (each for item in items for each in open_item(item, SkippedMessages())):
                about = headers.read_message_info(message, self._fields(message.head or b""))
                key = about.id if about.id != message.place else ""
                if key in self._ids or not key:
                    kept = about.subject or "", message._replace(head=None)
                    found.setdefault(key, []).append(kept)
        return found

    def _around(self, place: Path, is_in_mbox: bool) -> Iterator[_Index]:
        """The nearest first."""
        yield self._mailbox(place if is_in_mbox else Path(find_moved_message(str(place))))
        if not is_in_mbox and place.parent.name in _MAILDIR:
            yield self._server(_account_of(place.parent.parent))
            return
        home = place if is_in_mbox else place.parent
        yield self._mailbox(home)
        for neighbour in sorted(home.parent.glob("*")):
            with suppress(OSError):
                if _is_mailbox(neighbour):
                    yield self._mailbox(neighbour)

    def _candidates(self, sought: MessageQuery) -> Iterator[Message]:
        mailbox, mark, number = sought.place.rpartition("#")
        is_in_mbox = bool(mark and number.isdecimal())
        has_id = sought.id != sought.place
        paths = [base / (mailbox if is_in_mbox else sought.place) for base in self._bases]
        is_elsewhere = sought.on_server or re.fullmatch(r"|.*:\d+", sought.place)  # as in a log
        known = [] if is_elsewhere else paths
        near = (index for path in known for index in self._around(path, is_in_mbox))
        for index in chain(near, map(self._server, self._roots)):
            for subject, message in index.get(sought.id if has_id else "", ()):
                if sought.fits(subject) and (has_id or _name(message.place) == _name(sought.place)):
                    yield message

    def _is_still(self, content: bytes, sought: MessageQuery) -> bool:
        fields = self._fields(extract_header(content, 0, len(content)) or b"")
        about = headers.read_message_info(Message(sought.place, None, None), fields)
        return about.id == sought.id and sought.fits(about.subject or "")

    def content(self, sought: MessageQuery) -> bytes | None:
        there = sought.on_server
        if there and there[0]._replace(folder="") in self._allowed:
            identity = sought.id if sought.id != sought.place else None
            with suppress(InputError), closing(self._imap.find(*there, identity)) as found:
                return next((each for each in found if each and self._is_still(each, sought)), None)
        for _ in range(2):  # mail can also move while it is being sought
            message = next(self._candidates(sought), None)
            if not message:
                return None
            with suppress(OSError, InputError):
                content = self._contents.read(message)
                if content is None or self._is_still(content, sought):
                    return content
            self._mailbox.cache_clear()
            self._server.cache_clear()
        return None


def _name(place: str) -> str:
    """What stays of a file's name when a Maildir's message is read or moved."""
    return Path(place).name.partition(":")[0]
