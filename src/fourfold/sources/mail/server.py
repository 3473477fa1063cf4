"""Reading every account under a server's mail root, and the folder each message is filed in."""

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
from fourfold.sources.mail.stamping import HeaderJob, ItemWithCells
from fourfold.sources.mail.stores.catalog import dbox_error, is_dbox
from fourfold.sources.mail.stores.files import is_maildir, list_folder, list_maildir
from fourfold.sources.mail.walking import encrypted_mail_error
from fourfold.sources.progress import show_progress
from fourfold.sources.tables.table import LazyTable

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


class MailRoot:
    """Walks the Maildir accounts under a mail root, and records what it could not read."""

    def __init__(self) -> None:
        self.accounts: list[str] = []
        self.unread: list[str] = []
        self.dbox: list[str] = []
        self.left_out: Counter[str] = Counter()
        self._seen: set[Path] = set()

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

    def items(self, roots: Sequence[Path]) -> Iterator[ItemWithCells]:
        """Yield each message file with its account and folder, except sent, drafts and trash."""
        for root in roots:
            if not root.is_dir():
                remedy = "Name the one that holds the accounts."
                raise InputError("this is no folder", remedy, str(root))
        accounts = [
            (path, _account_name(path, root))
            for root in roots
            for path in self._find_accounts(root)
        ]
        for account, name in accounts:
            self.accounts.append(name)
            for folder, levels in self._walk_folders(account, ()):
                folder_name, kind = "/".join(levels), folders.classify_folder(levels)
                if kind not in (None, folders.JUNK):
                    self.left_out[folder_name] += 1
                    continue
                try:
                    items = list_maildir(str(folder), "spam" if kind else "ham")
                except OSError:
                    self.unread.append(str(folder))
                else:
                    yield from ((item, (name, folder_name)) for item in items)

    def refuse_if_unread(self, messages: int, skipped: SkippedMessages, place: str) -> None:
        """Raise InputError if no mail was read, or if most of it is encrypted."""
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
        """Yield every message unlabelled, because the folder it is in is not ground truth."""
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


def read_server(roots: Sequence[Path], job: HeaderJob) -> tuple[LazyTable, list[Note], int]:
    """Return the results table, its notes and the number of accounts.

    The `truth` column is empty. The `filed` column holds "junk" or "inbox".
    """
    server, scan_pass = MailRoot(), HeaderScanPass(job, ("account", "folder"))
    place, totals = ", ".join(map(str, roots)), scan_pass.found
    scan_pass.take(server.items(roots))
    server.refuse_if_unread(totals.sides.total() + totals.outside.total(), totals.skipped, place)
    rows, mail_notes = scan_pass.results(place)
    rows = cluster_copies(rows)[0].with_columns(
        truth=pl.lit(None, pl.String),
        filed=pl.col("truth").replace({"spam": "junk", "ham": "inbox"}),
    )
    table = CollectedTable.from_rows(place, rows, roots, totals.survey)
    return table, [*server.notes(totals.skipped), *mail_notes], len(server.accounts)
