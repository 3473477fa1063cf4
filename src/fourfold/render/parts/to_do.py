"""What to do about confirmed mistakes: mail to hand back, commands, and an allow list."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from fourfold.analyses.suspects.to_do import LEARNED_PER_SENDER, LostMessage, RepeatedLoss, ToDo
from fourfold.render.document import Block, BulletList, Code, Details, Figure, Heading, Table, Text
from fourfold.render.numbers import pluralize

_OBSTACLES = {
    "no-allow-list": "fourfold knows no allow list for this filter",
    "no-address": "no stored message gives its address in a form that is safe to list",
    "unauthenticated": "its mail passes neither DKIM nor SPF, so anyone could use its name",
    "also-spam": "some of its genuine mail is labelled spam",
}


def summarise_to_do(to_do: ToDo) -> str:
    if not (to_do.lost or to_do.missed):
        return f"No mistake is confirmed in the mail since {to_do.since}."
    summary = (
        f"In the mail since {to_do.since}, your answers confirm "
        f"{pluralize(to_do.lost, 'good message')} lost and {to_do.missed:,} spam missed."
    )
    if stored := sum(bool(each.folder) for each in to_do.hand_back):
        summary += f" Junk still holds {stored:,} to hand back."
    return summary


def _describe_place(message: LostMessage) -> str:
    return message.folder or ("(rejected)" if message.rejected else "(not stored)")


def _hand_back_table(messages: Sequence[LostMessage]) -> Table:
    rows = []
    for (account, place), group in groupby(
        sorted(messages, key=lambda each: (each.account or "", _describe_place(each))),
        lambda each: (each.account or "", _describe_place(each)),
    ):
        senders = Counter(each.sender or "no sender" for each in group)
        listed = ", ".join(f"{sender} ({count:,})" for sender, count in senders.most_common())
        rows.append([account, place, Figure(listed, wraps=True)])
    return Table(["account", "folder", "senders (messages)"], rows, text_columns=3)


def _each_message(messages: Sequence[LostMessage]) -> Iterator[Block]:
    rows: list[list[str | Figure]] = [
        [
            Figure(each.id, each.sender or ""),
            Figure(each.account or "", _describe_place(each)),
            each.date,
        ]
        for each in messages
    ]
    yield Table([Figure("id", "sender"), Figure("account", "folder"), "day"], rows, text_columns=3)


def _describe_loss(loss: RepeatedLoss) -> str:
    flagged = pluralize(loss.flagged, "flagged message")
    if loss.obstacle:
        return f"{loss.sender} has {flagged}, but gets no line: {_OBSTACLES[loss.obstacle]}."
    return (
        f"{loss.sender}: of {flagged}, its line would have delivered {loss.freed:,}, of which "
        f"{loss.freed_good:,} are labelled good."
    )


def to_do_blocks(to_do: ToDo) -> Iterator[Block]:
    if to_do.hand_back:
        yield from (Heading("Hand back"), _hand_back_table(to_do.hand_back))
        if not all(each.folder for each in to_do.hand_back):
            yield Text("For mail that is rejected or not stored, ask its sender to send it again.")
        yield Details("Each message to hand back", partial(_each_message, to_do.hand_back))
    if to_do.learn:
        yield Heading("Teach the filter")
        yield Text(
            f"These take up to {LEARNED_PER_SENDER} messages of each sender. Run them before you "
            "move any mail."
        )
        yield Code("\n".join(to_do.learn))
    if to_do.senders:
        yield Heading("Allow the senders that keep being lost")
        yield BulletList(list(map(_describe_loss, to_do.senders)))
    if to_do.allow:
        yield Text("These lines apply only to mail that passes DKIM or SPF for its sender.")
        yield Code("\n".join(to_do.allow))
