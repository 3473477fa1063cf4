"""Analyse a result by group: find the groups with more errors, and those that are dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.sampling import encode_samples, factorize
from fourfold.labels.vocabulary import fold_label
from fourfold.stats.engine.groups import group_pvalues
from fourfold.stats.proportions import binom_cdf
from fourfold.tally.rows import to_python_number

_ALLOWANCE = 0.8  # This allows for chance. It is below 1, so that a single error still counts.


class WorseGroup(NamedTuple):
    """A group with a significantly higher error rate than the rest. `p` is not adjusted."""

    p: float
    name: str
    kind: str
    errors: int
    of_errors: int
    rate: float
    rate_of_rest: float


def count_errors(result: ClassifierResult) -> dict[str, tuple[int, int]]:
    """Return each kind of error's count, and the number of items on which it could occur."""
    if counts := result.counts:
        lost, missed = (counts.fp, counts.fp + (counts.tn or 0)), (counts.fn, counts.tp + counts.fn)
        return {"false positives": lost, "misses": missed}
    if confusion := result.resolved.confusion:
        return {
            "errors": (
                to_python_number(confusion.counts[confusion.truth != confusion.verdict].sum()),
                confusion.total,
            )
        }
    return {}


def _bootstrap_pvalues(result: ClassifierResult, kind: str, names: Sequence[str]) -> list[float]:
    """Return the named groups' p-values under the sampling design, by the bootstrap."""
    rows = result.tally.rows
    assert rows is not None
    [cases], row_indices = encode_samples([(result.resolver, rows)], apart_by="group")
    cases = replace(cases, before_truths=result.labelling.is_our_sample)
    assert cases.verdict is not None
    folded, group = factorize(rows.labels["group"], row_indices)
    at_risk, wrong = cases.verdict >= 0, cases.truth != cases.verdict
    if result.counts:
        is_spam, flagged = (
            side == result.evaluator.table_class for side in (cases.truth, cases.verdict)
        )
        at_risk, wrong = at_risk & (is_spam == (kind == "misses")), is_spam != flagged
    group_codes = {name: at for at, name in enumerate(folded)}
    return list(
        group_pvalues(cases, at_risk, wrong, group, [group_codes[fold_label(n)] for n in names])
    )


def find_worse_groups(result: ClassifierResult, alpha: float) -> list[WorseGroup]:
    """Return the groups with significantly more errors than the rest, smallest p-value first.

    Independent, unweighted rows use a one-sided binomial test, and other designs the bootstrap.
    Bonferroni's correction over groups and kinds of error keeps the family-wise error rate within
    `risk`.
    """
    overall, worse = count_errors(result), []
    if result.groups:
        for kind, (errors, size) in overall.items():
            by_group = {name: count_errors(group)[kind] for name, group in result.groups.items()}
            above = {
                name: (x, n)
                for name, (x, n) in by_group.items()
                if n < size and x * size > errors * n
            }
            if above and result.tally.rows:
                pvalues = _bootstrap_pvalues(result, kind, list(above))
            else:  # Under the null, a group's share of the errors is its share of the mail.
                pvalues = [
                    float(binom_cdf(errors - x, errors, 1 - n / size)) for x, n in above.values()
                ]
            for p, (name, (x, n)) in zip(pvalues, above.items(), strict=True):
                if p * len(by_group) * len(overall) <= alpha:
                    worse.append(
                        WorseGroup(p, name, kind, x, errors, x / n, max(errors - x, 0) / (size - n))
                    )
    return sorted(worse)


def rank_groups_by_error(whole: ClassifierResult) -> dict[str, float]:
    """Return a sort key per group: a rough lower bound on its error rate over the overall rate.

    Without verdicts, the key is 1 - AUC.
    """
    overall = count_errors(whole)
    if not overall:
        return {name: 1 - _or_one(group.value("auc")) for name, group in whole.groups.items()}
    group_errors = [count_errors(group) for group in whole.groups.values()]
    worst = np.zeros(len(group_errors))
    # Rescale weighted counts to the number of labelled rows.
    scale = whole.resolved.labelled / (sum(size for _, size in overall.values()) or 1)
    for kind, (errors, size) in overall.items():
        x, n = np.array([counts[kind] for counts in group_errors], float).reshape(-1, 2).T * scale
        # The square root stabilises the variance of a count.
        lower_bound = np.maximum(np.sqrt(x) - _ALLOWANCE, 0) ** 2
        if errors:
            worst = np.fmax(
                worst, np.divide(lower_bound, n, np.zeros(len(n)), where=n > 0) * size / errors
            )
    return dict(zip(whole.groups, worst.tolist(), strict=True))


def _or_one(value: float | None) -> float:
    return 1 if value is None else value


def plausible_days(result: ClassifierResult) -> dict[str, date]:
    """Return the groups that are dates, without outliers so distant that they must be errors."""
    days = {}
    for name in result.groups:
        if re.fullmatch(r"\d{4}-\d\d(-\d\d)?", name):
            with suppress(ValueError):
                days[name] = date.fromisoformat(f"{name}-01"[:10])
    sizes = np.cumsum([result.groups[name].resolved.labelled for name in days])
    if not days or not sizes[-1]:
        return {}
    ordinals = np.array([day.toordinal() for day in days.values()])
    early, late = ordinals[np.searchsorted(sizes, sizes[-1] * np.array([0.1, 0.9]))]
    slack = max(2 * (late - early), 62)
    return {
        name: day for name, day in days.items() if early - slack <= day.toordinal() <= late + slack
    }
