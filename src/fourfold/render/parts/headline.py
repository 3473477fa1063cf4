"""Titles and summary sentences that describe a filter's results."""

from collections.abc import Iterator, Sequence

from fourfold.analyses.measuring.result import ClassifierResult
from fourfold.render import numbers
from fourfold.render.numbers import (
    format_count,
    format_given_percent,
    format_inline,
    format_message_count,
    format_one_in,
    format_percent,
    format_rough_estimate,
    join_with_and,
    pluralize,
)
from fourfold.render.parts.runs import format_runs
from fourfold.sources.source import ONLY_FILTER
from fourfold.stats.registry import find_measure
from fourfold.stats.words import Terminology


def format_subject(result: ClassifierResult) -> str:
    """Return the filter's name, or "The filter" or "The classifier" if it has none."""
    if result.name != ONLY_FILTER:
        return result.name
    if result.classes.about_mail:
        return "The filter"
    return "The classifier"


def _format_thresholds(results: Sequence[ClassifierResult]) -> str:
    given = {r.name: r.settings.threshold for r in results if r.tally.has_scores}
    known = {name: numbers.format_exact(x) for name, x in given.items() if x is not None}
    if not known:
        return ""
    if len(set(given.values())) == 1:
        return f" at threshold {next(iter(known.values()))}"
    return f", {join_with_and([f'{name} at {x}' for name, x in known.items()], 3)},"


def format_title(results: Sequence[ClassifierResult]) -> str:
    """Return a title that names the filters and gives the size and makeup of the data."""
    first = results[0]
    words, resolved, counts = first.words, first.resolved, first.counts
    kind = "filters" if first.classes.about_mail else "classifiers"
    subject = f"{len(results)} {kind}" if len(results) > 1 else format_subject(first)
    subject += _format_thresholds(results)
    if counts and counts.tn is None:
        return f"{subject} on {counts.tp + counts.fn:,} spam and an unknown amount of good mail"
    title = f"{subject} on {pluralize(resolved.labelled, words.item)}"
    if first.runs and format_runs(first.runs):
        return f"{subject} on {pluralize(resolved.labelled, 'row')} of {format_runs(first.runs)}"
    if first.tally.is_weighted:
        total = first.cases.frame.mass.sum()
        if first.labelling.is_our_sample:
            if first.design.estimated_from and resolved.confusion:
                total = resolved.confusion.total
            else:
                total = round(total)
            return (
                f"{subject} on {pluralize(total, words.item)}, estimated from "
                f"{resolved.labelled:,} labels"
            )
        return f"{title}, weighted to stand for {format_count(total)}"
    if first.positive is None:
        kind = "with {:,} labels" if first.classes.several else "of {:,} classes"
        return f"{title} {kind.format(len(first.by_class))}"
    if first.settings.unsure_as == "drop" or first.settings.unscanned_as == "drop":
        return title
    if counts:
        spam = counts.tp + counts.fn
    elif resolved.ranking:
        spam = resolved.ranking.spam.total
    else:
        spam = 0
    ham = resolved.labelled - spam
    return (
        f"{title}: {format_count(spam)} {words.of}{words.positive}, {format_count(ham)} "
        f"{words.of}{words.good}"
    )


def format_measure(result: ClassifierResult, key: str) -> str:
    """Return a metric's value and confidence interval, for use in a sentence."""
    return format_inline(find_measure(key), result[key])


def _format_share(result: ClassifierResult, key: str, population: str) -> str:
    figure = numbers.format_estimate(find_measure(key), result[key])
    return f"{figure.text} of {population} {figure.detail}".rstrip()


def _describe_fpr(result: ClassifierResult) -> str:
    """Return a clause on the false positive rate, or an empty string if it is undefined."""
    words, fpr = result.words, result["fpr"]
    if fpr.value is None or fpr.high is None:
        return ""
    if words != Terminology() or not fpr.value <= numbers.ONE_IN_BELOW:
        return f"{words.loses} {_format_share(result, 'fpr', words.negative)}"
    if fpr.value:
        observed = f"loses {format_one_in(fpr.value)} good messages"
    else:
        observed = "lost no good message here"
    suffix = "" if fpr.high <= numbers.ONE_IN_BELOW else " of good mail"
    return f"{observed} (it could be as bad as {format_one_in(fpr.high)}{suffix})"


def describe_errors_per_volume(result: ClassifierResult) -> str:
    """Return a phrase such as "about 2,000 good messages lost (1,200 to 3,100) and ..."."""
    words, clauses = result.words, []
    for kind, true_class, verb in (("fp", "ham", words.lost), ("fn", "spam", "missed")):
        estimate = result.per_volume[kind]
        figure = format_rough_estimate(estimate)
        noun = format_message_count(true_class, 0, words).removeprefix("0 ")
        if estimate.value is None:
            clauses.append(f"an unknown number of {noun} {verb}")
        else:
            amount = f"about {figure.text}" if estimate.value else "perhaps no"
            clauses.append(f"{amount} {noun} {verb} {figure.detail}")
    return " and ".join(clauses)


def describe_volume(result: ClassifierResult) -> str:
    """Return a phrase such as "1,000,000 messages, 90% of them spam"."""
    volume, words, share = result.settings.volume or 0, result.words, result.settings.prevalence
    if share is None:
        return f"{pluralize(volume, words.item)} mixed like this sample"
    return (
        f"{pluralize(volume, words.item)}, {format_given_percent(share)} of them {words.positive}"
    )


def describe_expected_errors(result: ClassifierResult) -> Iterator[str]:
    """Yield a sentence on the errors to expect at the given volume, if they can be estimated."""
    if any(estimate.value is not None for estimate in result.per_volume.values()):
        yield f"In {describe_volume(result)}, expect {describe_errors_per_volume(result)}."


def describe_verdicts(result: ClassifierResult) -> str:
    """Return sentences that give the sensitivity and false positive rate, or why one is unknown."""
    words, sensitivity = result.words, result["sensitivity"]
    stops = f"{words.stop}s {_format_share(result, 'sensitivity', words.positive)}"
    clauses = filter(None, ("" if sensitivity.value is None else stops, _describe_fpr(result)))
    predicate = " and ".join(clauses)
    sentences = [f"{format_subject(result)} {predicate}."] if predicate else []
    for key, template in (
        ("sensitivity", "{of}{positive} {it} {stop}s"),
        ("fpr", "{of}{negative} {it} {loses}"),
    ):
        if reason := result[key].undefined_because:
            if sentences:
                subject = "it"
            else:
                subject = format_subject(result).replace("The ", "the ", 1)
            unknown = f"How much {words.fill(template, it=subject)} is not known: {reason}."
            if result[key].low is not None:
                unknown += f" It could be anything from {format_measure(result, key)}."
            sentences.append(unknown)
    return " ".join(sentences)


def describe_scores(result: ClassifierResult) -> str:
    """Return sentences that give the AUC and the sensitivity at a false positive rate of 1%."""
    words = result.words
    if reason := result["auc"].undefined_because:
        return f"The scores cannot be judged: {reason}."
    return (
        f"{format_subject(result)} has an AUC of {format_measure(result, 'auc')}. At a threshold "
        f"that flags 1% of {words.negative}, it {words.stop}s "
        f"{_format_share(result, 'sensitivity@0.01', words.positive)}."
    )


def describe_calibration(result: ClassifierResult) -> Iterator[str]:
    """Yield a sentence on how well the probabilities match how often the classifier is right."""
    if result.miscalibration is None:
        return
    error = result["ece"]
    subject = "Its probabilities" if result.has_class_scores else "As probabilities, its scores"
    figure = f"the calibration error is {format_measure(result, 'ece')}"
    direction = result.miscalibration if error.low else "not shown to be off"
    yield f"{subject} are {direction}: {figure}."


def describe_errors(result: ClassifierResult, *, in_full: bool = True) -> str:
    """Return a phrase such as "lost 3 of 3,134 good messages and missed 123 of 1,416 ..."."""
    counts, words = result.counts, result.words
    assert counts
    if result.tally.is_weighted:
        lost, missed = (format_percent(result.value(key) or 0) for key in ("fpr", "fnr"))
        if not in_full:
            return f"{words.lost} {lost} and missed {missed}"
        return (
            f"{words.lost} an estimated {lost} of {words.negative} and missed {missed} of "
            f"{words.positive}"
        )
    lost, missed = format_count(counts.fp), format_count(counts.fn)
    if in_full:
        lost += f" of {format_message_count('ham', counts.fp + (counts.tn or 0), words)}"
        missed += f" of {format_message_count('spam', counts.tp + counts.fn, words)}"
    return f"{words.lost} {lost} and missed {missed}"


def _find_leaders(results: Sequence[ClassifierResult], key: str) -> tuple[str, str] | None:
    """Return the names of the best filters on a metric, and their value, both formatted.

    The names are empty if all filters tie. Return None if no filter has a value.
    """
    measure = find_measure(key)
    values = {r.name: value for r in results if (value := r.value(key)) is not None}
    if not values:
        return None
    best = (min if measure.better == "lower" else max)(values.values())
    names = [name for name, value in values.items() if value == best]
    leaders = "" if len(names) == len(results) else join_with_and(names, 4)
    return leaders, numbers.format_value(measure, best)


def describe_filters(results: Sequence[ClassifierResult]) -> str:
    """Return a sentence on which filters did best on this sample, claiming no significance."""
    phrases = {"accuracy": ("got {most} items right", "the most", "as many")}
    if any(result.counts for result in results):
        phrases = {
            "sensitivity": ("{stopped} {most} {of}{positive}", "the most", "as much"),
            "fpr": ("{lost} {most} {of}{negative}", "the least", "as much"),
        }
    elif results[0].positive is not None:
        phrases = {"auc": ("had {most} AUC", "the highest", "the same")}
    clauses = []
    for key, (template, best, tied) in phrases.items():
        if ahead := _find_leaders(results, key):
            leaders, value = ahead
            predicate = results[0].words.fill(template, most=best if leaders else tied)
            clauses.append(f"{leaders or 'each'} {predicate} ({value})")
    if clauses:
        return f"On this sample, {', and '.join(clauses)}."
    return describe_scores(results[0])


def format_cost(price: str, words: Terminology) -> str:
    """Return a cost in units of false negatives, such as "10 missed spams"."""
    if words == Terminology():
        return f"{price} missed spam{'' if price == '1' else 's'}"
    return f"{price} miss{'' if price == '1' else 'es'}"


def describe_one_false_positive(words: Terminology) -> str:
    """Return the phrase for one false positive in the given terminology."""
    if words == Terminology():
        return "a lost good message"
    return "a false positive"
