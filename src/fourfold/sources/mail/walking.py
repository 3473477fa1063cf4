"""Iterating over the mailboxes that the user named, on disk or over IMAP."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.errors import InputError, format_option
from fourfold.options.addresses import ImapFolder, is_imap
from fourfold.options.parsers import PathName
from fourfold.sources.disk.paths import require_existing
from fourfold.sources.mail.message import USE_IMAP, Item, Message, SkippedMessages, open_item
from fourfold.sources.mail.stores.catalog import read_store
from fourfold.sources.period import Period
from fourfold.sources.progress import show_progress


class Mailbox(NamedTuple):
    """A local or IMAP mailbox, and the ground-truth label of all its mail if that is known."""

    where: Path | ImapFolder
    truth: str | None

    @classmethod
    def from_path(cls, given: PathName, truth: str | None) -> "Mailbox":
        return cls(
            ImapFolder.parse(str(given)) if is_imap(given) else require_existing(given), truth
        )


def format_mailbox_names(mailboxes: Sequence[Mailbox]) -> str:
    names = [str(mailbox.where) for mailbox in mailboxes]
    return ", ".join(names if len(names) <= 8 else [*names[:6], f"{len(names) - 6:,} more"])


def list_mailbox_paths(mailboxes: Sequence[Mailbox]) -> list[Path]:
    return [mailbox.where for mailbox in mailboxes if isinstance(mailbox.where, Path)]


def iter_items(
    mailboxes: Sequence[Mailbox],
    skipped: SkippedMessages,
    period: Period,
    download: Path | None = None,
) -> Iterator[Item]:
    """Yield the items of every mailbox.

    An IMAP search omits only some of the mail outside `period`, so callers must still filter by
    date. With `download`, whole IMAP messages are appended to that file.
    """
    imap = None
    for where, truth in mailboxes:
        if isinstance(where, Path):
            yield from read_store(where, truth, skipped)
        else:
            from fourfold.sources.mail.stores.imap import ImapReader

            imap = imap or ImapReader(period.first_day, download)
            yield from imap.read(where, truth, skipped)


def encrypted_mail_error(skipped: SkippedMessages) -> InputError:
    cause = "this mail is encrypted, as Dovecot's mail_crypt and mailcow do"
    return InputError(cause, USE_IMAP, skipped.encrypted[0])


def refuse_if_unread(
    mailboxes: Sequence[Mailbox],
    truths: Collection[str | None],
    skipped: SkippedMessages,
    period: Period,
) -> None:
    """Raise InputError if any mail is encrypted, or if no mail was read for a class.

    `truths` holds the labels of the messages that were read.
    """
    if skipped.encrypted:
        raise encrypted_mail_error(skipped)
    if empty := [m for m in mailboxes if m.truth not in truths and (m.truth or not truths)]:
        cause = f"there is no mail here {period}".rstrip()
        advice = (
            "Name an mbox, a Maildir or a folder of messages. For a server's accounts, give "
            f"{format_option('mailboxes')}."
        )
        advice = "Widen the period." if period else advice
        remedy = " ".join([advice, *(note.text for note in skipped.notes())])
        raise InputError(
            cause, remedy, format_mailbox_names(empty), "bad-input" if truths else "no-mail"
        )


def iter_messages(
    mailboxes: Sequence[Mailbox],
    skipped: SkippedMessages,
    period: Period,
    download: Path | None = None,
) -> Iterator[Message]:
    """Yield every message while showing progress, then raise if a class had no mail."""
    truths = set()
    with show_progress("Reading mail") as advance:
        for item in iter_items(mailboxes, skipped, period, download):
            for message in open_item(item, skipped):
                truths.add(message.truth)
                advance()
                yield message
    refuse_if_unread(mailboxes, truths, skipped, period)
