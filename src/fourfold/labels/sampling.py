"""Rows with weights, strata or clusters, judged and put on one frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.labels.class_scores import find_class_columns
from fourfold.labels.classes import UNLABELLED
from fourfold.labels.label_sets import align_labels
from fourfold.labels.resolver import DROPPED, LabelResolver, ResolvedCounts
from fourfold.labels.vocabulary import MISSING, fold_label
from fourfold.stats.cells import SEED
from fourfold.stats.engine.cases import EncodedSamples, rank_scores
from fourfold.stats.engine.frame import SamplingFrame, canonical
from fourfold.stats.engine.items import ClassScores, LabelSets
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Categorical, Floats, Ints, Rows
from fourfold.tally.scores import Scores

MOST_STRATA = 200  # past these, the smallest are taken as one


def _folded(column: Categorical) -> tuple[list[str], NDArray[Any]]:
    """The labels that are in use, and for each row its place among them."""
    if len(column.labels) > 4 * len(column.codes):
        used, codes = np.unique(column.codes, return_inverse=True)
        return [fold_label(column.labels[code]) for code in used.tolist()], codes
    return list(map(fold_label, column.labels)), column.codes


def factorize(column: Categorical, kept: Ints) -> tuple[list[str], Ints]:
    """The names that some rows hold, in order, and each of those rows' place among them."""
    labels, codes = _folded(column.take(kept))
    used = np.flatnonzero(np.bincount(codes, minlength=1)).tolist()
    names = sorted({labels[code] for code in used})
    number = {name: at for at, name in enumerate(names)}
    return names, np.array([number.get(label, 0) for label in labels], np.int64)[codes]


def _clusters(rows: Rows, kept: Ints) -> Ints:
    if "cluster" not in rows.labels:
        return np.zeros(len(kept), np.int64)
    names, cluster = factorize(rows.labels["cluster"], kept)
    is_named = np.array([name not in MISSING for name in names], bool)
    return np.asarray((is_named.cumsum() * is_named)[cluster])


def _strata(rows: Rows, kept: Ints, whole: SamplingFrame | None) -> tuple[Mapping[str, int], Ints]:
    if "stratum" not in rows.labels:
        return {}, np.zeros(len(kept), np.int64)
    names, stratum = factorize(rows.labels["stratum"], kept)
    if whole:
        number = whole.strata
    else:
        by_size = np.argsort(-np.bincount(stratum, rows.copies[kept]), kind="stable").tolist()
        number = {names[at]: min(rank, MOST_STRATA) for rank, at in enumerate(by_size)}
    return number, np.array([number[name] for name in names], np.int64)[stratum]


def _judged(resolver: LabelResolver, rows: Rows) -> tuple[int, Ints, Ints | None, Floats | None]:
    settings, positive, classes = (
        resolver.settings,
        resolver.classes.positive,
        len(resolver.classes.names),
    )
    truth, verdict, place = resolver.truth(rows), None, None
    if "verdict" in rows.labels or settings.threshold is not None:
        verdict = resolver.outcomes(rows).verdict
        if settings.threshold is not None and classes != 2:  # the positive class and the rest
            verdict = np.where(verdict == DROPPED, DROPPED, verdict != positive)
            classes, truth = 2, np.where(truth == positive, 0, 1)
    if rows.score is not None and positive is not None:
        place = rank_scores(rows.score * settings.sign, resolver.unscanned_on_top)
        if settings.unscanned_as == "drop":
            place[np.isnan(rows.score)] = np.nan
    return classes, truth, verdict, place


def _in_common_order(resolver: LabelResolver, rows: Rows) -> dict[str, ClassMatrix]:
    """A group, or a batch, may have met only some of the labels."""
    names = resolver.classes.several
    return {
        role: align_labels(each, names, role) if names else each
        for role, each in sorted(rows.wide.items())
    }


def _telling(wide: ClassMatrix, kept: Ints) -> Iterator[NDArray[Any]]:
    """Columns in which rows differ if they differ at all."""
    if wide.is_scores:
        is_all = len(kept) == len(wide.values)
        yield from (column if is_all else column[kept] for column in wide.values.T)
    else:
        marks = np.random.default_rng(SEED).integers(1 << 38, size=(len(wide.labels), 2))
        yield from (wide.values @ marks)[kept].T


def _with_items(
    cases: EncodedSamples, resolver: LabelResolver, wide: Mapping[str, ClassMatrix], at: Ints
) -> EncodedSamples:
    sets = scores = None
    if "truth" in wide and cases.verdict is not None:
        true, given = wide["truth"].values, wide["verdict"].values
        sets = LabelSets(cases.frame, at, cases.verdict != DROPPED, true, given)
    if own := wide.get("score"):
        kept = ~np.isnan(own.values[at, 0]) | (resolver.settings.unscanned_as != "drop")
        if sets:
            column = np.arange(len(own.labels))
        else:
            column = find_class_columns(own, resolver.classes)
        truth = None if sets else column[cases.truth]
        if sets or cases.classes == len(column):  # a threshold can have made them two
            scores = ClassScores(cases.frame, at, kept, own.values, column, truth, sets)
    return replace(cases, scores=scores, sets=sets) if wide else cases


def encode_samples(
    filters: Sequence[tuple[LabelResolver, Rows]],
    whole: EncodedSamples | None = None,
    apart_by: str | None = None,
) -> tuple[list[EncodedSamples], Ints]:
    """Each filter's cases, and for each case one of the rows behind it.

    Rows that differ only in a column of labels `apart_by` stay different cases.
    """
    resolver, rows = filters[0]
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    kept = np.flatnonzero((resolver.truth(rows) != UNLABELLED) & (weight > 0))
    strata, stratum = _strata(rows, kept, whole.frame if whole else None)
    cluster, weight = _clusters(rows, kept), weight[kept]
    resolved = [
        _judged(resolver, replace(rows, wide={}).take(kept) if len(kept) < len(rows) else rows)
        for resolver, rows in filters
    ]
    columns = [
        stratum,
        cluster,
        weight,
        *([factorize(rows.labels[apart_by], kept)[1]] if apart_by else []),
    ]
    for (each, _), (_, truth, verdict, place) in zip(filters, resolved, strict=True):
        given = None if each.settings.threshold is not None else verdict
        columns += (column for column in (truth, given, place) if column is not None)
    wide = [_in_common_order(*each) for each in filters]
    of_wide = (column for each in wide for own in each.values() for column in _telling(own, kept))
    at, copies = canonical(chain((c for c in columns if c.any()), of_wide), rows.copies[kept])
    frame = SamplingFrame(
        copies,
        weight[at],
        stratum[at],
        cluster[at],
        strata,
        resolver.settings.largest_weight or 0,
        whole.frame if whole else None,
    )
    cases = [
        EncodedSamples(
            frame,
            classes,
            truth[at],
            None if verdict is None else verdict[at],
            None if place is None else place[at],
            whole,
        )
        for classes, truth, verdict, place in resolved
    ]
    behind = kept[at]
    return [
        _with_items(c, j, w, behind) for c, (j, _), w in zip(cases, filters, wide, strict=True)
    ], behind


def apply_weights(
    resolved: ResolvedCounts,
    resolver: LabelResolver,
    rows: Rows,
    cases: EncodedSamples,
    behind: Ints,
) -> ResolvedCounts:
    """The figures as sums of weights. Rows that are left out or unjudged stay counted as rows."""
    names, positive = resolver.table_classes()
    confusion = None if cases.verdict is None else cases.confusion(names)
    if confusion and positive is not None:
        counts = confusion.against_rest(positive)
    else:
        counts = None
    resolved = replace(resolved, confusion=confusion, counts=counts)
    if rows.score is None or positive is None:
        return resolved
    score, is_spam = rows.score[behind], cases.truth == positive
    spam, ham = (Scores.of(score[side], cases.frame.mass[side]) for side in (is_spam, ~is_spam))
    unscored = int(cases.frame.copies[np.isnan(score)].sum())
    if "verdict" in rows.labels and resolver.settings.threshold is None:
        unscanned = resolved.unscanned
    else:
        unscanned = unscored
    return replace(
        resolved, ranking=resolver.ranked(spam, ham), unscored=unscored, unscanned=unscanned
    )
