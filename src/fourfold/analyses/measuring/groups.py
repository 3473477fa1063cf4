"""Analyse a result by group: find the groups with more errors, and those that are dates."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.labels.sampling import encode_samples, factorize
from fourfold.labels.vocabulary import fold_label
from fourfold.stats.engine.groups import find_group_pvalue
from fourfold.stats.engine.samples import EncodedSamples
from fourfold.stats.engine.statistic import LOW, Statistic
from fourfold.stats.engine.tables import BinaryTable, make_mean_statistic
from fourfold.stats.proportions import binom_cdf
from fourfold.stats.registry import find_measure
from fourfold.tally.rows import Ints, Mask, to_python_number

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


def _make_error_rate(
    result: ClassifierResult, cases: EncodedSamples, kind: str, kept: Mask | bool = True
) -> Statistic:
    """Return the rate of one kind of error among the `kept` rows."""
    assert cases.verdict is not None
    verdict = np.where(kept, cases.verdict, -1)
    if kind == "errors":
        return make_mean_statistic(cases, np.where(verdict < 0, np.nan, cases.truth != verdict), 1)
    table = BinaryTable.from_verdicts(replace(cases, verdict=verdict), result.evaluator.table_class)
    return table.make_statistic(find_measure("fnr" if kind == "misses" else "fpr").value)


def _test_under_design(
    result: ClassifierResult, kind: str, rates_of_rest: Mapping[str, float], alpha: float
) -> Iterator[float]:
    """Yield each named group's p-value under the sampling design, for comparison with `alpha`."""
    rows = result.tally.rows
    assert rows is not None

    @cache
    def encode_by_group() -> tuple[EncodedSamples, list[str], Ints]:
        [cases], row_indices = encode_samples([(result.resolver, rows)], apart_by="group")
        return result.annotate_samples(cases), *factorize(rows.labels["group"], row_indices)

    for name, rate_of_rest in rates_of_rest.items():
        group = _make_error_rate(result, result.groups[name].cases, kind)
        if group.bound(LOW, alpha) <= rate_of_rest:  # This spares a pass over all the rows.
            yield 1.0
            continue
        cases, names, codes = encode_by_group()
        rest = _make_error_rate(result, cases, kind, codes != names.index(fold_label(name)))
        yield find_group_pvalue(group, rest, alpha)


def find_worse_groups(result: ClassifierResult, alpha: float) -> list[WorseGroup]:
    """Return the groups with significantly more errors than the rest, smallest p-value first.

    Independent, unweighted rows use a one-sided binomial test, and other designs the engine.
    Bonferroni's correction over groups and kinds of error keeps the family-wise error rate within
    `alpha`.
    """
    overall, worse = count_errors(result), []
    alpha /= max(len(result.groups) * len(overall), 1)
    for kind, (errors, size) in overall.items():
        by_group = {name: count_errors(group)[kind] for name, group in result.groups.items()}
        above = {
            name: (x, n) for name, (x, n) in by_group.items() if n < size and x * size > errors * n
        }
        rest = {name: max(errors - x, 0) / (size - n) for name, (x, n) in above.items()}
        if result.tally.rows:
            pvalues = list(_test_under_design(result, kind, rest, alpha))
        else:  # Under the null, a group's share of the errors is its share of the mail.
            pvalues = [
                float(binom_cdf(errors - x, errors, 1 - n / size)) for x, n in above.values()
            ]
        for p, (name, (x, n)) in zip(pvalues, above.items(), strict=True):
            if p <= alpha:
                worse.append(WorseGroup(p, name, kind, x, errors, x / n, rest[name]))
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
