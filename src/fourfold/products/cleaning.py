"""Removing filters' marks from a message, so that an earlier verdict cannot leak."""

import re
from collections.abc import Iterable
from email.header import Header
from email.headerregistry import HeaderRegistry

from fourfold.products.catalog import PRODUCTS

# Mail clients and providers record in these fields that a message is junk or was read.
_MAIL_STORE_FIELDS = (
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
    """Remove anything that could be a filter's tag from a subject, for a human reviewer."""
    return _ANY_TAG.sub("", subject)


def _split_header(message: bytes) -> tuple[bytes, bytes]:
    """Return the header and the rest. A newline is prepended so that all fields start alike."""
    blank_line = _EMPTY_LINE.search(message)
    end = blank_line.start() if blank_line else len(message)
    return b"\n" + message[:end], message[end:]


def _unwrap_report(head: bytes, rest: bytes) -> tuple[bytes, bytes] | None:
    """Return the header and rest of the message inside a filter's report, or None if not one."""
    candidates = (unwrap(head, rest) for unwrap in _UNWRAPPERS)
    original = next((candidate for candidate in candidates if candidate is not None), None)
    return None if original is None else _split_header(original)


def _compile_fields(starts: Iterable[str]) -> re.Pattern[bytes]:
    """Compile a pattern for whole header fields whose names start with any of these patterns."""
    pattern = rf"\n(?:{'|'.join(dict.fromkeys(starts))})[!-9;-~]*+[ \t]?:{_VALUE}"
    return re.compile(pattern.encode(), re.IGNORECASE)


_MARK = _compile_fields(
    [*_MAIL_STORE_FIELDS, *(start for p in PRODUCTS for start in p.stale_headers)]
)
_DELIVERY_FIELD = _compile_fields(
    [
        r"received(?=:)(?!: from localhost by \S+\s+with SpamAssassin)",
        "return-path",
        "(?:x-original|envelope|delivered)-to",
    ]
)
_SUBJECT = re.compile(rf"(\nsubject:(?:[ \t]|\r?\n[ \t])*+)({_VALUE})".encode(), re.IGNORECASE)
_PLAIN_TAG = re.compile(rf"^(=\?[\w-]{{1,40}}\?q\?)?(?:(?:{_TAGS})[ _]?)+".encode(), re.IGNORECASE)
_DECODED_TAG = re.compile(rf"(?:(?:{_TAGS}) ?)+", re.IGNORECASE)


def _strip_tag(match: re.Match[bytes]) -> bytes:
    """Remove the tag from a matched Subject field, even from inside an encoded word."""
    subject = _PLAIN_TAG.sub(rb"\1", match[2])
    if subject.startswith(b"=?") and len(subject) <= _LONGEST_SUBJECT:
        text = str(_SUBJECTS("subject", " ".join(subject.decode(errors="replace").split())))
        if tag := _DECODED_TAG.match(text):
            end = b"\r" * subject.endswith(b"\r")
            words = Header(text[tag.end() :], header_name="Subject")
            subject = words.encode(linesep=f"{end.decode()}\n").encode() + end
    return match[1] + subject


def _add_delivery_fields(wrapper: bytes, head: bytes) -> bytes:
    """Return the original's header, with the wrapping report's delivery fields prepended."""
    present = {field.rstrip() for field in _DELIVERY_FIELD.findall(head)}
    return b"".join(f for f in _DELIVERY_FIELD.findall(wrapper) if f.rstrip() not in present) + head


def strip_filter_marks(message: bytes) -> bytes:
    """Return the message without filter headers, subject tags or report wrappers."""
    head, rest = _split_header(message)
    for _ in range(_MOST_WRAPPERS):
        original = _unwrap_report(head, rest)
        if original is None:
            break
        head, rest = _add_delivery_fields(head, original[0]), original[1]
    return _SUBJECT.sub(_strip_tag, _MARK.sub(b"", head))[1:] + rest
