"""Labels that can be read in two ways, which give different figures. Each is refused.

None of this applies where the user lists the classes, for that settles it.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from statistics import median

from fourfold.errors import format_list, format_option, quote
from fourfold.labels.vocabulary import (
    MISSING,
    UNSCANNED_WORD,
    LabelError,
    fold_label,
    normalize_label,
    to_vocabulary_word,
)
from fourfold.tally.rows import Label

_NAMES_TOO = ("na", "n/a", "null")  # missing to R or SQL, but also North America, or a class
_PERHAPS_MISSING = {
    *("?", "??", "???", ".", "-", "--", "-1", "-9", "-99", "-999", "-100"),
    *("ignore", "missing", "none", "nil", "unknown", "unlabeled", "unlabelled", "tbd"),
}
_WEKAS_UNKNOWN = re.compile(r"\d+:\?")
_ENOUGH_ROWS = 10  # for a usual class, so that a class which is absent is not absent by chance
_ENOUGH_PAIRS = 5  # to take two unlike names for one class
_ALIKE = 0.8  # as difflib measures two spellings


@dataclass(frozen=True)
class LabelPairs:
    """How often each truth stands with each verdict, both as they are to be read."""

    counts: Mapping[tuple[Label, Label], int]

    def _side(self, at: int) -> dict[str, tuple[Label, int]]:
        found: dict[str, tuple[Label, int]] = {}
        for pair, count in self.counts.items():
            label = pair[at]
            if to_vocabulary_word(label) not in MISSING:
                first, so_far = found.get(fold_label(label), (label, 0))
                found[fold_label(label)] = first, so_far + count
        return found

    @cached_property
    def truths(self) -> dict[str, tuple[Label, int]]:
        """By folded name, each class's first spelling and its count."""
        return self._side(0)

    @cached_property
    def verdicts(self) -> dict[str, tuple[Label, int]]:
        no_class = ("unsure", UNSCANNED_WORD)
        return {
            name: each
            for name, each in self._side(1).items()
            if to_vocabulary_word(name) not in no_class
        }


def _or_list_it(label: Label) -> str:
    return (
        f"If it is no class, give {format_option('relabel', f'{normalize_label(label)}=')}. If it "
        "is one, list "
        f"every class with {format_option('labels')}."
    )


def _refuse_names_of_nothing(pairs: LabelPairs) -> None:
    """NA is a class too if the verdicts have it as well, or the other classes are codes like it."""
    given = {fold_label(verdict) for _, verdict in pairs.counts}
    are_codes = all(
        re.fullmatch("[A-Z]{2,4}", normalize_label(x)) for x, _ in pairs.truths.values()
    )
    for truth in (truth for truth, _ in pairs.counts if fold_label(truth) in _NAMES_TOO):
        if fold_label(truth) in given or (normalize_label(truth) == "NA" and are_codes):
            cause = f"{quote(truth)} could be a class, or a truth that is not known"
            raise LabelError(cause, _or_list_it(truth), "truth", truth)


def _refuse_marks_for_unknown(pairs: LabelPairs) -> None:
    for name, (truth, _) in pairs.truths.items():
        is_negative_class = name == "-1" and "0" not in pairs.truths
        is_mark = (name in _PERHAPS_MISSING and not is_negative_class) or _WEKAS_UNKNOWN.match(name)
        if is_mark and pairs.verdicts and name not in pairs.verdicts:
            cause = f"no verdict is {quote(truth)}, so it could mean that the truth is not known"
            raise LabelError(cause, _or_list_it(truth), "truth", truth)


def strip_punctuation(name: str) -> str:
    """What is left of a name without punctuation; nothing for a number, where a sign matters."""
    if re.fullmatch(r"[-+.\d]+", name):
        return ""
    return re.sub(r"[\W_]", "", name)


def _two_names(truth: Label, verdict: Label) -> LabelError:
    rule = f"{normalize_label(verdict)}={normalize_label(truth)}"
    return LabelError(
        f"no truth is {quote(verdict)}, which could be another name for {quote(truth)}",
        f"If it is, give {format_option('relabel', rule)}. If they are two classes, list "
        "every class with "
        f"{format_option('labels')}.",
        "verdict",
        verdict,
    )


def _is_misspelt(one: str, other: str) -> bool:
    differ_in_numbers = re.sub(r"\d", "", one) == re.sub(r"\d", "", other)
    return not differ_in_numbers and SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _refuse_two_names(pairs: LabelPairs) -> None:
    """A verdict that no truth has may be a true class under another name."""
    strangers = {name: each for name, each in pairs.verdicts.items() if name not in pairs.truths}
    by_letters = {strip_punctuation(name): truth for name, (truth, _) in pairs.truths.items()}
    for name, (verdict, _) in strangers.items():
        # As in "unsafe S1" or "Answer: B.", unless the classes are phrases too.
        if _is_text(name, pairs.truths):
            words = set(re.findall(r"[^\W_]+", name))
        else:
            words = set()
        within = sorted(words & pairs.truths.keys())
        if strip_punctuation(name) and strip_punctuation(name) in by_letters:
            raise _two_names(by_letters[strip_punctuation(name)], verdict)
        if len(within) == 1:
            raise _two_names(pairs.truths[within[0]][0], verdict)
    for (truth, verdict), count in pairs.counts.items():
        ours, theirs = fold_label(truth), fold_label(verdict)
        if theirs in strangers and ours in pairs.truths and ours not in pairs.verdicts:
            is_usual = 2 * count > max(pairs.truths[ours][1], strangers[theirs][1])
            if is_usual and (count >= _ENOUGH_PAIRS or _is_misspelt(ours, theirs)):
                raise _two_names(truth, verdict)


def _is_text(name: str, classes: Collection[str]) -> bool:
    return " " in name and not any(" " in each for each in classes)


def _refuse_third_answers(pairs: LabelPairs, positive: str | None) -> None:
    """A verdict that no truth has would count as a true negative, or lower every average."""
    strangers = [each for name, each in pairs.verdicts.items() if name not in pairs.truths]
    sizes = [count for _, count in pairs.truths.values()]
    if not sizes or len(sizes) + len(strangers) <= 2:
        return
    is_well_known, is_binary = median(sizes) >= _ENOUGH_ROWS, len(sizes) <= 2
    for verdict, _ in sorted(strangers, key=lambda each: each[1]):
        is_text = _is_text(fold_label(verdict), pairs.truths)
        if is_binary + (positive is not None) + is_well_known + is_text < 2:
            continue
        if fold_label(verdict) != fold_label(positive):
            classes = format_list([truth for truth, _ in pairs.truths.values()], 6)
            remedy = (
                "If it means one of them, give "
                f"{format_option('relabel', f'{normalize_label(verdict)}=CLASS')}. "
                f"{_or_list_it(verdict)}"
            )
            cause = f"the verdict {quote(verdict)} is none of the true classes ({classes})"
            raise LabelError(cause, remedy, "verdict", verdict)


def refuse_ambiguous(pairs: LabelPairs, positive: str | None) -> None:
    _refuse_names_of_nothing(pairs)
    _refuse_marks_for_unknown(pairs)
    _refuse_two_names(pairs)
    _refuse_third_answers(pairs, positive)


def refuse_two_spellings(truths: Collection[str], verdicts: Collection[str]) -> None:
    """Of several labels an item, refuse one that only punctuation keeps from being a true one."""
    known, by_letters = (
        set(map(fold_label, truths)),
        {strip_punctuation(fold_label(name)): name for name in truths},
    )
    for verdict in verdicts:
        if (
            fold_label(verdict) not in known
            and (bare := strip_punctuation(fold_label(verdict)))
            and bare in by_letters
        ):
            raise _two_names(by_letters[bare], verdict)
