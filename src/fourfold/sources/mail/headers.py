"""Parsing header fields, and extracting a message's id, date, sender and subject.

The `email` package takes several times as long to split a header as everything else here, so it is
used only for the values that need it.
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
from fourfold.sources.about import MessageInfo, make_copy_key
from fourfold.sources.dates import parse_iso_day
from fourfold.sources.mail.message import Message
from fourfold.sources.senders import hash_sender, parse_sender_domain

_ALWAYS_READ = ("message-id", "date", "from", "subject", "received")
_TIME = re.compile(r" \d\d?:\d\d(:\d\d)?( [-+]\d{4}.*)?")
_FIELD_NAME = re.compile(rb"(?m)^([\w.-]{1,100})[ \t]?:")
_FILTER_LIKE_NAME = re.compile(
    rb"(?i)spam|junk|score|verdict|filter|phish|bulk|threat|classif|rating|probab|quarantin|-scl$"
)
_MOST_SUBJECT = 998


class FieldReader:
    """Extracts the named fields from a header, along with those needed for every message.

    Names are in lower case, and may contain the wildcard *.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {*_ALWAYS_READ, *names}
        # Matching on the first letter skips most other fields quickly.
        initials = re.escape("".join({name[0] for name in self._names}))
        field = rf"\n([{initials}][\w.-]{{0,99}}+)[ \t]?:(.*+(?:\n[ \t].*+)*+)"
        self._field = re.compile(field, re.IGNORECASE | re.ASCII)
        self._keys = lru_cache(maxsize=4096)(self._keys_of)

    def _keys_of(self, name: str) -> list[str]:
        return [key for key in self._names if fnmatchcase(name.lower(), key)]

    def __call__(self, head: bytes) -> Fields:
        fields: Fields = {}
        matches = self._field.findall("\n" + head.decode(errors="replace"))
        for position, (name, value) in enumerate(matches):
            for key in self._keys(name):
                # Received is long, repeated and needed only for its date, so it stays folded.
                text = value if key == "received" else " ".join(value.split())
                fields.setdefault(key, []).append((position, text))
        return fields


def find_filter_like_fields(head: bytes) -> set[str]:
    """Return the names of the header fields that look as if a filter wrote them."""
    return {name.decode() for name in _FIELD_NAME.findall(head) if _FILTER_LIKE_NAME.search(name)}


def first_value(fields: Fields, name: str) -> str:
    return fields[name][0][1] if name in fields else ""


def decode_field(text: str) -> str:
    """Decode RFC 2047 encoded words. Return the text unchanged if they are malformed."""
    if "=?" in text:
        with suppress(HeaderParseError, LookupError, ValueError):
            return " ".join(str(make_header(decode_header(text))).split())
    return text


def _parse_day(text: str) -> str | None:
    # Setting the time to midnight lets all of a day's messages share one cache entry.
    return parse_iso_day(_TIME.sub(" 00:00 ", " ".join(text[:200].split()), 1))


def day_of_arrival(message: Message, fields: Fields) -> str | None:
    """Return the ISO date of arrival. The Date header is a last resort, as the sender sets it."""
    for _, hop in fields.get("received", ())[:3]:
        if ";" in hop and (day := _parse_day(hop.rpartition(";")[2])):
            return day
    return _parse_day(message.arrived or first_value(fields, "date"))


def read_message_info(message: Message, fields: Fields) -> MessageInfo:
    """Return a message's metadata. Its location stands in for a missing Message-ID."""
    identity = parse_message_id(first_value(fields, "message-id"))
    sender = first_value(fields, "from")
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
        hash_sender(sender),
    )
