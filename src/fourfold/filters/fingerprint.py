"""The normal form by which a journal identifies a message, whatever filters add to it later.

Journals of format 1 hold digests of this form, so it must never change. That is why it shares no
pattern with `products.cleaning`, which gains new ones over time.
"""

import re

_EMPTY_LINE = re.compile(rb"\n\r?\n")
_MARK = re.compile(
    rb"(?i)\n(?:x-(?:gmail-labels|mozilla-keys|amavis|barracuda|bogosity|crm114|dspam"
    rb"|forefront-antispam|microsoft-antispam|mimecast-spam|ms-exchange-organization-scl"
    rb"|proofpoint-spam|rspamd|spam)[!-9;-~]*+[ \t]?:|x-keywords:(?=.*junk)).*+(?:\n[ \t].*+)*+"
)
_TAG = re.compile(rb"(?i)(\nsubject: ?)(?:(?:\*{2,9} ?spam ?(?:\([\d.]+\))?\*{2,9}|\[spam]) ?)+")
_BOUNDARY = re.compile(rb'(?i)\ncontent-type: multipart/mixed;\s+boundary="([^"\n]+)"')
_ORIGINAL = rb"\r?\nContent-Type: message/rfc822; x-spam-type=original\r?\n(?:[^\r\n]+\r?\n)*\r?\n"
_MOST_WRAPPERS = 5


def normalize_for_journal(message: bytes) -> bytes:
    """Return the message without filter headers, subject tags or SpamAssassin report wrappers."""
    for depth in range(_MOST_WRAPPERS + 1):
        blank_line = _EMPTY_LINE.search(message)
        end = blank_line.start() if blank_line else len(message)
        head, rest = b"\n" + message[:end], message[end:]
        boundary = _BOUNDARY.search(head) if b"\nX-Spam-" in head else None
        if boundary and depth < _MOST_WRAPPERS:
            delimiter = b"\n--" + boundary[1]
        else:
            delimiter = None
        if not (delimiter and (start := re.search(re.escape(delimiter) + _ORIGINAL, rest))):
            break
        end = rest.rfind(delimiter + b"--", start.end())
        message = rest[start.end() : end if end >= 0 else None].removesuffix(b"\r")
    return _TAG.sub(rb"\1", _MARK.sub(b"", head))[1:] + rest
