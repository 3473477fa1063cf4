"""Scores whose thresholds can be worked out on paper, and the advice that they get."""

import fourfold as ff

# The good mail has the scores 0 to 99, and the spam 80 to 179. Of 100, the most errors that
# certify 5% are 1, those for 10% are 4, and those for 30% are 22.
TRUTH, SCORES = [0] * 100 + [1] * 100, [*range(100), *range(80, 180)]


def get_config_lines(tuning):
    """Return the advised configuration, which must be the same in the JSON and the text."""
    [entry] = tuning.to_dict()["filters"].values()
    lines = "".join(f"{line}\n" for line in entry["configuration"])
    assert f"\n{lines}" in str(tuning)
    return lines


def make_advice(name, threshold, budget="fpr=5%"):
    """Return the configuration for scores whose only threshold within the budget is the given one."""
    score = [threshold - 0.001] * 700 + [threshold] * 700
    return get_config_lines(ff.tune([0] * 700 + [1] * 700, {name: score}, budget=budget))
