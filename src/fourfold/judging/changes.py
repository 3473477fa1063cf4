"""What kind of change it is, where a message is judged twice."""

from collections.abc import Mapping

from fourfold.judging.judge import RowOutcomes
from fourfold.judging.labels import UNLABELLED
from fourfold.tally.rows import Mask

Kinds = Mapping[str, Mask]  # in the order in which they are listed


def classify_changes(old: RowOutcomes, new: RowOutcomes, positive: int | None) -> Kinds:
    truth, is_known = old.truth, old.truth != UNLABELLED
    if positive is None:
        was, now, moved = old.verdict == truth, new.verdict == truth, old.verdict != new.verdict
        return {
            "newly_wrong": was & ~now,
            "no_longer_wrong": now & ~was,
            "moved": moved & ~was & ~now,
        }
    was, now, is_spam = old.verdict == positive, new.verdict == positive, truth == positive
    flagged, delivered, is_ham = now & ~was, was & ~now, is_known & ~is_spam
    return {
        "newly_lost": flagged & is_ham,
        "newly_missed": delivered & is_spam,
        "newly_flagged": flagged & ~is_known,
        "newly_delivered": delivered & ~is_known,
        "no_longer_lost": delivered & is_ham,
        "no_longer_missed": flagged & is_spam,
    }
