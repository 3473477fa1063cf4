"""One filter's figures in the forms that other tools take."""

from collections.abc import Collection, Mapping

import numpy as np

from fourfold.errors import InputError
from fourfold.stats.estimate import Estimate
from fourfold.tally.rows import Amounts


def flatten_metrics(measures: Mapping[str, Estimate]) -> dict[str, float]:
    """MLflow refuses a name with an @."""
    return {
        key.replace("@", "_at_") + suffix: float(number)
        for key, estimate in measures.items()
        for suffix, number in (
            ("", estimate.value),
            ("_low", estimate.low),
            ("_high", estimate.high),
        )
        if number is not None
    }


def as_array(matrix: Mapping[tuple[str, str | None], float], classes: Collection[str]) -> Amounts:
    if not (classes and matrix):
        remedy = "It needs verdicts or a threshold, TN, and one label an item. See also .classes."
        raise InputError("there is no whole matrix", remedy)
    position = {name: at for at, name in enumerate(classes)}
    is_whole = all(count % 1 == 0 for count in matrix.values())
    array = np.zeros((len(classes), len(classes)), np.int64 if is_whole else float)
    for (truth, verdict), count in matrix.items():
        if verdict is not None:
            array[position[truth], position[verdict]] = count
    return array
