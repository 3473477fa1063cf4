"""Small data sets whose differences can be worked out on paper."""

NO_ERRORS, FOUR_ERRORS, TEN_ERRORS = (), range(4), range(10)
MAIL_LABELS = ["spam", "spam", "ham", "ham"]
TWO_SCORES = {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]}
SIX_SPAM_LABELS = [1] * 6 + [0] * 2


def make_filters_with_errors(size=40, **errors):
    """Return the arguments of `compare` for `size` spam and as many good messages.

    Each filter is given as the indices of its false negatives and of its false positives.
    """
    verdicts = {
        name: ["ham" if at in missed else "spam" for at in range(size)]
        + ["spam" if at in lost else "ham" for at in range(size)]
        for name, (missed, lost) in errors.items()
    }
    return {"truth": ["spam"] * size + ["ham"] * size, "verdict": verdicts, "all": True}


def get_ties(comparison):
    return {place.filter: list(place.tied_with) for place in comparison.ranking}
