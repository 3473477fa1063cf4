"""Checks that reject labels with two plausible meanings, which would give different results.

They are skipped when the user lists the classes explicitly.
"""

import re
from collections import defaultdict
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

_AMBIGUOUS_NA = ("na", "n/a", "null")  # missing to R or SQL, but also North America, or a class
_PERHAPS_MISSING = {
    *("?", "??", "???", ".", "-", "--", "-1", "-9", "-99", "-999", "-100"),
    *("ignore", "missing", "none", "nil", "unknown", "unlabeled", "unlabelled", "tbd"),
}
_WEKAS_UNKNOWN = re.compile(r"\d+:\?")
_ENOUGH_ROWS = 10  # With a median class this large, a class is unlikely to be absent by chance.
_ENOUGH_PAIRS = 5  # the co-occurrences needed to suspect that dissimilar names are one class
_MIN_SIMILARITY = 0.8  # the least difflib similarity ratio that suggests a misspelling


@dataclass(frozen=True)
class LabelPairs:
    """The count of each (truth, verdict) pair, after label conventions have been applied."""

    counts: Mapping[tuple[Label, Label], int]

    @cached_property
    def written(self) -> tuple[Mapping[Label, int], Mapping[Label, int]]:
        """The count of each truth and of each verdict, as they were written."""
        truths, verdicts = defaultdict[Label, int](int), defaultdict[Label, int](int)
        for (truth, verdict), count in self.counts.items():
            truths[truth] += count
            verdicts[verdict] += count
        return truths, verdicts

    def _count_labels(self, at: int) -> dict[str, tuple[Label, int]]:
        totals: dict[str, tuple[Label, int]] = {}
        for label, count in self.written[at].items():
            if to_vocabulary_word(label) not in MISSING:
                first, total = totals.get(fold_label(label), (label, 0))
                totals[fold_label(label)] = first, total + count
        return totals

    @cached_property
    def truths(self) -> dict[str, tuple[Label, int]]:
        """Each true class's first spelling and count, keyed by case-folded name."""
        return self._count_labels(0)

    @cached_property
    def verdicts(self) -> dict[str, tuple[Label, int]]:
        no_class = ("unsure", UNSCANNED_WORD)
        return {
            name: entry
            for name, entry in self._count_labels(1).items()
            if to_vocabulary_word(name) not in no_class
        }


def _relabel_or_list_remedy(label: Label) -> str:
    return (
        f"If it is no class, give {format_option('relabel', f'{normalize_label(label)}=')}. If it "
        "is one, list "
        f"every class with {format_option('labels')}."
    )


def _refuse_ambiguous_na(pairs: LabelPairs) -> None:
    """Reject a truth such as NA if it is also predicted, or if the classes are similar codes."""
    truths, verdicts = pairs.written
    given = set(map(fold_label, verdicts))
    are_codes = all(
        re.fullmatch("[A-Z]{2,4}", normalize_label(x)) for x, _ in pairs.truths.values()
    )
    for truth in (truth for truth in truths if fold_label(truth) in _AMBIGUOUS_NA):
        if fold_label(truth) in given or (normalize_label(truth) == "NA" and are_codes):
            cause = f"{quote(truth)} could be a class, or a truth that is not known"
            raise LabelError(cause, _relabel_or_list_remedy(truth), "truth", truth)


def _refuse_missing_markers(pairs: LabelPairs) -> None:
    """Reject a truth such as "?" that is never predicted, and so may mark a missing label."""
    for name, (truth, _) in pairs.truths.items():
        is_negative_class = name == "-1" and "0" not in pairs.truths
        is_mark = (name in _PERHAPS_MISSING and not is_negative_class) or _WEKAS_UNKNOWN.match(name)
        if is_mark and pairs.verdicts and name not in pairs.verdicts:
            cause = f"no verdict is {quote(truth)}, so it could mean that the truth is not known"
            raise LabelError(cause, _relabel_or_list_remedy(truth), "truth", truth)


def strip_punctuation(name: str) -> str:
    """Return a name without punctuation or spaces, or "" for a number, whose sign matters."""
    if re.fullmatch(r"[-+.\d]+", name):
        return ""
    return re.sub(r"[\W_]", "", name)


def _alias_error(truth: Label, verdict: Label) -> LabelError:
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
    return not differ_in_numbers and SequenceMatcher(None, one, other).ratio() >= _MIN_SIMILARITY


def _refuse_aliases(pairs: LabelPairs) -> None:
    """Reject a predicted label that looks like another name for a true class."""
    unmatched = {name: entry for name, entry in pairs.verdicts.items() if name not in pairs.truths}
    by_letters = {strip_punctuation(name): truth for name, (truth, _) in pairs.truths.items()}
    for name, (verdict, _) in unmatched.items():
        # As in "unsafe S1" or "Answer: B.", unless the classes are phrases too.
        if _is_text(name, pairs.truths):
            words = set(re.findall(r"[^\W_]+", name))
        else:
            words = set()
        mentioned = sorted(words & pairs.truths.keys())
        bare = strip_punctuation(name)
        if bare and bare in by_letters:
            raise _alias_error(by_letters[bare], verdict)
        if len(mentioned) == 1:
            raise _alias_error(pairs.truths[mentioned[0]][0], verdict)
    if not unmatched:
        return
    for (truth, verdict), count in pairs.counts.items():
        true_name, predicted_name = fold_label(truth), fold_label(verdict)
        if (
            predicted_name in unmatched
            and true_name in pairs.truths
            and true_name not in pairs.verdicts
        ):
            is_usual = 2 * count > max(pairs.truths[true_name][1], unmatched[predicted_name][1])
            if is_usual and (count >= _ENOUGH_PAIRS or _is_misspelt(true_name, predicted_name)):
                raise _alias_error(truth, verdict)


def _is_text(name: str, classes: Collection[str]) -> bool:
    return " " in name and not any(" " in class_name for class_name in classes)


def _refuse_unknown_verdicts(pairs: LabelPairs, positive: str | None) -> None:
    """Reject a predicted label that is unlikely to be a class, as no truth has it.

    It would otherwise count as a true negative, or lower every average.
    """
    unmatched = [entry for name, entry in pairs.verdicts.items() if name not in pairs.truths]
    sizes = [count for _, count in pairs.truths.values()]
    if not sizes or len(sizes) + len(unmatched) <= 2:
        return
    has_enough_rows, is_binary = median(sizes) >= _ENOUGH_ROWS, len(sizes) <= 2
    for verdict, _ in sorted(unmatched, key=lambda entry: entry[1]):
        is_text = _is_text(fold_label(verdict), pairs.truths)
        if is_binary + (positive is not None) + has_enough_rows + is_text < 2:
            continue
        if fold_label(verdict) != fold_label(positive):
            classes = format_list([truth for truth, _ in pairs.truths.values()], 6)
            remedy = (
                "If it means one of them, give "
                f"{format_option('relabel', f'{normalize_label(verdict)}=CLASS')}. "
                f"{_relabel_or_list_remedy(verdict)}"
            )
            cause = f"the verdict {quote(verdict)} is none of the true classes ({classes})"
            raise LabelError(cause, remedy, "verdict", verdict)


def refuse_ambiguous(pairs: LabelPairs, positive: str | None) -> None:
    """Raise `LabelError` if a label could be a class, a missing value or another class's alias."""
    _refuse_ambiguous_na(pairs)
    _refuse_missing_markers(pairs)
    _refuse_aliases(pairs)
    _refuse_unknown_verdicts(pairs, positive)


def refuse_two_spellings(truths: Collection[str], verdicts: Collection[str]) -> None:
    """Reject a multilabel prediction that differs from a true label only in punctuation."""
    known = set(map(fold_label, truths))
    by_letters = {strip_punctuation(fold_label(name)): name for name in truths}
    for verdict in verdicts:
        bare = strip_punctuation(fold_label(verdict))
        if fold_label(verdict) not in known and bare and bare in by_letters:
            raise _alias_error(by_letters[bare], verdict)
