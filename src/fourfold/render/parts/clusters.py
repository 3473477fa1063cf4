"""Notes on the clusters: what the intervals allow for, and what they cannot."""

from collections.abc import Iterator

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.errors import Note, format_option, quote
from fourfold.render.numbers import format_count, format_percent, join_with_and, pluralize
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.tally.rows import Floats, Mask

_FEW_CLUSTERS = 20
_FEW_SENDERS, _FEWEST_LOSSES = 5, 5
_LARGE_SHARE = 0.25  # A cluster with more of the errors than this is named.


def _count_fewest_units(cases: EncodedSamples) -> int:
    """Count the sampling units of the smaller class, or of all classes if not binary."""
    frame = cases.frame
    sides = (cases.truth == 0, cases.truth == 1) if cases.classes == 2 else (cases.truth >= 0,)
    by_cluster = (frame.sum_by_cluster(frame.copies * side) for side in sides if side.any())
    return int(min(counts[0] + np.count_nonzero(counts[1:]) for counts in by_cluster))


def _mark_errors(result: ClassifierResult) -> dict[str, Mask]:
    cases = result.cases
    if cases.verdict is None:
        return {}
    has_verdict = cases.verdict >= 0
    if not result.counts:
        return {"errors": has_verdict & (cases.truth != cases.verdict)}
    is_positive, flagged = (
        side == result.evaluator.table_class for side in (cases.truth, cases.verdict)
    )
    return {
        "false positives": flagged & ~is_positive,
        "misses": has_verdict & is_positive & ~flagged,
    }


def _sum_errors(result: ClassifierResult, is_error: Mask) -> tuple[Floats, Floats]:
    """Return each cluster's estimated and seen errors. The first entry is of unclustered rows."""
    frame, rows = result.cases.frame, np.flatnonzero(is_error)
    errors, seen = (frame.sum_by_cluster(x[rows], rows) for x in (frame.mass, frame.copies))
    return errors, seen


def _has_named_clusters(result: ClassifierResult) -> bool:
    return bool(result.cluster_noun and result.evaluator.cases and result.cases.frame.n_clusters)


def _format_share(result: ClassifierResult, part: float, whole: float, whose: str) -> str:
    if result.cases.frame.is_weighted:
        return f"an estimated {format_percent(part / whole)} of {whose}"
    return f"{format_count(part)} of {whose} {format_count(whole)}"


def describe_concentrated_losses(result: ClassifierResult) -> str | None:
    """Return a sentence on the few clusters that hold most false positives, if there are such."""
    is_lost = _mark_errors(result).get("false positives") if _has_named_clusters(result) else None
    if is_lost is None:
        return None
    errors, seen = _sum_errors(result, is_lost)
    by_size = np.argsort(-errors[1:], kind="stable") + 1
    worst = [cluster for cluster in by_size[:_FEW_SENDERS] if seen[cluster] > 1]
    if errors[worst].sum() <= errors.sum() / 2 or seen[worst].sum() < _FEWEST_LOSSES:
        return None
    names = join_with_and([quote(result.cases.frame.cluster_names[at - 1]) for at in worst])
    noun = f"{result.cluster_noun}s" if worst[1:] else result.cluster_noun
    share = _format_share(result, errors[worst].sum(), errors.sum(), "the")
    return (
        f"Today {share} false positives come from the {noun} {names}. Dealing with "
        f"{'those' if worst[1:] else 'that one'} may do more than any threshold."
    )


def name_dominant_clusters(result: ClassifierResult, *, is_one_of_many: bool) -> Iterator[Note]:
    """Yield a note for each cluster that holds a large share of one kind of error."""
    if not _has_named_clusters(result):
        return
    whose = f"{result.name}'s" if is_one_of_many else "the"
    for kind, is_error in _mark_errors(result).items():
        errors, seen = _sum_errors(result, is_error)
        worst = int(errors[1:].argmax()) + 1
        if errors[worst] > _LARGE_SHARE * errors.sum() and seen[worst] > 1:
            share = _format_share(result, errors[worst], errors.sum(), whose)
            name = quote(result.cases.frame.cluster_names[worst - 1])
            yield Note("dominant-cluster", f"The {result.cluster_noun} {name} has {share} {kind}.")


def _state_assumption(result: ClassifierResult) -> Note:
    noun, largest = result.cluster_noun, result.settings.largest_cluster
    if largest:
        size = pluralize(largest, result.words.item)
        return Note(
            "like-those-seen",
            f"The limits allow for unseen {noun}s of {size} each that go wholly wrong.",
        )
    text = (
        f"The limits hold for {noun}s like those seen; one large {noun} that goes wrong could "
        f"exceed them (see {format_option('largest_cluster')})."
    )
    return Note("like-those-seen", text)


def cluster_notes(result: ClassifierResult) -> Iterator[Note]:
    """Yield the notes on a result whose rows are clustered."""
    cases = result.evaluator.cases
    if cases is None or not cases.frame.n_clusters:
        if result.settings.largest_cluster:
            yield _state_assumption(result)
        return
    sizes = cases.frame.sum_by_cluster(cases.frame.copies)[1:]
    text = (
        f"The intervals allow for {pluralize(len(sizes), 'cluster')}, of up to "
        f"{pluralize(int(sizes.max()), result.words.item)}."
    )
    if cases.frame.runs and not result.cluster_noun:
        text = (
            f"The rows are of {pluralize(len(sizes), 'item')}, each of which counts as one trial."
        )
    yield Note("campaigns", text)
    fewest = _count_fewest_units(cases)
    if fewest < _FEW_CLUSTERS and sizes.max() > 1:
        text = (
            f"One class lies in few clusters or single {result.words.item}s ({fewest}), so the "
            f"intervals are wide. More clusters narrow them; more {result.words.item}s of the "
            "same do not."
        )
        yield Note("few-clusters", text, level="warning")
    if result.cluster_noun:
        yield _state_assumption(result)
