"""A folder on an IMAP server. It is examined and never selected, so nothing on it changes."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import date, timedelta
from email.utils import format_datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from fourfold.errors import InputError, format_list, quote, suggest
from fourfold.options.addresses import ImapFolder
from fourfold.sources.mail import folders
from fourfold.sources.mail.message import Message, SkippedMessages, extract_header
from fourfold.sources.mail.stores.imap_session import Logins

_HEADERS_AT_ONCE, _BYTES_AT_ONCE, _UIDS_AT_ONCE = 500, 1 << 24, 80_000
_COPIES_SOUGHT, _BYTES_SHOWN = 20, 1 << 21
_PAUSES = (1, 4)  # seconds before each further try to connect again
_MOST_FAILURES, _OF_A_TIMEOUT = 90, 30  # with no success between them, when the server is at fault
_Answer = TypeVar("_Answer")


class _OpenFolder(ExitStack):
    """A folder that outlasts a dropped connection, and messages that the server cannot send."""

    def __init__(self, session: Callable[[], AbstractContextManager[Any]], url: ImapFolder) -> None:
        super().__init__()
        self._session, self._url, self._failures = session, url, 0

    def open(self, truth: str | None) -> None:
        self._client = self.enter_context(self._session())
        self.name = _find_folder(self._client, self._url, truth)
        self.state = self._client.select_folder(self.name, readonly=True)

    def _connect_again(self) -> None:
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

    def _tried(self, command: Callable[[Any], _Answer]) -> _Answer | None:
        try:
            answer = command(self._client)
        except (OSError, IMAPClientError) as error:
            self._failures += _OF_A_TIMEOUT if isinstance(error, TimeoutError) else 1
            if self._failures >= _MOST_FAILURES:
                raise
            if isinstance(error, OSError | IMAPClientAbortError):
                with suppress(OSError):
                    self._client.shutdown()  # or its logout would wait for an answer
                self._connect_again()
            return None
        self._failures = 0
        return answer

    def search(self, criteria: Sequence[Any]) -> list[int]:
        found = self._tried(lambda client: client.search(criteria))
        return list(self._client.search(criteria) if found is None else found)

    def fetch(self, uids: Sequence[int], items: Sequence[str]) -> dict[int, Any]:
        """Return each message's reply, which is None if the server twice failed to send it."""
        for _ in range(1 if len(uids) > 1 else 2):
            replies = self._tried(lambda client: client.fetch(uids, items))
            if replies is not None:
                return {uid: replies[uid] for uid in uids if uid in replies}
        half = len(uids) // 2
        if not half:
            return dict.fromkeys(uids)
        return self.fetch(uids[:half], items) | self.fetch(uids[half:], items)


class ImapReader:
    """One reading of any number of folders. With a `download` file, whole messages go there."""

    def __init__(self, since: date | None, download: Path | None = None) -> None:
        self._since, self._download = since, download
        self._session = Logins().session

    def check(self, url: ImapFolder) -> None:
        """Log in once, so that any prompt or refusal comes now."""
        with self._session(url):
            pass

    def read(
        self, url: ImapFolder, truth: str | None, skipped: SkippedMessages
    ) -> Iterator[Message]:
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
                        yield self._message(place, truth, reply, content)._replace(account=url.user)

    def find(self, url: ImapFolder, uid: int, identity: str | None) -> Generator[bytes, None, None]:
        """The starts of the message of that UID, and then of any with that id, in any folder."""
        with self._session(url) as client:
            for name in sorted(_levels(client)[0], key=lambda name: name != url.folder):
                client.select_folder(name, readonly=True)
                uids = [uid] if name == url.folder else []
                if identity and identity.isascii() and identity.isprintable():
                    uids += client.search(["HEADER", "Message-ID", identity])[:_COPIES_SOUGHT]
                for each in uids:
                    reply = client.fetch([each], [f"BODY.PEEK[]<0.{_BYTES_SHOWN}>"]).get(each, {})
                    yield (reply.get(b"BODY[]<0>") or b"").replace(b"\r\n", b"\n")

    def _search(self, folder: _OpenFolder, skipped: SkippedMessages) -> list[int]:
        state = folder.state
        # A server's own date is never before the arrival, but it is later if the mail was
        # copied there. So only the start is left to the server, with a day for time zones.
        period = ["SINCE", self._since - timedelta(1)] if self._since else []
        ranges: list[list[str]] = [[]]
        if state[b"EXISTS"] > _UIDS_AT_ONCE and b"UIDNEXT" in state:  # or the reply is too long
            starts = range(1, state[b"UIDNEXT"], _UIDS_AT_ONCE)
            ranges = [["UID", f"{start}:{start + _UIDS_AT_ONCE - 1}"] for start in starts]
        uids, deleted = [], 0
        for among in ranges:
            uids += folder.search([*among, "UNDELETED", *period])
            deleted += len(folder.search([*among, "DELETED", *period]))
        skipped.deleted += deleted
        skipped.too_early += max(state[b"EXISTS"] - len(uids) - deleted, 0) if period else 0
        return sorted(uids)

    def _batches(self, folder: _OpenFolder, uids: Sequence[int]) -> Iterator[Sequence[int]]:
        for at in range(0, len(uids), _HEADERS_AT_ONCE):
            wanted = uids[at : at + _HEADERS_AT_ONCE]
            yield from _by_size(folder, wanted) if self._download else [wanted]

    def _message(self, place: str, truth: str | None, reply: Any, content: bytes) -> Message:
        stored = reply.get(b"INTERNALDATE")
        message = Message(place, truth, extract_header(content, 0, len(content)))
        message = message._replace(arrived=format_datetime(stored) if stored else "")
        if self._download is None:
            return message
        with self._download.open("ab") as file:
            start = file.tell()
            file.write(content.replace(b"\r\n", b"\n"))  # as the server keeps it
            return message._replace(path=str(self._download), start=start, end=file.tell())


def _by_size(folder: _OpenFolder, uids: Sequence[int]) -> list[Sequence[int]]:
    batches: dict[int, list[int]] = {}
    replies, total = folder.fetch(uids, ["RFC822.SIZE"]), 0
    for uid in uids:
        total += (replies.get(uid) or {}).get(b"RFC822.SIZE", 0)
        batches.setdefault(total // _BYTES_AT_ONCE, []).append(uid)
    return list(batches.values())


def _levels(client: Any) -> tuple[dict[str, list[str]], list[str]]:
    """The levels of each folder's name, and the folders that are marked as junk."""
    levels: dict[str, list[str]] = {}
    junk = []
    for flags, separator, name in client.list_folders():
        marks = {flag.lower() for flag in flags}
        if not marks & {b"\\noselect", b"\\nonexistent"}:
            levels[name] = name.split(separator.decode()) if separator else [name]
            if b"\\junk" in marks:
                junk.append(name)
    return levels, junk


def _find_folder(client: Any, url: ImapFolder, truth: str | None) -> str:
    """Without a name it is the inbox or, for spam, the junk folder."""
    levels, junk = _levels(client)
    if not url.folder and truth != "spam":
        return "INBOX"
    if url.folder in levels:
        return url.folder
    if url.folder:
        found = [n for n in levels if "/".join(levels[n]).casefold() == url.folder.casefold()]
    else:
        found = junk or [n for n in levels if folders.classify_folder(levels[n]) == folders.JUNK]
    if len(found) == 1:
        return found[0]
    if url.folder:
        cause = f"there is no folder {quote(url.folder)}"
    else:
        cause = "name the junk folder"
    remedy = f"{suggest(url.folder, levels)}The folders are {format_list(levels, 60)}."
    raise InputError(cause, remedy, str(url))
