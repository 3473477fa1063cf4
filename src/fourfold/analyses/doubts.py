"""What is wrong with the data, known in one place. Every decision asks `blocking_note` first."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from fourfold.analyses.measuring.label_bias import detect_label_bias
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, format_option
from fourfold.stats import registry
from fourfold.stats.estimate import MetricEvaluator
from fourfold.stats.ranking import Ranking

NEXT_TO_NOTHING = 0.1  # a share of the spam that is stopped
_COLUMNS_AGAINST_VERDICTS = 0.15  # in accuracy; class weights and thresholds explain less


def find_blocking_note(notes: Iterable[Note]) -> Note | None:
    """Return the first note under which no decision can be made, if there is one."""
    return next((note for note in notes if note.level == "blocking"), None)


def collect_filter_notes(
    results: Mapping[str, ClassifierResult], notes_on: Callable[[ClassifierResult], Iterable[Note]]
) -> tuple[Note, ...]:
    """Gather each filter's notes. One that is not about all of them starts with their names."""
    whose: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in notes_on(result):
            whose.setdefault(note, []).append(name)
    return tuple(
        note
        if len(names) == len(results)
        else replace(note, text=f"{', '.join(names)}: {note.text}")
        for note, names in whose.items()
    )


def _about_labels(result: ClassifierResult) -> Iterator[Note]:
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


def _about_direction(result: ClassifierResult, *, is_tuning: bool) -> Iterator[Note]:
    ranking, settings = result.resolved.ranking, result.settings
    if not ranking or (area := result.value("auc")) is None or area >= 0.5:
        return
    # Unscanned mail and forced verdicts lower the AUC too, but tell nothing of the direction.
    scored = MetricEvaluator(ranking=Ranking(ranking.spam.finite(), ranking.ham.finite()))
    own = scored.estimate(registry.find_measure("auc"))
    if own.value is None or own.value >= 0.5:
        return
    # Beside verdicts of its own, or where luck explains it, the direction decides nothing.
    scores_decide = settings.threshold is not None or not result.tally.has_verdict
    blocks = is_tuning or (scores_decide and (own.high or 1) < 0.5)
    change = "drop" if settings.lower_is_spam else "add"
    text = (
        f"The AUC is below 0.5: the scores rank {result.words.negative} as the more suspect. "
        f"Check that the classes are not swapped, or else {change} "
        f"{format_option('lower_is_spam')}."
    )
    yield Note("reversed-scores", text, "blocking" if blocks else "warning")


def _about_columns(result: ClassifierResult) -> Iterator[Note]:
    """Where the columns of scores have the wrong classes, only the verdicts can tell."""
    if not result.has_class_scores:
        return
    by_score, by_verdict = result["top_k@1"], result.value("accuracy")
    if by_score.value is None or not by_verdict:
        return
    if by_score.value < by_verdict - _COLUMNS_AGAINST_VERDICTS:
        text = (
            f"The verdicts are right for {by_verdict:.1%} of the items, and the likeliest class "
            f"for only {by_score.value:.1%}. Check that each column of scores has the right class: "
            f"{format_option('labels')} names them in their order."
        )
        is_shown = (by_score.high or 1) < by_verdict - _COLUMNS_AGAINST_VERDICTS
        yield Note("scores-against-verdicts", text, "blocking" if is_shown else "warning")


def check_results(
    results: Mapping[str, ClassifierResult], *, is_tuning: bool = False
) -> tuple[Note, ...]:
    """Return the notes on what only the figures show to be wrong with the data."""

    def about(result: ClassifierResult) -> Iterator[Note]:
        yield from _about_labels(result)
        yield from _about_direction(result, is_tuning=is_tuning)
        yield from _about_columns(result)

    return collect_filter_notes(results, about)
