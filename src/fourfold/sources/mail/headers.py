"""A message's header fields, and what they say of the message itself.

The `email` package takes several times as long to split a header as all else here together, so it
is used only for the values that need it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from fnmatch import fnmatchcase
from functools import lru_cache

from fourfold.products.dialect import Fields
from fourfold.products.scan import parse_message_id
from fourfold.sources.about import MessageInfo, make_copy_key, parse_sender_domain
from fourfold.sources.dates import parse_iso_day
from fourfold.sources.mail.message import Message

_OF_ALL_MAIL = ("message-id", "date", "from", "subject", "received")
_TIME = re.compile(r" \d\d?:\d\d(:\d\d)?( [-+]\d{4}.*)?")
_FIELD_NAME = re.compile(rb"(?m)^([\w.-]{1,100})[ \t]?:")
_OF_A_FILTER = re.compile(
    rb"(?i)spam|junk|score|verdict|filter|phish|bulk|threat|classif|rating|probab|quarantin|-scl$"
)
_MOST_SUBJECT = 998


class FieldReader:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {*_OF_ALL_MAIL, *names}
        initials = re.escape("".join({name[0] for name in self._names}))  # to get past the rest
        field = rf"\n([{initials}][\w.-]{{0,99}}+)[ \t]?:(.*+(?:\n[ \t].*+)*+)"
        self._field = re.compile(field, re.IGNORECASE | re.ASCII)
        self._keys = lru_cache(maxsize=4096)(self._keys_of)

    def _keys_of(self, name: str) -> list[str]:
        return [key for key in self._names if fnmatchcase(name.lower(), key)]

    def __call__(self, head: bytes) -> Fields:
        fields: Fields = {}
        found = self._field.findall("\n" + head.decode(errors="replace"))
        for position, (name, value) in enumerate(found):
            for key in self._keys(name):
                # Only its date is wanted of Received, which is long and comes many times.
                text = value if key == "received" else " ".join(value.split())
                fields.setdefault(key, []).append((position, text))
        return fields


def find_filter_like_fields(head: bytes) -> set[str]:
    """The fields whose names suggest that a filter wrote them."""
    return {name.decode() for name in _FIELD_NAME.findall(head) if _OF_A_FILTER.search(name)}


def first_value(fields: Fields, name: str) -> str:
    return fields[name][0][1] if name in fields else ""


def decode_field(text: str) -> str:
    if "=?" in text:
        with suppress(HeaderParseError, LookupError, ValueError):
            return " ".join(str(make_header(decode_header(text))).split())
    return text


def _day(text: str) -> str | None:
    # At midnight, so that the messages of one day share the work.
    return parse_iso_day(_TIME.sub(" 00:00 ", " ".join(text[:200].split()), 1))


def day_of_arrival(message: Message, fields: Fields) -> str | None:
    """The sender chooses Date, so it comes last."""
    for _, hop in fields.get("received", ())[:3]:
        if ";" in hop and (day := _day(hop.rpartition(";")[2])):
            return day
    return _day(message.arrived or first_value(fields, "date"))


def read_message_info(message: Message, fields: Fields) -> MessageInfo:
    identity, sender = (
        parse_message_id(first_value(fields, "message-id")),
        first_value(fields, "from"),
    )
    subject = decode_field(first_value(fields, "subject")[:_MOST_SUBJECT])
    address = sender.rpartition("<")[2].rstrip(">").lower()
    return MessageInfo(
        identity or message.place,
        day_of_arrival(message, fields),
        parse_sender_domain(sender),
        subject,
        message.place,
        message.truth,
        identity and make_copy_key(identity, address, subject),
    )
