"""What tools write in the place of a label, or around one."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from fourfold.errors import Note, named, quoted
from fourfold.judging.vocabulary import IS_SPAM, MISSING, UNSURE_WORDS, fold, spelling, word
from fourfold.tally.rows import Label

_Written = Mapping[str, Collection[Label]]  # for truths and for verdicts
_WRAPPED = re.compile(r"__label__(.+)|tensor\(\[?([^][(),]+)]?(?:, .*)?\)|b'(.+)'|\[([^][,]+)]")
_IGNORED = "-100"  # by the losses of PyTorch and its kin
_PERHAPS_MISSING = ("?", ".", "-", "-1", "-99", "-999", "-100", "ignore", "missing", "none", "nil")


def _filled(labels: Collection[Label]) -> list[str]:
    return [spelling(x) for x in labels if word(x) not in MISSING and word(x) not in UNSURE_WORDS]


def _unwrapped(own: Collection[Label], other: Collection[Label]) -> dict[Label, Label]:
    """Only where all of one side is wrapped and none of the other, so that nothing could match."""
    if not _filled(other) or any(map(_WRAPPED.fullmatch, _filled(other))):
        return {}
    if not all(map(_WRAPPED.fullmatch, _filled(own))):
        return {}
    found = {label: _WRAPPED.fullmatch(spelling(label)) for label in own}
    return {x: m[m.lastindex or 0].strip("'\"").rstrip(".") for x, m in found.items() if m}


def _marks(written: _Written) -> Iterator[tuple[str, str]]:
    """By role, the labels that beside numbers or known words can only mean that there is none."""
    truths, verdicts = (set(_filled(written[role])) for role in ("truth", "verdict"))
    rest = (truths | verdicts) - {"None", _IGNORED}
    if rest and all(label.isdigit() or word(label) in IS_SPAM for label in rest):
        yield from ((role, "None") for role in written if "None" in _filled(written[role]))
        if _IGNORED in truths - verdicts:
            yield "truth", _IGNORED


def conventions(
    written: _Written, listed: Sequence[str] | None
) -> tuple[dict[str, dict[Label, Label]], list[Note]]:
    """For each role, what some labels stand for. One that the user lists stays as it is."""
    if all(len(labels) <= 2 and word(x) in IS_SPAM for labels in written.values() for x in labels):
        return {role: {} for role in written}, []
    truths, verdicts = written["truth"], written["verdict"]
    meant = {"truth": _unwrapped(truths, verdicts), "verdict": _unwrapped(verdicts, truths)}
    classes, notes = set(map(fold, listed or ())), []
    for role, mark in _marks(written):
        if fold(mark) not in classes:
            meant[role] |= {label: None for label in written[role] if spelling(label) == mark}
            text = f"The {role} {quoted(mark)} was read as no label. If it is a class, list it with"
            notes.append(Note("missing-or-class", f"{text} {named('labels')}."))
    meant = {
        role: {x: y for x, y in own.items() if fold(x) not in classes}
        for role, own in meant.items()
    }
    given = set(map(fold, verdicts))
    for label in truths if given and not listed else ():
        is_ham = fold(label) == "-1" and "0" not in map(fold, truths)
        is_odd = fold(label) in _PERHAPS_MISSING and fold(label) not in given and not is_ham
        if is_odd and label not in meant["truth"]:
            text = (
                f"The truth {quoted(label)} was taken as a class, but no verdict has it. If it "
                f"means no label, give {named('relabel', f'{spelling(label)}=')}."
            )
            notes.append(Note("missing-or-class", text, level="warning"))
    return meant, notes
