"""Data quality checks. Call `find_blocking_note` before basing a decision on a result."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from fourfold.analyses.measuring.label_bias import detect_label_bias
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, format_option
from fourfold.stats import registry
from fourfold.stats.estimate import MetricEvaluator
from fourfold.stats.ranking import Ranking

MIN_USEFUL_RECALL = 0.1  # A recall below this counts as stopping almost no spam.
# Class weights or tuned thresholds can explain a smaller gap between top-1 and verdict accuracy.
_MAX_ACCURACY_GAP = 0.15


def find_blocking_note(notes: Iterable[Note]) -> Note | None:
    """Return the first note that is serious enough to prevent a decision, or None."""
    return next((note for note in notes if note.level == "blocking"), None)


def describe_doubt(note: Note) -> str:
    """Return the reason to give for a decision that a blocking note prevents."""
    return f"the data is in doubt. {note.text}"


def collect_filter_notes(
    results: Mapping[str, ClassifierResult], notes_on: Callable[[ClassifierResult], Iterable[Note]]
) -> tuple[Note, ...]:
    """Return the notes of all filters, without duplicates.

    A note that applies to only some of the filters is prefixed with their names.
    """
    filters_by_note: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in notes_on(result):
            filters_by_note.setdefault(note, []).append(name)
    notes = []
    for note, names in filters_by_note.items():
        if len(names) == len(results):
            notes.append(note)
        else:
            notes.append(replace(note, text=f"{', '.join(names)}: {note.text}"))
    return tuple(notes)


def _check_label_bias(result: ClassifierResult) -> Iterator[Note]:
    """Yield a note if the labelled rows may not be a random sample of all rows."""
    resolved = result.resolved
    bias = detect_label_bias(result)
    if bias == "many":
        text = (
            f"The {resolved.unlabelled:,} rows without a truth differ from the rest in their "
            "verdicts or scores, as when rejected mail is in no folder, so the figures are biased. "
            'Label a sample of all the rows with "fourfold sample" or, if you drew at random '
            f"within each verdict, name that column with {format_option('strata')}."
        )
        yield Note("biased-labels", text, "blocking")
    elif bias:
        text = (
            "The rows without a truth are unlike the rest, as when rejected mail is in no folder. "
            "A decision counts each of them as an error."
        )
        yield Note("biased-labels", text, "warning")
    elif resolved.unlabelled > resolved.labelled > 0 and not result.tally.is_weighted:
        text = "Most rows have no truth. The figures hold only if the rest were picked at random."
        yield Note("biased-labels", text, "warning")


def _check_score_direction(result: ClassifierResult, *, is_tuning: bool) -> Iterator[Note]:
    """Yield a note if the AUC is below 0.5, which suggests reversed scores."""
    ranking, settings = result.resolved.ranking, result.settings
    if not ranking or (auc := result.value("auc")) is None or auc >= 0.5:
        return
    # Unscanned mail and forced verdicts lower the AUC too, but say nothing about direction.
    scored = MetricEvaluator(ranking=Ranking(ranking.spam.finite(), ranking.ham.finite()))
    finite_auc = scored.estimate(registry.find_measure("auc"))
    if finite_auc.value is None or finite_auc.value >= 0.5:
        return
    # Outside tuning, block only if the verdicts come from the scores and chance is ruled out.
    scores_decide = settings.threshold is not None or not result.tally.has_verdict
    is_blocking = is_tuning or (scores_decide and (finite_auc.high or 1) < 0.5)
    change = "drop" if settings.lower_is_spam else "add"
    text = (
        f"The AUC is below 0.5: the scores rank {result.words.negative} as the more suspect. "
        f"Check that the classes are not swapped, or else {change} "
        f"{format_option('lower_is_spam')}."
    )
    yield Note("reversed-scores", text, "blocking" if is_blocking else "warning")


def _check_class_score_order(result: ClassifierResult) -> Iterator[Note]:
    """Yield a note if top-1 accuracy is far below the accuracy of the verdicts.

    That suggests that the score columns were matched to the wrong classes.
    """
    if not result.has_class_scores:
        return
    by_score, by_verdict = result["top_k@1"], result.value("accuracy")
    if by_score.value is None or not by_verdict:
        return
    if by_score.value < by_verdict - _MAX_ACCURACY_GAP:
        text = (
            f"The verdicts are right for {by_verdict:.1%} of the items, and the likeliest class "
            f"for only {by_score.value:.1%}. Check that each column of scores has the right class: "
            f"{format_option('labels')} names them in their order."
        )
        is_significant = (by_score.high or 1) < by_verdict - _MAX_ACCURACY_GAP
        yield Note("scores-against-verdicts", text, "blocking" if is_significant else "warning")


def check_results(
    results: Mapping[str, ClassifierResult], *, is_tuning: bool = False
) -> tuple[Note, ...]:
    """Return notes on data problems that show only once the metrics are computed."""

    def check_one(result: ClassifierResult) -> Iterator[Note]:
        yield from _check_label_bias(result)
        yield from _check_score_direction(result, is_tuning=is_tuning)
        yield from _check_class_score_order(result)

    return collect_filter_notes(results, check_one)
