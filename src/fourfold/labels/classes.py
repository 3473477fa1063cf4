"""Inference of the classes, and of the positive class, from the distinct labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fourfold.errors import InputError, Note, format_list, format_option, quote, suggest
from fourfold.labels.ambiguities import LabelPairs, refuse_ambiguous, strip_punctuation
from fourfold.labels.conventions import apply_label_conventions
from fourfold.labels.vocabulary import (
    IS_SPAM,
    MAIL,
    MISSING,
    PAIRS,
    UNSCANNED_WORD,
    UNSURE_WORDS,
    VERDICTS_ONLY,
    LabelError,
    are_binary_words,
    fold_label,
    normalize_label,
    to_vocabulary_word,
)
from fourfold.stats.words import Terminology
from fourfold.tally.rows import Categorical, Label, Rows, sum_by

_COMMON_WORDS = ("spam", "ham", "junk", "yes", "no", "true", "false")
MOST_CLASSES = 10_000
UNLABELLED, UNSURE, UNSCANNED, SET_ASIDE = -1, -2, -3, -4
SET_ASIDE_LABEL = "\0set aside"  # for a verdict that is left out because another filter's is

_Seen = Mapping[str, Mapping[Label, int]]  # for each role, how often each label occurs


@dataclass(frozen=True)
class Classes:
    """The class names, and what each raw label means.

    `meanings[role][label]` is an index into `names`, or UNLABELLED, UNSURE, UNSCANNED or SET_ASIDE.
    """

    names: tuple[str, ...]
    meanings: Mapping[str, Mapping[Label, int]]
    positive: int | None = None
    about_mail: bool = False
    notes: tuple[Note, ...] = ()
    # For multilabel data, these are the labels, and the classes are EXACT and INEXACT.
    several: tuple[str, ...] = ()

    def words_for(self, positive: int | None) -> Terminology:
        """Return the wording for reports that treat the class at this index as positive."""
        if positive is None:
            return Terminology.for_classes("the positive class", "the rest")
        if self.about_mail and positive == 0:
            return Terminology()
        named = [f"class {n}" if n.lstrip("-").isdigit() else quote(n) for n in self.names[:2]]
        if len(self.names) == 2:
            return Terminology.for_classes(named[positive], named[1 - positive])
        name = self.names[positive]
        return Terminology.for_classes(
            f"class {name}" if name.isdigit() else quote(name), "the rest"
        )


def resolve_labels(matrix: Rows, positive: str | None, labels: Sequence[str] | None) -> Classes:
    """Infer the classes from the distinct (truth, verdict) pairs in `matrix`.

    `positive` names the positive class, and `labels` lists the classes explicitly. Raises
    `LabelError` for a label that is unusable or ambiguous.
    """
    written: dict[str, Counter[Label]] = {"truth": Counter(), "verdict": Counter()}
    for role, column in matrix.labels.items():
        totals = sum_by(column.codes, matrix.copies, len(column.labels))
        used = set(column.used())
        for label, total in zip(column.labels, totals.tolist(), strict=True):
            if label in used and label != SET_ASIDE_LABEL:
                written[role][label] += total
    for role in written:
        _refuse_unusable(role, written[role])

    replacements, notes = apply_label_conventions(written, labels)
    seen: dict[str, Counter[Label]] = {role: Counter() for role in written}
    for role in written:
        for label, total in written[role].items():
            seen[role][replacements[role].get(label, label)] += total
    try:
        classes = _infer_classes(seen, labels)
        if not labels and classes.positive is None:
            refuse_ambiguous(_count_pairs(matrix, replacements), positive)
    except LabelError as error:
        originals = {new: old for old, new in replacements[error.role].items()}
        error.label = originals.get(error.label, error.label)
        raise
    meanings = {
        role: {
            label: role_meanings[replacements[role].get(label, label)] for label in written[role]
        }
        | {SET_ASIDE_LABEL: SET_ASIDE}
        for role, role_meanings in classes.meanings.items()
    }
    if positive is None:
        index = classes.positive
    else:
        index = find_class_index(positive, classes)
    return Classes(classes.names, meanings, index, classes.about_mail, (*notes, *classes.notes))


def _count_pairs(matrix: Rows, replacements: Mapping[str, Mapping[Label, Label]]) -> LabelPairs:
    sides = []
    for role in ("truth", "verdict"):
        column = matrix.labels.get(role, Categorical((None,), np.zeros(len(matrix), np.intp)))
        role_replacements = {SET_ASIDE_LABEL: None, **replacements[role]}
        labels = [role_replacements.get(label, label) for label in column.labels]
        sides.append([labels[code] for code in column.codes.tolist()])
    counts = Counter[tuple[Label, Label]]()
    for truth, verdict, copies in zip(*sides, matrix.copies.tolist(), strict=True):
        counts[truth, verdict] += copies
    return LabelPairs(counts)


def _infer_classes(seen: _Seen, labels: Sequence[str] | None) -> Classes:
    truths = {to_vocabulary_word(label) for label in labels or seen["truth"]} - MISSING
    verdicts = {to_vocabulary_word(label) for label in seen["verdict"]} - MISSING
    verdicts -= {*UNSURE_WORDS, UNSCANNED_WORD}
    truths_are_binary = are_binary_words(truths) and not truths & VERDICTS_ONLY
    verdicts_fit = are_binary_words(truths | verdicts) and not _has_error_code(verdicts)
    if truths_are_binary and (labels or verdicts_fit):
        return _two_known_classes(seen, truths, verdicts)
    if not labels:
        _refuse_mixtures(seen, truths, verdicts)
    return _named_classes(seen, labels)


def _how_to_relabel() -> str:
    """Return generic advice, because the mapping from verdicts to truths cannot be guessed."""
    return (
        "Say what each verdict means, with one "
        f"{format_option('relabel', 'VERDICT=TRUTH')} for each."
    )


def _has_error_code(verdicts: set[str]) -> bool:
    """Return whether -1 marks a failure, which it does if another verdict already means ham."""
    return "-1" in verdicts and any(IS_SPAM.get(verdict) is False for verdict in verdicts - {"-1"})


def _refuse_unusable(role: str, labels: Collection[Label]) -> None:
    if len(labels) > MOST_CLASSES:
        raise _not_a_class_error(role, labels)
    for label in labels:
        if label and "\ufffd" in label:
            remedy = (
                f"Save the file as UTF-8, or name its {format_option('encoding')}, such as cp1252."
            )
            raise LabelError(f"{quote(label)} is not UTF-8 text", remedy, role, label)
        if label and re.fullmatch(r"#[A-Z][A-Z/0]+[!?]", label.strip()):
            cause = f"{quote(label)} is a spreadsheet's error, not a label"
            raise LabelError(cause, "Correct or empty this cell.", role, label)


def _not_a_class_error(role: str, labels: Collection[Label]) -> LabelError:
    return LabelError(
        f"the {role} has {len(labels):,} different values ({format_list(labels, 3)}), "
        "so it looks like an id or a score, not a class",
        f"Name the right column with {format_option(role)}. The limit is {MOST_CLASSES:,} classes.",
        role,
        next(iter(labels)),
    )


def _refuse_mixtures(seen: _Seen, truths: set[str], verdicts: set[str]) -> None:
    """Raise if treating every label as its own class would hide a mistake in the input."""
    for label in seen["verdict"]:
        if to_vocabulary_word(label) not in truths and re.fullmatch(
            r"-?\d*[.,]\d+(e-?\d+)?", fold_label(label)
        ):
            remedy = (
                f"If this column holds scores, name it with {format_option('score')} and give a "
                f"{format_option('threshold')}."
            )
            raise LabelError(f"{quote(label)} is not a verdict", remedy, "verdict", label)
    all_words = truths | verdicts
    unknown_words = all_words - IS_SPAM.keys()
    if _has_error_code(verdicts):
        unknown_words.add("-1")
    yes_and_no = {"yes", "no"} <= all_words or {"true", "false"} <= all_words
    looks_binary = bool(all_words & MAIL.keys()) or (yes_and_no and len(unknown_words) <= 2)
    n_rows = sum(seen["truth"].values())
    are_disjoint = bool(truths and verdicts) and not truths & verdicts
    if (
        len(truths) >= max(n_rows / 2, 3)
        and (are_disjoint or not verdicts)
        and (looks_binary or n_rows >= 10)
    ):
        raise _not_a_class_error("truth", seen["truth"])
    if are_disjoint and looks_binary and not verdicts & IS_SPAM.keys() and len(verdicts) > 1:
        raise _disjoint_labels_error(seen, truths, verdicts)
    if looks_binary:
        for role, words in (("truth", truths), ("verdict", verdicts)):
            for label in seen[role]:
                if to_vocabulary_word(label) in unknown_words & words:
                    spellings = _spellings_of([*seen["truth"], *seen["verdict"]], all_words)
                    raise _unknown_word_error(role, label, spellings)
    if are_disjoint and (n_rows >= 10 or len(truths) > 1):
        raise _disjoint_labels_error(seen, truths, verdicts)


def _spellings_of(labels: Iterable[Label], words: Collection[str]) -> list[str]:
    return sorted(
        {normalize_label(label) for label in labels if to_vocabulary_word(label) in words}
    )


def _disjoint_labels_error(seen: _Seen, truths: set[str], verdicts: set[str]) -> LabelError:
    return LabelError(
        f"no verdict ({format_list(_spellings_of(seen['verdict'], verdicts), 4)}) is one of the "
        "true classes "
        f"({format_list(_spellings_of(seen['truth'], truths), 4)})",
        f"{_how_to_relabel()} Or check {format_option('truth')} and {format_option('verdict')}.",
        "verdict",
        next(label for label in seen["verdict"] if to_vocabulary_word(label) in verdicts),
    )


def _unknown_word_error(role: str, label: Label, all_labels: Sequence[str]) -> LabelError:
    return LabelError(
        f"{quote(label)} is not a known word for spam or ham",
        f"{suggest(to_vocabulary_word(label), _COMMON_WORDS)}"
        f"Say what it means with {format_option('relabel', f'{normalize_label(label)}=spam')} or "
        "=ham, or with "
        "nothing after the = if it is no label. If it is a class of its own, list every class "
        f"with {format_option('labels')} (here {format_list(all_labels)}).",
        role,
        label,
    )


def _map_labels(
    seen: _Seen, index_of: Callable[[Label], int | None], names: Sequence[str]
) -> dict[str, dict[Label, int]]:
    def meaning(role: str, label: Label) -> int:
        index = index_of(label)
        if index is not None:
            return index
        word = to_vocabulary_word(label)
        if word in MISSING:
            return UNLABELLED if role == "truth" else UNSCANNED
        if role == "verdict" and word in UNSURE_WORDS:
            return UNSURE
        if role == "verdict" and word == UNSCANNED_WORD:
            return UNSCANNED
        raise LabelError(
            f"{quote(label)} is not one of the classes ({format_list(names)})",
            f"{suggest(normalize_label(label), names)}Add it to {format_option('labels')}, "
            "or rename it "
            f"with {format_option('relabel')}.",
            role,
            label,
            "unknown-class",
        )

    return {role: {label: meaning(role, label) for label in seen[role]} for role in seen}


def _two_known_classes(seen: _Seen, truths: set[str], verdicts: set[str]) -> Classes:
    def side(is_spam: bool) -> list[str]:
        return sorted(name for name in truths if IS_SPAM[name] == is_spam)

    spam, ham = side(True), side(False)
    about_mail = bool((truths | verdicts) & MAIL.keys()) or not truths
    partner = PAIRS | {no: yes for yes, no in PAIRS.items()} | {"-1": "1"}
    names = (
        spam[0] if len(spam) == 1 else partner.get("".join(ham), "spam"),
        ham[0] if len(ham) == 1 else partner.get("".join(spam), "ham"),
    )
    notes = tuple(
        Note("merged-labels", f"The truths {format_list(words)} were read as one class.")
        for words in (spam, ham)
        if len(words) > 1
    )
    index = {name: int(not is_spam) for name, is_spam in IS_SPAM.items()}
    meanings = _map_labels(seen, lambda label: index.get(to_vocabulary_word(label)), names)
    return Classes(names, meanings, 0, about_mail, notes)


def _named_classes(seen: _Seen, labels: Sequence[str] | None) -> Classes:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for role in seen:
        for label, count in seen[role].items():
            word = to_vocabulary_word(label)
            # A verdict such as "unsure" is a class only if some truth is that too.
            is_abstention = role == "verdict" and word in ("unsure", UNSCANNED_WORD)
            if is_abstention and fold_label(label) not in spellings:
                continue
            if word not in MISSING:
                spellings[fold_label(label)][normalize_label(label)] += count
    notes = []
    if labels:
        names = list(dict.fromkeys(map(normalize_label, labels)))
    else:
        commonest = (
            max(variants, key=lambda s: (variants[s], s)) for variants in spellings.values()
        )
        names = sorted(commonest, key=natural_sort_key)
        if merged := [
            name for variants in spellings.values() if len(variants) > 1 for name in variants
        ]:
            text = (
                "Labels that differ only in letter case were read as one class: "
                f"{format_list(merged)}. "
                f"To keep them apart, list them with {format_option('labels')}."
            )
            notes.append(Note("merged-labels", text))
    if not labels and any(normalize_label(label) == "NA" for label in seen["truth"]):
        text = (
            'The truth "NA" was read as no truth. If it is a class, list it with '
            f"{format_option('labels')}."
        )
        notes.append(Note("missing-or-class", text))
    stripped_counts = Counter(map(strip_punctuation, names))
    if alike := [
        name
        for name in names
        if stripped_counts[strip_punctuation(name)] > 1 and strip_punctuation(name)
    ]:
        text = f"These were kept as separate classes, but look alike: {format_list(alike)}."
        notes.append(Note("similar-labels", text, level="warning"))

    exact = {name: index for index, name in enumerate(names)}
    folded = {fold_label(name): index for index, name in enumerate(names)}
    meanings = _map_labels(
        seen, lambda x: exact.get(normalize_label(x), folded.get(fold_label(x))), names
    )
    return Classes(tuple(names), meanings, notes=tuple(notes))


def is_number(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,15}(\.\d+)?", name))


def natural_sort_key(name: str) -> tuple[float, str]:
    """Return a key that sorts numbers by value, then text, with "class 9" before "class 10"."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
    return float(name) if is_number(name) else float("inf"), padded


def find_class_index(positive: str, classes: Classes) -> int:
    """Return the index of the named class, matching exactly, then by case, then by synonym."""
    for normalize in (normalize_label, fold_label):
        if normalize(positive) in (names := [normalize(name) for name in classes.names]):
            return names.index(normalize(positive))
    if classes.positive is not None and to_vocabulary_word(positive) in IS_SPAM:
        return int(not IS_SPAM[to_vocabulary_word(positive)])
    raise InputError(
        f"{quote(positive)} is not one of the classes ({format_list(classes.names)})",
        f"{suggest(positive, classes.names)}For a class that this data lacks, list all "
        f"with {format_option('labels')}.",
        format_option("positive"),
    )
