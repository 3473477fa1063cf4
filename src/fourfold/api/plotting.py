"""The page's charts as methods."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from fourfold.analyses.loaded.reports import LoadedResult
from fourfold.analyses.measuring.curves import has_probabilities
from fourfold.analyses.measuring.groups import plausible_days
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.report import ReportFindings
from fourfold.analyses.tune.tuning import TuneFindings
from fourfold.api.result import Result
from fourfold.errors import InputError, format_list, format_option
from fourfold.options.parsers import PathName
from fourfold.render.document import Chart
from fourfold.render.parts import charts, class_charts
from fourfold.render.parts.groups import NO_NAME
from fourfold.stats.registry import find_measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _draw(chart: Chart, ax: "Axes | None", save: PathName | None) -> "Axes":
    from fourfold.render.charts.style import draw_on_axes

    if isinstance(ax, str):
        raise InputError("the first argument is an Axes", "Name the others, as in measure='f1'.")
    return draw_on_axes(chart.draw, chart.size, ax, save)


def _missing_input_error(what: str, remedy: str) -> InputError:
    return InputError(f"this chart needs {what}", remedy)


_MOST_CURVES = 24
_WithResults = TypeVar("_WithResults", bound=ReportFindings | TuneFindings)


class Plottable(Result[_WithResults]):
    """Each draws on the Matplotlib `Axes` that it is given, or a new one, and returns it.

    `save` names a PNG, SVG or PDF file, and `filter` one of several filters.
    """

    @property
    def _results(self) -> Sequence[ClassifierResult]:
        return self._findings.results

    def _select_filter(self, filter: str | None) -> tuple[ClassifierResult, int]:
        names = [result.name for result in self._results]
        if filter not in names and (filter is not None or len(names) > 1):
            raise _missing_input_error(
                "one filter", f"Name one of {format_list(names)} as {format_option('filter')}."
            )
        index = 0 if filter is None else names.index(filter)
        return self._results[index], index

    def _require_scores(self) -> Sequence[ClassifierResult]:
        if isinstance(self._results[0], LoadedResult):
            raise _missing_input_error(
                "the scores, which a saved result does not hold", "Evaluate the data again."
            )
        if all(result["auc"].value is None for result in self._results):
            if any(result.has_class_scores for result in self._results):
                remedy = f"Name it with {format_option('positive')}, or draw each of the .filters."
                raise _missing_input_error("one class to be the positive one", remedy)
            raise _missing_input_error("scores for both classes", f"Give {format_option('score')}.")
        return self._results

    def _make_curve_chart(self, *, roc: bool) -> Chart:
        first, *rest = self._results
        if rest or first.resolved.ranking or not first.has_class_scores:
            return charts.curve_chart(self._require_scores(), roc=roc)
        names = class_charts.select_classes_with_curves(first, list(first.by_class)[:_MOST_CURVES])
        return class_charts.class_curve_chart(first, names, roc=roc)

    def plot_matrix(
        self, ax: "Axes | None" = None, *, filter: str | None = None, save: PathName | None = None
    ) -> "Axes":
        """Plot the confusion matrix: as a fourfold table or, for more classes, a heat map."""
        result, index = self._select_filter(filter)
        if not result.matrix:
            raise _missing_input_error(
                "verdicts", f"Give {format_option('verdict')} or {format_option('threshold')}."
            )
        return _draw(charts.confusion_chart(result, index, most_classes=100), ax, save)

    def plot_measure(
        self,
        ax: "Axes | None" = None,
        *,
        measure: str = "sensitivity",
        save: PathName | None = None,
    ) -> "Axes":
        """Plot one measure with its interval, for each filter or for each group of one.

        Where no class is the positive one, the usual measure is the accuracy.
        """
        first, *rest = self._results
        if measure == "sensitivity" and first.positive is None:
            measure = "accuracy"
        if not any(result.evaluator.supports(find_measure(measure)) for result in self._results):
            raise _missing_input_error(
                "a measure with a value", f"Here {first[measure].undefined_because}."
            )
        if first.groups and not rest and len(first.groups) <= _MOST_CURVES:
            names = [name or NO_NAME for name in first.groups]
            return _draw(
                charts.rate_chart(list(first.groups.values()), measure, "", names), ax, save
            )
        return _draw(charts.rate_chart(self._results, measure), ax, save)

    def plot_roc(self, ax: "Axes | None" = None, *, save: PathName | None = None) -> "Axes":
        """Plot the ROC curve on a log axis, with each filter's current operating point."""
        return _draw(self._make_curve_chart(roc=True), ax, save)

    def plot_precision_recall(
        self, ax: "Axes | None" = None, *, save: PathName | None = None
    ) -> "Axes":
        """Plot precision by recall, with each filter's current operating point."""
        return _draw(self._make_curve_chart(roc=False), ax, save)

    def plot_scores(
        self, ax: "Axes | None" = None, *, filter: str | None = None, save: PathName | None = None
    ) -> "Axes":
        """Plot the distribution of each class's scores, with the threshold."""
        result, index = self._select_filter(filter)
        _ = result.ranking  # so that a refusal leaves no empty figure
        return _draw(charts.score_chart(result, index), ax, save)

    def plot_calibration(
        self, ax: "Axes | None" = None, *, filter: str | None = None, save: PathName | None = None
    ) -> "Axes":
        """Plot a reliability diagram: the share of positives by predicted probability."""
        result, index = self._select_filter(filter)
        if result.has_class_scores and not result.resolved.ranking:
            if reason := result["ece"].undefined_because:
                raise _missing_input_error("probabilities", f"Here {reason}.")
            return _draw(class_charts.reliability_chart(result, index), ax, save)
        if not has_probabilities(result):
            raise _missing_input_error(
                "scores from 0 to 1", f"Give probabilities as {format_option('score')}."
            )
        return _draw(charts.calibration_chart(result, index), ax, save)

    def plot_over_time(
        self,
        ax: "Axes | None" = None,
        *,
        measure: str = "sensitivity",
        save: PathName | None = None,
    ) -> "Axes":
        """Plot one measure for each day, week or month."""
        if not plausible_days(self._results[0]):
            raise _missing_input_error(
                "dates", f"Give {format_option('by')} as day, week or month."
            )
        return _draw(charts.time_chart(self._results, measure), ax, save)
