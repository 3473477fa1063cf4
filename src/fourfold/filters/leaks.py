"""Detecting label leakage: header fields that a filter could learn instead of the content."""

import re
from collections import Counter
from collections.abc import Iterator

from fourfold.errors import InputError, quote
from fourfold.filters.corpus import Corpus
from fourfold.sources.mail.headers import decode_field
from fourfold.sources.mail.message import extract_header

_FEWEST, _MOST = 10, 1000  # messages of each class to look at
# A feature leaks if its frequencies in the two classes differ by this much.
_WIDEST_GAP = 0.8
_FIELD = re.compile(r"(?m)^([!-9;-~]{1,200})[ \t]?:(.*+(?:\n[ \t].*+)*+)")
# What the sender writes is fair evidence, however well it separates the classes.
_SENDERS = re.compile(
    "(?:from|sender|reply-to|to|cc|date|message-id|in-reply-to|references|return-path|received"
    "|mime-version|content-.*|list-.*|precedence|feedback-id|x-mailer|user-agent"
    "|dkim-signature|arc-.*|authentication-results|received-spf)"
)
_TAG = re.compile(r"[\[{(<*#+]+[^][{}()<>*#+]{1,30}[]})>*#+]|^(?i:spam|junk) ?[:!?]|\bSPAM\b")
_WORD = re.compile(r"[^\W\d_]{1,30}|\b\d\b")
_LONGEST_VALUE = 300


def _header_features(message: bytes) -> Iterator[tuple[str, str]]:
    """Yield a message's header features: field names, their words, and subject tags."""
    head = extract_header(message, 0, len(message)) or b""
    for name, value in _FIELD.findall(head.decode(errors="replace")):
        if name.lower() == "subject":
            tags = _TAG.findall(decode_field(value[:_LONGEST_VALUE]).strip())
            yield from (("Subject", re.sub(r"[\d.]+", "", tag)) for tag in tags)
        elif not _SENDERS.fullmatch(name.lower()):
            words = _WORD.findall(value[:_LONGEST_VALUE].lower())
            yield from ((name.title(), word) for word in ("", *words))


def _feature_frequencies(corpus: Corpus, truth: str) -> dict[tuple[str, str], float] | None:
    """Return each feature's frequency in a sample of one class, or None if it is too small."""
    items = [item for item in corpus.items if item.about.truth == truth]
    counts, messages = Counter[tuple[str, str]](), 0
    for item in items[:: len(items) // _MOST + 1]:
        if received := corpus.content(item):
            counts.update(set(_header_features(received[0])))
            messages += 1
    if messages >= _FEWEST:
        return {feature: count / messages for feature, count in counts.items()}
    return None


def refuse_telling_fields(corpus: Corpus) -> None:
    """Raise InputError if one header feature almost separates spam from ham."""
    spam, ham = _feature_frequencies(corpus, "spam"), _feature_frequencies(corpus, "ham")
    if spam is None or ham is None:
        return
    # Mailing lists tag the subjects of ham, so only spam's subject tags count.
    features = {*spam, *(feature for feature in ham if feature[0] != "Subject")}
    gaps = {
        feature: abs(spam.get(feature, 0) - ham.get(feature, 0)) for feature in sorted(features)
    }
    feature = max(gaps, key=gaps.__getitem__, default=None)
    if feature and gaps[feature] >= _WIDEST_GAP:
        name, word = feature
        if word:
            description = f"{quote(word)} in the field {quote(name)}"
        else:
            description = f"the field {quote(name)}"
        raise InputError(
            f"{description} is on {spam.get(feature, 0):.0%} of the spam and "
            f"{ham.get(feature, 0):.0%} of the good mail, so a filter in training would learn "
            "that, and not the mail",
            "It may be an earlier filter's mark, or tell where the mail was collected. Train on a "
            "copy of the mail without it.",
        )
