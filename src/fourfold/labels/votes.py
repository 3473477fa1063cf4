"""Several annotators' labels for each item: their majority, and the votes behind it."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fourfold.labels.conventions import Relabelling
from fourfold.labels.vocabulary import (
    IS_SPAM,
    MISSING,
    are_binary_words,
    fold_label,
    to_vocabulary_word,
)
from fourfold.tally.rows import Categorical, Label

_SIDES = {True: "spam", False: "ham"}


def name_vote(label: Label, *, is_binary: bool) -> str:
    """Return the spelling under which the votes for a class are counted."""
    word = to_vocabulary_word(label)
    return _SIDES[IS_SPAM[word]] if is_binary and word in IS_SPAM else fold_label(label)


def parse_votes(cell: Label) -> Counter[str]:
    return Counter(json.loads(cell or "{}"))


def count_votes(
    columns: Sequence[Categorical], relabel: Sequence[str], labels: Sequence[str] | None
) -> tuple[Categorical, Categorical]:
    """Return each item's commonest label as it was written, or none for a tie, and its votes."""
    written = list(dict.fromkeys(label for column in columns for label in column.used()))
    renamed = Relabelling(relabel).map_labels(written)
    unknown = MISSING - set(map(fold_label, labels or ()))
    meant = {x: renamed.get(x, x) for x in written}
    meant = {x: label for x, label in meant.items() if to_vocabulary_word(label) not in unknown}
    words = set(map(to_vocabulary_word, meant.values()))
    is_binary = are_binary_words(words)
    names = {x: name_vote(label, is_binary=is_binary) for x, label in meant.items()}
    spelling = {names[x]: x for x in sorted(names, key=str, reverse=True)}

    order = {name: number for number, name in enumerate(sorted(spelling))}
    numbers = [column.lookup(lambda x: order.get(names.get(x, ""), -1)) for column in columns]
    patterns, codes = np.unique(np.sort(np.transpose(numbers)), axis=0, return_inverse=True)
    classes, truths, votes = list(order), list[Label](), list[Label]()
    for pattern in patterns.tolist():
        tally = Counter(classes[number] for number in pattern if number >= 0)
        leaders = [name for name, count in tally.items() if count == max(tally.values())]
        truths.append(spelling[leaders[0]] if len(leaders) == 1 else None)
        votes.append(json.dumps(tally) if tally else None)
    truth = Categorical(tuple(truths), codes.ravel()).merge_equal_labels()
    return truth, Categorical(tuple(votes), codes.ravel())
