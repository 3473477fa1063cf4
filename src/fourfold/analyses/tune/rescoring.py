"""Tune the scores of a few rules: fit on half of the mail, and certify on the other half.

See "Rule scores" in docs/methods.md.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.missing import has_gaps
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.tune.choosing import Choice, choose_within_budget
from fourfold.errors import Note, format_list
from fourfold.labels.sampling import encode_samples
from fourfold.options.settings import USUAL_MOST_RULES
from fourfold.products import rules
from fourfold.products.catalog import find_configuration
from fourfold.sources.source import Source
from fourfold.stats import registry
from fourfold.stats.guarantees import Budget
from fourfold.stats.rescoring import fit_score_changes, solve_points, split_holdout
from fourfold.tally.rows import Floats, Ints, Mask, Rows, to_python_number
from fourfold.tally.tally import Tally

_STANDARD_ERRORS = 3
_MIN_BONUS = 0.02  # A smaller negative score could be rounding error.
_MAX_ABS_SCORE = 40.0  # Larger scores come from allow and block lists, not from sums of rules.
_CLEAR_GAIN_FACTOR = 5  # A gain is clear if its p-value is this many times below the risk.


def _estimate_rule_points(rows: Rows, is_spam: Mask, sign: int) -> tuple[Floats, Floats]:
    """Return bounds on each rule's points: least squares, give or take three standard errors."""
    from scipy import sparse

    assert rows.hits and rows.score is not None
    # A rule added by earlier tuning always hits with its original, whose estimate absorbs it.
    is_original = np.array([not rules.is_added_rule(name) for name in rows.hits.labels], float)
    # An intercept per class absorbs the points that no listed rule explains.
    columns = sparse.hstack(
        [rows.hits.values.multiply(is_original), np.c_[is_spam, ~is_spam]], "csr"
    )
    usable = abs(rows.score) < _MAX_ABS_SCORE
    scores = rows.score[usable].astype(float) * sign
    points, error, _ = solve_points(columns[usable], scores, rows.copies[usable])
    margin = _STANDARD_ERRORS * error
    return (points - margin)[:-2], (points + margin)[:-2]


def lowest_allowed_changes(
    rows: Rows, is_spam: Mask, stated: Mapping[str, tuple[float, float]], sign: int
) -> Floats:
    """Return the lowest change that each rule may get, in whole tenths of a point.

    A penalty may fall to zero, and only a rule that already subtracts may go lower. A rule's
    current points come from `stated`, or else are estimated from the scores.
    """
    assert rows.hits
    low, high = _estimate_rule_points(rows, is_spam, sign)
    for index, name in enumerate(rows.hits.labels):
        if name in stated:
            added = sum(
                stated[added_rule][0] for added_rule in rules.find_added_rules(name, stated)
            )
            low[index], high[index] = sorted((points + added) * sign for points in stated[name])
    to_zero = -np.floor(np.nan_to_num(low + 1e-6).clip(0) * 10) / 10
    is_known = np.isin(rows.hits.labels, rules.select_rules("subtracting", rows.hits.labels))
    subtracts = (high < -_MIN_BONUS) | (is_known & ~(low > _MIN_BONUS))
    return np.where(subtracts, -np.inf, to_zero)


@dataclass(frozen=True, kw_only=True)
class Rescoring:
    """The points to add to some rules, and the threshold to use with them.

    `before` tunes the threshold alone and `after` includes the changes; both are evaluated on the
    held-out half. Without a significant gain there are no changes, and `threshold` is the one tuned
    on all the mail. `hits` counts each changed rule's hits on all the spam and ham.
    """

    changes: Mapping[str, float]
    threshold: float | None
    before: Choice
    after: Choice
    hits: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    none_because: Literal["too little mail", "no telling rule", "no real gain"] | None = None
    held_out: ClassifierResult | None = field(default=None, repr=False)  # with the changes
    lines: Sequence[str] = field(default=(), repr=False)
    notes: Sequence[Note] = field(default=(), repr=False)

    def to_json_entry(self, asked: Sequence[str]) -> dict[str, Any]:
        return {
            "changes": self.changes,
            "threshold": self.threshold,
            "before": self.before.figures(asked),
            "after": self.after.figures(asked),
            "hits": self.hits,
            "none_because": self.none_because,
        }


def _mark_spam(result: ClassifierResult, rows: Rows) -> Mask:
    return np.asarray(result.resolver.truth(rows) == result.classes.positive)


def _evaluate_rows(template: ClassifierResult, name: str, rows: Rows) -> ClassifierResult:
    return replace(template, name=name, tally=Tally.from_rows(replace(rows, hits=None)))


def _split_rows(result: ClassifierResult, rows: Rows) -> tuple[Rows, Ints, Rows]:
    """Return the labelled rows in canonical order, their training counts, and the held-out rows."""
    assert rows.hits
    rows = replace(rows, hits=rows.hits.reindex(sorted(rows.hits.labels)))
    assert rows.hits
    [cases], row_indices = encode_samples(
        [(result.resolver, replace(rows, wide={"rules": rows.hits}))]
    )
    rows = replace(rows.take(row_indices), counts=cases.frame.copies)
    held, weight = split_holdout(cases.frame, cases.truth == result.classes.positive)
    held_out = replace(rows, counts=held, weight=None if rows.weight is None else weight)
    return rows, rows.copies - held, held_out.take(held > 0)


def _fit_changes(
    result: ClassifierResult, rows: Rows, copies: Ints, max_rules: int, lowest_changes: Floats
) -> dict[str, float]:
    """Return the points to add to each rule, by forward selection in a logistic regression."""
    assert rows.hits and rows.score is not None
    names, sign = rows.hits.labels, result.settings.sign
    changes = fit_score_changes(
        rows.score.astype(float) * sign,
        _mark_spam(result, rows),
        copies,
        np.ones(len(rows)) if rows.weight is None else rows.weight,
        rows.hits.values,
        lowest_changes,
        max_rules,
    )
    return {names[index]: points * sign for index, points in changes.items()}


def _certify_gain(pair: PairedResults, budget: Budget) -> Choice | None:
    """Return the new scores' threshold if they catch significantly more spam at equal FPR."""
    new, alpha = pair.results["new"], 1 - pair.settings.level
    after = choose_within_budget(new, budget)
    fpr = min(after["fpr"].high or 1, 0.5)  # Test near the operating point, whatever the budget.
    gain = pair.test("new", "old", registry.find_measure(f"sensitivity@{fpr}"))
    if gain.p is None or (gain.difference or 0) <= 0 or gain.p / 2 > alpha:
        return None
    # A narrow gain is seen mostly when the threshold was lucky, so certify it at half the risk.
    if gain.p / 2 <= alpha / _CLEAR_GAIN_FACTOR:
        return after
    return choose_within_budget(new, budget, 1 - alpha / 2)


def _beats_thresholds(
    after: Choice, old: ClassifierResult, thresholds: Sequence[float | None]
) -> bool:
    """Return whether `after` does better than the old scores at each of the thresholds."""
    if after.counts is None:
        return False
    known = (threshold for threshold in thresholds if threshold is not None)
    old_counts = filter(None, (old.with_threshold(threshold).counts for threshold in known))
    if after.limits_misses:
        return all(after.counts.fp < counts.fp for counts in old_counts)
    return all(after.counts.tp > counts.tp for counts in old_counts)


def _count_hits(
    result: ClassifierResult, rows: Rows, changes: Mapping[str, float]
) -> dict[str, Any]:
    assert rows.hits
    is_spam, hits = _mark_spam(result, rows), rows.hits.reindex(list(changes))
    spam, ham = ((rows.mass * side) @ hits.values for side in (is_spam, ~is_spam))
    return {
        r: {"spam": to_python_number(s), "ham": to_python_number(h)}
        for r, s, h in zip(changes, spam, ham, strict=True)
    }


def _rescoring_notes(names: Sequence[str]) -> Iterator[Note]:
    learning = rules.select_rules("learning", names)
    here = f" (here {format_list(learning, 2)})" if learning else ""
    text = (
        "Scores that fit this mail may date, so tune again as the mail changes. "
        f"A rule that learns, such as Bayes{here}, must not have been trained on this mail."
    )
    yield Note("rules-may-date", text, level="warning")
    if unsteady := rules.select_rules("unsteady", names):
        text = (
            f"What {format_list(unsteady, 5)} does hangs on the other rules' scores, so on "
            "mail that it hits the real counts can differ."
        )
        yield Note("unsteady-rules", text, level="warning")


def tune_rule_scores(
    source: Source, result: ClassifierResult, alone: Choice, budget: Budget, most: int | None
) -> Rescoring:
    """Return changes to at most `most` rules that improve on tuning the threshold alone.

    `alone` is the threshold tuned on all the mail with the rules unchanged.
    """
    rows, to_fit, held_out = _split_rows(
        result, source.rows({result.name: ["score", "rules"]})[result.name]
    )
    assert rows.hits
    names, configuration = rows.hits.labels, find_configuration(result.name)
    product = configuration and configuration.rules
    refused = [name for name in names if product and not rules.is_valid_rule_name(name)]
    text = (
        f"Left out, as the filter would not take them for rules' names: {format_list(refused, 5)}."
    )
    notes = [Note("rule-names", text, level="warning")] if refused else []
    old = _evaluate_rows(result, "old", held_out)
    before = choose_within_budget(old, budget)
    unchanged = Rescoring(
        changes={}, threshold=alone.threshold, before=before, after=before, notes=notes
    )
    if alone.because and alone.threshold is None and has_gaps(result):
        return replace(unchanged, none_because="no real gain")
    if (before.sample_size or 0) < (before.needed or 0):
        return replace(unchanged, none_because="too little mail")
    barred = {*refused, *rules.find_protected_rules(names)}
    is_spam = _mark_spam(result, rows)
    stated = source.rule_points(result.name)
    lowest_changes = lowest_allowed_changes(
        replace(rows, counts=to_fit), is_spam, stated, result.settings.sign
    )
    lowest_changes[[name in barred for name in names]] = np.nan
    changes = _fit_changes(result, rows, to_fit, most or USUAL_MOST_RULES, lowest_changes)
    if not changes:
        return replace(unchanged, none_because="no telling rule")
    changed = held_out.rescored(changes)
    new = _evaluate_rows(result, "new", changed)
    after = _certify_gain(
        PairedResults({"old": held_out, "new": changed}, {"old": old, "new": new}), budget
    )
    if not (after and _beats_thresholds(after, old, (before.threshold, alone.threshold))):
        return replace(unchanged, none_because="no real gain")
    return Rescoring(
        changes=changes,
        threshold=after.threshold,
        before=before,
        after=after,
        hits=_count_hits(result, rows, changes),
        held_out=replace(new, name=result.name),
        lines=list(product.lines(list(rules.name_added_rules(changes, names)))) if product else (),
        notes=[*notes, *_rescoring_notes(names)],
    )
