"""The built-in label vocabulary, and the normalisation of label spellings."""

import re
import unicodedata

from fourfold.errors import ErrorCode, InputError, quote
from fourfold.tally.rows import Label

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
UNSURE_WORDS = frozenset({"unsure", "greylist", "soft reject", "u"})
UNSCANNED_WORD = "unscanned"
OWN_ACTION = re.compile(r"unsure \((.+)\)")  # a verdict whose meaning is up to the site

# These words always imply mail, so an unknown label beside them is probably a mistake.
MAIL = {
    **dict.fromkeys(("spam", "junk"), True),
    **dict.fromkeys(("ham", "not spam", "non spam", "nonspam", "notspam", "not junk"), False),
}
PAIRS = {"yes": "no", "true": "false", "1": "0", "positive": "negative", "y": "n"}
# These are also ordinary class names, so they mean spam or ham only if every label is known.
_FLAGGED = "add header, rewrite subject, reject, quarantine, discard, spammy, s, "
_FLAGGED += "rejected, quarantined, blocked"
_DELIVERED = "no action, good, ok, clean, innocent, legit, legitimate, inbox, h, -1, "
_DELIVERED += "delivered, accepted, allowed, passed"
REJECTED = frozenset({"reject", "rejected", "discard"})  # such mail is in no folder
NOT_ACCEPTED = REJECTED | {"blocked"}  # The last is also just a word for flagged, with no level.
# rspamd logs a deferral as the first. Where it does, the second is mail that it let through.
SOFT_REJECT, GREYLIST = "soft reject", "greylist"
OUTCOMES = ("delivered", "deferred", "junked", "rejected")  # what a filter finally did
VERDICTS_ONLY = frozenset({"s", "h"})  # bogofilter's; as truths they are just letters
IS_SPAM = {
    **MAIL,
    **dict.fromkeys((*PAIRS, *_FLAGGED.split(", ")), True),
    **dict.fromkeys((*PAIRS.values(), *_DELIVERED.split(", ")), False),
}

_DECORATED_NUMBER = re.compile(
    r"[+-]?\d{1,15}(?:\.0+|,(?!000$)0+|(?:\.\d+)?[eE][+-]?\d{1,2})|\+\d{1,15}"
)
_ALREADY_PLAIN = re.compile(r"[0-9]+|[A-Za-z][!-~]*")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff")) | {ord("−"): "-"}
MOST_LABEL_CHARACTERS = 1_000_000


def normalize_label(label: object) -> str:
    """Return a label in NFC form, without stray or invisible spaces, and with 1.0 as 1."""
    # This fast path matters when there are millions of labels.
    if isinstance(label, str) and _ALREADY_PLAIN.fullmatch(label):
        return label
    text = "" if label is None else str(label).translate(_INVISIBLE)
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if _DECORATED_NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))) % 1 == 0:
        return str(int(number))
    return text


def fold_label(label: object) -> str:
    """Return the normalised label in case-folded form, for case-insensitive comparison."""
    return normalize_label(label).casefold()


def to_vocabulary_word(label: object) -> str:
    """Return a label as the vocabulary spells it: `ADD_HEADER` becomes "add header"."""
    if isinstance(label, str) and len(label) > MOST_LABEL_CHARACTERS:
        cause = f"the label {quote(label[:100])} is past the limit of a million characters"
        raise InputError(cause, "Check which columns hold the truths and the verdicts.")
    text = fold_label(label)
    if OWN_ACTION.fullmatch(text):
        return "unsure"
    return re.sub(r"(?<=\w)[_-](?=\w)", " ", text)


def are_binary_words(words: set[str]) -> bool:
    """Return whether each vocabulary word means spam or ham. Beside 0, -1 is a third class."""
    return words <= IS_SPAM.keys() and not {"0", "-1"} <= words


class LabelError(InputError):
    """An unusable label. It carries `role` and `label`, so that a reader can locate the row."""

    def __init__(
        self, cause: str, remedy: str, role: str, label: Label, code: ErrorCode = "bad-input"
    ) -> None:
        super().__init__(cause, remedy, role, code)
        self.args = (cause, remedy, role, label, code)
        self.role, self.label = role, label


def classify_outcome(verdict: object, *, is_flagged: bool) -> str:
    """Return which of `OUTCOMES` a message's last verdict stands for.

    rspamd's action "greylist" accepts the mail. Where greylisting is on, a deferral is logged as
    "soft reject".
    """
    word = to_vocabulary_word(verdict)
    if word == SOFT_REJECT:
        return "deferred"
    if not is_flagged:
        return "delivered"
    return "rejected" if word in NOT_ACCEPTED else "junked"
