"""What labels stand for: by the conventions of other tools, and by the user's own rules."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fourfold.errors import Note, format_list, format_option, quote
from fourfold.labels.vocabulary import (
    IS_SPAM,
    MISSING,
    OWN_ACTION,
    UNSURE_WORDS,
    fold_label,
    normalize_label,
    to_vocabulary_word,
)
from fourfold.tally.rows import Label

_Written = Mapping[str, Collection[Label]]  # for truths and for verdicts
_WRAPPED = re.compile(r"__label__(.+)|tensor\(\[?([^][(),]+)]?(?:, .*)?\)|b'(.+)'|\[([^][,]+)]")
_IGNORED = "-100"  # by the losses of PyTorch and its kin
# What a harness or a model writes where there is no answer.
_NO_ANSWER = re.compile(
    r"(parse |parsing |api )?(error|failure)|invalid( \w+)?|unpars(e)?able|refus(al|ed)|time ?out"
    r"|timed out|failed|no (answer|response|output)|abstain(ed)?|\?+"
)
_BRACKETED = re.compile(r"\[[^][,'\"]*]|<[^<>]*>")
_WORDS_OF_A_SENTENCE = 4


def _filled(labels: Collection[Label]) -> list[str]:
    return [
        normalize_label(x)
        for x in labels
        if to_vocabulary_word(x) not in MISSING and to_vocabulary_word(x) not in UNSURE_WORDS
    ]


def _unwrapped(own: Collection[Label], other: Collection[Label]) -> dict[Label, Label]:
    """Only where all of one side is wrapped and none of the other, so that nothing could match."""
    if not _filled(other) or any(map(_WRAPPED.fullmatch, _filled(other))):
        return {}
    if not all(map(_WRAPPED.fullmatch, _filled(own))):
        return {}
    found = {label: _WRAPPED.fullmatch(normalize_label(label)) for label in own}
    return {x: m[m.lastindex or 0].strip("'\"").rstrip(".") for x, m in found.items() if m}


def _marks(written: _Written) -> Iterator[tuple[str, str]]:
    """By role, the labels that beside numbers or known words can only mean that there is none."""
    truths, verdicts = (set(_filled(written[role])) for role in ("truth", "verdict"))
    rest = (truths | verdicts) - {"None", _IGNORED}
    if rest and all(label.isdigit() or to_vocabulary_word(label) in IS_SPAM for label in rest):
        yield from ((role, "None") for role in written if "None" in _filled(written[role]))
        if _IGNORED in truths - verdicts:
            yield "truth", _IGNORED


def _is_no_answer(name: str, classes: Collection[str]) -> bool:
    """Whether a verdict that is no class has the form of an error or a refusal, and names none."""
    words = re.findall(r"[^\W_]+", name)
    if any(each in classes for each in words if len(each) > 1):  # "I" and "a" are words too
        return False
    longest = max(len(each.split()) for each in classes)
    is_sentence = len(words) >= max(_WORDS_OF_A_SENTENCE, 2 * longest)
    return is_sentence or bool(
        _BRACKETED.fullmatch(name) or _NO_ANSWER.fullmatch(to_vocabulary_word(name))
    )


def _invalid_answers(verdicts: Sequence[Label], classes: Collection[str]) -> list[Label]:
    known = {*classes, *MISSING}
    strangers = [label for label in verdicts if fold_label(label) not in known]
    invalid = [
        label for label in strangers if classes and _is_no_answer(fold_label(label), classes)
    ]
    # Where nothing else is left, this is rather the wrong column.
    return invalid if len(invalid) < len(_filled(verdicts)) else []


def apply_label_conventions(
    written: _Written, labels: Sequence[str] | None
) -> tuple[dict[str, dict[Label, Label]], list[Note]]:
    """For each role, what some labels stand for. One that the user lists stays as it is."""
    if all(
        len(own) <= 2 and to_vocabulary_word(x) in IS_SPAM for own in written.values() for x in own
    ):
        return {role: {} for role in written}, []
    truths, verdicts = written["truth"], written["verdict"]
    meant = {"truth": _unwrapped(truths, verdicts), "verdict": _unwrapped(verdicts, truths)}
    classes, notes = set(map(fold_label, labels or ())), []
    for role, mark in _marks(written):
        if fold_label(mark) not in classes:
            meant[role] |= {
                label: None for label in written[role] if normalize_label(label) == mark
            }
            text = f"The {role} {quote(mark)} was read as no label. If it is a class, list it with"
            notes.append(Note("missing-or-class", f"{text} {format_option('labels')}."))
    meant = {
        role: {x: y for x, y in own.items() if fold_label(x) not in classes}
        for role, own in meant.items()
    }
    known = classes or {fold_label(meant["truth"].get(label, label)) for label in truths} - MISSING
    if invalid := _invalid_answers([x for x in verdicts if x not in meant["verdict"]], known):
        meant["verdict"] |= dict.fromkeys(invalid)
        text = (
            f"Verdicts that are no class count as no answer, like unscanned mail: "
            f"{format_list(invalid, 3)}. If one means a class, say which with "
            f"{format_option('relabel')}."
        )
        notes.append(Note("invalid-answers", text, "warning"))
    return meant, notes


def _readings(rule: str) -> Iterator[tuple[str, str]]:
    """A label may hold the sign itself, as <=50K does."""
    return ((rule[:at], rule[at + 1 :]) for at in reversed(range(len(rule))) if rule[at] == "=")


@dataclass(frozen=True)
class Relabelling:
    """Each rule is FROM=TO. All apply at once, so two labels can change places."""

    rules: Sequence[str]

    def _matches(self, labels: Iterable[Label]) -> Iterator[tuple[Label, str, str]]:
        if not self.rules:
            return
        readings = [(old, new, rule) for rule in self.rules for old, new in _readings(rule)]
        exact, folded = (
            {same(old): (new, rule) for old, new, rule in readings}
            for same in (normalize_label, fold_label)
        )
        for label in labels:
            action = OWN_ACTION.fullmatch(fold_label(label))
            found = exact.get(normalize_label(label)) or folded.get(
                action[1] if action else fold_label(label)
            )
            if found:
                yield label, *found

    def of(self, labels: Iterable[Label]) -> dict[Label, Label]:
        """The new name of each label that gets one. None is no label."""
        return {label: new.strip() or None for label, new, _ in self._matches(labels)}

    def used_by(self, labels: Iterable[Label]) -> set[str]:
        return {rule for *_, rule in self._matches(labels)}
