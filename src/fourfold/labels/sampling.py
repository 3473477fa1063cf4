"""Encoding of weighted, stratified or clustered rows on a shared sampling frame."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fourfold.labels.class_scores import find_class_columns
from fourfold.labels.classes import UNLABELLED
from fourfold.labels.label_sets import align_labels
from fourfold.labels.resolver import DROPPED, LabelResolver, ResolvedCounts
from fourfold.labels.vocabulary import MISSING, fold_label
from fourfold.stats.cells import SEED
from fourfold.stats.engine.frame import SamplingFrame, find_distinct_rows
from fourfold.stats.engine.items import ClassScores, LabelSets
from fourfold.stats.engine.runs import Runs
from fourfold.stats.engine.samples import EncodedSamples, rank_scores
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import ITEM_ROLE, RUN_ROLES, Categorical, Floats, Ints, Label, Rows
from fourfold.tally.scores import Scores

MOST_STRATA = 200  # Beyond this many, the smallest strata are pooled.
# Labels, each ended by a null character, that folding would not change.
_PLAIN_LABELS = re.compile(r"(?:[0-9]*+\0|[a-z][a-z0-9._-]*+\0)*+")
_MOST_ROWS_TO_SORT = 200_000


def _fold_labels(labels: Sequence[Label]) -> Sequence[str]:
    """Return the labels case-folded. Looking at them all at once spares most columns the work."""
    texts = [label or "" for label in labels] if None in labels else cast(Sequence[str], labels)
    if _PLAIN_LABELS.fullmatch("\0".join(texts) + "\0"):
        return texts
    return list(map(fold_label, texts))


def factorize(column: Categorical, kept: Ints | slice) -> tuple[list[str], Ints]:
    """Return the sorted, case-folded labels of the `kept` rows, and each such row's code."""
    codes = column.codes[kept]
    if len(column.labels) > 4 * len(codes):  # A small group need not look at all the labels.
        used, codes = np.unique(codes, return_inverse=True)
    else:
        is_used = np.bincount(codes, minlength=1) > 0
        used = np.flatnonzero(is_used)
        codes = codes if is_used.all() else (is_used.cumsum() - 1).take(codes)
    is_all = len(used) == len(column.labels)
    labels = _fold_labels(column.labels if is_all else [column.labels[at] for at in used.tolist()])
    order = sorted(range(len(labels)), key=labels.__getitem__)
    ordered, is_new = np.array(labels, object)[order], np.ones(len(labels), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    number = np.empty(len(labels), np.int64)
    number[order] = is_new.cumsum() - 1
    return ordered[is_new].tolist(), number.take(codes)


def encode_named(rows: Rows, role: str, kept: Ints | slice = slice(None)) -> tuple[list[str], Ints]:
    """Return the names in a column, and each kept row's number from 1, or 0 if it has none."""
    if role not in rows.labels:
        return [], np.zeros(len(rows), np.int64)[kept]
    names, number = factorize(rows.labels[role], kept)
    if MISSING.isdisjoint(names):
        return names, number + 1
    is_named = np.array([name not in MISSING for name in names], bool)
    return list(compress(names, is_named)), (is_named.cumsum() * is_named)[number]


def _number_runs(rows: Rows) -> Ints:
    """Return each row's run, which is a replicate or one of its folds, from 1, or 0 for none."""
    replicate, fold = (encode_named(rows, role)[1] for role in RUN_ROLES)
    run = replicate * (fold.max() + 1) + fold
    return np.unique(np.append(0, run), return_inverse=True)[1][1:]


def _count_items(rows: Rows, run: Ints) -> float:
    """Return at least how many distinct items the runs hold, if each is tested once a replicate."""
    names, item = encode_named(rows, ITEM_ROLE if ITEM_ROLE in rows.labels else "cluster")
    n_replicates = max(len(encode_named(rows, "replicate")[0]), 1)
    in_replicate = rows.copies.sum() / n_replicates
    pairs, pair = np.unique(item * (run.max() + 1) + run, return_inverse=True)
    # A cluster has at least as many items as it has rows in one run.
    sizes = np.zeros(len(names) + 1)
    np.maximum.at(sizes, pairs // (run.max() + 1), np.bincount(pair, rows.copies))
    sizes[0] = rows.copies @ (item == 0) / n_replicates
    return float(max(sizes.sum(), in_replicate) if n_replicates > 1 else sizes.sum())


def _encode_runs(rows: Rows, kept: Ints | slice, parent: SamplingFrame | None) -> Runs | None:
    if not rows.labels.keys() & RUN_ROLES:
        return None
    run = _number_runs(rows)
    used, kept_run = np.unique(np.append(0, run[kept]), return_inverse=True)
    runs = Runs(kept_run[1:], len(used) - 1)
    if parent and parent.runs:
        return replace(runs, test_to_train=parent.runs.test_to_train)
    if len(encode_named(rows, "fold")[0]) < 2:
        return runs
    n_tested = rows.copies @ (run > 0) / run.max()
    n_trained = _count_items(rows, run) - n_tested
    # Where the folds hold much the same items, the training sets are taken to be as large.
    return replace(runs, test_to_train=n_tested / max(n_trained, n_tested))


def _encode_strata(
    rows: Rows, kept: Ints | slice, parent: SamplingFrame | None
) -> tuple[Mapping[str, int], Ints]:
    if "stratum" not in rows.labels:
        return {}, np.zeros(len(rows), np.int64)[kept]
    names, stratum = factorize(rows.labels["stratum"], kept)
    if parent:
        number = parent.strata
    else:
        by_size = np.argsort(-np.bincount(stratum, rows.copies[kept]), kind="stable").tolist()
        number = {names[at]: min(rank, MOST_STRATA) for rank, at in enumerate(by_size)}
    return number, np.array([number[name] for name in names], np.int64)[stratum]


def _resolve_rows(
    resolver: LabelResolver, rows: Rows
) -> tuple[int, Ints, Ints | None, Floats | None]:
    """Return the number of classes, and each row's truth, prediction and ranking score."""
    settings = resolver.settings
    positive = resolver.classes.positive
    classes = len(resolver.classes.names)
    truth, verdict, score = resolver.truth(rows), None, None
    if "verdict" in rows.labels or settings.threshold is not None:
        verdict = resolver.outcomes(rows).verdict
        if settings.threshold is not None and classes != 2:  # the positive class and the rest
            verdict = np.where(verdict == DROPPED, DROPPED, verdict != positive)
            classes, truth = 2, np.where(truth == positive, 0, 1)
    if rows.score is not None and positive is not None:
        score = rank_scores(rows.score * settings.sign, resolver.unscanned_on_top)
        if settings.unscanned_as == "drop":
            score[np.isnan(rows.score)] = np.nan
    return classes, truth, verdict, score


def _align_matrices(resolver: LabelResolver, rows: Rows) -> dict[str, ClassMatrix]:
    """Align multilabel columns, because a group or a batch may have only some of the labels."""
    names = resolver.classes.several
    return {
        role: align_labels(matrix, names, role) if names else matrix
        for role, matrix in sorted(rows.wide.items())
    }


def _identifying_columns(wide: ClassMatrix, kept: Ints) -> Iterator[NDArray[Any]]:
    """Yield columns that distinguish unequal rows: the scores, or random hashes of label sets."""
    if wide.is_scores:
        is_all = len(kept) == len(wide.values)
        yield from (column if is_all else column[kept] for column in wide.values.T)
    else:
        hash_weights = np.random.default_rng(SEED).integers(1 << 38, size=(len(wide.labels), 2))
        yield from (wide.values @ hash_weights)[kept].T


def _attach_class_matrices(
    cases: EncodedSamples, resolver: LabelResolver, wide: Mapping[str, ClassMatrix], at: Ints
) -> EncodedSamples:
    sets = scores = None
    if "truth" in wide and cases.verdict is not None:
        true, given = wide["truth"].values, wide["verdict"].values
        sets = LabelSets(cases.frame, at, cases.verdict != DROPPED, true, given)
    if score_matrix := wide.get("score"):
        kept = ~np.isnan(score_matrix.values[at, 0]) | (resolver.settings.unscanned_as != "drop")
        if sets:
            column = np.arange(len(score_matrix.labels))
        else:
            column = find_class_columns(score_matrix, resolver.classes)
        truth = None if sets else column[cases.truth]
        if sets or cases.classes == len(column):  # A threshold may have reduced the classes to two.
            scores = ClassScores(cases.frame, at, kept, score_matrix.values, column, truth, sets)
    return replace(cases, scores=scores, sets=sets) if wide else cases


def _has_unlabelled_strata(resolver: LabelResolver, rows: Rows) -> bool:
    """Return whether rows have a stratum but no truth, so that strata cannot go by the truth."""
    unlabelled = np.flatnonzero(resolver.truth(rows) == UNLABELLED)
    return bool(encode_named(rows, "stratum", unlabelled)[0])


def _has_one_verdict_a_stratum(resolver: LabelResolver, rows: Rows) -> bool:
    if "verdict" not in rows.labels or resolver.settings.threshold is not None:
        return False
    strata = rows.distinct(["stratum", "verdict"]).labels["stratum"]
    return len(strata.used()) == len(strata.codes)


def encode_samples(
    filters: Sequence[tuple[LabelResolver, Rows]],
    parent: EncodedSamples | None = None,
    apart_by: str | None = None,
) -> tuple[list[EncodedSamples], Ints]:
    """Return each classifier's encoded samples, and the index of a source row for each sample.

    Identical rows are merged, unless they differ in the label column `apart_by`. All classifiers
    must have the same rows. `parent` is the full sample, if these rows are a subset of it.
    """
    resolver, rows = filters[0]
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    kept = np.flatnonzero((resolver.truth(rows) != UNLABELLED) & (weight > 0))
    chosen = slice(None) if len(kept) == len(rows) else kept  # A slice copies nothing.
    strata, stratum = _encode_strata(rows, chosen, parent.frame if parent else None)
    cluster_names, cluster = encode_named(rows, "cluster", chosen)
    runs = _encode_runs(rows, chosen, parent.frame if parent else None)
    weight, copies = weight[chosen], rows.copies[chosen]
    resolved = [
        _resolve_rows(each, replace(its_rows, wide={}).take(chosen)) for each, its_rows in filters
    ]
    wide = [_align_matrices(*pair) for pair in filters]

    # Sorting makes every sum and split independent of the rows' order. It is too slow for very
    # many rows, which already have a fixed order unless a reader has merged them.
    distinct: Ints | slice = slice(None)
    if len(kept) <= _MOST_ROWS_TO_SORT or rows.counts is not None or any(wide):
        columns = [stratum, cluster, weight, *([runs.run] if runs else [])]
        if apart_by:
            columns.append(factorize(rows.labels[apart_by], chosen)[1])
        for (each, _), (_, truth, verdict, score) in zip(filters, resolved, strict=True):
            given = None if each.settings.threshold is not None else verdict
            columns += (column for column in (truth, given, score) if column is not None)
        matrices = (matrix for by_role in wide for matrix in by_role.values())
        of_matrices = (c for matrix in matrices for c in _identifying_columns(matrix, kept))
        distinct, copies = find_distinct_rows(
            chain((c for c in columns if c.any()), of_matrices), copies
        )
    frame = SamplingFrame(
        copies,
        weight[distinct],
        stratum[distinct],
        cluster[distinct],
        strata,
        resolver.settings.largest_weight or 0,
        parent.frame if parent else None,
        resolver.settings.largest_cluster or 0,
        cluster_names,
        runs=runs and runs.take(distinct),
    )
    has_unlabelled_strata = bool(strata) and _has_unlabelled_strata(resolver, rows)
    cases = [
        EncodedSamples(
            frame,
            classes,
            truth[distinct],
            None if verdict is None else verdict[distinct],
            None if score is None else score[distinct],
            parent,
            scored_class=each.table_classes()[1] or 0,
            drawn_before_labels=has_unlabelled_strata,
            by_verdict=has_unlabelled_strata and _has_one_verdict_a_stratum(each, its_rows),
        )
        for (each, its_rows), (classes, truth, verdict, score) in zip(
            filters, resolved, strict=True
        )
    ]
    source_rows = kept[distinct]
    with_matrices = [
        _attach_class_matrices(samples, each, matrices, source_rows)
        for samples, (each, _), matrices in zip(cases, filters, wide, strict=True)
    ]
    return with_matrices, source_rows


def apply_weights(
    resolved: ResolvedCounts,
    resolver: LabelResolver,
    rows: Rows,
    cases: EncodedSamples,
    behind: Ints,
) -> ResolvedCounts:
    """Return `resolved` with weighted counts and ranking. Counts of rows stay unweighted."""
    names, positive = resolver.table_classes()
    confusion = None if cases.verdict is None else cases.confusion(names)
    if confusion and positive is not None:
        counts = confusion.one_vs_rest(positive)
    else:
        counts = None
    resolved = replace(resolved, confusion=confusion, counts=counts)
    if rows.score is None or positive is None:
        return resolved
    score, is_spam = rows.score[behind], cases.truth == positive
    spam, ham = (
        Scores.from_values(score[side], cases.frame.mass[side]) for side in (is_spam, ~is_spam)
    )
    unscored = int(cases.frame.copies[np.isnan(score)].sum())
    if "verdict" in rows.labels and resolver.settings.threshold is None:
        unscanned = resolved.unscanned
    else:
        unscanned = unscored
    return replace(
        resolved, ranking=resolver.ranked(spam, ham), unscored=unscored, unscanned=unscanned
    )
