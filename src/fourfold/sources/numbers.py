"""What counts, weights and strata must be, wherever they were read."""

from collections.abc import Callable

import numpy as np

from fourfold.errors import InputError
from fourfold.labels.vocabulary import MISSING, fold_label, to_vocabulary_word
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.tally.rows import Categorical, Floats, Ints, Label, Mask

_LIGHTEST, _HEAVIEST = 1e-30, 1e30  # for the largest weight, so that products of sums stay in range
NO_STRATUM = ("", "nan", "<na>")  # only an empty cell is none: NA can be North America
WEIGHTS = "A weight is how many messages a row stands for: a finite number, 0 or more."


def mark_invalid_counts(counts: Floats) -> Mask:
    return np.asarray(~((counts >= 0) & (counts <= MOST_MESSAGES) & (np.floor(counts) == counts)))


def check_count_total(counts: Ints, place: str) -> Ints:
    if counts.sum(dtype=float) > MOST_MESSAGES:
        raise InputError("the counts add up to more than 10^15", "Check the column.", place)
    return counts


def _has_word(column: Categorical) -> Mask:
    return np.asarray(column.lookup(lambda label: to_vocabulary_word(label) not in MISSING) > 0)


def mark_invalid_weights(weights: Floats, truth: Categorical) -> Mask:
    """A row without a truth was not in the sample, and needs no weight."""
    return np.asarray((weights < 0) | np.isinf(weights) | (np.isnan(weights) & _has_word(truth)))


def check_weight_range(weights: Floats, place: str) -> Floats:
    largest = np.nanmax(weights, initial=0)
    if largest and not _LIGHTEST <= largest <= _HEAVIEST:
        remedy = f"The limits are {_LIGHTEST:g} and {_HEAVIEST:g}. Scale all the weights alike."
        raise InputError(f"the largest weight is {largest:g}", remedy, place)
    return weights


def refuse_no_stratum(
    strata: Categorical, truth: Categorical, locate: Callable[[Label, int], str]
) -> None:
    is_empty = strata.lookup(lambda label: fold_label(label) in NO_STRATUM) > 0
    if is_empty.any() and (bad := is_empty & _has_word(truth)).any():
        row = int(np.argmax(bad))
        remedy = "Give every row that has a truth the stratum from which it was drawn."
        raise InputError(
            "this row has no stratum", remedy, locate(strata.labels[strata.codes[row]], row)
        )


def refuse_partly_scored(scores: Floats, place: Callable[[int, int], str]) -> None:
    """An item has a score for every class, or else is unscanned and has none."""
    if not np.isnan(scores.min(initial=0)):
        return
    missing = np.isnan(scores)
    for row in np.flatnonzero(missing.any(1) & ~missing.all(1))[:1].tolist():
        raise InputError(
            "this item has scores for some classes, but not for all",
            "Fill them in, with 0 for a class that the model ruled out.",
            place(row, int(missing[row].argmax())),
        )
