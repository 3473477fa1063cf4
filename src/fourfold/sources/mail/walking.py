"""Through all the mailboxes that the user named, wherever they are."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.errors import InputError, named
from fourfold.options.addresses import ImapFolder, is_imap
from fourfold.options.parsers import PathName
from fourfold.sources.disk.paths import existing
from fourfold.sources.mail.message import USE_IMAP, Item, Message, Passed, opened
from fourfold.sources.mail.stores.catalog import items_in
from fourfold.sources.period import Period
from fourfold.sources.progress import progress


class Mailbox(NamedTuple):
    where: Path | ImapFolder
    truth: str | None  # of all that is in it

    @classmethod
    def of(cls, given: PathName, truth: str | None) -> "Mailbox":
        return cls(ImapFolder.parse(str(given)) if is_imap(given) else existing(given), truth)


def names_of(mailboxes: Sequence[Mailbox]) -> str:
    names = [str(mailbox.where) for mailbox in mailboxes]
    return ", ".join(names if len(names) <= 8 else [*names[:6], f"{len(names) - 6:,} more"])


def paths_of(mailboxes: Sequence[Mailbox]) -> list[Path]:
    return [mailbox.where for mailbox in mailboxes if isinstance(mailbox.where, Path)]


def all_items(
    mailboxes: Sequence[Mailbox], passed: Passed, period: Period, download: Path | None = None
) -> Iterator[Item]:
    """A server is spared some of the mail outside the period, but not all of it."""
    imap = None
    for where, truth in mailboxes:
        if isinstance(where, Path):
            yield from items_in(where, truth, passed)
        else:
            from fourfold.sources.mail.stores.imap import Imap

            imap = imap or Imap(period.first_day, download)
            yield from imap.read(where, truth, passed)


def encryption_refusal(passed: Passed) -> InputError:
    cause = "this mail is encrypted, as Dovecot's mail_crypt and mailcow do"
    return InputError(cause, USE_IMAP, passed.encrypted[0])


def refuse_if_unread(
    mailboxes: Sequence[Mailbox], truths: Collection[str | None], passed: Passed, period: Period
) -> None:
    """`truths` are those of the messages that were found."""
    if passed.encrypted:
        raise encryption_refusal(passed)
    if empty := [m for m in mailboxes if m.truth not in truths and (m.truth or not truths)]:
        cause = f"there is no mail here {period}".rstrip()
        advice = (
            "Name an mbox, a Maildir or a folder of messages. For a server's accounts, give "
            f"{named('mailboxes')}."
        )
        advice = "Widen the period." if period else advice
        remedy = " ".join([advice, *(note.text for note in passed.notes())])
        raise InputError(cause, remedy, names_of(empty))


def all_messages(
    mailboxes: Sequence[Mailbox], passed: Passed, period: Period, download: Path | None = None
) -> Iterator[Message]:
    truths = set()
    with progress("Reading mail") as advance:
        for item in all_items(mailboxes, passed, period, download):
            for message in opened(item, passed):
                truths.add(message.truth)
                advance()
                yield message
    refuse_if_unread(mailboxes, truths, passed, period)
