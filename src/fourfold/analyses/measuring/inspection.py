"""A pass over the rows, a batch at a time, for mistakes and rule hits."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from fourfold.analyses.measuring.mistakes import BY_ALL, DOUBTFUL, ErrorAnalysis, Mistake
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.resolver import RowOutcomes
from fourfold.sources.source import ExtraColumns, Source
from fourfold.sources.tables.cells import split_rule_lists
from fourfold.tally.class_matrix import ClassMatrix
from fourfold.tally.rows import Floats, Ints, Mask, Rows

_SURE = 0.1  # a tenth of the mail that got the same verdict lies nearer to the threshold


def _wrong(result: ClassifierResult, outcomes: RowOutcomes) -> dict[str, Mask]:
    positive, kept = result.classes.positive, outcomes.kept
    if positive is None:
        return {"wrong": kept & (outcomes.truth != outcomes.verdict)}
    is_spam, flagged = outcomes.truth == positive, outcomes.verdict == positive
    return {"fp": kept & flagged & ~is_spam, "fn": kept & is_spam & ~flagged}


def find_mistakes(
    result: ClassifierResult, rows: Rows, about: pl.DataFrame, kind: str, wrong: Mask
) -> list[Mistake]:
    at = np.flatnonzero(wrong & (rows.mass > 0))
    score = np.full(len(rows), np.nan) if rows.score is None else rows.score
    toward = result.settings.sign * (-1 if kind == "fp" else 1)
    at = at[np.argsort(score[at] * toward, kind="stable")[: result.settings.mistakes]]
    return _mistakes_at(result, rows, about, at, score[at])


def _in_words(sets: ClassMatrix) -> list[str]:
    return [", ".join(compress(sets.labels, row)) for row in sets.values.toarray()]


def _mistakes_at(
    result: ClassifierResult, rows: Rows, about: pl.DataFrame, at: Ints, scores: Floats
) -> list[Mistake]:
    chosen = rows.take(at)
    truths = [result.classes.names[truth] for truth in result.resolver.truth(chosen)]
    given = [(*result.classes.names, None)[at] for at in result.resolver.outcomes(chosen).verdict]
    if "truth" in chosen.wide:
        truths, given = _in_words(chosen.wide["truth"]), [*_in_words(chosen.wide["verdict"])]
    return [
        Mistake(
            row["id"],
            truth,
            None if np.isnan(value) else float(value),
            row.get("subject"),
            row.get("place"),
            verdict,
        )
        for row, truth, verdict, value in zip(
            about[at].iter_rows(named=True), truths, given, scores, strict=True
        )
    ]


def _hits(
    result: ClassifierResult, rows: Rows, outcomes: RowOutcomes, rules: pl.Series
) -> Counter[tuple[str, str]]:
    counts, is_spam = (
        np.nan_to_num(rows.mass) * outcomes.kept,
        outcomes.truth == result.classes.positive,
    )
    kinds = {"spam": is_spam, "ham": ~is_spam, "fp": _wrong(result, outcomes)["fp"]}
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


def _sureness(result: ClassifierResult, rows: Rows, outcomes: RowOutcomes, at: Ints) -> Floats:
    """The share of all that got the same verdict which lies nearer to the threshold."""
    depth, ranking, counts = np.ones(len(at)), result.resolved.ranking, result.counts
    if ranking and counts and rows.score is not None and len(ranking.sweep[0]):
        scores, table = ranking.sweep
        # Tied messages stand in the middle of their tie.
        flagged = np.append(0, table.tp + table.fp)
        place = -rows.score[at] * result.settings.sign
        ends = (flagged[np.searchsorted(-scores, place, side)] for side in ("left", "right"))
        above, cut = sum(ends) / 2, counts.tp + counts.fp
        rest = ranking.spam.total + ranking.ham.total - cut
        is_flagged = outcomes.verdict[at] == result.classes.positive
        depth = np.where(is_flagged, (cut - above) / max(cut, 1), (above - cut) / max(rest, 1))
        depth[np.isnan(place)] = 1
    return np.where(outcomes.unsure[at] | outcomes.unscanned[at], -1, depth)


def _wrong_by_all(
    results: Mapping[str, ClassifierResult],
    batch: Mapping[str, Rows],
    outcomes: Mapping[str, RowOutcomes],
    about: pl.DataFrame,
) -> list[tuple[float, Mistake]]:
    """Each with how sure the least sure filter was. The surest come first."""
    wrong = [np.any(list(_wrong(r, outcomes[n]).values()), 0) for n, r in results.items()]
    name, first = next(iter(results.items()))
    at = np.flatnonzero(np.all(wrong, 0) & (batch[name].mass > 0))
    sureness = np.min([_sureness(r, batch[n], outcomes[n], at) for n, r in results.items()], 0)
    if first.classes.positive is None:  # they must agree on the class, too
        given = [
            np.array([*r.classes.names, ""])[outcomes[n].verdict[at]] for n, r in results.items()
        ]
        sureness *= np.all([each == given[0] for each in given], 0)
    order = np.argsort(-sureness, kind="stable")[: first.settings.mistakes]
    found = _mistakes_at(first, batch[name], about, at[order], np.full(len(order), np.nan))
    return list(zip(sureness[order].tolist(), found, strict=True))


def add_error_analysis(
    source: Source, results: Mapping[str, ClassifierResult]
) -> dict[str, ClassifierResult]:
    settings = next(iter(results.values())).settings
    resolved = {name: result for name, result in results.items() if result.resolved.confusion}
    details = dict.fromkeys(results, ErrorAnalysis())
    roles = {
        name: [r for r in source.filters[name] if r == "score" or settings.threshold is None]
        for name in resolved
    }
    beside = ExtraColumns.IDENTITY if settings.mistakes else ExtraColumns.RULES
    by_all: list[tuple[float, Mistake]] = []
    if resolved:
        for about, batch in source.batches(roles, beside):
            outcomes = {
                name: result.resolver.outcomes(batch[name]) for name, result in resolved.items()
            }
            wrong = {name: _wrong(result, outcomes[name]) for name, result in resolved.items()}
            if settings.mistakes and len(resolved) > 1:
                by_all += _wrong_by_all(resolved, batch, outcomes, about)
                by_all = sorted(by_all, key=lambda each: -each[0])[: settings.mistakes]
            for name, result in resolved.items():
                found = {
                    k: find_mistakes(result, batch[name], about, k, w)
                    for k, w in wrong[name].items()
                    if settings.mistakes
                }
                more = ErrorAnalysis(found)
                if f"{name}_rules" in about and result.counts:
                    more = ErrorAnalysis(
                        found, _hits(result, batch[name], outcomes[name], about[f"{name}_rules"])
                    )
                details[name] = details[name].merged(more, settings.mistakes, settings.sign)
    if settings.mistakes and len(resolved) > 1:
        doubtful = [mistake for sureness, mistake in by_all if sureness >= _SURE]
        shared = {DOUBTFUL: doubtful, BY_ALL: [mistake for _, mistake in by_all]}
        for name in resolved:
            details[name] = replace(details[name], mistakes=shared | dict(details[name].mistakes))
    return {name: replace(result, details=details[name]) for name, result in results.items()}
