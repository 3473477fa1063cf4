"""Error analysis: read the rows in batches to collect misclassified messages and rule hits."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from fourfold.analyses.measuring.agreement import count_votes_for_verdicts
from fourfold.analyses.measuring.mistakes import BY_ALL, DOUBTFUL, ErrorAnalysis, Mistake
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.class_scores import find_class_columns
from fourfold.labels.resolver import RowOutcomes
from fourfold.options.parsers import MOST_MESSAGES
from fourfold.sources.source import ExtraColumns, Source
from fourfold.sources.tables.cells import split_rule_lists
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import VOTES_ROLE, Floats, Ints, Mask, Rows

# A verdict is confident if a tenth of those like it lie nearer the threshold.
_MIN_CONFIDENCE = 0.1


def _error_masks(result: ClassifierResult, outcomes: RowOutcomes) -> dict[str, Mask]:
    positive, kept = result.classes.positive, outcomes.kept
    if positive is None:
        return {"wrong": kept & (outcomes.truth != outcomes.verdict)}
    is_spam, flagged = outcomes.truth == positive, outcomes.verdict == positive
    return {"fp": kept & flagged & ~is_spam, "fn": kept & is_spam & ~flagged}


def _measure_margins(result: ClassifierResult, rows: Rows) -> Floats:
    """Return each row's score for its verdict less that for its truth, or NaN."""
    scores = rows.wide.get("score")
    if scores is None or result.classes.several:
        return np.full(len(rows), np.nan)
    outcomes, at = result.resolver.outcomes(rows), np.arange(len(rows))
    by_class = scores.values[:, find_class_columns(scores, result.classes)].astype(float)
    by_class = np.pad(by_class, ((0, 0), (0, 1)), constant_values=np.nan)
    return np.asarray(by_class[at, outcomes.verdict] - by_class[at, outcomes.truth])


def _measure_dissent(result: ClassifierResult, rows: Rows) -> Floats:
    if VOTES_ROLE not in rows.labels:
        return np.full(len(rows), np.nan)
    return np.asarray(np.divide(*count_votes_for_verdicts(result.resolver, rows)))


def _find_mistakes(
    result: ClassifierResult, rows: Rows, about: pl.DataFrame, kind: str, wrong: Mask
) -> list[Mistake]:
    """Return the `wrong` rows that `Mistake.rank` puts first, up to `settings.mistakes`."""
    indices = np.flatnonzero(wrong & (rows.mass > 0))
    chosen = rows.take(indices)
    if kind == "wrong":
        score, direction = _measure_margins(result, chosen), -1
    else:
        score = np.full(len(chosen), np.nan) if chosen.score is None else chosen.score
        direction = result.settings.sign * (-1 if kind == "fp" else 1)
    order = np.lexsort((score * direction, -_measure_dissent(result, chosen)))
    order = order[: result.settings.mistakes]
    return _make_mistakes(result, rows, about, indices[order], score[order])


def _format_label_sets(sets: ClassMatrix) -> list[str]:
    return [", ".join(compress(sets.labels, row)) for row in sets.values.toarray()]


def _make_mistakes(
    result: ClassifierResult, rows: Rows, metadata: pl.DataFrame, at: Ints, scores: Floats
) -> list[Mistake]:
    chosen = rows.take(at)
    truths = [result.classes.names[truth] for truth in result.resolver.truth(chosen)]
    verdicts = [
        (*result.classes.names, None)[at] for at in result.resolver.outcomes(chosen).verdict
    ]
    if "truth" in chosen.wide:
        truths = _format_label_sets(chosen.wide["truth"])
        verdicts = [*_format_label_sets(chosen.wide["verdict"])]
    dissents = _measure_dissent(result, chosen)
    return [
        Mistake(
            row["id"],
            truth,
            None if np.isnan(value) else float(value),
            row.get("subject"),
            row.get("place"),
            verdict,
            None if np.isnan(dissent) else float(dissent),
        )
        for row, truth, verdict, value, dissent in zip(
            metadata[at].iter_rows(named=True), truths, verdicts, scores, dissents, strict=True
        )
    ]


def _count_rule_hits(
    result: ClassifierResult, rows: Rows, outcomes: RowOutcomes, rules: pl.Series
) -> Counter[tuple[str, str]]:
    """Count each rule's hits on spam, on ham and on false positives."""
    counts = np.nan_to_num(rows.mass) * outcomes.kept
    is_spam = outcomes.truth == result.classes.positive
    kinds = {"spam": is_spam, "ham": ~is_spam, "fp": _error_masks(result, outcomes)["fp"]}
    frame = pl.DataFrame({"rule": rules, **{kind: counts * rows for kind, rows in kinds.items()}})
    totals = (
        frame.group_by("rule")
        .sum()
        .with_columns(split_rule_lists(pl.col("rule")))
        .explode("rule")
        .drop_nulls()
        .group_by("rule")
        .sum()
    )
    return +Counter(
        {(row["rule"], kind): row[kind] for row in totals.iter_rows(named=True) for kind in kinds}
    )


def _confidence_rank(
    result: ClassifierResult, rows: Rows, outcomes: RowOutcomes, indices: Ints
) -> Floats:
    """Return, for each row, the share of rows with its verdict that lie nearer the threshold.

    Unsure and unscanned rows get -1, and rows without a score get 1.
    """
    depth, ranking, counts = np.ones(len(indices)), result.resolved.ranking, result.counts
    if ranking and counts and rows.score is not None and len(ranking.sweep[0]):
        scores, table = ranking.sweep
        # Tied messages get their midrank.
        flagged = np.append(0, table.tp + table.fp)
        place = -rows.score[indices] * result.settings.sign
        ends = (flagged[np.searchsorted(-scores, place, side)] for side in ("left", "right"))
        above, cut = sum(ends) / 2, counts.tp + counts.fp
        rest = ranking.spam.total + ranking.ham.total - cut
        is_flagged = outcomes.verdict[indices] == result.classes.positive
        depth = np.where(is_flagged, (cut - above) / max(cut, 1), (above - cut) / max(rest, 1))
        depth[np.isnan(place)] = 1
    return np.where(outcomes.unsure[indices] | outcomes.unscanned[indices], -1, depth)


def _find_shared_mistakes(
    results: Mapping[str, ClassifierResult],
    batch: Mapping[str, Rows],
    outcomes: Mapping[str, RowOutcomes],
    metadata: pl.DataFrame,
) -> list[tuple[float, Mistake]]:
    """Return the errors that every filter made, with the lowest confidence rank, highest first."""
    wrong = [np.any(list(_error_masks(r, outcomes[n]).values()), 0) for n, r in results.items()]
    name, first = next(iter(results.items()))
    indices = np.flatnonzero(np.all(wrong, 0) & (batch[name].mass > 0))
    confidence = np.min(
        [_confidence_rank(r, batch[n], outcomes[n], indices) for n, r in results.items()], 0
    )
    if first.classes.positive is None:  # The filters must also agree on the wrong class.
        verdicts = [
            np.array([*r.classes.names, ""])[outcomes[n].verdict[indices]]
            for n, r in results.items()
        ]
        confidence *= np.all([verdict == verdicts[0] for verdict in verdicts], 0)
    order = np.argsort(-confidence, kind="stable")[: first.settings.mistakes]
    mistakes = _make_mistakes(
        first, batch[name], metadata, indices[order], np.full(len(order), np.nan)
    )
    return list(zip(confidence[order].tolist(), mistakes, strict=True))


def add_error_analysis(
    source: Source, results: Mapping[str, ClassifierResult]
) -> dict[str, ClassifierResult]:
    """Return the results with their misclassified messages and rule hits attached."""
    first = next(iter(results.values()))
    most, sign = first.settings.mistakes, first.settings.sign
    if not (most and first.runs):
        details = _analyse_errors(source, results)
    else:  # An item's runs can be counted only if every mistake is kept.
        uncut = {
            name: replace(result, settings=replace(result.settings, mistakes=MOST_MESSAGES))
            for name, result in results.items()
        }
        details = {n: d.by_item(most, sign) for n, d in _analyse_errors(source, uncut).items()}
    return {name: replace(result, details=details[name]) for name, result in results.items()}


def _analyse_batch(
    result: ClassifierResult,
    rows: Rows,
    outcomes: RowOutcomes,
    metadata: pl.DataFrame,
    rules: pl.Series | None,
) -> ErrorAnalysis:
    mistakes = {}
    if result.settings.mistakes:
        for kind, wrong in _error_masks(result, outcomes).items():
            mistakes[kind] = _find_mistakes(result, rows, metadata, kind, wrong)
    if rules is None or not result.counts:
        return ErrorAnalysis(mistakes)
    return ErrorAnalysis(mistakes, _count_rule_hits(result, rows, outcomes, rules))


def _analyse_errors(
    source: Source, results: Mapping[str, ClassifierResult]
) -> dict[str, ErrorAnalysis]:
    settings = next(iter(results.values())).settings
    resolved = {name: result for name, result in results.items() if result.resolved.confusion}
    details = dict.fromkeys(results, ErrorAnalysis())
    if not resolved:
        return details
    roles = {
        name: [r for r in source.filters[name] if r == "score" or result.settings.threshold is None]
        for name, result in resolved.items()
    }
    extra_columns = ExtraColumns.IDENTITY if settings.mistakes else ExtraColumns.RULES
    seeks_shared = settings.mistakes and len(resolved) > 1
    by_all: list[tuple[float, Mistake]] = []
    for metadata, batch in source.batches(roles, extra_columns):
        outcomes = {
            name: result.resolver.outcomes(batch[name]) for name, result in resolved.items()
        }
        if seeks_shared:
            by_all += _find_shared_mistakes(resolved, batch, outcomes, metadata)
            by_all = sorted(by_all, key=lambda pair: -pair[0])[: settings.mistakes]
        for name, result in resolved.items():
            rules = metadata.get_column(f"{name}_rules", default=None)
            found = _analyse_batch(result, batch[name], outcomes[name], metadata, rules)
            details[name] = details[name].merged(found, settings.mistakes, settings.sign)
    if seeks_shared:
        doubtful = [mistake for confidence, mistake in by_all if confidence >= _MIN_CONFIDENCE]
        shared = {DOUBTFUL: doubtful, BY_ALL: [mistake for _, mistake in by_all]}
        for name in resolved:
            details[name] = replace(details[name], mistakes=shared | dict(details[name].mistakes))
    return details
