"""Rewriting of labels, by other tools' conventions and by the user's relabelling rules."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fourfold.errors import InputError, Note, format_list, format_option, quote
from fourfold.labels.vocabulary import (
    IS_SPAM,
    MISSING,
    OWN_ACTION,
    UNSURE_WORDS,
    fold_label,
    normalize_label,
    to_vocabulary_word,
)
from fourfold.options.parsers import parse_pattern_rule
from fourfold.tally.rows import Label

_Written = Mapping[str, Collection[Label]]  # for truths and for verdicts
_WRAPPED = re.compile(
    r"__label__(.+)|tensor\(\[?([^][(),]+)]?(?:, .*)?\)|b'(.+)'|\[('[^']*'|[^][,]+)]"
)
_IGNORED = "-100"  # the default ignore_index of PyTorch's losses
# What a harness or a model writes where there is no answer.
_NO_ANSWER = re.compile(
    r"(parse |parsing |api )?(error|failure)|invalid( \w+)?|unpars(e)?able|refus(al|ed)|time ?out"
    r"|timed out|failed|no (answer|response|output)|abstain(ed)?|\?+"
)
_BRACKETED = re.compile(r"\[[^][,'\"]*]|<[^<>]*>")
_WORDS_OF_A_SENTENCE = 4


def _definite_labels(labels: Collection[Label]) -> list[str]:
    return [
        normalize_label(x)
        for x in labels
        if to_vocabulary_word(x) not in MISSING and to_vocabulary_word(x) not in UNSURE_WORDS
    ]


def _unwrap_labels(labels: Collection[Label], other: Collection[Label]) -> dict[Label, Label]:
    """Map wrapped labels, such as `__label__spam` or `tensor(1)`, to their contents.

    This applies only if all of `labels` are wrapped and none of `other`, so that none could match.
    """
    if not _definite_labels(other) or any(map(_WRAPPED.fullmatch, _definite_labels(other))):
        return {}
    if not all(map(_WRAPPED.fullmatch, _definite_labels(labels))):
        return {}
    matches = {label: _WRAPPED.fullmatch(normalize_label(label)) for label in labels}
    return {
        raw: match[match.lastindex or 0].strip("'\"").rstrip(".")
        for raw, match in matches.items()
        if match
    }


def _find_missing_markers(written: _Written) -> Iterator[tuple[str, str]]:
    """Yield (role, label) for "None" and -100 where they can only mean a missing label."""
    truths, verdicts = (set(_definite_labels(written[role])) for role in ("truth", "verdict"))
    rest = (truths | verdicts) - {"None", _IGNORED}
    if rest and all(label.isdigit() or to_vocabulary_word(label) in IS_SPAM for label in rest):
        yield from ((role, "None") for role in written if "None" in _definite_labels(written[role]))
        if _IGNORED in truths - verdicts:
            yield "truth", _IGNORED


def _is_no_answer(name: str, classes: Collection[str]) -> bool:
    """Return whether a verdict looks like an error or a refusal, and mentions no class."""
    words = re.findall(r"[^\W_]+", name)
    if any(word in classes for word in words if len(word) > 1):  # "I" and "a" are words too
        return False
    longest = max(len(word.split()) for word in classes)
    is_sentence = len(words) >= max(_WORDS_OF_A_SENTENCE, 2 * longest)
    return is_sentence or bool(
        _BRACKETED.fullmatch(name) or _NO_ANSWER.fullmatch(to_vocabulary_word(name))
    )


def _invalid_answers(verdicts: Sequence[Label], classes: Collection[str]) -> list[Label]:
    known = {*classes, *MISSING}
    unmatched = [label for label in verdicts if fold_label(label) not in known]
    invalid = [
        label for label in unmatched if classes and _is_no_answer(fold_label(label), classes)
    ]
    # If every verdict is invalid, the wrong column was probably chosen.
    return invalid if len(invalid) < len(_definite_labels(verdicts)) else []


def apply_label_conventions(
    written: _Written, labels: Sequence[str] | None
) -> tuple[dict[str, dict[Label, Label]], list[Note]]:
    """Return each role's label replacements, and notes that explain them.

    A replacement of None means no label. A label that the user lists is never replaced.
    """
    if all(
        len(role_labels) <= 2 and to_vocabulary_word(x) in IS_SPAM
        for role_labels in written.values()
        for x in role_labels
    ):
        return {role: {} for role in written}, []
    truths, verdicts = written["truth"], written["verdict"]
    replacements = {
        "truth": _unwrap_labels(truths, verdicts),
        "verdict": _unwrap_labels(verdicts, truths),
    }
    classes, notes = set(map(fold_label, labels or ())), []
    for role, mark in _find_missing_markers(written):
        if fold_label(mark) not in classes:
            replacements[role] |= {
                label: None for label in written[role] if normalize_label(label) == mark
            }
            text = f"The {role} {quote(mark)} was read as no label. If it is a class, list it with"
            notes.append(Note("missing-or-class", f"{text} {format_option('labels')}."))
    replacements = {
        role: {x: y for x, y in role_labels.items() if fold_label(x) not in classes}
        for role, role_labels in replacements.items()
    }
    known = (
        classes
        or {fold_label(replacements["truth"].get(label, label)) for label in truths} - MISSING
    )
    meant = {x: replacements["verdict"].get(x, x) for x in verdicts}
    if invalid := dict.fromkeys(
        _invalid_answers([x for x in meant.values() if x is not None], known)
    ):
        replacements["verdict"] |= {x: None for x in verdicts if meant[x] in invalid}
        text = (
            f"Verdicts that are no class count as no answer, like unscanned mail: "
            f"{format_list(invalid, 3)}. If one means a class, say which with "
            f"{format_option('relabel')}."
        )
        notes.append(Note("invalid-answers", text, "warning"))
    return replacements, notes


def _split_rule(rule: str) -> Iterator[tuple[str, str]]:
    """Return every split of a rule at "=", because a label such as <=50K can contain one."""
    return ((rule[:at], rule[at + 1 :]) for at in reversed(range(len(rule))) if rule[at] == "=")


@dataclass(frozen=True)
class Relabelling:
    """Rules of the form FROM=TO. They apply simultaneously, so two labels can be swapped.

    A rule /PATTERN/=TO renames whatever other label holds a match, and TO may refer to its groups.
    """

    rules: Sequence[str]

    def _match_patterns(self, label: Label) -> tuple[str, str] | None:
        """Return the new name and its rule. Of several matches none is surely meant."""
        rules_by_name: dict[str, tuple[str, str]] = {}
        for rule in self.rules:
            if pattern := parse_pattern_rule(rule):
                for match in pattern[0].finditer(label or ""):
                    name = match.expand(pattern[1])
                    rules_by_name.setdefault(fold_label(name), (name, rule))
        if len(rules_by_name) > 1:
            raise InputError(
                f"{quote(label)} could become {format_list(rules_by_name)}",
                r"Make the patterns narrower: ^ is the start, $ the end, and \b a word's edge.",
                format_option("relabel"),
            )
        return next(iter(rules_by_name.values()), None)

    def _matches(self, labels: Iterable[Label]) -> Iterator[tuple[Label, str, str]]:
        if not self.rules:
            return
        splits = [(old, new, rule) for rule in self.rules for old, new in _split_rule(rule)]
        exact, folded = (
            {normalize(old): (new, rule) for old, new, rule in splits}
            for normalize in (normalize_label, fold_label)
        )
        for label in labels:
            action = OWN_ACTION.fullmatch(fold_label(label))
            match = exact.get(normalize_label(label)) or folded.get(
                action[1] if action else fold_label(label)
            )
            if match := match or self._match_patterns(label):
                yield label, *match

    def map_labels(self, labels: Iterable[Label]) -> dict[Label, Label]:
        """Return the new name of each label that a rule matches. None means no label."""
        return {label: new.strip() or None for label, new, _ in self._matches(labels)}

    def used_by(self, labels: Iterable[Label]) -> set[str]:
        """Return the rules that match at least one of the labels."""
        return {rule for *_, rule in self._matches(labels)}
