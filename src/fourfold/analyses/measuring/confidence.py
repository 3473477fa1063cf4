"""Scores that may be a model's confidence in its own verdict, whichever class that was."""

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, Note, format_option, pick_wording
from fourfold.stats.ranking import Ranking
from fourfold.tally.tally import Counts

_FEWEST_ROWS = 10
_GOOD_AUC = 0.9


def _is_never_below_half(ranking: Ranking) -> bool:
    if not (ranking.spam.scanned and ranking.ham.scanned):
        return False
    low = min(ranking.spam.values[0], ranking.ham.values[0])
    high = max(ranking.spam.values[-1], ranking.ham.values[-1])
    return bool(low < high and ((low >= 0.5 and high <= 1.001) or (low >= 50 and high <= 100)))


def _gives_the_verdicts(ranking: Ranking, counts: Counts) -> bool:
    """Whether some threshold flags about what the verdicts do."""
    _, cells = ranking.sweep
    flagged = counts.tp + counts.fp
    distance = abs(cells.tp - counts.tp) + abs(cells.fp - counts.fp)
    return not flagged or bool((distance < max(flagged, 1) / 20).any())


def check_for_confidence(result: ClassifierResult, *, is_named: bool, place: str) -> Note | None:
    """Refuse scores that look like confidences, whose AUC and thresholds would mean nothing.

    Without verdicts the signs are weaker, so scores that the user named only get a warning.
    """
    ranking, counts, settings = result.resolved.ranking, result.counts, result.settings
    if not ranking or settings.lower_is_spam or result.resolved.labelled < _FEWEST_ROWS:
        return None
    if not _is_never_below_half(ranking):
        return None
    doubt = "could be the confidence in the verdict given, whichever that was"
    if counts and settings.threshold is None:
        if _gives_the_verdicts(ranking, counts):
            return None
        raise InputError(
            f"no score is below one half, and no threshold gives the verdicts, so each {doubt}",
            f"If so, give the scores as {format_option('confidence')}. If they are not "
            "behind these "
            "verdicts, name only the verdicts, or only the scores"
            + pick_wording(command=", with --verdict ''.", python="."),
            place,
        )
    if (result.value("auc") or 0) > _GOOD_AUC:
        return None
    cause = f"no score is below one half, and none parts the classes well, so each {doubt}"
    remedy = f"If so, give the scores as {format_option('confidence')}, with their verdicts."
    if not is_named:
        raise InputError(cause, f"{remedy} If not, name them with {format_option('score')}.", place)
    return Note("looks-like-confidence", f"{cause.capitalize()}. {remedy}", "warning")
