"""A message as it was before any filter saw it, so that no answer leaks."""

import re
from collections.abc import Iterable
from email.header import Header
from email.headerregistry import HeaderRegistry

from fourfold.products.catalog import PRODUCTS

# Where mail programs and providers note that a message is junk, or whether it was read.
_STORES_NOTES = (
    *("x-gmail-labels", "x-mozilla-(?:keys|status)", "x-keywords", "(?:x-)?status(?=:)"),
    *("x-uid(?=:)", "x-imap(?:base)?(?=:)", "x-apple-movetofolder", "x-yahoofilteredbulk"),
)
_UNWRAPPERS = [product.unwrap for product in PRODUCTS if product.unwrap]
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_VALUE = r".*+(?:\n[ \t].*+)*+"
_MOST_WRAPPERS, _LONGEST_SUBJECT = 5, 4000
_SUBJECTS = HeaderRegistry()
_TAGS = "|".join(product.subject_tag for product in PRODUCTS if product.subject_tag)
_SUSPICION = r"(?<![a-z])(?:spam+y?|junk|bulk|phish(?:ing)?|suspect\w*|suspicious)(?![a-z])"
# A site can choose its own tag, but sets it off in brackets or stars.
_ANY_TAG = re.compile(
    rf"(?:[\[{{<][^][{{}}<>]{{0,20}}{_SUSPICION}[^][{{}}<>]{{0,30}}[]}}>]"
    rf"|(?P<mark>[*+#])(?P=mark){{0,9}}[\w ]{{0,12}}{_SUSPICION}[^*+#]{{0,20}}(?P=mark){{1,10}}"
    rf"|\((?:\w{{1,12}} )?{_SUSPICION}[?\d. ]{{0,9}}\)|{_TAGS}|^spam ?[:!?])[ :]{{0,3}}",
    re.IGNORECASE,
)


def strip_subject_tags(subject: str) -> str:
    """For a person to judge: without all that could be a filter's tag, wherever it stands."""
    return _ANY_TAG.sub("", subject)


def _split(message: bytes) -> tuple[bytes, bytes]:
    """The header, led by a line end so that every field starts alike, and the rest."""
    found = _EMPTY_LINE.search(message)
    end = found.start() if found else len(message)
    return b"\n" + message[:end], message[end:]


def _original(head: bytes, rest: bytes) -> tuple[bytes, bytes] | None:
    found = (unwrap(head, rest) for unwrap in _UNWRAPPERS)
    original = next((each for each in found if each is not None), None)
    return None if original is None else _split(original)


def _fields(starts: Iterable[str]) -> re.Pattern[bytes]:
    pattern = rf"\n(?:{'|'.join(dict.fromkeys(starts))})[!-9;-~]*+[ \t]?:{_VALUE}"
    return re.compile(pattern.encode(), re.IGNORECASE)


_MARK = _fields([*_STORES_NOTES, *(each for p in PRODUCTS for each in p.stale_headers)])
_OF_DELIVERY = _fields(
    [
        r"received(?=:)(?!: from localhost by \S+\s+with SpamAssassin)",
        "return-path",
        "(?:x-original|envelope|delivered)-to",
    ]
)
_SUBJECT = re.compile(rf"(\nsubject:(?:[ \t]|\r?\n[ \t])*+)({_VALUE})".encode(), re.IGNORECASE)
_PLAIN_TAG = re.compile(rf"^(=\?[\w-]{{1,40}}\?q\?)?(?:(?:{_TAGS})[ _]?)+".encode(), re.IGNORECASE)
_DECODED_TAG = re.compile(rf"(?:(?:{_TAGS}) ?)+", re.IGNORECASE)


def _without_tag(found: re.Match[bytes]) -> bytes:
    """A filter encodes its tag along with a subject that is not ASCII."""
    subject = _PLAIN_TAG.sub(rb"\1", found[2])
    if subject.startswith(b"=?") and len(subject) <= _LONGEST_SUBJECT:
        text = str(_SUBJECTS("subject", " ".join(subject.decode(errors="replace").split())))
        if tag := _DECODED_TAG.match(text):
            end = b"\r" * subject.endswith(b"\r")
            words = Header(text[tag.end() :], header_name="Subject")
            subject = words.encode(linesep=f"{end.decode()}\n").encode() + end
    return found[1] + subject


def _delivered_as(wrapper: bytes, head: bytes) -> bytes:
    """The original's header, below what the report's own says of its delivery."""
    known = {field.rstrip() for field in _OF_DELIVERY.findall(head)}
    return b"".join(f for f in _OF_DELIVERY.findall(wrapper) if f.rstrip() not in known) + head


def strip_filter_marks(message: bytes) -> bytes:
    head, rest = _split(message)
    for _ in range(_MOST_WRAPPERS):
        original = _original(head, rest)
        if original is None:
            break
        head, rest = _delivered_as(head, original[0]), original[1]
    return _SUBJECT.sub(_without_tag, _MARK.sub(b"", head))[1:] + rest
