"""Other scores for a few rules: fitted on half of the mail, and certified on the other half."""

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
_LEAST_BONUS = 0.02  # of a point; less could be the rounding of scores
_FURTHEST = 40.0  # points; further out lie allow and block lists, whose scores are no sums


def _estimated(rows: Rows, is_spam: Mask, sign: int) -> tuple[Floats, Floats]:
    """Return the least and the most points that each rule can have, by the scores."""
    from scipy import sparse

    assert rows.hits and rows.score is not None
    # What we added earlier hits with its rule, so that rule's estimate takes it in.
    is_own = np.array([not rules.is_added_rule(name) for name in rows.hits.labels], float)
    # With a constant for each class, points that no listed rule explains go to no rule.
    columns = sparse.hstack([rows.hits.values.multiply(is_own), np.c_[is_spam, ~is_spam]], "csr")
    usable = abs(rows.score) < _FURTHEST
    scores = rows.score[usable].astype(float) * sign
    points, error, _ = solve_points(columns[usable], scores, rows.copies[usable])
    reach = _STANDARD_ERRORS * error
    return (points - reach)[:-2], (points + reach)[:-2]


def lowest_allowed_changes(
    rows: Rows, is_spam: Mask, stated: Mapping[str, tuple[float, float]], sign: int
) -> Floats:
    """Return for each rule the lowest change that it may get, in whole tenths of a point.

    A penalty may fall to nothing, and only a rule that already subtracts may go below that. Its
    points are the least and the most that the source `stated`, or else are solved from the scores.
    """
    assert rows.hits
    low, high = _estimated(rows, is_spam, sign)
    for at, name in enumerate(rows.hits.labels):
        if name in stated:
            added = sum(stated[own][0] for own in rules.find_added_rules(name, stated))
            low[at], high[at] = sorted((each + added) * sign for each in stated[name])
    to_nothing = -np.floor(np.nan_to_num(low + 1e-6).clip(0) * 10) / 10
    is_known = np.isin(rows.hits.labels, rules.select_rules("subtracting", rows.hits.labels))
    subtracts = (high < -_LEAST_BONUS) | (is_known & ~(low > _LEAST_BONUS))
    return np.where(subtracts, -np.inf, to_nothing)


_CLEAR = 5  # a gain is narrow unless its p is so many times below the risk


@dataclass(frozen=True, kw_only=True)
class Rescoring:
    """The points to add to some rules, and the threshold to use with them.

    `before` is the threshold alone and `after` has the changes, both on the half of the mail that
    the fit never saw. Without a real gain there are no changes, and the threshold is the usual one.
    `hits` are those of each changed rule, in all the spam and ham.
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

    def entry(self, asked: Sequence[str]) -> dict[str, Any]:
        return {
            "changes": self.changes,
            "threshold": self.threshold,
            "before": self.before.figures(asked),
            "after": self.after.figures(asked),
            "hits": self.hits,
            "none_because": self.none_because,
        }


def _measured(like: ClassifierResult, name: str, rows: Rows) -> ClassifierResult:
    return replace(like, name=name, tally=Tally.of(replace(rows, hits=None)))


def _split(result: ClassifierResult, rows: Rows) -> tuple[Rows, Ints, Rows]:
    """The labelled rows in an order of their own; their copies to fit on; and those held out."""
    assert rows.hits
    rows = replace(rows, hits=rows.hits.under(sorted(rows.hits.labels)))
    assert rows.hits
    [cases], behind = encode_samples([(result.resolver, replace(rows, wide={"rules": rows.hits}))])
    rows = replace(rows.take(behind), counts=cases.frame.copies)
    held, weight = split_holdout(cases.frame, cases.truth == result.classes.positive)
    held_out = replace(rows, counts=held, weight=None if rows.weight is None else weight)
    return rows, rows.copies - held, held_out.take(held > 0)


def _fitted(
    result: ClassifierResult, rows: Rows, copies: Ints, most: int, least: Floats
) -> dict[str, float]:
    assert rows.hits and rows.score is not None
    names, sign = rows.hits.labels, result.settings.sign
    found = fit_score_changes(
        rows.score.astype(float) * sign,
        result.resolver.truth(rows) == result.classes.positive,
        copies,
        np.ones(len(rows)) if rows.weight is None else rows.weight,
        rows.hits.values,
        least,
        most,
    )
    return {names[at]: points * sign for at, points in found.items()}


def _certified(pair: PairedResults, budget: Budget) -> Choice | None:
    """The threshold for the new scores, if at equal fpr they stop more spam beyond luck."""
    new, risk = pair.results["new"], 1 - pair.settings.level
    after = choose_within_budget(new, budget)
    fpr = min(after["fpr"].high or 1, 0.5)  # near the budget, whatever that is on
    gain = pair.test("new", "old", registry.find_measure(f"sensitivity@{fpr}"))
    if gain.p is None or (gain.difference or 0) <= 0 or gain.p / 2 > risk:
        return None
    # A narrow gain is seen mostly when the threshold was lucky, so that one gets half the risk.
    if gain.p / 2 <= risk / _CLEAR:
        return after
    return choose_within_budget(new, budget, 1 - risk / 2)


def _beats(after: Choice, old: ClassifierResult, thresholds: Sequence[float | None]) -> bool:
    ours, theirs = after.counts, (old.at(each).counts for each in thresholds if each is not None)
    return ours is not None and all(
        ours.fp < counts.fp if after.limits_misses else ours.tp > counts.tp
        for counts in filter(None, theirs)
    )


def _hits(result: ClassifierResult, rows: Rows, changes: Mapping[str, float]) -> dict[str, Any]:
    assert rows.hits
    is_spam, own = (
        result.resolver.truth(rows) == result.classes.positive,
        rows.hits.under(list(changes)),
    )
    spam, ham = ((rows.mass * side) @ own.values for side in (is_spam, ~is_spam))
    return {
        r: {"spam": to_python_number(s), "ham": to_python_number(h)}
        for r, s, h in zip(changes, spam, ham, strict=True)
    }


def _cautions(names: Sequence[str]) -> Iterator[Note]:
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
            "mail that it "
            "hits the real counts can differ."
        )
        yield Note("unsteady-rules", text, level="warning")


def tune_rule_scores(
    source: Source, result: ClassifierResult, alone: Choice, budget: Budget, most: int | None
) -> Rescoring:
    """`alone` is the threshold that all the mail gives without any change."""
    rows, to_fit, held_out = _split(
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
    old = _measured(result, "old", held_out)
    before = choose_within_budget(old, budget)
    none = Rescoring(
        changes={}, threshold=alone.threshold, before=before, after=before, notes=notes
    )
    if alone.because and alone.threshold is None and has_gaps(result):
        return replace(none, none_because="no real gain")
    if (before.sample_size or 0) < (before.needed or 0):
        return replace(none, none_because="too little mail")
    barred = {*refused, *rules.find_protected_rules(names)}
    is_spam = result.resolver.truth(rows) == result.classes.positive
    stated = source.rule_points(result.name)
    least = lowest_allowed_changes(
        replace(rows, counts=to_fit), is_spam, stated, result.settings.sign
    )
    least[[name in barred for name in names]] = np.nan
    changes = _fitted(result, rows, to_fit, most or USUAL_MOST_RULES, least)
    if not changes:
        return replace(none, none_because="no telling rule")
    changed = held_out.rescored(changes)
    new = _measured(result, "new", changed)
    after = _certified(
        PairedResults({"old": held_out, "new": changed}, {"old": old, "new": new}), budget
    )
    if not (after and _beats(after, old, (before.threshold, alone.threshold))):
        return replace(none, none_because="no real gain")
    return Rescoring(
        changes=changes,
        threshold=after.threshold,
        before=before,
        after=after,
        hits=_hits(result, rows, changes),
        held_out=replace(new, name=result.name),
        lines=list(product.lines(list(rules.name_added_rules(changes, names)))) if product else (),
        notes=[*notes, *_cautions(names)],
    )
