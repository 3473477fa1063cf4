"""What a Transformers Trainer predicts: logits, and the true classes by their numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fourfold.errors import InputError, format_option
from fourfold.sources.plan import ReadPlan
from fourfold.sources.source import ONLY_FILTER

_IGNORED = -100  # marks padding, and the tokens that have no label
_PLACE = "the predictions"


def _is_output(value: object) -> bool:
    return hasattr(value, "predictions") and hasattr(value, "label_ids")


def holds_trainer_output(value: object) -> bool:
    """Return whether `value` is a PredictionOutput or an EvalPrediction, or a mapping to some."""
    if isinstance(value, Mapping):
        return bool(value) and all(map(_is_output, value.values()))
    return _is_output(value)


def _get_logits(output: Any) -> NDArray[Any]:
    predictions = output.predictions  # Some models add their hidden states.
    return np.asarray(predictions[0] if isinstance(predictions, tuple) else predictions)


def _check(outputs: Mapping[Any, Any], plan: ReadPlan) -> None:
    first, *others = outputs.values()
    if plan.verdict is not None or plan.score is not None:
        raise InputError("a Trainer's output holds its own scores", "Give it by itself.", _PLACE)
    if first.label_ids is None:
        raise InputError("there are no true labels", "Predict on a labelled data set.", _PLACE)
    if not all(np.array_equal(first.label_ids, other.label_ids) for other in others):
        raise InputError("the true labels differ", "Predict on the same data set.", _PLACE)
    for logits in map(_get_logits, outputs.values()):
        shape = np.shape(first.label_ids)
        is_of_classes = shape in (logits.shape, logits.shape[:-1]) and logits.ndim > 1
        if not is_of_classes or logits.dtype.kind != "f" or logits.shape[-1] < 2:
            cause = f"the shape {logits.shape} does not hold a logit for each item and class"
            remedy = (
                f"Give the truth, and a {format_option('verdict')} or {format_option('score')}."
            )
            raise InputError(cause, remedy, _PLACE)


def unpack_trainer_output(plan: ReadPlan) -> ReadPlan:
    """Return the plan with the truths and probabilities of the output given as its `truth`."""
    outputs = plan.truth if isinstance(plan.truth, Mapping) else {ONLY_FILTER: plan.truth}
    _check(outputs, plan)
    logits = {name: _get_logits(output) for name, output in outputs.items()}
    truth = np.asarray(next(iter(outputs.values())).label_ids)
    shape = next(iter(logits.values())).shape
    names = plan.labels or tuple(map(str, range(shape[-1])))
    if truth.shape == shape:  # several labels an item
        scores = {name: expit(values) for name, values in logits.items()}
        verdicts = {name: values >= 0 for name, values in logits.items()}
        given = None if plan.threshold is not None else verdicts
        return replace(plan, truth=truth.astype(int), verdict=given, score=scores, labels=names)
    is_labelled = truth != _IGNORED
    if len(names) != shape[-1] or not np.isin(truth[is_labelled], range(len(names))).all():
        cause = f"the {shape[-1]:,} logits of an item do not fit the classes"
        raise InputError(cause, f"Give one of {format_option('labels')} for each logit.", _PLACE)
    classes = np.array([*names, None], object)[np.where(is_labelled, truth, -1).astype(int)]
    scores = {name: softmax(values.astype(float), axis=-1) for name, values in logits.items()}
    if truth.ndim == 1:
        return replace(plan, truth=classes, score=scores, labels=names)
    sentence = np.nonzero(is_labelled)[0]  # The tokens of one sentence are not independent.
    return replace(
        plan,
        truth=classes[is_labelled],
        score={name: values[is_labelled] for name, values in scores.items()},
        labels=names,
        cluster=sentence if plan.cluster is None else plan.cluster,
    )
