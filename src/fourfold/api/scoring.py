"""Any measure as scikit-learn's `scoring=`."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fourfold.analyses.inputs import validate_options
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings, measure_one_filter
from fourfold.api.keywords import check_keywords, collect_options
from fourfold.api.result import emit_warnings
from fourfold.errors import FourfoldWarning, InputError, format_option
from fourfold.labels.classes import resolve_labels
from fourfold.labels.conventions import Relabelling
from fourfold.options.commands import REPORT, SCORER
from fourfold.render.pages.report import ReportPage
from fourfold.sources.arrays.matrices import is_wide
from fourfold.stats import registry
from fourfold.stats.measure import Measure, TargetType
from fourfold.tally.rows import Categorical, Rows
from fourfold.tally.tally import Counts

_EPSILON = float(np.finfo(float).eps)
# An undefined value scores `_BEYOND` below the worst bound, which is taken as at most `_FAR` away.
_BEYOND, _FAR = 1e-6, 1e6
_SCIKIT_LEARN_ATTRIBUTES = (
    "_score_func",
    "_sign",
    "_kwargs",
    "_accept_sample_weight",
    "_get_metadata_request",
)


def _signed_score(result: ClassifierResult, measure: Measure) -> float:
    """Return a finite number that is higher for a better model, so that folds can be averaged."""
    if not result.evaluator.supports(measure):
        raise InputError(f"{measure.key} is undefined: {result[measure.key].undefined_because}")
    value, sign = result.value(measure.key), -1 if measure.better == "lower" else 1
    if value is not None and math.isinf(value) and measure.cells and result.counts:
        padded = Counts(**{cell: n + 0.5 for cell, n in asdict(result.counts).items()})
        value = replace(result.evaluator, counts=padded).value(measure)
    if value is None or not math.isfinite(value):
        return max(min(sign * bound for bound in measure.bounds), -_FAR) - _BEYOND
    return sign * value


def _takes_class_scores(measure: Measure) -> bool:
    kinds = (TargetType.CLASS_SCORES, TargetType.ONE_TRUTH_SCORES)
    return bool(measure.items and measure.items.needs in kinds)


def _class_scores(estimator: Any, features: Any) -> Any:
    """Return the estimator's probabilities or decision values, with a column for each class."""
    if not hasattr(estimator, "predict_proba"):
        scores = estimator.decision_function(features)
        if scores.ndim == 2:
            return scores
        return np.column_stack([-scores, scores])
    chances = estimator.predict_proba(features)
    if not isinstance(chances, list):
        return chances
    each = zip(chances, estimator.classes_, strict=True)  # of several labels, one pair for each
    return np.column_stack([pair @ (classes == 1) for pair, classes in each])


def _find_unseen_labels(classes: list[str], truth: Any) -> list[str]:
    """Return the true classes that the estimator never met in training."""
    return sorted({str(label) for label in np.unique(truth)} - {*classes})


@dataclass(frozen=True, eq=False)  # so that it has a hash, by which scikit-learn looks it up
class Scorer:
    key: str
    options: dict[str, Any]

    def __call__(
        self, estimator: Any, features: Any, truth: Any, sample_weight: Any = None
    ) -> float:
        measure = registry.find_measure(self.key)
        if is_wide(truth):
            findings = self._measure_label_sets(estimator, features, truth, sample_weight)
        else:
            classes = [str(label) for label in estimator.classes_]
            given = self._predict(estimator, features, classes, truth)
            findings = self._measure_labels(classes, truth, sample_weight, **given)
        emit_warnings(ReportPage(findings).notes)
        [result] = findings.results
        if result.value(self.key) is None and result.evaluator.supports(measure):
            text = f"{self.key} is undefined, and so counts as the worst: "
            warnings.warn(f"{text}{result[self.key].undefined_because}.", FourfoldWarning, 2)
        return _signed_score(result, measure)

    def _predict(
        self, estimator: Any, features: Any, classes: list[str], truth: Any
    ) -> dict[str, Any]:
        measure, columns = registry.find_measure(self.key), self._positive_columns(classes)
        is_by_class = _takes_class_scores(measure) and not (columns and measure.scores)
        if not (measure.scores or is_by_class or self.options.get("threshold") is not None):
            return {"verdict": estimator.predict(features)}
        scores = _class_scores(estimator, features)
        are_probabilities = hasattr(estimator, "predict_proba")
        merge = np.sum if are_probabilities else np.max
        names = classes
        if not is_by_class:
            if not columns:
                raise InputError(
                    f"{self.key} needs a positive class",
                    f"Name it with {format_option('positive')}.",
                )
            scores = merge(scores[:, columns], axis=1)
        elif len(merged := self._group_columns(classes)) < len(classes):
            scores = np.column_stack([merge(scores[:, group], axis=1) for group in merged])
            names = [classes[group[0]] for group in merged]
        if measure.is_of_probabilities and are_probabilities:
            scores = np.clip(scores.astype(float), _EPSILON, 1 - _EPSILON)  # lest all be infinite
        if not is_by_class:
            return {"score": scores}
        import polars as pl  # so that the columns keep their names, whatever `labels` says

        unseen = _find_unseen_labels(classes, truth)
        least = _EPSILON if measure.is_of_probabilities else -np.inf
        scores = np.pad(scores, ((0, 0), (0, len(unseen))), constant_values=least)
        return {"score": pl.DataFrame(scores, [*names, *unseen], orient="row")}

    def _measure_label_sets(
        self, estimator: Any, features: Any, truth: Any, weight: Any
    ) -> ReportFindings:
        given = {"verdict": estimator.predict(features)}
        if (
            _takes_class_scores(registry.find_measure(self.key))
            or self.options.get("threshold") is not None
        ):
            given["score"] = _class_scores(estimator, features)
        options: dict[str, Any] = {**self.options, "weight": weight}
        return measure_one_filter(validate_options(REPORT, options, truth=truth, **given))

    def _measure_labels(
        self, classes: list[str], truth: Any, weight: Any, **given: Any
    ) -> ReportFindings:
        found = _find_unseen_labels(classes, truth)
        renamed = Relabelling(validate_options(REPORT, self.options).relabel).map_labels(
            [*classes, *found]
        )
        labels = filter(None, (renamed.get(name, name) for name in (*classes, *found)))
        options: dict[str, Any] = {"labels": list(dict.fromkeys(labels)), **self.options}
        options["weight"] = weight
        return measure_one_filter(validate_options(REPORT, options, truth=truth, **given))

    def score_predictions(self, truth: Any, verdict: Any, sample_weight: Any = None) -> float:
        """Score predicted labels without warning: a threshold search meets undefined ends."""
        classes = [str(label) for label in np.union1d(truth, verdict)]
        [result] = self._measure_labels(classes, truth, sample_weight, verdict=verdict).results
        return _signed_score(result, registry.find_measure(self.key))

    def __getattr__(self, name: str) -> Any:
        """Supply the private attributes that TunedThresholdClassifierCV expects of a scorer."""
        if name not in _SCIKIT_LEARN_ATTRIBUTES:
            raise AttributeError(name)
        from sklearn.metrics import make_scorer

        return getattr(make_scorer(self.score_predictions), name)

    def set_score_request(self, *, sample_weight: bool = True) -> "Scorer":
        """Accept scikit-learn's metadata request. This scorer always takes the weights."""
        if sample_weight is not True:
            raise InputError("this scorer always takes the weights", "Use one of scikit-learn's.")
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _rename(self, classes: list[str]) -> list[str]:
        renamed = Relabelling(validate_options(REPORT, self.options).relabel).map_labels(classes)
        return [str(renamed.get(name, name)) for name in classes]

    def _group_columns(self, classes: list[str]) -> list[list[int]]:
        """Return the estimator's columns of each class that is left after `relabel`."""
        groups: dict[str, list[int]] = {}
        for column, name in enumerate(self._rename(classes)):
            groups.setdefault(name, []).append(column)
        return list(groups.values())

    def _positive_columns(self, classes: list[str]) -> list[int]:
        """Return the estimator's columns of the positive class. `relabel` may merge several."""
        settings, classes = validate_options(REPORT, self.options), self._rename(classes)
        each_class = Rows({"truth": Categorical(tuple(classes), np.arange(len(classes)))})
        found = resolve_labels(each_class, settings.positive, settings.labels or classes)
        meant = [found.meanings["truth"][label] for label in classes]
        return [column for column, index in enumerate(meant) if index == found.positive]


@check_keywords
def scorer(
    key: str,
    *,
    # "python -m manual" writes the rest from the options' declarations.
    count: Any = None,
    relabel: Mapping[Any, Any] | str | Sequence[str] | None = None,
    positive: Any = None,
    labels: str | Sequence[object] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    unsure_as: str = "ham",
    unscanned_as: str = "ham",
    prevalence: float | str | None = None,
    decimals: int | str | None = None,
) -> Scorer:
    """Return a scorer for `scoring=` in scikit-learn.

    Its value is always finite, and is negated where lower is better.

    Parameters
    ----------
    key : str
        The measure, such as "mcc" or "sensitivity@0.01".

    Other Parameters
    ----------------
    count
        The column that counts identical rows.
    relabel : FROM=TO
        Rename a label in truths and verdicts. FROM may be a /pattern/, and an empty TO means no
        label. A list gives several.
    positive : LABEL
        The positive class.
    labels : A,B,...
        Every class, in order.
    threshold : X
        Flag scores of X and above.
    unsure_as : AS
        Count unsure verdicts as ham (the default) or spam, or drop them.
    unscanned_as : AS
        Count unscanned mail as ham (the default) or spam, or drop it.
    prevalence : P
        Project the results onto this share of the positive class, such as 90%.
    decimals : N
        Round scores toward the negative class, to save memory on very large data.

    Returns
    -------
    Scorer
        A callable of an estimator, its features and the ground truth.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[0], [1]] * 10, ["ham", "spam"] * 10
    >>> cross_val_score(DecisionTreeClassifier(), X, y, scoring=ff.scorer("mcc"), cv=2).tolist()
    [1.0, 1.0]
    """
    options = collect_options(locals())
    validate_options(SCORER, options)
    return Scorer(registry.find_measure(key).key, options)
