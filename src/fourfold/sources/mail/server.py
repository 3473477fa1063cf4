"""Every account under a server's mail root, with where its users filed each message."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
from imapclient import imap_utf7

from fourfold.errors import InputError, Note, format_list
from fourfold.sources.collected import CollectedTable, cluster_copies
from fourfold.sources.mail import folders
from fourfold.sources.mail.message import Message, SkippedMessages, open_item
from fourfold.sources.mail.reading import HeaderScanPass
from fourfold.sources.mail.stamping import HeaderJob, Homed
from fourfold.sources.mail.stores.catalog import dbox_error, is_dbox
from fourfold.sources.mail.stores.files import is_maildir, list_folder, list_maildir
from fourfold.sources.mail.walking import encrypted_mail_error
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.table import LazyTable

_DEEPEST = 6
_HOMES = ("Maildir", "maildir", ".maildir", "mail")  # an account's mail, within its home
_ERASED = "_garbage"  # where mailcow keeps the accounts that were


def _has_mail(path: Path) -> bool:
    """A folder called new may also be someone's account, or lie in their home."""
    if (path / "cur").is_dir():
        return True
    others = (
        name for name in list_folder(path)[1] if name not in ("new", "tmp") and name[0] != "."
    )
    return is_maildir(path) and not any(others) and not list_folder(path / "new")[1]


class MailRoot:
    def __init__(self) -> None:
        self.accounts: list[str] = []
        self.unread: list[str] = []
        self.dbox: list[str] = []
        self.left_out: Counter[str] = Counter()
        self._seen: set[Path] = set()

    def _subfolders(self, path: Path) -> list[Path]:
        """Real ones first: a link is mostly another name for one of them."""
        parts = ("cur", "new", "tmp") if _has_mail(path) else ()
        found = (path / name for name in list_folder(path)[1] if name not in (*parts, _ERASED))
        return sorted(found, key=Path.is_symlink)

    def _is_new(self, path: Path) -> bool:
        real = path.resolve()
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _is_account(self, path: Path, within: Sequence[Path]) -> bool:
        own = (
            f for f in within if f.name == "INBOX" or (f.name[0] == "." and f.name not in _HOMES)
        )
        return _has_mail(path) or any(map(_has_mail, own))

    def _accounts(self, path: Path, depth: int = 0) -> Iterator[Path]:
        try:
            if depth > _DEEPEST or not self._is_new(path):
                return
            within = self._subfolders(path)
            if self._is_account(path, within):
                yield path
                # cPanel keeps its domains inside the owner's own account.
                within = [f for f in within if "." in f.name[1:] and f.name[0] != "."]
                within = [f for f in within if not _has_mail(f)]
            elif is_dbox(path):
                self.dbox.append(str(path))
                return
        except OSError:
            self.unread.append(str(path))
            return
        for folder in within:
            yield from self._accounts(folder, depth + 1)

    def _folders(self, path: Path, levels: tuple[str, ...]) -> Iterator[tuple[Path, Sequence[str]]]:
        """Dotted siblings, or folders within folders."""
        try:
            is_folder, within = _has_mail(path), self._subfolders(path)
        except OSError:
            self.unread.append(str(path))
            return
        if is_folder:
            yield path, levels or ["INBOX"]
        if len(levels) < 4 * _DEEPEST:
            for folder in within:
                if not folder.is_symlink() and self._is_new(folder):
                    if folder.name[0] == ".":
                        names = folder.name[1:].split(".")
                    else:
                        names = [folder.name]
                    yield from self._folders(folder, (*levels, *map(_decoded, names)))

    def items(self, roots: Sequence[Path]) -> Iterator[Homed]:
        for root in (root for root in roots if not root.is_dir()):
            remedy = "Name the one that holds the accounts."
            raise InputError("this is no folder", remedy, str(root))
        found = [(each, _name_of(each, root)) for root in roots for each in self._accounts(root)]
        for account, name in found:
            self.accounts.append(name)
            for folder, levels in self._folders(account, ()):
                shown, kind = "/".join(levels), folders.classify_folder(levels)
                if kind not in (None, folders.JUNK):
                    self.left_out[shown] += 1
                    continue
                try:
                    items = list_maildir(str(folder), "spam" if kind else "ham")
                except OSError:
                    self.unread.append(str(folder))
                else:
                    yield from ((item, (name, shown)) for item in items)

    def refuse_if_unread(self, messages: int, skipped: SkippedMessages, place: str) -> None:
        if len(skipped.encrypted) > messages:
            raise encrypted_mail_error(skipped)
        if messages:
            return
        if self.dbox:
            raise dbox_error(self.dbox[0])
        remedy = "Name the folder that holds the accounts, such as /var/vmail. An account has cur/."
        if self.accounts:
            cause = "there is no mail here"
        else:
            cause = "there is no account here"
        raise InputError(cause, " ".join([remedy, *(n.text for n in self.notes(skipped))]), place)

    def messages(self, roots: Sequence[Path], skipped: SkippedMessages) -> Iterator[Message]:
        """With no truths, for where mail lies is none."""
        count = 0
        with show_progress("Reading mail") as advance:
            for item, (account, _) in self.items(roots):
                for message in open_item(item, skipped):
                    count += 1
                    advance()
                    yield message._replace(truth=None, account=account)
        self.refuse_if_unread(count, skipped, ", ".join(map(str, roots)))

    def notes(self, skipped: SkippedMessages) -> Iterator[Note]:
        if self.left_out:
            names = format_list([name for name, _ in self.left_out.most_common()], 8)
            text = (
                f"Folders of sent mail, drafts and trash were left out: {self.left_out.total():,}"
            )
            yield Note("folders-left-out", f"{text} ({names}).")
        encrypted = list(dict.fromkeys(str(Path(file).parent.parent) for file in skipped.encrypted))
        reasons = {
            "that cannot be read, for want of permission or otherwise": self.unread,
            "in Dovecot's dbox format, which can be read only over IMAP": self.dbox,
            "with encrypted mail, which can be read only over IMAP": encrypted,
        }
        for reason, paths in reasons.items():
            if paths:
                names = ", ".join(paths[:5]) + (" and others" if len(paths) > 5 else "")
                text = f"Folders {reason}: {len(paths):,} ({names})."
                yield Note("unread-folders", text, level="warning")


def _decoded(name: str) -> str:
    with suppress(ValueError):
        return str(imap_utf7.decode(name.encode("ascii")))
    return name


def _name_of(account: Path, root: Path) -> str:
    full = account.absolute().parts
    within = len(account.relative_to(root).parts)
    while len(full) > 1 and full[-1] in _HOMES and not (full[-1] == "mail" and "." in full[-2]):
        full, within = full[:-1], within - 1
    *above, user = full[-max(within, 1) :]
    if "@" in user:
        return user
    domain = next((name for name in reversed(full[:-1][-max(len(above), 1) :]) if "." in name), "")
    return f"{user}@{domain}" if domain else "/".join([*above, user])


def read_server(roots: Sequence[Path], job: HeaderJob) -> tuple[LazyTable, list[Note], int]:
    """The table, its notes and the number of accounts. No row has a truth, but each is `filed`."""
    server, reading = MailRoot(), HeaderScanPass(job, ("account", "folder"))
    place, found = ", ".join(map(str, roots)), reading.found
    reading.take(server.items(roots))
    server.refuse_if_unread(found.sides.total() + found.outside.total(), found.skipped, place)
    rows, of_mail = reading.results(place)
    rows = cluster_copies(rows)[0].with_columns(
        truth=pl.lit(None, pl.String),
        filed=pl.col("truth").replace({"spam": "junk", "ham": "inbox"}),
    )
    table = CollectedTable.of(place, rows, roots, found.survey)
    return table, [*server.notes(found.skipped), *of_mail], len(server.accounts)
