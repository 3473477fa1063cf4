"""A result broken down by a column or by time: which groups stand out, and which are dates."""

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

_ALLOWANCE = 0.8  # for luck; it is below 1, so that a single error still counts


class WorseGroup(NamedTuple):
    p: float
    name: str
    kind: str
    errors: int
    of_errors: int
    rate: float
    rate_of_rest: float


def count_errors(result: ClassifierResult) -> dict[str, tuple[int, int]]:
    """For each kind of error, how many there were and how many there could have been."""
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


def _by_design(result: ClassifierResult, kind: str, names: Sequence[str]) -> list[float]:
    rows = result.tally.rows
    assert rows is not None
    [cases], behind = encode_samples([(result.resolver, rows)], apart_by="group")
    cases = replace(cases, before_truths=result.labelling.is_our_sample)
    assert cases.verdict is not None
    folded, group = factorize(rows.labels["group"], behind)
    among, wrong = cases.verdict >= 0, cases.truth != cases.verdict
    if result.counts:
        is_spam, flagged = (
            side == result.evaluator.table_class for side in (cases.truth, cases.verdict)
        )
        among, wrong = among & (is_spam == (kind == "misses")), is_spam != flagged
    number = {name: at for at, name in enumerate(folded)}
    return list(group_pvalues(cases, among, wrong, group, [number[fold_label(n)] for n in names]))


def find_worse_groups(result: ClassifierResult, risk: float) -> list[WorseGroup]:
    """The groups with more errors than chance allows. Any is named wrongly at this risk."""
    whole, found = count_errors(result), []
    if result.groups:
        for kind, (errors, size) in whole.items():
            each = {name: count_errors(group)[kind] for name, group in result.groups.items()}
            above = {
                name: (x, n) for name, (x, n) in each.items() if n < size and x * size > errors * n
            }
            if above and result.tally.rows:
                chances = _by_design(result, kind, list(above))
            else:  # at random, its share of the errors would follow its share of the mail
                chances = [
                    float(binom_cdf(errors - x, errors, 1 - n / size)) for x, n in above.values()
                ]
            for p, (name, (x, n)) in zip(chances, above.items(), strict=True):
                if p * len(each) * len(whole) <= risk:
                    found.append(
                        WorseGroup(p, name, kind, x, errors, x / n, max(errors - x, 0) / (size - n))
                    )
    return sorted(found)


def rank_groups_by_error(whole: ClassifierResult) -> dict[str, float]:
    """What orders groups: how many times the overall rate of an error each has, at the least."""
    overall = count_errors(whole)
    if not overall:
        return {name: 1 - _or_one(group.value("auc")) for name, group in whole.groups.items()}
    each = [count_errors(group) for group in whole.groups.values()]
    worst = np.zeros(len(each))
    scale = whole.resolved.labelled / (sum(size for _, size in overall.values()) or 1)  # of weights
    for kind, (errors, size) in overall.items():
        x, n = np.array([counts[kind] for counts in each], float).reshape(-1, 2).T * scale
        least = np.maximum(np.sqrt(x) - _ALLOWANCE, 0) ** 2  # a count's root has a steady spread
        if errors:
            worst = np.fmax(
                worst, np.divide(least, n, np.zeros(len(n)), where=n > 0) * size / errors
            )
    return dict(zip(whole.groups, worst.tolist(), strict=True))


def _or_one(value: float | None) -> float:
    return 1 if value is None else value


def plausible_days(result: ClassifierResult) -> dict[str, date]:
    """The groups that are dates, less those so far from the rest that they must be wrong."""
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
    room = max(2 * (late - early), 62)
    return {
        name: day for name, day in days.items() if early - room <= day.toordinal() <= late + room
    }
