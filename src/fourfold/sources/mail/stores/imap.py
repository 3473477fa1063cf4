"""Reading IMAP folders. They are opened with EXAMINE, not SELECT, so nothing on them changes."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import date, timedelta
from email.utils import format_datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from fourfold.errors import InputError, format_list, quote, suggest
from fourfold.options.addresses import ImapFolder
from fourfold.sources.mail import folders
from fourfold.sources.mail.message import Message, SkippedMessages, extract_header
from fourfold.sources.mail.stores.imap_session import Logins

_HEADERS_AT_ONCE, _BYTES_AT_ONCE, _UIDS_AT_ONCE = 500, 1 << 24, 80_000
_COPIES_SOUGHT, _BYTES_SHOWN = 20, 1 << 21
_PAUSES = (1, 4)  # seconds before each further try to connect again
# Reading stops after this many consecutive failures. A timeout counts as several.
_MOST_FAILURES, _FAILURES_PER_TIMEOUT = 90, 30
# The attributes of RFC 6154. The last three mark Gmail's views of mail that lies elsewhere.
_SPECIAL_USE = {
    b"\\junk": folders.JUNK,
    b"\\trash": folders.TRASH,
    b"\\sent": folders.SENT,
    b"\\drafts": folders.DRAFTS,
    **dict.fromkeys((b"\\all", b"\\flagged", b"\\important"), "view"),
}
_Answer = TypeVar("_Answer")


class _OpenFolder(ExitStack):
    """An open folder that survives dropped connections and messages that cannot be fetched."""

    def __init__(self, session: Callable[[], AbstractContextManager[Any]], url: ImapFolder) -> None:
        super().__init__()
        self._session, self._url, self._failures = session, url, 0

    def open(self, truth: str | None) -> None:
        self._client = self.enter_context(self._session())
        self.name = _find_folder(self._client, self._url, truth)
        self.state = self._client.select_folder(self.name, readonly=True)

    def _reconnect(self) -> None:
        self.close()
        for pause in (*_PAUSES, None):
            try:
                self._client = self.enter_context(self._session())
                break
            except InputError as error:
                if pause is None:
                    cause = (
                        f"the connection was lost before all the mail was read, and {error.cause}"
                    )
                    raise InputError(cause, "Try again.", str(self._url)) from None
                time.sleep(pause)
        state = self._client.select_folder(self.name, readonly=True)
        if state.get(b"UIDVALIDITY") != self.state.get(b"UIDVALIDITY"):
            cause = "the server renumbered this folder during the reading"
            raise InputError(cause, "Try again.", str(self._url))

    def _try_command(self, command: Callable[[Any], _Answer]) -> _Answer | None:
        """Run a command, or return None if it fails, reconnecting if the connection broke."""
        try:
            answer = command(self._client)
        except (OSError, IMAPClientError) as error:
            self._failures += _FAILURES_PER_TIMEOUT if isinstance(error, TimeoutError) else 1
            if self._failures >= _MOST_FAILURES:
                raise
            if isinstance(error, OSError | IMAPClientAbortError):
                with suppress(OSError):
                    # Close the socket first, or LOGOUT would wait for an answer.
                    self._client.shutdown()
                self._reconnect()
            return None
        self._failures = 0
        return answer

    def search(self, criteria: Sequence[Any]) -> list[int]:
        uids = self._try_command(lambda client: client.search(criteria))
        return list(self._client.search(criteria) if uids is None else uids)

    def fetch(self, uids: Sequence[int], items: Sequence[str]) -> dict[int, Any]:
        """Return each message's reply, which is None if the server twice failed to send it."""
        for _ in range(1 if len(uids) > 1 else 2):
            replies = self._try_command(lambda client: client.fetch(uids, items))
            if replies is not None:
                return {uid: replies[uid] for uid in uids if uid in replies}
        half = len(uids) // 2
        if not half:
            return dict.fromkeys(uids)
        return self.fetch(uids[:half], items) | self.fetch(uids[half:], items)


class ImapReader:
    """Reads IMAP folders: headers only, or whole messages into the `download` file if given."""

    def __init__(self, since: date | None, download: Path | None = None) -> None:
        self._since, self._download = since, download
        self._session = Logins().session

    def check(self, url: ImapFolder) -> None:
        """Log in once, so that any prompt or refusal comes now."""
        with self._session(url):
            pass

    def list_folders(self, account: ImapFolder) -> dict[str, "ListedFolder"]:
        with self._session(account) as client:
            return _list_folders(client)

    def read(
        self, url: ImapFolder, truth: str | None, skipped: SkippedMessages
    ) -> Iterator[Message]:
        """Yield the folder's messages in UID order, and count the rest in `skipped`."""
        with _OpenFolder(partial(self._session, url), url) as folder:
            folder.open(truth)
            uids, section = self._search(folder, skipped), "" if self._download else "HEADER"
            for batch in self._batches(folder, uids):
                replies = folder.fetch(batch, ["FLAGS", "INTERNALDATE", f"BODY.PEEK[{section}]"])
                for uid in batch:
                    place = f"{url._replace(folder=folder.name)};UID={uid}"
                    reply = replies.get(uid, {})
                    if reply is None:
                        skipped.unfetchable.append(place)
                    elif not (content := reply.get(f"BODY[{section}]".encode())):
                        skipped.vanished += 1
                    elif b"\\Deleted" in reply.get(b"FLAGS", ()):
                        skipped.deleted += 1
                    else:
                        yield self._build_message(place, truth, reply, content)._replace(
                            account=url.user
                        )

    def find(self, url: ImapFolder, uid: int, identity: str | None) -> Generator[bytes, None, None]:
        """Yield the start of the message with this UID, and of any with this Message-ID."""
        with self._session(url) as client:
            for name in sorted(_list_folders(client), key=lambda name: name != url.folder):
                client.select_folder(name, readonly=True)
                uids = [uid] if name == url.folder else []
                if identity and identity.isascii() and identity.isprintable():
                    uids += client.search(["HEADER", "Message-ID", identity])[:_COPIES_SOUGHT]
                for candidate in uids:
                    reply = client.fetch([candidate], [f"BODY.PEEK[]<0.{_BYTES_SHOWN}>"]).get(
                        candidate, {}
                    )
                    yield (reply.get(b"BODY[]<0>") or b"").replace(b"\r\n", b"\n")

    def _search(self, folder: _OpenFolder, skipped: SkippedMessages) -> list[int]:
        state = folder.state
        # A server's own date is never before the arrival, but it is later if the mail was
        # copied there. So only the start is left to the server, with a day for time zones.
        period = ["SINCE", self._since - timedelta(1)] if self._since else []
        ranges: list[list[str]] = [[]]
        # Search a large folder in UID ranges, or the reply would be too long.
        if state[b"EXISTS"] > _UIDS_AT_ONCE and b"UIDNEXT" in state:
            starts = range(1, state[b"UIDNEXT"], _UIDS_AT_ONCE)
            ranges = [["UID", f"{start}:{start + _UIDS_AT_ONCE - 1}"] for start in starts]
        uids, deleted = [], 0
        for uid_range in ranges:
            uids += folder.search([*uid_range, "UNDELETED", *period])
            deleted += len(folder.search([*uid_range, "DELETED", *period]))
        skipped.deleted += deleted
        skipped.too_early += max(state[b"EXISTS"] - len(uids) - deleted, 0) if period else 0
        return sorted(uids)

    def _batches(self, folder: _OpenFolder, uids: Sequence[int]) -> Iterator[Sequence[int]]:
        for start in range(0, len(uids), _HEADERS_AT_ONCE):
            batch = uids[start : start + _HEADERS_AT_ONCE]
            yield from _batch_by_size(folder, batch) if self._download else [batch]

    def _build_message(self, place: str, truth: str | None, reply: Any, content: bytes) -> Message:
        stored = reply.get(b"INTERNALDATE")
        message = Message(place, truth, extract_header(content, 0, len(content)))
        message = message._replace(arrived=format_datetime(stored) if stored else "")
        if self._download is None:
            return message
        with self._download.open("ab") as file:
            start = file.tell()
            # IMAP sends CRLF, but servers store mail with LF.
            file.write(content.replace(b"\r\n", b"\n"))
            return message._replace(path=str(self._download), start=start, end=file.tell())


def _batch_by_size(folder: _OpenFolder, uids: Sequence[int]) -> list[Sequence[int]]:
    """Split the UIDs into batches of about `_BYTES_AT_ONCE` bytes."""
    batches: dict[int, list[int]] = {}
    replies, total = folder.fetch(uids, ["RFC822.SIZE"]), 0
    for uid in uids:
        total += (replies.get(uid) or {}).get(b"RFC822.SIZE", 0)
        batches.setdefault(total // _BYTES_AT_ONCE, []).append(uid)
    return list(batches.values())


class ListedFolder(NamedTuple):
    levels: list[str]  # the parts of its name
    kind: str | None  # its special use, if the server states one


def _list_folders(client: Any) -> dict[str, ListedFolder]:
    """Return the folders that can be opened, by name."""
    listed = {}
    for flags, separator, name in client.list_folders():
        attributes = [flag.lower() for flag in flags]
        if not {b"\\noselect", b"\\nonexistent"}.intersection(attributes):
            kind = next(filter(None, map(_SPECIAL_USE.get, attributes)), None)
            listed[name] = ListedFolder(
                name.split(separator.decode()) if separator else [name], kind
            )
    return listed


def _find_folder(client: Any, url: ImapFolder, truth: str | None) -> str:
    """Resolve the URL's folder name. The default is the junk folder for spam, else INBOX."""
    listed = _list_folders(client)
    levels = {name: folder.levels for name, folder in listed.items()}
    junk = [name for name, folder in listed.items() if folder.kind == folders.JUNK]
    if not url.folder and truth != "spam":
        return "INBOX"
    if url.folder in levels:
        return url.folder
    if url.folder:
        matches = [n for n in levels if "/".join(levels[n]).casefold() == url.folder.casefold()]
    else:
        matches = junk or [n for n in levels if folders.classify_folder(levels[n]) == folders.JUNK]
    if len(matches) == 1:
        return matches[0]
    if url.folder:
        cause = f"there is no folder {quote(url.folder)}"
    else:
        cause = "name the junk folder"
    remedy = f"{suggest(url.folder, levels)}The folders are {format_list(levels, 60)}."
    raise InputError(cause, remedy, str(url))
