"""Header fields that give the truth away, which a filter could learn in place of the mail."""

import re
from collections import Counter
from collections.abc import Iterator

from fourfold.errors import InputError, quote
from fourfold.filters.corpus import Corpus
from fourfold.sources.mail.headers import decode_field
from fourfold.sources.mail.message import extract_header

_FEWEST, _MOST = 10, 1000  # messages of each class to look at
_WIDEST_GAP = 0.8  # between a sign's share of the one class, and of the other
_FIELD = re.compile(r"(?m)^([!-9;-~]{1,200})[ \t]?:(.*+(?:\n[ \t].*+)*+)")
# What the sender writes is evidence, however well it parts the classes.
_SENDERS = re.compile(
    "(?:from|sender|reply-to|to|cc|date|message-id|in-reply-to|references|return-path|received"
    "|mime-version|content-.*|list-.*|precedence|feedback-id|x-mailer|user-agent"
    "|dkim-signature|arc-.*|authentication-results|received-spf)"
)
_TAG = re.compile(r"[\[{(<*#+]+[^][{}()<>*#+]{1,30}[]})>*#+]|^(?i:spam|junk) ?[:!?]|\bSPAM\b")
_WORD = re.compile(r"[^\W\d_]{1,30}|\b\d\b")
_LONGEST_VALUE = 300


def _signs(message: bytes) -> Iterator[tuple[str, str]]:
    """Yield each field's name by itself, and with each word in it."""
    head = extract_header(message, 0, len(message)) or b""
    for name, value in _FIELD.findall(head.decode(errors="replace")):
        if name.lower() == "subject":
            tags = _TAG.findall(decode_field(value[:_LONGEST_VALUE]).strip())
            yield from (("Subject", re.sub(r"[\d.]+", "", tag)) for tag in tags)
        elif not _SENDERS.fullmatch(name.lower()):
            words = _WORD.findall(value[:_LONGEST_VALUE].lower())
            yield from ((name.title(), word) for word in ("", *words))


def _shares(corpus: Corpus, truth: str) -> dict[tuple[str, str], float] | None:
    items = [item for item in corpus.items if item.about.truth == truth]
    seen, messages = Counter[tuple[str, str]](), 0
    for item in items[:: len(items) // _MOST + 1]:
        if received := corpus.content(item):
            seen.update(set(_signs(received[0])))
            messages += 1
    if messages >= _FEWEST:
        return {sign: count / messages for sign, count in seen.items()}
    return None


def refuse_telling_fields(corpus: Corpus) -> None:
    spam, ham = _shares(corpus, "spam"), _shares(corpus, "ham")
    if spam is None or ham is None:
        return
    signs = {*spam, *(sign for sign in ham if sign[0] != "Subject")}  # a list tags good mail
    gaps = {sign: abs(spam.get(sign, 0) - ham.get(sign, 0)) for sign in sorted(signs)}
    if gaps and gaps[sign := max(gaps, key=gaps.__getitem__)] >= _WIDEST_GAP:
        name, word = sign
        if word:
            what = f"{quote(word)} in the field {quote(name)}"
        else:
            what = f"the field {quote(name)}"
        raise InputError(
            f"{what} is on {spam.get(sign, 0):.0%} of the spam and {ham.get(sign, 0):.0%} of the "
            "good mail, so a filter in training would learn that, and not the mail",
            "It may be an earlier filter's mark, or tell where the mail was collected. Train on a "
            "copy of the mail without it.",
        )
