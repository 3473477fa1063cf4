"""Rendering a message as plain text for a reviewer, with every filter's marks removed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.message import Message
from html.parser import HTMLParser
from typing import NamedTuple

from fourfold.products.cleaning import strip_filter_marks, strip_subject_tags
from fourfold.sources.mail import headers
from fourfold.sources.mail.message import extract_header

_MOST_BYTES, _MOST_CHARACTERS = 1 << 21, 50_000
_HIDDEN_TAGS = ("script", "style", "title")
_BLOCKS = re.compile(r"p|div|br|tr|li|h\d|table|blockquote|hr")
_FILLERS = dict.fromkeys(map(ord, "\r\u00ad\u034f\u200b\u200c\ufeff"))


class MessagePreview(NamedTuple):
    """The main headers, body text and attachment names that a reviewer sees."""

    fields: dict[str, str]  # such as From and Subject
    text: str
    attachments: tuple[str, ...] = ()


class _HtmlToText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_hidden, self._link = False, ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_hidden = tag in _HIDDEN_TAGS
        if tag == "a":
            self._link = dict(attrs).get("href") or ""
        elif tag == "img":
            self.pieces.append(f" [{dict(attrs).get('alt') or 'image'}] ")
        if _BLOCKS.fullmatch(tag):
            self.pieces.append("\n")
        elif tag == "td":
            self.pieces.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        # A link's real target is strong evidence, so it is shown.
        if tag == "a" and self._link:
            self.pieces.append(f" <{self._link[:100]}>")
        self.pieces.append("\n" if _BLOCKS.fullmatch(tag) else "")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.pieces.append(re.sub(r"\s+", " ", data))


def _extract_text(part: Message) -> str:
    payload = part.get_payload(decode=True)
    assert isinstance(payload, bytes)
    try:
        text = payload.decode(part.get_content_charset("utf-8"), "replace")
    except (LookupError, ValueError):
        text = payload.decode(errors="replace")
    if part.get_content_subtype() == "html":
        page = _HtmlToText()
        # HTMLParser raises AssertionError on some malformed declarations.
        with suppress(AssertionError):
            page.feed(text[: 4 * _MOST_CHARACTERS])
            page.close()
        text = "\n".join(line.strip() for line in "".join(page.pieces).split("\n"))
    lines = "\n".join(line.rstrip() for line in text.translate(_FILLERS).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()[:_MOST_CHARACTERS]


def _is_attachment(part: Message) -> bool:
    return part.get_content_disposition() == "attachment" or (
        part.get_content_maintype() not in ("text", "multipart")
    )


def _leaf_parts(part: Message) -> Iterator[Message]:
    if part.is_multipart() and not _is_attachment(part):
        for child in part.get_payload():
            assert isinstance(child, Message)
            yield from _leaf_parts(child)
    else:
        yield part


def make_preview(content: bytes) -> MessagePreview:
    """Return a preview of a raw message, preferring its plain-text part to HTML."""
    content = strip_filter_marks(content[:_MOST_BYTES])
    raw_fields = headers.FieldReader(["to"])(extract_header(content, 0, len(content)) or b"")
    fields = {
        name: headers.decode_field(headers.first_value(raw_fields, name.lower())[:1000])
        for name in ("From", "To", "Subject", "Date")
    }
    fields["Subject"] = strip_subject_tags(fields["Subject"])
    try:
        parts = list(_leaf_parts(message_from_bytes(content)))
        names = [headers.decode_field(p.get_filename(p.get_content_type())) for p in parts]
    except (RecursionError, ValueError, LookupError):
        return MessagePreview(fields, "(The message's structure cannot be read.)")
    # SpamAssassin's report_safe 2 attaches the original message to its report as text.
    for part in parts:
        if part.get_param("x-spam-type") == "original" and not part.is_multipart():
            with suppress(RecursionError):
                return make_preview(bytes(part.get_payload(decode=True)))
    inline = sorted(
        (part for part in parts if not _is_attachment(part)),
        key=lambda part: part.get_content_subtype() != "plain",
    )
    attached = (name for name, part in zip(names, parts, strict=True) if _is_attachment(part))
    return MessagePreview(
        fields, next(filter(None, map(_extract_text, inline)), ""), tuple(attached)
    )
