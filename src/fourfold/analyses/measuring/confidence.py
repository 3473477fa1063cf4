"""Detect scores that are confidences in the predicted class, rather than in the positive class."""

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import InputError, Note, format_option, pick_wording
from fourfold.stats.ranking import Ranking
from fourfold.tally.tally import Counts

_MIN_ROWS = 10
_GOOD_AUC = 0.9


def _is_never_below_half(ranking: Ranking) -> bool:
    """Return whether the scores vary, and all lie in 0.5 to 1 or in 50 to 100."""
    if not (ranking.spam.scanned and ranking.ham.scanned):
        return False
    low = min(ranking.spam.values[0], ranking.ham.values[0])
    high = max(ranking.spam.values[-1], ranking.ham.values[-1])
    return bool(low < high and ((low >= 0.5 and high <= 1.001) or (low >= 50 and high <= 100)))


def _threshold_matches_verdicts(ranking: Ranking, counts: Counts) -> bool:
    """Return whether some threshold reproduces the verdicts' TP and FP to within 5%."""
    _, cells = ranking.sweep
    flagged = counts.tp + counts.fp
    distance = abs(cells.tp - counts.tp) + abs(cells.fp - counts.fp)
    return not flagged or bool((distance < max(flagged, 1) / 20).any())


def check_for_confidence(result: ClassifierResult, *, is_named: bool, place: str) -> Note | None:
    """Raise InputError if the scores look like confidences, whose AUC would be meaningless.

    Without verdicts the evidence is weaker, so if the user named the score column (`is_named`),
    return a warning instead.
    """
    ranking, counts, settings = result.resolved.ranking, result.counts, result.settings
    if not ranking or settings.lower_is_spam or result.resolved.labelled < _MIN_ROWS:
        return None
    if not _is_never_below_half(ranking):
        return None
    suspicion = "could be the confidence in the verdict given, whichever that was"
    if counts and settings.threshold is None:
        if _threshold_matches_verdicts(ranking, counts):
            return None
        raise InputError(
            f"no score is below one half, and no threshold gives the verdicts, so each {suspicion}",
            f"If so, give the scores as {format_option('confidence')}. If they are not "
            "behind these verdicts, name only the verdicts, or only the scores"
            + pick_wording(command=", with --verdict ''.", python="."),
            place,
        )
    if (result.value("auc") or 0) > _GOOD_AUC:
        return None
    cause = f"no score is below one half, and none parts the classes well, so each {suspicion}"
    remedy = f"If so, give the scores as {format_option('confidence')}, with their verdicts."
    if not is_named:
        raise InputError(cause, f"{remedy} If not, name them with {format_option('score')}.", place)
    return Note("looks-like-confidence", f"{cause.capitalize()}. {remedy}", "warning")
