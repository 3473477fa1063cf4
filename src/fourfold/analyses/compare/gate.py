"""The release gates, which hold each filter against a baseline.

A filter is "not-worse" if the whole two-sided confidence interval of each difference lies within
its margin. It has "no-regression" unless some interval lies wholly beyond. See "Sentences" in
docs/methods.md.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from fourfold.analyses.compare.pairing import PairedResults
from fourfold.analyses.measuring.missing import count_unanswered, describe_missing
from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.analyses.requirements import NO_REGRESSION, NOT_WORSE, Check, CheckOutcome, list_gates
from fourfold.errors import InputError, format_option, quote
from fourfold.labels.single_classes import binarize_one_vs_rest
from fourfold.labels.vocabulary import fold_label
from fourfold.options.settings import Settings
from fourfold.stats import registry
from fourfold.stats.bounds import Bound
from fourfold.stats.differences import Difference
from fourfold.stats.measure import Measure
from fourfold.stats.paired import mcnemar_mid_p
from fourfold.tally.tally import Tally


class GateSubset(NamedTuple):
    """One metric in one class or group. `pairing(level)` evaluates both filters on that subset."""

    title: str
    measure: Measure
    margin: float
    seen_worse_by: float
    pairing: Callable[[float], PairedResults]


def _pair_on_class(
    pairing: PairedResults, names: Sequence[str], index: int, level: float
) -> PairedResults:
    """Return the filters' paired results on one class against the rest."""
    label = list(pairing.results[names[0]].by_class)[index]
    rows, results = {}, {}
    for name in names:
        result = pairing.results[name]
        class_index = list(result.by_class).index(label)
        rows[name], classes = binarize_one_vs_rest(result.resolver, pairing.rows[name], class_index)
        settings = replace(result.settings, level=level, threshold=None, prevalence=None)
        tally = Tally.from_rows(rows[name])
        results[name] = ClassifierResult(
            tally, settings, classes, name, labelling=result.labelling.for_other_verdicts()
        )
    return PairedResults(rows, results)


def class_subsets(
    pairing: PairedResults, new: str, old: str, margin: float
) -> Iterator[GateSubset]:
    """Yield each class's recall, except for binary data, where the main checks cover it."""
    new_result, old_result = pairing.results[new], pairing.results[old]
    if new_result.counts and len(new_result.by_class) <= 2:
        return
    kind = "label" if new_result.classes.several else "class"
    recall = registry.find_measure("sensitivity")
    for index, (name, class_result) in enumerate(new_result.by_class.items()):
        if class_result.support and name in old_result.by_class:
            fewer_found = old_result.by_class[name].counts.tp - class_result.counts.tp
            recall_drop = fewer_found / class_result.support
            make_pairing = partial(_pair_on_class, pairing, (new, old), index)
            yield GateSubset(f"{kind} {quote(name)}", recall, margin, recall_drop, make_pairing)


def _pair_on_group(
    pairing: PairedResults, names: Sequence[str], group: str, level: float
) -> PairedResults:
    """Return the filters' paired results on the rows of one group."""
    groups = pairing.rows[names[0]].labels["group"]
    in_group = groups.lookup(lambda label: fold_label(label) == fold_label(group)) > 0
    return pairing.with_rows({name: pairing.rows[name].take(in_group) for name in names}, level)


def group_subsets(
    pairing: PairedResults, new: str, old: str, margins: Mapping[str, float]
) -> Iterator[GateSubset]:
    """Yield each gated metric in each group where it is defined."""
    for (name, new_group), key in product(pairing.results[new].groups.items(), margins):
        measure = registry.find_measure(key)
        now, before = new_group.value(key), pairing.results[old].groups[name].value(key)
        if now is not None and before is not None:
            worse_by = now - before if measure.better == "lower" else before - now
            make_pairing = partial(_pair_on_group, pairing, (new, old), name)
            yield GateSubset(f"group {quote(name)}", measure, margins[key], worse_by, make_pairing)


def class_in_group_subsets(
    pairing: PairedResults, new: str, old: str, margin: float
) -> Iterator[GateSubset]:
    """Yield each class's recall within each group."""
    for group in pairing.results[new].groups:
        within = _pair_on_group(pairing, (new, old), group, pairing.settings.level)
        for subset in class_subsets(within, new, old, margin):
            yield subset._replace(title=f"{subset.title} of group {quote(group)}")


_DEFAULT_MARGINS = {"sensitivity": 0.01, "fpr": 0.001, "accuracy": 0.01}
_EQUIVALENT_RATES = {"fnr": "sensitivity", "specificity": "fpr", "error_rate": "accuracy"}
_MAX_SCALE = 2**30
_UNSEEN_ERRORS = 3.7  # the upper 95% limit of a Poisson count of 0


def parse_margins(settings: Settings) -> dict[str, float]:
    """Return the margins that the user gave, by metric. Without a gate they are refused."""
    gates = list_gates(settings.require)
    if not gates:
        if settings.margin:
            raise InputError(
                "there is no gate",
                f"Add {format_option('require', NOT_WORSE)}.",
                format_option("margin"),
            )
        return {}
    if settings.baseline is None:
        cause = f"{gates[0]} needs a filter to be no worse than"
        raise InputError(
            cause, f"Name it as the {format_option('baseline')}.", format_option("require")
        )
    if of_class := next((text for text in settings.margin if "[" in str(text)), None):
        remedy = "Give one for recall, which holds each class to it, as in recall=5%."
        raise InputError(f"{quote(of_class)} names a class", remedy, format_option("margin"))
    margins = {}
    for bound in (Bound.parse(text, format_option("margin")) for text in settings.margin):
        key = _EQUIVALENT_RATES.get(bound.measure.key, bound.measure.key)
        if bound.figure < 0 or not bound.measure.better or key in margins:
            cause = f"{quote(bound)} is below 0, is given twice, or is of no measure of merit"
            raise InputError(
                cause, "Say how much worse it may be, as in fpr=0.2%.", format_option("margin")
            )
        margins[key] = float(bound.figure)
    return margins


class _Degradation(NamedTuple):
    """How much worse the new filter is, with its confidence bounds."""

    lower: float
    observed: float
    upper: float


def _degradation(test: Difference, measure: Measure) -> _Degradation | None:
    if test.difference is None or test.low is None or test.high is None:
        return None
    if measure.better == "lower":
        return _Degradation(test.low, test.difference, test.high)
    return _Degradation(-test.high, -test.difference, -test.low)


def _find_scale_factor(is_enough: Callable[[float], bool]) -> float | None:
    """Return the smallest factor that `is_enough`, to within 1%, by geometric bisection."""
    low, high = 1.0, float(_MAX_SCALE)
    if not is_enough(high):
        return None
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _estimate_messages_needed(
    pairing: PairedResults, new: str, old: str, measure: Measure, margin: float
) -> int | None:
    """Estimate the total labelled messages needed to pass, if the observed rates hold.

    The result is rounded up to two significant digits.
    """
    now = _degradation(pairing.test(new, old, measure), measure)
    if now is None or now.observed >= margin:
        return None
    is_complete = not pairing.with_missing_data & {new, old}
    # Without a closed-form test the interval is taken to be that of a Poisson count of
    # disagreements: their spread shrinks with the root of the size, and the allowance for unseen
    # ones with the size itself.
    table = pairing.mcnemar_table(new, old, measure)
    spread_share = 1.0
    if table:
        spread = 2 * math.sqrt(table.only_a + table.only_b)
        spread_share = spread / (spread + _UNSEEN_ERRORS)

    def is_enough(times: float) -> bool:
        larger = pairing.project_test(table, times) if table and is_complete else None
        if larger and (projected := _degradation(larger, measure)):
            return projected.upper <= margin
        shrinkage = spread_share / math.sqrt(times) + (1 - spread_share) / times
        return now.observed + (now.upper - now.observed) * shrinkage <= margin

    times = _find_scale_factor(is_enough)
    if times is None:
        return None
    size = times * pairing.first.resolved.labelled
    unit = 10 ** max(math.floor(math.log10(size)) - 1, 0)
    return int(math.ceil(size / unit) * unit)


def _compare_to_margin(new: str, test: Difference, measure: Measure, margin: float) -> Check:
    """Return "met" if the interval is within the margin, and "missed" if it is wholly beyond."""
    outcome: CheckOutcome = "not shown"
    if degradation := _degradation(test, measure):
        if degradation.upper <= margin:
            outcome = "met"
        elif degradation.lower > margin:
            outcome = "missed"
    limit = test.high if measure.better == "lower" else test.low
    return Check(new, NOT_WORSE, outcome, test.difference, limit, measure.key, margin)


def _check_measure(
    pairing: PairedResults, new: str, old: str, measure: Measure, margin: float
) -> Check:
    """Check one metric. If that is inconclusive, add the reason or the sample size needed."""
    test = pairing.test(new, old, measure)
    check = _compare_to_margin(new, test, measure, margin)
    if check.outcome != "not shown" or check.limit is None:
        return check
    observed = _compare_to_margin(new, pairing.test_observed(new, old, measure), measure, margin)
    if observed.outcome == "missed":
        return replace(check, outcome="missed")
    if observed.outcome == "met" and not pairing.allow_unscanned:
        return replace(check, because=describe_missing(pairing.results[n] for n in (new, old)))
    return replace(
        check, messages_needed=_estimate_messages_needed(pairing, new, old, measure, margin)
    )


def _check_subsets(
    pairing: PairedResults, new: str, old: str, margins: Mapping[str, float], class_margin: float
) -> Iterator[Check]:
    """Yield a failed check for each class or group that is significantly beyond the margin.

    Bonferroni's correction over all subsets bounds the chance of wrongly failing a filter.
    """
    class_margin = margins.get("sensitivity", margins.get("accuracy", class_margin))
    subsets = [
        *class_subsets(pairing, new, old, class_margin),
        *group_subsets(pairing, new, old, margins),
        *class_in_group_subsets(pairing, new, old, class_margin),
    ]
    level = 1 - (1 - pairing.settings.level) / max(len(subsets), 1)
    for subset in subsets:
        if subset.seen_worse_by > subset.margin:  # Otherwise the test cannot be significant.
            test = subset.pairing(level).test_observed(new, old, subset.measure)
            check = _compare_to_margin(new, test, subset.measure, subset.margin)
            if check.outcome == "missed":
                yield replace(check, subset=subset.title)


def _check_unscanned(pairing: PairedResults, new: str, old: str) -> Iterator[Check]:
    """Yield a failed check if the new filter leaves more mail unscanned (mid-p McNemar test).

    Unscanned mail counts as delivered, so a crashing filter would seem to have fewer false
    positives.
    """
    _, only_new, only_old, _ = pairing.unscanned(new, old)
    if only_new > only_old and mcnemar_mid_p(only_new, only_old) <= 1 - pairing.settings.level:
        yield Check(new, NOT_WORSE, "missed", only_new - only_old, None, "unscanned")


def check_non_inferiority(
    pairing: PairedResults, baseline: str | None, given: Mapping[str, float]
) -> list[Check]:
    """Check every filter against the baseline, using the `given` margins over the defaults.

    All checks must pass, so they need no multiple comparison correction.
    """
    if baseline is None:
        return []
    checks: list[Check] = []
    for name in (name for name in pairing.results if name != baseline):
        defaults = {
            key: _DEFAULT_MARGINS[key]
            for key in pairing.primary_metrics(name, baseline)
            if key in _DEFAULT_MARGINS
        }
        margins = defaults | dict(given)
        if not margins:
            return []
        if not pairing.allow_unscanned:
            checks += _check_unscanned(pairing, name, baseline)
        checks += (
            _check_measure(pairing, name, baseline, registry.find_measure(key), margin)
            for key, margin in margins.items()
        )
        checks += _check_subsets(pairing, name, baseline, margins, _DEFAULT_MARGINS["sensitivity"])
    return checks


def _exceeds_own_variation(
    baseline: ClassifierResult, test: Difference, measure: Measure, margin: float
) -> bool:
    """Return whether a drop is more than a second set of the baseline's own runs could show.

    A recipe that breaks in some runs varies so much that the paired test cannot fail it.
    """
    degradation = _degradation(test, measure)
    if not (degradation and baseline.runs):
        return False
    own = baseline[measure.key]
    if own.value is None or own.low is None or own.high is None:
        return False
    half_width = max(own.high - own.value, own.value - own.low)
    return degradation.observed > margin + math.sqrt(2) * half_width


def _check_regression(
    pairing: PairedResults, new: str, old: str, measure: Measure, margin: float
) -> Check:
    """Check one metric, which is "met" unless it is shown to be worse or has no limits."""
    test = pairing.test_observed(new, old, measure)
    check = _compare_to_margin(new, test, measure, margin)
    if check.outcome != "not shown" or check.limit is None:
        return check
    has_collapsed = _exceeds_own_variation(pairing.results[old], test, measure, margin)
    return replace(check, outcome="missed" if has_collapsed else "met")


def _check_regression_with_gaps(
    pairing: PairedResults, new: str, old: str, measure: Measure, margin: float
) -> Check:
    """Check one metric so that neither filter's missing answers help the new one.

    Counting only the new filter's as errors would fail an equal judge that refuses as often as the
    old one. So both count, and the old one's are offset by a check on what both answered.
    """
    charges_new = bool(count_unanswered(pairing.results[new])) and not pairing.allow_unscanned
    if not (charges_new and count_unanswered(pairing.results[old])):
        worst = pairing.pair_at_worst(new, old, measure) or pairing
        check = _check_regression(worst, new, old, measure, margin)
        return replace(check, counts_missing=charges_new)
    answered = pairing.pair_on_answered(new, old, measure) or pairing
    check = _check_regression(answered, new, old, measure, margin)
    if check.outcome != "met":
        return check
    as_errors = pairing.pair_with_gaps_as_errors(new, old)
    check_of_all = _check_regression(as_errors, new, old, measure, margin)
    return check if check_of_all.outcome == "met" else replace(check_of_all, counts_missing=True)


def _look_for_regressions(
    pairing: PairedResults, new: str, old: str, margins: Mapping[str, float], level: float
) -> Iterator[Check]:
    """Yield a check of each defined metric, at the confidence `level`."""
    strict = pairing.with_rows({name: pairing.rows[name] for name in (new, old)}, level)
    strict = replace(strict, allow_unscanned=pairing.allow_unscanned)
    has_gaps = pairing.with_missing_data & {new, old}
    check_metric = _check_regression_with_gaps if has_gaps else _check_regression
    for key, margin in margins.items():
        check = check_metric(strict, new, old, registry.find_measure(key), margin)
        if check.value is not None or key not in pairing.primary_metrics(new, old):
            yield check


def check_no_regression(
    pairing: PairedResults, baseline: str | None, given: Mapping[str, float]
) -> list[Check]:
    """Check that no filter is significantly worse than the baseline, by more than any margin.

    Any one check can fail a filter, so Bonferroni's correction applies.
    """
    if baseline is None:
        return []
    checks: list[Check] = []
    for name in (name for name in pairing.results if name != baseline):
        margins = dict.fromkeys(pairing.primary_metrics(name, baseline), 0.0) | dict(given)
        level = 1 - (1 - pairing.settings.level) / (len(margins) * (len(pairing.results) - 1))
        if not pairing.allow_unscanned:
            checks += _check_unscanned(pairing, name, baseline)
        checks += _look_for_regressions(pairing, name, baseline, margins, level)
        checks += _check_subsets(pairing, name, baseline, margins, 0.0)
    return [replace(check, requirement=NO_REGRESSION) for check in checks]


CHECKS = {NOT_WORSE: check_non_inferiority, NO_REGRESSION: check_no_regression}


def refuse_empty_gate(checks: Sequence[Check]) -> None:
    """Raise InputError if the gate had nothing to check."""
    if not checks:
        remedy = (
            f"Give a {format_option('threshold')}, or a {format_option('margin')} such "
            "as auc=0.005."
        )
        raise InputError(
            "without verdicts there are no errors to count", remedy, format_option("require")
        )
