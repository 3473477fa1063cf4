"""Validation of counts, weights, strata and class scores, shared by all readers."""

from collections.abc import Callable

import numpy as np

from fourfold.errors import InputError, format_empty_option, format_option
from fourfold.labels.vocabulary import MISSING, fold_label, to_vocabulary_word
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.tally.rows import Categorical, Floats, Ints, Label, Mask

# These bound the largest weight, so that products of sums stay within floating-point range.
_MIN_SCALE, _MAX_SCALE = 1e-30, 1e30
NO_STRATUM = ("", "nan", "<na>")  # "NA" is not listed, because it can mean North America.
THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+$"  # Such a comma could be a decimal mark, or not.
WEIGHTS = "A weight is how many messages a row stands for: a finite number, 0 or more."


def mark_invalid_counts(counts: Floats) -> Mask:
    """Return a mask of the values that are not whole numbers from 0 to `MOST_MESSAGES`."""
    return np.asarray(~((counts >= 0) & (counts <= MOST_MESSAGES) & (np.floor(counts) == counts)))


def check_count_total(counts: Ints, place: str) -> Ints:
    if counts.sum(dtype=float) > MOST_MESSAGES:
        raise InputError(
            "the counts add up to more than 10^15", "That is the limit. Check them.", place
        )
    return counts


def _is_labelled(column: Categorical) -> Mask:
    return np.asarray(column.lookup(lambda label: to_vocabulary_word(label) not in MISSING) > 0)


def mark_invalid_weights(weights: Floats, truth: Categorical) -> Mask:
    """Return a mask of the weights that are negative, infinite or missing.

    An unlabelled row was not sampled, so its weight may be missing.
    """
    return np.asarray((weights < 0) | np.isinf(weights) | (np.isnan(weights) & _is_labelled(truth)))


def check_weight_range(weights: Floats, place: str) -> Floats:
    """Return `weights`, or raise if their scale could cause overflow or underflow."""
    largest = np.nanmax(weights, initial=0)
    if largest and not _MIN_SCALE <= largest <= _MAX_SCALE:
        remedy = f"The limits are {_MIN_SCALE:g} and {_MAX_SCALE:g}. Scale all the weights alike."
        raise InputError(f"the largest weight is {largest:g}", remedy, place)
    return weights


def refuse_no_stratum(
    strata: Categorical, truth: Categorical, locate: Callable[[Label, int], str]
) -> None:
    """Raise if a labelled row has no stratum."""
    is_empty = strata.lookup(lambda label: fold_label(label) in NO_STRATUM) > 0
    if is_empty.any() and (bad := is_empty & _is_labelled(truth)).any():
        row = int(np.argmax(bad))
        remedy = "Give every labelled row the stratum from which it was drawn."
        raise InputError(
            "this row has no stratum", remedy, locate(strata.labels[strata.codes[row]], row)
        )


def refuse_partly_scored(scores: Floats, place: Callable[[int, int], str]) -> None:
    """Raise if a row has scores for some classes but not for all."""
    if not np.isnan(scores.min(initial=0)):
        return
    missing = np.isnan(scores)
    is_partial = missing.any(1) & ~missing.all(1)
    if is_partial.any():
        row = int(is_partial.argmax())
        raise InputError(
            "this item has scores for some classes, but not for all",
            "Fill them in, with 0 for a class that the model ruled out.",
            place(row, int(missing[row].argmax())),
        )


def unmatched_replicates_error(place: str) -> InputError:
    return InputError(
        "nothing says which rows of the replicates are the same item, and their truths are not "
        "in the same order",
        f"Give each row's item as {format_option('id')}. If no item is in two replicates, give "
        f"{format_empty_option('cluster')}.",
        place,
    )
