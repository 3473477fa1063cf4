"""Finding a message by its id, at its recorded location or wherever it has since been moved."""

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
from fourfold.sources.mail.server import MailServer, Root
from fourfold.sources.mail.stores.catalog import holds_mail, read_store
from fourfold.sources.mail.stores.files import (
    MAILDIR_PARTS,
    find_moved_message,
    is_maildir,
    read_message,
)
from fourfold.sources.mail.stores.imap import ImapReader

_Index = dict[str, list[tuple[str, Message]]]  # by id, each with its subject


class MessageQuery(NamedTuple):
    """The id, recorded location and subject of a message to find."""

    id: str
    place: str
    subject: str

    def matches(self, subject: str) -> bool:
        """Return whether the subjects match. The id is not enough, since spam often reuses one."""
        ours, theirs = (
            re.sub(r"\W", "", strip_subject_tags(text)) for text in (self.subject, subject)
        )
        return not ours or ours == theirs

    @property
    def on_server(self) -> tuple[ImapFolder, int] | None:
        """The IMAP folder and UID, or None if the message was not read over IMAP."""
        address, _, uid = self.place.rpartition(";UID=")
        with suppress(InputError):
            if uid.isdecimal():
                return ImapFolder.parse(address), int(uid)
        return None


def _is_mailbox(path: Path) -> bool:
    if not path.is_dir():
        return holds_mail(path, or_index=False)
    first_file = next(
        (entry for entry in path.iterdir() if entry.is_file() and entry.name[0] != "."), None
    )
    return is_maildir(path) or bool(first_file and holds_mail(first_file, or_index=False))


def _account_of(folder: Path) -> Path:
    """Return the top directory of the account that a Maildir folder belongs to."""
    above = [folder, *folder.parents][:8]
    is_within = (
        folder.name[0] == "." or folders.classify_folder([folder.name]) or folder.name == "INBOX"
    )
    return next(filter(is_maildir, above[:0:-1]), folder.parent if is_within else folder)


class MessageFinder:
    """Looks messages up on disk or over IMAP. To save memory, it indexes only expected ids."""

    def __init__(self, bases: Sequence[Path], roots: Sequence[Root]) -> None:
        """Resolve relative locations against `bases`, and fall back on the mail `roots`."""
        self._ids, self._bases = set[str](), bases
        self._roots = [root for root in roots if isinstance(root, Path)]
        self._accounts = [root for root in roots if isinstance(root, ImapFolder)]
        self._fields, self._contents = headers.FieldReader(()), MessageLoader()
        self._imap, self._allowed = ImapReader(None), set[ImapFolder]()
        self._mailbox = cache(
            lambda path: self._build_index(read_store(path, None, SkippedMessages()))
        )
        self._server = cache(
            lambda root: self._build_index(
                item for item, _ in MailServer([root]).items(SkippedMessages())
            )
        )

    @property
    def named_accounts(self) -> list[ImapFolder]:
        """The IMAP accounts among the roots."""
        return self._accounts

    def expect(self, ids: Iterable[str]) -> None:
        """Say which messages will be sought, so that one reading of a mailbox finds them all."""
        if new := set(ids) - self._ids:
            self._ids |= new
            self._forget_indexes()

    def _forget_indexes(self) -> None:
        self._mailbox.cache_clear()
        self._server.cache_clear()

    def allow(self, account: ImapFolder) -> None:
        """Log in to an IMAP account and permit searching it. No other account is contacted."""
        self._imap.check(account)
        self._allowed.add(account)

    def _build_index(self, items: Iterable[Item]) -> _Index:
        index: _Index = {}
        with suppress(OSError, InputError):
            for message in (
                opened for item in items for opened in open_item(item, SkippedMessages())
            ):
                info = headers.read_message_info(message, self._fields(message.head or b""))
                key = info.id if info.id != message.place else ""
                if key in self._ids or not key:
                    entry = info.subject or "", message._replace(head=None)
                    index.setdefault(key, []).append(entry)
        return index

    def _nearby_mailboxes(self, place: Path, is_in_mbox: bool) -> Iterator[_Index]:
        """Yield an index of each mailbox that the message may be in, nearest first."""
        yield self._mailbox(place if is_in_mbox else Path(find_moved_message(str(place))))
        if not is_in_mbox and place.parent.name in MAILDIR_PARTS:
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
        local_paths = [] if is_elsewhere else paths
        nearby_indexes = (
            index for path in local_paths for index in self._nearby_mailboxes(path, is_in_mbox)
        )
        for index in chain(nearby_indexes, map(self._server, self._roots)):
            for subject, message in index.get(sought.id if has_id else "", ()):
                if sought.matches(subject) and (
                    has_id or _maildir_base_name(message.place) == _maildir_base_name(sought.place)
                ):
                    yield message

    def _matches(self, content: bytes, sought: MessageQuery) -> bool:
        """Return whether the content has the id and the subject that are sought."""
        fields = self._fields(extract_header(content, 0, len(content)) or b"")
        info = headers.read_message_info(Message(sought.place, None, None), fields)
        return info.id == sought.id and sought.matches(info.subject or "")

    def _imap_locations(self, sought: MessageQuery) -> list[tuple[ImapFolder, int]]:
        """Return the allowed accounts to search, each with the UID to try in its folder."""
        recorded = sought.on_server
        locations = [recorded] if recorded else [(account, 0) for account in self._accounts]
        return [(url, uid) for url, uid in locations if url._replace(folder="") in self._allowed]

    def content(self, sought: MessageQuery) -> bytes | None:
        """Return the raw message, or None if it cannot be found or is too large."""
        identity = sought.id if sought.id != sought.place else None
        for location in self._imap_locations(sought):
            with suppress(InputError), closing(self._imap.find(*location, identity)) as copies:
                if copy := next((c for c in copies if c and self._matches(c, sought)), None):
                    return copy
        # Try twice, because a message can move during the search.
        for _ in range(2):
            message = next(self._candidates(sought), None)
            if not message:
                return None
            with suppress(OSError, InputError):
                content = self._contents.read(message)
                if content is None or self._matches(content, sought):
                    return content
            self._forget_indexes()
        return None


def _maildir_base_name(place: str) -> str:
    """Return the part of a Maildir file name that survives a move or a change of flags."""
    return Path(place).name.partition(":")[0]


def read_subject(place: str) -> str | None:
    """Return the subject of the message in a local file, or None if it is not there."""
    for message in read_message(find_moved_message(place), None, SkippedMessages()):
        fields = headers.FieldReader(())(message.head or b"")
        return headers.read_message_info(message, fields).subject
    return None
