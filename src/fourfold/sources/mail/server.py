"""Reading every account under a server's mail root, and the folder each message is filed in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from imapclient import imap_utf7

from fourfold.errors import InputError, Note, format_list, format_option
from fourfold.options.addresses import ImapFolder, is_imap
from fourfold.options.parsers import PathName
from fourfold.sources.disk.paths import require_existing
from fourfold.sources.mail.folders import SENT, Filed, classify_folder
from fourfold.sources.mail.message import Message, SkippedMessages, open_item
from fourfold.sources.mail.stamping import FiledItem
from fourfold.sources.mail.stores.catalog import dbox_error, is_dbox
from fourfold.sources.mail.stores.files import is_maildir, list_folder, list_maildir
from fourfold.sources.mail.stores.imap import ImapReader
from fourfold.sources.mail.walking import encrypted_mail_error
from fourfold.sources.progress import show_progress

_MAX_DEPTH = 6
_MODULES = ("Maildir", "maildir", ".maildir", "mail")  # an account's mail, within its home
# mailcow moves deleted accounts into this folder.
_ERASED = "_garbage"


def _has_mail(path: Path) -> bool:
    """Return whether this is a Maildir. A lone new/ could also be an account or a user's folder."""
    if (path / "cur").is_dir():
        return True
    others = (
        name for name in list_folder(path)[1] if name not in ("new", "tmp") and name[0] != "."
    )
    return is_maildir(path) and not any(others) and not list_folder(path / "new")[1]


Root = Path | ImapFolder


def parse_root(given: PathName) -> Root:
    """Return a local folder of accounts, or one IMAP account."""
    if not is_imap(given):
        path = require_existing(given)
        if not path.is_dir():
            raise InputError(
                "this is no folder", "Name the one that holds the accounts.", str(path)
            )
        return path
    account = ImapFolder.parse(str(given))
    if account.folder:
        remedy = (
            f"Leave out the folder, or give it as {format_option('ham')} or "
            f"{format_option('spam')}."
        )
        raise InputError("an account is read with all its folders", remedy, str(account))
    return account


class MailServer:
    """Walks the accounts under local mail roots and over IMAP, and records what it left out."""

    def __init__(
        self, roots: Sequence[Root], since: date | None = None, download: Path | None = None
    ) -> None:
        """Over IMAP, skip mail before `since`, and fetch whole messages into `download`."""
        self.roots, self.name = list(dict.fromkeys(roots)), ", ".join(map(str, roots))
        self._imap = ImapReader(since, download)
        self.accounts: list[str] = []
        self.unread: list[str] = []
        self.dbox: list[str] = []
        self.left_out: Counter[str] = Counter()
        self._seen: set[Path] = set()

    @property
    def paths(self) -> list[Path]:
        return [root for root in self.roots if isinstance(root, Path)]

    def _subfolders(self, path: Path) -> list[Path]:
        """List the subfolders with symlinks last, since a link is usually an alias of another."""
        parts = ("cur", "new", "tmp") if _has_mail(path) else ()
        subfolders = (path / name for name in list_folder(path)[1] if name not in (*parts, _ERASED))
        return sorted(subfolders, key=Path.is_symlink)

    def _visit(self, path: Path) -> bool:
        """Record a visit to the path, and return whether it is the first."""
        real = path.resolve()
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _is_account(self, path: Path, subfolders: Sequence[Path]) -> bool:
        mail_folders = (
            f
            for f in subfolders
            if f.name == "INBOX" or (f.name[0] == "." and f.name not in _MODULES)
        )
        return _has_mail(path) or any(map(_has_mail, mail_folders))

    def _find_accounts(self, path: Path, depth: int = 0) -> Iterator[Path]:
        try:
            if depth > _MAX_DEPTH or not self._visit(path):
                return
            subfolders = self._subfolders(path)
            if self._is_account(path, subfolders):
                yield path
                # cPanel keeps its domains inside the owner's own account.
                subfolders = [f for f in subfolders if "." in f.name[1:] and f.name[0] != "."]
                subfolders = [f for f in subfolders if not _has_mail(f)]
            elif is_dbox(path):
                self.dbox.append(str(path))
                return
        except OSError:
            self.unread.append(str(path))
            return
        for folder in subfolders:
            yield from self._find_accounts(folder, depth + 1)

    def _walk_folders(
        self, path: Path, levels: tuple[str, ...]
    ) -> Iterator[tuple[Path, Sequence[str]]]:
        """Yield each folder's path and name parts, in Maildir++ (dotted) or nested layout."""
        try:
            is_folder, subfolders = _has_mail(path), self._subfolders(path)
        except OSError:
            self.unread.append(str(path))
            return
        if is_folder:
            yield path, levels or ["INBOX"]
        if len(levels) < 4 * _MAX_DEPTH:
            for folder in subfolders:
                if not folder.is_symlink() and self._visit(folder):
                    if folder.name[0] == ".":
                        names = folder.name[1:].split(".")
                    else:
                        names = [folder.name]
                    yield from self._walk_folders(
                        folder, (*levels, *map(_decode_folder_name, names))
                    )

    def _classify(self, account: str, levels: Sequence[str], kind: str | None) -> Filed | None:
        filed = Filed.from_levels(account, levels, kind)
        if not filed:
            self.left_out["/".join(levels)] += 1
        return filed

    def _list_local(self, root: Path) -> Iterator[FiledItem]:
        for account in list(self._find_accounts(root)):
            name = _account_name(account, root)
            self.accounts.append(name)
            for folder, levels in self._walk_folders(account, ()):
                filed = self._classify(name, levels, None)
                try:
                    items = list_maildir(str(folder), filed.side) if filed else []
                except OSError:
                    self.unread.append(str(folder))
                else:
                    yield from ((item, filed) for item in items)

    def _read_account(self, account: ImapFolder, skipped: SkippedMessages) -> Iterator[FiledItem]:
        self.accounts.append(account.user)
        for name, folder in self._imap.list_folders(account).items():
            if filed := self._classify(account.user, *folder):
                messages = self._imap.read(account._replace(folder=name), filed.side, skipped)
                yield from ((message, filed) for message in messages)

    def list_sent_files(self) -> Iterator[str]:
        """Yield the files in the local accounts' folders of sent mail."""
        for account in [found for root in self.paths for found in self._find_accounts(root)]:
            for folder, levels in self._walk_folders(account, ()):
                if classify_folder(levels) == SENT:
                    with suppress(OSError):
                        yield from (
                            item.path for item in list_maildir(str(folder), None) if item.path
                        )

    def items(self, skipped: SkippedMessages) -> Iterator[FiledItem]:
        """Yield each message with its account and folder, except sent mail and drafts."""
        for root in self.roots:
            if isinstance(root, Path):
                yield from self._list_local(root)
            else:
                yield from self._read_account(root, skipped)

    def refuse_if_unread(self, messages: int, skipped: SkippedMessages) -> None:
        """Raise InputError if no mail was read, or if most of it is encrypted."""
        if len(skipped.encrypted) > messages:
            raise encrypted_mail_error(skipped)
        if messages or skipped.too_early:
            return
        if self.dbox:
            raise dbox_error(self.dbox[0])
        remedy = "Name the folder that holds the accounts, such as /var/vmail. An account has cur/."
        if self.accounts:
            cause = "there is no mail here"
        else:
            cause = "there is no account here"
        remedy = " ".join([remedy, *(note.text for note in self.notes(skipped))])
        raise InputError(cause, remedy, self.name, "no-mail" if self.accounts else "bad-input")

    def messages(self, skipped: SkippedMessages) -> Iterator[Message]:
        """Yield every message unlabelled, because the folder it is in is not ground truth."""
        count = 0
        with show_progress("Reading mail") as advance:
            for item, filed in self.items(skipped):
                for message in open_item(item, skipped):
                    count += 1
                    advance()
                    yield message._replace(truth=None, account=filed.account if filed else "")
        self.refuse_if_unread(count, skipped)

    def notes(self, skipped: SkippedMessages) -> Iterator[Note]:
        if self.left_out:
            names = format_list([name for name, _ in self.left_out.most_common()], 8)
            text = f"Folders of sent mail and drafts were left out: {self.left_out.total():,}"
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


def _decode_folder_name(name: str) -> str:
    """Decode a folder name from IMAP's modified UTF-7, or return it unchanged."""
    with suppress(ValueError):
        return str(imap_utf7.decode(name.encode("ascii")))
    return name


def _account_name(account: Path, root: Path) -> str:
    """Derive an account's name from its path, as user@domain where possible."""
    parts = account.absolute().parts
    depth = len(account.relative_to(root).parts)
    while (
        len(parts) > 1 and parts[-1] in _MODULES and not (parts[-1] == "mail" and "." in parts[-2])
    ):
        parts, depth = parts[:-1], depth - 1
    *parents, user = parts[-max(depth, 1) :]
    if "@" in user:
        return user
    domain = next(
        (name for name in reversed(parts[:-1][-max(len(parents), 1) :]) if "." in name), ""
    )
    return f"{user}@{domain}" if domain else "/".join([*parents, user])
