"""A message as it was before any filter saw it, so that no answer leaks."""

import re

_MARKS = (
    "x-spam", "x-rspamd", "x-bogosity", "x-dspam", "x-crm114", "x-barracuda", "x-amavis",
    "x-forefront-antispam", "x-microsoft-antispam", "x-ms-exchange-organization-scl",
    "x-proofpoint-spam", "x-mimecast-spam",
    # Where mail programs note that a message is junk:
    "x-gmail-labels", "x-mozilla-keys",
)  # fmt: skip
_REST_OF_FIELD = rb".*+(?:\n[ \t].*+)*+"
_MARK = re.compile(
    rb"\n(?:(?:%b)[!-9;-~]*+[ \t]?:|x-keywords:(?=.*junk))%b"
    % ("|".join(_MARKS).encode(), _REST_OF_FIELD),
    re.IGNORECASE,
)
_SUBJECT_TAG = re.compile(
    rb"(?i)(\nsubject: ?)(?:(?:\*{2,9} ?spam ?(?:\([\d.]+\))?\*{2,9}|\[spam]) ?)+"
)
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_BOUNDARY = re.compile(rb'(?i)\ncontent-type: multipart/mixed;\s+boundary="([^"\n]+)"')
_ORIGINAL = rb"\r?\nContent-Type: message/rfc822; x-spam-type=original\r?\n(?:[^\r\n]+\r?\n)*\r?\n"
_MOST_WRAPPERS = 5


def _split(message: bytes) -> tuple[bytes, bytes]:
    """The header, led by a line end so that every field starts alike, and the rest."""
    end = found.start() if (found := _EMPTY_LINE.search(message)) else len(message)
    return b"\n" + message[:end], message[end:]


def _unwrapped(head: bytes, rest: bytes) -> bytes | None:
    """The original inside SpamAssassin's report."""
    if b"\nX-Spam-" not in head or not (boundary := _BOUNDARY.search(head)):
        return None
    edge = b"\n--" + boundary[1]
    if not (start := re.search(re.escape(edge) + _ORIGINAL, rest)):
        return None
    end = rest.rfind(edge + b"--", start.end())
    return rest[start.end() : end if end >= 0 else None].removesuffix(b"\r")


def cleaned(message: bytes) -> bytes:
    head, rest = _split(message)
    for _ in range(_MOST_WRAPPERS):
        if (original := _unwrapped(head, rest)) is None:
            break
        head, rest = _split(original)
    return _SUBJECT_TAG.sub(rb"\1", _MARK.sub(b"", head))[1:] + rest
